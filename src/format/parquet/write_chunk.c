// Encodes one column of a row group: with a dictionary if its values repeat, and otherwise plainly.
#include <math.h>
#include <zlib.h>

#include "data/text_form.h"
#include "format/parquet/entries.h"

enum { PAGE_ENTRIES = 16 * BATCH_ROWS, LONGEST_BOUND = 256 };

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

static Status add_converted(Buffer *page, Type type, const void *value) {
    if (type.kind == TYPE_INTERVAL) return add_interval(page, value);
    if (type.kind == TYPE_SMALLINT) {
        buffer_append(page, &(int32_t){*(const int16_t *)value}, sizeof(int32_t));
        return STATUS_OK;
    }
    const uint64_t *halves = value;
    uint64_t bytes[] = {__builtin_bswap64(halves[1]), __builtin_bswap64(halves[0])};
    if (type.kind == TYPE_UUID) uuid_to_bytes(*(const Int128 *)value, bytes);
    buffer_append(page, bytes, sizeof bytes);
    return STATUS_OK;
}

static void add_booleans(Buffer *page, const uint8_t *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i += 8) {
        int byte = 0;
        for (uint32_t bit = 0; bit < 8 && i + bit < count; bit++) byte |= values[i + bit] << bit;
        buffer_append_byte(page, (char)byte);
    }
}

static Status add_plain(Buffer *page, Type type, const void *values, uint32_t count) {
    size_t width = type_width(type);
    if (type_is_string(type)) {
        for (const String *string = values; count > 0; count--, string++) {
            buffer_append(page, &string->size, sizeof string->size);
            buffer_append(page, string_data(string), string->size);
        }
    } else if (type.kind == TYPE_BOOLEAN) {
        add_booleans(page, values, count);
    } else if (width == sizeof(int32_t) || width == sizeof(int64_t)) {
        buffer_append(page, values, count * width);
    } else {
        for (uint32_t i = 0; i < count; i++)
            TRY(add_converted(page, type, (const char *)values + i * width));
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

// NULL `levels` are all the greatest.
static void add_levels(Buffer *page, uint32_t greatest, const uint32_t *levels, uint32_t count) {
    size_t start = page->size + sizeof(uint32_t);
    buffer_extend(page, sizeof(uint32_t));
    if (levels)
        runs_write(page, bit_width_of(greatest), levels, count);
    else
        runs_write_repeats(page, bit_width_of(greatest), greatest, count);
    uint32_t size = (uint32_t)(page->size - start);
    if (!page->has_failed) memcpy(page->data + start - sizeof size, &size, sizeof size);
}

static Status add_values(Buffer *page, const Entries *entries, uint32_t first, uint32_t end) {
    if (!entries->codes)
        return add_plain(page, entries->type, entries->values + first * entries->width,
                         end - first);
    uint32_t width = MAX(bit_width_of(entries->distinct_count - 1), 1);
    buffer_append_byte(page, (char)width);
    runs_write(page, width, entries->codes + first, end - first);
    return STATUS_OK;
}

typedef struct {
    uint32_t entry, value;
} Place;

// A page holds whole rows.
static Place find_page_end(const Entries *entries, uint32_t value_level, Place start) {
    bool has_strings = type_is_string(entries->type) && !entries->codes;
    Place end = start;
    if (!entries->definitions && !has_strings) {
        end.entry = end.value = MIN(start.entry + PAGE_ENTRIES, entries->count);
        return end;
    }
    for (size_t size = 0; end.entry < entries->count; end.entry++) {
        bool is_full = end.entry - start.entry >= PAGE_ENTRIES || size >= PARQUET_PAGE_SIZE;
        if (is_full && !(entries->repetitions && entries->repetitions[end.entry])) break;
        if (entries->definitions && entries->definitions[end.entry] != value_level) continue;
        if (has_strings) size += ((const String *)entries->values)[end.value].size;
        end.value++;
    }
    return end;
}

static Status write_data_pages(ChunkDraft *draft, const Entries *entries, Buffer *page) {
    uint32_t level = draft->column->value_level;
    for (Place start = {0}, end; start.entry < entries->count; start = end) {
        end = find_page_end(entries, level, start);
        uint32_t count = end.entry - start.entry;
        page->size = 0;
        if (entries->repetitions) add_levels(page, 1, entries->repetitions + start.entry, count);
        add_levels(page, level, entries->definitions ? entries->definitions + start.entry : NULL,
                   count);
        TRY(add_values(page, entries, start.value, end.value));
        PageHeader header = {PAGE_DATA, entries->codes ? PAGE_RLE_DICTIONARY : PAGE_PLAIN,
                             .value_count = (int32_t)count};
        TRY(finish_page(draft, header, page));
    }
    return STATUS_OK;
}

static Status write_bound(ChunkDraft *draft, Type type, const void *value, Buffer *page,
                          Text *bound) {
    page->size = 0;
    TRY(add_plain(page, type, value, 1));
    TRY(buffer_status(page));
    size_t skipped = type_is_string(type) ? sizeof(uint32_t) : 0;
    if (page->size > LONGEST_BOUND) return STATUS_OK;
    bound->size = page->size - skipped;
    return ALLOCATED(bound->data =
                         arena_copy_text(&draft->arena, page->data + skipped, bound->size));
}

static Status write_bounds(ChunkDraft *draft, const Entries *entries, Buffer *page) {
    Type type = entries->type;
    const void *least, *greatest;
    if (entries->value_count == 0 || type.kind == TYPE_INTERVAL) return STATUS_OK;
    entries_find_bounds(entries, &least, &greatest);
    Value top = value_load(type, greatest);
    if (type_is_floating(type) && isnan(type.kind == TYPE_REAL ? top.float32 : top.float64))
        return STATUS_OK;
    TRY(write_bound(draft, type, least, page, &draft->chunk.least));
    TRY(write_bound(draft, type, greatest, page, &draft->chunk.greatest));
    if (!draft->chunk.least.data || !draft->chunk.greatest.data)
        draft->chunk.least = draft->chunk.greatest = (Text){0};
    return STATUS_OK;
}

static Status write_pages(ChunkDraft *draft, Arena *scratch, ParquetBatches batches, Buffer *page) {
    ColumnChunk *chunk = &draft->chunk;
    Entries entries;
    TRY(entries_gather(scratch, draft->column, batches, &entries));
    *chunk = (ColumnChunk){.dictionary_offset = entries.codes != NULL,
                           .value_count = entries.count,
                           .null_count = entries.count - entries.value_count,
                           .codec = (int32_t)draft->codec};
    if (entries.codes) {
        TRY(add_plain(page, entries.type, entries.distinct, entries.distinct_count));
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
