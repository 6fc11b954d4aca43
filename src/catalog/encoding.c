// The catalog's records. One description of each serves for writing and for reading, so the two
// cannot drift apart. A later format adds fields at the end, and raises CATALOG_FORMAT.
#include "catalog/internal.h"

enum { CATALOG_FORMAT = 1 };

// Writing leaves the fields unchanged, although it is given pointers to them.
typedef struct {
    Buffer *output; // NULL when reading.
    Reader input;
    Arena *arena;
    Transaction *transaction;
    bool has_failed; // With the error set. Damage shows in `input` instead.
} Codec;

Status catalog_is_damaged(Error *error) {
    return error_set(error, SQLSTATE_DATA_CORRUPTED, "the database's catalog is damaged");
}

static uint64_t code_number(Codec *codec, uint64_t number) {
    if (!codec->output) return reader_varint(&codec->input);
    buffer_append_varint(codec->output, number);
    return number;
}

// For a field of any integer, boolean or enum type.
#define CODE(codec, field)                                          \
    do {                                                            \
        uint64_t number_ = code_number(codec, (uint64_t)(field));   \
        if (!(codec)->output) (field) = (__typeof__(field))number_; \
    } while (0)

static void *code_items(Codec *codec, uint32_t *count, size_t item_size) {
    CODE(codec, *count);
    if (codec->output || *count == 0) return NULL;
    // Every item takes a byte at least, so a damaged count cannot ask for much memory.
    if (*count > reader_remaining(&codec->input)) codec->input.has_failed = true;
    void *items = codec->input.has_failed ? NULL : arena_allocate(codec->arena, *count, item_size);
    if (!items) *count = 0;
    if (!items && !codec->input.has_failed) codec->has_failed = true;
    return items;
}

#define CODE_LIST(codec, list, code_item)                                      \
    do {                                                                       \
        void *items_ = code_items(codec, &(list).count, sizeof *(list).items); \
        if (items_) (list).items = items_;                                     \
        LIST_EACH (item_, list) code_item(codec, item_);                       \
    } while (0)

static void code_text(Codec *codec, Text *text) {
    if (codec->output) {
        buffer_append_counted(codec->output, *text);
        return;
    }
    *text = reader_counted(&codec->input);
    text->data = arena_copy_text(codec->arena, text->data, text->size);
    if (!text->data) codec->has_failed = true;
}

static void code_name(Codec *codec, const char **name) {
    Text text = codec->output ? text_of(*name) : (Text){0};
    code_text(codec, &text);
    if (!codec->output) *name = text.data;
}

static void code_optional_name(Codec *codec, const char **name) {
    if (code_number(codec, *name != NULL)) code_name(codec, name);
}

static void code_position(Codec *codec, uint32_t *position) { CODE(codec, *position); }

static void code_type(Codec *codec, Type *type) {
    CODE(codec, type->kind);
    CODE(codec, type->element);
    CODE(codec, type->precision);
    CODE(codec, type->scale);
    uint32_t flags = type->flags, length = type->length;
    CODE(codec, flags);
    CODE(codec, length);
    if (codec->output) return;
    type->flags = flags;
    type->length = length;
    if (!type_is_valid(*type)) codec->input.has_failed = true;
}

static void code_expression(Codec *codec, const Expression **expression) {
    if (!code_number(codec, *expression != NULL)) return;
    if (codec->output)
        expression_encode(codec->output, *expression);
    else if (!codec->has_failed &&
             expression_decode(codec->arena, &codec->input, expression) != STATUS_OK)
        codec->has_failed = true;
}

static void code_column(Codec *codec, ColumnDefinition *column) {
    code_name(codec, &column->name);
    code_type(codec, &column->type);
    CODE(codec, column->is_not_null);
    CODE(codec, column->is_hidden);
    CODE(codec, column->is_generated);
    CODE(codec, column->identity);
    code_expression(codec, &column->default_value);
    CODE(codec, column->added_at);
    code_optional_name(codec, &column->comment);
}

static void code_index_key(Codec *codec, IndexKey *key) {
    code_expression(codec, &key->expression);
    CODE(codec, key->direction.is_descending);
    CODE(codec, key->direction.nulls_first);
}

static void code_index(Codec *codec, IndexDefinition *index) {
    CODE(codec, index->id);
    code_name(codec, &index->layout.name);
    CODE_LIST(codec, index->layout.keys, code_index_key);
    CODE_LIST(codec, index->layout.included, code_position);
    code_expression(codec, &index->layout.predicate);
    CODE(codec, index->layout.is_unique);
    CODE(codec, index->layout.nulls_collide);
    CODE(codec, index->parent);
    CODE(codec, index->is_primary);
    CODE(codec, index->is_constraint);
    CODE_LIST(codec, index->users, code_position);
}

static void code_check(Codec *codec, CheckConstraint *check) {
    CODE(codec, check->id);
    code_name(codec, &check->name);
    code_expression(codec, &check->condition);
}

static void code_foreign_key(Codec *codec, ForeignKey *key) {
    CODE(codec, key->id);
    code_name(codec, &key->name);
    CODE_LIST(codec, key->columns, code_position);
    CODE_LIST(codec, key->referenced_columns, code_position);
    CODE(codec, key->referenced);
    CODE(codec, key->on_delete);
    CODE(codec, key->on_update);
    CODE(codec, key->matches_full);
}

static void code_bound_value(Codec *codec, BoundValue *value) {
    CODE(codec, value->infinity);
    code_expression(codec, &value->value);
}

static void code_partitioning(Codec *codec, Partitioning *partitioning) {
    CODE(codec, partitioning->method);
    CODE_LIST(codec, partitioning->keys, code_expression);
    CODE_LIST(codec, partitioning->children, code_position);
}

static void code_bound(Codec *codec, PartitionBound *bound) {
    CODE(codec, bound->parent);
    if (!bound->parent) return;
    CODE(codec, bound->is_default);
    code_expression(codec, &bound->condition);
    code_optional_name(codec, &bound->sql);
    CODE_LIST(codec, bound->lower, code_bound_value);
    CODE_LIST(codec, bound->upper, code_bound_value);
    CODE(codec, bound->modulus);
    CODE(codec, bound->remainder);
}

static void code_sequence(Codec *codec, Sequence *sequence) {
    code_type(codec, &sequence->type);
    CODE(codec, sequence->start);
    CODE(codec, sequence->increment);
    CODE(codec, sequence->minimum);
    CODE(codec, sequence->maximum);
    CODE(codec, sequence->cycles);
    CODE(codec, sequence->owner_column);
    CODE(codec, sequence->counter);
    CODE(codec, sequence->first_value);
}

static void code_view(Codec *codec, Relation *relation) {
    code_optional_name(codec, &relation->query_sql);
    CODE_LIST(codec, relation->search_path, code_name);
    CODE_LIST(codec, relation->dependencies, code_position);
    CODE(codec, relation->defined_at);
    CODE(codec, relation->is_building);
    code_text(codec, &relation->maintenance);
}

static bool matches_storage(const Relation *relation) {
    const Table *table = relation->table;
    if (!table) return relation->kind != RELATION_TABLE && relation->kind != RELATION_VIEW_STATE;
    if (table_column_count(table) != relation->columns.count) return false;
    for (uint32_t i = 0; i < relation->columns.count; i++) {
        if (!table_has_column(table, i, relation->columns.items[i].type)) return false;
    }
    LIST_EACH (index, relation->indexes) {
        bool must_exist = relation->is_clustered && index == relation->indexes.items;
        if ((index->index || must_exist) && !index_has_layout(index->index, table, &index->layout))
            return false;
    }
    return true;
}

// After a restart, a temporary relation has lost its storage, and is about to be forgotten.
static void code_storage(Codec *codec, Relation *relation) {
    ObjectId table = code_number(codec, relation->table ? table_id(relation->table) : 0);
    bool is_whole = true;
    if (table && !codec->output) {
        relation->table = table_find(codec->transaction, table);
        is_whole = relation->table != NULL;
    }
    for (uint32_t i = relation->is_clustered; i < relation->indexes.count; i++) {
        IndexDefinition *index = &relation->indexes.items[i];
        ObjectId id = code_number(codec, index->index ? index_id(index->index) : 0);
        if (codec->output || !id) continue;
        index->index = index_find(codec->transaction, id);
        is_whole = is_whole && index->index;
    }
    if (codec->output) return;
    if (relation->is_clustered && relation->table && relation->indexes.count > 0)
        relation->indexes.items[0].index = table_clustering_index(relation->table);
    if (codec->has_failed || codec->input.has_failed || relation->is_temporary) return;
    codec->input.has_failed = !is_whole || !matches_storage(relation);
}

static void code_relation(Codec *codec, Relation *relation) {
    code_number(codec, RECORD_RELATION);
    CODE(codec, relation->id);
    CODE(codec, relation->kind);
    code_name(codec, &relation->schema);
    code_name(codec, &relation->name);
    CODE(codec, relation->is_temporary);
    CODE(codec, relation->owner);
    CODE_LIST(codec, relation->columns, code_column);
    CODE(codec, relation->is_clustered);
    CODE_LIST(codec, relation->indexes, code_index);
    CODE_LIST(codec, relation->checks, code_check);
    CODE_LIST(codec, relation->foreign_keys, code_foreign_key);
    code_partitioning(codec, &relation->partitioning);
    code_bound(codec, &relation->bound);
    CODE(codec, relation->placement.kind);
    CODE_LIST(codec, relation->placement.columns, code_position);
    if (relation->kind == RELATION_SEQUENCE) code_sequence(codec, &relation->sequence);
    code_optional_name(codec, &relation->comment);
    code_view(codec, relation);
    code_storage(codec, relation);
}

static Status finish_reading(const Codec *codec, Error *error) {
    if (codec->has_failed) return STATUS_FAILED;
    return codec->input.has_failed ? catalog_is_damaged(error) : STATUS_OK;
}

void relation_encode(Buffer *record, const Relation *relation) {
    code_relation(&(Codec){.output = record}, (Relation *)relation);
}

Status relation_decode(Context *context, Transaction *transaction, Text record,
                       const Relation **relation) {
    SharedRelation *shared;
    TRY(HEAP_NEW(context, shared, 1));
    shared->holder_count = 1;
    shared->arena.context = context;
    Codec codec = {.input = reader_of(record), .arena = &shared->arena, .transaction = transaction};
    code_relation(&codec, &shared->relation);
    if (finish_reading(&codec, context->error) != STATUS_OK) {
        relation_release(shared);
        return STATUS_FAILED;
    }
    shared->arena.context = NULL; // It outlives this connection, and allocates no more.
    *relation = &shared->relation;
    return STATUS_OK;
}

static uint64_t code_header(Codec *codec, CatalogHeader *header) {
    code_number(codec, RECORD_HEADER);
    uint64_t format = code_number(codec, CATALOG_FORMAT);
    CODE(codec, header->stamp);
    CODE(codec, header->last_id);
    CODE(codec, header->counter_table);
    return format;
}

void header_encode(Buffer *record, CatalogHeader header) {
    code_header(&(Codec){.output = record}, &header);
}

Status header_decode(Error *error, Text record, CatalogHeader *header) {
    Codec codec = {.input = reader_of(record)};
    *header = (CatalogHeader){0};
    uint64_t format = code_header(&codec, header);
    if (format > CATALOG_FORMAT) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "the database's catalog has format %llu, and this release reads up to format %d",
                  (unsigned long long)format, CATALOG_FORMAT);
        return error_hint(error, "Open it with a newer release of Freshet.");
    }
    return finish_reading(&codec, error);
}

void schema_encode(Buffer *record, const char *name) {
    Codec codec = {.output = record};
    code_number(&codec, RECORD_SCHEMA);
    code_name(&codec, &name);
}

Status schema_decode(Arena *arena, Text record, const char **name) {
    Codec codec = {.input = reader_of(record), .arena = arena};
    code_number(&codec, RECORD_SCHEMA);
    code_name(&codec, name);
    return finish_reading(&codec, arena_error(arena));
}
