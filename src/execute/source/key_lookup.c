#include "execute/source/key_lookup.h"

enum { KEYS_PER_MORSEL = 256 };

static Status list_keys(Arena *arena, const KeySet *set, Type type, KeyLookup *lookup) {
    Vector listed;
    TRY(key_set_list(arena, set, &listed));
    lookup->keys = listed;
    lookup->key_count = (uint32_t)set->count;
    if (type_width(listed.type) == type_width(type)) return STATUS_OK;
    // The integers are of another width, and those that do not fit match nothing.
    TRY(vector_allocate(arena, type, lookup->key_count, &lookup->keys));
    lookup->key_count = 0;
    for (Row row = 0; row < set->count; row++) {
        Int128 key = integer_load(type_physical(listed.type), vector_at(&listed, row));
        Value value = value_from_integer(type, key);
        if (integer_load(type_physical(type), &value) == key)
            TRY(vector_set(arena, &lookup->keys, (uint32_t)set->count, lookup->key_count++,
                           &value));
    }
    return STATUS_OK;
}

Status key_lookup_consider(Arena *arena, const Relation *table, uint32_t position,
                           const KeySet *keys, KeyLookup *lookup) {
    const IndexDefinition *index = relation_index_on(table, position);
    double rows = (double)table_row_count(table->table), key_count = (double)keys->count;
    double limit = lookup->index ? lookup->cost : rows * KEY_TEST_COST;
    if (!index || !keys->is_exact || key_lookup_cost(key_count, key_count) >= limit)
        return STATUS_OK;
    ColumnSummary summary = {.distinct_count = rows};
    if (!index->layout.is_unique || index->layout.keys.count > 1)
        TRY(table_summarize(arena, table->table, position, &summary));
    double cost = key_lookup_cost(key_count, key_count * rows / MAX(summary.distinct_count, 1));
    if (cost >= limit) return STATUS_OK;
    *lookup = (KeyLookup){index->index, .cost = cost};
    return list_keys(arena, keys, table->columns.items[position].type, lookup);
}

size_t key_lookup_morsel_count(const KeyLookup *lookup) {
    return (lookup->key_count + KEYS_PER_MORSEL - 1) / KEYS_PER_MORSEL;
}

IndexProbe key_lookup_probe(const KeyLookup *lookup, size_t morsel, Vector *keys) {
    size_t first = morsel * KEYS_PER_MORSEL;
    *keys = lookup->keys;
    keys->values = (char *)keys->values + first * type_width(keys->type);
    return (IndexProbe){lookup->index, (uint32_t)MIN(KEYS_PER_MORSEL, lookup->key_count - first), 1,
                        keys};
}
