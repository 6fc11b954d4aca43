// data/bulk.h: finds batches of large values, which must be worked on a few rows at a time.
// Rows can share one value, so no memory limit bounds the time that a whole batch may take.
#pragma once

#include "data/vector.h"

// How many of the rows can be read between two looks for an interrupt. It is judged by a sample,
// and is at least one.
uint32_t vectors_rows_at_once(const Vector *vectors, uint32_t vector_count, uint32_t row_count);
