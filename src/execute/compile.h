// execute/compile.h: turns plan nodes into operators.
// To add an operator, write its compile function, and enter it in the table in compile.c.
#pragma once

#include "execute/operator.h"

// The operator whose batches are a node's rows.
typedef struct {
    const Plan *plan;
    const Operator *top;
} CompiledNode;

// What compiling a whole plan gathers.
typedef struct {
    Run *run; // Of the topmost slice. The others follow it.
    LIST(CompiledNode) nodes;
    Operator *last_created;
    OperatorList writers; // They run first, even if nobody reads their rows.
    OperatorList shared;  // Those can open these from outside their place in the tree.
    struct Exchange *last_exchange;
    struct Selector *last_selector;
} Compilation;

// One of several shared-nothing segments.
typedef struct {
    uint32_t number, count;
} SegmentPlace;

typedef struct {
    Query *query;
    Arena *arena;
    Run *run;
    Compilation *compilation;
    const Plan *plan;            // The node at hand.
    struct SharedRows *ctes;     // Those in scope, innermost first.
    struct Recursion *recursion; // The innermost one whose repeated input is being compiled.
    struct Reducer *reducer;     // The innermost one whose body is being compiled.
    SegmentPlace place;          // Zeros above the topmost motion.
    uint32_t depth;
} Compiler;

typedef Status CompileFunction(Compiler *compiler, const Plan *plan, Operator **result);
CompileFunction compile_plan;

// A zeroed struct of `class->size` bytes, with the columns of the node at hand. NULL on failure.
void *operator_new(Compiler *compiler, const OperatorClass *class);
// Gives the operators that are compiled next a run of their own.
Status compile_new_run(Compiler *compiler);
// Adds an input that the operator drains or reads itself.
Status operator_add_input(Compiler *compiler, Operator *self, Operator *input);
// Adds an input whose batches are pushed into the operator.
Status operator_add_streamed_input(Compiler *compiler, Operator *self, Operator *input);
// Compiles a plan as such an input.
Status compile_streamed_input(Compiler *compiler, Operator *self, const Plan *plan);

// Where columns stand in a batch.
Status compile_position(Compiler *compiler, ColumnList layout, ColumnId id, uint32_t *position);
Status compile_positions(Compiler *compiler, ColumnList layout, ColumnList wanted,
                         NumberList *positions);
// Also makes the operator serial if an expression needs that. No expressions give NULL.
Status compile_program(Compiler *compiler, Operator *self, ExpressionList expressions,
                       ColumnList input, const Program **program);
Status compile_order_positions(Compiler *compiler, ColumnList layout, SortKeyList order,
                               NumberList *positions);

// These put a step on top of `*top`, unless it would do nothing.
// Emits exactly the given columns, in order.
Status compile_arrangement(Compiler *compiler, Operator **top, ColumnList columns);
// Emits exactly the assignments.
Status compile_assignments(Compiler *compiler, Operator **top, AssignmentList assignments);

// Emits each distinct row once.
Status compile_distinct(Compiler *compiler, Operator **top);
// A stable sort. A nonzero limit says that only so many first rows are wanted.
Status compile_sorting(Compiler *compiler, Operator **top, SortKeyList order, uint64_t limit);

// Emits the rows of each input in turn. They all have the given columns' types, in order.
Status compile_concatenation(Compiler *compiler, OperatorList inputs, ColumnList columns,
                             Operator **result);

// A plan's rows with exactly the given columns, in order.
Status compile_arranged(Compiler *compiler, const Plan *plan, ColumnList columns,
                        Operator **result);

// Offers a key filter to an operator, if it has the column. See OperatorClass.
Status operator_push_filter(Operator *self, ColumnId column, JoinFilter *filter);
// A `push_filter` for operators that keep each row of input 0, or drop it, on its own merits.
Status operator_pass_filter(Operator *self, ColumnId column, JoinFilter *filter);
// A scan may apply a filter to only some of a key's rows. An operator that combines rows could then
// yield a wrong row for that key, which might raise an error before the join drops it. So such an
// operator applies the filter again to what it yields.
Status operator_add_guard(Operator *self, ColumnId column, JoinFilter *filter);
// A `push_filter` that does both.
Status operator_pass_guarded_filter(Operator *self, ColumnId column, JoinFilter *filter);

// The same two for `push_order`.
Status operator_push_order(Operator *self, ColumnId column, OrderHint hint);
Status operator_pass_order(Operator *self, ColumnId column, OrderHint hint);

// Marks an operator that holds its input's rows as retained, if it is inside a recursion and those
// rows are the same in every round.
Status compile_retention(Compiler *compiler, Operator *holder, const Plan *held);

CompileFunction compile_scan, compile_index_scan, compile_function_scan, compile_values;
CompileFunction compile_filter, compile_project, compile_expand, compile_limit, compile_union;
CompileFunction compile_with, compile_recursive, compile_consumer, compile_spool;
CompileFunction compile_hash_join, compile_index_join, compile_merge_join, compile_nested_loop;
CompileFunction compile_hash_aggregate, compile_stream_aggregate;
CompileFunction compile_reducer, compile_reduced;
CompileFunction compile_sort, compile_window, compile_pattern, compile_modify, compile_motion,
    compile_selector;
