// Index keys order as their values do, and give back those that they hold exactly.
#include <math.h>

#include "base/random.h"
#include "storage/row/key.h"
#include "storage/tree/node.h"
#include "support/unit.h"

// Lengths matter most, so numbers are drawn near every power of two, and strings from few bytes.
static Value draw_value(Arena *arena, Random *random, Type type) {
    if (random_below(random, 20) == 0) return value_null();
    if (type_is_string(type)) {
        static const char bytes[] = {0, 1, 2, 'a', (char)0xFE, (char)0xFF};
        size_t size = random_below(random, 8) ? random_below(random, 4) : random_below(random, 300);
        char *text = arena_take(arena, size);
        for (size_t i = 0; i < size; i++) text[i] = bytes[random_below(random, sizeof bytes)];
        return (Value){.string = string_of(text, size)};
    }
    if (type.kind == TYPE_DOUBLE) {
        static const double numbers[] = {-INFINITY, -1.5, -0.0, 0.0, 1e-300, 2, INFINITY, NAN};
        return (Value){.float64 = numbers[random_below(random, COUNT_OF(numbers))]};
    }
    UInt128 number =
        ((UInt128)1 << random_below(random, type_width(type) * 8)) + random_below(random, 5) - 2;
    if (random_below(random, 4) == 0) number = random_below(random, 260);
    return value_from_integer(type, (Int128)(random_below(random, 2) ? number : ~number));
}

static int sign(int number) { return (number > 0) - (number < 0); }

static void check_pair(Fixture *fixture, Type type, const Value values[2], Direction direction) {
    KeyBuffer keys[2];
    for (int i = 0; i < 2; i++) {
        Vector vector = vector_constant(type, &values[i]), decoded;
        key_initialize(&keys[i]);
        ASSERT_OK(fixture, key_append(&keys[i], &fixture->context, &vector, 0, direction));
        assert_int_not_equal((uint8_t)keys[i].data[0], KEY_AFTER_ALL);
        if (!key_is_decodable(type)) continue;
        Text bytes = key_text(&keys[i]);
        ASSERT_OK(fixture, vector_allocate(&fixture->arena, type, 1, &decoded));
        ASSERT_OK(fixture, key_decode(&fixture->arena, &bytes, direction, &decoded, 1, 0));
        Value value = vector_get(&decoded, 0);
        assert_true(bytes.size == 0 && value_same(type, &value, &values[i]));
    }
    // Only the common length is compared, so a key that began with another would fail.
    int order = memcmp(keys[0].data, keys[1].data, MIN(keys[0].size, keys[1].size));
    assert_int_equal(sign(order), sign(value_compare(type, &values[0], &values[1], direction)));
    key_release(&keys[0]);
    key_release(&keys[1]);
}

static void keys_keep_order_and_value(void **state) {
    Fixture *fixture = *state;
    Type types[] = {type_of(TYPE_SMALLINT), type_of(TYPE_INTEGER), type_of(TYPE_BIGINT),
                    type_of(TYPE_UUID),     type_of(TYPE_BYTEA),   type_of(TYPE_DOUBLE)};
    Random random = {1};
    for (size_t round = 0; round < 200000; round++) {
        Type type = types[round % COUNT_OF(types)];
        Value values[2];
        for (int i = 0; i < 2; i++) values[i] = draw_value(&fixture->arena, &random, type);
        check_pair(fixture, type, values,
                   (Direction){random_below(&random, 2), random_below(&random, 2)});
        arena_reset(&fixture->arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(keys_keep_order_and_value)};
    return UNIT_RUN(tests);
}
