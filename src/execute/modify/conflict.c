#include "execute/modify/conflict.h"

#include "execute/source/table_access.h"

// A unique index that can be conflicted with.
typedef struct {
    const IndexDefinition *index;
    const Program *predicate, *keys;
} Arbiter;

typedef struct Arbiters {
    LIST(Arbiter) list;
    const ScanProgram *fetch; // The row's id, then its columns if it may be updated.
} Arbiters;

static Status add_arbiter(Compiler *compiler, Operator *self, const Target *target,
                          const IndexDefinition *index) {
    Arbiter arbiter = {index};
    ExpressionList keys = {0};
    LIST_EACH (key, index->layout.keys) TRY(LIST_APPEND(compiler->arena, &keys, key->expression));
    TRY(compile_program(compiler, self, keys, target->columns, &arbiter.keys));
    if (index->layout.predicate) {
        TRY(compile_program(compiler, self, EXPRESSIONS(index->layout.predicate), target->columns,
                            &arbiter.predicate));
    }
    return LIST_APPEND(compiler->arena, &target->arbiters->list, arbiter);
}

static Status compile_arbiters(Compiler *compiler, Operator *self, const OnConflict *node,
                               Target *target) {
    Arena *arena = compiler->arena;
    TRY(ARENA_NEW(arena, target->arbiters, 1));
    const IndexDefinition *named = NULL;
    if (node->index) TRY(compile_table_index(compiler, node->index, target->relation, &named));
    LIST_EACH (index, target->relation->indexes) {
        if (named ? index->id == named->id : index->layout.is_unique)
            TRY(add_arbiter(compiler, self, target, index));
    }
    ScanShape shape = {.table = target->relation->table};
    Column id = {stored_column_id(target->columns.count), type_of(TYPE_BIGINT), "row_id"};
    TRY(LIST_APPEND(arena, &shape.columns, id));
    TRY(LIST_APPEND(arena, &shape.positions, POSITION_ROW_ID));
    for (uint32_t i = 0; node->updates && i < target->columns.count; i++) {
        TRY(LIST_APPEND(arena, &shape.columns, target->columns.items[i]));
        TRY(LIST_APPEND(arena, &shape.positions, i));
    }
    shape.output_count = shape.columns.count;
    return scan_compile(arena, &shape, &target->arbiters->fetch);
}

Status conflict_compile(Compiler *compiler, Operator *self, ColumnList input,
                        const Routing *routing, Conflict *conflict) {
    const OnConflict *node = conflict->node = self->plan->modify.conflict;
    conflict->routing = routing;
    LIST_EACH (target, routing->targets) TRY(compile_arbiters(compiler, self, node, target));
    if (!node->updates) return STATUS_OK;
    TRY(LIST_EXTEND(compiler->arena, &input, node->existing));
    if (node->condition)
        TRY(compile_program(compiler, self, EXPRESSIONS(node->condition), input,
                            &conflict->condition));
    return compile_program(compiler, self, node->assignments, input, &conflict->assignments);
}

static Status passes(const Program *program, Lane *lane, const Batch *row, bool *result) {
    Row rows[1 + 16];
    uint32_t count = 1;
    if (program) TRY(program_select(program, &lane->evaluation, row, rows, &count));
    *result = count > 0;
    return STATUS_OK;
}

// The stored row that has this row's key at a version, copied into the scratch arena, or no rows.
static Status find_stored(const Arbiters *arbiters, const Arbiter *arbiter, Lane *lane,
                          const Batch *row, Version version, Batch *stored) {
    const IndexLayout *layout = &arbiter->index->layout;
    bool is_indexed;
    stored->row_count = 0;
    TRY(passes(arbiter->predicate, lane, row, &is_indexed));
    if (!is_indexed) return STATUS_OK;
    Arena *arena = &lane->scratch;
    Vector *keys;
    TRY(ARENA_TAKE(arena, keys, layout->keys.count));
    if (arbiter->keys) TRY(program_evaluate(arbiter->keys, &lane->evaluation, row, keys));
    IndexProbe probe = {arbiter->index->index,
                        1,
                        layout->keys.count,
                        keys,
                        .nulls_match = layout->nulls_collide ? UINT64_MAX : 0,
                        .limit = 1};
    ScanOptions options = {.version = version};
    IndexCursor *cursor;
    Row *ranges;
    TRY(index_cursor_create(arena, arbiters->fetch, &cursor));
    TRY(index_cursor_start(cursor, &probe, &options));
    TRY(index_cursor_next(cursor, arena, stored, &ranges));
    return stored->row_count > 0 ? batch_keep(arena, stored, stored) : STATUS_OK;
}

static RowId id_of(const Batch *stored) { return vector_get(&stored->columns[0], 0).int64; }

static Status refuse_second_change(Error *error) {
    error_set(error, SQLSTATE_CARDINALITY_VIOLATION,
              "ON CONFLICT DO UPDATE command cannot affect row a second time");
    return error_hint(
        error, "Make sure that no two rows of one statement have the same constrained values.");
}

static Status update_stored(const Conflict *conflict, const Run *run, const Target *target,
                            Lane *lane, const Batch *input, const Batch *stored, Batch *row) {
    Batch both;
    uint32_t width = stored->column_count - 1;
    TRY(batch_allocate(&lane->scratch, input->column_count + width, 1, &both));
    copy_bytes(both.columns, input->columns, input->column_count * sizeof(Vector));
    copy_bytes(both.columns + input->column_count, stored->columns + 1, width * sizeof(Vector));
    bool is_wanted, was_done;
    TRY(passes(conflict->condition, lane, &both, &is_wanted));
    TRY(batch_allocate(&lane->scratch, width, is_wanted, row));
    if (!is_wanted) return STATUS_OK;
    TRY(program_evaluate(conflict->assignments, &lane->evaluation, &both, row->columns));
    uint32_t *destination;
    TRY(routing_find(conflict->routing, lane, row, &destination));
    if (&conflict->routing->targets.items[*destination] != target) {
        return error_set(lane->context->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "ON CONFLICT DO UPDATE cannot move a row out of partition \"%s\"",
                         target->relation->name);
    }
    TRY(target_check(target, lane, row));
    RowId id = id_of(stored);
    const RunOptions *options = &run->options;
    TRY(table_update(options->transaction, target->relation->table, &id, row, &was_done));
    if (!was_done) return refuse_second_change(lane->context->error);
    return options->observe_updates
               ? options->observe_updates(options->observer, target->relation, &id, row)
               : STATUS_OK;
}

Status conflict_write(const Conflict *conflict, const Run *run, const Target *target, Lane *lane,
                      const Batch *input, Batch *row) {
    const Arbiters *arbiters = target->arbiters;
    Transaction *transaction = run->options.transaction;
    LIST_EACH (arbiter, arbiters->list) {
        Batch stored, earlier;
        TRY(find_stored(arbiters, arbiter, lane, row, transaction_version(transaction), &stored));
        if (stored.row_count == 0) continue;
        if (!conflict->node->updates) {
            row->row_count = 0;
            return STATUS_OK;
        }
        // A row that the statement's own snapshot lacks is the statement's own work.
        TRY(find_stored(arbiters, arbiter, lane, row, run->options.version, &earlier));
        if (earlier.row_count == 0 || id_of(&earlier) != id_of(&stored))
            return refuse_second_change(lane->context->error);
        return update_stored(conflict, run, target, lane, input, &stored, row);
    }
    return table_insert(transaction, target->relation->table, row, NULL);
}
