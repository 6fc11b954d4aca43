// Hash aggregation. Each lane fills a table of its own. A table that outgrows the cache without
// finding old groups again is emptied into parts, which can spill. At the end, the lanes' groups
// are merged: all at once if they are few, else a part to each morsel. Thousands that were merged
// at once are yielded in slices, so that what follows can use several threads.
#include "execute/aggregate/calls.h"
#include "execute/aggregate/group_parts.h"
#include "execute/pipeline.h"
#include "execute/rows/holder.h"

enum {
    FEWEST_RELIEVED_GROUPS = 64,
    CACHED_GROUP_COUNT = 14 * 1024,
    MOST_GROUPS = 1024 * 1024,
    SMALLEST_SPILL_SIZE = 512 * 1024,
    SAMPLE_STRIDE = 8,
    SLICE_GROUPS = BATCH_ROWS / 2,
    FEWEST_SLICED_GROUPS = 4 * SLICE_GROUPS,
};

typedef struct {
    Operator base;
    NumberList key_positions;
    GroupLayout layout;
    AggregateCalls calls;
    bool keeps_order;
    bool has_one_row; // Even with no input.
} HashAggregate;

typedef struct {
    const AggregateCall *prepared_call; // The one whose rows are coming back.
    bool is_in_parts;
    char **sliced; // All the groups, if each morsel is a slice of them.
    size_t sliced_count;
} AggregateState;

typedef struct {
    GroupTable table;
    GroupParts *parts;
    size_t group_limit;

    char **finished; // The groups that the morsel has yet to yield.
    size_t finished_count;
} AggregateLocal;

static Status attach_local(HashAggregate *aggregate, AggregateLocal *local, Context *context) {
    Operator *self = &aggregate->base;
    GroupTable *table = &local->table;
    table->layout = &aggregate->layout;
    table->lists_members = aggregate->calls.takes_classes;
    TRY(operator_arena(self, context, &table->arena));
    if (aggregate->layout.has_strings) TRY(operator_arena(self, context, &table->strings));
    if (local->parts) local->parts->arena->context = context;
    return STATUS_OK;
}

static Status empty_table(HashAggregate *aggregate, AggregateLocal *local, Context *context) {
    if (!local->parts) {
        GroupParts *parts;
        TRY(ARENA_NEW(local->table.arena, parts, 1));
        parts->lasting = local->table.arena;
        TRY(operator_arena(&aggregate->base, context, &parts->arena));
        local->parts = parts;
    }
    return group_parts_take(local->parts, &local->table);
}

static Status spill_parts(HashAggregate *aggregate, AggregateLocal *local) {
    TRY(group_parts_spill(local->parts, &aggregate->layout, &aggregate->base));
    if (local->table.strings) arena_release(local->table.strings);
    return STATUS_OK;
}

// Whether the batch found groups from well before it. If not, the keys are clustered or unique.
static bool finds_old_groups(const GroupTable *table, const GroupLookup *lookup, uint32_t count) {
    const GroupBlock *last = table->groups.last, *before = table->groups.first;
    while (before != last && before->next != last) before = before->next;
    size_t row_size = table->layout->row_size;
    uint32_t old_count = 0;
    for (Row row = 0; row < count; row += SAMPLE_STRIDE) {
        uintptr_t group = (uintptr_t)lookup->groups[row];
        old_count += group - (uintptr_t)last->rows >= last->count * row_size &&
                     group - (uintptr_t)before->rows >= before->count * row_size;
    }
    return old_count * SAMPLE_STRIDE * 32 > count;
}

static Status relieve_table(HashAggregate *aggregate, AggregateLocal *local, Context *context,
                            const GroupLookup *lookup, uint32_t count) {
    GroupTable *table = &local->table;
    size_t budget = operator_memory_budget(&aggregate->base) / aggregate->base.lane_count;
    budget = MAX(budget, (size_t)SMALLEST_SPILL_SIZE);
    size_t strings_size = table->strings ? table->strings->size : 0;
    size_t table_size = table->groups.count * (aggregate->layout.row_size + 4 * sizeof(uint64_t));
    bool has_room = table_size * 2 + strings_size < budget;
    if (has_room && table->groups.count < MAX(local->group_limit, (size_t)CACHED_GROUP_COUNT))
        return STATUS_OK;
    if (has_room && table->groups.count < MOST_GROUPS && finds_old_groups(table, lookup, count)) {
        local->group_limit = table->groups.count * 2;
        return STATUS_OK;
    }
    TRY(empty_table(aggregate, local, context));
    return local->parts->arena->size + strings_size < budget / 2 ? STATUS_OK
                                                                 : spill_parts(aggregate, local);
}

static Status find_only_group(AggregateLocal *local, char **group) {
    GroupChain *groups = &local->table.groups;
    if (groups->count == 0) {
        TRY(group_chain_grow(groups, local->table.arena, local->table.layout->row_size, 1));
        memset(groups->last->rows, 0, local->table.layout->row_size);
        groups->count = groups->last->count = 1;
    }
    *group = groups->last->rows;
    return STATUS_OK;
}

static Status absorb_batch(Operator *self, Lane *lane, const Batch *batch) {
    HashAggregate *aggregate = (HashAggregate *)self;
    const AggregateCall *prepared = ((const AggregateState *)self->state)->prepared_call;
    AggregateLocal *local = operator_local(self, lane);
    TRY(attach_local(aggregate, local, lane->context));
    Batch keys = {batch->columns, aggregate->key_positions.count, batch->row_count};
    if (!prepared) TRY(batch_pick(&lane->scratch, batch, aggregate->key_positions, &keys));
    if (!prepared && aggregate->calls.only_feeds && !aggregate->keeps_order)
        return aggregate_calls_update(&aggregate->calls, lane, batch, &keys, (GroupTargets){0});
    GroupLookup lookup = {0};
    GroupTargets targets = {.heap = local->table.arena};
    TRY(keys.column_count > 0 ? group_table_find(&local->table, &lane->scratch, &keys, &lookup)
                              : find_only_group(local, &targets.only_group));
    targets.groups = lookup.groups;
    if (prepared) {
        TRY(aggregate_call_update(prepared, &lane->scratch, batch->columns + keys.column_count,
                                  batch->row_count, targets));
    } else if (lookup.classes) {
        TRY(aggregate_calls_update_classes(&aggregate->calls, lane, batch, lookup.classes,
                                           lookup.class_count, targets));
    } else {
        TRY(aggregate_calls_update(&aggregate->calls, lane, batch, &keys, targets));
    }
    if (lookup.created_count == 0 || local->table.groups.count < FEWEST_RELIEVED_GROUPS ||
        aggregate->keeps_order)
        return STATUS_OK;
    return relieve_table(aggregate, local, lane->context, &lookup,
                         lookup.classes ? lookup.class_count : batch->row_count);
}

static Status widen_feeds(Operator *self, size_t morsel_count) {
    LIST_EACH (call, ((const HashAggregate *)self)->calls.calls) {
        if (call->feed) TRY(helper_widen(call->feed, morsel_count));
    }
    return STATUS_OK;
}

static Status absorb_inputs(HashAggregate *aggregate) {
    Operator *self = &aggregate->base;
    AggregateState *state = self->state;
    LIST_EACH (call, aggregate->calls.calls) {
        if (call->feed) holding_start(call->feed, call->feed->columns, 1);
    }
    Sink sink = {.owner = self, .consume = absorb_batch, .start_phase = widen_feeds};
    bool is_in_order = aggregate->keeps_order || aggregate->calls.is_order_sensitive;
    TRY((is_in_order ? pipeline_drain_in_order : pipeline_drain)(self->inputs.items[0], &sink));
    sink.start_phase = NULL;
    LIST_EACH (call, aggregate->calls.calls) {
        if (!call->feed) continue;
        state->prepared_call = call;
        is_in_order = aggregate->keeps_order || call->parts.kernel->is_order_sensitive ||
                      call->parts.expression->aggregate.order_count > 0;
        TRY((is_in_order ? pipeline_drain_in_order : pipeline_drain)(call->prepared, &sink));
    }
    return STATUS_OK;
}

static Status empty_lane(Context *context, uint32_t worker, size_t index, void *shared) {
    HashAggregate *aggregate = shared;
    AggregateLocal *local = operator_local_at(&aggregate->base, (uint32_t)index);
    if (!local->table.arena) return STATUS_OK;
    TRY(attach_local(aggregate, local, context));
    TRY(empty_table(aggregate, local, context));
    return local->parts->file ? spill_parts(aggregate, local) : STATUS_OK;
}

static void list_groups(AggregateLocal *local, const GroupBlock *block, size_t row_size) {
    for (uint32_t i = 0; i < block->count; i++)
        local->finished[local->finished_count++] = block->rows + i * row_size;
}

static Status merge_blocks(const HashAggregate *aggregate, Arena *arena, GroupBlockList blocks,
                           size_t count, AggregateLocal *local) {
    GroupTable table = group_table_of(&aggregate->layout, arena, arena);
    char **sources, **targets;
    TRY(group_table_reserve(&table, count));
    TRY(ARENA_TAKE(arena, sources, MIN(count, (size_t)BATCH_ROWS)));
    TRY(ARENA_TAKE(arena, targets, MIN(count, (size_t)BATCH_ROWS)));
    LIST_EACH (block, blocks) {
        group_table_adopt(&table, *block, targets);
        uint32_t repeated_count = 0;
        char *group = (*block)->rows;
        for (uint32_t i = 0; i < (*block)->count; i++, group += aggregate->layout.row_size) {
            bool is_first = targets[i] == group;
            local->finished[local->finished_count] = sources[repeated_count] = group;
            targets[repeated_count] = targets[i];
            local->finished_count += is_first;
            repeated_count += !is_first;
        }
        if (repeated_count == 0) continue;
        TRY(aggregate_calls_combine(&aggregate->calls, arena, sources, targets, repeated_count,
                                    arena));
    }
    return STATUS_OK;
}

static Status finish_groups(HashAggregate *aggregate, Arena *arena, size_t morsel,
                            AggregateLocal *local) {
    Operator *self = &aggregate->base;
    bool is_in_parts = ((const AggregateState *)self->state)->is_in_parts;
    GroupBlockList blocks = {0};
    uint32_t source_count = 0;
    for (uint32_t i = 0; i < self->lane_count; i++) {
        const AggregateLocal *source = operator_local_at(self, i);
        if (!source->table.arena) continue;
        source_count++;
        TRY(is_in_parts ? group_parts_read(source->parts, &aggregate->layout, (uint32_t)morsel,
                                           arena, &blocks)
                        : group_blocks_add(arena, &blocks, &source->table.groups));
    }
    size_t count = 0;
    LIST_EACH (block, blocks) count += (*block)->count;
    local->finished_count = 0;
    TRY(ARENA_TAKE(arena, local->finished, count + 1));
    if (is_in_parts || source_count > 1)
        return merge_blocks(aggregate, arena, blocks, count, local);
    LIST_EACH (block, blocks) list_groups(local, *block, aggregate->layout.row_size);
    return STATUS_OK;
}

static Status slice_groups(HashAggregate *aggregate, Phase *phase) {
    Operator *self = &aggregate->base;
    AggregateState *state = self->state;
    Arena *arena = operator_take_arena(self, self->run->context);
    AggregateLocal all = {.finished = NULL};
    TRY(ALLOCATED(arena));
    TRY(finish_groups(aggregate, arena, 0, &all));
    state->sliced = all.finished;
    state->sliced_count = all.finished_count;
    return operator_phase(self, (all.finished_count + SLICE_GROUPS - 1) / SLICE_GROUPS, phase);
}

static Status advance_aggregate(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    HashAggregate *aggregate = (HashAggregate *)self;
    AggregateState *state = self->state;
    TRY(absorb_inputs(aggregate));
    size_t group_count = 0;
    for (uint32_t i = 0; i < self->lane_count; i++) {
        const AggregateLocal *local = operator_local_at(self, i);
        group_count += local->table.groups.count;
        state->is_in_parts |= local->parts != NULL;
    }
    state->is_in_parts |=
        self->lane_count > 1 && group_count > 2 * CACHED_GROUP_COUNT && !aggregate->keeps_order;
    if (state->is_in_parts) {
        TRY(pipeline_each(self, self->lane_count, SIZE_MAX, empty_lane, aggregate));
        return operator_phase(self, GROUP_PART_COUNT, phase);
    }
    if (group_count >= FEWEST_SLICED_GROUPS && self->run->context->thread_count > 1)
        return slice_groups(aggregate, phase);
    if (group_count == 0 && !aggregate->has_one_row) return STATUS_OK;
    if (group_count == 0) {
        char *group;
        TRY(attach_local(aggregate, self->first_local, self->run->context));
        TRY(find_only_group(self->first_local, &group));
    }
    return operator_phase(self, 1, phase);
}

static Status begin_groups(Operator *self, Lane *lane, size_t morsel) {
    const AggregateState *state = self->state;
    AggregateLocal *local = operator_local(self, lane);
    if (!state->sliced) return finish_groups((HashAggregate *)self, &lane->scratch, morsel, local);
    local->finished = state->sliced + morsel * SLICE_GROUPS;
    local->finished_count = MIN(state->sliced_count - morsel * SLICE_GROUPS, (size_t)SLICE_GROUPS);
    return STATUS_OK;
}

static Status read_groups(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const HashAggregate *aggregate = (const HashAggregate *)self;
    AggregateLocal *local = operator_local(self, lane);
    char *const *groups = local->finished;
    uint32_t count = (uint32_t)MIN(local->finished_count, (size_t)BATCH_ROWS);
    local->finished += count;
    local->finished_count -= count;
    *is_last = local->finished_count == 0;
    if (count == 0) return STATUS_OK;
    TRY(batch_allocate(&lane->scratch, self->columns.count, count, batch));
    TRY(groups_read_keys(&aggregate->layout, &lane->scratch, groups, count, batch->columns));
    return aggregate_calls_finish(&aggregate->calls, &lane->scratch, groups, count,
                                  batch->columns + aggregate->layout.keys.count);
}

static const OperatorClass hash_aggregate_class = {
    .size = sizeof(HashAggregate),
    .state_size = sizeof(AggregateState),
    .local_size = sizeof(AggregateLocal),
    .advance = advance_aggregate,
    .begin = begin_groups,
    .read = read_groups,
    .push_filter = operator_pass_guarded_filter,
};

static Status add_aggregate(Compiler *compiler, const AggregateNode *node, Operator **top) {
    Operator *input = *top;
    HashAggregate *aggregate = operator_new(compiler, &hash_aggregate_class);
    TRY(ALLOCATED(aggregate));
    Operator *self = *top = &aggregate->base;
    TRY(operator_add_input(compiler, self, input));
    TRY(aggregate_columns(compiler->arena, node, &self->columns));
    TRY(compile_positions(compiler, input->columns, node->keys, &aggregate->key_positions));
    TRY(group_layout_compile(compiler->arena, node->keys, &aggregate->layout));
    return aggregate_calls_compile(compiler, self, node->aggregates, input->columns, node->keys,
                                   &aggregate->layout.row_size, &aggregate->calls);
}

Status compile_distinct(Compiler *compiler, Operator **top) {
    return add_aggregate(compiler, &(AggregateNode){.keys = (*top)->columns}, top);
}

Status compile_hash_aggregate(Compiler *compiler, const Plan *plan, Operator **result) {
    TRY(compile_plan(compiler, plan->inputs.items[0], result));
    TRY(add_aggregate(compiler, &plan->aggregate, result));
    ((HashAggregate *)*result)->has_one_row = plan->aggregate.keys.count == 0;
    return STATUS_OK;
}

Status compile_ordered_hash_aggregate(Compiler *compiler, const Plan *plan, Operator **result) {
    TRY(compile_hash_aggregate(compiler, plan, result));
    ((HashAggregate *)*result)->keeps_order = true;
    return STATUS_OK;
}
