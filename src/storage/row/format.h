// storage/row/format.h: a row as one run of bytes, for trees, the log and images of old versions.
// First comes a bit for each NULL, then each column at a fixed offset, then the strings' bytes.
// A string's slot holds where it ends. Equal rows have equal bytes.
#pragma once

#include "data/slot.h"
#include "data/vector.h"

typedef struct {
    Type type;
    uint32_t offset;
    uint32_t width;           // Zero for a string.
    uint32_t previous_string; // The offset of the last string's slot before this one, or zero.
} RowField;

typedef struct {
    RowField *fields;
    uint32_t count;
    uint32_t fixed_size;
    bool has_strings;
} RowFormat;

Status row_format_create(Arena *arena, TypeList types, RowFormat *format);

// Makes one Text in the arena for each of the batch's rows.
Status rows_encode(Arena *arena, const RowFormat *format, const Batch *batch, Text **rows);

// Whether bytes from a file can be read as a row.
bool row_is_valid(const RowFormat *format, Text row);
bool row_fields_are_same(const RowFormat *format, uint32_t position, const char *a, const char *b);

// Fills in a flat vector of `count` rows, but for those whose `data` is NULL. It borrows nothing.
Status rows_decode(Arena *arena, const RowFormat *format, uint32_t position, const Text *rows,
                   uint32_t count, Vector *vector);
