// data/value.h: single values, and the 16-byte string view.
#pragma once

#include "data/slot.h"
#include "data/type.h"

enum { STRING_INLINE_SIZE = 12, STRING_PREFIX_SIZE = 4, STRING_MAX_SIZE = 1 << 30 };

// A short string lies inline, padded with zeros. A long one is borrowed, with its prefix inline.
typedef struct {
    uint32_t size;
    char prefix[STRING_PREFIX_SIZE];
    union {
        char rest[STRING_INLINE_SIZE - STRING_PREFIX_SIZE];
        const char *pointer;
    };
} String;

typedef struct {
    int64_t microseconds;
    int32_t days, months;
} Interval;

// The union comes first, so a pointer to a Value is a pointer to its data. Unused bytes are zero.
typedef struct {
    union {
        uint8_t boolean;
        int16_t int16;
        int32_t int32;
        int64_t int64;
        Int128 int128;
        float float32;
        double float64;
        Interval interval;
        String string;
    };
    bool is_null;
} Value;
typedef LIST(Value) ValueList;

static inline bool string_is_inline(const String *string) {
    return string->size <= STRING_INLINE_SIZE;
}

// Points into `*string` itself when that is short.
static inline const char *string_data(const String *string) {
    return string_is_inline(string) ? (const char *)string + sizeof string->size : string->pointer;
}
static inline Text string_text(const String *string) {
    return (Text){string_data(string), string->size};
}

// Up to eight bytes as a number, by loads that overlap and so stay within them.
static inline uint64_t load_few_bytes(const char *data, size_t size) {
    if (size >= sizeof(uint32_t)) {
        uint32_t first, last;
        memcpy(&first, data, sizeof first);
        memcpy(&last, data + size - sizeof last, sizeof last);
        return first | (uint64_t)last << 8 * (size - sizeof last);
    }
    if (size == 0) return 0;
    const uint8_t *bytes = (const uint8_t *)data;
    return bytes[0] | (uint64_t)bytes[size / 2] << 8 * (size / 2) |
           (uint64_t)bytes[size - 1] << 8 * (size - 1);
}

// Borrows `data` if it is long. It is put together in registers, since reading a whole String
// right after writing its bytes stalls.
static inline String string_of(const char *data, size_t size) {
    uint64_t words[2] = {(uint32_t)size |
                             load_few_bytes(data, MIN(size, (size_t)STRING_PREFIX_SIZE)) << 32,
                         (uintptr_t)data};
    if (size <= STRING_INLINE_SIZE)
        words[1] = size <= STRING_PREFIX_SIZE
                       ? 0
                       : load_few_bytes(data + STRING_PREFIX_SIZE, size - STRING_PREFIX_SIZE);
    String string;
    memcpy(&string, words, sizeof string);
    return string;
}

// Moves a long string's bytes into the arena.
static inline Status string_keep(Arena *arena, String *string) {
    if (string_is_inline(string)) return STATUS_OK;
    const char *copy = arena_copy(arena, string->pointer, string->size);
    if (copy) string->pointer = copy;
    return ALLOCATED(copy);
}

static inline bool string_equal(const String *a, const String *b) {
    if (memcmp(a, b, 8) != 0) return false;
    if (a->pointer == b->pointer) return true;
    return !string_is_inline(a) && memcmp(a->pointer, b->pointer, a->size) == 0;
}

static inline int string_compare(const String *a, const String *b) {
    uint32_t left, right;
    memcpy(&left, a->prefix, sizeof left);
    memcpy(&right, b->prefix, sizeof right);
    if (left != right) return __builtin_bswap32(left) < __builtin_bswap32(right) ? -1 : 1;
    int order = memcmp(string_data(a), string_data(b), MIN(a->size, b->size));
    return order != 0 ? order : (a->size > b->size) - (a->size < b->size);
}

static inline Int128 interval_span(Interval interval) {
    return ((Int128)interval.months * 30 + interval.days) * INT64_C(86400000000) +
           interval.microseconds;
}

static inline Value value_null(void) { return (Value){.int128 = 0, .is_null = true}; }

static inline Value value_load(Type type, const void *data) {
    Value value = {.int128 = 0};
    copy_slot(&value, data, type_width(type));
    return value;
}

// For any type that lies in memory as an integer, of whatever width.
static inline Value value_from_integer(Type type, Int128 number) {
    return value_load(type, &number);
}
static inline Int128 integer_load(Physical physical, const void *data) {
    switch (physical) {
    case PHYSICAL_INT8: return *(const int8_t *)data;
    case PHYSICAL_INT16: return *(const int16_t *)data;
    case PHYSICAL_INT32: return *(const int32_t *)data;
    case PHYSICAL_INT64: return *(const int64_t *)data;
    default: return *(const Int128 *)data;
    }
}

static inline Status value_keep(Arena *arena, Type type, Value *value) {
    return !value->is_null && type_is_string(type) ? string_keep(arena, &value->string) : STATUS_OK;
}
