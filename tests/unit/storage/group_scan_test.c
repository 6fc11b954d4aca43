// Holds scans of encoded columns against the evaluator, run on the plain values.
#include "storage/column/group_scan.h"

#include "support/columns.h"

enum { COLUMN_COUNT = 4 };

typedef struct {
    Fixture *fixture;
    Arena *arena;
    Random random;
    uint32_t row_count;
    Column columns[COLUMN_COUNT];
    Vector values[COLUMN_COUNT];
    SegmentSummary summaries[COLUMN_COUNT];
    ColumnSource sources[COLUMN_COUNT];
} Trial;

static uint32_t pick(Trial *trial, uint32_t bound) {
    return (uint32_t)random_below(&trial->random, bound);
}

// Columns 0 and 1 have one type, so that they can be compared. The last counts up, as row ids do.
static void make_columns(Trial *trial) {
    for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
        bool counts_up = i == COLUMN_COUNT - 1;
        Type type = i == 1 ? trial->columns[0].type : random_column_type(&trial->random);
        trial->columns[i] = (Column){i + 1, counts_up ? type_of(TYPE_BIGINT) : type, "column"};
        Vector *values = &trial->values[i];
        if (counts_up) {
            ASSERT_OK(trial->fixture, vector_allocate(trial->arena, type_of(TYPE_BIGINT),
                                                      trial->row_count, values));
            for (Row row = 0; row < trial->row_count; row++)
                ((int64_t *)values->values)[row] = 77 + row;
            trial->sources[i] = (ColumnSource){.constant = {.int128 = 77}, .counts_up = true};
            continue;
        }
        Segment *segment;
        size_t size;
        *values = random_column(trial->fixture, &trial->random, type, trial->row_count);
        ASSERT_OK(trial->fixture, segment_seal(trial->arena, values, trial->row_count, &segment,
                                               &size, &trial->summaries[i]));
        trial->sources[i] = (ColumnSource){&trial->summaries[i], segment, i + 1};
    }
}

// Most often a value of that column, and else one of its twin.
static const Expression *random_constant(Trial *trial, uint32_t column) {
    if (column < 2 && pick(trial, 5) == 0) column = 1 - column;
    Value value = vector_get(&trial->values[column], pick(trial, trial->row_count));
    return expression_constant(trial->arena, trial->columns[column].type, value);
}

static const Expression *random_pattern(Trial *trial) {
    static const char *const pieces[] = {"%", "%", "_", "a", "b", "ab", "cab", "ba ", "\xC3\xA9"};
    char pattern[32], *end = stpcpy(pattern, pick(trial, 3) ? "%" : "");
    for (uint32_t left = pick(trial, 5); left > 0; left--)
        end = stpcpy(end, pieces[pick(trial, COUNT_OF(pieces))]);
    stpcpy(end, pick(trial, 4) ? "%" : "");
    return expression_text(trial->arena, pattern);
}

static const Expression *random_condition(Trial *trial, uint32_t column, int depth) {
    Arena *arena = trial->arena;
    const Expression *operand = expression_column(arena, trial->columns[column]);
    Comparison comparison = (Comparison)pick(trial, COMPARE_DISTINCT + 1);
    if (operand->type.kind == TYPE_TEXT && pick(trial, 2)) {
        return expression_call(arena, pick(trial, 4) ? "~~" : "!~~",
                               EXPRESSIONS(operand, random_pattern(trial)));
    }
    switch (pick(trial, depth < 2 ? 8 : 6)) {
    case 0: return expression_is_null(arena, operand);
    case 1:
        return expression_in(arena, EXPRESSIONS(operand, random_constant(trial, column),
                                                random_constant(trial, column),
                                                random_constant(trial, column)));
    case 2:
        return expression_compare(arena, comparison, expression_column(arena, trial->columns[0]),
                                  expression_column(arena, trial->columns[1]));
    case 3: return expression_compare(arena, comparison, random_constant(trial, column), operand);
    case 6: return expression_not(arena, random_condition(trial, column, depth + 1));
    case 7:
        return expression_or(arena, EXPRESSIONS(random_condition(trial, column, depth + 1),
                                                random_condition(trial, column, depth + 1)));
    default: return expression_compare(arena, comparison, operand, random_constant(trial, column));
    }
}

static KeyFilter random_key_filter(Trial *trial) {
    KeyFilter filter = {pick(trial, COLUMN_COUNT)};
    const Vector *values = &trial->values[filter.column];
    Row rows[BATCH_ROWS];
    uint32_t count = pick(trial, 1U << pick(trial, 12));
    for (uint32_t i = 0; i < count; i++) rows[i] = pick(trial, trial->row_count);
    Vector keys;
    KeySetBuilder *builder;
    KeySetOptions options = {values->type, 1, true, pick(trial, 2) * 1e6};
    ASSERT_OK(trial->fixture, vector_select(trial->arena, values, rows, count, &keys));
    ASSERT_OK(trial->fixture, key_set_builder_create(trial->arena, options, &builder));
    ASSERT_OK(trial->fixture, key_set_builder_add(builder, trial->arena->context, 0, &keys, count));
    ASSERT_OK(trial->fixture, key_set_builder_finish(builder, trial->arena, &filter.keys));
    return filter;
}

static NumberList expected_rows(Trial *trial, const RowFilter *filter, KeyFilterList key_filters,
                                Row start, const uint64_t *visible) {
    NumberList expected = {0};
    for (Row first = start; first < trial->row_count; first += BATCH_ROWS) {
        Row listed[BATCH_ROWS], *passed;
        uint32_t count = 0;
        for (Row row = first; row < MIN(first + BATCH_ROWS, trial->row_count); row++) {
            if (validity_get(visible, row)) listed[count++] = row;
        }
        Vector columns[COLUMN_COUNT];
        for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
            ASSERT_OK(trial->fixture,
                      vector_gather(trial->arena, &trial->values[i], listed, count, &columns[i]));
        }
        ASSERT_OK(trial->fixture,
                  row_filter_select(filter, &(Evaluation){trial->arena}, key_filters,
                                    &(Batch){columns, COLUMN_COUNT, count}, &passed, &count));
        for (uint32_t i = 0; i < count; i++)
            ASSERT_OK(trial->fixture, LIST_APPEND(trial->arena, &expected, listed[passed[i]]));
    }
    return expected;
}

static void assert_yields(Trial *trial, GroupScanner *scanner, NumberList expected) {
    Arena scratch = {.context = trial->arena->context};
    uint32_t done = 0;
    for (Batch batch = {.row_count = 1}; batch.row_count > 0; done += batch.row_count) {
        const Row *offsets;
        ASSERT_OK(trial->fixture,
                  group_scanner_next(scanner, (ColumnCutoff){0}, &scratch, &batch, &offsets));
        assert_in_range(done + batch.row_count, 0, expected.count);
        for (Row row = 0; row < batch.row_count; row++) {
            assert_int_equal(offsets[row], expected.items[done + row]);
            uint32_t column = row % batch.column_count;
            Value actual = vector_get(&batch.columns[column], row);
            Value stored = vector_get(&trial->values[column], offsets[row]);
            assert_true(value_same(trial->columns[column].type, &actual, &stored));
        }
    }
    assert_int_equal(done, expected.count);
    arena_release(&scratch);
}

// Returns how many rows passed.
static uint32_t check_random_filter(Trial *trial) {
    Fixture *fixture = trial->fixture;
    ExpressionList conjuncts = {0};
    KeyFilterList key_filters = {0};
    for (uint32_t left = pick(trial, 4); left > 0; left--) {
        const Expression *condition = random_condition(trial, pick(trial, COLUMN_COUNT), 0);
        ASSERT_OK(fixture, ALLOCATED(condition));
        ASSERT_OK(fixture, LIST_APPEND(trial->arena, &conjuncts, condition));
    }
    while (pick(trial, 3) == 0)
        ASSERT_OK(fixture, LIST_APPEND(trial->arena, &key_filters, random_key_filter(trial)));
    uint64_t *visible = NULL;
    if (pick(trial, 3) == 0) {
        ASSERT_OK(fixture, ARENA_NEW(trial->arena, visible, bitmap_words(trial->row_count)));
        uint32_t rarity = 1U << pick(trial, 7);
        for (Row row = 0; row < trial->row_count; row++)
            bitmap_put(visible, row, !pick(trial, rarity));
    }
    Row start = pick(trial, 4) ? 0 : pick(trial, trial->row_count);
    const RowFilter *filter;
    GroupScanner *scanner;
    ASSERT_OK(fixture, row_filter_compile(trial->arena, (ColumnList){trial->columns, COLUMN_COUNT},
                                          COLUMN_COUNT, conjuncts, &filter));
    NumberList expected = expected_rows(trial, filter, key_filters, start, visible);
    ASSERT_OK(fixture, group_scanner_create(trial->arena, filter, NULL, key_filters, &scanner));
    if (expected.count > 0)
        assert_true(group_scanner_may_match(scanner, trial->sources, (ColumnCutoff){0}));
    ASSERT_OK(fixture,
              group_scanner_start(scanner, trial->sources, start, trial->row_count, visible));
    assert_yields(trial, scanner, expected);
    return expected.count;
}

static void scans_agree_with_the_evaluator(void **state) {
    enum { SEED_COUNT = 300, FILTER_COUNT = 20 };
    Fixture *fixture = *state;
    uint32_t with_rows = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Trial trial = {fixture, &fixture->arena, {seed}};
        trial.row_count = random_row_count(&trial.random);
        make_columns(&trial);
        for (int round = 0; round < FILTER_COUNT; round++) {
            ArenaMark mark = arena_mark(trial.arena);
            fixture->context.cpu_level = random_cpu_level(&trial.random);
            with_rows += check_random_filter(&trial) > 0;
            arena_rewind(trial.arena, mark);
        }
        for (uint32_t i = 0; i < COLUMN_COUNT; i++) memory_free(trial.sources[i].segment);
        arena_reset(trial.arena);
    }
    assert_true(with_rows > SEED_COUNT * FILTER_COUNT / 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(scans_agree_with_the_evaluator)};
    return UNIT_RUN(tests);
}
