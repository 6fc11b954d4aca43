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

uint32_t generator_pick(Generator *generator, uint32_t count);
#define ONE_OF(generator, ...)                      \
    ((const char *[]){__VA_ARGS__})[generator_pick( \
        generator, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

typedef struct {
    const char *schema;
    void (*query)(Generator *generator, uint32_t depth);
    void (*write)(Generator *generator);
} Workload;
extern const Workload relational_workload, sequence_workload, star_workload;
