// function/aggregate/collection.h: the state of aggregates that keep all their input, as bytes.
#pragma once

#include "function/aggregate/aggregate.h"

typedef struct {
    char *data;
    size_t size, capacity;
    uint64_t count; // Of rows.
    Value direct;   // The first row's direct argument, or its delimiter.
} Collection;

// Keeps the row's last `width` arguments, and the one before them as `direct` if there is one.
Status collection_add_row(const Call *call, Collection *collection, Row row, uint32_t width,
                          Arena *heap);
// The values that were kept, row by row. They borrow from the collection.
Status collection_read(const Call *call, const Collection *collection, uint32_t width,
                       ValueList *values);

Status collection_combine(const Call *call, char *const *sources, char *const *targets,
                          size_t offset, Arena *heap);

#define COLLECTING(updater, finisher)                                              \
    AGGREGATE_KERNEL(Collection, updater, collection, finisher, .uses_heap = true, \
                     .is_order_sensitive = true)
