// catalog/internal.h: what the catalog's own files share.
#pragma once

#include <pthread.h>

#include "catalog/record_table.h"
#include "catalog/store.h"

// A relation and its memory, shared by the catalogs that hold it.
typedef struct SharedRelation {
    Relation relation;
    _Atomic uint32_t holder_count;
    Arena arena;
} SharedRelation;

typedef struct {
    uint64_t hash;
    const Relation *relation;
    const IndexDefinition *index; // NULL where the name is the relation's own.
} NameEntry;

struct Catalog {
    CatalogStore *store;
    Catalog *previous, *next; // Among the store's catalogs, once it is listed.
    _Atomic uint32_t holder_count;
    uint64_t stamp;
    const Relation **relations; // By id.
    NameEntry *names;           // By hash.
    uint32_t relation_count, name_count, foreign_key_count;
    size_t relations_size, names_size; // Of the allocations.
    SchemaList schemas;                // One heap block, with the names.
};

typedef struct {
    RelationId id;
    int64_t value;
    bool is_used;
} Counter;

struct CatalogStore {
    Memory *memory;
    Table *records, *counter_records;
    _Atomic uint64_t last_stamp;
    _Atomic RelationId last_id;
    pthread_mutex_t lock; // Guards the rest.
    Catalog *catalogs;    // All that anyone holds.
    const Catalog *committed;
    Counter *counters; // By id.
    size_t counter_count;
};

// What one connection knows of a sequence.
typedef struct {
    RelationId sequence;
    int64_t value;
    bool has_value, needs_saving;
} SequenceUse;

struct CatalogAccess {
    CatalogStore *store;
    Context *context;
    Transaction *transaction;
    Arena arena;           // Lasts as long as the access.
    Arena statement_arena; // Holds what this statement's changes replaced.
    RecordTable records, counter_records;
    Catalog *current;
    Version checked_version; // At which `current` was known to be right.
    bool is_checked;
    bool has_changes; // In this transaction.
    bool is_private;  // Nobody has seen `current`, so it can be changed in place.
    LIST(SequenceUse) sequence_uses;
    bool sequences_need_saving;
};

// catalog.c. A catalog is changed only while nobody else can see it.
Status catalog_copy(Context *context, CatalogStore *store, const Catalog *source, Catalog **copy);
void catalog_publish(Catalog *catalog); // Lets catalog_find_stamp find it.
Catalog *catalog_find_stamp(CatalogStore *store, uint64_t stamp); // Retained, or NULL.
// Takes over the caller's hold on the relation, even on failure. Its id must be free.
Status catalog_add(Context *context, Catalog *catalog, const Relation *relation);
void catalog_remove(Catalog *catalog, const Relation *relation); // The hold passes to the caller.
Status catalog_set_schemas(Context *context, Catalog *catalog, SchemaList schemas);
void relation_release(void *relation);

// encoding.c. A record starts with its kind, and its key is the id of what it describes.
typedef enum { RECORD_HEADER, RECORD_SCHEMA, RECORD_RELATION } RecordKind;
enum { HEADER_KEY = 0 };

typedef struct {
    uint64_t stamp;
    RelationId last_id;
    ObjectId counter_table;
} CatalogHeader;

void header_encode(Buffer *record, CatalogHeader header);
Status header_decode(Error *error, Text record, CatalogHeader *header);
void schema_encode(Buffer *record, const char *name);
Status schema_decode(Arena *arena, Text record, const char **name);
void relation_encode(Buffer *record, const Relation *relation);
Status relation_decode(Context *context, Transaction *transaction, Text record,
                       const Relation **relation);
Status catalog_is_damaged(Error *error);
bool catalog_has_sound_links(const Catalog *catalog);

// sequence.c.
Status counters_load(CatalogAccess *access);
