// storage/column/filter/step.h: one test, fitted to the encodings of the current row group, with
// what it has cost and rejected so far.
#pragma once

#include "storage/column/filter/text.h"

typedef enum {
    METHOD_PASS_ALL,
    METHOD_PASS_NONE,
    METHOD_VALIDITY,   // The validity bitmap decides.
    METHOD_COUNTING,   // The column counts up, so a key bitmap is itself a mask of the rows.
    METHOD_PACKED,     // A test of packed numbers, which may be a dictionary's.
    METHOD_DIFFERENCE, // The same, of one column's numbers minus another's.
    METHOD_DICTIONARY, // Becomes METHOD_PACKED when enough rows come to pay for testing all
                       // entries.
    METHOD_TEXT,       // A search of compressed strings.
    METHOD_DECODED,
} Method;

typedef struct {
    const Test *test;
    Method method;
    const Packed *packed, *other_packed;
    const uint64_t *validity, *other_validity;
    NumberTest numbers;
    TextSearch search;
    uint64_t rows_decoded; // In this group, under METHOD_DICTIONARY.

    double cost; // For each row, in about nanoseconds.
    // Lately. They start as a guess, worth a few rows.
    double rows_tested, rows_passed;
} Step;

// Chooses the method for the current group.
Status step_fit(Step *step, Group *group, Arena *scratch);
// Call before either way of applying it, with the rows that it is about to get, out of how many.
Status step_expect(Step *step, Group *group, Arena *scratch, uint32_t count, uint32_t total);

// Whether to apply it to a mask, rather than a list, when so many rows of the total are left.
bool step_suits_mask(const Step *step, uint32_t count, uint32_t total);
// Clears the bit of each row that fails. `first` starts a block, and bit 0 stands for it.
void step_test_mask(const Step *step, const Group *group, Row first, uint32_t word_count,
                    uint64_t *mask);
// Narrows ascending rows, of which there are some, to those that pass.
Status step_test_rows(const Step *step, Group *group, Arena *scratch, Row *rows, uint32_t *count);
