// execute/join/seek.h: which held rows a nested loop pairs each streamed row with.
// They are all of them, or a run between two bounds, or those that one of several hash tables
// finds.
#pragma once

#include "execute/join/probe.h"

// A JoinSearch, compiled. Zeros pair every row with every other.
typedef struct {
    const Program
        *bounds; // Of a streamed row: the floor, then the ceiling, or the one that it has.
    bool has_floor, has_ceiling;
    uint32_t floor_position, order_position; // Among the held columns.
    KeyPairList keys;
    LIST(KeyPairList) alternatives;
} Seeker;

Status seeker_compile(Compiler *compiler, Operator *self, ColumnList streamed, ColumnList held,
                      Seeker *seeker);

// Consecutive held rows, ready to be searched from any thread.
typedef struct {
    Rows rows;
    uint64_t dictionary_id;
    // For each row, the one with its keys up to there that is greatest in the floor's column. These
    // values ascend even if the column does not, so they tell how many first rows are all below a
    // floor.
    Row *leaders;
    JoinTable *tables; // One for each alternative.
} Block;

// `block->rows` is set.
Status block_index(const Seeker *seeker, Operator *owner, Arena *arena, Block *block);

// One streamed batch on its way through one block.
typedef struct {
    const Seeker *seeker;
    Batch streamed;
    Vector bounds[2];
    uint64_t *unbounded; // Rows whose bounds failed. The conditions decide if that is an error.
    const Block *block;
    Row row;         // Those before it have had all their pairs.
    Row tried_count; // How many have had their first few, where one partner is enough.
    Row *firsts;     // What is left of each row's run. With alternatives, of each of its chains.
    Row *ends;
} Seek;

Status seek_start(Seek *seek, const Seeker *seeker, Lane *lane, const Batch *streamed);
// Starts over on a block. The arena lasts until the next.
Status seek_enter(Seek *seek, Arena *arena, const Block *block);
// The next pairs, perhaps none, in the streamed rows' order. It passes over the rows that are
// matched already if it is given `settled` verdicts.
Status seek_next(Seek *seek, Arena *arena, const Verdict *settled, Pairs *pairs);

static inline bool seek_is_done(const Seek *seek) { return seek->row == seek->streamed.row_count; }
