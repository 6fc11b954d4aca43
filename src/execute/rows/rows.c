#include "execute/rows/rows.h"

static Status slice_validity(Arena *arena, uint64_t *validity, size_t start, uint32_t count,
                             uint64_t **slice) {
    uint64_t *words = validity + start / 64;
    size_t shift = start % 64;
    *slice = words;
    if (shift == 0) return STATUS_OK;
    TRY(ARENA_TAKE(arena, *slice, bitmap_words(count)));
    for (size_t i = 0; i < bitmap_words(count); i++)
        (*slice)[i] = words[i] >> shift | words[i + 1] << (64 - shift);
    return STATUS_OK;
}

Status vector_slice(Arena *arena, const Vector *flat, size_t start, uint32_t count, Vector *slice) {
    uint64_t *validity = flat->validity;
    *slice = (Vector){.type = flat->type,
                      .values = (char *)flat->values + start * type_width(flat->type)};
    return validity ? slice_validity(arena, validity, start, count, &slice->validity) : STATUS_OK;
}

Status rows_slice(Arena *arena, const Rows *rows, size_t start, uint32_t count, Batch *slice) {
    Rows source = *rows;
    TRY(batch_allocate(arena, source.column_count, count, slice));
    for (uint32_t i = 0; i < source.column_count; i++)
        TRY(vector_slice(arena, &source.columns[i], start, count, &slice->columns[i]));
    return STATUS_OK;
}

static bool may_have_nulls(const Vector *vector, uint32_t count) {
    if (!vector->validity) return false;
    return vector->shape != VECTOR_FLAT || bitmap_count(vector->validity, count) < count;
}

Status rows_allocate_for(Arena *arena, ColumnList columns, const Batch *batches, size_t count,
                         Rows *rows) {
    size_t row_count = 0;
    for (size_t i = 0; i < count; i++) row_count += batches[i].row_count;
    if (row_count >= NO_ROW - BATCH_ROWS) {
        return error_set(arena_error(arena), SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "an operator cannot hold %zu rows in memory at once", row_count);
    }
    TRY(batch_allocate(arena, columns.count, (uint32_t)row_count, rows));
    for (uint32_t column = 0; column < columns.count; column++) {
        Vector *vector = &rows->columns[column];
        TRY(vector_allocate(arena, columns.items[column].type, rows->row_count, vector));
        for (size_t i = 0; i < count && !vector->validity; i++) {
            if (may_have_nulls(&batches[i].columns[column], batches[i].row_count))
                TRY(vector_add_validity(arena, vector, rows->row_count));
        }
    }
    return STATUS_OK;
}

void rows_fill_column(Rows *rows, uint32_t column, const Batch *batches, size_t count) {
    size_t offset = 0;
    for (size_t i = 0; i < count; offset += batches[i++].row_count)
        vector_copy(&batches[i].columns[column], batches[i].row_count, &rows->columns[column],
                    offset);
}

Status rows_concatenate(Arena *arena, ColumnList columns, const Batch *batches, size_t count,
                        Rows *rows) {
    TRY(rows_allocate_for(arena, columns, batches, count, rows));
    for (uint32_t i = 0; i < columns.count; i++) rows_fill_column(rows, i, batches, count);
    return STATUS_OK;
}

Status vector_gather_padded(Arena *arena, const Vector *source, const Row *rows, uint32_t count,
                            Vector *flat) {
    Row *readable;
    TRY(ARENA_TAKE(arena, readable, count));
    uint32_t padded_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        padded_count += rows[i] == NO_ROW;
        readable[i] = rows[i] == NO_ROW ? 0 : rows[i];
    }
    if (padded_count == count) {
        Vector nulls = vector_null(source->type);
        return vector_flatten(arena, &nulls, count, flat);
    }
    TRY(vector_gather(arena, source, readable, count, flat));
    if (padded_count == 0) return STATUS_OK;
    TRY(vector_add_validity(arena, flat, count));
    for (uint32_t i = 0; i < count; i++)
        flat->validity[i / 64] &= ~((uint64_t)(rows[i] == NO_ROW) << (i % 64));
    return STATUS_OK;
}

Status batch_pick(Arena *arena, const Batch *source, NumberList positions, Batch *picked) {
    const Vector *columns = source->columns;
    TRY(batch_allocate(arena, positions.count, source->row_count, picked));
    for (uint32_t i = 0; i < positions.count; i++) picked->columns[i] = columns[positions.items[i]];
    return STATUS_OK;
}

Status batch_pick_rows(Arena *arena, const Batch *source, NumberList positions, const Row *rows,
                       uint32_t count, Batch *picked) {
    TRY(batch_pick(arena, source, positions, picked));
    return rows ? batch_select(arena, picked, rows, count, picked) : STATUS_OK;
}

static ALWAYS_INLINE void mark_changed_bytes(const char *restrict values, size_t count,
                                             uint8_t *restrict differs, size_t width) {
    for (size_t i = 0; i < count; i++)
        differs[i] |= memcmp(values + i * width, values + i * width - width, width) != 0;
}

static void mark_changed_values(const Vector *flat, size_t start, size_t count, uint8_t *differs) {
    size_t width = type_width(flat->type);
    const char *values = flat->values;
    for (size_t row = start; row < start + count; row++) {
        bool is_valid = validity_get(flat->validity, row);
        if (is_valid != validity_get(flat->validity, row - 1)) {
            differs[row - start] = true;
        } else if (is_valid && !differs[row - start]) {
            const char *value = values + row * width;
            differs[row - start] = !data_equal(flat->type, value, value - width);
        }
    }
}

void vector_mark_changes(const Vector *flat, size_t start, size_t count, uint8_t *differs) {
    if (start == 0 && count > 0) start++, count--, differs++;
    const char *values = (const char *)flat->values + start * type_width(flat->type);
    Physical physical = type_physical(flat->type);
    if (!flat->validity && physical == PHYSICAL_INT32) {
        mark_changed_bytes(values, count, differs, sizeof(int32_t));
    } else if (!flat->validity && physical == PHYSICAL_INT64) {
        mark_changed_bytes(values, count, differs, sizeof(int64_t));
    } else {
        mark_changed_values(flat, start, count, differs);
    }
}

static ALWAYS_INLINE void widen(const Vector *vector, uint32_t count, int64_t *restrict numbers,
                                Physical physical) {
    const char *restrict values = vector->values;
    const Row *restrict slots = vector->slots;
    size_t width = physical_width(physical);
    if (vector->shape == VECTOR_FLAT) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int64_t)integer_load(physical, values + i * width);
    } else if (vector->shape == VECTOR_DICTIONARY) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int64_t)integer_load(physical, values + slots[i] * width);
    } else {
        for (size_t i = 0; i < count; i++) numbers[i] = (int64_t)integer_load(physical, values);
    }
}

void vector_widen(const Vector *vector, uint32_t count, int64_t *numbers) {
    switch (type_physical(vector->type)) {
    case PHYSICAL_INT8: widen(vector, count, numbers, PHYSICAL_INT8); break;
    case PHYSICAL_INT16: widen(vector, count, numbers, PHYSICAL_INT16); break;
    case PHYSICAL_INT32: widen(vector, count, numbers, PHYSICAL_INT32); break;
    default: widen(vector, count, numbers, PHYSICAL_INT64); break;
    }
}

static ALWAYS_INLINE void find_range(const Vector *flat, size_t count, IntegerRange *range,
                                     Physical physical) {
    const char *values = flat->values;
    size_t width = physical_width(physical);
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t row = 0; row < count; row++) {
        if (!validity_get(flat->validity, row)) continue;
        int64_t number = (int64_t)integer_load(physical, values + row * width);
        low = MIN(low, number);
        high = MAX(high, number);
    }
    *range = low <= high ? (IntegerRange){low, (uint64_t)high - (uint64_t)low} : (IntegerRange){0};
}

IntegerRange vector_range(const Vector *flat, size_t count) {
    IntegerRange range;
    switch (type_physical(flat->type)) {
    case PHYSICAL_INT8: find_range(flat, count, &range, PHYSICAL_INT8); break;
    case PHYSICAL_INT16: find_range(flat, count, &range, PHYSICAL_INT16); break;
    case PHYSICAL_INT32: find_range(flat, count, &range, PHYSICAL_INT32); break;
    default: find_range(flat, count, &range, PHYSICAL_INT64); break;
    }
    return range;
}
