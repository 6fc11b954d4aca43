// storage/column/layout.h: what is inside a segment. Only this folder looks.
// A header comes first, then a validity bitmap if there is one, then the encoding's arrays.
#pragma once

#include "storage/column/encoding/strings.h"
#include "storage/column/segment.h"

// These numbers are stored in database files: add new ones at the end.
typedef enum {
    ENCODING_NULLS,      // Nothing: every row is NULL.
    ENCODING_PLAIN,      // Values of fixed width, as in a flat vector.
    ENCODING_PACKED,     // Packed numbers. Integers are those times `factor`, floats divided by it.
    ENCODING_STRINGS,    // A string for each row.
    ENCODING_DICTIONARY, // Packed entry numbers, then the entries: distinct strings in byte order.
                         // The number after the last entry's is NULL, and there is no bitmap.
} Encoding;

struct Segment {
    uint32_t row_count;
    uint8_t encoding;
    uint8_t has_nulls;
    uint16_t unused;
    int64_t factor;
};

// NULL if there is none.
static inline const uint64_t *segment_validity(const Segment *segment) {
    bool has_bitmap = segment->has_nulls && segment->encoding != ENCODING_NULLS &&
                      segment->encoding != ENCODING_DICTIONARY;
    return has_bitmap ? (const uint64_t *)(segment + 1) : NULL;
}

static inline const void *segment_body(const Segment *segment) {
    return (const char *)(segment + 1) +
           (segment_validity(segment) ? bitmap_size(segment->row_count) : 0);
}

static inline const Packed *segment_packed(const Segment *segment) { return segment_body(segment); }

// The rows' strings, or the dictionary's entries.
static inline const Strings *segment_strings(const Segment *segment) {
    size_t skipped =
        segment->encoding == ENCODING_DICTIONARY ? packed_size(segment_packed(segment)) : 0;
    return (const Strings *)((const char *)segment_body(segment) + skipped);
}

// The value that a packed number stands for. It never falls as the number grows.
Value segment_number_value(const Segment *segment, Type type, int64_t number);

// Reads the listed rows into a flat vector.
Status segment_read(Arena *arena, const Segment *segment, Type type, RowList list, Vector *values);
// Reads a dictionary's listed entries into a flat vector. NULL's number may be among them.
Status segment_read_entries(Arena *arena, const Segment *segment, Type type, RowList list,
                            Vector *values);

// Hashes must be well mixed in their high bits, and never change, since sketches are stored.
static inline void sketch_add(Sketch *sketch, uint64_t hash) {
    enum { INDEX_BITS = __builtin_ctz(SKETCH_REGISTERS) };
    uint8_t rank = (uint8_t)(__builtin_clzll(hash << INDEX_BITS | 1U << INDEX_BITS) + 1);
    uint8_t *kept = &sketch->ranks[hash >> (64 - INDEX_BITS)];
    if (UNLIKELY(rank > *kept)) *kept = rank;
}

// Each appends an encoding's arrays to a buffer that holds a header, and completes the summary.
// Some row is not NULL.
typedef struct {
    Arena *scratch;
    Buffer bytes;
    const Vector *values;
    const uint64_t *validity; // NULL unless some row is NULL.
    uint32_t row_count;
    SegmentSummary *summary;
} Sealer;
Status seal_fixed_width(Sealer *sealer);
Status seal_strings(Sealer *sealer);
// Appends the header, and the validity bitmap if the encoding has one.
void seal_header(Sealer *sealer, Encoding encoding, int64_t factor);
