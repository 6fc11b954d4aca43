// bind/bind.h: from a syntax tree to a logical plan, with names and types settled.
// Subqueries become joins, lateral where they are correlated. Plain views are expanded.
#pragma once

#include "plan/plan.h"
#include "syntax/syntax.h"

// A relation that the statement names itself, and its columns there.
typedef struct {
    const SyntaxFrom *from;
    RelationId relation;
    ColumnList columns;
} TableUse;

typedef struct {
    LIST(TableUse) tables;
    ColumnSet named; // The columns that the statement names, also by a star or by USING.
} TableUses;

typedef struct {
    Query *query;
    NameList search_path;
    // By number. The binder adds to these, and settles the unknown ones by their use.
    TypeList parameter_types;
    bool forbids_parameters;
    RelationId defined_at; // If nonzero, columns that were added after this are not seen.

    // Calls up. Each returns NULL for a name that it does not know. A system view is a table
    // function with no arguments, or the SQL of a query. An unqualified name is asked for in
    // "pg_catalog".
    void *host;
    const TableFunction *(*find_table_function)(void *host, const char *name);
    const TableFunction *(*find_system_table)(void *host, const char *schema, const char *name);
    const char *(*find_system_view)(void *host, const char *schema, const char *name);
    // If set, it picks the materialized views to compute from their queries, as if they were plain.
    bool (*is_view_late)(void *host, const Relation *view);

    TableUses *uses; // Filled in, unless it is NULL.
    // Filled in: the relations that the statement names itself, not through views.
    NumberList dependencies;
} BindEnvironment;

typedef struct {
    PlanRoot root;
    NameList names; // One for each of the root's columns.
    bool writes;
    bool locks_rows; // FOR UPDATE or its kin: it must run under the writer's turn.
} BoundStatement;

// Binds SELECT, VALUES, a set operation, INSERT, UPDATE or DELETE. A write with no RETURNING has no
// columns. Afterwards no parameter's type is unknown: one that nothing settles is text.
Status bind_statement(BindEnvironment *environment, const SyntaxQuery *query,
                      BoundStatement *bound);
// Parses and binds the query of a view, which may neither write nor have parameters.
Status bind_query_text(BindEnvironment *environment, const char *sql, BoundStatement *bound);

// Inserts the source's rows, whose columns go to the named ones, or to the first ones if there are
// no names. They are cast as for assignment, and the rest get their defaults. As for COPY, values
// for identity columns are taken as given. The relation need not be in the catalog yet.
Status bind_insert_plan(BindEnvironment *environment, const Relation *relation, NameList columns,
                        const PlanRoot *source, BoundStatement *bound);

// An expression that stands alone, with no subquery, aggregate, window or set function.
typedef struct {
    const char *clause; // For errors: "check constraints", "DEFAULT expressions".
    // Its columns can be read, under their stored_column_id. Only its name and its columns' names
    // and types are used. NULL if the expression may read no column.
    const Relation *relation;
    // The result is cast to this as for assignment, or fails with 42804. TYPE_UNKNOWN leaves the
    // type as it is, but that a literal becomes text.
    Type type;
} StandaloneRequest;
Status bind_standalone(BindEnvironment *environment, const StandaloneRequest *request,
                       const Syntax *syntax, const Expression **expression);

// Serial types are the caller's to recognize.
Status bind_type(Error *error, const SyntaxType *syntax, Type *type);
// Finds a table, view or sequence of the catalog, or fails with 42P01 and the nearest name.
Status bind_relation_name(const BindEnvironment *environment, SyntaxName name,
                          const Relation **relation);
// The name that PostgreSQL gives an output column or index key with this value and no alias.
const char *bind_output_name(const Syntax *value);
Direction bind_direction(const SyntaxOrder *order);
