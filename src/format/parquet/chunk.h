// format/parquet/chunk.h: reads one column of one row group, a page at a time.
#pragma once

#include "format/parquet/encoding.h"

typedef struct ChunkReader ChunkReader;

// `identity` is unique to this reader within the statement, even, and not zero.
Status chunk_open(Arena *arena, const Input *input, const ParquetColumn *column,
                  const ColumnChunk *chunk, uint64_t identity, ChunkReader **reader);
// Lowers `row_count` to what the next read can give. Vectors borrow from a page, so that a batch
// ends where any of its columns' pages does.
Status chunk_prepare(ChunkReader *reader, Context *context, uint32_t *row_count);
Status chunk_read(ChunkReader *reader, Arena *scratch, uint32_t row_count, Vector *vector);
