#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#define IS_SANITIZED 1
#elif defined(__has_feature)
#define IS_SANITIZED __has_feature(address_sanitizer)
#else
#define IS_SANITIZED 0
#endif

enum {
    LARGE_SIZE = 128 * 1024,
    HUGE_PAGE_SIZE = 2 * 1024 * 1024,
    CLASSES_PER_DOUBLING = 8,
    CLASS_COUNT = 64 * CLASSES_PER_DOUBLING,
};
static const size_t largest_request = (size_t)1 << 46;
static const size_t largest_cache = (size_t)512 << 20;

typedef struct Header {
    union {
        Memory *memory;           // While the block is in use.
        struct Header *next_free; // While it is cached.
    };
    size_t size; // As counted: with this header and the padding.
} Header;

struct Memory {
    _Atomic size_t used, limit;
    _Atomic int64_t failure_countdown;
    MemoryReclaimer *reclaimer;
    void *reclaimer_owner;
    pthread_mutex_t cache_lock;
    size_t cached_size;
    Header *cache[CLASS_COUNT];
};

// Under AddressSanitizer nothing is cached, so that it sees each use after a free.
static bool is_cacheable(size_t size) { return !IS_SANITIZED && size >= LARGE_SIZE; }

static size_t class_step(size_t size) { return next_power_of_two(size) / 2 / CLASSES_PER_DOUBLING; }

static size_t counted_size(size_t requested) {
    size_t size = MIN(requested, largest_request) + sizeof(Header) + MEMORY_PADDING;
    return is_cacheable(size) ? align_up(size, class_step(size)) : size;
}

static size_t class_of(size_t size) {
    size_t step = class_step(size);
    return (size_t)__builtin_ctzll(step) * CLASSES_PER_DOUBLING + size / step;
}

// The caller holds the cache's lock.
static void shrink_cache(Memory *memory, size_t kept_size) {
    for (size_t index = CLASS_COUNT; index-- > 0 && memory->cached_size > kept_size;) {
        while (memory->cache[index] && memory->cached_size > kept_size) {
            Header *header = memory->cache[index];
            memory->cache[index] = header->next_free;
            memory->cached_size -= header->size;
            free(header);
        }
    }
}

// Cached blocks and blocks in use together stay under the limit.
static size_t cache_room(const Memory *memory) {
    size_t used = memory_used(memory), limit = memory_limit(memory);
    return used < limit ? MIN(limit - used, largest_cache) : 0;
}

static Header *take_cached(Memory *memory, size_t size) {
    pthread_mutex_lock(&memory->cache_lock);
    Header *header = memory->cache[class_of(size)];
    if (header) {
        memory->cache[class_of(size)] = header->next_free;
        memory->cached_size -= size;
    }
    shrink_cache(memory, cache_room(memory));
    pthread_mutex_unlock(&memory->cache_lock);
    return header;
}

static void cache_block(Memory *memory, Header *header) {
    pthread_mutex_lock(&memory->cache_lock);
    header->next_free = memory->cache[class_of(header->size)];
    memory->cache[class_of(header->size)] = header;
    memory->cached_size += header->size;
    shrink_cache(memory, cache_room(memory));
    pthread_mutex_unlock(&memory->cache_lock);
}

static Header *obtain_block(Memory *memory, size_t size) {
    if (!is_cacheable(size)) return malloc(size);
    void *block = take_cached(memory, size);
    if (block) return block;
    if (size < HUGE_PAGE_SIZE) return malloc(size);
    if (posix_memalign(&block, HUGE_PAGE_SIZE, size) != 0) return NULL;
    (void)madvise(block, size, MADV_HUGEPAGE); // Only advice: small pages work too.
    return block;
}

static bool try_charge(Memory *memory, size_t size) {
    size_t before = atomic_fetch_add_explicit(&memory->used, size, memory_order_relaxed);
    if (before + size <= memory_limit(memory)) return true;
    atomic_fetch_sub_explicit(&memory->used, size, memory_order_relaxed);
    return false;
}

static bool charge(Memory *memory, size_t size) {
    if (memory_failure_is_pending(memory) && atomic_fetch_sub(&memory->failure_countdown, 1) == 1) {
        return false;
    }
    if (try_charge(memory, size)) return true;
    if (!memory->reclaimer || size > memory_limit(memory)) return false;
    size_t needed = memory_used(memory) + size, limit = memory_limit(memory);
    memory->reclaimer(memory->reclaimer_owner, MAX(size, needed - MIN(needed, limit)));
    return try_charge(memory, size);
}

static void *report_exhaustion(const Memory *memory, size_t size, Error *error) {
    if (!error) return NULL;
    error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    error_detail(error, "Failed on a request of %zu bytes, with %zu of %zu in use.", size,
                 memory_used(memory), memory_limit(memory));
    error_hint(error, "Raise memory_limit.");
    return NULL;
}

void *memory_allocate(Memory *memory, size_t size, Error *error) {
    size_t counted = counted_size(size);
    if (size > largest_request || !charge(memory, counted)) {
        return report_exhaustion(memory, size, error);
    }
    Header *header = obtain_block(memory, counted);
    if (!header) {
        atomic_fetch_sub_explicit(&memory->used, counted, memory_order_relaxed);
        return report_exhaustion(memory, size, error);
    }
    *header = (Header){.memory = memory, .size = counted};
    return header + 1;
}

void *memory_allocate_zeroed(Memory *memory, size_t size, Error *error) {
    void *block = memory_allocate(memory, size, error);
    return block ? memset(block, 0, size) : NULL;
}

void *memory_resize(Memory *memory, void *block, size_t size, Error *error) {
    if (!block) return memory_allocate(memory, size, error);
    const Header *header = (const Header *)block - 1;
    if (header->size == counted_size(size)) return block;
    void *moved = memory_allocate(memory, size, error);
    if (!moved) return NULL;
    memcpy(moved, block, MIN(size, header->size - sizeof *header - MEMORY_PADDING));
    memory_free(block);
    return moved;
}

void memory_free(const void *block) {
    if (!block) return;
    Header *header = (Header *)block - 1;
    Memory *memory = header->memory;
    atomic_fetch_sub_explicit(&memory->used, header->size, memory_order_relaxed);
    if (is_cacheable(header->size)) {
        cache_block(memory, header);
    } else {
        free(header);
    }
}

Memory *memory_create(size_t limit) {
    Memory *memory = calloc(1, sizeof *memory);
    if (!memory) return NULL;
    atomic_init(&memory->limit, limit);
    pthread_mutex_init(&memory->cache_lock, NULL);
    return memory;
}

void memory_destroy(Memory *memory) {
    if (!memory) return;
    shrink_cache(memory, 0);
    pthread_mutex_destroy(&memory->cache_lock);
    free(memory);
}

void memory_set_limit(Memory *memory, size_t limit) {
    atomic_store(&memory->limit, limit);
    pthread_mutex_lock(&memory->cache_lock);
    shrink_cache(memory, cache_room(memory));
    pthread_mutex_unlock(&memory->cache_lock);
}

size_t memory_limit(const Memory *memory) {
    return atomic_load_explicit(&memory->limit, memory_order_relaxed);
}

size_t memory_used(const Memory *memory) {
    return atomic_load_explicit(&memory->used, memory_order_relaxed);
}

static size_t control_group_limit(void) {
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (!file) return SIZE_MAX;
    char line[32];
    size_t limit = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    (void)fclose(file);
    return limit > 0 ? limit : SIZE_MAX;
}

size_t memory_physical_size(void) {
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t group = control_group_limit();
    return MIN(machine, group);
}

void memory_set_reclaimer(Memory *memory, MemoryReclaimer *reclaimer, void *owner) {
    memory->reclaimer = reclaimer;
    memory->reclaimer_owner = owner;
}

void memory_fail_allocation(Memory *memory, int64_t count) {
    atomic_store(&memory->failure_countdown, count);
}

bool memory_failure_is_pending(const Memory *memory) {
    return atomic_load_explicit(&memory->failure_countdown, memory_order_relaxed) > 0;
}
