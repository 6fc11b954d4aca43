// bind/pattern/scope.h: the pattern variables in sight while DEFINE or MEASURES is bound.
#pragma once

#include "bind/binder.h"
#include "pattern/pattern.h"

// The argument of a navigation or an aggregate, all of whose columns must be of one variable.
typedef struct {
    const char *function;
    bool has_column;
    uint32_t scope;
} PatternArgument;

typedef struct PatternScope {
    const PatternSpecification *specification;
    bool is_definition;
    PatternArgument *argument; // NULL outside of one.
} PatternScope;

// The scope of a variable or subset, or zero if there is none of this name.
uint32_t find_pattern_name(const PatternSpecification *pattern, const char *name, bool is_quoted);

Status bind_specification(Binder *binder, const SyntaxMatch *syntax, PatternOutput output,
                          const PatternSpecification **specification);
