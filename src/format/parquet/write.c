#include "format/parquet/write.h"

#include "base/thread_pool.h"
#include "format/source.h"

enum { GROUP_ROWS = 64 * BATCH_ROWS, GROUP_SIZE = 128 * 1024 * 1024, GROUP_MEMORY_SHARE = 8 };

struct ParquetWriter {
    Arena *arena;
    Output *output;
    int64_t size;
    Footer footer;
    ParquetColumnList columns;
    PageCodec codec;
    ChunkDraft *drafts;
    uint32_t *turns; // The columns, in the order in which threads take them.

    int64_t group_rows, held_count;
    Arena held;
    ParquetBatches batches;
};

static SchemaElement describe_leaf(Type type) {
    static const SchemaElement leaves[TYPE_KIND_COUNT] = {
        [TYPE_BOOLEAN] = {.stored = STORED_BOOLEAN},
        [TYPE_SMALLINT] = {.stored = STORED_INT32,
                           .annotation = {ANNOTATION_INTEGER, .bit_width = 16}},
        [TYPE_INTEGER] = {.stored = STORED_INT32},
        [TYPE_BIGINT] = {.stored = STORED_INT64},
        [TYPE_REAL] = {.stored = STORED_FLOAT},
        [TYPE_DOUBLE] = {.stored = STORED_DOUBLE},
        [TYPE_DATE] = {.stored = STORED_INT32, .annotation = {ANNOTATION_DATE}},
        [TYPE_TIMESTAMP] = {.stored = STORED_INT64,
                            .annotation = {ANNOTATION_TIMESTAMP, UNIT_MICROSECONDS}},
        [TYPE_TIMESTAMPTZ] = {.stored = STORED_INT64,
                              .annotation = {ANNOTATION_TIMESTAMP, UNIT_MICROSECONDS,
                                             .is_utc = true}},
        [TYPE_TIME] = {.stored = STORED_INT64, .annotation = {ANNOTATION_TIME, UNIT_MICROSECONDS}},
        [TYPE_INTERVAL] = {.stored = STORED_FIXED_BYTES, 12, .annotation = {ANNOTATION_INTERVAL}},
        [TYPE_UUID] = {.stored = STORED_FIXED_BYTES, 16, .annotation = {ANNOTATION_UUID}},
        [TYPE_BYTEA] = {.stored = STORED_BYTES},
        [TYPE_JSON] = {.stored = STORED_BYTES, .annotation = {ANNOTATION_JSON}},
        [TYPE_JSONB] = {.stored = STORED_BYTES, .annotation = {ANNOTATION_JSON}},
    };
    if (type_is_text(type) || type.kind == TYPE_UNKNOWN)
        return (SchemaElement){.stored = STORED_BYTES, .annotation = {ANNOTATION_STRING}};
    if (type.kind != TYPE_NUMERIC) return leaves[type.kind];
    return (SchemaElement){.stored = type_width(type) == sizeof(int64_t) ? STORED_INT64
                                                                         : STORED_FIXED_BYTES,
                           .length = sizeof(Int128),
                           .precision = type.precision,
                           .scale = type.scale,
                           .annotation = {ANNOTATION_DECIMAL}};
}

static Status describe_column(Arena *arena, const char *name, Type type, Footer *footer) {
    bool is_list = type.kind == TYPE_ARRAY;
    SchemaElement leaf = describe_leaf(is_list ? type_element(type) : type);
    leaf.name = text_of(is_list ? "element" : name);
    leaf.repetition = REPETITION_OPTIONAL;
    if (is_list) {
        SchemaElement group = {text_of(name), -1, .child_count = 1,
                               .repetition = REPETITION_OPTIONAL, .annotation = {ANNOTATION_LIST}};
        SchemaElement list = {text_of("list"), -1, .child_count = 1,
                              .repetition = REPETITION_REPEATED};
        TRY(LIST_APPEND(arena, &footer->schema, group));
        TRY(LIST_APPEND(arena, &footer->schema, list));
    }
    return LIST_APPEND(arena, &footer->schema, leaf);
}

static Status choose_codec(Error *error, const char *name, PageCodec *codec) {
    static const struct {
        const char *name;
        PageCodec codec;
    } codecs[] = {{"snappy", CODEC_SNAPPY}, {"zstd", CODEC_ZSTD}, {"gzip", CODEC_GZIP},
                  {"lz4", CODEC_LZ4_RAW},   {"none", CODEC_NONE}, {"uncompressed", CODEC_NONE}};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        *codec = codecs[i].codec;
        if (!name || text_equal_ignoring_case(text_of(name), codecs[i].name)) return STATUS_OK;
    }
    (void)error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "compression \"%s\" not recognized",
                    name);
    return error_hint(error, "Available values: snappy, zstd, gzip, lz4, none.");
}

static void release_group(void *resource) {
    ParquetWriter *writer = resource;
    for (uint32_t i = 0; i < writer->columns.count; i++) {
        buffer_release(&writer->drafts[i].bytes);
        arena_release(&writer->drafts[i].arena);
    }
    arena_release(&writer->held);
    writer->batches = (ParquetBatches){0};
    writer->held_count = 0;
}

static Status write_bytes(ParquetWriter *writer, Text bytes) {
    writer->size += (int64_t)bytes.size;
    return output_write(writer->output, writer->arena->context, bytes);
}

Status parquet_writer_open(Arena *arena, const CopyRequest *request, const FormatOptions *options,
                           ParquetWriter **result) {
    ParquetWriter *writer;
    NameList names = {0};
    if (request->names.count == 0)
        return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "Parquet needs a column");
    TRY(ARENA_NEW(arena, writer, 1));
    *writer = (ParquetWriter){arena, .held.context = arena->context,
                              .group_rows = options->row_group_size > 0 ? options->row_group_size
                                                                        : GROUP_ROWS};
    TRY(choose_codec(arena_error(arena), options->compression, &writer->codec));
    SchemaElement root = {text_of("schema"), -1, .child_count = (int32_t)request->names.count};
    TRY(LIST_APPEND(arena, &writer->footer.schema, root));
    for (uint32_t i = 0; i < request->names.count; i++) {
        TRY(names_append_unique(arena, &names, text_of(request->names.items[i])));
        TRY(describe_column(arena, names.items[i], request->types.items[i], &writer->footer));
    }
    TRY(parquet_describe_columns(arena, &writer->footer, &writer->columns));
    TRY(ARENA_NEW(arena, writer->drafts, writer->columns.count));
    TRY(ARENA_NEW(arena, writer->turns, writer->columns.count));
    for (uint32_t i = 0; i < writer->columns.count; i++) writer->turns[i] = i;
    TRY(arena_defer(arena, release_group, writer));
    TRY(output_open(arena, request->path, NULL, STREAM_PLAIN, &writer->output));
    *result = writer;
    return write_bytes(writer, text_of(PARQUET_MAGIC));
}

static Status encode_column(Context *context, uint32_t worker, size_t turn, void *shared) {
    ParquetWriter *writer = shared;
    uint32_t item = writer->turns[turn];
    const ParquetColumn *column = &writer->columns.items[item];
    writer->drafts[item] =
        (ChunkDraft){column, writer->codec, {.context = context}, {.context = context}};
    if (chunk_encode(&writer->drafts[item], writer->batches) == STATUS_OK) return STATUS_OK;
    return error_prefix(context->error, "column \"%.*s\": ", TEXT_ARGUMENTS(column->name));
}

static Status keep_bound(Arena *arena, Text *bound) {
    return bound->data ? ALLOCATED(bound->data = arena_copy_text(arena, bound->data, bound->size))
                       : STATUS_OK;
}

// A large column that came last would leave the other threads idle.
static void put_largest_first(uint32_t *turns, const ParquetGroup *group) {
    const ColumnChunk *chunks = group->chunks.items;
    for (uint32_t i = 1; i < group->chunks.count; i++) {
        uint32_t column = turns[i], place = i;
        for (; place > 0 && chunks[turns[place - 1]].size < chunks[column].size; place--)
            turns[place] = turns[place - 1];
        turns[place] = column;
    }
}

static Status write_group(ParquetWriter *writer) {
    Arena *arena = writer->arena;
    ParquetGroup group = {writer->held_count};
    if (group.row_count == 0) return STATUS_OK;
    TRY(thread_pool_each(arena->context, writer->columns.count, encode_column, writer));
    for (uint32_t i = 0; i < writer->columns.count; i++) {
        ColumnChunk chunk = writer->drafts[i].chunk;
        chunk.data_offset += writer->size - 1;
        if (chunk.dictionary_offset > 0) chunk.dictionary_offset += writer->size - 1;
        TRY(keep_bound(arena, &chunk.least));
        TRY(keep_bound(arena, &chunk.greatest));
        TRY(LIST_APPEND(arena, &group.chunks, chunk));
        TRY(write_bytes(writer, buffer_text(&writer->drafts[i].bytes)));
    }
    release_group(writer);
    put_largest_first(writer->turns, &group);
    return LIST_APPEND(arena, &writer->footer.groups, group);
}

Status parquet_writer_write(ParquetWriter *writer, const Batch *batch) {
    size_t size_limit =
        MIN((size_t)GROUP_SIZE, memory_limit(writer->arena->context->memory) / GROUP_MEMORY_SHARE);
    for (uint32_t done = 0; done < batch->row_count;) {
        uint32_t count =
            (uint32_t)MIN(batch->row_count - done, writer->group_rows - writer->held_count);
        Batch part = *batch;
        if (count < batch->row_count)
            TRY(batch_select(&writer->held, batch, rows_in_order() + done, count, &part));
        TRY(batch_keep(&writer->held, &part, &part));
        TRY(LIST_APPEND(&writer->held, &writer->batches, part));
        writer->held_count += count;
        done += count;
        if (writer->held_count == writer->group_rows || writer->held.size >= size_limit)
            TRY(write_group(writer));
    }
    return STATUS_OK;
}

Status parquet_writer_finish(ParquetWriter *writer) {
    Buffer footer = {.context = writer->arena->context};
    Text bytes;
    TRY(write_group(writer));
    footer_write(&footer, &writer->footer);
    TRY(buffer_finish(&footer, writer->arena, &bytes));
    TRY(write_bytes(writer, bytes));
    return output_finish(writer->output, writer->arena->context);
}
