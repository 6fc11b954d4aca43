// view/stage/staging.h: cuts a view's query into stages.
// Each function here takes a plan whose inputs are already stateless, adds stages, and gives back a
// stateless plan with the same columns that reads their tables.
#pragma once

#include "view/circuit.h"

typedef struct {
    const Plan *producer;
    uint32_t cte;
} InlinedCte;

typedef struct {
    Query *query;
    Arena *arena;
    Circuit *circuit;
    const NumberList *given_choices;
    LIST(InlinedCte) ctes;
} Staging;

// Makes the stage's table hold the column bare, unless it does already.
Status stage_store_column(Arena *arena, Stage *stage, Column column);

// Adds the stage, with the description of its table, and gives a plan that reads the table's
// bare `columns`.
Status staging_add(Staging *staging, Stage stage, const Direction *key_directions,
                   ColumnList columns, const Plan **reader);

// `visible`, if it is not NULL, makes the stage the view itself, with those columns first.
Status stage_rows(Staging *staging, const Plan **plan, const ExpressionList *visible);
Status stage_groups(Staging *staging, const Plan **aggregate, const ExpressionList *visible);
// `*top` is the core, or filters and projections above it. The core is a limit, a window, a
// pattern, or an aggregate that cannot be accumulated.
Status stage_partitions(Staging *staging, const Plan **top, const ExpressionList *visible);
// Gives the stage a locality if its operation has one, and adds the stage of its checkpoints.
Status stage_localize(Staging *staging, Stage *stage, SortKeyList order);
// Runs the whole plan again on any change. Its inputs need not be stateless.
Status stage_recomputed(Staging *staging, const Plan **plan);
Status stage_join(Staging *staging, const Plan **join);
// Makes a join with one stored row a semi join, if the `used` expressions read nothing of that row.
// Rows that stay on the same side of a moving threshold are then left alone.
Status stage_threshold(Staging *staging, const Plan **plan, ExpressionList used);

// The distinct values of `keys`, in a table ordered on them. `count` says how many rows each has.
Status stage_distinct(Staging *staging, const Plan **plan, ColumnList keys,
                      const Direction *directions, Column *count);

// Turns each comparison with the clock into a semi join with a table that holds the time.
Status stage_clock(Staging *staging, const Plan **plan);

bool groups_can_accumulate(const Plan *aggregate);

// Moves part of an aggregation below joins, throughout the plan, where that shrinks the rows.
Status aggregate_eagerly(Staging *staging, const Plan **plan);
