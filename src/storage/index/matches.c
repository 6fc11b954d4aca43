#include "storage/index/matches.h"

#include "storage/state.h"

enum { FEWEST_FILTERED_ROWS = 16 };

// A missing bound still leaves out the NULLs.
static Status append_bound(KeyBuffer *key, Context *context, const Vector *bound, Row row,
                           Direction direction, bool lies_after, uint8_t if_missing) {
    if (!bound) {
        key_append_byte(key, if_missing);
        return STATUS_OK;
    }
    TRY(key_append(key, context, bound, row, direction));
    if (lies_after) key_append_byte(key, KEY_AFTER_ALL);
    return STATUS_OK;
}

static Status append_bounds(IndexCursor *cursor, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    Direction direction = probe->index->layout.keys.items[probe->equal_count].direction;
    bool flips = direction.is_descending;
    TRY(append_bound(&cursor->start, context, flips ? probe->high : probe->low, cursor->range,
                     direction, flips ? probe->excludes_high : probe->excludes_low,
                     KEY_LEAST_VALUE));
    return append_bound(&cursor->stop, context, flips ? probe->low : probe->high, cursor->range,
                        direction, !(flips ? probe->excludes_low : probe->excludes_high),
                        KEY_NULL_LAST);
}

static Status append_place(IndexCursor *cursor, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    KeyBuffer *key = probe->is_backward ? &cursor->stop : &cursor->start;
    for (uint32_t i = probe->equal_count; i < probe->equal_count + probe->place_count; i++) {
        TRY(key_append(key, context, &probe->equal[i], cursor->range,
                       probe->index->layout.keys.items[i].direction));
    }
    return STATUS_OK;
}

static inline bool is_null_at(const Vector *vector, Row row) {
    return vector && vector->validity && vector_is_null(vector, row);
}

typedef enum { RANGE_EMPTY, RANGE_SINGLE, RANGE_MANY } RangeKind;

// The kind of a range that has no NULL.
static RangeKind usual_kind(const IndexCursor *cursor) {
    const Index *index = cursor->probe.index;
    bool is_single = index->layout.is_unique &&
                     cursor->probe.equal_count == index->layout.keys.count && !cursor->reads_past &&
                     !atomic_load_explicit(&index->has_conflicts, memory_order_relaxed);
    return is_single ? RANGE_SINGLE : RANGE_MANY;
}

static inline RangeKind range_kind(const IndexProbe *probe, Row range, RangeKind kind) {
    for (uint32_t i = 0; i < probe->equal_count; i++) {
        if (!is_null_at(&probe->equal[i], range)) continue;
        if (!(probe->nulls_match >> i & 1)) return RANGE_EMPTY;
        if (!probe->index->layout.nulls_collide) kind = RANGE_MANY;
    }
    return is_null_at(probe->low, range) || is_null_at(probe->high, range) ? RANGE_EMPTY : kind;
}

// The range's entries lie from `start` to before `stop`. It is not entered if it must be empty.
static Status enter_range(IndexCursor *cursor, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    RangeKind kind = range_kind(probe, cursor->range, usual_kind(cursor));
    if (kind == RANGE_EMPTY) return STATUS_OK;
    cursor->start.size = 0;
    for (uint32_t i = 0; i < probe->equal_count; i++) {
        TRY(key_append(&cursor->start, context, &probe->equal[i], cursor->range,
                       probe->index->layout.keys.items[i].direction));
    }
    cursor->remaining = probe->limit ? probe->limit : UINT64_MAX;
    cursor->is_single = kind == RANGE_SINGLE;
    if (!cursor->is_single) TRY(key_assign(&cursor->stop, context, key_text(&cursor->start)));
    if (probe->low || probe->high) {
        TRY(append_bounds(cursor, context));
    } else if (!cursor->is_single) {
        if (probe->place_count > 0) TRY(append_place(cursor, context));
        if (probe->place_count == 0 || !probe->is_backward)
            key_append_byte(&cursor->stop, KEY_AFTER_ALL);
    }
    cursor->is_in_range = true;
    return STATUS_OK;
}

Status matches_reserve(Matches *matches, uint32_t capacity) {
    Arena *scratch = matches->list.scratch;
    size_t count = matches->list.count;
    Entry *entries = arena_take(scratch, capacity * (sizeof(Entry) + sizeof(char *) + sizeof(Row)));
    TRY(ALLOCATED(entries));
    const char **heaps = (const char **)(entries + capacity);
    Row *ranges = (Row *)(heaps + capacity);
    if (count > 0) {
        memcpy(entries, matches->entries, count * sizeof *entries);
        memcpy(heaps, matches->heaps, count * sizeof *heaps);
        memcpy(ranges, matches->ranges, count * sizeof *ranges);
    }
    matches->entries = entries;
    matches->heaps = heaps;
    matches->ranges = ranges;
    return fetch_list_reserve(&matches->list, capacity);
}

static inline Status add_if_visible(Matches *matches, Row range) {
    RowId id = entry_row_id(tree_entry(&matches->cursor), tree_heap(&matches->cursor));
    FetchList *list = &matches->list;
    uint32_t number = list->count;
    if (number == list->capacity) TRY(matches_reserve(matches, MIN(number * 4, BATCH_ROWS)));
    if (!fetch_list_add_visible(list, &matches->step, id)) return STATUS_OK;
    matches->ranges[number] = range;
    matches->entries[number] = tree_entry(&matches->cursor);
    matches->heaps[number] = tree_heap(&matches->cursor);
    return STATUS_OK;
}

// Only the last row that took the key before the step can have it then. So what was sought is the
// key with the step's end for an id.
static inline Status add_single(Matches *matches, Context *context, const TreeKey *sought,
                                Row range) {
    TreeCursor *place = &matches->cursor;
    bool is_found;
    TRY(tree_step_back(matches->tree, context, place, &is_found));
    if (!is_found || !entry_has_prefix(tree_entry(place), tree_heap(place), sought,
                                       sought->bytes.size - ID_SIZE)) {
        return STATUS_OK;
    }
    return add_if_visible(matches, range);
}

static Status find_single(IndexCursor *cursor, Matches *matches, Context *context) {
    key_append_id(&cursor->start, (uint64_t)matches->step.end);
    TreeKey sought = tree_key(key_text(&cursor->start));
    cursor->is_in_range = false;
    TRY(tree_seek(matches->tree, context, &sought, &matches->cursor));
    return add_single(matches, context, &sought, cursor->range);
}

// Stops when the list has `most` rows, with the range narrowed to what is left of it.
static Status find_many(IndexCursor *cursor, Matches *matches, Context *context, uint32_t most) {
    bool is_backward = cursor->probe.is_backward;
    TreeCursor *place = &matches->cursor;
    TreeKey start = tree_key(key_text(&cursor->start)), stop = tree_key(key_text(&cursor->stop));
    TRY(tree_seek(matches->tree, context, is_backward ? &stop : &start, place));
    for (;; place->slots[0] += !is_backward) {
        bool is_found;
        TRY(is_backward ? tree_step_back(matches->tree, context, place, &is_found)
                        : tree_settle(matches->tree, context, place, &is_found));
        if (!is_found) break;
        Entry entry = tree_entry(place);
        const char *heap = tree_heap(place);
        if (is_backward ? entry_compare(entry, heap, &start) < 0
                        : entry_compare(entry, heap, &stop) >= 0) {
            break;
        }
        TRY(add_if_visible(matches, cursor->range));
        if (matches->list.count < most) continue;
        KeyRoom room;
        Text key = entry_key(entry, heap, &room);
        if (is_backward) return key_assign(&cursor->stop, context, key);
        TRY(key_assign(&cursor->start, context, key));
        key_append_byte(&cursor->start, 0);
        return STATUS_OK;
    }
    cursor->is_in_range = false;
    return STATUS_OK;
}

// Goes on in the cursor's range until the list has `room` rows.
static Status find_in_range(IndexCursor *cursor, Matches *matches, Context *context, uint32_t room,
                            bool counts_later) {
    uint32_t before = matches->list.count;
    if (!cursor->is_in_range) TRY(enter_range(cursor, context));
    if (cursor->is_in_range) {
        uint64_t wanted = MAX(cursor->remaining, counts_later ? FEWEST_FILTERED_ROWS : 1u);
        uint32_t most = before + (uint32_t)MIN(wanted, room - before);
        TRY(cursor->is_single ? find_single(cursor, matches, context)
                              : find_many(cursor, matches, context, most));
    }
    if (counts_later && matches->list.count > 0) return STATUS_OK;
    cursor->remaining -= matches->list.count - before;
    if (cursor->remaining == 0) cursor->is_in_range = false;
    cursor->range += !cursor->is_in_range;
    return STATUS_OK;
}

// The next ranges that can have rows, to be sought together by their equal keys.
typedef struct {
    uint32_t count;
    Row end; // Of the ranges that were looked at.
    Row ranges[SEEK_COUNT];
    bool is_single[SEEK_COUNT];
    KeyBuffer keys[SEEK_COUNT];
    TreeSeeks seeks;
} RangeSet;

static Status prepare_ranges(const IndexCursor *cursor, const Matches *matches, Context *context,
                             RangeSet *set) {
    const IndexProbe *probe = &cursor->probe;
    RangeKind usual = usual_kind(cursor);
    uint32_t count = 0;
    Row range = cursor->range;
    for (; range < probe->range_count && count < SEEK_COUNT; range++) {
        RangeKind kind = range_kind(probe, range, usual);
        set->ranges[count] = range;
        set->is_single[count] = kind == RANGE_SINGLE;
        set->keys[count].size = 0;
        count += kind != RANGE_EMPTY;
    }
    set->count = count;
    set->end = range;
    for (uint32_t i = 0; i < probe->equal_count; i++) {
        TRY(keys_append(set->keys, count, context, &probe->equal[i], set->ranges,
                        probe->index->layout.keys.items[i].direction));
    }
    for (uint32_t i = 0; i < count; i++) {
        if (set->is_single[i]) key_append_id(&set->keys[i], (uint64_t)matches->step.end);
    }
    for (uint32_t i = 0; i < count; i++) set->seeks.keys[i] = tree_key(key_text(&set->keys[i]));
    tree_seeks_prepare(matches->tree, &set->seeks, count, SEEK_TO_READ);
    return STATUS_OK;
}

// Adds up to `limit` rows that have the key, or none if the list would pass `room` rows.
static Status add_whole_range(Matches *matches, Context *context, const TreeKey *key, Row range,
                              uint64_t limit, uint32_t room, bool *fits) {
    TreeCursor *place = &matches->cursor;
    uint32_t before = matches->list.count;
    for (*fits = true; matches->list.count - before < limit; place->slots[0]++) {
        bool is_found;
        TRY(tree_settle(matches->tree, context, place, &is_found));
        if (!is_found ||
            !entry_has_prefix(tree_entry(place), tree_heap(place), key, key->bytes.size)) {
            break;
        }
        if (matches->list.count == room) {
            matches->list.count = before;
            *fits = false;
            break;
        }
        TRY(add_if_visible(matches, range));
    }
    return STATUS_OK;
}

// A range that is more than its equal keys, or that outlasts the batch, only gains a warm path.
static Status find_in_set(IndexCursor *cursor, Matches *matches, Context *context, uint32_t room,
                          const RangeSet *set) {
    const IndexProbe *probe = &cursor->probe;
    bool is_plain = !probe->low && !probe->high && !probe->place_count && !probe->is_backward;
    for (uint32_t i = 0; i < set->count; i++) {
        const TreeKey *key = &set->seeks.keys[i];
        bool is_done = set->is_single[i];
        cursor->range = set->ranges[i];
        if (matches->list.count == room) return STATUS_OK;
        TRY(tree_seeks_take(matches->tree, context, &set->seeks, i, &matches->cursor));
        if (is_done) {
            TRY(add_single(matches, context, key, cursor->range));
        } else if (is_plain) {
            TRY(add_whole_range(matches, context, key, cursor->range,
                                probe->limit ? probe->limit : UINT64_MAX, room, &is_done));
        }
        if (!is_done) TRY(find_in_range(cursor, matches, context, room, false));
        if (cursor->is_in_range) return STATUS_OK;
    }
    cursor->range = set->end;
    return STATUS_OK;
}

static NEVER_INLINE Status find_in_sets(IndexCursor *cursor, Matches *matches, Context *context,
                                        uint32_t room) {
    RangeSet set;
    Status status = STATUS_OK;
    keys_initialize(set.keys, SEEK_COUNT);
    for (uint32_t visited = 0; status == STATUS_OK && cursor->range < cursor->probe.range_count &&
                               MAX(visited, matches->list.count) < room;
         visited += set.count) {
        status = prepare_ranges(cursor, matches, context, &set);
        if (status == STATUS_OK) status = find_in_set(cursor, matches, context, room, &set);
    }
    keys_release(set.keys, SEEK_COUNT);
    return status;
}

// With filters and a limit, a batch holds one range, since only filtering tells if it has enough.
Status matches_find(IndexCursor *cursor, Matches *matches, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    const FetchList *list = &matches->list;
    bool counts_later = probe->limit && scan_has_filters(cursor->program, &cursor->options);
    uint32_t room = storage_rows_per_lock(list->table->storage);
    for (uint32_t visited = 0;
         cursor->range < probe->range_count && MAX(visited, list->count) < room; visited++) {
        if (probe->range_count - cursor->range >= FEWEST_PREPARED_SEEKS && !cursor->is_in_range &&
            !counts_later && probe->equal_count > 0) {
            return find_in_sets(cursor, matches, context, room);
        }
        TRY(find_in_range(cursor, matches, context, room, counts_later));
        if (counts_later && list->count > 0) break;
    }
    return STATUS_OK;
}
