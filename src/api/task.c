#include "api/task.h"

#include "api/arrow.h"
#include "api/reference/foreign_key.h"
#include "api/system/system.h"
#include "format/format.h"
#include "plan/build.h"
#include "syntax/parser.h"

static const TableFunction *find_table_function(void *host, const char *name) {
    return format_find_table_function(name);
}

static const TableFunction *find_system_table(void *host, const char *schema, const char *name) {
    const TableFunction *table = system_find_table(host, schema, name);
    return table || !name_equal(schema, "pg_catalog") ? table : registration_find(host, name);
}

static BindEnvironment plain_environment(FreshetConnection *connection) {
    return (BindEnvironment){
        .search_path = connection->settings.values[SETTING_SEARCH_PATH]->names,
        .host = connection,
        .find_table_function = find_table_function,
        .find_system_table = find_system_table,
        .find_system_view = system_find_view,
    };
}

Status task_new_query(Task task, Query **query) {
    TRY(ARENA_NEW(task.arena, *query, 1));
    **query = (Query){.arena = task.arena, .catalog = task_catalog(task)};
    return STATUS_OK;
}

Status task_environment(Task task, BindEnvironment *environment) {
    *environment = plain_environment(task.connection);
    TRY(task_new_query(task, &environment->query));
    return connection_search_path(task.connection, task.arena, &environment->search_path);
}

Status task_hold_catalog(Task task) { return catalog_hold(task.arena, task_catalog(task)); }

ViewWork task_view_work(Task task) {
    FreshetConnection *connection = task.connection;
    return (ViewWork){
        .arena = task.arena,
        .transaction = connection->transaction,
        .catalog = connection->catalog,
        .registry = connection->database->views,
        .settings = &connection->optimizer,
        .binding = plain_environment(connection),
    };
}

Status task_compile(Task task, Query *query, PlanRoot *root, Executable **executable) {
    TRY(optimize_plan(query, &task.connection->optimizer, root));
    return executable_create(query, root, executable);
}

RunOptions task_run_options(Task task, bool writes) {
    FreshetConnection *connection = task.connection;
    RunOptions options = {
        .context = &connection->context,
        .transaction = connection->transaction,
        .version = transaction_version(connection->transaction),
        .skips_key_filters = (connection->optimizer.disabled_features >> FEATURE_KEY_FILTERS) & 1,
    };
    if (!writes) return options;
    transaction_advance(connection->transaction);
    if (UNLIKELY(catalog_has_foreign_keys(task_catalog(task)))) {
        foreign_keys_begin_write(connection);
        options.observe_updates = foreign_keys_observe_updates;
        options.observer = connection;
    }
    return options;
}

static Status consume_all(Executable *executable, BatchConsumer *consume, void *state) {
    for (;;) {
        Batch batch;
        TRY(executable_next(executable, &batch));
        if (batch.row_count == 0) return STATUS_OK;
        if (consume) TRY(consume(&batch, state));
    }
}

Status executable_drain(Executable *executable, const RunOptions *options, BatchConsumer *consume,
                        void *state) {
    Status status = executable_start(executable, options);
    if (status == STATUS_OK) status = consume_all(executable, consume, state);
    executable_stop(executable);
    return status;
}

Status task_write(Task task, Query *query, PlanRoot root, const Value *parameters,
                  uint64_t *changed_rows) {
    Executable *executable;
    TRY(task_compile(task, query, &root, &executable));
    RunOptions options = task_run_options(task, true);
    options.parameters = parameters;
    TRY(executable_drain(executable, &options, NULL, NULL));
    if (changed_rows) *changed_rows = executable_changed_rows(executable);
    return transaction_end_statement(task.connection->transaction);
}

typedef struct {
    Arena *arena;
    Value *values;
} FirstRow;

static Status keep_first_row(const Batch *batch, void *state) {
    FirstRow *first = state;
    TRY(ARENA_NEW(first->arena, first->values, batch->column_count));
    for (uint32_t i = 0; i < batch->column_count; i++) {
        first->values[i] = vector_get(&batch->columns[i], 0);
        TRY(value_keep(first->arena, batch->columns[i].type, &first->values[i]));
    }
    return STATUS_OK;
}

Status task_first_row(Task task, Query *query, const Plan *plan, Value **row) {
    LimitNode limit = {.count = expression_bigint(task.arena, 1)};
    TRY(ALLOCATED(limit.count));
    PlanRoot root = {plan_new(task.arena, (Plan){PLAN_LIMIT, PLANS(plan), .limit = limit})};
    TRY(ALLOCATED(root.plan));
    root.columns = root.plan->columns;
    Executable *executable;
    TRY(task_compile(task, query, &root, &executable));
    RunOptions options = task_run_options(task, false);
    FirstRow first = {task.arena};
    TRY(executable_drain(executable, &options, keep_first_row, &first));
    *row = first.values;
    return STATUS_OK;
}

Status task_find_relation(Task task, SyntaxName name, const Relation **relation) {
    BindEnvironment environment;
    TRY(task_environment(task, &environment));
    return bind_relation_name(&environment, name, relation);
}

Status task_find_materialized_view(Task task, SyntaxName name, const Relation **view) {
    TRY(task_find_relation(task, name, view));
    if ((*view)->kind != RELATION_MATERIALIZED_VIEW)
        return error_at(task_error(task), name.position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "\"%s\" is not a materialized view", name.name);
    if (!(*view)->is_building) return STATUS_OK;
    return error_at(task_error(task), name.position, SQLSTATE_OBJECT_NOT_READY,
                    "materialized view \"%s\" is still being built", name.name);
}

Status find_column(Task task, const Relation *relation, const char *name, uint32_t *position) {
    int32_t found = relation_find_column(relation, name);
    *position = (uint32_t)found;
    if (found >= 0) return STATUS_OK;
    return error_set(task_error(task), SQLSTATE_UNDEFINED_COLUMN,
                     "column \"%s\" of relation \"%s\" does not exist", name, relation->name);
}

Status find_columns(Task task, const Relation *relation, NameList names, NumberList *positions) {
    *positions = (NumberList){0};
    LIST_EACH (name, names) {
        uint32_t position;
        TRY(find_column(task, relation, *name, &position));
        if (numbers_contain(*positions, position))
            return error_set(task_error(task), SQLSTATE_DUPLICATE_COLUMN,
                             "column \"%s\" specified more than once", *name);
        TRY(LIST_APPEND(task.arena, positions, position));
    }
    return STATUS_OK;
}

static Status read_stored_column(Arena *arena, const Expression **expression, void *state) {
    const ColumnList *columns = state;
    if ((*expression)->kind != EXPRESSION_COLUMN) return STATUS_OK;
    Column column = columns->items[stored_column_position((*expression)->column.id)];
    return ALLOCATED(*expression = expression_column(arena, column));
}

Status read_stored_columns(Arena *arena, ColumnList columns, const Expression **expression) {
    return expression_rewrite(arena, expression, read_stored_column, &columns);
}

Status task_parse_generated(Task task, Buffer *sql, const SyntaxQuery **query) {
    Text text;
    TRY(buffer_finish(sql, task.arena, &text));
    return parse_query_text(task.arena, text, query);
}

void append_names(Buffer *buffer, NameList names) {
    LIST_EACH (name, names) {
        if (name != names.items) buffer_print(buffer, ", ");
        sql_append_name(buffer, *name);
    }
}

void append_qualified_name(Buffer *buffer, const Relation *relation) {
    sql_append_name(buffer, relation->schema);
    buffer_append_byte(buffer, '.');
    sql_append_name(buffer, relation->name);
}
