// expression/truths.h: arrays with a byte for each row, which is zero or one.
#pragma once

#include "data/vector.h"

// One where the boolean vector is `wanted`, and zero where it is the opposite or NULL.
Status truths_of(Arena *scratch, const Vector *vector, uint32_t count, bool wanted,
                 uint8_t **truths);
// One where the vector, of any type, is NULL.
Status truths_of_nulls(Arena *scratch, const Vector *vector, uint32_t count, uint8_t **truths);
Status truths_negate(Arena *scratch, const uint8_t *truths, uint32_t count, uint8_t **opposites);
void truths_intersect(uint8_t *restrict truths, const uint8_t *restrict others, uint32_t count);
void truths_unite(uint8_t *restrict truths, const uint8_t *restrict others, uint32_t count);
uint32_t truths_count(const uint8_t *truths, uint32_t count);
// Lists the rows that are one. `rows` has room for `count` plus 16.
uint32_t truths_list(CpuLevel level, const uint8_t *truths, uint32_t count, Row *rows);
