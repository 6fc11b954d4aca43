#include "storage/index/index.h"
#include "storage/state.h"

enum { FLAG_UNIQUE = 1, FLAG_NULLS_COLLIDE = 2, FLAG_PARTIAL = 4 };
enum { FLAG_DESCENDING = 1, FLAG_NULLS_FIRST = 2 };

static void encode_layout(Buffer *buffer, const IndexLayout *layout) {
    buffer_append_counted(buffer, text_of(layout->name ? layout->name : ""));
    buffer_append_byte(buffer, (char)(layout->is_unique * FLAG_UNIQUE |
                                      layout->nulls_collide * FLAG_NULLS_COLLIDE |
                                      (layout->predicate != NULL) * FLAG_PARTIAL));
    buffer_append_varint(buffer, layout->keys.count);
    LIST_EACH (key, layout->keys) {
        buffer_append_byte(buffer, (char)(key->direction.is_descending * FLAG_DESCENDING |
                                          key->direction.nulls_first * FLAG_NULLS_FIRST));
        expression_encode(buffer, key->expression);
    }
    buffer_append_varint(buffer, layout->included.count);
    LIST_EACH (position, layout->included) buffer_append_varint(buffer, *position);
    if (layout->predicate) expression_encode(buffer, layout->predicate);
}

static Status decode_layout(Index *index, Reader *reader) {
    Arena *arena = &index->arena;
    IndexLayout *layout = &index->layout;
    Text name = reader_counted(reader);
    TRY(ALLOCATED(layout->name = arena_copy_text(arena, name.data, name.size)));
    uint8_t flags = reader_byte(reader);
    layout->is_unique = flags & FLAG_UNIQUE;
    layout->nulls_collide = flags & FLAG_NULLS_COLLIDE;
    uint64_t key_count = reader_varint(reader);
    reader->has_failed |= key_count > INDEX_MAX_KEYS;
    for (uint64_t i = 0; i < key_count && !reader->has_failed; i++) {
        uint8_t order = reader_byte(reader);
        IndexKey key = {.direction = {order & FLAG_DESCENDING, order & FLAG_NULLS_FIRST}};
        TRY(expression_decode(arena, reader, &key.expression));
        TRY(LIST_APPEND(arena, &layout->keys, key));
    }
    for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
        uint64_t position = reader_varint(reader);
        reader->has_failed |= position >= index->table->format.count;
        TRY(LIST_APPEND(arena, &layout->included, (uint32_t)position));
    }
    if (!(flags & FLAG_PARTIAL) || reader->has_failed) return STATUS_OK;
    TRY(expression_decode(arena, reader, &layout->predicate));
    reader->has_failed |= layout->predicate->type.kind != TYPE_BOOLEAN;
    return STATUS_OK;
}

static WalkStep stop_at_stranger(const Expression *expression, void *state) {
    const RowFormat *format = state;
    if (expression->kind == EXPRESSION_PARAMETER) return WALK_STOP;
    if (expression->kind != EXPRESSION_COLUMN) return WALK_CONTINUE;
    uint32_t position = expression->column.id - 1;
    bool fits = position < format->count &&
                type_physical(format->fields[position].type) == type_physical(expression->type);
    return fits ? WALK_CONTINUE : WALK_STOP;
}

static Status list_positions(Index *index, Reader *reader, ExpressionList expressions) {
    Arena *arena = &index->arena;
    ColumnSet used = {0};
    LIST_EACH (expression, expressions) {
        reader->has_failed |= expression_walk(*expression, stop_at_stranger, &index->table->format);
        if (reader->has_failed) return STATUS_OK;
        TRY(expression_add_columns(arena, *expression, &used));
    }
    LIST_EACH (position, index->layout.included) {
        TRY(column_set_add(arena, &used, stored_column_id(*position)));
    }
    for (ColumnId id = column_set_next(used, 0); id; id = column_set_next(used, id)) {
        TRY(LIST_APPEND(arena, &index->positions, id - 1));
    }
    return STATUS_OK;
}

static Status compile_over_table(Index *index, ExpressionList expressions,
                                 const Program **program) {
    const RowFormat *format = &index->table->format;
    ColumnList columns;
    TRY(LIST_NEW(&index->arena, &columns, format->count));
    for (uint32_t i = 0; i < format->count; i++) {
        columns.items[i] = (Column){stored_column_id(i), format->fields[i].type, "column"};
    }
    return program_compile(&index->arena, expressions, columns, program);
}

static Status compile(Index *index, Reader *reader) {
    Arena *arena = &index->arena;
    const IndexLayout *layout = &index->layout;
    ExpressionList keys = {0}, predicate = {0};
    bool computes = false;
    TRY(ARENA_NEW(arena, index->key_positions, layout->keys.count));
    for (uint32_t i = 0; i < layout->keys.count; i++) {
        const Expression *key = layout->keys.items[i].expression;
        index->key_positions[i] =
            key->kind == EXPRESSION_COLUMN ? key->column.id - 1 : KEY_IS_COMPUTED;
        computes |= key->kind != EXPRESSION_COLUMN;
        TRY(LIST_APPEND(arena, &keys, key));
    }
    ExpressionList all = keys;
    if (layout->predicate) TRY(LIST_APPEND(arena, &predicate, layout->predicate));
    TRY(LIST_EXTEND(arena, &all, predicate));
    TRY(list_positions(index, reader, all));
    if (reader->has_failed) return STATUS_OK;
    if (computes) TRY(compile_over_table(index, keys, &index->keys));
    if (layout->predicate) TRY(compile_over_table(index, predicate, &index->predicate));
    TypeList types = {0};
    LIST_EACH (position, layout->included) {
        TRY(LIST_APPEND(arena, &types, index->table->format.fields[*position].type));
    }
    return row_format_create(arena, types, &index->included);
}

static Status read_definition(Index *index, Reader *reader) {
    Text *definition = &index->definition;
    definition->size = reader_remaining(reader);
    TRY(ALLOCATED(definition->data = arena_copy(&index->arena, reader->next, definition->size)));
    *reader = reader_of(*definition);
    TRY(decode_layout(index, reader));
    return reader->has_failed ? STATUS_OK : compile(index, reader);
}

Status index_decode(Table *table, Context *context, Reader *reader, Index **decoded) {
    Index *index;
    TRY(HEAP_NEW(context, index, 1));
    index->table = table;
    index->tree.forest = &table->storage->forest;
    index->arena.context = context;
    Status status = read_definition(index, reader);
    *decoded = status == STATUS_OK && !reader->has_failed ? index : NULL;
    if (!*decoded) index_free(index, NULL);
    return status;
}

// Going through the stored form copies the layout, and proves that it can be read back.
Status index_allocate(Table *table, Context *context, const IndexLayout *layout, Index **index) {
    if (layout->keys.count > INDEX_MAX_KEYS) {
        return error_set(context->error, SQLSTATE_TOO_MANY_COLUMNS,
                         "cannot use more than %d columns in an index", INDEX_MAX_KEYS);
    }
    Buffer buffer = {.context = context};
    encode_layout(&buffer, layout);
    Reader reader = reader_of(buffer_text(&buffer));
    Status status = buffer_status(&buffer);
    if (status == STATUS_OK) status = index_decode(table, context, &reader, index);
    buffer_release(&buffer);
    if (status != STATUS_OK || !reader.has_failed) return status;
    return error_set(context->error, SQLSTATE_INTERNAL_ERROR, "index \"%s\" does not fit its table",
                     layout->name);
}

void index_free(Index *index, Context *context) {
    tree_clear(&index->tree, context);
    arena_release(&index->arena);
    memory_free(index);
}

ObjectId index_id(const Index *index) { return index->id; }
