// Dates and times to text, in the ISO style.
#include <stdlib.h>

#include "data/datetime_text.h"

// A constant width makes this a few multiplications.
static ALWAYS_INLINE void print_padded(Buffer *buffer, char before, uint64_t number, size_t width) {
    uint64_t excess = number;
    for (size_t i = 0; i < width; i++) excess /= 10;
    for (; UNLIKELY(excess > 0); excess /= 10) width++;
    char *text = buffer_extend(buffer, width + (before != 0));
    if (!text) return;
    if (before) *text++ = before;
    for (size_t i = width; i-- > 0; number /= 10) text[i] = (char)('0' + number % 10);
}

void clock_print(Buffer *buffer, uint64_t microseconds) {
    uint64_t seconds = microseconds / MICROSECONDS_PER_SECOND;
    uint64_t fraction = microseconds % MICROSECONDS_PER_SECOND;
    print_padded(buffer, 0, seconds / 3600, 2);
    print_padded(buffer, ':', seconds / 60 % 60, 2);
    print_padded(buffer, ':', seconds % 60, 2);
    if (fraction == 0) return;
    size_t width = 6;
    for (; fraction % 10 == 0; fraction /= 10) width--;
    print_padded(buffer, '.', fraction, width);
}

// Returns whether the year is before the common era.
static bool print_day(Buffer *buffer, int32_t date) {
    CivilDate civil = date_to_civil(date);
    print_padded(buffer, 0, (uint64_t)(civil.year > 0 ? civil.year : 1 - civil.year), 4);
    print_padded(buffer, '-', (uint64_t)civil.month, 2);
    print_padded(buffer, '-', (uint64_t)civil.day, 2);
    return civil.year <= 0;
}

void date_print(Buffer *buffer, int32_t date) {
    if (!date_is_finite(date))
        buffer_print(buffer, date < 0 ? "-infinity" : "infinity");
    else if (print_day(buffer, date))
        buffer_print(buffer, " BC");
}

void zone_offset_print(Buffer *buffer, int32_t offset, bool always_has_minutes) {
    uint64_t seconds = (uint64_t)llabs(offset);
    print_padded(buffer, offset < 0 ? '-' : '+', seconds / 3600, 2);
    if (always_has_minutes || seconds % 3600 != 0) print_padded(buffer, ':', seconds / 60 % 60, 2);
    if (seconds % 60 != 0) print_padded(buffer, ':', seconds % 60, 2);
}

void timestamp_print(Buffer *buffer, Type type, int64_t time, TimestampStyle style) {
    if (!timestamp_is_finite(time)) {
        buffer_print(buffer, time < 0 ? "-infinity" : "infinity");
        return;
    }
    bool has_zone = type.kind == TYPE_TIMESTAMPTZ;
    int32_t offset = has_zone ? time_zone_at(context_time_zone(buffer->context), time)->offset : 0;
    time = (int64_t)((uint64_t)time + (uint64_t)(offset * MICROSECONDS_PER_SECOND));
    bool is_before_era = print_day(buffer, timestamp_date(time));
    buffer_append_byte(buffer, style == TIMESTAMP_STYLE_JSON ? 'T' : ' ');
    clock_print(buffer, (uint64_t)timestamp_time(time));
    if (has_zone) zone_offset_print(buffer, offset, style == TIMESTAMP_STYLE_JSON);
    if (is_before_era) buffer_print(buffer, " BC");
}
