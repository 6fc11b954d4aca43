// format/arrow/import.h: one Arrow column, read as vectors.
// The C data interface has no sizes of buffers, so the producer is trusted to be right about them.
#pragma once

#include "format/foreign.h"
#include "freshet_arrow.h"

typedef enum {
    ARROW_UNSUPPORTED,
    ARROW_NULLS,
    ARROW_BITS,
    ARROW_INTEGERS,
    ARROW_HALVES,
    ARROW_FLOATS,
    ARROW_STRINGS, // With offsets.
    ARROW_VIEWS,
    ARROW_FIXED_BYTES,
    ARROW_DURATIONS,
    ARROW_INTERVALS,
    ARROW_LISTS,
    ARROW_FIXED_LISTS,
    ARROW_DICTIONARY,
} ArrowLayout;

typedef struct ArrowColumn {
    ArrowLayout layout;
    Type type;
    IntegerForm form;          // Its width is also that of offsets, fixed bytes and fixed lists.
    struct ArrowColumn *inner; // Of a list's elements, or a dictionary's values.
} ArrowColumn;

Status arrow_describe_column(Arena *arena, const struct ArrowSchema *schema, ArrowColumn *column);

typedef struct {
    const struct ArrowArray *array;
    int64_t first;
    uint32_t count;
    const Vector *dictionary; // The array's, if it has been read already.
} ArrowSlice;

Status arrow_read_column(Arena *arena, const ArrowColumn *column, ArrowSlice slice, Vector *vector);
Status arrow_read_dictionary(Arena *arena, const ArrowColumn *column,
                             const struct ArrowArray *array, Vector *vector);
