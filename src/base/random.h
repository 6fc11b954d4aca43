// base/random.h: a small seeded generator (SplitMix64), for sampling and tests. Not for secrets.
#pragma once

#include "base/common.h"

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_next(Random *random) {
    uint64_t mixed = random->state += UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ (mixed >> 31);
}

static inline uint64_t random_below(Random *random, uint64_t bound) {
    return (uint64_t)(((UInt128)random_next(random) * bound) >> 64);
}

static inline double random_fraction(Random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}
