#include "storage/window.h"

enum { KEPT_SIZE = 256 * 1024 };

static Status move_to_new_memory(Window *window, Memory *memory, Error *error, size_t item_size,
                                 size_t capacity) {
    char *data = memory_allocate(memory, capacity * item_size, error);
    if (!data) return STATUS_FAILED;
    if (window->data) {
        memcpy(data, window_at(window, item_size, window->first), window_count(window) * item_size);
    }
    memory_free(window->data);
    window->data = data;
    window->base = window->first;
    window->capacity = capacity;
    return STATUS_OK;
}

Status window_grow(Window *window, Context *context, size_t item_size, size_t extra) {
    size_t count = window_count(window), needed = count + extra + 1;
    // Sliding pays for itself when it moves no more items than were given up.
    if (needed <= window->capacity && count <= window->first - window->base) {
        memmove(window->data, window_at(window, item_size, window->first), count * item_size);
        window->base = window->first;
        return STATUS_OK;
    }
    return move_to_new_memory(window, context->memory, context->error, item_size,
                              needed + needed / 2);
}

void window_release(Window *window) {
    memory_free(window->data);
    *window = (Window){.base = window->end, .first = window->end, .end = window->end};
}

void window_shrink(Window *window, Memory *memory, size_t item_size) {
    size_t count = window_count(window);
    if (window->capacity * item_size <= KEPT_SIZE || count > window->capacity / 8) return;
    if (count == 0) {
        window_release(window);
    } else {
        (void)move_to_new_memory(window, memory, NULL, item_size, count * 2);
    }
}

void window_erase(Window *window, size_t item_size, uint64_t number, size_t count) {
    if (count == 0) return;
    memmove(window_at(window, item_size, number), window_at(window, item_size, number + count),
            (window->end - number - count) * item_size);
    window->end -= count;
}
