#include "data/vector.h"

#define FOUR_ROWS(first) (first), (first) + 1, (first) + 2, (first) + 3
#define SIXTEEN_ROWS(first) \
    FOUR_ROWS(first), FOUR_ROWS((first) + 4), FOUR_ROWS((first) + 8), FOUR_ROWS((first) + 12)
#define ROWS_64(first)                                                           \
    SIXTEEN_ROWS(first), SIXTEEN_ROWS((first) + 16), SIXTEEN_ROWS((first) + 32), \
        SIXTEEN_ROWS((first) + 48)
#define ROWS_256(first) \
    ROWS_64(first), ROWS_64((first) + 64), ROWS_64((first) + 128), ROWS_64((first) + 192)
#define ROWS_1024(first) \
    ROWS_256(first), ROWS_256((first) + 256), ROWS_256((first) + 512), ROWS_256((first) + 768)

// Both are padded, like all vector memory.
static const Row ordered_rows[BATCH_ROWS + 16] = {ROWS_1024(0), ROWS_1024(1024)};
static const uint64_t zeros[2 + MEMORY_PADDING / sizeof(uint64_t)]
    __attribute__((aligned(16))) = {0};

const Row *rows_in_order(void) { return ordered_rows; }

Vector vector_null(Type type) {
    return (Vector){.type = type,
                    .shape = VECTOR_CONSTANT,
                    .values = (void *)zeros,
                    .validity = (uint64_t *)zeros};
}

Vector vector_constant(Type type, const Value *value) {
    if (value->is_null) return vector_null(type);
    return (Vector){.type = type, .shape = VECTOR_CONSTANT, .values = (void *)value};
}

Status vector_add_validity(Arena *arena, Vector *vector, uint32_t count) {
    if (vector->validity) return STATUS_OK;
    TRY(ARENA_TAKE(arena, vector->validity, bitmap_words(count)));
    bitmap_fill(vector->validity, count, true);
    return STATUS_OK;
}

Status vector_set_null(Arena *arena, Vector *vector, uint32_t count, Row row) {
    TRY(vector_add_validity(arena, vector, count));
    bitmap_clear(vector->validity, row);
    size_t width = type_width(vector->type);
    memset((char *)vector->values + row * width, 0, width);
    return STATUS_OK;
}

Status vector_set(Arena *arena, Vector *vector, uint32_t count, Row row, const Value *value) {
    if (value->is_null) return vector_set_null(arena, vector, count, row);
    if (vector->validity) bitmap_set(vector->validity, row);
    size_t width = type_width(vector->type);
    copy_slot((char *)vector->values + row * width, value, width);
    return STATUS_OK;
}

// Each of these is inlined with a constant width.
typedef void Mover(char *restrict target, const char *restrict source, const Row *rows,
                   size_t count, size_t width);

static ALWAYS_INLINE void gather(char *restrict target, const char *restrict source,
                                 const Row *rows, size_t count, size_t width) {
    for (size_t i = 0; i < count; i++) memcpy(target + i * width, source + rows[i] * width, width);
}

static ALWAYS_INLINE void scatter(char *restrict target, const char *restrict source,
                                  const Row *rows, size_t count, size_t width) {
    for (size_t i = 0; i < count; i++) memcpy(target + rows[i] * width, source + i * width, width);
}

static ALWAYS_INLINE void repeat(char *restrict target, const char *restrict source,
                                 const Row *rows, size_t count, size_t width) {
    for (size_t i = 0; i < count; i++) memcpy(target + i * width, source, width);
}

static ALWAYS_INLINE void copy_slots(Mover *move, void *target, const void *source, const Row *rows,
                                     size_t count, size_t width) {
    switch (width) {
    case 1: move(target, source, rows, count, 1); break;
    case 2: move(target, source, rows, count, 2); break;
    case 4: move(target, source, rows, count, 4); break;
    case 8: move(target, source, rows, count, 8); break;
    default: move(target, source, rows, count, 16); break;
    }
}

static void gather_values(void *target, const void *source, const Row *rows, size_t count,
                          size_t width) {
    copy_slots(gather, target, source, rows, count, width);
}

// The validity of up to 64 rows from `first` on.
static uint64_t validity_word(const Vector *source, size_t first, size_t count) {
    if (!source->validity) return UINT64_MAX;
    if (source->shape == VECTOR_CONSTANT) return bitmap_get(source->validity, 0) ? UINT64_MAX : 0;
    if (source->shape == VECTOR_FLAT) return source->validity[first / 64];
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++) {
        word |= (uint64_t)bitmap_get(source->validity, source->slots[first + i]) << i;
    }
    return word;
}

static void copy_validity(const Vector *source, size_t count, uint64_t *target, size_t offset) {
    size_t shift = offset % 64;
    for (size_t first = 0; first < count; first += 64) {
        size_t length = MIN(count - first, (size_t)64);
        uint64_t mask = UINT64_MAX >> (64 - length);
        uint64_t bits = validity_word(source, first, length) & mask;
        uint64_t *word = target + (offset + first) / 64;
        word[0] = (word[0] & ~(mask << shift)) | bits << shift;
        if (shift + length > 64)
            word[1] = (word[1] & ~(mask >> (64 - shift))) | bits >> (64 - shift);
    }
}

void vector_copy(const Vector *source, uint32_t count, Vector *target, size_t offset) {
    size_t width = type_width(source->type);
    char *values = (char *)target->values + offset * width;
    switch (source->shape) {
    case VECTOR_FLAT: copy_bytes(values, source->values, count * width); break;
    case VECTOR_CONSTANT: copy_slots(repeat, values, source->values, NULL, count, width); break;
    case VECTOR_DICTIONARY:
        gather_values(values, source->values, source->slots, count, width);
        break;
    }
    if (target->validity) copy_validity(source, count, target->validity, offset);
}

void vector_scatter(const Vector *source, uint32_t count, Vector *target, const Row *rows) {
    size_t width = type_width(source->type);
    if (source->shape == VECTOR_FLAT) {
        copy_slots(scatter, target->values, source->values, rows, count, width);
    } else {
        for (Row row = 0; row < count; row++) {
            const char *value = (const char *)source->values + vector_slot(source, row) * width;
            copy_slots(repeat, (char *)target->values + rows[row] * width, value, NULL, 1, width);
        }
    }
    if (!target->validity) return;
    for (Row row = 0; row < count; row++) {
        bitmap_put(target->validity, rows[row], !vector_is_null(source, row));
    }
}

static Status copy_to_flat(Arena *arena, Vector source, uint32_t count, Vector *flat) {
    TRY(vector_allocate(arena, source.type, count, flat));
    if (source.validity) TRY(vector_add_validity(arena, flat, count));
    vector_copy(&source, count, flat, 0);
    return STATUS_OK;
}

Status vector_flatten(Arena *arena, const Vector *source, uint32_t count, Vector *flat) {
    if (source->shape != VECTOR_FLAT) return copy_to_flat(arena, *source, count, flat);
    *flat = *source;
    return STATUS_OK;
}

static Status compose_slots(Arena *arena, const Row *slots, const Row *rows, uint32_t count,
                            const Row **composed) {
    Row *result;
    TRY(ARENA_TAKE(arena, result, count));
    for (uint32_t i = 0; i < count; i++) result[i] = slots[rows[i]];
    *composed = result;
    return STATUS_OK;
}

Status vector_select(Arena *arena, const Vector *source, const Row *rows, uint32_t count,
                     Vector *view) {
    *view = *source;
    if (view->shape == VECTOR_DICTIONARY)
        return compose_slots(arena, view->slots, rows, count, &view->slots);
    if (view->shape == VECTOR_FLAT) {
        view->shape = VECTOR_DICTIONARY;
        view->slots = rows;
        view->slot_count = 0;
        view->dictionary_id = 0;
    }
    return STATUS_OK;
}

Status vector_gather(Arena *arena, const Vector *source, const Row *rows, uint32_t count,
                     Vector *flat) {
    Vector view = *source;
    if (rows) TRY(vector_select(arena, source, rows, count, &view));
    return copy_to_flat(arena, view, count, flat);
}

static Status keep_strings(Arena *arena, Vector *vector, uint32_t count) {
    String *strings = vector->values;
    size_t total = 0;
    for (Row row = 0; row < count; row++) {
        if (!validity_get(vector->validity, row)) strings[row] = (String){0};
        if (!string_is_inline(&strings[row])) total += strings[row].size;
    }
    if (total == 0) return STATUS_OK;
    char *bytes;
    TRY(ARENA_TAKE(arena, bytes, total));
    for (Row row = 0; row < count; row++) {
        if (string_is_inline(&strings[row])) continue;
        strings[row].pointer = memcpy(bytes, strings[row].pointer, strings[row].size);
        bytes += strings[row].size;
    }
    return STATUS_OK;
}

Status vector_keep(Arena *arena, const Vector *source, uint32_t count, Vector *copy) {
    TRY(copy_to_flat(arena, *source, count, copy));
    return type_is_string(copy->type) ? keep_strings(arena, copy, count) : STATUS_OK;
}

Status batch_allocate(Arena *arena, uint32_t column_count, uint32_t row_count, Batch *batch) {
    batch->column_count = column_count;
    batch->row_count = row_count;
    return ARENA_TAKE(arena, batch->columns, column_count);
}

// Columns that came through the same filter or join share their slots, and go on sharing them.
static const Row *find_composed(const Batch *source, const Batch *view, uint32_t column) {
    enum { LOOK_BACK = 8 };
    const Vector *vector = &source->columns[column];
    if (vector->shape != VECTOR_DICTIONARY) return NULL;
    for (uint32_t earlier = column; earlier-- > 0 && column - earlier <= LOOK_BACK;) {
        const Vector *other = &source->columns[earlier];
        if (other->shape == VECTOR_DICTIONARY && other->slots == vector->slots) {
            return view->columns[earlier].slots;
        }
    }
    return NULL;
}

Status batch_select(Arena *arena, const Batch *source, const Row *rows, uint32_t count,
                    Batch *view) {
    Batch input = *source;
    TRY(batch_allocate(arena, input.column_count, count, view));
    for (uint32_t i = 0; i < input.column_count; i++) {
        const Row *composed = find_composed(&input, view, i);
        if (composed) {
            view->columns[i] = input.columns[i];
            view->columns[i].slots = composed;
        } else {
            TRY(vector_select(arena, &input.columns[i], rows, count, &view->columns[i]));
        }
    }
    return STATUS_OK;
}

Status batch_keep(Arena *arena, const Batch *source, Batch *copy) {
    Batch input = *source;
    TRY(batch_allocate(arena, input.column_count, input.row_count, copy));
    for (uint32_t i = 0; i < input.column_count; i++) {
        TRY(vector_keep(arena, &input.columns[i], input.row_count, &copy->columns[i]));
    }
    return STATUS_OK;
}
