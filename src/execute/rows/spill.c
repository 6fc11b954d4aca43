#include "execute/rows/spill.h"

#include "data/compare.h"

enum { WRITE_SIZE = 96 * 1024, ALIGNMENT = 8 };

static void close_file(void *file) { file_close(file); }

Status spill_file_create(Arena *arena, const Run *run, File **file) {
    const Storage *storage = transaction_storage(run->options.transaction);
    const FileSystem *files = storage_files(storage);
    File *created;
    TRY(files->open(files, arena->context, storage_temporary_directory(storage), FILE_TEMPORARY,
                    &created));
    TRY(arena_defer(arena, close_file, created));
    *file = created;
    return STATUS_OK;
}

static void pad(Buffer *buffer) {
    static const char zeros[ALIGNMENT];
    buffer_append(buffer, zeros, align_up(buffer->size, ALIGNMENT) - buffer->size);
}

static void encode_column(Buffer *buffer, const Vector *column, uint32_t count) {
    uint64_t has_nulls = column->validity != NULL;
    buffer_append(buffer, &has_nulls, sizeof has_nulls);
    if (has_nulls) buffer_append(buffer, column->validity, bitmap_size(count));
    buffer_append(buffer, column->values, (size_t)count * type_width(column->type));
    const String *strings = column->values;
    for (Row row = 0; row < count && type_is_string(column->type); row++) {
        if (!string_is_inline(&strings[row]))
            buffer_append(buffer, strings[row].pointer, strings[row].size);
    }
    pad(buffer);
}

Status spill_flush(SpillWriter *writer) {
    Buffer *buffer = &writer->buffer;
    if (buffer->size == 0) return STATUS_OK;
    TRY(file_write(writer->file, buffer->context, writer->offset, buffer->data, buffer->size));
    writer->offset += buffer->size;
    buffer->size = 0;
    return STATUS_OK;
}

Status spill_end_record(SpillWriter *writer, size_t start, uint64_t *offset, uint64_t *size) {
    Buffer *buffer = &writer->buffer;
    pad(buffer);
    TRY(buffer_status(buffer));
    uint64_t checksum = hash_bytes(buffer_text(buffer).data + start, buffer->size - start);
    buffer_append(buffer, &checksum, sizeof checksum);
    TRY(buffer_status(buffer));
    *offset = writer->offset + start;
    *size = buffer->size - start;
    return buffer->size >= WRITE_SIZE ? spill_flush(writer) : STATUS_OK;
}

Status spill_write(SpillWriter *writer, const Batch *batch, uint64_t *offset, uint64_t *size) {
    size_t start = writer->buffer.size;
    for (uint32_t i = 0; i < batch->column_count; i++)
        encode_column(&writer->buffer, &batch->columns[i], batch->row_count);
    return spill_end_record(writer, start, offset, size);
}

Status spill_read_record(Arena *arena, File *file, uint64_t offset, uint64_t size, char **bytes) {
    TRY(ARENA_TAKE(arena, *bytes, size));
    TRY(file_read_exactly(file, arena->context, offset, *bytes, size));
    size -= sizeof(uint64_t);
    if (hash_bytes(*bytes, size) == *(const uint64_t *)(*bytes + size)) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                     "a temporary file in \"%s\" is damaged", file->path);
}

// Returns how many bytes the column took.
static size_t decode_column(char *start, Type type, uint32_t count, Vector *column) {
    char *next = start + sizeof(uint64_t);
    *column = (Vector){.type = type};
    if (*(const uint64_t *)start) {
        column->validity = (uint64_t *)next;
        next += bitmap_size(count);
    }
    column->values = next;
    next += (size_t)count * type_width(type);
    String *strings = column->values;
    for (Row row = 0; row < count && type_is_string(type); row++) {
        if (string_is_inline(&strings[row])) continue;
        strings[row].pointer = next;
        next += strings[row].size;
    }
    return align_up((size_t)(next - start), ALIGNMENT);
}

Status spill_read(Arena *arena, File *file, uint64_t offset, uint64_t size, ColumnList columns,
                  Batch *batch) {
    char *bytes;
    TRY(spill_read_record(arena, file, offset, size, &bytes));
    TRY(batch_allocate(arena, columns.count, batch->row_count, batch));
    for (uint32_t i = 0; i < columns.count; i++)
        bytes += decode_column(bytes, columns.items[i].type, batch->row_count, &batch->columns[i]);
    return STATUS_OK;
}
