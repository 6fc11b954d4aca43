// view/delta/threshold.c: rows compared with one moving value, such as the time or an overall
// average. Only those between the old value and the new can enter or leave, and one range of an
// index has them.
#include "view/delta/delta.h"

static const Expression *extreme_of(Arena *arena, Comparison order, const Expression *a,
                                    const Expression *b) {
    return choose(arena, comparison_new(arena, order, a, b), a, b);
}

// No index can hold a local time's instant, which depends on the zone. The edge is turned into
// local time instead, under the offsets of the days around it, since one of those applied to each
// row.
static const Expression *local_edge(Arena *arena, Comparison order, const Expression *edge,
                                    Type type) {
    const int64_t day = INT64_C(86400000000);
    const Expression *outermost = convert(arena, edge, type_of(TYPE_TIMESTAMP));
    for (int64_t step = -day; step <= day; step += 2 * day) {
        const Expression *shift = expression_constant(arena, type_of(TYPE_INTERVAL),
                                                      (Value){.interval = {.microseconds = step}});
        const Expression *local = convert(
            arena, expression_call(arena, "+", EXPRESSIONS(edge, shift)), type_of(TYPE_TIMESTAMP));
        outermost = extreme_of(arena, order, outermost,
                               expression_call(arena, "-", EXPRESSIONS(local, shift)));
    }
    return convert(arena, outermost, type_of(type.kind));
}

static bool is_local_time(const Expression *value) {
    if (value->kind != EXPRESSION_CAST || value->type.kind != TYPE_TIMESTAMPTZ) return false;
    TypeKind source = value->children.items[0]->type.kind;
    return source == TYPE_TIMESTAMP || source == TYPE_DATE;
}

static Status add_edge(Arena *arena, ExpressionList *conditions, const Expression *value,
                       Comparison order, const Expression *const edges[2]) {
    const Expression *edge = extreme_of(arena, order, edges[0], edges[1]);
    if (is_local_time(value)) {
        value = value->children.items[0];
        edge = local_edge(arena, order, edge, value->type);
    }
    const Expression *within = comparison_new(arena, order, edge, value);
    TRY(ALLOCATED(within));
    return LIST_APPEND(arena, conditions, within);
}

// From or to NULL, every row on the right side of the other value crosses.
static Status add_null_term(Rewriter *rewriter, const Plan *move, const Plan *kept,
                            const Expression *test, const Expression *null_edge, int64_t weight,
                            DeltaList *terms) {
    Arena *arena = rewriter->arena;
    JoinNode join = {JOIN_INNER};
    Delta term;
    TRY(ALLOCATED(move = plan_where(arena, move, expression_is_null(arena, null_edge))));
    TRY(LIST_APPEND(arena, &join.conditions, test));
    TRY(probe_join(rewriter, &move, kept, join));
    TRY(delta_weigh(rewriter, move, expression_bigint(arena, weight), &term));
    return LIST_APPEND(arena, terms, term);
}

Status delta_of_threshold(Rewriter *rewriter, const Matching *matching, const Binding *binding,
                          Delta *flips) {
    Arena *arena = rewriter->arena;
    const Plan *move = matching->other;
    ExpressionList before = EXPRESSIONS(binding->outer), between = {0};
    TRY(read_earlier(rewriter, &move));
    TRY(plan_copy_with(rewriter->query, &move, &before));
    TRY(probe_join(rewriter, &move, matching->other, (JoinNode){JOIN_INNER}));
    TRY(plan_share(rewriter, &move));
    const Expression *edges[2] = {before.items[0], binding->outer}, *tests[2];
    for (uint32_t i = 0; i < 2; i++)
        TRY(ALLOCATED(tests[i] =
                          comparison_new(arena, binding->comparison, binding->inner, edges[i])));
    TRY(add_edge(arena, &between, binding->inner, COMPARE_LESS_EQUAL, edges));
    TRY(add_edge(arena, &between, binding->inner, COMPARE_GREATER_EQUAL, edges));
    const Plan *crossed =
        plan_where(arena, move, comparison_new(arena, COMPARE_NOT_EQUAL, edges[0], edges[1]));
    TRY(ALLOCATED(crossed));
    TRY(probe_join(rewriter, &crossed, matching->kept, (JoinNode){JOIN_INNER, between}));
    crossed =
        plan_where(arena, crossed, comparison_new(arena, COMPARE_NOT_EQUAL, tests[0], tests[1]));
    DeltaList terms = {0};
    TRY(delta_weigh(
        rewriter, crossed,
        choose(arena, tests[1], expression_bigint(arena, 1), expression_bigint(arena, -1)), flips));
    TRY(LIST_APPEND(arena, &terms, *flips));
    TRY(add_null_term(rewriter, move, matching->kept, tests[1], edges[0], 1, &terms));
    TRY(add_null_term(rewriter, move, matching->kept, tests[0], edges[1], -1, &terms));
    return deltas_unite(rewriter, matching->kept->columns, terms, flips);
}
