#include "storage/disk/space.h"

#include <lz4.h>
#include <pthread.h>
#include <xxhash.h>

#include "base/bitmap.h"
#include "storage/window.h"

enum { SIZE_CLASS_COUNT = 64, EXACT_SIZE_CLASSES = 16, LARGEST_LZ4_RATIO = 256 };

// The state of 64 granules.
typedef struct {
    uint64_t used;
    uint64_t fresh;    // Taken since the last checkpoint began, so none refers to it.
    uint64_t released; // Free once the next checkpoint is durable.
} MapWord;

typedef struct {
    SpaceSurvey *survey;
    Extent extent;
    uint32_t level;
} PendingSurvey;

struct Space {
    File *file;
    uint64_t opened_size;
    pthread_mutex_t survey_lock;
    Window surveys;

    pthread_mutex_t lock;
    Window map;
    uint64_t end; // No granule from here on is used.
    uint64_t file_granules, released_granules;
    uint64_t rovers[SIZE_CLASS_COUNT]; // Where the search for a gap of each size goes on.
    uint32_t hold_count;
};

uint64_t storage_checksum(const void *bytes, size_t size, uint64_t seed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return 0; // Lets a fuzzer reach the code behind the checksums.
#else
    return XXH3_64bits_withSeed(bytes, size, seed);
#endif
}

static bool checksum_matches(const char *bytes, Extent extent) {
    return (uint32_t)storage_checksum(bytes, extent.size, extent.offset) == extent.checksum;
}

static uint64_t granules_of(uint64_t size) { return (size + SPACE_GRANULE - 1) / SPACE_GRANULE; }

static MapWord *map_word(const Space *space, uint64_t granule) {
    return window_at(&space->map, sizeof(MapWord), granule / 64);
}

// The bits of the word at `*granule` that lie before `end`. Moves on to the next word.
static uint64_t take_mask(uint64_t *granule, uint64_t end) {
    uint64_t shift = *granule % 64, count = MIN(64 - shift, end - *granule);
    *granule += count;
    return UINT64_MAX >> (64 - count) << shift;
}

static Status cover(Space *space, Context *context, uint64_t granule_count) {
    size_t words = bitmap_words(granule_count) + 1;
    if (words <= space->map.end) return STATUS_OK;
    size_t extra = words - space->map.end;
    TRY(window_reserve(&space->map, context, sizeof(MapWord), extra));
    memset(window_push(&space->map, sizeof(MapWord), extra), 0, extra * sizeof(MapWord));
    return STATUS_OK;
}

static void mark_used(Space *space, uint64_t start, uint64_t end, bool is_fresh) {
    for (uint64_t granule = start; granule < end;) {
        MapWord *word = map_word(space, granule);
        uint64_t mask = take_mask(&granule, end);
        word->used |= mask;
        if (is_fresh) word->fresh |= mask;
    }
    space->end = MAX(space->end, end);
}

Status space_open(Context *context, File *file, Space **space) {
    uint64_t size;
    TRY(file->system->size(file, context, &size));
    TRY(HEAP_NEW(context, *space, 1));
    **space = (Space){.file = file, .opened_size = size, .file_granules = granules_of(size)};
    pthread_mutex_init(&(*space)->lock, NULL);
    pthread_mutex_init(&(*space)->survey_lock, NULL);
    return cover(*space, context, granules_of(size));
}

void space_close(Space *space) {
    if (!space) return;
    pthread_mutex_destroy(&space->lock);
    pthread_mutex_destroy(&space->survey_lock);
    window_release(&space->map);
    window_release(&space->surveys);
    memory_free(space);
}

Status file_report_damage(const File *file, Context *context, const char *what) {
    error_set(context->error, SQLSTATE_DATA_CORRUPTED, "file \"%s\" is damaged: %s", file->path,
              what);
    return error_hint(context->error, "Restore the database from a backup.");
}

Status space_report_damage(const Space *space, Context *context, const char *what) {
    return file_report_damage(space->file, context, what);
}

Status space_mark(Space *space, Context *context, Extent extent) {
    if (extent.size == 0) return STATUS_OK;
    if (extent.offset + extent.size > space->opened_size) {
        return space_report_damage(space, context, "it ends too early");
    }
    uint64_t start = extent.offset / SPACE_GRANULE;
    pthread_mutex_lock(&space->lock);
    mark_used(space, start, start + granules_of(extent.size), false);
    pthread_mutex_unlock(&space->lock);
    return STATUS_OK;
}

Status space_mark_later(Space *space, Context *context, SpaceSurvey *survey, Extent extent,
                        uint32_t level) {
    PendingSurvey pending = {survey, extent, level};
    return window_append(&space->surveys, context, &pending, sizeof pending);
}

static Status finish_surveys(Space *space, Context *context) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&space->survey_lock);
    while (status == STATUS_OK && window_count(&space->surveys) > 0) {
        const PendingSurvey *next = window_at(&space->surveys, sizeof *next, space->surveys.first);
        status = next->survey(space, context, next->extent, next->level);
        if (status == STATUS_OK) space->surveys.first++;
    }
    pthread_mutex_unlock(&space->survey_lock);
    return status;
}

// The first granule from `granule` on that is used, or free; `limit` if there is none before it.
static uint64_t find_next(const Space *space, uint64_t granule, uint64_t limit, bool is_used) {
    while (granule < limit) {
        uint64_t word = map_word(space, granule)->used;
        word = (is_used ? word : ~word) >> (granule % 64);
        if (word) return MIN(limit, granule + (uint64_t)__builtin_ctzll(word));
        granule += 64 - granule % 64;
    }
    return limit;
}

static uint32_t size_class(uint64_t count) {
    if (count < EXACT_SIZE_CLASSES) return (uint32_t)count;
    return EXACT_SIZE_CLASSES + (uint32_t)(63 - __builtin_clzll(count));
}

// The lowest gap that fits, which lets the file shrink.
static uint64_t find_gap(Space *space, uint64_t count) {
    uint64_t *rover = &space->rovers[size_class(count)];
    uint64_t start = find_next(space, *rover, space->end, false);
    while (start < space->end) {
        uint64_t limit = MIN(start + count, space->end);
        uint64_t next_used = find_next(space, start, limit, true);
        if (next_used == limit) break;
        start = find_next(space, next_used, space->end, false);
    }
    *rover = start;
    return start;
}

static Status allocate(Space *space, Context *context, Extent *extents, uint32_t count) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) total += granules_of(extents[i].size);
    pthread_mutex_lock(&space->lock);
    Status status = cover(space, context, space->end + total);
    for (uint32_t i = 0; i < count && status == STATUS_OK; i++) {
        uint64_t granules = granules_of(extents[i].size), start = find_gap(space, granules);
        mark_used(space, start, start + granules, true);
        extents[i].offset = start * SPACE_GRANULE;
    }
    space->file_granules = MAX(space->file_granules, space->end);
    pthread_mutex_unlock(&space->lock);
    return status;
}

static void release(Space *space, Extent *extent) {
    uint64_t start = extent->offset / SPACE_GRANULE, end = start + granules_of(extent->size);
    *extent = (Extent){0};
    end = MIN(end, space->map.end * 64);
    uint64_t freed = 0;
    for (uint64_t granule = start; granule < end;) {
        MapWord *word = map_word(space, granule);
        uint64_t mask = take_mask(&granule, end), fresh = word->fresh & mask;
        word->used &= ~fresh;
        word->fresh &= ~fresh;
        word->released |= mask & ~fresh;
        freed |= fresh;
    }
    if (!freed && start < end) space->released_granules += end - start;
    for (uint32_t i = 0; freed && i <= size_class(end - start); i++) {
        space->rovers[i] = MIN(space->rovers[i], start);
    }
}

void space_release_many(Space *space, Extent *extents, uint32_t count) {
    pthread_mutex_lock(&space->lock);
    for (uint32_t i = 0; i < count; i++) release(space, &extents[i]);
    pthread_mutex_unlock(&space->lock);
}

void space_release(Space *space, Extent *extent) {
    if (extent->size > 0) space_release_many(space, extent, 1);
}

static Status write_pieces(Space *space, Context *context, const char *bytes, Extent *extents,
                           uint32_t count) {
    size_t run_size = 0;
    for (uint32_t i = 0; i < count; i++) {
        Extent *extent = &extents[i];
        size_t padded = align_up(extent->size, SPACE_GRANULE);
        extent->checksum =
            (uint32_t)storage_checksum(bytes + run_size, extent->size, extent->offset);
        if (i + 1 < count && extents[i + 1].offset == extent->offset + padded) {
            run_size += padded;
            continue;
        }
        TRY(file_write(space->file, context, extent->offset - run_size, bytes,
                       run_size + extent->size));
        bytes += run_size + padded;
        run_size = 0;
    }
    return STATUS_OK;
}

Status space_write_many(Space *space, Context *context, const char *bytes, Extent *extents,
                        uint32_t count) {
    TRY(finish_surveys(space, context));
    TRY(allocate(space, context, extents, count));
    if (write_pieces(space, context, bytes, extents, count) == STATUS_OK) return STATUS_OK;
    for (uint32_t i = 0; i < count; i++) space_release(space, &extents[i]);
    return STATUS_FAILED;
}

Status space_write(Space *space, Context *context, Text bytes, Extent *extent) {
    if (bytes.size > SPACE_LARGEST_EXTENT) {
        return error_set(context->error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "cannot store a block of %zu bytes", bytes.size);
    }
    Extent written = {.size = (uint32_t)bytes.size};
    TRY(space_write_many(space, context, bytes.data, &written, 1));
    *extent = written;
    return STATUS_OK;
}

Status space_read(Space *space, Context *context, Extent extent, char **bytes) {
    char *data = memory_allocate(context->memory, extent.size, context->error);
    if (!data) return STATUS_FAILED;
    Status status = file_read_exactly(space->file, context, extent.offset, data, extent.size);
    if (status == STATUS_OK && !checksum_matches(data, extent)) {
        space_report_damage(space, context, "a checksum does not match");
        status = error_detail(context->error, "The block of %u bytes is at offset %llu.",
                              extent.size, (unsigned long long)extent.offset);
    }
    if (status == STATUS_OK) {
        *bytes = data;
    } else {
        memory_free(data);
    }
    return status;
}

// The unpacked size, or zero for bytes that follow as they are.
void buffer_append_packed(Buffer *packed, Text bytes) {
    size_t start = packed->size;
    if (bytes.size > SPACE_GRANULE && bytes.size < LZ4_MAX_INPUT_SIZE) {
        buffer_append_varint(packed, bytes.size);
        int room = (int)(bytes.size - bytes.size / 8);
        char *target = buffer_extend(packed, (size_t)room);
        if (!target) return;
        int size = LZ4_compress_default(bytes.data, target, (int)bytes.size, room);
        packed->size -= (size_t)(room - size);
        if (size > 0) return;
    }
    packed->size = start;
    buffer_append_varint(packed, 0);
    buffer_append(packed, bytes.data, bytes.size);
}

Status space_write_packed(Space *space, Context *context, Text bytes, Extent *extent) {
    Buffer packed = {.context = context};
    buffer_append_packed(&packed, bytes);
    Status status = buffer_status(&packed);
    if (status == STATUS_OK) status = space_write(space, context, buffer_text(&packed), extent);
    buffer_release(&packed);
    return status;
}

static Status unpack(Space *space, Context *context, Reader packed, size_t size, char **bytes) {
    size_t packed_size = reader_remaining(&packed);
    if (size >= LZ4_MAX_INPUT_SIZE || size / LARGEST_LZ4_RATIO > packed_size) {
        return space_report_damage(space, context, "a block has an impossible size");
    }
    char *data = memory_allocate(context->memory, size, context->error);
    if (!data) return STATUS_FAILED;
    if (LZ4_decompress_safe(packed.next, data, (int)packed_size, (int)size) != (int)size) {
        memory_free(data);
        return space_report_damage(space, context, "a block does not decompress");
    }
    *bytes = data;
    return STATUS_OK;
}

Status space_read_packed(Space *space, Context *context, Extent extent, char **bytes,
                         size_t *size) {
    char *stored;
    TRY(space_read(space, context, extent, &stored));
    Reader reader = reader_of((Text){stored, extent.size});
    *size = reader_varint(&reader);
    if (*size == 0) {
        *size = reader_remaining(&reader);
        *bytes = memmove(stored, reader.next, *size);
        return STATUS_OK;
    }
    Status status = unpack(space, context, reader, *size, bytes);
    memory_free(stored);
    return status;
}

Status space_sync(Space *space, Context *context) {
    pthread_mutex_lock(&space->lock);
    for (uint64_t word = 0; word < space->map.end; word++) map_word(space, word * 64)->fresh = 0;
    pthread_mutex_unlock(&space->lock);
    return space->file->system->sync(space->file, context);
}

static void free_released(Space *space) {
    space->end = space->released_granules = 0;
    for (uint64_t granule = 0; granule < space->map.end * 64; granule += 64) {
        MapWord *word = map_word(space, granule);
        word->used &= ~word->released;
        word->released = 0;
        if (word->used) space->end = granule + 64 - (uint64_t)__builtin_clzll(word->used);
    }
    memset(space->rovers, 0, sizeof space->rovers);
}

void space_note_checkpoint(Space *space, Context *context) {
    // Released extents may be ones that a survey has yet to mark. They wait for a later turn.
    if (finish_surveys(space, context) != STATUS_OK) return;
    pthread_mutex_lock(&space->lock);
    if (space->hold_count == 0) {
        free_released(space);
        File *file = space->file;
        if (space->end < space->file_granules &&
            file->system->truncate(file, context, space->end * SPACE_GRANULE) == STATUS_OK) {
            space->file_granules = space->end;
        }
    }
    pthread_mutex_unlock(&space->lock);
}

uint64_t space_released_size(Space *space) {
    pthread_mutex_lock(&space->lock);
    uint64_t size = space->released_granules * SPACE_GRANULE;
    pthread_mutex_unlock(&space->lock);
    return size;
}

Status space_measure(Space *space, Context *context, uint64_t *used_size, uint64_t *file_size) {
    TRY(finish_surveys(space, context));
    uint64_t used = 0;
    pthread_mutex_lock(&space->lock);
    for (uint64_t word = 0; word < space->map.end; word++) {
        used += (uint64_t)__builtin_popcountll(map_word(space, word * 64)->used);
    }
    *used_size = used * SPACE_GRANULE;
    *file_size = space->file_granules * SPACE_GRANULE;
    pthread_mutex_unlock(&space->lock);
    return STATUS_OK;
}

void space_hold(Space *space) {
    pthread_mutex_lock(&space->lock);
    space->hold_count++;
    pthread_mutex_unlock(&space->lock);
}

void space_end_hold(Space *space) {
    pthread_mutex_lock(&space->lock);
    space->hold_count--;
    pthread_mutex_unlock(&space->lock);
}

void extent_encode(Buffer *buffer, Extent extent) {
    buffer_append_varint(buffer, extent.size);
    if (extent.size == 0) return;
    buffer_append_varint(buffer, extent.offset / SPACE_GRANULE);
    buffer_append(buffer, &extent.checksum, sizeof extent.checksum);
}

Extent extent_decode(Reader *reader) {
    uint64_t size = reader_varint(reader);
    if (size == 0) return (Extent){0};
    uint64_t granule = reader_varint(reader);
    Extent extent = {.offset = granule * SPACE_GRANULE, .size = (uint32_t)size};
    reader_read(reader, &extent.checksum, sizeof extent.checksum);
    if (size > SPACE_LARGEST_EXTENT || granule >> 48) reader->has_failed = true;
    return reader->has_failed ? (Extent){0} : extent;
}
