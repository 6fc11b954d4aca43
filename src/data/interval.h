// data/interval.h: arithmetic on intervals, their text form, and the names of units of time.
// Months, days and microseconds are kept apart, since their lengths in each other vary.
#pragma once

#include "data/calendar.h"

// The units up to UNIT_MILLENNIUM have a length. The rest can only be extracted.
typedef enum {
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
    UNIT_DECADE,
    UNIT_CENTURY,
    UNIT_MILLENNIUM,
    UNIT_EPOCH,
    UNIT_DAY_OF_WEEK,
    UNIT_ISO_DAY_OF_WEEK,
    UNIT_DAY_OF_YEAR,
    UNIT_ISO_YEAR,
    UNIT_JULIAN,
    UNIT_ZONE,
    UNIT_ZONE_HOUR,
    UNIT_ZONE_MINUTE,
} TimeUnit;

bool time_unit_find(Text name, TimeUnit *unit);
Interval time_unit_length(TimeUnit unit);

// Wide enough for any sum or product of intervals on the way to a result.
typedef struct {
    Int128 microseconds;
    int64_t days, months;
} WideInterval;

Status interval_out_of_range(Error *error);
Status interval_narrow(Error *error, WideInterval wide, Interval *result);
Status interval_add(Error *error, Interval a, Interval b, Interval *result);
Status interval_negate(Error *error, Interval interval, Interval *result);
// Fractions of a month spill into days, and those of a day into time.
Status interval_multiply(Error *error, Interval interval, double factor, Interval *result);
Status interval_divide(Error *error, Interval interval, double divisor, Interval *result);
// Drops what is finer than the type's last field, and rounds to its decimals.
Interval interval_fit(Type type, Interval interval);

Status interval_parse(Error *error, Type type, Text text, Interval *interval);
void interval_print(Buffer *buffer, Interval interval);
