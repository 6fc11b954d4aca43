// Creating, opening and closing a database's files.
#include <unistd.h>

#include "data/compare.h"
#include "storage/disk/disk.h"
#include "storage/disk/redo.h"

Status disk_paths_create(Arena *arena, const char *directory, DiskPaths *paths) {
    TRY(ALLOCATED(paths->directory = arena_format(arena, "%s", directory)));
    TRY(ALLOCATED(paths->manifest = arena_format(arena, "%s/manifest", directory)));
    TRY(ALLOCATED(paths->new_manifest = arena_format(arena, "%s/manifest.new", directory)));
    TRY(ALLOCATED(paths->data = arena_format(arena, "%s/data", directory)));
    return ALLOCATED(paths->log = arena_format(arena, "%s/log", directory));
}

Status disk_sync_parent(const FileSystem *files, Arena *arena, const char *directory) {
    const char *parent = arena_format(arena, "%s/..", directory);
    TRY(ALLOCATED(parent));
    // A parent that may be entered but not read cannot be synced, and must not stop the database.
    return files->sync_directory(files, arena->context, parent) == STATUS_OK ||
                   error_is(arena_error(arena), SQLSTATE_INSUFFICIENT_PRIVILEGE)
               ? STATUS_OK
               : STATUS_FAILED;
}

Status storage_exists(Context *context, const FileSystem *files, const char *path, bool *exists) {
    Arena arena = {.context = context};
    DiskPaths paths;
    PathKind manifest = PATH_MISSING, data = PATH_MISSING;
    Status status = disk_paths_create(&arena, path, &paths);
    if (status == STATUS_OK) status = files->inspect(files, context, paths.manifest, &manifest);
    if (status == STATUS_OK) status = files->inspect(files, context, paths.data, &data);
    arena_release(&arena);
    *exists = manifest == PATH_FILE || data == PATH_FILE;
    return status;
}

static Status report_missing(Context *context, const char *path) {
    error_set(context->error, SQLSTATE_DATA_CORRUPTED, "file \"%s\" is missing", path);
    return error_hint(context->error, "Restore the database from a backup.");
}

static Status require_file(const FileSystem *files, Context *context, const char *path) {
    PathKind kind;
    TRY(files->inspect(files, context, path, &kind));
    return kind == PATH_FILE ? STATUS_OK : report_missing(context, path);
}

// A directory may become a database if it holds only what an interrupted creation leaves.
static Status prepare_directory(Storage *storage, Context *context) {
    const FileSystem *files = storage->files;
    Disk *disk = storage->disk;
    const char *directory = disk->paths.directory;
    PathKind kind;
    NameList names = {0};
    TRY(files->inspect(files, context, directory, &kind));
    if (kind == PATH_MISSING) return files->make_directory(files, context, directory);
    if (kind == PATH_DIRECTORY) TRY(files->list(files, &disk->arena, directory, &names));
    bool is_ours = kind == PATH_DIRECTORY;
    LIST_EACH (name, names) {
        is_ours &= name_equal(*name, "data") || name_equal(*name, "log") ||
                   name_equal(*name, "manifest") || name_equal(*name, "manifest.new") ||
                   name_equal(*name, "lost+found");
    }
    if (is_ours) return STATUS_OK;
    error_set(context->error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a Freshet database",
              directory);
    return error_hint(context->error, "A new database needs a directory that is missing or empty.");
}

static Status open_files(Storage *storage, Context *context) {
    const FileSystem *files = storage->files;
    Disk *disk = storage->disk;
    TRY(files->open(files, context, disk->paths.data, FILE_UPDATE, &disk->data));
    if (files->lock(disk->data, context) != STATUS_OK) {
        if (!error_is(context->error, SQLSTATE_OBJECT_IN_USE)) return STATUS_FAILED;
        error_set(context->error, SQLSTATE_OBJECT_IN_USE,
                  "database \"%s\" is in use by another process", disk->paths.directory);
        return error_hint(context->error, "A database is open in one place at a time. To share it, "
                                          "run \"freshet serve\".");
    }
    TRY(files->open(files, context, disk->paths.log, FILE_UPDATE, &disk->log.file));
    Status status = space_open(context, disk->data, &storage->forest.space);
    storage->cache.space = disk->space = storage->forest.space;
    return status;
}

static Status create_database(Storage *storage, Context *context) {
    const FileSystem *files = storage->files;
    Disk *disk = storage->disk;
    uint64_t data_size, log_size;
    TRY(files->size(disk->data, context, &data_size));
    TRY(files->size(disk->log.file, context, &log_size));
    if (data_size > 0 || log_size > 0) return report_missing(context, disk->paths.manifest);
    disk->identity = hash_combine(hash_integer((uint64_t)clock_unix_microseconds()),
                                  hash_integer((uint64_t)getpid()));
    TRY(disk_sync_parent(files, &disk->arena, disk->paths.directory));
    TRY(files->sync_directory(files, context, disk->paths.directory));
    return checkpoint_write(storage, context, 0);
}

static Status replay_frame(void *transaction, Version commit, Text records) {
    return redo_replay(transaction, commit, records);
}

static Status recover(Storage *storage, Context *context) {
    Disk *disk = storage->disk;
    TRY(manifest_load(storage, context));
    // The process that renamed the manifest may have died before that was durable.
    TRY(storage->files->sync_directory(storage->files, context, disk->paths.directory));
    Transaction *transaction;
    TRY(transaction_create(storage, context, &transaction));
    storage->is_replaying = true;
    Status status =
        log_recover(&disk->log, context, checkpoint_log_seed(disk), replay_frame, transaction);
    transaction_destroy(transaction);
    storage->is_replaying = false;
    disk->log.synced_version = disk->log.written_version = storage->latest;
    storage->last_version += UNSYNCED_VERSIONS;
    return status;
}

Status disk_open(Storage *storage, Context *context, const char *path) {
    const FileSystem *files = storage->files;
    TRY(HEAP_NEW(context, storage->disk, 1));
    Disk *disk = storage->disk;
    disk->arena.context = context;
    log_create(&disk->log);
    memory_set_reclaimer(storage->memory, storage_evict, storage);
    TRY(disk_paths_create(&disk->arena, path, &disk->paths));
    PathKind manifest;
    TRY(files->inspect(files, context, disk->paths.manifest, &manifest));
    if (manifest == PATH_MISSING) {
        TRY(prepare_directory(storage, context));
    } else {
        Buffer bytes = {.context = context};
        Status status = manifest_read(storage, &bytes); // A newer format may have other files.
        buffer_release(&bytes);
        TRY(status);
        TRY(require_file(files, context, disk->paths.data));
        TRY(require_file(files, context, disk->paths.log));
    }
    TRY(open_files(storage, context));
    // Another process may have created it before this one got the lock.
    TRY(files->inspect(files, context, disk->paths.manifest, &manifest));
    return manifest == PATH_MISSING ? create_database(storage, context) : recover(storage, context);
}

Status disk_shut_down(Storage *storage, Context *context) {
    Log *log = &storage->disk->log;
    if (log->has_failed) return STATUS_OK; // The commit that failed has said so.
    if (log->size > 0 || space_released_size(storage->forest.space) > 0) {
        Transaction *transaction;
        TRY(transaction_create(storage, context, &transaction));
        Status status = transaction_take_turn(transaction, 0, false);
        if (status == STATUS_OK) {
            transaction_request_checkpoint(transaction);
            status = transaction_commit(transaction, true);
        }
        transaction_destroy(transaction);
        // The log holds everything, so the checkpoint is only a convenience.
        if (status != STATUS_OK) return log_sync(log, context, storage->latest);
        (void)disk_shrink(storage, context, TOLERATED_WASTE_PERCENT);
    }
    return log_empty(log, context);
}

void disk_close(Disk *disk) {
    if (!disk) return;
    space_close(disk->space);
    log_destroy(&disk->log);
    file_close(disk->data);
    arena_release(&disk->arena);
    memory_free(disk);
}
