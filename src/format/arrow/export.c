// Results as Arrow's schemas and arrays.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "data/array.h"
#include "data/text_form.h"
#include "format/arrow/arrow.h"

enum { FULL_ROW_COUNT = 512 * BATCH_ROWS, FULL_SIZE = 64 * 1024 * 1024 };

static Status out_of_memory(Error *error) {
    return error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory for Arrow data");
}

// A receiver may move a child out, so each node owns its memory.
static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

static bool make_schema(struct ArrowSchema *schema, const char *format, const char *name,
                        size_t child_count) {
    size_t children_size = child_count * (sizeof(void *) + sizeof *schema);
    size_t format_size = strlen(format) + 1, name_size = strlen(name) + 1;
    char *block = calloc(1, children_size + format_size + name_size);
    if (!block) return false;
    *schema =
        (struct ArrowSchema){.format = memcpy(block + children_size, format, format_size),
                             .name = memcpy(block + children_size + format_size, name, name_size),
                             .flags = ARROW_FLAG_NULLABLE,
                             .n_children = (int64_t)child_count,
                             .children = (struct ArrowSchema **)block,
                             .release = release_schema,
                             .private_data = block};
    for (size_t i = 0; i < child_count; i++)
        schema->children[i] = (struct ArrowSchema *)(schema->children + child_count) + i;
    return true;
}

static bool describe_type(struct ArrowSchema *schema, const char *name, Type type) {
    static const char *const formats[TYPE_KIND_COUNT] = {[TYPE_BOOLEAN] = "b",
                                                         [TYPE_SMALLINT] = "s",
                                                         [TYPE_INTEGER] = "i",
                                                         [TYPE_BIGINT] = "l",
                                                         [TYPE_REAL] = "f",
                                                         [TYPE_DOUBLE] = "g",
                                                         [TYPE_DATE] = "tdD",
                                                         [TYPE_TIMESTAMP] = "tsu:",
                                                         [TYPE_TIME] = "ttu",
                                                         [TYPE_INTERVAL] = "tin",
                                                         [TYPE_TIMESTAMPTZ] = "tsu:UTC",
                                                         [TYPE_UUID] = "w:16",
                                                         [TYPE_BYTEA] = "z",
                                                         [TYPE_ARRAY] = "+l"};
    // One pair, each part after its size.
    static const char uuid_metadata[] = "\1\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow.uuid";
    char decimal[16];
    (void)snprintf(decimal, sizeof decimal, "d:%d,%d", type.precision, type.scale);
    const char *format = type.kind == TYPE_NUMERIC ? decimal : formats[type.kind];
    if (!make_schema(schema, format ? format : "u", name, type.kind == TYPE_ARRAY)) return false;
    if (type.kind == TYPE_UUID) schema->metadata = uuid_metadata;
    return type.kind != TYPE_ARRAY ||
           describe_type(schema->children[0], "item", type_element(type));
}

Status arrow_export_schema(Error *error, NameList names, TypeList types,
                           struct ArrowSchema *schema) {
    if (!make_schema(schema, "+s", "", types.count)) return out_of_memory(error);
    schema->flags = 0;
    for (uint32_t i = 0; i < types.count; i++) {
        if (describe_type(schema->children[i], names.items[i], types.items[i])) continue;
        release_schema(schema);
        return out_of_memory(error);
    }
    return STATUS_OK;
}

typedef struct {
    char *data;
    size_t size, capacity;
    size_t last_size; // Of the array before, which the next will be like.
} Bytes;

typedef struct Column {
    Type type;
    size_t count, null_count;
    Bytes validity, slots, bytes;
    struct Column *elements;
} Column;

struct ArrowBuilder {
    Column *columns;
    uint32_t column_count;
    size_t row_count;
};

// Faulting in small pages would cost more than filling them.
static char *grow(const Bytes *bytes, size_t capacity) {
    enum { HUGE_PAGE_SIZE = 2 * 1024 * 1024 };
    void *data;
    if (capacity < HUGE_PAGE_SIZE) return realloc(bytes->data, capacity);
    if (posix_memalign(&data, HUGE_PAGE_SIZE, capacity) != 0) return NULL;
    (void)madvise(data, capacity - capacity % HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    copy_bytes(data, bytes->data, bytes->size);
    free(bytes->data);
    return data;
}

static Status extend(Error *error, Bytes *bytes, size_t size, void *start) {
    if (bytes->size + size + MEMORY_PADDING > bytes->capacity) {
        // Room that is never touched costs nothing, and growing means copying.
        size_t capacity = MAX(bytes->size + size + MIN(7 * bytes->size, (size_t)FULL_SIZE),
                              bytes->last_size + bytes->last_size / 16);
        char *data = grow(bytes, capacity + MEMORY_PADDING);
        if (!data) return out_of_memory(error);
        bytes->data = data;
        bytes->capacity = capacity + MEMORY_PADDING;
    }
    *(char **)start = bytes->data + bytes->size;
    bytes->size += size;
    return STATUS_OK;
}

// New bits start set.
static Status extend_bits(Error *error, Bytes *bits, size_t count) {
    char *added;
    size_t size = bitmap_size(count) - bits->size;
    TRY(extend(error, bits, size, (void *)&added));
    memset(added, 0xFF, size);
    return STATUS_OK;
}

static Status add_validity(Error *error, Column *column, const Vector *flat, uint32_t count) {
    if (!flat->validity && column->null_count == 0) return STATUS_OK;
    TRY(extend_bits(error, &column->validity, column->count + count));
    for (Row row = 0; row < count && flat->validity; row++) {
        if (bitmap_get(flat->validity, row)) continue;
        bitmap_clear((uint64_t *)column->validity.data, column->count + row);
        column->null_count++;
    }
    return STATUS_OK;
}

// Gives the offsets of the new rows' ends.
static Status extend_offsets(Error *error, Column *column, uint32_t count, int32_t **ends) {
    if (column->slots.size == 0) {
        TRY(extend(error, &column->slots, sizeof(int32_t), (void *)ends));
        **ends = 0;
    }
    return extend(error, &column->slots, count * sizeof(int32_t), (void *)ends);
}

static Status too_large(Error *error) {
    return error_set(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                     "a column holds more than 2 GB in one Arrow batch");
}

// The target has padding. Copies of a fixed size, which may overlap, need no call.
static inline void copy_string(char *target, const String *string) {
    enum { PART = STRING_INLINE_SIZE };
    const char *source = string_data(string);
    memcpy(target, source, PART);
    if (string->size > 2 * PART)
        memcpy(target, source, string->size);
    else if (string->size > PART)
        memcpy(target + string->size - PART, source + string->size - PART, PART);
}

static Status add_strings(Error *error, Column *column, const Vector *flat, uint32_t count) {
    const String *strings = flat->values;
    size_t size = 0, end = column->bytes.size;
    for (Row row = 0; row < count; row++)
        size += validity_get(flat->validity, row) ? strings[row].size : 0;
    if (end + size > INT32_MAX) return too_large(error);
    int32_t *ends;
    char *data;
    TRY(extend_offsets(error, column, count, &ends));
    TRY(extend(error, &column->bytes, size, (void *)&data));
    data = column->bytes.data;
    for (Row row = 0; row < count; row++) {
        const String *string = &strings[row];
        if (validity_get(flat->validity, row)) {
            copy_string(data + end, string);
            end += string->size;
        }
        ends[row] = (int32_t)end;
    }
    return STATUS_OK;
}

static Status add_vector(Arena *scratch, Column *column, const Vector *vector, uint32_t count);

static Status add_arrays(Arena *scratch, Column *column, const Vector *flat, uint32_t count) {
    ValueList items = {0};
    int32_t *ends;
    TRY(extend_offsets(arena_error(scratch), column, count, &ends));
    for (Row row = 0; row < count; row++) {
        if (validity_get(flat->validity, row))
            TRY(array_append_items(scratch, flat->type, vector_at(flat, row), &items));
        if (column->elements->count + items.count > INT32_MAX)
            return too_large(arena_error(scratch));
        ends[row] = (int32_t)(column->elements->count + items.count);
    }
    Vector elements;
    TRY(vector_allocate(scratch, column->elements->type, items.count, &elements));
    for (Row row = 0; row < items.count; row++)
        TRY(vector_set(scratch, &elements, items.count, row, &items.items[row]));
    return add_vector(scratch, column->elements, &elements, items.count);
}

static Status add_intervals(Error *error, const Vector *flat, uint32_t count, char *slots) {
    for (Row row = 0; row < count; row++) {
        struct {
            int32_t months, days;
            int64_t nanoseconds;
        } slot = {0};
        const Interval *interval = vector_at(flat, row);
        if (validity_get(flat->validity, row)) {
            slot.months = interval->months;
            slot.days = interval->days;
            if (__builtin_mul_overflow(interval->microseconds, 1000, &slot.nanoseconds))
                return error_set(error, SQLSTATE_DATETIME_OVERFLOW,
                                 "interval is too long for Arrow");
        }
        memcpy(slots + row * sizeof slot, &slot, sizeof slot);
    }
    return STATUS_OK;
}

static Status add_values(Arena *scratch, Column *column, const Vector *flat, uint32_t count) {
    Error *error = arena_error(scratch);
    Type type = column->type;
    if (type.kind == TYPE_ARRAY) return add_arrays(scratch, column, flat, count);
    if (type_is_string(type)) return add_strings(error, column, flat, count);
    if (type.kind == TYPE_BOOLEAN) {
        TRY(extend_bits(error, &column->slots, column->count + count));
        for (Row row = 0; row < count; row++)
            bitmap_put((uint64_t *)column->slots.data, column->count + row,
                       ((const uint8_t *)flat->values)[row] & 1);
        return STATUS_OK;
    }
    size_t width = type.kind == TYPE_NUMERIC ? sizeof(Int128) : type_width(type);
    char *slots;
    TRY(extend(error, &column->slots, count * width, (void *)&slots));
    if (type.kind == TYPE_INTERVAL) return add_intervals(error, flat, count, slots);
    if (type.kind == TYPE_UUID) {
        for (Row row = 0; row < count; row++)
            uuid_to_bytes(((const Int128 *)flat->values)[row], slots + row * UUID_SIZE);
    } else if (width != type_width(type)) {
        for (Row row = 0; row < count; row++)
            ((Int128 *)slots)[row] = ((const int64_t *)flat->values)[row];
    } else {
        copy_bytes(slots, flat->values, count * width);
    }
    return STATUS_OK;
}

static Status add_vector(Arena *scratch, Column *column, const Vector *vector, uint32_t count) {
    Vector flat;
    TRY(vector_flatten(scratch, vector, count, &flat));
    TRY(add_validity(arena_error(scratch), column, &flat, count));
    TRY(add_values(scratch, column, &flat, count));
    column->count += count;
    return STATUS_OK;
}

static void release_column(Column *column) {
    free(column->validity.data);
    free(column->slots.data);
    free(column->bytes.data);
    if (column->elements) release_column(column->elements);
}

static void release_builder(void *resource) {
    ArrowBuilder *builder = resource;
    for (uint32_t i = 0; i < builder->column_count; i++) release_column(&builder->columns[i]);
}

Status arrow_builder_create(Arena *arena, TypeList types, ArrowBuilder **result) {
    ArrowBuilder *builder;
    TRY(ARENA_NEW(arena, builder, 1));
    TRY(ARENA_NEW(arena, builder->columns, types.count));
    for (uint32_t i = 0; i < types.count; i++) {
        Column *column = &builder->columns[i];
        column->type = types.items[i];
        if (column->type.kind != TYPE_ARRAY) continue;
        TRY(ARENA_NEW(arena, column->elements, 1));
        column->elements->type = type_element(column->type);
    }
    builder->column_count = types.count;
    *result = builder;
    return arena_defer(arena, release_builder, builder);
}

Status arrow_builder_add(ArrowBuilder *builder, Arena *scratch, const Batch *batch) {
    for (uint32_t i = 0; i < builder->column_count; i++)
        TRY(add_vector(scratch, &builder->columns[i], &batch->columns[i], batch->row_count));
    builder->row_count += batch->row_count;
    return STATUS_OK;
}

bool arrow_builder_is_full(const ArrowBuilder *builder) {
    size_t size = 0;
    for (uint32_t i = 0; i < builder->column_count; i++) {
        for (const Column *column = &builder->columns[i]; column; column = column->elements)
            size += column->slots.size + column->bytes.size;
    }
    return builder->row_count >= FULL_ROW_COUNT || size >= FULL_SIZE;
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    for (int64_t i = 0; i < array->n_buffers; i++) free((void *)array->buffers[i]);
    free(array->private_data);
    array->release = NULL;
}

static Status make_array(Error *error, size_t length, int64_t buffer_count, size_t child_count,
                         struct ArrowArray *array) {
    enum { MOST_BUFFERS = 3 };
    void **block =
        calloc(1, MOST_BUFFERS * sizeof(void *) + child_count * (sizeof(void *) + sizeof *array));
    if (!block) return out_of_memory(error);
    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .n_buffers = buffer_count,
                                 .n_children = (int64_t)child_count,
                                 .buffers = (const void **)block,
                                 .children = (struct ArrowArray **)(block + MOST_BUFFERS),
                                 .release = release_array,
                                 .private_data = (void *)block};
    for (size_t i = 0; i < child_count; i++)
        array->children[i] = (struct ArrowArray *)(array->children + child_count) + i;
    return STATUS_OK;
}

static void *hand_over(Bytes *bytes) {
    void *data = bytes->data;
    *bytes = (Bytes){.last_size = bytes->size};
    return data;
}

static Status finish_column(Error *error, Column *column, struct ArrowArray *array) {
    bool has_bytes = type_is_string(column->type) && !column->elements;
    int32_t *unused;
    if (type_is_string(column->type)) TRY(extend_offsets(error, column, 0, &unused));
    TRY(make_array(error, column->count, 2 + has_bytes, column->elements != NULL, array));
    array->null_count = (int64_t)column->null_count;
    if (column->null_count > 0) array->buffers[0] = hand_over(&column->validity);
    array->buffers[1] = hand_over(&column->slots);
    if (has_bytes) array->buffers[2] = hand_over(&column->bytes);
    column->count = column->null_count = column->validity.size = 0;
    return column->elements ? finish_column(error, column->elements, array->children[0])
                            : STATUS_OK;
}

Status arrow_builder_finish(ArrowBuilder *builder, Error *error, struct ArrowArray *array) {
    TRY(make_array(error, builder->row_count, 1, builder->column_count, array));
    builder->row_count = 0;
    for (uint32_t i = 0; i < builder->column_count; i++) {
        if (finish_column(error, &builder->columns[i], array->children[i]) == STATUS_OK) continue;
        release_array(array);
        return STATUS_FAILED;
    }
    return STATUS_OK;
}
