// One catalog: two sorted arrays over relations that it shares with other catalogs.
#include "catalog/internal.h"

uint64_t catalog_stamp(const Catalog *catalog) { return catalog->stamp; }

const Catalog *catalog_retain(const Catalog *catalog) {
    atomic_fetch_add_explicit(&((Catalog *)catalog)->holder_count, 1, memory_order_relaxed);
    return catalog;
}

void relation_release(void *relation) {
    SharedRelation *shared = relation;
    if (atomic_fetch_sub(&shared->holder_count, 1) > 1) return;
    arena_release(&shared->arena);
    memory_free(shared);
}

static void unlist(Catalog *catalog) {
    CatalogStore *store = catalog->store;
    pthread_mutex_lock(&store->lock);
    if (catalog->previous) catalog->previous->next = catalog->next;
    if (catalog->next) catalog->next->previous = catalog->previous;
    if (store->catalogs == catalog) store->catalogs = catalog->next;
    pthread_mutex_unlock(&store->lock);
}

void catalog_release(const Catalog *held) {
    Catalog *catalog = (Catalog *)held;
    if (!catalog || atomic_fetch_sub(&catalog->holder_count, 1) > 1) return;
    unlist(catalog);
    for (uint32_t i = 0; i < catalog->relation_count; i++)
        relation_release((void *)catalog->relations[i]);
    memory_free((void *)catalog->relations);
    memory_free(catalog->names);
    memory_free(catalog->schemas.items);
    memory_free(catalog);
}

static void release_held(void *catalog) { catalog_release(catalog); }

Status catalog_hold(Arena *arena, const Catalog *catalog) {
    return arena_defer(arena, release_held, (void *)catalog_retain(catalog));
}

void catalog_publish(Catalog *catalog) {
    CatalogStore *store = catalog->store;
    pthread_mutex_lock(&store->lock);
    if (!catalog->previous && store->catalogs != catalog) {
        catalog->next = store->catalogs;
        if (catalog->next) catalog->next->previous = catalog;
        store->catalogs = catalog;
    }
    pthread_mutex_unlock(&store->lock);
}

// A catalog with no holders is on its way out, and must not come back.
static bool try_retain(Catalog *catalog) {
    uint32_t count = atomic_load(&catalog->holder_count);
    while (count > 0) {
        if (atomic_compare_exchange_weak(&catalog->holder_count, &count, count + 1)) return true;
    }
    return false;
}

Catalog *catalog_find_stamp(CatalogStore *store, uint64_t stamp) {
    pthread_mutex_lock(&store->lock);
    Catalog *catalog = store->catalogs;
    while (catalog && !(catalog->stamp == stamp && try_retain(catalog))) catalog = catalog->next;
    pthread_mutex_unlock(&store->lock);
    return catalog;
}

static Status reserve(Context *context, Catalog *catalog, size_t relations, size_t names) {
    size_t size = relations * sizeof *catalog->relations;
    if (size >= catalog->relations_size) {
        size += size / 8 + 64;
        void *grown =
            memory_resize(context->memory, (void *)catalog->relations, size, context->error);
        TRY(ALLOCATED(grown));
        catalog->relations = grown;
        catalog->relations_size = size;
    }
    size = names * sizeof *catalog->names;
    if (size >= catalog->names_size) {
        size += size / 8 + 256;
        void *grown = memory_resize(context->memory, catalog->names, size, context->error);
        TRY(ALLOCATED(grown));
        catalog->names = grown;
        catalog->names_size = size;
    }
    return STATUS_OK;
}

static Status copy_contents(Context *context, const Catalog *source, Catalog *copy) {
    TRY(reserve(context, copy, source->relation_count, source->name_count));
    TRY(catalog_set_schemas(context, copy, source->schemas));
    for (uint32_t i = 0; i < source->relation_count; i++) {
        copy->relations[i] = source->relations[i];
        atomic_fetch_add_explicit(&((SharedRelation *)copy->relations[i])->holder_count, 1,
                                  memory_order_relaxed);
    }
    copy_bytes(copy->names, source->names, source->name_count * sizeof *copy->names);
    copy->relation_count = source->relation_count;
    copy->name_count = source->name_count;
    copy->foreign_key_count = source->foreign_key_count;
    return STATUS_OK;
}

Status catalog_copy(Context *context, CatalogStore *store, const Catalog *source, Catalog **copy) {
    Catalog *catalog;
    TRY(HEAP_NEW(context, catalog, 1));
    catalog->store = store;
    catalog->holder_count = 1;
    if (source && copy_contents(context, source, catalog) != STATUS_OK) {
        catalog_release(catalog);
        return STATUS_FAILED;
    }
    *copy = catalog;
    return STATUS_OK;
}

Status catalog_set_schemas(Context *context, Catalog *catalog, SchemaList schemas) {
    size_t size = schemas.count * sizeof(Schema);
    LIST_EACH (schema, schemas) size += strlen(schema->name) + 1;
    Schema *items = memory_allocate(context->memory, size + 1, context->error);
    TRY(ALLOCATED(items));
    char *names = (char *)(items + schemas.count);
    for (uint32_t i = 0; i < schemas.count; i++) {
        items[i] = (Schema){schemas.items[i].id, names};
        names = stpcpy(names, schemas.items[i].name) + 1;
    }
    memory_free(catalog->schemas.items);
    catalog->schemas = (SchemaList){items, schemas.count};
    return STATUS_OK;
}

static uint32_t relation_place(const Catalog *catalog, RelationId id) {
    uint32_t low = 0, high = catalog->relation_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (catalog->relations[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t hash_name(const char *name) { return hash_bytes(name, strlen(name)); }

static uint32_t name_place(const Catalog *catalog, uint64_t hash) {
    uint32_t low = 0, high = catalog->name_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (catalog->names[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const char *entry_name(const Relation *relation, const IndexDefinition *index) {
    return index ? index->layout.name : relation->name;
}

static void add_name(Catalog *catalog, const Relation *relation, const IndexDefinition *index) {
    uint64_t hash = hash_name(entry_name(relation, index));
    uint32_t place = name_place(catalog, hash);
    NameEntry *entry = &catalog->names[place];
    memmove(entry + 1, entry, (catalog->name_count++ - place) * sizeof *entry);
    *entry = (NameEntry){hash, relation, index};
}

static void remove_name(Catalog *catalog, const Relation *relation, const IndexDefinition *index) {
    NameEntry *entry = &catalog->names[name_place(catalog, hash_name(entry_name(relation, index)))];
    while (entry->relation != relation || entry->index != index) entry++;
    catalog->name_count--;
    memmove(entry, entry + 1,
            (size_t)(catalog->names + catalog->name_count - entry) * sizeof *entry);
}

Status catalog_add(Context *context, Catalog *catalog, const Relation *relation) {
    if (reserve(context, catalog, catalog->relation_count + 1,
                catalog->name_count + 1 + relation->indexes.count) != STATUS_OK) {
        relation_release((void *)relation);
        return STATUS_FAILED;
    }
    uint32_t place = relation_place(catalog, relation->id);
    const Relation **slot = &catalog->relations[place];
    memmove((void *)(slot + 1), (void *)slot, (catalog->relation_count++ - place) * sizeof *slot);
    *slot = relation;
    add_name(catalog, relation, NULL);
    LIST_EACH (index, relation->indexes) add_name(catalog, relation, index);
    catalog->foreign_key_count += relation->foreign_keys.count;
    return STATUS_OK;
}

void catalog_remove(Catalog *catalog, const Relation *relation) {
    uint32_t place = relation_place(catalog, relation->id);
    const Relation **slot = &catalog->relations[place];
    memmove((void *)slot, (void *)(slot + 1), (--catalog->relation_count - place) * sizeof *slot);
    remove_name(catalog, relation, NULL);
    LIST_EACH (index, relation->indexes) remove_name(catalog, relation, index);
    catalog->foreign_key_count -= relation->foreign_keys.count;
}

const Relation *catalog_relation(const Catalog *catalog, RelationId id) {
    uint32_t place = relation_place(catalog, id);
    bool is_there = place < catalog->relation_count && catalog->relations[place]->id == id;
    return is_there ? catalog->relations[place] : NULL;
}

static const NameEntry *find_name(const Catalog *catalog, const char *schema, const char *name) {
    uint64_t hash = hash_name(name);
    for (uint32_t i = name_place(catalog, hash); i < catalog->name_count; i++) {
        const NameEntry *entry = &catalog->names[i];
        if (entry->hash != hash) break;
        if (name_equal(entry_name(entry->relation, entry->index), name) &&
            name_equal(entry->relation->schema, schema))
            return entry;
    }
    return NULL;
}

const Relation *catalog_find(const Catalog *catalog, const char *schema, const char *name) {
    const NameEntry *entry = find_name(catalog, schema, name);
    return entry && !entry->index ? entry->relation : NULL;
}

const Relation *catalog_search(const Catalog *catalog, NameList search_path, const char *name) {
    LIST_EACH (schema, search_path) {
        const Relation *relation = catalog_find(catalog, *schema, name);
        if (relation) return relation;
    }
    return NULL;
}

const IndexDefinition *catalog_find_index(const Catalog *catalog, const char *schema,
                                          const char *name, const Relation **relation) {
    const NameEntry *entry = find_name(catalog, schema, name);
    if (!entry || !entry->index) return NULL;
    *relation = entry->relation;
    return entry->index;
}

bool catalog_name_is_taken(const Catalog *catalog, const char *schema, const char *name) {
    return find_name(catalog, schema, name) != NULL;
}

SchemaList catalog_schemas(const Catalog *catalog) { return catalog->schemas; }

const Schema *catalog_find_schema(const Catalog *catalog, const char *name) {
    LIST_EACH (schema, catalog->schemas) {
        if (name_equal(schema->name, name)) return schema;
    }
    return NULL;
}

bool catalog_has_schema(const Catalog *catalog, const char *schema) {
    return catalog_find_schema(catalog, schema) != NULL;
}

bool catalog_has_foreign_keys(const Catalog *catalog) { return catalog->foreign_key_count > 0; }

RelationList catalog_relations(const Catalog *catalog) {
    return (RelationList){catalog->relations, catalog->relation_count};
}
