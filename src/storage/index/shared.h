// storage/index/shared.h: adding or removing a large batch's entries on several threads.
// The caller holds the table's exclusive lock throughout.
#pragma once

#include "storage/index/index.h"
#include "storage/tree/edits.h"

typedef struct {
    Index *index;
    TreeEdits edits;
} SharedIndex;
typedef LIST(SharedIndex) SharedIndexList;

// Whether the work is worth waking threads for, and can be divided. An insert into a unique index
// cannot, since it looks for rivals across leaves.
bool index_can_share(const Index *index, const Context *context, uint32_t row_count,
                     SeekPurpose purpose);
Status shared_indexes_add(SharedIndexList *list, Arena *scratch, Index *index,
                          const IndexRows *rows, SeekPurpose purpose);

// Makes all the changes. This thread first does `own`, unless that is NULL.
typedef Status OwnWork(void *state);
Status shared_indexes_apply(SharedIndexList list, Context *context, OwnWork *own, void *state);
