// storage/disk/log.h: the commits since the last checkpoint, one checksummed frame each.
// - The file is written over after a checkpoint. Checksums are seeded anew, so old frames are
// noise.
// - A frame says how much of the log was synced when it was written. A bad frame is damage if a
//   later one vouches for it, and is otherwise a torn end.
// - After a failed sync nobody knows what the disk holds, so every later write is refused.
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/file.h"
#include "storage/storage.h"

enum { LOG_HEADER_SIZE = 32 };

typedef struct {
    File *file;
    uint64_t seed;
    uint64_t file_size; // Only the holder of the turn uses it.
    pthread_mutex_t lock;
    pthread_cond_t synced;
    uint64_t size, synced_size;
    uint64_t acknowledged_size; // Up to the last commit that waited for no sync.
    Version written_version;
    _Atomic Version synced_version;
    bool is_syncing;
    atomic_bool has_failed;
    Error failure;
} Log;

void log_create(Log *log);
void log_destroy(Log *log); // Closes the file.

// Visits the frames in order, cuts off a torn end, and leaves the log ready for more.
typedef Status FrameVisitor(void *state, Version commit, Text records);
Status log_recover(Log *log, Context *context, uint64_t seed, FrameVisitor *visit, void *state);

// `frame` starts with room for the header, and has MEMORY_PADDING after it. It needs the turn.
Status log_append(Log *log, Context *context, Version commit, char *frame, size_t size,
                  bool will_sync);
// Returns once the commit is durable. Commits that wait at the same time share one sync.
Status log_sync(Log *log, Context *context, Version commit);
// Starts from the beginning, once a checkpoint holds everything up to the commit.
void log_restart(Log *log, uint64_t seed, Version commit);

// Gives back the file's space, just after a restart.
Status log_empty(Log *log, Context *context);

void log_note_failure(Log *log, const Error *error);
Status log_report_failure(const Log *log, Error *error);
static inline Status log_check_health(const Log *log, Error *error) {
    return UNLIKELY(log->has_failed) ? log_report_failure(log, error) : STATUS_OK;
}
