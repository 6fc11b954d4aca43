// bind/query/targets.h: the select list, and the clauses that can refer to its items: ORDER BY,
// DISTINCT and GROUP BY. An item that several of them name is computed once.
#pragma once

#include "bind/query/site.h"

typedef struct {
    uint32_t target;
    Direction direction;
} TargetOrder;

typedef struct {
    OutputList values; // The outputs, then what only the other clauses need.
    uint32_t visible_count;
    LIST(TargetOrder) order;
    NumberList distinct; // The targets whose values tell rows apart.
    bool is_distinct_on;
    HashIndex index; // Of as many values as there were at the last search.
} Targets;

Status bind_outputs(Binder *binder, SyntaxTargetList syntax, OutputList *outputs);

// Finds the output that a bare name or a number stands for. `*target` is -1 if it is neither.
Status targets_find_output(Binder *binder, const Targets *targets, const Syntax *syntax,
                           int32_t *target);
Status targets_bind_order(Binder *binder, Targets *targets, SyntaxOrderList syntax);
Status targets_bind_distinct(Binder *binder, Targets *targets, const SyntaxSelect *select);

// Adds set functions, DISTINCT, ORDER BY and LIMIT to the plan.
Status targets_finish(Site *site, Targets *targets, const SyntaxQuery *query, Rows *rows);
