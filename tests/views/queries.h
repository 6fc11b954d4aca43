// views/queries.h: random deterministic queries and writes. Every relation has the integer columns
// a, b and c, with few values and some NULLs, so that rows meet, repeat and tie.
#pragma once

#include "base/buffer.h"
#include "base/random.h"

typedef struct {
    Random random;
    Buffer *sql;
    uint32_t view_count; // The views v0, v1, ... that a query may read.
    uint32_t alias_count;
} Generator;

extern const char fuzz_schema[];

uint32_t generator_pick(Generator *generator, uint32_t count);
void generate_query(Generator *generator, uint32_t depth);
void generate_write(Generator *generator);
