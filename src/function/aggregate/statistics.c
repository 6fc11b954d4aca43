// Variance, covariance and regression. Their sums are exact, so the results do not depend on the
// order of the rows or on how threads shared them, and no digits cancel.
#include <math.h>

#include "function/aggregate/aggregate.h"
#include "function/aggregate/moments.h"
#include "function/numeric_types.h"
#include "function/registry.h"

static ALWAYS_INLINE Status add_moments(Type type, Moments *moments, const void *value,
                                        uint64_t limbs[2], Term *term, Arena *heap) {

    moments->count++;
    if (!term_of_number(type, value, limbs, term)) moments->specials += *(const double *)value;
    return accumulator_add_with_square(heap, &moments->sum, &moments->squares, term);
}

static Status add_number(const Call *call, void *state, const void *value, Arena *heap) {
    uint64_t limbs[2];
    Term term;
    return add_moments(call_type(call, 0), state, value, limbs, &term, heap);
}
AGGREGATE_OF_VALUES(moments, Moments, add_number, type_width(call_type(call, 0)))

static Status merge_moments(const Call *call, const void *source, void *target, Arena *heap) {
    const Moments *from = source;
    Moments *to = target;
    to->count += from->count;
    to->specials += from->specials;
    TRY(accumulator_merge(heap, &to->sum, &from->sum));
    return accumulator_merge(heap, &to->squares, &from->squares);
}
AGGREGATE_COMBINE(moments, merge_moments)

static Status find_comoment(Arena *scratch, const Moments *x, const Moments *y,
                            const Accumulator *products, long double *comoment) {
    Term totals[3];
    *comoment = NAN;
    if (x->specials != 0 || y->specials != 0) return STATUS_OK;
    TRY(accumulator_total(scratch, &x->sum, &totals[0]));
    TRY(accumulator_total(scratch, &y->sum, &totals[1]));
    TRY(accumulator_total(scratch, products, &totals[2]));
    return accumulator_comoment(scratch, x->count, totals[0], totals[1], totals[2], comoment);
}

typedef struct {
    bool is_of_sample, takes_root;
} Spread;

static Status finish_spread(const Call *call, const Moments *moments, Spread spread,
                            Value *result) {
    int64_t count = moments->count;
    long double number, unit = (long double)powers_of_ten[call_type(call, 0).scale];
    if (count <= spread.is_of_sample) return return_null(result);
    TRY(find_comoment(call->scratch, moments, moments, &moments->squares, &number));
    number /= (long double)count * (count - spread.is_of_sample) * unit * unit;
    if (spread.takes_root) number = sqrtl(number);
    if (call->result_type.kind == TYPE_DOUBLE)
        return return_floating(call, result, (double)number, false, true);
    return numeric_from_long_double(call_error(call), number, call->result_type, &result->int128);
}

#define SPREAD(name, ...)                                                             \
    static Status finish_##name(const Call *call, const void *state, Value *result) { \
        return finish_spread(call, state, (Spread){__VA_ARGS__}, result);             \
    }                                                                                 \
    AGGREGATE_FINISH(name, finish_##name)
SPREAD(var_pop, .is_of_sample = false)
SPREAD(var_samp, .is_of_sample = true)
SPREAD(stddev_pop, .takes_root = true)
SPREAD(stddev_samp, .is_of_sample = true, .takes_root = true)

Type type_of_spread(Type number) {
    if (number.kind == TYPE_DOUBLE) return number;
    number = numeric_type_holding(number);
    return type_of_quotient(2 * (number.precision - number.scale), 0);
}

static Status type_spread(Arena *arena, uint32_t count, const Value *const *constants,
                          Resolution *resolution) {
    resolution->result_type = type_of_spread(resolution->argument_types[0]);
    return STATUS_OK;
}

static Status add_pair(const Call *call, void *state, Row row, Arena *heap) {
    const Vector *y = &call->arguments[0], *x = &call->arguments[1];
    if (vector_is_null(y, row) || vector_is_null(x, row)) return STATUS_OK;
    Pairs *pairs = state;
    uint64_t y_limbs[2], x_limbs[2];
    Term y_term, x_term;
    TRY(add_moments(y->type, &pairs->y, vector_at(y, row), y_limbs, &y_term, heap));
    TRY(add_moments(x->type, &pairs->x, vector_at(x, row), x_limbs, &x_term, heap));
    return accumulator_add_product(heap, &pairs->products, &x_term, &y_term);
}
AGGREGATE_OF_ROWS(pairs, add_pair)

static Status merge_pairs(const Call *call, const void *source, void *target, Arena *heap) {
    const Pairs *from = source;
    Pairs *to = target;
    TRY(merge_moments(call, &from->y, &to->y, heap));
    TRY(merge_moments(call, &from->x, &to->x, heap));
    return accumulator_merge(heap, &to->products, &from->products);
}
AGGREGATE_COMBINE(pairs, merge_pairs)

// The count, the means, and the sums of products of distances from the means.
typedef struct {
    long double n, x, y, xx, yy, xy;
} Fit;

static Status find_mean(Arena *scratch, const Moments *moments, long double *mean) {
    Term total;
    TRY(accumulator_total(scratch, &moments->sum, &total));
    *mean = term_to_long_double(total) / moments->count + moments->specials;
    return STATUS_OK;
}

static Status find_fit(Arena *scratch, const Pairs *pairs, Fit *fit) {
    *fit = (Fit){pairs->x.count};
    if (fit->n == 0) return STATUS_OK;
    TRY(find_mean(scratch, &pairs->x, &fit->x));
    TRY(find_mean(scratch, &pairs->y, &fit->y));
    TRY(find_comoment(scratch, &pairs->x, &pairs->x, &pairs->x.squares, &fit->xx));
    TRY(find_comoment(scratch, &pairs->y, &pairs->y, &pairs->y.squares, &fit->yy));
    TRY(find_comoment(scratch, &pairs->x, &pairs->y, &pairs->products, &fit->xy));
    fit->xx /= fit->n, fit->yy /= fit->n, fit->xy /= fit->n;
    return STATUS_OK;
}

static Status return_statistic(const Call *call, Value *result, long double number) {
    return return_floating(call, result, (double)number, isinf(number), true);
}

#define OF_FIT(name, is_defined, value)                                               \
    static Status finish_##name(const Call *call, const void *state, Value *result) { \
        Fit f;                                                                        \
        TRY(find_fit(call->scratch, state, &f));                                      \
        return f.n > 0 && (is_defined) ? return_statistic(call, result, value)        \
                                       : return_null(result);                         \
    }                                                                                 \
    AGGREGATE_FINISH(name, finish_##name)
OF_FIT(regr_avgx, true, f.x)
OF_FIT(regr_avgy, true, f.y)
OF_FIT(regr_sxx, true, f.xx)
OF_FIT(regr_syy, true, f.yy)
OF_FIT(regr_sxy, true, f.xy)
OF_FIT(covar_pop, true, f.xy / f.n)
OF_FIT(covar_samp, f.n > 1, f.xy / (f.n - 1))
OF_FIT(corr, f.xx != 0 && f.yy != 0, f.xy / sqrtl(f.xx * f.yy))
OF_FIT(regr_r2, f.xx != 0, f.yy == 0 ? 1 : f.xy * f.xy / (f.xx * f.yy))
OF_FIT(regr_slope, f.xx != 0, f.xy / f.xx)
OF_FIT(regr_intercept, f.xx != 0, f.y - f.x * f.xy / f.xx)

static Status finish_count(const Call *call, const void *state, Value *result) {
    return return_integer(call, result, ((const Pairs *)state)->x.count);
}
AGGREGATE_FINISH(regr_count, finish_count)

#define SPREAD_OF(name, result, type, finisher)                                      \
    {                                                                                \
        name, result, {type},                                                        \
            .refine = type_spread,                                                   \
            AGGREGATE_KERNEL(Moments, moments, moments, finisher, .uses_heap = true) \
    }
#define SPREADS(name, finisher)                                                                  \
    SPREAD_OF(name, NUMERIC, SMALLINT, finisher), SPREAD_OF(name, NUMERIC, INTEGER, finisher),   \
        SPREAD_OF(name, NUMERIC, BIGINT, finisher), SPREAD_OF(name, NUMERIC, NUMERIC, finisher), \
        SPREAD_OF(name, DOUBLE, DOUBLE, finisher)
#define OF_PAIRS(name, result)                                                                \
    {                                                                                         \
#name, result,                                                                        \
            {DOUBLE, DOUBLE }, AGGREGATE_KERNEL(Pairs, pairs, pairs, name, .uses_heap = true) \
    }

static const Function functions[] = {
    SPREADS("var_pop", var_pop),
    SPREADS("var_samp", var_samp),
    SPREADS("variance", var_samp),
    SPREADS("stddev_pop", stddev_pop),
    SPREADS("stddev_samp", stddev_samp),
    SPREADS("stddev", stddev_samp),
    OF_PAIRS(regr_count, BIGINT),
    OF_PAIRS(regr_avgx, DOUBLE),
    OF_PAIRS(regr_avgy, DOUBLE),
    OF_PAIRS(regr_sxx, DOUBLE),
    OF_PAIRS(regr_syy, DOUBLE),
    OF_PAIRS(regr_sxy, DOUBLE),
    OF_PAIRS(covar_pop, DOUBLE),
    OF_PAIRS(covar_samp, DOUBLE),
    OF_PAIRS(corr, DOUBLE),
    OF_PAIRS(regr_r2, DOUBLE),
    OF_PAIRS(regr_slope, DOUBLE),
    OF_PAIRS(regr_intercept, DOUBLE),
};
FUNCTION_TABLE(statistical_aggregates, functions);
