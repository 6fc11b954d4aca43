// Running one task of a slice.
#include "api/slice/slice.h"
#include "execute/distribute/route.h"
#include "format/format.h"

// Sorts a slice's rows into the parts that the reader's tasks take.
typedef struct {
    Arena scratch;
    const MotionNode *motion; // NULL if there is one part.
    NumberList key_positions;
    RowStore *parts;
    uint32_t part_count, next_part;
} Sender;

static Status as_carried(Arena *arena, const Batch *batch, Batch *carried) {
    static const Value nothing = {.boolean = 0};
    TRY(batch_allocate(arena, MAX(batch->column_count, 1U), batch->row_count, carried));
    carried->columns[0] = vector_constant(type_of(TYPE_BOOLEAN), &nothing);
    for (uint32_t i = 0; i < batch->column_count; i++) {
        carried->columns[i] = batch->columns[i];
        carried->columns[i].type = slice_carrier_type(batch->columns[i].type);
    }
    return STATUS_OK;
}

static Status send_by_keys(Sender *sender, const Batch *batch, const Batch *carried) {
    Arena *scratch = &sender->scratch;
    Batch keys, part;
    uint32_t *segments;
    Row *rows;
    TRY(batch_allocate(scratch, sender->key_positions.count, batch->row_count, &keys));
    for (uint32_t i = 0; i < keys.column_count; i++)
        keys.columns[i] = batch->columns[sender->key_positions.items[i]];
    TRY(segments_route(scratch, &keys, sender->part_count, &segments));
    TRY(ARENA_TAKE(scratch, rows, batch->row_count + 1));
    for (uint32_t segment = 0; segment < sender->part_count; segment++) {
        uint32_t count = 0;
        for (Row row = 0; row < batch->row_count; row++) {
            rows[count] = row;
            count += segments[row] == segment;
        }
        if (count == 0) continue;
        TRY(batch_select(scratch, carried, rows, count, &part));
        TRY(row_store_add_batch(&sender->parts[segment], &part));
    }
    return STATUS_OK;
}

static Status send_batch(const Batch *batch, void *state) {
    Sender *sender = state;
    Batch carried;
    arena_rewind(&sender->scratch, (ArenaMark){0});
    TRY(as_carried(&sender->scratch, batch, &carried));
    if (sender->motion && sender->motion->kind == MOTION_REDISTRIBUTE)
        return send_by_keys(sender, batch, &carried);
    return row_store_add_batch(&sender->parts[sender->next_part++ % sender->part_count], &carried);
}

static Status send_rows(FreshetStatement *statement, Cut *cut, Executable *executable,
                        const RunOptions *options) {
    Arena *arena = &statement->run_arena;
    const Slice *slice = &cut->slices.items[cut->slice];
    Sender sender = {{.context = arena->context},
                     slice->motion ? &slice->motion->motion : NULL,
                     .part_count = (uint32_t)cut->described.slices[cut->slice]->part_count};
    for (uint32_t i = 0; sender.motion && i < sender.motion->keys.count; i++)
        TRY(LIST_APPEND(
            arena, &sender.key_positions,
            (uint32_t)column_list_find(slice->top->columns, sender.motion->keys.items[i].id)));
    TRY(ARENA_NEW(arena, sender.parts, sender.part_count));
    for (uint32_t i = 0; i < sender.part_count; i++) sender.parts[i].arena = arena;
    Status status = executable_drain(executable, options, send_batch, &sender);
    arena_release(&sender.scratch);
    TRY(status);
    RowStore *all = statement_store_rows(statement);
    for (uint32_t i = 0; i < sender.part_count; i++) {
        cut->part_sizes[i] = sender.parts[i].row_count;
        TRY(LIST_EXTEND(arena, &all->batches, sender.parts[i].batches));
    }
    return STATUS_OK;
}

typedef struct {
    CopyWriter *writer;
    uint64_t *row_count;
} Export;

static Status write_batch(const Batch *batch, void *state) {
    Export *export = state;
    *export->row_count += batch->row_count;
    return copy_writer_write(export->writer, batch);
}

static Status write_part(FreshetStatement *statement, Cut *cut, Executable *executable,
                         const RunOptions *options) {
    Arena *arena = &statement->run_arena;
    CopyRequest request = {
        .names = cut->names, .types = cut->types, .options = statement->syntax->copy.options};
    const char *extension = "text";
    LIST_EACH (option, request.options) {
        if (name_equal(option->name, "format") && option->value) extension = option->value;
    }
    TRY(ALLOCATED(request.path = arena_format(arena, "%s/part-%05u.%s", cut->described.directory,
                                              cut->task, extension)));
    Export export = {.row_count = &cut->part_sizes[0]};
    TRY(copy_writer_open(arena, &request, &export.writer));
    TRY(executable_drain(executable, options, write_batch, &export));
    statement->row_count = *export.row_count;
    return copy_writer_finish(export.writer);
}

static Status compile_task(FreshetStatement *statement, const Cut *cut, Executable **executable) {
    Arena *arena = &statement->run_arena;
    Query *query = arena_copy(arena, statement->compiled.environment.query, sizeof *query);
    TableSource *sources;
    TRY(ALLOCATED(query));
    query->arena = arena;
    TRY(ARENA_NEW(arena, sources, cut->slices.count));
    for (uint32_t i = 0; i < cut->slices.count; i++) {
        if (cut->slices.items[i].reader == cut->slice)
            TRY(slice_input_source(arena, cut, i, &sources[i]));
    }
    PlanRoot root = {.columns = cut_sends_rows(cut) ? cut->slices.items[cut->slice].top->columns
                                                    : statement->compiled.bound.root.columns};
    if (cut_sends_rows(cut) || cut->described.directory) {
        TRY(slice_isolate(arena, cut->slices, cut->slice, sources, &root.plan));
    } else {
        uint32_t sender = cut->slice - 1;
        TRY(ALLOCATED(root.plan = slice_scan_rows(arena, cut->slices.items[sender].top->columns,
                                                  &sources[sender])));
    }
    return executable_create(query, &root, executable);
}

// A task that runs again must give the same rows, so it has the plan's clock and its own seed.
static Status run_task(FreshetStatement *statement, Cut *cut) {
    Session *session = &statement->connection->session;
    session->transaction_time = session->statement_time = cut->time;
    session->random_state =
        hash_integer(hash_combine((uint64_t)cut->time, (uint64_t)cut->slice << 32 | cut->task));
    RunOptions options = task_run_options(statement_running(statement), false);
    options.segment = cut->task;
    options.segment_count = (uint32_t)cut->described.slices[cut->slice]->task_count;
    Executable *executable;
    TRY(compile_task(statement, cut, &executable));
    if (cut_sends_rows(cut)) return send_rows(statement, cut, executable, &options);
    if (cut->described.directory) return write_part(statement, cut, executable, &options);
    return executable_drain(executable, &options, row_store_consume,
                            statement_store_rows(statement));
}

static Status run_slice(FreshetStatement *statement) {
    Cut *cut = (Cut *)statement->compiled.detail;
    Session *session = &statement->connection->session;
    if (!cut->has_task)
        return error_set(&statement->connection->error, SQLSTATE_OBJECT_NOT_READY,
                         "a statement that is cut into slices needs a task for each run");
    memset(cut->part_sizes, 0, cut->segment_count * sizeof *cut->part_sizes);
    int64_t transaction_time = session->transaction_time;
    Status status = run_task(statement, cut);
    session->transaction_time = transaction_time;
    cut->has_task = false;
    arena_release(&cut->input_arena);
    return status;
}

// With no way to compile, it never counts as stale.
const Command slice_command = {"SELECT", ACCESS_READ, NULL, run_slice};
