// view/definition.c: binds a view's query, and makes sure that the same data always gives the same
// rows. Maintenance and `freshet check` both start from here, so they agree on ties and rounding.
#include "view/circuit.h"
#include "view/stage/primitives.h"

static Status refuse(Arena *arena, Position position, const char *what, const char *name) {
    error_at(arena_error(arena), position, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "%s %s cannot be used in a materialized view", what, name);
    return error_hint(
        arena_error(arena),
        "A view's rows must follow from its tables alone. Store the value in a table, or "
        "apply the function when you read the view.");
}

static WalkStep find_unrepeatable(const Expression *expression, void *found) {
    const Function *function = expression->function;
    if (!function || (function->volatility != VOLATILITY_VOLATILE && !function->reads_session))
        return WALK_CONTINUE;
    *(const Expression **)found = expression;
    return WALK_STOP;
}

static const char *const clock_functions[] = {
    "now",
    "current_timestamp",
    "transaction_timestamp",
    "statement_timestamp",
    "localtimestamp",
    "current_date",
};

static Status replace_clock(Arena *arena, const Expression **expression, void *reads_clock) {
    const Expression *call = *expression;
    for (size_t i = 0; call->kind == EXPRESSION_CALL && i < COUNT_OF(clock_functions); i++) {
        if (!name_equal(call->function->name, clock_functions[i])) continue;
        *(bool *)reads_clock = true;
        return ALLOCATED(
            *expression = convert(arena, expression_parameter(arena, type_of(TYPE_TIMESTAMPTZ), 0),
                                  call->type));
    }
    return STATUS_OK;
}

static Status replace_clocks(Arena *arena, const Expression **expression, void *reads_clock) {
    return expression_rewrite(arena, expression, replace_clock, reads_clock);
}

static Status check_expression(Arena *arena, const Expression **expression, void *state) {
    const Expression *found = NULL;
    if (!expression_walk(*expression, find_unrepeatable, &found)) return STATUS_OK;
    return refuse(arena, found->position, "function", found->function->name);
}

static Status check_node(Arena *arena, const Plan *plan) {
    if (plan->kind == PLAN_FUNCTION_SCAN &&
        plan->function_scan.source->function != &series_table_function) {
        return refuse(arena, 0, "source", plan->function_scan.source->function->name);
    }
    if (plan->kind == PLAN_SCAN && plan->scan.relation->is_temporary) {
        return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "materialized views must not use temporary tables or views");
    }
    return plan_visit_node(plan, &(NodeVisitor){arena, .expression = check_expression});
}

static Status check_tree(Arena *arena, const Plan *plan) {
    TRY(context_check_stack(arena->context));
    LIST_EACH (input, plan->inputs) TRY(check_tree(arena, *input));
    return check_node(arena, plan);
}

// Ties break by the input's key, or else by all its other columns. Rows that still tie are alike.
static Status find_tie_order(Query *query, Plan *node, ColumnList partition, SortKeyList order,
                             SortKeyList *ties) {
    Arena *arena = query->arena;
    const Plan **input = node->inputs.items;
    ColumnList settled = partition, candidates;
    bool has_key;
    LIST_EACH (key, order) TRY(LIST_APPEND(arena, &settled, key->column));
    TRY(plan_derive(arena, *input));
    TRY(plan_find_key(arena, *input, &candidates, &has_key));
    if (!has_key) candidates = (*input)->columns;
    if (!has_key) TRY(add_exact_key(query, input, &candidates));
    LIST_EACH (column, candidates) {
        if (column_list_find(settled, column->id) < 0)
            TRY(LIST_APPEND(arena, ties, (SortKey){*column}));
    }
    return STATUS_OK;
}

static Status order_by_arguments(Arena *arena, const Expression **call) {
    Expression fields = **call;
    if (!fields.function->aggregate->is_order_sensitive) return STATUS_OK;
    uint32_t arguments = fields.aggregate.argument_count, given = fields.aggregate.order_count;
    ExpressionList children = {.items = fields.children.items, .count = arguments + given};
    Direction *directions;
    TRY(ARENA_NEW(arena, directions, given + arguments));
    copy_bytes(directions, fields.aggregate.directions, given * sizeof *directions);
    for (uint32_t i = 0; i < arguments; i++) {
        if (children.items[i]->kind == EXPRESSION_CONSTANT) continue;
        TRY(LIST_APPEND(arena, &children, children.items[i]));
        fields.aggregate.order_count++;
    }
    if (fields.aggregate.has_filter)
        TRY(LIST_APPEND(arena, &children, fields.children.items[arguments + given]));
    fields.children = children;
    fields.aggregate.directions = directions;
    return ALLOCATED(*call = expression_new(arena, fields));
}

static Status settle_node(Query *query, const ViewRecord *record, Plan node, const Plan **settled) {
    Arena *arena = query->arena;
    const Plan *input = node.inputs.count ? node.inputs.items[0] : NULL;
    if (node.kind == PLAN_LIMIT && !node.limit.count && !node.limit.offset)
        return ALLOCATED(*settled = input);
    if (node.kind == PLAN_LIMIT && !node.limit.keeps_ties) {
        TRY(find_tie_order(query, &node, (ColumnList){0}, node.limit.order, &node.limit.order));
    } else if (node.kind == PLAN_WINDOW || node.kind == PLAN_PATTERN) {
        TRY(find_tie_order(query, &node, node.window.partition, node.window.order,
                           &node.window.tie_order));
        node.window.holds_open_matches = node.window.pattern && record->holds_open_matches;
        if (!node.window.pattern) return reduce_window_sums(query, &node, settled);
    } else if (node.kind == PLAN_AGGREGATE) {
        TRY(LIST_UNSHARE(arena, &node.aggregate.aggregates));
        LIST_EACH (aggregate, node.aggregate.aggregates)
            TRY(order_by_arguments(arena, &aggregate->expression));
        return reduce_to_primitives(query, &node, settled);
    }
    return ALLOCATED(*settled = plan_new(arena, node));
}

static Status settle_tree(Query *query, const ViewRecord *record, const Plan **plan) {
    TRY(context_check_stack(query->arena->context));
    Plan node = **plan;
    TRY(LIST_UNSHARE(query->arena, &node.inputs));
    LIST_EACH (input, node.inputs) TRY(settle_tree(query, record, input));
    return settle_node(query, record, node, plan);
}

Status definition_prepare(const ViewWork *work, Query *query, const Relation *view,
                          const ViewRecord *record, Definition *definition) {
    BindEnvironment binding = work->binding;
    binding.query = query;
    binding.search_path = view->search_path;
    binding.defined_at = view->defined_at;
    binding.dependencies = (NumberList){0};
    BoundStatement bound;
    TRY(bind_query_text(&binding, view->query_sql, &bound));
    bool reads_clock = false;
    TRY(plan_rewrite_tree(&bound.root.plan,
                          &(NodeVisitor){query->arena, &reads_clock, replace_clocks}));
    TRY(check_tree(query->arena, bound.root.plan));
    bound.root.order = (SortKeyList){0};
    TRY(optimize_normalize(query, &(OptimizerSettings){.is_view_definition = true}, &bound.root));
    TRY(settle_tree(query, record, &bound.root.plan));
    *definition = (Definition){bound.root.plan, bound.root.columns, bound.names,
                               binding.dependencies, reads_clock};
    return STATUS_OK;
}
