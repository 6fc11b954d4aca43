// General decorrelation, after Neumann and Kemper's "Unnesting Arbitrary Queries". The domain is
// the distinct outer values. It is joined in where the subquery's correlation ends, each node above
// treats its columns as one more key, and the result is joined back on them.
#include "optimize/normalize/first_rows.h"
#include "optimize/normalize/join_rules.h"

// A CTE that depends on the outer values, and so carries the domain's columns to its consumers.
typedef struct {
    uint32_t cte;
    ColumnList columns;
} Carrier;

typedef struct {
    Optimizer *optimizer;
    Arena *arena;
    ColumnList outer;
    ColumnSet outer_set;
    uint32_t cte; // The left input's.
    LIST(Carrier) carriers;
    ColumnSet carrier_set;
} Domain;

// A plan, and its own copies of the outer columns.
typedef struct {
    const Plan *plan;
    ColumnList columns;
} Keyed;

static Status push_domain(Domain *domain, const Plan *plan, Keyed *keyed);

// A consumer that reads a domain has this very string as its name.
static const char domain_name[] = "outer values";

static const Plan *consume(Arena *arena, uint32_t cte, const char *name, ColumnList shared,
                           ColumnList defined) {
    ConsumerNode consumer = {.cte = cte, .name = name, .defined = defined};
    LIST_EACH (column, shared) {
        if (LIST_APPEND(arena, &consumer.sources, column->id) != STATUS_OK) return NULL;
    }
    return plan_new(arena, (Plan){.kind = PLAN_CONSUMER, .consumer = consumer});
}

// The first carrier is the left input itself.
static Status read_domain(Domain *domain, Keyed *keyed) {
    Arena *arena = domain->arena;
    TRY(query_new_columns(domain->optimizer->query, domain->outer, &keyed->columns));
    const Plan *rows =
        consume(arena, domain->cte, domain_name, domain->carriers.items[0].columns, keyed->columns);
    return ALLOCATED(keyed->plan =
                         plan_aggregate(arena, rows, keyed->columns, (AssignmentList){0}));
}

static bool depends(const Domain *domain, const Plan *plan) {
    return column_set_overlaps(plan->properties->outer, domain->outer_set) ||
           column_set_overlaps(plan->properties->consumed, domain->carrier_set);
}

static Status match_columns(Arena *arena, ColumnList a, ColumnList b, ExpressionList *conditions) {
    for (uint32_t i = 0; i < a.count; i++) {
        const Expression *same =
            comparison_of_columns(arena, COMPARE_NOT_DISTINCT, a.items[i], b.items[i]);
        TRY(ALLOCATED(same));
        TRY(LIST_APPEND(arena, conditions, same));
    }
    return STATUS_OK;
}

// Gives a copy of one node that reads `columns` in place of the outer ones.
static Status localize(Domain *domain, const Plan *plan, ColumnList columns, Plan *fields) {
    AssignmentList renames = {0};
    TRY(assignment_rename(domain->arena, &renames, domain->outer, columns));
    TRY(plan_substitute_node(domain->arena, &plan, renames));
    *fields = *plan;
    return STATUS_OK;
}

static Status finish(Domain *domain, const Plan *fields, Keyed *keyed) {
    return ALLOCATED(keyed->plan = plan_over(domain->arena, fields, keyed->plan));
}

static Status push_into_aggregate(Domain *domain, Plan *fields, Keyed *keyed) {
    Arena *arena = domain->arena;
    bool is_ungrouped = fields->aggregate.keys.count == 0;
    TRY(LIST_EXTEND(arena, &fields->aggregate.keys, keyed->columns));
    if (!is_ungrouped) return finish(domain, fields, keyed);
    AssignmentList repairs = {0};
    ExpressionList conditions = {0};
    Keyed all;
    TRY(aggregate_repair_empty(domain->optimizer, &fields->aggregate.aggregates, &repairs));
    TRY(finish(domain, fields, keyed));
    TRY(read_domain(domain, &all));
    TRY(match_columns(arena, all.columns, keyed->columns, &conditions));
    const Plan *joined = plan_join(arena, JOIN_LEFT, all.plan, keyed->plan, conditions);
    *keyed = (Keyed){plan_extend(arena, joined, repairs), all.columns};
    return ALLOCATED(keyed->plan);
}

static Status number_rows(Optimizer *optimizer, const Plan **plan, WindowNode window,
                          const char *function, Column *number) {
    Arena *arena = optimizer->arena;
    WindowCall call = {.call = expression_call(arena, function, (ExpressionList){0}),
                       .frame = {FRAME_ROWS, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_CURRENT_ROW}}};
    TRY(ALLOCATED(call.call));
    *number = call.column = query_new_column(optimizer->query, call.call->type, function);
    TRY(LIST_APPEND(arena, &window.calls, call));
    *plan = plan_new(arena, (Plan){.kind = PLAN_WINDOW, .inputs = PLANS(*plan), .window = window});
    return ALLOCATED(*plan);
}

// A NULL count or offset is none.
static Status push_into_limit(Domain *domain, const LimitNode *limit, Keyed *keyed) {
    Arena *arena = domain->arena;
    if (!limit->count && !limit->offset) {
        Plan ordered = {.kind = PLAN_LIMIT, .limit = *limit};
        return finish(domain, &ordered, keyed);
    }
    WindowNode window = {.partition = keyed->columns, .order = limit->order};
    Column number, rank;
    TRY(number_rows(domain->optimizer, &keyed->plan, window, "row_number", &number));
    rank = number;
    if (limit->keeps_ties) TRY(number_rows(domain->optimizer, &keyed->plan, window, "rank", &rank));
    const Expression *place = expression_column(arena, rank);
    ExpressionList conditions = {0};
    if (limit->offset) {
        const Expression *skipped =
            expression_coalesce(arena, EXPRESSIONS(limit->offset, expression_bigint(arena, 0)));
        place = expression_call(arena, "-", EXPRESSIONS(place, skipped));
        TRY(LIST_APPEND(
            arena, &conditions,
            comparison_new(arena, COMPARE_GREATER, expression_column(arena, number), skipped)));
    }
    if (limit->count) {
        const Expression *most = expression_coalesce(
            arena, EXPRESSIONS(limit->count, expression_bigint(arena, INT64_MAX)));
        TRY(LIST_APPEND(arena, &conditions,
                        comparison_new(arena, COMPARE_LESS_EQUAL, place, most)));
    }
    LIST_EACH (condition, conditions) TRY(ALLOCATED(*condition));
    TRY(fold_conjuncts(domain->optimizer, &conditions));
    Plan ordered = {.kind = PLAN_LIMIT, .limit.order = limit->order};
    keyed->plan = plan_filter(arena, keyed->plan, conditions);
    return limit->order.count > 0 ? finish(domain, &ordered, keyed) : ALLOCATED(keyed->plan);
}

static Status look_up_for_domain(Domain *domain, const ScanNode *lookup, Keyed *keyed) {
    TRY(read_domain(domain, keyed));
    Plan fields = {.kind = PLAN_INDEX_JOIN, .inputs = PLANS(keyed->plan), .join.lookup = lookup};
    TRY(localize(domain, &fields, keyed->columns, &fields));
    return finish(domain, &fields, keyed);
}

static Status push_into_unary(Domain *domain, const Plan *plan, Keyed *keyed) {
    Arena *arena = domain->arena;
    Plan fields;
    const ScanNode *lookup;
    TRY(find_first_rows(domain->optimizer, plan, &lookup));
    TRY(lookup ? look_up_for_domain(domain, lookup, keyed)
               : push_domain(domain, plan_input(plan), keyed));
    TRY(localize(domain, plan, keyed->columns, &fields));
    if (lookup && plan->kind == PLAN_LIMIT && !fields.limit.offset) fields.limit.count = NULL;
    switch (plan->kind) {
    case PLAN_PROJECT: TRY(assignment_pass(arena, &fields.assignments, keyed->columns)); break;
    case PLAN_WINDOW:
    case PLAN_PATTERN: TRY(LIST_EXTEND(arena, &fields.window.partition, keyed->columns)); break;
    case PLAN_AGGREGATE: return push_into_aggregate(domain, &fields, keyed);
    case PLAN_LIMIT: return push_into_limit(domain, &fields.limit, keyed);
    default: break;
    }
    return finish(domain, &fields, keyed);
}

static Status merge_full_join_keys(Domain *domain, ColumnList right, Keyed *keyed) {
    Arena *arena = domain->arena;
    AssignmentList merged = {0};
    TRY(LIST_UNSHARE(arena, &keyed->columns));
    for (uint32_t i = 0; i < right.count; i++) {
        Column *column = &keyed->columns.items[i];
        const Expression *either =
            expression_coalesce(arena, EXPRESSIONS(expression_column(arena, *column),
                                                   expression_column(arena, right.items[i])));
        TRY(assignment_add(domain->optimizer->query, &merged, either, column->name, column));
    }
    return ALLOCATED(keyed->plan = plan_extend(arena, keyed->plan, merged));
}

static bool reads_carried_rows(const Plan *plan, void *state) {
    const Domain *domain = state;
    return plan->kind == PLAN_CONSUMER && plan->consumer.name != domain_name &&
           column_set_contains(domain->carrier_set, plan->consumer.cte);
}

// A nested subquery that reads only its own parent can run once for the parent's values under all
// the outer ones together. Running it for each would multiply the work at every level of nesting.
static bool is_shared_by_outer_values(Domain *domain, const Plan *join) {
    const Plan *right = plan_right(join);
    return !column_set_overlaps(right->properties->outer, domain->outer_set) &&
           right->properties->volatility != VOLATILITY_VOLATILE &&
           !plan_find(right, reads_carried_rows, domain) &&
           plan_find(plan_left(join), reads_carried_rows, domain);
}

// The left input carries the outer values, so the right one can read them there. It then meets only
// the combinations that the left has, where a domain of its own would multiply all its rows.
static Status correlate_with_left(Domain *domain, const Plan *plan, Keyed *keyed) {
    Arena *arena = domain->arena;
    const Plan *right = plan_right(plan);
    AssignmentList renames = {0};
    Plan fields;
    TRY(push_domain(domain, plan_left(plan), keyed));
    TRY(localize(domain, plan, keyed->columns, &fields));
    TRY(assignment_rename(arena, &renames, domain->outer, keyed->columns));
    TRY(plan_substitute(arena, &right, renames));
    fields.join.is_lateral = true;
    return ALLOCATED(keyed->plan = join_rebuild(arena, fields.join, keyed->plan, right));
}

static bool can_correlate_with_left(const Domain *domain, const Plan *join) {
    const LogicalProperties *right = plan_right(join)->properties;
    return join->join.kind != JOIN_FULL && right->volatility != VOLATILITY_VOLATILE &&
           !column_set_overlaps(right->consumed, domain->carrier_set) &&
           !domain->optimizer->settings->is_view_definition;
}

static Status push_into_join(Domain *domain, const Plan *plan, Keyed *keyed) {
    Keyed left = {plan_left(plan)}, right = {plan_right(plan)};
    JoinKind kind = plan->join.kind;
    bool in_right = kind == JOIN_FULL ||
                    (depends(domain, right.plan) && !is_shared_by_outer_values(domain, plan));
    bool in_left = kind != JOIN_INNER || !in_right || depends(domain, left.plan);
    if (in_left && in_right && can_correlate_with_left(domain, plan) &&
        optimizer_fires(domain->optimizer, "correlate_with_left"))
        return correlate_with_left(domain, plan, keyed);
    if (in_left) TRY(push_domain(domain, plan_left(plan), &left));
    if (in_right) TRY(push_domain(domain, plan_right(plan), &right));
    keyed->columns = in_left ? left.columns : right.columns;
    Plan fields;
    TRY(localize(domain, plan, keyed->columns, &fields));
    if (in_left && in_right)
        TRY(match_columns(domain->arena, left.columns, right.columns, &fields.join.conditions));
    TRY(ALLOCATED(keyed->plan = join_rebuild(domain->arena, fields.join, left.plan, right.plan)));
    return kind == JOIN_FULL ? merge_full_join_keys(domain, right.columns, keyed) : STATUS_OK;
}

static Status add_carrier(Domain *domain, uint32_t cte, ColumnList columns) {
    TRY(column_set_add(domain->arena, &domain->carrier_set, cte));
    return LIST_APPEND(domain->arena, &domain->carriers, (Carrier){cte, columns});
}

static Status push_into_union(Domain *domain, const Plan *plan, Keyed *keyed) {
    Arena *arena = domain->arena;
    Plan fields = *plan;
    TRY(query_new_columns(domain->optimizer->query, domain->outer, &keyed->columns));
    TRY(LIST_EXTEND(arena, &fields.union_all.defined, keyed->columns));
    if (plan->kind == PLAN_RECURSIVE) TRY(add_carrier(domain, plan->union_all.cte, keyed->columns));
    TRY(LIST_UNSHARE(arena, &fields.inputs));
    TRY(LIST_UNSHARE(arena, &fields.union_all.sources));
    for (uint32_t i = 0; i < fields.inputs.count; i++) {
        Keyed arm;
        TRY(push_domain(domain, fields.inputs.items[i], &arm));
        fields.inputs.items[i] = arm.plan;
        TRY(LIST_EXTEND(arena, &fields.union_all.sources.items[i], arm.columns));
    }
    return ALLOCATED(keyed->plan = plan_new(arena, fields));
}

static Status push_into_with(Domain *domain, const Plan *plan, Keyed *keyed) {
    Plan fields = *plan;
    Keyed producer = {plan_left(plan)};
    if (depends(domain, producer.plan)) {
        TRY(push_domain(domain, plan_left(plan), &producer));
        TRY(LIST_EXTEND(domain->arena, &fields.with.shared, producer.columns));
        TRY(add_carrier(domain, plan->with.cte, producer.columns));
    }
    TRY(push_domain(domain, plan_right(plan), keyed));
    return ALLOCATED(keyed->plan =
                         plan_over_both(domain->arena, &fields, producer.plan, keyed->plan));
}

static Status push_into_consumer(Domain *domain, const Plan *plan, Keyed *keyed) {
    Arena *arena = domain->arena;
    Plan fields = *plan;
    const Carrier *carrier = domain->carriers.items;
    while (carrier->cte != plan->consumer.cte) carrier++;
    TRY(query_new_columns(domain->optimizer->query, domain->outer, &keyed->columns));
    TRY(LIST_EXTEND(arena, &fields.consumer.defined, keyed->columns));
    LIST_EACH (column, carrier->columns)
        TRY(LIST_APPEND(arena, &fields.consumer.sources, column->id));
    return ALLOCATED(keyed->plan = plan_new(arena, fields));
}

// Each outer value meets the numbers of the rows, and picks that row's cells.
static Status push_into_values(Domain *domain, const Plan *plan, Keyed *keyed) {
    Arena *arena = domain->arena;
    Plan fields;
    TRY(read_domain(domain, keyed));
    TRY(localize(domain, plan, keyed->columns, &fields));
    const ValuesNode *values = &fields.values;
    ValuesNode numbers = {.row_count = values->row_count};
    Column number = query_new_column(domain->optimizer->query, type_of(TYPE_BIGINT), "row");
    TRY(LIST_APPEND(arena, &numbers.defined, number));
    TRY(LIST_NEW(arena, &numbers.cells, values->row_count));
    for (uint32_t row = 0; row < values->row_count; row++)
        TRY(ALLOCATED(numbers.cells.items[row] = expression_bigint(arena, row)));
    AssignmentList picked = {0};
    for (uint32_t column = 0; column < values->defined.count; column++) {
        ExpressionList arms = {0};
        for (uint32_t row = 0; row < values->row_count; row++) {
            if (row + 1 < values->row_count) {
                TRY(LIST_APPEND(arena, &arms,
                                comparison_new(arena, COMPARE_EQUAL,
                                               expression_column(arena, number),
                                               numbers.cells.items[row])));
            }
            TRY(LIST_APPEND(arena, &arms,
                            values->cells.items[(size_t)row * values->defined.count + column]));
        }
        const Expression *cell = arms.count == 1 ? arms.items[0] : expression_case(arena, arms);
        TRY(ALLOCATED(cell));
        TRY(LIST_APPEND(arena, &picked, (Assignment){values->defined.items[column], cell}));
    }
    const Plan *rows = plan_new(arena, (Plan){.kind = PLAN_VALUES, .values = numbers});
    rows = plan_join(arena, JOIN_INNER, keyed->plan, rows, (ExpressionList){0});
    return ALLOCATED(keyed->plan = plan_extend(arena, rows, picked));
}

static Status push_domain(Domain *domain, const Plan *plan, Keyed *keyed) {
    TRY(optimizer_check(domain->optimizer));
    if (!depends(domain, plan)) {
        TRY(read_domain(domain, keyed));
        return ALLOCATED(keyed->plan = plan_join(domain->arena, JOIN_INNER, keyed->plan, plan,
                                                 (ExpressionList){0}));
    }
    switch (plan->kind) {
    case PLAN_JOIN: return push_into_join(domain, plan, keyed);
    case PLAN_UNION:
    case PLAN_RECURSIVE: return push_into_union(domain, plan, keyed);
    case PLAN_WITH: return push_into_with(domain, plan, keyed);
    case PLAN_CONSUMER: return push_into_consumer(domain, plan, keyed);
    case PLAN_VALUES: return push_into_values(domain, plan, keyed);
    default: return push_into_unary(domain, plan, keyed);
    }
}

// The input that the column comes from, if a condition on it can be tested there. Else -1.
static int32_t find_source_input(const Plan *plan, ColumnId id) {
    bool can_pass =
        plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE ||
        (plan->kind == PLAN_WINDOW && column_list_find(plan->window.partition, id) >= 0) ||
        (plan->kind == PLAN_JOIN && plan->join.kind != JOIN_FULL);
    if (!can_pass) return -1;
    if (column_set_contains(plan_input(plan)->properties->output, id)) return 0;
    return plan->kind == PLAN_JOIN && plan->join.kind == JOIN_INNER ? 1 : -1;
}

// Tests a condition on one column where the column's rows come from, or else leaves the plan.
static Status sink_to_source(Optimizer *optimizer, const Expression *condition, ColumnId id,
                             const Plan **plan) {
    Arena *arena = optimizer->arena;
    const Plan *node = *plan;
    TRY(optimizer_check(optimizer));
    if (node->inputs.count == 0) return ALLOCATED(*plan = plan_where(arena, node, condition));
    if (node->kind == PLAN_FILTER && plan_input(node)->inputs.count == 0) {
        ExpressionList conditions = node->conditions;
        TRY(LIST_APPEND(arena, &conditions, condition));
        return ALLOCATED(*plan = plan_filter(arena, plan_input(node), conditions));
    }
    int32_t side = find_source_input(node, id);
    if (side < 0) return STATUS_OK;
    PlanList inputs = node->inputs;
    TRY(LIST_UNSHARE(arena, &inputs));
    TRY(sink_to_source(optimizer, condition, id, &inputs.items[side]));
    if (inputs.items[side] == node->inputs.items[side]) return STATUS_OK;
    return ALLOCATED(*plan = plan_with_inputs(arena, node, inputs));
}

// The join's equalities become part of the correlation, where they keep each outer value from
// meeting rows that it cannot match.
static Status correlate_join_keys(Optimizer *optimizer, const Plan *plan, const Plan **right) {
    if (optimizer->settings->is_view_definition ||
        (*right)->properties->volatility == VOLATILITY_VOLATILE)
        return STATUS_OK;
    LIST_EACH (condition, plan->join.conditions) {
        const Expression *inside, *outside;
        if (!condition_split_match(*condition, (*right)->properties->output, &inside, &outside) ||
            inside->kind != EXPRESSION_COLUMN || expression_can_fail(outside) ||
            !expression_reads_only(outside, plan_left(plan)->properties->output))
            continue;
        const Plan *narrowed = *right;
        TRY(sink_to_source(optimizer, *condition, inside->column.id, &narrowed));
        if (narrowed != *right && optimizer_fires(optimizer, "correlate_join_keys"))
            *right = narrowed;
        TRY(plan_derive(optimizer->arena, *right));
    }
    return STATUS_OK;
}

Status decorrelate_through_domain(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    if (!optimizer->uses_domains) return STATUS_OK;
    Arena *arena = optimizer->arena;
    const Plan *left = plan_left(plan), *right = plan_right(plan);
    TRY(correlate_join_keys(optimizer, plan, &right));
    Domain domain = {.optimizer = optimizer, .arena = arena, .cte = ++optimizer->query->last_cte};
    LIST_EACH (column, left->columns) {
        if (column_set_contains(right->properties->outer, column->id))
            TRY(LIST_APPEND(arena, &domain.outer, *column));
    }
    // A volatile subquery runs once for each row, and not for each value.
    if (right->properties->volatility == VOLATILITY_VOLATILE) {
        Column number;
        TRY(number_rows(optimizer, &left, (WindowNode){0}, "row_number", &number));
        TRY(LIST_APPEND(arena, &domain.outer, number));
    }
    TRY(column_set_add_list(arena, &domain.outer_set, domain.outer));

    // The left input moves into a CTE under new ids, and a consumer takes over the old ones.
    const Plan *producer = left;
    ColumnList sources = {0};
    TRY(plan_copy(optimizer->query, &producer));
    LIST_EACH (column, domain.outer) {
        TRY(LIST_APPEND(arena, &sources,
                        producer->columns.items[column_list_find(left->columns, column->id)]));
    }
    TRY(LIST_APPEND(arena, &domain.carriers, (Carrier){domain.cte, sources}));

    Keyed keyed;
    JoinNode join = plan->join;
    join.is_lateral = false;
    TRY(push_domain(&domain, right, &keyed));
    TRY(match_columns(arena, domain.outer, keyed.columns, &join.conditions));
    const Plan *body = join_rebuild(
        arena, join, consume(arena, domain.cte, "outer", producer->columns, left->columns),
        keyed.plan);
    WithNode with = {.cte = domain.cte, .name = "outer", .shared = producer->columns};
    *rewritten =
        plan_new(arena, (Plan){.kind = PLAN_WITH, .inputs = PLANS(producer, body), .with = with});
    return ALLOCATED(*rewritten);
}
