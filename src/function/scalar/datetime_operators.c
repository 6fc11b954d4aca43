// Arithmetic on dates, times and intervals.
#include "function/inlined.h"
#include "function/registry.h"
#include "function/scalar/datetime.h"

Status return_date(const Call *call, Value *result, int64_t date) {
    result->int32 = (int32_t)date;
    return date_is_in_range(date) ? STATUS_OK : date_out_of_range(call_error(call));
}

Status timestamp_add_interval(Error *error, const TimeZone *zone, int64_t time, Interval interval,
                              int64_t *result) {
    *result = time;
    if (!timestamp_is_finite(time)) return STATUS_OK;
    if (!zone && interval.months == 0)
        return timestamp_check(error, time + interval_span(interval), result);
    if (interval.months != 0) {
        TRY(time_zone_to_local(error, zone, time, &time));
        TRY(timestamp_add_months(error, time, interval.months, &time));
        TRY(time_zone_to_utc(error, zone, time, &time));
    }
    if (interval.days != 0) {
        TRY(time_zone_to_local(error, zone, time, &time));
        TRY(timestamp_check(error, time + (Int128)interval.days * MICROSECONDS_PER_DAY, &time));
        TRY(time_zone_to_utc(error, zone, time, &time));
    }
    return timestamp_check(error, (Int128)time + interval.microseconds, result);
}

// Addition commutes, so its kernels find their operands by type.
static uint32_t position_of(const Call *call, TypeKind kind) {
    return call_type(call, 0).kind != kind;
}

static Status move_date(const Call *call, int32_t date, int64_t days, Value *result) {
    result->int32 = date;
    return date_is_finite(date) ? return_date(call, result, date + days) : STATUS_OK;
}

static Status add_days(const Call *call, const Value *arguments, Value *result) {
    uint32_t date = position_of(call, TYPE_DATE);
    return move_date(call, arguments[date].int32, arguments[1 - date].int32, result);
}

static Status subtract_days(const Call *call, const Value *arguments, Value *result) {
    return move_date(call, arguments[0].int32, -(int64_t)arguments[1].int32, result);
}

static Status subtract_dates(const Call *call, const Value *arguments, Value *result) {
    if (!date_is_finite(arguments[0].int32) || !date_is_finite(arguments[1].int32))
        return call_fail(call, SQLSTATE_DATETIME_OVERFLOW, "cannot subtract infinite dates");
    return return_integer(call, result, (int64_t)arguments[0].int32 - arguments[1].int32);
}

static Status add_time_to_date(const Call *call, const Value *arguments, Value *result) {
    uint32_t date = position_of(call, TYPE_DATE);
    TRY(timestamp_from_date(call_error(call), arguments[date].int32, &result->int64));
    return timestamp_add_interval(call_error(call), NULL, result->int64,
                                  (Interval){arguments[1 - date].int64}, &result->int64);
}

static Status move(const Call *call, const Value *arguments, uint32_t moved, Interval interval,
                   Value *result) {
    Type type = call_type(call, moved);
    int64_t time = arguments[moved].int64;
    if (type.kind == TYPE_INTERVAL)
        return interval_add(call_error(call), arguments[moved].interval, interval,
                            &result->interval);
    if (type.kind == TYPE_TIME) {
        result->int64 = timestamp_time(time + timestamp_time(interval.microseconds));
        return STATUS_OK;
    }
    if (type.kind == TYPE_DATE)
        TRY(timestamp_from_date(call_error(call), arguments[moved].int32, &time));
    return timestamp_add_interval(call_error(call), call_zone(call, type), time, interval,
                                  &result->int64);
}

static Status add_interval(const Call *call, const Value *arguments, Value *result) {
    uint32_t interval = position_of(call, TYPE_INTERVAL);
    return move(call, arguments, 1 - interval, arguments[interval].interval, result);
}

static Status subtract_interval(const Call *call, const Value *arguments, Value *result) {
    Interval negated;
    TRY(interval_negate(call_error(call), arguments[1].interval, &negated));
    return move(call, arguments, 0, negated, result);
}

static Status subtract_intervals(const Call *call, const Value *arguments, Value *result) {
    Interval a = arguments[0].interval, b = arguments[1].interval;
    WideInterval rest = {(Int128)a.microseconds - b.microseconds, (int64_t)a.days - b.days,
                         (int64_t)a.months - b.months};
    return interval_narrow(call_error(call), rest, &result->interval);
}

static Status subtract_times(const Call *call, const Value *arguments, Value *result) {
    result->interval.microseconds = arguments[0].int64 - arguments[1].int64;
    return STATUS_OK;
}

static Status subtract_timestamps(const Call *call, const Value *arguments, Value *result) {
    int64_t a = arguments[0].int64, b = arguments[1].int64, span;
    if (!timestamp_is_finite(a) || !timestamp_is_finite(b)) return infinite_interval(call, a == b);
    if (__builtin_sub_overflow(a, b, &span)) return interval_out_of_range(call_error(call));
    result->interval =
        (Interval){span % MICROSECONDS_PER_DAY, (int32_t)(span / MICROSECONDS_PER_DAY)};
    return STATUS_OK;
}

static Status negate_interval(const Call *call, const Value *arguments, Value *result) {
    return interval_negate(call_error(call), arguments[0].interval, &result->interval);
}

static Status multiply_interval(const Call *call, const Value *arguments, Value *result) {
    uint32_t interval = position_of(call, TYPE_INTERVAL);
    return interval_multiply(call_error(call), arguments[interval].interval,
                             arguments[1 - interval].float64, &result->interval);
}

static Status divide_interval(const Call *call, const Value *arguments, Value *result) {
    return interval_divide(call_error(call), arguments[0].interval, arguments[1].float64,
                           &result->interval);
}

Status infinite_interval(const Call *call, bool is_undefined) {
    if (is_undefined) return interval_out_of_range(call_error(call));
    return call_fail(call, SQLSTATE_FEATURE_NOT_SUPPORTED, "infinite intervals are not supported");
}

static ALWAYS_INLINE uint32_t subtract_date_step(const void *left, size_t i, const void *right,
                                                 size_t j, void *results, size_t row) {
    int32_t a = ((const int32_t *)left)[i], b = ((const int32_t *)right)[j];
    ((uint32_t *)results)[row] = (uint32_t)a - (uint32_t)b;
    return !date_is_in_range(MIN(a, b)) || !date_is_in_range(MAX(a, b));
}
FAST_KERNEL(subtract_dates_quickly, map_pairs(subtract_date_step, call, results));

PORTABLE_KERNEL(add_days_quickly,
                call_type(call, 0).kind == TYPE_DATE && INLINED(add_days, DATE, DATE, INTEGER));
INLINED_KERNEL(subtract_days_quickly, subtract_days, DATE, DATE, INTEGER);
INLINED_KERNEL(subtract_timestamps_quickly, subtract_timestamps, INTERVAL, TIMESTAMP, TIMESTAMP);

#define COMMUTING(name, result, first, second, ...) \
    {name, result, {first, second}, __VA_ARGS__}, { name, result, {second, first}, __VA_ARGS__ }

static const Function functions[] = {
    COMMUTING("+", TIMESTAMP, DATE, INTERVAL, STRICT(add_interval)),
    COMMUTING("+", DATE, DATE, INTEGER, STRICT(add_days), .fast = add_days_quickly),
    COMMUTING("+", TIMESTAMP, TIMESTAMP, INTERVAL, STRICT(add_interval)),
    COMMUTING("+", TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, STRICT(add_interval), STABLE),
    COMMUTING("+", TIME, TIME, INTERVAL, TOTAL(add_interval)),
    COMMUTING("+", TIMESTAMP, DATE, TIME, STRICT(add_time_to_date)),
    {"+", INTERVAL, {INTERVAL, INTERVAL}, STRICT(add_interval)},
    {"-", INTEGER, {DATE, DATE}, STRICT(subtract_dates), .fast = subtract_dates_quickly},
    {"-", DATE, {DATE, INTEGER}, STRICT(subtract_days), .fast = subtract_days_quickly},
    {"-", TIMESTAMP, {DATE, INTERVAL}, STRICT(subtract_interval)},
    {"-",
     INTERVAL,
     {TIMESTAMP, TIMESTAMP},
     STRICT(subtract_timestamps),
     .fast = subtract_timestamps_quickly},
    {"-", TIMESTAMP, {TIMESTAMP, INTERVAL}, STRICT(subtract_interval)},
    {"-",
     INTERVAL,
     {TIMESTAMPTZ, TIMESTAMPTZ},
     STRICT(subtract_timestamps),
     .fast = subtract_timestamps_quickly},
    {"-", TIMESTAMPTZ, {TIMESTAMPTZ, INTERVAL}, STRICT(subtract_interval), STABLE},
    {"-", INTERVAL, {TIME, TIME}, TOTAL(subtract_times)},
    {"-", TIME, {TIME, INTERVAL}, STRICT(subtract_interval)},
    {"-", INTERVAL, {INTERVAL, INTERVAL}, STRICT(subtract_intervals)},
    {"-", INTERVAL, {INTERVAL}, STRICT(negate_interval)},
    COMMUTING("*", INTERVAL, INTERVAL, DOUBLE, STRICT(multiply_interval)),
    {"/", INTERVAL, {INTERVAL, DOUBLE}, STRICT(divide_interval)},
};
FUNCTION_TABLE(datetime_operators, functions);
