// execute/rows/spill.h: batches in temporary files, which only this process reads back.
// A batch lies column by column: whether it has NULLs, its validity, its values, its long strings.
#pragma once

#include "base/file.h"
#include "execute/operator.h"

// The file has no name, and the arena closes it.
Status spill_file_create(Arena *arena, const Run *run, File **file);

typedef struct {
    File *file;
    uint64_t offset; // Where the buffer goes.
    Buffer buffer;
} SpillWriter;

// Seals what was appended to the buffer from `start` on, with a checksum.
Status spill_end_record(SpillWriter *writer, size_t start, uint64_t *offset, uint64_t *size);
Status spill_read_record(Arena *arena, File *file, uint64_t offset, uint64_t size, char **bytes);

// The batch's vectors are flat, and the strings of its NULLs are empty.
Status spill_write(SpillWriter *writer, const Batch *batch, uint64_t *offset, uint64_t *size);
Status spill_flush(SpillWriter *writer);

// `batch` comes with its row count.
Status spill_read(Arena *arena, File *file, uint64_t offset, uint64_t size, ColumnList columns,
                  Batch *batch);
