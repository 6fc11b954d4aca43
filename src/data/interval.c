#include "data/interval.h"

#include <math.h>

typedef struct {
    const char *names; // Each has a space after it.
    Interval length;
} UnitEntry;

static const UnitEntry units[] = {
    [UNIT_MICROSECOND] = {"microsecond microseconds us usec usecs usecond useconds ", {1}},
    [UNIT_MILLISECOND] = {"millisecond milliseconds ms msec msecs msecond mseconds ", {1000}},
    [UNIT_SECOND] = {"second seconds s sec secs ", {MICROSECONDS_PER_SECOND}},
    [UNIT_MINUTE] = {"minute minutes m min mins ", {MICROSECONDS_PER_MINUTE}},
    [UNIT_HOUR] = {"hour hours h hr hrs ", {MICROSECONDS_PER_HOUR}},
    [UNIT_DAY] = {"day days d ", {.days = 1}},
    [UNIT_WEEK] = {"week weeks w ", {.days = 7}},
    [UNIT_MONTH] = {"month months mon mons ", {.months = 1}},
    [UNIT_QUARTER] = {"quarter qtr ", {.months = 3}},
    [UNIT_YEAR] = {"year years y yr yrs ", {.months = 12}},
    [UNIT_DECADE] = {"decade decades dec decs ", {.months = 120}},
    [UNIT_CENTURY] = {"century centuries c cent ", {.months = 1200}},
    [UNIT_MILLENNIUM] = {"millennium millenniums millennia mil mils ", {.months = 12000}},
    [UNIT_EPOCH] = {"epoch "},
    [UNIT_DAY_OF_WEEK] = {"dow "},
    [UNIT_ISO_DAY_OF_WEEK] = {"isodow "},
    [UNIT_DAY_OF_YEAR] = {"doy "},
    [UNIT_ISO_YEAR] = {"isoyear "},
    [UNIT_JULIAN] = {"julian j jd "},
    [UNIT_ZONE] = {"timezone "},
    [UNIT_ZONE_HOUR] = {"timezone_hour timezone_h "},
    [UNIT_ZONE_MINUTE] = {"timezone_minute timezone_m "},
};

static bool is_among(Text name, const char *names) {
    for (; *names; names = strchr(names, ' ') + 1) {
        size_t at = 0;
        while (at < name.size && names[at] != ' ' && names[at] == ascii_lower(name.data[at])) at++;
        if (at == name.size && names[at] == ' ') return true;
    }
    return false;
}

bool time_unit_find(Text name, TimeUnit *unit) {
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *unit = (TimeUnit)i;
        if (is_among(name, units[i].names)) return true;
    }
    return false;
}

Interval time_unit_length(TimeUnit unit) { return units[unit].length; }

Status interval_out_of_range(Error *error) {
    return error_set(error, SQLSTATE_DATETIME_OVERFLOW, "interval out of range");
}

Status interval_narrow(Error *error, WideInterval wide, Interval *result) {
    *result = (Interval){(int64_t)wide.microseconds, (int32_t)wide.days, (int32_t)wide.months};
    bool fits = result->microseconds == wide.microseconds && result->days == wide.days &&
                result->months == wide.months;
    return fits ? STATUS_OK : interval_out_of_range(error);
}

Status interval_add(Error *error, Interval a, Interval b, Interval *result) {
    WideInterval sum = {(Int128)a.microseconds + b.microseconds, (int64_t)a.days + b.days,
                        (int64_t)a.months + b.months};
    return interval_narrow(error, sum, result);
}

Status interval_negate(Error *error, Interval interval, Interval *result) {
    WideInterval negated = {-(Int128)interval.microseconds, -(int64_t)interval.days,
                            -(int64_t)interval.months};
    return interval_narrow(error, negated, result);
}

static double round_to_millionths(double number) { return rint(number * 1e6) / 1e6; }

static Status spill_fractions(Error *error, double months, double days, double microseconds,
                              Interval *result) {
    if (!(fabs(months) < 0x1p32 && fabs(days) < 0x1p32 && fabs(microseconds) < 0x1p64))
        return interval_out_of_range(error);
    double extra_days = round_to_millionths((months - trunc(months)) * 30);
    double fraction = (days - trunc(days)) + extra_days - trunc(extra_days);
    double seconds = round_to_millionths(fraction * SECONDS_PER_DAY);
    double carried_days = trunc(seconds / SECONDS_PER_DAY);
    seconds -= carried_days * SECONDS_PER_DAY;
    WideInterval wide = {(Int128)rint(microseconds + seconds * 1e6),
                         (int64_t)days + (int64_t)extra_days + (int64_t)carried_days,
                         (int64_t)months};
    return interval_narrow(error, wide, result);
}

Status interval_multiply(Error *error, Interval interval, double factor, Interval *result) {
    if (isinf(factor) && interval_span(interval) != 0)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "infinite intervals are not supported");
    return spill_fractions(error, interval.months * factor, interval.days * factor,
                           (double)interval.microseconds * factor, result);
}

Status interval_divide(Error *error, Interval interval, double divisor, Interval *result) {
    if (divisor == 0) return error_set(error, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
    return spill_fractions(error, interval.months / divisor, interval.days / divisor,
                           (double)interval.microseconds / divisor, result);
}

Interval interval_fit(Type type, Interval interval) {
    uint32_t fields = type_interval_fields(type);
    int64_t time = interval.microseconds;
    if (fields == 0 || (fields & INTERVAL_SECOND))
        return (Interval){microseconds_round(type, time), interval.days, interval.months};
    if (fields & (INTERVAL_MINUTE | INTERVAL_HOUR)) {
        int64_t unit = fields & INTERVAL_MINUTE ? MICROSECONDS_PER_MINUTE : MICROSECONDS_PER_HOUR;
        return (Interval){time - time % unit, interval.days, interval.months};
    }
    if (fields & INTERVAL_DAY) return (Interval){0, interval.days, interval.months};
    return (Interval){.months =
                          interval.months - (fields & INTERVAL_MONTH ? 0 : interval.months % 12)};
}
