// Reads a session's messages, and hands each to its handler.
#include "session.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "log.h"

// A busy client's next request comes within this, and then finds its thread still waiting.
enum { LINGER_MICROSECONDS = 20000 };

static const char *const reported_names[REPORTED_SETTING_COUNT] = {
    "application_name",
    "client_encoding",
    "DateStyle",
    "default_transaction_read_only",
    "in_hot_standby",
    "integer_datetimes",
    "IntervalStyle",
    "is_superuser",
    "server_encoding",
    "server_version",
    "session_authorization",
    "standard_conforming_strings",
    "TimeZone",
};

void session_report_settings(Session *session) {
    uint64_t version = freshet_settings_version(session->connection);
    if (version == session->settings_version) return;
    session->settings_version = version;
    session->idle_timeout =
        freshet_setting_number(session->connection, "idle_in_transaction_session_timeout");
    for (size_t i = 0; i < REPORTED_SETTING_COUNT; i++) {
        const char *value = freshet_setting(session->connection, reported_names[i]);
        if (session->reported[i] && strcmp(session->reported[i], value) == 0) continue;
        free(session->reported[i]);
        session->reported[i] = strdup(value);
        wire_begin(&session->wire, 'S');
        wire_put_string(&session->wire, reported_names[i]);
        wire_put_string(&session->wire, value);
        wire_end(&session->wire);
    }
}

void session_ready(Session *session) {
    FreshetTransactionStatus status = freshet_transaction_status(session->connection);
    if (status == FRESHET_IDLE) close_portals(session);
    session_report_settings(session);
    wire_send(&session->wire, 'Z', &"ITE"[status], 1);
}

void session_begin_group(Session *session) {
    session->is_in_group = true;
    freshet_group_begin(session->connection);
}

bool session_end_group(Session *session) {
    if (!session->is_in_group) return true;
    session->is_in_group = false;
    // Nothing is committed for a client that can no longer be told.
    if (session->wire.fault) freshet_fail_transaction(session->connection);
    if (freshet_group_end(session->connection) == FRESHET_OK) return true;
    report_engine_error(session, NULL, 0);
    return false;
}

void session_limit_waits(Session *session, bool holds_transaction) {
    holds_transaction |=
        session->is_in_group || freshet_transaction_status(session->connection) != FRESHET_IDLE;
    session->wire.longest_wait = holds_transaction ? session->idle_timeout : 0;
}

static void handle_extended(Session *session, Message *message,
                            bool (*handle)(Session *, Message *)) {
    if (handle(session, message)) return;
    session->skips_to_sync = true;
    wire_flush(&session->wire);
}

static void handle_sync(Session *session, const Message *message) {
    if (!require_whole(session, message)) return;
    session->skips_to_sync = false;
    session_end_group(session);
    session_ready(session);
}

static void handle_message(Session *session, Message *message) {
    if (session->skips_to_sync && message->type && strchr("QPBDECHF", message->type)) return;
    switch (message->type) {
    case 'Q': handle_query(session, message); break;
    case 'P': handle_extended(session, message, handle_parse); break;
    case 'B': handle_extended(session, message, handle_bind); break;
    case 'D': handle_extended(session, message, handle_describe); break;
    case 'E': handle_extended(session, message, handle_execute); break;
    case 'C': handle_extended(session, message, handle_close); break;
    case 'S': handle_sync(session, message); break;
    case 'H': wire_flush(&session->wire); break;
    case 'X': session->has_ended = true; break;
    case 'F':
        report_error(session, "0A000", "the function call message is not supported");
        session_ready(session);
        break;
    case 'd': // The rest of a COPY that has failed.
    case 'c':
    case 'f': break;
    default:
        report_fatal(session, "08P01", "invalid frontend message type %d", (uint8_t)message->type);
    }
    if (session->has_stale_prepared) close_prepared(session, true);
}

static void report_fault(Session *session) {
    switch (session->wire.fault) {
    case WIRE_TIMED_OUT:
        if (session->connection)
            report_fatal(session, "25P03",
                         "terminating connection due to idle-in-transaction timeout");
        else
            report_fatal(session, "57014", "canceling authentication due to timeout");
        break;
    case WIRE_STOPPED:
        report_fatal(session, "57P01",
                     "terminating connection because the server is shutting down");
        break;
    case WIRE_MALFORMED: report_fatal(session, "08P01", "invalid message length"); break;
    case WIRE_TOO_LONG:
        report_fatal(session, "08P01", "the message is longer than the server allows");
        break;
    case WIRE_NO_MEMORY: report_fatal(session, "53200", "out of memory"); break;
    default: break;
    }
}

// False when the session is over.
static bool serve_messages(Session *session) {
    Wire *wire = &session->wire;
    while (!session->has_ended) {
        session_limit_waits(session, false);
        // Answers wait while requests are queued, so that a pipeline's go out together.
        if (!wire_has_message(wire)) wire_flush(wire);
        if (!wire_await_input(wire, LINGER_MICROSECONDS)) return true;
        Message message;
        if (session->is_stopping && !wire->fault) wire->fault = WIRE_STOPPED;
        if (!wire_read(wire, true, session->service->options->max_message_size, &message))
            return false;
        handle_message(session, &message);
    }
    wire_flush(wire);
    return false;
}

void session_serve(Session *session) {
    if ((session->connection || session_log_in(session)) && serve_messages(session)) {
        wire_trim(&session->wire);
        return;
    }
    report_fault(session);
    session_end(session);
}

void session_end(Session *session) {
    Service *service = session->service;
    FreshetConnection *connection = session->connection;
    session->has_ended = true;
    if (connection) {
        close_portals(session);
        close_prepared(session, false);
        pthread_mutex_lock(&service->lock);
        if (session->next) session->next->previous = session->previous;
        *(session->previous ? &session->previous->next : &service->logged_in) = session->next;
        service->logged_in_count--;
        session->connection = NULL;
        pthread_mutex_unlock(&service->lock);
        freshet_disconnect(connection);
        if (service->options->logs_connections) log_event("%s: disconnected", session->peer);
    }
    for (size_t i = 0; i < REPORTED_SETTING_COUNT; i++) free(session->reported[i]);
    wire_release(&session->wire);
}

void session_wake(void *session) { eventfd_write(((Session *)session)->wake_signal, 1); }

static void interrupt_locked(Session *session) {
    if (session->connection) freshet_cancel(session->connection);
    session_wake(session);
}

void session_interrupt(Session *session) {
    pthread_mutex_lock(&session->service->lock);
    interrupt_locked(session);
    pthread_mutex_unlock(&session->service->lock);
}

void service_cancel(Service *service, int32_t id, int32_t key) {
    pthread_mutex_lock(&service->lock);
    for (Session *session = service->logged_in; session; session = session->next) {
        if ((int32_t)freshet_connection_id(session->connection) == id && session->cancel_key == key)
            interrupt_locked(session);
    }
    pthread_mutex_unlock(&service->lock);
}
