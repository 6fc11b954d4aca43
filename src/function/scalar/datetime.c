// Making dates and times, moving them between zones, and the rest of their functions.
#include "function/scalar/datetime.h"

#include <math.h>

#include "function/registry.h"

static Status read_date(const Call *call, const Value *fields, int64_t *date) {
    int64_t year = fields[0].int32;
    int32_t month = fields[1].int32, day = fields[2].int32;
    if (year == 0 || month < 1 || month > 12 || day < 1 ||
        day > days_in_month(year + (year < 0), month))
        return call_fail(call, SQLSTATE_DATETIME_OVERFLOW,
                         "date field value out of range: %d-%02d-%02d", fields[0].int32, month,
                         day);
    *date = date_from_civil(year + (year < 0), month, day);
    return STATUS_OK;
}

static Status read_time(const Call *call, const Value *fields, int64_t *time) {
    int32_t hour = fields[0].int32, minute = fields[1].int32;
    double microseconds = rint(fields[2].float64 * 1e6);
    if (hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && microseconds >= 0 &&
        microseconds <= 60e6) {
        *time =
            hour * MICROSECONDS_PER_HOUR + minute * MICROSECONDS_PER_MINUTE + (int64_t)microseconds;
        if (*time <= MICROSECONDS_PER_DAY) return STATUS_OK;
    }
    return call_fail(call, SQLSTATE_DATETIME_OVERFLOW,
                     "time field value out of range: %d:%02d:%02g", hour, minute,
                     fields[2].float64);
}

static Status make_date(const Call *call, const Value *arguments, Value *result) {
    int64_t date;
    TRY(read_date(call, arguments, &date));
    return return_date(call, result, date);
}

static Status make_time(const Call *call, const Value *arguments, Value *result) {
    return read_time(call, arguments, &result->int64);
}

static Status load_zone(const Call *call, const Value *name, const void **prepared) {
    const TimeZone **zone;
    TRY(ARENA_NEW(call->scratch, zone, 1));
    *prepared = zone;
    return time_zone_load_named(call->scratch, value_text(name), zone);
}
static Status prepare_first_zone(const Call *call, const Value *arguments, const void **prepared) {
    return load_zone(call, arguments, prepared);
}
static Status prepare_last_zone(const Call *call, const Value *arguments, const void **prepared) {
    return load_zone(call, &arguments[call->argument_count - 1], prepared);
}
static const TimeZone *zone_of(const Call *call) {
    return call->prepared ? *(const TimeZone *const *)call->prepared
                          : context_time_zone(call->scratch->context);
}

static Status make_timestamp(const Call *call, const Value *arguments, Value *result) {
    int64_t date, time;
    TRY(read_date(call, arguments, &date));
    TRY(read_time(call, arguments + 3, &time));
    TRY(timestamp_check(call_error(call), (Int128)date * MICROSECONDS_PER_DAY + time,
                        &result->int64));
    if (call->result_type.kind == TYPE_TIMESTAMP) return STATUS_OK;
    return time_zone_to_utc(call_error(call), zone_of(call), result->int64, &result->int64);
}

static Status make_interval(const Call *call, const Value *arguments, Value *result) {
    int64_t fields[6] = {0};
    for (uint32_t i = 0; i < MIN(call->argument_count, 6U); i++) fields[i] = arguments[i].int32;
    double microseconds = call->argument_count > 6 ? rint(arguments[6].float64 * 1e6) : 0;
    if (!(fabs(microseconds) < 0x1p63)) return interval_out_of_range(call_error(call));
    WideInterval wide = {(Int128)(fields[4] * 60 + fields[5]) * MICROSECONDS_PER_MINUTE +
                             (int64_t)microseconds,
                         fields[2] * 7 + fields[3], fields[0] * 12 + fields[1]};
    return interval_narrow(call_error(call), wide, &result->interval);
}

static Status from_epoch(const Call *call, const Value *arguments, Value *result) {
    double seconds = arguments->float64;
    if (isinf(seconds)) {
        result->int64 = seconds < 0 ? INT64_MIN : INT64_MAX;
        return STATUS_OK;
    }
    if (!(fabs(seconds) < 1e14)) return timestamp_out_of_range(call_error(call));
    Int128 whole = (int64_t)seconds;
    return timestamp_check(call_error(call),
                           whole * MICROSECONDS_PER_SECOND +
                               (int64_t)rint((seconds - trunc(seconds)) * 1e6),
                           &result->int64);
}

static Status shift_zone(const Call *call, const TimeZone *zone, int64_t time, Value *result) {
    return (call->result_type.kind == TYPE_TIMESTAMP ? time_zone_to_local : time_zone_to_utc)(
        call_error(call), zone, time, &result->int64);
}

static Status at_zone(const Call *call, const Value *arguments, Value *result) {
    return shift_zone(call, zone_of(call), arguments[call->argument_count - 1].int64, result);
}

static Status at_offset(const Call *call, const Value *arguments, Value *result) {
    Interval offset = arguments[0].interval;
    if (offset.months != 0 || offset.days != 0)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "interval time zone must not include months or days");
    offset.microseconds -= offset.microseconds % MICROSECONDS_PER_SECOND;
    if (call->result_type.kind == TYPE_TIMESTAMPTZ) offset.microseconds = -offset.microseconds;
    return timestamp_add_interval(call_error(call), NULL, arguments[1].int64, offset,
                                  &result->int64);
}

static Status add_in_zone(const Call *call, const Value *arguments, Value *result) {
    return timestamp_add_interval(call_error(call), zone_of(call), arguments[0].int64,
                                  arguments[1].interval, &result->int64);
}

static Status subtract_in_zone(const Call *call, const Value *arguments, Value *result) {
    Value negated[2] = {arguments[0]};
    TRY(interval_negate(call_error(call), arguments[1].interval, &negated[1].interval));
    return add_in_zone(call, negated, result);
}

static Status bin(const Call *call, const Value *arguments, Value *result) {
    int64_t time = result->int64 = arguments[1].int64, origin = arguments[2].int64, distance;
    Int128 stride = interval_span(arguments[0].interval);
    if (!timestamp_is_finite(time)) return STATUS_OK;
    if (!timestamp_is_finite(origin))
        return call_fail(call, SQLSTATE_DATETIME_OVERFLOW, "origin out of range");
    if (arguments[0].interval.months != 0)
        return call_fail(call, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "timestamps cannot be binned into intervals containing months or years");
    if (stride <= 0)
        return call_fail(call, SQLSTATE_DATETIME_OVERFLOW, "stride must be greater than zero");
    if (stride > INT64_MAX || __builtin_sub_overflow(time, origin, &distance))
        return interval_out_of_range(call_error(call));
    return timestamp_check(call_error(call),
                           (Int128)time - floor_remainder(distance, (int64_t)stride),
                           &result->int64);
}

// Subtracts field by field. A borrowed month has the length of the earlier time's month.
static Status age_between(const Call *call, int64_t first, int64_t second, Value *result) {
    if (!timestamp_is_finite(first) || !timestamp_is_finite(second))
        return infinite_interval(call, first == second);
    const TimeZone *zone = call_zone(call, call_type(call, 0));
    int64_t later, earlier;
    TRY(time_zone_to_local(call_error(call), zone, MAX(first, second), &later));
    TRY(time_zone_to_local(call_error(call), zone, MIN(first, second), &earlier));
    CivilDate to = date_to_civil(timestamp_date(later)),
              from = date_to_civil(timestamp_date(earlier));
    Interval age = {timestamp_time(later) - timestamp_time(earlier), to.day - from.day,
                    (to.year - from.year) * 12 + to.month - from.month};
    if (age.microseconds < 0) age.microseconds += MICROSECONDS_PER_DAY, age.days--;
    for (; age.days < 0; age.months--) age.days += days_in_month(from.year, from.month);
    result->interval = age;
    return first < second ? interval_negate(call_error(call), age, &result->interval) : STATUS_OK;
}

static Status age(const Call *call, const Value *arguments, Value *result) {
    return age_between(call, arguments[0].int64, arguments[1].int64, result);
}

static Status age_today(const Call *call, const Value *arguments, Value *result) {
    int64_t today;
    TRY(text_form_parse(call->scratch, type_of(call_type(call, 0).kind), text_of("today"), &today));
    return age_between(call, today, arguments[0].int64, result);
}

// Moves whole multiples of `unit` from the smaller field to the larger, and makes their signs
// agree.
static void carry(int64_t *larger, int64_t *smaller, int64_t unit) {
    Int128 total = (Int128)*larger * unit + *smaller;
    *larger = (int64_t)(total / unit);
    *smaller = (int64_t)(total % unit);
}

static Status justify(const Call *call, Interval interval, bool carries_hours, bool carries_days,
                      Value *result) {
    int64_t months = interval.months, days = interval.days;
    if (carries_hours && carries_days) days += months * 30, months = 0;
    if (carries_hours) carry(&days, &interval.microseconds, MICROSECONDS_PER_DAY);
    if (carries_days) carry(&months, &days, 30);
    return interval_narrow(call_error(call), (WideInterval){interval.microseconds, days, months},
                           &result->interval);
}
static Status justify_hours(const Call *call, const Value *arguments, Value *result) {
    return justify(call, arguments->interval, true, false, result);
}
static Status justify_days(const Call *call, const Value *arguments, Value *result) {
    return justify(call, arguments->interval, false, true, result);
}
static Status justify_both(const Call *call, const Value *arguments, Value *result) {
    return justify(call, arguments->interval, true, true, result);
}

static Status is_finite(const Call *call, const Value *arguments, Value *result) {
    TypeKind kind = call_type(call, 0).kind;
    return return_boolean(result, kind == TYPE_DATE ? date_is_finite(arguments->int32)
                                                    : kind == TYPE_INTERVAL ||
                                                          timestamp_is_finite(arguments->int64));
}

// A period with one end unknown has the known end as its start.
static Status read_period(const Call *call, const Value *arguments, uint32_t first, Value ends[2]) {
    ends[0] = arguments[first];
    ends[1] = arguments[first + 1];
    if (call_type(call, first + 1).kind == TYPE_INTERVAL && !(ends[1].is_null |= ends[0].is_null)) {
        Type type = call_type(call, first);
        if (type.kind == TYPE_TIME)
            ends[1].interval = (Interval){timestamp_time(ends[1].interval.microseconds)};
        TRY(timestamp_add_interval(call_error(call), call_zone(call, type), ends[0].int64,
                                   ends[1].interval, &ends[1].int64));
        if (type.kind == TYPE_TIME) ends[1].int64 = timestamp_time(ends[1].int64);
    }
    if (ends[0].is_null || (!ends[1].is_null && ends[1].int64 < ends[0].int64)) {
        Value start = ends[1];
        ends[1] = ends[0];
        ends[0] = start;
    }
    return STATUS_OK;
}

static Status overlaps(const Call *call, const Value *arguments, Value *result) {
    Value a[2], b[2];
    TRY(read_period(call, arguments, 0, a));
    TRY(read_period(call, arguments, 2, b));
    if (a[0].is_null || b[0].is_null) return return_null(result);
    const Value *earlier = a[0].int64 < b[0].int64 ? a : b, *later = earlier == a ? b : a;
    if (earlier[0].int64 < later[0].int64 && !earlier[1].is_null &&
        later[0].int64 < earlier[1].int64)
        return return_boolean(result, true);
    return a[1].is_null || b[1].is_null ? return_null(result)
                                        : return_boolean(result, a[0].int64 == b[0].int64);
}

#define CIVIL_FIELDS INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, DOUBLE
#define ZONE_AT(position)                                                \
    .prepare = (position) == 0 ? prepare_first_zone : prepare_last_zone, \
    .prepared_mask = 1 << (position)
#define OVERLAPS(type, ...)                                                                    \
    {"overlaps", BOOLEAN, {type, type, type, type}, .row = overlaps},                          \
        {"overlaps", BOOLEAN, {type, INTERVAL, type, INTERVAL}, .row = overlaps, __VA_ARGS__}, \
        {"overlaps", BOOLEAN, {type, type, type, INTERVAL}, .row = overlaps, __VA_ARGS__}, {   \
        "overlaps", BOOLEAN, {type, INTERVAL, type, type}, .row = overlaps, __VA_ARGS__        \
    }

static const Function functions[] = {
    {"make_date", DATE, {INTEGER, INTEGER, INTEGER}, STRICT(make_date)},
    {"make_time", TIME, {INTEGER, INTEGER, DOUBLE}, STRICT(make_time)},
    {"make_timestamp", TIMESTAMP, {CIVIL_FIELDS}, STRICT(make_timestamp)},
    {"make_timestamptz", TIMESTAMPTZ, {CIVIL_FIELDS}, STRICT(make_timestamp), STABLE},
    {"make_timestamptz", TIMESTAMPTZ, {CIVIL_FIELDS, TEXT}, STRICT(make_timestamp), ZONE_AT(6)},
    {"make_interval", INTERVAL, {INTEGER, CIVIL_FIELDS}, 7, STRICT(make_interval)},
    {"to_timestamp", TIMESTAMPTZ, {DOUBLE}, STRICT(from_epoch)},
    {"timezone", TIMESTAMP, {TEXT, TIMESTAMPTZ}, STRICT(at_zone), ZONE_AT(0)},
    {"timezone", TIMESTAMPTZ, {TEXT, TIMESTAMP}, STRICT(at_zone), ZONE_AT(0)},
    {"timezone", TIMESTAMP, {INTERVAL, TIMESTAMPTZ}, STRICT(at_offset)},
    {"timezone", TIMESTAMPTZ, {INTERVAL, TIMESTAMP}, STRICT(at_offset)},
    {"timezone", TIMESTAMP, {TIMESTAMPTZ}, STRICT(at_zone), STABLE},
    {"timezone", TIMESTAMPTZ, {TIMESTAMP}, STRICT(at_zone), STABLE},
    {"date_add", TIMESTAMPTZ, {TIMESTAMPTZ, INTERVAL}, STRICT(add_in_zone), STABLE},
    {"date_add", TIMESTAMPTZ, {TIMESTAMPTZ, INTERVAL, TEXT}, STRICT(add_in_zone), ZONE_AT(2)},
    {"date_subtract", TIMESTAMPTZ, {TIMESTAMPTZ, INTERVAL}, STRICT(subtract_in_zone), STABLE},
    {"date_subtract",
     TIMESTAMPTZ,
     {TIMESTAMPTZ, INTERVAL, TEXT},
     STRICT(subtract_in_zone),
     ZONE_AT(2)},
    {"date_bin", TIMESTAMP, {INTERVAL, TIMESTAMP, TIMESTAMP}, STRICT(bin)},
    {"date_bin", TIMESTAMPTZ, {INTERVAL, TIMESTAMPTZ, TIMESTAMPTZ}, STRICT(bin)},
    {"age", INTERVAL, {TIMESTAMP, TIMESTAMP}, STRICT(age)},
    {"age", INTERVAL, {TIMESTAMPTZ, TIMESTAMPTZ}, STRICT(age), STABLE},
    {"age", INTERVAL, {TIMESTAMP}, STRICT(age_today), STABLE, .reads_session = true},
    {"age", INTERVAL, {TIMESTAMPTZ}, STRICT(age_today), STABLE, .reads_session = true},
    {"justify_hours", INTERVAL, {INTERVAL}, STRICT(justify_hours)},
    {"justify_days", INTERVAL, {INTERVAL}, STRICT(justify_days)},
    {"justify_interval", INTERVAL, {INTERVAL}, STRICT(justify_both)},
    {"isfinite", BOOLEAN, {DATE}, TOTAL(is_finite)},
    {"isfinite", BOOLEAN, {TIMESTAMP}, TOTAL(is_finite)},
    {"isfinite", BOOLEAN, {TIMESTAMPTZ}, TOTAL(is_finite)},
    {"isfinite", BOOLEAN, {INTERVAL}, TOTAL(is_finite)},
    OVERLAPS(TIMESTAMP),
    OVERLAPS(TIMESTAMPTZ, STABLE),
    OVERLAPS(TIME),
};
FUNCTION_TABLE(datetime_functions, functions);
