// storage/disk/space.h: the data file, as checksummed extents that are written once.
// - What the last checkpoint refers to is never overwritten: a released extent is reused only
//   after the next one.
// - The map of used space is not stored. Opening marks what the manifest leads to, so a crash
//   leaks nothing, and whatever was written but not checkpointed simply does not exist.
// - Any thread may call these. Releasing needs no memory.
#pragma once

#include "base/buffer.h"
#include "base/file.h"

enum { SPACE_GRANULE = 128, SPACE_LARGEST_EXTENT = INT32_MAX, LONGEST_VARINT = 10 };

typedef struct {
    uint64_t offset;
    uint32_t size; // Zero for no extent.
    uint32_t checksum;
} Extent;

static inline bool extent_passes(Extent extent, uint64_t boundary) {
    return extent.offset + extent.size > boundary;
}

typedef struct Space Space;

Status space_open(Context *context, File *file, Space **space); // Borrows the file.
void space_close(Space *space);

// Marks the extents that this one leads to. It runs before the first write, not on opening.
typedef Status SpaceSurvey(Space *space, Context *context, Extent extent, uint32_t level);
Status space_mark(Space *space, Context *context, Extent extent);
Status space_mark_later(Space *space, Context *context, SpaceSurvey *survey, Extent extent,
                        uint32_t level);

Status space_write(Space *space, Context *context, Text bytes, Extent *extent);
// Writes pieces that lie in `bytes` one after another, each padded to a whole granule, with few
// system calls. The caller has set their sizes. On failure none is written.
Status space_write_many(Space *space, Context *context, const char *bytes, Extent *extents,
                        uint32_t count);
// Checks the checksum. Release the bytes with memory_free.
Status space_read(Space *space, Context *context, Extent extent, char **bytes);
void space_release(Space *space, Extent *extent); // Clears it. Takes an empty one.
void space_release_many(Space *space, Extent *extents, uint32_t count);

// The same with LZ4.
void buffer_append_packed(Buffer *packed, Text bytes);
Status space_write_packed(Space *space, Context *context, Text bytes, Extent *extent);
Status space_read_packed(Space *space, Context *context, Extent extent, char **bytes, size_t *size);

Status file_report_damage(const File *file, Context *context, const char *what);
Status space_report_damage(const Space *space, Context *context, const char *what);

// A checkpoint syncs what it refers to, and then says that it is durable.
Status space_sync(Space *space, Context *context);
void space_note_checkpoint(Space *space, Context *context);
uint64_t space_released_size(Space *space); // What a checkpoint would free.
// How much of the file is in use, and how long it is.
Status space_measure(Space *space, Context *context, uint64_t *used_size, uint64_t *file_size);
// While it is held, nothing that the last checkpoint refers to is overwritten.
void space_hold(Space *space);
void space_end_hold(Space *space);

uint64_t storage_checksum(const void *bytes, size_t size, uint64_t seed);
void extent_encode(Buffer *buffer, Extent extent);
Extent extent_decode(Reader *reader);

// The same as buffer_append_varint, where room is known to be. Returns the end.
static inline char *put_varint(char *target, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *target++ = (char)(number | 0x80);
    *target++ = (char)number;
    return target;
}
