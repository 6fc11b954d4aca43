// function/scalar/datetime.h: what the functions of dates and times share.
#pragma once

#include "data/interval.h"
#include "data/time_zone.h"
#include "function/kernel.h"

// The session's zone for timestamptz. NULL, which changes nothing, for any other type.
static inline const TimeZone *call_zone(const Call *call, Type type) {
    return type.kind == TYPE_TIMESTAMPTZ ? context_time_zone(call->scratch->context) : NULL;
}

// Months and days are added to the local time in the zone.
Status timestamp_add_interval(Error *error, const TimeZone *zone, int64_t time, Interval interval,
                              int64_t *result);
Status return_date(const Call *call, Value *result, int64_t date);
// Fails: with 22008 for the distance between equal infinities, else with 0A000.
Status infinite_interval(const Call *call, bool is_undefined);
