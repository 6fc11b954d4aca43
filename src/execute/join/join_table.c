#include "execute/join/join_table.h"

#include "execute/pipeline.h"

#define NO_CODE UINT32_MAX

enum {
    // How many codes for each row a table may cover, and how many any table may.
    DIRECT_SPREAD = 3,
    RANKED_SPREAD = 256,
    FREE_CODE_COUNT = 64,
    PREFETCH_DISTANCE = 16,
    ENCODED_SLICE_ROWS = 16 * BATCH_ROWS,
};

static ALWAYS_INLINE void encode_values(const Vector *key, uint32_t count, IntegerRange range,
                                        uint32_t *restrict codes, Physical physical, bool is_flat,
                                        bool is_first) {
    const char *restrict values = key->values;
    const Row *restrict slots = key->slots;
    size_t width = physical_width(physical);
    for (size_t row = 0; row < count; row++) {
        int64_t value =
            (int64_t)integer_load(physical, values + (is_flat ? row : slots[row]) * width);
        uint64_t offset = (uint64_t)value - (uint64_t)range.low;
        uint32_t earlier = is_first ? 0 : codes[row];
        bool is_inside = (offset <= range.span) & (earlier != NO_CODE);
        codes[row] =
            (earlier * (uint32_t)(range.span + 1) + (uint32_t)offset) | -(uint32_t)!is_inside;
    }
}

static ALWAYS_INLINE void encode_shape(const Vector *key, uint32_t count, IntegerRange range,
                                       uint32_t *codes, Physical physical, bool is_first) {
    bool is_flat = key->shape == VECTOR_FLAT;
    if (is_flat && is_first) {
        encode_values(key, count, range, codes, physical, true, true);
    } else if (is_flat) {
        encode_values(key, count, range, codes, physical, true, false);
    } else if (is_first) {
        encode_values(key, count, range, codes, physical, false, true);
    } else {
        encode_values(key, count, range, codes, physical, false, false);
    }
}

static ALWAYS_INLINE void encode_physical(const Vector *key, uint32_t count, IntegerRange range,
                                          uint32_t *codes, bool is_first) {
    if (type_physical(key->type) == PHYSICAL_INT32) {
        encode_shape(key, count, range, codes, PHYSICAL_INT32, is_first);
    } else {
        encode_shape(key, count, range, codes, PHYSICAL_INT64, is_first);
    }
}

static TARGET_AVX2 void encode_avx2(const Vector *key, uint32_t count, IntegerRange range,
                                    uint32_t *codes, bool is_first) {
    encode_physical(key, count, range, codes, is_first);
}

static Status encode_key(Arena *arena, const Vector *key, uint32_t count, IntegerRange range,
                         uint32_t *codes, bool is_first) {
    Vector wide;
    if (key->shape == VECTOR_CONSTANT || type_physical(key->type) < PHYSICAL_INT32) {
        TRY(vector_allocate(arena, type_of(TYPE_BIGINT), count, &wide));
        vector_widen(key, count, wide.values);
        key = &wide;
    }
    if (arena->context->cpu_level >= CPU_AVX2) {
        encode_avx2(key, count, range, codes, is_first);
    } else {
        encode_physical(key, count, range, codes, is_first);
    }
    return STATUS_OK;
}

static const Vector *key_vector(const Batch *batch, const KeyPair *key, bool is_held) {
    return &batch->columns[is_held ? key->held : key->streamed];
}

static Status hash_keys(KeyPairList keys, Arena *arena, const Batch *batch, bool is_held,
                        uint32_t *codes) {
    uint64_t *hashes;
    TRY(ARENA_TAKE(arena, hashes, batch->row_count));
    LIST_EACH (key, keys) {
        (key == keys.items ? vector_hash : vector_hash_combine)(key_vector(batch, key, is_held),
                                                                batch->row_count, hashes);
    }
    for (Row row = 0; row < batch->row_count; row++)
        codes[row] = MIN((uint32_t)(hashes[row] >> 32), NO_CODE - 1);
    return STATUS_OK;
}

static Status encode(const JoinTable *table, Arena *arena, const Batch *batch, bool is_held,
                     uint32_t *codes) {
    uint32_t count = batch->row_count;
    if (table->keys.count == 0) memset(codes, 0, count * sizeof *codes);
    if (!table->is_exact) TRY(hash_keys(table->keys, arena, batch, is_held, codes));
    for (uint32_t i = 0; i < table->keys.count; i++) {
        const Vector *key = key_vector(batch, &table->keys.items[i], is_held);
        if (table->is_exact) TRY(encode_key(arena, key, count, table->ranges[i], codes, i == 0));
        if (!key->validity || (table->keys.items[i].nulls_match && !table->is_exact)) continue;
        for (Row row = 0; row < count; row++) codes[row] |= -(uint32_t)vector_is_null(key, row);
    }
    return STATUS_OK;
}

static Status choose_coding(Arena *arena, const Rows *rows, JoinTable *table) {
    TRY(ARENA_TAKE(arena, table->ranges, table->keys.count));
    uint64_t code_count = 1;
    for (uint32_t i = 0; i < table->keys.count; i++) {
        const Vector *key = &rows->columns[table->keys.items[i].held];
        if (!type_is_narrow(key->type) || (key->validity && table->keys.items[i].nulls_match))
            return STATUS_OK;
        table->ranges[i] = vector_range(key, rows->row_count);
        if (table->ranges[i].span >= NO_CODE) return STATUS_OK;
        code_count *= table->ranges[i].span + 1;
        if (code_count >= NO_CODE) return STATUS_OK;
    }
    table->is_exact = true;
    table->code_count = (uint32_t)code_count;
    uint64_t row_count = rows->row_count;
    if (code_count <= row_count * RANKED_SPREAD) table->kind = JOIN_TABLE_RANKED;
    if (code_count <= row_count * DIRECT_SPREAD + FREE_CODE_COUNT) table->kind = JOIN_TABLE_DIRECT;
    return STATUS_OK;
}

typedef struct {
    JoinTable *table;
    const Rows *rows;
    uint32_t *codes;
} Encoding;

static Status encode_held(const Encoding *work, Arena *arena, size_t start, size_t end) {
    ArenaMark mark = arena_mark(arena);
    for (; start < end; start += BATCH_ROWS) {
        Batch batch;
        TRY(rows_slice(arena, work->rows, start, (uint32_t)MIN(end - start, (size_t)BATCH_ROWS),
                       &batch));
        TRY(encode(work->table, arena, &batch, true, work->codes + start));
        arena_rewind(arena, mark);
    }
    return STATUS_OK;
}

static Status encode_slice(Context *context, uint32_t worker, size_t slice, void *shared) {
    const Encoding *work = shared;
    Arena arena = {.context = context};
    size_t start = slice * ENCODED_SLICE_ROWS;
    Status status =
        encode_held(work, &arena, start, MIN(start + ENCODED_SLICE_ROWS, work->rows->row_count));
    arena_release(&arena);
    return status == STATUS_OK ? context_check_interrupt(context) : status;
}

static Status allocate_rows(Arena *arena, size_t count, Row **rows) {
    TRY(ARENA_TAKE(arena, *rows, count));
    memset(*rows, 0xFF, count * sizeof **rows);
    return STATUS_OK;
}

// Rows go in last first, so that chains come out in order.
static inline Status chain_row(JoinTable *table, Arena *arena, uint32_t row_count, Row row,
                               Row later) {
    if (!table->next) {
        if (LIKELY(later == NO_ROW)) return STATUS_OK;
        TRY(allocate_rows(arena, row_count, &table->next));
    }
    table->next[row] = later;
    return STATUS_OK;
}

// The head past the last stays empty, for codes that are not there.
static Status fill_heads(JoinTable *table, Arena *arena, const uint32_t *places, uint32_t row_count,
                         uint32_t head_count) {
    TRY(allocate_rows(arena, (size_t)head_count + 1, &table->heads));
    Row *heads = table->heads;
    for (Row row = row_count; row-- > 0;) {
        if (places[row] == NO_CODE) continue;
        TRY(chain_row(table, arena, row_count, row, heads[places[row]]));
        heads[places[row]] = row;
    }
    return STATUS_OK;
}

// A word has the bits of 32 codes in its low half, and the rank of the first in its high half.
static ALWAYS_INLINE void rank_codes_inline(const JoinTable *table, uint32_t *restrict codes,
                                            size_t count) {
    const uint64_t *restrict words = table->words;
    uint32_t absent = table->code_count;
    for (size_t row = 0; row < count; row++) {
        uint32_t code = MIN(codes[row], absent), bit = UINT32_C(1) << code % 32;
        uint64_t word = words[code / 32];
        uint32_t rank =
            (uint32_t)(word >> 32) + (uint32_t)__builtin_popcount((uint32_t)word & (bit - 1));
        codes[row] = rank | -(uint32_t) !(word & bit);
    }
}

static TARGET_AVX2 void rank_codes_avx2(const JoinTable *table, uint32_t *codes, size_t count) {
    rank_codes_inline(table, codes, count);
}

static void rank_codes(const JoinTable *table, const Context *context, uint32_t *codes,
                       size_t count) {
    if (context->cpu_level >= CPU_AVX2) {
        rank_codes_avx2(table, codes, count);
    } else {
        rank_codes_inline(table, codes, count);
    }
}

static Status fill_ranked(JoinTable *table, Arena *arena, uint32_t *codes, uint32_t row_count) {
    size_t word_count = table->code_count / 32 + 1;
    TRY(ARENA_NEW(arena, table->words, word_count));
    uint64_t *words = table->words, rank = 0;
    for (Row row = 0; row < row_count; row++) {
        if (codes[row] != NO_CODE) words[codes[row] / 32] |= UINT64_C(1) << codes[row] % 32;
    }
    for (size_t i = 0; i < word_count; i++) {
        uint64_t bits = words[i];
        words[i] = bits | rank << 32;
        if (bits) rank += (uint64_t)__builtin_popcountll(bits);
    }
    rank_codes(table, arena->context, codes, row_count);
    table->head_count = (uint32_t)rank;
    return fill_heads(table, arena, codes, row_count, table->head_count);
}

static inline size_t home_of(const JoinTable *table, uint32_t code) {
    return (code * UINT64_C(0x9E3779B97F4A7C15)) >> table->shift;
}

// A word has a code in its high half, and its head in the low half. All ones is empty.
static inline uint64_t *find_word(const JoinTable *table, uint32_t code) {
    size_t mask = UINT64_MAX >> table->shift;
    for (size_t place = home_of(table, code);; place = (place + 1) & mask) {
        uint64_t word = table->words[place];
        if ((word >> 32 == code) | (word == UINT64_MAX)) return &table->words[place];
    }
}

static Status fill_hashed(JoinTable *table, Arena *arena, const uint32_t *codes,
                          uint32_t row_count) {
    // A sparse table makes the first look decisive, which is worth its size while it is cached.
    size_t spread = row_count < 16 * 1024 ? 4 : 2;
    size_t word_count = next_power_of_two(row_count * spread + 2);
    table->shift = 64 - (uint32_t)__builtin_ctzll(word_count);
    TRY(ARENA_TAKE(arena, table->words, word_count));
    memset(table->words, 0xFF, word_count * sizeof *table->words);
    for (Row row = row_count; row-- > 0;) {
        if (row >= PREFETCH_DISTANCE)
            __builtin_prefetch(&table->words[home_of(table, codes[row - PREFETCH_DISTANCE])], 1);
        if (codes[row] == NO_CODE) continue;
        uint64_t *word = find_word(table, codes[row]);
        TRY(chain_row(table, arena, row_count, row, (Row)*word));
        *word = (uint64_t)codes[row] << 32 | row;
    }
    return STATUS_OK;
}

Status join_table_build(Operator *owner, Arena *arena, const Rows *rows, KeyPairList keys,
                        const uint8_t *is_included, JoinTable *table) {
    uint32_t count = rows->row_count;
    *table = (JoinTable){.keys = keys, .kind = JOIN_TABLE_HASHED};
    TRY(choose_coding(arena, rows, table));
    Encoding work = {table, rows};
    TRY(ARENA_TAKE(arena, work.codes, count));
    size_t slice_count = ((size_t)count + ENCODED_SLICE_ROWS - 1) / ENCODED_SLICE_ROWS;
    TRY(slice_count > 1 ? pipeline_each(owner, slice_count, count, encode_slice, &work)
                        : encode_held(&work, arena, 0, count));
    for (Row row = 0; is_included && row < count; row++)
        work.codes[row] |= -(uint32_t)!is_included[row];
    switch (table->kind) {
    case JOIN_TABLE_DIRECT:
        table->head_count = table->code_count;
        return fill_heads(table, arena, work.codes, count, table->head_count);
    case JOIN_TABLE_RANKED: return fill_ranked(table, arena, work.codes, count);
    default: return fill_hashed(table, arena, work.codes, count);
    }
}

Status join_table_find(const JoinTable *table, Arena *arena, const Batch *streamed, Row **heads) {
    uint32_t count = streamed->row_count, *codes;
    TRY(ARENA_TAKE(arena, codes, count));
    TRY(encode(table, arena, streamed, false, codes));
    *heads = codes;
    if (table->kind == JOIN_TABLE_HASHED) {
        for (Row row = 0; row < count; row++) {
            if (row + PREFETCH_DISTANCE < count)
                __builtin_prefetch(&table->words[home_of(table, codes[row + PREFETCH_DISTANCE])]);
            codes[row] = codes[row] == NO_CODE ? NO_ROW : (Row)*find_word(table, codes[row]);
        }
        return STATUS_OK;
    }
    if (table->kind == JOIN_TABLE_RANKED) rank_codes(table, arena->context, codes, count);
    const Row *restrict table_heads = table->heads;
    uint32_t absent = table->head_count;
    for (Row row = 0; row < count; row++) codes[row] = table_heads[MIN(codes[row], absent)];
    return STATUS_OK;
}

static ALWAYS_INLINE uint32_t keep_equal(const Vector *streamed, const Vector *held,
                                         const Pairs *pairs, Row *kept, Type type) {
    const Row *rows = pairs->streamed ? pairs->streamed : rows_in_order();
    size_t width = type_width(type);
    uint32_t count = 0;
    for (uint32_t i = 0; i < pairs->count; i++) {
        const char *left = (const char *)streamed->values + vector_slot(streamed, rows[i]) * width;
        kept[count] = i;
        count += data_equal(type, left, (const char *)held->values + pairs->held[i] * width);
    }
    return count;
}

static uint32_t keep_matching(const Vector *streamed, const Vector *held, const Pairs *pairs,
                              Row *kept) {
    if (!streamed->validity && !held->validity && type_orders_by_bytes(held->type)) {
        switch (type_physical(held->type)) {
        case PHYSICAL_INT32: return keep_equal(streamed, held, pairs, kept, type_of(TYPE_INTEGER));
        case PHYSICAL_INT64: return keep_equal(streamed, held, pairs, kept, type_of(TYPE_BIGINT));
        case PHYSICAL_STRING: return keep_equal(streamed, held, pairs, kept, type_of(TYPE_TEXT));
        default: break;
        }
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < pairs->count; i++) {
        kept[count] = i;
        count += vector_rows_match(streamed, pairs->streamed ? pairs->streamed[i] : i, held,
                                   pairs->held[i]);
    }
    return count;
}

Status join_table_verify(const JoinTable *table, Arena *arena, const JoinSides *sides,
                         Pairs *pairs) {
    if (table->is_exact) return STATUS_OK;
    LIST_EACH (key, table->keys) {
        Row *kept;
        TRY(row_list_allocate(arena, pairs->count, &kept));
        uint32_t count = keep_matching(&sides->streamed->columns[key->streamed],
                                       &sides->held->columns[key->held], pairs, kept);
        TRY(pairs_narrow(arena, pairs, kept, count));
    }
    return STATUS_OK;
}
