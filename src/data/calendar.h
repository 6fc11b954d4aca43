// data/calendar.h: the Gregorian calendar, extended backward, and arithmetic on dates and times.
// Years are astronomical: year 0 is 1 BC. The ranges are PostgreSQL's, but that timestamps end in
// the year 294246.
#pragma once

#include "data/value.h"

#define MICROSECONDS_PER_SECOND INT64_C(1000000)
#define MICROSECONDS_PER_MINUTE (60 * MICROSECONDS_PER_SECOND)
#define MICROSECONDS_PER_HOUR (60 * MICROSECONDS_PER_MINUTE)
#define MICROSECONDS_PER_DAY (24 * MICROSECONDS_PER_HOUR)

enum {
    JULIAN_DAY_OF_1970 = 2440588,
    DATE_LEAST = -JULIAN_DAY_OF_1970,
    DATE_GREATEST = 2145042905,     // 5874897-12-31.
    TIMESTAMP_END_DAY = 106751982,  // The first day that no timestamp falls on.
    DAYS_FROM_1970_TO_2000 = 10957, // PostgreSQL's binary forms count from 2000.
    SECONDS_PER_DAY = 86400,
};

typedef struct {
    int32_t year, month, day; // Month and day count from one.
} CivilDate;

extern const char *const month_names[12];
extern const char *const weekday_names[7]; // From Sunday.

// The divisor is positive.
static inline int64_t floor_divide(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}
static inline int64_t floor_remainder(int64_t number, int64_t divisor) {
    return number % divisor + (number % divisor < 0 ? divisor : 0);
}

static inline bool date_is_finite(int32_t date) { return date != INT32_MIN && date != INT32_MAX; }
static inline bool timestamp_is_finite(int64_t time) {
    return time != INT64_MIN && time != INT64_MAX;
}
static inline bool date_is_in_range(int64_t date) {
    return date >= DATE_LEAST && date <= DATE_GREATEST;
}
static inline bool timestamp_is_in_range(Int128 time) {
    return time >= DATE_LEAST * MICROSECONDS_PER_DAY &&
           time < TIMESTAMP_END_DAY * MICROSECONDS_PER_DAY;
}
static inline int32_t timestamp_date(int64_t time) {
    return (int32_t)floor_divide(time, MICROSECONDS_PER_DAY);
}
static inline int64_t timestamp_time(int64_t time) {
    return floor_remainder(time, MICROSECONDS_PER_DAY);
}

static inline bool year_is_leap(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}
static inline int32_t days_in_month(int64_t year, int32_t month) {
    return month == 2 ? 28 + year_is_leap(year) : 30 + ((month ^ (month >> 3)) & 1);
}

// Both directions count in 400-year eras of years that start in March, so a leap day comes last.
enum { DAYS_PER_ERA = 146097, DAYS_FROM_YEAR_ZERO = 719468, ERAS_BEFORE_YEAR_ZERO = 13 };

static inline int64_t date_from_civil(int64_t year, int32_t month, int32_t day) {
    year -= month <= 2;
    int64_t era = floor_divide(year, 400), year_of_era = year - era * 400;
    int32_t day_of_year = (153 * (month + (month > 2 ? -3 : 9)) + 2) / 5 + day - 1;
    return era * DAYS_PER_ERA + year_of_era * 365 + year_of_era / 4 - year_of_era / 100 +
           day_of_year - DAYS_FROM_YEAR_ZERO;
}

// Unsigned and free of branches, so that it vectorizes. Harmless on a date out of range.
static inline CivilDate date_to_civil(int32_t date) {
    uint32_t days = (uint32_t)date + DAYS_FROM_YEAR_ZERO + ERAS_BEFORE_YEAR_ZERO * DAYS_PER_ERA;
    uint32_t era = days / DAYS_PER_ERA, day_of_era = days % DAYS_PER_ERA;
    uint32_t century = (4 * day_of_era + 3) / DAYS_PER_ERA;
    uint32_t quarter_days = ((4 * day_of_era + 3) % DAYS_PER_ERA) | 3;
    uint32_t year = era * 400 + century * 100 + quarter_days / 1461;
    uint32_t day_of_year = quarter_days % 1461 / 4, month = (5 * day_of_year + 2) / 153;
    return (CivilDate){(int32_t)year + (month >= 10) - ERAS_BEFORE_YEAR_ZERO * 400,
                       (int32_t)month + (month >= 10 ? -9 : 3),
                       (int32_t)(day_of_year - (153 * month + 2) / 5) + 1};
}

static inline int32_t date_weekday(int64_t date) { // Sunday is zero.
    return (int32_t)floor_remainder(date + 4, 7);
}
static inline int32_t date_iso_weekday(int64_t date) { // Monday is one.
    return (int32_t)floor_remainder(date + 3, 7) + 1;
}
int32_t date_iso_year(int32_t date);
int32_t date_iso_week(int32_t date);
int64_t date_of_iso_year_start(int64_t year);

Status date_out_of_range(Error *error);
Status timestamp_out_of_range(Error *error);
Status timestamp_check(Error *error, Int128 time, int64_t *result);
Status timestamp_from_date(Error *error, int32_t date, int64_t *result);
// A day past the new month's end becomes its last. The timestamp is finite.
Status timestamp_add_months(Error *error, int64_t time, int32_t months, int64_t *result);
// Rounds to the decimals that the type declares, if it does.
int64_t microseconds_round(Type type, int64_t microseconds);
