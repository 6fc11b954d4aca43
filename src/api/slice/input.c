// The rows that a task was given, read where they lie in their Arrow arrays.
#include "api/slice/slice.h"
#include "format/arrow/arrow.h"
#include "format/foreign.h"

typedef struct {
    const TableFunction *function;
    void *reading;
    size_t morsel;
} Piece;

typedef struct {
    TypeList types;
    LIST(Piece) pieces;
} InputReading;

static Status open_input(Arena *arena, const TableSource *source, const TableRequest *request,
                         void **result, size_t *morsel_count) {
    const SliceInput *input = source->data;
    InputReading reading = {source->types};
    LIST_EACH (sent, input->sent) {
        Piece piece = {sent->function};
        size_t count;
        TRY(sent->function->open(arena, sent, request, &piece.reading, &count));
        for (; piece.morsel < count; piece.morsel++)
            TRY(LIST_APPEND(arena, &reading.pieces, piece));
    }
    *morsel_count = reading.pieces.count;
    return ALLOCATED(*result = arena_copy(arena, &reading, sizeof reading));
}

static Status next_input(void *state, size_t morsel, void **cursor, Arena *morsel_arena,
                         Arena *scratch, Batch *batch) {
    const InputReading *reading = state;
    const Piece *piece = &reading->pieces.items[morsel];
    TRY(piece->function->next(piece->reading, piece->morsel, cursor, morsel_arena, scratch, batch));
    for (uint32_t i = 0; i < batch->column_count; i++) {
        batch->columns[i].type = reading->types.items[i];
        TRY(foreign_check_values(scratch, batch->row_count, &batch->columns[i]));
    }
    return STATUS_OK;
}

Status slice_input_source(Arena *arena, const Cut *cut, uint32_t sender, TableSource *source) {
    static const TableFunction function = {"motion", NULL, open_input, next_input};
    if ((int)cut->inputs[sender].sent.count != cut->described.slices[sender]->task_count)
        return error_set(
            arena_error(arena), SQLSTATE_OBJECT_NOT_READY,
            "the task needs the rows of the %d tasks of slice %u, and was given those of %u",
            cut->described.slices[sender]->task_count, sender, cut->inputs[sender].sent.count);
    *source = (TableSource){&function, .data = &cut->inputs[sender]};
    LIST_EACH (column, cut->slices.items[sender].top->columns)
        TRY(LIST_APPEND(arena, &source->types, column->type));
    return STATUS_OK;
}

static bool carries(TypeList types, ColumnList columns) {
    if (types.count != MAX(columns.count, 1U)) return false;
    for (uint32_t i = 0; i < columns.count; i++) {
        if (!type_equal(types.items[i], slice_carrier_type(columns.items[i].type))) return false;
    }
    return true;
}

static Status feed(FreshetStatement *statement, uint32_t sender, const ArrowTable *table) {
    Error *error = &statement->connection->error;
    Cut *cut = statement->command == &slice_command ? (Cut *)statement->compiled.detail : NULL;
    if (!cut || !cut->has_task || sender >= cut->slices.count ||
        cut->slices.items[sender].reader != cut->slice)
        return error_set(error, SQLSTATE_OBJECT_NOT_READY,
                         "no task that reads slice %d is selected", (int)sender);
    TableSource source = {arrow_table_function(table)};
    TRY(source.function->bind(&cut->input_arena, &source));
    if (!carries(source.types, cut->slices.items[sender].top->columns))
        return error_set(error, SQLSTATE_DATATYPE_MISMATCH,
                         "the rows do not have the columns of slice %u", sender);
    return LIST_APPEND(&cut->input_arena, &cut->inputs[sender].sent, source);
}

FreshetResult freshet_feed_task(FreshetStatement *statement, int sender,
                                struct ArrowArrayStream *rows) {
    ArrowTable *table;
    if (arrow_table_create(&statement->connection->context, "motion", rows, &table) != STATUS_OK)
        return FRESHET_ERROR;
    Status status = feed(statement, (uint32_t)sender, table);
    arrow_table_release(table);
    return status == STATUS_OK ? FRESHET_OK : FRESHET_ERROR;
}
