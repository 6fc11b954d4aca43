// execute/join/join_table.h: finds the held rows that have a streamed row's keys.
// Keys become 32-bit codes: their exact place in the held keys' ranges if those are small enough,
// else a hash. Rows with one code form a chain, in their order.
#pragma once

#include "execute/join/pairs.h"

typedef struct {
    uint32_t streamed, held; // Positions.
    bool nulls_match;
} KeyPair;
typedef LIST(KeyPair) KeyPairList;

typedef enum {
    JOIN_TABLE_DIRECT, // A head for each code.
    JOIN_TABLE_RANKED, // A bit for each code, and a head for each bit that is set.
    JOIN_TABLE_HASHED,
} JoinTableKind;

typedef struct {
    KeyPairList keys;
    JoinTableKind kind;
    IntegerRange *ranges; // One for each key, if it is exact.
    bool is_exact;        // Equal codes mean equal keys.
    uint32_t code_count, head_count, shift;
    uint64_t *words;
    Row *heads;
    Row *next; // NULL if no chain has a second row.
} JoinTable;

// Takes the rows whose `is_included` is nonzero, or all if that is NULL.
Status join_table_build(Operator *owner, Arena *arena, const Rows *rows, KeyPairList keys,
                        const uint8_t *is_included, JoinTable *table);

// Moves the rows of each chain together, if they are many and scattered, so that walking a chain
// reads memory in order. The table and `*rows` change together.
Status join_table_cluster(Operator *owner, Arena *arena, JoinTable *table, Rows *rows);

// The first row of each streamed row's chain, or NO_ROW.
Status join_table_find(const JoinTable *table, Arena *arena, const Batch *streamed, Row **heads);

static inline Row join_table_next(const JoinTable *table, Row row) {
    return table->next ? table->next[row] : NO_ROW;
}

// Drops the pairs whose keys differ though their codes are equal.
Status join_table_verify(const JoinTable *table, Arena *arena, const JoinSides *sides,
                         Pairs *pairs);
