// view/update/update.h: the plans that fill a stage's table and keep it current, and the writes
// that their results ask for.
#pragma once

#include "view/delta/delta.h"

// Emits the rows of the stage's table.
Status stage_fill_plan(Query *query, const Stage *stage, const Plan **plan);

// Emits the table's columns, then two more. For groups they are the row id of the stored group, if
// any, and whether the group lives on. For the other stages there is only one: a weight.
Status stage_update_plan(Rewriter *rewriter, const Stage *stage, PlanRoot *root);

Status groups_fill_plan(Query *query, const Stage *stage, const Plan **plan);
Status groups_update_plan(Rewriter *rewriter, const Stage *stage, const Plan **plan);
// The operation's new results with weight 1, and the stored ones that they replace with -1.
Status partitions_update_plan(Rewriter *rewriter, const Stage *stage, const Plan **plan);
// The table's columns over the input or the operation, then `weight` if it is not NULL.
const Plan *plan_stored_rows(Query *query, const Stage *stage, const Plan *input,
                             const Expression *weight);

typedef LIST(Batch) BatchList;

typedef struct {
    const Stage *stage;
    const ScanProgram *finder; // Reads whole rows and their ids, to retract them.
} StageWriter;
Status stage_writer_create(Arena *arena, const Stage *stage, StageWriter *writer);

typedef struct {
    Arena *arena;
    BatchList batches;
} MissingRows;

// Cancels equal rows of opposite weight. The batches are flat, and are changed in place.
Status stage_consolidate(Arena *arena, const Stage *stage, BatchList results);
// Applies one batch of the consolidated results, and adds to the count of rows written. A row to
// retract that is not there is an error, unless it can wait in `missing` for a later batch to add
// it.
Status stage_write(const StageWriter *writer, Arena *arena, Transaction *transaction,
                   const Batch *results, MissingRows *missing, uint64_t *written);
// The same for many rows, which were consolidated together.
Status stage_write_many(const StageWriter *writer, Arena *arena, Transaction *transaction,
                        BatchList results, MissingRows *missing, uint64_t *written);
