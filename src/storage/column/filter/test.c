// Reads conjuncts as tests, and holds tests against summaries.
#include "storage/column/filter/test.h"

#include "storage/column/encoding/string_search.h"

// A longer list of ranges is not held against each summary.
enum { MAX_CHECKED_RANGES = 256, MAX_NEEDLES = 6 };

typedef struct {
    Arena *arena;
    const Value *parameters;
    ColumnList columns;
    Test *test;
    bool has_column;
    bool is_understood; // Cleared by anything that a test cannot say.
} Reading;

// Sees through the casts that change no value.
static const Expression *bare_column(const Expression *expression) {
    while (expression->kind == EXPRESSION_CAST) {
        Type from = expression->children.items[0]->type, to = expression->type;
        bool widens = type_is_integer(from) && type_is_integer(to) && from.kind <= to.kind;
        bool renames = type_is_text(from) && type_is_text(to) && from.kind != TYPE_CHAR &&
                       to.kind != TYPE_CHAR && to.length == 0;
        if (!widens && !renames) return NULL;
        expression = expression->children.items[0];
    }
    return expression->kind == EXPRESSION_COLUMN ? expression : NULL;
}

static bool is_like(const Expression *expression, const char *name) {
    if (expression->kind != EXPRESSION_CALL || expression->children.count != 2) return false;
    Type type = expression->children.items[0]->type;
    return name_equal(expression->function->name, name) &&
           (type.kind == TYPE_TEXT || type.kind == TYPE_VARCHAR);
}

static bool has_escape(const String *pattern) {
    return memchr(string_data(pattern), '\\', pattern->size) != NULL;
}

bool conjunct_can_fail(const Expression *conjunct) {
    if (conjunct->kind == EXPRESSION_NOT) return conjunct_can_fail(conjunct->children.items[0]);
    if (conjunct->kind == EXPRESSION_OR || conjunct->kind == EXPRESSION_AND) {
        LIST_EACH (operand, conjunct->children) {
            if (conjunct_can_fail(*operand)) return true;
        }
        return false;
    }
    if (is_like(conjunct, "~~") || is_like(conjunct, "!~~")) {
        const Expression *pattern = conjunct->children.items[1];
        if (bare_column(conjunct->children.items[0]) && pattern->kind == EXPRESSION_CONSTANT &&
            (pattern->constant.is_null || !has_escape(&pattern->constant.string)))
            return false;
    }
    return expression_can_fail(conjunct);
}

static uint32_t column_number(const Reading *reading, const Expression *column) {
    return (uint32_t)column_list_find(reading->columns, column->column.id);
}

// All parts of a test must read one column, as one type.
static void read_column(Reading *reading, const Expression *operand) {
    const Expression *column = bare_column(operand);
    Test *test = reading->test;
    if (!column || !type_orders_by_bytes(operand->type)) {
        reading->is_understood = false;
    } else if (reading->has_column) {
        reading->is_understood &= test->column == column_number(reading, column) &&
                                  type_same_representation(test->type, operand->type);
    } else {
        reading->has_column = true;
        test->column = column_number(reading, column);
        test->type = operand->type;
    }
}

static Status read_value(Reading *reading, const Expression *operand, Value *value) {
    *value = value_null();
    if (operand->kind == EXPRESSION_CONSTANT) {
        *value = operand->constant;
    } else if (operand->kind == EXPRESSION_PARAMETER) {
        *value = reading->parameters[operand->parameter];
    } else if (!expression_find(operand, EXPRESSION_COLUMN)) {
        TRY(expression_evaluate_once(reading->arena, operand, reading->parameters, value));
    }
    reading->is_understood &= !value->is_null;
    return STATUS_OK;
}

static Range range_of(Comparison comparison, Value value) {
    switch (comparison) {
    case COMPARE_LESS: return (Range){value_null(), value, .excludes_high = true};
    case COMPARE_LESS_EQUAL: return (Range){value_null(), value};
    case COMPARE_GREATER: return (Range){value, value_null(), .excludes_low = true};
    case COMPARE_GREATER_EQUAL: return (Range){value, value_null()};
    default: return (Range){value, value};
    }
}

// Only the whole of a test can be negated.
static void negate(Reading *reading, bool is_whole) {
    reading->is_understood &= is_whole;
    reading->test->is_negated ^= true;
}

static Status read_comparison(Reading *reading, const Expression *expression, bool is_whole) {
    const Expression *left = expression->children.items[0], *right = expression->children.items[1];
    Comparison comparison = expression->comparison;
    Test *test = reading->test;
    reading->is_understood &= comparison < COMPARE_NOT_DISTINCT;
    if (comparison == COMPARE_NOT_EQUAL) negate(reading, is_whole);
    Value value = {.int128 = 0};
    if (bare_column(left) && bare_column(right)) {
        reading->is_understood &= is_whole && type_physical(left->type) <= PHYSICAL_INT64;
        test->kind = TEST_DIFFERENCE;
        test->other_column = column_number(reading, bare_column(right));
        read_column(reading, left);
    } else {
        bool is_reversed = bare_column(right);
        read_column(reading, is_reversed ? right : left);
        TRY(read_value(reading, is_reversed ? left : right, &value));
        if (is_reversed) comparison = comparison_commute(comparison);
    }
    return LIST_APPEND(reading->arena, &test->ranges, range_of(comparison, value));
}

static Status read_list(Reading *reading, ExpressionList operands) {
    read_column(reading, operands.items[0]);
    for (uint32_t i = 1; i < operands.count && reading->is_understood; i++) {
        Value value;
        TRY(read_value(reading, operands.items[i], &value));
        TRY(LIST_APPEND(reading->arena, &reading->test->ranges, range_of(COMPARE_EQUAL, value)));
    }
    return STATUS_OK;
}

static size_t literal_size(Text pattern, size_t start) {
    size_t end = start;
    while (end < pattern.size && pattern.data[end] != '%' && pattern.data[end] != '_') end++;
    return end - start;
}

// No byte of UTF-8 is 255, so the last can always be raised.
static Status add_prefix(Reading *reading, Text prefix) {
    char *beyond = arena_copy(reading->arena, prefix.data, prefix.size);
    TRY(ALLOCATED(beyond));
    beyond[prefix.size - 1] = (char)((uint8_t)beyond[prefix.size - 1] + 1);
    Range range = {{.string = string_of(prefix.data, prefix.size)},
                   {.string = string_of(beyond, prefix.size)},
                   .excludes_high = true};
    return LIST_APPEND(reading->arena, &reading->test->ranges, range);
}

static Status add_needle(Reading *reading, Text pattern) {
    Test *test = reading->test;
    Text longest = {pattern.data, 0};
    for (size_t start = 0, size; start < pattern.size; start += size + 1) {
        size = literal_size(pattern, start);
        if (size > longest.size) longest = (Text){pattern.data + start, size};
    }
    longest.size = MIN(longest.size, NEEDLE_MAX_SIZE);
    test->is_loose |= longest.size + 2 != pattern.size || pattern.data[0] != '%' ||
                      pattern.data[pattern.size - 1] != '%';
    reading->is_understood &= longest.size > 0 && test->needles.count < MAX_NEEDLES;
    return LIST_APPEND(reading->arena, &test->needles, longest);
}

static Status read_like(Reading *reading, ExpressionList operands) {
    Value *value;
    TRY(ARENA_NEW(reading->arena, value, 1));
    read_column(reading, operands.items[0]);
    TRY(read_value(reading, operands.items[1], value));
    reading->is_understood = reading->is_understood && !has_escape(&value->string);
    if (!reading->is_understood) return STATUS_OK;

    Text pattern = string_text(&value->string);
    size_t prefix_size = literal_size(pattern, 0);
    if (prefix_size == pattern.size)
        return LIST_APPEND(reading->arena, &reading->test->ranges, range_of(COMPARE_EQUAL, *value));
    if (prefix_size == 0) return add_needle(reading, pattern);
    reading->test->is_loose |= prefix_size + 1 != pattern.size || pattern.data[prefix_size] != '%';
    return add_prefix(reading, (Text){pattern.data, prefix_size});
}

static Status read_condition(Reading *reading, const Expression *expression, bool is_whole) {
    TRY(context_check_stack(reading->arena->context));
    ExpressionList operands = expression->children;
    if (expression->kind == EXPRESSION_COMPARE)
        return read_comparison(reading, expression, is_whole);
    if (expression->kind == EXPRESSION_IN) return read_list(reading, operands);
    if (is_like(expression, "~~")) return read_like(reading, operands);
    if (is_like(expression, "!~~")) {
        negate(reading, is_whole);
        return read_like(reading, operands);
    }
    if (expression->kind == EXPRESSION_NOT) {
        negate(reading, is_whole);
        return read_condition(reading, operands.items[0], is_whole);
    }
    if (expression->kind == EXPRESSION_OR) {
        for (uint32_t i = 0; i < operands.count && reading->is_understood; i++)
            TRY(read_condition(reading, operands.items[i], false));
        return STATUS_OK;
    }
    if (expression->kind == EXPRESSION_IS_NULL && is_whole) {
        reading->test->kind = TEST_NULL;
        read_column(reading, operands.items[0]);
        return STATUS_OK;
    }
    read_column(reading, expression); // A boolean column is its own condition.
    return LIST_APPEND(reading->arena, &reading->test->ranges,
                       range_of(COMPARE_EQUAL, (Value){.int128 = 1}));
}

static bool is_point(const Range *range, Type type) {
    return !range->low.is_null && !range->high.is_null &&
           data_compare(type, &range->low, &range->high) == 0;
}

// A list of integers is tested as a set of keys.
static Status gather_points(Arena *arena, Test *test) {
    if (test->ranges.count < 2 || type_physical(test->type) > PHYSICAL_INT64) return STATUS_OK;
    LIST_EACH (range, test->ranges) {
        if (!is_point(range, test->type)) return STATUS_OK;
    }
    Vector points;
    KeySetBuilder *builder;
    TRY(vector_allocate(arena, test->type, test->ranges.count, &points));
    for (uint32_t i = 0; i < test->ranges.count; i++)
        TRY(vector_set(arena, &points, test->ranges.count, i, &test->ranges.items[i].low));
    KeySetOptions options = {test->type, 1, true, ROW_GROUP_MAX_ROWS};
    TRY(key_set_builder_create(arena, options, &builder));
    TRY(key_set_builder_add(builder, arena->context, 0, &points, test->ranges.count));
    test->kind = TEST_KEYS;
    return key_set_builder_finish(builder, arena, &test->keys);
}

static Status describe_conjunction(Reading reading, const Conjunction *conjunction, Test *test) {
    *test = (Test){TEST_VALUES};
    reading.test = test;
    TRY(read_condition(&reading, conjunction->expressions.items[0], true));
    if (!reading.is_understood) {
        *test =
            (Test){TEST_GENERAL, conjunction->columns.count ? conjunction->columns.items[0] : 0};
    } else if (test->kind == TEST_VALUES) {
        TRY(gather_points(reading.arena, test));
    }
    return LIST_APPEND(reading.arena, &test->conjunctions, conjunction);
}

static bool is_one_range(const Test *test) {
    return test->kind == TEST_VALUES && test->ranges.count == 1 && test->needles.count == 0 &&
           !test->is_negated && !test->is_loose;
}

// Whether one test bounds a column from below alone, and the other from above alone.
static bool are_two_ends(const Test *lower, const Test *upper) {
    return is_one_range(lower) && is_one_range(upper) && lower->column == upper->column &&
           type_same_representation(lower->type, upper->type) &&
           lower->ranges.items[0].high.is_null && upper->ranges.items[0].low.is_null;
}

static Status add_test(Arena *arena, TestList *tests, const Test *test) {
    enum { MAX_PAIRED_TESTS = 64 };
    for (uint32_t i = 0; i < MIN(tests->count, MAX_PAIRED_TESTS); i++) {
        Test *earlier = &tests->items[i];
        bool is_upper = are_two_ends(earlier, test);
        if (!is_upper && !are_two_ends(test, earlier)) continue;
        Range lower = (is_upper ? earlier : test)->ranges.items[0];
        Range upper = (is_upper ? test : earlier)->ranges.items[0];
        earlier->ranges.items[0] =
            (Range){lower.low, upper.high, lower.excludes_low, upper.excludes_high};
        return LIST_EXTEND(arena, &earlier->conjunctions, test->conjunctions);
    }
    return LIST_APPEND(arena, tests, *test);
}

Status tests_describe(Arena *arena, const RowFilter *filter, const Value *parameters,
                      KeyFilterList key_filters, TestList *tests) {
    *tests = (TestList){0};
    Reading reading = {arena, parameters, filter->columns, .is_understood = true};
    LIST_EACH (conjunction, filter->movable) {
        Test test;
        TRY(describe_conjunction(reading, conjunction, &test));
        TRY(add_test(arena, tests, &test));
    }
    LIST_EACH (key, key_filters) {
        Test test = {TEST_KEYS, key->column, .type = key->keys->type, .keys = key->keys,
                     .is_optional = key->is_optional || !key->keys->is_exact};
        TRY(LIST_APPEND(arena, tests, test));
    }
    return STATUS_OK;
}

int range_locate(const Range *range, Type type, const Value *value) {
    if (!range->low.is_null && data_compare(type, value, &range->low) < range->excludes_low)
        return -1;
    return !range->high.is_null && data_compare(type, &range->high, value) < range->excludes_high;
}

Value test_convert(const Test *test, Type column_type, Value value) {
    if (!type_is_integer(column_type)) return value;
    return value_from_integer(test->type, integer_load(type_physical(column_type), &value));
}

static bool range_overlaps(const Range *range, Type type, const Value *least,
                           const Value *greatest) {
    if (range_locate(range, type, least) > 0) return false;
    if (range_locate(range, type, greatest) >= 0) return true;
    // The greatest string may have been cut.
    return type_is_string(type) && greatest->string.size == STRING_INLINE_SIZE &&
           range->low.string.size >= STRING_INLINE_SIZE &&
           memcmp(string_data(&range->low.string), string_data(&greatest->string),
                  STRING_INLINE_SIZE) == 0;
}

static bool bounds_may_pass(const Test *test, Type column_type, Value least, Value greatest) {
    if (test->is_negated) return true;
    if (test->kind == TEST_KEYS) {
        if (!test->keys->is_integer) return true;
        Physical physical = type_physical(column_type);
        return key_set_overlaps(test->keys, (int64_t)integer_load(physical, &least),
                                (int64_t)integer_load(physical, &greatest));
    }
    if (test->kind != TEST_VALUES || test->needles.count || test->ranges.count > MAX_CHECKED_RANGES)
        return true;
    least = test_convert(test, column_type, least);
    greatest = test_convert(test, column_type, greatest);
    LIST_EACH (range, test->ranges) {
        if (range_overlaps(range, test->type, &least, &greatest)) return true;
    }
    return false;
}

bool test_may_pass(const Test *test, Type column_type, const ColumnSource *source) {
    const SegmentSummary *summary = source->summary;
    if (test->kind == TEST_KEYS && test->keys->count == 0) return false;
    if (!summary) {
        if (!source->counts_up) return true;
        Value last = {.int64 = source->constant.int64 + ROW_GROUP_MAX_ROWS};
        return bounds_may_pass(test, column_type, source->constant, last);
    }
    if (test->kind == TEST_NULL && !test->is_negated) return summary->null_count > 0;
    if (summary->null_count == summary->row_count) return false;
    return !summary->has_bounds ||
           bounds_may_pass(test, column_type, summary->minimum, summary->maximum);
}
