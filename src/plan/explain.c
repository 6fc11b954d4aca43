#include "plan/explain.h"

#include "data/json.h"
#include "plan/describe.h"

typedef struct {
    Buffer *text;
    const ExplainOptions *options;
    Buffer part; // Text that is about to be quoted.
    uint32_t node_count;
} Explainer;

static bool shows_properties(const ExplainOptions *options, const Plan *plan) {
    return options->shows_properties && plan->required;
}

static void describe_line(Buffer *text, const Plan *plan, const ExplainOptions *options) {
    plan_describe(text, plan);
    if (options->shows_estimates)
        buffer_format(text, "  (rows=%.0f cost=%.0f)", plan->rows, plan->cost);
    if (options->describe_run) {
        buffer_print(text, "  (actual ");
        options->describe_run(options->run, plan, text);
        buffer_print(text, ")");
    }
    if (!shows_properties(options, plan)) return;
    buffer_print(text, "  required ");
    plan_describe_properties(text, plan->required);
    buffer_print(text, " delivered ");
    plan_describe_properties(text, plan->delivered);
}

static Status explain_as_text(Explainer *explainer, const Plan *plan, int depth) {
    TRY(context_check_stack(explainer->text->context));
    buffer_format(explainer->text, "%*s", depth * 2, "");
    describe_line(explainer->text, plan, explainer->options);
    buffer_print(explainer->text, "\n");
    LIST_EACH (input, plan->inputs) TRY(explain_as_text(explainer, *input, depth + 1));
    return STATUS_OK;
}

// Prints the pending part as a member of a JSON object.
static void flush_member(Explainer *explainer, const char *prefix) {
    buffer_print(explainer->text, prefix);
    json_print_string(explainer->text, buffer_text(&explainer->part));
    explainer->part.size = 0;
}

static Status explain_as_json(Explainer *explainer, const Plan *plan) {
    const ExplainOptions *options = explainer->options;
    Buffer *text = explainer->text;
    TRY(context_check_stack(text->context));
    buffer_format(text, "{\"kind\": \"%s\"", plan_kind_name(plan->kind));
    plan_describe(&explainer->part, plan);
    flush_member(explainer, ", \"description\": ");
    buffer_print(text, ", \"columns\": [");
    LIST_EACH (column, plan->columns) {
        buffer_print(&explainer->part, column->name);
        flush_member(explainer, column == plan->columns.items ? "" : ", ");
    }
    buffer_print(text, "]");
    if (options->shows_estimates)
        buffer_format(text, ", \"rows\": %.0f, \"cost\": %.0f", plan->rows, plan->cost);
    if (options->describe_run) {
        options->describe_run(options->run, plan, &explainer->part);
        flush_member(explainer, ", \"actual\": ");
    }
    if (shows_properties(options, plan)) {
        plan_describe_properties(&explainer->part, plan->required);
        flush_member(explainer, ", \"required\": ");
        plan_describe_properties(&explainer->part, plan->delivered);
        flush_member(explainer, ", \"delivered\": ");
    }
    buffer_print(text, ", \"inputs\": [");
    LIST_EACH (input, plan->inputs) {
        if (input != plan->inputs.items) buffer_print(text, ", ");
        TRY(explain_as_json(explainer, *input));
    }
    buffer_print(text, "]}");
    return STATUS_OK;
}

static Status explain_as_dot(Explainer *explainer, const Plan *plan) {
    Buffer *text = explainer->text;
    uint32_t number = explainer->node_count++;
    TRY(context_check_stack(text->context));
    explainer->part.size = 0;
    describe_line(&explainer->part, plan, explainer->options);
    buffer_format(text, "  node%u [label=\"", number);
    for (size_t i = 0; i < explainer->part.size; i++) {
        char byte = explainer->part.data[i];
        if (byte == '"' || byte == '\\' || byte == '\n') buffer_append_byte(text, '\\');
        buffer_append_byte(text, byte == '\n' ? 'n' : byte);
    }
    buffer_print(text, "\"];\n");
    LIST_EACH (input, plan->inputs) {
        buffer_format(text, "  node%u -> node%u;\n", explainer->node_count, number);
        TRY(explain_as_dot(explainer, *input));
    }
    return STATUS_OK;
}

Status plan_explain(Buffer *text, const Plan *plan, const ExplainOptions *options) {
    Explainer explainer = {text, options, {.context = text->context}};
    Status status;
    if (options->format == EXPLAIN_JSON) {
        status = explain_as_json(&explainer, plan);
        buffer_print(text, "\n");
    } else if (options->format == EXPLAIN_DOT) {
        buffer_print(text, "digraph plan {\n  rankdir=BT;\n  node [shape=box];\n");
        status = explain_as_dot(&explainer, plan);
        buffer_print(text, "}\n");
    } else {
        status = explain_as_text(&explainer, plan, 0);
    }
    if (status == STATUS_OK) status = buffer_status(&explainer.part);
    buffer_release(&explainer.part);
    return status == STATUS_OK ? buffer_status(text) : status;
}
