// A backup is a checkpoint's files. No extent of that checkpoint is reused while they are copied,
// and what writers add to the data file meanwhile lies in space that its manifest calls free.
#include "storage/disk/disk.h"

enum { COPY_SIZE = 1 << 20 };

typedef struct {
    Storage *storage;
    const FileSystem *files;
    Arena arena;
    DiskPaths paths;
    Buffer manifest;
    uint64_t data_size;
} Backup;

static Status prepare_target(Backup *backup, const char *path) {
    const FileSystem *files = backup->files;
    Context *context = backup->arena.context;
    if (!backup->storage->disk) {
        error_set(context->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "cannot back up a database that is in memory");
        return error_hint(context->error, "Write its tables to files with COPY.");
    }
    PathKind kind;
    NameList names = {0};
    TRY(disk_paths_create(&backup->arena, path, &backup->paths));
    TRY(files->inspect(files, context, path, &kind));
    if (kind == PATH_MISSING) return files->make_directory(files, context, path);
    if (kind == PATH_DIRECTORY) TRY(files->list(files, &backup->arena, path, &names));
    if (kind == PATH_DIRECTORY && names.count == 0) return STATUS_OK;
    error_set(context->error, SQLSTATE_DUPLICATE_FILE,
              "cannot back up to \"%s\": it already exists", path);
    return error_hint(context->error, "A backup needs a directory that is missing or empty.");
}

static Status take_checkpoint(Backup *backup, Transaction *transaction) {
    Disk *disk = backup->storage->disk;
    transaction_request_checkpoint(transaction);
    TRY(transaction_commit_keeping_turn(transaction));
    TRY(manifest_read(backup->storage, &backup->manifest));
    return disk->data->system->size(disk->data, transaction->context, &backup->data_size);
}

static Status copy_data(Backup *backup, File *target) {
    Context *context = backup->arena.context;
    char *bytes = arena_take(&backup->arena, COPY_SIZE);
    TRY(ALLOCATED(bytes));
    if (context->interrupt) context->interrupt->work_total = backup->data_size;
    for (uint64_t offset = 0; offset < backup->data_size; offset += COPY_SIZE) {
        size_t size = MIN(backup->data_size - offset, (uint64_t)COPY_SIZE);
        TRY(context_check_interrupt(context));
        TRY(file_read_exactly(backup->storage->disk->data, context, offset, bytes, size));
        TRY(file_write(target, context, offset, bytes, size));
        if (context->interrupt) context->interrupt->work_done = offset + size;
    }
    return target->system->sync(target, context);
}

// The manifest comes last, so an unfinished backup cannot be mistaken for a database.
static Status copy_files(Backup *backup) {
    const FileSystem *files = backup->files;
    Context *context = backup->arena.context;
    File *file;
    TRY(files->open(files, context, backup->paths.data, FILE_REPLACE, &file));
    Status status = copy_data(backup, file);
    file_close(file);
    TRY(status);
    TRY(files->open(files, context, backup->paths.log, FILE_REPLACE, &file));
    file_close(file);
    TRY(files->sync_directory(files, context, backup->paths.directory));
    bool is_uncertain;
    TRY(manifest_write(files, context, &backup->paths, buffer_text(&backup->manifest),
                       &is_uncertain));
    return disk_sync_parent(files, &backup->arena, backup->paths.directory);
}

static void remove_files(const Backup *backup) {
    Error ignored;
    Context quiet = *backup->arena.context;
    quiet.error = &ignored;
    const DiskPaths *paths = &backup->paths;
    const char *written[] = {paths->manifest, paths->new_manifest, paths->log, paths->data};
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        (void)backup->files->remove(backup->files, &quiet, written[i]);
    }
}

Status transaction_back_up(Transaction *transaction, const FileSystem *files, const char *path) {
    Context *context = transaction->context;
    Backup backup = {
        transaction->storage, files, {.context = context}, .manifest = {.context = context}};
    Status status = prepare_target(&backup, path);
    if (status == STATUS_OK) status = take_checkpoint(&backup, transaction);
    if (status == STATUS_OK) space_hold(backup.storage->disk->space);
    transaction_rollback(transaction);
    if (status == STATUS_OK) {
        status = copy_files(&backup);
        space_end_hold(backup.storage->disk->space);
        if (status != STATUS_OK) remove_files(&backup);
    }
    buffer_release(&backup.manifest);
    arena_release(&backup.arena);
    return status;
}
