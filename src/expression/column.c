#include "expression/column.h"

enum { INLINE_WORDS = COLUMN_SET_INLINE_WORDS };

// The high words never begin or end with a zero, so an empty set has none.
static inline uint32_t high_end(const ColumnSet *set) { return set->high_start + set->high_count; }

static inline uint64_t high_word(const ColumnSet *set, uint32_t index) {
    return index - set->high_start < set->high_count ? set->high[index - set->high_start] : 0;
}

static inline uint64_t word_at(const ColumnSet *set, uint32_t index) {
    return index < INLINE_WORDS ? set->low[index] : high_word(set, index);
}

static void set_high(ColumnSet *set, const uint64_t *words, uint32_t start, uint32_t count) {
    while (count > 0 && words[count - 1] == 0) count--;
    while (count > 0 && words[0] == 0) words++, start++, count--;
    set->high = count ? words : NULL;
    set->high_start = count ? start : 0;
    set->high_count = count;
}

// Gives a private copy of the high words that also spans those from `start` to `end`.
static Status widen(Arena *arena, ColumnSet *set, uint32_t start, uint32_t end, uint64_t **words) {
    if (set->high_count > 0) {
        start = MIN(start, set->high_start);
        end = MAX(end, high_end(set));
    }
    TRY(ARENA_TAKE(arena, *words, end - start));
    memset(*words, 0, (end - start) * sizeof **words);
    if (set->high_count > 0)
        memcpy(*words + (set->high_start - start), set->high, set->high_count * sizeof **words);
    set->high = *words;
    set->high_start = start;
    set->high_count = end - start;
    return STATUS_OK;
}

Status column_set_add(Arena *arena, ColumnSet *set, ColumnId id) {
    uint32_t index = id / 64;
    uint64_t bit = UINT64_C(1) << (id % 64), *words;
    if (index < INLINE_WORDS) {
        set->low[index] |= bit;
    } else if (!(high_word(set, index) & bit)) {
        TRY(widen(arena, set, index, index + 1, &words));
        words[index - set->high_start] |= bit;
    }
    return STATUS_OK;
}

Status column_collector_add(Arena *arena, ColumnCollector *collector, ColumnId id) {
    ColumnSet *set = &collector->set;
    uint32_t index = id / 64, room = set->high_count;
    if (index < INLINE_WORDS) return column_set_add(arena, set, id);
    if (index - set->high_start >= room) {
        bool is_below = index < set->high_start;
        TRY(widen(arena, set, is_below ? index - MIN(room, index - INLINE_WORDS) : index,
                  index + 1 + (is_below ? 0 : room), &collector->words));
    }
    collector->words[index - set->high_start] |= UINT64_C(1) << (id % 64);
    return STATUS_OK;
}

ColumnSet column_collector_finish(const ColumnCollector *collector) {
    ColumnSet set = collector->set;
    set_high(&set, set.high, set.high_start, set.high_count);
    return set;
}

Status column_set_add_list(Arena *arena, ColumnSet *set, ColumnList columns) {
    uint32_t start = UINT32_MAX, end = 0;
    LIST_EACH (column, columns) {
        uint32_t index = column->id / 64;
        if (index < INLINE_WORDS) {
            set->low[index] |= UINT64_C(1) << (column->id % 64);
        } else {
            start = MIN(start, index);
            end = MAX(end, index + 1);
        }
    }
    if (end == 0) return STATUS_OK;
    uint64_t *words;
    TRY(widen(arena, set, start, end, &words));
    LIST_EACH (column, columns) {
        uint32_t index = column->id / 64;
        if (index >= INLINE_WORDS)
            words[index - set->high_start] |= UINT64_C(1) << (column->id % 64);
    }
    return STATUS_OK;
}

Status column_set_remove(Arena *arena, ColumnSet *set, ColumnId id) {
    uint64_t bit = UINT64_C(1) << (id % 64);
    if (id / 64 >= INLINE_WORDS) {
        ColumnSet single = {.high = &bit, .high_start = id / 64, .high_count = 1};
        return column_set_subtract(arena, set, single);
    }
    set->low[id / 64] &= ~bit;
    return STATUS_OK;
}

static bool high_is_subset(const ColumnSet *part, const ColumnSet *whole) {
    for (uint32_t i = 0; i < part->high_count; i++) {
        if (part->high[i] & ~high_word(whole, part->high_start + i)) return false;
    }
    return true;
}

static bool high_overlaps(const ColumnSet *a, const ColumnSet *b) {
    uint32_t end = MIN(high_end(a), high_end(b));
    for (uint32_t i = MAX(a->high_start, b->high_start); i < end; i++) {
        if (high_word(a, i) & high_word(b, i)) return true;
    }
    return false;
}

Status column_set_unite(Arena *arena, ColumnSet *set, ColumnSet other) {
    for (uint32_t i = 0; i < INLINE_WORDS; i++) set->low[i] |= other.low[i];
    if (high_is_subset(&other, set)) return STATUS_OK;
    if (high_is_subset(set, &other)) {
        set_high(set, other.high, other.high_start, other.high_count);
        return STATUS_OK;
    }
    uint64_t *words;
    TRY(widen(arena, set, other.high_start, high_end(&other), &words));
    for (uint32_t i = 0; i < other.high_count; i++)
        words[other.high_start + i - set->high_start] |= other.high[i];
    return STATUS_OK;
}

// Keeps the high bits that are set in `other`, after flipping those by `flip`.
static Status mask_high(Arena *arena, ColumnSet *set, const ColumnSet *other, uint64_t flip) {
    uint64_t *words;
    TRY(ARENA_TAKE(arena, words, set->high_count));
    for (uint32_t i = 0; i < set->high_count; i++) {
        words[i] = set->high[i] & (high_word(other, set->high_start + i) ^ flip);
    }
    set_high(set, words, set->high_start, set->high_count);
    return STATUS_OK;
}

Status column_set_intersect(Arena *arena, ColumnSet *set, ColumnSet other) {
    for (uint32_t i = 0; i < INLINE_WORDS; i++) set->low[i] &= other.low[i];
    return high_is_subset(set, &other) ? STATUS_OK : mask_high(arena, set, &other, 0);
}

Status column_set_subtract(Arena *arena, ColumnSet *set, ColumnSet other) {
    for (uint32_t i = 0; i < INLINE_WORDS; i++) set->low[i] &= ~other.low[i];
    return high_overlaps(set, &other) ? mask_high(arena, set, &other, UINT64_MAX) : STATUS_OK;
}

bool column_set_contains(ColumnSet set, ColumnId id) {
    return (word_at(&set, id / 64) >> (id % 64)) & 1;
}

bool column_set_is_empty(ColumnSet set) { return column_set_is_subset(set, (ColumnSet){0}); }

bool column_set_is_subset(ColumnSet part, ColumnSet whole) {
    for (uint32_t i = 0; i < INLINE_WORDS; i++) {
        if (part.low[i] & ~whole.low[i]) return false;
    }
    return high_is_subset(&part, &whole);
}

bool column_set_overlaps(ColumnSet a, ColumnSet b) {
    for (uint32_t i = 0; i < INLINE_WORDS; i++) {
        if (a.low[i] & b.low[i]) return true;
    }
    return high_overlaps(&a, &b);
}

uint32_t column_set_count(ColumnSet set) {
    int count = 0;
    for (uint32_t i = 0; i < INLINE_WORDS; i++) count += __builtin_popcountll(set.low[i]);
    for (uint32_t i = 0; i < set.high_count; i++) count += __builtin_popcountll(set.high[i]);
    return (uint32_t)count;
}

ColumnId column_set_next(ColumnSet set, ColumnId after) {
    uint32_t end = MAX(high_end(&set), (uint32_t)INLINE_WORDS);
    uint64_t mask = UINT64_MAX << ((after + 1) % 64);
    for (uint32_t index = (after + 1) / 64; index < end; index++, mask = UINT64_MAX) {
        if (index >= INLINE_WORDS && index < set.high_start)
            index = set.high_start, mask = UINT64_MAX;
        uint64_t word = word_at(&set, index) & mask;
        if (word) return index * 64 + (uint32_t)__builtin_ctzll(word);
    }
    return 0;
}
