// base/common.h: the standard headers and compiler shorthands that every file uses.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Aligned to 8, so that values can sit in packed rows without padding.
typedef __int128 Int128 __attribute__((aligned(8)));
typedef unsigned __int128 UInt128 __attribute__((aligned(8)));

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define PRINTF_LIKE(pattern, first) __attribute__((format(printf, pattern, first)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// These evaluate their arguments twice.
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// `alignment` is a power of two.
static inline size_t align_up(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t next_power_of_two(uint64_t number) {
    return number <= 1 ? 1 : UINT64_C(1) << (64 - __builtin_clzll(number - 1));
}

// Unlike memcpy, takes the null pointer of an empty list.
static inline void copy_bytes(void *target, const void *source, size_t size) {
    if (size > 0) memcpy(target, source, size);
}
