// The plans that check a foreign key and apply its actions.
#include "api/reference/link.h"
#include "plan/build.h"
#include "syntax/parser.h"

typedef struct {
    const Plan *plan;
    ColumnList key;
    Column row_id;
} Keyed;

// c0, c1 and so on. Empty on failure.
static NameList numbered_names(Arena *arena, uint32_t count) {
    NameList names;
    if (LIST_NEW(arena, &names, count) != STATUS_OK) return (NameList){0};
    for (uint32_t i = 0; i < count; i++) {
        if (!(names.items[i] = arena_format(arena, "c%u", i))) return (NameList){0};
    }
    return names;
}

static Status scan_keys(Query *query, const Relation *relation, NumberList positions,
                        Keyed *keyed) {
    *keyed = (Keyed){plan_scan(query, relation, relation->name, (NumberList){0})};
    TRY(ALLOCATED(keyed->plan));
    LIST_EACH (position, positions)
        TRY(LIST_APPEND(query->arena, &keyed->key, keyed->plan->scan.read.items[*position]));
    return STATUS_OK;
}

static Status scan_changed_keys(Query *query, const Relation *leaf, NumberList positions,
                                bool wants_inserted, Keyed *keyed) {
    Arena *arena = query->arena;
    uint32_t extra[] = {POSITION_ROW_ID, POSITION_WEIGHT};
    const Plan *scan = plan_scan(query, leaf, leaf->name, (NumberList){extra, COUNT_OF(extra)});
    TRY(ALLOCATED(scan));
    Plan changes = *scan;
    changes.scan.time = SCAN_CHANGES;
    const Column *read = scan->scan.read.items;
    *keyed = (Keyed){.row_id = read[leaf->columns.count]};
    LIST_EACH (position, positions) TRY(LIST_APPEND(arena, &keyed->key, read[*position]));
    const Expression *sign = expression_compare(
        arena, wants_inserted ? COMPARE_GREATER : COMPARE_LESS,
        expression_column(arena, read[leaf->columns.count + 1]), expression_bigint(arena, 0));
    return ALLOCATED(keyed->plan = plan_where(arena, plan_new(arena, changes), sign));
}

// A key with a NULL references nothing. Under MATCH FULL that takes all to be NULL.
static Status keep_complete_keys(Arena *arena, bool matches_full, Keyed *keyed) {
    ExpressionList tests = {0};
    LIST_EACH (column, keyed->key) {
        const Expression *test =
            expression_not(arena, expression_is_null(arena, expression_column(arena, *column)));
        TRY(ALLOCATED(test));
        TRY(LIST_APPEND(arena, &tests, test));
    }
    const Expression *condition =
        matches_full ? expression_or(arena, tests) : expression_and(arena, tests);
    return ALLOCATED(keyed->plan = plan_where(arena, keyed->plan, condition));
}

static Status compare_keys(Arena *arena, Comparison comparison, const Column *left,
                           const Column *right, uint32_t count, ExpressionList *tests) {
    TRY(LIST_NEW(arena, tests, count));
    for (uint32_t i = 0; i < count; i++)
        TRY(ALLOCATED(tests->items[i] =
                          expression_compare(arena, comparison, expression_column(arena, left[i]),
                                             expression_column(arena, right[i]))));
    return STATUS_OK;
}

static Status match_keys(Query *query, JoinKind kind, const Relation *relation,
                         NumberList positions, Keyed *keyed) {
    Keyed other;
    ExpressionList conditions;
    TRY(scan_keys(query, relation, positions, &other));
    TRY(compare_keys(query->arena, COMPARE_EQUAL, keyed->key.items, other.key.items,
                     positions.count, &conditions));
    return ALLOCATED(keyed->plan =
                         plan_join(query->arena, kind, keyed->plan, other.plan, conditions));
}

static Status plan_violations(Query *query, const Link *link, ScanTime time, PlanRoot *root) {
    const ForeignKey *key = link->key;
    bool is_referenced = link->is_referenced_end;
    NumberList positions = is_referenced ? key->referenced_columns : key->columns;
    Keyed keyed;
    TRY(time == SCAN_CURRENT
            ? scan_keys(query, link->leaf, positions, &keyed)
            : scan_changed_keys(query, link->leaf, positions, !is_referenced, &keyed));
    TRY(keep_complete_keys(query->arena, key->matches_full && !is_referenced, &keyed));
    TRY(match_keys(query, JOIN_ANTI, link->referenced, key->referenced_columns, &keyed));
    if (is_referenced) TRY(match_keys(query, JOIN_SEMI, link->referencing, key->columns, &keyed));
    *root = (PlanRoot){keyed.plan, keyed.key};
    return STATUS_OK;
}

static Status scan_store(Query *query, const RowStore *store, PlanRoot *root) {
    TableSource *source;
    TRY(ARENA_NEW(query->arena, source, 1));
    *source =
        row_store_source(store, numbered_names(query->arena, store->types.count), store->types);
    TRY(ALLOCATED(source->names.items));
    return scan_source(query, source, root);
}

static Status plan_lost_keys(Query *query, const Link *link, PlanRoot *root) {
    Arena *arena = query->arena;
    Keyed old;
    PlanRoot updates;
    TRY(scan_changed_keys(query, link->leaf, link->key->referenced_columns, false, &old));
    TRY(keep_complete_keys(arena, false, &old));
    TRY(scan_store(query, &link->updates, &updates));
    Column *updated_id = updates.columns.items, *new_key = updated_id + 1;
    ExpressionList same_row, differences;
    TRY(compare_keys(arena, COMPARE_EQUAL, &old.row_id, updated_id, 1, &same_row));
    TRY(compare_keys(arena, COMPARE_DISTINCT, old.key.items, new_key, old.key.count, &differences));
    *root =
        (PlanRoot){plan_where(arena, plan_join(arena, JOIN_LEFT, old.plan, updates.plan, same_row),
                              expression_or(arena, differences)),
                   old.key};
    TRY(ALLOCATED(root->plan));
    TRY(LIST_EXTEND(arena, &root->columns, ((ColumnList){new_key, old.key.count})));
    return LIST_APPEND(arena, &root->columns, *updated_id);
}

Status link_plan(Query *query, const Link *link, LinkPlan kind, ScanTime time, PlanRoot *root) {
    return kind == LINK_VIOLATIONS ? plan_violations(query, link, time, root)
                                   : plan_lost_keys(query, link, root);
}

Status link_plan_restricted(Query *query, const Link *link, const RowStore *lost, PlanRoot *root) {
    TRY(scan_store(query, lost, root));
    Keyed keyed = {root->plan, {root->columns.items, link->key->columns.count}};
    TRY(match_keys(query, JOIN_SEMI, link->referencing, link->key->columns, &keyed));
    *root = (PlanRoot){keyed.plan, keyed.key};
    return STATUS_OK;
}

// Lets generated SQL name a RowStore as a table.
typedef struct {
    TableFunction function;
    const RowStore *store;
} StoreTable;

static Status bind_store_table(Arena *arena, TableSource *source) {
    const RowStore *store = ((const StoreTable *)source->function)->store;
    *source = row_store_source(store, numbered_names(arena, store->types.count), store->types);
    return ALLOCATED(source->names.items);
}

static const TableFunction *find_store_table(void *host, const char *schema, const char *name) {
    return name_equal(schema, "pg_catalog") && name_equal(name, "lost_keys") ? host : NULL;
}

static const char *find_no_view(void *host, const char *schema, const char *name) { return NULL; }

static void append_assignments(Buffer *sql, const Link *link, ForeignAction action) {
    NumberList columns = link->key->columns;
    for (uint32_t i = 0; i < columns.count; i++) {
        buffer_print(sql, i == 0 ? " SET " : ", ");
        sql_append_name(sql, link->referencing->columns.items[columns.items[i]].name);
        if (action == ACTION_CASCADE)
            buffer_format(sql, " = lost.c%u", columns.count + i);
        else
            buffer_print(sql, action == ACTION_SET_NULL ? " = NULL" : " = DEFAULT");
    }
}

static void append_action(Buffer *sql, const Link *link, bool is_update) {
    ForeignAction action = is_update ? link->key->on_update : link->key->on_delete;
    bool deletes = action == ACTION_CASCADE && !is_update;
    buffer_print(sql, deletes ? "DELETE FROM " : "UPDATE ");
    append_qualified_name(sql, link->referencing);
    buffer_print(sql, " AS target");
    if (!deletes) append_assignments(sql, link, action);
    buffer_format(sql, " %s pg_catalog.lost_keys AS lost", deletes ? "USING" : "FROM");
    for (uint32_t i = 0; i < link->key->columns.count; i++) {
        buffer_format(sql, " %s lost.c%u = target.", i == 0 ? "WHERE" : "AND", i);
        sql_append_name(sql, link->referencing->columns.items[link->key->columns.items[i]].name);
    }
}

Status link_bind_action(Task task, const Link *link, bool is_update, const RowStore *lost,
                        Query **query, PlanRoot *root) {
    Buffer sql = {.context = task.arena->context};
    const SyntaxQuery *syntax;
    append_action(&sql, link, is_update);
    TRY(task_parse_generated(task, &sql, &syntax));
    StoreTable table = {{"lost_keys", bind_store_table}, lost};
    BindEnvironment environment;
    BoundStatement bound;
    TRY(task_environment(task, &environment));
    environment.host = &table;
    environment.find_system_table = find_store_table;
    environment.find_system_view = find_no_view;
    TRY(bind_statement(&environment, syntax, &bound));
    *query = environment.query;
    *root = bound.root;
    return STATUS_OK;
}
