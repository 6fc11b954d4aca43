// function/narrowing.h: products that could need 128 bits, but for the rows at hand need 64.
// Such a vector has a narrow numeric type of the same scale, though its values may have 19 digits.
#pragma once

#include "function/function.h"

// Whether its kernels read each numeric argument's width from the vector.
bool function_takes_narrowed(const Function *function);
bool function_can_narrow(const Function *function, Type result);

// Like function_call, for a function that can narrow.
Status function_call_narrowing(const Function *function, const Call *call, Vector *result);
