#include "format/files/output.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    FilterStep *step;
    void *state;
    char *block;
} Stage;

struct Output {
    const FileSystem *files;
    Memory *memory;
    File *file;
    const char *path;
    const char *draft_path; // NULL when the file is written in place, and once it is finished.
    uint64_t size;
    Stage stages[2];
    uint32_t stage_count;
};

static void release_output(void *resource) {
    Output *output = resource;
    Error ignored;
    Context context = {.memory = output->memory, .error = &ignored, .files = output->files};
    file_close(output->file);
    if (output->draft_path) output->files->remove(output->files, &context, output->draft_path);
}

static Status choose_draft_path(Arena *arena, Output *output) {
    const char *path = output->path;
    PathKind kind;
    TRY(output->files->inspect(output->files, arena->context, path, &kind));
    if (kind == PATH_DIRECTORY) {
        return error_set(arena_error(arena), SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is a directory",
                         path);
    }
    // /dev/stdout can lead to a plain file, which must not be replaced.
    if (kind == PATH_STREAM || strncmp(path, "/dev/std", strlen("/dev/std")) == 0 ||
        strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0)
        return STATUS_OK;
    const char *slash = strrchr(path, '/');
    output->draft_path =
        arena_format(arena, "%.*s.freshet-%d-%" PRIx64 ".part", slash ? (int)(slash + 1 - path) : 0,
                     path, (int)gettid(), (uint64_t)clock_monotonic_microseconds());
    return ALLOCATED(output->draft_path);
}

static Status open_file(Context *context, Output *output) {
    const char *path = output->draft_path ? output->draft_path : output->path;
    if (output->files->open(output->files, context, path, FILE_REPLACE, &output->file) == STATUS_OK)
        return STATUS_OK;
    Error cause = *context->error;
    const char *reason = strrchr(cause.message, ':');
    if (!reason) return STATUS_FAILED;
    return error_set(context->error, cause.state, "could not open file \"%s\" for writing%s",
                     output->path, reason);
}

Status output_open(Arena *arena, const char *path, const char *encoding, StreamCodec codec,
                   Output **result) {
    Output *output;
    TRY(ARENA_NEW(arena, output, 1));
    *output =
        (Output){.files = arena->context->files, .memory = arena->context->memory, .path = path};
    if (!encoding_is_utf8(encoding)) {
        Stage *stage = &output->stages[output->stage_count++];
        TRY(encoding_open_writer(arena, encoding, &stage->step, &stage->state));
    }
    if (codec != STREAM_PLAIN) {
        Stage *stage = &output->stages[output->stage_count++];
        TRY(stream_open_encoder(arena, codec, &stage->step, &stage->state));
    }
    for (uint32_t i = 0; i < output->stage_count; i++)
        TRY(ARENA_TAKE(arena, output->stages[i].block, WINDOW_SIZE));
    TRY(choose_draft_path(arena, output));
    TRY(arena_defer(arena, release_output, output));
    *result = output;
    return open_file(arena->context, output);
}

static Status pass_on(Output *output, Context *context, uint32_t level, Text bytes, bool is_last) {
    if (level == output->stage_count) {
        output->size += bytes.size;
        return file_write(output->file, context, output->size - bytes.size, bytes.data, bytes.size);
    }
    const Stage *stage = &output->stages[level];
    Room target;
    do {
        target = (Room){stage->block, WINDOW_SIZE};
        TRY(stage->step(stage->state, context->error, &bytes, is_last, &target));
        Text filled = {stage->block, WINDOW_SIZE - target.size};
        TRY(pass_on(output, context, level + 1, filled, false));
    } while (bytes.size > 0 || (is_last && target.size < WINDOW_SIZE));
    return is_last ? pass_on(output, context, level + 1, bytes, true) : STATUS_OK;
}

Status output_write(Output *output, Context *context, Text bytes) {
    return pass_on(output, context, 0, bytes, false);
}

Status output_finish(Output *output, Context *context) {
    TRY(pass_on(output, context, 0, text_of(""), true));
    file_close(output->file);
    output->file = NULL;
    if (output->draft_path)
        TRY(output->files->rename(output->files, context, output->draft_path, output->path));
    output->draft_path = NULL;
    return STATUS_OK;
}
