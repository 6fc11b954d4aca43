// storage/index/matches.h: an index cursor, and the entries that it finds for one batch.
#pragma once

#include "storage/index/index.h"
#include "storage/scan_program.h"

typedef enum { FROM_TABLE, FROM_KEY, FROM_INCLUDED } SourceKind;

typedef struct {
    SourceKind kind;
    uint32_t number; // Among the keys, the included columns, or those that are fetched.
} Source;

struct IndexCursor {
    const ScanProgram *program;
    ScanOptions options;
    IndexProbe probe;
    const Index *planned; // What the sources were chosen for.
    ObjectId planned_id;
    Source *sources;
    NumberList fetched;
    uint32_t decoded_key_count;
    bool reads_included;

    uint32_t range;
    bool is_in_range;
    bool is_single;     // At most one row has the range's key.
    uint64_t remaining; // Of the range's limit.
    KeyBuffer start, stop;
    // Stands in for an index that was built too late to serve the version.
    Tree *past;
    bool reads_past;
    Version past_version;
    Context past_context;
};

// The entries found for one batch.
typedef struct {
    FetchList list;
    Row *ranges;
    Entry *entries;
    const char **heaps;
    TreeCursor cursor;
    Step step;
    Tree *tree;
} Matches;

Status matches_reserve(Matches *matches, uint32_t capacity);
// Moves the cursor on through its ranges, until they end or the batch is full.
Status matches_find(IndexCursor *cursor, Matches *matches, Context *context);
