#include "storage/column/key_set.h"

#include <stdlib.h>

#include "support/columns.h"

static int compare_values(const void *a, const void *b, void *type) {
    return data_compare(*(Type *)type, a, b);
}

// The distinct values of the first rows, in order.
static ValueList sorted_members(Fixture *fixture, const Vector *keys, uint32_t count) {
    ValueList all = {0}, distinct = {0};
    Type type = keys->type;
    for (Row row = 0; row < count; row++) {
        if (!vector_is_null(keys, row))
            ASSERT_OK(fixture, LIST_APPEND(&fixture->arena, &all, vector_get(keys, row)));
    }
    if (all.count > 0) qsort_r(all.items, all.count, sizeof(Value), compare_values, &type);
    LIST_EACH (value, all) {
        if (value == all.items || data_compare(type, value - 1, value) != 0)
            ASSERT_OK(fixture, LIST_APPEND(&fixture->arena, &distinct, *value));
    }
    return distinct;
}

static bool is_member(ValueList members, Type type, Value value) {
    uint32_t low = 0, high = value.is_null ? 0 : members.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        int order = data_compare(type, &members.items[middle], &value);
        if (order == 0) return true;
        if (order < 0) low = middle + 1;
        if (order > 0) high = middle;
    }
    return false;
}

static const KeySet *build_in_pieces(Fixture *fixture, Random *random, KeySetOptions options,
                                     const Vector *keys, uint32_t count) {
    KeySetBuilder *builder;
    const KeySet *set;
    ASSERT_OK(fixture, key_set_builder_create(&fixture->arena, options, &builder));
    for (uint32_t done = 0, size; done < count; done += size) {
        Row *rows;
        Vector piece;
        size = 1 + (uint32_t)random_below(random, count - done);
        ASSERT_OK(fixture, ARENA_TAKE(&fixture->arena, rows, size));
        for (Row i = 0; i < size; i++) rows[i] = done + i;
        ASSERT_OK(fixture, vector_select(&fixture->arena, keys, rows, size, &piece));
        uint32_t worker = (uint32_t)random_below(random, options.worker_count);
        ASSERT_OK(fixture, key_set_builder_add(builder, &fixture->context, worker, &piece, size));
    }
    ASSERT_OK(fixture, key_set_builder_finish(builder, &fixture->arena, &set));
    return set;
}

static void assert_selects(Fixture *fixture, const KeySet *set, ValueList members,
                           const Vector *keys, uint32_t count) {
    Row *rows;
    uint32_t passed = count, next = 0;
    ASSERT_OK(fixture, ARENA_TAKE(&fixture->arena, rows, count));
    for (Row row = 0; row < count; row++) rows[row] = row;
    ASSERT_OK(fixture, key_set_select(&fixture->arena, set, keys, rows, &passed));
    for (Row row = 0; row < count; row++) {
        bool has_passed = next < passed && rows[next] == row;
        bool should_pass = is_member(members, keys->type, vector_get(keys, row));
        if (should_pass || set->is_exact) assert_int_equal(has_passed, should_pass);
        next += has_passed;
    }
}

static void assert_lists(Fixture *fixture, const KeySet *set, ValueList members) {
    Vector listed;
    assert_int_equal(set->count, members.count);
    ASSERT_OK(fixture, key_set_list(&fixture->arena, set, &listed));
    assert_int_equal(sorted_members(fixture, &listed, members.count).count, members.count);
    for (Row row = 0; row < members.count; row++)
        assert_true(is_member(members, set->type, vector_get(&listed, row)));
}

static void sets_of_every_kind_pass_their_members(void **state) {
    Fixture *fixture = *state;
    uint32_t kinds_seen = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        Random random = {seed};
        arena_reset(&fixture->arena);
        fixture->context.cpu_level = random_cpu_level(&random);
        uint32_t count = random_row_count(&random) / 2 + 1;
        uint32_t added = (uint32_t)random_below(&random, count + 1);
        Vector keys = random_column(fixture, &random, random_column_type(&random), count);
        KeySetOptions options = {keys.type, 1 + seed % 3, seed % 2, seed % 5 ? 0 : 1e6};
        const KeySet *set = build_in_pieces(fixture, &random, options, &keys, added);
        ValueList members = sorted_members(fixture, &keys, added);
        kinds_seen |= 1U << set->kind;
        assert_true(set->is_exact || !options.must_be_exact);
        assert_selects(fixture, set, members, &keys, count);
        if (set->is_exact) assert_lists(fixture, set, members);
    }
    assert_int_equal(kinds_seen, 1 << KEY_SET_BITMAP | 1 << KEY_SET_HASH | 1 << KEY_SET_BLOOM);
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(sets_of_every_kind_pass_their_members)};
    return UNIT_RUN(tests);
}
