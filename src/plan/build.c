#include "plan/build.h"

static Status add_assigned(Arena *arena, ColumnList *columns, AssignmentList assignments) {
    LIST_EACH (assignment, assignments) TRY(LIST_APPEND(arena, columns, assignment->column));
    return STATUS_OK;
}

static Status find_join_columns(Arena *arena, const Plan *plan, ColumnList *columns) {
    const JoinNode *join = &plan->join;
    *columns = plan->inputs.items[0]->columns;
    if (join->kind == JOIN_MARK) return LIST_APPEND(arena, columns, join->mark);
    if (join->kind == JOIN_SEMI || join->kind == JOIN_ANTI) return STATUS_OK;
    return LIST_EXTEND(arena, columns,
                       join->lookup ? join->lookup->read : plan->inputs.items[1]->columns);
}

static Status find_window_columns(Arena *arena, const Plan *plan, ColumnList *columns) {
    const WindowNode *window = &plan->window;
    if (window->trace.lookahead.id) {
        *columns = plan->inputs.items[0]->columns;
        TRY(LIST_APPEND(arena, columns, window->trace.lookahead));
        return LIST_APPEND(arena, columns, window->trace.match_count);
    }
    *columns = window->emits_one_row_per_match ? window->partition : plan->inputs.items[0]->columns;
    LIST_EACH (call, window->calls) TRY(LIST_APPEND(arena, columns, call->column));
    return add_assigned(arena, columns, window->measures);
}

static Status find_expand_columns(Arena *arena, const Plan *plan, ColumnList *columns) {
    *columns = plan->inputs.items[0]->columns;
    LIST_EACH (call, plan->expand.calls) TRY(LIST_EXTEND(arena, columns, call->defined));
    return plan->expand.ordinality.id ? LIST_APPEND(arena, columns, plan->expand.ordinality)
                                      : STATUS_OK;
}

static Status find_columns(Arena *arena, const Plan *plan, ColumnList *columns) {
    *columns = (ColumnList){0};
    switch (plan->kind) {
    case PLAN_SCAN:
    case PLAN_INDEX_SCAN: *columns = plan->scan.read; return STATUS_OK;
    case PLAN_FUNCTION_SCAN: *columns = plan->function_scan.defined; return STATUS_OK;
    case PLAN_VALUES: *columns = plan->values.defined; return STATUS_OK;
    case PLAN_UNION:
    case PLAN_RECURSIVE: *columns = plan->union_all.defined; return STATUS_OK;
    case PLAN_CONSUMER: *columns = plan->consumer.defined; return STATUS_OK;
    case PLAN_REDUCED: *columns = plan->reduced.columns; return STATUS_OK;
    case PLAN_WITH:
    case PLAN_REDUCER:
        *columns = plan->inputs.items[plan->inputs.count - 1]->columns;
        return STATUS_OK;
    case PLAN_PROJECT: return add_assigned(arena, columns, plan->assignments);
    case PLAN_EXPAND: return find_expand_columns(arena, plan, columns);
    case PLAN_WINDOW:
    case PLAN_PATTERN: return find_window_columns(arena, plan, columns);
    case PLAN_JOIN:
    case PLAN_INDEX_JOIN:
    case PLAN_HASH_JOIN:
    case PLAN_MERGE_JOIN:
    case PLAN_NESTED_LOOP: return find_join_columns(arena, plan, columns);
    case PLAN_AGGREGATE:
    case PLAN_HASH_AGGREGATE:
    case PLAN_STREAM_AGGREGATE:
        *columns = plan->aggregate.keys;
        return add_assigned(arena, columns, plan->aggregate.aggregates);
    case PLAN_MODIFY:
        if (plan->modify.is_silent) return STATUS_OK;
        *columns = plan->inputs.items[0]->columns;
        return LIST_EXTEND(arena, columns, plan->modify.written);
    default: *columns = plan->inputs.items[0]->columns; return STATUS_OK;
    }
}

Plan *plan_new(Arena *arena, Plan fields) {
    LIST_EACH (input, fields.inputs) {
        if (!*input) return NULL;
    }
    fields.properties = NULL;
    if (fields.inputs.count > 0 && LIST_UNSHARE(arena, &fields.inputs) != STATUS_OK) return NULL;
    Plan *plan = arena_copy(arena, &fields, sizeof fields);
    return plan && find_columns(arena, &fields, &plan->columns) == STATUS_OK ? plan : NULL;
}

const Plan *plan_with_inputs(Arena *arena, const Plan *plan, PlanList inputs) {
    if (!plan) return NULL;
    Plan fields = *plan;
    fields.inputs = inputs;
    return plan_new(arena, fields);
}

static Column new_scan_column(Query *query, const Relation *relation, uint32_t position) {
    switch (position) {
    case POSITION_ROW_ID: return query_new_column(query, type_of(TYPE_BIGINT), "row_id");
    case POSITION_WEIGHT: return query_new_column(query, type_of(TYPE_BIGINT), "weight");
    case POSITION_PARTITION: return query_new_column(query, type_of(TYPE_INTEGER), "partition");
    default: break;
    }
    const ColumnDefinition *definition = &relation->columns.items[position];
    return query_new_column(query, definition->type, definition->name);
}

const Plan *plan_scan(Query *query, const Relation *relation, const char *alias, NumberList extra) {
    ScanNode scan = {.relation = relation, .alias = alias};
    uint32_t own_count = relation->columns.count, count = own_count + extra.count;
    if (LIST_NEW(query->arena, &scan.read, count) != STATUS_OK) return NULL;
    if (LIST_NEW(query->arena, &scan.positions, count) != STATUS_OK) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        scan.positions.items[i] = i < own_count ? i : extra.items[i - own_count];
        scan.read.items[i] = new_scan_column(query, relation, scan.positions.items[i]);
    }
    return plan_new(query->arena, (Plan){.kind = PLAN_SCAN, .scan = scan});
}

const Plan *plan_empty(Arena *arena, ColumnList columns) {
    return plan_new(arena, (Plan){.kind = PLAN_VALUES, .values = {.defined = columns}});
}

const Plan *plan_one_row(Arena *arena) {
    return plan_new(arena, (Plan){.kind = PLAN_VALUES, .values = {.row_count = 1}});
}

const Plan *plan_filter(Arena *arena, const Plan *input, ExpressionList conditions) {
    if (conditions.count == 0) return input;
    return plan_new(arena,
                    (Plan){.kind = PLAN_FILTER, .inputs = PLANS(input), .conditions = conditions});
}

const Plan *plan_where(Arena *arena, const Plan *input, const Expression *condition) {
    ExpressionList conditions = {0};
    if (!condition || expression_add_conjuncts(arena, condition, &conditions) != STATUS_OK)
        return NULL;
    return plan_filter(arena, input, conditions);
}

const Plan *plan_project(Arena *arena, const Plan *input, AssignmentList assignments) {
    return plan_new(
        arena, (Plan){.kind = PLAN_PROJECT, .inputs = PLANS(input), .assignments = assignments});
}

const Plan *plan_keep(Arena *arena, const Plan *input, ColumnList columns) {
    AssignmentList assignments = {0};
    if (assignment_pass(arena, &assignments, columns) != STATUS_OK) return NULL;
    return plan_project(arena, input, assignments);
}

const Plan *plan_extend(Arena *arena, const Plan *input, AssignmentList assignments) {
    if (!input || assignments.count == 0) return input;
    AssignmentList all = {0};
    if (assignment_pass(arena, &all, input->columns) != STATUS_OK) return NULL;
    if (LIST_EXTEND(arena, &all, assignments) != STATUS_OK) return NULL;
    return plan_project(arena, input, all);
}

const Plan *plan_join(Arena *arena, JoinKind kind, const Plan *left, const Plan *right,
                      ExpressionList conditions) {
    JoinNode join = {.kind = kind, .conditions = conditions};
    return plan_new(arena, (Plan){.kind = PLAN_JOIN, .inputs = PLANS(left, right), .join = join});
}

const Plan *plan_aggregate(Arena *arena, const Plan *input, ColumnList keys,
                           AssignmentList aggregates) {
    AggregateNode aggregate = {.keys = keys, .aggregates = aggregates};
    return plan_new(arena,
                    (Plan){.kind = PLAN_AGGREGATE, .inputs = PLANS(input), .aggregate = aggregate});
}

const Plan *plan_first_rows(Arena *arena, const Plan *input, SortKeyList order, int64_t count) {
    LimitNode limit = {order, expression_bigint(arena, count)};
    if (!limit.count) return NULL;
    return plan_new(arena, (Plan){.kind = PLAN_LIMIT, .inputs = PLANS(input), .limit = limit});
}

const Plan *plan_union(Arena *arena, ColumnList defined, PlanList inputs) {
    UnionNode node = {.defined = defined};
    LIST_EACH (input, inputs) {
        if (!*input || LIST_APPEND(arena, &node.sources, (*input)->columns) != STATUS_OK)
            return NULL;
    }
    return plan_new(arena, (Plan){.kind = PLAN_UNION, .inputs = inputs, .union_all = node});
}

Status assignment_add(Query *query, AssignmentList *assignments, const Expression *expression,
                      const char *name, Column *column) {
    TRY(ALLOCATED(expression));
    *column = query_new_column(query, expression->type, name);
    return LIST_APPEND(query->arena, assignments, (Assignment){*column, expression});
}

Status assignment_rename(Arena *arena, AssignmentList *assignments, ColumnList targets,
                         ColumnList sources) {
    for (uint32_t i = 0; i < targets.count; i++) {
        const Expression *reference = expression_column(arena, sources.items[i]);
        TRY(ALLOCATED(reference));
        TRY(LIST_APPEND(arena, assignments, (Assignment){targets.items[i], reference}));
    }
    return STATUS_OK;
}

Status assignment_pass(Arena *arena, AssignmentList *assignments, ColumnList columns) {
    return assignment_rename(arena, assignments, columns, columns);
}

Status query_new_columns(Query *query, ColumnList models, ColumnList *columns) {
    TRY(LIST_NEW(query->arena, columns, models.count));
    for (uint32_t i = 0; i < models.count; i++) {
        columns->items[i] = query_new_column(query, models.items[i].type, models.items[i].name);
    }
    return STATUS_OK;
}

const Column *scan_find_position(const ScanNode *scan, uint32_t position) {
    for (uint32_t i = 0; i < scan->positions.count; i++) {
        if (scan->positions.items[i] == position) return &scan->read.items[i];
    }
    return NULL;
}
