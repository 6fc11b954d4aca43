// Follows a column down to where it is defined, to learn about its values.
#include <math.h>

#include "optimize/estimate/estimate.h"

// With no statistics, each value is taken to stand in so many rows.
enum { ASSUMED_REPEATS = 10, ASSUMED_DISTINCT = 200 };

typedef struct KnownColumn {
    const Relation *relation;
    uint32_t position;
    ColumnEstimate estimate;
} KnownColumn;

static ColumnEstimate guess(double distinct) {
    return (ColumnEstimate){rows_clamp(distinct), rows_clamp(distinct), .is_guess = true};
}

bool estimate_position(Type type, const Value *value, double *position) {
    if (value->is_null) return false;
    Physical physical = type_physical(type);
    if (physical > PHYSICAL_DOUBLE) return false;
    *position = physical == PHYSICAL_FLOAT    ? value->float32
                : physical == PHYSICAL_DOUBLE ? value->float64
                                              : (double)integer_load(physical, value);
    return isfinite(*position);
}

static bool is_unique_column(const Relation *relation, uint32_t position) {
    LIST_EACH (index, relation->indexes) {
        const IndexLayout *layout = &index->layout;
        if (layout->is_unique && !layout->predicate && layout->keys.count == 1 &&
            expression_is_column(layout->keys.items[0].expression, stored_column_id(position)))
            return true;
    }
    return false;
}

static void add_part(ColumnEstimate *whole, ColumnEstimate part, bool is_first) {
    if (is_first) {
        *whole = part;
        return;
    }
    bool is_apart = part.low > whole->high || part.high < whole->low;
    whole->distinct =
        is_apart ? whole->distinct + part.distinct : MAX(whole->distinct, part.distinct);
    whole->domain = is_apart ? whole->domain + part.domain : MAX(whole->domain, part.domain);
    whole->null_fraction = (whole->null_fraction + part.null_fraction) / 2;
    whole->low = MIN(whole->low, part.low);
    whole->high = MAX(whole->high, part.high);
}

// Leaves `distinct` zero if there are no rows to learn from.
static Status summarize(Optimizer *optimizer, const Relation *relation, uint32_t position,
                        ColumnEstimate *result) {
    Type type = relation->columns.items[position].type;
    RelationList leaves;
    TRY(catalog_leaves(optimizer->arena, optimizer->query->catalog, relation, &leaves));
    LIST_EACH (leaf, leaves) {
        if (!(*leaf)->table || table_row_count((*leaf)->table) == 0) continue;
        ColumnSummary summary;
        TRY(table_summarize(optimizer->arena, (*leaf)->table, position, &summary));
        double distinct = rows_clamp(summary.distinct_count);
        ColumnEstimate part = {distinct, distinct, summary.null_fraction};
        if (!estimate_position(type, &summary.minimum, &part.low) ||
            !estimate_position(type, &summary.maximum, &part.high))
            part.low = part.high = 0;
        add_part(result, part, result->distinct == 0);
    }
    return STATUS_OK;
}

static Status estimate_stored(Optimizer *optimizer, const ScanNode *scan, ColumnId id,
                              ColumnEstimate *result) {
    const Relation *relation = scan->relation;
    double rows = estimate_table_rows(optimizer, scan);
    int32_t at = column_list_find(scan->read, id);
    *result = guess(rows);
    if (at < 0 || scan->positions.items[at] >= relation->columns.count) return STATUS_OK;
    uint32_t position = scan->positions.items[at];
    if (scan->time == SCAN_CHANGES) return STATUS_OK;
    LIST_EACH (known, optimizer->summaries) {
        if (known->relation != relation || known->position != position) continue;
        *result = known->estimate;
        return STATUS_OK;
    }
    *result = (ColumnEstimate){0};
    if (!optimizer->settings->assumes_large_tables)
        TRY(summarize(optimizer, relation, position, result));
    if (result->distinct == 0) result->distinct = rows_clamp(rows / ASSUMED_REPEATS);
    if (is_unique_column(relation, position)) result->distinct = rows * (1 - result->null_fraction);
    result->domain = result->distinct = rows_clamp(MIN(result->distinct, rows));
    return LIST_APPEND(optimizer->arena, &optimizer->summaries,
                       (KnownColumn){relation, position, *result});
}

// Filters on the column itself narrow its domain. The others drop rows at random.
static Status apply_filters(Optimizer *optimizer, ColumnSource source, ExpressionList filters,
                            ColumnId id, double rows_before, double rows_after,
                            ColumnEstimate *result) {
    ExpressionList own = {0};
    LIST_EACH (filter, filters) {
        const Expression *subject = expression_only_column(*filter);
        if (subject && subject->column.id == id) TRY(LIST_APPEND(optimizer->arena, &own, *filter));
    }
    if (own.count > 0) {
        double share;
        TRY(estimate_selectivity(optimizer, source, own, &share));
        rows_before *= share;
        share = MIN(1, share / MAX(1 - result->null_fraction, 1e-9));
        result->domain = rows_clamp(result->domain * share);
        result->distinct = rows_clamp(result->distinct * share);
        result->null_fraction = 0;
    }
    if (rows_after < rows_before)
        result->distinct *= 1 - pow(1 - rows_after / rows_before, rows_before / result->distinct);
    return STATUS_OK;
}

// A sum or a count seldom exceeds what a group of twice the average size can come to.
static Status trace_total(Optimizer *optimizer, const Plan *plan, const Expression *call,
                          ColumnEstimate *result) {
    bool counts = expression_is_call_of(call, "count");
    if (!counts && !expression_is_call_of(call, "sum")) return STATUS_OK;
    double rows, groups;
    ColumnEstimate term = {.high = 1};
    TRY(estimate_rows(optimizer, plan_input(plan), &rows));
    TRY(estimate_rows(optimizer, plan, &groups));
    if (!counts)
        TRY(estimate_expression(optimizer, (ColumnSource){.plans = plan->inputs},
                                call->children.items[0], &term));
    if (term.low < 0 || term.low >= term.high) return STATUS_OK;
    result->low = term.low;
    result->high = (counts ? 2 : term.low + term.high) * rows / groups;
    if (counts) result->distinct = result->domain = MIN(result->distinct, 2 * result->high);
    return STATUS_OK;
}

static Status trace_assigned(Optimizer *optimizer, const Plan *plan, AssignmentList assignments,
                             ColumnId id, ColumnEstimate *result) {
    LIST_EACH (assignment, assignments) {
        if (assignment->column.id != id) continue;
        const Expression *value = assignment->expression;
        if (value->kind == EXPRESSION_AGGREGATE) {
            if (!value->function->aggregate->ignores_duplicates || value->children.count == 0)
                return trace_total(optimizer, plan, value, result);
            value = value->children.items[0];
        }
        return estimate_expression(optimizer, (ColumnSource){.plans = plan->inputs}, value, result);
    }
    return STATUS_OK;
}

static Status trace_union(Optimizer *optimizer, const Plan *plan, ColumnId id,
                          ColumnEstimate *result) {
    enum { MOST_ARMS_TRACED = 16 };
    int32_t at = column_list_find(plan->columns, id);
    for (uint32_t i = 0; i < MIN(plan->inputs.count, MOST_ARMS_TRACED); i++) {
        ColumnEstimate part;
        TRY(estimate_column(optimizer, plan->inputs.items[i],
                            plan->union_all.sources.items[i].items[at].id, &part));
        add_part(result, part, i == 0);
    }
    return STATUS_OK;
}

static const Plan *input_with(PlanList inputs, ColumnId id) {
    LIST_EACH (input, inputs) {
        if (column_set_contains((*input)->properties->output, id)) return *input;
    }
    return NULL;
}

// Leaves the result alone if it learns nothing.
static Status trace(Optimizer *optimizer, const Plan *plan, ColumnId id, double rows,
                    ColumnEstimate *result) {
    const Plan *input = input_with(plan->inputs, id);
    // The joins of one region have no estimates of their own, because their order is open.
    while (input && plan->kind == PLAN_JOIN && input->kind == PLAN_JOIN)
        input = input_with(input->inputs, id);
    if (input) TRY(estimate_column(optimizer, input, id, result));
    switch (plan->kind) {
    case PLAN_SCAN:
        TRY(estimate_stored(optimizer, &plan->scan, id, result));
        return apply_filters(optimizer, (ColumnSource){&plan->scan}, plan->scan.filters, id,
                             estimate_table_rows(optimizer, &plan->scan), rows, result);
    case PLAN_FILTER: {
        double before;
        TRY(estimate_rows(optimizer, plan_input(plan), &before));
        return apply_filters(optimizer, (ColumnSource){.plans = plan->inputs}, plan->conditions, id,
                             before, rows, result);
    }
    case PLAN_PROJECT:
        return input ? STATUS_OK : trace_assigned(optimizer, plan, plan->assignments, id, result);
    case PLAN_AGGREGATE:
        return trace_assigned(optimizer, plan, plan->aggregate.aggregates, id, result);
    case PLAN_REDUCED:
        // The leaves have thinned each other, so they draw from the same few values.
        TRY(estimate_column(optimizer, plan->reduced.origin, id, result));
        result->domain = MIN(result->domain, rows);
        return STATUS_OK;
    case PLAN_FUNCTION_SCAN:
        return estimate_source_values(optimizer, &plan->function_scan, id, result);
    case PLAN_UNION: return trace_union(optimizer, plan, id, result);
    case PLAN_CONSUMER: {
        const Plan *with = optimizer_producer(optimizer, plan->consumer.cte);
        if (!with || with->kind != PLAN_WITH) return STATUS_OK;
        return estimate_column(optimizer, plan_left(with),
                               plan->consumer.sources.items[column_list_find(plan->columns, id)],
                               result);
    }
    default: return STATUS_OK;
    }
}

static Status estimate_afresh(Optimizer *optimizer, const Plan *plan, ColumnId id,
                              ColumnEstimate *column) {
    double rows;
    TRY(optimizer_check(optimizer));
    TRY(estimate_rows(optimizer, plan, &rows));
    Searched *known = &plan->properties->search;
    LIST_EACH (statistics, known->statistics) {
        *column = statistics->estimate;
        if (statistics->id == id) return STATUS_OK;
    }
    *column = guess(rows);
    if (!column_set_contains(plan->properties->output, id)) return STATUS_OK;
    TRY(trace(optimizer, plan, id, rows, column));
    column->distinct = rows_clamp(MIN(column->distinct, rows));
    return LIST_APPEND(optimizer->arena, &known->statistics, (ColumnStatistics){id, *column});
}

typedef struct TracedColumn {
    const Plan *plan;
    ColumnId id;
    ColumnEstimate estimate;
} TracedColumn;

// Each of a join's conditions may ask, and the answer takes a look at all of a scan's filters.
Status estimate_column(Optimizer *optimizer, const Plan *plan, ColumnId id,
                       ColumnEstimate *column) {
    if (plan->kind != PLAN_FILTER && (plan->kind != PLAN_SCAN || plan->scan.filters.count == 0))
        return estimate_afresh(optimizer, plan, id, column);
    uint64_t hash = hash_integer((uintptr_t)plan ^ (uint64_t)id << 48);
    HASH_INDEX_EACH (search, &optimizer->traced_index, hash) {
        const TracedColumn *traced = &optimizer->traced.items[search.item];
        *column = traced->estimate;
        if (traced->plan == plan && traced->id == id) return STATUS_OK;
    }
    TRY(estimate_afresh(optimizer, plan, id, column));
    TRY(hash_index_add(optimizer->arena, &optimizer->traced_index, hash));
    return LIST_APPEND(optimizer->arena, &optimizer->traced, (TracedColumn){plan, id, *column});
}

static Status estimate_source_column(Optimizer *optimizer, ColumnSource source, ColumnId id,
                                     ColumnEstimate *estimate) {
    if (source.scan) return estimate_stored(optimizer, source.scan, id, estimate);
    LIST_EACH (plan, source.plans) TRY(plan_derive(optimizer->arena, *plan));
    const Plan *plan = input_with(source.plans, id);
    *estimate = guess(ASSUMED_DISTINCT);
    return plan ? estimate_column(optimizer, plan, id, estimate) : STATUS_OK;
}

// How many values a field of a date or a timestamp has, or zero if that is not known.
static double count_field_values(const Expression *call, ColumnEstimate moment) {
    static const struct {
        const char *name;
        double days, most;
    } fields[] = {{"year", 365, 1e4}, {"quarter", 91, 4}, {"month", 30, 12},     {"week", 7, 53},
                  {"day", 1, 31},     {"dow", 1, 7},      {"hour", 1.0 / 24, 24}};
    const Expression *field = call->children.items[0], *operand = call->children.items[1];
    if (field->kind != EXPRESSION_CONSTANT || field->constant.is_null || !type_is_text(field->type))
        return 0;
    while (operand->kind == EXPRESSION_CAST) operand = operand->children.items[0];
    double days = (moment.high - moment.low) / (operand->type.kind == TYPE_DATE ? 1 : 864e8);
    bool is_cyclic = !expression_is_call_of(call, "date_trunc");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!text_equal_ignoring_case(string_text(&field->constant.string), fields[i].name))
            continue;
        if (days <= 0) return is_cyclic ? fields[i].most : 0;
        return is_cyclic ? MIN(days / fields[i].days + 1, fields[i].most)
                         : days / fields[i].days + 1;
    }
    return 0;
}

// Some expressions have far fewer values than their operands. Zero for the others.
static double count_possible_values(const Expression *expression, ColumnEstimate operand) {
    if (expression->type.kind == TYPE_BOOLEAN) return 2;
    while (expression->kind == EXPRESSION_CAST) expression = expression->children.items[0];
    ExpressionList children = expression->children;
    if (expression->kind == EXPRESSION_CASE) {
        for (uint32_t i = 1; i < children.count; i += 2) {
            if (children.items[i]->kind != EXPRESSION_CONSTANT) return 0;
        }
        uint32_t count = children.count / 2 + 1;
        return children.items[children.count - 1]->kind == EXPRESSION_CONSTANT ? count : 0;
    }
    if (expression->kind != EXPRESSION_CALL || children.count != 2) return 0;
    if (expression_is_call_of(expression, "extract") ||
        expression_is_call_of(expression, "date_part") ||
        expression_is_call_of(expression, "date_trunc"))
        return count_field_values(expression, operand);
    double divisor;
    const Expression *last = children.items[1];
    if (!type_is_integer(expression->type) || last->kind != EXPRESSION_CONSTANT ||
        !estimate_position(last->type, &last->constant, &divisor) || divisor <= 0)
        return 0;
    if (expression_is_call_of(expression, "%")) return divisor;
    return expression_is_call_of(expression, "/") && operand.low < operand.high
               ? (operand.high - operand.low) / divisor + 1
               : 0;
}

// A function of columns has at most as many values as they have together.
Status estimate_expression(Optimizer *optimizer, ColumnSource source, const Expression *expression,
                           ColumnEstimate *estimate) {
    if (expression->kind == EXPRESSION_COLUMN)
        return estimate_source_column(optimizer, source, expression->column.id, estimate);
    ColumnSet columns = {0};
    TRY(expression_add_columns(optimizer->arena, expression, &columns));
    *estimate = (ColumnEstimate){1, 1};
    ColumnEstimate part = {0};
    for (ColumnId id = 0; (id = column_set_next(columns, id));) {
        TRY(estimate_source_column(optimizer, source, id, &part));
        estimate->distinct = MAX(estimate->distinct, part.distinct);
        estimate->domain = MAX(estimate->domain, part.domain);
        estimate->null_fraction = MAX(estimate->null_fraction, part.null_fraction);
        estimate->is_guess |= part.is_guess;
    }
    if (expression_is_volatile(expression)) *estimate = guess(MOST_ESTIMATED_ROWS);
    double most = count_possible_values(expression, part);
    if (most > 0 && most < estimate->domain)
        *estimate = (ColumnEstimate){MIN(most, estimate->distinct), most, estimate->null_fraction};
    return STATUS_OK;
}
