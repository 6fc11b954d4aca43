// base/list.h: growable arrays in an arena. A zeroed list is empty.
// Lists are passed by value. Two copies may both be appended to: the later append sees that the
// shared spare room is taken, and moves to new memory.
#pragma once

#include "base/arena.h"

// `room` is NULL for a list that wraps an array: `(NumberList){.items = array, .count = 2}`.
#define LIST(Item)      \
    struct {            \
        Item *items;    \
        uint32_t count; \
        ListRoom *room; \
    }

typedef struct {
    const char *next, *end; // The first unclaimed byte, and the end of the allocation.
} ListRoom;

// Returns the array to use for `count + 1` items, or NULL on failure.
void *list_claim(Arena *arena, const void *items, uint32_t count, size_t item_size,
                 ListRoom **room);

// `list` is a pointer, and the rest is the item: `TRY(LIST_APPEND(arena, &keys, key))`.
#define LIST_APPEND(arena, list, ...)                                                             \
    __extension__({                                                                               \
        __auto_type list_ = (list);                                                               \
        __typeof__(*list_->items) item_ = __VA_ARGS__;                                            \
        void *items_ = list_claim(arena, list_->items, list_->count, sizeof item_, &list_->room); \
        if (items_) {                                                                             \
            list_->items = items_;                                                                \
            list_->items[list_->count++] = item_;                                                 \
        }                                                                                         \
        items_ ? STATUS_OK : STATUS_FAILED;                                                       \
    })

// Appends every item of the list `more`.
#define LIST_EXTEND(arena, list, more)                                           \
    __extension__({                                                              \
        __auto_type more_ = (more);                                              \
        Status status_ = STATUS_OK;                                              \
        for (uint32_t at_ = 0; at_ < more_.count && status_ == STATUS_OK; at_++) \
            status_ = LIST_APPEND(arena, list, more_.items[at_]);                \
        status_;                                                                 \
    })

// Makes `list` hold `length` zeroed items.
#define LIST_NEW(arena, list, length) \
    ((list)->count = (length), (list)->room = NULL, ARENA_NEW(arena, (list)->items, (list)->count))

// Gives `list` its own copy of the items, so that they can be changed in place.
#define LIST_UNSHARE(arena, list) \
    ((list)->room = NULL,         \
     ALLOCATED((list)->items =    \
                   arena_copy(arena, (list)->items, (list)->count * sizeof *(list)->items)))

// `item` points to each item in turn.
#define LIST_EACH(item, list) \
    for (__auto_type item = (list).items; item && item < (list).items + (list).count; item++)

typedef LIST(uint32_t) NumberList;
typedef LIST(const char *) NameList;

static inline bool numbers_contain(NumberList numbers, uint32_t wanted) {
    LIST_EACH (number, numbers) {
        if (*number == wanted) return true;
    }
    return false;
}
