// plan/explain.h: plans as text, for EXPLAIN and for plan tests.
#pragma once

#include "plan/plan.h"

typedef enum { EXPLAIN_TEXT, EXPLAIN_JSON, EXPLAIN_DOT } ExplainFormat;

typedef struct {
    ExplainFormat format;
    bool shows_estimates;
    bool shows_properties;
    // Adds what a run measured, as "rows=3 time=0.1ms". May be NULL.
    void (*describe_run)(void *run, const Plan *plan, Buffer *text);
    void *run;
} ExplainOptions;

// Appends a line for each node, each with its line end.
Status plan_explain(Buffer *text, const Plan *plan, const ExplainOptions *options);
