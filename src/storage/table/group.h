// storage/table/group.h: a sealed row group, and the cache of segments that are also on disk.
// - It holds the rows of a range of ids, and does not change but for which of them are deleted.
//   The table's lock guards that part.
// - Segments stay in memory while the group is pinned. A reference keeps the group itself.
#pragma once

#include <pthread.h>

#include "storage/column/segment.h"
#include "storage/disk/space.h"
#include "storage/row/format.h"
#include "storage/table/history.h"

typedef struct RowGroup RowGroup;

// What the groups of one database share.
typedef struct {
    Space *space; // NULL in memory.
    _Atomic uint64_t last_identity;
    pthread_mutex_t lock;
    RowGroup *oldest, *newest; // Of the groups with segments that could be evicted.
} GroupCache;

typedef struct {
    Type type;
    size_t size;
    Extent extent;
    SegmentSummary summary;
} StoredColumn;

struct RowGroup {
    GroupCache *cache;
    RowId first, end;
    uint32_t row_count;
    uint32_t column_count;      // With the column of ids that a sparse group has after the table's.
    uint32_t *distances;        // Of each row's id from `first`. NULL if the ids are consecutive.
    Segment *_Atomic *segments; // NULL for one that is only on disk.
    uint64_t identity;          // Of its first segment.

    uint64_t *deleted;     // NULL until a row is.
    uint32_t purged_count; // Of the deleted rows that no version sees.
    // Steps with a lower `change_end` see other deletions, or other values, than are stored.
    uint64_t delete_end, update_end;
    Extent descriptor, deleted_extent;

    _Atomic uint32_t references, pins;
    atomic_bool was_used;
    bool is_retired; // Its extents go with it.
    bool is_cached;
    RowGroup *older, *newer;
    StoredColumn columns[];
};

// With one reference and no segments.
Status group_create(GroupCache *cache, Context *context, const RowFormat *format,
                    uint32_t row_count, bool is_sparse, RowGroup **group);
Status group_seal_column(RowGroup *group, Arena *scratch, uint32_t position, const Vector *values);
Status group_list_distances(RowGroup *group, Context *context); // From a sparse group's ids.
void group_release(RowGroup *group);
void group_retire(RowGroup *group); // Releases it, for good. Takes NULL.
size_t group_size(const RowGroup *group);

void group_pin(RowGroup *group);
static inline void group_unpin(RowGroup *group) {
    atomic_fetch_sub_explicit(&group->pins, 1, memory_order_release);
}
Status group_load_segment(RowGroup *group, Context *context, uint32_t position,
                          const Segment **segment);
// The group is pinned.
static inline Status group_segment(RowGroup *group, Context *context, uint32_t position,
                                   const Segment **segment) {
    *segment = atomic_load_explicit(&group->segments[position], memory_order_acquire);
    return LIKELY(*segment) ? STATUS_OK : group_load_segment(group, context, position, segment);
}
Status group_save_segments(RowGroup *group, Context *context);
// Writes anew what lies past the boundary, unless a reader has the group pinned.
Status group_move_before(RowGroup *group, Context *context, uint64_t boundary);
size_t group_cache_evict(GroupCache *cache, size_t wanted); // Says how many bytes it freed.

// How many of its rows have a lower id, which lies in its range or just past it.
uint32_t group_search(const RowGroup *group, RowId id);
static inline Row group_offset(const RowGroup *group, RowId id) {
    return group->distances ? group_search(group, id) : (Row)(id - group->first);
}
static inline RowId group_row_id(const RowGroup *group, Row offset) {
    return group->first + (group->distances ? group->distances[offset] : offset);
}
static inline bool group_is_deleted(const RowGroup *group, Row offset) {
    return group->deleted && bitmap_get(group->deleted, offset);
}
Status group_prepare_deletes(RowGroup *group, Context *context);
void group_set_deleted(RowGroup *group, Row offset, bool is_deleted);
// Tells a new group what the history holds about a row in its range.
Status group_note_history(RowGroup *group, Context *context, const History *history, RowId id);
