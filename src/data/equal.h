// data/equal.h: SQL's equality, for loops in which the type is known.
#pragma once

#include "data/compare.h"

// Of two values that are not NULL.
static inline bool data_equal(Type type, const void *a, const void *b) {
    switch (type_physical(type)) {
    case PHYSICAL_INT32: return memcmp(a, b, sizeof(int32_t)) == 0;
    case PHYSICAL_INT64: return memcmp(a, b, sizeof(int64_t)) == 0;
    case PHYSICAL_STRING:
        return string_equal(a, b) || (!type_orders_by_bytes(type) && data_compare(type, a, b) == 0);
    default: return data_compare(type, a, b) == 0;
    }
}
