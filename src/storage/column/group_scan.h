// storage/column/group_scan.h: one thread's filtered reading of sealed row groups.
// Filters run on the encoded data, cheapest and most selective first, and the other columns are
// decoded for the survivors alone. The scanner learns that order from one group to the next.
#pragma once

#include "data/cutoff.h"
#include "storage/column/filter.h"
#include "storage/column/segment.h"

// Where one of the filter's columns comes from, in one row group.
typedef struct {
    // NULL for a column that is not stored: every row has `constant`, or with `counts_up`, the
    // bigint `constant` plus the row's offset.
    const SegmentSummary *summary;
    const Segment *segment;
    // Nonzero, below 2^62, and never shared with another segment while the database is open.
    // It becomes the dictionary_id of vectors.
    uint64_t identity;
    Value constant;
    bool counts_up;
} ColumnSource;

// A filter that can tighten from one batch to the next. With no cutoff, it passes every row.
typedef struct {
    const Cutoff *cutoff;
    uint32_t column;
} ColumnCutoff;

// It lives in the arena, which it goes on using. The parameters and the sets must outlast it.
typedef struct GroupScanner GroupScanner;
Status group_scanner_create(Arena *arena, const RowFilter *filter, const Value *parameters,
                            KeyFilterList key_filters, GroupScanner **scanner);

// False if no row of the group can pass. It reads no `segment`, so call it before loading them.
bool group_scanner_may_match(const GroupScanner *scanner, const ColumnSource *columns,
                             ColumnCutoff limit);

// Begins on the rows from `start` to before `end`. `visible` has a bit for each of the group's
// rows, or is NULL for all. It and the segments must last until the next start, or the last use.
Status group_scanner_start(GroupScanner *scanner, const ColumnSource *columns, Row start, Row end,
                           const uint64_t *visible);

// Yields the output columns of the next rows that pass, in order. No rows is the end.
// `offsets`, unless NULL, gets their places in the group. All lasts until the next call, or until
// the scratch arena is rewound.
Status group_scanner_next(GroupScanner *scanner, ColumnCutoff limit, Arena *scratch, Batch *batch,
                          const Row **offsets);
