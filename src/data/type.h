// data/type.h: SQL types, and how their values lie in memory. Types are small and passed by value.
#pragma once

#include "base/buffer.h"
#include "base/list.h"

// These numbers are stored in database files: add new ones at the end.
typedef enum {
    TYPE_UNKNOWN,     // String. A NULL, quoted literal or parameter whose use has not settled it.
    TYPE_BOOLEAN,     // uint8_t, 0 or 1.
    TYPE_SMALLINT,    // int16_t.
    TYPE_INTEGER,     // int32_t.
    TYPE_BIGINT,      // int64_t.
    TYPE_REAL,        // float.
    TYPE_DOUBLE,      // double.
    TYPE_NUMERIC,     // The value times 10^scale: int64_t up to 18 digits, else Int128.
    TYPE_TEXT,        // String, valid UTF-8.
    TYPE_VARCHAR,     // String.
    TYPE_CHAR,        // String with no trailing spaces. Only its text form is padded.
    TYPE_DATE,        // int32_t days since 1970. The least and greatest values are the infinities.
    TYPE_TIMESTAMP,   // int64_t microseconds since 1970, with infinities likewise.
    TYPE_TIMESTAMPTZ, // The same, in UTC.
    TYPE_TIME,        // int64_t microseconds since midnight.
    TYPE_INTERVAL,    // Interval.
    TYPE_UUID,        // Int128 whose signed order is the UUID's order.
    TYPE_BYTEA,       // String.
    TYPE_JSON,        // String.
    TYPE_JSONB,       // String in a canonical form.
    TYPE_ARRAY,       // String in a canonical form. See data/array.h.
    TYPE_KIND_COUNT
} TypeKind;

enum { NUMERIC_MAX_DIGITS = 38, NUMERIC_NARROW_DIGITS = 18, NUMERIC_BARE_SCALE = 9 };

enum {
    // Of numeric with no (p,s): prints without trailing zeros, and a cast to it refuses to round.
    TYPE_FLAG_BARE = 1,
    // Of a bare numeric, such as a quotient, that is already rounded and so may be rounded again.
    TYPE_FLAG_ROUNDED = 2,
    // Of an array of smallint: the catalog's int2vector, which counts from zero and prints as "1
    // 2".
    TYPE_FLAG_VECTOR = 4,
};

// The catalog's types are other names for bigint and text, with their own OIDs and forms.
// These numbers are stored in database files too.
typedef enum {
    ALIAS_NONE,
    ALIAS_NAME,      // Of text, as is the next.
    ALIAS_CHARACTER, // PostgreSQL's one-byte "char".
    ALIAS_OID,       // Of bigint, as are the rest.
    ALIAS_REGCLASS,
    ALIAS_REGTYPE,
    ALIAS_REGNAMESPACE,
    ALIAS_REGPROC,
    ALIAS_REGROLE,
    ALIAS_COUNT
} TypeAlias;

// The fields that an interval type can be restricted to.
enum {
    INTERVAL_YEAR = 1,
    INTERVAL_MONTH = 2,
    INTERVAL_DAY = 4,
    INTERVAL_HOUR = 8,
    INTERVAL_MINUTE = 16,
    INTERVAL_SECOND = 32,
};

typedef struct {
    uint8_t kind;      // A TypeKind.
    uint8_t element;   // The TypeKind of an array's elements, which the fields below then describe.
    uint8_t precision; // Of numeric. Of text and bigint, a TypeAlias.
    uint8_t scale;     // Of numeric.
    uint32_t flags : 4;
    uint32_t length : 28; // The declared modifier of any other type. Zero for none.
} Type;
typedef LIST(Type) TypeList;

// What generic code needs to move, compare and hash a value.
typedef enum {
    PHYSICAL_INT8,
    PHYSICAL_INT16,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT128,
    PHYSICAL_FLOAT, // NaN equals itself and is greatest. The two zeros are equal.
    PHYSICAL_DOUBLE,
    PHYSICAL_INTERVAL, // Compared by length, with 30-day months.
    PHYSICAL_STRING,   // Compared by bytes, unless type_orders_by_bytes says no.
} Physical;

static inline Type type_of(TypeKind kind) { return (Type){.kind = (uint8_t)kind}; }
static inline Type type_numeric(uint32_t precision, uint32_t scale) {
    return (Type){.kind = TYPE_NUMERIC, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
}
static inline Type type_bare_numeric(void) {
    Type type = type_numeric(NUMERIC_MAX_DIGITS, NUMERIC_BARE_SCALE);
    type.flags = TYPE_FLAG_BARE;
    return type;
}
static inline Type type_of_alias(TypeAlias alias) {
    return (Type){.kind = alias < ALIAS_OID ? TYPE_TEXT : TYPE_BIGINT, .precision = (uint8_t)alias};
}
static inline TypeAlias type_alias(Type type) {
    return type.kind == TYPE_TEXT || type.kind == TYPE_BIGINT ? type.precision : ALIAS_NONE;
}
// Of a time, timestamp or interval: the declared decimals of a second, or -1.
static inline int32_t type_second_decimals(Type type) { return (int32_t)(type.length % 8) - 1; }
static inline uint32_t type_interval_fields(Type type) { return type.length / 8; } // Zero for all.

static inline Type type_array_of(Type element) {
    element.element = element.kind;
    element.kind = TYPE_ARRAY;
    return element;
}
static inline Type type_element(Type array) {
    array.kind = array.element;
    array.element = 0;
    array.flags &= ~(uint32_t)TYPE_FLAG_VECTOR;
    return array;
}
static inline Type type_int2vector(void) {
    return (Type){.kind = TYPE_ARRAY, .element = TYPE_SMALLINT, .flags = TYPE_FLAG_VECTOR};
}
static inline bool type_is_vector(Type type) { return type.flags & TYPE_FLAG_VECTOR; }

static inline bool type_equal(Type a, Type b) { return memcmp(&a, &b, sizeof a) == 0; }
static inline bool type_is_integer(Type type) {
    return type.kind >= TYPE_SMALLINT && type.kind <= TYPE_BIGINT;
}
static inline bool type_is_floating(Type type) {
    return type.kind == TYPE_REAL || type.kind == TYPE_DOUBLE;
}
static inline bool type_is_number(Type type) {
    return type.kind >= TYPE_SMALLINT && type.kind <= TYPE_NUMERIC;
}
static inline bool type_is_text(Type type) {
    return type.kind >= TYPE_TEXT && type.kind <= TYPE_CHAR;
}
static inline bool type_orders_by_bytes(Type type) {
    return type.kind != TYPE_JSONB && type.kind != TYPE_ARRAY;
}

static inline Physical type_physical(Type type) {
    switch (type.kind) {
    case TYPE_BOOLEAN: return PHYSICAL_INT8;
    case TYPE_SMALLINT: return PHYSICAL_INT16;
    case TYPE_INTEGER:
    case TYPE_DATE: return PHYSICAL_INT32;
    case TYPE_BIGINT:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIME: return PHYSICAL_INT64;
    case TYPE_NUMERIC:
        return type.precision <= NUMERIC_NARROW_DIGITS ? PHYSICAL_INT64 : PHYSICAL_INT128;
    case TYPE_UUID: return PHYSICAL_INT128;
    case TYPE_REAL: return PHYSICAL_FLOAT;
    case TYPE_DOUBLE: return PHYSICAL_DOUBLE;
    case TYPE_INTERVAL: return PHYSICAL_INTERVAL;
    default: return PHYSICAL_STRING;
    }
}

static inline uint32_t physical_width(Physical physical) {
    static const uint8_t widths[] = {1, 2, 4, 8, 16, 4, 8, 16, 16};
    return widths[physical];
}
static inline uint32_t type_width(Type type) { return physical_width(type_physical(type)); }
static inline bool type_is_string(Type type) { return type_physical(type) == PHYSICAL_STRING; }

// Whether the same bytes mean the same value in both, so they can be compared with no cast.
static inline bool type_same_representation(Type a, Type b) {
    if (type_is_text(a) && type_is_text(b)) return true;
    return a.kind == b.kind && a.element == b.element && a.scale == b.scale &&
           type_physical(a) == type_physical(b);
}

// As PostgreSQL spells it: "character varying(10)". Use as `type_name(type).text`.
typedef struct {
    char text[48];
} TypeName;
TypeName type_name(Type type);

// Looks up any of a type's names ("int4", "integer", "double precision") and applies its modifiers.
Status type_resolve(Error *error, const char *name, const int32_t *modifiers,
                    uint32_t modifier_count, Type *type);

// Applies INTERVAL DAY TO SECOND and its kin, given as "day" and "second".
Type type_restrict_interval(Type interval, const char *first_field, const char *last_field);

uint32_t type_oid(Type type);
int32_t type_modifier(Type type);                     // PostgreSQL's atttypmod.
Type type_with_modifier(Type type, int32_t modifier); // Unchanged by one that it cannot have.
int32_t type_stored_size(Type type);                  // PostgreSQL's typlen.
bool type_from_oid(uint32_t oid, Type *type);
bool type_is_valid(Type type); // For types read from files.

// Lists every type that is not an array, for the catalog. False past the last.
typedef struct {
    const char *name; // As in pg_type: "int4".
    Type type;
} TypeListing;
bool type_list(size_t position, TypeListing *listing);
