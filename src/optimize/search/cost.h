// optimize/search/cost.h: what the operators cost, in rough nanoseconds of one thread.
#pragma once

#include "plan/plan.h"

// Added to a method that a setting turned off. It is still chosen where nothing else can run.
#define DISABLED_COST 1e13

typedef struct {
    double rows, width;
} Volume;

typedef struct {
    double start; // Spent before the first row comes out.
    double run;   // Spent in proportion to the rows that are read from it.
} Cost;

static inline double cost_total(Cost cost) { return cost.start + cost.run; }

double cost_per_row(ExpressionList expressions);
Cost cost_scan(double table_rows, ExpressionList filters, Volume result);
// `fetched` has the rows that the ranges hold, and the width that must come from the table.
Cost cost_index(double probe_count, double table_rows, Volume fetched);
static inline double cost_of_pairs(double count) { return 3 * count; } // That a join tests.
// With `filters_keys`, rows that have no partner are dropped by their scan.
Cost cost_hash_join(Volume held, Volume streamed, Volume result, bool filters_keys);
Cost cost_nested_loop(Volume held, Volume streamed, Volume result); // Without its spool.
// A nested loop that tests only so many pairs, and finds them in so many steps for each row.
Cost cost_searching_loop(Volume held, Volume streamed, double steps, double pairs, Volume result);
Cost cost_merge_join(Volume left, Volume right, Volume result);
Cost cost_hash_aggregate(Volume keys, Volume groups, uint32_t effort);
Cost cost_stream_aggregate(Volume input, uint32_t effort);
Cost cost_sort(Volume input, double wanted_share);
Cost cost_copy(Volume rows); // Into a spool or a CTE.
Cost cost_motion(MotionKind kind, Volume rows, uint32_t segment_count);
