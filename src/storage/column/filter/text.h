// storage/column/filter/text.h: applies a test to one segment's strings or dictionary entries,
// decoding only those that a search of the tokens leaves in doubt.
#pragma once

#include "storage/column/encoding/string_search.h"
#include "storage/column/filter/group.h"

typedef struct {
    const Test *test;
    const Segment *segment;
    Type type;
    Needle *needles;
    Openings *openings; // For the ranges, if the strings are not sorted.
    uint64_t *in_range; // For the ranges, if they are: a bit for each entry.
} TextSearch;

// For a TEST_VALUES. It lives in the group's arena.
Status text_search_prepare(Group *group, const Test *test, TextSearch *search);
// Narrows ascending rows or entries, none of which is NULL, to those that pass.
Status text_search_select(Group *group, Arena *scratch, const TextSearch *search, Row *rows,
                          uint32_t *count);

// Sets a bit for each entry of a dictionary that passes a test of any kind on that column alone.
// NULL's number is among them. The bits live in the group's arena.
Status dictionary_test(Group *group, Arena *scratch, const Test *test, uint64_t **passing);
