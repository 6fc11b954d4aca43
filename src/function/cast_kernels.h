// function/cast_kernels.h: fast forms of the everyday casts. The rows that need care go to cast.c.
#pragma once

#include "function/function.h"

bool cast_has_fast_form(Type from, Type to);
extern FastKernel *const *const cast_fast_forms;
