// Adds the filters that a query implies but does not state: those that cross an equality, and what
// each arm of an OR asks of one table. It works on one region of joins at a time, and runs once,
// because a rule could not tell a filter that it had already added from a new one.
#include "optimize/logical/classes.h"
#include "optimize/normalize/normalize.h"

typedef struct {
    ColumnClasses classes;
    ExpressionList facts;        // True of every row of the region, and of one column each.
    ExpressionList disjunctions; // Also true, but of several.
    ExpressionList inferred;
} Region;

static Status infer_in_input(Optimizer *optimizer, const Plan **plan, void *state) {
    return infer_filters(optimizer, plan);
}

// An inferred filter meets rows that the original never would, so it must not fail.
static bool can_copy(const Expression *condition) {
    return !expression_can_fail(condition) && !expression_is_volatile(condition);
}

static bool is_in_region(const Plan *plan) {
    if (plan->kind == PLAN_JOIN) return plan->join.kind != JOIN_FULL;
    return plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT;
}

static Status note_conditions(Arena *arena, ExpressionList conditions, Region *region) {
    LIST_EACH (item, conditions) {
        const Expression *condition = *item;
        if (expression_matches_columns(condition)) {
            Column a = condition->children.items[0]->column,
                   b = condition->children.items[1]->column;
            if (types_are_interchangeable(a.type, b.type))
                TRY(classes_join(arena, &region->classes, a, b));
        } else if (expression_only_column(condition)) {
            TRY(LIST_APPEND(arena, &region->facts, condition));
        } else if (condition->kind == EXPRESSION_OR) {
            TRY(LIST_APPEND(arena, &region->disjunctions, condition));
        }
    }
    return STATUS_OK;
}

// What holds below an aggregate, a limit or a window still holds for the columns that it passes.
static Status collect(Optimizer *optimizer, const Plan *plan, Region *region) {
    Arena *arena = optimizer->arena;
    TRY(optimizer_check(optimizer));
    switch (plan->kind) {
    case PLAN_SCAN: return note_conditions(arena, plan->scan.filters, region);
    case PLAN_FILTER: TRY(note_conditions(arena, plan->conditions, region)); break;
    case PLAN_JOIN:
        if (plan->join.kind == JOIN_FULL) return STATUS_OK;
        if (plan->join.kind == JOIN_INNER || plan->join.kind == JOIN_SEMI) {
            TRY(note_conditions(arena, plan->join.conditions, region));
            TRY(collect(optimizer, plan_right(plan), region));
        }
        break;
    case PLAN_AGGREGATE:
        if (plan->aggregate.keys.count == 0) return STATUS_OK;
        break;
    case PLAN_PROJECT:
    case PLAN_LIMIT:
    case PLAN_WINDOW: break;
    default: return STATUS_OK;
    }
    return collect(optimizer, plan_input(plan), region);
}

static Status restate(Arena *arena, const Expression *fact, Column from, Column to,
                      ExpressionList *conditions) {
    AssignmentList rename = {0};
    TRY(assignment_rename(arena, &rename, (ColumnList){&from, 1}, (ColumnList){&to, 1}));
    TRY(expression_substitute(arena, &fact, rename));
    return LIST_APPEND(arena, conditions, fact);
}

static Status cross_equalities(Arena *arena, Region *region) {
    ColumnList members = region->classes.members;
    LIST_EACH (fact, region->facts) {
        Column column = expression_only_column(*fact)->column;
        int32_t position = column_list_find(members, column.id);
        if (position < 0 || !can_copy(*fact)) continue;
        uint32_t root = classes_root(&region->classes, (uint32_t)position);
        for (uint32_t i = 0; i < members.count; i++) {
            if (i != (uint32_t)position && classes_root(&region->classes, i) == root)
                TRY(restate(arena, *fact, column, members.items[i], &region->inferred));
        }
    }
    return STATUS_OK;
}

// Gives NULL unless every arm asks something of the columns.
static Status project_disjunction(Arena *arena, const Expression *disjunction, ColumnSet columns,
                                  const Expression **implied) {
    *implied = NULL;
    if (expression_reads_only(disjunction, columns)) return STATUS_OK;
    ExpressionList arms = {0};
    LIST_EACH (arm, disjunction->children) {
        ExpressionList conjuncts = {0}, own = {0};
        TRY(expression_add_conjuncts(arena, *arm, &conjuncts));
        LIST_EACH (conjunct, conjuncts) {
            if (expression_reads_any(*conjunct, columns) &&
                expression_reads_only(*conjunct, columns) && can_copy(*conjunct))
                TRY(LIST_APPEND(arena, &own, *conjunct));
        }
        if (own.count == 0) return STATUS_OK;
        TRY(LIST_APPEND(arena, &arms, expression_and(arena, own)));
    }
    return ALLOCATED(*implied = expression_or(arena, arms));
}

// Filters a plan by those of the conditions that it is not known to meet.
static Status add_filters(Optimizer *optimizer, const Plan **plan, ExpressionList conditions,
                          const char *rule) {
    if (conditions.count == 0) return STATUS_OK;
    Region known = {0};
    TRY(collect(optimizer, *plan, &known));
    TRY(LIST_EXTEND(optimizer->arena, &known.facts, known.disjunctions));
    TRY(fold_conjuncts(optimizer, &conditions));
    uint32_t known_count = known.facts.count;
    TRY(add_conjuncts(optimizer->arena, &known.facts, conditions));
    ExpressionList added = {known.facts.items + known_count, known.facts.count - known_count};
    if (added.count == 0 || !optimizer_fires(optimizer, rule)) return STATUS_OK;
    TRY(ALLOCATED(*plan = plan_filter(optimizer->arena, *plan, added)));
    return normalize_plan(optimizer, plan);
}

static Status add_implied(Optimizer *optimizer, const Plan **plan, ExpressionList disjunctions) {
    ExpressionList conditions = {0};
    LIST_EACH (disjunction, disjunctions) {
        const Expression *implied;
        TRY(project_disjunction(optimizer->arena, *disjunction, (*plan)->properties->output,
                                &implied));
        if (implied) TRY(LIST_APPEND(optimizer->arena, &conditions, implied));
    }
    return add_filters(optimizer, plan, conditions, "imply_from_disjunction");
}

// Only right rows that meet what is known of their partners on the left can match.
static Status restrict_right(Optimizer *optimizer, const Plan *join, const Region *region,
                             const Plan **right) {
    Arena *arena = optimizer->arena;
    ExpressionList conditions = {0}, facts = region->facts, disjunctions = {0};
    TRY(LIST_EXTEND(arena, &facts, region->inferred));
    LIST_EACH (condition, join->join.conditions) {
        const Expression *inside, *outside;
        if ((*condition)->kind == EXPRESSION_OR) TRY(LIST_APPEND(arena, &disjunctions, *condition));
        if (!expression_matches_columns(*condition) ||
            !condition_split_match(*condition, (*right)->properties->output, &inside, &outside) ||
            !types_are_interchangeable(inside->type, outside->type))
            continue;
        LIST_EACH (fact, facts) {
            if (expression_only_column(*fact)->column.id == outside->column.id && can_copy(*fact))
                TRY(restate(arena, *fact, outside->column, inside->column, &conditions));
        }
    }
    TRY(add_filters(optimizer, right, conditions, "cross_equalities"));
    return add_implied(optimizer, right, disjunctions);
}

static Status apply(Optimizer *optimizer, const Plan **plan, void *state) {
    const Region *region = state;
    TRY(optimizer_check(optimizer));
    if (!is_in_region(*plan)) {
        ExpressionList all = region->inferred, own = {0};
        TRY(take_conjuncts(optimizer->arena, &all, (*plan)->properties->output, &own));
        TRY(add_filters(optimizer, plan, own, "cross_equalities"));
        TRY(add_implied(optimizer, plan, region->disjunctions));
        // What was added may now stand on top, or may have changed the node's kind.
        if (is_in_region(*plan)) return apply(optimizer, plan, &(Region){0});
        return plan_map_inputs(optimizer, plan, infer_in_input, NULL);
    }
    if ((*plan)->kind != PLAN_JOIN || (*plan)->join.kind == JOIN_INNER ||
        (*plan)->join.kind == JOIN_SEMI)
        return plan_map_inputs(optimizer, plan, apply, state);
    const Plan *left = plan_left(*plan), *right = plan_right(*plan);
    TRY(apply(optimizer, &left, state));
    TRY(restrict_right(optimizer, *plan, region, &right));
    TRY(infer_filters(optimizer, &right));
    if (left == plan_left(*plan) && right == plan_right(*plan)) return STATUS_OK;
    return ALLOCATED(*plan = plan_over_both(optimizer->arena, *plan, left, right));
}

Status infer_filters(Optimizer *optimizer, const Plan **plan) {
    Region region = {0};
    if (is_in_region(*plan)) TRY(collect(optimizer, *plan, &region));
    TRY(cross_equalities(optimizer->arena, &region));
    return apply(optimizer, plan, &region);
}
