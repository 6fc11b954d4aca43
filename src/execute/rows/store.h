// execute/rows/store.h: copies of batches, kept in memory or spilled to temporary files.
// Each lane appends through its own writer. Sealing then lists each part's chunks in morsel order,
// and any thread may read them. All of it lives in its owner's arenas.
#pragma once

#include "base/file.h"
#include "execute/operator.h"
#include "execute/rows/rows.h"

// Up to BATCH_ROWS rows of one morsel.
typedef struct Chunk {
    struct Chunk *next;
    size_t morsel;
    uint32_t row_count, capacity;
    Vector *columns; // Flat. Meaningless once it has a file.
    File *file;
    uint64_t offset, size;
} Chunk;

typedef struct {
    Chunk *first, *last;
    Chunk *last_spilled;
    size_t morsel_row_count;
} ChunkChain;

// Starts zeroed, in a local.
typedef struct StoreWriter {
    struct StoreWriter *next;
    Arena *values, *strings, *spilled;
    ChunkChain *chains; // One for each part.
    ChunkChain only_chain;
    File *file;
    uint64_t file_size;
} StoreWriter;

typedef struct {
    const Chunk **chunks;
    size_t chunk_count, row_count;
    size_t spilled_size;
} StorePart;

typedef struct {
    Operator *owner;
    ColumnList columns;
    uint32_t part_count;
    uint32_t budget_shares; // It spills at this fraction of its owner's budget. Zero never spills.

    _Atomic(StoreWriter *) writers;
    StorePart *parts; // Once it is sealed.
    StorePart only_part;
    size_t row_count;
    bool has_spilled;
} Store;

static inline Store store_of(Operator *owner, ColumnList columns, uint32_t part_count) {
    return (Store){
        .owner = owner, .columns = columns, .part_count = part_count, .budget_shares = 1};
}

Status store_append(Store *store, StoreWriter *writer, Lane *lane, uint32_t part,
                    const Batch *batch);
// Appends row i to part `parts[i]`.
Status store_scatter(Store *store, StoreWriter *writer, Lane *lane, const Batch *batch,
                     const uint32_t *parts);
// Moves all that a writer holds in memory to its file.
Status store_spill(Store *store, StoreWriter *writer, Context *context);
// On the driving thread, once the writers are done.
Status store_seal(Store *store);
// Frees the rows, and leaves the store and its writers ready to be used again.
void store_clear(Store *store);

// The batch lives in the store or in the arena.
Status store_read(const Store *store, const Chunk *chunk, Arena *arena, Batch *batch);
// Joins chunks into flat columns. Strings that were in memory stay borrowed from the store.
Status store_flatten(const Store *store, const StorePart *part, Arena *arena, Rows *rows);
// The same for the only part. It frees what the rows do not borrow, so it ends all reading.
Status store_take_rows(Store *store, Arena *arena, Rows *rows);

// For a source that yields a part's chunks.
typedef struct {
    const Store *store;
    const Chunk *const *next, *const *end;
} PartReader;
size_t part_morsel_count(const StorePart *part);
PartReader part_reader_of(const Store *store, const StorePart *part, size_t morsel);
Status part_reader_next(PartReader *reader, Arena *scratch, Batch *batch, bool *is_last);
