// format/parquet/entries.h: one column of a row group, laid out to be written.
// An entry is a row, or an element of a list. Only the values that are not NULL are kept.
#pragma once

#include "format/parquet/write.h"

enum { PARQUET_PAGE_SIZE = 1024 * 1024 };

typedef struct {
    Type type;
    size_t width;
    char *values;
    uint32_t count, value_count;
    uint32_t *definitions; // NULL if every entry is a row with a value.
    uint32_t *repetitions; // NULL unless the rows are lists.
    uint32_t *codes;       // NULL if a dictionary would not pay.
    char *distinct;        // In the order of the codes.
    uint32_t distinct_count;
} Entries;

Status entries_gather(Arena *arena, const ParquetColumn *column, ParquetBatches batches,
                      Entries *entries);
// There must be a value.
void entries_find_bounds(const Entries *entries, const void **least, const void **greatest);
