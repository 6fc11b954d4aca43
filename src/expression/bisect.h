// expression/bisect.h: long ORs and CASEs whose arms test one column for constants, as in
// `(a, b) IN (...)`. Halving them again and again leaves each row a few arms to try.
#pragma once

#include "expression/expression.h"

// Gives an equal expression that first chooses a half of the arms, or leaves the expression.
Status expression_bisect(Arena *arena, const Expression **expression);
