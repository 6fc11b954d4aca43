// Errors and notices, as the protocol's messages.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "log.h"
#include "session.h"

enum { MESSAGE_SIZE = 512 };

// A message may quote a client's bytes, and the client will decode it as UTF-8.
static void put_field(Wire *wire, char code, const char *text) {
    if (!text || !*text) return;
    wire_put_byte(wire, code);
    while (*text) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text,
                                                 (utf8proc_ssize_t)strnlen(text, 4), &character);
        wire_put(wire, size > 0 ? text : "?", size > 0 ? (size_t)size : 1);
        text += size > 0 ? size : 1;
    }
    wire_put_byte(wire, '\0');
}

static void begin_report(Wire *wire, char type, const char *severity, const FreshetError *error) {
    wire_begin(wire, type);
    put_field(wire, 'S', severity);
    put_field(wire, 'V', severity);
    put_field(wire, 'C', error->sqlstate);
    put_field(wire, 'M', error->message);
    put_field(wire, 'D', error->detail);
    put_field(wire, 'H', error->hint);
}

static void end_report(Wire *wire) {
    wire_put_byte(wire, '\0');
    wire_end(wire);
}

// The protocol counts characters, and the library bytes.
static void put_position(Wire *wire, const char *sql, size_t position) {
    size_t characters = 1;
    for (size_t i = 0; i + 1 < position && sql[i]; i++) characters += (sql[i] & 0xC0) != 0x80;
    char text[24];
    (void)snprintf(text, sizeof text, "%zu", characters);
    put_field(wire, 'P', text);
}

void report_engine_error(Session *session, const char *sql, size_t offset) {
    const FreshetError *error = freshet_error(session->connection);
    if (session->is_stopping && !session->wire.fault) session->wire.fault = WIRE_STOPPED;
    if (strncmp(error->sqlstate, "XX", 2) == 0 || strcmp(error->sqlstate, "58030") == 0 ||
        strcmp(error->sqlstate, "53100") == 0)
        log_event("%s: error %s: %s", session->peer, error->sqlstate, error->message);
    begin_report(&session->wire, 'E', "ERROR", error);
    if (sql && error->position > 0) put_position(&session->wire, sql, offset + error->position);
    end_report(&session->wire);
}

void report_error(Session *session, const char *sqlstate, const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    freshet_fail_transaction(session->connection);
    begin_report(&session->wire, 'E', "ERROR", &(FreshetError){sqlstate, message});
    end_report(&session->wire);
}

// Drivers know this error by the name of PostgreSQL's routine, and then prepare the statement
// again.
void report_changed_result(Session *session) {
    freshet_fail_transaction(session->connection);
    begin_report(&session->wire, 'E', "ERROR",
                 &(FreshetError){"0A000", "cached plan must not change result type"});
    put_field(&session->wire, 'R', "RevalidateCachedQuery");
    end_report(&session->wire);
}

void report_fatal(Session *session, const char *sqlstate, const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (session->has_ended) return;
    if (!session->is_stopping) log_event("%s: %s", session->peer, message);
    wire_prepare_farewell(&session->wire);
    begin_report(&session->wire, 'E', "FATAL", &(FreshetError){sqlstate, message});
    end_report(&session->wire);
    wire_flush(&session->wire);
    session->wire.fault = WIRE_CLOSED;
    session->has_ended = true;
}

bool require_whole(Session *session, const Message *message) {
    if (!message_is_whole(message)) report_fatal(session, "08P01", "invalid message format");
    return message_is_whole(message);
}

void report_notice(void *user, const FreshetError *notice) {
    Session *session = user;
    begin_report(&session->wire, 'N', notice->severity, notice);
    end_report(&session->wire);
}
