#include "storage/disk/log.h"

#include "storage/disk/space.h"

enum {
    FRAME_ALIGNMENT = 8,
    READ_SIZE = 256 << 10,
    SMALLEST_EXTENSION = 16 << 10,
    LARGEST_EXTENSION = 1 << 20,
};

typedef struct {
    uint32_t header_checksum; // Of the rest of the header.
    uint32_t size;            // With the header, and without padding.
    uint64_t synced_size;
    Version commit;
    uint64_t checksum; // Of the records.
} FrameHeader;
_Static_assert(sizeof(FrameHeader) == LOG_HEADER_SIZE, "the header has no padding");

static uint32_t checksum_header(const Log *log, const FrameHeader *header, uint64_t offset) {
    size_t size = sizeof *header - sizeof header->header_checksum;
    return (uint32_t)storage_checksum(&header->size, size, log->seed + offset);
}

void log_create(Log *log) {
    pthread_mutex_init(&log->lock, NULL);
    pthread_cond_init(&log->synced, NULL);
}

void log_destroy(Log *log) {
    file_close(log->file);
    pthread_mutex_destroy(&log->lock);
    pthread_cond_destroy(&log->synced);
}

typedef struct {
    Log *log;
    Buffer bytes;
    uint64_t offset; // Of the bytes.
} LogReader;

// `*bytes` is NULL if the file ends first.
static Status read_at(LogReader *reader, uint64_t offset, size_t size, const char **bytes) {
    Log *log = reader->log;
    *bytes = NULL;
    if (offset + size > log->file_size) return STATUS_OK;
    if (offset < reader->offset || offset + size > reader->offset + reader->bytes.size) {
        size_t wanted = MIN(MAX(size, (size_t)READ_SIZE), log->file_size - offset);
        reader->bytes.size = 0;
        reader->offset = offset;
        TRY(ALLOCATED(buffer_extend(&reader->bytes, wanted)));
        TRY(file_read_exactly(log->file, reader->bytes.context, offset, reader->bytes.data,
                              wanted));
    }
    *bytes = reader->bytes.data + (offset - reader->offset);
    return STATUS_OK;
}

// `records->data` is NULL unless a whole frame lies there.
static Status read_frame(LogReader *reader, uint64_t offset, FrameHeader *header, Text *records) {
    const char *bytes;
    *records = (Text){0};
    TRY(read_at(reader, offset, sizeof *header, &bytes));
    if (!bytes) return STATUS_OK;
    memcpy(header, bytes, sizeof *header);
    if (header->size < sizeof *header || header->synced_size > offset ||
        header->header_checksum != checksum_header(reader->log, header, offset)) {
        return STATUS_OK;
    }
    size_t size = header->size - sizeof *header;
    TRY(read_at(reader, offset + sizeof *header, size, &bytes));
    if (bytes && header->checksum == storage_checksum(bytes, size, reader->log->seed)) {
        *records = (Text){bytes, size};
    }
    return STATUS_OK;
}

static Status check_end_is_torn(LogReader *reader) {
    Log *log = reader->log;
    for (uint64_t offset = log->size; offset < log->file_size; offset += FRAME_ALIGNMENT) {
        FrameHeader header;
        Text records;
        TRY(read_frame(reader, offset, &header, &records));
        if (!records.data || header.synced_size <= log->size) continue;
        Context *context = reader->bytes.context;
        file_report_damage(log->file, context, "a commit in the middle cannot be read");
        return error_detail(context->error, "It starts at offset %llu.",
                            (unsigned long long)log->size);
    }
    return STATUS_OK;
}

static Status visit_frames(LogReader *reader, FrameVisitor *visit, void *state) {
    for (;;) {
        FrameHeader header;
        Text records;
        TRY(read_frame(reader, reader->log->size, &header, &records));
        if (!records.data) return check_end_is_torn(reader);
        TRY(visit(state, header.commit, records));
        reader->log->size += align_up(header.size, FRAME_ALIGNMENT);
    }
}

Status log_recover(Log *log, Context *context, uint64_t seed, FrameVisitor *visit, void *state) {
    const FileSystem *system = log->file->system;
    log->seed = seed;
    TRY(system->size(log->file, context, &log->file_size));
    if (log->file_size == 0) return STATUS_OK;
    LogReader reader = {log, {.context = context}};
    Status status = visit_frames(&reader, visit, state);
    buffer_release(&reader.bytes);
    TRY(status);
    // Frames beyond a torn one must not come back to life behind those that take its place.
    if (log->file_size > log->size) TRY(system->truncate(log->file, context, log->size));
    log->file_size = log->synced_size = log->size;
    return system->sync(log->file, context);
}

// A sync that need not change the file's size is much quicker. A full disk only goes without.
static void extend_file(Log *log, Context *context, uint64_t end) {
    size_t size = MIN(MAX(end, (uint64_t)SMALLEST_EXTENSION), (uint64_t)LARGEST_EXTENSION);
    char *zeros = memory_allocate_zeroed(context->memory, size, NULL);
    if (zeros && file_write(log->file, context, end, zeros, size) == STATUS_OK) {
        log->file_size = end + size;
    }
    memory_free(zeros);
}

// A write that failed may still have left a whole frame, which must not count as a commit.
static void cut_back(Log *log, const Context *context, uint64_t size) {
    Error error;
    Context quiet = *context;
    quiet.error = &error;
    if (log->file->system->truncate(log->file, &quiet, size) == STATUS_OK) {
        (void)log->file->system->sync(log->file, &quiet);
    }
}

Status log_append(Log *log, Context *context, Version commit, char *frame, size_t size,
                  bool will_sync) {
    FrameHeader header = {.size = (uint32_t)size, .commit = commit};
    header.checksum = storage_checksum(frame + sizeof header, size - sizeof header, log->seed);
    memset(frame + size, 0, FRAME_ALIGNMENT);
    size = align_up(size, FRAME_ALIGNMENT);
    pthread_mutex_lock(&log->lock);
    Status status = log_check_health(log, context->error);
    uint64_t offset = log->size;
    header.synced_size = log->synced_size;
    header.header_checksum = checksum_header(log, &header, offset);
    memcpy(frame, &header, sizeof header);
    if (status == STATUS_OK) status = file_write(log->file, context, offset, frame, size);
    if (status == STATUS_OK) {
        log->size += size;
        log->written_version = commit;
        if (!will_sync) log->acknowledged_size = log->size;
        if (will_sync && log->size > log->file_size) extend_file(log, context, log->size);
    } else if (!log->has_failed) {
        cut_back(log, context, offset);
        log->file_size = offset;
    }
    pthread_mutex_unlock(&log->lock);
    return status;
}

static void record_failure(Log *log, const Error *error) {
    if (log->has_failed) return;
    log->failure = *error;
    log->has_failed = true;
}

void log_note_failure(Log *log, const Error *error) {
    pthread_mutex_lock(&log->lock);
    record_failure(log, error);
    pthread_mutex_unlock(&log->lock);
}

Status log_report_failure(const Log *log, Error *error) {
    *error = log->failure;
    error_detail(error, "The database accepts no writes after a failed sync.");
    return error_hint(error,
                      "Close it and open it again, which recovers every acknowledged commit.");
}

// The lock is held, but not while the disk works.
static void sync_for_all(Log *log, Context *context) {
    uint64_t size = log->size;
    Version version = log->written_version;
    log->is_syncing = true;
    pthread_mutex_unlock(&log->lock);
    Status status = log->file->system->sync(log->file, context);
    pthread_mutex_lock(&log->lock);
    log->is_syncing = false;
    if (status == STATUS_OK) {
        log->synced_size = size;
        log->synced_version = version;
    } else {
        record_failure(log, context->error);
        cut_back(log, context, MAX(log->synced_size, log->acknowledged_size));
    }
    pthread_cond_broadcast(&log->synced);
}

Status log_sync(Log *log, Context *context, Version commit) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&log->lock);
    while (log->synced_version < commit && status == STATUS_OK) {
        if (log->is_syncing) {
            pthread_cond_wait(&log->synced, &log->lock);
            continue;
        }
        status = log_check_health(log, context->error);
        if (status == STATUS_OK) sync_for_all(log, context);
    }
    pthread_mutex_unlock(&log->lock);
    return status;
}

void log_restart(Log *log, uint64_t seed, Version commit) {
    pthread_mutex_lock(&log->lock);
    while (log->is_syncing) pthread_cond_wait(&log->synced, &log->lock);
    log->seed = seed;
    log->file_size = MAX(log->file_size, log->size);
    log->size = log->synced_size = log->acknowledged_size = 0;
    log->synced_version = log->written_version = commit;
    pthread_mutex_unlock(&log->lock);
}

Status log_empty(Log *log, Context *context) {
    if (log->file_size == 0) return STATUS_OK;
    log->file_size = 0;
    return log->file->system->truncate(log->file, context, 0);
}
