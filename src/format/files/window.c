// Reads an input a window at a time.
#include "data/utf8.h"
#include "format/files/input.h"
#include "format/foreign.h"

static void release_window(void *window) { buffer_release(&((Window *)window)->bytes); }

Status window_open(Arena *arena, const Input *input, uint64_t offset, Window **window) {
    TRY(ARENA_NEW(arena, *window, 1));
    **window = (Window){.input = input, .offset = offset, .size_limit = RECORD_MAX_SIZE};
    return arena_defer(arena, release_window, *window);
}

Status window_locate_error(const Window *window, Context *context, size_t at, const char *column) {
    if (window->size_limit < RECORD_MAX_SIZE) return STATUS_FAILED;
    return input_locate_error(window->input, context, window->offset + at, column);
}

Status window_advance(Window *window, Context *context, size_t used, uint64_t end) {
    Buffer *bytes = &window->bytes;
    bytes->context = context;
    TRY(context_check_interrupt(context));
    if (used > 0) memmove(bytes->data, bytes->data + used, bytes->size - used);
    bytes->size -= used;
    window->offset += used;
    if (bytes->size >= window->size_limit) {
        (void)error_set(context->error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                        "a record is longer than %zu bytes", window->size_limit);
        return window_locate_error(window, context, 0, NULL);
    }
    uint64_t from = window->offset + bytes->size;
    size_t wanted = bytes->size < WINDOW_SIZE / 2 ? WINDOW_SIZE - 1 - bytes->size : bytes->size;
    size_t size = MIN(wanted, end - from);
    char *target = buffer_extend(bytes, size);
    TRY(ALLOCATED(target));
    target[size] = '\0';
    return input_read(window->input, context, from, target, size);
}

Status window_check_utf8(const Window *window, Context *context, size_t size) {
    Text text = {window->bytes.data, size};
    if (foreign_is_plain_ascii(text) || utf8_check(context->error, text) == STATUS_OK)
        return STATUS_OK;
    size_t valid_size = text_valid_utf8_prefix(text);
    if (text.data[valid_size] == '\0')
        (void)error_hint(context->error, "Text cannot hold a zero byte.");
    else
        (void)error_hint(context->error, "Name the encoding with the option \"encoding\".");
    return window_locate_error(window, context, valid_size, NULL);
}
