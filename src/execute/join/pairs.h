// execute/join/pairs.h: what every join does with the pairs of rows that its method proposes.
// One side streams past in batches. The other is held, or fetched from an index.
#pragma once

#include "execute/compile.h"
#include "execute/rows/rows.h"

typedef struct {
    const Batch *streamed;
    const Rows *held;
    uint64_t dictionary_id; // If nonzero, the first of one for each held column.
} JoinSides;

// Work on a column of few rows is worth doing once a row, and not once a pair. Zero for many rows.
static inline uint64_t held_dictionary_id(const Operator *owner, const Rows *rows) {
    enum { LARGEST_DICTIONARY = 4096 };
    bool is_dictionary = rows->row_count > 1 && rows->row_count <= LARGEST_DICTIONARY;
    return is_dictionary ? operator_new_dictionary_ids(owner, rows->column_count) : 0;
}

// A NULL list means all of that side's rows, in order.
typedef struct {
    const Row *streamed, *held;
    uint32_t count;
    bool is_padded; // A held row may be NO_ROW.
    bool is_run;    // One streamed row, with consecutive held rows.
} Pairs;

// Some streamed columns, then some held ones.
typedef struct {
    NumberList streamed, held;
    ColumnList columns;
} PairLayout;

typedef struct {
    JoinKind kind;
    PairLayout output, tested;
    const Program *conditions, *mark_test;
} JoinLogic;

// What is known about a row's partners. A greater verdict overrules a lesser one.
typedef uint8_t Verdict;
enum { VERDICT_NONE = 0, VERDICT_UNKNOWN = 1, VERDICT_MATCHED = 3 };

static inline bool join_emits_pairs(JoinKind kind) { return kind < JOIN_SEMI; }

// Adds the columns that the join's output, conditions and test need.
Status join_add_needed_columns(Arena *arena, const Plan *plan, ColumnSet *needed);
// Also sets the operator's columns. `mark_test` may be NULL.
Status join_logic_compile(Compiler *compiler, Operator *self, ColumnList streamed, ColumnList held,
                          const Expression *mark_test, JoinLogic *logic);

// One streamed row with `count` held rows, from `first` on.
Status pairs_of_run(Arena *arena, Row streamed_row, Row first, uint32_t count, Pairs *pairs);
// Keeps the pairs at the given places. The list becomes the pairs' own.
Status pairs_narrow(Arena *arena, Pairs *pairs, Row *kept, uint32_t count);
Status pairs_apply_conditions(const JoinLogic *logic, Lane *lane, const JoinSides *sides,
                              Pairs *pairs);

// Raises the verdicts of one side's rows by these pairs. Threads may share the verdicts.
Status pairs_judge(const JoinLogic *logic, Lane *lane, const JoinSides *sides, const Pairs *pairs,
                   bool judges_held, Verdict *verdicts);

// Where a join that keeps all streamed rows has got to in a batch.
typedef struct {
    Row next; // Each row before this one has been emitted.
} Padding;
// Adds, in order, a padded pair for each streamed row before `end` that has had no pair.
// The result may be longer than a batch.
Status pairs_pad(Arena *arena, Padding *padding, Row end, Pairs *pairs);

// Yields pairs as the join's output. If they fill two batches, it clears `*is_last`.
Status pairs_emit(Operator *self, const JoinLogic *logic, Lane *lane, const JoinSides *sides,
                  const Pairs *pairs, Batch *batch, bool *is_last);

// The output of a semi, anti or mark join, from rows that have its other columns.
Status join_conclude(JoinKind kind, Arena *arena, const Verdict *verdicts, Batch *batch);

// Passes a key filter to the side that has the column, and over any key that equates the sides.
Status join_push_filter(Operator *self, Operator *left, Operator *right, ColumnId column,
                        JoinFilter *filter);
