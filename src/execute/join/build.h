// execute/join/build.h: the held side of a hash join.
// It is an operator of its own, so that a recursion can keep it from round to round.
#pragma once

#include "execute/join/probe.h"
#include "execute/rows/holder.h"

typedef struct {
    uint32_t position;
    bool nulls_match;
    JoinFilter filter;
} BuiltFilter;

typedef struct {
    Operator base;
    const Matcher *matcher;
    LIST(BuiltFilter) filters;
    bool may_partition; // The streamed rows may be reordered.
    Operator *parts;    // A feed, whose store takes the rows if they outgrow memory.
} JoinBuild;

typedef struct {
    HoldingState holding;
    Arena *arena;
    bool is_built;
    size_t row_count;
    const Store *parts; // If this is NULL, all the rows are in `held`.
    HeldRows held;
} JoinBuildState;

Status join_build_compile(Compiler *compiler, Operator *input, const Matcher *matcher,
                          JoinBuild **build);
// Offers the scans under `streamed` a filter on each key. The join drops rows that match no key.
Status join_build_offer_filters(Compiler *compiler, JoinBuild *build, Operator *streamed);

// Runs the input, unless that has been done.
Status join_build_run(JoinBuild *build);

// Appends each row of either side to the part of the feed's store that its keys belong in.
Status join_scatter(const Matcher *matcher, Operator *feed, Lane *lane, const Batch *batch,
                    bool is_held);
