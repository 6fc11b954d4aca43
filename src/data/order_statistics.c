// A radix sort from the top bits down, which drops each bucket that holds no wanted place.
#include "data/order_statistics.h"

#include <stdlib.h>

#include "base/effort.h"
#include "base/list.h"

enum { FEW_KEYS = 16, MOST_BUCKET_BITS = 11 };

// A run of the sorted keys, not yet in order, and the wanted places that lie in it.
typedef struct {
    const uint64_t *keys;
    size_t count, first_place;
    OrderStatistic **wanted; // By place.
    size_t wanted_count;
} Part;
typedef LIST(Part) PartList;

typedef struct {
    uint64_t least;
    uint32_t shift;
    size_t count;
} Buckets;

static size_t bucket_of(Buckets buckets, uint64_t key) {
    return (key - buckets.least) >> buckets.shift;
}

static int bit_length(uint64_t number) { return number ? 64 - __builtin_clzll(number) : 0; }

static Buckets choose_buckets(const Part *part) {
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < part->count; i++) {
        least = MIN(least, part->keys[i]);
        greatest = MAX(greatest, part->keys[i]);
    }
    int bits = MIN(bit_length(part->count) - 1, (int)MOST_BUCKET_BITS);
    Buckets buckets = {least, (uint32_t)MAX(bit_length(greatest - least) - bits, 0)};
    buckets.count = bucket_of(buckets, greatest) + 1;
    return buckets;
}

static void answer_by_sorting(const Part *part) {
    uint64_t sorted[FEW_KEYS] = {0};
    for (size_t i = 0; i < part->count; i++) {
        size_t place = 0;
        for (size_t j = 0; j < part->count; j++)
            place += (part->keys[j] < part->keys[i]) | ((part->keys[j] == part->keys[i]) & (j < i));
        sorted[place] = part->keys[i];
    }
    for (size_t i = 0; i < part->wanted_count; i++)
        part->wanted[i]->key = sorted[part->wanted[i]->place - part->first_place];
}

// Makes a part of each bucket with a wanted place, and says in `targets` where its keys go.
// A bucket of one value needs no part, since that value is the answer.
static Status open_buckets(Arena *scratch, const Part *whole, Buckets buckets, const size_t *counts,
                           uint64_t **targets, PartList *parts) {
    OrderStatistic **next = whole->wanted, **end = next + whole->wanted_count;
    for (size_t i = 0, place = whole->first_place; next < end; place += counts[i++]) {
        Part part = {.count = counts[i], .first_place = place, .wanted = next};
        for (; next < end && (*next)->place < place + counts[i]; next++) {
            (*next)->key = buckets.least + i;
            part.wanted_count++;
        }
        if (part.wanted_count == 0 || buckets.shift == 0) continue;
        TRY(ARENA_TAKE(scratch, targets[i], part.count));
        part.keys = targets[i];
        TRY(LIST_APPEND(scratch, parts, part));
    }
    return STATUS_OK;
}

// Each level uses up at least four bits of the keys, which bounds the recursion.
static Status search_part(Arena *scratch, Effort *effort, const Part *part) {
    if (part->count <= FEW_KEYS) {
        answer_by_sorting(part);
        return STATUS_OK;
    }
    TRY(effort_spend(effort, part->count * sizeof *part->keys));
    ArenaMark mark = arena_mark(scratch);
    Buckets buckets = choose_buckets(part);
    const uint64_t *end = part->keys + part->count;
    size_t *counts;
    uint64_t **targets;
    PartList parts = {0};
    TRY(ARENA_NEW(scratch, counts, buckets.count));
    TRY(ARENA_NEW(scratch, targets, buckets.count));
    for (const uint64_t *key = part->keys; key < end; key++) counts[bucket_of(buckets, *key)]++;
    TRY(open_buckets(scratch, part, buckets, counts, targets, &parts));
    for (const uint64_t *key = part->keys; parts.count > 0 && key < end; key++) {
        uint64_t **target = &targets[bucket_of(buckets, *key)];
        if (*target) *(*target)++ = *key;
    }
    LIST_EACH (smaller, parts) TRY(search_part(scratch, effort, smaller));
    arena_rewind(scratch, mark);
    return STATUS_OK;
}

static int compare_places(const void *a, const void *b) {
    size_t left = (*(OrderStatistic *const *)a)->place,
           right = (*(OrderStatistic *const *)b)->place;
    return (left > right) - (left < right);
}

Status order_statistics_find(Arena *scratch, const uint64_t *keys, size_t count,
                             OrderStatistic *wanted, size_t wanted_count) {
    if (wanted_count == 0) return STATUS_OK;
    Part all = {keys, count, .wanted_count = wanted_count};
    TRY(ARENA_TAKE(scratch, all.wanted, wanted_count));
    for (size_t i = 0; i < wanted_count; i++) all.wanted[i] = &wanted[i];
    qsort(all.wanted, wanted_count, sizeof *all.wanted, compare_places);
    return search_part(scratch, &(Effort){scratch->context}, &all);
}
