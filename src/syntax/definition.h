// syntax/definition.h: the statements that create, alter and drop things.
// Whatever the catalog keeps as text has that text beside it, in a field that ends in `sql`.
#pragma once

#include "syntax/query.h"

// An item of WITH (name = value), or of the options of COPY, EXPLAIN, VACUUM or a sequence.
typedef struct {
    const char *name;
    const char *value; // A word, a number or a string, as text. NULL when there is none.
    NameList columns;  // For a value that is a list in parentheses. A star is the value "*".
    Position position;
} SyntaxOption;
typedef LIST(SyntaxOption) SyntaxOptionList;

// A key of an index or of a partitioning. A plain column is a SYNTAX_COLUMN.
typedef struct {
    const Syntax *value;
    const char *sql;
    bool is_descending;
    SyntaxNulls nulls;
} SyntaxKey;
typedef LIST(SyntaxKey) SyntaxKeyList;

typedef enum {
    SYNTAX_ACTION_NONE,
    SYNTAX_ACTION_RESTRICT,
    SYNTAX_ACTION_CASCADE,
    SYNTAX_ACTION_SET_NULL,
    SYNTAX_ACTION_SET_DEFAULT,
} SyntaxAction;

typedef enum {
    SYNTAX_CONSTRAINT_PRIMARY_KEY,
    SYNTAX_CONSTRAINT_UNIQUE,
    SYNTAX_CONSTRAINT_CHECK,
    SYNTAX_CONSTRAINT_FOREIGN_KEY,
    SYNTAX_CONSTRAINT_NOT_NULL, // Only the table form: NOT NULL column.
} SyntaxConstraintKind;

// The parser refuses DEFERRABLE, NOT ENFORCED and NOT VALID with 0A000.
typedef struct {
    SyntaxConstraintKind kind;
    const char *name;
    NameList columns; // A constraint written on a column has that column.
    NameList included;
    bool are_nulls_equal; // NULLS NOT DISTINCT.
    const Syntax *condition;
    const char *condition_sql;
    SyntaxName referenced;
    NameList referenced_columns;
    SyntaxAction on_delete, on_update;
    bool matches_full;
    Position position;
} SyntaxConstraint;
typedef LIST(SyntaxConstraint) SyntaxConstraintList;

typedef enum {
    SYNTAX_IDENTITY_NONE,
    SYNTAX_IDENTITY_BY_DEFAULT,
    SYNTAX_IDENTITY_ALWAYS,
} SyntaxIdentity;

// A sequence's options are "as", "increment", "minvalue", "maxvalue", "start", "restart", "cache",
// "cycle" and "owned_by" (in `columns`, which is empty for NONE). NO MINVALUE and NO MAXVALUE have
// no value, and NO CYCLE is "false".
typedef struct {
    const char *name;
    SyntaxType type;
    bool is_not_null;
    const Syntax *default_value;
    const char *default_sql;
    bool is_generated; // The default is from GENERATED ALWAYS AS (...).
    SyntaxIdentity identity;
    SyntaxOptionList sequence_options;
    const char *collation;
    Position position;
} SyntaxColumn;

typedef enum {
    SYNTAX_PARTITION_NONE,
    SYNTAX_PARTITION_RANGE,
    SYNTAX_PARTITION_LIST,
    SYNTAX_PARTITION_HASH,
    SYNTAX_PARTITION_DEFAULT, // Only as a bound.
} SyntaxPartitionKind;

// In `from` and `to`, MINVALUE and MAXVALUE are a SYNTAX_COLUMN of that name.
typedef struct {
    SyntaxPartitionKind kind;
    SyntaxList from, to, values;
    int64_t modulus, remainder;
    const char *sql; // FOR VALUES ..., or DEFAULT.
    Position position;
} SyntaxPartitionBound;

typedef enum {
    SYNTAX_DISTRIBUTED_DEFAULT,
    SYNTAX_DISTRIBUTED_BY,
    SYNTAX_DISTRIBUTED_REPLICATED,
    SYNTAX_DISTRIBUTED_RANDOMLY,
} SyntaxDistributionKind;

typedef struct {
    SyntaxDistributionKind kind;
    NameList columns;
} SyntaxDistribution;

// LIKE table, among a table's columns.
typedef struct {
    SyntaxName table;
    uint32_t column_index; // How many columns were written before it.
    bool includes_defaults, includes_constraints, includes_indexes, includes_identity;
    bool includes_generated;
} SyntaxLike;

// SELECT ... INTO t is CREATE TABLE t AS SELECT ....
typedef struct {
    SyntaxName name;
    bool is_temporary, if_not_exists;
    LIST(SyntaxColumn) columns;
    LIST(SyntaxLike) likes;
    SyntaxConstraintList constraints; // The columns' and the table's, as written.
    SyntaxPartitionKind partition_method;
    SyntaxKeyList partition_keys;
    SyntaxName parent; // PARTITION OF. Its columns, if any are written, have no type name.
    SyntaxPartitionBound bound;
    SyntaxDistribution distribution;
    SyntaxOptionList options;

    const SyntaxQuery *query; // CREATE TABLE AS.
    NameList column_names;
    bool has_no_data;
} SyntaxCreateTable;

typedef struct {
    SyntaxName name;
    bool is_materialized, is_temporary, if_not_exists, or_replace, is_concurrent, has_no_data;
    NameList column_names;
    SyntaxOptionList options;
    SyntaxDistribution distribution;
    const SyntaxQuery *query;
    const char *query_sql;
} SyntaxCreateView;

typedef struct {
    const char *name; // NULL when it is left to the database.
    SyntaxName table;
    bool is_unique, is_concurrent, if_not_exists, are_nulls_equal;
    const char *method; // USING.
    SyntaxKeyList keys;
    NameList included;
    SyntaxOptionList options;
    const Syntax *predicate;
    const char *predicate_sql;
} SyntaxCreateIndex;

// CREATE SCHEMA and CREATE SEQUENCE.
typedef struct {
    SyntaxName name;
    bool is_temporary, if_not_exists;
    SyntaxOptionList options;
} SyntaxCreate;

typedef enum {
    SYNTAX_OBJECT_TABLE,
    SYNTAX_OBJECT_VIEW,
    SYNTAX_OBJECT_MATERIALIZED_VIEW,
    SYNTAX_OBJECT_INDEX,
    SYNTAX_OBJECT_SEQUENCE,
    SYNTAX_OBJECT_SCHEMA,
} SyntaxObjectKind;

// DROP and TRUNCATE.
typedef struct {
    SyntaxObjectKind object;
    SyntaxNameList names;
    bool if_exists, cascades, restarts_identity;
} SyntaxDrop;

typedef enum {
    SYNTAX_ALTER_ADD_COLUMN,        // `column` and its `constraints`.
    SYNTAX_ALTER_DROP_COLUMN,       // `name`.
    SYNTAX_ALTER_RENAME_COLUMN,     // `name` and `new_name`.
    SYNTAX_ALTER_SET_DEFAULT,       // `name` and `value`, which is NULL for DROP DEFAULT.
    SYNTAX_ALTER_SET_NOT_NULL,      // `name`.
    SYNTAX_ALTER_DROP_NOT_NULL,     // `name`.
    SYNTAX_ALTER_SET_TYPE,          // `name`, `column.type`, and `value` from USING.
    SYNTAX_ALTER_ADD_CONSTRAINT,    // One of `constraints`.
    SYNTAX_ALTER_DROP_CONSTRAINT,   // `name`.
    SYNTAX_ALTER_RENAME_CONSTRAINT, // `name` and `new_name`.
    SYNTAX_ALTER_RENAME,            // `new_name`.
    SYNTAX_ALTER_SET_SCHEMA,        // `new_name`.
    SYNTAX_ALTER_SET_OPTIONS,       // `options`. Also ALTER SEQUENCE.
    SYNTAX_ALTER_RESET_OPTIONS,     // `options`.
    SYNTAX_ALTER_ATTACH_PARTITION,  // `partition` and `bound`.
    SYNTAX_ALTER_DETACH_PARTITION,  // `partition`.
    SYNTAX_ALTER_SET_DISTRIBUTION,  // `distribution`.
    SYNTAX_ALTER_SET_COMMENT, // `new_name` is the text, and `name` the column. Either may be NULL.
} SyntaxAlterKind;

typedef struct {
    SyntaxAlterKind kind;
    const char *name, *new_name;
    bool if_exists, if_not_exists, cascades;
    SyntaxColumn column;
    SyntaxConstraintList constraints;
    const Syntax *value;
    const char *value_sql;
    SyntaxOptionList options;
    SyntaxName partition;
    SyntaxPartitionBound bound;
    SyntaxDistribution distribution;
    Position position;
} SyntaxAlteration;

typedef struct {
    SyntaxObjectKind object;
    SyntaxName name;
    bool if_exists;
    LIST(SyntaxAlteration) actions;
} SyntaxAlter;
