#include "format/parquet/chunk.h"

#include <zlib.h>

#include "data/array.h"

enum { READ_AHEAD_SIZE = 16 * 1024, LARGEST_HEADER_SIZE = 64 * 1024 * 1024 };

// Levels and values of a list column, read ahead of the rows that they make.
typedef struct {
    uint32_t *repetitions, *definitions;
    Vector values;
    uint32_t count, next, next_value;
    Arena arena;
} ListEntries;

struct ChunkReader {
    const Input *input;
    const ParquetColumn *column;
    int32_t codec;
    uint64_t identity;
    uint64_t offset, end; // Of the pages to come.
    int64_t unread_count; // Of the entries in them.
    Buffer fetched;
    uint64_t fetched_offset;

    Arena dictionary_arena;
    Vector dictionary; // With a NULL after its values.
    uint32_t dictionary_count;

    Arena page_arena;
    uint32_t left_count; // Of the page's entries.
    Runs repetitions, definitions, codes;
    bool is_coded;
    PlainValues plain;

    ListEntries list;
};

static void release_reader(void *resource) {
    ChunkReader *reader = resource;
    buffer_release(&reader->fetched);
    arena_release(&reader->dictionary_arena);
    arena_release(&reader->page_arena);
    arena_release(&reader->list.arena);
}

Status chunk_open(Arena *arena, const Input *input, const ParquetColumn *column,
                  const ColumnChunk *chunk, uint64_t identity, ChunkReader **reader) {
    if (column->obstacle || chunk->size < 0) {
        return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported",
                         column->obstacle ? column->obstacle
                                          : "data that is encrypted or elsewhere");
    }
    bool has_dictionary =
        chunk->dictionary_offset > 0 &&
        (chunk->dictionary_offset < chunk->data_offset || chunk->data_offset == 0);
    uint64_t start = (uint64_t)(has_dictionary ? chunk->dictionary_offset : chunk->data_offset);
    if (start > input->size || (uint64_t)chunk->size > input->size - start)
        return parquet_corrupt(arena_error(arena), "its pages lie outside the file");
    TRY(ARENA_NEW(arena, *reader, 1));
    // Old writers left the dictionary's header out of the size, so the file's end is the bound.
    **reader = (ChunkReader){input, column,      chunk->codec,      identity,
                             start, input->size, chunk->value_count};
    return arena_defer(arena, release_reader, *reader);
}

// Gives at least `size` bytes from the reader's offset on, or all that there are.
static Status fetch(ChunkReader *reader, Context *context, size_t size, Text *bytes) {
    Buffer *fetched = &reader->fetched;
    size = MIN(size, reader->end - reader->offset);
    if (!fetched->data || reader->offset + size > reader->fetched_offset + fetched->size) {
        size = MIN(size + READ_AHEAD_SIZE, reader->end - reader->offset);
        fetched->context = context;
        fetched->size = 0;
        TRY(ALLOCATED(buffer_extend(fetched, size)));
        reader->fetched_offset = reader->offset;
        TRY(input_read(reader->input, context, reader->offset, fetched->data, size));
    }
    size_t skipped = reader->offset - reader->fetched_offset;
    *bytes = (Text){fetched->data + skipped, fetched->size - skipped};
    return STATUS_OK;
}

static Status fetch_page(ChunkReader *reader, Context *context, PageHeader *header, Text *body) {
    for (size_t size = 64;; size = body->size * 4) {
        TRY(fetch(reader, context, size, body));
        Reader bytes = reader_of(*body);
        page_header_read(&bytes, header);
        if (!bytes.has_failed) {
            reader->offset += body->size - reader_remaining(&bytes);
            break;
        }
        if (body->size == reader->end - reader->offset || body->size >= LARGEST_HEADER_SIZE)
            return parquet_corrupt(context->error, "a page's header cannot be read");
    }
    if ((uint64_t)header->size > reader->end - reader->offset)
        return parquet_corrupt(context->error, "a page runs past the end of the file");
    TRY(fetch(reader, context, (size_t)header->size, body));
    body->size = (size_t)header->size;
    reader->offset += body->size;
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    // Other writers leave it out, and it would keep a fuzzer from the page.
    header->has_checksum = false;
#endif
    if (header->has_checksum &&
        crc32_z(0, (const Bytef *)body->data, body->size) != header->checksum)
        return parquet_corrupt(context->error, "a page's checksum is wrong");
    return STATUS_OK;
}

static Status load_dictionary(ChunkReader *reader, const PageHeader *header, Text body) {
    Arena *arena = &reader->dictionary_arena;
    uint32_t count = reader->dictionary_count = (uint32_t)header->value_count;
    if (reader->dictionary.values)
        return parquet_corrupt(arena_error(arena), "it has a second dictionary");
    if (reader->codec == CODEC_NONE)
        TRY(ALLOCATED(body.data = arena_copy(arena, body.data, body.size)));
    TRY(parquet_decompress(arena, reader->codec, (size_t)header->unpacked_size, &body));
    Vector values;
    TRY(parquet_read_plain(arena, reader->column, &(PlainValues){reader_of(body)}, count, &values));
    TRY(vector_allocate(arena, values.type, count + 1, &reader->dictionary));
    copy_bytes(reader->dictionary.values, values.values, (size_t)count * type_width(values.type));
    Value null = value_null();
    return vector_set(arena, &reader->dictionary, count + 1, count, &null);
}

// The oldest encoding of levels packs them from the highest bit down. This makes one run of them.
static Status repack_levels(Arena *arena, Reader *body, uint32_t count, Runs *runs) {
    Text packed = reader_take(body, ((size_t)count * runs->width + 7) / 8);
    uint64_t *bits;
    TRY(ARENA_NEW(arena, bits, packed.size / sizeof *bits + 1));
    for (size_t bit = 0; bit < packed.size * 8 / runs->width * runs->width; bit++) {
        size_t mirrored = bit - bit % runs->width + runs->width - 1 - bit % runs->width;
        bitmap_put(bits, mirrored, packed.data[bit / 8] >> (7 - bit % 8) & 1);
    }
    *runs = (Runs){reader_of(text_of("")), runs->width, body->has_failed ? 0 : count, true,
                   .packed = (const char *)bits};
    return STATUS_OK;
}

static Status open_levels(ChunkReader *reader, const PageHeader *header, bool are_definitions,
                          Reader *body) {
    Runs *runs = are_definitions ? &reader->definitions : &reader->repetitions;
    uint32_t size = (uint32_t)(are_definitions ? header->definition_size : header->repetition_size);
    *runs = (Runs){.width = bit_width_of(are_definitions ? reader->column->value_level
                                                         : reader->column->is_list)};
    if (header->kind == PAGE_DATA && runs->width > 0) {
        int32_t encoding =
            are_definitions ? header->definition_encoding : header->repetition_encoding;
        if (encoding == PAGE_BIT_PACKED)
            return repack_levels(&reader->page_arena, body, reader->left_count, runs);
        reader_read(body, &size, sizeof size);
    }
    runs->bytes = reader_of(reader_take(body, size));
    return STATUS_OK;
}

static Status open_values(ChunkReader *reader, const PageHeader *header, Text values) {
    Arena *arena = &reader->page_arena;
    reader->is_coded =
        header->encoding == PAGE_PLAIN_DICTIONARY || header->encoding == PAGE_RLE_DICTIONARY;
    if (!reader->is_coded) {
        TRY(parquet_make_plain(arena, reader->column, header->encoding, reader->left_count,
                               &values));
        reader->plain = (PlainValues){reader_of(values)};
        return STATUS_OK;
    }
    reader->codes = (Runs){reader_of(values)};
    reader->codes.width = reader_byte(&reader->codes.bytes);
    if (reader->dictionary.values && reader->codes.width <= 32) return STATUS_OK;
    return parquet_corrupt(arena_error(arena), "a page does not fit its dictionary");
}

// In the second version, the levels are not compressed.
static Status load_data(ChunkReader *reader, const PageHeader *header, Text body) {
    Arena *arena = &reader->page_arena;
    size_t size = (size_t)header->unpacked_size;
    if (header->value_count > reader->unread_count)
        return parquet_corrupt(arena_error(arena), "its pages have more values than it says");
    reader->unread_count -= header->value_count;
    reader->left_count = (uint32_t)header->value_count;
    if (header->kind == PAGE_DATA) TRY(parquet_decompress(arena, reader->codec, size, &body));
    Reader bytes = reader_of(body);
    TRY(open_levels(reader, header, false, &bytes));
    TRY(open_levels(reader, header, true, &bytes));
    Text values = {bytes.next, reader_remaining(&bytes)};
    if (bytes.has_failed || body.size - values.size > size)
        return parquet_corrupt(arena_error(arena), "a page's levels are larger than the page");
    if (header->kind == PAGE_DATA_V2 && !header->is_stored_plainly)
        TRY(parquet_decompress(arena, reader->codec, size - (body.size - values.size), &values));
    return open_values(reader, header, values);
}

static Status require_page(ChunkReader *reader, Context *context) {
    reader->page_arena.context = reader->dictionary_arena.context = context;
    while (reader->left_count == 0) {
        PageHeader header;
        Text body;
        if (reader->unread_count <= 0)
            return parquet_corrupt(context->error, "it has fewer rows than its row group");
        TRY(context_check_interrupt(context));
        arena_rewind(&reader->page_arena, (ArenaMark){0});
        TRY(fetch_page(reader, context, &header, &body));
        if (header.kind == PAGE_DICTIONARY) TRY(load_dictionary(reader, &header, body));
        if (header.kind == PAGE_DATA || header.kind == PAGE_DATA_V2)
            TRY(load_data(reader, &header, body));
    }
    return STATUS_OK;
}

Status chunk_prepare(ChunkReader *reader, Context *context, uint32_t *row_count) {
    if (reader->column->is_list) return STATUS_OK;
    TRY(require_page(reader, context));
    *row_count = MIN(*row_count, reader->left_count);
    return STATUS_OK;
}

static Status read_numbers(Arena *arena, Runs *runs, uint32_t count, uint32_t bound,
                           uint32_t **result) {
    uint32_t *numbers, faults = 0;
    TRY(ARENA_TAKE(arena, numbers, count));
    if (!runs_read(runs, arena->context->cpu_level, numbers, count))
        return parquet_corrupt(arena_error(arena),
                               "a page has fewer levels or indexes than values");
    for (uint32_t i = 0; i < count; i++) faults |= numbers[i] >= bound;
    *result = numbers;
    return faults ? parquet_corrupt(arena_error(arena), "a level or index is out of range")
                  : STATUS_OK;
}

// The next values that are not NULL. Those of a dictionary stay a view of it.
static Status read_values(ChunkReader *reader, Arena *arena, uint32_t count, Vector *vector) {
    if (!reader->is_coded)
        return parquet_read_plain(arena, reader->column, &reader->plain, count, vector);
    *vector = (Vector){reader->dictionary.type, VECTOR_DICTIONARY, reader->dictionary_count,
                       reader->dictionary.values, .dictionary_id = reader->identity};
    return read_numbers(arena, &reader->codes, count, reader->dictionary_count,
                        (Row **)&vector->slots);
}

static Status read_with_nulls(ChunkReader *reader, Arena *scratch, uint32_t count, Vector *vector) {
    uint32_t *levels, value_count = 0;
    TRY(read_numbers(scratch, &reader->definitions, count, 2, &levels));
    for (Row row = 0; row < count; row++) value_count += levels[row];
    Vector values;
    TRY(read_values(reader, scratch, value_count, &values));
    *vector = value_count == 0 ? vector_null(values.type) : values;
    if (value_count == 0 || value_count == count) return STATUS_OK;
    if (reader->is_coded) {
        for (Row row = 0, taken = 0; row < count; row++)
            levels[row] = levels[row] ? values.slots[taken++] : reader->dictionary_count;
        *vector =
            (Vector){values.type,         VECTOR_DICTIONARY,           reader->dictionary_count + 1,
                     values.values,       reader->dictionary.validity, levels,
                     reader->identity + 1};
        return STATUS_OK;
    }
    uint64_t *validity;
    TRY(ARENA_NEW(scratch, validity, bitmap_words(count)));
    for (Row row = 0, taken = 0; row < count; row++) {
        uint32_t level = levels[row];
        validity[row / 64] |= (uint64_t)level << row % 64;
        levels[row] = MIN(taken, value_count - 1);
        taken += level;
    }
    TRY(vector_gather(scratch, &values, levels, count, vector));
    vector->validity = validity;
    return STATUS_OK;
}

// Leaves no entries at the end of the chunk.
static Status require_entries(ChunkReader *reader, Context *context) {
    ListEntries *list = &reader->list;
    if (list->next < list->count || (reader->left_count == 0 && reader->unread_count <= 0))
        return STATUS_OK;
    Arena *arena = &list->arena;
    uint32_t value_level = reader->column->value_level, value_count = 0;
    arena->context = context;
    arena_rewind(arena, (ArenaMark){0});
    TRY(require_page(reader, context));
    list->next = list->next_value = 0;
    list->count = MIN(reader->left_count, (uint32_t)BATCH_ROWS);
    reader->left_count -= list->count;
    TRY(read_numbers(arena, &reader->repetitions, list->count, 2, &list->repetitions));
    TRY(read_numbers(arena, &reader->definitions, list->count, value_level + 1,
                     &list->definitions));
    for (uint32_t i = 0; i < list->count; i++) value_count += list->definitions[i] == value_level;
    return read_values(reader, arena, value_count, &list->values);
}

static Status read_list(ChunkReader *reader, Arena *scratch, Value *result) {
    const ParquetColumn *column = reader->column;
    ListEntries *list = &reader->list;
    Type element = type_element(column->type);
    ValueList items = {0};
    *result = (Value){0};
    for (bool is_first = true;; is_first = false) {
        TRY(require_entries(reader, scratch->context));
        if (list->next == list->count || list->repetitions[list->next] != !is_first) {
            if (!is_first) return array_make(scratch, element, items, &result->string);
            return parquet_corrupt(arena_error(scratch), "its lists do not match its rows");
        }
        uint32_t level = list->definitions[list->next++];
        result->is_null |= level < column->empty_level;
        if (level <= column->empty_level) continue;
        Value item = level == column->value_level ? vector_get(&list->values, list->next_value++)
                                                  : value_null();
        TRY(value_keep(scratch, element, &item));
        TRY(LIST_APPEND(scratch, &items, item));
    }
}

Status chunk_read(ChunkReader *reader, Arena *scratch, uint32_t count, Vector *vector) {
    const ParquetColumn *column = reader->column;
    if (column->is_list) {
        TRY(vector_allocate(scratch, column->type, count, vector));
        for (Row row = 0; row < count; row++) {
            Value list;
            TRY(read_list(reader, scratch, &list));
            TRY(vector_set(scratch, vector, count, row, &list));
        }
        return STATUS_OK;
    }
    reader->left_count -= count;
    if (column->value_level == 0 || runs_skip_repeats(&reader->definitions, 1, count))
        TRY(read_values(reader, scratch, count, vector));
    else
        TRY(read_with_nulls(reader, scratch, count, vector));
    // Work on strings can be done once for each in the dictionary. Numbers are quicker flat.
    return type_is_string(column->type) ? STATUS_OK
                                        : vector_flatten(scratch, vector, count, vector);
}
