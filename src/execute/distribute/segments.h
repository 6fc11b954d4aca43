// execute/distribute/segments.h: which segment a row belongs to.
#pragma once

#include "execute/compile.h"
#include "execute/distribute/route.h"

// The segment that an operator was compiled for, or if none, the one that the run is.
static inline SegmentPlace segment_of(const Run *run, SegmentPlace compiled) {
    if (compiled.count > 0) return compiled;
    return (SegmentPlace){run->options.segment, MAX(run->options.segment_count, 1U)};
}

// Keeps the rows whose keys route to the segment at hand.
Status compile_division(Compiler *compiler, Operator **top, ColumnList keys);
