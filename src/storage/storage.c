#include <stdlib.h>

#include "storage/disk/disk.h"

static void storage_free(Storage *storage) {
    if (storage->disk) memory_set_reclaimer(storage->memory, NULL, NULL);
    storage_free_objects(storage);
    disk_close(storage->disk);
    pthread_mutex_destroy(&storage->lock);
    pthread_mutex_destroy(&storage->objects_lock);
    pthread_mutex_destroy(&storage->cache.lock);
    pthread_cond_destroy(&storage->committed);
    memory_free(storage);
}

Status storage_open(Context *context, const FileSystem *files, const char *path, Storage **opened) {
    Storage *storage;
    TRY(HEAP_NEW(context, storage, 1));
    storage->files = files;
    storage->memory = context->memory;
    storage->next_id = FIRST_OBJECT_ID;
    storage->pins.next = storage->pins.previous = &storage->pins;
    pthread_mutex_init(&storage->lock, NULL);
    pthread_mutex_init(&storage->objects_lock, NULL);
    pthread_mutex_init(&storage->cache.lock, NULL);
    condition_create(&storage->committed);
    if (path && disk_open(storage, context, path) != STATUS_OK) {
        storage_free(storage);
        return STATUS_FAILED;
    }
    *opened = storage;
    return STATUS_OK;
}

Status storage_close(Storage *storage, Context *context) {
    Status status = storage->disk ? disk_shut_down(storage, context) : STATUS_OK;
    storage_free(storage);
    return status;
}

const char *storage_temporary_directory(const Storage *storage) {
    if (storage->disk) return storage->disk->paths.directory;
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

const FileSystem *storage_files(const Storage *storage) { return storage->files; }
