// A checkpoint writes what changed to free space, syncs it, and then replaces the manifest.
#include "data/compare.h"
#include "storage/disk/disk.h"

enum { SHORTEST_LOG = 8 << 20, LONGEST_LOG = 64 << 20 };

uint64_t checkpoint_log_seed(const Disk *disk) {
    return disk->identity ^ hash_integer(disk->generation);
}

// The log may grow as large as what a checkpoint would write, which keeps the two costs level.
bool checkpoint_is_due(const Storage *storage) {
    const Disk *disk = storage->disk;
    uint64_t size = disk->log.size;
    if (LIKELY(size < SHORTEST_LOG) || size < disk->retry_size || storage->is_replaying)
        return false;
    return size >= MIN(storage->forest.changed_size, (size_t)LONGEST_LOG);
}

// Rows that were rolled back are swept first, since the manifest has no way to say what they are.
static Status save_contents(Storage *storage, Context *context) {
    for (size_t number = 0; number < storage->objects.end; number++) {
        const StoredObject *object = storage_object(storage, number);
        Table *table = object->table;
        if (object->index || table->is_temporary || !lifetime_is_current(&table->life)) continue;
        Arena scratch = {.context = context};
        Status status = table_sweep_undone(table, &scratch);
        arena_release(&scratch);
        TRY(status);
        TRY(table_save(table, context));
    }
    return storage_save_trees(storage, context);
}

static Status publish(Storage *storage, Context *context, Text manifest) {
    Disk *disk = storage->disk;
    bool is_uncertain = true;
    Status status = space_sync(disk->space, context);
    if (status == STATUS_OK) {
        status = manifest_write(storage->files, context, &disk->paths, manifest, &is_uncertain);
    }
    if (status != STATUS_OK && is_uncertain) log_note_failure(&disk->log, context->error);
    return status;
}

Status checkpoint_write(Storage *storage, Context *context, Version commit) {
    Disk *disk = storage->disk;
    TRY(log_check_health(&disk->log, context->error));
    // A commit whose sync is failing must not come back through the checkpoint.
    if (storage->visible < storage->latest) TRY(log_sync(&disk->log, context, storage->latest));
    TRY(save_contents(storage, context));
    Buffer manifest = {.context = context};
    manifest_encode(&manifest, storage, commit);
    Status status = buffer_status(&manifest);
    if (status == STATUS_OK) status = publish(storage, context, buffer_text(&manifest));
    buffer_release(&manifest);
    TRY(status);
    disk->generation++;
    disk->next_id = manifest_next_id(storage);
    disk->retry_size = disk->indexed_rows = 0;
    log_restart(&disk->log, checkpoint_log_seed(disk), commit);
    space_note_checkpoint(disk->space, context);
    return STATUS_OK;
}

void checkpoint_try(Storage *storage, const Context *context) {
    Error ignored;
    Context quiet = *context;
    quiet.error = &ignored;
    quiet.interrupt = NULL;
    if (checkpoint_write(storage, &quiet, storage->latest) == STATUS_OK) {
        (void)disk_shrink(storage, &quiet, TOLERATED_WASTE_PERCENT);
    } else {
        storage->disk->retry_size = storage->disk->log.size + SHORTEST_LOG;
    }
}
