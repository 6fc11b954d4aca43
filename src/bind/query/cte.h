// bind/query/cte.h: WITH. Each of its queries is bound once, and read through consumers.
#pragma once

#include "bind/binder.h"

typedef enum {
    CTE_UNBOUND,
    CTE_BINDING,
    CTE_ANCHORING, // Its non-recursive term is being bound.
    CTE_RECURSING,
    CTE_BOUND,
} CteState;

typedef struct {
    const SyntaxCte *syntax;
    CteState state;
    WithNode node; // While it recurses, this describes the last round's rows.
    const Plan *plan;
    FieldList fields; // Over the node's shared columns.
    uint32_t use_count;
    bool writes;
} Cte;

typedef struct CteScope {
    struct CteScope *parent;
    Level *level; // Around its query.
    const SyntaxQuery *query;
    LIST(Cte) ctes;
    LIST(Cte *) bound; // Each comes after those that it reads.
} CteScope;

Status cte_scope_open(Binder *binder, const SyntaxQuery *query, CteScope *scope);
// Puts the producers around the query's plan.
Status cte_scope_close(Binder *binder, CteScope *scope, const Plan **plan);

// `*plan` is NULL if no CTE in sight has this name.
Status cte_read(Binder *binder, const char *name, const Plan **plan, FieldList *fields);

// The CTE of a WITH RECURSIVE whose whole query is this UNION, or NULL.
Cte *cte_defined_by(const Binder *binder, const SyntaxQuery *query);
Status bind_recursive_union(Binder *binder, Cte *cte, Rows *rows);

// Reads all the shared columns. `renamings` leads from those to the consumer's own.
const Plan *plan_consumer(Binder *binder, const WithNode *with, AssignmentList *renamings);
