// storage/column/key_set.h: the values that one side of a join holds in one key, for thinning out
// the other side while it is scanned.
// - Keys may be of any type. Probes have the same representation, or are integers of any width.
// - NULL is never a member.
// - A finished set is immutable, and any thread may read it.
#pragma once

#include "data/compare.h"

typedef enum {
    KEY_SET_BITMAP, // A bit for each integer from `minimum` to `maximum`.
    KEY_SET_HASH,   // The keys themselves, in an open-addressed table.
    KEY_SET_BLOOM,  // Passes every member, and a few percent of other values.
} KeySetKind;

typedef struct KeySet {
    KeySetKind kind;
    Type type;
    bool is_exact;   // It passes its members alone. All kinds but KEY_SET_BLOOM are.
    bool is_integer; // The keys lie in memory as integers of up to 64 bits, and have a range.
    int64_t minimum, maximum;
    uint64_t count; // Of distinct keys, or an upper bound if not exact. Zero only when empty.

    uint64_t *words; // The bitmap, the filter, or the table's integers or hashes.
    Value *values;   // Beside the hashes, in a table of keys that are not integers.
    uint32_t shift;  // A hash shifted right by this much is a position in `words`.
} KeySet;

typedef struct {
    Type type;
    uint32_t worker_count;
    bool must_be_exact;
    double expected_probes; // A rough count, or zero. Many probes pay for a sparse bitmap.
} KeySetOptions;

// The arena holds the builder, and releases its memory.
typedef struct KeySetBuilder KeySetBuilder;
Status key_set_builder_create(Arena *arena, KeySetOptions options, KeySetBuilder **builder);
// Workers may add at the same time. The vector has any shape, duplicates, and any number of rows.
Status key_set_builder_add(KeySetBuilder *builder, Context *context, uint32_t worker,
                           const Vector *keys, uint32_t count);
// Once all have added. The set lives in `arena`, and borrows nothing.
Status key_set_builder_finish(KeySetBuilder *builder, Arena *arena, const KeySet **set);

// Narrows `rows`, which lists `*count` rows of `keys`, to those that the set passes.
Status key_set_select(Arena *scratch, const KeySet *set, const Vector *keys, Row *rows,
                      uint32_t *count);

// Whether a set of integers may have a member from `low` to `high`.
bool key_set_overlaps(const KeySet *set, int64_t low, int64_t high);

// The `count` members of an exact set, as a flat vector of its type, for probing an index.
Status key_set_list(Arena *arena, const KeySet *set, Vector *keys);
