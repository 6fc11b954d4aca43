// view/stage/fingerprint.c: a hash of what a circuit's tables mean.
// It may differ for two circuits that mean the same, which only costs a rebuild.
#include "view/circuit.h"

typedef struct {
    const Circuit *circuit;
    Buffer bytes;
    NumberList columns; // Ids, in the order that they were met.
} Print;

static void add_number(Print *print, uint64_t number) {
    buffer_append_varint(&print->bytes, number);
}

static Status number_column(Arena *arena, Print *print, ColumnId id, uint32_t *number) {
    for (*number = 0; *number < print->columns.count; ++*number) {
        if (print->columns.items[*number] == id) return STATUS_OK;
    }
    return LIST_APPEND(arena, &print->columns, id);
}

static Status add_column(Arena *arena, Column *column, void *state) {
    uint32_t number;
    TRY(number_column(arena, state, column->id, &number));
    add_number(state, number);
    buffer_append(&((Print *)state)->bytes, &column->type, sizeof column->type);
    return STATUS_OK;
}

static Status anonymize(Arena *arena, const Expression **expression, void *state) {
    if ((*expression)->kind != EXPRESSION_COLUMN) return STATUS_OK;
    uint32_t number;
    TRY(number_column(arena, state, (*expression)->column.id, &number));
    return ALLOCATED(*expression =
                         expression_column(arena, (Column){number + 1, (*expression)->type, ""}));
}

static Status add_expression(Arena *arena, const Expression **expression, void *state) {
    const Expression *anonymous = *expression;
    TRY(expression_rewrite(arena, &anonymous, anonymize, state));
    expression_encode(&((Print *)state)->bytes, anonymous);
    return STATUS_OK;
}

static void add_scan(Print *print, const ScanNode *scan) {
    if (scan->relation->table) add_number(print, table_id(scan->relation->table));
    if (scan->relation->kind == RELATION_PARTITIONED) add_number(print, scan->relation->id);
    for (uint32_t i = 0; i < print->circuit->stages.count; i++) {
        if (print->circuit->stages.items[i]->relation == scan->relation) add_number(print, i);
    }
    LIST_EACH (position, scan->positions) add_number(print, *position);
}

static Status add_plan(Arena *arena, Print *print, const Plan *plan) {
    TRY(context_check_stack(arena->context));
    add_number(print, plan->kind);
    LIST_EACH (input, plan->inputs) TRY(add_plan(arena, print, *input));
    if (plan->kind == PLAN_SCAN) add_scan(print, &plan->scan);
    if (plan->kind == PLAN_JOIN) add_number(print, plan->join.kind);
    return plan_visit_node(plan,
                           &(NodeVisitor){arena, print, add_expression, add_column, add_column});
}

static Status add_stage(Arena *arena, Print *print, const Stage *stage) {
    add_number(print, stage->kind);
    TRY(add_plan(arena, print, stage->operation ? stage->operation : stage->input));
    LIST_EACH (key, stage->keys) TRY(add_column(arena, key, print));
    LIST_EACH (accumulator, stage->accumulators) {
        add_number(print, accumulator->kind);
        TRY(add_column(arena, &accumulator->argument, print));
        TRY(add_column(arena, &accumulator->column, print));
    }
    LIST_EACH (value, stage->stored) TRY(add_expression(arena, value, print));
    return STATUS_OK;
}

// A sum, so that the share of some partitions can be told apart. `skipped` holds ids of relations.
static Status hash_partitions(const Circuit *circuit, ColumnSet skipped, uint64_t *sum) {
    *sum = 0;
    LIST_EACH (scanned, circuit->scanned) {
        RelationList leaves;
        if ((*scanned)->kind != RELATION_PARTITIONED) continue;
        TRY(catalog_leaves(circuit->query->arena, circuit->query->catalog, *scanned, &leaves));
        LIST_EACH (leaf, leaves) {
            uint64_t pair[] = {(*scanned)->id, table_id((*leaf)->table)};
            if (!column_set_contains(skipped, (*leaf)->id)) *sum += hash_bytes(pair, sizeof pair);
        }
    }
    return STATUS_OK;
}

Status circuit_take_fingerprint(Circuit *circuit) {
    Arena *arena = circuit->query->arena;
    Print print = {circuit, {.context = arena->context}};
    Status status = STATUS_OK;
    LIST_EACH (stage, circuit->stages) {
        if (status == STATUS_OK) status = add_stage(arena, &print, *stage);
    }
    if (status == STATUS_OK) status = buffer_status(&print.bytes);
    if (status == STATUS_OK)
        status = hash_partitions(circuit, (ColumnSet){0}, &circuit->fingerprint);
    circuit->fingerprint += hash_bytes(print.bytes.data, print.bytes.size);
    buffer_release(&print.bytes);
    return status;
}

// A deferred view has no cursor on a new partition, and its last refresh may have seen that
// partition's keys in the default one.
Status circuit_fits_record(const Circuit *circuit, const ViewRecord *record, bool *fits) {
    Arena *arena = circuit->query->arena;
    ColumnSet counted = {0};
    uint64_t gained;
    *fits = circuit->fingerprint == record->fingerprint;
    if (*fits || record->is_deferred) return STATUS_OK;
    LIST_EACH (id, record->sources) TRY(column_set_add(arena, &counted, *id));
    LIST_EACH (source, circuit->sources) {
        const Table *table = (*source)->table;
        if (table_row_count(table) > 0 || table_last_change(table) > 0)
            TRY(column_set_add(arena, &counted, (*source)->id));
    }
    TRY(hash_partitions(circuit, counted, &gained));
    *fits = circuit->fingerprint - gained == record->fingerprint;
    return STATUS_OK;
}
