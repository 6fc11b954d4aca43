// bind/query/group.h: GROUP BY, grouping sets, and what expressions above them may read.
#pragma once

#include "bind/query/targets.h"

typedef struct {
    const Expression *value; // Over the input.
    Column column;           // What stands for it above.
} GroupKey;

typedef LIST(NumberList) GroupingSetList;

typedef struct {
    Binder *binder;
    const Plan *input;
    ColumnSet input_columns;
    LIST(GroupKey) keys;
    HashIndex key_index;
    NumberList merged_keys; // Those that USING computes.
    Position row_position;  // Of a key that is a row, whose fields are keys in its place.
    GroupingSetList sets;   // Of keys, by position.
} Grouping;

Status grouping_bind(Binder *binder, const Plan *input, const SyntaxSelect *select,
                     Targets *targets, Grouping *grouping);
// Makes a whole expression read the keys, or fails with 42803. An ExpressionRewriter, whose state
// is the grouping.
Status grouping_rewrite(Arena *arena, const Expression **value, void *grouping);
// Computes the keys, and the aggregates of the current level. It comes after the rewriting, which
// can add keys that the others determine.
Status grouping_plan(Grouping *grouping, const Plan **plan);

int32_t grouping_find_key(const Grouping *grouping, const Expression *value); // Or -1.
bool grouping_set_has(NumberList set, uint32_t key);
