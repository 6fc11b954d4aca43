#include "execute/modify/target.h"

#include "data/text_form.h"

static Status add_constraints(Arena *arena, const Catalog *catalog, Target *target) {
    for (const Relation *relation = target->relation; relation;
         relation = relation->bound.parent ? catalog_relation(catalog, relation->bound.parent)
                                           : NULL) {
        for (uint32_t i = 0; i < relation->columns.count; i++) {
            if (relation->columns.items[i].is_not_null)
                TRY(LIST_APPEND(arena, &target->not_null, i));
        }
        TRY(LIST_EXTEND(arena, &target->checks, relation->checks));
    }
    return STATUS_OK;
}

Status target_compile(Compiler *compiler, Operator *self, const Relation *relation,
                      Target *target) {
    Arena *arena = compiler->arena;
    *target = (Target){.relation = relation};
    if (self->plan->modify.kind == MODIFY_DELETE) return STATUS_OK;
    TRY(relation_columns(arena, relation, &target->columns));
    TRY(add_constraints(arena, compiler->query->catalog, target));
    ExpressionList conditions = {0};
    LIST_EACH (check, target->checks) TRY(LIST_APPEND(arena, &conditions, check->condition));
    return compile_program(compiler, self, conditions, target->columns, &target->check_program);
}

Status show_failing_row(Context *context, const Batch *rows, Row row) {
    Error original = *context->error;
    Buffer text = {.context = context};
    for (uint32_t i = 0; i < rows->column_count; i++) {
        const Vector *column = &rows->columns[i];
        if (i > 0) buffer_print(&text, ", ");
        if (vector_is_null(column, row)) {
            buffer_print(&text, "null");
        } else {
            text_form_print(&text, column->type, vector_at(column, row));
        }
    }
    *context->error = original;
    if (!text.has_failed)
        error_detail(context->error, "Failing row contains (%s).", buffer_terminated(&text));
    buffer_release(&text);
    return STATUS_FAILED;
}

static Status check_not_null(const Target *target, Context *context, const Batch *rows) {
    LIST_EACH (position, target->not_null) {
        const Vector *column = &rows->columns[*position];
        for (Row row = 0; column->validity && row < rows->row_count; row++) {
            if (!vector_is_null(column, row)) continue;
            error_set(context->error, SQLSTATE_NOT_NULL_VIOLATION,
                      "null value in column \"%s\" of relation \"%s\" violates not-null constraint",
                      target->columns.items[*position].name, target->relation->name);
            return show_failing_row(context, rows, row);
        }
    }
    return STATUS_OK;
}

Status target_check(const Target *target, Lane *lane, const Batch *rows) {
    TRY(check_not_null(target, lane->context, rows));
    if (!target->check_program) return STATUS_OK;
    Vector *results;
    TRY(ARENA_TAKE(&lane->scratch, results, target->checks.count));
    TRY(program_evaluate(target->check_program, &lane->evaluation, rows, results));
    for (Row row = 0; row < rows->row_count; row++) {
        for (uint32_t i = 0; i < target->checks.count; i++) {
            if (vector_is_true(&results[i], row) || vector_is_null(&results[i], row)) continue;
            error_set(lane->context->error, SQLSTATE_CHECK_VIOLATION,
                      "new row for relation \"%s\" violates check constraint \"%s\"",
                      target->relation->name, target->checks.items[i].name);
            return show_failing_row(lane->context, rows, row);
        }
    }
    return STATUS_OK;
}
