// storage/scan.h: reading tables, whole or through an index, at any readable version.
// Reads take no lock that outlasts a call, and are safe beside the writer. A batch lasts until the
// next call on its cursor, or until the scratch arena is rewound.
#pragma once

#include "data/cutoff.h"
#include "storage/column/filter.h"
#include "storage/table.h"

// Positions that any scan can ask for, beside the table's own. Both are bigint.
#define POSITION_ROW_ID UINT32_MAX
#define POSITION_WEIGHT (UINT32_MAX - 1) // -1 for a deleted row in a scan of changes, else 1.

// What a scan reads. It is compiled once, and is immutable.
typedef struct {
    Table *table;
    NumberList positions;
    ColumnList columns;     // One for each position, named as the filters name them.
    uint32_t output_count;  // The first so many are output. Only filters read the others.
    ExpressionList filters; // Conjuncts. Errors are raised as by program_select.
} ScanShape;

typedef struct ScanProgram ScanProgram;
Status scan_compile(Arena *arena, const ScanShape *shape, const ScanProgram **program);

// The reader wants only the rows that come first by one of the output columns.
typedef struct {
    uint32_t column;
    Direction direction;
} ScanOrder;

typedef struct {
    Version version;
    // With `reads_changes`, yields the rows that differ between `since` and `version`, at a cost
    // in proportion to the writes between them. A row that came and went is not among them.
    bool reads_changes;
    Version since;
    const Value *parameters;
    KeyFilterList key_filters;
    const ScanOrder *order; // May be NULL.
} ScanOptions;

// One run, shared by its threads. The arena holds it and releases what it pins.
typedef struct Scan Scan;
Status scan_open(Arena *arena, const ScanProgram *program, const ScanOptions *options, Scan **scan,
                 size_t *morsel_count);
bool scan_is_best_last(const Scan *scan); // In its order, late morsels have the first rows.

// One thread's place in a scan. It lives in an arena of that thread.
typedef struct ScanCursor ScanCursor;
Status scan_cursor_create(Arena *arena, Scan *scan, ScanCursor **cursor);
Status scan_cursor_seek(ScanCursor *cursor, size_t morsel);
// If the scan has an order, rows past the cutoff may be left out of the next batch.
void scan_cursor_limit(ScanCursor *cursor, const Cutoff *cutoff);
Status scan_cursor_next(ScanCursor *cursor, Arena *scratch,
                        Batch *batch); // No rows ends the morsel.

// Looks up many key ranges at once, one for each row of the vectors, which have the keys'
// representations. A NULL matches nothing, unless `nulls_match` says so for that key.
typedef struct {
    const Index *index;
    uint32_t range_count;
    uint32_t equal_count; // A prefix of the keys.
    const Vector *equal;
    uint64_t nulls_match;     // A bit for each of those.
    const Vector *low, *high; // Bounds on the next key's value. Either may be NULL.
    bool excludes_low, excludes_high;
    bool is_backward;
    uint64_t limit; // The most rows for each range, counted after the filters. Zero for all.
    // In place of bounds: `equal` has so many more vectors, for the next keys. They name a place in
    // the index's order. Reading starts there, or if it goes backward, just before.
    uint32_t place_count;
} IndexProbe;

// Yields the ranges in turn, each in index order. Columns that the index lacks come from the table.
// The cursor lives in the arena, can be started any number of times, and belongs to one thread.
typedef struct IndexCursor IndexCursor;
Status index_cursor_create(Arena *arena, const ScanProgram *program, IndexCursor **cursor);
// The probe's vectors, and the options, must last until the rows are read.
Status index_cursor_start(IndexCursor *cursor, const IndexProbe *probe, const ScanOptions *options);
// `*ranges` says which range each row belongs to. No rows is the end.
Status index_cursor_next(IndexCursor *cursor, Arena *scratch, Batch *batch, Row **ranges);

// What storage knows of a column at little cost. Deleted rows may still count.
typedef struct {
    double null_fraction;
    double distinct_count;
    Value minimum, maximum; // NULL when unknown. Estimates: never bounds to rely on.
    bool is_clustered;      // Row groups cover mostly separate ranges.
} ColumnSummary;
Status table_summarize(Arena *arena, Table *table, uint32_t position, ColumnSummary *summary);

// Up to BATCH_ROWS evenly spread values of a column, from the same rows for every column. Storage
// keeps the sample until the table has changed much, so asking is cheap. It lives in the arena.
Status table_sample(Arena *arena, Table *table, NumberList positions, Batch *sample);
