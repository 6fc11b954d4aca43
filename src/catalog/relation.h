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
    // Nonzero for a column that ALTER TABLE added. A view whose `defined_at` is lower does not see
    // it, so that the names and stars in the view's query keep their meaning.
    RelationId added_at;
    const char *comment; // NULL for none, as is every comment.
} ColumnDefinition;

typedef struct {
    RelationId id;
    IndexLayout layout; // Holds the name.
    Index *index;       // NULL on a partitioned table, whose partitions each have the like.
    RelationId parent;  // The partitioned table's index that this is a part of.
    bool is_primary, is_constraint;
    NumberList users; // The views that it was made for. Empty if a statement asked for it.
} IndexDefinition;
typedef LIST(IndexDefinition) IndexList;

typedef struct {
    const char *name;
    const Expression *condition;
    RelationId id;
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
    RelationId id;
} ForeignKey;
typedef LIST(ForeignKey) ForeignKeyList;

typedef enum { PARTITION_RANGE, PARTITION_LIST, PARTITION_HASH } PartitionMethod;

typedef struct {
    PartitionMethod method;
    ExpressionList keys;
    NumberList children; // Relation ids.
} Partitioning;

typedef struct {
    int8_t infinity;         // -1 for MINVALUE, 1 for MAXVALUE.
    const Expression *value; // Else a constant of the key's type.
} BoundValue;
typedef LIST(BoundValue) BoundValueList;

typedef struct {
    RelationId parent; // Zero unless it is a partition.
    bool is_default;
    // True for exactly its rows among the parent's, and never NULL. A default partition has none.
    const Expression *condition;
    const char *sql;             // The FOR VALUES clause.
    BoundValueList lower, upper; // A list partition has its values in `lower`.
    uint32_t modulus, remainder;
} PartitionBound;

typedef enum { PLACEMENT_RANDOM, PLACEMENT_HASHED, PLACEMENT_REPLICATED } PlacementKind;

typedef struct {
    PlacementKind kind;
    NumberList columns;
} Placement;

typedef struct {
    Type type;
    int64_t start, increment, minimum, maximum;
    bool cycles;
    uint32_t owner_column; // One more than its position in the owner.
    // Names the value, which is outside of transactions. A restart takes a new counter, so that it
    // can be rolled back.
    RelationId counter;
    int64_t first_value; // Of this counter.
} Sequence;

typedef struct {
    RelationId id;
    RelationKind kind;
    const char *schema, *name;
    bool is_temporary;
    RelationId owner; // Dropping that relation drops this one.
    LIST(ColumnDefinition) columns;
    Table *table;      // NULL for a kind that stores no rows.
    bool is_clustered; // Its first index is then the table itself.
    IndexList indexes;
    CheckList checks;
    ForeignKeyList foreign_keys;
    Partitioning partitioning;
    PartitionBound bound;
    Placement placement;
    Sequence sequence;
    const char *comment;

    // Of a view, plain or materialized:
    const char *query_sql;
    NameList search_path;    // Under which the query is bound.
    NumberList dependencies; // The relations that the query names.
    RelationId defined_at;   // Set by the catalog when it is zero. See ColumnDefinition.added_at.
    bool is_building;        // It cannot be read yet.
    Text maintenance;        // The view folder's own record of options and state layout.
} Relation;
typedef LIST(const Relation *) RelationList;

// The position of the column with this name that is not hidden, or -1.
int32_t relation_find_column(const Relation *relation, const char *name);
// The column at a position, as stored expressions name it.
static inline Column relation_column(const Relation *relation, uint32_t position) {
    const ColumnDefinition *column = &relation->columns.items[position];
    return (Column){stored_column_id(position), column->type, column->name};
}
Status relation_columns(Arena *arena, const Relation *relation, ColumnList *columns); // Likewise.
const char *relation_kind_name(RelationKind kind); // "table", "materialized view".

bool layout_has_predicate(const IndexLayout *layout, const Expression *predicate); // NULL for none.
// Whether an index with this layout has the wanted rows in the wanted order.
bool layout_starts_with(const IndexLayout *layout, const IndexLayout *wanted);
// The table's first index that does, or NULL.
const IndexDefinition *relation_index_like(const Relation *relation, const IndexLayout *wanted);
