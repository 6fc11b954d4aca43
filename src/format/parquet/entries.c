#include "format/parquet/entries.h"

#include "data/array.h"
#include "data/compare.h"

enum { DICTIONARY_ENTRIES = 32 * 1024 };

static void add_entry(Entries *entries, uint32_t definition, const void *value) {
    entries->definitions[entries->count++] = definition;
    if (value)
        memcpy(entries->values + entries->value_count++ * entries->width, value, entries->width);
}

static void add_list(Entries *entries, const ParquetColumn *column, const Vector *vector, Row row) {
    entries->repetitions[entries->count] = 0;
    if (vector_is_null(vector, row)) return add_entry(entries, 0, NULL);
    Array array = array_open(vector->type, vector_at(vector, row));
    if (array.count == 0) add_entry(entries, column->empty_level, NULL);
    for (uint32_t i = 0; i < array.count; i++) {
        Value element = array_get(&array, i);
        entries->repetitions[entries->count] = i > 0;
        add_entry(entries, column->value_level - element.is_null,
                  element.is_null ? NULL : &element);
    }
}

static void add_rows(Entries *entries, const ParquetColumn *column, const Vector *vector,
                     uint32_t count) {
    if (!entries->definitions) {
        vector_copy(vector, count, &(Vector){entries->type, .values = entries->values},
                    entries->count);
        entries->value_count = entries->count += count;
        return;
    }
    for (Row row = 0; row < count; row++) {
        bool is_null = vector_is_null(vector, row);
        if (column->is_list)
            add_list(entries, column, vector, row);
        else
            add_entry(entries, !is_null, is_null ? NULL : vector_at(vector, row));
    }
}

typedef struct {
    uint32_t *slots; // One more than a code, or zero.
    uint32_t mask, limit;
    size_t string_size;
} Dictionary;

// Values share a code only if their bits are the same. False once the dictionary is too large.
static ALWAYS_INLINE bool code_values(Entries *entries, Dictionary *dictionary, uint32_t first,
                                      uint32_t count, size_t width, bool are_strings) {
    const char *values = entries->values + first * width;
    uint32_t *slots = dictionary->slots, *codes = entries->codes + first, mask = dictionary->mask;
    char *distinct = entries->distinct;
    uint64_t hashes[BATCH_ROWS];
    vector_hash(&(Vector){entries->type, .values = (void *)values}, count, hashes);
    for (uint32_t i = 0; i < count; i++) {
        const void *value = values + i * width;
        uint32_t at = (uint32_t)(hashes[i] >> 32) & mask;
        for (; slots[at]; at = (at + 1) & mask) {
            const void *other = distinct + (slots[at] - 1) * width;
            if (LIKELY(are_strings ? string_equal(value, other) : memcmp(value, other, width) == 0))
                break;
        }
        if (UNLIKELY(!slots[at])) {
            if (are_strings) dictionary->string_size += ((const String *)value)->size;
            if (entries->distinct_count == dictionary->limit ||
                dictionary->string_size > PARQUET_PAGE_SIZE)
                return false;
            memcpy(distinct + entries->distinct_count * width, value, width);
            slots[at] = ++entries->distinct_count;
        }
        codes[i] = slots[at] - 1;
    }
    return true;
}

static bool code_batch(Entries *entries, Dictionary *dictionary, uint32_t first) {
    uint32_t count = MIN(entries->value_count - first, (uint32_t)BATCH_ROWS);
    if (type_is_string(entries->type))
        return code_values(entries, dictionary, first, count, sizeof(String), true);
    if (entries->width == sizeof(int32_t))
        return code_values(entries, dictionary, first, count, sizeof(int32_t), false);
    if (entries->width == sizeof(int64_t))
        return code_values(entries, dictionary, first, count, sizeof(int64_t), false);
    return code_values(entries, dictionary, first, count, entries->width, false);
}

static Status find_dictionary(Arena *arena, Entries *entries) {
    Dictionary dictionary = {.limit = MIN(entries->value_count / 2, (uint32_t)DICTIONARY_ENTRIES)};
    if (entries->type.kind == TYPE_BOOLEAN || dictionary.limit == 0) return STATUS_OK;
    dictionary.mask = (uint32_t)next_power_of_two(2 * (uint64_t)dictionary.limit + 2) - 1;
    TRY(ARENA_NEW(arena, dictionary.slots, dictionary.mask + 1));
    TRY(ARENA_TAKE(arena, entries->distinct, dictionary.limit * entries->width));
    TRY(ARENA_TAKE(arena, entries->codes, entries->value_count));
    for (uint32_t first = 0; entries->codes && first < entries->value_count; first += BATCH_ROWS) {
        if (!code_batch(entries, &dictionary, first)) entries->codes = NULL;
    }
    return STATUS_OK;
}

Status entries_gather(Arena *arena, const ParquetColumn *column, ParquetBatches batches,
                      Entries *entries) {
    size_t most = 0;
    bool needs_levels = column->is_list;
    LIST_EACH (batch, batches) {
        const Vector *vector = &batch->columns[column->leaf];
        most += batch->row_count;
        needs_levels |= vector->validity != NULL;
        for (Row row = 0; column->is_list && row < batch->row_count; row++)
            if (!vector_is_null(vector, row))
                most += array_open(vector->type, vector_at(vector, row)).count;
    }
    *entries = (Entries){parquet_leaf_type(column), type_width(parquet_leaf_type(column))};
    TRY(ARENA_TAKE(arena, entries->values, most * entries->width));
    if (needs_levels) TRY(ARENA_TAKE(arena, entries->definitions, most));
    if (column->is_list) TRY(ARENA_TAKE(arena, entries->repetitions, most));
    LIST_EACH (batch, batches)
        add_rows(entries, column, &batch->columns[column->leaf], batch->row_count);
    return find_dictionary(arena, entries);
}

typedef bool Precedes(Type type, const void *a, const void *b);

static bool precedes_int32(Type type, const void *a, const void *b) {
    return *(const int32_t *)a < *(const int32_t *)b;
}
static bool precedes_int64(Type type, const void *a, const void *b) {
    return *(const int64_t *)a < *(const int64_t *)b;
}
// Parquet orders JSON by its bytes too.
static bool precedes_string(Type type, const void *a, const void *b) {
    return string_compare(a, b) < 0;
}
static bool precedes_any(Type type, const void *a, const void *b) {
    return data_compare(type, a, b) < 0;
}

static ALWAYS_INLINE void find_bounds(Precedes *precedes, const Entries *entries,
                                      const void **least, const void **greatest) {
    const char *next = entries->codes ? entries->distinct : entries->values;
    const char *low = next, *high = next;
    uint32_t count = entries->codes ? entries->distinct_count : entries->value_count;
    for (; count > 0; count--, next += entries->width) {
        if (precedes(entries->type, next, low)) low = next;
        if (precedes(entries->type, high, next)) high = next;
    }
    *least = low;
    *greatest = high;
}

void entries_find_bounds(const Entries *entries, const void **least, const void **greatest) {
    switch (type_physical(entries->type)) {
    case PHYSICAL_INT32: find_bounds(precedes_int32, entries, least, greatest); break;
    case PHYSICAL_INT64: find_bounds(precedes_int64, entries, least, greatest); break;
    case PHYSICAL_STRING: find_bounds(precedes_string, entries, least, greatest); break;
    default: find_bounds(precedes_any, entries, least, greatest); break;
    }
}
