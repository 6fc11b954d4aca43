// Scans read at a version before the statement's writes, so rows can be written as they come.
#include "execute/modify/modify.h"

#include "execute/modify/conflict.h"
#include "execute/pipeline.h"
#include "execute/rows/holder.h"

typedef struct {
    Operator base;
    Routing routing;
    NumberList value_positions;
    uint32_t id_position, partition_position;
    Conflict conflict;
    bool can_load;       // Its rows can go through a loader, from any thread.
    NumberList returned; // Among the input's columns, followed by the written ones.
} Modify;

typedef struct {
    HoldingState holding;
    Arena *arena;
    TableLoader *loader;
    size_t earlier_morsels; // Those that came before the loader.
} ModifyState;

typedef struct {
    HoldingLocal holding;
    uint64_t changed_rows;
} ModifyLocal;

// A batch of changes. A list that the statement has no use for is NULL.
typedef struct {
    Batch rows;
    RowId *ids;
    bool *was_done;
} Changes;

static Status select_changes(Arena *arena, const Changes *all, const Row *places, uint32_t count,
                             Changes *some) {
    TRY(batch_select(arena, &all->rows, places, count, &some->rows));
    TRY(ARENA_NEW(arena, some->was_done, count));
    TRY(ARENA_TAKE(arena, some->ids, count));
    for (uint32_t i = 0; all->ids && i < count; i++) some->ids[i] = all->ids[places[i]];
    return STATUS_OK;
}

typedef Status TargetWriter(const Modify *modify, const Target *target, Lane *lane,
                            Changes *changes);

// Calls `write` once for each target that has rows. Rows with NO_PARTITION are left out.
static Status write_shares(const Modify *modify, Lane *lane, Changes *all, const uint32_t *numbers,
                           TargetWriter *write) {
    Arena *arena = &lane->scratch;
    TargetList targets = modify->routing.targets;
    uint32_t row_count = all->rows.row_count;
    Row *firsts, *next, *places;
    TRY(ARENA_TAKE(arena, firsts, targets.count));
    TRY(ARENA_TAKE(arena, next, row_count));
    TRY(ARENA_TAKE(arena, places, row_count));
    for (Row row = 0; row < row_count; row++) {
        if (numbers[row] != NO_PARTITION) firsts[numbers[row]] = NO_ROW;
    }
    for (Row row = row_count; row-- > 0;) {
        if (numbers[row] == NO_PARTITION) continue;
        next[row] = firsts[numbers[row]];
        firsts[numbers[row]] = row;
    }
    ArenaMark mark = arena_mark(arena);
    for (Row first = 0; first < row_count; first++) {
        if (numbers[first] == NO_PARTITION || firsts[numbers[first]] != first) continue;
        uint32_t count = 0;
        for (Row row = first; row != NO_ROW; row = next[row]) places[count++] = row;
        Changes share;
        TRY(select_changes(arena, all, places, count, &share));
        TRY(write(modify, &targets.items[numbers[first]], lane, &share));
        for (uint32_t i = 0; all->was_done && i < count; i++)
            all->was_done[places[i]] |= share.was_done[i];
        arena_rewind(arena, mark);
    }
    return STATUS_OK;
}

static Transaction *transaction_of(const Modify *modify) {
    return modify->base.run->options.transaction;
}

static Status insert_rows(const Modify *modify, const Target *target, Lane *lane,
                          Changes *changes) {
    const ModifyState *state = modify->base.state;
    TRY(target_check(target, lane, &changes->rows));
    if (!state->loader)
        return table_insert(transaction_of(modify), target->relation->table, &changes->rows, NULL);
    return table_loader_append(state->loader, lane->context, lane->morsel - state->earlier_morsels,
                               &changes->rows);
}

static Status delete_rows(const Modify *modify, const Target *target, Lane *lane,
                          Changes *changes) {
    return table_delete(transaction_of(modify), target->relation->table, changes->ids,
                        changes->rows.row_count, changes->was_done);
}

static Status update_in_place(const Modify *modify, const Target *target, Lane *lane,
                              Changes *changes) {
    TRY(target_check(target, lane, &changes->rows));
    return table_update(transaction_of(modify), target->relation->table, changes->ids,
                        &changes->rows, changes->was_done);
}

// A row that no longer belongs in its partition is deleted there, and inserted where it does.
static Status update_and_move(const Modify *modify, const Target *target, Lane *lane,
                              Changes *changes) {
    uint32_t count = changes->rows.row_count,
             own = (uint32_t)(target - modify->routing.targets.items);
    uint32_t *destinations, *staying, *leaving;
    TRY(routing_find(&modify->routing, lane, &changes->rows, &destinations));
    TRY(ARENA_TAKE(&lane->scratch, staying, count));
    TRY(ARENA_TAKE(&lane->scratch, leaving, count));
    for (Row row = 0; row < count; row++) {
        staying[row] = destinations[row] == own ? own : NO_PARTITION;
        leaving[row] = destinations[row] == own ? NO_PARTITION : own;
    }
    TRY(write_shares(modify, lane, changes, staying, update_in_place));
    TRY(write_shares(modify, lane, changes, leaving, delete_rows));
    for (Row row = 0; row < count; row++) {
        if (destinations[row] == own || !changes->was_done[row]) destinations[row] = NO_PARTITION;
    }
    return write_shares(modify, lane, changes, destinations, insert_rows);
}

static Status take_done(Arena *arena, const Changes *changes, Changes *done) {
    Row *places;
    uint32_t count = 0;
    TRY(ARENA_TAKE(arena, places, changes->rows.row_count));
    for (Row row = 0; row < changes->rows.row_count; row++) {
        if (changes->was_done[row]) places[count++] = row;
    }
    return select_changes(arena, changes, places, count, done);
}

static Status update_rows(const Modify *modify, const Target *target, Lane *lane,
                          Changes *changes) {
    TRY((routing_is_needed(&modify->routing) ? update_and_move : update_in_place)(modify, target,
                                                                                  lane, changes));
    const RunOptions *options = &modify->base.run->options;
    if (!options->observe_updates) return STATUS_OK;
    Changes done;
    TRY(take_done(&lane->scratch, changes, &done));
    if (done.rows.row_count == 0) return STATUS_OK;
    return options->observe_updates(options->observer, target->relation, done.ids, &done.rows);
}

static Status find_partitions(const Modify *modify, Arena *arena, const Batch *input,
                              uint32_t **numbers) {
    TRY(ARENA_TAKE(arena, *numbers, input->row_count));
    uint32_t number = 0, count = modify->routing.targets.count;
    for (Row row = 0; row < input->row_count; row++) {
        RelationId id =
            (RelationId)vector_get(&input->columns[modify->partition_position], row).int32;
        for (uint32_t tried = 0; modify->routing.targets.items[number].relation->id != id;
             number = (number + 1) % count) {
            if (++tried == count)
                return error_set(arena_error(arena), SQLSTATE_INTERNAL_ERROR,
                                 "a row is from unknown partition %u", id);
        }
        (*numbers)[row] = number;
    }
    return STATUS_OK;
}

static Status change_stored(const Modify *modify, Lane *lane, const Batch *input,
                            Changes *changes) {
    const ModifyNode *node = &modify->base.plan->modify;
    Vector ids;
    TRY(vector_flatten(&lane->scratch, &input->columns[modify->id_position], input->row_count,
                       &ids));
    changes->ids = ids.values;
    TRY(ARENA_NEW(&lane->scratch, changes->was_done, input->row_count));
    TargetWriter *write = node->kind == MODIFY_UPDATE ? update_rows : delete_rows;
    if (node->relation->kind != RELATION_PARTITIONED)
        return write(modify, modify->routing.targets.items, lane, changes);
    uint32_t *numbers;
    TRY(find_partitions(modify, &lane->scratch, input, &numbers));
    return write_shares(modify, lane, changes, numbers, write);
}

// Counts the changed rows, and holds them if they are to be yielded.
static Status report(Operator *self, Lane *lane, const Batch *input, const Changes *changes) {
    const Modify *modify = (const Modify *)self;
    uint32_t count = changes->rows.row_count;
    for (Row row = 0; changes->was_done && row < changes->rows.row_count; row++)
        count -= !changes->was_done[row];
    ((ModifyLocal *)operator_local(self, lane))->changed_rows += count;
    if (self->plan->modify.is_silent || count == 0) return STATUS_OK;
    Changes output = {.was_done = changes->was_done};
    TRY(batch_allocate(&lane->scratch, modify->returned.count, input->row_count, &output.rows));
    uint32_t input_count = self->inputs.items[0]->columns.count;
    for (uint32_t i = 0; i < modify->returned.count; i++) {
        uint32_t source = modify->returned.items[i];
        output.rows.columns[i] = source < input_count ? input->columns[source]
                                                      : changes->rows.columns[source - input_count];
    }
    Changes done = output;
    if (count < input->row_count) TRY(take_done(&lane->scratch, &output, &done));
    return holding_append(self, lane, &done.rows);
}

static Status insert_each(Operator *self, Lane *lane, const Batch *input, const Batch *rows,
                          const uint32_t *numbers) {
    const Modify *modify = (const Modify *)self;
    ArenaMark mark = arena_mark(&lane->scratch);
    for (Row row = 0; row < input->row_count; row++) {
        const Target *target = &modify->routing.targets.items[numbers ? numbers[row] : 0];
        Batch one;
        Changes change = {0};
        TRY(batch_select(&lane->scratch, input, rows_in_order() + row, 1, &one));
        TRY(batch_select(&lane->scratch, rows, rows_in_order() + row, 1, &change.rows));
        TRY(target_check(target, lane, &change.rows));
        TRY(conflict_write(&modify->conflict, self->run, target, lane, &one, &change.rows));
        TRY(report(self, lane, &one, &change));
        arena_rewind(&lane->scratch, mark);
    }
    return STATUS_OK;
}

static Status write_batch(Operator *self, Lane *lane, const Batch *input) {
    const Modify *modify = (const Modify *)self;
    Changes changes = {0};
    uint32_t *numbers = NULL;
    TRY(batch_pick(&lane->scratch, input, modify->value_positions, &changes.rows));
    if (self->plan->modify.kind != MODIFY_INSERT) {
        TRY(change_stored(modify, lane, input, &changes));
        return report(self, lane, input, &changes);
    }
    if (routing_is_needed(&modify->routing))
        TRY(routing_find(&modify->routing, lane, &changes.rows, &numbers));
    if (modify->conflict.node) return insert_each(self, lane, input, &changes.rows, numbers);
    TRY(numbers ? write_shares(modify, lane, &changes, numbers, insert_rows)
                : insert_rows(modify, modify->routing.targets.items, lane, &changes));
    return report(self, lane, input, &changes);
}

static void destroy_loader(void *loader) { table_loader_destroy(loader); }

static Status create_loader(Operator *self, size_t first_morsel) {
    const Modify *modify = (const Modify *)self;
    ModifyState *state = self->state;
    state->earlier_morsels = first_morsel;
    TRY(operator_arena(self, self->run->context, &state->arena));
    TRY(table_loader_create(transaction_of(modify), modify->routing.targets.items->relation->table,
                            &state->loader));
    return arena_defer(state->arena, destroy_loader, state->loader);
}

// A loader takes over once the rows can come from several threads, or prove to be many.
static Status start_loading(Operator *self, size_t morsel_count) {
    ModifyState *state = self->state;
    if (state->loader) return STATUS_OK;
    if (morsel_count > 1) return create_loader(self, state->earlier_morsels);
    state->earlier_morsels += morsel_count;
    return STATUS_OK;
}

static Status load_batch(Operator *self, Lane *lane, const Batch *input) {
    enum { MOST_UNLOADED_ROWS = 16 * BATCH_ROWS };
    const ModifyState *state = self->state;
    if (!state->loader &&
        ((const ModifyLocal *)self->first_local)->changed_rows > MOST_UNLOADED_ROWS)
        TRY(create_loader(self, lane->morsel));
    return write_batch(self, lane, input);
}

static Status end_loaded_morsel(Operator *self, Lane *lane) {
    const ModifyState *state = self->state;
    if (!state->loader) return STATUS_OK;
    return table_loader_end_morsel(state->loader, lane->context,
                                   lane->morsel - state->earlier_morsels);
}

Status modify_write(Operator *self) {
    const ModifyState *state = self->state;
    Operator *input = self->inputs.items[0];
    holding_start(self, self->columns, 1);
    if (((const Modify *)self)->can_load) {
        TRY(pipeline_drain(input, &(Sink){self, load_batch, end_loaded_morsel, start_loading}));
        if (state->loader) TRY(table_loader_finish(state->loader));
    } else {
        TRY(pipeline_drain_in_order(input, &(Sink){self, write_batch}));
    }
    self->is_retained = true;
    for (uint32_t i = 0; i < self->lane_count && self->plan == self->run->counted_modify; i++)
        self->run->changed_rows += ((const ModifyLocal *)operator_local_at(self, i))->changed_rows;
    return STATUS_OK;
}

static Status advance_modify(Operator *self, Phase *phase) {
    if (self->stage++ > 0 || self->plan->modify.is_silent) return STATUS_OK;
    TRY(store_seal(holding_store(self)));
    return holding_phase(self, holding_store(self), 0, phase);
}

static const OperatorClass modify_class = {
    .size = sizeof(Modify),
    .state_size = sizeof(ModifyState),
    .local_size = sizeof(ModifyLocal),
    .advance = advance_modify,
    .begin = holding_begin,
    .read = holding_read,
};

Status compile_modify(Compiler *compiler, const Plan *plan, Operator **result) {
    const ModifyNode *node = &plan->modify;
    Modify *modify = operator_new(compiler, &modify_class);
    TRY(ALLOCATED(modify));
    Operator *self = *result = &modify->base, *input;
    TRY(compile_plan(compiler, plan->inputs.items[0], &input));
    TRY(operator_add_input(compiler, self, input));
    TRY(routing_compile(compiler, self, node->relation, &modify->routing));
    ColumnList columns = input->columns;
    bool is_partitioned = node->relation->kind == RELATION_PARTITIONED;
    if (node->kind != MODIFY_DELETE)
        TRY(compile_positions(compiler, columns, node->values, &modify->value_positions));
    if (node->kind != MODIFY_INSERT) {
        TRY(compile_position(compiler, columns, node->row_id.id, &modify->id_position));
        if (is_partitioned)
            TRY(compile_position(compiler, columns, node->partition.id,
                                 &modify->partition_position));
    }
    if (node->conflict)
        TRY(conflict_compile(compiler, self, columns, &modify->routing, &modify->conflict));
    modify->can_load = node->kind == MODIFY_INSERT && !node->conflict && !is_partitioned;
    TRY(LIST_EXTEND(compiler->arena, &columns, node->written));
    if (!node->is_silent)
        TRY(compile_positions(compiler, columns, plan->columns, &modify->returned));
    return LIST_APPEND(compiler->arena, &compiler->compilation->writers, self);
}
