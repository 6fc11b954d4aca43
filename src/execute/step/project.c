// Computing, renaming and reordering columns.
#include "execute/compile.h"

typedef struct {
    Operator base;
    const Program *program; // NULL if nothing is computed.
    uint32_t computed_count;
    // For each column: its place among the input's columns, followed by the computed ones.
    NumberList sources;
} Project;

static Status project_batch(Operator *self, Lane *lane, Batch *batch) {
    const Project *project = (const Project *)self;
    uint32_t count = project->sources.count, input_count = self->inputs.items[0]->columns.count;
    Vector *columns;
    TRY(ARENA_TAKE(&lane->scratch, columns, count + project->computed_count));
    Vector *computed = columns + count;
    if (project->program)
        TRY(program_evaluate(project->program, &lane->evaluation, batch, computed));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t source = project->sources.items[i];
        columns[i] = source < input_count ? batch->columns[source] : computed[source - input_count];
    }
    batch->columns = columns;
    batch->column_count = count;
    return STATUS_OK;
}

// The input's name for a column, or zero if it is computed.
static ColumnId find_source(const Operator *self, ColumnId column) {
    ColumnList input = self->inputs.items[0]->columns;
    uint32_t source =
        ((const Project *)self)->sources.items[column_list_find(self->columns, column)];
    return source < input.count ? input.items[source].id : 0;
}

static Status push_through_project(Operator *self, ColumnId column, JoinFilter *filter) {
    ColumnId source = find_source(self, column);
    return source ? operator_pass_filter(self, source, filter) : STATUS_OK;
}

static Status order_through_project(Operator *self, ColumnId column, OrderHint hint) {
    ColumnId source = find_source(self, column);
    return source ? operator_pass_order(self, source, hint) : STATUS_OK;
}

static const OperatorClass project_class = {
    .size = sizeof(Project),
    .transform = project_batch,
    .push_filter = push_through_project,
    .push_order = order_through_project,
};

static bool columns_are_same(ColumnList a, ColumnList b) {
    if (a.count != b.count) return false;
    for (uint32_t i = 0; i < a.count; i++) {
        if (a.items[i].id != b.items[i].id) return false;
    }
    return true;
}

static Status add_project(Compiler *compiler, Operator **top, Project **project) {
    TRY(ALLOCATED(*project = operator_new(compiler, &project_class)));
    TRY(operator_add_streamed_input(compiler, &(*project)->base, *top));
    *top = &(*project)->base;
    return STATUS_OK;
}

// Gives the columns at `positions` the given names. A projection on top can do that by itself.
static Status rearrange(Compiler *compiler, Operator **top, NumberList positions,
                        ColumnList columns) {
    Project *project = (Project *)*top;
    if ((*top)->class == &project_class) {
        LIST_EACH (position, positions) *position = project->sources.items[*position];
    } else {
        TRY(add_project(compiler, top, &project));
    }
    project->sources = positions;
    project->base.columns = columns;
    return STATUS_OK;
}

Status compile_arrangement(Compiler *compiler, Operator **top, ColumnList columns) {
    if (columns_are_same((*top)->columns, columns)) return STATUS_OK;
    NumberList positions;
    TRY(compile_positions(compiler, (*top)->columns, columns, &positions));
    return rearrange(compiler, top, positions, columns);
}

Status compile_assignments(Compiler *compiler, Operator **top, AssignmentList assignments) {
    Arena *arena = compiler->arena;
    ColumnList input = (*top)->columns, columns = {0}, passed = {0};
    ExpressionList computed = {0};
    LIST_EACH (assignment, assignments) {
        TRY(LIST_APPEND(arena, &columns, assignment->column));
        if (assignment->expression->kind == EXPRESSION_COLUMN) {
            TRY(LIST_APPEND(arena, &passed, assignment->expression->column));
        } else {
            TRY(LIST_APPEND(arena, &computed, assignment->expression));
        }
    }
    if (columns_are_same(passed, columns)) return compile_arrangement(compiler, top, columns);
    NumberList positions;
    TRY(compile_positions(compiler, input, passed, &positions));
    Project *project;
    TRY(add_project(compiler, top, &project));
    project->base.columns = columns;
    uint32_t passed_count = 0;
    LIST_EACH (assignment, assignments) {
        uint32_t source = assignment->expression->kind == EXPRESSION_COLUMN
                              ? positions.items[passed_count++]
                              : input.count + project->computed_count++;
        TRY(LIST_APPEND(arena, &project->sources, source));
    }
    return compile_program(compiler, *top, computed, input, &project->program);
}

Status compile_project(Compiler *compiler, const Plan *plan, Operator **result) {
    TRY(compile_plan(compiler, plan->inputs.items[0], result));
    return compile_assignments(compiler, result, plan->assignments);
}
