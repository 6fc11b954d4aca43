#include "execute/modify/routing.h"

Status routing_compile(Compiler *compiler, Operator *self, const Relation *relation,
                       Routing *routing) {
    RelationList leaves;
    routing->relation = relation;
    TRY(catalog_leaves(compiler->arena, compiler->query->catalog, relation, &leaves));
    TRY(LIST_NEW(compiler->arena, &routing->targets, leaves.count));
    for (uint32_t i = 0; i < leaves.count; i++)
        TRY(target_compile(compiler, self, leaves.items[i], &routing->targets.items[i]));
    TRY(router_compile(compiler, self, relation, &routing->router));
    if (!relation->bound.parent) return STATUS_OK;
    const Expression *bound;
    ColumnList columns;
    TRY(catalog_partition_condition(compiler->arena, compiler->query->catalog, relation, &bound));
    TRY(relation_columns(compiler->arena, relation, &columns));
    return compile_program(compiler, self, EXPRESSIONS(bound), columns, &routing->bound);
}

static Status check_bound(const Routing *routing, Lane *lane, const Batch *rows) {
    Vector belongs;
    TRY(program_evaluate(routing->bound, &lane->evaluation, rows, &belongs));
    for (Row row = 0; row < rows->row_count; row++) {
        if (vector_is_true(&belongs, row)) continue;
        error_set(lane->context->error, SQLSTATE_CHECK_VIOLATION,
                  "new row for relation \"%s\" violates partition constraint",
                  routing->relation->name);
        return show_failing_row(lane->context, rows, row);
    }
    return STATUS_OK;
}

Status routing_find(const Routing *routing, Lane *lane, const Batch *rows, uint32_t **numbers) {
    TRY(ARENA_NEW(&lane->scratch, *numbers, rows->row_count));
    if (routing->bound) TRY(check_bound(routing, lane, rows));
    if (!routing->router) return STATUS_OK;
    TRY(router_find(routing->router, lane, rows, *numbers));
    for (Row row = 0; row < rows->row_count; row++) {
        if ((*numbers)[row] != NO_PARTITION) continue;
        error_set(lane->context->error, SQLSTATE_CHECK_VIOLATION,
                  "no partition of relation \"%s\" found for row", routing->relation->name);
        return show_failing_row(lane->context, rows, row);
    }
    return STATUS_OK;
}
