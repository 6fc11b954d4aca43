// plan/walk.h: the one walker over everything that a plan node holds.
#pragma once

#include "plan/plan.h"

// Any of these may be NULL. Each may change what it is pointed at.
typedef struct {
    Arena *arena;
    void *state;
    ExpressionRewriter *expression; // Called on each whole expression, not on its parts.
    Status (*used_column)(Arena *, Column *, void *state); // A bare reference, such as a sort key.
    Status (*defined_column)(Arena *, Column *, void *state); // A column that the node introduces.
} NodeVisitor;

// Looks at one node, not its inputs. Changes are discarded.
Status plan_visit_node(const Plan *plan, const NodeVisitor *visitor);
// Copies one node with the changes and the given inputs.
Status plan_rewrite_node(const Plan **plan, PlanList inputs, const NodeVisitor *visitor);
// The same for a whole tree, inputs first.
Status plan_rewrite_tree(const Plan **plan, const NodeVisitor *visitor);

// Adds the columns that this node itself reads. Those that it defines and reads, as a scan's
// filters do, are among them.
Status plan_add_used_columns(Arena *arena, const Plan *plan, ColumnSet *used);

// Copies a logical tree with new ids for all the columns and CTEs that it defines. Its columns come
// out in the same order, and outer references stay.
Status plan_copy(Query *query, const Plan **plan);

// Replaces columns throughout a tree. A bare reference needs its replacement to be a column.
Status plan_substitute(Arena *arena, const Plan **plan, AssignmentList assignments);
Status plan_substitute_node(Arena *arena, const Plan **plan, AssignmentList assignments);

// The first node, parents first, for which `matches` is true, or NULL.
const Plan *plan_find(const Plan *plan, bool (*matches)(const Plan *, void *), void *state);
