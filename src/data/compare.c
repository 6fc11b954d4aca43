#include "data/compare.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "data/array.h"
#include "data/json.h"
#include "data/rank.h"

static const uint64_t null_hash = UINT64_C(0xA0761D6478BD642F);

static const Direction element_direction = {0};

static int compare_arrays(Type type, const String *a, const String *b) {
    Array left = array_open(type, a), right = array_open(type, b);
    for (uint32_t i = 0; i < left.count && i < right.count; i++) {
        Value first = array_get(&left, i), second = array_get(&right, i);
        int order = value_compare(left.element, &first, &second, element_direction);
        if (order != 0) return order;
    }
    return (left.count > right.count) - (left.count < right.count);
}

static int compare_structures(Type type, const String *a, const String *b) {
    if (string_equal(a, b)) return 0;
    return type.kind == TYPE_ARRAY ? compare_arrays(type, a, b)
                                   : jsonb_compare(string_text(a), string_text(b));
}

int data_compare(Type type, const void *a, const void *b) {
    Physical physical = type_physical(type);
    if (UNLIKELY(!type_orders_by_bytes(type))) return compare_structures(type, a, b);
    if (physical == PHYSICAL_STRING) return string_compare(a, b);
    Int128 left = data_rank(physical, a), right = data_rank(physical, b);
    return (left > right) - (left < right);
}

int value_compare(Type type, const Value *a, const Value *b, Direction direction) {
    if (a->is_null || b->is_null)
        return (a->is_null - b->is_null) * (direction.nulls_first ? -1 : 1);
    return direction.is_descending ? data_compare(type, b, a) : data_compare(type, a, b);
}

bool value_same(Type type, const Value *a, const Value *b) {
    if (a->is_null || b->is_null) return a->is_null == b->is_null;
    if (type_is_string(type)) return string_equal(&a->string, &b->string);
    return memcmp(a, b, type_width(type)) == 0;
}

uint64_t hash_bytes(const void *data, size_t size) { return XXH3_64bits(data, size); }

static inline uint64_t hash_string(const String *string) {
    if (!string_is_inline(string)) return hash_bytes(string->pointer, string->size);
    uint64_t words[2];
    memcpy(words, string, sizeof words);
    return hash_integer(words[0] ^ hash_integer(words[1]));
}

static ALWAYS_INLINE uint64_t hash_physical(Physical physical, const void *data) {
    if (physical == PHYSICAL_STRING) return hash_string(data);
    Int128 rank = data_rank(physical, data);
    // Zero whenever the value fits 64 bits.
    uint64_t excess = (uint64_t)(rank >> 64) - (uint64_t)((int64_t)rank >> 63);
    return hash_integer((uint64_t)rank + excess * UINT64_C(0xE7037ED1A0B428DB));
}

// Leaves out the zeros that end a fraction, and then its point. Doing so in strings too is
// harmless.
static uint64_t hash_jsonb(Text text) {
    uint64_t hash = 0, kept = 0;
    bool is_in_fraction = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (is_in_fraction && !ascii_is_digit(c)) hash = kept;
        is_in_fraction = c == '.' || (is_in_fraction && ascii_is_digit(c));
        hash = hash_combine(hash, (uint8_t)c);
        if (!is_in_fraction || c > '0') kept = hash;
    }
    return hash_integer(kept);
}

static uint64_t hash_elements(Array array) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < array.count; i++) {
        Value element = array_get(&array, i);
        hash = hash_combine(hash, element.is_null ? null_hash : data_hash(array.element, &element));
    }
    return hash_integer(hash);
}

uint64_t data_hash(Type type, const void *data) {
    if (type.kind == TYPE_JSONB) return hash_jsonb(string_text(data));
    if (type.kind == TYPE_ARRAY) return hash_elements(array_open(type, data));
    return hash_physical(type_physical(type), data);
}

static ALWAYS_INLINE void hash_rows(Physical physical, bool combines, const Vector *vector,
                                    uint32_t count, uint64_t *restrict hashes) {
    const char *values = vector->values;
    size_t width = physical_width(physical);
    if (vector->shape == VECTOR_FLAT && !vector->validity) {
        for (size_t row = 0; row < count; row++) {
            uint64_t hash = hash_physical(physical, values + row * width);
            hashes[row] = combines ? hash_combine(hashes[row], hash) : hash;
        }
        return;
    }
    const Row *slots = vector->shape == VECTOR_FLAT ? NULL : vector->slots;
    const uint64_t *validity = vector->validity;
    for (size_t row = 0; row < count; row++) {
        size_t slot = slots ? slots[row] : row;
        uint64_t hash = validity_get(validity, slot)
                            ? hash_physical(physical, values + slot * width)
                            : null_hash;
        hashes[row] = combines ? hash_combine(hashes[row], hash) : hash;
    }
}

static ALWAYS_INLINE void hash_vector(bool combines, const Vector *vector, uint32_t count,
                                      uint64_t *hashes) {
    if (vector->shape == VECTOR_CONSTANT || !type_orders_by_bytes(vector->type)) {
        uint64_t hash = 0;
        for (Row row = 0; row < count; row++) {
            if (row == 0 || vector->shape != VECTOR_CONSTANT)
                hash = vector_is_null(vector, row)
                           ? null_hash
                           : data_hash(vector->type, vector_at(vector, row));
            hashes[row] = combines ? hash_combine(hashes[row], hash) : hash;
        }
        return;
    }
    Physical physical = type_physical(vector->type);
    switch (physical) {
    case PHYSICAL_INT32: hash_rows(PHYSICAL_INT32, combines, vector, count, hashes); break;
    case PHYSICAL_INT64: hash_rows(PHYSICAL_INT64, combines, vector, count, hashes); break;
    case PHYSICAL_STRING: hash_rows(PHYSICAL_STRING, combines, vector, count, hashes); break;
    default: hash_rows(physical, combines, vector, count, hashes); break;
    }
}

void vector_hash(const Vector *vector, uint32_t count, uint64_t *hashes) {
    hash_vector(false, vector, count, hashes);
}

void vector_hash_combine(const Vector *vector, uint32_t count, uint64_t *hashes) {
    hash_vector(true, vector, count, hashes);
}

// A zero byte is followed by 0xFF, so that the terminator of two zeros sorts before any more text.
static void append_escaped(Buffer *key, Text text) {
    for (const char *zero; (zero = memchr(text.data, 0, text.size));) {
        size_t size = (size_t)(zero - text.data) + 1;
        buffer_append(key, text.data, size);
        buffer_append_byte(key, (char)0xFF);
        text = (Text){text.data + size, text.size - size};
    }
    buffer_append(key, text.data, text.size);
    buffer_append(key, "\0", 2);
}

static void append_rank(Buffer *key, Physical physical, const Value *value) {
    size_t width = physical == PHYSICAL_FLOAT ? sizeof(double) : physical_width(physical);
    UInt128 bits = (UInt128)data_rank(physical, value) ^ (UInt128)1 << (width * 8 - 1);
    char *target = buffer_extend(key, width);
    for (size_t i = 0; target && i < width; i++) target[i] = (char)(bits >> (width - 1 - i) * 8);
}

static void append_elements(Buffer *key, Array array) {
    for (uint32_t i = 0; i < array.count; i++) {
        Value element = array_get(&array, i);
        sort_key_append(key, array.element, &element, element_direction);
    }
    buffer_append_byte(key, 0);
}

void sort_key_append(Buffer *key, Type type, const Value *value, Direction direction) {
    buffer_append_byte(key, (char)(!value->is_null ? 1 : direction.nulls_first ? 0 : 2));
    if (value->is_null) return;
    size_t start = key->size;
    if (type.kind == TYPE_ARRAY) {
        append_elements(key, array_open(type, &value->string));
    } else if (type.kind == TYPE_JSONB) {
        jsonb_append_sort_key(key, string_text(&value->string));
    } else if (type_is_string(type)) {
        append_escaped(key, string_text(&value->string));
    } else {
        append_rank(key, type_physical(type), value);
    }
    if (!direction.is_descending) return;
    for (size_t i = start; i < key->size; i++) key->data[i] = (char)~key->data[i];
}
