#include "expression/bisect.h"

#include <stdlib.h>

enum { FEWEST_HALVED_ARMS = 32, MOST_TRIED_COLUMNS = 8, MOST_COPIED_NODES = 32 };

// An arm that is false wherever the column has another value than this.
typedef struct {
    const Expression *constant;
    uint32_t position;
} Arm;
typedef LIST(Arm) ArmList;

static ExpressionList conjuncts_of(const Expression *const *condition) {
    if ((*condition)->kind == EXPRESSION_AND) return (*condition)->children;
    return (ExpressionList){(const Expression **)condition, 1};
}

static bool is_key_test(const Expression *test) {
    if (test->kind != EXPRESSION_COMPARE || test->comparison != COMPARE_EQUAL) return false;
    const Expression *constant = test->children.items[1];
    return constant->kind == EXPRESSION_CONSTANT && !constant->constant.is_null;
}

static const Expression *find_constant(const Expression *const *condition, const Expression *key) {
    LIST_EACH (test, conjuncts_of(condition)) {
        if (is_key_test(*test) && expression_equal((*test)->children.items[0], key))
            return (*test)->children.items[1];
    }
    return NULL;
}

static int compare_constants(const Arm *a, const Arm *b) {
    return value_compare(a->constant->type, &a->constant->constant, &b->constant->constant,
                         (Direction){0});
}

// Arms with equal constants keep their order, which a CASE depends on.
static int compare_arms(const void *left, const void *right) {
    const Arm *a = left, *b = right;
    int order = compare_constants(a, b);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

// The place nearest to the middle where the constant changes. Zero if it never does.
static uint32_t find_cut(ArmList arms) {
    for (uint32_t step = 0, middle = arms.count / 2; step < middle; step++) {
        uint32_t places[] = {middle - step, middle + step + (middle + step + 1 < arms.count)};
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            if (compare_constants(&arms.items[places[i] - 1], &arms.items[places[i]]) != 0)
                return places[i];
        }
    }
    return 0;
}

static uint32_t arm_width(const Expression *whole) {
    return whole->kind == EXPRESSION_CASE ? 2 : 1;
}

static uint32_t cut_by_key(const Expression *whole, const Expression *key, ArmList arms) {
    if (expression_can_fail(key) || expression_volatility(key) == VOLATILITY_VOLATILE) return 0;
    for (uint32_t i = 0; i < arms.count; i++) {
        uint32_t position = i * arm_width(whole);
        arms.items[i] = (Arm){find_constant(&whole->children.items[position], key), position};
        if (!arms.items[i].constant) return 0;
    }
    qsort(arms.items, arms.count, sizeof(Arm), compare_arms);
    return find_cut(arms);
}

static const Expression *keep_arms(Arena *arena, const Expression *whole, ArmList arms) {
    Expression part = *whole;
    const Expression **children = whole->children.items;
    bool is_case = whole->kind == EXPRESSION_CASE;
    part.children = (ExpressionList){0};
    LIST_EACH (arm, arms) {
        ExpressionList own = {children + arm->position, arm_width(whole)};
        if (LIST_EXTEND(arena, &part.children, own) != STATUS_OK) return NULL;
    }
    if (!is_case) return expression_or(arena, part.children);
    if (LIST_APPEND(arena, &part.children, children[whole->children.count - 1]) != STATUS_OK)
        return NULL;
    return expression_new(arena, part);
}

// A NULL key reaches both halves of an OR, whose arms then settle whether it is NULL or false.
static const Expression *halve(Arena *arena, const Expression *whole, const Expression *key,
                               ArmList arms, uint32_t cut) {
    const Expression *lower = keep_arms(arena, whole, (ArmList){arms.items, cut});
    const Expression *upper =
        keep_arms(arena, whole, (ArmList){arms.items + cut, arms.count - cut});
    Expression test = {EXPRESSION_COMPARE, .type = type_of(TYPE_BOOLEAN),
                       .children = EXPRESSIONS(key, arms.items[cut].constant),
                       .comparison = COMPARE_LESS};
    const Expression *is_lower = expression_new(arena, test);
    Expression result = *whole;
    if (whole->kind == EXPRESSION_CASE) {
        const Expression *children[] = {is_lower, lower, upper};
        result.children = (ExpressionList){children, COUNT_OF(children)};
        return expression_new(arena, result);
    }
    lower = expression_and(arena, EXPRESSIONS(is_lower, lower));
    upper = expression_and(arena, EXPRESSIONS(expression_not(arena, is_lower), upper));
    return expression_or(arena, EXPRESSIONS(lower, upper));
}

static WalkStep count_node(const Expression *expression, void *count) {
    return ++*(uint32_t *)count > MOST_COPIED_NODES ? WALK_STOP : WALK_CONTINUE;
}

static bool may_halve(const Expression *whole) {
    if (whole->kind != EXPRESSION_OR && whole->kind != EXPRESSION_CASE) return false;
    if (whole->children.count / arm_width(whole) < FEWEST_HALVED_ARMS) return false;
    // Each half gets a copy of the ELSE.
    return whole->kind == EXPRESSION_OR ||
           !expression_walk(whole->children.items[whole->children.count - 1], count_node,
                            &(uint32_t){0});
}

Status expression_bisect(Arena *arena, const Expression **expression) {
    const Expression *whole = *expression;
    if (!may_halve(whole)) return STATUS_OK;
    ArmList arms;
    TRY(LIST_NEW(arena, &arms, whole->children.count / arm_width(whole)));
    ExpressionList tests = conjuncts_of(whole->children.items);
    for (uint32_t i = 0; i < MIN(tests.count, (uint32_t)MOST_TRIED_COLUMNS); i++) {
        if (!is_key_test(tests.items[i])) continue;
        const Expression *key = tests.items[i]->children.items[0];
        uint32_t cut = cut_by_key(whole, key, arms);
        // A lopsided cut gains little, and a run of them would nest deeply.
        if (MIN(cut, arms.count - cut) >= arms.count / 8)
            return ALLOCATED(*expression = halve(arena, whole, key, arms, cut));
    }
    return STATUS_OK;
}
