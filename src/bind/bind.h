// bind/bind.h: from a syntax tree to a logical plan, with names and types settled.
// Subqueries become joins, lateral where they are correlated. Plain views are expanded.
#pragma once

#include "plan/plan.h"
#include "syntax/syntax.h"

typedef struct {
    Query *query;
    NameList search_path;
    // By number. The binder adds to these, and settles the unknown ones by their use.
    TypeList parameter_types;
    bool forbids_parameters;

    // Calls up. Each returns NULL for a name that it does not know. A system view is a table
    // function with no arguments, or the SQL of a query.
    void *host;
    const TableFunction *(*find_table_function)(void *host, const char *name);
    const TableFunction *(*find_system_table)(void *host, const char *schema, const char *name);
    const char *(*find_system_view)(void *host, const char *schema, const char *name);

    // Filled in: the relations that the statement names itself, not through views.
    NumberList dependencies;
} BindEnvironment;

typedef struct {
    PlanRoot root;
    NameList names; // One for each of the root's columns.
    bool writes;
} BoundStatement;
