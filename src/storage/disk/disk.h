// storage/disk/disk.h: a database's directory. docs/format.md describes the files.
#pragma once

#include "storage/disk/log.h"
#include "storage/state.h"

enum { FORMAT_VERSION = 1 };
// Opening skips so many versions, since commits that logged nothing may have had them.
enum { UNSYNCED_VERSIONS = 1000 };
// Rewriting everything doubles the file for a while, so only much more than that counts as waste.
enum { TOLERATED_WASTE_PERCENT = 300 };

typedef struct {
    const char *directory, *manifest, *new_manifest, *data, *log;
} DiskPaths;

struct Disk {
    DiskPaths paths;
    File *data;
    Space *space;
    Log log;
    uint64_t identity;     // Of the database, chosen when it is created.
    uint64_t generation;   // Of the last checkpoint.
    uint64_t indexed_rows; // Of the indexes that were logged since.
    ObjectId next_id;      // Above the ids of all objects that were committed and have been freed.
    uint64_t retry_size;   // After a checkpoint failed, the log's size at which to try again.
    Arena arena;
};

// directory.c
Status disk_paths_create(Arena *arena, const char *directory, DiskPaths *paths);
Status disk_open(Storage *storage, Context *context, const char *path); // Creates or recovers.
Status disk_shut_down(Storage *storage, Context *context);
void disk_close(Disk *disk); // Takes NULL.
Status disk_sync_parent(const FileSystem *files, Arena *arena, const char *directory);

// checkpoint.c
// These need the turn. A checkpoint holds every write so far, as of this commit.
Status checkpoint_write(Storage *storage, Context *context, Version commit);
void checkpoint_try(Storage *storage, const Context *context);
bool checkpoint_is_due(const Storage *storage);
uint64_t checkpoint_log_seed(const Disk *disk);

// shrink.c
// Comes after a checkpoint. If the data file is so many percent longer than what it holds, moves
// that to its front, and cuts it short with another checkpoint.
Status disk_shrink(Storage *storage, Context *context, uint32_t waste_percent);

// manifest.c
ObjectId manifest_next_id(const Storage *storage);
void manifest_encode(Buffer *buffer, const Storage *storage, Version commit);
Status manifest_load(Storage *storage, Context *context);
// Reads the file and verifies its header and checksum.
Status manifest_read(const Storage *storage, Buffer *bytes);
// Replaces the file all at once. `*is_uncertain` says that a failure may have left either one.
Status manifest_write(const FileSystem *files, Context *context, const DiskPaths *paths, Text bytes,
                      bool *is_uncertain);

// table_file.c
Status table_save(Table *table, Context *context); // The parts that are not in trees.
void table_encode(Buffer *buffer, const Table *table);
// These set `has_failed` on the reader if the bytes are malformed.
Status table_decode_types(Arena *arena, Reader *reader, TypeList *types);
Status table_decode(Storage *storage, Context *context, Reader *reader, ObjectId id);
