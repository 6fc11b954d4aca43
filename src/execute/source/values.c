// VALUES lists. Constant cells are laid out once, and each run fills in the others.
#include "execute/compile.h"

typedef struct {
    Batch constants;
    const Program *program; // NULL when every cell is constant.
    NumberList cells;       // For each of its results: the row times the width, plus the column.
} ValuesBlock;

typedef struct {
    Operator base;
    LIST(ValuesBlock) blocks;
} Values;

typedef struct {
    uint32_t next_block;
} ValuesState;

static Status advance_values(Operator *self, Phase *phase) {
    if (self->stage++ > 0 || ((const Values *)self)->blocks.count == 0) return STATUS_OK;
    return operator_phase(self, 1, phase);
}

static Status fill_cells(const ValuesBlock *block, Arena *arena, const Vector *results,
                         Batch *batch) {
    uint32_t width = block->constants.column_count, count = block->constants.row_count;
    TRY(batch_allocate(arena, width, count, batch));
    for (uint32_t i = 0; i < width; i++) {
        batch->columns[i] = block->constants.columns[i];
        if (count > 1)
            TRY(vector_gather(arena, &batch->columns[i], NULL, count, &batch->columns[i]));
    }
    for (uint32_t i = 0; i < block->cells.count; i++) {
        uint32_t cell = block->cells.items[i];
        if (count == 1) {
            batch->columns[cell] = results[i];
            continue;
        }
        Value value = vector_get(&results[i], 0);
        TRY(vector_set(arena, &batch->columns[cell % width], count, cell / width, &value));
    }
    return STATUS_OK;
}

static Status read_values(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const Values *values = (const Values *)self;
    ValuesState *state = self->state;
    const ValuesBlock *block = &values->blocks.items[state->next_block++];
    *is_last = state->next_block == values->blocks.count;
    *batch = block->constants;
    if (!block->program) return STATUS_OK;
    Vector *results;
    TRY(ARENA_TAKE(&lane->scratch, results, block->cells.count));
    TRY(program_evaluate(block->program, &lane->evaluation, &(Batch){.row_count = 1}, results));
    if (batch->row_count > 1 || block->cells.count < batch->column_count)
        return fill_cells(block, &lane->scratch, results, batch);
    batch->columns = results;
    return STATUS_OK;
}

static const OperatorClass values_class = {
    .size = sizeof(Values),
    .state_size = sizeof(ValuesState),
    .advance = advance_values,
    .read = read_values,
};

static Status compile_block(Compiler *compiler, Operator *self, const Expression *const *cells,
                            uint32_t count, ValuesBlock *block) {
    Arena *arena = compiler->arena;
    uint32_t width = self->columns.count;
    TRY(batch_allocate(arena, width, count, &block->constants));
    Vector *columns = block->constants.columns;
    for (uint32_t i = 0; i < width; i++)
        TRY(vector_allocate(arena, self->columns.items[i].type, count, &columns[i]));
    ExpressionList computed = {0};
    for (uint32_t cell = 0; cell < count * width; cell++) {
        bool is_constant = cells[cell]->kind == EXPRESSION_CONSTANT;
        Value value = is_constant ? cells[cell]->constant : (Value){.int128 = 0};
        TRY(vector_set(arena, &columns[cell % width], count, cell / width, &value));
        if (is_constant) continue;
        TRY(LIST_APPEND(arena, &computed, cells[cell]));
        TRY(LIST_APPEND(arena, &block->cells, cell));
    }
    return compile_program(compiler, self, computed, (ColumnList){0}, &block->program);
}

Status compile_values(Compiler *compiler, const Plan *plan, Operator **result) {
    const ValuesNode *node = &plan->values;
    Values *values = operator_new(compiler, &values_class);
    TRY(ALLOCATED(values));
    values->base.columns = node->defined;
    *result = &values->base;
    for (uint32_t start = 0; start < node->row_count; start += BATCH_ROWS) {
        ValuesBlock block = {0};
        size_t first_cell = (size_t)start * node->defined.count;
        TRY(compile_block(compiler, *result,
                          first_cell ? node->cells.items + first_cell : node->cells.items,
                          MIN(node->row_count - start, (uint32_t)BATCH_ROWS), &block));
        TRY(LIST_APPEND(compiler->arena, &values->blocks, block));
    }
    return STATUS_OK;
}
