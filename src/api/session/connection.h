// session/connection.h: what a database and a connection hold.
#pragma once

#include <pthread.h>

#include "api/embed.h"
#include "api/session/settings.h"
#include "catalog/store.h"
#include "data/session.h"
#include "view/view.h"

// The one name by which SQL knows any database.
#define DATABASE_NAME "freshet"

struct FreshetDatabase {
    Embedding embedding; // With every part filled in but the clock.
    bool owns_memory;
    Error error;
    Context context; // For opening and closing.
    Session session;
    Settings defaults;
    Storage *storage;
    CatalogStore *catalogs;
    ViewRegistry *views;

    pthread_mutex_t lock; // Guards the next two.
    FreshetConnection *connections;
    uint32_t last_connection_id;

    pthread_mutex_t feed_lock;
    struct Feed *_Atomic feeds;
    pthread_mutex_t keeper_lock;
    FreshetConnection *keeper; // For the transactions that no statement asks for.
};

typedef struct NamedSavepoint {
    struct NamedSavepoint *earlier;
    Savepoint storage; // These two mean nothing until the transaction has the turn.
    Version version;
    const SettingValue *settings;
    uint64_t statement_number;
    bool is_read_only;
    char name[];
} NamedSavepoint;

// The transaction as SQL sees it. Storage's own starts with the first statement that reads.
typedef struct {
    FreshetTransactionStatus status;
    bool is_open;     // Also between the statements of a group.
    bool is_grouping; // See freshet_group_begin.
    bool has_snapshot, is_read_only;
    Isolation isolation;
    Version turn_version; // What it saw when it took the turn: later versions are its own.
    uint64_t first_statement_number;
    NamedSavepoint *savepoints;
} Block;

// A long definition, for freshet_progress. The database's lock guards it.
typedef struct {
    const char *command, *name; // NULL while there is none.
    int64_t start_time;
} Activity;

struct FreshetConnection {
    FreshetDatabase *database;
    FreshetConnection *previous, *next;
    uint32_t id;
    Context context;
    Interrupt interrupt;
    Session session;
    Transaction *transaction;
    CatalogAccess *catalog;
    Block block;
    uint64_t statement_count; // Of the runs so far.

    Settings settings, kept_settings; // See freshet_keep_settings.
    // These follow from the settings. The stamp changes whenever a plan could.
    uint64_t settings_stamp;
    OptimizerSettings optimizer;

    // No clock is due before this time, as long as the catalog has this stamp.
    int64_t next_tick;
    uint64_t tick_stamp;
    bool has_late_clocks; // This statement computes time windows from their queries.

    struct Retentions *retentions;
    RelationId last_sequence; // The one that nextval last drew from.
    Activity activity;
    char temporary_schema[32];
    bool has_temporary_schema;
    struct Confinement *confinement;
    FreshetNoticeHandler *notice_handler;
    void *notice_user;
    FreshetDeallocator *deallocator;
    void *deallocator_user;
    FreshetWaker *waker;
    void *waker_user;

    FreshetStatement *statements;
    struct NamedStatement *prepared; // By PREPARE.
    struct ShapeSlot *shapes;
    struct Cursor *cursors;
    struct ForeignKeys *foreign_keys;
    struct Registration *registrations; // See api/arrow.h.

    Buffer text; // These two are scratch for any one call.
    Arena call_arena;
    FreshetError reported;
    Error error;
};

static inline FreshetConnection *context_connection(const Context *context) {
    return context->session->connection;
}

static inline int64_t database_now(const FreshetDatabase *database) {
    const Embedding *embedding = &database->embedding;
    return embedding->read_clock ? embedding->read_clock(embedding->clock)
                                 : clock_unix_microseconds();
}

// The scratch buffer, emptied.
static inline Buffer *connection_text(FreshetConnection *connection) {
    connection->text.size = 0;
    connection->text.has_failed = false;
    return &connection->text;
}

void connection_set_activity(FreshetConnection *connection, const char *command, const char *name);

FreshetError error_to_public(const Error *error);
void connection_notify(FreshetConnection *connection, const Error *notice);
void connection_notice(FreshetConnection *connection, const char *state, const char *format, ...)
    PRINTF_LIKE(3, 4);

// calls.c: what functions ask of the connection.
extern const SessionCalls connection_calls;

// configure.c. NULL text is the default.
Status connection_set(FreshetConnection *connection, const char *name, const char *text,
                      bool is_local);
Status connection_reset_settings(FreshetConnection *connection);
// The text lasts until the next call, or until `connection->text` is next used.
Status connection_show(FreshetConnection *connection, const char *name, const char **text);
void connection_apply_settings(FreshetConnection *connection);
// The temporary schema if there is one, then the setting's names.
Status connection_search_path(FreshetConnection *connection, Arena *arena, NameList *path);
// Where a new relation goes: the first schema of the setting that exists. NULL if none does.
const char *connection_current_schema(FreshetConnection *connection);
