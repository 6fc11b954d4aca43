#include "format/files/input.h"

#include <inttypes.h>

typedef struct {
    File *file;
    uint64_t offset;
} Pipe;

static Status read_pipe(void *owner, Context *context, void *data, size_t capacity, size_t *size) {
    Pipe *pipe = owner;
    TRY(pipe->file->system->read(pipe->file, context, pipe->offset, data, capacity, size));
    pipe->offset += *size;
    return STATUS_OK;
}

static Status drain(Context *context, Spool *spool, CopyStream stream, char *block) {
    for (;;) {
        size_t size;
        TRY(context_check_interrupt(context));
        TRY(stream.read(stream.owner, context, block, WINDOW_SIZE, &size));
        if (size == 0) return STATUS_OK;
        TRY(spool_append(spool, context, block, size));
    }
}

Status input_receive(Arena *arena, Spool *spool, CopyStream stream, const char *label,
                     Input *input) {
    *input = (Input){.label = label, .spool = spool, .base = spool_size(spool)};
    ArenaMark mark = arena_mark(arena);
    char *block;
    TRY(ARENA_TAKE(arena, block, WINDOW_SIZE));
    TRY(drain(arena->context, spool, stream, block));
    arena_rewind(arena, mark);
    input->size = spool_size(spool) - input->base;
    return input_decompress(arena, spool, input);
}

Status input_open(Arena *arena, Spool *spool, const char *path, Input *input) {
    Context *context = arena->context;
    *input = (Input){.label = arena_format(arena, "file \"%s\"", path)};
    TRY(ALLOCATED(input->label));
    PathKind kind;
    TRY(context->files->inspect(context->files, context, path, &kind));
    if (kind == PATH_DIRECTORY)
        return error_set(context->error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is a directory", path);
    Pipe pipe = {0};
    TRY(context->files->open(context->files, context, path, FILE_READ, &pipe.file));
    Status status =
        kind == PATH_STREAM
            ? input_receive(arena, spool, (CopyStream){read_pipe, &pipe}, input->label, input)
            : pipe.file->system->size(pipe.file, context, &input->size);
    file_close(pipe.file);
    input->path = path;
    TRY(status);
    return kind == PATH_STREAM ? STATUS_OK : input_decompress(arena, spool, input);
}

Status input_read(const Input *input, Context *context, uint64_t offset, void *data, size_t size) {
    if (size == 0) return STATUS_OK;
    if (input->spool) return spool_read(input->spool, context, input->base + offset, data, size);
    File *file;
    size_t read_size;
    TRY(context->files->open(context->files, context, input->path, FILE_READ, &file));
    Status status = file->system->read(file, context, input->base + offset, data, size, &read_size);
    file_close(file);
    if (status != STATUS_OK || read_size == size) return status;
    return error_set(context->error, SQLSTATE_IO_ERROR, "%s changed while it was being read",
                     input->label);
}

Status input_peek(const Input *input, Arena *arena, uint64_t offset, size_t limit, Text *bytes) {
    size_t size = offset < input->size ? MIN(limit, input->size - offset) : 0;
    char *data;
    TRY(ARENA_TAKE(arena, data, size + 1));
    data[size] = '\0';
    *bytes = (Text){data, size};
    return input_read(input, arena->context, offset, data, size);
}

Status input_find_line(const Input *input, Context *context, uint64_t offset, uint64_t *line) {
    char block[16 * 1024];
    block[0] = '\0';
    *line = 1;
    for (uint64_t done = 0; done < offset;) {
        size_t size = MIN(sizeof block - 1, offset - done);
        TRY(context_check_interrupt(context));
        TRY(input_read(input, context, done, block + 1, size));
        uint32_t count = 0;
        for (size_t i = 1; i <= size; i++)
            count += (block[i] == '\r') | ((block[i] == '\n') & (block[i - 1] != '\r'));
        *line += count;
        block[0] = block[size];
        done += size;
    }
    return STATUS_OK;
}

Status input_locate_error(const Input *input, Context *context, uint64_t offset,
                          const char *column) {
    uint64_t line;
    TRY(input_find_line(input, context, MIN(offset, input->size), &line));
    if (!column) return error_prefix(context->error, "%s, line %" PRIu64 ": ", input->label, line);
    return error_prefix(context->error, "%s, line %" PRIu64 ", column \"%s\": ", input->label, line,
                        column);
}

static Status filter_window(Window *window, Spool *spool, FilterStep *step, void *state,
                            char *block, size_t *used) {
    Context *context = window->bytes.context;
    Text source = buffer_text(&window->bytes);
    bool is_last = window->offset + source.size == window->input->size;
    for (bool has_moved = true; has_moved;) {
        Room target = {block, WINDOW_SIZE};
        size_t size_before = source.size;
        TRY(context_check_interrupt(context));
        if (step(state, context->error, &source, is_last, &target) != STATUS_OK)
            return error_prefix(context->error, "%s: ", window->input->label);
        TRY(spool_append(spool, context, block, WINDOW_SIZE - target.size));
        has_moved = source.size < size_before || target.size < WINDOW_SIZE;
    }
    *used = window->bytes.size - source.size;
    return STATUS_OK;
}

Status input_filter(Arena *arena, Spool *spool, FilterStep *step, void *state, Input *input) {
    ArenaMark mark = arena_mark(arena);
    uint64_t base = spool_size(spool);
    Window *window;
    char *block;
    TRY(window_open(arena, input, 0, &window));
    TRY(ARENA_TAKE(arena, block, WINDOW_SIZE));
    for (size_t used = 0; window->offset + window->bytes.size < input->size;) {
        TRY(window_advance(window, arena->context, used, input->size));
        TRY(filter_window(window, spool, step, state, block, &used));
    }
    arena_rewind(arena, mark);
    *input = (Input){input->label, input->path, spool, base, spool_size(spool) - base};
    return STATUS_OK;
}
