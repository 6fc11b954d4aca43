// optimize/reducer/sizes.h: what the statistics say of one member of a join graph.
#pragma once

#include "optimize/reducer/graph.h"

typedef struct {
    double stored_rows, rows; // Before and after its filters.
    double *distinct;         // By class, before its filters.
    Bits unique_classes;
    Bits hashed_classes; // Their keys are not dense integers.
    // In about nanoseconds: for each stored row, or negative if the member is not a scan.
    double filter_cost;
    double output_cost; // For each row that the body reads.
} MemberSize;

Status member_measure(Optimizer *optimizer, const ReducerGraph *graph, const Member *member,
                      MemberSize *size);
