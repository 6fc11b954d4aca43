// data/compare.h: the one order and the one hash of each type. Equal values hash alike.
#pragma once

#include "data/vector.h"

typedef struct {
    bool is_descending;
    bool nulls_first;
} Direction;

// Of two values that are not NULL.
int data_compare(Type type, const void *a, const void *b);
uint64_t data_hash(Type type, const void *data);

int value_compare(Type type, const Value *a, const Value *b, Direction direction);
// Stricter than equal: 0.0 and -0.0 differ, as do '1 day' and '24 hours'. NULL is the same as NULL.
bool value_same(Type type, const Value *a, const Value *b);

static inline int vector_rows_compare(const Vector *a, Row a_row, const Vector *b, Row b_row,
                                      Direction direction) {
    int a_is_null = vector_is_null(a, a_row), b_is_null = vector_is_null(b, b_row);
    if (a_is_null || b_is_null)
        return direction.nulls_first ? b_is_null - a_is_null : a_is_null - b_is_null;
    int order = data_compare(a->type, vector_at(a, a_row), vector_at(b, b_row));
    return direction.is_descending ? (order < 0) - (order > 0) : order;
}

static inline uint64_t hash_integer(uint64_t number) {
    UInt128 product =
        (UInt128)(number ^ UINT64_C(0x2D358DCCAA6C78A5)) * UINT64_C(0x9E3779B97F4A7C15);
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * UINT64_C(0xD6E8FEB86659FD93);
}
static inline uint64_t hash_combine(uint64_t earlier, uint64_t next) {
    return ((earlier << 23 | earlier >> 41) * UINT64_C(0xBF58476D1CE4E5B9)) ^ next;
}
uint64_t hash_bytes(const void *data, size_t size);

// The high bits are the best mixed. Integers hash alike whatever their width.
void vector_hash(const Vector *vector, uint32_t count, uint64_t *hashes);
void vector_hash_combine(const Vector *vector, uint32_t count, uint64_t *hashes);

// Appends bytes whose memcmp order is the values' order. No such key is a prefix of another.
void sort_key_append(Buffer *key, Type type, const Value *value, Direction direction);
