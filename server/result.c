// Runs a statement and sends what it yields: rows, either direction of COPY, and its tag.
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "session.h"

static int row_width(const FreshetStatement *statement) {
    return freshet_statement_kind(statement) == FRESHET_QUERY ? freshet_column_count(statement) : 0;
}

bool result_has_types(const FreshetStatement *statement, const uint32_t *types, int count) {
    if (row_width(statement) != count) return false;
    for (int i = 0; i < count; i++) {
        if (freshet_column(statement, i)->type_oid != types[i]) return false;
    }
    return true;
}

void describe_rows(Session *session, const FreshetStatement *statement, const bool *is_binary) {
    Wire *wire = &session->wire;
    if (freshet_statement_kind(statement) != FRESHET_QUERY) {
        wire_send(wire, 'n', NULL, 0);
        return;
    }
    wire_begin(wire, 'T');
    wire_put_int16(wire, freshet_column_count(statement));
    for (int i = 0; i < freshet_column_count(statement); i++) {
        const FreshetColumn *column = freshet_column(statement, i);
        wire_put_string(wire, column->name);
        wire_put_int32(wire, 0); // The table and column that it comes from are not told.
        wire_put_int16(wire, 0);
        wire_put_int32(wire, column->type_oid);
        wire_put_int16(wire, column->type_size);
        wire_put_int32(wire, column->type_modifier);
        wire_put_int16(wire, is_binary && is_binary[i]);
    }
    wire_end(wire);
}

// A value that cannot be converted leaves the row unsent, and the next step has the error.
static void send_row(Wire *wire, FreshetStatement *statement, const bool *is_binary) {
    int count = freshet_column_count(statement);
    wire_begin(wire, 'D');
    wire_put_int16(wire, count);
    for (int i = 0; i < count; i++) {
        size_t size;
        const void *value = is_binary && is_binary[i] ? freshet_column_binary(statement, i, &size)
                                                      : freshet_column_text(statement, i, &size);
        if (!value && !freshet_column_is_null(statement, i)) {
            wire_abandon(wire);
            return;
        }
        wire_put_int32(wire, value ? (int64_t)size : -1);
        wire_put(wire, value, size);
    }
    wire_end(wire);
}

static void announce_copy(Wire *wire, const FreshetStatement *statement, char type) {
    bool is_binary = freshet_copy_is_binary(statement);
    wire_begin(wire, type);
    wire_put_byte(wire, (char)is_binary);
    wire_put_int16(wire, freshet_column_count(statement));
    for (int i = 0; i < freshet_column_count(statement); i++) wire_put_int16(wire, is_binary);
    wire_end(wire);
}

typedef struct {
    Session *session;
    Message data;
    bool has_ended;
    char refusal[256]; // Why the stream failed, if the client made it.
} CopyInput;

static bool read_copy_message(CopyInput *input) {
    Session *session = input->session;
    Message *message = &input->data;
    if (!wire_read(&session->wire, true, session->service->options->max_message_size, message))
        return false;
    switch (message->type) {
    case 'd': return true;
    case 'c': input->has_ended = true; // fall through
    case 'H':
    case 'S': message->next = message->end; return true;
    case 'f':
        (void)snprintf(input->refusal, sizeof input->refusal, "COPY from stdin failed: %s",
                       message_string(message));
        return false;
    default:
        report_fatal(session, "08P01", "unexpected message type %d during COPY from stdin",
                     (uint8_t)message->type);
        return false;
    }
}

static ptrdiff_t read_copy_data(void *user, void *buffer, size_t capacity) {
    CopyInput *input = user;
    while (input->data.next == input->data.end) {
        if (input->has_ended) return 0;
        if (!read_copy_message(input)) return -1;
    }
    size_t size = (size_t)(input->data.end - input->data.next);
    if (size > capacity) size = capacity;
    memcpy(buffer, message_bytes(&input->data, size), size);
    return (ptrdiff_t)size;
}

static DeliveryOutcome copy_in(Session *session, FreshetStatement *statement) {
    CopyInput input = {session};
    announce_copy(&session->wire, statement, 'G');
    wire_flush(&session->wire);
    session_limit_waits(session, true);
    freshet_copy_source(statement, read_copy_data, &input);
    FreshetResult result = freshet_step(statement);
    freshet_copy_source(statement, NULL, NULL);
    if (result == FRESHET_DONE) return DELIVERY_COMPLETE;
    if (*input.refusal)
        report_error(session, "57014", "%s", input.refusal);
    else
        report_engine_error(session, NULL, 0);
    return DELIVERY_FAILED;
}

// A subscription waits here and not in the library, so that a client that goes away is noticed.
static FreshetResult step(Session *session, FreshetStatement *statement) {
    FreshetResult result;
    while ((result = freshet_step(statement)) == FRESHET_WAITING && !session->wire.fault) {
        eventfd_t count;
        wire_flush(&session->wire);
        wire_await_signal(&session->wire, session->wake_signal, freshet_poll_timeout(statement));
        eventfd_read(session->wake_signal, &count);
    }
    return result;
}

static DeliveryOutcome send_rows(Session *session, FreshetStatement *statement,
                                 const Delivery *delivery, FreshetResult result, uint64_t *count) {
    Wire *wire = &session->wire;
    bool is_copy = freshet_statement_kind(statement) == FRESHET_COPY_OUT;
    if (result == FRESHET_WAITING) result = step(session, statement);
    for (; result == FRESHET_ROW && !wire->fault; result = step(session, statement)) {
        if (is_copy) {
            size_t size;
            const void *data = freshet_copy_data(statement, &size);
            wire_send(wire, 'd', data, size);
            continue;
        }
        send_row(wire, statement, delivery->is_binary);
        if (++*count == delivery->row_limit) return DELIVERY_SUSPENDED;
    }
    if (result == FRESHET_ERROR) report_engine_error(session, delivery->sql, delivery->offset);
    if (result != FRESHET_DONE) return DELIVERY_FAILED;
    if (is_copy) wire_send(wire, 'c', NULL, 0);
    return DELIVERY_COMPLETE;
}

// The first step may compile the statement again, so the result is described only after it.
static DeliveryOutcome run_statement(Session *session, FreshetStatement *statement,
                                     const Delivery *delivery, uint64_t *count) {
    FreshetStatementKind kind = freshet_statement_kind(statement);
    if (kind == FRESHET_COPY_IN) return copy_in(session, statement);
    freshet_set_polling(statement, true);
    FreshetResult result = freshet_step(statement);
    if (result != FRESHET_ERROR) {
        if (delivery->types &&
            !result_has_types(statement, delivery->types, delivery->type_count)) {
            report_changed_result(session);
            return DELIVERY_FAILED;
        }
        if (kind == FRESHET_COPY_OUT) announce_copy(&session->wire, statement, 'H');
        if (kind == FRESHET_QUERY && !delivery->types) describe_rows(session, statement, NULL);
    }
    return send_rows(session, statement, delivery, result, count);
}

DeliveryOutcome deliver_result(Session *session, FreshetStatement *statement,
                               const Delivery *delivery) {
    uint64_t count = 0;
    DeliveryOutcome outcome = run_statement(session, statement, delivery, &count);
    if (outcome == DELIVERY_SUSPENDED) wire_send(&session->wire, 's', NULL, 0);
    if (outcome == DELIVERY_FAILED) freshet_reset(statement);
    if (outcome != DELIVERY_COMPLETE) return outcome;
    if (delivery->ends_group && !session_end_group(session)) return DELIVERY_FAILED;
    const char *tag = freshet_command_tag(statement);
    char last_part[32]; // A portal that was suspended counts only the rows of its last run.
    if (delivery->was_suspended && strncmp(tag, "SELECT ", strlen("SELECT ")) == 0) {
        (void)snprintf(last_part, sizeof last_part, "SELECT %llu", (unsigned long long)count);
        tag = last_part;
    }
    wire_send(&session->wire, 'C', tag, strlen(tag) + 1);
    return DELIVERY_COMPLETE;
}
