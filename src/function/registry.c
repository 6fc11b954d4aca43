#include "function/registry.h"

#include <fnmatch.h>

static const FunctionTable *const tables[] = {
    &collecting_aggregates,
    &exact_sum_functions,
    &extreme_aggregates,
    &ordered_set_aggregates,
    &statistical_aggregates,
    &sum_aggregates,
    &sum_helpers,
    &weighted_functions,
    &json_building_functions,
    &json_changing_functions,
    &json_reading_functions,
    &arithmetic_functions,
    &array_functions,
    &catalog_functions,
    &concatenation_functions,
    &datetime_functions,
    &datetime_field_functions,
    &datetime_format_functions,
    &datetime_operators,
    &digest_functions,
    &encoding_functions,
    &general_functions,
    &general_helpers,
    &like_functions,
    &mathematical_functions,
    &number_format_functions,
    &numeric_functions,
    &regex_functions,
    &session_functions,
    &text_functions,
    &series_functions,
    &window_functions,
};

void registry_find(const char *name, Overloads *overloads) {
    overloads->count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const Function *end = tables[i]->items + tables[i]->count;
        for (const Function *function = tables[i]->items; function < end; function++) {
            if (function->name[0] != name[0] || function->name[1] != name[1] ||
                !name_equal(function->name, name))
                continue;
            assert(overloads->count < MAX_OVERLOADS);
            overloads->items[overloads->count++] = function;
        }
    }
}

const Function *function_list(size_t position) {
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (position < tables[i]->count) return &tables[i]->items[position];
        position -= tables[i]->count;
    }
    return NULL;
}

const char *registry_nearest_name(const char *name) {
    Suggestion suggestion = {.wanted = name};
    for (size_t i = 0; function_list(i); i++) {
        const char *candidate = function_list(i)->name;
        if (ascii_is_letter(candidate[0])) suggestion_consider(&suggestion, candidate);
    }
    return suggestion.best;
}

bool registry_is_unsupported(const char *name) {
    static const char *const patterns[] = {
        "@[?]",
        "@@",
        "<->",
        "*_to_tsquery",
        "to_ts*",
        "ts_*",
        "setweight",
        "xml*",
        "xpath*",
        "*_to_xml*",
        "json*_path_*",
        "json*_populate_*",
        "json*_to_record*",
        "json*_agg_*",
        "jsonb_set_lax",
        "json_array",
        "json_arrayagg",
        "json_objectagg",
        "json_exists",
        "json_query",
        "json_scalar",
        "json_serialize",
        "json_value",
        "*multirange",
        "int[48]range",
        "numrange",
        "ts*range",
        "daterange",
        "range_*",
        "isempty",
        "enum_*",
        "inet_*",
        "lo_*",
        "txid_*",
        "point",
        "box",
        "circle",
        "polygon",
        "sha224",
        "sha384",
        "sha512",
        "crc32",
        "crc32c",
        "bit_count",
        "convert",
        "to_ascii",
        "unistr",
        "normalize",
        "is_normalized",
        "casefold",
        "parse_ident",
        "gamma",
        "lgamma",
        "array_sample",
        "array_shuffle",
        "current_time",
        "timeofday",
        "lastval",
        "uuid_extract_*",
        "pg_advisory_*",
        "pg_try_advisory_*",
        "pg_input_*",
        "pg_notify",
        "pg_column_size",
        "hashtext",
    };
    FunctionKind kind;
    if (function_kind_of(name, &kind)) return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0) return true;
    }
    return false;
}

bool function_kind_of(const char *name, FunctionKind *kind) {
    Overloads overloads;
    registry_find(name, &overloads);
    if (overloads.count > 0) *kind = overloads.items[0]->kind;
    return overloads.count > 0;
}

Type declared_type(Declared declared) {
    switch (declared) {
    case NUMERIC: return type_bare_numeric();
    case REGCLASS: return type_of_alias(ALIAS_REGCLASS);
    case TEXT_ARRAY: return type_array_of(type_of(TYPE_TEXT));
    case INTEGER_ARRAY: return type_array_of(type_of(TYPE_INTEGER));
    case DOUBLE_ARRAY: return type_array_of(type_of(TYPE_DOUBLE));
    case INTERVAL_ARRAY: return type_array_of(type_of(TYPE_INTERVAL));
    default: return type_of((TypeKind)declared);
    }
}

uint32_t function_parameter_count(const Function *function) {
    uint32_t count = 0;
    while (count < MAX_DECLARED_PARAMETERS && function->parameters[count] != NO_PARAMETER) count++;
    return count;
}

static void print_declared(Buffer *buffer, Declared declared) {
    switch (declared) {
    case ANY:
    case ANY_SCALAR: buffer_print(buffer, "any"); break;
    case COMMON:
    case ELEMENT: buffer_print(buffer, "T"); break;
    case ARRAY: buffer_print(buffer, "T[]"); break;
    case DOUBLE: buffer_print(buffer, "double"); break;
    case TIME: buffer_print(buffer, "time"); break;
    case TIMESTAMP: buffer_print(buffer, "timestamp"); break;
    case TIMESTAMPTZ: buffer_print(buffer, "timestamptz"); break;
    default: buffer_print(buffer, type_name(declared_type(declared)).text); break;
    }
}

void function_print_signature(Buffer *buffer, const Function *function) {
    uint32_t count = function_parameter_count(function);
    buffer_append_byte(buffer, '(');
    for (uint32_t i = 0; i < count; i++) {
        if (i + function->optional_count >= count) buffer_print(buffer, i > 0 ? " [" : "[");
        if (i > 0) buffer_print(buffer, ", ");
        print_declared(buffer, function->parameters[i]);
    }
    if (function->is_variadic) buffer_print(buffer, ", ...");
    for (uint32_t i = 0; i < function->optional_count; i++) buffer_append_byte(buffer, ']');
    buffer_print(buffer, function->kind == FUNCTION_SET ? ") -> setof " : ") -> ");
    print_declared(buffer, function->result);
}
