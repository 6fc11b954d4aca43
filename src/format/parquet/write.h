// format/parquet/write.h: writes a Parquet file. Rows are held until they make a row group, whose
// columns are then encoded in parallel.
#pragma once

#include "format/files/output.h"
#include "format/options.h"
#include "format/parquet/encoding.h"

typedef struct ParquetWriter ParquetWriter;

Status parquet_writer_open(Arena *arena, const CopyRequest *request, const FormatOptions *options,
                           ParquetWriter **writer);
Status parquet_writer_write(ParquetWriter *writer, const Batch *batch);
Status parquet_writer_finish(ParquetWriter *writer);

// write_chunk.c
typedef LIST(Batch) ParquetBatches;

typedef struct {
    const ParquetColumn *column;
    PageCodec codec;
    Arena arena;       // Holds the bounds.
    Buffer bytes;      // The pages.
    ColumnChunk chunk; // Its offsets count from one before the first page.
} ChunkDraft;

Status chunk_encode(ChunkDraft *draft, ParquetBatches batches);
