#include "storage/column/segment.h"

#include "data/compare.h"
#include "support/columns.h"

typedef struct {
    Vector values;
    uint32_t count;
    Segment *segment;
    size_t size;
    SegmentSummary summary;
} Sealed;

static Sealed seal(Fixture *fixture, Vector values, uint32_t count) {
    Sealed sealed = {values, count};
    ASSERT_OK(fixture, segment_seal(&fixture->arena, &values, count, &sealed.segment, &sealed.size,
                                    &sealed.summary));
    return sealed;
}

static Sealed seal_random(Fixture *fixture, Random *random, uint32_t count) {
    arena_reset(&fixture->arena);
    fixture->context.cpu_level = random_cpu_level(random);
    return seal(fixture, random_column(fixture, random, random_column_type(random), count), count);
}

static void assert_fetches(Fixture *fixture, const Sealed *sealed, const Row *rows,
                           uint32_t count) {
    Type type = sealed->values.type;
    Vector fetched;
    ASSERT_OK(fixture,
              segment_fetch(&fixture->arena, sealed->segment, type, rows, count, &fetched));
    for (Row i = 0; i < count; i++) {
        Value expected = vector_get(&sealed->values, rows ? rows[i] : i);
        Value actual = vector_get(&fetched, i);
        assert_true(value_same(type, &expected, &actual));
    }
}

static void any_rows_read_back_unchanged(void **state) {
    Fixture *fixture = *state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        Random random = {seed};
        Sealed sealed = seal_random(fixture, &random,
                                    seed % 100 ? random_row_count(&random) : ROW_GROUP_MAX_ROWS);
        assert_true(
            segment_is_valid(sealed.segment, sealed.size, sealed.values.type, sealed.count));
        assert_fetches(fixture, &sealed, NULL, sealed.count);

        Row rows[3000];
        uint32_t count = 0, step = 1U << random_below(&random, 8);
        for (Row row = (Row)random_below(&random, sealed.count);
             row < sealed.count && count < COUNT_OF(rows);
             row += 1 + (Row)random_below(&random, step))
            rows[count++] = row;
        assert_fetches(fixture, &sealed, rows, count);
        for (uint32_t i = 0; i < count; i++) rows[i] = (Row)random_below(&random, sealed.count);
        assert_fetches(fixture, &sealed, rows, count);
        memory_free(sealed.segment);
    }
}

static void summaries_bound_the_values_and_survive_storing(void **state) {
    Fixture *fixture = *state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        Random random = {seed};
        Sealed sealed = seal_random(fixture, &random, random_row_count(&random));
        Type type = sealed.values.type;
        Buffer bytes = {.context = &fixture->context};
        segment_summary_encode(&bytes, &sealed.summary);
        SegmentSummary summary;
        Reader reader = reader_of((Text){bytes.data, bytes.size});
        segment_summary_decode(&reader, type, &summary);
        assert_false(reader.has_failed);
        assert_memory_equal(&summary.sketch, &sealed.summary.sketch, sizeof summary.sketch);

        uint32_t null_count = 0;
        for (Row row = 0; row < sealed.count; row++) {
            Value value = vector_get(&sealed.values, row);
            null_count += value.is_null;
            if (value.is_null || !summary.has_bounds) continue;
            if (summary.is_sorted && row > 0)
                assert_true(data_compare(type, vector_at(&sealed.values, row - 1), &value) <= 0);
            assert_true(data_compare(type, &summary.minimum, &value) <= 0);
            if (type_is_string(type) && !string_is_inline(&value.string))
                value.string = string_of(value.string.pointer, STRING_INLINE_SIZE);
            assert_true(data_compare(type, &value, &summary.maximum) <= 0);
        }
        assert_int_equal(summary.null_count, null_count);
        buffer_release(&bytes);
        memory_free(sealed.segment);
    }
}

static void integers_take_their_bits_and_are_counted(void **state) {
    enum { COUNT = 100000, DISTINCT = 4096 };
    Fixture *fixture = *state;
    Random random = {1};
    Vector values;
    ASSERT_OK(fixture, vector_allocate(&fixture->arena, type_of(TYPE_BIGINT), COUNT, &values));
    for (Row row = 0; row < COUNT; row++)
        ((int64_t *)values.values)[row] = 1000 * (5000 + (int64_t)random_below(&random, DISTINCT));
    Sealed sealed = seal(fixture, values, COUNT);
    assert_in_range(sealed.size, COUNT * 12 / 8, COUNT * 12 / 8 + 2048);
    assert_in_range(sketch_estimate(&sealed.summary.sketch), DISTINCT * 0.85, DISTINCT * 1.15);
    memory_free(sealed.segment);
}

// Under a sanitizer, this also shows that what passes the check is read within its bounds.
static void damaged_segments_are_refused_or_readable(void **state) {
    Fixture *fixture = *state;
    uint32_t refused_count = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        Random random = {seed};
        Sealed sealed = seal_random(fixture, &random, 1 + (uint32_t)random_below(&random, 1500));
        Type type = sealed.values.type;
        assert_false(segment_is_valid(sealed.segment, sealed.size / 2, type, sealed.count));
        for (int round = 0; round < 20; round++) {
            size_t reach = round % 2 ? sealed.size : MIN(sealed.size, 96);
            uint8_t *byte = (uint8_t *)sealed.segment + random_below(&random, reach), kept = *byte;
            *byte = (uint8_t)random_next(&random);
            Vector fetched;
            if (segment_is_valid(sealed.segment, sealed.size, type, sealed.count)) {
                ASSERT_OK(fixture, segment_fetch(&fixture->arena, sealed.segment, type, NULL,
                                                 sealed.count, &fetched));
            } else {
                refused_count++;
            }
            *byte = kept;
        }
        memory_free(sealed.segment);
    }
    assert_true(refused_count > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(any_rows_read_back_unchanged),
        UNIT_TEST(summaries_bound_the_values_and_survive_storing),
        UNIT_TEST(integers_take_their_bits_and_are_counted),
        UNIT_TEST(damaged_segments_are_refused_or_readable),
    };
    return UNIT_RUN(tests);
}
