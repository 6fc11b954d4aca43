#include "view/span/reach.h"

#include "expression/evaluate.h"
#include "pattern/pattern.h"

// Counts stay far enough from overflow to be added up.
static const int64_t largest_count = INT64_C(1) << 40;

// `*count` is negative unless the expression is a constant count.
static Status read_count(Arena *arena, const Expression *expression, int64_t *count) {
    Value value = value_null();
    *count = -1;
    if (!expression_reads_no_column(expression) || !type_is_integer(expression->type))
        return STATUS_OK;
    TRY(ALLOCATED(expression = convert(arena, expression, type_of(TYPE_BIGINT))));
    TRY(expression_evaluate_once(arena, expression, NULL, &value));
    if (!value.is_null && value.int64 < largest_count) *count = value.int64;
    return STATUS_OK;
}

static Status find_limit_cutoff(Arena *arena, const LimitNode *limit, SpanCutoff *cutoff) {
    int64_t count = -1;
    if (limit->count) TRY(read_count(arena, limit->count, &count));
    if (limit->offset) TRY(read_count(arena, limit->offset, &cutoff->skipped));
    cutoff->ranking = limit->keeps_ties ? WINDOW_RANK : WINDOW_ROW_NUMBER;
    cutoff->is_known =
        count >= 0 && cutoff->skipped >= 0 && !(limit->keeps_ties && cutoff->skipped > 0);
    cutoff->last = cutoff->skipped + count;
    return STATUS_OK;
}

Status find_cutoff(Arena *arena, const Plan *top, SpanCutoff *cutoff) {
    const Plan *core = plan_below_row_wise(top);
    *cutoff = (SpanCutoff){0};
    if (core->kind == PLAN_LIMIT) return find_limit_cutoff(arena, &core->limit, cutoff);
    if (core->window.pattern || core->window.calls.count != 1) return STATUS_OK;
    const WindowCall *call = core->window.calls.items;
    if (call->call->kind != EXPRESSION_WINDOW || call->call->function->window > WINDOW_DENSE_RANK)
        return STATUS_OK;
    ExpressionList filters = {0};
    for (; top != core; top = top->inputs.items[0]) {
        TRY(top->kind == PLAN_FILTER ? LIST_EXTEND(arena, &filters, top->conditions)
                                     : conditions_substitute(arena, &filters, top->assignments));
    }
    LIST_EACH (filter, filters) {
        if ((*filter)->kind != EXPRESSION_COMPARE) continue;
        bool is_reversed = expression_is_column((*filter)->children.items[1], call->column.id);
        Comparison comparison =
            is_reversed ? comparison_commute((*filter)->comparison) : (*filter)->comparison;
        bool is_upper = comparison == COMPARE_EQUAL || comparison == COMPARE_LESS ||
                        comparison == COMPARE_LESS_EQUAL;
        int64_t last;
        if (!is_upper ||
            !expression_is_column((*filter)->children.items[is_reversed], call->column.id))
            continue;
        TRY(read_count(arena, (*filter)->children.items[!is_reversed], &last));
        if (last >= 0) *cutoff = (SpanCutoff){true, call->call->function->window, .last = last};
    }
    return STATUS_OK;
}

static bool is_named(const Expression *call, const char *const *names) {
    while (*names && !name_equal(*names, call->function->name)) names++;
    return *names != NULL;
}

Carry carry_of(const WindowCall *call) {
    static const char *const totals[] = {"count", "sum", "exact_sum", "exact_sum_merge",
                                         "min",   "max", NULL};
    bool is_cumulative = call->frame.start.kind == BOUND_UNBOUNDED_PRECEDING &&
                         call->frame.exclusion == EXCLUDE_NOTHING;
    if (call->call->kind == EXPRESSION_AGGREGATE)
        return is_cumulative && is_named(call->call, totals) ? CARRY_TOTAL : CARRY_NONE;
    switch (call->call->function->window) {
    case WINDOW_ROW_NUMBER:
    case WINDOW_RANK: return CARRY_ROWS;
    case WINDOW_DENSE_RANK: return CARRY_GROUPS;
    case WINDOW_FIRST_VALUE: return is_cumulative ? CARRY_FIRST : CARRY_NONE;
    default: return CARRY_NONE;
    }
}

// An upper bound will do, so months are long, and a day has room for a change of zone.
static Status read_distance(Arena *arena, Type key, const Expression *offset, double *distance) {
    Value value;
    if (offset->type.kind != TYPE_INTERVAL)
        TRY(ALLOCATED(offset = convert(arena, offset, type_of(TYPE_DOUBLE))));
    TRY(expression_evaluate_once(arena, offset, NULL, &value));
    *distance = value.float64 * __builtin_powi(10, key.kind == TYPE_NUMERIC ? key.scale : 0);
    if (offset->type.kind != TYPE_INTERVAL) return STATUS_OK;
    const double day = 86400e6;
    double days = 31 * __builtin_fabs((double)value.interval.months) +
                  __builtin_fabs((double)value.interval.days);
    *distance = (days + (days > 0)) * day + __builtin_fabs((double)value.interval.microseconds);
    if (key.kind == TYPE_DATE) *distance /= day;
    return STATUS_OK;
}

static void cover_groups(Margin *margin, int64_t count) {
    margin->has_groups = true;
    margin->groups = MAX(margin->groups, (uint64_t)count);
}

static Status cover_bound(Arena *arena, const WindowNode *window, FrameUnit unit,
                          const FrameBound *bound, Locality *locality, bool *is_local) {
    Margin *margin = bound->kind == BOUND_PRECEDING ? &locality->before : &locality->after;
    int64_t count = 0;
    if (unit != FRAME_ROWS) {
        cover_groups(&locality->before, 0);
        cover_groups(&locality->after, 0);
    }
    if (bound->kind == BOUND_CURRENT_ROW) return STATUS_OK;
    if (!bound->offset || expression_find(bound->offset, EXPRESSION_COLUMN)) {
        *is_local = false;
    } else if (unit == FRAME_RANGE) {
        double distance;
        TRY(read_distance(arena, window->order.items[0].column.type, bound->offset, &distance));
        margin->has_distance = true;
        margin->distance = MAX(margin->distance, distance);
    } else {
        TRY(read_count(arena, bound->offset, &count));
        *is_local &= count >= 0;
        if (count >= 0 && unit == FRAME_GROUPS) cover_groups(margin, count);
        if (count >= 0 && unit == FRAME_ROWS) margin->rows = MAX(margin->rows, (uint64_t)count);
    }
    return STATUS_OK;
}

// Others may round in a way that depends on where the span starts.
static bool is_exact(const Expression *call) {
    static const char *const exact[] = {
        "count",  "exact_sum", "exact_sum_merge", "bool_and",   "bool_or",  "every",     "bit_and",
        "bit_or", "bit_xor",   "array_agg",       "string_agg", "json_agg", "jsonb_agg", NULL};
    static const char *const sums[] = {"sum", "avg", NULL};
    static const char *const extremes[] = {"min", "max", NULL};
    // Of two equal intervals either may win. The two zeros were made one by the view's definition.
    if (is_named(call, extremes))
        return type_is_floating(call->type) || types_are_interchangeable(call->type, call->type);
    return is_named(call, exact) || (is_named(call, sums) && !type_is_floating(call->type));
}

static Status cover_frame(Arena *arena, const WindowNode *window, const WindowCall *call,
                          Locality *locality, bool *is_local) {
    const Frame *frame = &call->frame;
    bool is_last =
        call->call->kind == EXPRESSION_WINDOW && call->call->function->window == WINDOW_LAST_VALUE;
    bool needs_no_start =
        carry_of(call) != CARRY_NONE || (is_last && frame->exclusion == EXCLUDE_NOTHING);
    if (!needs_no_start || frame->start.kind != BOUND_UNBOUNDED_PRECEDING)
        TRY(cover_bound(arena, window, frame->unit, &frame->start, locality, is_local));
    // A frame that ends before its row must still reach into the span.
    *is_local &= !(frame->start.kind == BOUND_UNBOUNDED_PRECEDING &&
                   frame->end.kind == BOUND_PRECEDING && frame->unit == FRAME_RANGE);
    return cover_bound(arena, window, frame->unit, &frame->end, locality, is_local);
}

static Status cover_call(Arena *arena, const WindowNode *window, const WindowCall *call,
                         Locality *locality, bool *is_local) {
    const Expression *expression = call->call;
    *is_local = expression->kind == EXPRESSION_AGGREGATE ? is_exact(expression)
                                                         : !expression->window.ignores_nulls;
    if (expression->kind == EXPRESSION_AGGREGATE ||
        expression->function->window >= WINDOW_FIRST_VALUE) {
        return cover_frame(arena, window, call, locality, is_local);
    }
    WindowKind kind = expression->function->window;
    if (kind == WINDOW_RANK || kind == WINDOW_DENSE_RANK)
        return cover_bound(arena, window, FRAME_GROUPS, &(FrameBound){BOUND_CURRENT_ROW}, locality,
                           is_local);
    if (kind != WINDOW_LAG && kind != WINDOW_LEAD) {
        *is_local = kind == WINDOW_ROW_NUMBER;
        return STATUS_OK;
    }
    FrameBound bound = {kind == WINDOW_LAG ? BOUND_PRECEDING : BOUND_FOLLOWING};
    TRY(ALLOCATED(bound.offset = expression->children.count > 1 ? expression->children.items[1]
                                                                : expression_bigint(arena, 1)));
    return cover_bound(arena, window, FRAME_ROWS, &bound, locality, is_local);
}

Status find_window_reach(Arena *arena, const WindowNode *window, Locality *locality,
                         const char **culprit) {
    *culprit = NULL;
    LIST_EACH (call, window->calls) {
        bool is_local;
        TRY(cover_call(arena, window, call, locality, &is_local));
        if (!is_local) *culprit = call->call->function->name;
    }
    return STATUS_OK;
}

typedef struct {
    Locality *locality;
    bool is_bounded;
} Navigations;

static Status cover_navigation(Arena *arena, const Expression **expression, void *state) {
    Navigations *navigations = state;
    int64_t count;
    if ((*expression)->kind != EXPRESSION_NAVIGATION) return STATUS_OK;
    TRY(read_count(arena, (*expression)->children.items[2], &count));
    navigations->is_bounded &= count >= 0;
    Margin *margin = (*expression)->navigation.is_forward ? &navigations->locality->after
                                                          : &navigations->locality->before;
    if (count >= 0) margin->rows = MAX(margin->rows, (uint64_t)count);
    return STATUS_OK;
}

static Status cover_navigations(Arena *arena, const Expression *expression,
                                Navigations *navigations) {
    return expression_rewrite(arena, &expression, cover_navigation, navigations);
}

Status find_pattern_reach(Arena *arena, const WindowNode *window, Locality *locality,
                          const char **culprit) {
    // One row before the span tells it from the partition's start.
    locality->before.rows = 1;
    locality->is_pattern = true;
    // Where matches overlap, whether a row is unmatched depends on attempts that no checkpoint sums
    // up.
    const PatternSpecification *pattern = window->pattern;
    Navigations navigations = {locality, pattern->output != OUTPUT_ALL_ROWS_WITH_UNMATCHED ||
                                             pattern->skip == SKIP_PAST_LAST_ROW};
    LIST_EACH (definition, window->definitions)
        TRY(cover_navigations(arena, *definition, &navigations));
    LIST_EACH (measure, window->measures)
        TRY(cover_navigations(arena, measure->expression, &navigations));
    *culprit = navigations.is_bounded ? NULL : "the pattern";
    LIST_EACH (call, window->calls) {
        const Expression *expression = call->call;
        if (expression->kind == EXPRESSION_AGGREGATE
                ? !is_exact(expression)
                : expression->function->window < WINDOW_FIRST_VALUE)
            *culprit = expression->function->name;
    }
    return STATUS_OK;
}

bool pattern_numbers_matches(const WindowNode *window) {
    bool numbers = false;
    LIST_EACH (definition, window->definitions)
        numbers |= expression_find(*definition, EXPRESSION_MATCH_NUMBER) != NULL;
    LIST_EACH (measure, window->measures)
        numbers |= expression_find(measure->expression, EXPRESSION_MATCH_NUMBER) != NULL;
    return numbers;
}
