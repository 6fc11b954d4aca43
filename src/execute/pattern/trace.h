// execute/pattern/trace.h: for views, the rows at which matching can be resumed, and resuming
// there.
#pragma once

#include "execute/pattern/conditions.h"

// Moves each matcher to its partition's first row that has a progress. `columns` are the positions
// of the lookahead and of the count of matches.
void matching_resume(Matching *matching, NumberList columns);

typedef struct {
    Row *rows;
    uint32_t count, emitted;
} Trace;

// Runs the matchers to their ends. `keys` are the positions of the ordering columns.
Status trace_start(Matching *matching, NumberList keys, Trace *trace);
// The input's columns, then the progress.
Status trace_next(const Matching *matching, Trace *trace, Batch *batch, bool *is_last);
