// view/stage/tables.c: describes the stages' tables, and ties them to the catalog.
#include "view/stage/staging.h"

uint32_t stage_position(const Stage *stage, Column column) {
    uint32_t position = 0;
    while (position < stage->stored.count &&
           (stage->stored.items[position]->kind != EXPRESSION_COLUMN ||
            stage->stored.items[position]->column.id != column.id)) {
        position++;
    }
    return position;
}

Status stage_store_column(Arena *arena, Stage *stage, Column column) {
    if (stage_position(stage, column) < stage->stored.count) return STATUS_OK;
    const Expression *value = expression_column(arena, column);
    TRY(ALLOCATED(value));
    return LIST_APPEND(arena, &stage->stored, value);
}

static Status add_index_key(Arena *arena, const Relation *relation, uint32_t position,
                            Direction direction, IndexLayout *layout) {
    const ColumnDefinition *column = &relation->columns.items[position];
    IndexKey key = {
        expression_column(arena, (Column){stored_column_id(position), column->type, column->name}),
        direction};
    TRY(ALLOCATED(key.expression));
    return LIST_APPEND(arena, &layout->keys, key);
}

// Groups are clustered on their keys. Rows are found by their partition, then by their hash.
static Status describe_index(Arena *arena, const Stage *stage, const Direction *directions) {
    Relation *relation = stage->relation;
    relation->is_clustered = stage_is_clustered(stage);
    IndexDefinition index = {
        .layout = {.is_unique = relation->is_clustered, .nulls_collide = relation->is_clustered}};
    ColumnList keys = stage->keys;
    TRY(LIST_EXTEND(arena, &keys, stage->sorted));
    for (uint32_t i = 0; i < keys.count; i++) {
        Direction direction = directions ? directions[i] : (Direction){0};
        TRY(add_index_key(arena, relation, stage_position(stage, keys.items[i]), direction,
                          &index.layout));
    }
    if (!relation->is_clustered)
        TRY(add_index_key(arena, relation, stage->stored.count, (Direction){0}, &index.layout));
    return LIST_APPEND(arena, &relation->indexes, index);
}

// Later stages then need not count the values of these.
static void mark_totals(const Stage *stage) {
    LIST_EACH (accumulator, stage->accumulators) {
        bool is_sum =
            accumulator->kind == ACCUMULATE_SUM || accumulator->kind == ACCUMULATE_EXACT_SUM;
        bool has_value = accumulator->kind == ACCUMULATE_COUNT ||
                         (is_sum && accumulator->count == 0 && stage->keys.count > 0);
        stage->relation->columns.items[stage_position(stage, accumulator->column)].is_not_null =
            has_value;
    }
}

static Status describe_table(Arena *arena, Stage *stage, const Direction *directions) {
    TRY(ARENA_NEW(arena, stage->relation, 1));
    Relation *relation = stage->relation;
    relation->kind = RELATION_VIEW_STATE;
    relation->name = "state";
    LIST_EACH (value, stage->stored) {
        const char *stem = (*value)->kind == EXPRESSION_COLUMN ? (*value)->column.name : "value";
        ColumnDefinition column = {
            arena_format(arena, "%.40s#%u", stem, relation->columns.count + 1), (*value)->type};
        TRY(ALLOCATED(column.name));
        TRY(LIST_APPEND(arena, &relation->columns, column));
    }
    if (!stage_is_clustered(stage)) {
        TRY(LIST_APPEND(arena, &relation->columns,
                        (ColumnDefinition){"#hash", type_of(TYPE_BIGINT), .is_not_null = true}));
    }
    mark_totals(stage);
    return describe_index(arena, stage, directions);
}

Status staging_add(Staging *staging, Stage stage, const Direction *key_directions,
                   ColumnList columns, const Plan **reader) {
    Arena *arena = staging->arena;
    Stage *added = arena_copy(arena, &stage, sizeof stage);
    TRY(ALLOCATED(added));
    TRY(describe_table(arena, added, key_directions));
    TRY(LIST_APPEND(arena, &staging->circuit->stages, added));
    // The stage's own plans never meet its readers', so both can use the same column ids.
    ScanNode scan = {.relation = added->relation, .read = columns};
    LIST_EACH (column, columns)
        TRY(LIST_APPEND(arena, &scan.positions, stage_position(added, *column)));
    return ALLOCATED(*reader = plan_new(arena, (Plan){.kind = PLAN_SCAN, .scan = scan}));
}

static Status note_sources(Query *query, const Plan *plan, Stage *stage) {
    LIST_EACH (input, plan->inputs) TRY(note_sources(query, *input, stage));
    if (plan->kind != PLAN_SCAN) return STATUS_OK;
    LIST_EACH (known, stage->sources) {
        if (known->relation->id == plan->scan.relation->id) return STATUS_OK;
    }
    StageSource source = {plan->scan.relation};
    RelationList leaves;
    TRY(catalog_leaves(query->arena, query->catalog, source.relation, &leaves));
    LIST_EACH (leaf, leaves) TRY(LIST_APPEND(query->arena, &source.tables, (*leaf)->table));
    return LIST_APPEND(query->arena, &stage->sources, source);
}

Status circuit_attach(Circuit *circuit, const Relation *view, const ViewRecord *record) {
    Arena *arena = circuit->query->arena;
    for (uint32_t i = 0; i < circuit->stages.count; i++) {
        Stage *stage = circuit->stages.items[i];
        const Relation *relation =
            i < record->states.count
                ? catalog_relation(circuit->query->catalog, record->states.items[i])
                : view;
        if (!relation || relation->columns.count != stage->relation->columns.count) {
            return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                             "a state table of materialized view \"%s\" is missing", view->name);
        }
        *stage->relation = *relation;
        stage->sources.count = 0;
        TRY(note_sources(circuit->query, stage->input, stage));
    }
    return STATUS_OK;
}
