#include "view/update/results.h"

static inline bool fields_are_same(const Vector *a, Row a_row, const Vector *b, Row b_row) {
    size_t a_slot = vector_slot(a, a_row), b_slot = vector_slot(b, b_row);
    bool is_valid = validity_get(a->validity, a_slot);
    if (is_valid != validity_get(b->validity, b_slot)) return false;
    if (!is_valid) return true;
    if (type_is_string(a->type))
        return string_equal((const String *)a->values + a_slot, (const String *)b->values + b_slot);
    size_t width = type_width(a->type);
    const char *left = (const char *)a->values + a_slot * width;
    const char *right = (const char *)b->values + b_slot * width;
    return width == 4   ? memcmp(left, right, 4) == 0
           : width == 8 ? memcmp(left, right, 8) == 0
                        : memcmp(left, right, width) == 0;
}

bool rows_are_same(const Batch *a, Row a_row, const Batch *b, Row b_row, uint32_t column_count) {
    for (uint32_t i = 0; i < column_count; i++) {
        if (!fields_are_same(&a->columns[i], a_row, &b->columns[i], b_row)) return false;
    }
    return true;
}

// Zeroed, it is a free slot.
typedef struct {
    uint32_t batch; // Its number, plus one.
    uint16_t row, hash_bits;
} Seen;
_Static_assert(BATCH_ROWS <= UINT16_MAX, "a row's number fits");

typedef struct {
    BatchList results;
    uint32_t column_count;
    Seen *slots;
    uint32_t bits;
} SeenRows;

static void merge_batch(const SeenRows *seen, uint32_t number) {
    enum { AHEAD = 8 };
    const Batch *batch = &seen->results.items[number];
    const uint64_t *hashes = (const uint64_t *)hashes_of(batch);
    uint64_t mask = (UINT64_C(1) << seen->bits) - 1;
    for (Row row = 0; row < batch->row_count; row++) {
        __builtin_prefetch(&seen->slots[hashes[MIN(row + AHEAD, batch->row_count - 1)] & mask]);
        Seen own = {number + 1, (uint16_t)row, (uint16_t)(hashes[row] >> 48)};
        uint64_t slot = hashes[row] & mask;
        for (Seen other; (other = seen->slots[slot]).batch; slot = (slot + 1) & mask) {
            const Batch *earlier = &seen->results.items[other.batch - 1];
            if (other.hash_bits != own.hash_bits ||
                !rows_are_same(earlier, other.row, batch, row, seen->column_count))
                continue;
            weights_of(earlier)[other.row] += weights_of(batch)[row];
            weights_of(batch)[row] = 0;
            break;
        }
        if (!seen->slots[slot].batch) seen->slots[slot] = own;
    }
}

Status stage_consolidate(Arena *arena, const Stage *stage, BatchList results) {
    if (stage_is_clustered(stage)) return STATUS_OK;
    uint64_t count = 0;
    bool retracts = false;
    LIST_EACH (batch, results) {
        count += batch->row_count;
        for (Row row = 0; row < batch->row_count; row++) retracts |= weights_of(batch)[row] < 0;
    }
    if (!retracts || count == 1) return STATUS_OK;
    uint64_t capacity = next_power_of_two(2 * count);
    SeenRows seen = {results, stage->stored.count, .bits = (uint32_t)__builtin_ctzll(capacity)};
    TRY(ARENA_NEW(arena, seen.slots, capacity));
    for (uint32_t number = 0; number < results.count; number++) {
        TRY(context_check_interrupt(arena->context));
        merge_batch(&seen, number);
    }
    return STATUS_OK;
}

static uint32_t select_by_sign(const Batch *batch, int sign, Row *rows) {
    const int64_t *weights = weights_of(batch);
    uint32_t count = 0;
    for (Row row = 0; row < batch->row_count; row++) {
        rows[count] = row;
        count += sign < 0 ? weights[row] < 0 : weights[row] > 0;
    }
    return count;
}

static Status add_empty_batch(Arena *arena, const Batch *model, uint32_t capacity,
                              BatchList *packed) {
    Batch batch;
    TRY(batch_allocate(arena, model->column_count, 0, &batch));
    for (uint32_t i = 0; i < batch.column_count; i++)
        TRY(vector_allocate(arena, model->columns[i].type, capacity, &batch.columns[i]));
    return LIST_APPEND(arena, packed, batch);
}

static Status append_rows(Arena *arena, const Batch *source, const Row *rows, uint32_t count,
                          uint32_t capacity, Batch *target) {
    for (uint32_t i = 0; i < source->column_count; i++) {
        Vector selected;
        TRY(vector_select(arena, &source->columns[i], rows, count, &selected));
        if (selected.validity) TRY(vector_add_validity(arena, &target->columns[i], capacity));
        vector_copy(&selected, count, &target->columns[i], target->row_count);
    }
    target->row_count += count;
    return STATUS_OK;
}

Status results_pack(Arena *arena, BatchList results, int sign, uint32_t capacity,
                    BatchList *packed) {
    Row *rows;
    uint32_t room = 0;
    *packed = (BatchList){0};
    TRY(ARENA_TAKE(arena, rows, BATCH_ROWS + 16));
    LIST_EACH (batch, results) {
        uint32_t count = select_by_sign(batch, sign, rows);
        for (uint32_t done = 0, taken; done < count; done += taken, room -= taken) {
            if (room == 0) TRY(add_empty_batch(arena, batch, room = capacity, packed));
            taken = MIN(count - done, room);
            TRY(append_rows(arena, batch, rows + done, taken, capacity,
                            &packed->items[packed->count - 1]));
        }
    }
    return STATUS_OK;
}
