// view/delta/cluster.h: a tree of inner joins as a flat list, whose members can go in any order.
#pragma once

#include "view/algebra.h"

typedef struct {
    PlanList members;
    ExpressionList conditions;
} Cluster;

// Adds a plan that is not an inner join as one member.
Status cluster_add(Arena *arena, Cluster *cluster, const Plan *plan);
// Takes a member out, and leaves the copies of the cluster as they were.
Status cluster_remove(Arena *arena, Cluster *cluster, uint32_t position, const Plan **member);
// Moves out the conditions that a join of these two can test.
Status cluster_take_conditions(Arena *arena, Cluster *cluster, const Plan *left, const Plan *right,
                               ExpressionList *conditions);
