// Keys, functional dependencies and equivalent columns. They cost more than the other properties,
// so they are derived only when somebody asks.
#include "optimize/optimizer.h"

static Status derive_dependencies(Arena *arena, const Plan *plan);

static Status depend(Arena *arena, Dependencies *result, ColumnSet from, ColumnSet to,
                     bool is_lax) {
    return LIST_APPEND(arena, &result->list, (Dependency){from, to, is_lax});
}

static Status add_equality(Arena *arena, Dependencies *result, ColumnId a, ColumnId b) {
    Dependency equality = {.is_equality = true};
    TRY(column_set_add(arena, &equality.from, a));
    TRY(column_set_add(arena, &equality.to, b));
    return LIST_APPEND(arena, &result->list, equality);
}

// An expression can tell apart values that are equal, such as 0 and -0.
static WalkStep find_loose_column(const Expression *expression, void *state) {
    bool is_loose = expression->kind == EXPRESSION_COLUMN &&
                    !types_are_interchangeable(expression->type, expression->type);
    return is_loose ? WALK_STOP : WALK_CONTINUE;
}

static Status add_computed(Arena *arena, Dependencies *result, ColumnId column,
                           const Expression *expression) {
    if (expression->kind == EXPRESSION_COLUMN)
        return add_equality(arena, result, column, expression->column.id);
    if (expression_is_volatile(expression) || expression_walk(expression, find_loose_column, NULL))
        return STATUS_OK;
    ColumnSet from = {0}, to = {0};
    TRY(expression_add_columns(arena, expression, &from));
    TRY(column_set_add(arena, &to, column));
    return depend(arena, result, from, to, false);
}

static Status add_conditions(Arena *arena, Dependencies *result, ExpressionList conditions) {
    LIST_EACH (item, conditions) {
        if (!expression_is_match(*item)) continue;
        const Expression *a = (*item)->children.items[0], *b = (*item)->children.items[1];
        if (a->kind == EXPRESSION_COLUMN) {
            TRY(add_computed(arena, result, a->column.id, b));
        } else if (b->kind == EXPRESSION_COLUMN) {
            TRY(add_computed(arena, result, b->column.id, a));
        }
    }
    return STATUS_OK;
}

static Status add_unique_index(Arena *arena, const Plan *plan, const IndexLayout *index,
                               Dependencies *result) {
    ColumnSet from = {0};
    LIST_EACH (key, index->keys) {
        if (key->expression->kind != EXPRESSION_COLUMN) return STATUS_OK;
        const Column *column =
            scan_find_position(&plan->scan, key->expression->column.id - stored_column_id(0));
        if (!column) return STATUS_OK;
        TRY(column_set_add(arena, &from, column->id));
    }
    ColumnSet to = plan->properties->output;
    TRY(column_set_unite(arena, &to, result->key));
    return depend(arena, result, from, to, !index->nulls_collide);
}

// The row id is the scan's key if it is read. Otherwise the first unique index with no NULLs is.
static Status derive_scan(Arena *arena, const Plan *plan, Dependencies *result) {
    const ScanNode *scan = &plan->scan;
    TRY(add_conditions(arena, result, scan->filters));
    if (scan->time == SCAN_CHANGES) return STATUS_OK;
    ColumnSet all = plan->properties->output;
    const Column *row_id = scan_find_position(scan, POSITION_ROW_ID);
    if (row_id && scan->relation->kind != RELATION_PARTITIONED) {
        TRY(column_set_add(arena, &result->key, row_id->id));
        TRY(depend(arena, result, result->key, all, false));
        result->has_key = true;
    }
    LIST_EACH (index, scan->relation->indexes) {
        if (!index->layout.is_unique || index->layout.predicate) continue;
        uint32_t count = result->list.count;
        TRY(add_unique_index(arena, plan, &index->layout, result));
        if (result->has_key || result->list.count == count) continue;
        const Dependency *added = &result->list.items[count];
        if (added->is_lax && !column_set_is_subset(added->from, plan->properties->not_null))
            continue;
        result->has_key = true;
        result->key = added->from;
    }
    return STATUS_OK;
}

// A padded row agrees with every other on all its columns, but may not with a real row's NULLs.
static Status add_padded(Arena *arena, Dependencies *result, const LogicalProperties *side) {
    LIST_EACH (dependency, side->dependencies->list) {
        Dependency weaker = *dependency;
        if (!weaker.is_equality) {
            if (column_set_is_empty(weaker.from)) continue;
            weaker.is_lax = weaker.is_lax ? !column_set_is_subset(weaker.from, side->not_null)
                                          : !column_set_overlaps(weaker.from, side->not_null);
        }
        TRY(LIST_APPEND(arena, &result->list, weaker));
    }
    return STATUS_OK;
}

static Status derive_join(Arena *arena, const Plan *plan, Dependencies *result) {
    const LogicalProperties *right = plan_right(plan)->properties;
    JoinKind kind = plan->join.kind;
    if (kind >= JOIN_SEMI) return STATUS_OK;
    if (kind == JOIN_FULL) {
        *result = (Dependencies){0};
        return STATUS_OK;
    }
    bool is_once = right->max_rows <= 1;
    if (!is_once && (kind == JOIN_LEFT || !right->dependencies->has_key))
        TRY(plan_matches_at_most_once(arena, plan_right(plan), plan->join.conditions, &is_once));
    // What holds of a lateral input holds for one left row at a time.
    if (!plan->join.is_lateral) {
        if (kind == JOIN_LEFT) TRY(add_padded(arena, result, right));
        if (kind == JOIN_INNER) TRY(LIST_EXTEND(arena, &result->list, right->dependencies->list));
    }
    if (kind == JOIN_INNER) TRY(add_conditions(arena, result, plan->join.conditions));
    if (is_once)
        return result->has_key ? depend(arena, result, result->key, right->output, false)
                               : STATUS_OK;
    if (!result->has_key && kind == JOIN_INNER && !plan->join.is_lateral) {
        TRY(plan_matches_at_most_once(arena, plan_left(plan), plan->join.conditions, &is_once));
        result->has_key = is_once && right->dependencies->has_key;
        result->key = right->dependencies->key;
        return STATUS_OK;
    }
    result->has_key &= right->dependencies->has_key;
    return column_set_unite(arena, &result->key, right->dependencies->key);
}

static Status derive_aggregate(Arena *arena, const Plan *plan, Dependencies *result) {
    result->has_key = !plan->aggregate.is_partial;
    result->key = (ColumnSet){0};
    if (plan->aggregate.keys.count == 0) result->list.count = 0;
    TRY(column_set_add_list(arena, &result->key, plan->aggregate.keys));
    if (!result->has_key) return STATUS_OK;
    return depend(arena, result, result->key, plan->properties->output, false);
}

static Status derive_by_kind(Arena *arena, const Plan *plan, Dependencies *result) {
    switch (plan->kind) {
    case PLAN_SCAN: return derive_scan(arena, plan, result);
    case PLAN_REDUCED:
        TRY(derive_dependencies(arena, plan->reduced.origin));
        *result = *plan->reduced.origin->properties->dependencies;
        return result->has_key ? depend(arena, result, result->key, plan->properties->output, false)
                               : STATUS_OK;
    case PLAN_FILTER: return add_conditions(arena, result, plan->conditions);
    case PLAN_PROJECT:
        LIST_EACH (assignment, plan->assignments) {
            if (assignment_is_passing(assignment)) continue;
            TRY(add_computed(arena, result, assignment->column.id, assignment->expression));
        }
        return STATUS_OK;
    case PLAN_JOIN: return derive_join(arena, plan, result);
    case PLAN_AGGREGATE: return derive_aggregate(arena, plan, result);
    case PLAN_WINDOW:
    case PLAN_LIMIT:
    case PLAN_WITH: return STATUS_OK;
    case PLAN_EXPAND: result->has_key = false; return STATUS_OK;
    default: *result = (Dependencies){0}; return STATUS_OK;
    }
}

static Status derive_dependencies(Arena *arena, const Plan *plan) {
    TRY(plan_derive(arena, plan));
    if (plan->properties->dependencies) return STATUS_OK;
    TRY(context_check_stack(arena->context));
    Dependencies *result;
    TRY(ARENA_NEW(arena, result, 1));
    if (plan->inputs.count > 0 && plan->kind != PLAN_UNION) {
        LIST_EACH (input, plan->inputs) TRY(derive_dependencies(arena, *input));
        *result = *plan->inputs.items[plan->kind == PLAN_WITH]->properties->dependencies;
    }
    TRY(derive_by_kind(arena, plan, result));
    if (plan->properties->max_rows <= 1) {
        result->has_key = true;
        result->key = (ColumnSet){0};
        TRY(depend(arena, result, result->key, plan->properties->output, false));
    }
    plan->properties->dependencies = result;
    return STATUS_OK;
}

static Status close_over(Arena *arena, const Dependencies *dependencies, ColumnSet not_null,
                         bool only_equalities, ColumnSet *columns) {
    // Passes go each way in turn, or a long chain of joins would take a pass for each link.
    uint32_t count = dependencies->list.count;
    for (bool has_grown = true, is_backward = false; has_grown; is_backward = !is_backward) {
        has_grown = false;
        for (uint32_t i = 0; i < count; i++) {
            const Dependency *dependency =
                &dependencies->list.items[is_backward ? count - 1 - i : i];
            if (only_equalities && !dependency->is_equality) continue;
            bool has_from = column_set_is_subset(dependency->from, *columns);
            if (!has_from && !dependency->is_equality) continue;
            if (has_from == column_set_is_subset(dependency->to, *columns)) continue;
            if (dependency->is_lax && !column_set_is_subset(dependency->from, not_null)) continue;
            TRY(column_set_unite(arena, columns, has_from ? dependency->to : dependency->from));
            has_grown = true;
        }
    }
    return STATUS_OK;
}

Status plan_add_determined(Arena *arena, const Plan *plan, ColumnSet *columns) {
    TRY(derive_dependencies(arena, plan));
    const LogicalProperties *properties = plan->properties;
    TRY(close_over(arena, properties->dependencies, properties->not_null, false, columns));
    if (properties->dependencies->has_key &&
        column_set_is_subset(properties->dependencies->key, *columns))
        TRY(column_set_unite(arena, columns, properties->output));
    return STATUS_OK;
}

Status plan_add_equivalent(Arena *arena, const Plan *plan, ColumnSet *columns) {
    TRY(derive_dependencies(arena, plan));
    return close_over(arena, plan->properties->dependencies, (ColumnSet){0}, true, columns);
}

// A nullable unique key is no key of its table, but is one among the rows that a join can match.
static bool has_lax_key(const Plan *plan, ColumnSet determined, ColumnSet not_null) {
    while (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT) plan = plan_input(plan);
    if (plan->kind != PLAN_SCAN) return false;
    LIST_EACH (dependency, plan->properties->dependencies->list) {
        if (dependency->is_lax && column_set_is_subset(dependency->from, determined) &&
            column_set_is_subset(dependency->from, not_null))
            return true;
    }
    return false;
}

static Status is_unique_among(Arena *arena, const Plan *plan, ColumnSet columns, ColumnSet not_null,
                              bool *is_unique) {
    const Dependencies *dependencies = plan->properties->dependencies;
    TRY(close_over(arena, dependencies, not_null, false, &columns));
    *is_unique = dependencies->has_key ? column_set_is_subset(dependencies->key, columns)
                                       : has_lax_key(plan, columns, not_null);
    return STATUS_OK;
}

Status plan_is_unique_on(Arena *arena, const Plan *plan, ColumnSet columns, bool *is_unique) {
    TRY(derive_dependencies(arena, plan));
    return is_unique_among(arena, plan, columns, plan->properties->not_null, is_unique);
}

Status plan_matches_at_most_once(Arena *arena, const Plan *side, ExpressionList conditions,
                                 bool *is_once) {
    TRY(derive_dependencies(arena, side));
    ColumnSet fixed = {0}, not_null = side->properties->not_null;
    LIST_EACH (condition, conditions) {
        const Expression *inside, *outside;
        if (!condition_split_match(*condition, side->properties->output, &inside, &outside))
            continue;
        // Widening an integer keeps different values different.
        if (inside->kind == EXPRESSION_CAST && type_is_integer(inside->type) &&
            type_is_integer(inside->children.items[0]->type))
            inside = inside->children.items[0];
        if (inside->kind != EXPRESSION_COLUMN) continue;
        TRY(column_set_add(arena, &fixed, inside->column.id));
        TRY(condition_add_not_null(arena, *condition, &not_null));
    }
    return is_unique_among(arena, side, fixed, not_null, is_once);
}

// Trying each column against all the others is quadratic, which very long lists cannot afford.
enum { MOST_REDUCED_COLUMNS = 200 };

Status plan_reduce_columns(Arena *arena, const Plan *plan, ColumnSet kept, ColumnList *columns) {
    if (columns->count > MOST_REDUCED_COLUMNS) return STATUS_OK;
    ColumnSet remaining = {0};
    TRY(column_set_add_list(arena, &remaining, *columns));
    for (uint32_t i = columns->count; i-- > 0;) {
        ColumnId id = columns->items[i].id;
        if (column_set_contains(kept, id)) continue;
        TRY(context_check_interrupt(arena->context));
        ColumnSet others = remaining;
        TRY(column_set_remove(arena, &others, id));
        ColumnSet determined = others;
        TRY(plan_add_determined(arena, plan, &determined));
        if (column_set_contains(determined, id)) remaining = others;
    }
    ColumnList reduced = {0};
    LIST_EACH (column, *columns) {
        if (column_set_contains(remaining, column->id)) TRY(LIST_APPEND(arena, &reduced, *column));
    }
    *columns = reduced;
    return STATUS_OK;
}

Status plan_find_key(Arena *arena, const Plan *plan, ColumnList *key, bool *is_found) {
    TRY(plan_derive(arena, plan));
    TRY(plan_is_unique_on(arena, plan, plan->properties->output, is_found));
    *key = plan->columns;
    return *is_found ? plan_reduce_columns(arena, plan, (ColumnSet){0}, key) : STATUS_OK;
}

Status plan_reduce_order(Arena *arena, const Plan *plan, SortKeyList *order) {
    if (order->count == 0) return STATUS_OK;
    ColumnSet determined = {0};
    SortKeyList reduced = {0};
    LIST_EACH (key, *order) {
        if (reduced.count <= MOST_REDUCED_COLUMNS)
            TRY(plan_add_determined(arena, plan, &determined));
        if (column_set_contains(determined, key->column.id)) continue;
        TRY(column_set_add(arena, &determined, key->column.id));
        TRY(LIST_APPEND(arena, &reduced, *key));
    }
    *order = reduced;
    return STATUS_OK;
}
