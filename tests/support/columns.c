#include "support/columns.h"

#include <math.h>

typedef enum { SPREAD, RISING, COUNTING, RUNS, SHAPE_COUNT } Shape;

typedef struct {
    Shape shape;
    uint64_t base, mask, factor;
} Numbers;

Type random_column_type(Random *random) {
    const Type types[] = {
        type_of(TYPE_BOOLEAN), type_of(TYPE_SMALLINT), type_of(TYPE_INTEGER), type_of(TYPE_INTEGER),
        type_of(TYPE_BIGINT),  type_of(TYPE_BIGINT),   type_of(TYPE_REAL),    type_of(TYPE_DOUBLE),
        type_of(TYPE_UUID),    type_of(TYPE_INTERVAL), type_of(TYPE_TEXT),    type_of(TYPE_TEXT),
        type_of(TYPE_TEXT),    type_of(TYPE_BYTEA),
    };
    return types[random_below(random, COUNT_OF(types))];
}

uint32_t random_row_count(Random *random) {
    static const uint32_t ends[] = {2, 9, 64, 300, 1024, 2048, 5000, 16384, 20000};
    return ends[random_below(random, COUNT_OF(ends))] + (uint32_t)random_below(random, 3) - 1;
}

CpuLevel random_cpu_level(Random *random) {
    return (CpuLevel)random_below(random, cpu_detect_level() + 1);
}

static Numbers random_numbers(Random *random) {
    const uint64_t bases[] = {0, 1, (uint64_t)-100, random_next(random), INT64_MAX, INT32_MAX};
    uint64_t width = random_below(random, random_below(random, 2) ? 14 : 65);
    return (Numbers){(Shape)random_below(random, SHAPE_COUNT),
                     bases[random_below(random, COUNT_OF(bases))],
                     width ? UINT64_MAX >> (64 - width) : 0, random_below(random, 4) ? 1 : 100};
}

static uint64_t next_number(Random *random, const Numbers *numbers, Row row) {
    uint64_t noise = random_next(random) & numbers->mask;
    const uint64_t offsets[] = {
        [SPREAD] = noise,
        [RISING] = (uint64_t)row * 3 + noise % 16,
        [COUNTING] = row,
        [RUNS] = random_next(&(Random){row / 700}) & numbers->mask,
    };
    return (numbers->base + offsets[numbers->shape]) * numbers->factor;
}

// The same number always gives the same text, of few letters, so that patterns often match.
static String string_for(Fixture *fixture, uint64_t number, bool is_binary, uint32_t most_words) {
    static const char *const words[] = {"a",   "b",   "ab",       "abab",
                                        "ba ", "cab", "\xC3\xA9", "abcabcabc"};
    Random random = {number};
    char *text = arena_take(&fixture->arena, (size_t)most_words * 9 + 1);
    assert_non_null(text);
    char *end = text;
    for (uint64_t left = random_below(&random, most_words + 1); left > 0; left--) {
        if (is_binary) {
            *end++ = (char)random_next(&random);
        } else {
            end = stpcpy(end, words[random_below(&random, COUNT_OF(words))]);
        }
    }
    return string_of(text, (size_t)(end - text));
}

static double float_for(Random *random, uint64_t number, bool has_oddities) {
    static const double oddities[] = {NAN, INFINITY, -INFINITY, -0.0, 1e-30};
    if (has_oddities && random_below(random, 50) == 0)
        return oddities[random_below(random, COUNT_OF(oddities))];
    return (double)(int64_t)number / 100;
}

Vector random_column(Fixture *fixture, Random *random, Type type, uint32_t count) {
    static const double null_shares[] = {0, 0, 0, 0, 0.01, 0.3, 0.3, 0.95, 1};
    double null_share = null_shares[random_below(random, COUNT_OF(null_shares))];
    Numbers numbers = random_numbers(random);
    bool is_odd = random_below(random, 3) == 0;
    uint32_t most_words = 2 + (uint32_t)random_below(random, 24);
    Vector column;
    ASSERT_OK(fixture, vector_allocate(&fixture->arena, type, count, &column));
    for (Row row = 0; row < count; row++) {
        uint64_t number = next_number(random, &numbers, row);
        Value value = {.int128 = (Int128)(int64_t)number * (is_odd ? INT64_MAX : 1)};
        if (type.kind == TYPE_BOOLEAN) value.boolean = number & 1;
        if (type.kind == TYPE_REAL) value.float32 = (float)float_for(random, number, is_odd);
        if (type.kind == TYPE_DOUBLE) value.float64 = float_for(random, number, is_odd);
        if (type_is_string(type))
            value.string = string_for(fixture, number, type.kind == TYPE_BYTEA, most_words);
        ASSERT_OK(fixture, vector_set(&fixture->arena, &column, count, row, &value));
        if (random_fraction(random) < null_share)
            ASSERT_OK(fixture, vector_set_null(&fixture->arena, &column, count, row));
    }
    return column;
}
