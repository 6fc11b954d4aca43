// expression/evaluate.h: runs expressions over batches.
// - Compiling gives an immutable program that threads share. All that running it makes lives in
//   the caller's scratch arena, and results may borrow from the input batch.
// - A branch of CASE or COALESCE is evaluated only for the rows that take it. AND and OR raise an
//   operand's error only for a row that their other operands do not settle.
#pragma once

#include "expression/expression.h"

typedef struct Program Program;

// Remembers results by dictionary id for one thread and one run of a statement, in an arena that
// outlasts the batches. `(EvaluationCache){.arena = arena}` is empty.
typedef struct {
    Arena *arena;
    struct CachedResult *results;
} EvaluationCache;

typedef struct {
    Arena *scratch;
    const Value *parameters;
    EvaluationCache *cache; // May be NULL.
} Evaluation;

// `input` names the columns of the batches to come. Common subexpressions are computed once.
Status program_compile(Arena *arena, ExpressionList expressions, ColumnList input,
                       const Program **program);
// Fills in one vector of any shape for each expression.
Status program_evaluate(const Program *program, const Evaluation *evaluation, const Batch *input,
                        Vector *results);

// A row that would raise a data error is marked in `*failed` instead, and its results are NULL.
// `*failed` is NULL if there is none. Evaluating a marked row again raises its error.
Status program_evaluate_marking(const Program *program, const Evaluation *evaluation,
                                const Batch *input, Vector *results, uint64_t **failed);

// Treats the expressions as conjuncts, and lists the rows for which all are true, in order.
// `rows` has room for the input's rows plus 16. A conjunct's error is raised only for a row that
// no other conjunct rejects.
Status program_select(const Program *program, const Evaluation *evaluation, const Batch *input,
                      Row *rows, uint32_t *count);

// Evaluates an expression that reads no column. A string result lives in the arena.
Status expression_evaluate_once(Arena *arena, const Expression *expression, const Value *parameters,
                                Value *value);
