// storage/column/filter/test.h: what a filter asks of a row, with its parameters filled in, and in
// terms that summaries and encoded data can answer.
#pragma once

#include "storage/column/filter/conjuncts.h"
#include "storage/column/group_scan.h"

typedef enum {
    TEST_GENERAL,    // Only the evaluator knows.
    TEST_NULL,       // The column is NULL.
    TEST_VALUES,     // The column's value is in one of the ranges, or holds one of the needles.
    TEST_KEYS,       // The column's value is in the set.
    TEST_DIFFERENCE, // The column minus the other, both integers, is in the one range.
} TestKind;

// A bound that is NULL is absent.
typedef struct {
    Value low, high;
    bool excludes_low, excludes_high;
} Range;

typedef struct {
    TestKind kind;
    uint32_t column, other_column;
    Type type;       // Of the bounds. Integers may be wider than their column.
    bool is_negated; // It passes the other values, but still no NULL. TEST_NULL passes all values.
    bool is_loose;   // The ranges and needles cover more than the conjunct does.
    LIST(Range) ranges;
    LIST(Text) needles;
    const KeySet *keys;
    bool is_optional;
    // All of these together say the same, to the evaluator. A key filter has none.
    LIST(const Conjunction *) conjunctions;
} Test;
typedef LIST(Test) TestList;

// Like expression_can_fail, but it knows which LIKE patterns are safe.
bool conjunct_can_fail(const Expression *conjunct);

// One test for each key filter and movable conjunct, but one for the two ends of a range.
Status tests_describe(Arena *arena, const RowFilter *filter, const Value *parameters,
                      KeyFilterList key_filters, TestList *tests);

// Where a value of the test's type lies: below the range, in it or above, as -1, 0 or 1.
int range_locate(const Range *range, Type type, const Value *value);
// A value of the test's column, in the test's type.
Value test_convert(const Test *test, Type column_type, Value value);

// False if the column's summary shows that no row passes.
bool test_may_pass(const Test *test, Type column_type, const ColumnSource *source);
