// Arrays whose bytes come from a forged file.
#include "data/array.h"
#include "support/unit.h"

static void assert_stays_within(Type type, const String *bytes) {
    Array array = array_open(type, bytes);
    const char *end = string_data(bytes) + bytes->size;
    assert_true(array.count == 0 || array.bytes <= end);
    for (uint32_t i = 0; i < array.count; i++) {
        Value item = array_get(&array, i);
        assert_true(item.is_null || item.string.size <= (size_t)(end - array.bytes));
    }
}

static void no_damage_leads_past_the_bytes(void **state) {
    Fixture *fixture = *state;
    Type text = type_of(TYPE_TEXT), type = type_array_of(text);
    Value items[] = {{.string = string_of("first", 5)}, {.string = string_of("second", 6)}};
    String sound;
    ASSERT_OK(fixture, array_make(&fixture->arena, text, (ValueList){items, 2}, &sound));
    assert_true(array_is_sound(type, &sound));
    char bytes[64];
    for (uint32_t place = 0; place < sound.size; place++) {
        memcpy(bytes, string_data(&sound), sound.size);
        String cut = string_of(bytes, place);
        assert_true(place == 0 || !array_is_sound(type, &cut));
        assert_stays_within(type, &cut);
        bytes[place] ^= 0x40;
        String changed = string_of(bytes, sound.size);
        assert_stays_within(type, &changed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(no_damage_leads_past_the_bytes)};
    return UNIT_RUN(tests);
}
