// view/span/spans.h: finds the spans of rows around a stage's changes, and runs its operation on
// them.
#pragma once

#include "view/opened.h"

// A row is its values: the partition's keys, the ordered keys, and then the rest.
typedef LIST(const Value *) RowList;

// rows.c: reads an index a row at a time.
typedef struct {
    const IndexDefinition *index;
    const ScanProgram *program;
    NumberList layout; // For each of a row's values, the program's column.
    uint32_t partition_count, ordered_count;
} RowReader;
// The rest of a row is the scan's columns.
Status row_reader_for_source(Arena *arena, const OrderedSource *source, RowReader *reader);
// The rest of a row is what it carries.
Status row_reader_for_checkpoints(Arena *arena, const Stage *stage, RowReader *reader);

typedef struct {
    const Value *from;  // A row, or just its keys.
    bool is_from_start; // Of that row's partition.
    bool is_backward;   // From just before it.
    uint64_t limit;
    Version version;
} RowRequest;
typedef struct {
    RowList rows;  // In the order read. Rows with equal keys are all there, or none.
    bool is_whole; // They reach the partition's edge.
} RowRun;
Status rows_read(const RowReader *reader, Arena *arena, const RowRequest *request, RowRun *run);
// Compares the ordered keys, or the first so many.
int rows_compare(const RowReader *reader, const Value *a, const Value *b, uint32_t count);
Status rows_add_batch(Arena *arena, const Batch *batch, NumberList layout, RowList *rows);

// source.c: the spans as a table function.
typedef struct {
    const Value *values, *carried; // `carried` may be NULL.
    int64_t span, weight;
} SpanRow;
typedef LIST(SpanRow) SpanRowList;

typedef struct {
    Query query;
    const Stage *stage;
    Executable *executable;
    SpanRowList rows;
} SpanOperation;
Status span_operation_create(const Query *query, const Stage *stage, const Plan *plan,
                             SpanOperation **operation);
// Gives what an update plan would.
Status span_operation_run(SpanOperation *operation, const RunOptions *options, Arena *arena,
                          SpanRowList rows, BatchList *results);

// find.c
typedef struct {
    const Locality *locality;
    RowReader source, checkpoints;
    SpanOperation *sample, *trace; // The checkpoints, and all the rows that could be.
    bool reads_state;              // The source is one of the view's own tables.
} SpanFinder;
Status span_finder_create(const Query *query, const Stage *stage, SpanFinder **finder);
// Emits the keys of the rows that changed, in order.
Status span_changes_plan(Rewriter *rewriter, const Stage *stage, PlanRoot *root);
Status spans_find(const SpanFinder *finder, const RunOptions *options, Arena *arena,
                  BatchList changes, SpanRowList *rows);
