// data/order_statistics.h: the keys that a sort would put at some places, found without sorting.
// It takes a few passes over the keys whatever their order, and leaves them as they are.
#pragma once

#include "base/arena.h"

typedef struct {
    size_t place; // From zero, and less than the count of keys.
    uint64_t key; // The answer.
} OrderStatistic;

// The wanted places may come in any order, and may repeat.
Status order_statistics_find(Arena *scratch, const uint64_t *keys, size_t count,
                             OrderStatistic *wanted, size_t wanted_count);
