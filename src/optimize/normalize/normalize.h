// optimize/normalize/normalize.h: the rewrites that always pay.
// - A rule looks at one node whose inputs are normal, and whose properties are derived.
// - A rewrite may emit more columns than before, but never fewer of those that it was asked for.
// - A volatile expression is never copied, and never moved to where it would see other rows.
// - A condition may be tested anywhere between its tables and its place in the query. But nothing
//   that can fail is computed for a row that the query gave it no claim to.
#pragma once

#include "optimize/optimizer.h"

// Leaves `*rewritten` NULL if the rule does not apply.
typedef Status RuleFunction(Optimizer *optimizer, const Plan *plan, const Plan **rewritten);

#define ANY_INPUT PLAN_KIND_COUNT

typedef struct {
    const char *name;
    PlanKind input; // The kind of the node's first input, or ANY_INPUT.
    RuleFunction *apply;
} Rule;

// Each table is for one kind of node, is tried in order, and ends with a rule that has no name.
extern const Rule scan_rules[], filter_rules[], project_rules[], join_rules[], lateral_rules[],
    aggregate_rules[], window_rules[], limit_rules[], union_rules[], with_rules[];

Status normalize_root(Optimizer *optimizer, PlanRoot *root);
// Applies rules until none fires.
Status normalize_plan(Optimizer *optimizer, const Plan **plan);

// The passes that need to know what lies above a node.
Status fold_plan(Optimizer *optimizer, const Plan **plan);
Status prune_plan(Optimizer *optimizer, const Plan **plan, ColumnSet needed);
Status infer_filters(Optimizer *optimizer, const Plan **plan);

Status fold_expression(Optimizer *optimizer, const Expression **expression);
// Folds, splits and deduplicates. A list that cannot be true becomes one constant.
Status fold_conjuncts(Optimizer *optimizer, ExpressionList *conjuncts);
// Substitutes into each conjunct, then does the same.
Status substitute_conjuncts(Optimizer *optimizer, ExpressionList *conjuncts,
                            AssignmentList assignments);
// Appends those that are not there yet.
Status add_conjuncts(Arena *arena, ExpressionList *conjuncts, ExpressionList more);
static inline bool conjuncts_are_false(ExpressionList conjuncts) {
    return conjuncts.count == 1 && conjuncts.items[0]->kind == EXPRESSION_CONSTANT;
}
// Settles the NULL tests on columns that cannot be NULL.
Status fold_null_tests(Optimizer *optimizer, ExpressionList *conjuncts, ColumnSet not_null,
                       bool *has_changed);

// Moves the deterministic conjuncts that read only `columns` from `*conjuncts` to `*taken`.
Status take_conjuncts(Arena *arena, ExpressionList *conjuncts, ColumnSet columns,
                      ExpressionList *taken);
// Substituting through a chain of projections could otherwise double an expression at each.
enum { MOST_SUBSTITUTED_NODES = 400 };
// Whether substituting into the expression repeats nothing volatile, and keeps it small.
bool can_substitute(const Expression *expression, AssignmentList assignments);
// Turns the outer joins in `*plan` whose padded rows the conditions reject into stricter ones.
Status reject_padded_rows(Optimizer *optimizer, const Plan **plan, ExpressionList conditions);

// Stands for an ungrouped aggregate whose groups a left join may have failed to find. It moves the
// aggregates that are not NULL for no rows to new columns, which `repairs` turn into the old ones.
Status aggregate_repair_empty(Optimizer *optimizer, AssignmentList *aggregates,
                              AssignmentList *repairs);
// Removes a lateral join by evaluating its right side once for each distinct outer value.
Status decorrelate_through_domain(Optimizer *optimizer, const Plan *plan, const Plan **rewritten);

// Replaces each consumer of a With by a copy of the producer.
Status cte_inline(Optimizer *optimizer, const Plan *with, const Plan **inlined);
// Inlines all the CTEs that are read once in a single pass, where a pass for each would be slow.
Status cte_inline_many(Optimizer *optimizer, const Plan **plan);
