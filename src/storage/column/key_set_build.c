// Builds key sets. Each worker gathers its keys alone: in a bitmap while they lie close enough
// together, and the rest in a table or a list. Finishing picks the set's kind and merges them.
#include "storage/column/kernel/kernels.h"
#include "storage/column/key_table.h"

// What a bitmap may spend, in bits: on each key, on each probe, and on all probes together.
enum { BITS_PER_KEY = 128, BITS_PER_PROBE = 32, MAX_PROBE_BITS = 1 << 26, FREE_BITS = 1 << 12 };
enum { BLOOM_BITS_PER_KEY = 12, FIRST_TABLE_SHIFT = 60 };

typedef struct {
    Arena arena;
    uint64_t count; // Of keys added, repeats included.
    int64_t minimum, maximum;
    // Word i has the keys from 64 * (first_word + i) on.
    uint64_t *bitmap;
    int64_t first_word, word_count;
    KeySet table;  // For an exact set.
    Buffer hashed; // For any other: its integers, or else the keys' hashes.
} Gatherer;

struct KeySetBuilder {
    KeySetOptions options;
    bool is_integer;
    Gatherer *gatherers;
};

static void release_gatherers(void *resource) {
    KeySetBuilder *builder = resource;
    for (uint32_t i = 0; i < builder->options.worker_count; i++) {
        Gatherer *gatherer = &builder->gatherers[i];
        arena_release(&gatherer->arena);
        buffer_release(&gatherer->hashed);
        memory_free(gatherer->bitmap);
        memory_free(gatherer->table.words);
        memory_free(gatherer->table.values);
        *gatherer = (Gatherer){.minimum = INT64_MAX, .maximum = INT64_MIN};
    }
}

Status key_set_builder_create(Arena *arena, KeySetOptions options, KeySetBuilder **builder) {
    TRY(ARENA_NEW(arena, *builder, 1));
    **builder = (KeySetBuilder){options, type_physical(options.type) <= PHYSICAL_INT64};
    TRY(ARENA_NEW(arena, (*builder)->gatherers, options.worker_count));
    for (uint32_t i = 0; i < options.worker_count; i++) {
        (*builder)->gatherers[i] = (Gatherer){
            .minimum = INT64_MAX,
            .maximum = INT64_MIN,
            .table = {.type = options.type, .is_integer = (*builder)->is_integer},
        };
    }
    return arena_defer(arena, release_gatherers, *builder);
}

static bool suits_bitmap(const KeySetBuilder *builder, int64_t low, int64_t high, uint64_t count) {
    double for_probes = MIN(builder->options.expected_probes * BITS_PER_PROBE, MAX_PROBE_BITS);
    double allowed = MIN((double)count * BITS_PER_KEY + for_probes + FREE_BITS, INT32_MAX);
    return (double)((uint64_t)high - (uint64_t)low) < allowed;
}

// The table has room, and keeps its count.
static void put_integer(KeySet *table, int64_t key) {
    uint64_t *word = &table->words[key_table_find_integer(table, key)];
    table->count += !*word && key != INT64_MIN;
    *word = word_of_integer(key);
}

static void put_integers(KeySet *table, const int64_t *keys, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (i + PREFETCHED_KEYS < count) key_table_prefetch(table, keys[i + PREFETCHED_KEYS]);
        put_integer(table, keys[i]);
    }
}

// Returns the table's copy if the value is new.
static Value *put_value(KeySet *table, uint64_t hash, const void *value) {
    size_t slot = key_table_find_value(table, hash, value);
    if (table->words[slot]) return NULL;
    table->count++;
    table->words[slot] = word_of_hash(hash);
    table->values[slot] = value_load(table->type, value);
    return &table->values[slot];
}

static void put_table(KeySet *table, const KeySet *source) {
    for (size_t slot = 0; source->words && slot < key_table_size(source); slot++) {
        if (!source->words[slot]) continue;
        if (table->is_integer) {
            put_integer(table, integer_of_word(source->words[slot]));
        } else {
            put_value(table, source->words[slot], &source->values[slot]);
        }
    }
}

static uint32_t shift_for(uint64_t slot_count) {
    return MIN(FIRST_TABLE_SHIFT, (uint32_t)__builtin_clzll(next_power_of_two(slot_count)) + 1);
}

static Status reserve_slots(Context *context, KeySet *table, uint32_t extra) {
    if (table->words && (table->count + extra) * 2 <= key_table_size(table)) return STATUS_OK;
    KeySet old = *table;
    *table = (KeySet){.type = old.type,
                      .is_integer = old.is_integer,
                      .shift = shift_for((old.count + extra) * 4)};
    Status status = HEAP_NEW(context, table->words, key_table_size(table));
    if (status == STATUS_OK && !table->is_integer)
        status = HEAP_NEW(context, table->values, key_table_size(table));
    if (status == STATUS_OK) put_table(table, &old);
    memory_free(old.words);
    memory_free(old.values);
    return status;
}

// Grows by at least half on the side that overflows, so that sorted keys are copied few times.
static Status cover_range(Context *context, Gatherer *gatherer, int64_t low, int64_t high) {
    int64_t first = low >> 6, end = (high >> 6) + 1;
    if (gatherer->bitmap) {
        int64_t old_first = gatherer->first_word, old_end = old_first + gatherer->word_count;
        if (first >= old_first && end <= old_end) return STATUS_OK;
        first = first < old_first ? first - gatherer->word_count / 2 : old_first;
        end = end > old_end ? end + gatherer->word_count / 2 : old_end;
    }
    uint64_t *bitmap;
    TRY(HEAP_NEW(context, bitmap, (size_t)(end - first)));
    if (gatherer->bitmap) {
        memcpy(bitmap + (gatherer->first_word - first), gatherer->bitmap,
               (size_t)gatherer->word_count * sizeof *bitmap);
    }
    memory_free(gatherer->bitmap);
    gatherer->bitmap = bitmap;
    gatherer->first_word = first;
    gatherer->word_count = end - first;
    return STATUS_OK;
}

static ALWAYS_INLINE void loop_extend_range(Gatherer *gatherer, const int64_t *keys, size_t count) {
    int64_t low = gatherer->minimum, high = gatherer->maximum;
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, keys[i]);
        high = MAX(high, keys[i]);
    }
    gatherer->minimum = low;
    gatherer->maximum = high;
}

// Sorted keys would each wait for the store before, so the four quarters take turns.
static ALWAYS_INLINE void loop_set_bits(Gatherer *gatherer, const int64_t *keys, size_t count) {
    uint64_t *bitmap = gatherer->bitmap, origin = (uint64_t)gatherer->first_word * 64;
    size_t quarter = count / 4;
    for (size_t i = 0; i < quarter; i++) {
#pragma GCC unroll 4
        for (size_t part = 0; part < 4; part++)
            bitmap_set(bitmap, (uint64_t)keys[part * quarter + i] - origin);
    }
    for (size_t i = 4 * quarter; i < count; i++) bitmap_set(bitmap, (uint64_t)keys[i] - origin);
}

static void extend_range(Gatherer *gatherer, const int64_t *keys, size_t count) {
    loop_extend_range(gatherer, keys, count);
}
static TARGET_AVX2 void extend_range_avx2(Gatherer *gatherer, const int64_t *keys, size_t count) {
    loop_extend_range(gatherer, keys, count);
}
static void set_bits(Gatherer *gatherer, const int64_t *keys, size_t count) {
    loop_set_bits(gatherer, keys, count);
}
static TARGET_AVX2 void set_bits_avx2(Gatherer *gatherer, const int64_t *keys, size_t count) {
    loop_set_bits(gatherer, keys, count);
}

static Status add_integers(const KeySetBuilder *builder, Context *context, Gatherer *gatherer,
                           const int64_t *keys, uint32_t count) {
    if (count == 0) return STATUS_OK;
    (context->cpu_level >= CPU_AVX2 ? extend_range_avx2 : extend_range)(gatherer, keys, count);
    int64_t low = gatherer->minimum, high = gatherer->maximum;
    gatherer->count += count;
    if (suits_bitmap(builder, low, high, gatherer->count)) {
        TRY(cover_range(context, gatherer, low, high));
        (context->cpu_level >= CPU_AVX2 ? set_bits_avx2 : set_bits)(gatherer, keys, count);
    } else if (builder->options.must_be_exact) {
        TRY(reserve_slots(context, &gatherer->table, count));
        put_integers(&gatherer->table, keys, count);
    } else {
        buffer_append(&gatherer->hashed, keys, count * sizeof *keys);
    }
    return buffer_status(&gatherer->hashed);
}

static Status add_integer_chunk(const KeySetBuilder *builder, Context *context, Gatherer *gatherer,
                                const Vector *keys, Row first, uint32_t count) {
    int64_t integers[KEY_CHUNK_ROWS];
    keys_widen(keys, NULL, first, count, integers);
    if (!keys->validity) return add_integers(builder, context, gatherer, integers, count);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        integers[kept] = integers[i];
        kept += !vector_is_null(keys, first + i);
    }
    return add_integers(builder, context, gatherer, integers, kept);
}

static Status add_value_chunk(const KeySetBuilder *builder, Context *context, Gatherer *gatherer,
                              const Vector *keys, Row first, uint32_t count) {
    uint64_t hashes[KEY_CHUNK_ROWS];
    Row slots[KEY_CHUNK_ROWS];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        slots[kept] = vector_slot(keys, first + i);
        kept += validity_get(keys->validity, slots[kept]);
    }
    Vector present = {keys->type, VECTOR_DICTIONARY, .values = keys->values, .slots = slots};
    vector_hash(&present, kept, hashes);
    gatherer->count += kept;
    if (!builder->options.must_be_exact) {
        buffer_append(&gatherer->hashed, hashes, kept * sizeof *hashes);
        return buffer_status(&gatherer->hashed);
    }
    TRY(reserve_slots(context, &gatherer->table, kept));
    for (uint32_t i = 0; i < kept; i++) {
        Value *added = put_value(&gatherer->table, hashes[i], vector_at(&present, i));
        if (added) TRY(value_keep(&gatherer->arena, keys->type, added));
    }
    return STATUS_OK;
}

Status key_set_builder_add(KeySetBuilder *builder, Context *context, uint32_t worker,
                           const Vector *keys, uint32_t count) {
    Gatherer *gatherer = &builder->gatherers[worker];
    gatherer->arena.context = gatherer->hashed.context = context;
    for (Row first = 0; first < count; first += KEY_CHUNK_ROWS) {
        uint32_t chunk = MIN(KEY_CHUNK_ROWS, count - first);
        TRY(builder->is_integer ? add_integer_chunk(builder, context, gatherer, keys, first, chunk)
                                : add_value_chunk(builder, context, gatherer, keys, first, chunk));
    }
    return STATUS_OK;
}

static ALWAYS_INLINE void put_bloom(KeySet *set, uint64_t hash) {
    set->words[hash >> set->shift] |= bloom_bits(hash);
}

static ALWAYS_INLINE void merge_integer(KeySet *set, int64_t key) {
    switch (set->kind) {
    case KEY_SET_BITMAP: bitmap_set(set->words, (uint64_t)key - (uint64_t)set->minimum); break;
    case KEY_SET_HASH: put_integer(set, key); break;
    case KEY_SET_BLOOM: put_bloom(set, hash_integer((uint64_t)key)); break;
    }
}

// The set's bitmap has a spare word at its end.
static void merge_bitmap_words(KeySet *set, const Gatherer *gatherer) {
    int64_t first = MAX(gatherer->first_word, gatherer->minimum >> 6);
    int64_t end = MIN(gatherer->first_word + gatherer->word_count, (gatherer->maximum >> 6) + 1);
    uint32_t shift = (uint64_t)set->minimum % 64;
    for (int64_t word = first; word < end; word++) {
        uint64_t bits = gatherer->bitmap[word - gatherer->first_word];
        int64_t target = word - (set->minimum >> 6);
        set->words[target] |= bits >> shift;
        if (shift && target > 0) set->words[target - 1] |= bits << (64 - shift);
    }
}

static void merge_integers(KeySet *set, const Gatherer *gatherer) {
    if (set->kind == KEY_SET_BITMAP) {
        merge_bitmap_words(set, gatherer);
    } else {
        for (int64_t word = 0; word < gatherer->word_count; word++) {
            for (uint64_t left = gatherer->bitmap[word]; left; left &= left - 1)
                merge_integer(set, (gatherer->first_word + word) * 64 + __builtin_ctzll(left));
        }
    }
    const KeySet *table = &gatherer->table;
    for (size_t slot = 0; table->words && slot < key_table_size(table); slot++) {
        if (table->words[slot]) merge_integer(set, integer_of_word(table->words[slot]));
    }
    if (gatherer->minimum == INT64_MIN) merge_integer(set, INT64_MIN);
    const int64_t *listed = (const int64_t *)gatherer->hashed.data;
    for (size_t i = 0; i < gatherer->hashed.size / sizeof *listed; i++)
        merge_integer(set, listed[i]);
}

static void merge_values(KeySet *set, const Gatherer *gatherer) {
    const uint64_t *hashes = (const uint64_t *)gatherer->hashed.data;
    for (size_t i = 0; i < gatherer->hashed.size / sizeof *hashes; i++) put_bloom(set, hashes[i]);
    put_table(set, &gatherer->table);
}

static uint64_t count_bits(const Context *context, const uint64_t *words, size_t word_count) {
    return kernels_for(context->cpu_level)->count_bits(words, (uint32_t)word_count);
}

// Picks the kind, and returns how many words it takes.
static size_t lay_out_set(const KeySetBuilder *builder, const Context *context, KeySet *set) {
    uint64_t added = 0;
    for (uint32_t i = 0; i < builder->options.worker_count; i++) {
        const Gatherer *gatherer = &builder->gatherers[i];
        added += gatherer->count;
        set->minimum = MIN(set->minimum, gatherer->minimum);
        set->maximum = MAX(set->maximum, gatherer->maximum);
    }
    if (added == 0) set->minimum = set->maximum = 0;
    if (set->is_integer && suits_bitmap(builder, set->minimum, set->maximum, added))
        return bitmap_words((size_t)(set->maximum - set->minimum) + 1) + 1;

    uint64_t most = 0;
    for (uint32_t i = 0; i < builder->options.worker_count; i++) {
        const Gatherer *gatherer = &builder->gatherers[i];
        most += count_bits(context, gatherer->bitmap, (size_t)gatherer->word_count) +
                gatherer->table.count + gatherer->hashed.size / sizeof(uint64_t);
    }
    set->is_exact = builder->options.must_be_exact || added == 0;
    set->kind = set->is_exact ? KEY_SET_HASH : KEY_SET_BLOOM;
    set->shift = shift_for(set->is_exact ? most * 2 + 1 : most * BLOOM_BITS_PER_KEY / 64);
    set->count = set->is_exact ? set->minimum == INT64_MIN : most;
    return key_table_size(set);
}

Status key_set_builder_finish(KeySetBuilder *builder, Arena *arena, const KeySet **finished) {
    KeySet *set;
    TRY(ARENA_NEW(arena, set, 1));
    *set = (KeySet){KEY_SET_BITMAP, builder->options.type, true, builder->is_integer, INT64_MAX,
                    INT64_MIN};
    size_t word_count = lay_out_set(builder, arena->context, set);
    TRY(ARENA_NEW(arena, set->words, word_count));
    if (!set->is_integer && set->is_exact) TRY(ARENA_TAKE(arena, set->values, word_count));
    for (uint32_t i = 0; i < builder->options.worker_count; i++) {
        if (builder->gatherers[i].count == 0) continue;
        (set->is_integer ? merge_integers : merge_values)(set, &builder->gatherers[i]);
    }
    if (set->kind == KEY_SET_BITMAP)
        set->count = count_bits(arena->context, set->words, word_count);
    for (size_t slot = 0; set->values && slot < word_count; slot++) {
        if (set->words[slot]) TRY(value_keep(arena, set->type, &set->values[slot]));
    }
    release_gatherers(builder);
    *finished = set;
    return STATUS_OK;
}
