#include "plan/explain.h"

#include "plan/describe.h"

static Status explain_node(Buffer *text, const Plan *plan, const ExplainOptions *options,
                           int depth) {
    TRY(context_check_stack(text->context));
    buffer_format(text, "%*s", depth * 2, "");
    plan_describe(text, plan);
    if (options->shows_estimates)
        buffer_format(text, "  (rows=%.0f cost=%.0f)", plan->rows, plan->cost);
    if (options->describe_run) {
        buffer_print(text, "  (actual ");
        options->describe_run(options->run, plan, text);
        buffer_print(text, ")");
    }
    buffer_print(text, "\n");
    LIST_EACH (input, plan->inputs) TRY(explain_node(text, *input, options, depth + 1));
    return buffer_status(text);
}

Status plan_explain(Buffer *text, const Plan *plan, const ExplainOptions *options) {
    if (options->format != EXPLAIN_TEXT || options->shows_properties) {
        return error_set(text->context->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "EXPLAIN supports only the plain text format");
    }
    return explain_node(text, plan, options, 0);
}
