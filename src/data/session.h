// data/session.h: what a value or function may depend on besides its arguments.
// Workers share it, and only read it.
#pragma once

#include "data/value.h"

typedef struct TimeZone TimeZone;
typedef struct Session Session;

// Calls up into the connection.
typedef struct {
    Status (*read_setting)(Arena *, const char *name, const char **value); // NULL if unknown.
    Status (*write_setting)(Context *, const char *name, const char *value, bool is_local);
    Status (*sequence_next)(Context *, int64_t oid, int64_t *value);
    Status (*sequence_current)(Context *, int64_t oid, int64_t *value);
    Status (*sequence_set)(Context *, int64_t oid, int64_t value, bool is_used);
    void (*notify)(Context *, const Error *notice);
    // For regclass, regnamespace, regproc and regrole. An unknown name is an error, and an unknown
    // OID prints nothing.
    Status (*find_object)(Arena *, TypeAlias alias, const char *name, int64_t *oid);
    void (*print_object)(Buffer *, TypeAlias alias, int64_t oid);
} SessionCalls;

struct Session {
    int64_t transaction_time, statement_time; // As timestamptz.
    const TimeZone *time_zone;                // NULL for UTC.
    _Atomic uint64_t random_state;
    const SessionCalls *calls;
    void *connection;
};

// Reads an IANA name or a fixed offset. The zone lives in the arena.
Status time_zone_load(Arena *arena, const char *name, const TimeZone **zone);
const char *time_zone_name(const TimeZone *zone);
