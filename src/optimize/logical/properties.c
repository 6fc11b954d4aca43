#include "optimize/optimizer.h"

typedef struct {
    const ScanNode *scan;
    bool is_complete;
} Translation;

static Status translate_column(Arena *arena, const Expression **expression, void *state) {
    Translation *translation = state;
    if ((*expression)->kind != EXPRESSION_COLUMN) return STATUS_OK;
    const Column *column =
        scan_find_position(translation->scan, (*expression)->column.id - stored_column_id(0));
    translation->is_complete &= column != NULL;
    return column ? ALLOCATED(*expression = expression_column(arena, *column)) : STATUS_OK;
}

Status scan_translate(Arena *arena, const ScanNode *scan, const Expression **expression) {
    Translation translation = {scan, true};
    TRY(expression_rewrite(arena, expression, translate_column, &translation));
    if (!translation.is_complete) *expression = NULL;
    return STATUS_OK;
}

static uint64_t multiply_rows(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? ROWS_UNBOUNDED : product;
}

static uint64_t add_rows(uint64_t a, uint64_t b) {
    return a > ROWS_UNBOUNDED - b ? ROWS_UNBOUNDED : a + b;
}

static Status add_not_null(Arena *arena, ExpressionList conditions, LogicalProperties *result) {
    LIST_EACH (condition, conditions)
        TRY(condition_add_not_null(arena, *condition, &result->not_null));
    return STATUS_OK;
}

static Status derive_assignments(Arena *arena, AssignmentList assignments,
                                 LogicalProperties *result) {
    ColumnCollector not_null = {0};
    LIST_EACH (assignment, assignments) {
        if (assignment_is_passing(assignment)) continue;
        if (expression_is_never_null(assignment->expression, result->not_null))
            TRY(column_collector_add(arena, &not_null, assignment->column.id));
    }
    return column_set_unite(arena, &result->not_null, column_collector_finish(&not_null));
}

static Status add_declared_not_null(Arena *arena, const ScanNode *scan, ColumnSet *not_null) {
    for (uint32_t i = 0; i < scan->read.count; i++) {
        uint32_t position = scan->positions.items[i];
        if (position >= scan->relation->columns.count ||
            scan->relation->columns.items[position].is_not_null)
            TRY(column_set_add(arena, not_null, scan->read.items[i].id));
    }
    return STATUS_OK;
}

static Status derive_values(Arena *arena, const ValuesNode *values, LogicalProperties *result) {
    result->max_rows = values->row_count;
    result->has_a_row = values->row_count > 0;
    uint32_t width = values->defined.count;
    for (uint32_t column = 0; column < width; column++) {
        uint32_t row = 0;
        while (row < values->row_count &&
               expression_is_never_null(values->cells.items[(size_t)row * width + column],
                                        (ColumnSet){0}))
            row++;
        if (row == values->row_count)
            TRY(column_set_add(arena, &result->not_null, values->defined.items[column].id));
    }
    return STATUS_OK;
}

static Status derive_join(Arena *arena, const Plan *plan, LogicalProperties *result) {
    const JoinNode *join = &plan->join;
    const LogicalProperties *left = plan_left(plan)->properties;
    const LogicalProperties *right = plan_right(plan)->properties;
    result->base_table = NULL;
    result->join_depth = left->join_depth + right->join_depth;
    result->has_lateral_join |= join->is_lateral;
    switch (join->kind) {
    case JOIN_INNER:
        result->max_rows = multiply_rows(left->max_rows, right->max_rows);
        result->has_a_row &= right->has_a_row && join->conditions.count == 0;
        TRY(column_set_unite(arena, &result->not_null, right->not_null));
        TRY(column_set_unite(arena, &result->padded, right->padded));
        return add_not_null(arena, join->conditions, result);
    case JOIN_LEFT:
        result->max_rows = multiply_rows(left->max_rows, MAX(right->max_rows, 1));
        return column_set_unite(arena, &result->padded, right->output);
    case JOIN_FULL:
        result->max_rows = add_rows(multiply_rows(left->max_rows, right->max_rows),
                                    add_rows(left->max_rows, right->max_rows));
        result->not_null = (ColumnSet){0};
        result->padded = result->output;
        return STATUS_OK;
    case JOIN_SEMI: result->has_a_row = false; return add_not_null(arena, join->conditions, result);
    case JOIN_ANTI: result->has_a_row = false; return STATUS_OK;
    case JOIN_MARK:
        return join->mark_test ? STATUS_OK
                               : column_set_add(arena, &result->not_null, join->mark.id);
    }
    return STATUS_OK;
}

static Status derive_union(Arena *arena, const Plan *plan, LogicalProperties *result) {
    const UnionNode *node = &plan->union_all;
    result->not_null = result->padded = (ColumnSet){0};
    result->base_table = NULL;
    result->join_depth = 1;
    result->max_rows = 0;
    LIST_EACH (input, plan->inputs)
        result->max_rows = add_rows(result->max_rows, (*input)->properties->max_rows);
    for (uint32_t column = 0; column < node->defined.count; column++) {
        bool is_not_null = true;
        for (uint32_t i = 0; i < plan->inputs.count && is_not_null; i++) {
            is_not_null = column_set_contains(plan->inputs.items[i]->properties->not_null,
                                              node->sources.items[i].items[column].id);
        }
        if (is_not_null)
            TRY(column_set_add(arena, &result->not_null, node->defined.items[column].id));
    }
    if (plan->kind == PLAN_UNION) return STATUS_OK;
    result->max_rows = ROWS_UNBOUNDED;
    return column_set_remove(arena, &result->consumed, node->cte);
}

static bool is_count(const Expression *expression) {
    return expression && expression->kind == EXPRESSION_CONSTANT && !expression->constant.is_null &&
           expression->constant.int64 >= 0;
}

bool limit_reads_at_most(const LimitNode *limit, uint64_t *count) {
    if (!is_count(limit->count) || limit->keeps_ties || (limit->offset && !is_count(limit->offset)))
        return false;
    *count = (uint64_t)limit->count->constant.int64 +
             (limit->offset ? (uint64_t)limit->offset->constant.int64 : 0);
    return true;
}

static void derive_limit(const LimitNode *limit, LogicalProperties *result) {
    const Expression *count = limit->count;
    bool is_known = is_count(count);
    if (is_known && !limit->keeps_ties)
        result->max_rows = MIN(result->max_rows, (uint64_t)count->constant.int64);
    result->has_a_row &= !limit->offset && (!count || (is_known && count->constant.int64 > 0));
    result->base_table = NULL;
}

static void forget_row_count(LogicalProperties *result) {
    result->max_rows = ROWS_UNBOUNDED;
    result->has_a_row = false;
    result->base_table = NULL;
}

// `result` starts as a copy of what the first input has, or of what a With's second one has.
static Status derive_by_kind(Arena *arena, const Plan *plan, LogicalProperties *result) {
    switch (plan->kind) {
    case PLAN_SCAN:
        result->base_table = plan->scan.relation;
        result->partitioned_count = plan->scan.relation->kind == RELATION_PARTITIONED;
        TRY(add_declared_not_null(arena, &plan->scan, &result->not_null));
        return add_not_null(arena, plan->scan.filters, result);
    case PLAN_FUNCTION_SCAN:
        // A source with no arguments is a system view.
        result->needs_connection = plan->function_scan.source->arguments.count == 0;
        return STATUS_OK;
    case PLAN_VALUES: return derive_values(arena, &plan->values, result);
    case PLAN_FILTER:
        result->has_a_row = false;
        return add_not_null(arena, plan->conditions, result);
    case PLAN_PROJECT: return derive_assignments(arena, plan->assignments, result);
    case PLAN_JOIN: return derive_join(arena, plan, result);
    case PLAN_AGGREGATE:
        if (plan->aggregate.keys.count == 0) {
            result->max_rows = plan->aggregate.is_partial ? ROWS_UNBOUNDED : 1;
            result->has_a_row = true;
            result->not_null = (ColumnSet){0};
        }
        result->base_table = NULL;
        return derive_assignments(arena, plan->aggregate.aggregates, result);
    case PLAN_WINDOW: result->base_table = NULL; return STATUS_OK;
    case PLAN_LIMIT: derive_limit(&plan->limit, result); return STATUS_OK;
    case PLAN_UNION:
    case PLAN_RECURSIVE: return derive_union(arena, plan, result);
    case PLAN_WITH: return column_set_remove(arena, &result->consumed, plan->with.cte);
    case PLAN_CONSUMER: return column_set_add(arena, &result->consumed, plan->consumer.cte);
    case PLAN_MODIFY:
        result->writes = true;
        result->volatility = VOLATILITY_VOLATILE;
        result->has_a_row = false;
        return STATUS_OK;
    default: forget_row_count(result); return STATUS_OK;
    }
}

typedef struct {
    ColumnCollector used, defined;
    Volatility volatility;
    bool needs_connection;
} OwnColumns;

static Status note_expression(Arena *arena, const Expression **expression, void *state) {
    OwnColumns *own = state;
    if ((*expression)->kind == EXPRESSION_CONSTANT) return STATUS_OK;
    Volatility volatility = expression_volatility(*expression);
    own->volatility = MAX(own->volatility, volatility);
    if (volatility != VOLATILITY_IMMUTABLE)
        own->needs_connection |= expression_needs_one_thread(*expression);
    return expression_collect_columns(arena, *expression, &own->used);
}

static Status note_used(Arena *arena, Column *column, void *state) {
    return column_collector_add(arena, &((OwnColumns *)state)->used, column->id);
}

static Status note_defined(Arena *arena, Column *column, void *state) {
    return column_collector_add(arena, &((OwnColumns *)state)->defined, column->id);
}

static Status derive_references(Arena *arena, const Plan *plan, LogicalProperties *result) {
    OwnColumns own = {0};
    TRY(plan_visit_node(plan,
                        &(NodeVisitor){arena, &own, note_expression, note_used, note_defined}));
    ColumnSet used = column_collector_finish(&own.used);
    TRY(column_set_subtract(arena, &used, column_collector_finish(&own.defined)));
    result->volatility = own.volatility;
    result->needs_connection = own.needs_connection;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        const LogicalProperties *input = plan->inputs.items[i]->properties;
        // A union reads only its inputs, and one with many would pay for each of them here.
        if (plan->kind == PLAN_UNION) used = (ColumnSet){0};
        TRY(column_set_subtract(arena, &used, input->output));
        TRY(column_set_unite(arena, &result->outer, input->outer));
        TRY(column_set_unite(arena, &result->consumed, input->consumed));
        result->volatility = MAX(result->volatility, input->volatility);
        result->has_lateral_join |= input->has_lateral_join;
        result->writes |= input->writes;
        result->needs_connection |= input->needs_connection;
        result->partitioned_count += input->partitioned_count;
    }
    if (plan->kind == PLAN_JOIN && plan->join.is_lateral)
        TRY(column_set_subtract(arena, &result->outer, plan_left(plan)->properties->output));
    return column_set_unite(arena, &result->outer, used);
}

static Status derive_output(Arena *arena, const Plan *plan, ColumnSet *output) {
    if (plan->kind != PLAN_JOIN || plan->join.kind > JOIN_FULL)
        return column_set_add_list(arena, output, plan->columns);
    *output = plan_left(plan)->properties->output;
    return column_set_unite(arena, output, plan_right(plan)->properties->output);
}

Status plan_derive_properties(Arena *arena, const Plan *plan) {
    TRY(context_check_stack(arena->context));
    LIST_EACH (input, plan->inputs) TRY(plan_derive(arena, *input));
    LogicalProperties *result;
    TRY(ARENA_NEW(arena, result, 1));
    result->max_rows = ROWS_UNBOUNDED;
    result->join_depth = 1;
    if (plan->inputs.count > 0) {
        const LogicalProperties *input = plan->inputs.items[plan->kind == PLAN_WITH]->properties;
        result->not_null = input->not_null;
        result->padded = input->padded;
        result->max_rows = input->max_rows;
        result->has_a_row = input->has_a_row;
        result->join_depth = input->join_depth;
        result->base_table = input->base_table;
    }
    TRY(derive_output(arena, plan, &result->output));
    TRY(derive_references(arena, plan, result));
    TRY(derive_by_kind(arena, plan, result));
    ((Plan *)plan)->properties = result;
    return STATUS_OK;
}

const Plan *plan_find_grouping(const Plan *plan, ColumnId key) {
    while (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT) plan = plan_input(plan);
    return plan->kind == PLAN_AGGREGATE && column_list_find(plan->aggregate.keys, key) >= 0 ? plan
                                                                                            : NULL;
}
