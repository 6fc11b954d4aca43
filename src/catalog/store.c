#include "catalog/internal.h"
#include "storage/naming.h"

enum {
    PUBLIC_SCHEMA_ID = 2200, // As in PostgreSQL, where users' objects start at 16384.
    LAST_RESERVED_ID = 16383,
};

static const IndexLayout *find_layout(const void *owner, const Index *index) {
    const CatalogAccess *access = owner;
    if (!access->current) return NULL;
    RelationList relations = catalog_relations(access->current);
    LIST_EACH (relation, relations) {
        LIST_EACH (definition, (*relation)->indexes) {
            if (definition->index == index) return &definition->layout;
        }
    }
    return NULL;
}

Status catalog_access_create(CatalogStore *store, Context *context, Transaction *transaction,
                             CatalogAccess **created) {
    CatalogAccess *access;
    TRY(HEAP_NEW(context, access, 1));
    *access = (CatalogAccess){
        .store = store,
        .context = context,
        .transaction = transaction,
        .arena = {.context = context},
        .statement_arena = {.context = context},
        .records = {transaction, store->records, &access->arena},
        .counter_records = {transaction, store->counter_records, &access->arena},
    };
    transaction_set_layout_finder(transaction, find_layout, access);
    *created = access;
    return STATUS_OK;
}

void catalog_access_destroy(CatalogAccess *access) {
    if (!access) return;
    arena_release(&access->statement_arena);
    arena_release(&access->arena);
    catalog_release(access->current);
    memory_free(access);
}

const Catalog *catalog_current(const CatalogAccess *access) {
    ((CatalogAccess *)access)->is_private = false;
    return access->current;
}

typedef struct {
    CatalogAccess *access;
    Catalog *catalog;
    CatalogHeader header;
    SchemaList schemas;
} Loading;

static Status load_record(int64_t key, Text record, void *state) {
    Loading *loading = state;
    CatalogAccess *access = loading->access;
    Context *context = access->context;
    if (key == HEADER_KEY) return header_decode(context->error, record, &loading->header);
    if (record.size > 0 && record.data[0] == RECORD_SCHEMA) {
        Schema schema = {.id = (RelationId)key};
        TRY(schema_decode(&access->statement_arena, record, &schema.name));
        return LIST_APPEND(&access->statement_arena, &loading->schemas, schema);
    }
    const Relation *relation;
    TRY(relation_decode(context, access->transaction, record, &relation));
    return catalog_add(context, loading->catalog, relation);
}

static Status read_header(CatalogAccess *access, CatalogHeader *header) {
    Loading loading = {.access = access};
    TRY(record_table_visit(&access->records, HEADER_KEY, HEADER_KEY, load_record, &loading));
    *header = loading.header;
    return header->stamp ? STATUS_OK : catalog_is_damaged(access->context->error);
}

static Status load_catalog(CatalogAccess *access, Catalog **catalog) {
    Loading loading = {.access = access};
    TRY(catalog_copy(access->context, access->store, NULL, &loading.catalog));
    if (record_table_visit(&access->records, 0, INT64_MAX, load_record, &loading) != STATUS_OK ||
        catalog_set_schemas(access->context, loading.catalog, loading.schemas) != STATUS_OK) {
        catalog_release(loading.catalog);
        return STATUS_FAILED;
    }
    loading.catalog->stamp = loading.header.stamp;
    catalog_publish(loading.catalog);
    *catalog = loading.catalog;
    return STATUS_OK;
}

static NEVER_INLINE Status find_catalog(CatalogAccess *access, Version version) {
    CatalogHeader header;
    TRY(read_header(access, &header));
    if (!access->current || access->current->stamp != header.stamp) {
        Catalog *catalog = catalog_find_stamp(access->store, header.stamp);
        if (!catalog) TRY(load_catalog(access, &catalog));
        catalog_release(access->current);
        access->current = catalog;
        access->is_private = false;
    }
    access->checked_version = version;
    access->is_checked = true;
    return STATUS_OK;
}

Status catalog_access_refresh(CatalogAccess *access) {
    Version version = transaction_version(access->transaction);
    if (LIKELY(access->is_checked) &&
        table_last_change(access->store->records) <= MIN(access->checked_version, version))
        return STATUS_OK;
    return find_catalog(access, version);
}

void catalog_access_end_statement(CatalogAccess *access) {
    if (LIKELY(access->statement_arena.size == 0)) return;
    access->is_private = false;
    // Listed before the commit, so that the next writer finds it and need not load it.
    if (access->is_checked) catalog_publish(access->current);
    arena_release(&access->statement_arena);
}

void catalog_access_committed(CatalogAccess *access) {
    if (LIKELY(!access->has_changes)) return;
    access->has_changes = false;
    if (!access->is_checked) return;
    CatalogStore *store = access->store;
    const Catalog *unwanted = catalog_retain(catalog_current(access));
    catalog_publish(access->current);
    pthread_mutex_lock(&store->lock);
    if (!store->committed || store->committed->stamp < access->current->stamp) {
        unwanted = store->committed;
        store->committed = access->current;
    }
    pthread_mutex_unlock(&store->lock);
    catalog_release(unwanted);
}

void catalog_access_rolled_back(CatalogAccess *access) {
    if (access->has_changes) access->is_checked = false;
}

static void attach_tables(CatalogAccess *access, Table *records, Table *counters) {
    access->records.table = access->store->records = records;
    access->counter_records.table = access->store->counter_records = counters;
}

static Status create_first_catalog(CatalogAccess *access) {
    Table *records, *counters;
    transaction_advance(access->transaction);
    TRY(record_table_create(&access->arena, access->transaction, &records));
    TRY(record_table_create(&access->arena, access->transaction, &counters));
    attach_tables(access, records, counters);
    access->store->last_id = LAST_RESERVED_ID;
    TRY(catalog_copy(access->context, access->store, NULL, &access->current));
    access->is_checked = true;
    return catalog_rename_schema(access, PUBLIC_SCHEMA_ID, "public");
}

static Status forget_temporary_relations(CatalogAccess *access) {
    const Catalog *catalog = catalog_current(access);
    LIST_EACH (relation, catalog_relations(catalog)) {
        if ((*relation)->is_temporary) TRY(catalog_drop_relation(access, (*relation)->id));
    }
    LIST_EACH (schema, catalog->schemas) {
        if (schema_is_temporary(schema->name)) TRY(catalog_drop_schema(access, schema->id));
    }
    return STATUS_OK;
}

static Status load_stored_catalog(CatalogAccess *access, Table *records) {
    CatalogHeader header;
    if (!record_table_is_sound(records)) return catalog_is_damaged(access->context->error);
    attach_tables(access, records, NULL);
    TRY(read_header(access, &header));
    attach_tables(access, records, table_find(access->transaction, header.counter_table));
    if (!record_table_is_sound(access->store->counter_records))
        return catalog_is_damaged(access->context->error);
    access->store->last_stamp = header.stamp;
    access->store->last_id = header.last_id;
    TRY(catalog_access_refresh(access));
    if (!catalog_has_sound_links(access->current))
        return catalog_is_damaged(access->context->error);
    TRY(forget_temporary_relations(access));
    return counters_load(access);
}

static Status start_store(CatalogAccess *access) {
    transaction_take_snapshot(access->transaction);
    TRY(transaction_take_turn(access->transaction, -1, false));
    Table *records = table_find(access->transaction, FIRST_OBJECT_ID);
    TRY(records ? load_stored_catalog(access, records) : create_first_catalog(access));
    TRY(transaction_end_statement(access->transaction));
    TRY(transaction_commit(access->transaction, true));
    access->has_changes = true;
    catalog_access_committed(access);
    return STATUS_OK;
}

Status catalog_store_open(Context *context, Storage *storage, CatalogStore **opened) {
    CatalogStore *store;
    TRY(HEAP_NEW(context, store, 1));
    store->memory = context->memory;
    pthread_mutex_init(&store->lock, NULL);
    Transaction *transaction = NULL;
    CatalogAccess *access = NULL;
    Status status = transaction_create(storage, context, &transaction);
    if (status == STATUS_OK) status = catalog_access_create(store, context, transaction, &access);
    if (status == STATUS_OK) status = start_store(access);
    catalog_access_destroy(access);
    if (transaction) transaction_destroy(transaction);
    if (status == STATUS_OK)
        *opened = store;
    else
        catalog_store_close(store);
    return status;
}

void catalog_store_close(CatalogStore *store) {
    if (!store) return;
    catalog_release(store->committed);
    memory_free(store->counters);
    pthread_mutex_destroy(&store->lock);
    memory_free(store);
}
