// Counts distinct values, and gives a segment's summary its stored form.
#include <math.h>

#include "storage/column/segment.h"

enum { SUMMARY_HAS_BOUNDS = 1, SUMMARY_IS_SORTED = 2, SUMMARY_HAS_SPARSE_SKETCH = 4 };
enum { MAX_RANK = 64 };

void sketch_merge(Sketch *sketch, const Sketch *other) {
    for (size_t i = 0; i < SKETCH_REGISTERS; i++)
        sketch->ranks[i] = MAX(sketch->ranks[i], other->ranks[i]);
}

double sketch_estimate(const Sketch *sketch) {
    double registers = SKETCH_REGISTERS, sum = 0, empty = 0;
    for (size_t i = 0; i < SKETCH_REGISTERS; i++) {
        sum += 1 / (double)(UINT64_C(1) << sketch->ranks[i]);
        empty += sketch->ranks[i] == 0;
    }
    double estimate = 0.7213 / (1 + 1.079 / registers) * registers * registers / sum;
    // With few values, the share of empty registers says more.
    return estimate <= 2.5 * registers && empty > 0 ? registers * log(registers / empty) : estimate;
}

void segment_summary_encode(Buffer *buffer, const SegmentSummary *summary) {
    const uint8_t *ranks = summary->sketch.ranks;
    uint32_t used = 0;
    for (size_t i = 0; i < SKETCH_REGISTERS; i++) used += ranks[i] != 0;
    bool is_sparse = used < SKETCH_REGISTERS / 3;
    buffer_append_varint(buffer, summary->row_count);
    buffer_append_varint(buffer, summary->null_count);
    buffer_append_varint(buffer, summary->value_bytes);
    buffer_append_varint(buffer, (summary->has_bounds ? SUMMARY_HAS_BOUNDS : 0) |
                                     (summary->is_sorted ? SUMMARY_IS_SORTED : 0) |
                                     (is_sparse ? SUMMARY_HAS_SPARSE_SKETCH : 0));
    if (summary->has_bounds) {
        buffer_append(buffer, &summary->minimum.int128, sizeof(Int128));
        buffer_append(buffer, &summary->maximum.int128, sizeof(Int128));
    }
    if (!is_sparse) {
        buffer_append(buffer, ranks, SKETCH_REGISTERS);
        return;
    }
    buffer_append_varint(buffer, used);
    for (size_t i = 0; i < SKETCH_REGISTERS; i++) {
        if (ranks[i]) buffer_append_varint(buffer, i * MAX_RANK + ranks[i]);
    }
}

static void decode_sketch(Reader *reader, bool is_sparse, Sketch *sketch) {
    if (is_sparse) {
        for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
            uint64_t item = reader_varint(reader);
            reader->has_failed |= item / MAX_RANK >= SKETCH_REGISTERS;
            sketch->ranks[item / MAX_RANK % SKETCH_REGISTERS] = item % MAX_RANK;
        }
        return;
    }
    reader_read(reader, sketch->ranks, SKETCH_REGISTERS);
    uint8_t all_ranks = 0;
    for (size_t i = 0; i < SKETCH_REGISTERS; i++) all_ranks |= sketch->ranks[i];
    reader->has_failed |= all_ranks >= MAX_RANK;
}

static void decode_bound(Reader *reader, Type type, Value *bound) {
    reader_read(reader, &bound->int128, sizeof(Int128));
    reader->has_failed |= !type_orders_by_bytes(type);
    reader->has_failed |= type_is_string(type) && !string_is_inline(&bound->string);
}

void segment_summary_decode(Reader *reader, Type type, SegmentSummary *summary) {
    uint64_t row_count = reader_varint(reader), null_count = reader_varint(reader);
    reader->has_failed |=
        row_count == 0 || row_count > ROW_GROUP_MAX_ROWS || null_count > row_count;
    *summary = (SegmentSummary){(uint32_t)row_count, (uint32_t)null_count, reader_varint(reader)};
    uint64_t flags = reader_varint(reader);
    summary->has_bounds = flags & SUMMARY_HAS_BOUNDS;
    summary->is_sorted = flags & SUMMARY_IS_SORTED;
    if (summary->has_bounds) {
        decode_bound(reader, type, &summary->minimum);
        decode_bound(reader, type, &summary->maximum);
    }
    decode_sketch(reader, flags & SUMMARY_HAS_SPARSE_SKETCH, &summary->sketch);
}
