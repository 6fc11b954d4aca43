// Keeps the last commits of each view that asks for it, so that a subscriber can resume.
#include "api/feed/feed.h"
#include "api/task.h"
#include "data/compare.h"

typedef struct {
    RelationId view;
    uint64_t commit_count;
} Retention;

// The views that retain, in the catalog with this stamp.
typedef struct Retentions {
    uint64_t stamp;
    uint32_t count;
    Retention items[];
} Retentions;

static Status list_retentions(Task task, Retentions *retentions) {
    ViewWork work = task_view_work(task);
    RelationList relations = catalog_relations(task_catalog(task));
    LIST_EACH (view, relations) {
        ViewStatus status;
        if ((*view)->kind != RELATION_MATERIALIZED_VIEW || (*view)->is_building) continue;
        TRY(view_status(&work, *view, &status));
        if (status.retained_commits > 0)
            retentions->items[retentions->count++] =
                (Retention){(*view)->id, (uint64_t)status.retained_commits};
    }
    retentions->stamp = catalog_stamp(task_catalog(task));
    return STATUS_OK;
}

static NEVER_INLINE Status find_retentions(FreshetConnection *connection) {
    size_t size = sizeof(Retentions) +
                  catalog_relations(catalog_current(connection->catalog)).count * sizeof(Retention);
    memory_free(connection->retentions);
    TRY(ALLOCATED(connection->retentions = memory_allocate_zeroed(connection->context.memory, size,
                                                                  &connection->error)));
    Arena arena = {.context = &connection->context};
    Status status = list_retentions((Task){connection, &arena}, connection->retentions);
    arena_release(&arena);
    return status;
}

// Leaves `kept` commits after the cursor, counting the one that is about to be made.
static Version trail(Table *table, Version cursor, Version now, uint64_t kept) {
    uint64_t count = 1;
    for (Version commit = cursor; (commit = table_next_commit(table, commit, now));) count++;
    for (; count > kept; count--) cursor = table_next_commit(table, cursor, now);
    return cursor;
}

static Status advance(FreshetConnection *connection, const Retention *retention) {
    enum { MOVES_PER_SPAN = 8 };
    Transaction *transaction = connection->transaction;
    Table *table = catalog_latest(connection->catalog, retention->view)->table;
    Version cursor, now = transaction_version(transaction);
    if (!table_find_cursor(transaction, table, retention->view, &cursor) ||
        !table_is_readable_at(table, cursor))
        return table_set_cursor(transaction, table, retention->view, now);
    // Counting takes time in proportion to the span, so a long one moves only now and then.
    if (table_last_change(table) <= connection->block.turn_version ||
        hash_integer(now) / 256 % (retention->commit_count / MOVES_PER_SPAN + 1) != 0)
        return STATUS_OK;
    Version moved = trail(table, cursor, now, retention->commit_count);
    return moved == cursor ? STATUS_OK
                           : table_set_cursor(transaction, table, retention->view, moved);
}

Status retention_advance(FreshetConnection *connection) {
    TRY(catalog_access_refresh(connection->catalog));
    if (UNLIKELY(!connection->retentions ||
                 connection->retentions->stamp !=
                     catalog_stamp(catalog_current(connection->catalog))))
        TRY(find_retentions(connection));
    for (uint32_t i = 0; i < connection->retentions->count; i++)
        TRY(advance(connection, &connection->retentions->items[i]));
    return STATUS_OK;
}

bool retention_covers(Transaction *transaction, const Relation *view, Version version) {
    Version cursor;
    if (table_find_cursor(transaction, view->table, view->id, &cursor) && version < cursor)
        return false;
    return table_is_readable_at(view->table, version);
}
