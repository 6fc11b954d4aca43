// base/arena.h: memory that is freed all at once, when its statement, plan or batch ends.
// - Every block counts against memory_limit. Running out fills in the context's Error.
// - Memory is 16-byte aligned and never moves. MEMORY_PADDING bytes past any allocation may be
//   read, but not written.
// - One thread uses an arena at a time, so it takes no lock. An arena that outlives its statement
//   is pointed at the next user's Context.
// - Rewinding keeps the blocks, so a loop that rewinds each round stops allocating.
#pragma once

#include <stdarg.h>

#include "base/context.h"

typedef struct ArenaBlock ArenaBlock;

// `(Arena){.context = context}` is an empty arena.
typedef struct Arena {
    Context *context;
    char *next, *end;
    ArenaBlock *block, *spare;
    struct ArenaCleanup *cleanups;
    size_t size; // Of the blocks in use.
} Arena;

typedef struct {
    ArenaBlock *block;
    char *next;
    struct ArenaCleanup *cleanups;
} ArenaMark;

void *arena_grow(Arena *arena, size_t size);
void arena_unwind(Arena *arena, ArenaMark mark);

// Memory with unspecified contents. NULL only on failure.
static inline void *arena_take(Arena *arena, size_t size) {
    char *start = arena->next;
    if (UNLIKELY(size >= (size_t)(arena->end - start))) return arena_grow(arena, size);
    arena->next = start + align_up(size, 16);
    return start;
}

// Zeroed memory. NULL only on failure.
static inline void *arena_allocate(Arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size)) return arena_grow(arena, SIZE_MAX);
    void *start = arena_take(arena, size);
    return start ? memset(start, 0, size) : NULL;
}

static inline ArenaMark arena_mark(const Arena *arena) {
    return (ArenaMark){arena->block, arena->next, arena->cleanups};
}

// Frees all that was allocated since the mark.
static inline void arena_rewind(Arena *arena, ArenaMark mark) {
    if (mark.block != arena->block || mark.cleanups != arena->cleanups) arena_unwind(arena, mark);
    arena->next = mark.next;
}

void arena_reset(Arena *arena);   // Frees everything, but keeps a few small blocks for reuse.
void arena_release(Arena *arena); // Frees everything. The arena is empty and usable afterwards.

// Calls `cleanup(resource)` when this point of the arena is freed, latest first. On failure it
// is called at once, so the resource never leaks.
Status arena_defer(Arena *arena, void (*cleanup)(void *), void *resource);

// These return NULL only on failure.
void *arena_copy(Arena *arena, const void *source, size_t size);
char *arena_copy_text(Arena *arena, const char *text, size_t size); // Adds a terminator.
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

static inline Error *arena_error(const Arena *arena) { return arena->context->error; }

#define ARENA_NEW(arena, target, count) \
    (((target) = arena_allocate(arena, count, sizeof *(target))) ? STATUS_OK : STATUS_FAILED)
#define ARENA_TAKE(arena, target, count) \
    (((target) = arena_take(arena, (size_t)(count) * sizeof *(target))) ? STATUS_OK : STATUS_FAILED)
// Turns the NULL of a failed allocation into a Status: `TRY(ALLOCATED(name = arena_format(...)))`.
#define ALLOCATED(pointer) ((pointer) ? STATUS_OK : STATUS_FAILED)
