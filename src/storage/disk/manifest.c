// The manifest lists the tables and indexes as of a checkpoint, and where their contents lie.
#include "storage/disk/disk.h"
#include "storage/index/index.h"

static const char magic[8] = "FRESHET";
enum { HEADER_SIZE = sizeof magic + sizeof(uint32_t), LARGEST_MANIFEST = 1 << 30 };
enum { OBJECT_END, OBJECT_TABLE, OBJECT_INDEX, OBJECT_CLUSTERING_INDEX };

static void encode_index(Buffer *buffer, const Index *index) {
    buffer_append_varint(buffer, index->table->id);
    buffer_append_counted(buffer, index->definition);
    buffer_append_varint(buffer, (uint64_t)index->complete_first);
    buffer_append_varint(buffer, index->complete_changes);
    tree_encode(buffer, &index->tree);
}

// Ids that were only rolled back are not kept, so a database whose first commit failed is still
// new.
ObjectId manifest_next_id(const Storage *storage) {
    ObjectId next_id = MAX(storage->disk->next_id, (ObjectId)FIRST_OBJECT_ID);
    for (size_t number = storage->objects.end; number-- > 0;) {
        const StoredObject *object = storage_object(storage, number);
        if (!object_life(object)->is_undone) return MAX(next_id, object->id + 1);
    }
    return next_id;
}

void manifest_encode(Buffer *buffer, const Storage *storage, Version commit) {
    uint32_t format = FORMAT_VERSION;
    buffer_append(buffer, magic, sizeof magic);
    buffer_append(buffer, &format, sizeof format);
    buffer_append_varint(buffer, storage->disk->identity);
    buffer_append_varint(buffer, storage->disk->generation + 1);
    buffer_append_varint(buffer, commit);
    buffer_append_varint(buffer, manifest_next_id(storage));
    for (size_t number = 0; number < storage->objects.end; number++) {
        const StoredObject *object = storage_object(storage, number);
        const Index *index = object->index;
        if (object->table->is_temporary || !lifetime_is_current(object_life(object))) continue;
        buffer_append_varint(buffer, !index                               ? OBJECT_TABLE
                                     : index == object->table->clustering ? OBJECT_CLUSTERING_INDEX
                                                                          : OBJECT_INDEX);
        buffer_append_varint(buffer, object->id);
        if (index) {
            encode_index(buffer, index);
        } else {
            table_encode(buffer, object->table);
        }
    }
    buffer_append_varint(buffer, OBJECT_END);
    uint64_t checksum = storage_checksum(buffer_text(buffer).data, buffer->size, 0);
    buffer_append(buffer, &checksum, sizeof checksum);
}

Status manifest_write(const FileSystem *files, Context *context, const DiskPaths *paths, Text bytes,
                      bool *is_uncertain) {
    File *file;
    *is_uncertain = false;
    TRY(files->open(files, context, paths->new_manifest, FILE_REPLACE, &file));
    Status status = file_write(file, context, 0, bytes.data, bytes.size);
    if (status == STATUS_OK) status = files->sync(file, context);
    file_close(file);
    TRY(status);
    TRY(files->rename(files, context, paths->new_manifest, paths->manifest));
    *is_uncertain = true;
    return files->sync_directory(files, context, paths->directory);
}

static Status read_and_verify(File *file, Buffer *bytes) {
    Context *context = bytes->context;
    uint64_t size, checksum;
    uint32_t format;
    TRY(file->system->size(file, context, &size));
    if (size < HEADER_SIZE + sizeof checksum || size > LARGEST_MANIFEST) {
        return file_report_damage(file, context, "it has an impossible size");
    }
    TRY(ALLOCATED(buffer_extend(bytes, size)));
    TRY(file_read_exactly(file, context, 0, bytes->data, size));
    memcpy(&format, bytes->data + sizeof magic, sizeof format);
    memcpy(&checksum, bytes->data + size - sizeof checksum, sizeof checksum);
    if (memcmp(bytes->data, magic, sizeof magic) != 0) {
        return file_report_damage(file, context, "it is not a Freshet manifest");
    }
    if (format > FORMAT_VERSION) {
        error_set(context->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "file \"%s\" has format version %u, but this release reads up to version %d",
                  file->path, format, FORMAT_VERSION);
        return error_hint(context->error, "Open the database with a newer release of Freshet.");
    }
    if (checksum == storage_checksum(bytes->data, size - sizeof checksum, 0)) return STATUS_OK;
    return file_report_damage(file, context, "its checksum does not match");
}

Status manifest_read(const Storage *storage, Buffer *bytes) {
    File *file;
    TRY(storage->files->open(storage->files, bytes->context, storage->disk->paths.manifest,
                             FILE_READ, &file));
    Status status = read_and_verify(file, bytes);
    file_close(file);
    return status;
}

static Status decode_index(Storage *storage, Context *context, Reader *reader, ObjectId id,
                           bool is_clustering) {
    const StoredObject *owner = storage_find_object(storage, reader_varint(reader));
    Reader definition = reader_of(reader_counted(reader));
    reader->has_failed |= !owner || owner->index;
    if (reader->has_failed) return STATUS_OK;
    Table *table = owner->table;
    Index *index;
    TRY(index_decode(table, context, &definition, &index));
    reader->has_failed = definition.has_failed;
    if (reader->has_failed) return STATUS_OK;
    index->life.dropped = LATEST_VERSION;
    index->complete_first = (RowId)reader_varint(reader);
    index->complete_changes = reader_varint(reader);
    if (tree_decode(&index->tree, context, reader) != STATUS_OK ||
        storage_add_object(storage, context, (StoredObject){id, table, index}) != STATUS_OK) {
        index_free(index, NULL);
        return STATUS_FAILED;
    }
    if (is_clustering) table->clustering = index;
    return STATUS_OK;
}

static Status decode_manifest(Storage *storage, Context *context, Reader *reader) {
    storage->disk->identity = reader_varint(reader);
    storage->disk->generation = reader_varint(reader);
    storage->visible = storage->latest = storage->last_version = reader_varint(reader);
    storage->next_id = storage->disk->next_id = reader_varint(reader);
    reader->has_failed |= storage->last_version > INT64_MAX || storage->next_id > INT64_MAX;
    ObjectId last_id = 0;
    for (uint64_t kind; (kind = reader_varint(reader)) != OBJECT_END;) {
        ObjectId id = reader_varint(reader);
        reader->has_failed |=
            kind > OBJECT_CLUSTERING_INDEX || id <= last_id || id >= storage->next_id;
        if (reader->has_failed) break;
        TRY(kind == OBJECT_TABLE
                ? table_decode(storage, context, reader, id)
                : decode_index(storage, context, reader, id, kind != OBJECT_INDEX));
        last_id = id;
    }
    if (!reader->has_failed) return STATUS_OK;
    File file = {storage->files, storage->disk->paths.manifest};
    return file_report_damage(&file, context, "its contents are malformed");
}

Status manifest_load(Storage *storage, Context *context) {
    Buffer bytes = {.context = context};
    Status status = manifest_read(storage, &bytes);
    if (status == STATUS_OK) {
        Reader reader = reader_of(
            (Text){bytes.data + HEADER_SIZE, bytes.size - HEADER_SIZE - sizeof(uint64_t)});
        status = decode_manifest(storage, context, &reader);
    }
    buffer_release(&bytes);
    return status;
}
