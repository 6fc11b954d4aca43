// storage/column/segment.h: one column of one sealed row group, compressed into a block of bytes.
// - A segment is immutable and holds no pointers. It is written as it is, and read in place.
// - It is 16-byte aligned, and MEMORY_PADDING bytes past its end are readable.
// - Its summary is small, stays in memory, and lets a scan pass over the segment unread.
#pragma once

#include "data/vector.h"

enum { ROW_GROUP_MAX_ROWS = 1 << 17 };

typedef struct Segment Segment;

// Counts distinct values (HyperLogLog). Zeroed, it is empty.
enum { SKETCH_REGISTERS = 512 };
typedef struct {
    uint8_t ranks[SKETCH_REGISTERS];
} Sketch;
void sketch_merge(Sketch *sketch, const Sketch *other);
double sketch_estimate(const Sketch *sketch);

// Holds no pointers, so it may be copied.
typedef struct {
    uint32_t row_count, null_count;
    uint64_t value_bytes; // The values' sizes, summed, before compression.
    bool has_bounds;
    bool is_sorted; // No NULLs, and the values never descend.
    // No value lies outside these. Strings are cut to fit inline: a value may exceed the maximum
    // if it starts with it.
    Value minimum, maximum;
    Sketch sketch;
} SegmentSummary;

void segment_summary_encode(Buffer *buffer, const SegmentSummary *summary);
// Sets the reader's `has_failed` if the bytes are not a summary of this type.
void segment_summary_decode(Reader *reader, Type type, SegmentSummary *summary);

// Compresses a flat vector of 1 to ROW_GROUP_MAX_ROWS rows. Release the segment with memory_free.
// The scratch arena is rewound afterwards; reusing it saves allocations.
Status segment_seal(Arena *scratch, const Vector *values, uint32_t row_count, Segment **segment,
                    size_t *size, SegmentSummary *summary);

// Whether bytes from a file are a segment of this type and length, that can be read with no
// further checks. It takes a small part of the time that reading all the values does.
bool segment_is_valid(const void *bytes, size_t size, Type type, uint32_t row_count);

// Reads any number of rows, in any order, into a flat vector, at a cost in proportion to `count`.
// NULL `rows` means the first `count`. The vector may borrow from the segment.
Status segment_fetch(Arena *arena, const Segment *segment, Type type, const Row *rows,
                     uint32_t count, Vector *values);

// The same for one row, whose value borrows nothing. Prefetching a row's columns first lets their
// cache misses overlap.
void segment_prefetch(const Segment *segment, Type type, Row row);
Status segment_fetch_one(Arena *arena, const Segment *segment, Type type, Row row, Value *value);
