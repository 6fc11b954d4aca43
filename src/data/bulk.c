#include "data/bulk.h"

enum { SAMPLE_COUNT = 8, BYTES_AT_ONCE = 32 << 20 };

uint32_t vectors_rows_at_once(const Vector *vectors, uint32_t vector_count, uint32_t row_count) {
    uint64_t sampled_size = 0;
    for (const Vector *vector = vectors; vector < vectors + vector_count; vector++) {
        if (!type_is_string(vector->type)) continue;
        for (uint32_t i = 0; i < SAMPLE_COUNT; i++) {
            // The odd step keeps the sample from falling in step with rows that alternate.
            Row row = MIN(i * (row_count / SAMPLE_COUNT | 1), row_count - 1);
            sampled_size += ((const String *)vector->values)[vector_slot(vector, row)].size;
        }
    }
    uint64_t row_size = sampled_size / SAMPLE_COUNT;
    if (LIKELY(row_size * row_count <= BYTES_AT_ONCE)) return row_count;
    return (uint32_t)MAX(BYTES_AT_ONCE / row_size, 1);
}
