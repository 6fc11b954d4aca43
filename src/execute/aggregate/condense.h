// execute/aggregate/condense.h: finds repeated keys within a batch without hashing them.
// That works when every key is from a small dictionary or a small range, as flags, names of few
// things and clustered numbers are. Only one row of each class then needs a lookup.
#pragma once

#include "execute/rows/rows.h"

typedef struct {
    Row *rows;
    uint32_t count;
} RowClass;

// Rows of one class have equal keys. Rows with equal keys may still be in different classes.
typedef struct {
    uint32_t count; // Of classes. Zero if the keys do not lend themselves to this.
    Row *firsts;    // Each class's first row, in order.
    // One of these is set: each class's rows, or each row's class.
    RowClass *members;
    uint16_t *classes;
} Condensed;

// With `lists_members`, it does so if the classes are few.
Status keys_condense(Arena *arena, const Batch *keys, bool lists_members, Condensed *condensed);
