#include "support/simulated_disk.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"

enum { SECTOR_SIZE = 512, MAX_NAMES = 32, PATH_SIZE = 128 };

typedef struct {
    char *data;
    size_t size, capacity;
} Bytes;

// With no data, a truncation to `offset`.
typedef struct Write {
    struct Write *next;
    uint64_t offset;
    size_t size;
    char data[];
} Write;

typedef struct Inode {
    struct Inode *next;
    Bytes current, durable;
    Write *unsynced, **last_unsynced;
    bool is_directory, is_locked;
} Inode;

typedef struct {
    char path[PATH_SIZE];
    Inode *current, *durable;
} Name;

struct SimulatedDisk {
    FileSystem system;
    pthread_mutex_t lock;
    Random random;
    Inode *inodes;
    Name names[MAX_NAMES];
    size_t name_count;
    Fault fault;
    uint64_t countdown, sync_count, written_size;
    uint32_t sync_microseconds;
    bool has_struck;
};

typedef struct {
    File base;
    Inode *inode;
    bool holds_lock;
    char path[PATH_SIZE];
} OpenFile;

static void *checked(void *allocated) {
    if (!allocated) abort();
    return allocated;
}

static void bytes_resize(Bytes *bytes, size_t size) {
    if (size >= bytes->capacity) {
        bytes->capacity = size + size / 2 + 1;
        bytes->data = checked(realloc(bytes->data, bytes->capacity));
    }
    if (size > bytes->size) memset(bytes->data + bytes->size, 0, size - bytes->size);
    bytes->size = size;
}

static void bytes_write(Bytes *bytes, uint64_t offset, const char *data, size_t size) {
    bytes_resize(bytes, MAX(bytes->size, offset + size));
    copy_bytes(bytes->data + offset, data, size);
}

static void record_write(Inode *inode, uint64_t offset, const char *data, size_t size) {
    Write *write = checked(malloc(sizeof *write + size));
    *write = (Write){.offset = offset, .size = size};
    copy_bytes(write->data, data, size);
    *inode->last_unsynced = write;
    inode->last_unsynced = &write->next;
    if (size > 0) {
        bytes_write(&inode->current, offset, data, size);
    } else {
        bytes_resize(&inode->current, offset);
    }
}

// Each sector of each write reaches the disk with this chance.
static void settle_writes(SimulatedDisk *disk, Inode *inode, double chance) {
    while (inode->unsynced) {
        Write *write = inode->unsynced;
        if (write->size == 0 && random_fraction(&disk->random) < chance) {
            bytes_resize(&inode->durable, write->offset);
        }
        for (size_t done = 0, size; done < write->size; done += size) {
            uint64_t offset = write->offset + done;
            size = write->size - done;
            if (chance < 1) size = MIN(size, SECTOR_SIZE - offset % SECTOR_SIZE);
            if (random_fraction(&disk->random) >= chance) continue;
            bytes_write(&inode->durable, offset, write->data + done, size);
        }
        inode->unsynced = write->next;
        free(write);
    }
    inode->last_unsynced = &inode->unsynced;
}

static Inode *create_inode(SimulatedDisk *disk, bool is_directory) {
    Inode *inode = checked(calloc(1, sizeof *inode));
    *inode = (Inode){disk->inodes, .last_unsynced = &inode->unsynced, .is_directory = is_directory};
    return disk->inodes = inode;
}

static Name *find_name(SimulatedDisk *disk, const char *path) {
    for (size_t i = 0; i < disk->name_count; i++) {
        if (name_equal(disk->names[i].path, path)) return &disk->names[i];
    }
    if (disk->name_count == MAX_NAMES) abort();
    Name *name = &disk->names[disk->name_count++];
    (void)snprintf(name->path, sizeof name->path, "%s", path);
    return name;
}

// Databases lie directly in the root, which is every directory's "..".
static const char *name_within(const Name *name, const char *directory) {
    const char *slash = strrchr(name->path, '/');
    if (strstr(directory, "/..")) return slash ? NULL : name->path;
    bool is_within =
        slash && text_equal((Text){name->path, slash - name->path}, text_of(directory));
    return is_within ? slash + 1 : NULL;
}

static SimulatedDisk *enter(const FileSystem *system) {
    SimulatedDisk *disk = (SimulatedDisk *)system;
    pthread_mutex_lock(&disk->lock);
    return disk;
}

static Status leave(SimulatedDisk *disk, Status status) {
    pthread_mutex_unlock(&disk->lock);
    return status;
}

static bool is_dead(const SimulatedDisk *disk) {
    return disk->fault == FAULT_CRASH && disk->has_struck;
}

// Counts an operation, and says whether it fails outright.
static bool strikes(SimulatedDisk *disk) {
    if (is_dead(disk)) return true;
    if (disk->fault == FAULT_NONE || disk->has_struck || --disk->countdown > 0) return false;
    disk->has_struck = true;
    return disk->fault != FAULT_DISK_FULL;
}

static Status fail(SimulatedDisk *disk, Context *context, const char *state, const char *path) {
    return leave(disk, error_set(context->error, state, "simulated failure on \"%s\"", path));
}

static Status simulated_open(const FileSystem *system, Context *context, const char *path,
                             FileMode mode, File **file) {
    OpenFile *opened;
    TRY(HEAP_NEW(context, opened, 1));
    SimulatedDisk *disk = enter(system);
    Name unnamed = {0}, *name = mode == FILE_TEMPORARY ? &unnamed : find_name(disk, path);
    bool is_missing = mode == FILE_READ && !name->current;
    if (is_missing || (mode == FILE_READ ? is_dead(disk) : strikes(disk))) {
        memory_free(opened);
        return fail(disk, context, is_missing ? SQLSTATE_UNDEFINED_FILE : SQLSTATE_IO_ERROR, path);
    }
    if (!name->current) name->current = create_inode(disk, false);
    if (mode == FILE_REPLACE) record_write(name->current, 0, NULL, 0);
    (void)snprintf(opened->path, sizeof opened->path, "%s", path);
    opened->base = (File){system, opened->path};
    opened->inode = name->current;
    *file = &opened->base;
    return leave(disk, STATUS_OK);
}

static Status simulated_inspect(const FileSystem *system, Context *context, const char *path,
                                PathKind *kind) {
    SimulatedDisk *disk = enter(system);
    const Inode *inode = find_name(disk, path)->current;
    *kind = !inode ? PATH_MISSING : inode->is_directory ? PATH_DIRECTORY : PATH_FILE;
    return leave(disk, STATUS_OK);
}

static Status simulated_list(const FileSystem *system, Arena *arena, const char *path,
                             NameList *names) {
    SimulatedDisk *disk = enter(system);
    Status status = STATUS_OK;
    *names = (NameList){0};
    for (size_t i = 0; i < disk->name_count && status == STATUS_OK; i++) {
        const char *name = name_within(&disk->names[i], path);
        if (name && disk->names[i].current) status = LIST_APPEND(arena, names, name);
    }
    return leave(disk, status);
}

static Status simulated_make_directory(const FileSystem *system, Context *context,
                                       const char *path) {
    SimulatedDisk *disk = enter(system);
    if (strikes(disk)) return fail(disk, context, SQLSTATE_IO_ERROR, path);
    Name *name = find_name(disk, path);
    if (!name->current) name->current = create_inode(disk, true);
    return leave(disk, STATUS_OK);
}

static Status simulated_sync_directory(const FileSystem *system, Context *context,
                                       const char *path) {
    SimulatedDisk *disk = enter(system);
    if (strikes(disk)) return fail(disk, context, SQLSTATE_IO_ERROR, path);
    for (Name *name = disk->names; name < disk->names + disk->name_count; name++) {
        if (name_within(name, path)) name->durable = name->current;
    }
    disk->sync_count++;
    return leave(disk, STATUS_OK);
}

// With no new name, it removes.
static Status simulated_rename(const FileSystem *system, Context *context, const char *from,
                               const char *to) {
    SimulatedDisk *disk = enter(system);
    if (strikes(disk)) return fail(disk, context, SQLSTATE_IO_ERROR, from);
    Name *source = find_name(disk, from);
    if (!source->current) return fail(disk, context, SQLSTATE_UNDEFINED_FILE, from);
    if (to) find_name(disk, to)->current = source->current;
    source->current = NULL;
    return leave(disk, STATUS_OK);
}

static Status simulated_remove(const FileSystem *system, Context *context, const char *path) {
    return simulated_rename(system, context, path, NULL);
}

static Inode *inode_of(const File *file) { return ((const OpenFile *)file)->inode; }

static Status simulated_read(File *file, Context *context, uint64_t offset, void *data, size_t size,
                             size_t *read_size) {
    SimulatedDisk *disk = enter(file->system);
    if (disk->fault == FAULT_IO_ERROR ? strikes(disk) : is_dead(disk)) {
        return fail(disk, context, SQLSTATE_IO_ERROR, file->path);
    }
    const Bytes *bytes = &inode_of(file)->current;
    *read_size = offset < bytes->size ? MIN(size, bytes->size - offset) : 0;
    if (*read_size > 0) memcpy(data, bytes->data + offset, *read_size);
    return leave(disk, STATUS_OK);
}

static Status simulated_write(File *file, Context *context, uint64_t offset, const void *data,
                              size_t size) {
    SimulatedDisk *disk = enter(file->system);
    Inode *inode = inode_of(file);
    if (is_dead(disk)) return fail(disk, context, SQLSTATE_IO_ERROR, file->path);
    const char *state = strikes(disk) ? SQLSTATE_IO_ERROR : NULL;
    size_t done = state ? random_below(&disk->random, size + 1) : size;
    if (disk->fault == FAULT_DISK_FULL && disk->has_struck && offset + size > inode->current.size) {
        state = SQLSTATE_DISK_FULL;
        done = inode->current.size - MIN(offset, inode->current.size);
    }
    if (done > 0) record_write(inode, offset, data, done);
    disk->written_size += done;
    return state ? fail(disk, context, state, file->path) : leave(disk, STATUS_OK);
}

static Status simulated_size(File *file, Context *context, uint64_t *size) {
    SimulatedDisk *disk = enter(file->system);
    *size = inode_of(file)->current.size;
    return leave(disk, STATUS_OK);
}

static Status simulated_truncate(File *file, Context *context, uint64_t size) {
    SimulatedDisk *disk = enter(file->system);
    if (strikes(disk)) return fail(disk, context, SQLSTATE_IO_ERROR, file->path);
    record_write(inode_of(file), size, NULL, 0);
    return leave(disk, STATUS_OK);
}

static Status simulated_sync(File *file, Context *context) {
    SimulatedDisk *disk = enter(file->system);
    bool fails = strikes(disk);
    if (!is_dead(disk)) settle_writes(disk, inode_of(file), fails ? 0.5 : 1);
    disk->sync_count++;
    if (fails) return fail(disk, context, SQLSTATE_IO_ERROR, file->path);
    leave(disk, STATUS_OK);
    if (disk->sync_microseconds > 0) usleep(disk->sync_microseconds);
    return STATUS_OK;
}

static Status simulated_lock(File *file, Context *context) {
    SimulatedDisk *disk = enter(file->system);
    if (inode_of(file)->is_locked) return fail(disk, context, SQLSTATE_OBJECT_IN_USE, file->path);
    ((OpenFile *)file)->holds_lock = inode_of(file)->is_locked = true;
    return leave(disk, STATUS_OK);
}

static void simulated_close(File *file) {
    SimulatedDisk *disk = enter(file->system);
    if (((OpenFile *)file)->holds_lock) inode_of(file)->is_locked = false;
    leave(disk, STATUS_OK);
    memory_free(file);
}

SimulatedDisk *simulated_disk_create(uint64_t seed) {
    SimulatedDisk *disk = checked(calloc(1, sizeof *disk));
    disk->system = (FileSystem){.open = simulated_open,
                                .inspect = simulated_inspect,
                                .list = simulated_list,
                                .make_directory = simulated_make_directory,
                                .sync_directory = simulated_sync_directory,
                                .rename = simulated_rename,
                                .remove = simulated_remove,
                                .read = simulated_read,
                                .write = simulated_write,
                                .size = simulated_size,
                                .truncate = simulated_truncate,
                                .sync = simulated_sync,
                                .lock = simulated_lock,
                                .close = simulated_close};
    disk->random.state = seed;
    pthread_mutex_init(&disk->lock, NULL);
    return disk;
}

void simulated_disk_destroy(SimulatedDisk *disk) {
    while (disk->inodes) {
        Inode *inode = disk->inodes;
        disk->inodes = inode->next;
        settle_writes(disk, inode, 0);
        free(inode->current.data);
        free(inode->durable.data);
        free(inode);
    }
    pthread_mutex_destroy(&disk->lock);
    free(disk);
}

const FileSystem *simulated_disk_files(SimulatedDisk *disk) { return &disk->system; }

void simulated_disk_plan(SimulatedDisk *disk, Fault fault, uint64_t count) {
    enter(&disk->system);
    disk->fault = fault;
    disk->countdown = count;
    disk->has_struck = false;
    leave(disk, STATUS_OK);
}

void simulated_disk_slow_syncs(SimulatedDisk *disk, uint32_t microseconds) {
    disk->sync_microseconds = microseconds;
}

bool simulated_disk_has_struck(SimulatedDisk *disk) { return disk->has_struck; }
uint64_t simulated_disk_sync_count(SimulatedDisk *disk) { return disk->sync_count; }
uint64_t simulated_disk_written_size(SimulatedDisk *disk) { return disk->written_size; }

void simulated_disk_reboot(SimulatedDisk *disk) {
    static const double chances[] = {0, 0.5, 0.9, 1};
    for (Inode *inode = disk->inodes; inode; inode = inode->next) {
        settle_writes(disk, inode, chances[random_below(&disk->random, COUNT_OF(chances))]);
        inode->current.size = 0;
        bytes_write(&inode->current, 0, inode->durable.data, inode->durable.size);
    }
    for (Name *name = disk->names; name < disk->names + disk->name_count; name++) {
        if (random_below(&disk->random, 2)) name->durable = name->current;
        name->current = name->durable;
    }
    // A rename is atomic, so no file ends up with both its names. The later-made name goes.
    for (Name *name = disk->names; name < disk->names + disk->name_count; name++) {
        for (const Name *earlier = disk->names; earlier < name; earlier++) {
            if (earlier->current == name->current) name->current = name->durable = NULL;
        }
    }
    for (const Name *lost = disk->names; lost < disk->names + disk->name_count; lost++) {
        for (Name *name = disk->names; !lost->current && name < disk->names + disk->name_count;
             name++) {
            if (name_within(name, lost->path)) name->current = name->durable = NULL;
        }
    }
    simulated_disk_plan(disk, FAULT_NONE, 0);
}

char *simulated_disk_contents(SimulatedDisk *disk, const char *path, size_t *size) {
    const Inode *inode = checked(find_name(disk, path)->current);
    *size = inode->current.size;
    return inode->current.data;
}

SimulatedDisk *simulated_disk_copy(SimulatedDisk *disk) {
    enter(&disk->system);
    SimulatedDisk *copy = simulated_disk_create(disk->random.state);
    for (const Name *name = disk->names; name < disk->names + disk->name_count; name++) {
        Name *copied = find_name(copy, name->path);
        if (!name->current) continue;
        const Bytes *bytes = &name->current->current;
        copied->current = copied->durable = create_inode(copy, name->current->is_directory);
        bytes_write(&copied->current->current, 0, bytes->data, bytes->size);
        bytes_write(&copied->current->durable, 0, bytes->data, bytes->size);
    }
    leave(disk, STATUS_OK);
    return copy;
}
