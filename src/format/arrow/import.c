#include "format/arrow/import.h"

#include "data/array.h"
#include "data/calendar.h"
#include "data/scanner.h"
#include "data/text_form.h"

static bool is_extension(const struct ArrowSchema *schema, const char *name) {
    const char *next = schema->metadata;
    int32_t count = 0, size;
    if (!next) return false;
    memcpy(&count, next, sizeof count);
    next += sizeof count;
    for (Text pair[2]; count > 0; count--) {
        for (size_t i = 0; i < COUNT_OF(pair); i++, next += sizeof size + size) {
            memcpy(&size, next, sizeof size);
            pair[i] = (Text){next + sizeof size, (size_t)size};
        }
        if (text_equal(pair[0], text_of("ARROW:extension:name")))
            return text_equal(pair[1], text_of(name));
    }
    return false;
}

static ArrowColumn describe_plain(const char *format) {
    static const struct {
        const char *format;
        ArrowColumn column;
    } table[] = {
        {"n", {ARROW_NULLS, {TYPE_TEXT}}},
        {"b", {ARROW_BITS, {TYPE_BOOLEAN}}},
        {"c", {ARROW_INTEGERS, {TYPE_SMALLINT}, {1}}},
        {"C", {ARROW_INTEGERS, {TYPE_SMALLINT}, {1, true}}},
        {"s", {ARROW_INTEGERS, {TYPE_SMALLINT}, {2}}},
        {"S", {ARROW_INTEGERS, {TYPE_INTEGER}, {2, true}}},
        {"i", {ARROW_INTEGERS, {TYPE_INTEGER}, {4}}},
        {"I", {ARROW_INTEGERS, {TYPE_BIGINT}, {4, true}}},
        {"l", {ARROW_INTEGERS, {TYPE_BIGINT}, {8}}},
        {"L", {ARROW_INTEGERS, {TYPE_NUMERIC, .precision = 20}, {8, true}}},
        {"e", {ARROW_HALVES, {TYPE_REAL}, {2}}},
        {"f", {ARROW_FLOATS, {TYPE_REAL}, {4}}},
        {"g", {ARROW_FLOATS, {TYPE_DOUBLE}, {8}}},
        {"u", {ARROW_STRINGS, {TYPE_TEXT}, {4}}},
        {"U", {ARROW_STRINGS, {TYPE_TEXT}, {8}}},
        {"z", {ARROW_STRINGS, {TYPE_BYTEA}, {4}}},
        {"Z", {ARROW_STRINGS, {TYPE_BYTEA}, {8}}},
        {"vu", {ARROW_VIEWS, {TYPE_TEXT}, {16}}},
        {"vz", {ARROW_VIEWS, {TYPE_BYTEA}, {16}}},
        {"tdD", {ARROW_INTEGERS, {TYPE_DATE}, {4}}},
        {"tdm", {ARROW_INTEGERS, {TYPE_DATE}, {8, .divisor = SECONDS_PER_DAY * 1000}}},
        {"tiM", {ARROW_INTERVALS, {TYPE_INTERVAL}, {4}}},
        {"tiD", {ARROW_INTERVALS, {TYPE_INTERVAL}, {8}}},
        {"tin", {ARROW_INTERVALS, {TYPE_INTERVAL}, {16}}},
        {"+l", {ARROW_LISTS, {TYPE_TEXT}, {4}}},
        {"+L", {ARROW_LISTS, {TYPE_TEXT}, {8}}},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (name_equal(table[i].format, format)) return table[i].column;
    return (ArrowColumn){0};
}

static ArrowColumn describe_time(const char *format) {
    int64_t units = format[2] == 's'   ? 1
                    : format[2] == 'm' ? 1000
                    : format[2] == 'u' ? 1000000
                                       : 1000000000;
    bool is_narrow = format[1] == 't' && units <= 1000;
    TypeKind kind = format[1] == 't'     ? TYPE_TIME
                    : format[1] == 'D'   ? TYPE_INTERVAL
                    : strlen(format) > 4 ? TYPE_TIMESTAMPTZ
                                         : TYPE_TIMESTAMP;
    return (ArrowColumn){kind == TYPE_INTERVAL ? ARROW_DURATIONS : ARROW_INTEGERS, type_of(kind),
                         integer_form_of_time(is_narrow ? 4 : 8, units)};
}

// The formats that have numbers after a colon.
static ArrowColumn describe_sized(const char *format) {
    Scanner scanner = scanner_of(text_of(strchr(format, ':') + 1));
    int64_t size, scale, bits = 128;
    if (!scanner_number(&scanner, &size) || size > STRING_MAX_SIZE) return (ArrowColumn){0};
    if (format[0] == 'w') return (ArrowColumn){ARROW_FIXED_BYTES, {TYPE_BYTEA}, {(uint32_t)size}};
    if (format[1] == 'w') return (ArrowColumn){ARROW_FIXED_LISTS, {TYPE_TEXT}, {(uint32_t)size}};
    if (format[0] != 'd' || !scanner_accept(&scanner, ',') || !scanner_number(&scanner, &scale))
        return (ArrowColumn){0};
    if (scanner_accept(&scanner, ',')) scanner_number(&scanner, &bits);
    size = MAX(size, scale);
    if (size < 1 || size > NUMERIC_MAX_DIGITS || (bits != 32 && bits != 64 && bits != 128))
        return (ArrowColumn){0};
    return (ArrowColumn){
        ARROW_INTEGERS, type_numeric((uint32_t)size, (uint32_t)scale), {(uint32_t)bits / 8}};
}

Status arrow_describe_column(Arena *arena, const struct ArrowSchema *schema, ArrowColumn *column) {
    const char *format = schema->format;
    TRY(context_check_stack(arena->context));
    *column = format[0] == 't' && strlen(format) >= 3 && strchr("tsD", format[1])
                  ? describe_time(format)
              : strchr(format, ':') ? describe_sized(format)
                                    : describe_plain(format);
    if (name_equal(format, "w:16") && is_extension(schema, "arrow.uuid"))
        column->type = type_of(TYPE_UUID);
    if (column->type.kind == TYPE_TEXT && is_extension(schema, "arrow.json"))
        column->type = type_of(TYPE_JSON);
    bool is_list = column->layout == ARROW_LISTS || column->layout == ARROW_FIXED_LISTS;
    if (is_list || schema->dictionary) {
        TRY(ARENA_NEW(arena, column->inner, 1));
        TRY(arrow_describe_column(arena, is_list ? schema->children[0] : schema->dictionary,
                                  column->inner));
        Type inner = column->inner->type;
        column->type = is_list ? type_array_of(inner) : inner;
        if (!is_list) column->layout = ARROW_DICTIONARY;
        if (column->inner->layout == ARROW_UNSUPPORTED || (is_list && inner.kind == TYPE_ARRAY))
            column->layout = ARROW_UNSUPPORTED;
    }
    if (column->layout == ARROW_UNSUPPORTED) column->type = type_of(TYPE_TEXT);
    return STATUS_OK;
}

static int64_t offset_at(const ArrowColumn *column, const void *offsets, size_t index) {
    return column->form.width == sizeof(int32_t) ? ((const int32_t *)offsets)[index]
                                                 : ((const int64_t *)offsets)[index];
}

static Text bytes_at(const ArrowColumn *column, const struct ArrowArray *array, const char *slots,
                     Row row) {
    if (column->layout == ARROW_FIXED_BYTES)
        return (Text){slots + (size_t)row * column->form.width, column->form.width};
    if (column->layout == ARROW_STRINGS) {
        int64_t start = offset_at(column, slots, row), end = offset_at(column, slots, row + 1);
        return end == start
                   ? text_of("")
                   : (Text){(const char *)array->buffers[2] + start, (size_t)(end - start)};
    }
    const int32_t *view = (const int32_t *)slots + (size_t)row * 4;
    if (view[0] <= STRING_INLINE_SIZE) return (Text){(const char *)(view + 1), (size_t)view[0]};
    return (Text){(const char *)array->buffers[2 + view[2]] + view[3], (size_t)view[0]};
}

// Kernels may read past a string's end, so long ones are copied to where that is safe.
static Status read_bytes(Arena *arena, const ArrowColumn *column, ArrowSlice slice,
                         const char *slots, Vector *vector) {
    TRY(ALLOCATED(vector->values = arena_allocate(arena, slice.count, sizeof(String))));
    for (Row row = 0; row < slice.count; row++) {
        if (!validity_get(vector->validity, row)) continue;
        Text text = bytes_at(column, slice.array, slots, row);
        if (vector->type.kind == TYPE_UUID) {
            ((Int128 *)vector->values)[row] = uuid_from_bytes(text.data);
            continue;
        }
        String *string = (String *)vector->values + row;
        if (text.size > STRING_MAX_SIZE) return string_check_size(arena_error(arena), text.size);
        *string = string_of(text.data, text.size);
        TRY(string_keep(arena, string));
    }
    if (vector->type.kind == TYPE_UUID) return STATUS_OK;
    return foreign_check_strings(arena, slice.count, vector);
}

static Status read_intervals(Arena *arena, const ArrowColumn *column, const char *slots,
                             uint32_t count, Vector *vector) {
    Interval *intervals;
    Vector times = {type_of(TYPE_BIGINT), .validity = vector->validity};
    TRY(ARENA_NEW(arena, intervals, count));
    if (column->layout == ARROW_DURATIONS)
        TRY(foreign_read_integers(arena, column->form, slots, count, &times));
    for (Row row = 0; row < count; row++) {
        const int32_t *parts = (const int32_t *)(slots + (size_t)row * column->form.width);
        if (column->layout == ARROW_DURATIONS)
            intervals[row].microseconds = ((const int64_t *)times.values)[row];
        else if (column->form.width == sizeof(int32_t))
            intervals[row].months = parts[0];
        else if (column->form.width == sizeof(int64_t))
            intervals[row] = (Interval){parts[1] * INT64_C(1000), .days = parts[0]};
        else
            intervals[row] = (Interval){((const int64_t *)parts)[1] / 1000, parts[1], parts[0]};
    }
    vector->values = intervals;
    return STATUS_OK;
}

static Status count_fits(Error *error, int64_t count) {
    if (count <= INT32_MAX) return STATUS_OK;
    return error_set(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a list or dictionary is too long");
}

static Status read_lists(Arena *arena, const ArrowColumn *column, ArrowSlice slice,
                         Vector *vector) {
    const struct ArrowArray *array = slice.array;
    int64_t *starts;
    TRY(ARENA_TAKE(arena, starts, slice.count + 1));
    for (size_t i = 0, at = (size_t)(array->offset + slice.first); i <= slice.count; i++, at++) {
        starts[i] = column->layout == ARROW_LISTS ? offset_at(column, array->buffers[1], at)
                                                  : (int64_t)at * column->form.width;
    }
    TRY(count_fits(arena_error(arena), starts[slice.count] - starts[0]));
    ArrowSlice inner = {array->children[0], starts[0], (uint32_t)(starts[slice.count] - starts[0])};
    Vector elements;
    Value *items;
    TRY(arrow_read_column(arena, column->inner, inner, &elements));
    TRY(ARENA_TAKE(arena, items, inner.count));
    for (Row row = 0; row < inner.count; row++) items[row] = vector_get(&elements, row);
    TRY(ALLOCATED(vector->values = arena_allocate(arena, slice.count, sizeof(String))));
    for (Row row = 0; row < slice.count; row++) {
        ValueList list = {items + (starts[row] - starts[0]),
                          (uint32_t)(starts[row + 1] - starts[row])};
        TRY(array_make(arena, elements.type, list, (String *)vector->values + row));
    }
    return STATUS_OK;
}

Status arrow_read_dictionary(Arena *arena, const ArrowColumn *column,
                             const struct ArrowArray *array, Vector *vector) {
    TRY(count_fits(arena_error(arena), array->dictionary->length));
    ArrowSlice slice = {array->dictionary, 0, (uint32_t)array->dictionary->length};
    return arrow_read_column(arena, column->inner, slice, vector);
}

static Status read_coded(Arena *arena, const ArrowColumn *column, ArrowSlice slice,
                         const char *slots, Vector *vector) {
    Vector codes = {type_of(TYPE_INTEGER), .validity = vector->validity}, dictionary;
    if (slice.dictionary)
        dictionary = *slice.dictionary;
    else
        TRY(arrow_read_dictionary(arena, column, slice.array, &dictionary));
    TRY(foreign_read_integers(arena, column->form, slots, slice.count, &codes));
    TRY(vector_allocate(arena, column->type, slice.count, vector));
    for (Row row = 0; row < slice.count; row++) {
        uint32_t code = ((const uint32_t *)codes.values)[row];
        bool is_null = vector_is_null(&codes, row);
        if (!is_null && code >= slice.array->dictionary->length) {
            return error_set(arena_error(arena), SQLSTATE_DATA_EXCEPTION,
                             "an index is outside its dictionary");
        }
        Value value = is_null ? value_null() : vector_get(&dictionary, code);
        TRY(vector_set(arena, vector, slice.count, row, &value));
    }
    return STATUS_OK;
}

static Status read_validity(Arena *arena, ArrowSlice slice, Vector *vector) {
    const uint8_t *bits = slice.array->buffers[0];
    if (!bits || slice.array->null_count == 0) return STATUS_OK;
    TRY(ARENA_NEW(arena, vector->validity, bitmap_words(slice.count)));
    for (size_t row = 0, at = (size_t)(slice.array->offset + slice.first); row < slice.count;
         row++, at++)
        vector->validity[row / 64] |= (uint64_t)(bits[at / 8] >> at % 8 & 1) << row % 64;
    return STATUS_OK;
}

Status arrow_read_column(Arena *arena, const ArrowColumn *column, ArrowSlice slice,
                         Vector *vector) {
    *vector = vector_null(column->type);
    if (column->layout == ARROW_NULLS || slice.count == 0) return STATUS_OK;
    *vector = (Vector){column->type};
    TRY(read_validity(arena, slice, vector));
    if (column->layout == ARROW_LISTS || column->layout == ARROW_FIXED_LISTS)
        return read_lists(arena, column, slice, vector);
    size_t first = (size_t)(slice.array->offset + slice.first), width = column->form.width;
    const char *slots = slice.array->buffers[1] ? slice.array->buffers[1] : "";
    slots += first * width;
    switch (column->layout) {
    case ARROW_BITS: return foreign_read_bits(arena, slots, first, slice.count, vector);
    case ARROW_INTEGERS:
        return foreign_read_integers(arena, column->form, slots, slice.count, vector);
    case ARROW_HALVES: return foreign_read_halves(arena, slots, slice.count, vector);
    case ARROW_FLOATS:
        return ALLOCATED(vector->values = arena_copy(arena, slots, slice.count * width));
    case ARROW_DURATIONS:
    case ARROW_INTERVALS: return read_intervals(arena, column, slots, slice.count, vector);
    case ARROW_DICTIONARY: return read_coded(arena, column, slice, slots, vector);
    default: return read_bytes(arena, column, slice, slots, vector);
    }
}
