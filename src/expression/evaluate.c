// Evaluates steps over frames. A batch is tried whole, and only after an error row by row.
#include "data/bulk.h"
#include "expression/program.h"
#include "expression/truths.h"
#include "function/narrowing.h"

enum { FEW_OPERANDS = 3, FEW_ROWS = 8, STACK_CHECK_INTERVAL = 16, WORTH_REMEMBERING = 3 };

// Picks a frame's rows from a vector of one that includes it. The frames between may be far larger,
// so only these rows are followed through them.
static Status pick_rows(const Frame *frame, const Frame *outer, Vector *vector) {
    if (frame == outer) return STATUS_OK;
    const Row *rows = frame->rows;
    if (frame->parent != outer) {
        Row *followed;
        TRY(ARENA_TAKE(frame->scratch, followed, frame->count));
        for (const Frame *between = frame->parent; between != outer; between = between->parent) {
            for (Row row = 0; row < frame->count; row++) followed[row] = between->rows[rows[row]];
            rows = followed;
        }
    }
    return vector_select(frame->scratch, vector, rows, frame->count, vector);
}

static Status read_column(const Frame *frame, int32_t position, Vector *result) {
    const Frame *whole = frame;
    while (whole->parent) whole = whole->parent;
    *result = whole->columns[whole->is_of_slots ? 0 : position];
    return pick_rows(frame, whole, result);
}

// Finds a result of this frame, or of one that includes it.
static Status recall(const Frame *frame, uint32_t memo, Vector *result, bool *is_known) {
    const Frame *outer = frame;
    while (outer && !(outer->memory && outer->memory[memo - 1])) outer = outer->parent;
    *is_known = outer != NULL;
    if (!outer) return STATUS_OK;
    *result = *outer->memory[memo - 1];
    return pick_rows(frame, outer, result);
}

static Status remember(Frame *frame, uint32_t memo, const Vector *result) {
    if (!frame->memory) TRY(ARENA_NEW(frame->scratch, frame->memory, frame->program->memo_count));
    return ALLOCATED(frame->memory[memo - 1] = arena_copy(frame->scratch, result, sizeof *result));
}

static Status negate(Frame *frame, const Vector *operand, Vector *result) {
    Vector source = *operand;
    uint32_t count = source.shape == VECTOR_CONSTANT ? 1 : frame->count;
    if (source.shape == VECTOR_DICTIONARY)
        TRY(vector_flatten(frame->scratch, &source, count, &source));
    uint8_t *truths;
    TRY(truths_negate(frame->scratch, source.values, count, &truths));
    *result = source;
    result->values = truths;
    return STATUS_OK;
}

static Status test_null(Frame *frame, const Vector *operand, Vector *result) {
    bool is_constant = !operand->validity || operand->shape == VECTOR_CONSTANT;
    uint8_t *truths;
    TRY(truths_of_nulls(frame->scratch, operand, is_constant ? 1 : frame->count, &truths));
    *result = (Vector){type_of(TYPE_BOOLEAN), is_constant ? VECTOR_CONSTANT : VECTOR_FLAT,
                       .values = truths};
    return STATUS_OK;
}

static ALWAYS_INLINE Status apply(const Step *step, Frame *frame, const Vector *operands,
                                  Vector *result) {
    const Expression *expression = &step->expression;
    switch (expression->kind) {
    case EXPRESSION_CAST:
        return cast_vector(frame->scratch, operands, frame->count, expression->type,
                           expression->cast, result);
    case EXPRESSION_COMPARE:
        return comparison_run(frame->scratch, expression->comparison, operands, frame->count,
                              result);
    case EXPRESSION_NOT: return negate(frame, operands, result);
    case EXPRESSION_IS_NULL: return test_null(frame, operands, result);
    default: break;
    }
    Call call = {frame->scratch, operands,         step->operand_count,
                 frame->count,   expression->type, step->prepared};
    if (step->can_narrow && step->exact_use_count == 0 && frame->count > 1 && !frame->is_of_slots)
        return function_call_narrowing(expression->function, &call, result);
    return function_call(expression->function, &call, result);
}

static NEVER_INLINE Status apply_in_pieces(const Step *step, const Frame *frame,
                                           const Vector *operands, uint32_t piece_size,
                                           Vector *result) {
    Arena *scratch = frame->scratch;
    Vector *pieces, part;
    TRY(ARENA_TAKE(scratch, pieces, step->operand_count));
    TRY(vector_allocate(scratch, step->expression.type, frame->count, result));
    for (uint32_t first = 0; first < frame->count; first += piece_size) {
        Frame piece = {.scratch = scratch, .count = MIN(piece_size, frame->count - first)};
        TRY(context_check_interrupt(scratch->context));
        for (uint32_t i = 0; i < step->operand_count; i++)
            TRY(vector_select(scratch, &operands[i], rows_in_order() + first, piece.count,
                              &pieces[i]));
        TRY(apply(step, &piece, pieces, &part));
        if (part.validity) TRY(vector_add_validity(scratch, result, frame->count));
        vector_copy(&part, piece.count, result, first);
    }
    return STATUS_OK;
}

// Else it is computed once for all the rows.
static bool varies(const Step *step, const Vector *operands) {
    for (uint32_t i = 0; i < step->operand_count; i++) {
        if (operands[i].shape != VECTOR_CONSTANT) return true;
    }
    return step->is_volatile;
}

// Of a step that needs all its operands for every row.
static Status evaluate_eagerly(const Step *step, Frame *frame, Vector *result) {
    Vector few[FEW_OPERANDS], *operands = few;
    if (step->operand_count > FEW_OPERANDS)
        TRY(ARENA_TAKE(frame->scratch, operands, step->operand_count));
    for (uint32_t i = 0; i < step->operand_count; i++)
        TRY(step_evaluate(step->operands[i], frame, &operands[i]));
    if (step->reads_strings || frame->count > FEW_ROWS)
        TRY(context_check_interrupt(frame->scratch->context));
    if (step->reads_strings && frame->count > FEW_ROWS && varies(step, operands)) {
        uint32_t count = vectors_rows_at_once(operands, step->operand_count, frame->count);
        if (count < frame->count) return apply_in_pieces(step, frame, operands, count, result);
    }
    return apply(step, frame, operands, result);
}

static Status compute(const Step *step, Frame *frame, Vector *result) {
    if (step->height % STACK_CHECK_INTERVAL == 0) TRY(context_check_stack(frame->scratch->context));
    if (frame->count > 1 && step->input >= 0 && step->cost >= WORTH_REMEMBERING &&
        !step->is_volatile && frame->evaluation->cache && !frame->is_of_slots) {
        const Frame *whole = frame;
        while (whole->parent) whole = whole->parent;
        if (whole->columns[step->input].dictionary_id != 0) {
            Vector input;
            bool is_done = false;
            TRY(read_column(frame, step->input, &input));
            TRY(step_evaluate_by_slot(step, frame, &input, result, &is_done));
            if (is_done) return STATUS_OK;
        }
    }
    switch (step->expression.kind) {
    case EXPRESSION_AND:
    case EXPRESSION_OR: return step_evaluate_junction(step, frame, result);
    case EXPRESSION_CASE: return step_evaluate_case(step, frame, result);
    case EXPRESSION_COALESCE: return step_evaluate_coalesce(step, frame, result);
    case EXPRESSION_IN: return step_evaluate_membership(step, frame, result);
    default: return evaluate_eagerly(step, frame, result);
    }
}

Status step_evaluate(const Step *step, Frame *frame, Vector *result) {
    const Expression *expression = &step->expression;
    switch (expression->kind) {
    case EXPRESSION_COLUMN: return read_column(frame, step->input, result);
    case EXPRESSION_CONSTANT:
        *result = vector_constant(expression->type, &expression->constant);
        return STATUS_OK;
    case EXPRESSION_PARAMETER:
        if (!frame->evaluation->parameters) {
            return error_set(arena_error(frame->scratch), SQLSTATE_UNDEFINED_PARAMETER,
                             "there is no parameter $%u", expression->parameter + 1);
        }
        *result = vector_constant(expression->type,
                                  &frame->evaluation->parameters[expression->parameter]);
        return STATUS_OK;
    default: break;
    }
    if (step->memo == 0) return compute(step, frame, result);
    bool is_known = false;
    TRY(recall(frame, step->memo, result, &is_known));
    if (is_known) return STATUS_OK;
    TRY(compute(step, frame, result));
    return remember(frame, step->memo, result);
}

static Frame frame_of(const Program *program, const Evaluation *evaluation, const Batch *input) {
    return (Frame){program, evaluation, evaluation->scratch, input->columns,
                   .count = input->row_count};
}

static Status evaluate_results(Frame *frame, Vector *results) {
    const Program *program = frame->program;
    for (uint32_t i = 0; i < program->result_count; i++) {
        const Step *step = program->results[i];
        if (frame->count == 0)
            results[i] = vector_null(step->expression.type);
        else
            TRY(step_evaluate(step, frame, &results[i]));
    }
    return STATUS_OK;
}

Status program_evaluate(const Program *program, const Evaluation *evaluation, const Batch *input,
                        Vector *results) {
    Frame frame = frame_of(program, evaluation, input);
    return evaluate_results(&frame, results);
}

Status steps_evaluate_marking(Step *const *steps, uint32_t count, Frame *frame, Vector *results,
                              uint64_t **failed) {
    Arena *scratch = frame->scratch;
    Error *error = arena_error(scratch);
    if (!error_is_of_row(error)) return STATUS_FAILED;
    TRY(ARENA_NEW(scratch, *failed, bitmap_words(frame->count)));
    for (uint32_t i = 0; i < count; i++)
        TRY(vector_allocate(scratch, steps[i]->expression.type, frame->count, &results[i]));
    for (Row row = 0; row < frame->count; row++) {
        TRY(context_check_interrupt(scratch->context));
        Frame child, *single = frame_narrow(frame, &rows_in_order()[row], 1, &child);
        bool has_failed = frame->count == 1;
        for (uint32_t i = 0; i < count && !has_failed; i++) {
            Vector one;
            has_failed = step_evaluate(steps[i], single, &one) != STATUS_OK;
            if (has_failed) break;
            Value value = vector_get(&one, 0);
            TRY(vector_set(scratch, &results[i], frame->count, row, &value));
        }
        if (!has_failed) continue;
        if (!error_is_of_row(error)) return STATUS_FAILED;
        bitmap_set(*failed, row);
        for (uint32_t i = 0; i < count; i++)
            TRY(vector_set_null(scratch, &results[i], frame->count, row));
    }
    return STATUS_OK;
}

Status program_evaluate_marking(const Program *program, const Evaluation *evaluation,
                                const Batch *input, Vector *results, uint64_t **failed) {
    Frame frame = frame_of(program, evaluation, input);
    *failed = NULL;
    if (evaluate_results(&frame, results) == STATUS_OK) return STATUS_OK;
    return steps_evaluate_marking(program->results, program->result_count, &frame, results, failed);
}

Status program_select(const Program *program, const Evaluation *evaluation, const Batch *input,
                      Row *rows, uint32_t *count) {
    Frame frame = frame_of(program, evaluation, input);
    *count = 0;
    return frame.count == 0
               ? STATUS_OK
               : steps_select(program->results, program->result_count, &frame, rows, count);
}

Status expression_evaluate_once(Arena *arena, const Expression *expression, const Value *parameters,
                                Value *value) {
    if (expression->kind == EXPRESSION_CONSTANT) {
        *value = expression->constant;
        return value_keep(arena, expression->type, value);
    }
    const Program *program;
    Vector result;
    TRY(program_compile(arena, EXPRESSIONS(expression), (ColumnList){0}, &program));
    TRY(program_evaluate(program, &(Evaluation){arena, parameters}, &(Batch){.row_count = 1},
                         &result));
    *value = vector_get(&result, 0);
    return value_keep(arena, expression->type, value);
}
