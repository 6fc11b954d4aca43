// Order statistics, against a full sort.
#include "data/order_statistics.h"

#include <stdlib.h>

#include "base/random.h"
#include "support/unit.h"

enum { MOST_KEYS = 20000, MOST_WANTED = 40 };

static int compare_keys(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static uint64_t draw_key(Random *random, uint32_t shape, size_t index) {
    switch (shape) {
    case 0: return random_next(random);
    case 1: return UINT64_MAX - random_below(random, 5);
    case 2: return random_next(random) >> random_below(random, 64); // Skewed at every level.
    case 3: return index == 0 ? UINT64_MAX : random_below(random, 3000);
    case 4: return index * 3;
    default: return 7;
    }
}

static void each_place_has_the_key_that_sorting_gives(void **state) {
    Fixture *fixture = *state;
    static uint64_t keys[MOST_KEYS], sorted[MOST_KEYS];
    Random random = {1};
    for (uint32_t trial = 0; trial < 600; trial++) {
        size_t count = 1 + (random_below(&random, MOST_KEYS) >> random_below(&random, 14));
        size_t wanted_count = 2 + random_below(&random, MOST_WANTED - 1);
        for (size_t i = 0; i < count; i++) keys[i] = sorted[i] = draw_key(&random, trial % 6, i);
        qsort(sorted, count, sizeof *sorted, compare_keys);
        OrderStatistic wanted[MOST_WANTED] = {{count - 1}, {0}};
        for (size_t i = 2; i < wanted_count; i++) wanted[i].place = random_below(&random, count);
        ASSERT_OK(fixture,
                  order_statistics_find(&fixture->arena, keys, count, wanted, wanted_count));
        for (size_t i = 0; i < wanted_count; i++)
            assert_int_equal(wanted[i].key, sorted[wanted[i].place]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(each_place_has_the_key_that_sorting_gives)};
    return UNIT_RUN(tests);
}
