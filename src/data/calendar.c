#include "data/calendar.h"

#include "data/numeric.h"

const char *const month_names[] = {"January",   "February", "March",    "April",
                                   "May",       "June",     "July",     "August",
                                   "September", "October",  "November", "December"};
const char *const weekday_names[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                     "Thursday", "Friday", "Saturday"};

// A week belongs to the year that its Thursday is in.
int32_t date_iso_year(int32_t date) {
    return date_to_civil(date - date_iso_weekday(date) + 4).year;
}

int64_t date_of_iso_year_start(int64_t year) {
    int64_t fourth = date_from_civil(year, 1, 4);
    return fourth - date_iso_weekday(fourth) + 1;
}

int32_t date_iso_week(int32_t date) {
    return (int32_t)((date - date_of_iso_year_start(date_iso_year(date))) / 7) + 1;
}

Status date_out_of_range(Error *error) {
    return error_set(error, SQLSTATE_DATETIME_OVERFLOW, "date out of range");
}

Status timestamp_out_of_range(Error *error) {
    return error_set(error, SQLSTATE_DATETIME_OVERFLOW, "timestamp out of range");
}

Status timestamp_check(Error *error, Int128 time, int64_t *result) {
    *result = (int64_t)time;
    return timestamp_is_in_range(time) ? STATUS_OK : timestamp_out_of_range(error);
}

Status timestamp_from_date(Error *error, int32_t date, int64_t *result) {
    if (date_is_finite(date))
        return timestamp_check(error, (Int128)date * MICROSECONDS_PER_DAY, result);
    *result = date < 0 ? INT64_MIN : INT64_MAX;
    return STATUS_OK;
}

Status timestamp_add_months(Error *error, int64_t time, int32_t months, int64_t *result) {
    CivilDate civil = date_to_civil(timestamp_date(time));
    int64_t total = (int64_t)civil.year * 12 + civil.month - 1 + months;
    int64_t year = floor_divide(total, 12);
    int32_t month = (int32_t)floor_remainder(total, 12) + 1;
    Int128 date = date_from_civil(year, month, MIN(civil.day, days_in_month(year, month)));
    return timestamp_check(error, date * MICROSECONDS_PER_DAY + timestamp_time(time), result);
}

int64_t microseconds_round(Type type, int64_t microseconds) {
    int32_t decimals = type_second_decimals(type);
    if (decimals < 0 || !timestamp_is_finite(microseconds)) return microseconds;
    // PostgreSQL rounds a timestamp's halves away from the year 2000.
    bool is_timestamp = type.kind == TYPE_TIMESTAMP || type.kind == TYPE_TIMESTAMPTZ;
    Int128 origin = is_timestamp ? DAYS_FROM_1970_TO_2000 * MICROSECONDS_PER_DAY : 0, rounded;
    numeric_rescale(microseconds - origin, 6, decimals, &rounded);
    rounded = rounded * powers_of_ten[6 - decimals] + origin;
    return rounded == (int64_t)rounded ? (int64_t)rounded : microseconds;
}
