// A table on disk. What does not change is written once, in extents of its own: each group's
// descriptor, and each stretch of the history. The manifest holds the rest.
#include "storage/disk/disk.h"

static void encode_step(Buffer *buffer, const Step *step) {
    buffer_append_varint(buffer, step->version);
    buffer_append_varint(buffer, step->commit);
    buffer_append_varint(buffer, (uint64_t)step->first);
    buffer_append_varint(buffer, (uint64_t)step->end);
    buffer_append_varint(buffer, step->change_end);
    buffer_append_varint(buffer, step->row_count);
    buffer_append_varint(buffer, step->write_count);
}

static RowId decode_id(Reader *reader) {
    uint64_t id = reader_varint(reader);
    reader->has_failed |= id >> ROW_ID_BITS != 0;
    return reader->has_failed ? 0 : (RowId)id;
}

static Step decode_step(Reader *reader) {
    Step step = {0};
    step.version = reader_varint(reader);
    step.commit = reader_varint(reader);
    step.first = decode_id(reader);
    step.end = decode_id(reader);
    step.change_end = reader_varint(reader);
    step.row_count = reader_varint(reader);
    step.write_count = reader_varint(reader);
    reader->has_failed |= step.first > step.end || step.change_end == 0 ||
                          step.change_end > INT64_MAX || step.write_count > INT64_MAX;
    return step;
}

// Empties the buffer too.
static Status write_buffer(Space *space, Buffer *buffer, Extent *extent) {
    TRY(buffer_status(buffer));
    TRY(space_write_packed(space, buffer->context, buffer_text(buffer), extent));
    buffer->size = 0;
    return STATUS_OK;
}

static Status save_group(RowGroup *group, Buffer *buffer) {
    Space *space = group->cache->space;
    if (group->descriptor.size == 0) {
        buffer_append_varint(buffer, (uint64_t)group->first);
        buffer_append_varint(buffer, (uint64_t)group->end);
        buffer_append_varint(buffer, group->row_count);
        for (uint32_t i = 0; i < group->column_count; i++) {
            extent_encode(buffer, group->columns[i].extent);
            segment_summary_encode(buffer, &group->columns[i].summary);
        }
        TRY(write_buffer(space, buffer, &group->descriptor));
    }
    if (!group->deleted || group->deleted_extent.size > 0) return STATUS_OK;
    buffer_append(buffer, group->deleted, bitmap_size(group->row_count));
    return write_buffer(space, buffer, &group->deleted_extent);
}

// Each step is followed by the count of its changes, and those.
static void encode_steps(Buffer *buffer, const History *history, uint64_t *number) {
    enum { CHUNK_SIZE = 4 << 20 };
    for (; *number < history->steps.end && buffer->size < CHUNK_SIZE; ++*number) {
        const Step *step = history_step(history, *number);
        encode_step(buffer, step);
        buffer_append_varint(buffer, step->change_end - step[-1].change_end);
        for (uint64_t i = step[-1].change_end; i < step->change_end; i++) {
            const Change *change = history_change(history, i);
            ChangedRows rows = change_rows(change);
            int skipped = __builtin_ctzll(rows.mask);
            buffer_append_varint(buffer,
                                 (uint64_t)(rows.base + skipped) << 1 | change_is_delete(change));
            if (change_is_delete(change)) {
                buffer_append_varint(buffer, rows.mask >> skipped);
            } else {
                buffer_append_counted(buffer, history_image(history, change));
            }
        }
    }
}

static Status save_history(Table *table, Buffer *buffer) {
    const History *history = &table->history;
    Window *chunks = &table->chunks;
    HistoryChunk chunk = {history->steps.first + 1};
    if (window_count(chunks) > 0)
        chunk = *(HistoryChunk *)window_at(chunks, sizeof chunk, chunks->end - 1);
    while (chunk.step_end < history->steps.end) {
        TRY(window_reserve(chunks, buffer->context, sizeof chunk, 1));
        encode_steps(buffer, history, &chunk.step_end);
        TRY(write_buffer(table->storage->forest.space, buffer, &chunk.extent));
        *(HistoryChunk *)window_push(chunks, sizeof chunk, 1) = chunk;
    }
    return STATUS_OK;
}

Status table_save(Table *table, Context *context) {
    Buffer buffer = {.context = context};
    Status status = save_history(table, &buffer);
    for (size_t number = 0; number < table_group_count(table) && status == STATUS_OK; number++) {
        status = save_group(table_group(table, number), &buffer);
    }
    buffer_release(&buffer);
    return status;
}

void table_encode(Buffer *buffer, const Table *table) {
    buffer_append_varint(buffer, table->format.count);
    for (uint32_t i = 0; i < table->format.count; i++) {
        buffer_append(buffer, &table->format.fields[i].type, sizeof(Type));
    }
    encode_step(buffer, history_base(&table->history));
    buffer_append_varint(buffer, table->readable_from);
    buffer_append_varint(buffer, (uint64_t)table->stored_first);
    tree_encode(buffer, &table->tail);
    buffer_append_varint(buffer, window_count(&table->chunks));
    for (uint64_t i = table->chunks.first; i < table->chunks.end; i++) {
        extent_encode(buffer,
                      ((HistoryChunk *)window_at(&table->chunks, sizeof(HistoryChunk), i))->extent);
    }
    buffer_append_varint(buffer, table_group_count(table));
    for (size_t number = 0; number < table_group_count(table); number++) {
        const RowGroup *group = table_group(table, number);
        extent_encode(buffer, group->descriptor);
        extent_encode(buffer, group->deleted_extent);
        buffer_append_varint(buffer, group->purged_count);
    }
    buffer_append_varint(buffer, table->cursors.end);
    for (size_t i = 0; i < table->cursors.end; i++) {
        const CursorRecord *record = window_at(&table->cursors, sizeof *record, i);
        buffer_append_varint(buffer, record->owner);
        buffer_append_varint(buffer, record->version);
    }
}

typedef Status ExtentDecoder(Table *table, Context *context, Reader *reader, void *state);

static Status decode_extent(Table *table, Context *context, Extent extent, ExtentDecoder *decode,
                            void *state) {
    Space *space = table->storage->forest.space;
    char *bytes;
    size_t size;
    TRY(space_mark(space, context, extent));
    TRY(space_read_packed(space, context, extent, &bytes, &size));
    Reader reader = reader_of((Text){bytes, size});
    Status status = decode(table, context, &reader, state);
    memory_free(bytes);
    if (status != STATUS_OK || !reader.has_failed) return status;
    return space_report_damage(space, context, "a table's description is malformed");
}

// Adds the change to the history if it is kept, and counts its rows.
static Status decode_change(Table *table, Context *context, Reader *reader, const Step *step,
                            bool is_kept, uint64_t *write_count) {
    uint64_t code = reader_varint(reader), mask = code & 1 ? reader_varint(reader) : 1;
    uint64_t id = code >> 1, last = id + 63 - (uint64_t)__builtin_clzll(mask | 1);
    Text image = code & 1 ? (Text){0} : reader_counted(reader);
    reader->has_failed |= mask == 0 || last >= (uint64_t)step->end ||
                          last / DELETE_BLOCK_ROWS != id / DELETE_BLOCK_ROWS ||
                          (!(code & 1) && !row_is_valid(&table->format, image));
    if (!is_kept || reader->has_failed) return STATUS_OK;
    *write_count += (uint64_t)__builtin_popcountll(mask);
    TRY(history_reserve(&table->history, context, 1, code & 1 ? 0 : image.size + 1));
    if (code & 1) {
        history_add_deletes(&table->history, (RowId)id, mask);
    } else {
        history_add_update(&table->history, (RowId)id, image);
    }
    return STATUS_OK;
}

// A chunk may start with steps that have since been forgotten.
static Status decode_steps(Table *table, Context *context, Reader *reader, void *state) {
    History *history = &table->history;
    while (reader_remaining(reader) > 0 && !reader->has_failed) {
        Step step = decode_step(reader), last = *history_latest(history);
        bool is_kept = step.version > history_base(history)->version;
        uint64_t least_write_count = last.write_count + (uint64_t)(step.end - last.end);
        for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
            TRY(decode_change(table, context, reader, &step, is_kept, &least_write_count));
        }
        if (!is_kept) continue;
        reader->has_failed |= step.version <= last.version || step.first < last.first ||
                              step.end < last.end || step.change_end != history->changes.end ||
                              step.write_count < least_write_count;
        step.image_end = history->images.end;
        TRY(window_append(&history->steps, context, &step, sizeof step));
    }
    return STATUS_OK;
}

static Status decode_descriptor(Table *table, Context *context, Reader *reader, void *state) {
    RowId first = decode_id(reader), end = decode_id(reader);
    uint64_t row_count = reader_varint(reader), span = (uint64_t)(end - first);
    size_t count = table_group_count(table);
    reader->has_failed |= row_count == 0 || row_count > ROW_GROUP_MAX_ROWS || span < row_count ||
                          span > UINT32_MAX || end > table->stored_end ||
                          (count > 0 && first < table_group(table, count - 1)->end);
    if (reader->has_failed) return STATUS_OK;
    RowGroup **group = state;
    TRY(group_create(&table->storage->cache, context, &table->format, (uint32_t)row_count,
                     span > row_count, group));
    (*group)->first = first;
    (*group)->end = end;
    for (uint32_t i = 0; i < (*group)->column_count && !reader->has_failed; i++) {
        StoredColumn *column = &(*group)->columns[i];
        column->extent = extent_decode(reader);
        column->size = column->extent.size;
        segment_summary_decode(reader, column->type, &column->summary);
        reader->has_failed |= column->size == 0 || column->summary.row_count != row_count;
        TRY(space_mark((*group)->cache->space, context, column->extent));
    }
    return span > row_count && !reader->has_failed ? group_list_distances(*group, context)
                                                   : STATUS_OK;
}

static Status decode_deleted(Table *table, Context *context, Reader *reader, void *state) {
    RowGroup *group = state;
    TRY(group_prepare_deletes(group, context));
    reader_read(reader, group->deleted, bitmap_size(group->row_count));
    return STATUS_OK;
}

static Status decode_group(Table *table, Context *context, Reader *reader) {
    Extent descriptor = extent_decode(reader), deleted = extent_decode(reader);
    uint32_t purged_count = (uint32_t)reader_varint(reader);
    if (reader->has_failed) return STATUS_OK;
    RowGroup *group = NULL;
    TRY(window_reserve(&table->groups, context, sizeof group, 1));
    Status status = decode_extent(table, context, descriptor, decode_descriptor, &group);
    if (group) table_insert_group(table, table_group_count(table), group);
    TRY(status);
    group->descriptor = descriptor;
    group->deleted_extent = deleted;
    group->purged_count = purged_count;
    table->has_purged_groups = true;
    return deleted.size > 0 ? decode_extent(table, context, deleted, decode_deleted, group)
                            : STATUS_OK;
}

static Status decode_contents(Table *table, Context *context, Reader *reader) {
    History *history = &table->history;
    table->readable_from = reader_varint(reader);
    reader->has_failed |= table->readable_from < history_base(history)->version;
    table->stored_first = decode_id(reader);
    reader->has_failed |= table->stored_first > history_base(history)->first;
    TRY(tree_decode(&table->tail, context, reader));
    for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
        HistoryChunk chunk = {.extent = extent_decode(reader)};
        TRY(decode_extent(table, context, chunk.extent, decode_steps, NULL));
        chunk.step_end = history->steps.end;
        TRY(window_append(&table->chunks, context, &chunk, sizeof chunk));
    }
    const Step *latest = history_latest(history);
    reader->has_failed |= latest->version > table->storage->latest;
    table->stored_end = latest->end;
    table->row_count = latest->row_count;
    table->last_change = latest->version;
    for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
        TRY(decode_group(table, context, reader));
    }
    for (uint64_t number = history->changes.first; number < history->changes.end; number++) {
        ChangedRows rows = change_rows(history_change(history, number));
        for (RowId id; changed_rows_take(&rows, &id);) {
            RowGroup *group = table_group_of(table, id);
            if (group) TRY(group_note_history(group, context, history, id));
        }
    }
    for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
        CursorRecord record = {.owner = reader_varint(reader)};
        record.version = reader_varint(reader);
        TRY(window_append(&table->cursors, context, &record, sizeof record));
        table->has_new_cursors = true;
    }
    return STATUS_OK;
}

Status table_decode_types(Arena *arena, Reader *reader, TypeList *types) {
    for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
        Type type;
        reader_read(reader, &type, sizeof type);
        reader->has_failed |= !type_is_valid(type);
        TRY(LIST_APPEND(arena, types, type));
    }
    return STATUS_OK;
}

Status table_decode(Storage *storage, Context *context, Reader *reader, ObjectId id) {
    Arena arena = {.context = context};
    TypeList types = {0};
    Table *table = NULL;
    Status status = table_decode_types(&arena, reader, &types);
    Step base = decode_step(reader);
    if (status == STATUS_OK && !reader->has_failed) {
        status = table_allocate(storage, context, types, base, &table);
    }
    arena_release(&arena);
    if (!table) return status;
    table->life.dropped = LATEST_VERSION;
    if (decode_contents(table, context, reader) == STATUS_OK &&
        storage_add_object(storage, context, (StoredObject){id, table}) == STATUS_OK) {
        return STATUS_OK;
    }
    table_free(table, NULL);
    return STATUS_FAILED;
}
