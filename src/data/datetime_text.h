// data/datetime_text.h: the text forms of dates, times and timestamps.
// They print in the ISO style, and read PostgreSQL's spellings with the month before the day.
#pragma once

#include "data/time_zone.h"

// Each is a TextParser. The session gives the time zone, and the meaning of "now" and "today".
Status date_parse(Arena *arena, Type type, Text text, void *data);
Status time_parse(Arena *arena, Type type, Text text, void *data);
Status timestamp_parse(Arena *arena, Type type, Text text, void *data);

void clock_print(Buffer *buffer, uint64_t microseconds); // As 01:02:03.4, with any number of hours.
void date_print(Buffer *buffer, int32_t date);
void zone_offset_print(Buffer *buffer, int32_t offset, bool always_has_minutes);

typedef enum { TIMESTAMP_STYLE_SQL, TIMESTAMP_STYLE_JSON } TimestampStyle;
void timestamp_print(Buffer *buffer, Type type, int64_t time, TimestampStyle style);
