#include "base/buffer.h"

#include <stdio.h>

enum { FIRST_CAPACITY = 128 };

bool buffer_grow(Buffer *buffer, size_t extra) {
    if (buffer->has_failed) return false;
    size_t needed = buffer->size + MIN(extra, SIZE_MAX / 2) + 1; // One more for a terminator.
    size_t capacity = MAX(needed, MAX(buffer->capacity * 2, (size_t)FIRST_CAPACITY));
    char *data =
        memory_resize(buffer->context->memory, buffer->data, capacity, buffer->context->error);
    buffer->has_failed = data == NULL;
    if (!data) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_release(Buffer *buffer) {
    memory_free(buffer->data);
    *buffer = (Buffer){.context = buffer->context};
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *target = buffer_extend(buffer, size);
    if (!target) return;
    va_start(arguments, format);
    (void)vsnprintf(target, size + 1, format, arguments);
    va_end(arguments);
}

void buffer_append_varint(Buffer *buffer, uint64_t number) {
    for (; number >= 0x80; number >>= 7) buffer_append_byte(buffer, (char)(number | 0x80));
    buffer_append_byte(buffer, (char)number);
}

void buffer_append_counted(Buffer *buffer, Text text) {
    buffer_append_varint(buffer, text.size);
    buffer_append(buffer, text.data, text.size);
}

const char *buffer_terminated(Buffer *buffer) {
    if (!buffer->data || buffer->has_failed) return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

Status buffer_finish(Buffer *buffer, Arena *arena, Text *text) {
    text->size = buffer->size;
    text->data = buffer->has_failed ? NULL : arena_copy_text(arena, buffer->data, buffer->size);
    buffer_release(buffer);
    return ALLOCATED(text->data);
}

Text reader_take(Reader *reader, size_t size) {
    if (size > reader_remaining(reader)) {
        reader->has_failed = true;
        reader->next = reader->end;
        return (Text){"", 0};
    }
    reader->next += size;
    return (Text){reader->next - size, size};
}

void reader_read(Reader *reader, void *target, size_t size) {
    Text bytes = reader_take(reader, size);
    if (bytes.size < size) memset(target, 0, size);
    copy_bytes(target, bytes.data, bytes.size);
}

uint8_t reader_byte(Reader *reader) {
    Text byte = reader_take(reader, 1);
    return (uint8_t)byte.data[0];
}

uint64_t reader_varint(Reader *reader) {
    uint64_t number = 0;
    for (uint32_t shift = 0; shift < 64; shift += 7) {
        uint8_t byte = reader_byte(reader);
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return number;
    }
    reader->has_failed = true;
    return 0;
}

Text reader_counted(Reader *reader) { return reader_take(reader, reader_varint(reader)); }
