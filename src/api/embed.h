// api/embed.h: opens a database on parts that the caller supplies. Tests use it to fail
// allocations, tear writes and move the clock.
#pragma once

#include "base/file.h"
#include "freshet.h"

// Any of these may be NULL for the usual one. They must outlast the database.
typedef struct {
    Memory *memory; // Its limit is left alone unless the options set memory_limit.
    const FileSystem *files;
    int64_t (*read_clock)(void *clock); // Microseconds since 1970.
    void *clock;
} Embedding;

FreshetResult database_open_embedded(const Embedding *embedding, const char *path,
                                     const char *const *options, FreshetDatabase **database,
                                     const FreshetError **error);
