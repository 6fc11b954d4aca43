// view/delta/clock.c: when the clock moves, only the rows between a window's old edge and its new
// one can enter or leave, and one range of an index holds them.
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

Status delta_of_tick(Rewriter *rewriter, const Matching *matching, Delta *flips) {
    Arena *arena = rewriter->arena;
    const Plan *earlier = matching->other;
    ExpressionList before = matching->conditions, between = {0};
    TRY(read_earlier(rewriter, &earlier));
    TRY(plan_copy_with(rewriter->query, &earlier, &before));
    const Expression *tests[2] = {before.items[0], matching->conditions.items[0]};
    const Expression *value = tests[1]->children.items[0],
                     *edges[2] = {tests[0]->children.items[1], tests[1]->children.items[1]};
    TRY(add_edge(arena, &between, value, COMPARE_LESS_EQUAL, edges));
    TRY(add_edge(arena, &between, value, COMPARE_GREATER_EQUAL, edges));
    TRY(probe_join(rewriter, &earlier, matching->other, (JoinNode){JOIN_INNER}));
    TRY(probe_join(rewriter, &earlier, matching->kept, (JoinNode){JOIN_INNER, between}));
    const Plan *crossed =
        plan_where(arena, earlier, comparison_new(arena, COMPARE_NOT_EQUAL, tests[0], tests[1]));
    return delta_weigh(
        rewriter, crossed,
        choose(arena, tests[1], expression_bigint(arena, 1), expression_bigint(arena, -1)), flips);
}
