// data/vector.h: a column of values, and a batch of columns.
// - A vector borrows all that it points to, and nobody changes a vector that they did not make.
//   It lasts until its producer makes the next batch; whoever keeps rows copies them.
// - Memory comes from a scratch arena, sized by the rows at hand and never by BATCH_ROWS.
// - A batch has no selection of its own. Selecting makes dictionary vectors, which copy nothing.
// - The slot of a NULL holds an unspecified value, which must not raise an error. If it is a
//   String, it is safe to read.
#pragma once

#include "base/bitmap.h"
#include "data/value.h"

enum { BATCH_ROWS = 2048 };

typedef uint32_t Row;

typedef enum {
    VECTOR_FLAT,       // Row i is slot i.
    VECTOR_CONSTANT,   // Every row is slot 0.
    VECTOR_DICTIONARY, // Row i is slot `slots[i]`.
} VectorShape;

typedef struct {
    Type type;
    VectorShape shape;
    uint32_t slot_count; // Of a dictionary with an id.
    void *values;
    uint64_t *validity; // By slot, set for values. NULL when there are no NULLs.
    const Row *slots;
    // Nonzero when all `slot_count` slots are readable, and are the same in every vector with this
    // id for the rest of the statement. Work can then be done once a slot, and remembered.
    uint64_t dictionary_id;
} Vector;

typedef struct {
    Vector *columns;
    uint32_t column_count;
    uint32_t row_count; // At most BATCH_ROWS.
} Batch;

static inline Row vector_slot(const Vector *vector, Row row) {
    if (vector->shape == VECTOR_FLAT) return row;
    return vector->shape == VECTOR_CONSTANT ? 0 : vector->slots[row];
}

static inline bool validity_get(const uint64_t *validity, size_t slot) {
    return !validity || bitmap_get(validity, slot);
}

static inline bool vector_is_null(const Vector *vector, Row row) {
    return !validity_get(vector->validity, vector_slot(vector, row));
}

// Row-at-a-time access, for paths that are not hot.
static inline const void *vector_at(const Vector *vector, Row row) {
    return (const char *)vector->values +
           (size_t)vector_slot(vector, row) * type_width(vector->type);
}
static inline Value vector_get(const Vector *vector, Row row) {
    return vector_is_null(vector, row) ? value_null()
                                       : value_load(vector->type, vector_at(vector, row));
}

Vector vector_constant(Type type, const Value *value); // Borrows `*value`.
Vector vector_null(Type type);

// A flat vector with no NULLs and unspecified values.
static inline Status vector_allocate(Arena *arena, Type type, uint32_t count, Vector *vector) {
    *vector = (Vector){.type = type, .values = arena_take(arena, (size_t)count * type_width(type))};
    return ALLOCATED(vector->values);
}

// These fill in a flat vector of `count` rows that the caller made. Strings stay borrowed.
Status vector_add_validity(Arena *arena, Vector *vector, uint32_t count); // If it has none.
Status vector_set_null(Arena *arena, Vector *vector, uint32_t count, Row row);
Status vector_set(Arena *arena, Vector *vector, uint32_t count, Row row, const Value *value);

// In the next four, the result may be the source itself.
Status vector_flatten(Arena *arena, const Vector *source, uint32_t count, Vector *flat);
// Copies the given rows into a new flat vector. NULL `rows` means the first `count`.
Status vector_gather(Arena *arena, const Vector *source, const Row *rows, uint32_t count,
                     Vector *flat);
// A view of the given rows, which borrows `rows`.
Status vector_select(Arena *arena, const Vector *source, const Row *rows, uint32_t count,
                     Vector *view);
// A flat copy that borrows nothing.
Status vector_keep(Arena *arena, const Vector *source, uint32_t count, Vector *copy);

// Copies `count` rows into a flat target, from its row `offset` on. The target needs a validity
// bitmap if the source has one. Strings stay borrowed.
void vector_copy(const Vector *source, uint32_t count, Vector *target, size_t offset);
// The same, but row i goes to the target's row `rows[i]`.
void vector_scatter(const Vector *source, uint32_t count, Vector *target, const Row *rows);

Status batch_allocate(Arena *arena, uint32_t column_count, uint32_t row_count, Batch *batch);
// These make a new array of columns, so the result may be the source itself.
Status batch_select(Arena *arena, const Batch *source, const Row *rows, uint32_t count,
                    Batch *view);
Status batch_keep(Arena *arena, const Batch *source, Batch *copy);

// 0, 1, 2, and so on, up to BATCH_ROWS.
const Row *rows_in_order(void);
