// Row counts and widths.
#include <math.h>

#include "optimize/join/graph.h"
#include "optimize/logical/pruning.h"

enum {
    EMPTY_TABLE_ROWS = 1000, // An empty table is about to be filled, and the plan may be kept.
    LARGE_TABLE_ROWS = 1000000,
    ASSUMED_ROUNDS = 10,
    ASSUMED_SET_SIZE = 10,
    STRING_WIDTH = 32,
};

const Plan *optimizer_producer(const Optimizer *optimizer, uint32_t cte) {
    return cte < optimizer->producers.count ? optimizer->producers.items[cte] : NULL;
}

Status optimizer_note_producer(Optimizer *optimizer, const Plan *plan) {
    if (plan->kind != PLAN_WITH && plan->kind != PLAN_RECURSIVE) return STATUS_OK;
    uint32_t cte = plan->kind == PLAN_WITH ? plan->with.cte : plan->union_all.cte;
    while (optimizer->producers.count <= cte)
        TRY(LIST_APPEND(optimizer->arena, &optimizer->producers, NULL));
    optimizer->producers.items[cte] = plan;
    return STATUS_OK;
}

static Status survey(Optimizer *optimizer, const Plan *plan, ColumnSet *used) {
    TRY(optimizer_check(optimizer));
    if (plan->kind == PLAN_SCAN)
        return expression_list_add_columns(optimizer->arena, plan->scan.filters,
                                           &optimizer->filter_only);
    TRY(optimizer_note_producer(optimizer, plan));
    LIST_EACH (input, plan->inputs) TRY(survey(optimizer, *input, used));
    return plan_add_used_columns(optimizer->arena, plan, used);
}

Status estimate_prepare(Optimizer *optimizer, const PlanRoot *root) {
    ColumnSet used = {0};
    TRY(root_add_columns(optimizer->arena, root, &used));
    TRY(survey(optimizer, root->plan, &used));
    return column_set_subtract(optimizer->arena, &optimizer->filter_only, used);
}

double estimate_width(const Optimizer *optimizer, ColumnList columns) {
    double width = 0;
    LIST_EACH (column, columns) {
        if (column_set_contains(optimizer->filter_only, column->id)) continue;
        width += type_is_string(column->type) ? STRING_WIDTH : type_width(column->type);
    }
    return width;
}

double estimate_table_rows(const Optimizer *optimizer, const ScanNode *scan) {
    if (scan->time == SCAN_CHANGES) return rows_clamp(optimizer->settings->change_count);
    double rows = (double)catalog_row_count(optimizer->query->catalog, scan->relation);
    if (optimizer->settings->assumes_large_tables) return MAX(rows, LARGE_TABLE_ROWS);
    return rows > 0 ? rows : EMPTY_TABLE_ROWS;
}

// Keys of one query are seldom independent, so each but the largest counts for less.
Status estimate_groups(Optimizer *optimizer, const Plan *plan, ColumnList keys, double *count) {
    double rows, product = 1, largest = 1;
    TRY(estimate_rows(optimizer, plan, &rows));
    if (keys.count > 1) TRY(plan_reduce_columns(optimizer->arena, plan, (ColumnSet){0}, &keys));
    LIST_EACH (key, keys) {
        ColumnEstimate column;
        TRY(estimate_column(optimizer, plan, key->id, &column));
        if (column.is_guess)
            column.distinct = MIN(column.distinct, rows_clamp(rows / ASSUMED_SET_SIZE));
        product = rows_clamp(product * column.distinct);
        largest = MAX(largest, column.distinct);
    }
    *count = MIN(rows, largest * pow(product / largest, 0.8));
    return STATUS_OK;
}

// A few of the partitions that are left stand for all of those.
static Status estimate_partitioned(Optimizer *optimizer, const Plan *plan, double *rows) {
    enum { MOST_SAMPLED_PARTITIONS = 8 };
    RelationList partitions;
    TRY(partitions_prune(optimizer, plan, &partitions));
    uint32_t stride = partitions.count / MOST_SAMPLED_PARTITIONS + 1, skipped = 0;
    double total = 0, tried = 0, kept = 0, share;
    ScanNode part = plan->scan;
    LIST_EACH (partition, partitions) {
        double count = (double)catalog_row_count(optimizer->query->catalog, *partition);
        total += count;
        if (count == 0 || skipped++ % stride != 0) continue;
        part.relation = *partition;
        TRY(estimate_scan_selectivity(optimizer, &part, part.filters, &share));
        tried += count;
        kept += count * share;
    }
    *rows = tried > 0 ? total * kept / tried : 0;
    return STATUS_OK;
}

static Status estimate_scan(Optimizer *optimizer, const Plan *plan, double *rows) {
    *rows = estimate_table_rows(optimizer, &plan->scan);
    if (plan->scan.filters.count == 0) return STATUS_OK;
    bool is_one_row = false;
    if (plan->scan.relation->indexes.count > 0)
        TRY(plan_is_unique_on(optimizer->arena, plan, (ColumnSet){0}, &is_one_row));
    if (!is_one_row && plan->scan.relation->kind == RELATION_PARTITIONED &&
        plan->scan.time != SCAN_CHANGES && !optimizer->settings->assumes_large_tables)
        return estimate_partitioned(optimizer, plan, rows);
    double share = 0;
    if (!is_one_row)
        TRY(estimate_scan_selectivity(optimizer, &plan->scan, plan->scan.filters, &share));
    *rows *= share;
    return STATUS_OK;
}

static Status estimate_fixed_join(Optimizer *optimizer, const Plan *plan, double *rows) {
    MatchEstimate matches;
    double right_rows;
    TRY(estimate_matches(optimizer, PLANS(plan_left(plan)), plan_right(plan), plan->join.conditions,
                         &matches));
    TRY(estimate_rows(optimizer, plan_right(plan), &right_rows));
    *rows *= join_rows_per_left_row(plan->join.kind, matches);
    if (plan->join.kind == JOIN_FULL) *rows = MAX(*rows, right_rows);
    return STATUS_OK;
}

static double limit_rows(const LimitNode *limit, double rows) {
    if (limit->offset && limit->offset->kind == EXPRESSION_CONSTANT)
        rows -= (double)limit->offset->constant.int64;
    if (!limit->count || expression_is_null_constant(limit->count)) return rows;
    if (limit->count->kind != EXPRESSION_CONSTANT) return MIN(rows / ASSUMED_SET_SIZE, 100);
    return MIN(rows, (double)limit->count->constant.int64);
}

// `*rows` comes as the first input's.
static Status estimate_by_kind(Optimizer *optimizer, const Plan *plan, double *rows) {
    double part;
    switch (plan->kind) {
    case PLAN_SCAN: return estimate_scan(optimizer, plan, rows);
    case PLAN_FUNCTION_SCAN: *rows = plan->function_scan.source->row_estimate; break;
    case PLAN_REDUCED: *rows = plan->reduced.rows; break;
    case PLAN_VALUES: *rows = plan->values.row_count; break;
    case PLAN_FILTER:
        TRY(estimate_filter_selectivity(optimizer, plan, &part));
        *rows *= part;
        break;
    case PLAN_EXPAND: *rows *= ASSUMED_SET_SIZE; break;
    case PLAN_PATTERN: *rows /= plan->window.emits_one_row_per_match ? ASSUMED_SET_SIZE : 1; break;
    case PLAN_LIMIT: *rows = limit_rows(&plan->limit, *rows); break;
    case PLAN_UNION:
    case PLAN_RECURSIVE:
        for (uint32_t i = 1; i < plan->inputs.count; i++) {
            TRY(estimate_rows(optimizer, plan->inputs.items[i], &part));
            *rows += plan->kind == PLAN_UNION ? part : part * ASSUMED_ROUNDS;
        }
        break;
    case PLAN_WITH: return estimate_rows(optimizer, plan_right(plan), rows);
    case PLAN_CONSUMER: {
        const Plan *producer = optimizer_producer(optimizer, plan->consumer.cte);
        return producer ? estimate_rows(optimizer, plan_left(producer), rows) : STATUS_OK;
    }
    case PLAN_JOIN: return estimate_fixed_join(optimizer, plan, rows);
    case PLAN_AGGREGATE:
        return estimate_groups(optimizer, plan_input(plan), plan->aggregate.keys, rows);
    default: break;
    }
    return STATUS_OK;
}

Status estimate_rows(Optimizer *optimizer, const Plan *plan, double *rows) {
    TRY(optimizer_adopt(optimizer, plan));
    LogicalProperties *properties = plan->properties;
    *rows = properties->search.rows;
    if (*rows > 0) return STATUS_OK;
    TRY(optimizer_check(optimizer));
    TRY(optimizer_note_producer(optimizer, plan));
    if (plan_is_join_region(plan)) {
        const JoinGraph *graph;
        TRY(join_graph_of(optimizer, plan, &graph));
        *rows = join_graph_rows(graph);
    } else {
        if (plan->inputs.count > 0) TRY(estimate_rows(optimizer, plan_input(plan), rows));
        TRY(estimate_by_kind(optimizer, plan, rows));
    }
    *rows = properties->search.rows = rows_clamp(MIN(*rows, (double)properties->max_rows));
    return STATUS_OK;
}
