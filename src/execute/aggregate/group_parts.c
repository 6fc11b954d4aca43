#include "execute/aggregate/group_parts.h"

enum { FIRST_BLOCK_SIZE = 2 * 1024, LARGEST_BLOCK_SIZE = 32 * 1024 };

// A block in the file: its rows, then their long strings.
typedef struct SpilledGroups {
    struct SpilledGroups *earlier;
    uint64_t offset, size;
    uint32_t count;
} SpilledGroups;

// The index of a table uses the low and the high bits.
static inline uint32_t part_of(const char *group) {
    return (group_hash(group) >> 40) % GROUP_PART_COUNT;
}

static NEVER_INLINE Status grow_part(GroupParts *parts, GroupChain *chain, uint32_t row_size) {
    size_t size = chain->last ? (size_t)chain->last->capacity * row_size * 2 : FIRST_BLOCK_SIZE;
    size_t capacity = MIN(size, (size_t)LARGEST_BLOCK_SIZE) / row_size + 1;
    return group_chain_grow(chain, parts->arena, row_size,
                            (uint32_t)MIN(capacity, (size_t)BATCH_ROWS));
}

Status group_parts_take(GroupParts *parts, GroupTable *table) {
    uint32_t row_size = table->layout->row_size;
    for (const GroupBlock *source = table->groups.first; source; source = source->next) {
        const char *group = source->rows;
        for (uint32_t i = 0; i < source->count; i++, group += row_size) {
            GroupChain *chain = &parts->chains[part_of(group)];
            if (!chain->last || chain->last->count == chain->last->capacity)
                TRY(grow_part(parts, chain, row_size));
            char *target = chain->last->rows + (size_t)chain->last->count++ * row_size;
            for (size_t at = 0; at < row_size; at += sizeof(uint64_t))
                memcpy(target + at, group + at, sizeof(uint64_t));
        }
    }
    group_table_clear(table);
    return STATUS_OK;
}

// Calls `visit` for each key of the block that is a long string.
static void visit_strings(const GroupLayout *layout, const GroupBlock *block,
                          void (*visit)(String *, void *), void *state) {
    LIST_EACH (key, layout->keys) {
        for (size_t i = 0; i < block->count && type_is_string(key->type); i++) {
            String *string = (String *)(block->rows + i * layout->row_size + key->offset);
            if (!string_is_inline(string)) visit(string, state);
        }
    }
}

static void write_string(String *string, void *buffer) {
    buffer_append(buffer, string->pointer, string->size);
}

static void read_string(String *string, void *state) {
    const char **next = state;
    string->pointer = *next;
    *next += string->size;
}

static Status spill_part(GroupParts *parts, const GroupLayout *layout, uint32_t part,
                         SpillWriter *writer) {
    for (const GroupBlock *block = parts->chains[part].first; block; block = block->next) {
        SpilledGroups *record;
        TRY(ARENA_TAKE(parts->lasting, record, 1));
        *record = (SpilledGroups){.earlier = parts->spilled[part], .count = block->count};
        size_t start = writer->buffer.size;
        buffer_append(&writer->buffer, block->rows, (size_t)block->count * layout->row_size);
        visit_strings(layout, block, write_string, &writer->buffer);
        TRY(spill_end_record(writer, start, &record->offset, &record->size));
        parts->spilled[part] = record;
    }
    parts->chains[part] = (GroupChain){0};
    return STATUS_OK;
}

Status group_parts_spill(GroupParts *parts, const GroupLayout *layout, Operator *owner) {
    if (!parts->file) TRY(spill_file_create(parts->lasting, owner->run, &parts->file));
    SpillWriter writer = {parts->file, parts->file_size, {.context = parts->lasting->context}};
    Status status = STATUS_OK;
    for (uint32_t part = 0; part < GROUP_PART_COUNT && status == STATUS_OK; part++)
        status = spill_part(parts, layout, part, &writer);
    if (status == STATUS_OK) status = spill_flush(&writer);
    buffer_release(&writer.buffer);
    TRY(status);
    owner->measures.spilled_bytes += writer.offset - parts->file_size;
    parts->file_size = writer.offset;
    arena_release(parts->arena);
    return STATUS_OK;
}

Status group_blocks_add(Arena *arena, GroupBlockList *blocks, const GroupChain *chain) {
    for (const GroupBlock *block = chain->first; block && block->count > 0; block = block->next)
        TRY(LIST_APPEND(arena, blocks, block));
    return STATUS_OK;
}

Status group_parts_read(const GroupParts *parts, const GroupLayout *layout, uint32_t part,
                        Arena *arena, GroupBlockList *blocks) {
    GroupChain loaded = {0};
    for (const SpilledGroups *record = parts->spilled[part]; record; record = record->earlier) {
        GroupBlock *block;
        TRY(ARENA_TAKE(arena, block, 1));
        *block = (GroupBlock){.next = loaded.first, .count = record->count};
        TRY(spill_read_record(arena, parts->file, record->offset, record->size, &block->rows));
        const char *strings = block->rows + (size_t)block->count * layout->row_size;
        visit_strings(layout, block, read_string, (void *)&strings);
        loaded.first = block;
    }
    TRY(group_blocks_add(arena, blocks, &loaded));
    return group_blocks_add(arena, blocks, &parts->chains[part]);
}
