// format/foreign.h: values as Parquet and Arrow lay them out, made into the engine's.
// The vector is flat, has its type and validity, and gets its values here.
#pragma once

#include "data/vector.h"

// Little-endian integers that stand for numbers, decimals, dates or times.
typedef struct {
    uint32_t width;
    bool is_unsigned;
    int64_t multiplier, divisor; // To the engine's unit. Zero where there is none.
} IntegerForm;

IntegerForm integer_form_of_time(uint32_t width, int64_t units_per_second);

// `raw` need not be aligned. A value outside the type's range is an error.
Status foreign_read_integers(Arena *arena, IntegerForm form, const void *raw, uint32_t count,
                             Vector *vector);
Status foreign_read_halves(Arena *arena, const void *raw, uint32_t count, Vector *vector);
Status foreign_read_bits(Arena *arena, const void *bits, size_t first, uint32_t count,
                         Vector *vector);
// Checks the strings that the vector has, as its type requires.
Status foreign_check_strings(Arena *arena, uint32_t count, Vector *vector);
// Checks values that came in the engine's own layout, from outside the process. The vector may be
// of any shape.
Status foreign_check_values(Arena *arena, uint32_t count, const Vector *vector);

// Whether the bytes are ASCII with no zero among them, which is quicker to learn than validity.
bool foreign_is_plain_ascii(Text text);

// Like string_of, for text with padding after it. It reads whole words and masks them, since a
// copy of a varying size is a call.
static inline String string_of_padded(Text text) {
    uint32_t head;
    uint64_t tail;
    memcpy(&head, text.data, sizeof head);
    memcpy(&tail, text.data + sizeof head, sizeof tail);
    size_t head_size = MIN(text.size, sizeof head), tail_size = text.size - head_size;
    head &= (uint32_t)((UINT64_C(1) << 8 * head_size) - 1);
    tail &= (tail_size < sizeof tail ? UINT64_C(1) << 8 * tail_size : 0) - 1;
    if (text.size > STRING_INLINE_SIZE) tail = (uintptr_t)text.data;
    String string = {.size = (uint32_t)text.size};
    memcpy(string.prefix, &head, sizeof head);
    memcpy(string.rest, &tail, sizeof tail);
    return string;
}
