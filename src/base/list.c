#include "base/list.h"

enum { FIRST_CAPACITY = 4 };

void *list_claim(Arena *arena, const void *items, uint32_t count, size_t item_size,
                 ListRoom **room) {
    size_t size = count * item_size;
    ListRoom *old = *room;
    if (old && items && old->next == (const char *)items + size && old->next < old->end) {
        old->next += item_size;
        return (void *)items;
    }
    size_t capacity = MAX((size_t)count * 2, (size_t)FIRST_CAPACITY) * item_size;
    ListRoom *fresh = arena_take(arena, sizeof *fresh + capacity);
    if (!fresh) return NULL;
    char *moved = (char *)(fresh + 1);
    copy_bytes(moved, items, size);
    *fresh = (ListRoom){moved + size + item_size, moved + capacity};
    *room = fresh;
    return moved;
}
