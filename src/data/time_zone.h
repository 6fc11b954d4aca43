// data/time_zone.h: local time in a zone, from the system's tzdata. A NULL zone is UTC.
// Offsets are seconds east of Greenwich. Zones are immutable, and are loaded by data/session.h.
#pragma once

#include "data/calendar.h"
#include "data/session.h"

typedef struct {
    int32_t offset;
    char abbreviation[12];
} ZoneOffset;

static inline const TimeZone *context_time_zone(const Context *context) {
    return context->session ? context->session->time_zone : NULL;
}

const ZoneOffset *time_zone_at(const TimeZone *zone, int64_t utc);
// A local time that a change of offset skips takes the offset before it, and one that the change
// repeats takes the offset after it, as in PostgreSQL.
int32_t time_zone_offset_of_local(const TimeZone *zone, int64_t local);

// These pass the infinities through.
Status time_zone_to_local(Error *error, const TimeZone *zone, int64_t utc, int64_t *local);
Status time_zone_to_utc(Error *error, const TimeZone *zone, int64_t local, int64_t *utc);

// Of a common abbreviation such as "PST".
bool time_zone_find_abbreviation(Text name, int32_t *offset);
// As in AT TIME ZONE: an abbreviation comes before a zone of the same name, and a bare offset
// counts west as POSIX does.
Status time_zone_load_named(Arena *arena, Text name, const TimeZone **zone);
