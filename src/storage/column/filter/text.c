#include "storage/column/filter/text.h"

#include "storage/column/bit_range.h"

// The first entry that is greater than the bound, or with `or_equal`, that is not less.
static Row first_beyond(const Strings *entries, const Value *bound, bool or_equal) {
    Row low = 0, high = entries->count;
    while (low < high) {
        Row middle = low + (high - low) / 2;
        if (strings_compare(entries, middle, string_text(&bound->string)) + or_equal > 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static void mark_entries_in_range(const Strings *entries, const Range *range, uint64_t *marks) {
    Row first = range->low.is_null ? 0 : first_beyond(entries, &range->low, !range->excludes_low);
    Row end = range->high.is_null ? entries->count
                                  : first_beyond(entries, &range->high, range->excludes_high);
    if (first < end) bitmap_put_range(marks, first, end - 1, true);
}

Status text_search_prepare(Group *group, const Test *test, TextSearch *search) {
    *search =
        (TextSearch){test, group_segment(group, test->column), group_type(group, test->column)};
    const Strings *strings = segment_strings(search->segment);
    TRY(ARENA_TAKE(&group->arena, search->needles, test->needles.count));
    for (uint32_t i = 0; i < test->needles.count; i++)
        needle_prepare(strings, test->needles.items[i], &search->needles[i]);
    if (search->segment->encoding == ENCODING_DICTIONARY) {
        TRY(ARENA_NEW(&group->arena, search->in_range, bitmap_words(strings->count + 1)));
        LIST_EACH (range, test->ranges) mark_entries_in_range(strings, range, search->in_range);
    } else if (test->ranges.count > 0) {
        TRY(ARENA_NEW(&group->arena, search->openings, 1));
        LIST_EACH (range, test->ranges) {
            openings_add_range(strings, range->low.is_null ? NULL : &range->low.string,
                               range->high.is_null ? NULL : &range->high.string,
                               range->excludes_high, search->openings);
        }
    }
    return STATUS_OK;
}

static Status read_strings(void *source, Arena *scratch, uint32_t column, RowList list,
                           Vector *vector) {
    const TextSearch *search = source;
    if (search->segment->encoding == ENCODING_DICTIONARY)
        return segment_read_entries(scratch, search->segment, search->type, list, vector);
    return segment_read(scratch, search->segment, search->type, list, vector);
}

// Lists those of the rows whose marks are as wanted. Bit 0 stands for the first row.
static uint32_t list_marked(const Kernels *kernels, RowList list, uint64_t *marks, Row *marked) {
    Row first = list.rows[0];
    if (row_list_is_run(list)) {
        if (list.count % 64) marks[list.count / 64] &= ~(UINT64_MAX << (list.count % 64));
        return kernels->list_bits(marks, (uint32_t)bitmap_words(list.count), first, marked);
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        Row row = marked[count] = list.rows[i];
        count += bitmap_get(marks, row - first);
    }
    return count;
}

// Clears the marks of the listed rows that turn out not to be in a range or to match a pattern.
static Status confirm_marks(Group *group, Arena *scratch, const TextSearch *search, RowList list,
                            uint64_t *marks, size_t word_count) {
    Row *marked;
    TRY(ARENA_TAKE(scratch, marked, list.count + KERNEL_SLACK));
    uint32_t count = list_marked(group->kernels, list, marks, marked);
    TRY(test_decoded(search->test, (Evaluation){scratch, group->parameters}, read_strings,
                     (void *)search, marked, &count));
    if (!search->test->is_negated) memset(marks, 0, word_count * sizeof *marks);
    for (uint32_t i = 0; i < count; i++)
        bitmap_put(marks, marked[i] - list.rows[0], !search->test->is_negated);
    return STATUS_OK;
}

// Adds to the marks, which then say exactly which of the listed rows pass.
static Status finish_marks(Group *group, Arena *scratch, const TextSearch *search, RowList list,
                           uint64_t *marks, size_t word_count) {
    const Strings *strings = segment_strings(search->segment);
    const Test *test = search->test;
    if (search->openings)
        strings_mark_opening(group->kernels, strings, search->openings, list, marks);
    for (uint32_t i = 0; i < test->needles.count; i++)
        strings_mark_containing(group->kernels, strings, &search->needles[i], list, marks);
    if (test->is_loose || search->openings)
        TRY(confirm_marks(group, scratch, search, list, marks, word_count));
    for (size_t word = 0; test->is_negated && word < word_count; word++) marks[word] = ~marks[word];
    return STATUS_OK;
}

Status text_search_select(Group *group, Arena *scratch, const TextSearch *search, Row *rows,
                          uint32_t *count) {
    RowList list = {rows, *count, true};
    size_t word_count = bitmap_words(rows[*count - 1] - rows[0] + 1);
    uint64_t *marks;
    TRY(ARENA_NEW(scratch, marks, word_count));
    TRY(finish_marks(group, scratch, search, list, marks, word_count));
    *count = list_marked(group->kernels, list, marks, rows);
    return STATUS_OK;
}

Status dictionary_test(Group *group, Arena *scratch, const Test *test, uint64_t **passing) {
    const Segment *segment = group_segment(group, test->column);
    uint32_t entry_count = segment_strings(segment)->count,
             count = entry_count + segment->has_nulls;
    size_t word_count = bitmap_words(entry_count + 1);
    TextSearch search = {test, segment, group_type(group, test->column)};
    Row *entries;
    TRY(ARENA_TAKE(scratch, entries, count));
    for (Row entry = 0; entry < count; entry++) entries[entry] = entry;

    if (test->kind == TEST_VALUES && test->ranges.count <= entry_count + 16) {
        TRY(text_search_prepare(group, test, &search));
        *passing = search.in_range;
        TRY(finish_marks(group, scratch, &search, (RowList){entries, entry_count, true}, *passing,
                         word_count));
        bitmap_put_range(*passing, entry_count, word_count * 64 - 1, false);
        return STATUS_OK;
    }
    TRY(test_decoded(test, (Evaluation){scratch, group->parameters}, read_strings, &search, entries,
                     &count));
    TRY(ARENA_NEW(&group->arena, *passing, word_count));
    for (uint32_t i = 0; i < count; i++) bitmap_set(*passing, entries[i]);
    return STATUS_OK;
}
