#include "execute/join/build.h"

#include "execute/pipeline.h"

enum {
    // A key set pays when the scans read this many times its rows, and more than a few.
    FILTER_PAYOFF = 3,
    FEWEST_FILTERED_ROWS = 1024,
    MOST_PARTS = 1024,
    TABLE_BYTES_PER_ROW = 32,
};

Status join_scatter(const Matcher *matcher, Operator *feed, Lane *lane, const Batch *batch,
                    bool is_held) {
    uint64_t *hashes;
    uint32_t *parts, part_count = holding_store(feed)->part_count;
    TRY(ARENA_NEW(&lane->scratch, hashes, batch->row_count));
    TRY(ARENA_TAKE(&lane->scratch, parts, batch->row_count));
    for (uint32_t i = 0; i < matcher->keys.count - matcher->tested_key_count; i++) {
        const KeyPair *key = &matcher->keys.items[i];
        vector_hash_combine(&batch->columns[is_held ? key->held : key->streamed], batch->row_count,
                            hashes);
    }
    // Hashing again keeps the parts independent of the codes, and of any motion below.
    for (Row row = 0; row < batch->row_count; row++)
        parts[row] = (uint32_t)((hash_integer(hashes[row]) >> 32) * part_count >> 32);
    return holding_scatter(feed, lane, batch, parts);
}

static Status scatter_held(Operator *self, Lane *lane, const Batch *batch) {
    const JoinBuild *build = (const JoinBuild *)self;
    return join_scatter(build->matcher, build->parts, lane, batch, true);
}

static Status partition_rows(JoinBuild *build) {
    Operator *self = &build->base;
    JoinBuildState *state = self->state;
    Store *store = &state->holding.store;
    size_t size = store->parts->spilled_size + store->row_count * TABLE_BYTES_PER_ROW;
    size_t part_count = MIN(size * 2 / operator_memory_budget(self) + 2, (size_t)MOST_PARTS);
    holding_start(build->parts, self->columns, (uint32_t)part_count);
    TRY(helper_widen(build->parts, SIZE_MAX));
    Phase phase;
    TRY(holding_phase(self, store, 0, &phase));
    TRY(pipeline_drain_phase(&phase, &(Sink){.owner = self, .consume = scatter_held}));
    store_clear(store);
    state->parts = holding_store(build->parts);
    return store_seal(holding_store(build->parts));
}

static void withdraw_filters(void *resource) {
    JoinBuild *build = resource;
    LIST_EACH (built, build->filters) built->filter.keys = NULL;
}

static Status build_filter(JoinBuild *build, BuiltFilter *built) {
    JoinBuildState *state = build->base.state;
    const Rows *rows = &state->held.rows;
    const Vector *key = &rows->columns[built->position];
    double scanned_rows = built->filter.scanned_rows;
    if (scanned_rows < MAX((double)rows->row_count * FILTER_PAYOFF, FEWEST_FILTERED_ROWS))
        return STATUS_OK;
    if (built->nulls_match && key->validity) return STATUS_OK;
    KeySetOptions options = {.type = key->type, .worker_count = 1, .expected_probes = scanned_rows};
    Arena work = {.context = state->arena->context};
    KeySetBuilder *builder;
    Status status = key_set_builder_create(&work, options, &builder);
    if (status == STATUS_OK)
        status = key_set_builder_add(builder, work.context, 0, key, rows->row_count);
    if (status == STATUS_OK)
        status = key_set_builder_finish(builder, state->arena, &built->filter.keys);
    arena_release(&work);
    return status;
}

Status join_build_run(JoinBuild *build) {
    Operator *self = &build->base;
    JoinBuildState *state = self->state;
    if (state->is_built) return STATUS_OK;
    TRY(holding_fill(self));
    Store *store = &state->holding.store;
    state->is_built = true;
    state->row_count = store->row_count;
    if (store->has_spilled && build->may_partition) return partition_rows(build);
    if (store->row_count == 0 && !build->matcher->keeps_streamed) return STATUS_OK;
    TRY(operator_arena(self, self->run->context, &state->arena));
    TRY(store_take_rows(store, state->arena, &state->held.rows));
    TRY(held_rows_index(build->matcher, self, state->arena, &state->held));
    if (build->filters.count == 0 || self->run->options.skips_key_filters) return STATUS_OK;
    TRY(arena_defer(state->arena, withdraw_filters, build));
    LIST_EACH (built, build->filters) TRY(build_filter(build, built));
    return STATUS_OK;
}

static const OperatorClass build_class = {
    .size = sizeof(JoinBuild),
    .state_size = sizeof(JoinBuildState),
    .local_size = sizeof(HoldingLocal),
    .begin = holding_begin,
    .read = holding_read,
    .push_filter = operator_pass_filter,
};

Status join_build_compile(Compiler *compiler, Operator *input, const Matcher *matcher,
                          JoinBuild **result) {
    JoinBuild *build = *result = operator_new(compiler, &build_class);
    TRY(ALLOCATED(build));
    build->base.columns = input->columns;
    build->matcher = matcher;
    build->may_partition = matcher->keys.count > matcher->tested_key_count;
    TRY(operator_add_input(compiler, &build->base, input));
    TRY(compile_feed(compiler, input->columns, &build->parts));
    return operator_add_input(compiler, &build->base, build->parts);
}

Status join_build_offer_filters(Compiler *compiler, JoinBuild *build, Operator *streamed) {
    const Matcher *matcher = build->matcher;
    TRY(LIST_NEW(compiler->arena, &build->filters,
                 matcher->keys.count - matcher->tested_key_count));
    for (uint32_t i = 0; i < build->filters.count; i++) {
        const KeyPair *key = &matcher->keys.items[i];
        BuiltFilter *built = &build->filters.items[i];
        *built = (BuiltFilter){key->held, key->nulls_match, {.arena = compiler->arena}};
        TRY(operator_push_filter(streamed, streamed->columns.items[key->streamed].id,
                                 &built->filter));
    }
    return STATUS_OK;
}
