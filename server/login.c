// The start of a session: encryption, the startup packet, the password, and the first settings.
#include <ctype.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "log.h"
#include "session.h"

enum {
    PROTOCOL_3_0 = 3 << 16,
    CANCEL_REQUEST = 1234 << 16 | 5678,
    TLS_REQUEST = 1234 << 16 | 5679,
    GSS_REQUEST = 1234 << 16 | 5680,
    MAX_STARTUP_SIZE = 10000,
};

static bool answer_encryption(Session *session, bool is_tls) {
    Wire *wire = &session->wire;
    bool accepts = is_tls && session->service->tls;
    // Bytes that came before the handshake would be taken for encrypted ones.
    if (accepts && wire_has_input(wire)) {
        report_fatal(session, "08P01", "received unencrypted data after the request for TLS");
        return false;
    }
    wire_put_byte(wire, accepts ? 'S' : 'N');
    wire_flush(wire);
    if (!accepts || wire_start_tls(wire, session->service->tls)) return true;
    log_event("%s: the TLS handshake failed", session->peer);
    wire->fault = WIRE_CLOSED;
    return false;
}

// Leaves the message at the startup packet's parameters.
static bool read_startup(Session *session, Message *message, int32_t *version) {
    for (bool may_ask_tls = true, may_ask_gss = true;;) {
        if (!wire_read(&session->wire, false, MAX_STARTUP_SIZE, message)) return false;
        *version = message_int32(message);
        if (*version == CANCEL_REQUEST) {
            int32_t id = message_int32(message), key = message_int32(message);
            if (message_is_whole(message)) service_cancel(session->service, id, key);
            return false;
        }
        bool is_tls = *version == TLS_REQUEST && may_ask_tls;
        if (!is_tls && !(*version == GSS_REQUEST && may_ask_gss)) break;
        if (!require_whole(session, message) || !answer_encryption(session, is_tls)) return false;
        may_ask_tls &= !is_tls;
        may_ask_gss &= is_tls && !session->wire.tls;
    }
    if (*version >> 16 == 3) return true;
    report_fatal(session, "0A000", "unsupported frontend protocol %u.%u: server supports 3.0",
                 (uint32_t)*version >> 16, (uint32_t)*version & 0xFFFF);
    return false;
}

static bool next_parameter(Message *message, const char **name, const char **value) {
    *name = message_string(message);
    *value = **name ? message_string(message) : "";
    return **name && !message->is_malformed;
}

static bool is_extension(const char *name) { return strncmp(name, "_pq_.", strlen("_pq_.")) == 0; }

// Checks the packet's form, finds the user, and declines newer minor versions and extensions.
static bool negotiate(Session *session, Message packet, int32_t version, const char **user) {
    const char *name, *value;
    int32_t extension_count = 0;
    Message message = packet;
    *user = "";
    while (next_parameter(&message, &name, &value)) {
        extension_count += is_extension(name);
        if (strcmp(name, "user") == 0) *user = value;
    }
    if (!require_whole(session, &message)) return false;
    if (!**user) {
        report_fatal(session, "28000", "no user name specified in startup packet");
        return false;
    }
    if (version == PROTOCOL_3_0 && extension_count == 0) return true;
    wire_begin(&session->wire, 'v');
    wire_put_int32(&session->wire, PROTOCOL_3_0);
    wire_put_int32(&session->wire, extension_count);
    while (next_parameter(&packet, &name, &value)) {
        if (is_extension(name)) wire_put_string(&session->wire, name);
    }
    wire_end(&session->wire);
    return true;
}

static bool authenticate(Session *session, const char *user) {
    const Service *service = session->service;
    if (service->tls && !session->wire.tls && !session->is_local) {
        report_fatal(session, "28000", "this server requires TLS from other machines");
        return false;
    }
    ScramOutcome outcome =
        service->secret ? scram_authenticate(&session->wire, service->secret) : SCRAM_ACCEPTED;
    if (outcome == SCRAM_REJECTED)
        report_fatal(session, "28P01", "password authentication failed for user \"%s\"", user);
    if (outcome == SCRAM_MALFORMED && !session->wire.fault)
        report_fatal(session, "08P01", "malformed SCRAM message");
    return outcome == SCRAM_ACCEPTED;
}

static bool join_service(Session *session) {
    Service *service = session->service;
    FreshetConnection *connection;
    if (RAND_bytes((uint8_t *)&session->cancel_key, sizeof session->cancel_key) != 1 ||
        freshet_connect(service->database, &connection) != FRESHET_OK) {
        report_fatal(session, "53200", "out of memory");
        return false;
    }
    pthread_mutex_lock(&service->lock);
    bool has_room = service->logged_in_count < service->options->max_connections;
    if (has_room) {
        service->logged_in_count++;
        session->connection = connection;
        session->next = service->logged_in;
        if (session->next) session->next->previous = session;
        service->logged_in = session;
    }
    pthread_mutex_unlock(&service->lock);
    if (has_room) return true;
    freshet_disconnect(connection);
    report_fatal(session, "53300", "sorry, too many clients already");
    return false;
}

static bool succeeded(Session *session, FreshetResult result) {
    const FreshetError *error = freshet_error(session->connection);
    if (result != FRESHET_OK) report_fatal(session, error->sqlstate, "%s", error->message);
    return result == FRESHET_OK;
}

// Cuts the next word out of `options` in place. A backslash makes the next character literal.
static char *next_word(char **options) {
    char *next = *options;
    while (isspace((unsigned char)*next)) next++;
    char *word = next, *end = next;
    for (; *next && !isspace((unsigned char)*next); *end++ = *next++)
        next += next[0] == '\\' && next[1];
    *options = next + (*next != '\0');
    *end = '\0';
    return end > word ? word : NULL;
}

// "-c name=value", "-cname=value" and "--name=value".
static bool apply_options(Session *session, char *options) {
    for (char *word; (word = next_word(&options));) {
        char *setting = strcmp(word, "-c") == 0                                ? next_word(&options)
                        : word[0] == '-' && (word[1] == 'c' || word[1] == '-') ? word + 2
                                                                               : NULL;
        char *equals = setting ? strchr(setting, '=') : NULL;
        if (!equals) {
            report_fatal(session, "42601", "the startup options must be of the form -c name=value");
            return false;
        }
        *equals = '\0';
        for (char *dash = setting; (dash = strchr(dash, '-'));) *dash = '_';
        if (!succeeded(session, freshet_set(session->connection, setting, equals + 1)))
            return false;
    }
    return true;
}

static bool apply_parameter(Session *session, const char *name, char *value) {
    if (strcmp(name, "database") == 0 || is_extension(name)) return true;
    if (strcmp(name, "options") == 0) return apply_options(session, value);
    if (strcmp(name, "replication") == 0) {
        bool is_off =
            strcmp(value, "false") == 0 || strcmp(value, "off") == 0 || strcmp(value, "0") == 0;
        if (!is_off) report_fatal(session, "0A000", "replication connections are not supported");
        return is_off;
    }
    return succeeded(
        session, freshet_set(session->connection,
                             strcmp(name, "user") == 0 ? "session_authorization" : name, value));
}

static bool configure(Session *session, Message packet) {
    FreshetConnection *connection = session->connection;
    if (!succeeded(session, freshet_confine(connection, session->service->options->directories)))
        return false;
    for (const char *name, *value; next_parameter(&packet, &name, &value);) {
        if (!apply_parameter(session, name, (char *)value)) return false;
    }
    freshet_keep_settings(connection);
    freshet_on_notice(connection, report_notice, session);
    freshet_on_deallocate(connection, deallocate_prepared, session);
    freshet_on_change(connection, session_wake, session);
    return true;
}

bool session_log_in(Session *session) {
    Wire *wire = &session->wire;
    Message packet;
    int32_t version;
    if (!read_startup(session, &packet, &version)) return false;
    // The packet must outlast the messages of the password exchange.
    char copy[MAX_STARTUP_SIZE];
    size_t size = (size_t)(packet.end - packet.next);
    packet = (Message){.next = memcpy(copy, packet.next, size), .end = copy + size};
    const char *user;
    if (!negotiate(session, packet, version, &user) || !authenticate(session, user)) return false;
    wire_send(wire, 'R', (char[4]){0}, 4);
    if (!join_service(session) || !configure(session, packet)) return false;
    if (session->service->options->logs_connections)
        log_event("%s: connected as \"%s\"%s", session->peer, user, wire->tls ? " with TLS" : "");
    wire->deadline = 0;
    session_report_settings(session);
    wire_begin(wire, 'K');
    wire_put_int32(wire, freshet_connection_id(session->connection));
    wire_put_int32(wire, session->cancel_key);
    wire_end(wire);
    session_ready(session);
    return true;
}
