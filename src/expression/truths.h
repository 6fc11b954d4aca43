// expression/truths.h: arrays with a byte for each row, which is zero or one.
#pragma once

#include "data/vector.h"

// One where the boolean vector is `wanted`, and zero where it is the opposite or NULL.
Status truths_of(Arena *scratch, const Vector *vector, uint32_t count, bool wanted,
                 uint8_t **truths);
uint32_t truths_count(const uint8_t *truths, uint32_t count);
// Lists the rows that are one. `rows` has room for `count` plus 16.
uint32_t truths_list(CpuLevel level, const uint8_t *truths, uint32_t count, Row *rows);
