#include "optimize/reducer/sizes.h"

#include "optimize/estimate/estimate.h"

// In about nanoseconds for each row. Strings that repeat are tested once for each dictionary entry.
static const double packed_filter_cost = 0.15, text_filter_cost = 3;
static const double value_output_cost = 1.5, string_output_cost = 12;
// Roughly where a key set stops being a bitmap.
static const double most_bits_per_key = 128, free_bits = 1 << 26;

static Status estimate_stored_column(Optimizer *optimizer, const ScanNode *scan, Column column,
                                     ColumnEstimate *estimate) {
    const Expression *expression = expression_column(optimizer->arena, column);
    TRY(ALLOCATED(expression));
    return estimate_expression(optimizer, (ColumnSource){scan}, expression, estimate);
}

// The cheapest filter sees every row, and the others see fewer.
static Status cost_filters(Optimizer *optimizer, const ScanNode *scan, MemberSize *size) {
    double least = 0, total = 0;
    LIST_EACH (filter, scan->filters) {
        const Expression *subject = expression_only_column(*filter);
        double cost = subject ? packed_filter_cost : 4 * packed_filter_cost;
        if (subject && type_is_string(subject->type)) {
            ColumnEstimate column;
            TRY(estimate_stored_column(optimizer, scan, subject->column, &column));
            cost += text_filter_cost * MIN(1, 4 * column.distinct / size->stored_rows);
        }
        least = total > 0 ? MIN(least, cost) : cost;
        total += cost;
    }
    size->filter_cost = least + (total - least) / 2;
    return STATUS_OK;
}

static Status measure_key(Optimizer *optimizer, const Member *member, uint32_t class,
                          MemberSize *size) {
    Column key = member->keys[class];
    ColumnEstimate estimate;
    TRY(member->is_scan ? estimate_stored_column(optimizer, &member->plan->scan, key, &estimate)
                        : estimate_column(optimizer, member->plan, key.id, &estimate));
    size->distinct[class] = estimate.domain;
    if (estimate.domain >= size->stored_rows) size->unique_classes |= bit(class);
    bool is_sparse = estimate.high - estimate.low > most_bits_per_key * estimate.domain + free_bits;
    if (type_physical(key.type) > PHYSICAL_INT64 || is_sparse) size->hashed_classes |= bit(class);
    return STATUS_OK;
}

Status member_measure(Optimizer *optimizer, const ReducerGraph *graph, const Member *member,
                      MemberSize *size) {
    *size = (MemberSize){member->stored_rows, .filter_cost = -1};
    TRY(estimate_rows(optimizer, member->plan, &size->rows));
    TRY(ARENA_NEW(optimizer->arena, size->distinct, graph->class_count));
    BITS_EACH (class, member->classes) TRY(measure_key(optimizer, member, class, size));
    LIST_EACH (column, member->read)
        size->output_cost += type_is_string(column->type) ? string_output_cost : value_output_cost;
    return member->is_scan ? cost_filters(optimizer, &member->plan->scan, size) : STATUS_OK;
}
