// Bytes that are appended once and read at any offset: in memory, and then in a temporary file.
#include <stdlib.h>

#include "format/files/input.h"

enum { SPOOL_MEMORY_SIZE = 16 * 1024 * 1024, SPOOL_MEMORY_SHARE = 16 };

struct Spool {
    Buffer head;
    File *rest;
    uint64_t size;
};

static void release_spool(void *resource) {
    Spool *spool = resource;
    buffer_release(&spool->head);
    file_close(spool->rest);
}

Status spool_create(Arena *arena, Spool **spool) {
    TRY(ARENA_NEW(arena, *spool, 1));
    return arena_defer(arena, release_spool, *spool);
}

uint64_t spool_size(const Spool *spool) { return spool->size; }

Status spool_append(Spool *spool, Context *context, const void *data, size_t size) {
    size_t room =
        MIN((size_t)SPOOL_MEMORY_SIZE, memory_limit(context->memory) / SPOOL_MEMORY_SHARE);
    if (!spool->rest && spool->size + size < room) {
        spool->head.context = context;
        buffer_append(&spool->head, data, size);
        TRY(buffer_status(&spool->head));
    } else {
        // SQL does not name this file, so the access policy does not apply to it.
        const char *directory = getenv("TMPDIR");
        if (!spool->rest) {
            TRY(posix_file_system.open(&posix_file_system, context,
                                       directory && *directory ? directory : "/tmp", FILE_TEMPORARY,
                                       &spool->rest));
        }
        TRY(file_write(spool->rest, context, spool->size - spool->head.size, data, size));
    }
    spool->size += size;
    return STATUS_OK;
}

Status spool_read(const Spool *spool, Context *context, uint64_t offset, void *data, size_t size) {
    size_t head_size = offset < spool->head.size ? MIN(size, spool->head.size - offset) : 0;
    if (head_size > 0) memcpy(data, spool->head.data + offset, head_size);
    if (head_size == size) return STATUS_OK;
    return file_read_exactly(spool->rest, context, offset + head_size - spool->head.size,
                             (char *)data + head_size, size - head_size);
}
