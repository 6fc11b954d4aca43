// function/registry.h: the tables of functions, and finding a name in them.
#pragma once

#include "function/kernel.h"

extern const FunctionTable collecting_aggregates, exact_sum_functions, extreme_aggregates,
    ordered_set_aggregates, statistical_aggregates, sum_aggregates, sum_helpers, weighted_functions,
    json_building_functions, json_changing_functions, json_reading_functions, arithmetic_functions,
    array_functions, catalog_functions, concatenation_functions, datetime_functions,
    datetime_field_functions, datetime_format_functions, datetime_operators, digest_functions,
    encoding_functions, general_functions, general_helpers, like_functions, mathematical_functions,
    number_format_functions, numeric_functions, regex_functions, session_functions, text_functions,
    series_functions, window_functions;

enum { MAX_OVERLOADS = 40 };

typedef struct {
    const Function *items[MAX_OVERLOADS];
    uint32_t count;
} Overloads;

void registry_find(const char *name, Overloads *overloads);
const char *registry_nearest_name(const char *name); // NULL if none is near.
bool registry_is_unsupported(const char *name);      // PostgreSQL has it, and Freshet does not.

// Of a declared type that is not polymorphic.
Type declared_type(Declared declared);
uint32_t function_parameter_count(const Function *function);
