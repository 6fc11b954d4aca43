// execute/rows/rows.h: any number of rows in flat columns, for operators that need random access.
// Rows are handed on as views, so a column is only fetched by whoever reads it.
#pragma once

#include "data/compare.h"
#include "data/equal.h"
#include "expression/column.h"

// Like a batch, but every vector is flat, and the count may pass BATCH_ROWS. The functions of
// data/vector.h take these vectors as sources, for at most BATCH_ROWS rows at a time.
typedef Batch Rows;

#define NO_ROW UINT32_MAX

// A flat view of `count` rows from `start` on.
Status vector_slice(Arena *arena, const Vector *flat, size_t start, uint32_t count, Vector *slice);
Status rows_slice(Arena *arena, const Rows *rows, size_t start, uint32_t count, Batch *slice);

// Room for the batches' rows, with validity where one of them has a NULL.
Status rows_allocate_for(Arena *arena, ColumnList columns, const Batch *batches, size_t count,
                         Rows *rows);
// Fills in one column of such rows. Strings stay borrowed.
void rows_fill_column(Rows *rows, uint32_t column, const Batch *batches, size_t count);
// Both of those, for all columns.
Status rows_concatenate(Arena *arena, ColumnList columns, const Batch *batches, size_t count,
                        Rows *rows);
typedef LIST(Batch) BatchList;

// Copies the given rows into a new flat vector. NO_ROW gives NULL.
Status vector_gather_padded(Arena *arena, const Vector *source, const Row *rows, uint32_t count,
                            Vector *flat);

// The columns at the given positions. The result may be the source itself.
Status batch_pick(Arena *arena, const Batch *source, NumberList positions, Batch *picked);
// The same, for the given rows. NULL `rows` means all of them.
Status batch_pick_rows(Arena *arena, const Batch *source, NumberList positions, const Row *rows,
                       uint32_t count, Batch *picked);

// Sets `differs[i]` where row `start + i` of a flat vector is distinct from the row before it, and
// leaves the others alone. Row 0 has none before it, and is left alone too.
void vector_mark_changes(const Vector *flat, size_t start, size_t count, uint8_t *differs);

// NULL is not distinct from NULL.
static inline bool vector_rows_match(const Vector *a, Row a_row, const Vector *b, Row b_row) {
    bool a_is_null = vector_is_null(a, a_row), b_is_null = vector_is_null(b, b_row);
    if (a_is_null || b_is_null) return a_is_null == b_is_null;
    return data_equal(a->type, vector_at(a, a_row), vector_at(b, b_row));
}

// Whether values lie in memory as integers of up to 64 bits, as the next two need.
static inline bool type_is_narrow(Type type) { return type_physical(type) <= PHYSICAL_INT64; }

// The number of a NULL is unspecified.
void vector_widen(const Vector *vector, uint32_t count, int64_t *numbers);

typedef struct {
    int64_t low;
    uint64_t span; // The highest value less the lowest.
} IntegerRange;
IntegerRange vector_range(const Vector *flat, size_t count); // Zero if all are NULL.

// Whether a boolean is true, and not NULL.
static inline bool vector_is_true(const Vector *vector, Row row) {
    Row slot = vector_slot(vector, row);
    return validity_get(vector->validity, slot) && ((const uint8_t *)vector->values)[slot];
}

// Room for a list of rows, and for what vectorized selection writes past its end.
static inline Status row_list_allocate(Arena *arena, uint32_t count, Row **rows) {
    return ARENA_TAKE(arena, *rows, count + 16);
}

static inline uint32_t bits_needed(uint64_t highest) {
    return highest == 0 ? 0 : 64 - (uint32_t)__builtin_clzll(highest);
}
