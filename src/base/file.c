#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

typedef struct {
    File base;
    int descriptor;
    bool is_stream;
    char path[];
} PosixFile;

static const char *state_of(int cause) {
    switch (cause) {
    case ENOENT: return SQLSTATE_UNDEFINED_FILE;
    case ENOSPC:
    case EDQUOT: return SQLSTATE_DISK_FULL;
    case EACCES:
    case EPERM:
    case EROFS: return SQLSTATE_INSUFFICIENT_PRIVILEGE;
    case EISDIR:
    case ENOTDIR: return SQLSTATE_WRONG_OBJECT_TYPE;
    case EMFILE:
    case ENFILE: return SQLSTATE_INSUFFICIENT_RESOURCES;
    default: return SQLSTATE_IO_ERROR;
    }
}

static Status report(Context *context, const char *action, const char *path) {
    int cause = errno;
    char reason[128];
    return error_set(context->error, state_of(cause), "could not %s \"%s\": %s", action, path,
                     strerror_r(cause, reason, sizeof reason));
}

static int descriptor_of(const File *file) { return ((const PosixFile *)file)->descriptor; }

static int open_temporary(const char *directory) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/freshet-temporary-XXXXXX", directory);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) unlink(path);
    return descriptor;
}

static int open_descriptor(const char *path, FileMode mode) {
    if (mode == FILE_TEMPORARY) return open_temporary(path);
    int flags = mode == FILE_READ ? O_RDONLY : O_RDWR | O_CREAT;
    return open(path, flags | O_CLOEXEC | (mode == FILE_REPLACE ? O_TRUNC : 0), 0666);
}

static Status posix_open(const FileSystem *system, Context *context, const char *path,
                         FileMode mode, File **file) {
    size_t path_size = strlen(path) + 1;
    PosixFile *opened =
        memory_allocate(context->memory, sizeof *opened + path_size, context->error);
    if (!opened) return STATUS_FAILED;
    opened->descriptor = open_descriptor(path, mode);
    if (opened->descriptor < 0) {
        report(context, "open file", path);
        memory_free(opened);
        return STATUS_FAILED;
    }
    opened->is_stream = lseek(opened->descriptor, 0, SEEK_CUR) < 0;
    memcpy(opened->path, path, path_size);
    opened->base = (File){system, opened->path};
    *file = &opened->base;
    return STATUS_OK;
}

static Status posix_inspect(const FileSystem *system, Context *context, const char *path,
                            PathKind *kind) {
    struct stat status;
    *kind = PATH_MISSING;
    if (stat(path, &status) != 0) {
        return errno == ENOENT || errno == ENOTDIR ? STATUS_OK : report(context, "inspect", path);
    }
    *kind = S_ISREG(status.st_mode)   ? PATH_FILE
            : S_ISDIR(status.st_mode) ? PATH_DIRECTORY
                                      : PATH_STREAM;
    return STATUS_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Status read_names(Arena *arena, const char *path, DIR *directory, NameList *names) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) return errno == 0 ? STATUS_OK : report(arena->context, "read directory", path);
        if (name_equal(entry->d_name, ".") || name_equal(entry->d_name, "..")) continue;
        const char *name = arena_copy_text(arena, entry->d_name, strlen(entry->d_name));
        TRY(ALLOCATED(name));
        TRY(LIST_APPEND(arena, names, name));
    }
}

static Status posix_list(const FileSystem *system, Arena *arena, const char *path,
                         NameList *names) {
    *names = (NameList){0};
    DIR *directory = opendir(path);
    if (!directory) return report(arena->context, "open directory", path);
    Status status = read_names(arena, path, directory, names);
    closedir(directory);
    if (names->count > 1) qsort(names->items, names->count, sizeof *names->items, compare_names);
    return status;
}

static Status posix_make_directory(const FileSystem *system, Context *context, const char *path) {
    if (mkdir(path, 0777) == 0 || errno == EEXIST) return STATUS_OK;
    return report(context, "create directory", path);
}

static Status posix_sync_directory(const FileSystem *system, Context *context, const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return report(context, "open directory", path);
    Status status = fsync(descriptor) == 0 ? STATUS_OK : report(context, "sync directory", path);
    close(descriptor);
    return status;
}

static Status posix_rename(const FileSystem *system, Context *context, const char *from,
                           const char *to) {
    return rename(from, to) == 0 ? STATUS_OK : report(context, "rename", from);
}

static Status posix_remove(const FileSystem *system, Context *context, const char *path) {
    return remove(path) == 0 ? STATUS_OK : report(context, "remove", path);
}

static Status posix_read(File *file, Context *context, uint64_t offset, void *data, size_t size,
                         size_t *read_size) {
    const PosixFile *opened = (const PosixFile *)file;
    for (*read_size = 0; *read_size < size;) {
        char *target = (char *)data + *read_size;
        size_t left = size - *read_size;
        ssize_t count = opened->is_stream
                            ? read(opened->descriptor, target, left)
                            : pread(opened->descriptor, target, left, (off_t)(offset + *read_size));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return report(context, "read file", file->path);
        if (count < 0) TRY(context_check_interrupt(context));
        if (count > 0) *read_size += (size_t)count;
    }
    return STATUS_OK;
}

static Status posix_write(File *file, Context *context, uint64_t offset, const void *data,
                          size_t size) {
    const PosixFile *opened = (const PosixFile *)file;
    for (size_t done = 0; done < size;) {
        const char *source = (const char *)data + done;
        ssize_t count = opened->is_stream ? write(opened->descriptor, source, size - done)
                                          : pwrite(opened->descriptor, source, size - done,
                                                   (off_t)(offset + done));
        if (count < 0 && errno != EINTR) return report(context, "write file", file->path);
        if (count > 0) done += (size_t)count;
    }
    return STATUS_OK;
}

static Status posix_size(File *file, Context *context, uint64_t *size) {
    struct stat status;
    if (fstat(descriptor_of(file), &status) != 0) return report(context, "inspect", file->path);
    *size = (uint64_t)status.st_size;
    return STATUS_OK;
}

static Status posix_truncate(File *file, Context *context, uint64_t size) {
    if (ftruncate(descriptor_of(file), (off_t)size) == 0) return STATUS_OK;
    return report(context, "truncate file", file->path);
}

static Status posix_sync(File *file, Context *context) {
    if (((const PosixFile *)file)->is_stream) return STATUS_OK;
    return fdatasync(descriptor_of(file)) == 0 ? STATUS_OK
                                               : report(context, "sync file", file->path);
}

static Status posix_lock(File *file, Context *context) {
    if (flock(descriptor_of(file), LOCK_EX | LOCK_NB) == 0) return STATUS_OK;
    if (errno != EWOULDBLOCK) return report(context, "lock file", file->path);
    return error_set(context->error, SQLSTATE_OBJECT_IN_USE, "\"%s\" is locked", file->path);
}

static void posix_close(File *file) {
    close(descriptor_of(file));
    memory_free(file);
}

const FileSystem posix_file_system = {
    .open = posix_open,
    .inspect = posix_inspect,
    .list = posix_list,
    .make_directory = posix_make_directory,
    .sync_directory = posix_sync_directory,
    .rename = posix_rename,
    .remove = posix_remove,
    .read = posix_read,
    .write = posix_write,
    .size = posix_size,
    .truncate = posix_truncate,
    .sync = posix_sync,
    .lock = posix_lock,
    .close = posix_close,
};

Status file_read_exactly(File *file, Context *context, uint64_t offset, void *data, size_t size) {
    size_t read_size;
    TRY(file->system->read(file, context, offset, data, size, &read_size));
    if (read_size == size) return STATUS_OK;
    return error_set(context->error, SQLSTATE_DATA_CORRUPTED, "file \"%s\" ends too early",
                     file->path);
}
