#include "execute/aggregate/group_table.h"

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

enum {
    SMALLEST_INDEX = 8,
    CACHED_INDEX_SIZE = 16 * 1024,
    PREFETCH_DISTANCE = 12,
    FEWEST_CONDENSED_ROWS = 64,
    CONDENSING_PAUSE = 32,
};

Status group_layout_compile(Arena *arena, ColumnList keys, GroupLayout *layout) {
    *layout = (GroupLayout){.is_plain = true};
    TRY(LIST_NEW(arena, &layout->keys, keys.count));
    for (uint32_t i = 0; i < keys.count; i++) {
        Type type = keys.items[i].type;
        layout->keys.items[i] =
            (GroupKey){type, .is_plain = type_physical(type) <= PHYSICAL_INT128};
        layout->is_plain &= layout->keys.items[i].is_plain;
        layout->has_strings |= type_is_string(type);
    }
    uint32_t size = sizeof(uint64_t);
    for (uint32_t width = sizeof(Int128); width > 0; width /= 2) {
        LIST_EACH (key, layout->keys) {
            if (!key->is_plain || type_width(key->type) != width) continue;
            key->offset = size;
            size += width;
        }
    }
    layout->nulls_offset = size;
    size = (uint32_t)align_up(size + (keys.count + 7) / 8, sizeof(uint64_t));
    layout->plain_word_count = size / sizeof(uint64_t) - 1;
    LIST_EACH (key, layout->keys) {
        if (key->is_plain) continue;
        key->offset = size;
        size += MAX(type_width(key->type), (uint32_t)sizeof(uint64_t));
    }
    layout->key_size = layout->row_size = size;
    return STATUS_OK;
}

static ALWAYS_INLINE void pack_values(const Vector *key, uint32_t count, char *restrict target,
                                      size_t stride, size_t width) {
    const char *restrict values = key->values;
    const Row *restrict slots = key->slots;
    if (key->shape == VECTOR_FLAT) {
        for (size_t i = 0; i < count; i++) memcpy(target + i * stride, values + i * width, width);
    } else if (key->shape == VECTOR_DICTIONARY) {
        for (size_t i = 0; i < count; i++)
            memcpy(target + i * stride, values + slots[i] * width, width);
    } else {
        for (size_t i = 0; i < count; i++) memcpy(target + i * stride, values, width);
    }
}

static void pack_key(const GroupLayout *layout, uint32_t number, const Vector *key, uint32_t count,
                     char *rows) {
    char *target = rows + layout->keys.items[number].offset;
    size_t stride = layout->key_size, width = type_width(key->type);
    switch (width) {
    case 1: pack_values(key, count, target, stride, 1); break;
    case 2: pack_values(key, count, target, stride, 2); break;
    case 4: pack_values(key, count, target, stride, 4); break;
    case 8: pack_values(key, count, target, stride, 8); break;
    default: pack_values(key, count, target, stride, 16); break;
    }
    for (Row row = 0; key->validity && row < count; row++) {
        if (!vector_is_null(key, row)) continue;
        memset(target + row * stride, 0, width);
        ((uint8_t *)rows)[row * stride + layout->nulls_offset + number / 8] |= 1U << number % 8;
    }
}

// Every bit of the result depends on every bit of the word.
static inline uint64_t mix_word(uint64_t hash, uint64_t word) {
    UInt128 product =
        (UInt128)(hash ^ word ^ UINT64_C(0x2D358DCCAA6C78A5)) * UINT64_C(0x9E3779B97F4A7C15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Lays the keys out as rows with no states.
static Status pack_keys(const GroupLayout *layout, Arena *arena, const Batch *keys, char **rows) {
    uint32_t count = keys->row_count;
    uint64_t *hashes = NULL;
    TRY(ALLOCATED(*rows = arena_allocate(arena, count, layout->key_size)));
    if (!layout->is_plain) TRY(ARENA_NEW(arena, hashes, count));
    for (uint32_t i = 0; i < layout->keys.count; i++) {
        pack_key(layout, i, &keys->columns[i], count, *rows);
        if (!layout->keys.items[i].is_plain) vector_hash_combine(&keys->columns[i], count, hashes);
    }
    size_t stride = layout->key_size / sizeof(uint64_t), word_count = layout->plain_word_count;
    uint64_t *words = (uint64_t *)*rows;
    for (Row row = 0; row < count; row++, words += stride) {
        uint64_t hash = hashes ? hashes[row] : 0;
        for (size_t i = 1; i <= word_count; i++) hash = mix_word(hash, words[i]);
        words[0] = mix_word(hash, 0);
    }
    return STATUS_OK;
}

// `word_count` is the layout's for a plain one of that size, else zero.
static ALWAYS_INLINE bool keys_equal(const GroupLayout *layout, const char *a, const char *b,
                                     uint32_t word_count) {
    const uint64_t *left = (const uint64_t *)a, *right = (const uint64_t *)b;
    if (word_count == 1) return left[1] == right[1];
    if (word_count == 2) return ((left[1] ^ right[1]) | (left[2] ^ right[2])) == 0;
    for (uint32_t i = 0; i <= layout->plain_word_count; i++) {
        if (left[i] != right[i]) return false;
    }
    if (layout->is_plain) return true;
    // A NULL's value is zeros, which are safe to compare.
    LIST_EACH (key, layout->keys) {
        if (!key->is_plain && !data_equal(key->type, a + key->offset, b + key->offset))
            return false;
    }
    return true;
}

static inline char *entry_group(uint64_t entry) {
    return (char *)(uintptr_t)(entry & ADDRESS_MASK); // NOLINT(performance-no-int-to-ptr)
}

static inline uint64_t entry_of(const char *group) {
    return (group_hash(group) & ~ADDRESS_MASK) | (uintptr_t)group;
}

// The entry of the group with the candidate's keys, or the empty one where that belongs.
static ALWAYS_INLINE uint64_t *find_entry(const GroupLayout *layout, uint64_t *index, size_t mask,
                                          const char *candidate, uint32_t word_count) {
    uint64_t hash = group_hash(candidate);
    for (size_t place = hash & mask;; place = (place + 1) & mask) {
        uint64_t entry = index[place];
        if (entry == 0) return &index[place];
        if ((entry ^ hash) <= ADDRESS_MASK &&
            keys_equal(layout, entry_group(entry), candidate, word_count))
            return &index[place];
    }
}

// GCC drops a call to a function that only prefetches, unless it is inlined first.
static ALWAYS_INLINE void prefetch_ahead(const uint64_t *index, size_t mask, const char *candidate,
                                         size_t stride) {
    __builtin_prefetch(&index[group_hash(candidate + stride * 2 * PREFETCH_DISTANCE) & mask]);
    uint64_t entry = index[group_hash(candidate + stride * PREFETCH_DISTANCE) & mask];
    __builtin_prefetch(entry ? entry_group(entry) : candidate);
}

static uint32_t prefetched_count(const GroupTable *table, uint32_t count) {
    bool pays = table->index_size > CACHED_INDEX_SIZE && count > 2 * PREFETCH_DISTANCE;
    return pays ? count - 2 * PREFETCH_DISTANCE : 0;
}

Status group_table_reserve(GroupTable *table, size_t count) {
    size_t size = (table->groups.count + count) * 2;
    if (size <= table->index_size) return STATUS_OK;
    size = next_power_of_two(MAX(size, (size_t)SMALLEST_INDEX));
    // A small index stays sparse, so that the first look nearly always decides.
    if (table->groups.count > 0 && size < CACHED_INDEX_SIZE) size *= 2;
    TRY(ARENA_NEW(table->arena, table->index, size));
    table->index_size = size;
    size_t row_size = table->layout->row_size;
    for (const GroupBlock *block = table->groups.first; block; block = block->next) {
        const char *group = block->rows;
        for (uint32_t i = 0; i < block->count; i++, group += row_size) {
            if (i + PREFETCH_DISTANCE < block->count)
                __builtin_prefetch(
                    &table->index[group_hash(group + PREFETCH_DISTANCE * row_size) & (size - 1)]);
            size_t place = group_hash(group) & (size - 1);
            while (table->index[place]) place = (place + 1) & (size - 1);
            table->index[place] = entry_of(group);
        }
    }
    return STATUS_OK;
}

Status group_chain_grow(GroupChain *chain, Arena *arena, uint32_t row_size, uint32_t capacity) {
    GroupBlock **link = chain->last ? &chain->last->next : &chain->first;
    if (!*link) {
        GroupBlock *block = arena_take(arena, sizeof *block + (size_t)capacity * row_size);
        TRY(ALLOCATED(block));
        *block = (GroupBlock){.rows = (char *)(block + 1), .capacity = capacity};
        *link = block;
    }
    chain->last = *link;
    return STATUS_OK;
}

static Status keep_key_strings(const GroupTable *table, char *group) {
    LIST_EACH (key, table->layout->keys) {
        if (type_is_string(key->type))
            TRY(string_keep(table->strings, (String *)(group + key->offset)));
    }
    return STATUS_OK;
}

// Blocks are zeroed as a whole when they are begun, so a new group only copies its keys.
static NEVER_INLINE Status begin_block(GroupTable *table, uint32_t expected_count) {
    GroupChain *groups = &table->groups;
    uint32_t capacity = (uint32_t)MIN(MAX(groups->count, expected_count), (size_t)BATCH_ROWS);
    TRY(group_chain_grow(groups, table->arena, table->layout->row_size, capacity));
    memset(groups->last->rows, 0, (size_t)groups->last->capacity * table->layout->row_size);
    return STATUS_OK;
}

static ALWAYS_INLINE Status find_rows(GroupTable *table, const char *candidate, uint32_t count,
                                      GroupLookup *lookup, uint32_t word_count) {
    const GroupLayout *layout = table->layout;
    size_t stride = word_count ? (word_count + 1) * sizeof(uint64_t) : layout->key_size;
    size_t mask = table->index_size - 1, row_size = layout->row_size;
    uint64_t *index = table->index;
    uint32_t prefetched = prefetched_count(table, count), created_count = 0;
    char **groups = lookup->groups;
    Row *created = lookup->created;
    for (Row row = 0; row < count; row++, candidate += stride) {
        if (row < prefetched) prefetch_ahead(index, mask, candidate, stride);
        uint64_t *entry = find_entry(layout, index, mask, candidate, word_count);
        if (*entry == 0) {
            GroupBlock *block = table->groups.last;
            if (!block || block->count == block->capacity) {
                TRY(begin_block(table, MIN(count - row, 64U)));
                block = table->groups.last;
            }
            char *group = memcpy(block->rows + block->count++ * row_size, candidate, stride);
            if (!word_count && layout->has_strings) TRY(keep_key_strings(table, group));
            table->groups.count++;
            *entry = entry_of(group);
            created[created_count++] = row;
        }
        groups[row] = entry_group(*entry);
    }
    lookup->created_count = created_count;
    return STATUS_OK;
}

static uint32_t plain_words_of(const GroupLayout *layout) {
    return layout->is_plain ? layout->plain_word_count : 0;
}

static Status find_each(GroupTable *table, Arena *scratch, const Batch *keys, GroupLookup *lookup) {
    char *candidates;
    uint32_t count = keys->row_count;
    TRY(group_table_reserve(table, count));
    TRY(pack_keys(table->layout, scratch, keys, &candidates));
    TRY(ARENA_TAKE(scratch, lookup->groups, count));
    TRY(ARENA_TAKE(scratch, lookup->created, count));
    switch (plain_words_of(table->layout)) {
    case 1: return find_rows(table, candidates, count, lookup, 1);
    case 2: return find_rows(table, candidates, count, lookup, 2);
    default: return find_rows(table, candidates, count, lookup, 0);
    }
}

static Status find_condensed(GroupTable *table, Arena *scratch, const Batch *keys,
                             const Condensed *condensed, GroupLookup *lookup) {
    Batch firsts;
    TRY(batch_select(scratch, keys, condensed->firsts, condensed->count, &firsts));
    TRY(find_each(table, scratch, &firsts, lookup));
    for (uint32_t i = 0; i < lookup->created_count; i++)
        lookup->created[i] = condensed->firsts[lookup->created[i]];
    lookup->classes = condensed->members;
    lookup->class_count = condensed->members ? condensed->count : 0;
    if (condensed->members) return STATUS_OK;
    char *const *restrict found = lookup->groups;
    char **restrict groups;
    TRY(ARENA_TAKE(scratch, groups, keys->row_count));
    const uint16_t *restrict classes = condensed->classes;
    for (Row row = 0; row < keys->row_count; row++) groups[row] = found[classes[row]];
    lookup->groups = groups;
    return STATUS_OK;
}

Status group_table_find(GroupTable *table, Arena *scratch, const Batch *keys, GroupLookup *lookup) {
    Condensed condensed = {0};
    *lookup = (GroupLookup){0};
    if (table->condensing_pause > 0) {
        table->condensing_pause--;
    } else if (keys->row_count >= FEWEST_CONDENSED_ROWS) {
        TRY(keys_condense(scratch, keys, table->lists_members, &condensed));
        bool has_paid = condensed.count > 0 && condensed.count <= keys->row_count / 4 * 3;
        if (!has_paid) table->condensing_pause = CONDENSING_PAUSE;
    }
    return condensed.count > 0 ? find_condensed(table, scratch, keys, &condensed, lookup)
                               : find_each(table, scratch, keys, lookup);
}

static ALWAYS_INLINE void adopt_rows(GroupTable *table, const GroupBlock *block, char **groups,
                                     uint32_t word_count) {
    const GroupLayout *layout = table->layout;
    size_t stride = layout->row_size, mask = table->index_size - 1;
    uint64_t *index = table->index;
    uint32_t count = block->count, prefetched = prefetched_count(table, count);
    const char *candidate = block->rows;
    for (Row row = 0; row < count; row++, candidate += stride) {
        if (row < prefetched) prefetch_ahead(index, mask, candidate, stride);
        uint64_t *entry = find_entry(layout, index, mask, candidate, word_count);
        if (*entry == 0) *entry = entry_of(candidate);
        groups[row] = entry_group(*entry);
    }
}

void group_table_adopt(GroupTable *table, const GroupBlock *block, char **groups) {
    switch (plain_words_of(table->layout)) {
    case 1: adopt_rows(table, block, groups, 1); break;
    case 2: adopt_rows(table, block, groups, 2); break;
    default: adopt_rows(table, block, groups, 0); break;
    }
}

void group_table_clear(GroupTable *table) {
    if (table->groups.count == 0) return;
    memset(table->index, 0, table->index_size * sizeof *table->index);
    for (GroupBlock *block = table->groups.first; block; block = block->next) block->count = 0;
    table->groups.last = NULL;
    table->groups.count = 0;
}

static ALWAYS_INLINE void read_values(char *const *groups, uint32_t count, size_t offset,
                                      char *restrict values, size_t width) {
    for (size_t i = 0; i < count; i++) memcpy(values + i * width, groups[i] + offset, width);
}

Status groups_read_keys(const GroupLayout *layout, Arena *arena, char *const *groups,
                        uint32_t count, Vector *keys) {
    for (uint32_t i = 0; i < layout->keys.count; i++) {
        const GroupKey *key = &layout->keys.items[i];
        TRY(vector_allocate(arena, key->type, count, &keys[i]));
        void *values = keys[i].values;
        switch (type_width(key->type)) {
        case 1: read_values(groups, count, key->offset, values, 1); break;
        case 2: read_values(groups, count, key->offset, values, 2); break;
        case 4: read_values(groups, count, key->offset, values, 4); break;
        case 8: read_values(groups, count, key->offset, values, 8); break;
        default: read_values(groups, count, key->offset, values, 16); break;
        }
        size_t nulls_offset = layout->nulls_offset + i / 8;
        for (Row row = 0; row < count; row++) {
            if (UNLIKELY((uint8_t)groups[row][nulls_offset] >> i % 8 & 1))
                TRY(vector_set_null(arena, &keys[i], count, row));
        }
    }
    return STATUS_OK;
}
