// optimize/reducer/schedule.h: chooses, by cost, the order in which a reducer reads its relations.
// Any order will do. A member takes its turn in the first sweep as soon as it has been read and is
// an ear. If it is read before that, it is held until then. So the forest follows from the order.
#pragma once

#include "optimize/reducer/graph.h"
#include "plan/reducer.h"

typedef struct {
    uint8_t member;
    bool is_turn; // Else it is read early, or is of the core.
    Bits unread;  // The classes of the members that are yet to be read.
} Visit;

typedef struct {
    Visit visits[2 * MAX_MEMBERS];
    uint32_t visit_count;
    uint8_t sweep[MAX_MEMBERS];    // Children before their parents. The root, or the core, ends it.
    uint32_t parents[MAX_MEMBERS]; // These four are by member.
    Bits edges[MAX_MEMBERS];
    double read_rows[MAX_MEMBERS], rows[MAX_MEMBERS]; // Once it is read, and at the end.
    Bits on_path; // Of the second sweep, from the root to the outputs.
    Bits on_weighted_path;
    double cost;  // In about nanoseconds. Members that are not scans add their own.
    double bytes; // Of its hashed sets and its tallies, which cannot spill.
} Schedule;

Status schedule_choose(Optimizer *optimizer, const ReducerGraph *graph, Schedule *schedule);
