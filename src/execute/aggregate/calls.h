// execute/aggregate/calls.h: the aggregate calls of one node, and their states within a group.
#pragma once

#include "execute/aggregate/condense.h"
#include "execute/compile.h"

// One aggregate expression, split into its parts.
typedef struct {
    const Expression *expression;
    const AggregateKernel *kernel;
    ExpressionList operands; // The arguments, then the ordering keys.
    const Expression *filter;
    Vector *signature; // The arguments' types, with no values.
} AggregateParts;

Status aggregate_parts_of(Arena *arena, const Expression *expression, AggregateParts *parts);

static inline Call aggregate_call(const AggregateParts *parts, Arena *scratch,
                                  const Vector *arguments, uint32_t row_count) {
    const Expression *expression = parts->expression;
    return (Call){scratch,
                  arguments ? arguments : parts->signature,
                  expression->aggregate.argument_count,
                  row_count,
                  expression->type,
                  expression->aggregate.directions};
}

// Whether it must see its rows deduplicated or sorted, and not as they come.
bool aggregate_needs_preparing(const Expression *expression);

typedef struct {
    AggregateParts parts;
    size_t offset;
    // With no filter, its operands are among the shared ones, from `first_operand` on.
    uint32_t first_operand;
    const Program *filter, *own_operands;
    // If its rows need preparing, the keys and operands go to `feed`, and come back from
    // `prepared`.
    Operator *feed, *prepared;
} AggregateCall;

typedef struct {
    AggregateParts parts;
    size_t offset;
} AggregateOutput;

typedef struct {
    LIST(AggregateCall) calls;
    // One for each of the node's aggregates. Those that differ only in how they finish, as sum and
    // avg do, share a call.
    LIST(AggregateOutput) outputs;
    const Program *shared_operands;
    uint32_t shared_count;
    bool is_order_sensitive;
    bool only_feeds;    // Every row comes back through each call's feed, so its group can wait.
    bool takes_classes; // It is worth sorting rows into a few classes for these calls.
} AggregateCalls;

// The states go at `*row_size`, which grows. Prepared inputs become inputs of the operator.
Status aggregate_calls_compile(Compiler *compiler, Operator *self, AssignmentList aggregates,
                               ColumnList input, ColumnList keys, uint32_t *row_size,
                               AggregateCalls *calls);

// Where a batch's rows go: each to its own group, or with no list, all to one.
typedef struct {
    char *const *groups;
    char *only_group;
    Arena *heap;
} GroupTargets;

// `keys` is only read for calls that have a feed.
Status aggregate_calls_update(const AggregateCalls *calls, Lane *lane, const Batch *batch,
                              const Batch *keys, GroupTargets targets);
// The same, where the rows of each class go to one group, whose states then stay in registers.
Status aggregate_calls_update_classes(const AggregateCalls *calls, Lane *lane, const Batch *batch,
                                      const RowClass *classes, uint32_t class_count,
                                      GroupTargets targets);
Status aggregate_call_update(const AggregateCall *call, Arena *scratch, const Vector *arguments,
                             uint32_t count, GroupTargets targets);
Status aggregate_calls_combine(const AggregateCalls *calls, Arena *scratch, char *const *sources,
                               char *const *targets, uint32_t count, Arena *heap);
// Fills in a vector for each of the node's aggregates.
Status aggregate_calls_finish(const AggregateCalls *calls, Arena *scratch, char *const *groups,
                              uint32_t count, Vector *results);

// The keys, then the aggregates.
Status aggregate_columns(Arena *arena, const AggregateNode *node, ColumnList *columns);

// A hash aggregate whose groups come out in the order that they were first seen.
CompileFunction compile_ordered_hash_aggregate;
