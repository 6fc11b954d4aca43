// Reading the changes of a partitioned table. A partition with none costs one comparison.
#include "execute/source/table_access.h"

typedef struct {
    const Table *table;
    const ScanProgram *program;
} Part;

typedef struct {
    Operator base;
    LIST(Part) parts;
} PartitionChanges;

// Each changed partition is a phase, and `stage` counts the partitions passed.
typedef struct {
    Arena *arena;
    Scan *scan;
    ScanOptions options;
} ChangesState;

typedef struct {
    Arena *arena;
    ArenaMark empty;
    ScanCursor *cursor;
    uint32_t stage; // At which the cursor was made.
} ChangesLocal;

static Status advance_changes(Operator *self, Phase *phase) {
    const PartitionChanges *changes = (const PartitionChanges *)self;
    ChangesState *state = self->state;
    state->options = scan_options_for(self->run, &self->plan->scan);
    while (self->stage < changes->parts.count) {
        const Part *part = &changes->parts.items[self->stage++];
        size_t morsel_count;
        if (table_last_change(part->table) <= state->options.since) continue;
        TRY(operator_arena(self, self->run->context, &state->arena));
        TRY(scan_open(state->arena, part->program, &state->options, &state->scan, &morsel_count));
        return operator_phase(self, morsel_count, phase);
    }
    return STATUS_OK;
}

static Status begin_changes(Operator *self, Lane *lane, size_t morsel) {
    ChangesLocal *local = operator_local(self, lane);
    TRY(operator_arena(self, lane->context, &local->arena));
    if (local->stage == 0) local->empty = arena_mark(local->arena);
    if (local->stage != self->stage) {
        arena_rewind(local->arena, local->empty);
        TRY(scan_cursor_create(local->arena, ((ChangesState *)self->state)->scan, &local->cursor));
        local->stage = self->stage;
    }
    return scan_cursor_seek(local->cursor, morsel);
}

static Status read_changes(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    ChangesLocal *local = operator_local(self, lane);
    local->arena->context = lane->context;
    TRY(scan_cursor_next(local->cursor, &lane->scratch, batch));
    *is_last = batch->row_count == 0;
    return STATUS_OK;
}

static const OperatorClass changes_class = {
    .size = sizeof(PartitionChanges),
    .state_size = sizeof(ChangesState),
    .local_size = sizeof(ChangesLocal),
    .advance = advance_changes,
    .begin = begin_changes,
    .read = read_changes,
};

Status compile_partition_changes(Compiler *compiler, const Plan *plan, Operator **result) {
    PartitionChanges *changes = operator_new(compiler, &changes_class);
    TRY(ALLOCATED(changes));
    *result = &changes->base;
    ColumnSet wanted = {0};
    TRY(column_set_add_list(compiler->arena, &wanted, plan->columns));
    LIST_EACH (partition, plan->scan.partitions) {
        Part part = {(*partition)->table};
        TRY(compile_table_read(compiler, *result, &plan->scan, *partition, wanted, &part.program,
                               &changes->base.columns));
        TRY(LIST_APPEND(compiler->arena, &changes->parts, part));
    }
    return STATUS_OK;
}
