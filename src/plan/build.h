// plan/build.h: makes plan nodes, and works out the columns that they emit.
// Like the expression constructors, these return NULL on failure and pass on a NULL input. They
// keep the lists that they are given, which must therefore live in the arena.
#pragma once

#include "plan/plan.h"

// A list on the stack, for `inputs` only, which plan_new copies.
#define PLANS(...)                                      \
    ((PlanList){.items = (const Plan *[]){__VA_ARGS__}, \
                .count = sizeof((const Plan *[]){__VA_ARGS__}) / sizeof(void *)})

// Sets `columns` to all that the node has.
Plan *plan_new(Arena *arena, Plan fields);
const Plan *plan_with_inputs(Arena *arena, const Plan *plan, PlanList inputs);

// Reads every column of the relation under new ids, hidden ones included, then `extra` positions
// such as POSITION_ROW_ID.
const Plan *plan_scan(Query *query, const Relation *relation, const char *alias, NumberList extra);
const Plan *plan_empty(Arena *arena, ColumnList columns);
const Plan *plan_one_row(Arena *arena);
// With no conditions, this is the input.
const Plan *plan_filter(Arena *arena, const Plan *input, ExpressionList conditions);
const Plan *plan_where(Arena *arena, const Plan *input, const Expression *condition);
const Plan *plan_project(Arena *arena, const Plan *input, AssignmentList assignments);
const Plan *plan_keep(Arena *arena, const Plan *input, ColumnList columns);
// The input's columns, then the assignments. With none, this is the input.
const Plan *plan_extend(Arena *arena, const Plan *input, AssignmentList assignments);
const Plan *plan_join(Arena *arena, JoinKind kind, const Plan *left, const Plan *right,
                      ExpressionList conditions);
const Plan *plan_aggregate(Arena *arena, const Plan *input, ColumnList keys,
                           AssignmentList aggregates);
const Plan *plan_first_rows(Arena *arena, const Plan *input, SortKeyList order, int64_t count);
// Each input emits one column for each defined one, in order.
const Plan *plan_union(Arena *arena, ColumnList defined, PlanList inputs);

// Appends an assignment to a new column, and gives that column.
Status assignment_add(Query *query, AssignmentList *assignments, const Expression *expression,
                      const char *name, Column *column);
// Appends an assignment of each column to itself.
Status assignment_pass(Arena *arena, AssignmentList *assignments, ColumnList columns);
// Appends an assignment of each source to the target beside it.
Status assignment_rename(Arena *arena, AssignmentList *assignments, ColumnList targets,
                         ColumnList sources);
static inline bool assignment_is_passing(const Assignment *assignment) {
    return assignment->expression->kind == EXPRESSION_COLUMN &&
           assignment->expression->column.id == assignment->column.id;
}
// New ids for the same types and names.
Status query_new_columns(Query *query, ColumnList models, ColumnList *columns);

// The column that the scan reads from this position, or NULL.
const Column *scan_find_position(const ScanNode *scan, uint32_t position);
