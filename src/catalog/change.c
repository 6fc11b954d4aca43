// Changes to the catalog. Each writes its records, and leaves the access with a new catalog.
// After a failure the caller rolls back, and the next refresh finds the catalog of that time.
#include "catalog/internal.h"

enum { NAME_MAX_SIZE = 63 };

static Status put_record(CatalogAccess *access, int64_t key, Buffer *record) {
    Status status = buffer_status(record);
    if (status == STATUS_OK) status = record_table_put(&access->records, key, buffer_text(record));
    buffer_release(record);
    return status;
}

static Status catalog_write_header(CatalogAccess *access, uint64_t stamp) {
    CatalogStore *store = access->store;
    Buffer record = {.context = access->context};
    header_encode(&record,
                  (CatalogHeader){stamp, store->last_id, table_id(store->counter_records)});
    return put_record(access, HEADER_KEY, &record);
}

static Status begin_change(CatalogAccess *access) {
    access->has_changes = true;
    if (!access->is_private) {
        Catalog *seen = access->current, *copy;
        TRY(catalog_hold(&access->statement_arena, seen));
        TRY(catalog_copy(access->context, access->store, seen, &copy));
        catalog_release(seen);
        access->current = copy;
        access->is_private = true;
    }
    access->current->stamp = ++access->store->last_stamp;
    return catalog_write_header(access, access->current->stamp);
}

RelationId catalog_new_id(CatalogAccess *access) { return ++access->store->last_id; }

const Relation *catalog_latest(const CatalogAccess *access, RelationId id) {
    return catalog_relation(access->current, id);
}

// The description stays readable until the statement ends.
static Status retire(CatalogAccess *access, RelationId id) {
    const Relation *relation = catalog_latest(access, id);
    if (!relation) return STATUS_OK;
    catalog_remove(access->current, relation);
    return arena_defer(&access->statement_arena, relation_release, (void *)relation);
}

// Decoding the record is also how the description is copied.
static Status install(CatalogAccess *access, RelationId id, Text record) {
    TRY(begin_change(access));
    TRY(record_table_put(&access->records, id, record));
    TRY(retire(access, id));
    const Relation *relation;
    TRY(relation_decode(access->context, access->transaction, record, &relation));
    return catalog_add(access->context, access->current, relation);
}

Status catalog_replace_relation(CatalogAccess *access, const Relation *description) {
    Relation relation = *description;
    if (relation.query_sql && !relation.defined_at) relation.defined_at = catalog_new_id(access);
    Buffer record = {.context = access->context};
    relation_encode(&record, &relation);
    Status status = buffer_status(&record);
    if (status == STATUS_OK) status = install(access, relation.id, buffer_text(&record));
    buffer_release(&record);
    return status;
}

static bool has_index_named(const Relation *relation, const char *name) {
    LIST_EACH (index, relation->indexes) {
        if (index->layout.name && name_equal(index->layout.name, name)) return true;
    }
    return false;
}

// `relation` may be one that the catalog does not hold yet.
static const char *free_name(const CatalogAccess *access, Arena *arena, const Relation *relation,
                             const char *stem) {
    for (uint32_t number = 0;; number++) {
        const char *suffix = number ? arena_format(arena, "%u", number) : "";
        if (!suffix) return NULL;
        Text kept = {stem, MIN(strlen(stem), NAME_MAX_SIZE - strlen(suffix))};
        kept.size = text_valid_utf8_prefix(kept);
        const char *name = arena_format(arena, "%.*s%s", TEXT_ARGUMENTS(kept), suffix);
        if (!name) return NULL;
        if (!catalog_name_is_taken(access->current, relation->schema, name) &&
            !has_index_named(relation, name) && !name_equal(relation->name, name))
            return name;
    }
}

const char *catalog_free_name(const CatalogAccess *access, Arena *arena, const char *schema,
                              const char *stem) {
    return free_name(access, arena, &(Relation){.schema = schema, .name = ""}, stem);
}

static Status identify_index(CatalogAccess *access, const Relation *relation,
                             IndexDefinition *index) {
    if (!index->id) index->id = catalog_new_id(access);
    if (index->layout.name) return STATUS_OK;
    const char *stem = index_default_name(&access->statement_arena, relation, index);
    TRY(ALLOCATED(stem));
    return ALLOCATED(index->layout.name =
                         free_name(access, &access->statement_arena, relation, stem));
}

static bool stores_rows(RelationKind kind) {
    return kind == RELATION_TABLE || kind == RELATION_MATERIALIZED_VIEW ||
           kind == RELATION_VIEW_STATE;
}

static Status create_storage(CatalogAccess *access, Relation *relation) {
    TableLayout layout = {.is_temporary = relation->is_temporary};
    LIST_EACH (column, relation->columns)
        TRY(LIST_APPEND(&access->statement_arena, &layout.types, column->type));
    if (relation->is_clustered) layout.clustering = &relation->indexes.items[0].layout;
    TRY(table_create(access->transaction, &layout, &relation->table));
    LIST_EACH (index, relation->indexes) {
        if (&index->layout == layout.clustering)
            index->index = table_clustering_index(relation->table);
        else
            TRY(index_create(access->transaction, relation->table, &index->layout, &index->index));
    }
    return STATUS_OK;
}

Status catalog_rebuild_relation(CatalogAccess *access, const Relation *description) {
    Relation relation = *description;
    relation.table = NULL;
    TRY(LIST_UNSHARE(&access->statement_arena, &relation.indexes));
    LIST_EACH (index, relation.indexes) {
        index->index = NULL;
        TRY(identify_index(access, &relation, index));
    }
    if (stores_rows(relation.kind)) TRY(create_storage(access, &relation));
    return catalog_replace_relation(access, &relation);
}

Status catalog_create_relation(CatalogAccess *access, const Relation *description,
                               const Relation **created) {
    Relation relation = *description;
    relation.id = catalog_new_id(access);
    TRY(LIST_UNSHARE(&access->statement_arena, &relation.indexes));
    LIST_EACH (index, relation.indexes) index->id = 0;
    TRY(catalog_rebuild_relation(access, &relation));
    if (created) *created = catalog_latest(access, relation.id);
    return STATUS_OK;
}

static Status leave_parent(CatalogAccess *access, const Relation *partition) {
    const Relation *found = catalog_latest(access, partition->bound.parent);
    if (!found) return STATUS_OK;
    Relation parent = *found;
    parent.partitioning.children = (NumberList){0};
    LIST_EACH (child, found->partitioning.children) {
        if (*child != partition->id)
            TRY(LIST_APPEND(&access->statement_arena, &parent.partitioning.children, *child));
    }
    return catalog_replace_relation(access, &parent);
}

static Status drop_owned(CatalogAccess *access, const Relation *owner) {
    NumberList owned = {0};
    TRY(LIST_EXTEND(&access->statement_arena, &owned, owner->partitioning.children));
    LIST_EACH (relation, catalog_relations(access->current)) {
        if ((*relation)->owner == owner->id)
            TRY(LIST_APPEND(&access->statement_arena, &owned, (*relation)->id));
    }
    LIST_EACH (id, owned) TRY(catalog_drop_relation(access, *id));
    return STATUS_OK;
}

Status catalog_drop_relation(CatalogAccess *access, RelationId id) {
    const Relation *relation = catalog_latest(access, id);
    if (!relation) return STATUS_OK;
    TRY(context_check_stack(access->context));
    TRY(begin_change(access));
    TRY(record_table_delete(&access->records, id));
    TRY(retire(access, id));
    if (relation->table) TRY(table_drop(access->transaction, relation->table));
    if (relation->kind == RELATION_SEQUENCE) TRY(record_table_delete(&access->counter_records, id));
    TRY(leave_parent(access, relation));
    return drop_owned(access, relation);
}

Status catalog_create_index(CatalogAccess *access, RelationId id,
                            const IndexDefinition *description) {
    return catalog_adopt_index(access, id, description, NULL);
}

Status catalog_adopt_index(CatalogAccess *access, RelationId id, const IndexDefinition *description,
                           Index *built) {
    Relation relation = *catalog_latest(access, id);
    IndexDefinition index = *description;
    index.id = 0;
    index.index = built;
    TRY(identify_index(access, &relation, &index));
    if (relation.table && !built)
        TRY(index_create(access->transaction, relation.table, &index.layout, &index.index));
    TRY(LIST_APPEND(&access->statement_arena, &relation.indexes, index));
    TRY(catalog_replace_relation(access, &relation));
    index.parent = index.id;
    index.layout.name = NULL;
    LIST_EACH (child, relation.partitioning.children)
        TRY(catalog_create_index(access, *child, &index));
    return STATUS_OK;
}

static Status drop_index_parts(CatalogAccess *access, const Relation *relation, RelationId index) {
    LIST_EACH (child, relation->partitioning.children) {
        const Relation *partition = catalog_latest(access, *child);
        LIST_EACH (part, partition->indexes) {
            if (part->parent == index) TRY(catalog_drop_index(access, *child, part->id));
        }
    }
    return STATUS_OK;
}

Status catalog_drop_index(CatalogAccess *access, RelationId id, RelationId index) {
    const Relation *before = catalog_latest(access, id);
    Relation relation = *before;
    TRY(drop_index_parts(access, before, index));
    relation.indexes = (IndexList){0};
    LIST_EACH (each, before->indexes) {
        if (each->id != index)
            TRY(LIST_APPEND(&access->statement_arena, &relation.indexes, *each));
        else if (each->index)
            TRY(index_drop(access->transaction, each->index));
    }
    return catalog_replace_relation(access, &relation);
}

// A NULL name removes the schema.
static Status put_schema(CatalogAccess *access, RelationId id, const char *name) {
    TRY(begin_change(access));
    SchemaList schemas = {0};
    LIST_EACH (schema, access->current->schemas) {
        if (schema->id != id) TRY(LIST_APPEND(&access->statement_arena, &schemas, *schema));
    }
    if (name) {
        Buffer record = {.context = access->context};
        schema_encode(&record, name);
        TRY(put_record(access, id, &record));
        TRY(LIST_APPEND(&access->statement_arena, &schemas, (Schema){id, name}));
    } else {
        TRY(record_table_delete(&access->records, id));
    }
    return catalog_set_schemas(access->context, access->current, schemas);
}

Status catalog_create_schema(CatalogAccess *access, const char *name) {
    return put_schema(access, catalog_new_id(access), name);
}

Status catalog_rename_schema(CatalogAccess *access, RelationId id, const char *name) {
    return put_schema(access, id, name);
}

Status catalog_drop_schema(CatalogAccess *access, RelationId id) {
    return put_schema(access, id, NULL);
}
