// function/cast.h: which types convert to which, and the conversions.
#pragma once

#include "function/function.h"

typedef enum { CAST_IMPLICIT, CAST_ASSIGNMENT, CAST_EXPLICIT } CastContext;

bool cast_is_allowed(Type from, Type to, CastContext context);
bool cast_is_infallible(Type from, Type to, CastContext context);
Volatility cast_volatility(Type from, Type to);
Status cast_refuse(Error *error, Type from, Type to); // Fails with 42846.

// The type that holds both, as for CASE, UNION or a comparison. Exact numbers lose no digit that
// fits. Two unknowns stay unknown.
bool cast_common_type(Type a, Type b, Type *common);

// Only an explicit cast truncates text. The result may be of any shape.
Status cast_vector(Arena *scratch, const Vector *source, uint32_t count, Type to,
                   CastContext context, Vector *result);
