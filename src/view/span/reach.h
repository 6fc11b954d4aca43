// view/span/reach.h: works out how far the results of a limit, a window or a pattern look.
#pragma once

#include "view/circuit.h"

// Only the rows up to a rank have results.
typedef struct {
    bool is_known;
    WindowKind ranking; // WINDOW_ROW_NUMBER, WINDOW_RANK or WINDOW_DENSE_RANK.
    int64_t skipped, last;
} SpanCutoff;
// `top` is the core, or the filters and projections above it.
Status find_cutoff(Arena *arena, const Plan *top, SpanCutoff *cutoff);

// How the rows before a span enter a call's result.
typedef enum { CARRY_NONE, CARRY_ROWS, CARRY_GROUPS, CARRY_TOTAL, CARRY_FIRST } Carry;
Carry carry_of(const WindowCall *call);

// Fills in the margins. `*culprit` names a function that needs its whole partition, or is NULL.
Status find_window_reach(Arena *arena, const WindowNode *window, Locality *locality,
                         const char **culprit);
Status find_pattern_reach(Arena *arena, const WindowNode *window, Locality *locality,
                          const char **culprit);
bool pattern_numbers_matches(const WindowNode *window);
