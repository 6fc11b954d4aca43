// Probes finished key sets.
#include "storage/column/bit_range.h"
#include "storage/column/key_table.h"

// A longer stretch of a bitmap is taken to hold a member, unsearched.
enum { MAX_SEARCHED_BITS = 1 << 20 };

static ALWAYS_INLINE void widen_as(Physical physical, const Vector *keys, const Row *rows,
                                   Row first, size_t count, int64_t *restrict integers) {
    const char *values = keys->values;
    size_t width = physical_width(physical);
    if (keys->shape == VECTOR_FLAT && !rows) {
        for (size_t i = 0; i < count; i++)
            integers[i] = (int64_t)integer_load(physical, values + (first + i) * width);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Row slot = vector_slot(keys, rows ? rows[i] : first + (Row)i);
        integers[i] = (int64_t)integer_load(physical, values + slot * width);
    }
}

void keys_widen(const Vector *keys, const Row *rows, Row first, uint32_t count, int64_t *integers) {
    switch (type_physical(keys->type)) {
    case PHYSICAL_INT8: widen_as(PHYSICAL_INT8, keys, rows, first, count, integers); break;
    case PHYSICAL_INT16: widen_as(PHYSICAL_INT16, keys, rows, first, count, integers); break;
    case PHYSICAL_INT32: widen_as(PHYSICAL_INT32, keys, rows, first, count, integers); break;
    default: widen_as(PHYSICAL_INT64, keys, rows, first, count, integers);
    }
}

static ALWAYS_INLINE bool bloom_passes(const KeySet *set, uint64_t hash) {
    return (~set->words[hash >> set->shift] & bloom_bits(hash)) == 0;
}

static ALWAYS_INLINE bool integer_passes(const KeySet *set, KeySetKind kind, int64_t key) {
    uint64_t distance = (uint64_t)key - (uint64_t)set->minimum;
    bool is_in_range = distance <= (uint64_t)set->maximum - (uint64_t)set->minimum;
    if (kind == KEY_SET_BITMAP)
        return is_in_range & bitmap_get(set->words, is_in_range ? distance : 0);
    if (kind == KEY_SET_BLOOM) return is_in_range & bloom_passes(set, hash_integer((uint64_t)key));
    return is_in_range && (key == INT64_MIN || set->words[key_table_find_integer(set, key)]);
}

static ALWAYS_INLINE uint32_t select_integers(KeySet set, KeySetKind kind, const Vector *keys,
                                              Row *rows, uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t done = 0; done < count; done += KEY_CHUNK_ROWS) {
        int64_t integers[KEY_CHUNK_ROWS];
        uint32_t chunk = MIN(KEY_CHUNK_ROWS, count - done);
        keys_widen(keys, rows + done, 0, chunk, integers);
        for (uint32_t i = 0; i < chunk; i++) {
            if (kind == KEY_SET_HASH && i + PREFETCHED_KEYS < chunk)
                key_table_prefetch(&set, integers[i + PREFETCHED_KEYS]);
            rows[kept] = rows[done + i];
            kept += integer_passes(&set, kind, integers[i]);
        }
    }
    return kept;
}

static Status select_values(Arena *scratch, const KeySet *set, const Vector *keys, Row *rows,
                            uint32_t *count) {
    Vector listed;
    uint64_t *hashes;
    TRY(vector_gather(scratch, keys, rows, *count, &listed));
    TRY(ARENA_TAKE(scratch, hashes, *count));
    vector_hash(&listed, *count, hashes);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < *count; i++) {
        rows[kept] = rows[i];
        kept += set->kind == KEY_SET_BLOOM
                    ? bloom_passes(set, hashes[i])
                    : set->words[key_table_find_value(set, hashes[i], vector_at(&listed, i))] != 0;
    }
    *count = kept;
    return STATUS_OK;
}

static uint32_t drop_nulls(const Vector *keys, Row *rows, uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        Row row = rows[kept] = rows[i];
        kept += !vector_is_null(keys, row);
    }
    return kept;
}

Status key_set_select(Arena *scratch, const KeySet *set, const Vector *keys, Row *rows,
                      uint32_t *count) {
    if (set->count == 0) *count = 0;
    if (keys->validity) *count = drop_nulls(keys, rows, *count);
    if (*count == 0) return STATUS_OK;
    if (!set->is_integer) return select_values(scratch, set, keys, rows, count);
    switch (set->kind) {
    case KEY_SET_BITMAP: *count = select_integers(*set, KEY_SET_BITMAP, keys, rows, *count); break;
    case KEY_SET_HASH: *count = select_integers(*set, KEY_SET_HASH, keys, rows, *count); break;
    case KEY_SET_BLOOM: *count = select_integers(*set, KEY_SET_BLOOM, keys, rows, *count); break;
    }
    return STATUS_OK;
}

bool key_set_overlaps(const KeySet *set, int64_t low, int64_t high) {
    low = MAX(low, set->minimum);
    high = MIN(high, set->maximum);
    if (set->count == 0 || low > high) return false;
    if (set->kind != KEY_SET_BITMAP || high - low > MAX_SEARCHED_BITS) return true;
    return bitmap_has_any(set->words, (uint64_t)(low - set->minimum),
                          (uint64_t)(high - set->minimum));
}

static void append_integer(Vector *keys, size_t *count, int64_t key) {
    size_t width = type_width(keys->type);
    memcpy((char *)keys->values + (*count)++ * width, &key, width);
}

Status key_set_list(Arena *arena, const KeySet *set, Vector *keys) {
    assert(set->is_exact);
    size_t count = 0, width = type_width(set->type);
    *keys = (Vector){.type = set->type, .values = arena_take(arena, set->count * width)};
    TRY(ALLOCATED(keys->values));
    if (set->kind == KEY_SET_BITMAP) {
        for (size_t word = 0; count < set->count; word++) {
            for (uint64_t left = set->words[word]; left; left &= left - 1)
                append_integer(keys, &count,
                               set->minimum + (int64_t)word * 64 + __builtin_ctzll(left));
        }
        return STATUS_OK;
    }
    if (set->is_integer && set->minimum == INT64_MIN) append_integer(keys, &count, INT64_MIN);
    for (size_t slot = 0; count < set->count; slot++) {
        if (!set->words[slot]) continue;
        if (set->is_integer) {
            append_integer(keys, &count, integer_of_word(set->words[slot]));
        } else {
            memcpy((char *)keys->values + count++ * width, &set->values[slot], width);
        }
    }
    return STATUS_OK;
}
