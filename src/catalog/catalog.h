// catalog/catalog.h: the schemas and relations of a database, as one transaction sees them.
// A Catalog is immutable and shared. Each change makes a new one, which shares the unchanged
// relations, and is written to storage in the same transaction.
#pragma once

#include "catalog/relation.h"

typedef struct Catalog Catalog;

// Differs between any two catalogs of an open database, so a compiled plan can tell that it is
// stale.
uint64_t catalog_stamp(const Catalog *catalog);
const Catalog *catalog_retain(const Catalog *catalog);
void catalog_release(const Catalog *catalog);              // Takes NULL.
Status catalog_hold(Arena *arena, const Catalog *catalog); // For as long as the arena lasts.

// These return NULL when there is none.
const Relation *catalog_relation(const Catalog *catalog, RelationId id);
const Relation *catalog_find(const Catalog *catalog, const char *schema, const char *name);
const Relation *catalog_search(const Catalog *catalog, NameList search_path, const char *name);

// Indexes share their schema's names with relations. Gives the index's table too.
const IndexDefinition *catalog_find_index(const Catalog *catalog, const char *schema,
                                          const char *name, const Relation **relation);
bool catalog_name_is_taken(const Catalog *catalog, const char *schema, const char *name);

// A connection's temporary relations are in a schema of its own, named with this prefix, which is
// first in its search path.
#define TEMPORARY_SCHEMA_PREFIX "pg_temp_"
static inline bool schema_is_temporary(const char *schema) {
    return strncmp(schema, TEMPORARY_SCHEMA_PREFIX, strlen(TEMPORARY_SCHEMA_PREFIX)) == 0;
}

typedef struct {
    RelationId id;
    const char *name;
} Schema;
typedef LIST(Schema) SchemaList;

SchemaList catalog_schemas(const Catalog *catalog);
const Schema *catalog_find_schema(const Catalog *catalog, const char *name);
bool catalog_has_schema(const Catalog *catalog, const char *schema);
bool catalog_has_foreign_keys(const Catalog *catalog);
RelationList catalog_relations(const Catalog *catalog); // In order of id.

uint64_t catalog_row_count(const Catalog *catalog,
                           const Relation *relation); // With its partitions'.
// Whether the values of an index's first keys settle a row's partition, at every depth.
bool catalog_keys_find_partition(const Catalog *catalog, const Relation *relation,
                                 const IndexLayout *layout, uint32_t key_count);
// The tables that hold a relation's rows: itself, or its partitions at every depth.
Status catalog_leaves(Arena *arena, const Catalog *catalog, const Relation *relation,
                      RelationList *leaves);
// True for exactly the rows that belong in a partition, its ancestors' bounds included.
Status catalog_partition_condition(Arena *arena, const Catalog *catalog, const Relation *partition,
                                   const Expression **condition);

// One connection's hold on the catalog, through which its transaction changes it.
// Catalogs and relations that a statement has seen stay valid until that statement ends.
typedef struct CatalogAccess CatalogAccess;
const Catalog *catalog_current(const CatalogAccess *access);

// Copies the description, gives it and its indexes ids, and creates their storage.
Status catalog_create_relation(CatalogAccess *access, const Relation *description,
                               const Relation **created);
// Replaces the description that has the same id, and touches no storage.
Status catalog_replace_relation(CatalogAccess *access, const Relation *description);
// Drops its storage and what it owns. The caller has dealt with what depends on it.
Status catalog_drop_relation(CatalogAccess *access, RelationId id);
// An index with no name gets a free one. Both of these also reach into the partitions.
Status catalog_create_index(CatalogAccess *access, RelationId id,
                            const IndexDefinition *description);
Status catalog_drop_index(CatalogAccess *access, RelationId id, RelationId index);
// Like creating, with storage that is already built, unless that is NULL.
Status catalog_adopt_index(CatalogAccess *access, RelationId id, const IndexDefinition *description,
                           Index *built);

// Like replacing, but the relation gets new, empty storage. The caller drops the old table.
Status catalog_rebuild_relation(CatalogAccess *access, const Relation *description);
Status catalog_create_schema(CatalogAccess *access, const char *name);
Status catalog_rename_schema(CatalogAccess *access, RelationId id, const char *name);
Status catalog_drop_schema(CatalogAccess *access, RelationId id); // It must be empty.
RelationId catalog_new_id(CatalogAccess *access);                 // Greater than every id so far.

// The latest description, found without keeping the catalog around it alive. A loop that makes many
// changes uses this and not catalog_current, which makes the next change copy the whole catalog.
const Relation *catalog_latest(const CatalogAccess *access, RelationId id);
// `stem`, or `stem` and a number: a name that nothing in the schema has.
const char *catalog_free_name(const CatalogAccess *access, Arena *arena, const char *schema,
                              const char *stem);
// PostgreSQL's name for an index that was given none, such as "orders_city_idx". It may be taken.
const char *index_default_name(Arena *arena, const Relation *relation,
                               const IndexDefinition *index);
