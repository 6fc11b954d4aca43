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

static inline size_t array_slot_width(Type element) {
    return type_is_string(element) ? sizeof(uint32_t) : type_width(element);
}

bool array_is_sound(Type type, const String *array); // Whether bytes from outside are an array.

// None of the next four reads past the bytes, even if a forged file supplied them.
static inline Array array_open(Type type, const String *array) {
    Type element = type_element(type);
    uint32_t count;
    if (array->size < sizeof count) return (Array){element};
    const char *data = string_data(array);
    memcpy(&count, data, sizeof count);
    size_t slots_start = sizeof count + ((size_t)count + 7) / 8;
    size_t bytes_start = slots_start + count * array_slot_width(element);
    if (bytes_start > array->size) return (Array){element};
    return (Array){element,
                   count,
                   (uint32_t)(array->size - bytes_start),
                   data + sizeof count,
                   data + slots_start,
                   data + bytes_start};
}
Value array_get(const Array *array, uint32_t index); // From zero.
static inline bool array_is_null(const Array *array, uint32_t index) {
    return array->nulls[index / 8] >> index % 8 & 1;
}
// Lays out a run of the elements as a flat vector's values. Strings stay borrowed.
void array_copy_out(const Array *array, uint32_t start, uint32_t count, void *values);

Status array_make(Arena *arena, Type element, ValueList items, String *array);
Status array_append_items(Arena *arena, Type type, const String *array, ValueList *items);
Status array_has_dimensions(Error *error); // Fails with 0A000.

Status array_parse(Arena *arena, Type type, Text text, void *data);
void array_print(Buffer *buffer, Array array);
void array_print_spaced(Buffer *buffer, Array numbers); // As an int2vector.
