// data/session.h: what a value or function may depend on besides its arguments.
// Workers share it, and only read it.
#pragma once

#include "data/value.h"

typedef struct TimeZone TimeZone;
typedef struct Session Session;

// What pg_catalog's functions ask about the object with an oid.
typedef enum {
    FACT_IS_VISIBLE,
    FACT_INDEX_DEFINITION, // A detail other than zero picks one column.
    FACT_CONSTRAINT_DEFINITION,
    FACT_VIEW_DEFINITION,
    FACT_PARTITION_KEY,
    FACT_PARENT,          // Zero for a partitioned table that is no partition.
    FACT_COMMENT,         // The detail is a column's number.
    FACT_SERIAL_SEQUENCE, // The detail is a column's name.
    FACT_SIZE,
    FACT_DATABASE_SIZE, // Of no oid.
} ObjectFact;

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
    // Prints the answer's text form, or nothing for NULL. `detail` may be NULL.
    void (*describe_object)(Buffer *, ObjectFact fact, int64_t oid, const Value *detail);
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
