#include "optimize/search/join_search.h"

typedef struct {
    Optimizer *optimizer;
    const Plan *loop;
    AssignmentList computed[2];
    JoinSearch search;
} Finder;

static ColumnSet side_columns(const Finder *finder, uint32_t side) {
    return finder->loop->inputs.items[side]->properties->output;
}

static uint32_t held_side(const Finder *finder) { return !finder->loop->join.holds_left; }

// A key is computed for every row, though the operands before it may be there to guard it.
static Status add_key(Finder *finder, const Expression *conjunct, JoinKeyList *keys) {
    const Expression *left, *right;
    if (!condition_split_match(conjunct, side_columns(finder, 1), &right, &left) ||
        expression_reads_no_column(left) || expression_can_fail(conjunct))
        return STATUS_OK;
    JoinKey key = {.nulls_match = conjunct->comparison == COMPARE_NOT_DISTINCT};
    TRY(optimizer_column_for(finder->optimizer, left, &finder->computed[0], &key.left));
    TRY(optimizer_column_for(finder->optimizer, right, &finder->computed[1], &key.right));
    return LIST_APPEND(finder->optimizer->arena, keys, key);
}

// `x IN (a, b)` is an OR too.
static Status list_operands(Arena *arena, const Expression *condition, ExpressionList *operands) {
    if (condition->kind == EXPRESSION_OR) *operands = condition->children;
    for (uint32_t i = 1; condition->kind == EXPRESSION_IN && i < condition->children.count; i++) {
        const Expression *equality = comparison_new(
            arena, COMPARE_EQUAL, condition->children.items[0], condition->children.items[i]);
        TRY(ALLOCATED(equality));
        TRY(LIST_APPEND(arena, operands, equality));
    }
    return STATUS_OK;
}

// Every operand of the OR must have a key, or else any pair could pass.
static Status find_alternatives(Finder *finder, const Expression *condition) {
    enum { MOST_ALTERNATIVES = 16 };
    Arena *arena = finder->optimizer->arena;
    ExpressionList operands = {0};
    if (condition->children.count > MOST_ALTERNATIVES) return STATUS_OK;
    TRY(list_operands(arena, condition, &operands));
    Finder trial = *finder;
    LIST_EACH (operand, operands) {
        ExpressionList conjuncts = {0};
        JoinKeyList keys = {0};
        TRY(expression_add_conjuncts(arena, *operand, &conjuncts));
        LIST_EACH (conjunct, conjuncts) TRY(add_key(&trial, *conjunct, &keys));
        if (keys.count == 0) return STATUS_OK;
        TRY(LIST_APPEND(arena, &trial.search.alternatives, keys));
    }
    *finder = trial;
    return STATUS_OK;
}

// One comparison of the two sides.
typedef struct {
    const Expression *held, *value;
} Limit;

static bool has_guard_on_held(const Finder *finder) {
    LIST_EACH (condition, finder->loop->join.conditions) {
        if (expression_reads_only(*condition, side_columns(finder, held_side(finder)))) return true;
    }
    return false;
}

static bool split_limit(const Finder *finder, const Expression *condition, bool is_floor,
                        Limit *limit) {
    if (!expression_is_inequality(condition) || expression_is_volatile(condition)) return false;
    uint32_t at = (condition->comparison <= COMPARE_LESS_EQUAL) == is_floor;
    ColumnSet held = side_columns(finder, held_side(finder));
    *limit = (Limit){condition->children.items[at], condition->children.items[1 - at]};
    return expression_reads_any(limit->held, held) && expression_reads_only(limit->held, held) &&
           !expression_reads_any(limit->value, held) && !expression_reads_no_column(limit->value) &&
           !(expression_can_fail(limit->held) && has_guard_on_held(finder));
}

// Prefers one on the same expression as `partner`, which may be NULL.
static Limit find_limit(const Finder *finder, bool is_floor, const Expression *partner) {
    Limit found = {0}, limit;
    LIST_EACH (condition, finder->loop->join.conditions) {
        if (!split_limit(finder, *condition, is_floor, &limit)) continue;
        if (partner && expression_equal(limit.held, partner)) return limit;
        if (!found.held) found = limit;
    }
    return found;
}

static Status set_bound(Finder *finder, Limit limit, JoinBound *bound) {
    bound->value = limit.value;
    return limit.held ? optimizer_column_for(finder->optimizer, limit.held,
                                             &finder->computed[held_side(finder)], &bound->held)
                      : STATUS_OK;
}

static Status find_bounds(Finder *finder) {
    JoinSearch *search = &finder->search;
    Limit ceiling = find_limit(finder, false, NULL), floor = find_limit(finder, true, ceiling.held);
    if (floor.held) ceiling = find_limit(finder, false, floor.held);
    TRY(set_bound(finder, floor, &search->floor));
    if (!floor.held || !ceiling.held || !expression_equal(floor.held, ceiling.held))
        return set_bound(finder, ceiling, &search->ceiling);
    search->ceiling = (JoinBound){search->floor.held, ceiling.value};
    return STATUS_OK;
}

Status join_find_search(Optimizer *optimizer, Plan *loop) {
    Arena *arena = optimizer->arena;
    Finder finder = {optimizer, loop};
    const JoinSearch *search = &finder.search;
    LIST_EACH (condition, loop->join.conditions) {
        if (search->alternatives.count + loop->join.keys.count == 0)
            TRY(find_alternatives(&finder, *condition));
    }
    if (search->alternatives.count == 0) TRY(find_bounds(&finder));
    if (search->alternatives.count == 0 && !search->floor.value && !search->ceiling.value)
        return STATUS_OK;
    TRY(LIST_UNSHARE(arena, &loop->inputs));
    for (uint32_t side = 0; side < 2; side++) {
        const Plan **input = &loop->inputs.items[side];
        TRY(plan_derive(arena, *input = plan_extend(arena, *input, finder.computed[side])));
    }
    return ALLOCATED(loop->join.search = arena_copy(arena, search, sizeof *search));
}
