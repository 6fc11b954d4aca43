// Rules that move a filter's conditions toward the tables, or settle them.
#include "optimize/logical/ranges.h"
#include "optimize/normalize/normalize.h"

Status take_conjuncts(Arena *arena, ExpressionList *conjuncts, ColumnSet columns,
                      ExpressionList *taken) {
    ExpressionList left = {0};
    LIST_EACH (conjunct, *conjuncts) {
        bool moves =
            expression_reads_only(*conjunct, columns) && !expression_is_volatile(*conjunct);
        TRY(LIST_APPEND(arena, moves ? taken : &left, *conjunct));
    }
    *conjuncts = left;
    return STATUS_OK;
}

typedef struct {
    AssignmentList assignments;
    uint32_t added_size;
} Substitution;

static WalkStep measure_substitution(const Expression *expression, void *state) {
    Substitution *substitution = state;
    if (expression->kind != EXPRESSION_COLUMN) return WALK_CONTINUE;
    LIST_EACH (assignment, substitution->assignments) {
        if (assignment->column.id != expression->column.id) continue;
        if (expression_is_volatile(assignment->expression)) return WALK_STOP;
        substitution->added_size +=
            expression_size(assignment->expression, MOST_SUBSTITUTED_NODES + 2) - 1;
        break;
    }
    return substitution->added_size > MOST_SUBSTITUTED_NODES ? WALK_STOP : WALK_CONTINUE;
}

bool can_substitute(const Expression *expression, AssignmentList assignments) {
    return !expression_walk(expression, measure_substitution, &(Substitution){assignments});
}

static Status become_empty(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    if (plan->properties->writes) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_empty(optimizer->arena, plan->columns));
}

// Looks at the columns that two or more conjuncts test alone.
static Status find_contradiction(Arena *arena, ExpressionList conjuncts, bool *is_found) {
    *is_found = conjuncts_are_false(conjuncts);
    ColumnSet seen = {0}, checked = {0};
    for (uint32_t i = 0; conjuncts.count > 1 && i < conjuncts.count && !*is_found; i++) {
        const Expression *subject = expression_only_column(conjuncts.items[i]);
        if (!subject || column_set_contains(checked, subject->column.id)) continue;
        if (!column_set_contains(seen, subject->column.id)) {
            TRY(column_set_add(arena, &seen, subject->column.id));
            continue;
        }
        TRY(column_set_add(arena, &checked, subject->column.id));
        RangeSet possible;
        TRY(ranges_of_conjuncts(arena, conjuncts, subject, &possible));
        *is_found = ranges_are_empty(possible);
    }
    return STATUS_OK;
}

static Status detect_contradiction(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    bool is_found;
    TRY(find_contradiction(optimizer->arena,
                           plan->kind == PLAN_SCAN ? plan->scan.filters : plan->conditions,
                           &is_found));
    return is_found ? become_empty(optimizer, plan, rewritten) : STATUS_OK;
}

// A check passes when it is NULL, so it speaks only of the values that are not.
static Status contradict_check(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    if (plan->scan.filters.count == 0) return STATUS_OK;
    LIST_EACH (check, plan->scan.relation->checks) {
        const Expression *condition = check->condition;
        TRY(scan_translate(arena, &plan->scan, &condition));
        const Expression *subject = condition ? expression_only_column(condition) : NULL;
        if (!subject) continue;
        const Expression *violation = expression_not(arena, condition);
        TRY(ALLOCATED(violation));
        TRY(fold_expression(optimizer, &violation));
        bool is_violated;
        TRY(conjuncts_imply(arena, plan->scan.filters, violation, &is_violated));
        if (is_violated) return become_empty(optimizer, plan, rewritten);
    }
    return STATUS_OK;
}

static Status remove_true_filter(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    if (plan->conditions.count == 0) *rewritten = plan_input(plan);
    return STATUS_OK;
}

static Status settle_null_tests(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    ExpressionList conditions = plan->conditions;
    bool has_changed;
    TRY(fold_null_tests(optimizer, &conditions, plan_input(plan)->properties->not_null,
                        &has_changed));
    if (!has_changed) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_filter(optimizer->arena, plan_input(plan), conditions));
}

static Status merge_filters(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *lower = plan_input(plan);
    if (expression_list_is_volatile(plan->conditions)) return STATUS_OK;
    ExpressionList conditions = lower->conditions;
    TRY(add_conjuncts(optimizer->arena, &conditions, plan->conditions));
    return ALLOCATED(*rewritten = plan_filter(optimizer->arena, plan_input(lower), conditions));
}

// Conditions that read outer columns stay out, where decorrelation can find them.
static Status push_filter_into_scan(Optimizer *optimizer, const Plan *plan,
                                    const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    Plan scan = *plan_input(plan);
    ExpressionList kept = plan->conditions, pushed = {0};
    TRY(take_conjuncts(arena, &kept, scan.properties->output, &pushed));
    if (pushed.count == 0) return STATUS_OK;
    TRY(add_conjuncts(arena, &scan.scan.filters, pushed));
    return ALLOCATED(*rewritten = plan_filter(arena, plan_new(arena, scan), kept));
}

static Status push_filter_through_project(Optimizer *optimizer, const Plan *plan,
                                          const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *project = plan_input(plan);
    ExpressionList kept = {0}, pushed = {0};
    LIST_EACH (condition, plan->conditions) {
        bool moves =
            !expression_is_volatile(*condition) && can_substitute(*condition, project->assignments);
        TRY(LIST_APPEND(arena, moves ? &pushed : &kept, *condition));
    }
    if (pushed.count == 0) return STATUS_OK;
    TRY(substitute_conjuncts(optimizer, &pushed, project->assignments));
    const Plan *below = plan_filter(arena, plan_input(project), pushed);
    return ALLOCATED(*rewritten = plan_filter(arena, plan_over(arena, project, below), kept));
}

// Moves the conditions that read only `columns` onto one input of the filter's input.
static Status push_below(Optimizer *optimizer, const Plan *filter, ColumnSet columns,
                         uint32_t input, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *node = plan_input(filter);
    ExpressionList kept = filter->conditions, pushed = {0};
    TRY(take_conjuncts(arena, &kept, columns, &pushed));
    if (pushed.count == 0) return STATUS_OK;
    PlanList inputs = node->inputs;
    TRY(LIST_UNSHARE(arena, &inputs));
    inputs.items[input] = plan_filter(arena, inputs.items[input], pushed);
    return ALLOCATED(*rewritten = plan_filter(arena, plan_with_inputs(arena, node, inputs), kept));
}

// A condition on the keys keeps or drops whole groups, if it cannot tell a group's rows apart.
static Status push_below_groups(Optimizer *optimizer, const Plan *filter, ColumnList keys,
                                const Plan **rewritten) {
    ColumnSet columns = {0};
    LIST_EACH (key, keys) {
        if (key->type.kind != TYPE_INTERVAL && type_orders_by_bytes(key->type))
            TRY(column_set_add(optimizer->arena, &columns, key->id));
    }
    return push_below(optimizer, filter, columns, 0, rewritten);
}

static Status push_filter_through_aggregate(Optimizer *optimizer, const Plan *plan,
                                            const Plan **rewritten) {
    ColumnList keys = plan_input(plan)->aggregate.keys;
    return keys.count > 0 ? push_below_groups(optimizer, plan, keys, rewritten) : STATUS_OK;
}

static Status push_filter_through_window(Optimizer *optimizer, const Plan *plan,
                                         const Plan **rewritten) {
    return push_below_groups(optimizer, plan, plan_input(plan)->window.partition, rewritten);
}

static Status push_filter_to_input(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    return push_below(optimizer, plan, plan_input(plan_input(plan))->properties->output, 0,
                      rewritten);
}

static Status push_filter_through_order(Optimizer *optimizer, const Plan *plan,
                                        const Plan **rewritten) {
    const Plan *limit = plan_input(plan);
    if (limit->limit.count || limit->limit.offset) return STATUS_OK;
    return push_below(optimizer, plan, limit->properties->output, 0, rewritten);
}

static Status push_filter_through_with(Optimizer *optimizer, const Plan *plan,
                                       const Plan **rewritten) {
    return push_below(optimizer, plan, plan_input(plan)->properties->output, 1, rewritten);
}

static Status push_filter_through_union(Optimizer *optimizer, const Plan *plan,
                                        const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *node = plan_input(plan);
    ExpressionList kept = plan->conditions, pushed = {0};
    TRY(take_conjuncts(arena, &kept, node->properties->output, &pushed));
    if (pushed.count == 0) return STATUS_OK;
    PlanList arms = node->inputs;
    AssignmentList renames;
    TRY(LIST_UNSHARE(arena, &arms));
    TRY(LIST_NEW(arena, &renames, node->columns.count));
    for (uint32_t arm = 0; arm < arms.count; arm++) {
        for (uint32_t i = 0; i < renames.count; i++) {
            const Expression *source =
                expression_column(arena, node->union_all.sources.items[arm].items[i]);
            TRY(ALLOCATED(source));
            renames.items[i] = (Assignment){node->columns.items[i], source};
        }
        ExpressionList conditions = pushed;
        TRY(substitute_conjuncts(optimizer, &conditions, renames));
        arms.items[arm] = plan_filter(arena, arms.items[arm], conditions);
    }
    return ALLOCATED(*rewritten = plan_filter(arena, plan_with_inputs(arena, node, arms), kept));
}

static Status simplify_outer_join(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *input = plan_input(plan);
    TRY(reject_padded_rows(optimizer, &input, plan->conditions));
    if (input == plan_input(plan)) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_over(optimizer->arena, plan, input));
}

static Status push_filter_into_join(Optimizer *optimizer, const Plan *plan,
                                    const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    Plan join = *plan_input(plan);
    if (join.join.kind == JOIN_FULL) return STATUS_OK;
    if (join.join.kind != JOIN_INNER)
        return push_below(optimizer, plan, plan_left(&join)->properties->output, 0, rewritten);
    ExpressionList kept = plan->conditions, pushed = {0};
    TRY(take_conjuncts(arena, &kept, join.properties->output, &pushed));
    if (pushed.count == 0) return STATUS_OK;
    TRY(add_conjuncts(arena, &join.join.conditions, pushed));
    return ALLOCATED(*rewritten = plan_filter(arena, plan_new(arena, join), kept));
}

// Puts another kind of join in place of the one under a filter, drops the condition that this
// settles, and gives the columns that went with it their now known values.
static Status replace_join(Optimizer *optimizer, const Plan *filter, const Expression *settled,
                           JoinKind kind, ExpressionList conditions, AssignmentList known,
                           const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    Plan join = *plan_input(filter);
    join.join = (JoinNode){kind, conditions, join.join.is_lateral};
    ExpressionList kept = {0};
    LIST_EACH (condition, filter->conditions) {
        if (*condition != settled) TRY(LIST_APPEND(arena, &kept, *condition));
    }
    *rewritten = plan_filter(arena, plan_extend(arena, plan_new(arena, join), known), kept);
    return ALLOCATED(*rewritten);
}

static Status mark_to_join(Optimizer *optimizer, const Plan *plan, bool truth,
                           const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *node = plan_input(plan);
    const JoinNode *join = &node->join;
    if (join->kind != JOIN_MARK) return STATUS_OK;
    LIST_EACH (condition, plan->conditions) {
        bool is_negated = (*condition)->kind == EXPRESSION_NOT;
        const Expression *tested = is_negated ? (*condition)->children.items[0] : *condition;
        if (is_negated == truth || !expression_is_column(tested, join->mark.id)) continue;
        ExpressionList conditions = join->conditions;
        if (join->mark_test) {
            // A test that can be NULL makes NOT IN more than the absence of a match.
            ColumnSet not_null = plan_left(node)->properties->not_null;
            TRY(column_set_unite(arena, &not_null, plan_right(node)->properties->not_null));
            if (!truth && !expression_is_never_null(join->mark_test, not_null)) return STATUS_OK;
            TRY(LIST_APPEND(arena, &conditions, join->mark_test));
            TRY(fold_conjuncts(optimizer, &conditions));
        }
        AssignmentList known = {0};
        TRY(LIST_APPEND(arena, &known, (Assignment){join->mark, expression_boolean(arena, truth)}));
        TRY(ALLOCATED(known.items[0].expression));
        return replace_join(optimizer, plan, *condition, truth ? JOIN_SEMI : JOIN_ANTI, conditions,
                            known, rewritten);
    }
    return STATUS_OK;
}

static Status mark_to_semi_join(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    return mark_to_join(optimizer, plan, true, rewritten);
}

static Status mark_to_anti_join(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    return mark_to_join(optimizer, plan, false, rewritten);
}

// A right column that no matched row has NULL is NULL only in the rows that found no match.
static Status left_to_anti_join(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *join = plan_input(plan), *right = plan_right(join);
    if (join->join.kind != JOIN_LEFT) return STATUS_OK;
    LIST_EACH (condition, plan->conditions) {
        if ((*condition)->kind != EXPRESSION_IS_NULL) continue;
        const Expression *tested = (*condition)->children.items[0];
        if (tested->kind != EXPRESSION_COLUMN ||
            !column_set_contains(right->properties->output, tested->column.id))
            continue;
        ColumnSet matched = right->properties->not_null;
        LIST_EACH (on, join->join.conditions) TRY(condition_add_not_null(arena, *on, &matched));
        if (!column_set_contains(matched, tested->column.id)) continue;
        // The padding takes over the right side's ids, so the right side gets new ones.
        const Plan *copy = right;
        AssignmentList nulls = {0}, renames = {0};
        TRY(plan_copy(optimizer->query, &copy));
        TRY(assignment_rename(arena, &renames, right->columns, copy->columns));
        LIST_EACH (column, right->columns) {
            const Expression *null = expression_null(arena, column->type);
            TRY(ALLOCATED(null));
            TRY(LIST_APPEND(arena, &nulls, (Assignment){*column, null}));
        }
        ExpressionList conditions = join->join.conditions;
        TRY(substitute_conjuncts(optimizer, &conditions, renames));
        const Plan *filter =
            plan_over(arena, plan, plan_over_both(arena, join, plan_left(join), copy));
        TRY(ALLOCATED(filter));
        return replace_join(optimizer, filter, *condition, JOIN_ANTI, conditions, nulls, rewritten);
    }
    return STATUS_OK;
}

const Rule scan_rules[] = {
    {"detect_contradiction", ANY_INPUT, detect_contradiction},
    {"contradict_check", ANY_INPUT, contradict_check},
    {0},
};

const Rule filter_rules[] = {
    {"remove_true_filter", ANY_INPUT, remove_true_filter},
    {"settle_null_tests", ANY_INPUT, settle_null_tests},
    {"merge_filters", PLAN_FILTER, merge_filters},
    {"push_filter_into_scan", PLAN_SCAN, push_filter_into_scan},
    {"push_filter_through_project", PLAN_PROJECT, push_filter_through_project},
    {"push_filter_through_aggregate", PLAN_AGGREGATE, push_filter_through_aggregate},
    {"push_filter_through_window", PLAN_WINDOW, push_filter_through_window},
    {"push_filter_through_window", PLAN_PATTERN, push_filter_through_window},
    {"push_filter_through_expand", PLAN_EXPAND, push_filter_to_input},
    {"push_filter_through_lookup", PLAN_INDEX_JOIN, push_filter_to_input},
    {"push_filter_through_order", PLAN_LIMIT, push_filter_through_order},
    {"push_filter_through_with", PLAN_WITH, push_filter_through_with},
    {"push_filter_through_union", PLAN_UNION, push_filter_through_union},
    {"simplify_outer_join", PLAN_JOIN, simplify_outer_join},
    {"push_filter_into_join", PLAN_JOIN, push_filter_into_join},
    {"mark_to_semi_join", PLAN_JOIN, mark_to_semi_join},
    {"mark_to_anti_join", PLAN_JOIN, mark_to_anti_join},
    {"left_to_anti_join", PLAN_JOIN, left_to_anti_join},
    {"detect_contradiction", ANY_INPUT, detect_contradiction},
    {0},
};
