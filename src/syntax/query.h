// syntax/query.h: SELECT, VALUES, set operations, INSERT, UPDATE and DELETE.
// All are a SyntaxQuery, because each can have a WITH clause and can stand in one.
#pragma once

#include "syntax/pattern.h"

typedef struct SyntaxFrom SyntaxFrom;
typedef LIST(const SyntaxFrom *) SyntaxFromList;
typedef LIST(const SyntaxQuery *) SyntaxQueryList;
typedef LIST(SyntaxList) SyntaxRowList;

typedef struct {
    const char *name; // NULL for no alias.
    NameList columns;
    SyntaxTypeList column_types; // Of f() AS t (a int, b text). Otherwise empty.
    Position position;
} SyntaxAlias;

typedef enum {
    SYNTAX_JOIN_INNER,
    SYNTAX_JOIN_LEFT,
    SYNTAX_JOIN_RIGHT,
    SYNTAX_JOIN_FULL,
    SYNTAX_JOIN_CROSS,
} SyntaxJoinKind;

typedef struct {
    SyntaxJoinKind kind;
    bool is_natural;
    const SyntaxFrom *left, *right;
    const Syntax *condition;
    NameList using_columns;
    const char *using_alias;
} SyntaxJoin;

typedef enum {
    SYNTAX_FROM_TABLE, // `table`.
    SYNTAX_FROM_QUERY, // `query`.
    // `calls`, which has several only for ROWS FROM. FROM 'file' is a call of read_csv, read_json
    // or read_parquet by its extension, with the file's stem as the alias unless it has its own.
    SYNTAX_FROM_FUNCTION,
    SYNTAX_FROM_JOIN,  // `join`.
    SYNTAX_FROM_MATCH, // `input` MATCH_RECOGNIZE (`match`).
} SyntaxFromKind;

struct SyntaxFrom {
    SyntaxFromKind kind;
    Position position;
    SyntaxAlias alias;
    bool is_lateral, has_ordinality, is_only;
    SyntaxName table;
    const SyntaxQuery *query;
    SyntaxList calls;
    SyntaxJoin join;
    const SyntaxFrom *input;
    const SyntaxMatch *match;
};

// TABLE t is SELECT * FROM t.
typedef struct {
    bool is_distinct; // Also set for DISTINCT ON.
    SyntaxList distinct_on;
    SyntaxTargetList targets;
    SyntaxFromList from;
    const Syntax *where;
    SyntaxList group_by;
    bool is_group_distinct;
    const Syntax *having;
    SyntaxWindowList windows;
    const Syntax *qualify;
} SyntaxSelect;

typedef enum { SYNTAX_UNION, SYNTAX_INTERSECT, SYNTAX_EXCEPT } SyntaxSetKind;

// A run of the same operation is one node with two or more arms, which associate to the left.
typedef struct {
    SyntaxSetKind kind;
    bool is_all;
    SyntaxQueryList arms;
} SyntaxSetOperation;

// SET a = value, or SET (a, b) = value. The parser splits (a, b) = (1, 2) into two, so with
// `is_row` the value is a SYNTAX_SUBQUERY.
typedef struct {
    NameList columns;
    bool is_row;
    const Syntax *value;
    Position position;
} SyntaxAssignment;
typedef LIST(SyntaxAssignment) SyntaxAssignmentList;

typedef struct {
    SyntaxList keys; // Columns or expressions.
    const Syntax *key_predicate;
    const char *constraint;           // ON CONSTRAINT.
    SyntaxAssignmentList assignments; // Empty for DO NOTHING.
    const Syntax *where;
    Position position;
} SyntaxConflict;

typedef enum {
    SYNTAX_OVERRIDE_NOTHING,
    SYNTAX_OVERRIDE_SYSTEM,
    SYNTAX_OVERRIDE_USER,
} SyntaxOverride;

typedef struct {
    SyntaxName table;
    const char *alias;
    bool is_only;
    SyntaxTargetList returning;
    const char *old_alias, *new_alias; // RETURNING WITH (OLD AS a, NEW AS b).

    // INSERT:
    NameList columns;
    SyntaxOverride override;
    const SyntaxQuery *source; // NULL for DEFAULT VALUES.
    const SyntaxConflict *conflict;

    // UPDATE and DELETE:
    SyntaxAssignmentList assignments;
    SyntaxFromList from; // Or USING.
    const Syntax *where;
} SyntaxWrite;

typedef enum {
    SYNTAX_CTE_DEFAULT,
    SYNTAX_CTE_MATERIALIZED,
    SYNTAX_CTE_NOT_MATERIALIZED,
} SyntaxMaterialization;

typedef struct {
    const char *name;
    NameList columns;
    SyntaxMaterialization materialization;
    const SyntaxQuery *query;
    Position position;
} SyntaxCte;

typedef enum {
    SYNTAX_QUERY_SELECT, // `select`.
    SYNTAX_QUERY_VALUES, // `rows`.
    SYNTAX_QUERY_SET,    // `set`.
    SYNTAX_QUERY_INSERT, // `write`, as for the next two.
    SYNTAX_QUERY_UPDATE,
    SYNTAX_QUERY_DELETE,
} SyntaxQueryKind;

// As in PostgreSQL, parentheses leave no node: the clauses outside them join the query inside.
struct SyntaxQuery {
    SyntaxQueryKind kind;
    Position position;
    LIST(SyntaxCte) ctes;
    bool is_recursive;
    union {
        SyntaxSelect select;
        SyntaxRowList rows;
        SyntaxSetOperation set;
        SyntaxWrite write;
    };
    SyntaxOrderList order_by;
    const Syntax *limit, *offset; // LIMIT ALL is a SYNTAX_NULL.
    bool has_ties;
    uint64_t fingerprint; // Of a subquery: a hash of its tokens, to tell that it is written twice.
    bool locks_rows;      // FOR UPDATE, FOR SHARE and their kin.
};
