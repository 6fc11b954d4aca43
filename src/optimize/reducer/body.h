// optimize/reducer/body.h: restates an aggregate over the leaves of a reducer.
#pragma once

#include "optimize/reducer/steps.h"

// A logical plan that emits the aggregate's columns.
Status reducer_body_build(Optimizer *optimizer, const ReducerGraph *graph,
                          const ReducerProgram *program, const Plan **body);
