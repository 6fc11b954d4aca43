// function/aggregate/collection.h: the state of aggregates that keep all their input, as bytes.
#pragma once

#include "function/aggregate/aggregate.h"

typedef struct {
    char *data;
    size_t size, capacity;
    uint64_t count; // Of rows.
    Value direct;   // The first row's direct argument, or its delimiter.
} Collection;

Status collection_grow(Arena *heap, Collection *collection, size_t extra_size);
static inline Status collection_reserve(Arena *heap, Collection *collection, size_t extra_size) {
    if (LIKELY(extra_size <= collection->capacity - collection->size)) return STATUS_OK;
    return collection_grow(heap, collection, extra_size);
}
static inline Status collection_append(Arena *heap, Collection *collection, const void *bytes,
                                       size_t size) {
    TRY(collection_reserve(heap, collection, size));
    if (size > 0) memcpy(collection->data + collection->size, bytes, size);
    collection->size += size;
    return STATUS_OK;
}

// The value has the type of the argument at `position`.
Status collection_keep_direct(const Call *call, Collection *collection, uint32_t position,
                              Value value, Arena *heap);
// If the first row has an argument before its last `width`, keeps that as `direct`.
static ALWAYS_INLINE Status collection_count_row(const Call *call, Collection *collection, Row row,
                                                 uint32_t width, Arena *heap) {
    if (collection->count++ > 0 || call->argument_count == width) return STATUS_OK;
    return collection_keep_direct(call, collection, 0, vector_get(call->arguments, row), heap);
}

// Counts the row, and keeps its last `width` arguments.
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
