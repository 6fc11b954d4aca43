#include "base/arena.h"

#include <stdio.h>

enum {
    FIRST_BLOCK_SIZE = 2 * 1024,
    LARGEST_BLOCK_SIZE = 256 * 1024 - 256, // Leaves the heap room for its header.
    // A large arena takes whole huge pages, because random access to it is bound by the TLB.
    HUGE_BLOCK_SIZE = 2 * 1024 * 1024 - 256,
    KEPT_SIZE = 64 * 1024,
};

struct ArenaBlock {
    ArenaBlock *previous;
    size_t size;
    char data[];
};

typedef struct ArenaCleanup {
    struct ArenaCleanup *previous;
    void (*run)(void *);
    void *resource;
} ArenaCleanup;

// Spare blocks come back in the order they were used, so the first one nearly always fits.
// One that does not is freed, which bounds the spares by the arena's peak.
static ArenaBlock *take_spare(Arena *arena, size_t size) {
    ArenaBlock *block = arena->spare;
    if (!block) return NULL;
    arena->spare = block->previous;
    if (block->size >= size) return block;
    memory_free(block);
    return NULL;
}

static ArenaBlock *create_block(Arena *arena, size_t size) {
    size_t usual = MIN(MAX(arena->size * 2, (size_t)FIRST_BLOCK_SIZE), (size_t)LARGEST_BLOCK_SIZE);
    bool has_room = memory_limit(arena->context->memory) / 128 >= HUGE_BLOCK_SIZE;
    if (arena->size >= HUGE_BLOCK_SIZE && has_room) usual = HUGE_BLOCK_SIZE;
    size = MAX(size, usual);
    ArenaBlock *block =
        memory_allocate(arena->context->memory, sizeof *block + size, arena_error(arena));
    if (block) block->size = size;
    return block;
}

void *arena_grow(Arena *arena, size_t size) {
    size = align_up(MIN(size, SIZE_MAX / 2), 16);
    ArenaBlock *block = take_spare(arena, size);
    if (!block) block = create_block(arena, size);
    if (!block) return NULL;
    block->previous = arena->block;
    arena->block = block;
    arena->size += block->size;
    arena->next = block->data + size;
    arena->end = block->data + block->size;
    return block->data;
}

void arena_unwind(Arena *arena, ArenaMark mark) {
    while (arena->cleanups != mark.cleanups) {
        ArenaCleanup *cleanup = arena->cleanups;
        arena->cleanups = cleanup->previous;
        cleanup->run(cleanup->resource);
    }
    while (arena->block != mark.block) {
        ArenaBlock *block = arena->block;
        arena->block = block->previous;
        arena->size -= block->size;
        block->previous = arena->spare;
        arena->spare = block;
    }
    arena->next = mark.next;
    arena->end = mark.block ? mark.block->data + mark.block->size : NULL;
}

static void trim_spares(Arena *arena, size_t kept_size) {
    ArenaBlock **link = &arena->spare;
    while (*link && (*link)->size <= kept_size) {
        kept_size -= (*link)->size;
        link = &(*link)->previous;
    }
    while (*link) {
        ArenaBlock *block = *link;
        *link = block->previous;
        memory_free(block);
    }
}

void arena_reset(Arena *arena) {
    arena_unwind(arena, (ArenaMark){0});
    trim_spares(arena, KEPT_SIZE);
}

void arena_release(Arena *arena) {
    // Works on a copy, because a struct may live in the arena that it holds.
    Arena released = *arena;
    *arena = (Arena){.context = released.context};
    arena_unwind(&released, (ArenaMark){0});
    trim_spares(&released, 0);
}

Status arena_defer(Arena *arena, void (*cleanup)(void *), void *resource) {
    ArenaCleanup *entry = arena_take(arena, sizeof *entry);
    if (!entry) {
        cleanup(resource);
        return STATUS_FAILED;
    }
    *entry = (ArenaCleanup){arena->cleanups, cleanup, resource};
    arena->cleanups = entry;
    return STATUS_OK;
}

void *arena_copy(Arena *arena, const void *source, size_t size) {
    void *copy = arena_take(arena, size);
    if (copy) copy_bytes(copy, source, size);
    return copy;
}

char *arena_copy_text(Arena *arena, const char *text, size_t size) {
    char *copy = arena_take(arena, size + 1);
    if (!copy) return NULL;
    copy_bytes(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_take(arena, size);
    if (!text) return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}
