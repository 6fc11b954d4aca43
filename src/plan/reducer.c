#include "plan/reducer.h"

const IndexDefinition *relation_index_on(const Relation *relation, uint32_t position) {
    LIST_EACH (index, relation->indexes) {
        const IndexLayout *layout = &index->layout;
        if (!index->index || layout->predicate || layout->keys.count == 0) continue;
        const Expression *key = layout->keys.items[0].expression;
        if (key->kind == EXPRESSION_COLUMN && key->column.id == stored_column_id(position))
            return index;
    }
    return NULL;
}

static void describe_forest(Buffer *text, const ReducerNode *reducer) {
    LIST_EACH (relation, reducer->relations) {
        buffer_format(text, "%s%s", relation == reducer->relations.items ? " (" : ", ",
                      relation->name);
        if (relation->parent == REDUCER_NONE) continue;
        buffer_format(text, " %s %s", relation->edge.count ? "->" : "across",
                      reducer->relations.items[relation->parent].name);
    }
    buffer_print(text, ")");
}

static bool is_early(const ReducerStep *step) { return step->sweep == SWEEP_EARLY; }
static bool holds_input(const ReducerStep *step) {
    return step->holds && step->source == REDUCER_NONE;
}
static bool is_counting(const ReducerStep *step) {
    return step->sweep == SWEEP_FIRST && step->factors.count > 0;
}

static void describe_steps(Buffer *text, const ReducerNode *reducer, const char *label,
                           bool (*is_listed)(const ReducerStep *)) {
    LIST_EACH (step, reducer->steps) {
        if (!is_listed(step)) continue;
        buffer_format(text, "%s%s", label, reducer->relations.items[step->relation].name);
        label = ", ";
    }
}

void reducer_describe(Buffer *text, const ReducerNode *reducer) {
    buffer_print(text, "Reducer");
    describe_forest(text, reducer);
    describe_steps(text, reducer, " starting early on ", is_early);
    describe_steps(text, reducer, " holding ", holds_input);
    describe_steps(text, reducer, " weighing ", is_counting);
}

static Status require(Arena *arena, bool holds, const char *fault) {
    if (holds) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_INTERNAL_ERROR, "invalid reducer: %s", fault);
}

static bool has_class(const ReducerRelation *relation, uint32_t class) {
    LIST_EACH (own, relation->classes) {
        if (*own == class) return true;
    }
    return false;
}

static Status validate_relation(Arena *arena, const ReducerNode *reducer, uint32_t number) {
    const ReducerRelation *relation = &reducer->relations.items[number];
    LIST_EACH (class, relation->classes)
        TRY(require(arena, *class < reducer->class_count, "a class does not exist"));
    if (relation->parent == REDUCER_NONE) return STATUS_OK;
    TRY(require(arena, relation->parent > number && relation->parent < reducer->relations.count,
                "a parent does not follow its child"));
    const ReducerRelation *parent = &reducer->relations.items[relation->parent];
    LIST_EACH (class, relation->edge) {
        TRY(require(arena, has_class(relation, *class) && has_class(parent, *class),
                    "an end of an edge lacks its class"));
    }
    return STATUS_OK;
}

typedef struct {
    Arena *arena;
    const ReducerNode *reducer;
    bool *is_sent;      // For each message.
    ColumnList columns; // Of the step at hand.
} Validation;

static Status validate_columns(const Validation *validation, ColumnList columns) {
    LIST_EACH (column, columns) {
        TRY(require(validation->arena, column_list_find(validation->columns, column->id) >= 0,
                    "a step uses a column that it does not have"));
    }
    return STATUS_OK;
}

static Status validate_uses(const Validation *validation, MessageUseList uses, bool sends) {
    Arena *arena = validation->arena;
    LIST_EACH (use, uses) {
        TRY(require(arena, use->message < validation->reducer->messages.count,
                    "a message does not exist"));
        uint32_t domain = validation->reducer->messages.items[use->message].domain;
        TRY(require(arena, validation->is_sent[use->message] != sends,
                    "a message is not sent once, before it is used"));
        TRY(require(arena, domain == REDUCER_NONE || validation->is_sent[domain],
                    "a tally comes before its set"));
        TRY(validate_columns(validation, use->key));
    }
    return STATUS_OK;
}

static Status validate_step(Validation *validation, const Plan *plan, uint32_t number) {
    const ReducerNode *reducer = plan->reducer;
    const ReducerStep *step = &reducer->steps.items[number];
    Arena *arena = validation->arena;
    TRY(require(arena, step->relation < reducer->relations.count, "a relation does not exist"));
    validation->columns = plan->inputs.items[step->relation]->columns;
    if (step->source != REDUCER_NONE) {
        TRY(require(arena, step->source < number && reducer->steps.items[step->source].holds,
                    "a step reads rows that are not held"));
        validation->columns = reducer->steps.items[step->source].kept;
    }
    if (step->weight.id) TRY(LIST_APPEND(arena, &validation->columns, step->weight));
    TRY(validate_uses(validation, step->tests, false));
    TRY(validate_uses(validation, step->factors, false));
    TRY(validate_uses(validation, step->divisors, false));
    TRY(validate_uses(validation, step->sends, true));
    LIST_EACH (use, step->sends) validation->is_sent[use->message] = true;
    return validate_columns(validation, step->kept);
}

static Status validate_leaves(Validation *validation, const Plan *plan) {
    TRY(context_check_stack(validation->arena->context));
    if (plan->kind == PLAN_REDUCER) return STATUS_OK;
    LIST_EACH (input, plan->inputs) TRY(validate_leaves(validation, *input));
    if (plan->kind != PLAN_REDUCED) return STATUS_OK;
    const ReducerNode *reducer = validation->reducer;
    uint32_t step = plan->reduced.step;
    TRY(require(validation->arena, step < reducer->steps.count && reducer->steps.items[step].emits,
                "the body reads an output that does not exist"));
    validation->columns = reducer->steps.items[step].kept;
    return validate_columns(validation, plan->columns);
}

Status reducer_validate(Arena *arena, const Plan *plan) {
    const ReducerNode *reducer = plan->reducer;
    Validation validation = {arena, reducer};
    TRY(require(arena, plan->inputs.count == reducer->relations.count + 1,
                "its inputs are not its relations and a body"));
    TRY(ARENA_NEW(arena, validation.is_sent, reducer->messages.count));
    for (uint32_t i = 0; i < reducer->relations.count; i++)
        TRY(validate_relation(arena, reducer, i));
    for (uint32_t i = 0; i < reducer->steps.count; i++) TRY(validate_step(&validation, plan, i));
    return validate_leaves(&validation, reducer_body(plan));
}
