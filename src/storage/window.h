// storage/window.h: a heap array that grows at its end and is given up from either end.
// Items keep their numbers for ever, but move when room is reserved. Zeroed, it is empty.
#pragma once

#include "base/context.h"

typedef struct {
    char *data;
    uint64_t base;       // The number of the item at `data`.
    uint64_t first, end; // The items in use. The owner moves these freely within its room.
    size_t capacity;
} Window;

Status window_grow(Window *window, Context *context, size_t item_size, size_t extra);
void window_release(Window *window); // Numbering goes on from `end`.
// Gives back the memory of a burst, once few items are left.
void window_shrink(Window *window, Memory *memory, size_t item_size);

static inline size_t window_count(const Window *window) { return window->end - window->first; }

static inline void *window_at(const Window *window, size_t item_size, uint64_t number) {
    return window->data + (number - window->base) * item_size;
}

// Makes room for `extra` more items at the end.
static inline Status window_reserve(Window *window, Context *context, size_t item_size,
                                    size_t extra) {
    if (LIKELY(window->end - window->base + extra < window->capacity)) return STATUS_OK;
    return window_grow(window, context, item_size, extra);
}

// Takes room that was reserved.
static inline void *window_push(Window *window, size_t item_size, size_t count) {
    window->end += count;
    return window_at(window, item_size, window->end - count);
}

static inline Status window_append(Window *window, Context *context, const void *item,
                                   size_t item_size) {
    TRY(window_reserve(window, context, item_size, 1));
    memcpy(window_push(window, item_size, 1), item, item_size);
    return STATUS_OK;
}

// Closes the gap, so later items get lower numbers.
void window_erase(Window *window, size_t item_size, uint64_t number, size_t count);
