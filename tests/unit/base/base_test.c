#include "base/buffer.h"
#include "base/list.h"
#include "base/thread_pool.h"
#include "support/unit.h"

static void count_cleanup(void *count) { ++*(int *)count; }

static void rewinding_runs_only_the_later_cleanups(void **state) {
    Fixture *fixture = *state;
    Arena arena = {&fixture->context};
    int earlier = 0, later = 0;
    ASSERT_OK(fixture, arena_defer(&arena, count_cleanup, &earlier));
    ArenaMark mark = arena_mark(&arena);
    assert_non_null(arena_allocate(&arena, 1 << 20, 1));
    ASSERT_OK(fixture, arena_defer(&arena, count_cleanup, &later));
    arena_rewind(&arena, mark);
    assert_int_equal(earlier, 0);
    assert_int_equal(later, 1);
    arena_release(&arena);
    assert_int_equal(earlier, 1);
}

static void the_memory_limit_is_an_error(void **state) {
    Fixture *fixture = *state;
    Memory *memory = fixture->context.memory;
    memory_set_limit(memory, memory_used(memory) + (1 << 20));
    assert_null(arena_allocate(&fixture->arena, 2 << 20, 1));
    assert_string_equal(fixture->error.state, SQLSTATE_OUT_OF_MEMORY);
    assert_null(arena_allocate(&fixture->arena, SIZE_MAX / 2, 4));
    assert_non_null(arena_allocate(&fixture->arena, 100, 1));
}

static void copies_of_a_list_grow_apart(void **state) {
    Fixture *fixture = *state;
    NumberList first = {0};
    ASSERT_OK(fixture, LIST_APPEND(&fixture->arena, &first, 1));
    NumberList second = first;
    ASSERT_OK(fixture, LIST_APPEND(&fixture->arena, &first, 2));
    ASSERT_OK(fixture, LIST_APPEND(&fixture->arena, &second, 3));
    assert_int_equal(first.items[1], 2);
    assert_int_equal(second.items[0], 1);
    assert_int_equal(second.items[1], 3);
}

static void a_reader_notices_a_cut_varint(void **state) {
    Fixture *fixture = *state;
    Buffer buffer = {&fixture->context};
    buffer_append_varint(&buffer, UINT64_MAX);
    Reader whole = reader_of(buffer_text(&buffer)),
           cut = reader_of((Text){buffer.data, buffer.size - 1});
    assert_true(reader_varint(&whole) == UINT64_MAX && !whole.has_failed);
    (void)reader_varint(&cut);
    assert_true(cut.has_failed);
    buffer_release(&buffer);
}

static void utf8_ends_at_the_first_fault(void **state) {
    assert_int_equal(text_valid_utf8_prefix(text_of("a\xC3\xA9\xE2\x82\xAC")), 6);
    assert_int_equal(text_valid_utf8_prefix(text_of("a\xC0\xAF")), 1);      // Overlong.
    assert_int_equal(text_valid_utf8_prefix(text_of("ab\xED\xA0\x80")), 2); // A surrogate.
    assert_int_equal(text_valid_utf8_prefix(text_of("abc\xE2\x82")), 3);
}

static Status add_item(Context *context, uint32_t worker, size_t item, void *sum) {
    atomic_fetch_add((atomic_size_t *)sum, item);
    return item == 5000 ? error_set(context->error, SQLSTATE_DIVISION_BY_ZERO, "item %zu", item)
                        : STATUS_OK;
}

static void a_pool_runs_each_item_and_reports_a_failure(void **state) {
    Fixture *fixture = *state;
    Context context = fixture->context;
    atomic_size_t sum = 0;
    context.thread_count = 4;
    ASSERT_OK(fixture, thread_pool_create(&context, &context.pool));
    ASSERT_OK(fixture, thread_pool_each(&context, 1000, add_item, &sum));
    assert_int_equal(sum, 499500);
    ASSERT_FAILS(fixture, thread_pool_each(&context, 10000, add_item, &sum),
                 SQLSTATE_DIVISION_BY_ZERO);
    assert_string_equal(fixture->error.message, "item 5000");
    thread_pool_destroy(context.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(rewinding_runs_only_the_later_cleanups),
        UNIT_TEST(the_memory_limit_is_an_error),
        UNIT_TEST(copies_of_a_list_grow_apart),
        UNIT_TEST(a_reader_notices_a_cut_varint),
        UNIT_TEST(utf8_ends_at_the_first_fault),
        UNIT_TEST(a_pool_runs_each_item_and_reports_a_failure),
    };
    return UNIT_RUN(tests);
}
