// Joining each input row to the rows that an index finds for it. The input's order is kept.
#include "execute/join/pairs.h"
#include "execute/source/partition_lookup.h"

typedef struct {
    Operator base;
    JoinLogic logic;
    const ScanProgram *program;
    const PartitionLookup *partitions; // In place of the program.
    RangeProgram range;
    ColumnList fetched;
} IndexJoin;

typedef struct {
    Arena *arena;
    IndexCursor *cursor;
    PartitionCursor *partition_cursor;
    IndexProbe probe;
    ScanOptions options;
    Batch input;
    Padding padding;
    bool is_exhausted;
} IndexJoinLocal;

static Status accept_index_join(Operator *self, Lane *lane, const Batch *batch) {
    const IndexJoin *join = (const IndexJoin *)self;
    IndexJoinLocal *local = operator_local(self, lane);
    TRY(operator_arena(self, lane->context, &local->arena));
    if (!local->cursor && !local->partition_cursor) {
        TRY(join->partitions
                ? partition_cursor_create(local->arena, join->partitions, &local->partition_cursor)
                : index_cursor_create(local->arena, join->program, &local->cursor));
        local->options = scan_options_for(self->run, self->plan->join.lookup);
    }
    local->input = *batch;
    local->padding = (Padding){0};
    local->is_exhausted = false;
    TRY(range_program_evaluate(&join->range, lane, batch, &local->probe));
    return join->partitions ? partition_cursor_start(local->partition_cursor, lane, &local->probe,
                                                     &local->options)
                            : index_cursor_start(local->cursor, &local->probe, &local->options);
}

static Status fetch_pairs(const IndexJoin *join, IndexJoinLocal *local, Lane *lane, Batch *fetched,
                          Pairs *pairs) {
    Row *ranges = NULL;
    local->arena->context = lane->context;
    TRY(join->partitions
            ? partition_cursor_next(local->partition_cursor, &lane->scratch, fetched, &ranges)
            : index_cursor_next(local->cursor, &lane->scratch, fetched, &ranges));
    local->is_exhausted = fetched->row_count == 0;
    bool is_aligned = fetched->row_count == 1 && local->input.row_count == 1;
    *pairs = (Pairs){.streamed = is_aligned ? NULL : ranges, .count = fetched->row_count};
    JoinSides sides = {&local->input, fetched};
    return pairs_apply_conditions(&join->logic, lane, &sides, pairs);
}

static Status emit_verdicts(const IndexJoin *join, IndexJoinLocal *local, Lane *lane,
                            Batch *batch) {
    Verdict *verdicts;
    TRY(ARENA_NEW(&lane->scratch, verdicts, local->input.row_count));
    ArenaMark mark = arena_mark(&lane->scratch);
    while (!local->is_exhausted && verdicts[local->input.row_count - 1] != VERDICT_MATCHED) {
        Batch fetched;
        Pairs pairs;
        TRY(fetch_pairs(join, local, lane, &fetched, &pairs));
        TRY(pairs_judge(&join->logic, lane, &(JoinSides){&local->input, &fetched}, &pairs, false,
                        verdicts));
        if (fetched.row_count == BATCH_ROWS) TRY(context_check_interrupt(lane->context));
        arena_rewind(&lane->scratch, mark);
    }
    TRY(batch_pick(&lane->scratch, &local->input, join->logic.output.streamed, batch));
    return join_conclude(join->logic.kind, &lane->scratch, verdicts, batch);
}

static Status make_nulls(Arena *arena, ColumnList columns, Batch *batch) {
    TRY(batch_allocate(arena, columns.count, 0, batch));
    for (uint32_t i = 0; i < columns.count; i++)
        batch->columns[i] = vector_null(columns.items[i].type);
    return STATUS_OK;
}

static Status emit_index_join(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const IndexJoin *join = (const IndexJoin *)self;
    IndexJoinLocal *local = operator_local(self, lane);
    *is_last = true;
    if (!join_emits_pairs(join->logic.kind)) return emit_verdicts(join, local, lane, batch);
    Batch fetched;
    Pairs pairs;
    TRY(fetch_pairs(join, local, lane, &fetched, &pairs));
    *is_last = local->is_exhausted;
    if (join->logic.kind == JOIN_LEFT) {
        if (*is_last && local->padding.next == local->input.row_count) return STATUS_OK;
        if (*is_last) TRY(make_nulls(&lane->scratch, join->fetched, &fetched));
        Row last_paired = pairs.count > 0 && pairs.streamed ? pairs.streamed[pairs.count - 1] : 0;
        Row end = *is_last ? local->input.row_count : last_paired;
        TRY(pairs_pad(&lane->scratch, &local->padding, end, &pairs));
    }
    JoinSides sides = {&local->input, &fetched};
    return pairs_emit(self, &join->logic, lane, &sides, &pairs, batch, is_last);
}

static const OperatorClass index_join_class = {
    .size = sizeof(IndexJoin),
    .local_size = sizeof(IndexJoinLocal),
    .accept = accept_index_join,
    .emit = emit_index_join,
    .push_filter = operator_pass_filter,
    .push_order = operator_pass_order,
};

Status compile_index_join(Compiler *compiler, const Plan *plan, Operator **result) {
    const ScanNode *lookup = plan->join.lookup;
    if (plan->join.kind == JOIN_FULL) {
        return error_set(arena_error(compiler->arena), SQLSTATE_INTERNAL_ERROR,
                         "an index join cannot read \"%s\" in this way", lookup->relation->name);
    }
    IndexJoin *join = operator_new(compiler, &index_join_class);
    TRY(ALLOCATED(join));
    Operator *self = *result = &join->base;
    TRY(compile_streamed_input(compiler, self, plan->inputs.items[0]));
    ColumnList input = self->inputs.items[0]->columns;
    ColumnSet needed = {0};
    TRY(join_add_needed_columns(compiler->arena, plan, &needed));
    TRY(lookup->relation->kind == RELATION_PARTITIONED
            ? partition_lookup_compile(compiler, self, lookup, needed, &join->partitions,
                                       &join->fetched)
            : compile_table_read(compiler, self, lookup, lookup->relation, needed, &join->program,
                                 &join->fetched));
    TRY(compile_ranges(compiler, self, lookup, lookup->index->index, lookup->ranges.items, 1, input,
                       &join->range));
    TRY(join_logic_compile(compiler, self, input, join->fetched, plan->join.mark_test,
                           &join->logic));
    // One partner settles a row that no condition can turn away.
    bool needs_one = !join_emits_pairs(plan->join.kind) && !join->logic.conditions;
    if (needs_one && !join->logic.mark_test) join->range.probe.limit = 1;
    return STATUS_OK;
}
