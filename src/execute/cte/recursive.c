// Recursive unions. Each round is collected, then yielded as a phase, so a reader can stop an
// endless recursion. Two stores take turns: consumers read one while the other fills.
#include "execute/aggregate/group_table.h"
#include "execute/cte/shared_rows.h"
#include "execute/pipeline.h"
#include "plan/walk.h"

typedef struct Recursion {
    Operator base;
    const SharedRows *outer_ctes; // Those that stay the same through all the rounds.
    OperatorList retained;
    GroupLayout layout; // If it drops duplicates.
} Recursion;

typedef struct {
    HoldingState holding;
    Store stores[2];
    uint32_t filling;
    Arena *arena;
    GroupTable seen;
} RecursionState;

typedef struct {
    HoldingLocal holding;
    StoreWriter writers[2];
} RecursionLocal;

static Status collect_batch(Operator *self, Lane *lane, const Batch *batch) {
    RecursionState *state = self->state;
    RecursionLocal *local = operator_local(self, lane);
    Batch fresh = *batch;
    if (self->plan->union_all.is_distinct) {
        GroupLookup lookup;
        state->arena->context = lane->context;
        TRY(group_table_find(&state->seen, &lane->scratch, batch, &lookup));
        if (lookup.created_count == 0) return STATUS_OK;
        TRY(batch_select(&lane->scratch, batch, lookup.created, lookup.created_count, &fresh));
    }
    return store_append(&state->stores[state->filling], &local->writers[state->filling], lane, 0,
                        &fresh);
}

static void release_retained(void *resource) {
    const Recursion *recursion = resource;
    LIST_EACH (holder, recursion->retained) {
        (*holder)->is_retained = false;
        operator_close(*holder);
        (*holder)->is_retained = true;
    }
}

static Status start_recursion(Recursion *recursion) {
    Operator *self = &recursion->base;
    RecursionState *state = self->state;
    TRY(operator_arena(self, self->run->context, &state->arena));
    state->stores[0] = state->stores[1] = store_of(self, self->columns, 1);
    state->seen = group_table_of(&recursion->layout, state->arena, state->arena);
    return arena_defer(state->arena, release_retained, recursion);
}

static Status advance_recursion(Operator *self, Phase *phase) {
    RecursionState *state = self->state;
    if (self->stage == 0) TRY(start_recursion((Recursion *)self));
    Operator *input = self->inputs.items[self->stage];
    self->stage = 1;
    state->filling ^= 1;
    Store *store = &state->stores[state->filling];
    store_clear(store);
    TRY(context_check_interrupt(self->run->context));
    Sink sink = {.owner = self, .consume = collect_batch};
    TRY(self->plan->union_all.is_distinct ? pipeline_drain_in_order(input, &sink)
                                          : pipeline_drain(input, &sink));
    TRY(store_seal(store));
    return store->row_count > 0 ? holding_phase(self, store, 0, phase) : STATUS_OK;
}

static Status fetch_last_round(Operator *self, Store **store) {
    RecursionState *state = self->state;
    *store = &state->stores[state->filling ^ 1];
    return STATUS_OK;
}

static const OperatorClass recursion_class = {
    .size = sizeof(Recursion),
    .state_size = sizeof(RecursionState),
    .local_size = sizeof(RecursionLocal),
    .advance = advance_recursion,
    .begin = holding_begin,
    .read = holding_read,
};

static bool changes_between_rounds(const Plan *plan, void *state) {
    if (plan->kind != PLAN_CONSUMER) return false;
    const Compiler *compiler = state;
    for (const SharedRows *shared = compiler->ctes; shared != compiler->recursion->outer_ctes;
         shared = shared->outer) {
        if (shared->cte == plan->consumer.cte) return true;
    }
    return false;
}

Status compile_retention(Compiler *compiler, Operator *holder, const Plan *held) {
    if (!compiler->recursion || plan_find(held, changes_between_rounds, compiler)) return STATUS_OK;
    holder->is_retained = true;
    return LIST_APPEND(compiler->arena, &compiler->recursion->retained, holder);
}

Status compile_recursive(Compiler *compiler, const Plan *plan, Operator **result) {
    const UnionNode *node = &plan->union_all;
    Recursion *recursion = operator_new(compiler, &recursion_class);
    TRY(ALLOCATED(recursion));
    Operator *self = *result = &recursion->base, *first, *repeated;
    self->columns = node->defined;
    if (node->is_distinct)
        TRY(group_layout_compile(compiler->arena, node->defined, &recursion->layout));
    TRY(compile_arranged(compiler, plan->inputs.items[0], node->sources.items[0], &first));

    SharedRows *shared;
    TRY(ARENA_NEW(compiler->arena, shared, 1));
    *shared = (SharedRows){compiler->ctes, node->cte, self, fetch_last_round};
    recursion->outer_ctes = compiler->ctes;
    Compiler inner = *compiler;
    inner.ctes = shared;
    inner.recursion = recursion;
    TRY(compile_arranged(&inner, plan->inputs.items[1], node->sources.items[1], &repeated));
    TRY(operator_add_input(compiler, self, first));
    return operator_add_input(compiler, self, repeated);
}
