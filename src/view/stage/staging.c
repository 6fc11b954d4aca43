#include "view/stage/staging.h"

static Status stage_tree(Staging *staging, const Plan **plan);

static bool is_row_wise(const Plan *plan) {
    return plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT;
}

static bool needs_partitions(const Plan *plan) {
    return plan->kind == PLAN_LIMIT || plan->kind == PLAN_WINDOW || plan->kind == PLAN_PATTERN ||
           (plan->kind == PLAN_AGGREGATE && !groups_can_accumulate(plan));
}

static Status note_used(Arena *arena, const Expression **expression, void *used) {
    return LIST_APPEND(arena, (ExpressionList *)used, *expression);
}

static Status stage_inputs(Staging *staging, const Plan **plan) {
    Arena *arena = staging->arena;
    PlanList inputs = (*plan)->inputs;
    TRY(LIST_UNSHARE(arena, &inputs));
    LIST_EACH (input, inputs) TRY(stage_tree(staging, input));
    if ((*plan)->kind == PLAN_PROJECT || (*plan)->kind == PLAN_AGGREGATE) {
        ExpressionList used = {0};
        if ((*plan)->kind == PLAN_AGGREGATE)
            TRY(columns_as_expressions(arena, (*plan)->aggregate.keys, &used));
        TRY(plan_visit_node(*plan, &(NodeVisitor){arena, &used, note_used}));
        TRY(stage_threshold(staging, inputs.items, used));
    }
    return ALLOCATED(*plan = plan_with_inputs(arena, *plan, inputs));
}

// Stages the inputs of the first node down that is not a filter or projection.
static Status stage_below_core(Staging *staging, const Plan **plan) {
    if (!is_row_wise(*plan)) return stage_inputs(staging, plan);
    const Plan *input = (*plan)->inputs.items[0];
    TRY(stage_below_core(staging, &input));
    return ALLOCATED(*plan = plan_with_inputs(staging->arena, *plan, PLANS(input)));
}

// A producer with joins is stored once, so that a chain of CTEs cannot multiply the plan's size.
static Status stage_with(Staging *staging, const Plan **plan) {
    const Plan *producer = (*plan)->inputs.items[0];
    TRY(stage_tree(staging, &producer));
    if (plan_has_join(producer)) TRY(stage_rows(staging, &producer, NULL));
    TRY(LIST_APPEND(staging->arena, &staging->ctes, (InlinedCte){producer, (*plan)->with.cte}));
    *plan = (*plan)->inputs.items[1];
    return stage_tree(staging, plan);
}

// A consumer of a CTE that is not listed belongs to a recursive query, and stays.
static Status inline_consumer(Staging *staging, const Plan **plan) {
    const ConsumerNode *consumer = &(*plan)->consumer;
    LIST_EACH (cte, staging->ctes) {
        if (cte->cte != consumer->cte) continue;
        const Plan *copy = cte->producer;
        ColumnList sources = {0};
        TRY(plan_copy(staging->query, &copy));
        LIST_EACH (source, consumer->sources) {
            int32_t position = column_list_find(cte->producer->columns, *source);
            TRY(LIST_APPEND(staging->arena, &sources, copy->columns.items[position]));
        }
        return ALLOCATED(*plan = plan_rename(staging->arena, copy, sources, consumer->defined));
    }
    return STATUS_OK;
}

// Inside a recursive query nothing is staged, but its leaves must still be stored tables.
static Status resolve_leaves(Staging *staging, const Plan **plan) {
    TRY(context_check_stack(staging->arena->context));
    if ((*plan)->kind == PLAN_CONSUMER) return inline_consumer(staging, plan);
    PlanList inputs = (*plan)->inputs;
    TRY(LIST_UNSHARE(staging->arena, &inputs));
    LIST_EACH (input, inputs) TRY(resolve_leaves(staging, input));
    return ALLOCATED(*plan = plan_with_inputs(staging->arena, *plan, inputs));
}

static Status stage_tree(Staging *staging, const Plan **plan) {
    TRY(context_check_stack(staging->arena->context));
    if (needs_partitions(plan_below_row_wise(*plan))) {
        TRY(stage_below_core(staging, plan));
        return stage_partitions(staging, plan, NULL);
    }
    switch ((*plan)->kind) {
    case PLAN_SCAN: return STATUS_OK;
    case PLAN_WITH: return stage_with(staging, plan);
    case PLAN_CONSUMER: return inline_consumer(staging, plan);
    case PLAN_RECURSIVE:
        staging->circuit->recomputed = "its recursive query";
        TRY(resolve_leaves(staging, plan));
        return stage_recomputed(staging, plan);
    case PLAN_AGGREGATE: TRY(stage_inputs(staging, plan)); return stage_groups(staging, plan, NULL);
    case PLAN_JOIN: TRY(stage_inputs(staging, plan)); return stage_join(staging, plan);
    default: return stage_inputs(staging, plan);
    }
}

// Where the query ends in a stage of its own, that stage's table is the view, which saves a write.
static Status stage_root(Staging *staging, const Plan *plan, ExpressionList visible) {
    if (needs_partitions(plan_below_row_wise(plan))) {
        TRY(stage_below_core(staging, &plan));
        return stage_partitions(staging, &plan, &visible);
    }
    for (; plan->kind == PLAN_PROJECT; plan = plan->inputs.items[0]) {
        TRY(conditions_substitute(staging->arena, &visible, plan->assignments));
    }
    if (plan->kind == PLAN_AGGREGATE) {
        TRY(stage_inputs(staging, &plan));
        return stage_groups(staging, &plan, &visible);
    }
    TRY(stage_tree(staging, &plan));
    TRY(stage_threshold(staging, &plan, visible));
    return stage_rows(staging, &plan, &visible);
}

Status stage_rows(Staging *staging, const Plan **plan, const ExpressionList *visible) {
    Stage stage = {.kind = STAGE_ROWS, .input = *plan};
    if (visible) {
        stage.stored = *visible;
    } else {
        TRY(columns_as_expressions(staging->arena, (*plan)->columns, &stage.stored));
    }
    return staging_add(staging, stage, NULL, visible ? (ColumnList){0} : (*plan)->columns, plan);
}

static Status note_scanned(Arena *arena, const Plan *plan, RelationList *scanned) {
    LIST_EACH (input, plan->inputs) TRY(note_scanned(arena, *input, scanned));
    if (plan->kind != PLAN_SCAN || plan->scan.relation->kind == RELATION_VIEW_STATE)
        return STATUS_OK;
    LIST_EACH (known, *scanned) {
        if (*known == plan->scan.relation) return STATUS_OK;
    }
    return LIST_APPEND(arena, scanned, plan->scan.relation);
}

static Status find_sources(Arena *arena, Circuit *circuit) {
    ColumnSet seen = {0};
    LIST_EACH (stage, circuit->stages) TRY(note_scanned(arena, (*stage)->input, &circuit->scanned));
    LIST_EACH (scanned, circuit->scanned) {
        RelationList leaves;
        TRY(catalog_leaves(arena, circuit->query->catalog, *scanned, &leaves));
        LIST_EACH (leaf, leaves) {
            if (!column_set_contains(seen, (*leaf)->id))
                TRY(LIST_APPEND(arena, &circuit->sources, *leaf));
            TRY(column_set_add(arena, &seen, (*leaf)->id));
        }
    }
    return STATUS_OK;
}

Status circuit_design(const ViewWork *work, Query *query, const Relation *view,
                      const ViewRecord *record, bool repeats, Circuit *circuit) {
    Definition definition;
    TRY(definition_prepare(work, query, view, record, &definition));
    *circuit = (Circuit){
        .query = query, .names = definition.names, .dependencies = definition.dependencies};
    Staging staging = {query, query->arena, circuit, repeats ? &record->choices : NULL};
    ExpressionList visible;
    TRY(columns_as_expressions(query->arena, definition.columns, &visible));
    if (definition.reads_clock) TRY(stage_clock(&staging, &definition.plan));
    TRY(aggregate_eagerly(&staging, &definition.plan));
    TRY(stage_root(&staging, definition.plan, visible));
    TRY(find_sources(query->arena, circuit));
    return circuit_take_fingerprint(circuit);
}
