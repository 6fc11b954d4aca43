// execute/execute.h: runs a physical plan as pipelines that push batches.
// A plan is compiled once and run many times, by one caller at a time. A run over few rows wakes no
// thread, and once warm takes nothing from the heap.
#pragma once

#include "plan/explain.h"
#include "plan/plan.h"

typedef struct Executable Executable;

typedef struct {
    Context *context; // Lasts until the run stops.
    Transaction *transaction;
    Version version; // What scans read at. Writes carry the transaction's current version.
    Version since;   // For SCAN_EARLIER and SCAN_CHANGES.
    // If `view` is nonzero, that relation and those that it owns are read at these two instead.
    RelationId view;
    Version state_version, state_since;
    // The plan runs as this one of so many segments, which divided scans obey. Zeros are one of
    // one.
    uint32_t segment, segment_count;
    const Value *parameters;
    bool measures; // For EXPLAIN ANALYZE.
    bool skips_key_filters;
    // If set, it is told of the rows that updates change, on the statement's thread. `leaf` is the
    // table that held the old rows.
    Status (*observe_updates)(void *observer, const Relation *leaf, const RowId *old_ids,
                              const Batch *new_rows);
    void *observer;
} RunOptions;

// The executable lives in the query's arena, which releases it.
Status executable_create(Query *query, const PlanRoot *root, Executable **executable);

Status executable_start(Executable *executable, const RunOptions *options);
// The root's columns, in vectors of any shape that last until the next call. No rows is the end.
// Rows stream, so a long result needs little memory. A plan that writes has made all its writes by
// the time the first call returns.
Status executable_next(Executable *executable, Batch *batch);
// Ends a run, finished, failed or not, and frees its large memory. Harmless when there is none.
void executable_stop(Executable *executable);

uint64_t executable_changed_rows(const Executable *executable); // By the last run's top modify.
// For ExplainOptions. Valid from the end of a measured run until the next start.
void executable_describe_run(void *executable, const Plan *plan, Buffer *text);
