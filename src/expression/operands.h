// expression/operands.h: a program's results as the operands of aggregates.
#pragma once

#include "expression/evaluate.h"

// Says, before the program is first run, that only this aggregate reads the result. It may then
// come in a narrower type: see function/narrowing.h.
void program_dedicate_result(const Program *program, uint32_t result, const Function *aggregate);
