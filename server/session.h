// session.h: one client, from its first byte to its last.
// An idle session is parked in the event loop, and costs no thread. When its client speaks, a
// thread of the pool takes the socket, and reads, runs and answers with no further hand-over.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "freshet.h"
#include "options.h"
#include "scram.h"

typedef struct Session Session;

// What all sessions share.
typedef struct {
    const ServerOptions *options;
    FreshetDatabase *database;
    SSL_CTX *tls;              // NULL for none.
    const ScramSecret *secret; // NULL for none.
    pthread_mutex_t lock; // Guards the list, and lets others use a listed session's `connection`.
    Session *logged_in;
    uint32_t logged_in_count;
} Service;

enum { REPORTED_SETTING_COUNT = 13 };

struct Session {
    Service *service;
    Session *previous, *next; // Among those logged in.
    Wire wire;
    char peer[64];
    bool is_local;                 // The peer is on the loopback interface.
    FreshetConnection *connection; // NULL until it is logged in.
    int32_t cancel_key;
    int wake_signal; // An eventfd, for a subscription's wait.
    atomic_bool is_stopping;
    bool has_ended;

    uint64_t settings_version; // When the next two were last brought up to date.
    char *reported[REPORTED_SETTING_COUNT];
    int64_t idle_timeout;

    struct Prepared *prepared;
    struct Portal *portals;
    bool has_stale_prepared; // DEALLOCATE named one.
    bool is_in_group;        // See freshet_group_begin.
    bool skips_to_sync;
};

// session.c. Serves until the client is idle, or the session has ended.
void session_serve(Session *session);
void session_end(Session *session); // Rolls back, and frees all but the socket.
// These two are for any thread.
void service_cancel(Service *service, int32_t id, int32_t key);
void session_interrupt(Session *session);
void session_wake(void *session);
void session_ready(Session *session); // Reports changed settings, and sends ReadyForQuery.
void session_report_settings(Session *session);
void session_begin_group(Session *session);
bool session_end_group(Session *session); // Sends the error, if its commit fails.
void session_limit_waits(Session *session, bool holds_transaction);

// login.c. False if the session is over.
bool session_log_in(Session *session);

// report.c. `sql` is the text that the client sent, or NULL, and the statement starts at `offset`.
void report_engine_error(Session *session, const char *sql, size_t offset);
// For an error that the server finds itself. It fails the transaction.
void report_error(Session *session, const char *sqlstate, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void report_changed_result(Session *session);
// Logs it, and ends the session.
void report_fatal(Session *session, const char *sqlstate, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool require_whole(Session *session, const Message *message); // Else that is fatal.
FreshetNoticeHandler report_notice;

// result.c.
typedef struct {
    const bool *is_binary; // For each column. NULL if all are text.
    const uint32_t *types; // What the client was told of the columns, or NULL if it is yet to be.
    int type_count;
    uint32_t row_limit; // Zero for none.
    bool was_suspended;
    bool ends_group; // The commit comes before the command's completion is announced.
    const char *sql;
    size_t offset;
} Delivery;
typedef enum { DELIVERY_COMPLETE, DELIVERY_SUSPENDED, DELIVERY_FAILED } DeliveryOutcome;
DeliveryOutcome deliver_result(Session *session, FreshetStatement *statement,
                               const Delivery *delivery);
void describe_rows(Session *session, const FreshetStatement *statement, const bool *is_binary);
bool result_has_types(const FreshetStatement *statement, const uint32_t *types, int count);

// simple.c.
void handle_query(Session *session, Message *message);

// extended.c. Each returns false after it has sent an error.
bool handle_parse(Session *session, Message *message);
bool handle_bind(Session *session, Message *message);
bool handle_describe(Session *session, Message *message);
bool handle_execute(Session *session, Message *message);
bool handle_close(Session *session, Message *message);
FreshetDeallocator deallocate_prepared;
void close_portals(Session *session);
void close_unnamed(Session *session);
void close_prepared(Session *session, bool only_stale);
