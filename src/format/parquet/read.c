// Parquet files as tables. Each row group is a morsel.
#include "data/compare.h"
#include "format/parquet/chunk.h"
#include "format/source.h"
#include "function/cast.h"

typedef struct {
    Footer footer;
    ParquetColumnList columns;
} ParquetLayout;

typedef struct {
    ChunkReader **readers; // By column of the scan.
    int64_t left_count;
} ParquetScan;

static const ParquetColumn *column_of(const SourceFile *file, uint32_t column) {
    return &((const ParquetLayout *)file->layout)->columns.items[file->places[column]];
}

static const ParquetGroup *group_of(Morsel morsel) {
    return &((const ParquetLayout *)morsel.file->layout)->footer.groups.items[morsel.start];
}

static Status inspect_file(Arena *arena, Source *source, SourceFile *file) {
    ParquetLayout *layout;
    TRY(context_check_interrupt(arena->context));
    TRY(ARENA_NEW(arena, layout, 1));
    file->layout = layout;
    TRY(footer_read(arena, &file->input, &layout->footer));
    TRY(parquet_describe_columns(arena, &layout->footer, &layout->columns));
    LIST_EACH (column, layout->columns) TRY(names_append_unique(arena, &file->names, column->name));
    for (uint32_t i = 0; i < layout->footer.groups.count; i++) {
        const ParquetGroup *group = &layout->footer.groups.items[i];
        // A count of the rows reads no column, and so would not find this out.
        LIST_EACH (chunk, group->chunks) {
            if (chunk->size >= 0 && chunk->value_count < group->row_count)
                return parquet_corrupt(arena_error(arena), "a row group has more rows than values");
        }
        LIST_EACH (column, layout->columns) {
            if (column->obstacle || column->is_list) continue;
            const ColumnChunk *chunk = &group->chunks.items[column->leaf];
            if (chunk->size >= 0 && chunk->value_count > group->row_count)
                return parquet_corrupt(arena_error(arena), "a row group has more values than rows");
        }
        source->row_count += (double)group->row_count;
        if (group->row_count > 0 && group->chunks.count > 0)
            TRY(LIST_APPEND(arena, &source->morsels, (Morsel){file, i}));
    }
    return STATUS_OK;
}

// By name if the file has all the names, and otherwise in order.
static Status place_copied_columns(Arena *arena, const Source *source, SourceFile *file) {
    if (file->names.count != source->names.count) {
        (void)error_set(arena_error(arena), SQLSTATE_BAD_COPY_FILE_FORMAT,
                        "%s has %u columns, but COPY fills %u", file->input.label,
                        file->names.count, source->names.count);
        return error_hint(arena_error(arena),
                          "List the table's columns, or select from read_parquet.");
    }
    TRY(source_place_by_name(arena, source, file));
    for (uint32_t i = 0; i < source->names.count; i++)
        if (file->places[i] < 0) return source_place_in_order(arena, source, file);
    return STATUS_OK;
}

static Status find_common_type(Error *error, const Source *source, uint32_t column, Type *type) {
    Type fallback = type_of(TYPE_TEXT);
    LIST_EACH (file, source->files) {
        if (file->places[column] < 0) continue;
        const ParquetColumn *own = column_of(file, column);
        if (own->annotation == ANNOTATION_NULL || own->obstacle) {
            fallback = own->type;
        } else if (type->kind == TYPE_UNKNOWN || type_equal(*type, own->type)) {
            *type = own->type;
        } else if (!cast_common_type(*type, own->type, type)) {
            (void)error_set(
                error, SQLSTATE_DATATYPE_MISMATCH,
                "column \"%s\" is of type %s in %s, which does not match the files before",
                source->names.items[column], type_name(own->type).text, file->input.label);
            return error_hint(error, "Give it one type with the option \"types\".");
        }
    }
    if (type->kind == TYPE_UNKNOWN) *type = fallback;
    return STATUS_OK;
}

static Status inspect(Arena *arena, Source *source) {
    LIST_EACH (file, source->files) {
        if (inspect_file(arena, source, file) != STATUS_OK)
            return error_prefix(arena_error(arena), "%s: ", file->input.label);
        if (source_is_copy(source)) TRY(place_copied_columns(arena, source, file));
    }
    if (source_is_copy(source)) return STATUS_OK;
    TRY(source_unite_columns(arena, source));
    for (uint32_t i = 0; i < source->names.count; i++) {
        Type type = source_declared_type(source, source->names.items[i]);
        if (type.kind == TYPE_UNKNOWN) TRY(find_common_type(arena_error(arena), source, i, &type));
        TRY(LIST_APPEND(arena, &source->types, type));
    }
    return STATUS_OK;
}

static bool may_match(Arena *arena, const Source *source, Morsel morsel, const RangeHint *range) {
    const ParquetColumn *column = column_of(morsel.file, range->column);
    if (column->obstacle || !type_equal(column->type, source->types.items[range->column]))
        return true;
    const ColumnChunk *chunk = &group_of(morsel)->chunks.items[column->leaf];
    Value least = parquet_read_bound(arena, column, chunk, false);
    Value greatest = parquet_read_bound(arena, column, chunk, true);
    if (!least.is_null && !range->high.is_null &&
        data_compare(column->type, &least, &range->high) > 0)
        return false;
    return greatest.is_null || range->low.is_null ||
           data_compare(column->type, &greatest, &range->low) >= 0;
}

static Status locate_error(const Scan *scan, Error *error, uint32_t index) {
    return error_prefix(error, "%s, column \"%s\": ", scan->morsel.file->input.label,
                        scan->source->names.items[scan->columns.items[index]]);
}

static Status start(Scan *scan) {
    const SourceFile *file = scan->morsel.file;
    const ParquetGroup *group = group_of(scan->morsel);
    ParquetScan *state;
    TRY(ARENA_NEW(scan->arena, state, 1));
    TRY(ARENA_NEW(scan->arena, state->readers, scan->columns.count));
    state->left_count = group->row_count;
    scan->state = state;
    for (uint32_t i = 0; i < scan->columns.count; i++) {
        const ParquetColumn *column = column_of(file, scan->columns.items[i]);
        // A chunk's metadata lasts as long as the statement, so its address names its dictionary.
        const ColumnChunk *chunk = &group->chunks.items[MIN(column->leaf, group->chunks.count - 1)];
        uint64_t identity = (uintptr_t)chunk | UINT64_C(1) << 62;
        if (chunk_open(scan->arena, &file->input, column, chunk, identity, &state->readers[i]) !=
            STATUS_OK)
            return locate_error(scan, arena_error(scan->arena), i);
    }
    return STATUS_OK;
}

static Status read_column(const Scan *scan, Arena *scratch, uint32_t index, Batch *batch) {
    const ParquetScan *state = scan->state;
    uint32_t column = scan->columns.items[index];
    Type type = scan->source->types.items[column];
    Vector *vector = &batch->columns[index], stored;
    TRY(chunk_read(state->readers[index], scratch, batch->row_count, &stored));
    *vector = stored;
    if (type_equal(stored.type, type)) return STATUS_OK;
    *vector = vector_null(type);
    if (column_of(scan->morsel.file, column)->annotation == ANNOTATION_NULL) return STATUS_OK;
    // Older writers do not mark their text as such.
    if (stored.type.kind == TYPE_BYTEA && type_is_text(type)) {
        TRY(vector_flatten(scratch, &stored, batch->row_count, &stored));
        stored.type = type_of(TYPE_TEXT);
        TRY(foreign_check_strings(scratch, batch->row_count, &stored));
    }
    CastContext context =
        cast_is_allowed(stored.type, type, CAST_ASSIGNMENT) ? CAST_ASSIGNMENT : CAST_EXPLICIT;
    if (cast_is_allowed(stored.type, type, context))
        return cast_vector(scratch, &stored, batch->row_count, type, context, vector);
    return error_set(arena_error(scratch), SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s",
                     type_name(stored.type).text, type_name(type).text);
}

static Status read_rows(Scan *scan, Arena *scratch, Batch *batch) {
    ParquetScan *state = scan->state;
    batch->row_count = (uint32_t)MIN(state->left_count, BATCH_ROWS);
    if (batch->row_count == 0) return STATUS_OK;
    for (uint32_t i = 0; i < scan->columns.count; i++) {
        if (chunk_prepare(state->readers[i], scratch->context, &batch->row_count) != STATUS_OK)
            return locate_error(scan, arena_error(scratch), i);
    }
    for (uint32_t i = 0; i < scan->columns.count; i++) {
        if (read_column(scan, scratch, i, batch) != STATUS_OK)
            return locate_error(scan, arena_error(scratch), i);
    }
    state->left_count -= batch->row_count;
    return STATUS_OK;
}

const Format parquet_format = {inspect, may_match, start, read_rows};
