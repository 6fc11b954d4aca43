// execute/window/functions.h: computes one call for all the rows of a morsel, as a flat vector.
#pragma once

#include "execute/aggregate/calls.h"
#include "execute/window/frame.h"

typedef struct {
    const Expression *expression;
    FrameProgram frame;
    const Program *arguments;
    uint32_t argument_count;
    AggregateParts aggregate;
    const Program *filter;
} WindowFunction;

// Ranks, and values at other rows.
Status window_compute_positional(const WindowFunction *function, WindowRows *window,
                                 Vector *result);
Status window_compute_aggregate(const WindowFunction *function, WindowRows *window, Vector *result);
