// base/buffer.h: builds a run of bytes on the heap, and reads one back.
// Failure is sticky on both sides, so a caller writes or reads freely and checks once.
// Numbers are little-endian.
#pragma once

#include "base/arena.h"
#include "base/text.h"

// `(Buffer){.context = context}` is an empty buffer. Setting `size` lower truncates it.
typedef struct {
    Context *context;
    char *data;
    size_t size, capacity;
    bool has_failed;
} Buffer;

bool buffer_grow(Buffer *buffer, size_t extra);
void buffer_release(Buffer *buffer);

// Adds `size` bytes and returns them to be filled in, or NULL on failure.
static inline char *buffer_extend(Buffer *buffer, size_t size) {
    if (UNLIKELY(size >= buffer->capacity - buffer->size) && !buffer_grow(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    char *target = buffer_extend(buffer, size);
    if (target) copy_bytes(target, bytes, size);
}

static inline void buffer_append_byte(Buffer *buffer, char byte) {
    buffer_append(buffer, &byte, 1);
}
static inline void buffer_print(Buffer *buffer, const char *terminated) {
    buffer_append(buffer, terminated, strlen(terminated));
}
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_append_varint(Buffer *buffer, uint64_t number); // LEB128.
void buffer_append_counted(Buffer *buffer, Text text);      // A varint size, then the bytes.

static inline Status buffer_status(const Buffer *buffer) {
    return buffer->has_failed ? STATUS_FAILED : STATUS_OK;
}
static inline Text buffer_text(const Buffer *buffer) {
    return (Text){buffer->data ? buffer->data : "", buffer->size};
}
const char *buffer_terminated(Buffer *buffer); // Valid until the next change. "" after a failure.
// Copies the bytes and a terminator into the arena, and releases the buffer even on failure.
Status buffer_finish(Buffer *buffer, Arena *arena, Text *text);

// Reading past the end yields zeros and sets `has_failed`; the caller words the error.
typedef struct {
    const char *next, *end;
    bool has_failed;
} Reader;

static inline Reader reader_of(Text text) {
    return (Reader){text.data, text.data + text.size, false};
}
static inline size_t reader_remaining(const Reader *reader) {
    return (size_t)(reader->end - reader->next);
}
Text reader_take(Reader *reader, size_t size); // Empty on failure.
void reader_read(Reader *reader, void *target, size_t size);
uint8_t reader_byte(Reader *reader);
uint64_t reader_varint(Reader *reader);
Text reader_counted(Reader *reader);
