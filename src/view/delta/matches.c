// view/delta/matches.c: finds the kept rows whose first match came or whose last one went.
// The number of a row's matches moves by the net weight of the changed rows that match it. If it
// rose, the row has a match now, and only the earlier snapshot is probed. If it fell, only the
// later.
#include "view/delta/delta.h"

// Conditions that are all `f(kept) = g(other)`, or read one side.
typedef struct {
    ColumnList keys;         // New columns for the values of g.
    AssignmentList computed; // Their values.
    ExpressionList to_kept, to_other, filters;
} KeyedMatching;

static Status find_keys(Rewriter *rewriter, const Matching *matching, KeyedMatching *keyed,
                        bool *is_keyed) {
    Arena *arena = rewriter->arena;
    ExpressionList conditions = matching->conditions;
    *keyed = (KeyedMatching){0};
    *is_keyed = false;
    TRY(conditions_take(arena, &conditions, matching->kept->columns, &keyed->to_kept));
    TRY(conditions_take(arena, &conditions, matching->other->columns, &keyed->filters));
    keyed->to_other = keyed->filters;
    LIST_EACH (condition, conditions) {
        Binding binding;
        Column key;
        if (!binding_find(*condition, matching->kept->columns, matching->other->columns,
                          &binding) ||
            !binding_is_equality(&binding))
            return STATUS_OK;
        TRY(assignment_add(rewriter->query, &keyed->computed, binding.inner, "key", &key));
        const Expression *value = expression_column(arena, key);
        const Expression *to_kept = comparison_new(arena, binding.comparison, binding.outer, value);
        const Expression *to_other =
            comparison_new(arena, binding.comparison, binding.inner, value);
        TRY(ALLOCATED(to_kept && to_other));
        TRY(LIST_APPEND(arena, &keyed->keys, key));
        TRY(LIST_APPEND(arena, &keyed->to_kept, to_kept));
        TRY(LIST_APPEND(arena, &keyed->to_other, to_other));
    }
    *is_keyed = true;
    return STATUS_OK;
}

static Status drop_matched(Rewriter *rewriter, Delta *net, const Plan *snapshot,
                           ExpressionList conditions, Comparison sign) {
    Arena *arena = rewriter->arena;
    TRY(plan_copy_with(rewriter->query, &snapshot, &conditions));
    const Expression *applies =
        compare_with_zero(arena, sign, expression_column(arena, net->weight));
    TRY(ALLOCATED(applies));
    TRY(LIST_APPEND(arena, &conditions, applies));
    return probe_join(rewriter, &net->plan, snapshot, (JoinNode){JOIN_ANTI, conditions});
}

// From rows weighted by the change in their number of matches, to the flips. `copies` says how many
// kept rows each stands for.
static Status keep_flips(Rewriter *rewriter, const Plan *other, ExpressionList conditions,
                         const Expression *copies, Delta *net) {
    Arena *arena = rewriter->arena;
    const Plan *earlier = other;
    TRY(read_earlier(rewriter, &earlier));
    TRY(drop_matched(rewriter, net, earlier, conditions, COMPARE_GREATER));
    TRY(drop_matched(rewriter, net, other, conditions, COMPARE_LESS));
    const Expression *gained =
        compare_with_zero(arena, COMPARE_GREATER, expression_column(arena, net->weight));
    TRY(delta_weigh(rewriter, net->plan, choose(arena, gained, copies, negate(arena, copies)),
                    net));
    net->is_consolidated = true;
    return STATUS_OK;
}

static Status add_keys(Arena *arena, const KeyedMatching *keyed, Delta *change) {
    return ALLOCATED(change->plan = plan_extend(
                         arena, plan_filter(arena, change->plan, keyed->filters), keyed->computed));
}

static Status flip_keys(Rewriter *rewriter, const Matching *matching, const KeyedMatching *keyed,
                        Delta *flips) {
    *flips = matching->change;
    TRY(delta_group(rewriter, keyed->keys, flips));
    TRY(keep_flips(rewriter, matching->other, keyed->to_other,
                   expression_bigint(rewriter->arena, 1), flips));
    ColumnList columns = keyed->keys;
    TRY(LIST_APPEND(rewriter->arena, &columns, flips->weight));
    return ALLOCATED(flips->plan = plan_keep(rewriter->arena, flips->plan, columns));
}

// The general form. Once the changed rows are distinct, a kept row that occurs n times pairs n
// times with each of them that it matches, which tells n.
static Status flip_rows(Rewriter *rewriter, const Matching *matching, Delta *flips) {
    Arena *arena = rewriter->arena;
    ColumnList changed, kept = matching->kept->columns;
    *flips = matching->change;
    TRY(columns_read(arena, matching->conditions, matching->other->columns, &changed));
    TRY(add_exact_key(rewriter->query, &flips->plan, &changed));
    TRY(delta_group(rewriter, changed, flips));
    TRY(probe_join(rewriter, &flips->plan, matching->kept,
                   (JoinNode){JOIN_INNER, matching->conditions}));
    TRY(add_exact_key(rewriter->query, &flips->plan, &kept));

    ColumnList pair = kept;
    AssignmentList calls = {0};
    Column copies;
    TRY(LIST_EXTEND(arena, &pair, changed));
    TRY(LIST_APPEND(arena, &pair, flips->weight));
    TRY(column_holding(rewriter->query, &calls,
                       expression_call(arena, "count", (ExpressionList){0}), &copies));
    TRY(ALLOCATED(flips->plan = plan_aggregate(arena, flips->plan, pair, calls)));
    TRY(LIST_APPEND(arena, &kept, copies));
    TRY(delta_group(rewriter, kept, flips));
    return keep_flips(rewriter, matching->other, matching->conditions,
                      expression_column(arena, copies), flips);
}

// Its users define the other side's columns anew, so the change must not.
static Status copy_change(Rewriter *rewriter, Delta *delta, ColumnList kept) {
    ColumnList columns = kept;
    TRY(LIST_APPEND(rewriter->arena, &columns, delta->weight));
    const Plan *copy = plan_keep(rewriter->arena, delta->plan, columns);
    TRY(ALLOCATED(copy));
    TRY(plan_copy(rewriter->query, &copy));
    return ALLOCATED(delta->plan = plan_rename(rewriter->arena, copy, copy->columns, columns));
}

Status delta_of_flips(Rewriter *rewriter, Matching matching, Delta *flips) {
    Binding binding;
    if (plan_reads_one_stored_row(matching.other) && matching.conditions.count == 1 &&
        binding_find(matching.conditions.items[0], matching.other->columns, matching.kept->columns,
                     &binding) &&
        binding_is_range(&binding)) {
        return delta_of_threshold(rewriter, &matching, &binding, flips);
    }
    KeyedMatching keyed;
    bool is_keyed;
    TRY(find_keys(rewriter, &matching, &keyed, &is_keyed));
    if (!is_keyed) return flip_rows(rewriter, &matching, flips);
    TRY(add_keys(rewriter->arena, &keyed, &matching.change));
    TRY(flip_keys(rewriter, &matching, &keyed, flips));
    return delta_join(rewriter, flips, matching.kept, (JoinNode){JOIN_INNER, keyed.to_kept});
}

// A first match takes a padded row away, and the loss of the last brings one.
static Status pad_flips(Rewriter *rewriter, ColumnList kept, ColumnList padded, Delta *flips) {
    Arena *arena = rewriter->arena;
    TRY(copy_change(rewriter, flips, kept));
    return delta_weigh(rewriter, plan_pad(arena, flips->plan, padded),
                       negate(arena, expression_column(arena, flips->weight)), flips);
}

Status delta_of_repairs(Rewriter *rewriter, Matching matching, Delta *repairs) {
    TRY(delta_of_flips(rewriter, matching, repairs));
    return pad_flips(rewriter, matching.kept->columns, matching.other->columns, repairs);
}

// Changed rows and repairs go to the kept side together, as events on its keys.
static Status join_key_events(Rewriter *rewriter, Matching matching, const KeyedMatching *keyed,
                              Delta *delta) {
    Delta events[2];
    ColumnList columns = keyed->keys;
    TRY(add_keys(rewriter->arena, keyed, &matching.change));
    events[0] = matching.change;
    TRY(flip_keys(rewriter, &matching, keyed, &events[1]));
    TRY(pad_flips(rewriter, keyed->keys, matching.other->columns, &events[1]));
    TRY(LIST_EXTEND(rewriter->arena, &columns, matching.other->columns));
    TRY(deltas_unite(rewriter, columns, (DeltaList){.items = events, .count = 2}, delta));
    return delta_join(rewriter, delta, matching.kept, (JoinNode){JOIN_INNER, keyed->to_kept});
}

Status delta_of_null_side(Rewriter *rewriter, Matching matching, Delta *delta) {
    KeyedMatching keyed;
    bool is_keyed;
    TRY(plan_share(rewriter, &matching.change.plan));
    TRY(find_keys(rewriter, &matching, &keyed, &is_keyed));
    if (is_keyed) return join_key_events(rewriter, matching, &keyed, delta);
    Delta terms[2] = {matching.change};
    ColumnList columns = matching.kept->columns;
    TRY(delta_join(rewriter, &terms[0], matching.kept,
                   (JoinNode){JOIN_INNER, matching.conditions}));
    TRY(delta_of_repairs(rewriter, matching, &terms[1]));
    TRY(LIST_EXTEND(rewriter->arena, &columns, matching.other->columns));
    return deltas_unite(rewriter, columns, (DeltaList){.items = terms, .count = 2}, delta);
}
