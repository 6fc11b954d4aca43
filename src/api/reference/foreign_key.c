#include "api/reference/link.h"
#include "data/text_form.h"

// Up to this many changes, a plan that probes indexes is kept and used again.
enum { FEW_CHANGES = 256 };

// One connection's links, for one catalog.
typedef struct ForeignKeys {
    const Catalog *catalog;
    Arena arena, update_arena;
    LIST(Link) links;
} ForeignKeys;

bool foreign_key_is_inherited(const Catalog *catalog, const Relation *relation,
                              const ForeignKey *key) {
    if (!relation->bound.parent) return false;
    LIST_EACH (other, catalog_relation(catalog, relation->bound.parent)->foreign_keys) {
        if (name_equal(other->name, key->name)) return true;
    }
    return false;
}

void foreign_keys_forget(FreshetConnection *connection) {
    ForeignKeys *keys = connection->foreign_keys;
    if (!keys) return;
    arena_release(&keys->arena);
    arena_release(&keys->update_arena);
    catalog_release(keys->catalog);
    memory_free(keys);
    connection->foreign_keys = NULL;
}

static Status add_links(ForeignKeys *keys, const Relation *relation, const ForeignKey *key) {
    Link link = {relation, relation, catalog_relation(keys->catalog, key->referenced), key};
    if (relation->table) TRY(LIST_APPEND(&keys->arena, &keys->links, link));
    if (foreign_key_is_inherited(keys->catalog, relation, key)) return STATUS_OK;
    link.is_referenced_end = true;
    link.updates.arena = &keys->update_arena;
    TRY(LIST_APPEND(&keys->arena, &link.updates.types, type_of(TYPE_BIGINT)));
    LIST_EACH (position, key->referenced_columns)
        TRY(LIST_APPEND(&keys->arena, &link.updates.types,
                        link.referenced->columns.items[*position].type));
    RelationList leaves;
    TRY(catalog_leaves(&keys->arena, keys->catalog, link.referenced, &leaves));
    LIST_EACH (leaf, leaves) {
        link.leaf = *leaf;
        TRY(LIST_APPEND(&keys->arena, &keys->links, link));
    }
    return STATUS_OK;
}

static Status load_links(ForeignKeys *keys) {
    LIST_EACH (relation, catalog_relations(keys->catalog)) {
        LIST_EACH (key, (*relation)->foreign_keys) TRY(add_links(keys, *relation, key));
    }
    return STATUS_OK;
}

static Status current_keys(FreshetConnection *connection, ForeignKeys **current) {
    const Catalog *catalog = catalog_current(connection->catalog);
    *current = connection->foreign_keys;
    if (*current && catalog_stamp((*current)->catalog) == catalog_stamp(catalog)) return STATUS_OK;
    foreign_keys_forget(connection);
    TRY(HEAP_NEW(&connection->context, connection->foreign_keys, 1));
    ForeignKeys *keys = *current = connection->foreign_keys;
    keys->catalog = catalog_retain(catalog);
    keys->arena.context = keys->update_arena.context = &connection->context;
    if (load_links(keys) == STATUS_OK) return STATUS_OK;
    foreign_keys_forget(connection);
    return STATUS_FAILED;
}

static bool has_actions(const Link *link) {
    return link->is_referenced_end && (link->key->on_delete || link->key->on_update);
}

void foreign_keys_begin_write(FreshetConnection *connection) {
    ForeignKeys *keys = connection->foreign_keys;
    if (!keys || keys->update_arena.size == 0) return;
    LIST_EACH (link, keys->links)
        link->updates = (RowStore){.arena = &keys->update_arena, .types = link->updates.types};
    arena_reset(&keys->update_arena);
}

Status foreign_keys_observe_updates(void *connection, const Relation *leaf, const RowId *old_ids,
                                    const Batch *new_rows) {
    ForeignKeys *keys;
    TRY(current_keys(connection, &keys));
    LIST_EACH (link, keys->links) {
        if (link->leaf->id != leaf->id || !has_actions(link)) continue;
        Batch batch;
        TRY(batch_allocate(&keys->update_arena, link->updates.types.count, new_rows->row_count,
                           &batch));
        batch.columns[0] = (Vector){.type = type_of(TYPE_BIGINT), .values = (void *)old_ids};
        for (uint32_t i = 1; i < batch.column_count; i++)
            batch.columns[i] = new_rows->columns[link->key->referenced_columns.items[i - 1]];
        TRY(row_store_add_batch(&link->updates, &batch));
    }
    return STATUS_OK;
}

// ---- Errors ----

static void describe_key(Buffer *text, const Relation *relation, NumberList positions,
                         const Batch *batch) {
    for (uint32_t i = 0; i < positions.count; i++)
        buffer_format(text, "%s%s", i == 0 ? "Key (" : ", ",
                      relation->columns.items[positions.items[i]].name);
    for (uint32_t i = 0; i < positions.count; i++) {
        const Vector *column = &batch->columns[i];
        buffer_print(text, i == 0 ? ")=(" : ", ");
        if (vector_is_null(column, 0))
            buffer_print(text, "null");
        else
            text_form_print(text, column->type, vector_at(column, 0));
    }
    buffer_append_byte(text, ')');
}

typedef struct {
    FreshetConnection *connection;
    const Link *link;
    bool is_restrict;
} Violation;

static Status report_violation(const Batch *batch, void *state) {
    const Violation *violation = state;
    const Link *link = violation->link;
    Error *error = &violation->connection->error;
    Buffer *key = connection_text(violation->connection);
    if (!link->is_referenced_end) {
        describe_key(key, link->referencing, link->key->columns, batch);
        error_set(error, SQLSTATE_FOREIGN_KEY_VIOLATION,
                  "insert or update on table \"%s\" violates foreign key constraint \"%s\"",
                  link->referencing->name, link->key->name);
        return error_detail(error, "%s is not present in table \"%s\".", buffer_terminated(key),
                            link->referenced->name);
    }
    describe_key(key, link->referenced, link->key->referenced_columns, batch);
    error_set(error,
              violation->is_restrict ? SQLSTATE_RESTRICT_VIOLATION : SQLSTATE_FOREIGN_KEY_VIOLATION,
              "update or delete on table \"%s\" violates %sforeign key constraint \"%s\" on table "
              "\"%s\"",
              link->referenced->name, violation->is_restrict ? "RESTRICT setting of " : "",
              link->key->name, link->referencing->name);
    return error_detail(error, "%s is %sreferenced from table \"%s\".", buffer_terminated(key),
                        violation->is_restrict ? "" : "still ", link->referencing->name);
}

static Status refuse_rows(Task task, Query *query, PlanRoot root, Violation violation) {
    Executable *executable;
    TRY(task_compile(task, query, &root, &executable));
    RunOptions options = task_run_options(task, false);
    return executable_drain(executable, &options, report_violation, &violation);
}

Status foreign_key_validate(Task task, const Relation *relation, const ForeignKey *key) {
    Query *query;
    PlanRoot root;
    TRY(task_new_query(task, &query));
    Link link = {relation, relation, catalog_relation(query->catalog, key->referenced), key};
    TRY(link_plan(query, &link, LINK_VIOLATIONS, SCAN_CURRENT, &root));
    return refuse_rows(task, query, root, (Violation){task.connection, &link});
}

// ---- Enforcing ----

// An action that has yet to run. A queue of them lets a chain of cascades be of any length.
typedef struct {
    const Link *link;
    bool is_update;
    RowStore keys; // The old values, then the new ones.
} Action;

typedef struct {
    Task task;
    ForeignKeys *keys;
    LIST(Action *) actions;
} Enforcement;

static Status compile_link(Task task, const Link *link, LinkPlan kind, uint64_t change_count,
                           Executable **executable) {
    bool is_few = change_count <= FEW_CHANGES;
    OptimizerSettings settings = {.change_count = is_few ? 1 : (double)change_count,
                                  .assumes_large_tables = is_few};
    Query *query;
    PlanRoot root;
    TRY(task_new_query(task, &query));
    TRY(link_plan(query, link, kind, SCAN_CHANGES, &root));
    TRY(optimize_plan(query, &settings, &root));
    return executable_create(query, &root, executable);
}

static Status run_link(Enforcement *enforcement, Link *link, LinkPlan kind, Version since,
                       uint64_t change_count, BatchConsumer *consume, void *state) {
    Task task = enforcement->task;
    Executable *executable = change_count <= FEW_CHANGES ? link->executables[kind] : NULL;
    if (!executable) {
        if (change_count <= FEW_CHANGES) task.arena = &enforcement->keys->arena;
        TRY(compile_link(task, link, kind, change_count, &executable));
        if (change_count <= FEW_CHANGES) link->executables[kind] = executable;
    }
    RunOptions options = task_run_options(task, false);
    options.since = since;
    return executable_drain(executable, &options, consume, state);
}

typedef struct {
    Enforcement *enforcement;
    const Link *link;
    Action *actions[2]; // For deletes, and for updates.
} Gathering;

static Status add_lost_keys(Gathering *gathering, bool is_update, const Batch *keys) {
    Arena *arena = gathering->enforcement->task.arena;
    Action **action = &gathering->actions[is_update];
    if (!*action) {
        TRY(ARENA_NEW(arena, *action, 1));
        **action = (Action){gathering->link, is_update, {.arena = arena}};
        for (uint32_t i = 0; i < keys->column_count; i++)
            TRY(LIST_APPEND(arena, &(*action)->keys.types, keys->columns[i].type));
        TRY(LIST_APPEND(arena, &gathering->enforcement->actions, *action));
    }
    return row_store_add_batch(&(*action)->keys, keys);
}

static Status gather_lost_keys(const Batch *batch, void *state) {
    Gathering *gathering = state;
    Arena *arena = gathering->enforcement->task.arena;
    const ForeignKey *key = gathering->link->key;
    Batch keys = {batch->columns, batch->column_count - 1, batch->row_count}, chosen;
    for (int is_update = 0; is_update <= 1; is_update++) {
        if ((is_update ? key->on_update : key->on_delete) == ACTION_NONE) continue;
        Row *rows;
        uint32_t count = 0;
        TRY(ARENA_TAKE(arena, rows, batch->row_count));
        for (Row row = 0; row < batch->row_count; row++) {
            if (vector_is_null(&batch->columns[keys.column_count], row) != is_update)
                rows[count++] = row;
        }
        if (count == 0) continue;
        TRY(batch_select(arena, &keys, rows, count, &chosen));
        TRY(add_lost_keys(gathering, is_update, &chosen));
    }
    return STATUS_OK;
}

static Status run_links(Enforcement *enforcement, LinkPlan kind, Version since) {
    FreshetConnection *connection = enforcement->task.connection;
    TableChangeList changes;
    TRY(transaction_changes(connection->transaction, enforcement->task.arena, since, &changes));
    LIST_EACH (change, changes) {
        LIST_EACH (link, enforcement->keys->links) {
            if (link->leaf->table != change->table) continue;
            if (kind == LINK_VIOLATIONS)
                TRY(run_link(enforcement, link, kind, since, change->row_count, report_violation,
                             &(Violation){connection, link}));
            else if (has_actions(link))
                TRY(run_link(enforcement, link, kind, since, change->row_count, gather_lost_keys,
                             &(Gathering){enforcement, link}));
        }
    }
    return STATUS_OK;
}

static Status apply_action(Task task, const Action *action) {
    const Link *link = action->link;
    Query *query;
    PlanRoot root;
    if ((action->is_update ? link->key->on_update : link->key->on_delete) != ACTION_RESTRICT) {
        TRY(link_bind_action(task, link, action->is_update, &action->keys, &query, &root));
        return task_write(task, query, root, NULL, NULL);
    }
    TRY(task_new_query(task, &query));
    TRY(link_plan_restricted(query, link, &action->keys, &root));
    return refuse_rows(task, query, root, (Violation){task.connection, link, true});
}

Status foreign_keys_enforce(Task task, Version since) {
    Enforcement enforcement = {task};
    TRY(current_keys(task.connection, &enforcement.keys));
    TRY(run_links(&enforcement, LINK_LOST_KEYS, since));
    for (uint32_t next = 0; next < enforcement.actions.count; next++) {
        Version before = transaction_version(task.connection->transaction);
        ArenaMark mark = arena_mark(task.arena);
        TRY(context_check_interrupt(task.arena->context));
        TRY(apply_action(task, enforcement.actions.items[next]));
        arena_rewind(task.arena, mark);
        TRY(run_links(&enforcement, LINK_LOST_KEYS, before));
    }
    return run_links(&enforcement, LINK_VIOLATIONS, since);
}
