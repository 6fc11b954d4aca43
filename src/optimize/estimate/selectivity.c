// The share of rows that conditions keep.
#include <math.h>

#include "optimize/estimate/estimate.h"
#include "optimize/logical/ranges.h"

static const double unknown_share = 0.25, inequality_share = 1.0 / 3, pattern_share = 0.05,
                    interval_share = 0.02;

static double range_share(Type type, const ValueRange *range, const ColumnEstimate *column) {
    if (range_is_point(type, range)) return 1 / column->distinct;
    if (!range->low && !range->high) return 1;
    double low = column->low, high = column->high;
    if (low >= high || (range->low && !estimate_position(type, range->low, &low)) ||
        (range->high && !estimate_position(type, range->high, &high)))
        return range->low && range->high ? interval_share : inequality_share;
    double covered = MIN(high, column->high) - MAX(low, column->low);
    return MAX(covered / (column->high - column->low), 1 / column->distinct);
}

// Whether the ranges hold every value but a few.
static bool lacks_only_points(Type type, RangeSet set) {
    const ValueRange *ranges = set.ranges.items;
    if (set.ranges.count == 0 || ranges[0].low || ranges[set.ranges.count - 1].high) return false;
    for (uint32_t i = 1; i < set.ranges.count; i++) {
        if (data_compare(type, ranges[i - 1].high, ranges[i].low) != 0) return false;
    }
    return true;
}

static Status share_of_ranges(Optimizer *optimizer, ColumnSource source, const Expression *subject,
                              RangeSet set, double *share) {
    ColumnEstimate column;
    TRY(estimate_expression(optimizer, source, subject, &column));
    if (column.is_guess) column.distinct = MIN(column.distinct, 1 / interval_share);
    double sum = 0;
    if (lacks_only_points(subject->type, set)) {
        sum = MAX(1 - (set.ranges.count - 1) / column.distinct, interval_share);
    } else {
        LIST_EACH (range, set.ranges) sum += range_share(subject->type, range, &column);
    }
    *share = MIN(sum, 1) * (1 - column.null_fraction);
    if (set.has_null) *share += MAX(column.null_fraction, 1e-3);
    return STATUS_OK;
}

static Status share_of_equality(Optimizer *optimizer, ColumnSource source, ExpressionList operands,
                                double *share) {
    ColumnEstimate a, b;
    TRY(estimate_expression(optimizer, source, operands.items[0], &a));
    TRY(estimate_expression(optimizer, source, operands.items[1], &b));
    *share = (1 - a.null_fraction) * (1 - b.null_fraction) / MAX(a.domain, b.domain);
    return STATUS_OK;
}

static Status share_of_condition(Optimizer *optimizer, ColumnSource source,
                                 const Expression *condition, double *share) {
    ExpressionList operands = condition->children;
    *share = unknown_share;
    switch (condition->kind) {
    case EXPRESSION_AND: return estimate_selectivity(optimizer, source, operands, share);
    case EXPRESSION_OR:
    case EXPRESSION_NOT: {
        double missed = 1;
        LIST_EACH (operand, operands) {
            TRY(estimate_selectivity(optimizer, source, (ExpressionList){operand, 1}, share));
            missed *= 1 - *share;
        }
        *share = condition->kind == EXPRESSION_OR ? 1 - missed : MAX(missed, interval_share);
        return STATUS_OK;
    }
    case EXPRESSION_IN:
        TRY(share_of_equality(optimizer, source, operands, share));
        *share *= operands.count - 1;
        return STATUS_OK;
    case EXPRESSION_COMPARE:
        *share = inequality_share;
        if (condition->comparison >= COMPARE_LESS && condition->comparison <= COMPARE_GREATER_EQUAL)
            return STATUS_OK;
        TRY(share_of_equality(optimizer, source, operands, share));
        if (!expression_is_match(condition)) *share = MAX(1 - *share, interval_share);
        return STATUS_OK;
    case EXPRESSION_CALL:
        if (condition->function->name[0] == '~') *share = pattern_share;
        if (condition->function->name[0] == '!') *share = 1 - pattern_share;
        return STATUS_OK;
    default: return STATUS_OK;
    }
}

typedef struct {
    const Expression *subject;
    ExpressionList conditions;
} Restriction;
typedef LIST(Restriction) RestrictionList;

static Status add_restriction(Arena *arena, RestrictionList *restrictions,
                              const Expression *subject, const Expression *condition) {
    LIST_EACH (known, *restrictions) {
        if (known->subject->column.id == subject->column.id)
            return LIST_APPEND(arena, &known->conditions, condition);
    }
    Restriction added = {subject};
    TRY(LIST_APPEND(arena, &added.conditions, condition));
    return LIST_APPEND(arena, restrictions, added);
}

// The two ends of an interval are far from independent, so each column's ranges are taken together.
Status estimate_selectivity(Optimizer *optimizer, ColumnSource source, ExpressionList conjuncts,
                            double *share) {
    Arena *arena = optimizer->arena;
    TRY(context_check_stack(arena->context));
    RestrictionList restrictions = {0};
    double product = 1, part;
    LIST_EACH (conjunct, conjuncts) {
        const Expression *subject = expression_only_column(*conjunct);
        RangeSet set = {0};
        if (subject) TRY(ranges_of_condition(arena, *conjunct, subject, &set));
        if (set.is_exact) {
            TRY(add_restriction(arena, &restrictions, subject, *conjunct));
        } else if (!expression_reads_no_column(*conjunct) || expression_is_volatile(*conjunct)) {
            TRY(share_of_condition(optimizer, source, *conjunct, &part));
            product *= MIN(part, 1);
        }
    }
    LIST_EACH (restriction, restrictions) {
        RangeSet set;
        TRY(ranges_of_conjuncts(arena, restriction->conditions, restriction->subject, &set));
        TRY(share_of_ranges(optimizer, source, restriction->subject, set, &part));
        product *= MIN(part, 1);
    }
    *share = MAX(product, 1 / MOST_ESTIMATED_ROWS);
    return STATUS_OK;
}

typedef struct {
    uint32_t tried, kept;
} Trial;

static Status count_kept(Arena *arena, ExpressionList conjuncts, ColumnList columns,
                         const Batch *sample, Trial *trial) {
    const Program *program;
    Row *rows;
    if (sample->row_count == 0) return STATUS_OK;
    TRY(program_compile(arena, conjuncts, columns, &program));
    TRY(ARENA_TAKE(arena, rows, sample->row_count + 16));
    TRY(program_select(program, &(Evaluation){arena}, sample, rows, &trial->kept));
    trial->tried = sample->row_count;
    return STATUS_OK;
}

static Status run_on_sample(Arena *arena, const ScanNode *scan, ExpressionList conjuncts,
                            Trial *trial) {
    ColumnSet read = {0};
    ColumnList columns = {0};
    NumberList positions = {0};
    TRY(expression_list_add_columns(arena, conjuncts, &read));
    for (uint32_t i = 0; i < scan->read.count; i++) {
        if (!column_set_contains(read, scan->read.items[i].id)) continue;
        if (scan->positions.items[i] >= scan->relation->columns.count) return STATUS_OK;
        TRY(LIST_APPEND(arena, &columns, scan->read.items[i]));
        TRY(LIST_APPEND(arena, &positions, scan->positions.items[i]));
    }
    Batch sample;
    TRY(table_sample(arena, scan->relation->table, positions, &sample));
    return count_kept(arena, conjuncts, columns, &sample, trial);
}

static Status try_on_sample(Arena *arena, const ScanNode *scan, ExpressionList conjuncts,
                            Trial *trial) {
    ArenaMark mark = arena_mark(arena);
    Status status = run_on_sample(arena, scan, conjuncts, trial);
    arena_rewind(arena, mark);
    return estimate_forgive_error(arena, status);
}

static bool can_try(const Expression *condition) {
    return !expression_find(condition, EXPRESSION_PARAMETER) &&
           !expression_is_volatile(condition) && !expression_needs_one_thread(condition) &&
           !expression_reads_no_column(condition);
}

Status estimate_scan_selectivity(Optimizer *optimizer, const ScanNode *scan,
                                 ExpressionList conjuncts, double *share) {
    enum { FEWEST_TRUSTED_ROWS = 4 };
    Arena *arena = optimizer->arena;
    ColumnSource source = {scan};
    if (!scan->relation->table || scan->time == SCAN_CHANGES ||
        optimizer->settings->assumes_large_tables)
        return estimate_selectivity(optimizer, source, conjuncts, share);
    ExpressionList tried = {0}, others = {0};
    LIST_EACH (conjunct, conjuncts)
        TRY(LIST_APPEND(arena, can_try(*conjunct) ? &tried : &others, *conjunct));
    Trial trial = {0};
    if (tried.count > 0) TRY(try_on_sample(arena, scan, tried, &trial));
    if (trial.tried == 0) return estimate_selectivity(optimizer, source, conjuncts, share);
    double seen = (trial.kept > 0 ? trial.kept : 0.5) / trial.tried;
    if (trial.kept < FEWEST_TRUSTED_ROWS && trial.tried < estimate_table_rows(optimizer, scan)) {
        double computed;
        TRY(estimate_selectivity(optimizer, source, tried, &computed));
        seen = computed > seen ? seen : trial.kept > 0 ? sqrt(computed * seen) : computed;
    }
    TRY(estimate_selectivity(optimizer, source, others, share));
    *share *= seen;
    return STATUS_OK;
}

// The first rows of a sorted file mostly all pass or all fail, and then say nothing.
Status estimate_filter_selectivity(Optimizer *optimizer, const Plan *filter, double *share) {
    Arena *arena = optimizer->arena;
    const Plan *source = plan_input(filter);
    bool is_sampled = source->kind == PLAN_FUNCTION_SCAN;
    LIST_EACH (condition, filter->conditions) is_sampled &= can_try(*condition);
    Trial trial = {0};
    if (is_sampled) {
        ColumnSet read = {0};
        ColumnList columns = {0};
        Batch sample;
        TRY(expression_list_add_columns(arena, filter->conditions, &read));
        TRY(batch_allocate(arena, column_set_count(read), BATCH_ROWS, &sample));
        LIST_EACH (column, source->columns) {
            uint32_t count;
            if (!column_set_contains(read, column->id)) continue;
            TRY(source_sample_column(optimizer, &source->function_scan, column->id,
                                     &sample.columns[columns.count], &count));
            TRY(LIST_APPEND(arena, &columns, *column));
            sample.row_count = MIN(sample.row_count, count);
        }
        TRY(estimate_forgive_error(
            arena, count_kept(arena, filter->conditions, columns, &sample, &trial)));
    }
    if (trial.tried == 0 || trial.kept == 0 || trial.kept == trial.tried)
        return estimate_selectivity(optimizer, (ColumnSource){.plans = filter->inputs},
                                    filter->conditions, share);
    *share = (double)trial.kept / trial.tried;
    return STATUS_OK;
}

Status estimate_matches(Optimizer *optimizer, PlanList lefts, const Plan *right,
                        ExpressionList conditions, MatchEstimate *matches) {
    Arena *arena = optimizer->arena;
    double rows, key_domain = 1, widest_domain = 1, present_share = 1, other_share;
    TRY(estimate_rows(optimizer, right, &rows));
    ColumnSource both = {.plans = lefts};
    ExpressionList others = {0};
    TRY(LIST_APPEND(arena, &both.plans, right));
    LIST_EACH (condition, conditions) {
        const Expression *inside, *outside;
        if (!condition_split_match(*condition, right->properties->output, &inside, &outside)) {
            TRY(LIST_APPEND(arena, &others, *condition));
            continue;
        }
        ColumnEstimate own, partner;
        TRY(estimate_expression(optimizer, both, inside, &own));
        TRY(estimate_expression(optimizer, both, outside, &partner));
        double domain = own.is_guess && partner.is_guess ? MIN(own.domain, partner.domain)
                                                         : MAX(own.domain, partner.domain);
        key_domain = rows_clamp(key_domain * domain);
        widest_domain = MAX(widest_domain, domain);
        present_share = MIN(present_share, own.distinct / domain);
    }
    // The parts of a composite key go together, far more often than chance would have it.
    key_domain = MIN(key_domain, MAX(widest_domain, rows));
    TRY(estimate_selectivity(optimizer, both, others, &other_share));
    matches->fan_out = rows / key_domain * other_share;
    matches->matched_share = MIN(present_share, matches->fan_out);
    return STATUS_OK;
}

double join_rows_per_left_row(JoinKind kind, MatchEstimate matches) {
    switch (kind) {
    case JOIN_INNER: return matches.fan_out;
    case JOIN_SEMI: return matches.matched_share;
    case JOIN_ANTI: return MAX(1 - matches.matched_share, unknown_share);
    case JOIN_MARK: return 1;
    default: return matches.fan_out + 1 - matches.matched_share;
    }
}
