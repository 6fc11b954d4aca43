// bind/query/from.h: the items of FROM, and the joins between them.
// While an item is bound, the level's ranges are those that LATERAL lets it see.
#pragma once

#include "bind/binder.h"

typedef struct {
    const Plan *plan;
    RangeList ranges;
} Source;

// Joins the items to `*plan`, which may be NULL, and adds their ranges to the current level.
Status bind_from(Binder *binder, SyntaxFromList items, const Plan **plan);
// `condition` may be NULL.
Status bind_where(Binder *binder, const Syntax *condition, const Plan **plan);

Status bind_from_item(Binder *binder, const SyntaxFrom *syntax, Source *source);
Status bind_join(Binder *binder, const SyntaxFrom *syntax, Source *source);
// Each of these makes one range, whose alias is the caller's to apply.
Status bind_named_table(Binder *binder, const SyntaxFrom *syntax, const Plan **plan, Range *range);
Status bind_table_functions(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                            Range *range);

// Joins with no condition.
const Plan *join_items(Binder *binder, const Plan *left, const Plan *right, bool is_lateral);
const Plan *plan_table_function(Binder *binder, const TableFunction *function,
                                TableArgumentList arguments);
Status apply_alias(Binder *binder, const SyntaxAlias *alias, Range *range);
