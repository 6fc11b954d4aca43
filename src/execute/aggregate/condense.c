#include "execute/aggregate/condense.h"

enum { MOST_CODES = 16 * 1024, MOST_LISTED_CODES = 16 };

static ALWAYS_INLINE void add_offsets(const int64_t *restrict numbers, uint32_t count,
                                      uint16_t *restrict codes, uint32_t *code_count) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (Row row = 0; row < count; row++) {
        low = MIN(low, numbers[row]);
        high = MAX(high, numbers[row]);
    }
    uint64_t span = (uint64_t)high - (uint64_t)low;
    uint16_t stride = (uint16_t)*code_count;
    *code_count = span < MOST_CODES ? *code_count * (uint32_t)(span + 1) : UINT32_MAX;
    if (*code_count > MOST_CODES) return;
    for (Row row = 0; row < count; row++) codes[row] += (uint16_t)(numbers[row] - low) * stride;
}

// Multiplies `*code_count` by the number of values that the key can have, and adds its part to
// each row's code.
static ALWAYS_INLINE Status add_key(Arena *arena, const Vector *key, uint32_t count,
                                    uint16_t *restrict codes, uint32_t *code_count) {
    if (key->shape == VECTOR_CONSTANT) return STATUS_OK;
    uint16_t stride = (uint16_t)*code_count;
    bool has_dictionary = key->shape == VECTOR_DICTIONARY && key->dictionary_id;
    if (has_dictionary && (uint64_t)key->slot_count * *code_count <= MOST_CODES) {
        const Row *restrict slots = key->slots;
        for (Row row = 0; row < count; row++) codes[row] += (uint16_t)slots[row] * stride;
        *code_count *= key->slot_count;
        return STATUS_OK;
    }
    if (key->validity || !type_is_narrow(key->type)) {
        *code_count = UINT32_MAX;
        return STATUS_OK;
    }
    int64_t *numbers;
    TRY(ARENA_TAKE(arena, numbers, count));
    vector_widen(key, count, numbers);
    add_offsets(numbers, count, codes, code_count);
    return STATUS_OK;
}

static Status list_members(Arena *arena, const uint16_t *restrict codes, uint32_t count,
                           uint32_t code_count, Condensed *condensed) {
    // The lists are staggered, so that their ends do not compete for the same cache sets.
    size_t room = count + 80;
    Row *rows, *ends[MOST_LISTED_CODES];
    TRY(ARENA_TAKE(arena, rows, room * code_count));
    TRY(ARENA_TAKE(arena, condensed->members, code_count));
    TRY(ARENA_TAKE(arena, condensed->firsts, code_count));
    for (uint32_t code = 0; code < code_count; code++) ends[code] = rows + code * room;
    for (Row row = 0; row < count; row++) *ends[codes[row]]++ = row;
    RowClass *members = condensed->members;
    for (uint32_t code = 0; code < code_count; code++, rows += room) {
        if (ends[code] == rows) continue;
        uint32_t place = condensed->count++;
        for (; place > 0 && members[place - 1].rows[0] > rows[0]; place--)
            members[place] = members[place - 1];
        members[place] = (RowClass){rows, (uint32_t)(ends[code] - rows)};
    }
    for (uint32_t i = 0; i < condensed->count; i++) condensed->firsts[i] = members[i].rows[0];
    return STATUS_OK;
}

static ALWAYS_INLINE Status condense(Arena *arena, const Batch *keys, bool lists_members,
                                     Condensed *condensed) {
    uint32_t count = keys->row_count, code_count = 1, class_count = 0;
    uint16_t *restrict codes, *restrict by_code;
    Row *restrict firsts;
    TRY(ARENA_NEW(arena, codes, count));
    for (uint32_t i = 0; i < keys->column_count; i++) {
        TRY(add_key(arena, &keys->columns[i], count, codes, &code_count));
        if (code_count > MOST_CODES) return STATUS_OK;
    }
    if (lists_members && code_count <= MOST_LISTED_CODES)
        return list_members(arena, codes, count, code_count, condensed);
    TRY(ARENA_TAKE(arena, by_code, code_count));
    TRY(ARENA_TAKE(arena, firsts, count + 1));
    // Going backward leaves each code's first row, with no clearing and no branch.
    for (Row row = count; row-- > 0;) by_code[codes[row]] = (uint16_t)row;
    for (Row row = 0; row < count; row++) {
        firsts[class_count] = row;
        class_count += by_code[codes[row]] == row;
    }
    for (uint32_t i = 0; i < class_count; i++) by_code[codes[firsts[i]]] = (uint16_t)i;
    for (Row row = 0; row < count; row++) codes[row] = by_code[codes[row]];
    *condensed = (Condensed){class_count, firsts, .classes = codes};
    return STATUS_OK;
}

static TARGET_AVX2 Status condense_avx2(Arena *arena, const Batch *keys, bool lists_members,
                                        Condensed *condensed) {
    return condense(arena, keys, lists_members, condensed);
}

Status keys_condense(Arena *arena, const Batch *keys, bool lists_members, Condensed *condensed) {
    *condensed = (Condensed){0};
    if (arena->context->cpu_level >= CPU_AVX2)
        return condense_avx2(arena, keys, lists_members, condensed);
    return condense(arena, keys, lists_members, condensed);
}
