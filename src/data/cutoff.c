#include "data/cutoff.h"

#include "data/rank.h"

static ALWAYS_INLINE uint32_t select_ranks(const Cutoff *cutoff, const Vector *key, uint32_t count,
                                           Row *rows, Physical physical) {
    Int128 limit = data_rank(physical, &cutoff->value);
    Direction direction = cutoff->direction;
    Vector keys = *key;
    uint32_t kept = 0;
    for (Row row = 0; row < count; row++) {
        size_t slot = vector_slot(&keys, row);
        bool is_wanted = direction.nulls_first;
        if (validity_get(keys.validity, slot)) {
            Int128 rank =
                data_rank(physical, (const char *)keys.values + slot * physical_width(physical));
            is_wanted = direction.is_descending ? rank >= limit : rank <= limit;
        }
        if (UNLIKELY(is_wanted)) rows[kept++] = row;
    }
    return kept;
}

uint32_t cutoff_select(const Cutoff *cutoff, const Vector *key, uint32_t count, Row *rows) {
    switch (cutoff->value.is_null ? PHYSICAL_STRING : type_physical(key->type)) {
    case PHYSICAL_INT32: return select_ranks(cutoff, key, count, rows, PHYSICAL_INT32);
    case PHYSICAL_INT64: return select_ranks(cutoff, key, count, rows, PHYSICAL_INT64);
    case PHYSICAL_INT128: return select_ranks(cutoff, key, count, rows, PHYSICAL_INT128);
    case PHYSICAL_DOUBLE: return select_ranks(cutoff, key, count, rows, PHYSICAL_DOUBLE);
    default: break;
    }
    Vector limit = vector_constant(key->type, &cutoff->value);
    uint32_t kept = 0;
    for (Row row = 0; row < count; row++) {
        rows[kept] = row;
        kept += vector_rows_compare(key, row, &limit, 0, cutoff->direction) <= 0;
    }
    return kept;
}
