// function/registry.h: the tables of functions, and finding a name in them.
#pragma once

#include "function/kernel.h"

extern const FunctionTable catalog_functions, arithmetic_functions, numeric_functions,
    like_functions, datetime_operators, sum_aggregates, extreme_aggregates, weighted_functions,
    window_functions, series_functions, general_functions;

enum { MAX_OVERLOADS = 40 };

typedef struct {
    const Function *items[MAX_OVERLOADS];
    uint32_t count;
} Overloads;

void registry_find(const char *name, Overloads *overloads);
const char *registry_nearest_name(const char *name); // NULL if none is near.

// Of a declared type that is not polymorphic.
Type declared_type(Declared declared);
uint32_t function_parameter_count(const Function *function);
