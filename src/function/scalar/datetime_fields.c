// Taking dates and times apart by unit: extract, date_part and date_trunc.
#include <math.h>

#include "data/numeric.h"
#include "function/divider.h"
#include "function/registry.h"
#include "function/scalar/datetime.h"

// A field is worked out in millionths, which hold every one but the Julian day exactly.
#define MILLION MICROSECONDS_PER_SECOND

typedef struct {
    TimeUnit unit;
    const TimeZone *zone; // Of date_trunc's third argument.
} Request;

static bool has_unit(TypeKind kind, TimeUnit unit) {
    switch (kind) {
    case TYPE_DATE: return unit >= UNIT_DAY && unit < UNIT_ZONE;
    case TYPE_TIME: return unit < UNIT_DAY || unit == UNIT_EPOCH;
    case TYPE_INTERVAL: return unit <= UNIT_EPOCH;
    case TYPE_TIMESTAMP: return unit < UNIT_ZONE;
    default: return true;
    }
}

static Status bad_unit(const Call *call, const Value *arguments, bool is_known) {
    return call_fail(
        call, is_known ? SQLSTATE_FEATURE_NOT_SUPPORTED : SQLSTATE_INVALID_PARAMETER_VALUE,
        "unit \"%.*s\" not %s for type %s", TEXT_ARGUMENTS(value_text(arguments)),
        is_known ? "supported" : "recognized", type_name(type_of(call_type(call, 1).kind)).text);
}

static Status prepare_unit(const Call *call, const Value *arguments, const void **prepared) {
    Request *request;
    TRY(ARENA_NEW(call->scratch, request, 1));
    *prepared = request;
    if (!time_unit_find(value_text(arguments), &request->unit))
        return bad_unit(call, arguments, false);
    if (!has_unit(call_type(call, 1).kind, request->unit)) return bad_unit(call, arguments, true);
    return call->argument_count < 3
               ? STATUS_OK
               : time_zone_load_named(call->scratch, value_text(&arguments[2]), &request->zone);
}

static int64_t clock_field(TimeUnit unit, int64_t time) {
    switch (unit) {
    case UNIT_MICROSECOND: return time % MICROSECONDS_PER_MINUTE * MILLION;
    case UNIT_MILLISECOND: return time % MICROSECONDS_PER_MINUTE * 1000;
    case UNIT_SECOND: return time % MICROSECONDS_PER_MINUTE;
    case UNIT_MINUTE: return time / MICROSECONDS_PER_MINUTE % 60 * MILLION;
    case UNIT_HOUR: return time / MICROSECONDS_PER_HOUR * MILLION;
    default: return time;
    }
}

// Years, centuries and millennia have no number zero.
static ALWAYS_INLINE int32_t skip_zero(int32_t number) { return number - (number <= 0); }

static int64_t calendar_field(TimeUnit unit, int32_t date) {
    CivilDate civil = date_to_civil(date);
    switch (unit) {
    case UNIT_DAY: return civil.day;
    case UNIT_WEEK: return date_iso_week(date);
    case UNIT_MONTH: return civil.month;
    case UNIT_QUARTER: return (civil.month + 2) / 3;
    case UNIT_YEAR: return skip_zero(civil.year);
    case UNIT_DECADE: return floor_divide(civil.year, 10);
    case UNIT_CENTURY: return skip_zero((int32_t)floor_divide(civil.year + 99, 100));
    case UNIT_MILLENNIUM: return skip_zero((int32_t)floor_divide(civil.year + 999, 1000));
    case UNIT_DAY_OF_WEEK: return date_weekday(date);
    case UNIT_ISO_DAY_OF_WEEK: return date_iso_weekday(date);
    case UNIT_DAY_OF_YEAR: return date - date_from_civil(civil.year, 1, 1) + 1;
    case UNIT_ISO_YEAR: return skip_zero(date_iso_year(date));
    case UNIT_JULIAN: return (int64_t)date + JULIAN_DAY_OF_1970;
    default: return (int64_t)date * SECONDS_PER_DAY;
    }
}

static Int128 interval_field(TimeUnit unit, Interval interval) {
    switch (unit) {
    case UNIT_MICROSECOND ... UNIT_HOUR: return clock_field(unit, interval.microseconds);
    case UNIT_DAY: return interval.days * MILLION;
    case UNIT_WEEK: return interval.days / 7 * MILLION;
    case UNIT_MONTH: return interval.months % 12 * MILLION;
    case UNIT_QUARTER: return (interval.months % 12 / 3 + (interval.months < 0 ? -1 : 1)) * MILLION;
    case UNIT_YEAR ... UNIT_MILLENNIUM:
        return interval.months / time_unit_length(unit).months * MILLION;
    // A year is 365.25 days here, which is 5.25 more than its twelve months.
    default:
        return interval_span(interval) +
               (Int128)(interval.months / 12) * (MICROSECONDS_PER_DAY * 21 / 4);
    }
}

static Status return_millionths(const Call *call, Value *result, Int128 millionths) {
    if (call->result_type.kind == TYPE_DOUBLE)
        return return_double(result, numeric_to_double(millionths, 6));
    numeric_rescale(millionths, 6, call->result_type.scale, &millionths);
    return return_integer(call, result, millionths);
}

// Fields that go round and round have no value at infinity. The others are infinite.
static Status return_infinite_field(const Call *call, TimeUnit unit, bool is_negative,
                                    Value *result) {
    if ((unit < UNIT_YEAR || unit > UNIT_EPOCH) && unit != UNIT_ISO_YEAR && unit != UNIT_JULIAN)
        return return_null(result);
    if (call->result_type.kind == TYPE_DOUBLE)
        return return_double(result, is_negative ? -INFINITY : INFINITY);
    error_describe(call_error(call), 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                   "type numeric cannot hold the field of an infinite value");
    return error_hint(call_error(call), "Use date_part, which returns double precision.");
}

static Status extract_from_timestamp(const Call *call, TimeUnit unit, int64_t time, Value *result) {
    if (!timestamp_is_finite(time)) return return_infinite_field(call, unit, time < 0, result);
    if (unit == UNIT_EPOCH) return return_millionths(call, result, time);
    int64_t local, offset;
    TRY(time_zone_to_local(call_error(call), call_zone(call, call_type(call, 1)), time, &local));
    offset = local - time;
    if (unit >= UNIT_ZONE)
        return return_millionths(
            call, result,
            unit == UNIT_ZONE
                ? offset
                : clock_field(unit == UNIT_ZONE_HOUR ? UNIT_HOUR : UNIT_MINUTE, offset));
    if (unit < UNIT_DAY)
        return return_millionths(call, result, clock_field(unit, timestamp_time(local)));
    int64_t field = calendar_field(unit, timestamp_date(local));
    if (unit != UNIT_JULIAN) return return_millionths(call, result, field * MILLION);
    long double day = field + (long double)timestamp_time(local) / MICROSECONDS_PER_DAY;
    if (call->result_type.kind == TYPE_DOUBLE) return return_double(result, (double)day);
    Int128 number;
    TRY(numeric_from_long_double(call_error(call), day, call->result_type, &number));
    return return_integer(call, result, number);
}

static Status extract(const Call *call, const Value *arguments, Value *result) {
    TimeUnit unit = ((const Request *)call->prepared)->unit;
    const Value *value = &arguments[1];
    switch (call_type(call, 1).kind) {
    case TYPE_DATE:
        if (!date_is_finite(value->int32))
            return return_infinite_field(call, unit, value->int32 < 0, result);
        return return_millionths(call, result,
                                 (Int128)calendar_field(unit, value->int32) * MILLION);
    case TYPE_TIME: return return_millionths(call, result, clock_field(unit, value->int64));
    case TYPE_INTERVAL:
        return return_millionths(call, result, interval_field(unit, value->interval));
    default: return extract_from_timestamp(call, unit, value->int64, result);
    }
}

// Unlike extract, date_part reads a date as a timestamp.
static Status prepare_for_midnight(const Call *call, const Value *arguments,
                                   const void **prepared) {
    Call widened = *call;
    widened.arguments = (Vector[]){call->arguments[0], {type_of(TYPE_TIMESTAMP)}};
    return prepare_unit(&widened, arguments, prepared);
}

static Status extract_from_midnight(const Call *call, const Value *arguments, Value *result) {
    int64_t time;
    TRY(timestamp_from_date(call_error(call), arguments[1].int32, &time));
    return extract_from_timestamp(call, ((const Request *)call->prepared)->unit, time, result);
}

static ALWAYS_INLINE bool extract_civil(const int32_t *restrict dates, size_t count, TimeUnit unit,
                                        int64_t *restrict results) {
    uint32_t infinities = 0;
    for (size_t row = 0; row < count; row++) {
        CivilDate civil = date_to_civil(dates[row]);
        infinities |= !date_is_finite(dates[row]);
        results[row] = unit == UNIT_YEAR    ? skip_zero(civil.year)
                       : unit == UNIT_MONTH ? civil.month
                                            : civil.day;
    }
    return infinities == 0;
}

// With no zone, and no decimals in the result.
static bool extract_plainly(const Call *call, TimeUnit unit, const int32_t *dates,
                            int64_t *results) {
    const int64_t *times = call->arguments[1].values;
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        if (!date_is_in_range(dates[row])) return false;
        results[row] = unit < UNIT_DAY ? clock_field(unit, timestamp_time(times[row])) / MILLION
                                       : calendar_field(unit, dates[row]);
    }
    return true;
}

static ALWAYS_INLINE bool extract_whole(const Call *call, TimeUnit unit, int64_t *results) {
    const int32_t *dates = call->arguments[1].values;
    int32_t days[BATCH_ROWS];
    if (call_type(call, 1).kind != TYPE_DATE) {
        const int64_t *times = call->arguments[1].values;
        for (size_t row = 0, count = call->row_count; row < count; row++)
            days[row] = timestamp_is_finite(times[row]) ? timestamp_date(times[row]) : INT32_MAX;
        dates = days;
    }
    switch (unit) {
    case UNIT_YEAR: return extract_civil(dates, call->row_count, UNIT_YEAR, results);
    case UNIT_MONTH: return extract_civil(dates, call->row_count, UNIT_MONTH, results);
    case UNIT_DAY: return extract_civil(dates, call->row_count, UNIT_DAY, results);
    case UNIT_HOUR: return extract_plainly(call, UNIT_HOUR, dates, results);
    case UNIT_DAY_OF_WEEK: return extract_plainly(call, UNIT_DAY_OF_WEEK, dates, results);
    default: return extract_plainly(call, unit, dates, results);
    }
}

static ALWAYS_INLINE bool extract_all(const Call *call, int64_t *results) {
    TimeUnit unit = ((const Request *)call->prepared)->unit;
    if (unit < UNIT_MINUTE || unit == UNIT_EPOCH || unit >= UNIT_JULIAN ||
        call_zone(call, call_type(call, 1)) || call->result_type.scale != 0 ||
        type_width(call->result_type) != sizeof *results || !extract_whole(call, unit, results))
        return false;
    for (size_t row = 0; call->result_type.kind == TYPE_DOUBLE && row < call->row_count; row++)
        ((double *)results)[row] = (double)results[row];
    return true;
}
FAST_KERNEL(extract_quickly, extract_all(call, results));

// A literal unit settles the decimals, as they are in PostgreSQL.
static Status type_field(Arena *arena, uint32_t count, const Value *const *constants,
                         Resolution *resolution) {
    TimeUnit unit;
    bool is_date = resolution->argument_types[1].kind == TYPE_DATE;
    if (!constants[0] || !time_unit_find(value_text(constants[0]), &unit) ||
        (unit == UNIT_JULIAN && !is_date))
        return STATUS_OK;
    uint32_t scale = unit == UNIT_MILLISECOND                                  ? 3
                     : unit == UNIT_SECOND || (unit == UNIT_EPOCH && !is_date) ? 6
                                                                               : 0;
    resolution->result_type = type_numeric(unit == UNIT_EPOCH ? 16 + scale : 10, scale);
    return STATUS_OK;
}

static int64_t truncate_date(TimeUnit unit, int32_t date) {
    if (unit == UNIT_WEEK) return date - date_iso_weekday(date) + 1;
    CivilDate civil = date_to_civil(date);
    int32_t months = time_unit_length(unit).months, years = months / 12;
    if (years == 0) return date_from_civil(civil.year, civil.month - (civil.month - 1) % months, 1);
    int32_t first = unit >= UNIT_CENTURY;
    return date_from_civil(floor_divide(civil.year - first, years) * years + first, 1, 1);
}

static Status truncate_timestamp(const Call *call, const Value *arguments, Value *result) {
    const Request *request = call->prepared;
    const TimeZone *zone =
        call->argument_count > 2 ? request->zone : call_zone(call, call->result_type);
    int64_t time = result->int64 = arguments[1].int64, local;
    if (request->unit > UNIT_MILLENNIUM) return bad_unit(call, arguments, false);
    if (!timestamp_is_finite(time)) return STATUS_OK;
    TRY(time_zone_to_local(call_error(call), zone, time, &local));
    // Within a day the offset stays, so that the two hours of a change stay apart.
    if (request->unit < UNIT_DAY)
        return timestamp_check(
            call_error(call),
            time - floor_remainder(local, time_unit_length(request->unit).microseconds),
            &result->int64);
    int64_t date = request->unit == UNIT_DAY ? timestamp_date(local)
                                             : truncate_date(request->unit, timestamp_date(local));
    TRY(timestamp_check(call_error(call), (Int128)date * MICROSECONDS_PER_DAY, &local));
    return time_zone_to_utc(call_error(call), zone, local, &result->int64);
}

// Neighbouring rows mostly fall in the same day, which then needs no calendar.
static bool truncate_all(const Call *call, int64_t *restrict results) {
    TimeUnit unit = ((const Request *)call->prepared)->unit;
    if (unit > UNIT_MILLENNIUM || call->argument_count > 2 || call_zone(call, call->result_type))
        return false;
    const int64_t *times = call->arguments[1].values, least = DATE_LEAST * MICROSECONDS_PER_DAY;
    Divider divider =
        divider_of((int64_t)MIN(interval_span(time_unit_length(unit)), MICROSECONDS_PER_DAY));
    int64_t previous = INT64_MIN, start = 0;
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        if (times[row] < least || times[row] > INT64_MAX + least) return false;
        int64_t steps = divider_divide(divider, times[row] - least, 0);
        if (unit <= UNIT_DAY) {
            start = least + steps * (int64_t)divider.divisor;
        } else if (steps != previous) {
            start = truncate_date(unit, (int32_t)(steps + DATE_LEAST)) * MICROSECONDS_PER_DAY;
            if (start < least) return false;
        }
        previous = steps;
        results[row] = start;
    }
    return true;
}
PORTABLE_KERNEL(truncate_quickly, truncate_all(call, results));

static Status truncate_interval(const Call *call, const Value *arguments, Value *result) {
    TimeUnit unit = ((const Request *)call->prepared)->unit;
    if (unit == UNIT_WEEK || unit > UNIT_MILLENNIUM)
        return bad_unit(call, arguments, unit == UNIT_WEEK);
    Interval interval = arguments[1].interval, length = time_unit_length(unit);
    if (length.months > 0)
        interval = (Interval){.months = interval.months - interval.months % length.months};
    interval.microseconds -=
        unit < UNIT_DAY ? interval.microseconds % length.microseconds : interval.microseconds;
    result->interval = interval;
    return STATUS_OK;
}

#define BY_UNIT(kernel) STRICT(kernel), .prepare = prepare_unit, .prepared_mask = 5
#define FIELDS_OF(type, ...) \
    { "extract", NUMERIC, {TEXT, type}, BY_UNIT(extract), .refine = type_field, __VA_ARGS__ }

static const Function functions[] = {
    FIELDS_OF(DATE, .fast = extract_quickly),
    FIELDS_OF(TIMESTAMP, .fast = extract_quickly),
    FIELDS_OF(TIMESTAMPTZ, STABLE, .fast = extract_quickly),
    FIELDS_OF(TIME),
    FIELDS_OF(INTERVAL),
    {"date_part",
     DOUBLE,
     {TEXT, DATE},
     STRICT(extract_from_midnight),
     .prepare = prepare_for_midnight,
     .prepared_mask = 1},
    {"date_part", DOUBLE, {TEXT, TIMESTAMP}, BY_UNIT(extract), .fast = extract_quickly},
    {"date_part", DOUBLE, {TEXT, TIMESTAMPTZ}, BY_UNIT(extract), .fast = extract_quickly, STABLE},
    {"date_part", DOUBLE, {TEXT, TIME}, BY_UNIT(extract)},
    {"date_part", DOUBLE, {TEXT, INTERVAL}, BY_UNIT(extract)},
    {"date_trunc",
     TIMESTAMP,
     {TEXT, TIMESTAMP},
     BY_UNIT(truncate_timestamp),
     .fast = truncate_quickly},
    {"date_trunc",
     TIMESTAMPTZ,
     {TEXT, TIMESTAMPTZ},
     BY_UNIT(truncate_timestamp),
     .fast = truncate_quickly,
     STABLE},
    {"date_trunc",
     TIMESTAMPTZ,
     {TEXT, TIMESTAMPTZ, TEXT},
     BY_UNIT(truncate_timestamp),
     .fast = truncate_quickly},
    {"date_trunc", INTERVAL, {TEXT, INTERVAL}, BY_UNIT(truncate_interval)},
};
FUNCTION_TABLE(datetime_field_functions, functions);
