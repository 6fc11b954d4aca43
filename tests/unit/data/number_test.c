// Numbers against the C library and against wider arithmetic, on random values.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "data/floating.h"
#include "data/numeric.h"
#include "function/aggregate/accumulator.h"
#include "function/divider.h"
#include "support/unit.h"

enum { ROUNDS = 50000 };

// Half are short decimals, which lie next to the ties that rounding must get right.
static double random_double(Random *random) {
    if (random_next(random) & 1)
        return (double)(random_below(random, 100000000) + 1) /
               pow(10, (double)random_below(random, 12));
    return ldexp(1 + random_fraction(random), (int)random_below(random, 160) - 80);
}

static void doubles_print_and_round_as_the_library_does(void **state) {
    Fixture *fixture = *state;
    Random random = {1};
    for (int i = 0; i < ROUNDS; i++) {
        double number = random_double(&random), parsed;
        char text[64];
        size_t size = double_format(number, text);
        text[size] = '\0';
        ASSERT_OK(fixture, double_parse(&fixture->error, (Text){text, size}, &parsed));
        assert_true(parsed == number && strtod(text, NULL) == number);

        int digit_count = i % 2 ? 15 : 6;
        DecimalDigits rounded = double_round_to_digits(number, digit_count);
        (void)snprintf(text, sizeof text, "%.*e", digit_count - 1, number);
        assert_true(double_from_decimal(rounded.digits, rounded.exponent) == strtod(text, NULL));
    }
}

static void numerics_read_back_as_they_print(void **state) {
    Fixture *fixture = *state;
    Random random = {3};
    for (uint32_t i = 0; i < ROUNDS; i++) {
        uint32_t count = 1 + i % NUMERIC_MAX_DIGITS;
        uint32_t scale = (uint32_t)random_below(&random, NUMERIC_MAX_DIGITS + 1);
        UInt128 bits = (UInt128)random_next(&random) << 64 | random_next(&random);
        Int128 least = powers_of_ten[count - 1], parsed;
        Int128 number = i % 3 == 0   ? least
                        : i % 3 == 1 ? 1 - 10 * least
                                     : least + (Int128)(bits % (UInt128)(9 * least));
        char text[NUMERIC_TEXT_SIZE];
        assert_int_equal(numeric_count_digits(number), count);
        size_t size = numeric_format(number, scale, false, text);
        assert_int_equal(size, (number < 0) + MAX(count, scale + 1) + (scale > 0));
        Type type = type_numeric(NUMERIC_MAX_DIGITS, scale);
        ASSERT_OK(fixture,
                  numeric_parse(&fixture->error, type, (Text){text, size}, false, &parsed));
        assert_true(parsed == number);
    }
}

static void a_divider_divides(void **state) {
    Random random = {2};
    for (int i = 0; i < ROUNDS; i++) {
        int64_t number =
            i == 0 ? INT64_MIN : (int64_t)random_next(&random) >> random_below(&random, 64);
        int64_t divisor = (int64_t)(random_next(&random) >> (2 + random_below(&random, 62))) + 1;
        assert_int_equal(divider_divide(divider_of(divisor), number, 0), number / divisor);
    }
}

static void add(Fixture *fixture, Accumulator *sum, double number) {
    uint64_t limbs[2];
    ASSERT_OK(fixture, accumulator_add(&fixture->arena, sum, term_of_double(number, limbs)));
}

// The terms go into one sum and their opposites, in reverse, into another. One number is left.
static void exact_sums_cancel(void **state) {
    Fixture *fixture = *state;
    Random random = {3};
    for (int round = 0; round < ROUNDS / 50; round++) {
        Accumulator sum = {0}, opposite = {0};
        double numbers[20];
        int range = round % 2 ? 2090 : 130;
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            numbers[i] = ldexp(random_fraction(&random) - 0.5,
                               (int)random_below(&random, range) - range / 2 - 25);
            add(fixture, &sum, numbers[i]);
        }
        for (size_t i = COUNT_OF(numbers) - 1; i > 0; i--) add(fixture, &opposite, -numbers[i]);
        Term total;
        ASSERT_OK(fixture, accumulator_merge(&fixture->arena, &sum, &opposite));
        ASSERT_OK(fixture, accumulator_total(&fixture->arena, &sum, &total));
        assert_true(term_to_long_double(total) == numbers[0]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(doubles_print_and_round_as_the_library_does),
                                       UNIT_TEST(numerics_read_back_as_they_print),
                                       UNIT_TEST(a_divider_divides), UNIT_TEST(exact_sums_cancel)};
    return UNIT_RUN(tests);
}
