// Simplifies expressions. Constants are computed by the one evaluator, and an expression that
// fails is left alone: its error belongs to the row that reaches it, if one does.
#include "base/hash_index.h"
#include "expression/evaluate.h"
#include "optimize/normalize/normalize.h"

static bool has_only_constant_operands(const Expression *expression) {
    LIST_EACH (child, expression->children) {
        if ((*child)->kind != EXPRESSION_CONSTANT) return false;
    }
    return true;
}

static bool is_computable(const Expression *expression) {
    if (expression->kind < EXPRESSION_CALL || expression->kind > EXPRESSION_IN) return false;
    return expression->kind != EXPRESSION_CALL || expression->function->kind == FUNCTION_SCALAR;
}

static Status compute(Optimizer *optimizer, const Expression **expression) {
    Arena *arena = optimizer->arena;
    if (expression_volatility(*expression) != VOLATILITY_IMMUTABLE ||
        !optimizer_allows_rule(optimizer, "fold_constants"))
        return STATUS_OK;
    Value value;
    if (expression_evaluate_once(arena, *expression, NULL, &value) != STATUS_OK) {
        Error *error = arena_error(arena);
        if (error_is(error, "5")) return STATUS_FAILED;
        memset(error, 0, sizeof *error);
        return STATUS_OK;
    }
    optimizer_note_rule(optimizer, "fold_constants");
    return ALLOCATED(*expression = expression_constant(arena, (*expression)->type, value));
}

static const Expression *with_children(Arena *arena, const Expression *expression,
                                       ExpressionList children) {
    Expression fields = *expression;
    fields.children = children;
    return expression_new(arena, fields);
}

static bool index_has(const HashIndex *index, ExpressionList list, const Expression *expression) {
    HASH_INDEX_EACH (search, index, expression_hash(expression)) {
        if (expression_equal(list.items[search.item], expression)) return true;
    }
    return false;
}

Status add_conjuncts(Arena *arena, ExpressionList *conjuncts, ExpressionList more) {
    enum { MOST_COMPARED = 16 };
    bool uses_index = more.count > MOST_COMPARED;
    HashIndex index = {0};
    LIST_EACH (conjunct, more) {
        for (uint32_t i = index.hashes.count; uses_index && i < conjuncts->count; i++)
            TRY(hash_index_add(arena, &index, expression_hash(conjuncts->items[i])));
        bool is_there = uses_index ? index_has(&index, *conjuncts, *conjunct)
                                   : expression_list_contains(*conjuncts, *conjunct);
        if (!is_there || expression_is_volatile(*conjunct))
            TRY(LIST_APPEND(arena, conjuncts, *conjunct));
    }
    return STATUS_OK;
}

static Status fold_logic(Arena *arena, const Expression **expression) {
    ExpressionKind kind = (*expression)->kind;
    bool deciding = kind == EXPRESSION_OR, is_simple = true;
    LIST_EACH (child, (*expression)->children) {
        if (expression_is_truth(*child, deciding)) {
            *expression = *child;
            return STATUS_OK;
        }
        is_simple &= (*child)->kind != kind && !expression_is_truth(*child, !deciding);
    }
    if (is_simple) return STATUS_OK;
    ExpressionList operands = {0};
    LIST_EACH (child, (*expression)->children) {
        if ((*child)->kind == kind) {
            TRY(LIST_EXTEND(arena, &operands, (*child)->children));
        } else if (!expression_is_truth(*child, !deciding)) {
            TRY(LIST_APPEND(arena, &operands, *child));
        }
    }
    *expression = deciding ? expression_or(arena, operands) : expression_and(arena, operands);
    return ALLOCATED(*expression);
}

static Status negate(Arena *arena, const Expression **expression) {
    TRY(context_check_stack(arena->context));
    Expression fields = **expression;
    switch (fields.kind) {
    case EXPRESSION_NOT: *expression = fields.children.items[0]; return STATUS_OK;
    case EXPRESSION_COMPARE: fields.comparison = comparison_negate(fields.comparison); break;
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        fields.kind = fields.kind == EXPRESSION_AND ? EXPRESSION_OR : EXPRESSION_AND;
        TRY(LIST_UNSHARE(arena, &fields.children));
        LIST_EACH (child, fields.children) TRY(negate(arena, child));
        break;
    case EXPRESSION_CONSTANT: fields.constant.boolean ^= !fields.constant.is_null; break;
    default: return ALLOCATED(*expression = expression_not(arena, *expression));
    }
    return ALLOCATED(*expression = expression_new(arena, fields));
}

static Status fold_not(Arena *arena, const Expression **expression) {
    const Expression *operand = (*expression)->children.items[0];
    if (operand->kind < EXPRESSION_COMPARE || operand->kind > EXPRESSION_NOT) return STATUS_OK;
    *expression = operand;
    return negate(arena, expression);
}

// Constants go to the right, so that later stages look for one form.
static Status fold_comparison(Arena *arena, const Expression **expression) {
    const Expression *left = (*expression)->children.items[0];
    const Expression *right = (*expression)->children.items[1];
    Comparison comparison = (*expression)->comparison;
    if (right->kind != EXPRESSION_CONSTANT && expression_reads_no_column(left) &&
        (left->kind == EXPRESSION_CONSTANT || !expression_reads_no_column(right))) {
        *expression = comparison_new(arena, comparison_commute(comparison), right, left);
        TRY(ALLOCATED(*expression));
        return fold_comparison(arena, expression);
    }
    if (right->kind != EXPRESSION_CONSTANT) return STATUS_OK;
    if (comparison >= COMPARE_NOT_DISTINCT) {
        if (!right->constant.is_null) return STATUS_OK;
        TRY(ALLOCATED(*expression = expression_is_null(arena, left)));
        return comparison == COMPARE_DISTINCT ? negate(arena, expression) : STATUS_OK;
    }
    if (right->constant.is_null)
        return ALLOCATED(*expression = expression_null(arena, (*expression)->type));
    if (left->type.kind == TYPE_BOOLEAN && comparison <= COMPARE_NOT_EQUAL) {
        *expression = left;
        return right->constant.boolean == (comparison == COMPARE_EQUAL) ? STATUS_OK
                                                                        : negate(arena, expression);
    }
    // A constant that was computed only now may fit the type from which the other side is widened.
    if (left->kind != EXPRESSION_CAST || left->cast != CAST_IMPLICIT) return STATUS_OK;
    const Expression *operand = left->children.items[0];
    if (cast_volatility(operand->type, left->type) != VOLATILITY_IMMUTABLE ||
        type_is_floating(left->type) || type_is_text(left->type))
        return STATUS_OK;
    const Expression *narrowed = expression_compare(arena, comparison, operand, right);
    TRY(ALLOCATED(narrowed));
    if (narrowed->kind == EXPRESSION_COMPARE && narrowed->children.items[0] == operand)
        *expression = narrowed;
    return STATUS_OK;
}

// A branch may differ from the whole in its modifiers, which must stay as they are.
static Status replace_choice(Arena *arena, const Expression **expression, ExpressionList kept) {
    if (kept.count == (*expression)->children.count) return STATUS_OK;
    if (kept.count > 1) return ALLOCATED(*expression = with_children(arena, *expression, kept));
    if (type_equal(kept.items[0]->type, (*expression)->type)) *expression = kept.items[0];
    return STATUS_OK;
}

static Status fold_case(Arena *arena, const Expression **expression) {
    ExpressionList children = (*expression)->children, kept = {0};
    const Expression *otherwise = children.items[children.count - 1];
    for (uint32_t i = 0; i + 1 < children.count; i += 2) {
        if (expression_is_truth(children.items[i], true)) {
            otherwise = children.items[i + 1];
            break;
        }
        if (children.items[i]->kind == EXPRESSION_CONSTANT) continue;
        TRY(LIST_APPEND(arena, &kept, children.items[i]));
        TRY(LIST_APPEND(arena, &kept, children.items[i + 1]));
    }
    TRY(LIST_APPEND(arena, &kept, otherwise));
    return replace_choice(arena, expression, kept);
}

static Status fold_coalesce(Arena *arena, const Expression **expression) {
    ExpressionList kept = {0};
    LIST_EACH (child, (*expression)->children) {
        if (expression_is_null_constant(*child)) continue;
        TRY(LIST_APPEND(arena, &kept, *child));
        if ((*child)->kind == EXPRESSION_CONSTANT) break;
    }
    return kept.count > 0 ? replace_choice(arena, expression, kept) : STATUS_OK;
}

static Status fold_strict_call(Arena *arena, const Expression **expression) {
    if (!(*expression)->function->is_strict) return STATUS_OK;
    LIST_EACH (child, (*expression)->children) {
        if (expression_is_null_constant(*child))
            return ALLOCATED(*expression = expression_null(arena, (*expression)->type));
    }
    return STATUS_OK;
}

// An integer that is widened and narrowed again is itself.
static Status fold_cast(const Expression **expression) {
    const Expression *inner = (*expression)->children.items[0];
    if (inner->kind != EXPRESSION_CAST || !type_is_integer((*expression)->type)) return STATUS_OK;
    const Expression *operand = inner->children.items[0];
    if (type_equal(operand->type, (*expression)->type) &&
        (type_is_integer(inner->type) || inner->type.kind == TYPE_NUMERIC) &&
        cast_is_infallible(operand->type, inner->type, inner->cast))
        *expression = operand;
    return STATUS_OK;
}

static Status fold_node(Arena *arena, const Expression **expression, void *optimizer) {
    const Expression *node = *expression;
    if (!is_computable(node)) return STATUS_OK;
    if (has_only_constant_operands(node)) return compute(optimizer, expression);
    switch (node->kind) {
    case EXPRESSION_AND:
    case EXPRESSION_OR: return fold_logic(arena, expression);
    case EXPRESSION_NOT: return fold_not(arena, expression);
    case EXPRESSION_COMPARE: return fold_comparison(arena, expression);
    case EXPRESSION_CAST: return fold_cast(expression);
    case EXPRESSION_CASE: return fold_case(arena, expression);
    case EXPRESSION_COALESCE: return fold_coalesce(arena, expression);
    case EXPRESSION_CALL: return fold_strict_call(arena, expression);
    case EXPRESSION_IN:
        if (node->children.count != 2) return STATUS_OK;
        TRY(ALLOCATED(*expression = comparison_new(arena, COMPARE_EQUAL, node->children.items[0],
                                                   node->children.items[1])));
        return fold_comparison(arena, expression);
    default: return STATUS_OK;
    }
}

Status fold_expression(Optimizer *optimizer, const Expression **expression) {
    if ((*expression)->kind < EXPRESSION_CALL) return STATUS_OK;
    return expression_rewrite(optimizer->arena, expression, fold_node, optimizer);
}

static ExpressionList conjuncts_of(const Expression **expression) {
    return (*expression)->kind == EXPRESSION_AND ? (*expression)->children
                                                 : (ExpressionList){expression, 1};
}

// (a AND b) OR (a AND c) is a AND (b OR c), whose first part can be pushed, or be a join's key.
static Status factor_disjunction(Optimizer *optimizer, const Expression *disjunction,
                                 ExpressionList *conjuncts) {
    Arena *arena = optimizer->arena;
    ExpressionList arms = disjunction->children, common = {0}, rests = {0};
    ExpressionList first = conjuncts_of(&arms.items[0]);
    LIST_EACH (candidate, first) {
        TRY(context_check_interrupt(arena->context));
        uint32_t i = 1;
        while (i < arms.count && expression_list_contains(conjuncts_of(&arms.items[i]), *candidate))
            i++;
        if (i == arms.count && !expression_is_volatile(*candidate))
            TRY(LIST_APPEND(arena, &common, *candidate));
    }
    if (common.count == 0 || !optimizer_fires(optimizer, "factor_disjunction"))
        return LIST_APPEND(arena, conjuncts, disjunction);
    TRY(LIST_EXTEND(arena, conjuncts, common));
    LIST_EACH (arm, arms) {
        ExpressionList all = conjuncts_of(arm), rest = {0};
        LIST_EACH (conjunct, all) {
            if (!expression_list_contains(common, *conjunct))
                TRY(LIST_APPEND(arena, &rest, *conjunct));
        }
        if (rest.count == 0) return STATUS_OK;
        TRY(LIST_APPEND(arena, &rests, expression_and(arena, rest)));
    }
    const Expression *remainder = expression_or(arena, rests);
    TRY(ALLOCATED(remainder));
    return LIST_APPEND(arena, conjuncts, remainder);
}

// Where only truth counts, NULL is as good as false.
static Status add_condition(Optimizer *optimizer, const Expression *condition,
                            ExpressionList *conjuncts) {
    Arena *arena = optimizer->arena;
    TRY(ALLOCATED(condition));
    ExpressionList operands = condition->children;
    switch (condition->kind) {
    case EXPRESSION_AND:
        LIST_EACH (operand, operands) TRY(add_condition(optimizer, *operand, conjuncts));
        return STATUS_OK;
    case EXPRESSION_OR: return factor_disjunction(optimizer, condition, conjuncts);
    case EXPRESSION_COALESCE:
        if (operands.count != 2 || !expression_is_truth(operands.items[1], false)) break;
        return add_condition(optimizer, operands.items[0], conjuncts);
    case EXPRESSION_COMPARE:
        if (condition->comparison != COMPARE_NOT_DISTINCT ||
            operands.items[1]->kind != EXPRESSION_CONSTANT)
            break;
        condition = comparison_new(arena, COMPARE_EQUAL, operands.items[0], operands.items[1]);
        TRY(ALLOCATED(condition));
        TRY(fold_comparison(arena, &condition));
        return add_condition(optimizer, condition, conjuncts);
    default: break;
    }
    return expression_is_truth(condition, true) ? STATUS_OK
                                                : LIST_APPEND(arena, conjuncts, condition);
}

Status fold_conjuncts(Optimizer *optimizer, ExpressionList *conjuncts) {
    ExpressionList folded = {0};
    LIST_EACH (item, *conjuncts) {
        const Expression *conjunct = *item;
        TRY(fold_expression(optimizer, &conjunct));
        TRY(add_condition(optimizer, conjunct, &folded));
    }
    LIST_EACH (conjunct, folded) {
        if ((*conjunct)->kind != EXPRESSION_CONSTANT) continue;
        *conjuncts = (ExpressionList){conjunct, 1};
        return STATUS_OK;
    }
    *conjuncts = folded;
    if (folded.count < 2) return STATUS_OK;
    *conjuncts = (ExpressionList){0};
    return add_conjuncts(optimizer->arena, conjuncts, folded);
}

Status substitute_conjuncts(Optimizer *optimizer, ExpressionList *conjuncts,
                            AssignmentList assignments) {
    if (conjuncts->count == 0) return STATUS_OK;
    TRY(LIST_UNSHARE(optimizer->arena, conjuncts));
    LIST_EACH (conjunct, *conjuncts)
        TRY(expression_substitute(optimizer->arena, conjunct, assignments));
    return fold_conjuncts(optimizer, conjuncts);
}

static WalkStep find_null_test(const Expression *expression, void *not_null) {
    bool is_test =
        expression->kind == EXPRESSION_IS_NULL ||
        (expression->kind == EXPRESSION_COMPARE && expression->comparison >= COMPARE_NOT_DISTINCT);
    if (!is_test) return WALK_CONTINUE;
    LIST_EACH (child, expression->children) {
        if (!expression_is_never_null(*child, *(const ColumnSet *)not_null)) return WALK_CONTINUE;
    }
    return expression_is_volatile(expression) ? WALK_CONTINUE : WALK_STOP;
}

static Status settle_null_test(Arena *arena, const Expression **expression, void *not_null) {
    const Expression *test = *expression;
    if (find_null_test(test, not_null) != WALK_STOP) return STATUS_OK;
    if (test->kind == EXPRESSION_IS_NULL)
        return ALLOCATED(*expression = expression_boolean(arena, false));
    Comparison strict = test->comparison == COMPARE_DISTINCT ? COMPARE_NOT_EQUAL : COMPARE_EQUAL;
    return ALLOCATED(*expression = comparison_new(arena, strict, test->children.items[0],
                                                  test->children.items[1]));
}

Status fold_null_tests(Optimizer *optimizer, ExpressionList *conjuncts, ColumnSet not_null,
                       bool *has_changed) {
    *has_changed = false;
    LIST_EACH (conjunct, *conjuncts)
        *has_changed |= expression_walk(*conjunct, find_null_test, &not_null);
    if (!*has_changed) return STATUS_OK;
    TRY(LIST_UNSHARE(optimizer->arena, conjuncts));
    LIST_EACH (conjunct, *conjuncts)
        TRY(expression_rewrite(optimizer->arena, conjunct, settle_null_test, &not_null));
    return fold_conjuncts(optimizer, conjuncts);
}

static Status fold_held(Arena *arena, const Expression **expression, void *optimizer) {
    return fold_expression(optimizer, expression);
}

static bool has_only_columns(AssignmentList assignments) {
    LIST_EACH (assignment, assignments) {
        if (assignment->expression->kind >= EXPRESSION_CALL) return false;
    }
    return true;
}

static Status fold_tree(Optimizer *optimizer, const Plan **plan, void *state) {
    TRY(optimizer_check(optimizer));
    if ((*plan)->properties && (*plan)->properties->is_normal) return STATUS_OK;
    TRY(plan_map_inputs(optimizer, plan, fold_tree, NULL));
    Plan fields = **plan;
    ExpressionList *conjuncts = fields.kind == PLAN_FILTER ? &fields.conditions
                                : fields.kind == PLAN_JOIN ? &fields.join.conditions
                                : fields.kind == PLAN_SCAN ? &fields.scan.filters
                                                           : NULL;
    if (!conjuncts) {
        if (fields.kind == PLAN_PROJECT && has_only_columns(fields.assignments)) return STATUS_OK;
        return plan_rewrite_node(plan, fields.inputs,
                                 &(NodeVisitor){optimizer->arena, optimizer, fold_held});
    }
    if (fields.kind == PLAN_JOIN && fields.join.mark_test) {
        TRY(fold_expression(optimizer, &fields.join.mark_test));
    } else if (conjuncts->count == 0) {
        return STATUS_OK;
    }
    TRY(fold_conjuncts(optimizer, conjuncts));
    return ALLOCATED(*plan = plan_new(optimizer->arena, fields));
}

Status fold_plan(Optimizer *optimizer, const Plan **plan) {
    return fold_tree(optimizer, plan, NULL);
}
