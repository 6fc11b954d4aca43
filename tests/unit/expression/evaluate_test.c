// Random expressions over random batches. A batch must give what its rows give one at a time, in
// every shape and at every CPU level, so the fast kernels are held against the row kernels.
#include "expression/evaluate.h"

#include "base/random.h"
#include "data/text_form.h"
#include "support/unit.h"

enum { ROUNDS = 3000, MOST_ROWS = 150, SLOT_COUNT = 24, MOST_SAMPLES = 9, COLUMNS_PER_TYPE = 2 };

#define LONG_TEXT \
    "a long line of special words, with the requests that are near to its very end: abc"

// The first four samples of each type raise no error in most calls.
static const struct {
    const char *type;
    int32_t modifiers[2];
    const char *samples[MOST_SAMPLES];
} domains[] = {
    {"bool", {0}, {"t", "f", "t", "f"}},
    {"int2", {0}, {"1", "2", "3", "7", "0", "-1", "32767", "-32768"}},
    {"int4", {0}, {"1", "2", "4", "1000", "0", "-1", "-7", "2147483647", "-2147483648"}},
    {"int8",
     {0},
     {"1", "3", "2", "5000000000", "0", "-1", "9223372036854775807", "-9223372036854775808"}},
    {"float8", {0}, {"2.5", "-0.125", "3", "0.1", "0", "nan", "-inf", "1e308", "1.005"}},
    {"float4", {0}, {"1.5", "-2", "3", "0.1", "-0", "nan", "inf"}},
    {"numeric",
     {15, 2},
     {"1", "-0.07", "3", "901.55", "0", "9999999999999.99", "-9999999999999.99"}},
    {"numeric", {4, 3}, {"1", "-0.075", "3", "9.999", "0"}},
    {"numeric",
     {38, 4},
     {"1", "-0.07", "3", "123456.789", "0", "1e15", "-922337203685477.5808", "9e33"}},
    {"date",
     {0},
     {"1995-03-15", "2000-02-29", "1969-12-31", "0044-03-15 BC", "infinity", "5000000-01-01"}},
    {"timestamp",
     {0},
     {"1995-03-15", "2000-02-29 12:00", "1969-12-31 23:59", "1900-01-01", "-infinity"}},
    {"interval", {0}, {"1 day", "24 hours", "1 mon", "-3 years"}},
    {"text",
     {0},
     {"abc", "abcdefghijklm", "abcdefghijklz", LONG_TEXT, "", "é", "aéc", "12", "year"}},
};
enum { TYPE_COUNT = COUNT_OF(domains), COLUMN_COUNT = TYPE_COUNT * COLUMNS_PER_TYPE };

typedef struct {
    Fixture *fixture;
    Arena *arena;
    Random random;
    Column columns[COLUMN_COUNT];
    bool is_tame;
} Maker;

static uint32_t pick(Maker *maker, size_t bound) {
    return (uint32_t)random_below(&maker->random, bound);
}
#define PICK(maker, array) (array)[pick(maker, COUNT_OF(array))]

static Value make_value(Maker *maker, uint32_t column, bool may_be_null) {
    const char *const *samples = domains[column % TYPE_COUNT].samples;
    const char *sample = samples[pick(maker, maker->is_tame ? 4 : MOST_SAMPLES)];
    Value value = {.is_null = may_be_null && pick(maker, 5) == 0};
    if (!value.is_null)
        ASSERT_OK(maker->fixture, text_form_parse(maker->arena, maker->columns[column].type,
                                                  text_of(sample ? sample : samples[0]), &value));
    return value;
}

static Vector make_vector(Maker *maker, uint32_t column, uint32_t row_count) {
    static const VectorShape shapes[] = {VECTOR_FLAT,       VECTOR_FLAT,       VECTOR_FLAT,
                                         VECTOR_DICTIONARY, VECTOR_DICTIONARY, VECTOR_CONSTANT};
    VectorShape shape = PICK(maker, shapes);
    uint32_t slot_count = shape == VECTOR_FLAT ? row_count : SLOT_COUNT;
    bool has_nulls = pick(maker, 2);
    Vector vector;
    Row *slots;
    ASSERT_OK(maker->fixture,
              vector_allocate(maker->arena, maker->columns[column].type, slot_count, &vector));
    ASSERT_OK(maker->fixture, ARENA_NEW(maker->arena, slots, row_count));
    for (Row slot = 0; slot < slot_count; slot++) {
        // A NULL's slot holds some other value, which nothing may depend on.
        Value value = make_value(maker, column, false);
        ASSERT_OK(maker->fixture, vector_set(maker->arena, &vector, slot_count, slot, &value));
        if (!has_nulls || pick(maker, 4) > 0) continue;
        ASSERT_OK(maker->fixture, vector_add_validity(maker->arena, &vector, slot_count));
        bitmap_clear(vector.validity, slot);
    }
    for (Row row = 0; row < row_count; row++) slots[row] = pick(maker, slot_count);
    vector.shape = shape;
    if (shape != VECTOR_DICTIONARY) return vector;
    vector.slots = slots;
    vector.slot_count = slot_count;
    vector.dictionary_id = pick(maker, 2) ? column + 1 : 0;
    return vector;
}

static const Expression *make_leaf(Maker *maker, uint32_t column, bool is_constant) {
    if (is_constant)
        return expression_constant(maker->arena, maker->columns[column].type,
                                   make_value(maker, column, true));
    return expression_column(maker->arena, maker->columns[column]);
}

static const Expression *make_expression(Maker *maker, uint32_t depth);

static const Expression *make_test(Maker *maker, uint32_t depth) {
    for (;;) {
        const Expression *test = make_expression(maker, depth);
        if (test->type.kind == TYPE_BOOLEAN) return test;
    }
}

static const Expression *make_membership(Maker *maker) {
    uint32_t column = pick(maker, TYPE_COUNT), count = pick(maker, 2) ? 3 : 20;
    const Expression *operands[20];
    for (uint32_t i = 0; i < count; i++)
        operands[i] =
            make_leaf(maker, column + (i > 0) * TYPE_COUNT, i > 0 && pick(maker, count) > 0);
    return expression_in(maker->arena, (ExpressionList){operands, count});
}

// NULL if the types that were drawn do not go together.
static const Expression *try_expression(Maker *maker, uint32_t depth) {
    static const char *const operators[] = {"+",  "-",    "*",     "+", "-", "*",     "/",     "%",
                                            "||", "left", "least", "/", "&", "round", "strpos"};
    static const char *const patterns[] = {"abc%", "%c", "%special%requests%", "a_c", "%d_f%",
                                           "abc",  "%",  "%end: abc%",         "%k%z"};
    static const char *const units[] = {"year", "month",  "day", "week",
                                        "hour", "minute", "dow", "century"};
    static const char *const by_unit[] = {"extract", "date_part", "date_trunc"};
    static const char *const unary[] = {"-",    "abs", "round",  "trunc", "floor",
                                        "sqrt", "ln",  "length", "upper"};
    Arena *arena = maker->arena;
    if (depth == 0) return make_leaf(maker, pick(maker, COLUMN_COUNT), pick(maker, 4) == 0);
    const Expression *a = make_expression(maker, pick(maker, depth)),
                     *b = make_expression(maker, pick(maker, depth));
    const Expression *one =
        expression_cast(arena, expression_bigint(arena, 1), type_of(TYPE_INTEGER), CAST_EXPLICIT);
    switch (pick(maker, 27)) {
    case 0:
        return expression_and(
            arena, EXPRESSIONS(make_test(maker, depth - 1), make_test(maker, depth - 1)));
    case 1:
        return expression_or(arena,
                             EXPRESSIONS(make_test(maker, depth - 1), make_test(maker, depth - 1)));
    case 2:
        return expression_not(arena, pick(maker, 2) ? make_test(maker, depth - 1)
                                                    : expression_is_null(arena, a));
    case 3 ... 4:
        return expression_case(
            arena, EXPRESSIONS(make_test(maker, depth - 1), a, make_test(maker, 0), b, a));
    case 5: return expression_coalesce(arena, EXPRESSIONS(a, b));
    case 6: return make_membership(maker);
    case 7 ... 8: return expression_cast(arena, a, PICK(maker, maker->columns).type, CAST_EXPLICIT);
    case 9 ... 10:
        return expression_call(arena, pick(maker, 2) ? "~~" : "!~~",
                               EXPRESSIONS(a, expression_text(arena, PICK(maker, patterns))));
    case 11:
        return expression_call(arena, PICK(maker, by_unit),
                               EXPRESSIONS(expression_text(arena, PICK(maker, units)), a));
    case 12: return expression_call(arena, "substr", EXPRESSIONS(a, one, b));
    case 13 ... 14: return expression_call(arena, PICK(maker, unary), EXPRESSIONS(a));
    case 15 ... 17: return expression_compare(arena, pick(maker, COMPARE_DISTINCT + 1), a, b);
    default: return expression_call(arena, PICK(maker, operators), EXPRESSIONS(a, b));
    }
}

static const Expression *make_expression(Maker *maker, uint32_t depth) {
    for (;;) {
        const Expression *expression = try_expression(maker, depth);
        if (expression) return expression;
    }
}

static void expect(Maker *maker, bool holds, const char *claim, const Expression *expression,
                   Row row) {
    if (holds) return;
    Buffer buffer = {.context = maker->arena->context};
    expression_print(&buffer, expression);
    fail_msg("%s, at row %u of %s", claim, row, buffer_terminated(&buffer));
}

static void check_stored_form(Maker *maker, const Expression *expression) {
    Buffer buffer = {.context = maker->arena->context};
    const Expression *decoded;
    expression_encode(&buffer, expression);
    Reader reader = reader_of(buffer_text(&buffer));
    ASSERT_OK(maker->fixture, expression_decode(maker->arena, &reader, &decoded));
    expect(maker,
           expression_equal(expression, decoded) &&
               expression_hash(expression) == expression_hash(decoded),
           "decoding changed it", expression, 0);
    reader = reader_of((Text){buffer.data, pick(maker, buffer.size)});
    assert_int_equal(expression_decode(maker->arena, &reader, &decoded), STATUS_FAILED);
    buffer_release(&buffer);
}

static void check_batch(Maker *maker, const Expression *expression, const Batch *batch) {
    Arena *arena = maker->arena;
    const Program *program;
    Evaluation alone = {arena}, together = {arena, NULL, &(EvaluationCache){arena}};
    Vector results, marked;
    uint64_t *failed;
    Row kept[MOST_ROWS + 16];
    uint32_t kept_count = 0, true_count = 0;
    ASSERT_OK(maker->fixture,
              program_compile(arena, EXPRESSIONS(expression),
                              (ColumnList){maker->columns, COLUMN_COUNT}, &program));
    bool is_whole = program_evaluate(program, &together, batch, &results) == STATUS_OK;
    ASSERT_OK(maker->fixture,
              program_evaluate_marking(program, &together, batch, &marked, &failed));
    expect(maker, is_whole == !failed && (is_whole || expression_can_fail(expression)),
           "it fails unexpectedly", expression, 0);
    bool selects = is_whole && expression->type.kind == TYPE_BOOLEAN, has_failed = false;
    if (selects)
        ASSERT_OK(maker->fixture, program_select(program, &together, batch, kept, &kept_count));
    for (Row row = 0; row < batch->row_count; row++) {
        Batch single;
        Vector result;
        ASSERT_OK(maker->fixture, batch_select(arena, batch, &row, 1, &single));
        bool fails = program_evaluate(program, &alone, &single, &result) != STATUS_OK;
        expect(maker, fails == (failed && bitmap_get(failed, row)), "the mark is wrong", expression,
               row);
        Value wanted = fails ? value_null() : vector_get(&result, 0),
              got = vector_get(is_whole ? &results : &marked, row);
        expect(maker, value_compare(expression->type, &wanted, &got, (Direction){0}) == 0,
               "the value is wrong", expression, row);
        if (selects && wanted.boolean)
            expect(maker, true_count < kept_count && kept[true_count++] == row,
                   "it is not selected", expression, row);
        has_failed |= fails;
    }
    expect(maker, has_failed != is_whole && true_count == kept_count,
           "the batch differs from its rows", expression, 0);
}

static void batches_agree_with_their_rows(void **state) {
    Fixture *fixture = *state;
    Maker maker = {fixture, &fixture->arena};
    for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
        const int32_t *modifiers = domains[i % TYPE_COUNT].modifiers;
        maker.columns[i].id = i + 1;
        ASSERT_OK(fixture, type_resolve(&fixture->error, domains[i % TYPE_COUNT].type, modifiers,
                                        modifiers[0] ? 2 : 0, &maker.columns[i].type));
    }
    for (uint32_t round = 0; round < ROUNDS; round++) {
        Vector columns[COLUMN_COUNT];
        Batch batch = {columns, COLUMN_COUNT, 2 + pick(&maker, MOST_ROWS - 1)};
        fixture->context.cpu_level = round % (cpu_detect_level() + 1);
        maker.is_tame = pick(&maker, 2);
        for (uint32_t i = 0; i < COLUMN_COUNT; i++)
            columns[i] = make_vector(&maker, i, batch.row_count);
        for (uint32_t depth = 1; depth <= 3; depth++) {
            const Expression *expression = make_expression(&maker, depth);
            check_batch(&maker, expression, &batch);
            check_stored_form(&maker, expression);
        }
        arena_reset(maker.arena);
    }
}

// With x = 0, 1, 2: 6 / x fails on the first row, which only the other conjunct can excuse.
static void an_error_needs_a_row_that_nothing_rejects(void **state) {
    Fixture *fixture = *state;
    Arena *arena = &fixture->arena;
    Column column = {1, type_of(TYPE_BIGINT)};
    int64_t values[16] = {0, 1, 2};
    Batch batch = {&(Vector){column.type, .values = values}, 1, 3};
    const Expression *x = expression_column(arena, column);
    const Expression *risky =
        expression_compare(arena, COMPARE_LESS,
                           expression_call(arena, "/", EXPRESSIONS(expression_bigint(arena, 6), x)),
                           expression_bigint(arena, 5));
    for (int64_t rejected = 0; rejected <= 1; rejected++) {
        const Expression *guard =
            expression_compare(arena, COMPARE_NOT_EQUAL, x, expression_bigint(arena, rejected));
        const Program *program;
        Row rows[3 + 16];
        uint32_t count;
        ASSERT_OK(fixture, program_compile(arena, EXPRESSIONS(risky, guard),
                                           (ColumnList){&column, 1}, &program));
        Status status = program_select(program, &(Evaluation){arena}, &batch, rows, &count);
        if (rejected == 1) {
            ASSERT_FAILS(fixture, status, SQLSTATE_DIVISION_BY_ZERO);
        } else {
            ASSERT_OK(fixture, status);
            assert_int_equal(count, 1);
            assert_int_equal(rows[0], 2);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(batches_agree_with_their_rows),
                                       UNIT_TEST(an_error_needs_a_row_that_nothing_rejects)};
    return UNIT_RUN(tests);
}
