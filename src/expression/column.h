// expression/column.h: columns, by ids that are unique in their query, and sets of them.
#pragma once

#include "data/type.h"

typedef uint32_t ColumnId; // Zero is no column.

typedef struct {
    ColumnId id;
    Type type;
    const char *name; // For EXPLAIN and errors only.
} Column;
typedef LIST(Column) ColumnList;

// The position of a column in a list, or -1.
static inline int32_t column_list_find(ColumnList list, ColumnId id) {
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.items[i].id == id) return (int32_t)i;
    }
    return -1;
}

// A value: copies never affect each other. Zero is empty. Small ids need no allocation.
enum { COLUMN_SET_INLINE_WORDS = 2 };
typedef struct {
    uint64_t low[COLUMN_SET_INLINE_WORDS];
    const uint64_t *high; // Words from `high_start` on. Never changed once it is made.
    uint32_t high_start, high_count;
} ColumnSet;

Status column_set_add(Arena *arena, ColumnSet *set, ColumnId id);
Status column_set_add_list(Arena *arena, ColumnSet *set, ColumnList columns);
Status column_set_remove(Arena *arena, ColumnSet *set, ColumnId id);
Status column_set_unite(Arena *arena, ColumnSet *set, ColumnSet other);
Status column_set_intersect(Arena *arena, ColumnSet *set, ColumnSet other);
Status column_set_subtract(Arena *arena, ColumnSet *set, ColumnSet other);

// Gathers many ids, where adding each to a set would copy the set. Zero is empty.
typedef struct {
    ColumnSet set;   // Until the finish, fit only for column_set_contains.
    uint64_t *words; // The set's high ones, which have room to spare.
} ColumnCollector;
Status column_collector_add(Arena *arena, ColumnCollector *collector, ColumnId id);
ColumnSet column_collector_finish(const ColumnCollector *collector); // Add no more after this.

bool column_set_contains(ColumnSet set, ColumnId id);
bool column_set_is_empty(ColumnSet set);
bool column_set_is_subset(ColumnSet part, ColumnSet whole);
bool column_set_overlaps(ColumnSet a, ColumnSet b);
uint32_t column_set_count(ColumnSet set);
ColumnId column_set_next(ColumnSet set, ColumnId after); // Zero at the end; start from zero.
