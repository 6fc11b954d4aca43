// Nodes on disk: each key as what it adds to the one before.
#include "storage/tree/node.h"

static size_t shared_size(const Node *node, uint32_t slot, Text key) {
    if (slot == 0) return 0;
    KeyRoom room;
    Text previous = node_key(node, slot - 1, &room);
    uint64_t difference = node->entries[slot - 1].head ^ node->entries[slot].head;
    size_t limit = MIN(previous.size, key.size);
    size_t size = difference ? (size_t)__builtin_clzll(difference) / 8 : 8;
    if (size >= limit) return limit;
    while (size < limit && previous.data[size] == key.data[size]) size++;
    return size;
}

static void encode_node(Buffer *buffer, const Node *node) {
    buffer_append_byte(buffer, (char)node->level);
    buffer_append_byte(buffer, (char)node->count);
    size_t bound = node->heap_size + (size_t)node->count * (3 * LONGEST_VARINT + sizeof(Entry));
    char *target = buffer_extend(buffer, bound);
    if (!target) return;
    for (uint32_t slot = 0; slot < node->count; slot++) {
        KeyRoom room;
        Text key = node_key(node, slot, &room);
        Text value = entry_value(node->entries[slot], node->heap);
        size_t shared = shared_size(node, slot, key), added = key.size - shared;
        target = put_varint(target, shared);
        target = put_varint(target, added << 1 | (value.size > 0));
        if (value.size > 0) target = put_varint(target, value.size);
        memcpy(target, key.data + shared, added);
        copy_bytes(target + added, value.data, value.size);
        target += added + value.size;
    }
    buffer->size = (size_t)(target - buffer->data);
    for (uint32_t slot = 0; node->level > 0 && slot < node->count; slot++) {
        extent_encode(buffer, node->children[slot].extent);
    }
}

// Short keys alone are not worth compressing.
static void append_piece(Buffer *pieces, Buffer *plain, const Node *node) {
    if (node->heap_size == 0) {
        buffer_append_varint(pieces, 0);
        encode_node(pieces, node);
        return;
    }
    plain->size = 0;
    encode_node(plain, node);
    buffer_append_packed(pieces, buffer_text(plain));
}

static Status write_some(Space *space, Buffer *pieces, Buffer *plain, Child *children,
                         size_t count) {
    Extent extents[NODE_CAPACITY];
    uint32_t written = 0;
    pieces->size = 0;
    for (size_t i = 0; i < count; i++) {
        if (children[i].extent.size > 0) continue;
        size_t start = pieces->size;
        append_piece(pieces, plain, children[i].node);
        if (pieces->size - start > SPACE_LARGEST_EXTENT) {
            return error_set(pieces->context->error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                             "rows are too large to store");
        }
        extents[written++] = (Extent){.size = (uint32_t)(pieces->size - start)};
        size_t padding = align_up(pieces->size, SPACE_GRANULE) - pieces->size;
        char *zeros = buffer_extend(pieces, padding);
        if (zeros) memset(zeros, 0, padding);
    }
    TRY(buffer_status(plain));
    TRY(buffer_status(pieces));
    if (written == 0) return STATUS_OK;
    TRY(space_write_many(space, pieces->context, pieces->data, extents, written));
    const Extent *next = extents;
    for (size_t i = 0; i < count; i++) {
        if (children[i].extent.size == 0) children[i].extent = *next++;
    }
    return STATUS_OK;
}

Status node_write_children(Space *space, Context *context, Child *children, size_t count) {
    Buffer pieces = {.context = context}, plain = {.context = context};
    Status status = STATUS_OK;
    for (size_t start = 0; start < count && status == STATUS_OK; start += NODE_CAPACITY) {
        status = write_some(space, &pieces, &plain, children + start,
                            MIN(count - start, (size_t)NODE_CAPACITY));
    }
    buffer_release(&pieces);
    buffer_release(&plain);
    return status;
}

static uint64_t take_varint(Reader *reader) {
    if (reader->next < reader->end && (uint8_t)*reader->next < 0x80)
        return (uint8_t)*reader->next++;
    return reader_varint(reader);
}

// A malformed entry fails the reader.
static Status decode_entry(Reader *reader, Buffer *key, Node *node) {
    uint64_t shared = take_varint(reader), added = take_varint(reader);
    uint64_t value_size = added & 1 ? take_varint(reader) : 0;
    Text suffix = reader_take(reader, added >> 1), value = reader_take(reader, value_size);
    if (shared > key->size) reader->has_failed = true;
    if (reader->has_failed) return STATUS_OK;
    key->size = shared;
    buffer_append(key, suffix.data, suffix.size);
    TRY(buffer_status(key));
    TRY(node_append(node, key->context, (Text){key->data, key->size}, value));
    uint32_t slot = node->count - 1u;
    TreeKey made = tree_key((Text){key->data, key->size});
    if (slot > (node->level > 0) && node_compare(node, slot - 1, &made) >= 0) {
        reader->has_failed = true;
    }
    return STATUS_OK;
}

static Status decode_node(Space *space, Context *context, Reader reader, Node *node) {
    uint32_t level = reader_byte(&reader), count = reader_byte(&reader);
    if (level != node->level || count == 0 || count > NODE_CAPACITY) reader.has_failed = true;
    Buffer key = {.context = context};
    Status status = STATUS_OK;
    while (node->count < count && !reader.has_failed && status == STATUS_OK) {
        status = decode_entry(&reader, &key, node);
    }
    buffer_release(&key);
    TRY(status);
    for (uint32_t slot = 0; node->level > 0 && slot < node->count; slot++) {
        node->children[slot] = (Child){.extent = extent_decode(&reader)};
        if (node->children[slot].extent.size == 0) reader.has_failed = true;
    }
    if (!reader.has_failed) return STATUS_OK;
    return space_report_damage(space, context, "a tree node is malformed");
}

Status node_read(Space *space, Context *context, Extent extent, uint32_t level, Node **node) {
    char *bytes;
    size_t size;
    TRY(space_read_packed(space, context, extent, &bytes, &size));
    Status status = node_create(context, level, node);
    if (status == STATUS_OK) {
        (*node)->was_read = true;
        status = decode_node(space, context, reader_of((Text){bytes, size}), *node);
        if (status != STATUS_OK) node_destroy(*node);
    }
    memory_free(bytes);
    return status;
}
