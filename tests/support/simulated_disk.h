// support/simulated_disk.h: a file system in memory that fails on request, and that forgets on a
// power cut whatever a real one may: unsynced writes are dropped, torn or reordered, and unsynced
// changes to directories are lost. One number decides it all, so a failure can be replayed.
#pragma once

#include "base/file.h"

typedef enum {
    FAULT_NONE,
    FAULT_CRASH,     // That operation is cut short, and all later ones fail.
    FAULT_DISK_FULL, // From then on, a write that needs more room fails partway.
    FAULT_IO_ERROR,  // That operation alone fails. A failed sync loses its writes for good.
} Fault;

typedef struct SimulatedDisk SimulatedDisk;

SimulatedDisk *simulated_disk_create(uint64_t seed);
void simulated_disk_destroy(SimulatedDisk *disk);
const FileSystem *simulated_disk_files(SimulatedDisk *disk);

// Strikes at the `count`th operation from now that changes something. An I/O error may also strike
// a read. FAULT_NONE repairs the disk.
void simulated_disk_plan(SimulatedDisk *disk, Fault fault, uint64_t count);
bool simulated_disk_has_struck(SimulatedDisk *disk);
// Cuts the power, and repairs the disk. No file is open.
void simulated_disk_reboot(SimulatedDisk *disk);

void simulated_disk_slow_syncs(SimulatedDisk *disk, uint32_t microseconds);
uint64_t simulated_disk_sync_count(SimulatedDisk *disk);
uint64_t simulated_disk_written_size(SimulatedDisk *disk); // Of all writes so far.
// A file's bytes, which may be changed to damage it. They last until it is next written.
char *simulated_disk_contents(SimulatedDisk *disk, const char *path, size_t *size);
SimulatedDisk *simulated_disk_copy(SimulatedDisk *disk); // As a killed process would leave it.
