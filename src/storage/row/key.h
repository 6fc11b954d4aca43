// storage/row/key.h: index keys, as bytes whose order is the values' order.
// Integers take only the bytes that they need, whatever their width, so most keys fit inside a
// tree's entry. No value starts with KEY_AFTER_ALL, and none is a prefix of another.
#pragma once

#include "data/compare.h"

enum {
    KEY_NULL_FIRST = 0x01,
    KEY_LEAST_VALUE = 0x02,
    KEY_NULL_LAST = 0xFE,
    KEY_AFTER_ALL = 0xFF,
    KEY_SLACK = 32, // Always free past the end: room for a bound's or a row id's bytes.
};

// It must not move once it is initialized.
typedef struct {
    char *data;
    size_t size, capacity;
    char room[104];
} KeyBuffer;

static inline void key_initialize(KeyBuffer *key) {
    key->data = key->room;
    key->size = 0;
    key->capacity = sizeof key->room;
}
static inline void key_release(KeyBuffer *key) {
    if (key->data != key->room) memory_free(key->data);
}
static inline void keys_initialize(KeyBuffer *keys, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) key_initialize(&keys[i]);
}
static inline void keys_release(KeyBuffer *keys, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) key_release(&keys[i]);
}
static inline Text key_text(const KeyBuffer *key) { return (Text){key->data, key->size}; }
static inline void key_append_byte(KeyBuffer *key, uint8_t byte) {
    key->data[key->size++] = (char)byte;
}

Status key_assign(KeyBuffer *key, Context *context, Text bytes);
Status key_append(KeyBuffer *key, Context *context, const Vector *vector, Row row,
                  Direction direction);
// Appends a row's value to each of the keys.
Status keys_append(KeyBuffer *keys, uint32_t count, Context *context, const Vector *vector,
                   const Row *rows, Direction direction);

// Whether a key holds the value exactly. Those of 0.0 and -0.0, for example, are the same.
bool key_is_decodable(Type type);
// Reads the value at the front of `*bytes` into a flat vector of `count` rows, and moves past it.
// It borrows nothing. Malformed bytes give some value of the type. 8 more must be readable.
Status key_decode(Arena *arena, Text *bytes, Direction direction, Vector *vector, uint32_t count,
                  Row row);
