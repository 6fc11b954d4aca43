// Picks the cheapest way to apply each test to a group's encodings, and applies it.
#include "storage/column/filter/step.h"

enum { GUESS_WEIGHT = 16, MAX_SEARCHED_RANGES = 64, MEMBERS_IN_REGISTERS = 256 };

static double method_cost(const Step *step, const Group *group) {
    const Test *test = step->test;
    bool is_gathered = step->numbers.members && step->packed && !step->packed->has_block_bases &&
                       step->numbers.high - step->numbers.low >= MEMBERS_IN_REGISTERS;
    double cost = 0;
    switch (step->method) {
    case METHOD_PASS_ALL:
    case METHOD_PASS_NONE: return 0;
    case METHOD_VALIDITY:
    case METHOD_COUNTING: return 0.02;
    case METHOD_PACKED:
        if (step->packed->has_block_bases) return 0.08;
        return (step->packed->width > 32 ? 2 : 0.05 + 0.008 * step->packed->width) +
               is_gathered * 0.4;
    case METHOD_DIFFERENCE: return 0.35;
    case METHOD_DICTIONARY:
        return 0.2 +
               10.0 * segment_strings(group_segment(group, test->column))->count / group->rows_left;
    case METHOD_TEXT: return 2 + 2.0 * test->needles.count;
    case METHOD_DECODED: break;
    }
    if (test->kind == TEST_KEYS) return test->keys->is_integer ? 2.5 : 20;
    LIST_EACH (column, test->conjunctions.items[0]->columns)
        cost += type_is_string(group_type(group, *column)) ? 8 : 1.5;
    return cost;
}

// The share of the packed numbers that pass, if they are spread evenly.
static double guess_share(const Step *step) {
    const NumberTest *numbers = &step->numbers;
    if (step->method != METHOD_PACKED) return 0.3;
    Zone whole = step->packed->whole;
    double inside =
        (double)MIN(numbers->high, whole.high) - (double)MAX(numbers->low, whole.low) + 1;
    double share = MAX(inside, 0) / ((double)whole.high - (double)whole.low + 1);
    if (numbers->members) {
        double span = (double)numbers->high - (double)numbers->low + 1;
        share *= step->test->keys ? MIN(1, (double)step->test->keys->count / span) : 0.3;
    }
    return numbers->is_negated ? 1 - share : share;
}

static void use_numbers(Step *step, const Segment *segment, NumberTest numbers) {
    step->method = METHOD_PACKED;
    step->packed = segment_packed(segment);
    step->numbers = numbers;
}

// The least number of the segment that does not lie before `side` of the range, or one past all.
static Int128 first_number_at(const Test *test, const Segment *segment, Type type, int side) {
    Zone whole = segment_packed(segment)->whole;
    Int128 low = whole.low, high = (Int128)whole.high + 1;
    while (low < high) {
        Int128 middle = low + (high - low) / 2;
        Value value =
            test_convert(test, type, segment_number_value(segment, type, (int64_t)middle));
        if (range_locate(&test->ranges.items[0], test->type, &value) >= side) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static void fit_packed(Step *step, const Segment *segment, Type type) {
    const Test *test = step->test;
    if (test->kind == TEST_VALUES && test->ranges.count == 1) {
        Int128 first = first_number_at(test, segment, type, 0);
        Int128 end = first_number_at(test, segment, type, 1);
        use_numbers(step, segment,
                    first < end ? (NumberTest){(int64_t)first, (int64_t)(end - 1), test->is_negated}
                                : (NumberTest){1, 0, test->is_negated});
    } else if (test->kind == TEST_KEYS && test->keys->kind == KEY_SET_BITMAP &&
               segment->factor == 1) {
        const KeySet *keys = test->keys;
        bool is_full = keys->count == (uint64_t)(keys->maximum - keys->minimum) + 1;
        use_numbers(step, segment,
                    (NumberTest){keys->minimum, keys->maximum, test->is_negated,
                                 is_full ? NULL : keys->words, keys->minimum});
    }
}

static void fit_counting(Step *step, const ColumnSource *source) {
    const Test *test = step->test;
    int64_t origin;
    if (!source->counts_up || test->kind != TEST_KEYS || test->is_negated ||
        test->keys->kind != KEY_SET_BITMAP ||
        __builtin_sub_overflow(test->keys->minimum, source->constant.int64, &origin) ||
        origin > INT32_MAX || origin < INT32_MIN)
        return;
    step->method = METHOD_COUNTING;
    step->numbers = (NumberTest){origin, origin + (test->keys->maximum - test->keys->minimum),
                                 .members = test->keys->words, .origin = origin};
}

static void fit_difference(Step *step, const Segment *left, const Segment *right) {
    if (left->encoding != ENCODING_PACKED || !right || right->encoding != ENCODING_PACKED ||
        left->factor != right->factor ||
        !packed_can_subtract(segment_packed(left), segment_packed(right)))
        return;
    const Range *range = &step->test->ranges.items[0];
    use_numbers(step, left,
                (NumberTest){range->low.is_null ? INT64_MIN : range->excludes_low,
                             range->high.is_null ? INT64_MAX : -range->excludes_high,
                             step->test->is_negated});
    step->method = METHOD_DIFFERENCE;
    step->other_packed = segment_packed(right);
    step->other_validity = segment_validity(right);
}

static void fit_null(Step *step, const Segment *segment) {
    bool wants_null = !step->test->is_negated;
    if (!segment->has_nulls) {
        step->method = wants_null ? METHOD_PASS_NONE : METHOD_PASS_ALL;
    } else if (segment->encoding == ENCODING_DICTIONARY) {
        int64_t null = segment_strings(segment)->count;
        use_numbers(step, segment, (NumberTest){null, null, !wants_null});
    } else if (segment->encoding == ENCODING_NULLS) {
        step->method = wants_null ? METHOD_PASS_ALL : METHOD_PASS_NONE;
    } else {
        step->method = METHOD_VALIDITY;
    }
}

// Tests every entry, which leaves a test of the rows' entry numbers.
static Status resolve_dictionary(Step *step, Group *group, Arena *scratch) {
    const Segment *segment = group_segment(group, step->test->column);
    uint32_t word_count = (uint32_t)bitmap_words(segment_strings(segment)->count + 1);
    uint64_t *passing;
    ArenaMark mark = arena_mark(scratch);
    TRY(dictionary_test(group, scratch, step->test, &passing));
    arena_rewind(scratch, mark);
    int64_t count = group->kernels->count_bits(passing, word_count), first = 0,
            last = word_count - 1;
    if (count == 0) {
        step->method = METHOD_PASS_NONE;
        return STATUS_OK;
    }
    while (!passing[first]) first++;
    while (!passing[last]) last--;
    int64_t low = first * 64 + __builtin_ctzll(passing[first]);
    int64_t high = last * 64 + 63 - __builtin_clzll(passing[last]);
    use_numbers(step, segment, (NumberTest){low, high, false, count > high - low ? NULL : passing});
    return STATUS_OK;
}

static Status fit_dictionary(Step *step, Group *group, Arena *scratch, const Segment *segment) {
    enum { CHEAP_ENTRIES = 256 };
    const Test *test = step->test;
    bool is_lookup = test->kind == TEST_VALUES && !test->is_loose && test->needles.count == 0;
    step->method = METHOD_DICTIONARY;
    if (!is_lookup && segment_strings(segment)->count > CHEAP_ENTRIES) return STATUS_OK;
    return resolve_dictionary(step, group, scratch);
}

static Status choose_method(Step *step, Group *group, Arena *scratch) {
    const Test *test = step->test;
    if (test->kind == TEST_GENERAL && test->conjunctions.items[0]->columns.count != 1)
        return STATUS_OK;
    const Segment *segment = group_segment(group, test->column);
    if (!segment) {
        fit_counting(step, &group->columns[test->column].source);
        return STATUS_OK;
    }
    step->validity = segment_validity(segment);
    if (test->kind == TEST_NULL) {
        fit_null(step, segment);
    } else if (test->kind == TEST_DIFFERENCE) {
        fit_difference(step, segment, group_segment(group, test->other_column));
    } else if (segment->encoding == ENCODING_PACKED) {
        fit_packed(step, segment, group_type(group, test->column));
    } else if (segment->encoding == ENCODING_DICTIONARY) {
        return fit_dictionary(step, group, scratch, segment);
    } else if (segment->encoding == ENCODING_STRINGS && test->kind == TEST_VALUES &&
               test->ranges.count <= MAX_SEARCHED_RANGES) {
        step->method = METHOD_TEXT;
        return text_search_prepare(group, test, &step->search);
    }
    return STATUS_OK;
}

Status step_fit(Step *step, Group *group, Arena *scratch) {
    *step = (Step){step->test, METHOD_DECODED, .rows_tested = step->rows_tested,
                   .rows_passed = step->rows_passed};
    TRY(choose_method(step, group, scratch));
    step->cost = method_cost(step, group);
    if (step->rows_tested <= GUESS_WEIGHT) {
        step->rows_tested = GUESS_WEIGHT;
        step->rows_passed = GUESS_WEIGHT * guess_share(step);
    }
    return STATUS_OK;
}

Status step_expect(Step *step, Group *group, Arena *scratch, uint32_t count, uint32_t total) {
    if (step->method != METHOD_DICTIONARY) return STATUS_OK;
    // A search of all entries costs less for each than decoding one row does.
    uint64_t advantage = step->test->kind == TEST_VALUES ? 8 : 1;
    uint64_t expected = step->rows_decoded + (uint64_t)count * group->rows_left / total;
    step->rows_decoded += count;
    if (expected * advantage < segment_strings(group_segment(group, step->test->column))->count)
        return STATUS_OK;
    TRY(resolve_dictionary(step, group, scratch));
    step->cost = method_cost(step, group);
    return STATUS_OK;
}

bool step_suits_mask(const Step *step, uint32_t count, uint32_t total) {
    const double listed_row_cost = 1.5;
    if (step->method > METHOD_DIFFERENCE) return false;
    return step->cost * total < listed_row_cost * count;
}

static void mask_validity(const uint64_t *validity, bool wants_null, Row first, uint32_t word_count,
                          uint64_t *mask) {
    if (!validity) return;
    uint64_t flip = wants_null ? UINT64_MAX : 0;
    for (size_t word = 0; word < word_count; word++)
        mask[word] &= validity[first / 64 + word] ^ flip;
}

static bool wants_null(const Step *step) {
    return step->test->kind == TEST_NULL && !step->test->is_negated;
}

// The members from `first` on. A key bitmap has no bit set past its greatest key, and a spare word.
static uint64_t members_from(const NumberTest *numbers, int64_t first) {
    if (first > numbers->high || first <= numbers->low - 64) return 0;
    if (first < numbers->low) return numbers->members[0] << (numbers->low - first);
    uint64_t bit = (uint64_t)(first - numbers->low);
    const uint64_t *words = numbers->members + bit / 64;
    return (uint64_t)(((UInt128)words[1] << 64 | words[0]) >> bit % 64);
}

void step_test_mask(const Step *step, const Group *group, Row first, uint32_t word_count,
                    uint64_t *mask) {
    mask_validity(step->validity, wants_null(step), first, word_count, mask);
    mask_validity(step->other_validity, false, first, word_count, mask);
    if (step->method == METHOD_PASS_NONE) {
        memset(mask, 0, word_count * sizeof *mask);
    } else if (step->method == METHOD_COUNTING) {
        for (uint32_t word = 0; word < word_count; word++)
            mask[word] &= members_from(&step->numbers, first + word * 64);
    } else if (step->method == METHOD_PACKED) {
        packed_test_mask(group->kernels, step->packed, &step->numbers, first, word_count, mask);
    } else if (step->method == METHOD_DIFFERENCE) {
        packed_test_difference_mask(group->kernels, step->packed, step->other_packed,
                                    &step->numbers, first, word_count, mask);
    }
}

static uint32_t keep_by_validity(const uint64_t *validity, bool wants_null, Row *rows,
                                 uint32_t count) {
    if (!validity) return count;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        Row row = rows[kept] = rows[i];
        kept += bitmap_get(validity, row) != wants_null;
    }
    return kept;
}

Status step_test_rows(const Step *step, Group *group, Arena *scratch, Row *rows, uint32_t *count) {
    if (step->method == METHOD_DECODED || step->method == METHOD_DICTIONARY ||
        step->method == METHOD_COUNTING)
        return group_test_decoded(group, scratch, step->test, rows, count);
    if (step->method == METHOD_PASS_NONE) {
        *count = 0;
    } else if (step->method == METHOD_PACKED) {
        *count = packed_test_rows(group->kernels, step->packed, &step->numbers, rows, *count);
    } else if (step->method == METHOD_DIFFERENCE) {
        *count = packed_test_difference_rows(group->kernels, step->packed, step->other_packed,
                                             &step->numbers, rows, *count);
    }
    *count = keep_by_validity(step->validity, wants_null(step), rows, *count);
    *count = keep_by_validity(step->other_validity, false, rows, *count);
    if (step->method != METHOD_TEXT || *count == 0) return STATUS_OK;
    return text_search_select(group, scratch, &step->search, rows, count);
}
