// execute/source/key_lookup.h: reads the rows that have one of a few keys through an index, where
// that costs less than testing every row of the table.
#pragma once

#include "plan/reducer.h"

// Zeroed, it is no lookup.
typedef struct {
    const Index *index;
    Vector keys;
    uint32_t key_count;
    double cost;
} KeyLookup;

// Replaces the lookup by one of these keys in the column, if that is cheaper than it and a scan.
Status key_lookup_consider(Arena *arena, const Relation *table, uint32_t position,
                           const KeySet *keys, KeyLookup *lookup);
size_t key_lookup_morsel_count(const KeyLookup *lookup);
// The probe borrows `*keys`.
IndexProbe key_lookup_probe(const KeyLookup *lookup, size_t morsel, Vector *keys);
