// Reading a whole table, or its changes.
#include "execute/source/key_lookup.h"
#include "execute/source/table_access.h"
#include "plan/build.h"

typedef struct {
    Operator base;
    const Table *table;
    const ScanProgram *program;
    PlacedFilterList filters;
    bool has_order;
    ScanOrder order;
} TableScan;

typedef struct {
    Scan *scan;
    ScanOptions options;
    KeyLookup lookup;    // In place of the scan, if it has an index.
    Interrupt *progress; // NULL for a scan too short to report on.
} ScanState;

typedef struct {
    Arena *arena;
    ScanCursor *cursor;
    IndexCursor *index_cursor;
    IndexProbe probe;
    Vector keys;
} ScanLocal;

static Status consider_lookup(Operator *self, Arena *arena, KeyFilter filter) {
    const ScanNode *node = &self->plan->scan;
    int32_t place = column_list_find(node->read, self->columns.items[filter.column].id);
    return key_lookup_consider(arena, node->relation, node->positions.items[place], filter.keys,
                               &((ScanState *)self->state)->lookup);
}

static Status advance_scan(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    const TableScan *scan = (const TableScan *)self;
    ScanState *state = self->state;
    ScanLocal *first = self->first_local;
    Context *context = self->run->context;
    state->options = scan_options_for(self->run, &self->plan->scan);
    if (state->options.reads_changes && table_last_change(scan->table) <= state->options.since)
        return STATUS_OK;
    TRY(operator_arena(self, context, &first->arena));
    LIST_EACH (offered, scan->filters) {
        KeyFilter filter = {offered->column, offered->filter->keys, !offered->filter->is_required};
        if (!filter.keys) continue;
        if (filter.keys->count == 0) return STATUS_OK;
        TRY(LIST_APPEND(first->arena, &state->options.key_filters, filter));
        if (offered->filter->allows_lookup) TRY(consider_lookup(self, first->arena, filter));
    }
    if (state->lookup.index)
        return operator_phase(self, key_lookup_morsel_count(&state->lookup), phase);
    size_t morsel_count;
    if (scan->has_order) state->options.order = &scan->order;
    TRY(scan_open(first->arena, scan->program, &state->options, &state->scan, &morsel_count));
    if (morsel_count > 1) state->progress = context->interrupt;
    if (state->progress) state->progress->work_total += morsel_count;
    *phase = (Phase){self, morsel_count, scan_is_best_last(state->scan)};
    return STATUS_OK;
}

static Status begin_scan(Operator *self, Lane *lane, size_t morsel) {
    const ScanState *state = self->state;
    ScanLocal *local = operator_local(self, lane);
    TRY(operator_arena(self, lane->context, &local->arena));
    if (state->lookup.index) {
        if (!local->index_cursor)
            TRY(index_cursor_create(local->arena, ((const TableScan *)self)->program,
                                    &local->index_cursor));
        local->probe = key_lookup_probe(&state->lookup, morsel, &local->keys);
        return index_cursor_start(local->index_cursor, &local->probe, &state->options);
    }
    if (!local->cursor) TRY(scan_cursor_create(local->arena, state->scan, &local->cursor));
    if (state->progress) state->progress->work_done++;
    return scan_cursor_seek(local->cursor, morsel);
}

static Status read_scan(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    ScanLocal *local = operator_local(self, lane);
    local->arena->context = lane->context;
    if (lane->cutoff && local->cursor) scan_cursor_limit(local->cursor, lane->cutoff);
    TRY(local->index_cursor
            ? index_cursor_next(local->index_cursor, &lane->scratch, batch, &(Row *){NULL})
            : scan_cursor_next(local->cursor, &lane->scratch, batch));
    *is_last = batch->row_count == 0;
    return STATUS_OK;
}

static Status take_filter(Operator *self, ColumnId column, JoinFilter *filter) {
    TableScan *scan = (TableScan *)self;
    PlacedFilter offered = {(uint32_t)column_list_find(self->columns, column), filter};
    // Every scan counts for something, which tells the operators above that the filter was taken.
    filter->scanned_rows +=
        1 + (self->plan->scan.time == SCAN_CHANGES ? 0 : (double)table_row_count(scan->table));
    return LIST_APPEND(filter->arena, &scan->filters, offered);
}

static Status take_order(Operator *self, ColumnId column, OrderHint hint) {
    TableScan *scan = (TableScan *)self;
    scan->has_order = true;
    scan->order = (ScanOrder){(uint32_t)column_list_find(self->columns, column), hint.direction};
    return STATUS_OK;
}

static const OperatorClass scan_class = {
    .size = sizeof(TableScan),
    .state_size = sizeof(ScanState),
    .local_size = sizeof(ScanLocal),
    .advance = advance_scan,
    .begin = begin_scan,
    .read = read_scan,
    .push_filter = take_filter,
    .push_order = take_order,
};

static Status compile_table_scan(Compiler *compiler, const ScanNode *node, const Relation *table,
                                 ColumnSet wanted, Operator **result) {
    TableScan *scan = operator_new(compiler, &scan_class);
    TRY(ALLOCATED(scan));
    scan->table = table->table;
    *result = &scan->base;
    return compile_table_read(compiler, *result, node, table, wanted, &scan->program,
                              &scan->base.columns);
}

Status compile_scan(Compiler *compiler, const Plan *plan, Operator **result) {
    if (plan->scan.time == SCAN_CHANGES && plan->scan.relation->kind == RELATION_PARTITIONED &&
        !scan_find_position(&plan->scan, POSITION_PARTITION))
        return compile_partition_changes(compiler, plan, result);
    return compile_each_table(compiler, plan, compile_table_scan, result);
}
