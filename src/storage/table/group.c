#include "storage/table/group.h"

enum { PINS_EVICTING = 1 << 30 };

Status group_create(GroupCache *cache, Context *context, const RowFormat *format,
                    uint32_t row_count, bool is_sparse, RowGroup **created) {
    uint32_t count = format->count + is_sparse;
    RowGroup *group = memory_allocate_zeroed(
        context->memory, sizeof *group + count * (sizeof(StoredColumn) + sizeof(Segment *)),
        context->error);
    TRY(ALLOCATED(group));
    group->cache = cache;
    group->segments = (Segment * _Atomic *)(group->columns + count);
    group->row_count = row_count;
    group->column_count = count;
    group->identity = atomic_fetch_add(&cache->last_identity, count) + 1;
    group->references = 1;
    for (uint32_t i = 0; i < count; i++) {
        group->columns[i].type = i < format->count ? format->fields[i].type : type_of(TYPE_BIGINT);
    }
    *created = group;
    return STATUS_OK;
}

Status group_seal_column(RowGroup *group, Arena *scratch, uint32_t position, const Vector *values) {
    StoredColumn *column = &group->columns[position];
    Segment *segment;
    TRY(segment_seal(scratch, values, group->row_count, &segment, &column->size, &column->summary));
    group->segments[position] = segment;
    return STATUS_OK;
}

static Status list_distances(RowGroup *group, Arena *scratch) {
    const Segment *segment;
    Vector ids;
    TRY(group_segment(group, scratch->context, group->column_count - 1, &segment));
    TRY(segment_fetch(scratch, segment, type_of(TYPE_BIGINT), NULL, group->row_count, &ids));
    TRY(HEAP_NEW(scratch->context, group->distances, group->row_count));
    RowId least = group->first;
    for (Row row = 0; row < group->row_count; row++) {
        RowId id = ((const RowId *)ids.values)[row];
        if (id < least || id >= group->end) {
            return space_report_damage(group->cache->space, scratch->context,
                                       "row ids are out of order");
        }
        group->distances[row] = (uint32_t)(id - group->first);
        least = id + 1;
    }
    return STATUS_OK;
}

Status group_list_distances(RowGroup *group, Context *context) {
    Arena scratch = {.context = context};
    group_pin(group);
    Status status = list_distances(group, &scratch);
    group_unpin(group);
    arena_release(&scratch);
    return status;
}

// These two need the cache's lock.
static void leave_cache(RowGroup *group) {
    if (!group->is_cached) return;
    *(group->older ? &group->older->newer : &group->cache->oldest) = group->newer;
    *(group->newer ? &group->newer->older : &group->cache->newest) = group->older;
    group->is_cached = false;
}

static void enter_cache(RowGroup *group) {
    leave_cache(group);
    group->older = group->cache->newest;
    group->newer = NULL;
    *(group->older ? &group->older->newer : &group->cache->oldest) = group;
    group->cache->newest = group;
    group->is_cached = true;
}

static void note_evictable(RowGroup *group) {
    pthread_mutex_lock(&group->cache->lock);
    enter_cache(group);
    pthread_mutex_unlock(&group->cache->lock);
}

void group_release(RowGroup *group) {
    if (atomic_fetch_sub(&group->references, 1) > 1) return;
    GroupCache *cache = group->cache;
    pthread_mutex_lock(&cache->lock);
    leave_cache(group);
    pthread_mutex_unlock(&cache->lock);
    for (uint32_t i = 0; i < group->column_count; i++) {
        memory_free(group->segments[i]);
        if (group->is_retired) space_release(cache->space, &group->columns[i].extent);
    }
    if (group->is_retired) {
        space_release(cache->space, &group->descriptor);
        space_release(cache->space, &group->deleted_extent);
    }
    memory_free(group->distances);
    memory_free(group->deleted);
    memory_free(group);
}

void group_retire(RowGroup *group) {
    if (!group) return;
    group->is_retired = true;
    group_release(group);
}

size_t group_size(const RowGroup *group) {
    size_t size = 0;
    for (uint32_t i = 0; i < group->column_count; i++) size += group->columns[i].size;
    return size;
}

void group_pin(RowGroup *group) {
    atomic_store_explicit(&group->was_used, true, memory_order_relaxed);
    if (LIKELY(atomic_fetch_add_explicit(&group->pins, 1, memory_order_acquire) < PINS_EVICTING)) {
        return;
    }
    pthread_mutex_lock(&group->cache->lock); // The evicting thread holds it until it is done.
    pthread_mutex_unlock(&group->cache->lock);
}

static size_t evict_group(RowGroup *group) {
    uint32_t unpinned = 0;
    if (atomic_exchange(&group->was_used, false) ||
        !atomic_compare_exchange_strong(&group->pins, &unpinned, PINS_EVICTING)) {
        enter_cache(group);
        return 0;
    }
    size_t freed = 0;
    for (uint32_t i = 0; i < group->column_count; i++) {
        StoredColumn *column = &group->columns[i];
        if (!group->segments[i] || column->extent.size == 0) continue;
        memory_free(atomic_exchange(&group->segments[i], NULL));
        freed += column->size;
    }
    leave_cache(group);
    group->pins -= PINS_EVICTING;
    return freed;
}

size_t group_cache_evict(GroupCache *cache, size_t wanted) {
    size_t freed = 0;
    pthread_mutex_lock(&cache->lock);
    // The first round may only take away second chances.
    for (int round = 0; round < 2; round++) {
        const RowGroup *last = cache->newest;
        for (bool is_done = !last; !is_done && freed < wanted;) {
            is_done = cache->oldest == last;
            freed += evict_group(cache->oldest);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return freed;
}

// Half of the memory is left to statements, which decide when to spill by how much is in use.
static void yield_memory(GroupCache *cache, const Memory *memory, size_t coming) {
    size_t used = memory_used(memory) + coming, share = memory_limit(memory) / 2;
    if (used > share) group_cache_evict(cache, used - share);
}

// Readers may race to load the same segment.
Status group_load_segment(RowGroup *group, Context *context, uint32_t position,
                          const Segment **segment) {
    StoredColumn *column = &group->columns[position];
    Space *space = group->cache->space;
    yield_memory(group->cache, context->memory, column->size);
    char *bytes;
    TRY(space_read(space, context, column->extent, &bytes));
    if (!segment_is_valid(bytes, column->size, column->type, group->row_count)) {
        memory_free(bytes);
        return space_report_damage(space, context, "a column segment is malformed");
    }
    Segment *other = NULL;
    if (!atomic_compare_exchange_strong(&group->segments[position], &other, (Segment *)bytes)) {
        memory_free(bytes);
    }
    *segment = group->segments[position];
    note_evictable(group);
    return STATUS_OK;
}

Status group_save_segments(RowGroup *group, Context *context) {
    Status status = STATUS_OK;
    group_pin(group);
    for (uint32_t i = 0; i < group->column_count && status == STATUS_OK; i++) {
        StoredColumn *column = &group->columns[i];
        if (column->extent.size > 0) continue;
        Text bytes = {(const char *)group->segments[i], column->size};
        status = space_write(group->cache->space, context, bytes, &column->extent);
    }
    note_evictable(group);
    group_unpin(group);
    yield_memory(group->cache, context->memory, 0);
    return status;
}

// The group is pinned. A reader that is loading the segment must not see the extent change.
static Status move_segment(RowGroup *group, Context *context, uint32_t position) {
    GroupCache *cache = group->cache;
    StoredColumn *column = &group->columns[position];
    const Segment *segment;
    Extent moved;
    TRY(group_segment(group, context, position, &segment));
    TRY(space_write(cache->space, context, (Text){(const char *)segment, column->size}, &moved));
    Extent unused = moved;
    uint32_t only_ours = 1;
    pthread_mutex_lock(&cache->lock);
    if (atomic_compare_exchange_strong(&group->pins, &only_ours, 1 + PINS_EVICTING)) {
        unused = column->extent;
        column->extent = moved;
        group->pins -= PINS_EVICTING;
    }
    pthread_mutex_unlock(&cache->lock);
    space_release(cache->space, &unused);
    space_release(cache->space, &group->descriptor);
    return STATUS_OK;
}

Status group_move_before(RowGroup *group, Context *context, uint64_t boundary) {
    Space *space = group->cache->space;
    if (extent_passes(group->descriptor, boundary)) space_release(space, &group->descriptor);
    if (extent_passes(group->deleted_extent, boundary))
        space_release(space, &group->deleted_extent);
    Status status = STATUS_OK;
    for (uint32_t i = 0; i < group->column_count && status == STATUS_OK; i++) {
        if (!extent_passes(group->columns[i].extent, boundary)) continue;
        group_pin(group);
        status = move_segment(group, context, i);
        group_unpin(group);
    }
    return status;
}

uint32_t group_search(const RowGroup *group, RowId id) {
    uint64_t distance = (uint64_t)(id - group->first);
    uint64_t missing = (uint64_t)(group->end - group->first) - group->row_count;
    uint32_t low = (uint32_t)(distance - MIN(distance, missing));
    uint32_t high = (uint32_t)MIN(distance, group->row_count);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (group->distances[middle] < distance) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Status group_prepare_deletes(RowGroup *group, Context *context) {
    if (group->deleted) return STATUS_OK;
    return HEAP_NEW(context, group->deleted, bitmap_words(group->row_count));
}

void group_set_deleted(RowGroup *group, Row offset, bool is_deleted) {
    bitmap_put(group->deleted, offset, is_deleted);
    space_release(group->cache->space, &group->deleted_extent);
}

Status group_note_history(RowGroup *group, Context *context, const History *history, RowId id) {
    uint64_t number = history_last_update(history, id);
    if (number != 0) group->update_end = MAX(group->update_end, number + 1);
    number = history_find_delete(history, id);
    if (number == 0) return STATUS_OK;
    Row offset = group_offset(group, id);
    if (offset == group->row_count || group_row_id(group, offset) != id) return STATUS_OK;
    TRY(group_prepare_deletes(group, context));
    bitmap_set(group->deleted, offset);
    group->delete_end = MAX(group->delete_end, number + 1);
    return STATUS_OK;
}
