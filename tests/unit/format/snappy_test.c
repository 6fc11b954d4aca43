// Our decoder against the library, on what the library wrote and on damaged copies of it.
#include <snappy-c.h>
#include <stdlib.h>

#include "base/random.h"
#include "format/parquet/snappy_decoder.h"
#include "support/unit.h"

// Runs of noise, and repeats from near and far.
static void fill(Random *random, char *data, size_t size) {
    for (size_t at = 0; at < size;) {
        size_t length = 1 + random_below(random, random_below(random, 4) ? 9 : 400);
        size_t distance = random_below(random, random_below(random, 2) ? 12 : at + 1);
        for (; length > 0 && at < size; length--, at++)
            data[at] = (char)(distance > 0 && distance <= at ? (uint64_t)data[at - distance]
                                                             : random_next(random));
    }
}

static void compare(const char *packed, size_t packed_size, size_t size) {
    char *source = malloc(packed_size), *ours = malloc(size), *theirs = malloc(size);
    size_t their_size = size;
    memcpy(source, packed, packed_size);
    bool is_sound = snappy_uncompress(source, packed_size, theirs, &their_size) == SNAPPY_OK &&
                    their_size == size;
    assert_int_equal(snappy_decode((Text){source, packed_size}, ours, size), is_sound);
    if (is_sound) assert_memory_equal(ours, theirs, size);
    free(source);
    free(ours);
    free(theirs);
}

static void it_accepts_and_refuses_what_the_library_does(void **state) {
    enum { LARGEST = 20000 };
    static char data[LARGEST], packed[2 * LARGEST];
    Random random = {1};
    for (int round = 0; round < 400; round++) {
        size_t size = 1 + random_below(&random, round % 2 ? 100 : LARGEST),
               packed_size = sizeof packed;
        fill(&random, data, size);
        assert_int_equal(snappy_compress(data, size, packed, &packed_size), SNAPPY_OK);
        for (int damage = 0; damage < 8; damage++) {
            compare(packed, packed_size, size);
            compare(packed, 1 + random_below(&random, packed_size), size);
            packed[random_below(&random, packed_size)] = (char)random_next(&random);
        }
    }
}

static void it_reads_a_copy_with_a_four_byte_distance(void **state) {
    char out[6];
    assert_true(snappy_decode((Text){"\x06\x04"
                                     "ab"
                                     "\x0F\x02\x00\x00\x00",
                                     9},
                              out, sizeof out));
    assert_memory_equal(out, "ababab", sizeof out);
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(it_accepts_and_refuses_what_the_library_does),
                                       UNIT_TEST(it_reads_a_copy_with_a_four_byte_distance)};
    return UNIT_RUN(tests);
}
