// optimize/normalize/join_rules.h: the rules and helpers that plain and lateral joins share.
#pragma once

#include "optimize/normalize/normalize.h"

RuleFunction simplify_outer_input, push_join_conditions, join_always_matches, inline_one_row,
    simplify_existence_input;

const Plan *join_rebuild(Arena *arena, JoinNode join, const Plan *left, const Plan *right);
bool join_can_substitute(const JoinNode *join, AssignmentList assignments);
Status join_substitute(Optimizer *optimizer, JoinNode *join, AssignmentList assignments);
bool project_survives_padding(const Plan *project);
// Moves the projection that is one input of a join above it.
Status hoist_input_project(Optimizer *optimizer, const Plan *plan, uint32_t side,
                           const Plan **rewritten);
