// plan/describe.h: the one line that says what a node does.
#pragma once

#include "plan/plan.h"

void plan_describe(Buffer *text, const Plan *plan);
void plan_describe_columns(Buffer *text, ColumnList columns);
void plan_describe_properties(Buffer *text, const PhysicalProperties *properties);
const char *plan_kind_name(PlanKind kind);
