// A file system that reaches only what lies under some directories.
// SQL cannot make symbolic links, so a path stays what it was when it was checked, unless another
// process of the same machine changes the allowed directories.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "api/session/connection.h"

typedef struct Confinement {
    FileSystem system;
    const FileSystem *inner;
    char directories[]; // Resolved and terminated, one after another, then an empty one.
} Confinement;

// Resolves the longest prefix that exists. What follows it may only name things yet to be made.
static bool resolve(const char *path, char resolved[PATH_MAX]) {
    char prefix[PATH_MAX];
    size_t size = strlen(path);
    if (size >= sizeof prefix) return false;
    memcpy(prefix, path, size + 1);
    struct stat link;
    while (!realpath(size ? prefix : ".", resolved)) {
        // What exists but does not resolve is a dangling link, through which a file could be made.
        if (errno != ENOENT || size == 0 || lstat(prefix, &link) == 0) return false;
        const char *slash = strrchr(prefix, '/');
        if (name_equal(slash ? slash + 1 : prefix, "..")) return false;
        size = slash ? MAX((size_t)(slash - prefix), (size_t)1) : 0;
        prefix[size] = '\0';
    }
    const char *rest = path + size + strspn(path + size, "/");
    size_t used = strlen(resolved);
    return !*rest ||
           (size_t)snprintf(resolved + used, PATH_MAX - used, "/%s", rest) < PATH_MAX - used;
}

static bool lies_under(const char *path, const char *directory) {
    size_t size = strlen(directory);
    return strncmp(path, directory, size) == 0 &&
           (size == 1 || path[size] == '/' || path[size] == '\0');
}

static Status check(const FileSystem *system, Context *context, const char *path) {
    const Confinement *confinement = (const Confinement *)system;
    char resolved[PATH_MAX];
    if (*confinement->directories && resolve(path, resolved)) {
        for (const char *each = confinement->directories; *each; each += strlen(each) + 1) {
            if (lies_under(resolved, each)) return STATUS_OK;
        }
    }
    error_set(context->error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for file \"%s\"",
              path);
    return error_hint(context->error, "This connection may only use files under the directories "
                                      "that were allowed to it, as by --allow-dir.");
}

static const FileSystem *inner(const FileSystem *system) {
    return ((const Confinement *)system)->inner;
}

static Status confined_open(const FileSystem *system, Context *context, const char *path,
                            FileMode mode, File **file) {
    TRY(check(system, context, path));
    return inner(system)->open(inner(system), context, path, mode, file);
}

static Status confined_inspect(const FileSystem *system, Context *context, const char *path,
                               PathKind *kind) {
    TRY(check(system, context, path));
    return inner(system)->inspect(inner(system), context, path, kind);
}

static Status confined_list(const FileSystem *system, Arena *arena, const char *path,
                            NameList *names) {
    TRY(check(system, arena->context, path));
    return inner(system)->list(inner(system), arena, path, names);
}

static Status confined_make_directory(const FileSystem *system, Context *context,
                                      const char *path) {
    TRY(check(system, context, path));
    return inner(system)->make_directory(inner(system), context, path);
}

static Status confined_sync_directory(const FileSystem *system, Context *context,
                                      const char *path) {
    TRY(check(system, context, path));
    return inner(system)->sync_directory(inner(system), context, path);
}

static Status confined_rename(const FileSystem *system, Context *context, const char *from,
                              const char *to) {
    TRY(check(system, context, from));
    TRY(check(system, context, to));
    return inner(system)->rename(inner(system), context, from, to);
}

static Status confined_remove(const FileSystem *system, Context *context, const char *path) {
    TRY(check(system, context, path));
    return inner(system)->remove(inner(system), context, path);
}

static Status resolve_directories(Error *error, const char *const *directories, Buffer *resolved) {
    for (; directories && *directories; directories++) {
        char path[PATH_MAX];
        struct stat status;
        if (!realpath(*directories, path) || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
            return error_set(error, SQLSTATE_UNDEFINED_FILE, "\"%s\" is not a directory",
                             *directories);
        buffer_append(resolved, path, strlen(path) + 1);
    }
    buffer_append_byte(resolved, '\0');
    return buffer_status(resolved);
}

static Status confine(FreshetConnection *connection, const char *const *directories) {
    if (connection->confinement)
        return error_set(&connection->error, SQLSTATE_OBJECT_NOT_READY,
                         "the connection is already confined");
    Buffer *resolved = connection_text(connection);
    TRY(resolve_directories(&connection->error, directories, resolved));
    Confinement *confinement = memory_allocate(
        connection->context.memory, sizeof *confinement + resolved->size, &connection->error);
    TRY(ALLOCATED(confinement));
    memcpy(confinement->directories, resolved->data, resolved->size);
    confinement->inner = connection->context.files;
    FileSystem *system = &confinement->system;
    *system = *confinement->inner;
    system->open = confined_open;
    system->inspect = confined_inspect;
    system->list = confined_list;
    system->make_directory = confined_make_directory;
    system->sync_directory = confined_sync_directory;
    system->rename = confined_rename;
    system->remove = confined_remove;
    connection->confinement = confinement;
    connection->context.files = system;
    return STATUS_OK;
}

FreshetResult freshet_confine(FreshetConnection *connection, const char *const *directories) {
    return confine(connection, directories) == STATUS_OK ? FRESHET_OK : FRESHET_ERROR;
}
