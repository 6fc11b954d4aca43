// A connection's life, its errors and its notices.
#include <stdio.h>

#include "api/arrow.h"
#include "api/command/command.h"
#include "api/define/define.h"
#include "api/reference/foreign_key.h"
#include "api/session/block.h"
#include "data/compare.h"

static void join_database(FreshetConnection *connection) {
    FreshetDatabase *database = connection->database;
    pthread_mutex_lock(&database->lock);
    connection->id = ++database->last_connection_id;
    connection->next = database->connections;
    if (connection->next) connection->next->previous = connection;
    database->connections = connection;
    pthread_mutex_unlock(&database->lock);
}

static void leave_database(FreshetConnection *connection) {
    FreshetDatabase *database = connection->database;
    pthread_mutex_lock(&database->lock);
    if (connection->next) connection->next->previous = connection->previous;
    *(connection->previous ? &connection->previous->next : &database->connections) =
        connection->next;
    pthread_mutex_unlock(&database->lock);
}

static void destroy(FreshetConnection *connection) {
    catalog_access_destroy(connection->catalog);
    if (connection->transaction) transaction_destroy(connection->transaction);
    settings_release(&connection->settings);
    settings_release(&connection->kept_settings);
    buffer_release(&connection->text);
    arena_release(&connection->call_arena);
    memory_free(connection->confinement);
    memory_free(connection->retentions);
    memory_free(connection);
}

FreshetResult freshet_connect(FreshetDatabase *database, FreshetConnection **connected) {
    *connected = NULL;
    FreshetConnection *connection =
        memory_allocate_zeroed(database->embedding.memory, sizeof *connection, NULL);
    if (!connection) return FRESHET_ERROR;
    Context *context = &connection->context;
    connection->database = database;
    *context = database->context;
    context->error = &connection->error;
    context->interrupt = &connection->interrupt;
    context->session = &connection->session;
    connection->session.calls = &connection_calls;
    connection->session.connection = connection;
    connection->session.random_state =
        hash_integer((uint64_t)clock_unix_microseconds() ^ (uintptr_t)connection);
    connection->text.context = context;
    connection->call_arena.context = context;
    settings_inherit(&connection->settings, &database->defaults);
    connection_apply_settings(connection);
    if (transaction_create(database->storage, context, &connection->transaction) != STATUS_OK ||
        catalog_access_create(database->catalogs, context, connection->transaction,
                              &connection->catalog) != STATUS_OK) {
        destroy(connection);
        return FRESHET_ERROR;
    }
    join_database(connection);
    snprintf(connection->temporary_schema, sizeof connection->temporary_schema,
             TEMPORARY_SCHEMA_PREFIX "%u", connection->id);
    *connected = connection;
    return FRESHET_OK;
}

void freshet_disconnect(FreshetConnection *connection) {
    if (!connection) return;
    connection->notice_handler = NULL;
    connection->block.is_grouping = false;
    cursors_close_all(connection);
    shapes_forget(connection);
    while (connection->statements) freshet_finalize(connection->statements);
    block_rollback(connection);
    prepared_forget_all(connection);
    foreign_keys_forget(connection);
    registrations_forget_all(connection);
    leave_database(connection);
    if (connection->has_temporary_schema) abandon_temporary_relations(connection);
    destroy(connection);
}

void connection_set_activity(FreshetConnection *connection, const char *command, const char *name) {
    pthread_mutex_lock(&connection->database->lock);
    connection->activity = (Activity){command, name, connection->session.statement_time};
    pthread_mutex_unlock(&connection->database->lock);
}

FreshetError error_to_public(const Error *error) {
    return (FreshetError){error->state, error->message,  error->detail,
                          error->hint,  error->position, "ERROR"};
}

const FreshetError *freshet_error(FreshetConnection *connection) {
    connection->reported = error_to_public(&connection->error);
    return &connection->reported;
}

void freshet_on_notice(FreshetConnection *connection, FreshetNoticeHandler *handler, void *user) {
    connection->notice_handler = handler;
    connection->notice_user = user;
}

void connection_notify(FreshetConnection *connection, const Error *notice) {
    bool is_warning = !error_is(notice, "00") && !error_is(notice, "42");
    int64_t level = is_warning ? MESSAGES_WARNING : MESSAGES_NOTICE;
    if (!connection->notice_handler ||
        level < setting_number(&connection->settings, SETTING_CLIENT_MIN_MESSAGES))
        return;
    FreshetError view = error_to_public(notice);
    view.severity = is_warning ? "WARNING" : "NOTICE";
    connection->notice_handler(connection->notice_user, &view);
}

void connection_notice(FreshetConnection *connection, const char *state, const char *format, ...) {
    Error notice;
    char message[2 * sizeof notice.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_describe(&notice, 0, state, "%s", message);
    connection_notify(connection, &notice);
}

uint32_t freshet_connection_id(const FreshetConnection *connection) { return connection->id; }

void freshet_cancel(FreshetConnection *connection) {
    atomic_store(&connection->interrupt.is_canceled, true);
}

double freshet_progress(const FreshetConnection *connection) {
    const Interrupt *interrupt = &connection->interrupt;
    uint64_t total = atomic_load(&interrupt->work_total), done = atomic_load(&interrupt->work_done);
    return total == 0 ? -1 : (double)MIN(done, total) / (double)total;
}
