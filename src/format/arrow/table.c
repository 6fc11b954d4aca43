// The arrays of an Arrow stream, as a table.
#include "format/arrow/arrow.h"
#include "format/arrow/import.h"
#include "format/source.h"

enum { MORSEL_ROWS = 60 * BATCH_ROWS };

typedef struct {
    const struct ArrowArray *array;
    int64_t start, end;
} RowRange;

struct ArrowTable {
    TableFunction function;
    _Atomic uint32_t reference_count;
    Arena arena;
    NameList names;
    TypeList types;
    ArrowColumn *columns;
    LIST(RowRange) morsels;
    double row_count;
};

typedef struct {
    const ArrowTable *table;
    NumberList columns;
} TableReading;

typedef struct {
    RowRange rest;
    Vector *dictionaries; // By column of the reading.
} TableCursor;

const TableFunction *arrow_table_function(const ArrowTable *table) { return &table->function; }

void arrow_table_release(ArrowTable *table) {
    if (!table || atomic_fetch_sub(&table->reference_count, 1) > 1) return;
    arena_release(&table->arena);
    memory_free(table);
}

static void release_table(void *table) { arrow_table_release(table); }

static Status bind_table(Arena *arena, TableSource *source) {
    ArrowTable *table = (ArrowTable *)source->function;
    source->names = table->names;
    source->types = table->types;
    source->row_estimate = table->row_count;
    source->data = table;
    table->reference_count++;
    return arena_defer(arena, release_table, table);
}

static Status open_table(Arena *arena, const TableSource *source, const TableRequest *request,
                         void **result, size_t *morsel_count) {
    const ArrowTable *table = source->data;
    LIST_EACH (column, request->columns) {
        if (table->columns[*column].layout != ARROW_UNSUPPORTED) continue;
        return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "the Arrow type of column \"%s\" of \"%s\" is not supported",
                         table->names.items[*column], table->function.name);
    }
    TableReading *reading;
    TRY(ARENA_NEW(arena, reading, 1));
    *reading = (TableReading){table, request->columns};
    *result = reading;
    *morsel_count = table->morsels.count;
    return LIST_UNSHARE(arena, &reading->columns);
}

static Status read_column(const TableReading *reading, TableCursor *cursor, uint32_t index,
                          Arena *morsel_arena, Arena *scratch, Batch *batch) {
    uint32_t position = reading->columns.items[index];
    const ArrowColumn *column = &reading->table->columns[position];
    const struct ArrowArray *parent = cursor->rest.array;
    ArrowSlice slice = {parent->children[position], parent->offset + cursor->rest.start,
                        batch->row_count};
    if (column->layout == ARROW_DICTIONARY) {
        Vector *dictionary = &cursor->dictionaries[index];
        if (!dictionary->values)
            TRY(arrow_read_dictionary(morsel_arena, column, slice.array, dictionary));
        slice.dictionary = dictionary;
    }
    return arrow_read_column(scratch, column, slice, &batch->columns[index]);
}

static Status next_batch(void *state, size_t morsel, void **place, Arena *morsel_arena,
                         Arena *scratch, Batch *batch) {
    const TableReading *reading = state;
    TableCursor *cursor = *place;
    if (!cursor) {
        TRY(ARENA_NEW(morsel_arena, cursor, 1));
        TRY(ARENA_NEW(morsel_arena, cursor->dictionaries, reading->columns.count));
        cursor->rest = reading->table->morsels.items[morsel];
        *place = cursor;
    }
    uint32_t count = (uint32_t)MIN(cursor->rest.end - cursor->rest.start, BATCH_ROWS);
    TRY(batch_allocate(scratch, reading->columns.count, count, batch));
    for (uint32_t i = 0; i < reading->columns.count; i++) {
        if (read_column(reading, cursor, i, morsel_arena, scratch, batch) == STATUS_OK) continue;
        return error_prefix(arena_error(scratch), "column \"%s\" of \"%s\": ",
                            reading->table->names.items[reading->columns.items[i]],
                            reading->table->function.name);
    }
    cursor->rest.start += count;
    return STATUS_OK;
}

static Status stream_failure(Error *error, struct ArrowArrayStream *stream) {
    const char *reason = stream->get_last_error(stream);
    Text text = text_of(reason ? reason : "no reason is given");
    return error_set(error, SQLSTATE_IO_ERROR, "could not read the Arrow stream: %.*s",
                     (int)text_valid_utf8_prefix(text), text.data);
}

static Status describe_columns(ArrowTable *table, const struct ArrowSchema *schema) {
    Arena *arena = &table->arena;
    if (!name_equal(schema->format, "+s")) {
        return error_set(arena_error(arena), SQLSTATE_DATATYPE_MISMATCH,
                         "the Arrow stream is one column, and not a table");
    }
    TRY(ARENA_NEW(arena, table->columns, (size_t)schema->n_children));
    for (int64_t i = 0; i < schema->n_children; i++) {
        const struct ArrowSchema *child = schema->children[i];
        TRY(names_append_unique(arena, &table->names, text_of(child->name ? child->name : "")));
        TRY(arrow_describe_column(arena, child, &table->columns[i]));
        TRY(LIST_APPEND(arena, &table->types, table->columns[i].type));
    }
    return STATUS_OK;
}

static void release_array(void *resource) {
    struct ArrowArray *array = resource;
    if (array->release) array->release(array);
}

static Status read_stream(ArrowTable *table, const char *name, struct ArrowArrayStream *stream) {
    Arena *arena = &table->arena;
    struct ArrowSchema schema;
    TRY(ALLOCATED(table->function.name = arena_copy_text(arena, name, strlen(name))));
    if (stream->get_schema(stream, &schema) != 0) return stream_failure(arena_error(arena), stream);
    Status status = describe_columns(table, &schema);
    schema.release(&schema);
    TRY(status);
    for (;;) {
        struct ArrowArray *array;
        TRY(ARENA_NEW(arena, array, 1));
        TRY(arena_defer(arena, release_array, array));
        if (stream->get_next(stream, array) != 0) return stream_failure(arena_error(arena), stream);
        if (!array->release) return STATUS_OK;
        if (array->n_children != table->names.count) {
            return error_set(arena_error(arena), SQLSTATE_DATATYPE_MISMATCH,
                             "an array of the Arrow stream does not have its schema's columns");
        }
        table->row_count += (double)array->length;
        for (int64_t start = 0; start < array->length; start += MORSEL_ROWS) {
            RowRange range = {array, start, MIN(start + MORSEL_ROWS, array->length)};
            TRY(LIST_APPEND(arena, &table->morsels, range));
        }
    }
}

Status arrow_table_create(Context *context, const char *name, struct ArrowArrayStream *stream,
                          ArrowTable **result) {
    ArrowTable *table;
    Status status = HEAP_NEW(context, table, 1);
    if (status == STATUS_OK) {
        *table = (ArrowTable){{NULL, bind_table, open_table, next_batch}, 1, {.context = context}};
        status = read_stream(table, name, stream);
    }
    stream->release(stream);
    if (status != STATUS_OK) arrow_table_release(table);
    *result = status == STATUS_OK ? table : NULL;
    return status;
}
