// plan/slice.h: a physical plan cut at its motions, so that the parts can run in other processes.
#pragma once

#include "plan/plan.h"

typedef struct {
    const Plan *top;
    const Plan *motion; // The one that sends its rows on. NULL for the last slice.
    uint32_t reader;    // The slice that holds that motion.
} Slice;
typedef LIST(Slice) SliceList;

// Each slice comes before its reader.
Status plan_cut(Arena *arena, const Plan *plan, SliceList *slices);

// One slice as a plan of its own. In place of each motion it scans the source at the position of
// the slice below, which must yield the columns of that slice's top.
Status slice_isolate(Arena *arena, SliceList slices, uint32_t position, const TableSource *sources,
                     const Plan **plan);
// A scan of such a source.
const Plan *slice_scan_rows(Arena *arena, ColumnList columns, const TableSource *source);
