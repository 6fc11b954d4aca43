// LIMIT and OFFSET. It pulls its input, so that it can stop early.
#include "execute/compile.h"
#include "execute/pipeline.h"
#include "execute/rows/rows.h"

typedef struct {
    Operator base;
    const Program *count, *offset;
    NumberList tie_positions;
} Limit;

typedef struct {
    Stream stream;
    uint64_t to_skip, to_emit;
    Arena *arena;
    Batch last_keys; // Of the last row within the count, when ties are kept.
} LimitState;

static Status advance_limit(Operator *self, Phase *phase) {
    return self->stage++ > 0 ? STATUS_OK : operator_phase(self, 1, phase);
}

// Leaves `*number` alone if there is no program, or if it gives NULL.
static Status evaluate_bound(const Program *program, Lane *lane, const char *state,
                             const char *clause, uint64_t *number) {
    if (!program) return STATUS_OK;
    Vector result;
    TRY(program_evaluate(program, &lane->evaluation, &(Batch){.row_count = 1}, &result));
    Value value = vector_get(&result, 0);
    if (value.is_null) return STATUS_OK;
    if (value.int64 < 0)
        return error_set(lane->context->error, state, "%s must not be negative", clause);
    *number = (uint64_t)value.int64;
    return STATUS_OK;
}

static Status begin_limit(Operator *self, Lane *lane, size_t morsel) {
    const Limit *limit = (const Limit *)self;
    LimitState *state = self->state;
    state->to_emit = UINT64_MAX;
    TRY(evaluate_bound(limit->offset, lane, SQLSTATE_INVALID_OFFSET, "OFFSET", &state->to_skip));
    TRY(evaluate_bound(limit->count, lane, SQLSTATE_INVALID_LIMIT, "LIMIT", &state->to_emit));
    return stream_start(&state->stream, self, self->inputs.items[0]);
}

static Status remember_keys(Operator *self, Lane *lane, const Batch *batch, Row row) {
    LimitState *state = self->state;
    Batch keys;
    TRY(batch_pick_rows(&lane->scratch, batch, ((const Limit *)self)->tie_positions,
                        rows_in_order() + row, 1, &keys));
    TRY(operator_arena(self, lane->context, &state->arena));
    return batch_keep(state->arena, &keys, &state->last_keys);
}

static Row skip_ties(const Limit *limit, const Batch *keys, const Batch *batch, Row row) {
    for (; row < batch->row_count; row++) {
        for (uint32_t i = 0; i < keys->column_count; i++) {
            const Vector *column = &batch->columns[limit->tie_positions.items[i]];
            if (!vector_rows_match(column, row, &keys->columns[i], 0)) return row;
        }
    }
    return row;
}

static Status read_limit(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    LimitState *state = self->state;
    bool keeps_ties = self->plan->limit.keeps_ties;
    *is_last = true;
    if (state->to_emit == 0 && state->last_keys.row_count == 0) return STATUS_OK;
    TRY(stream_next(&state->stream, batch));
    if (batch->row_count == 0) return STATUS_OK;
    Row start = (Row)MIN(state->to_skip, batch->row_count);
    Row end = start + (Row)MIN(state->to_emit, batch->row_count - start);
    state->to_skip -= start;
    state->to_emit -= end - start;
    *is_last = state->to_emit == 0;
    if (*is_last && keeps_ties) {
        if (end > start) TRY(remember_keys(self, lane, batch, end - 1));
        end = skip_ties((const Limit *)self, &state->last_keys, batch, end);
        *is_last = end < batch->row_count;
    }
    batch->row_count = end - start;
    if (start == 0 || start == end) return STATUS_OK;
    return batch_select(&lane->scratch, batch, rows_in_order() + start, end - start, batch);
}

static const OperatorClass limit_class = {
    .size = sizeof(Limit),
    .state_size = sizeof(LimitState),
    .advance = advance_limit,
    .begin = begin_limit,
    .read = read_limit,
    .reads_stream = true,
};

Status compile_limit(Compiler *compiler, const Plan *plan, Operator **result) {
    const LimitNode *node = &plan->limit;
    Operator *input;
    TRY(compile_plan(compiler, plan->inputs.items[0], &input));
    *result = input;
    if (!node->count && !node->offset) return STATUS_OK;
    Limit *limit = operator_new(compiler, &limit_class);
    TRY(ALLOCATED(limit));
    limit->base.columns = input->columns;
    *result = &limit->base;
    ColumnList none = {0};
    if (node->count)
        TRY(compile_program(compiler, *result, EXPRESSIONS(node->count), none, &limit->count));
    if (node->offset)
        TRY(compile_program(compiler, *result, EXPRESSIONS(node->offset), none, &limit->offset));
    if (node->keeps_ties)
        TRY(compile_order_positions(compiler, input->columns, node->order, &limit->tie_positions));
    return operator_add_input(compiler, *result, input);
}
