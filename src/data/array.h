// data/array.h: one-dimensional arrays, whose subscripts start at one, as strings of bytes.
// The empty array has no bytes. Any other has a 32-bit count, a bit for each element that is NULL,
// and then the elements' values, with zeros for NULL. String elements are instead the 32-bit
// offsets of their ends, and then all their bytes. Nothing is aligned.
#pragma once

#include "data/value.h"

enum { ARRAY_MAX_COUNT = 134217727 };

// Borrows from the String that it was opened on.
typedef struct {
    Type element;
    uint32_t count, byte_count;
    const char *nulls, *slots, *bytes;
} Array;

bool array_is_sound(Type type, const String *array); // Whether bytes from outside are an array.
// Neither of these reads past the bytes, even if a forged file supplied them.
Array array_open(Type type, const String *array);
Value array_get(const Array *array, uint32_t index); // From zero.

Status array_make(Arena *arena, Type element, ValueList items, String *array);
Status array_append_items(Arena *arena, Type type, const String *array, ValueList *items);
Status array_has_dimensions(Error *error); // Fails with 0A000.

Status array_parse(Arena *arena, Type type, Text text, void *data);
void array_print(Buffer *buffer, Array array);
void array_print_spaced(Buffer *buffer, Array numbers); // As an int2vector.
