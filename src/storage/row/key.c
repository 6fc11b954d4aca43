// An integer's first byte is the value if that is small, and else says its sign and length.
// A string ends with a zero, and its own zeros and ones are escaped.
#include "storage/row/key.h"

#include "storage/tree/node.h"

enum {
    INTEGER_ZERO = KEY_LEAST_VALUE + 16,
    INTEGER_LARGE = KEY_NULL_LAST - 17, // Plus the length.
    SMALL_COUNT = INTEGER_LARGE + 1 - INTEGER_ZERO,
    LONGEST_INTEGER = 1 + sizeof(Int128),
    OTHER_VALUE = 0x80,
    ESCAPE = 1,
};

static NEVER_INLINE Status grow(KeyBuffer *key, Context *context, size_t capacity) {
    char *data = memory_allocate(context->memory, capacity, context->error);
    TRY(ALLOCATED(data));
    memcpy(data, key->data, key->size);
    key_release(key);
    key->data = data;
    key->capacity = capacity;
    return STATUS_OK;
}

static inline Status reserve(KeyBuffer *key, Context *context, size_t extra) {
    size_t needed = key->size + extra + KEY_SLACK;
    return LIKELY(needed <= key->capacity) ? STATUS_OK : grow(key, context, needed + needed / 4);
}

Status key_assign(KeyBuffer *key, Context *context, Text bytes) {
    key->size = 0;
    TRY(reserve(key, context, bytes.size));
    copy_bytes(key->data, bytes.data, bytes.size);
    key->size = bytes.size;
    return STATUS_OK;
}

static inline uint32_t significant_bytes(uint64_t magnitude) {
    return (uint32_t)(71 - __builtin_clzll(magnitude | 1)) / 8;
}

static inline void append_integer(KeyBuffer *key, int64_t number) {
    char *target = key->data + key->size;
    if ((uint64_t)number < SMALL_COUNT) {
        key->size++;
        *target = (char)(INTEGER_ZERO + number);
        return;
    }
    uint32_t size = significant_bytes((uint64_t)(number < 0 ? ~number : number));
    key->size += 1 + size;
    *target = (char)(number < 0 ? INTEGER_ZERO - size : INTEGER_LARGE + size);
    store_big_endian(target + 1, (uint64_t)number << (64 - 8 * size));
}

static void append_wide_integer(KeyBuffer *key, Int128 number) {
    if (number == (int64_t)number) {
        append_integer(key, (int64_t)number);
        return;
    }
    uint64_t high = (uint64_t)((number < 0 ? ~number : number) >> 64);
    uint32_t size = high ? 8 + significant_bytes(high) : 8;
    key_append_byte(key, (uint8_t)(number < 0 ? INTEGER_ZERO - size : INTEGER_LARGE + size));
    while (size-- > 0) key_append_byte(key, (uint8_t)(number >> (8 * size)));
}

static Status append_string(KeyBuffer *key, Context *context, Text text) {
    size_t escapes = 0;
    for (size_t i = 0; i < text.size; i++) escapes += (uint8_t)text.data[i] <= ESCAPE;
    TRY(reserve(key, context, text.size + escapes + 2));
    key_append_byte(key, OTHER_VALUE);
    if (escapes == 0) {
        memcpy(key->data + key->size, text.data, text.size);
        key->size += text.size;
    }
    for (size_t i = 0; escapes > 0 && i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte <= ESCAPE) key_append_byte(key, ESCAPE);
        key_append_byte(key, byte + (byte <= ESCAPE));
    }
    key_append_byte(key, 0);
    return STATUS_OK;
}

static Status append_sort_key(KeyBuffer *key, Context *context, const Vector *vector, Row row) {
    Buffer sorted = {.context = context};
    Value value = vector_get(vector, row);
    buffer_append_byte(&sorted, (char)OTHER_VALUE);
    sort_key_append(&sorted, vector->type, &value, (Direction){0});
    Status status = buffer_status(&sorted);
    if (status == STATUS_OK) status = reserve(key, context, sorted.size);
    if (status == STATUS_OK) {
        memcpy(key->data + key->size, sorted.data, sorted.size);
        key->size += sorted.size;
    }
    buffer_release(&sorted);
    return status;
}

static ALWAYS_INLINE Status append_value(KeyBuffer *key, Context *context, const Vector *vector,
                                         Row row, Direction direction, Physical physical) {
    TRY(reserve(key, context, LONGEST_INTEGER));
    Row slot = vector_slot(vector, row);
    if (!validity_get(vector->validity, slot)) {
        key_append_byte(key, direction.nulls_first ? KEY_NULL_FIRST : KEY_NULL_LAST);
        return STATUS_OK;
    }
    size_t start = key->size;
    const void *values = vector->values;
    switch (physical) {
    case PHYSICAL_INT8: append_integer(key, ((const int8_t *)values)[slot]); break;
    case PHYSICAL_INT16: append_integer(key, ((const int16_t *)values)[slot]); break;
    case PHYSICAL_INT32: append_integer(key, ((const int32_t *)values)[slot]); break;
    case PHYSICAL_INT64: append_integer(key, ((const int64_t *)values)[slot]); break;
    case PHYSICAL_INT128: append_wide_integer(key, ((const Int128 *)values)[slot]); break;
    default:
        TRY(key_is_decodable(vector->type)
                ? append_string(key, context, string_text((const String *)values + slot))
                : append_sort_key(key, context, vector, row));
    }
    for (size_t i = start; direction.is_descending && i < key->size; i++)
        key->data[i] ^= (char)0xFF;
    return STATUS_OK;
}

Status key_append(KeyBuffer *key, Context *context, const Vector *vector, Row row,
                  Direction direction) {
    return append_value(key, context, vector, row, direction, type_physical(vector->type));
}

Status keys_append(KeyBuffer *keys, uint32_t count, Context *context, const Vector *vector,
                   const Row *rows, Direction direction) {
    Physical physical = type_physical(vector->type);
    for (uint32_t i = 0; i < count; i++) {
        TRY(append_value(&keys[i], context, vector, rows[i], direction, physical));
    }
    return STATUS_OK;
}

bool key_is_decodable(Type type) {
    Physical physical = type_physical(type);
    return physical <= PHYSICAL_INT128 ||
           (physical == PHYSICAL_STRING && type_orders_by_bytes(type));
}

static inline uint8_t take_byte(Text *bytes, uint8_t flip) {
    if (bytes->size == 0) return 0;
    bytes->size--;
    return (uint8_t)*bytes->data++ ^ flip;
}

static Int128 take_integer(Text *bytes, uint8_t first, uint8_t flip) {
    if (first >= INTEGER_ZERO && first <= INTEGER_LARGE) return first - INTEGER_ZERO;
    bool is_negative = first < INTEGER_ZERO;
    size_t size = (size_t)(is_negative ? INTEGER_ZERO - first : first - INTEGER_LARGE);
    if (!is_negative && size <= MIN(bytes->size, sizeof(uint64_t))) {
        uint64_t word = load_big_endian(bytes->data);
        *bytes = (Text){bytes->data + size, bytes->size - size};
        return (flip ? ~word : word) >> (64 - 8 * size);
    }
    UInt128 number = is_negative ? ~(UInt128)0 : 0;
    while (size-- > 0) number = number << 8 | take_byte(bytes, flip);
    return (Int128)number;
}

static Status take_string(Arena *arena, Text *bytes, uint8_t flip, String *string) {
    char *text = arena_take(arena, bytes->size);
    TRY(ALLOCATED(text));
    size_t size = 0;
    for (uint8_t byte; (byte = take_byte(bytes, flip)) != 0;) {
        text[size++] = (char)(byte == ESCAPE ? take_byte(bytes, flip) - 1 : byte);
    }
    *string = string_of(text, size);
    return STATUS_OK;
}

Status key_decode(Arena *arena, Text *bytes, Direction direction, Vector *vector, uint32_t count,
                  Row row) {
    uint8_t flip = direction.is_descending ? 0xFF : 0, first = take_byte(bytes, flip);
    Physical physical = type_physical(vector->type);
    bool is_null = first == KEY_NULL_FIRST || first == KEY_NULL_LAST;
    if (physical == PHYSICAL_STRING && !is_null) {
        return take_string(arena, bytes, flip, (String *)vector->values + row);
    }
    Int128 number = is_null ? 0 : take_integer(bytes, first, flip);
    switch (physical) {
    case PHYSICAL_INT8: ((uint8_t *)vector->values)[row] = number != 0; break;
    case PHYSICAL_INT16: ((int16_t *)vector->values)[row] = (int16_t)number; break;
    case PHYSICAL_INT32: ((int32_t *)vector->values)[row] = (int32_t)number; break;
    case PHYSICAL_INT64: ((int64_t *)vector->values)[row] = (int64_t)number; break;
    default: ((Int128 *)vector->values)[row] = number; break;
    }
    return is_null ? vector_set_null(arena, vector, count, row) : STATUS_OK;
}
