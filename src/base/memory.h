// base/memory.h: the heap, with every byte counted against one database's memory_limit.
// - Any thread may allocate, and any thread may free.
// - Large blocks are kept for reuse, because faulting pages in costs more than filling them.
// - Every block is 16-byte aligned, and MEMORY_PADDING bytes past its end may be read and written,
//   so that kernels can work in whole vector registers.
#pragma once

#include "base/error.h"

enum { MEMORY_PADDING = 64 };

typedef struct Memory Memory;

Memory *memory_create(size_t limit); // NULL on failure.
void memory_destroy(Memory *memory);

void memory_set_limit(Memory *memory, size_t limit);
size_t memory_limit(const Memory *memory);
size_t memory_used(const Memory *memory);
size_t memory_physical_size(void); // Of the machine, or of its control group if that is less.

// These return NULL on failure, and describe it in `error` unless that is NULL.
void *memory_allocate(Memory *memory, size_t size, Error *error);
void *memory_allocate_zeroed(Memory *memory, size_t size, Error *error);
// Takes NULL for `block`. On failure the old block is untouched.
void *memory_resize(Memory *memory, void *block, size_t size, Error *error);
void memory_free(const void *block); // Takes NULL.

// Asked to free about `wanted` bytes of cache before an allocation fails. It runs on the
// allocating thread, which may hold any lock, so it only tries locks and never allocates.
typedef void MemoryReclaimer(void *owner, size_t wanted);
void memory_set_reclaimer(Memory *memory, MemoryReclaimer *reclaimer, void *owner);

// Makes the `count`th allocation from now fail, for fault sweeps. Zero turns that off.
void memory_fail_allocation(Memory *memory, int64_t count);
bool memory_failure_is_pending(const Memory *memory);
