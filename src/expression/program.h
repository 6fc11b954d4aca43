// expression/program.h: a compiled expression, and what its evaluators share.
// A program is a graph of steps in which equal subexpressions are one step. A frame is a set of
// rows: the batch, or those of a parent frame that take a branch.
#pragma once

#include "expression/evaluate.h"

enum { NO_INPUT = -1, MANY_INPUTS = -2 };

typedef struct Step {
    Expression expression; // A copy, without the children.
    struct Step **operands;
    uint32_t operand_count;
    int32_t input; // The position of the one column that it depends on, or a value above.
    uint32_t memo; // One more than its place in a frame's memory, if it has several users.
    uint32_t height;
    uint32_t cost;            // Roughly, in comparisons of integers.
    uint32_t exact_use_count; // Of the users that need its result in its own type.
    bool can_narrow;
    bool is_used;
    bool reads_strings;
    bool is_volatile; // This and the next are true of a step if they are of an operand.
    bool can_fail;
    const void *prepared; // Of a call; or the constants of an IN list.
    uint64_t hash;
} Step;

struct Program {
    Step **results;
    uint32_t result_count, memo_count;
};

typedef struct Frame {
    const Program *program;
    const Evaluation *evaluation;
    Arena *scratch;
    const Vector *columns; // Of a frame with no parent.
    struct Frame *parent;
    const Row *rows; // Of the parent.
    uint32_t count;
    const Vector **memory;
    bool is_of_slots; // Its rows are a dictionary's slots, and `columns` is that one column.
} Frame;

// The frame has at least one row.
Status step_evaluate(const Step *step, Frame *frame, Vector *result);

// After the steps failed on the whole frame: evaluates each row alone, and marks those that fail.
// Passes on an error that is not about a row.
Status steps_evaluate_marking(Step *const *steps, uint32_t count, Frame *frame, Vector *results,
                              uint64_t **failed);

// The rows are in order and distinct, so as many rows as the parent has are the parent.
static inline Frame *frame_narrow(Frame *parent, const Row *rows, uint32_t count, Frame *child) {
    if (count == parent->count) return parent;
    *child = (Frame){parent->program,
                     parent->evaluation,
                     parent->scratch,
                     .parent = parent,
                     .rows = rows,
                     .count = count,
                     .is_of_slots = parent->is_of_slots};
    return child;
}

// logic.c
Status step_evaluate_junction(const Step *step, Frame *frame, Vector *result);
Status step_evaluate_case(const Step *step, Frame *frame, Vector *result);
Status step_evaluate_coalesce(const Step *step, Frame *frame, Vector *result);
Status steps_select(Step *const *conjuncts, uint32_t count, Frame *frame, Row *rows,
                    uint32_t *kept);

// membership.c. The constants of a list are prepared as a set, and are not among the operands.
Status step_prepare_membership(Arena *arena, const Expression *test, Step *step);
Status step_evaluate_membership(const Step *step, Frame *frame, Vector *result);

// dictionary.c. Leaves `*is_done` false unless it has the result for each slot of the input.
Status step_evaluate_by_slot(const Step *step, Frame *frame, const Vector *input, Vector *result,
                             bool *is_done);
