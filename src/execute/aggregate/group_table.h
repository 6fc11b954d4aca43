// execute/aggregate/group_table.h: a hash table of groups, for one thread.
// A group is a row of bytes: its hash, its keys, then whatever states its owner adds, zeroed.
// Rows never move, and lie in blocks in the order that they were first seen.
#pragma once

#include "execute/aggregate/condense.h"

typedef struct {
    Type type;
    uint32_t offset;
    bool is_plain; // Equal values have equal bytes.
} GroupKey;

// After the hash come whole words that hold the plain keys and a NULL bit for every key, so that
// they compare at once. The other keys follow.
typedef struct {
    LIST(GroupKey) keys;
    uint32_t nulls_offset, plain_word_count;
    uint32_t key_size; // With the hash.
    uint32_t row_size; // The owner raises this to make room for states.
    bool is_plain, has_strings;
} GroupLayout;

Status group_layout_compile(Arena *arena, ColumnList keys, GroupLayout *layout);

// Up to BATCH_ROWS rows.
typedef struct GroupBlock {
    struct GroupBlock *next;
    char *rows;
    uint32_t count, capacity;
} GroupBlock;

typedef struct {
    GroupBlock *first, *last;
    size_t count;
} GroupChain;

// Moves on to a block with room: one left by clearing, or else a new one.
Status group_chain_grow(GroupChain *chain, Arena *arena, uint32_t row_size, uint32_t capacity);

typedef struct {
    const GroupLayout *layout;
    Arena *arena, *strings;
    uint64_t *index; // Each entry is 16 bits of a hash above a row's address, or zero.
    size_t index_size;
    GroupChain groups;
    bool lists_members;        // Its lookups may list the rows of each group.
    uint32_t condensing_pause; // Batches to go before it tries that again.
} GroupTable;

static inline GroupTable group_table_of(const GroupLayout *layout, Arena *arena, Arena *strings) {
    return (GroupTable){.layout = layout, .arena = arena, .strings = strings};
}

static inline uint64_t group_hash(const char *group) { return *(const uint64_t *)group; }

// Which groups a batch's rows belong to. It lives in the scratch arena.
typedef struct {
    char **groups; // Of each row, or of each class if there are any.
    const RowClass *classes;
    uint32_t class_count;
    Row *created; // The rows that began a new group.
    uint32_t created_count;
} GroupLookup;

Status group_table_find(GroupTable *table, Arena *scratch, const Batch *keys, GroupLookup *lookup);

// Makes room for so many more groups.
Status group_table_reserve(GroupTable *table, size_t count);
// Enters another table's rows where they lie. A row that repeats an earlier one's keys gets that
// row as its group, and any other gets itself. The room must be reserved.
void group_table_adopt(GroupTable *table, const GroupBlock *block, char **groups);

// Forgets the groups, and keeps their memory for the next ones.
void group_table_clear(GroupTable *table);

// Fills in a vector for each key. Strings are borrowed.
Status groups_read_keys(const GroupLayout *layout, Arena *arena, char *const *groups,
                        uint32_t count, Vector *keys);
