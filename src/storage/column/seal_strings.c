// Seals strings: through a dictionary if they repeat, and else one for each row.
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "storage/column/layout.h"

// If nearly all of this many strings differ, the rest are taken to differ too.
enum { TRIAL_STRINGS = 4096, TRIAL_REPEATS = 64, FIRST_SLOT_COUNT = 1 << 10, NO_ENTRY = -1 };

typedef struct {
    String string;
    uint32_t hash, number;
} Entry;

typedef struct {
    Entry *entries;
    uint32_t count, capacity;
    uint32_t *slots; // One more than an entry's number. Zero is empty.
    uint32_t slot_mask;
} Dictionary;

// Stored sketches depend on this function, so it is not shared with hash tables.
static uint64_t string_hash(const String *string) {
    if (!string_is_inline(string)) return XXH3_64bits(string->pointer, string->size);
    uint64_t words[2];
    memcpy(words, string, sizeof words);
    uint64_t mixed = (words[0] ^ words[1] >> 29) * UINT64_C(0xBF58476D1CE4E5B9) + words[1];
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ mixed >> 32;
}

static Status resize_slots(Arena *scratch, Dictionary *dictionary, uint32_t slot_count) {
    TRY(ARENA_NEW(scratch, dictionary->slots, slot_count));
    dictionary->slot_mask = slot_count - 1;
    for (uint32_t number = 0; number < dictionary->count; number++) {
        uint32_t slot = dictionary->entries[number].hash;
        while (dictionary->slots[slot & dictionary->slot_mask]) slot++;
        dictionary->slots[slot & dictionary->slot_mask] = number + 1;
    }
    return STATUS_OK;
}

static ALWAYS_INLINE uint32_t find_or_add(Dictionary *dictionary, const String *string) {
    uint32_t hash = (uint32_t)string_hash(string);
    for (uint32_t slot = hash;; slot++) {
        uint32_t *found = &dictionary->slots[slot & dictionary->slot_mask];
        if (UNLIKELY(!*found)) {
            dictionary->entries[dictionary->count] = (Entry){*string, hash, dictionary->count};
            *found = ++dictionary->count;
            return *found - 1;
        }
        const Entry *entry = &dictionary->entries[*found - 1];
        if (entry->hash == hash && string_equal(&entry->string, string)) return *found - 1;
    }
}

// Gives up, leaving the dictionary empty, if the strings repeat too little.
static Status number_strings(const Sealer *sealer, Dictionary *dictionary, int64_t *numbers) {
    const String *strings = sealer->values->values;
    uint32_t seen = 0, present = sealer->row_count - sealer->summary->null_count;
    // NULLs count as repeats, since a dictionary holds them in fewer bits.
    dictionary->capacity = MIN(present, MAX(sealer->row_count / 2, 64)) + 1;
    TRY(ARENA_TAKE(sealer->scratch, dictionary->entries, dictionary->capacity));
    TRY(resize_slots(sealer->scratch, dictionary, FIRST_SLOT_COUNT));
    for (Row row = 0; row < sealer->row_count; row++) {
        if (!validity_get(sealer->validity, row)) {
            numbers[row] = NO_ENTRY;
            continue;
        }
        numbers[row] = find_or_add(dictionary, &strings[row]);
        if (dictionary->count == dictionary->capacity ||
            (++seen == TRIAL_STRINGS && dictionary->count > TRIAL_STRINGS - TRIAL_REPEATS)) {
            dictionary->count = 0;
            break;
        }
        if (UNLIKELY(dictionary->count > dictionary->slot_mask / 4))
            TRY(resize_slots(sealer->scratch, dictionary, (dictionary->slot_mask + 1) * 4));
    }
    return STATUS_OK;
}

static Value cut_bound(const String *string) {
    return (Value){.string = string_of(string_data(string), MIN(string->size, STRING_INLINE_SIZE))};
}

static void set_bounds(Sealer *sealer, const String *least, const String *greatest) {
    SegmentSummary *summary = sealer->summary;
    summary->has_bounds = type_orders_by_bytes(sealer->values->type);
    summary->is_sorted &= summary->has_bounds;
    summary->minimum = cut_bound(least);
    summary->maximum = cut_bound(greatest);
}

static int compare_entries(const void *a, const void *b) {
    return string_compare(&((const Entry *)a)->string, &((const Entry *)b)->string);
}

static Status seal_dictionary(Sealer *sealer, const Dictionary *dictionary, int64_t *numbers) {
    SegmentSummary *summary = sealer->summary;
    uint32_t *ranks;
    String *sorted;
    TRY(ARENA_TAKE(sealer->scratch, ranks, dictionary->count + 1));
    TRY(ARENA_TAKE(sealer->scratch, sorted, dictionary->count));
    qsort(dictionary->entries, dictionary->count, sizeof(Entry), compare_entries);
    ranks[NO_ENTRY + 1] = dictionary->count;
    for (uint32_t rank = 0; rank < dictionary->count; rank++) {
        sorted[rank] = dictionary->entries[rank].string;
        ranks[dictionary->entries[rank].number + 1] = rank;
        sketch_add(&summary->sketch, string_hash(&sorted[rank]));
    }
    int64_t previous = 0;
    bool is_sorted = !sealer->validity;
    for (Row row = 0; row < sealer->row_count; row++) {
        numbers[row] = ranks[numbers[row] + 1];
        is_sorted &= numbers[row] >= previous;
        previous = numbers[row];
    }
    summary->is_sorted = is_sorted;
    set_bounds(sealer, &sorted[0], &sorted[dictionary->count - 1]);
    seal_header(sealer, ENCODING_DICTIONARY, 1);
    packed_append(&sealer->bytes, numbers, sealer->row_count);
    return strings_append(sealer->scratch, &sealer->bytes, sorted, NULL, dictionary->count);
}

static Status seal_each_string(Sealer *sealer) {
    SegmentSummary *summary = sealer->summary;
    const String *strings = sealer->values->values, *least = strings;
    while (!validity_get(sealer->validity, (size_t)(least - strings))) least++;
    const String *greatest = least;
    summary->is_sorted = !sealer->validity;
    for (Row row = 0; row < sealer->row_count; row++) {
        if (!validity_get(sealer->validity, row)) continue;
        sketch_add(&summary->sketch, string_hash(&strings[row]));
        if (string_compare(&strings[row], greatest) >= 0) {
            greatest = &strings[row];
        } else {
            summary->is_sorted = false;
            if (string_compare(&strings[row], least) < 0) least = &strings[row];
        }
    }
    set_bounds(sealer, least, greatest);
    seal_header(sealer, ENCODING_STRINGS, 1);
    return strings_append(sealer->scratch, &sealer->bytes, strings, sealer->validity,
                          sealer->row_count);
}

Status seal_strings(Sealer *sealer) {
    const String *strings = sealer->values->values;
    uint64_t value_bytes = 0;
    for (Row row = 0; row < sealer->row_count; row++)
        value_bytes += validity_get(sealer->validity, row) ? strings[row].size : 0;
    sealer->summary->value_bytes = value_bytes;

    ArenaMark mark = arena_mark(sealer->scratch);
    Dictionary dictionary = {0};
    int64_t *numbers;
    TRY(ARENA_TAKE(sealer->scratch, numbers, sealer->row_count));
    TRY(number_strings(sealer, &dictionary, numbers));
    if (dictionary.count > 0) return seal_dictionary(sealer, &dictionary, numbers);
    arena_rewind(sealer->scratch, mark);
    return seal_each_string(sealer);
}
