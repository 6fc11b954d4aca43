// view/update/results.h: the weighted rows that the update plan of a table of rows yields.
#pragma once

#include "view/update/update.h"

static inline const int64_t *hashes_of(const Batch *results) {
    return results->columns[results->column_count - 2].values;
}
static inline int64_t *weights_of(const Batch *results) {
    return results->columns[results->column_count - 1].values;
}

// Compares their first columns, bit for bit.
bool rows_are_same(const Batch *a, Row a_row, const Batch *b, Row b_row, uint32_t column_count);

// Copies the rows whose weights have this sign into batches of `capacity` rows.
Status results_pack(Arena *arena, BatchList results, int sign, uint32_t capacity,
                    BatchList *packed);
