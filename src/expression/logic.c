// The lazy steps: AND, OR, CASE and COALESCE evaluate an operand only for rows that still need it.
#include "expression/program.h"
#include "expression/truths.h"

enum { ROW_LIST_PADDING = 16 };

typedef struct {
    Frame *frame;
    Step *const *operands;
    uint32_t operand_count;
    bool goes_on_with; // The value that leaves a row open: true for AND, false for OR.
    bool is_filter;    // NULL settles a row too.
    uint8_t *open;     // By row.
    uint32_t open_count;
    uint64_t *validity; // Clear where an operand was NULL.
    uint64_t *failed;   // Set where an operand failed.
    Error *error;       // The first of those failures.
} Junction;

static Status list_rows(Frame *frame, const uint8_t *truths, uint32_t count, Row **rows,
                        uint32_t *listed) {
    TRY(ARENA_TAKE(frame->scratch, *rows, count + ROW_LIST_PADDING));
    *listed = truths_list(frame->scratch->context->cpu_level, truths, count, *rows);
    return STATUS_OK;
}

// Narrowing costs a gather for each column, which a cheap operand is not worth.
static bool is_worth_narrowing(const Junction *junction, const Step *operand) {
    uint64_t count = junction->frame->count, open = junction->open_count;
    if (open == count) return false;
    return operand->can_fail || operand->is_volatile || (count - open) * operand->cost > open * 6;
}

// Takes an operand's NULLs and failures, which leave their rows open.
static Status note_unknowns(Junction *junction, const Frame *rows, const Vector *value,
                            const uint64_t *failed, uint8_t *goes_on) {
    Frame *frame = junction->frame;
    if (failed && !junction->failed)
        TRY(ARENA_NEW(frame->scratch, junction->failed, bitmap_words(frame->count)));
    if (!junction->validity) {
        TRY(ARENA_TAKE(frame->scratch, junction->validity, bitmap_words(frame->count)));
        bitmap_fill(junction->validity, frame->count, true);
    }
    for (Row i = 0; i < rows->count; i++) {
        if (!vector_is_null(value, i)) continue;
        Row row = rows == frame ? i : rows->rows[i];
        bool has_failed = failed && bitmap_get(failed, i);
        if (has_failed) bitmap_set(junction->failed, row);
        bitmap_clear(junction->validity, row);
        goes_on[i] = has_failed || !junction->is_filter;
    }
    return STATUS_OK;
}

static Status apply_operand(Junction *junction, Step *operand) {
    Frame *frame = junction->frame, child, *rows = frame;
    Arena *scratch = frame->scratch;
    if (is_worth_narrowing(junction, operand)) {
        Row *listed;
        TRY(list_rows(frame, junction->open, frame->count, &listed, &junction->open_count));
        rows = frame_narrow(frame, listed, junction->open_count, &child);
    }
    Vector value;
    uint64_t *failed = NULL;
    if (step_evaluate(operand, rows, &value) != STATUS_OK) {
        if (!junction->error)
            TRY(ALLOCATED(junction->error =
                              arena_copy(scratch, arena_error(scratch), sizeof(Error))));
        TRY(steps_evaluate_marking(&operand, 1, rows, &value, &failed));
    }
    uint8_t *goes_on, *restrict open = junction->open;
    TRY(truths_of(scratch, &value, rows->count, junction->goes_on_with, &goes_on));
    if (value.validity && (failed || !junction->is_filter))
        TRY(note_unknowns(junction, rows, &value, failed, goes_on));
    size_t count = rows->count;
    if (rows == frame) {
        truths_intersect(open, goes_on, rows->count);
    } else {
        const Row *listed = rows->rows;
        const uint8_t *truths = goes_on;
        for (size_t i = 0; i < count; i++) open[listed[i]] = truths[i];
    }
    junction->open_count = truths_count(open, frame->count);
    return STATUS_OK;
}

static Status run_junction(Junction *junction) {
    Frame *frame = junction->frame;
    TRY(ARENA_TAKE(frame->scratch, junction->open, frame->count));
    memset(junction->open, 1, frame->count);
    junction->open_count = frame->count;
    for (uint32_t i = 0; i < junction->operand_count && junction->open_count > 0; i++)
        TRY(apply_operand(junction, junction->operands[i]));
    for (Row row = 0; junction->failed && row < frame->count; row++) {
        if (!junction->open[row] || !bitmap_get(junction->failed, row)) continue;
        // Only a junction of one row knows that the error it kept is that row's.
        if (frame->count > 1) {
            Frame child;
            Junction single = {frame_narrow(frame, &rows_in_order()[row], 1, &child),
                               junction->operands, junction->operand_count, junction->goes_on_with,
                               junction->is_filter};
            TRY(run_junction(&single));
        }
        *arena_error(frame->scratch) = *junction->error;
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

Status step_evaluate_junction(const Step *step, Frame *frame, Vector *result) {
    Junction junction = {frame, step->operands, step->operand_count,
                         step->expression.kind == EXPRESSION_AND};
    TRY(run_junction(&junction));
    uint8_t *open = junction.open;
    size_t count = frame->count;
    for (Row row = 0; junction.validity && row < count; row++) {
        if (!open[row]) bitmap_set(junction.validity, row);
    }
    if (!junction.goes_on_with) TRY(truths_negate(frame->scratch, open, frame->count, &open));
    *result = (Vector){step->expression.type, .values = open, .validity = junction.validity};
    return STATUS_OK;
}

Status steps_select(Step *const *conjuncts, uint32_t count, Frame *frame, Row *rows,
                    uint32_t *kept) {
    uint8_t *truths;
    if (count == 1) {
        Vector value;
        TRY(step_evaluate(conjuncts[0], frame, &value));
        TRY(truths_of(frame->scratch, &value, frame->count, true, &truths));
    } else {
        Junction junction = {frame, conjuncts, count, .goes_on_with = true, .is_filter = true};
        TRY(run_junction(&junction));
        truths = junction.open;
    }
    *kept = truths_list(frame->scratch->context->cpu_level, truths, frame->count, rows);
    return STATUS_OK;
}

// A result that is put together from the values of several branches.
typedef struct {
    Frame *frame;
    Type type;
    Vector *result;
    const Row *waiting; // The rows that no branch has taken.
    uint32_t waiting_count;
} Choice;

static Choice choice_of(const Step *step, Frame *frame, Vector *result) {
    result->values = NULL;
    return (Choice){frame, step->expression.type, result, rows_in_order(), frame->count};
}

static Status place_values(Choice *choice, const Vector *values, const Row *rows, uint32_t count) {
    Frame *frame = choice->frame;
    Vector *result = choice->result;
    if (!result->values) TRY(vector_allocate(frame->scratch, choice->type, frame->count, result));
    if (values->validity) TRY(vector_add_validity(frame->scratch, result, frame->count));
    if (count == frame->count)
        vector_copy(values, count, result, 0);
    else
        vector_scatter(values, count, result, rows);
    return STATUS_OK;
}

static Status take_branch(Choice *choice, const Step *branch, const Row *rows, uint32_t count) {
    if (count == 0) return STATUS_OK;
    Frame child;
    Vector values;
    TRY(step_evaluate(branch, frame_narrow(choice->frame, rows, count, &child), &values));
    if (count < choice->frame->count) return place_values(choice, &values, rows, count);
    *choice->result = values;
    choice->result->type = choice->type;
    return STATUS_OK;
}

// Lists the waiting rows at which `truths` is one.
static Status pick_waiting(const Choice *choice, const uint8_t *truths, Row **rows,
                           uint32_t *count) {
    TRY(list_rows(choice->frame, truths, choice->waiting_count, rows, count));
    if (choice->waiting_count == choice->frame->count) return STATUS_OK;
    Row *picked = *rows;
    const Row *waiting = choice->waiting;
    for (size_t i = 0, end = *count; i < end; i++) picked[i] = waiting[picked[i]];
    return STATUS_OK;
}

static Status keep_waiting(Choice *choice, const uint8_t *truths) {
    Row *rows;
    uint32_t count;
    TRY(pick_waiting(choice, truths, &rows, &count));
    choice->waiting = rows;
    choice->waiting_count = count;
    return STATUS_OK;
}

static Status evaluate_waiting(const Choice *choice, const Step *step, Vector *values) {
    Frame child;
    return step_evaluate(
        step, frame_narrow(choice->frame, choice->waiting, choice->waiting_count, &child), values);
}

Status step_evaluate_case(const Step *step, Frame *frame, Vector *result) {
    Choice choice = choice_of(step, frame, result);
    for (uint32_t i = 0; i + 1 < step->operand_count; i += 2) {
        Vector condition;
        uint8_t *truths, *others;
        Row *rows;
        uint32_t count;
        size_t waiting_count = choice.waiting_count;
        TRY(evaluate_waiting(&choice, step->operands[i], &condition));
        TRY(truths_of(frame->scratch, &condition, choice.waiting_count, true, &truths));
        TRY(pick_waiting(&choice, truths, &rows, &count));
        TRY(take_branch(&choice, step->operands[i + 1], rows, count));
        if (count == waiting_count) return STATUS_OK;
        if (count == 0) continue;
        TRY(truths_negate(frame->scratch, truths, choice.waiting_count, &others));
        TRY(keep_waiting(&choice, others));
    }
    return take_branch(&choice, step->operands[step->operand_count - 1], choice.waiting,
                       choice.waiting_count);
}

Status step_evaluate_coalesce(const Step *step, Frame *frame, Vector *result) {
    Choice choice = choice_of(step, frame, result);
    for (uint32_t i = 0; i + 1 < step->operand_count && choice.waiting_count > 0; i++) {
        Vector values;
        uint8_t *nulls;
        TRY(evaluate_waiting(&choice, step->operands[i], &values));
        if (!values.validity && choice.waiting_count == frame->count) {
            *result = values;
            result->type = choice.type;
            return STATUS_OK;
        }
        TRY(place_values(&choice, &values, choice.waiting, choice.waiting_count));
        TRY(truths_of_nulls(frame->scratch, &values, choice.waiting_count, &nulls));
        TRY(keep_waiting(&choice, nulls));
    }
    return take_branch(&choice, step->operands[step->operand_count - 1], choice.waiting,
                       choice.waiting_count);
}
