// Encodes one column of a row group: with a dictionary if its values repeat, and otherwise plainly.
#include <math.h>
#include <zlib.h>

#include "data/array.h"
#include "data/compare.h"
#include "data/text_form.h"
#include "format/parquet/write.h"

enum {
    PAGE_ENTRIES = 16 * BATCH_ROWS,
    PAGE_SIZE = 1024 * 1024,
    DICTIONARY_ENTRIES = 32 * 1024,
    LONGEST_BOUND = 256,
};

// An entry is a row, or an element of a list. Only the values that are not NULL are kept.
typedef struct {
    Type type;
    size_t width;
    char *values;
    uint32_t *definitions, *repetitions, *codes;
    uint32_t count, value_count;
    uint32_t *distinct; // The first of each value, in the order of the codes.
    uint32_t distinct_count;
} Entries;

static inline const void *value_at(const Entries *entries, uint32_t index) {
    return entries->values + index * entries->width;
}

static inline void add_entry(Entries *entries, uint32_t definition, const void *value) {
    entries->definitions[entries->count++] = definition;
    if (value)
        memcpy(entries->values + entries->value_count++ * entries->width, value, entries->width);
}

static void add_list(Entries *entries, const ParquetColumn *column, const Vector *vector, Row row) {
    entries->repetitions[entries->count] = 0;
    if (vector_is_null(vector, row)) return add_entry(entries, 0, NULL);
    Array array = array_open(vector->type, vector_at(vector, row));
    if (array.count == 0) add_entry(entries, column->empty_level, NULL);
    for (uint32_t i = 0; i < array.count; i++) {
        Value element = array_get(&array, i);
        entries->repetitions[entries->count] = i > 0;
        add_entry(entries, column->value_level - element.is_null,
                  element.is_null ? NULL : &element);
    }
}

static Status gather(Arena *arena, const ParquetColumn *column, ParquetBatches batches,
                     Entries *entries) {
    size_t most = 0;
    LIST_EACH (batch, batches) {
        const Vector *vector = &batch->columns[column->leaf];
        most += batch->row_count;
        for (Row row = 0; column->is_list && row < batch->row_count; row++)
            if (!vector_is_null(vector, row))
                most += array_open(vector->type, vector_at(vector, row)).count;
    }
    *entries = (Entries){parquet_leaf_type(column), type_width(parquet_leaf_type(column))};
    TRY(ARENA_TAKE(arena, entries->values, most * entries->width));
    TRY(ARENA_TAKE(arena, entries->definitions, most));
    TRY(ARENA_TAKE(arena, entries->codes, most));
    if (column->is_list) TRY(ARENA_TAKE(arena, entries->repetitions, most));
    LIST_EACH (batch, batches) {
        const Vector *vector = &batch->columns[column->leaf];
        for (Row row = 0; row < batch->row_count; row++) {
            bool is_null = vector_is_null(vector, row);
            if (column->is_list)
                add_list(entries, column, vector, row);
            else
                add_entry(entries, !is_null, is_null ? NULL : vector_at(vector, row));
        }
    }
    return STATUS_OK;
}

static inline bool are_same(const Entries *entries, uint32_t a, uint32_t b) {
    if (type_is_string(entries->type))
        return string_equal(value_at(entries, a), value_at(entries, b));
    return memcmp(value_at(entries, a), value_at(entries, b), entries->width) == 0;
}

// Leaves no codes if a dictionary would not pay.
static Status find_dictionary(Arena *arena, Entries *entries) {
    uint32_t limit = MIN(entries->value_count / 2, (uint32_t)DICTIONARY_ENTRIES), *table,
             *codes = entries->codes;
    uint32_t mask = (uint32_t)next_power_of_two(2 * (uint64_t)limit + 2) - 1;
    size_t size = 0;
    entries->codes = NULL;
    if (entries->type.kind == TYPE_BOOLEAN || limit == 0) return STATUS_OK;
    TRY(ARENA_NEW(arena, table, mask + 1));
    TRY(ARENA_TAKE(arena, entries->distinct, limit));
    for (uint32_t i = 0; i < entries->value_count; i++) {
        uint32_t at = (uint32_t)(data_hash(entries->type, value_at(entries, i)) >> 32) & mask;
        while (table[at] && !are_same(entries, entries->distinct[table[at] - 1], i))
            at = (at + 1) & mask;
        if (!table[at]) {
            if (type_is_string(entries->type)) size += ((const String *)value_at(entries, i))->size;
            if (entries->distinct_count == limit || size > PAGE_SIZE) return STATUS_OK;
            entries->distinct[entries->distinct_count++] = i;
            table[at] = entries->distinct_count;
        }
        codes[i] = table[at] - 1;
    }
    entries->codes = codes;
    return STATUS_OK;
}

static Status add_interval(Buffer *page, const Interval *interval) {
    enum { MILLISECOND = 1000 };
    int64_t milliseconds = interval->microseconds / MILLISECOND;
    if (interval->months < 0 || interval->days < 0 || milliseconds != (uint32_t)milliseconds ||
        interval->microseconds % MILLISECOND != 0) {
        (void)error_set(page->context->error, SQLSTATE_DATETIME_OVERFLOW,
                        "a Parquet interval has whole milliseconds, and no negative part");
        return error_hint(page->context->error, "Cast the column to text.");
    }
    uint32_t parts[] = {(uint32_t)interval->months, (uint32_t)interval->days,
                        (uint32_t)milliseconds};
    buffer_append(page, parts, sizeof parts);
    return STATUS_OK;
}

static Status add_plain(Buffer *page, const Entries *entries, uint32_t index) {
    const void *value = value_at(entries, index);
    TypeKind kind = entries->type.kind;
    if (type_is_string(entries->type)) {
        const String *string = value;
        buffer_append(page, &string->size, sizeof string->size);
        buffer_append(page, string_data(string), string->size);
    } else if (kind == TYPE_INTERVAL) {
        return add_interval(page, value);
    } else if (kind == TYPE_SMALLINT) {
        buffer_append(page, &(int32_t){*(const int16_t *)value}, sizeof(int32_t));
    } else if (entries->width == sizeof(Int128)) {
        const uint64_t *halves = value;
        uint64_t bytes[] = {__builtin_bswap64(halves[1]), __builtin_bswap64(halves[0])};
        if (kind == TYPE_UUID) uuid_to_bytes(*(const Int128 *)value, bytes);
        buffer_append(page, bytes, sizeof bytes);
    } else {
        buffer_append(page, value, entries->width);
    }
    return STATUS_OK;
}

static Status finish_page(ChunkDraft *draft, PageHeader header, const Buffer *page) {
    ArenaMark mark = arena_mark(&draft->arena);
    Text bytes = buffer_text(page);
    TRY(buffer_status(page));
    TRY(parquet_compress(&draft->arena, draft->codec, &bytes));
    if (MAX(page->size, bytes.size) > INT32_MAX)
        return error_set(arena_error(&draft->arena), SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "a page is over 2 GB");
    header.unpacked_size = (int32_t)page->size;
    header.size = (int32_t)bytes.size;
    header.checksum = (uint32_t)crc32_z(0, (const Bytef *)bytes.data, bytes.size);
    page_header_write(&draft->bytes, &header);
    buffer_append(&draft->bytes, bytes.data, bytes.size);
    draft->chunk.unpacked_size += header.unpacked_size - header.size;
    arena_rewind(&draft->arena, mark);
    return buffer_status(&draft->bytes);
}

static void add_levels(Buffer *page, uint32_t greatest, const uint32_t *levels, uint32_t count) {
    size_t start = page->size + sizeof(uint32_t);
    buffer_extend(page, sizeof(uint32_t));
    runs_write(page, bit_width_of(greatest), levels, count);
    uint32_t size = (uint32_t)(page->size - start);
    if (!page->has_failed) memcpy(page->data + start - sizeof size, &size, sizeof size);
}

static Status add_values(Buffer *page, const Entries *entries, uint32_t first, uint32_t end) {
    if (entries->codes) {
        uint32_t width = MAX(bit_width_of(entries->distinct_count - 1), 1);
        buffer_append_byte(page, (char)width);
        runs_write(page, width, entries->codes + first, end - first);
    } else if (entries->type.kind == TYPE_BOOLEAN) {
        for (uint32_t i = first; i < end; i += 8) {
            int byte = 0;
            for (uint32_t bit = 0; bit < 8 && i + bit < end; bit++)
                byte |= entries->values[i + bit] << bit;
            buffer_append_byte(page, (char)byte);
        }
    } else {
        for (uint32_t i = first; i < end; i++) TRY(add_plain(page, entries, i));
    }
    return STATUS_OK;
}

static Status write_data_pages(ChunkDraft *draft, const Entries *entries, Buffer *page) {
    uint32_t level = draft->column->value_level;
    bool has_strings = type_is_string(entries->type) && !entries->codes;
    for (uint32_t first = 0, first_value = 0; first < entries->count;) {
        uint32_t end = first, end_value = first_value;
        for (size_t size = 0; end < entries->count; end++) {
            bool is_within_row = entries->repetitions && entries->repetitions[end];
            if ((end - first >= PAGE_ENTRIES || size >= PAGE_SIZE) && !is_within_row) break;
            if (entries->definitions[end] != level) continue;
            if (has_strings) size += ((const String *)value_at(entries, end_value))->size;
            end_value++;
        }
        page->size = 0;
        if (entries->repetitions) add_levels(page, 1, entries->repetitions + first, end - first);
        add_levels(page, level, entries->definitions + first, end - first);
        TRY(add_values(page, entries, first_value, end_value));
        PageHeader header = {PAGE_DATA, entries->codes ? PAGE_RLE_DICTIONARY : PAGE_PLAIN,
                             .value_count = (int32_t)(end - first)};
        TRY(finish_page(draft, header, page));
        first = end;
        first_value = end_value;
    }
    return STATUS_OK;
}

static Status write_bound(ChunkDraft *draft, const Entries *entries, uint32_t index, Buffer *page,
                          Text *bound) {
    page->size = 0;
    TRY(add_plain(page, entries, index));
    TRY(buffer_status(page));
    size_t skipped = type_is_string(entries->type) ? sizeof(uint32_t) : 0;
    if (page->size > LONGEST_BOUND) return STATUS_OK;
    bound->size = page->size - skipped;
    return ALLOCATED(bound->data =
                         arena_copy_text(&draft->arena, page->data + skipped, bound->size));
}

static Status write_bounds(ChunkDraft *draft, const Entries *entries, Buffer *page) {
    Type type = entries->type;
    uint32_t least = 0, greatest = 0;
    if (entries->value_count == 0 || type.kind == TYPE_INTERVAL) return STATUS_OK;
    for (uint32_t i = 0; i < (entries->codes ? entries->distinct_count : entries->value_count);
         i++) {
        uint32_t index = entries->codes ? entries->distinct[i] : i;
        if (data_compare(type, value_at(entries, index), value_at(entries, least)) < 0)
            least = index;
        if (data_compare(type, value_at(entries, index), value_at(entries, greatest)) > 0)
            greatest = index;
    }
    Value top = value_load(type, value_at(entries, greatest));
    if (type_is_floating(type) && isnan(type.kind == TYPE_REAL ? top.float32 : top.float64))
        return STATUS_OK;
    TRY(write_bound(draft, entries, least, page, &draft->chunk.least));
    TRY(write_bound(draft, entries, greatest, page, &draft->chunk.greatest));
    if (!draft->chunk.least.data || !draft->chunk.greatest.data)
        draft->chunk.least = draft->chunk.greatest = (Text){0};
    return STATUS_OK;
}

static Status write_pages(ChunkDraft *draft, Arena *scratch, ParquetBatches batches, Buffer *page) {
    ColumnChunk *chunk = &draft->chunk;
    Entries entries;
    TRY(gather(scratch, draft->column, batches, &entries));
    TRY(find_dictionary(scratch, &entries));
    *chunk = (ColumnChunk){.dictionary_offset = entries.codes != NULL,
                           .value_count = entries.count,
                           .null_count = entries.count - entries.value_count,
                           .codec = (int32_t)draft->codec};
    if (entries.codes) {
        for (uint32_t i = 0; i < entries.distinct_count; i++)
            TRY(add_plain(page, &entries, entries.distinct[i]));
        PageHeader header = {PAGE_DICTIONARY, PAGE_PLAIN,
                             .value_count = (int32_t)entries.distinct_count};
        TRY(finish_page(draft, header, page));
    }
    chunk->data_offset = 1 + (int64_t)draft->bytes.size;
    TRY(write_data_pages(draft, &entries, page));
    chunk->size = (int64_t)draft->bytes.size;
    chunk->unpacked_size += chunk->size;
    return write_bounds(draft, &entries, page);
}

Status chunk_encode(ChunkDraft *draft, ParquetBatches batches) {
    Arena scratch = {.context = draft->arena.context};
    Buffer page = {.context = scratch.context};
    Status status = write_pages(draft, &scratch, batches, &page);
    buffer_release(&page);
    arena_release(&scratch);
    return status;
}
