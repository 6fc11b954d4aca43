// execute/pattern/aggregate.h: aggregates over the rows of matches, many matches at a time.
// Each takes at most BATCH_ROWS matches. Its result, and all that it points to, is in `arena`.
#pragma once

#include "execute/pattern/formula.h"

// One value for each match.
Status aggregate_matches(const Scene *scene, const MatchAggregate *aggregate, const Match *matches,
                         uint32_t count, Arena *arena, Vector *result);

// A flat vector with one value for each row of each match in turn, over the rows up to that one.
// An empty match has one value too.
Status aggregate_running(const Scene *scene, const MatchAggregate *aggregate, const Match *matches,
                         uint32_t count, Arena *arena, Vector *result);

// One value for each match that is being tried. `states` keeps the state after each row of the
// scene, so that a longer or a backtracked match starts from what it shares with the last.
// `folded` says, for each match, up to which row those are right. It is changed.
Status aggregate_attempts(const Scene *scene, const MatchAggregate *aggregate, const Match *matches,
                          uint32_t count, char *states, Row *folded, Arena *arena, Vector *result);
// The room that `states` needs for each row.
size_t aggregate_kept_state_size(const MatchAggregate *aggregate);
