#include "bind/query/guard.h"

#include "bind/value/value.h"

bool is_conditional(const Expression *value) {
    return value->kind == EXPRESSION_CASE || value->kind == EXPRESSION_COALESCE ||
           value->kind == EXPRESSION_AND || value->kind == EXPRESSION_OR;
}

static bool can_only_overflow(const Expression *value) {
    if (value->kind == EXPRESSION_CAST) return value->cast == CAST_IMPLICIT;
    if (value->kind != EXPRESSION_CALL) return true;
    const char *name = value->function->name;
    return name_equal(name, "+") || name_equal(name, "-") || name_equal(name, "*");
}

static WalkStep stop_at_hazard(const Expression *value, void *state) {
    if (can_only_overflow(value)) return WALK_CONTINUE;
    return expression_can_fail(value) ? WALK_STOP : WALK_SKIP_CHILDREN;
}

bool is_hazard(const Expression *value) { return expression_walk(value, stop_at_hazard, NULL); }

typedef struct {
    bool (*test)(const Expression *);
    bool *is_found;
} ValueSearch;

static Status note_value(Arena *arena, const Expression **value, void *state) {
    const ValueSearch *search = state;
    *search->is_found = *search->is_found || search->test(*value);
    return STATUS_OK;
}

static Status search_node(Arena *arena, const Plan *plan, ValueSearch search) {
    return plan_visit_node(plan, &(NodeVisitor){arena, &search, note_value});
}

Status plan_find_value(Arena *arena, const Plan *plan, bool (*test)(const Expression *),
                       bool *is_found) {
    TRY(context_check_stack(arena->context));
    TRY(search_node(arena, plan, (ValueSearch){test, is_found}));
    LIST_EACH (input, plan->inputs) TRY(plan_find_value(arena, *input, test, is_found));
    return STATUS_OK;
}

bool is_volatile(const Expression *value) {
    return expression_volatility(value) == VOLATILITY_VOLATILE;
}

// True where an earlier part settles the whole. NULL if this part never does.
static Status find_exit(Arena *arena, const Branch *branch, uint32_t earlier,
                        const Expression **exit) {
    const Expression *part = branch->parent->children.items[earlier];
    switch (branch->parent->kind) {
    case EXPRESSION_OR: *exit = part; break;
    case EXPRESSION_AND: *exit = expression_not(arena, part); break;
    case EXPRESSION_COALESCE: *exit = expression_not(arena, expression_is_null(arena, part)); break;
    default:
        *exit = NULL;
        if (earlier % 2 == 1) return STATUS_OK;
        bool is_own_condition = earlier + 1 == branch->position;
        *exit = is_own_condition ? expression_compare(arena, COMPARE_DISTINCT, part,
                                                      expression_boolean(arena, true))
                                 : part;
    }
    return ALLOCATED(*exit);
}

static Status add_exits(Arena *arena, const Branch *branch, ExpressionList *cases) {
    if (!branch) return STATUS_OK;
    TRY(add_exits(arena, branch->outer, cases));
    for (uint32_t i = 0; i < branch->position; i++) {
        const Expression *exit;
        TRY(find_exit(arena, branch, i, &exit));
        if (!exit) continue;
        TRY(LIST_APPEND(arena, cases, exit));
        TRY(append_value(arena, cases, expression_boolean(arena, false)));
    }
    return STATUS_OK;
}

static WalkStep stop_at_match_value(const Expression *value, void *state) {
    return value->kind >= EXPRESSION_AGGREGATE ? WALK_STOP : WALK_CONTINUE;
}

bool reads_match(const Expression *value) {
    return expression_walk(value, stop_at_match_value, NULL);
}

Status guard_for_branch(Arena *arena, const Branch *branch, const Expression **guard) {
    ExpressionList cases = {0};
    *guard = NULL;
    TRY(add_exits(arena, branch, &cases));
    if (cases.count == 0) return STATUS_OK;
    TRY(append_value(arena, &cases, expression_boolean(arena, true)));
    TRY(ALLOCATED(*guard = expression_case(arena, cases)));
    if (is_volatile(*guard) || reads_match(*guard)) *guard = NULL;
    return STATUS_OK;
}

Status guard_plan(Arena *arena, const Expression *guard, const Plan **plan) {
    TRY(context_check_stack(arena->context));
    Plan node = **plan;
    bool is_guarded = false;
    TRY(search_node(arena, *plan, (ValueSearch){is_hazard, &is_guarded}));
    TRY(LIST_UNSHARE(arena, &node.inputs));
    LIST_EACH (input, node.inputs) {
        TRY(guard_plan(arena, guard, input));
        if (is_guarded) TRY(ALLOCATED(*input = plan_where(arena, *input, guard)));
    }
    return ALLOCATED(*plan = plan_new(arena, node));
}
