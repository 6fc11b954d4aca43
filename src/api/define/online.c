// CREATE INDEX CONCURRENTLY and CREATE MATERIALIZED VIEW CONCURRENTLY. Each is a series of
// transactions within one statement, which keeps its deadline and its cancellation throughout.
#include "api/command/command.h"
#include "api/define/define.h"

static Status begin_step(void *host, bool takes_turn) {
    block_open(host);
    return block_access(host, takes_turn ? ACCESS_WRITE : ACCESS_READ, "CREATE");
}

static Status commit_step(void *host, bool is_last) { return block_commit_step(host, is_last); }

static void roll_back_step(void *host) { block_rollback(host); }

typedef struct {
    Task task;
    RelationId id;
    Table *table; // NULL for a partitioned table, which is indexed in one step.
    IndexDefinition index;
    IndexBuild *build;
} OnlineIndex;

static Status resume_index(OnlineIndex *online, bool takes_turn) {
    TRY(begin_step(online->task.connection, takes_turn));
    const Relation *relation = catalog_latest(online->task.connection->catalog, online->id);
    if (relation && relation->table == online->table) return STATUS_OK;
    return error_set(task_error(online->task), SQLSTATE_OBJECT_NOT_READY,
                     "the table was dropped or rewritten while its index was being built");
}

static Status start_index(OnlineIndex *online) {
    FreshetConnection *connection = online->task.connection;
    TRY(begin_step(connection, false));
    TRY(task_hold_catalog(online->task));
    const Relation *relation = catalog_latest(connection->catalog, online->id);
    if (!relation)
        return error_set(&connection->error, SQLSTATE_UNDEFINED_TABLE, "the table was dropped");
    online->table = relation->table;
    IndexLayout layout = online->index.layout;
    if (!layout.name)
        TRY(ALLOCATED(layout.name =
                          index_default_name(online->task.arena, relation, &online->index)));
    if (online->table)
        TRY(index_build_start(connection->transaction, online->table, &layout, &online->build));
    return commit_step(connection, false);
}

// Rounds go on while they get shorter, so that little is left for the step that holds the turn.
static Status catch_up_index(OnlineIndex *online) {
    enum { FEW_ROWS = 256 };
    for (uint64_t count = UINT64_MAX, before = 0;
         online->build && count > FEW_ROWS && (before == 0 || count < before);) {
        before = count;
        TRY(resume_index(online, false));
        TRY(index_build_catch_up(online->task.connection->transaction, online->build, &count));
        TRY(commit_step(online->task.connection, false));
    }
    return STATUS_OK;
}

static Status finish_index(OnlineIndex *online) {
    TRY(resume_index(online, true));
    Definer definer = definer_begin(online->task);
    Index *built = NULL;
    TRY(check_index(&definer, online->id, &online->index));
    if (online->build)
        TRY(index_build_finish(definer.connection->transaction, online->build, &built));
    TRY(catalog_adopt_index(definer.catalog, online->id, &online->index, built));
    TRY(definer_settle(&definer));
    return commit_step(definer.connection, true);
}

static Status build_index(void *host, RelationId id, const IndexDefinition *index) {
    FreshetConnection *connection = host;
    Arena arena = {.context = &connection->context};
    OnlineIndex online = {{connection, &arena}, id, .index = *index};
    Status status = start_index(&online);
    if (status == STATUS_OK) status = catch_up_index(&online);
    if (status == STATUS_OK) status = finish_index(&online);
    index_build_destroy(online.build, &connection->context);
    if (status != STATUS_OK) block_rollback(connection);
    arena_release(&arena);
    return status;
}

// The definer only reads, until a step has taken the turn.
static Status begin_online(Task task, const char *command, Definer *definer) {
    FreshetConnection *connection = task.connection;
    TRY(refuse_in_transaction(connection, command));
    *definer = (Definer){task, connection, task.arena, &connection->error, connection->catalog};
    return task_hold_catalog(task);
}

Status create_index_online(Task task, const SyntaxCreateIndex *create) {
    Definer definer;
    RelationId id;
    IndexDefinition index;
    TRY(begin_online(task, "CREATE INDEX CONCURRENTLY", &definer));
    TRY(bind_index(&definer, create, &id, &index));
    if (!id) return STATUS_OK;
    TRY(check_index(&definer, id, &index));
    TRY(commit_step(task.connection, false));
    return build_index(task.connection, id, &index);
}

Status create_view_online(Task task, const SyntaxCreateView *create, int64_t *row_count) {
    Definer definer;
    ViewRequest request;
    TRY(begin_online(task, "CREATE MATERIALIZED VIEW CONCURRENTLY", &definer));
    TRY(claim_view(&definer, create, &request));
    if (!request.name) return STATUS_OK;
    TRY(commit_step(task.connection, false));
    ViewWork work = task_view_work(task);
    BuildSteps steps = {task.connection, begin_step, commit_step, roll_back_step, build_index};
    uint64_t count;
    TRY(view_create_online(&work, &request, &steps, &count));
    *row_count = (int64_t)count;
    return STATUS_OK;
}
