// execute/aggregate/group_parts.h: one thread's unfinished groups, set aside by their hashes.
// Each part can then be merged alone, in cache, and on any thread. Parts can go to a temporary
// file. Only this process reads that back, so states may keep pointing into their heaps.
#pragma once

#include "execute/aggregate/group_table.h"
#include "execute/rows/spill.h"

enum { GROUP_PART_COUNT = 128 };

typedef struct {
    Arena *arena; // Of the rows in memory.
    GroupChain chains[GROUP_PART_COUNT];
    Arena *lasting;
    File *file;
    uint64_t file_size;
    struct SpilledGroups *spilled[GROUP_PART_COUNT]; // Latest first.
} GroupParts;

// Moves all the table's groups into the parts.
Status group_parts_take(GroupParts *parts, GroupTable *table);
// Writes out the rows in memory with their keys' strings, which the caller can then free.
Status group_parts_spill(GroupParts *parts, const GroupLayout *layout, Operator *owner);

typedef LIST(const GroupBlock *) GroupBlockList;
Status group_blocks_add(Arena *arena, GroupBlockList *blocks, const GroupChain *chain);
// Appends a part's blocks, earliest first, reading them into the arena if need be.
Status group_parts_read(const GroupParts *parts, const GroupLayout *layout, uint32_t part,
                        Arena *arena, GroupBlockList *blocks);
