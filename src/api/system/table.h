// system/table.h: how a system table is declared, and how it gives its rows.
#pragma once

#include "api/row_store.h"
#include "api/system/system.h"

enum {
    CATALOG_SCHEMA_OID = 11,
    INFORMATION_SCHEMA_OID = 13000,
    USER_OID = 10,
    HEAP_OID = 2,
    BTREE_OID = 403,
    DEFAULT_COLLATION_OID = 100,
    ARRAY_INPUT_OID = 750,      // Drivers tell an array type by its typinput.
    FIRST_UNLISTED_OID = 12000, // System tables and views that have no oid in PostgreSQL.
};

// One reading of a system table. Failure is sticky, so that a lister need not check each row.
typedef struct {
    Task task;
    const Catalog *catalog;
    RowStore rows;
    Value *values;    // The next row, whose fixed columns are set.
    NumberList given; // The other columns.
    bool has_failed;
} Listing;

// Text is read as the column's type would read it. A zeroed cell is NULL.
typedef struct {
    bool is_number;
    int64_t number;
    const char *text;
} Cell;
#define NUMBER(value) ((Cell){true, (int64_t)(value)})
#define TEXT(value) ((Cell){.text = (value)})
#define NUMBER_IF(condition, value) ((condition) ? NUMBER(value) : (Cell){0})

// Takes a cell for each column that has no fixed value.
#define LIST_ROW(listing, ...)                        \
    listing_add(listing, (const Cell[]){__VA_ARGS__}, \
                sizeof((const Cell[]){__VA_ARGS__}) / sizeof(Cell))
void listing_add(Listing *listing, const Cell *cells, size_t count);
// Moves the buffer's text into the listing's arena, and releases the buffer.
const char *listing_text(Listing *listing, Buffer *buffer);
static inline Buffer listing_buffer(const Listing *listing) {
    return (Buffer){.context = listing->task.arena->context};
}
static inline void listing_try(Listing *listing, Status status) {
    listing->has_failed |= status != STATUS_OK;
}

typedef struct {
    TableFunction function;
    // As "name type, name type = value". A column with a value, or "= null", has it in every row.
    const char *columns;
    void (*list)(Listing *listing); // NULL for a table of things that Freshet does not have.
    uint32_t oid;                   // PostgreSQL's, where clients know it.
} SystemTable;

Status system_table_bind(Arena *arena, TableSource *source);
Status system_table_open(Arena *arena, const TableSource *source, const TableRequest *request,
                         void **reading, size_t *morsel_count);
#define SYSTEM_TABLE(name, ...) \
    { {name, system_table_bind, system_table_open, row_store_next}, __VA_ARGS__ }

typedef struct {
    const char *schema, *name, *sql;
} SystemView;

// Each list ends with an entry that has no name.
extern const SystemTable activity_tables[], relation_tables[], cluster_tables[];
extern const SystemView system_views[];

typedef struct {
    const char *schema, *name;
    uint32_t oid;
    const SystemTable *table; // NULL for a view.
} SystemRelation;
// The tables, and then the views. False past the last.
bool system_relation_at(size_t position, SystemRelation *relation);

static inline uint32_t collation_oid(Type type) {
    return type_is_text(type.kind == TYPE_ARRAY ? type_element(type) : type) ? DEFAULT_COLLATION_OID
                                                                             : 0;
}
