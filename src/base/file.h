// base/file.h: the one door to files, so that tests can fail, tear or drop any write, and a
// server can confine what SQL touches. Errors name the file. Reads and writes are positional and
// may come from any thread.
#pragma once

#include "base/list.h"

typedef struct FileSystem FileSystem;

// An implementation embeds this first in its own struct.
typedef struct File {
    const FileSystem *system;
    const char *path;
} File;

typedef enum {
    FILE_READ,      // It must exist.
    FILE_UPDATE,    // Read and write. Created if missing.
    FILE_REPLACE,   // Read and write. Created, or emptied.
    FILE_TEMPORARY, // The path is a directory. The file has no name, and goes when it is closed.
} FileMode;

typedef enum { PATH_MISSING, PATH_FILE, PATH_DIRECTORY, PATH_STREAM } PathKind;

struct FileSystem {
    Status (*open)(const FileSystem *, Context *, const char *path, FileMode mode, File **file);
    Status (*inspect)(const FileSystem *, Context *, const char *path, PathKind *kind);
    // The names in a directory, sorted, without "." and "..".
    Status (*list)(const FileSystem *, Arena *, const char *path, NameList *names);
    // Succeeds if the directory exists.
    Status (*make_directory)(const FileSystem *, Context *, const char *path);
    Status (*sync_directory)(const FileSystem *, Context *, const char *path);
    Status (*rename)(const FileSystem *, Context *, const char *from, const char *to);
    Status (*remove)(const FileSystem *, Context *, const char *path);

    // Reads fewer than `size` bytes only at the end of the file. A PATH_STREAM, such as a pipe,
    // ignores the offset of reads and writes.
    Status (*read)(File *, Context *, uint64_t offset, void *data, size_t size, size_t *read_size);
    Status (*write)(File *, Context *, uint64_t offset, const void *data, size_t size);
    Status (*size)(File *, Context *, uint64_t *size);
    Status (*truncate)(File *, Context *, uint64_t size);
    Status (*sync)(File *, Context *);
    // Takes an exclusive lock that lasts until the file is closed, or fails with 55006.
    Status (*lock)(File *, Context *);
    void (*close)(File *);
};

extern const FileSystem posix_file_system;

// Fails with XX001 if the file ends first.
Status file_read_exactly(File *file, Context *context, uint64_t offset, void *data, size_t size);

static inline Status file_write(File *file, Context *context, uint64_t offset, const void *data,
                                size_t size) {
    return file->system->write(file, context, offset, data, size);
}

static inline void file_close(File *file) {
    if (file) file->system->close(file);
}
