#include "data/type.h"

#include <stdio.h>

enum { LONGEST_DECLARED_TEXT = 10485760, MODIFIER_HEADER_SIZE = 4, INT2VECTOR_OID = 22 };

typedef struct {
    const char *name, *display_name, *other_name;
    uint32_t oid, array_oid;
} TypeEntry;

// The kinds, then the aliases, the first of which stands in the place of TYPE_ARRAY.
enum { FIRST_ALIAS_ENTRY = TYPE_ARRAY - 1 };
static const TypeEntry entries[] = {
    [TYPE_UNKNOWN] = {"unknown", "unknown", "unknown", 705, 1009},
    [TYPE_BOOLEAN] = {"bool", "boolean", "bool", 16, 1000},
    [TYPE_SMALLINT] = {"int2", "smallint", "int2", 21, 1005},
    [TYPE_INTEGER] = {"int4", "integer", "int", 23, 1007},
    [TYPE_BIGINT] = {"int8", "bigint", "int8", 20, 1016},
    [TYPE_REAL] = {"float4", "real", "float4", 700, 1021},
    [TYPE_DOUBLE] = {"float8", "double precision", "float", 701, 1022},
    [TYPE_NUMERIC] = {"numeric", "numeric", "decimal", 1700, 1231},
    [TYPE_TEXT] = {"text", "text", "text", 25, 1009},
    [TYPE_VARCHAR] = {"varchar", "character varying", "varchar", 1043, 1015},
    [TYPE_CHAR] = {"bpchar", "character", "bpchar", 1042, 1014},
    [TYPE_DATE] = {"date", "date", "date", 1082, 1182},
    [TYPE_TIMESTAMP] = {"timestamp", "timestamp without time zone", "timestamp", 1114, 1115},
    [TYPE_TIMESTAMPTZ] = {"timestamptz", "timestamp with time zone", "timestamptz", 1184, 1185},
    [TYPE_TIME] = {"time", "time without time zone", "time", 1083, 1183},
    [TYPE_INTERVAL] = {"interval", "interval", "interval", 1186, 1187},
    [TYPE_UUID] = {"uuid", "uuid", "uuid", 2950, 2951},
    [TYPE_BYTEA] = {"bytea", "bytea", "bytea", 17, 1001},
    [TYPE_JSON] = {"json", "json", "json", 114, 199},
    [TYPE_JSONB] = {"jsonb", "jsonb", "jsonb", 3802, 3807},
    [FIRST_ALIAS_ENTRY + ALIAS_NAME] = {"name", "name", "name", 19, 1003},
    [FIRST_ALIAS_ENTRY + ALIAS_CHARACTER] = {"char", "\"char\"", "char", 18, 1002},
    [FIRST_ALIAS_ENTRY + ALIAS_OID] = {"oid", "oid", "oid", 26, 1028},
    [FIRST_ALIAS_ENTRY + ALIAS_REGCLASS] = {"regclass", "regclass", "regclass", 2205, 2210},
    [FIRST_ALIAS_ENTRY + ALIAS_REGTYPE] = {"regtype", "regtype", "regtype", 2206, 2211},
    [FIRST_ALIAS_ENTRY +
        ALIAS_REGNAMESPACE] = {"regnamespace", "regnamespace", "regnamespace", 4089, 4090},
    [FIRST_ALIAS_ENTRY + ALIAS_REGPROC] = {"regproc", "regproc", "regproc", 24, 1008},
    [FIRST_ALIAS_ENTRY + ALIAS_REGROLE] = {"regrole", "regrole", "regrole", 4096, 4097},
};

// In the order of their bits.
static const struct {
    const char *name;
    uint32_t postgres_bit;
} interval_fields[] = {{"year", 2},  {"month", 1},   {"day", 3},
                       {"hour", 10}, {"minute", 11}, {"second", 12}};

static const TypeEntry *entry_of(Type type) {
    TypeAlias alias = type_alias(type);
    return &entries[alias == ALIAS_NONE ? type.kind : FIRST_ALIAS_ENTRY + alias];
}

static Type type_of_entry(size_t position) {
    if (position > FIRST_ALIAS_ENTRY)
        return type_of_alias((TypeAlias)(position - FIRST_ALIAS_ENTRY));
    return position == TYPE_NUMERIC ? type_bare_numeric() : type_of((TypeKind)position);
}

bool type_list(size_t position, TypeListing *listing) {
    if (position >= COUNT_OF(entries)) return false;
    *listing = (TypeListing){entries[position].name, type_of_entry(position)};
    return true;
}

static bool has_declared_length(Type type) {
    return type.kind == TYPE_VARCHAR || type.kind == TYPE_CHAR;
}
static bool has_seconds(Type type) {
    return type.kind >= TYPE_TIMESTAMP && type.kind <= TYPE_INTERVAL;
}

static void describe_modifier(Type type, char *text, size_t size) {
    uint32_t fields = type.kind == TYPE_INTERVAL ? type_interval_fields(type) : 0;
    int used = 0;
    if (fields != 0) {
        int first = __builtin_ctz(fields), last = 31 - __builtin_clz(fields);
        used = snprintf(text, size, " %s%s%s", interval_fields[first].name,
                        first < last ? " to " : "", first < last ? interval_fields[last].name : "");
    }
    if (type.kind == TYPE_NUMERIC && !(type.flags & TYPE_FLAG_BARE))
        (void)snprintf(text, size, "(%d,%d)", type.precision, type.scale);
    if (has_declared_length(type) && type.length > 0)
        (void)snprintf(text, size, "(%d)", type.length);
    if (has_seconds(type) && type_second_decimals(type) >= 0)
        (void)snprintf(text + used, size - (size_t)used, "(%d)", type_second_decimals(type));
}

TypeName type_name(Type type) {
    if (type_is_vector(type)) return (TypeName){"int2vector"};
    const char *brackets = type.kind == TYPE_ARRAY ? "[]" : "";
    if (type.kind == TYPE_ARRAY) type = type_element(type);
    const char *base = entry_of(type)->display_name;
    int split = (int)(has_seconds(type) ? strcspn(base, " ") : strlen(base));
    char modifier[24] = "";
    describe_modifier(type, modifier, sizeof modifier);
    TypeName name;
    (void)snprintf(name.text, sizeof name.text, "%.*s%s%s%s", split, base, modifier, base + split,
                   brackets);
    return name;
}

static Status apply_numeric_modifiers(Error *error, int32_t precision, int32_t scale, Type *type) {
    if (precision < 1 || precision > 1000) {
        return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "NUMERIC precision %d must be between 1 and %d", precision,
                         NUMERIC_MAX_DIGITS);
    }
    if (precision > NUMERIC_MAX_DIGITS || scale < 0 || scale > precision) {
        error_describe(error, 0, SQLSTATE_FEATURE_NOT_SUPPORTED, "numeric(%d,%d) is not supported",
                       precision, scale);
        return error_hint(error,
                          "The precision is at most %d, and the scale is from 0 to the "
                          "precision.",
                          NUMERIC_MAX_DIGITS);
    }
    *type = type_numeric((uint32_t)precision, (uint32_t)scale);
    return STATUS_OK;
}

static Status apply_modifiers(Error *error, const int32_t *modifiers, uint32_t count, Type *type) {
    const char *name = entry_of(*type)->name;
    if (type->kind == TYPE_NUMERIC && count <= 2)
        return apply_numeric_modifiers(error, modifiers[0], count == 2 ? modifiers[1] : 0, type);
    if (!has_declared_length(*type) && !has_seconds(*type) && type->kind != TYPE_NUMERIC) {
        return error_set(error, SQLSTATE_SYNTAX_ERROR,
                         "type modifier is not allowed for type \"%s\"", name);
    }
    if (count != 1 || modifiers[0] < 0)
        return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid type modifier");
    if (has_declared_length(*type) && (modifiers[0] < 1 || modifiers[0] > LONGEST_DECLARED_TEXT)) {
        return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "length for type %s must be between 1 and %d", name,
                         LONGEST_DECLARED_TEXT);
    }
    type->length = (uint32_t)(has_seconds(*type) ? MIN(modifiers[0], 6) + 1 : modifiers[0]);
    return STATUS_OK;
}

static Status unknown_type(Error *error, const char *name) {
    static const char *const unsupported[] = {
        "timetz",    "bit",       "varbit",   "money",     "xml",       "inet",     "cidr",
        "macaddr",   "point",     "line",     "lseg",      "box",       "path",     "polygon",
        "circle",    "tsvector",  "tsquery",  "int4range", "int8range", "numrange", "tsrange",
        "tstzrange", "daterange", "jsonpath", "record",    "pg_lsn",    "tid",      "xid"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        if (name_equal(name, unsupported[i]))
            return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "type %s is not supported",
                             name);
    }
    error_describe(error, 0, SQLSTATE_UNDEFINED_OBJECT, "type \"%s\" does not exist", name);
    Suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        suggestion_consider(&suggestion, entries[i].display_name);
        suggestion_consider(&suggestion, entries[i].name);
    }
    if (name_equal(name, "double")) suggestion.best = "double precision";
    return suggestion.best ? error_hint(error, "Perhaps you meant \"%s\".", suggestion.best)
                           : STATUS_FAILED;
}

Status type_resolve(Error *error, const char *name, const int32_t *modifiers,
                    uint32_t modifier_count, Type *type) {
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const TypeEntry *entry = &entries[i];
        bool is_array = name[0] == '_' && name_equal(name + 1, entry->name);
        if (!is_array && !name_equal(name, entry->name) && !name_equal(name, entry->display_name) &&
            !name_equal(name, entry->other_name))
            continue;
        *type = type_of_entry(i);
        if (modifier_count > 0) TRY(apply_modifiers(error, modifiers, modifier_count, type));
        if (is_array) *type = type_array_of(*type);
        return STATUS_OK;
    }
    *type = type_int2vector();
    return name_equal(name, "int2vector") ? STATUS_OK : unknown_type(error, name);
}

Type type_restrict_interval(Type interval, const char *first_field, const char *last_field) {
    bool is_inside = false;
    for (size_t i = 0; i < COUNT_OF(interval_fields); i++) {
        is_inside |= name_equal(first_field, interval_fields[i].name);
        if (is_inside) interval.length |= 8U << i;
        if (name_equal(last_field, interval_fields[i].name)) break;
    }
    return interval;
}

uint32_t type_oid(Type type) {
    if (type_is_vector(type)) return INT2VECTOR_OID;
    return type.kind == TYPE_ARRAY ? entry_of(type_element(type))->array_oid : entry_of(type)->oid;
}

static int32_t interval_modifier(Type type) {
    uint32_t fields = type_interval_fields(type), range = fields == 0 ? 0x7FFF : 0;
    for (size_t i = 0; i < COUNT_OF(interval_fields); i++)
        range |= (fields >> i & 1) << interval_fields[i].postgres_bit;
    return (int32_t)(range << 16 | (uint16_t)type_second_decimals(type));
}

int32_t type_modifier(Type type) {
    if (type.kind == TYPE_ARRAY) type = type_element(type);
    if (type.kind == TYPE_NUMERIC && !(type.flags & TYPE_FLAG_BARE))
        return (type.precision << 16 | type.scale) + MODIFIER_HEADER_SIZE;
    if (type.length == 0) return -1;
    if (type.kind == TYPE_INTERVAL) return interval_modifier(type);
    return has_seconds(type) ? type_second_decimals(type)
                             : (int32_t)type.length + MODIFIER_HEADER_SIZE;
}

Type type_with_modifier(Type type, int32_t modifier) {
    if (type.kind == TYPE_ARRAY && !type_is_vector(type))
        return type_array_of(type_with_modifier(type_element(type), modifier));
    if (modifier < 0) return type;
    Type modified = type;
    uint32_t bits = (uint32_t)modifier, declared = bits - MODIFIER_HEADER_SIZE;
    if (type.kind == TYPE_NUMERIC) modified = type_numeric(declared >> 16, declared & 0xFFFF);
    if (has_declared_length(type)) modified.length = declared;
    if (has_seconds(type)) modified.length = (uint16_t)(bits + 1);
    for (size_t i = 0;
         type.kind == TYPE_INTERVAL && bits >> 16 != 0x7FFF && i < COUNT_OF(interval_fields); i++)
        modified.length |= (bits >> 16 >> interval_fields[i].postgres_bit & 1) * 8 << i;
    return type_is_valid(modified) ? modified : type;
}

int32_t type_stored_size(Type type) {
    if (type_alias(type)) return type_alias(type) == ALIAS_NAME ? 64 : type_is_string(type) ? 1 : 4;
    return type_is_string(type) || type.kind == TYPE_NUMERIC ? -1 : (int32_t)type_width(type);
}

bool type_from_oid(uint32_t oid, Type *type) {
    if (oid == INT2VECTOR_OID) {
        *type = type_int2vector();
        return true;
    }
    for (size_t i = COUNT_OF(entries); i-- > 0;) {
        if (oid != entries[i].oid && oid != entries[i].array_oid) continue;
        *type = oid == entries[i].oid ? type_of_entry(i) : type_array_of(type_of_entry(i));
        return true;
    }
    return false;
}

bool type_is_valid(Type type) {
    if (type.kind == TYPE_ARRAY) type = type_element(type);
    if (type.kind >= TYPE_ARRAY || type.element != 0) return false;
    if (type.kind == TYPE_NUMERIC) {
        return type.precision >= 1 && type.precision <= NUMERIC_MAX_DIGITS &&
               type.scale <= type.precision && type.length == 0 &&
               type.flags <= (TYPE_FLAG_BARE | TYPE_FLAG_ROUNDED);
    }
    if (type.precision != ALIAS_NONE)
        return type.precision < ALIAS_COUNT && type_equal(type, type_of_alias(type.precision));
    uint32_t longest = has_declared_length(type) ? LONGEST_DECLARED_TEXT
                       : has_seconds(type)       ? 7
                                                 : 0;
    if (type.kind == TYPE_INTERVAL) longest += (2 * INTERVAL_SECOND - 1) * 8;
    return type.scale == 0 && type.flags == 0 && type.length <= longest;
}
