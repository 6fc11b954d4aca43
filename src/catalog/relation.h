// catalog/relation.h: the description of a table or view. It is immutable: a change makes a new
// one. Its expressions name columns by stored_column_id.
#pragma once

#include "storage/table.h"

typedef uint32_t RelationId; // Also the oid that clients see. Zero is none.

typedef enum {
    RELATION_TABLE,
    RELATION_PARTITIONED, // Its rows are in its partitions, which have the same columns.
    RELATION_VIEW,
    RELATION_MATERIALIZED_VIEW,
    RELATION_VIEW_STATE, // A materialized view's hidden table.
    RELATION_SEQUENCE,
} RelationKind;

typedef enum { IDENTITY_NONE, IDENTITY_BY_DEFAULT, IDENTITY_ALWAYS } Identity;

typedef struct {
    const char *name;
    Type type;
    bool is_not_null;
    bool is_hidden;    // A materialized view's state. Hidden columns come last.
    bool is_generated; // The default is computed from the row, on every write.
    Identity identity;
    const Expression *default_value; // NULL for none.
} ColumnDefinition;

typedef struct {
    RelationId id;
    IndexLayout layout; // Holds the name.
    Index *index;
    bool is_primary, is_constraint;
    NumberList users; // The views that it was made for. Empty if a statement asked for it.
} IndexDefinition;

typedef struct {
    const char *name;
    const Expression *condition;
} CheckConstraint;
typedef LIST(CheckConstraint) CheckList;

typedef enum {
    ACTION_NONE,
    ACTION_RESTRICT,
    ACTION_CASCADE,
    ACTION_SET_NULL,
    ACTION_SET_DEFAULT,
} ForeignAction;

typedef struct {
    const char *name;
    NumberList columns, referenced_columns;
    RelationId referenced;
    ForeignAction on_delete, on_update;
    bool matches_full;
} ForeignKey;

typedef enum { PARTITION_RANGE, PARTITION_LIST, PARTITION_HASH } PartitionMethod;

typedef struct {
    PartitionMethod method;
    ExpressionList keys;
    NumberList children; // Relation ids.
} Partitioning;

typedef struct {
    RelationId parent; // Zero unless it is a partition.
    bool is_default;
    // True for exactly its rows among the parent's, and never NULL. A default partition has none.
    const Expression *condition;
    const char *sql; // The FOR VALUES clause.
} PartitionBound;

typedef enum { PLACEMENT_RANDOM, PLACEMENT_HASHED, PLACEMENT_REPLICATED } PlacementKind;

typedef struct {
    PlacementKind kind;
    NumberList columns;
} Placement;

typedef struct {
    RelationId id;
    RelationKind kind;
    const char *schema, *name;
    bool is_temporary;
    RelationId owner; // Dropping that relation drops this one.
    LIST(ColumnDefinition) columns;
    Table *table;      // NULL for a kind that stores no rows.
    bool is_clustered; // Its first index is then the table itself.
    LIST(IndexDefinition) indexes;
    CheckList checks;
    LIST(ForeignKey) foreign_keys;
    Partitioning partitioning;
    PartitionBound bound;
    Placement placement;

    // Of a view, plain or materialized:
    const char *query_sql;
    NameList search_path;    // Under which the query is bound.
    NumberList dependencies; // The relations that the query names.
    bool is_building;        // It cannot be read yet.
    Text maintenance;        // The view folder's own record of options and state layout.
} Relation;
typedef LIST(const Relation *) RelationList;
