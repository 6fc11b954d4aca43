// pattern/matcher.h: finds the matches of a pattern in partitions of rows.
// - It backtracks, so the first match found is the preferred one. It remembers which states failed
//   at which rows, so a pattern whose conditions do not depend on the match takes linear time.
// - It knows rows only by number. Conditions come as bitmaps, and for what a bitmap cannot settle
//   it stops and asks. A caller can therefore run many partitions abreast, and answer in batches.
#pragma once

#include "pattern/pattern.h"

typedef struct {
    const uint64_t *possible; // Rows that the variable may take. NULL for all.
    const uint64_t *doubtful; // Of those, the ones to ask about. NULL for none.
    bool is_always_asked;
} VariableRows;

// What the answers about a row can depend on, besides the row.
typedef enum { DEPENDS_ON_NOTHING, DEPENDS_ON_START, DEPENDS_ON_LABELS } Dependence;

typedef struct {
    uint32_t row;        // Where the search began. Only with SEEK is that before the start.
    uint32_t start, end; // The rows matched.
    uint32_t number;     // From one, in its partition.
    const Label *labels; // From the start on, if they were asked for.
} Match;

// What the attempts before a row leave behind: how many rows from it on they looked at, where the
// partition's end counts as one, and how many matches they found.
typedef struct {
    uint32_t lookahead, match_count;
} Progress;
#define NOT_ATTEMPTED UINT32_MAX

// What the matchers of a run of partitions share. The caller fills in the first group.
typedef struct {
    Arena *arena;
    const PatternSpecification *specification;
    const VariableRows *variables;
    uint32_t row_count, partition_count;
    uint32_t frame_size; // A match ends within so many rows of where its search began.
    Dependence dependence;
    bool keeps_labels;
    bool traces;
    // Stops at the first attempt that more rows could change. Formulas read `next_reach` rows
    // ahead.
    bool holds_open_matches;
    uint32_t next_reach;

    Label *labels; // By row: those of each partition's current attempt.
    Match *matches;
    Progress *trace;                      // By row, if it traces.
    uint64_t *failed, *failed_in_attempt; // By row and state.
    uint32_t *match_ends;                 // Likewise: one more than where that state succeeded.
    struct ChoicePoint *spare_stack;
    uint32_t spare_capacity, step_count;
} Search;

typedef enum {
    MATCHER_READY,
    MATCHER_ASKING, // Whether `row` can be what its label says. The match so far is from `start`.
    MATCHER_FULL,   // Its matches must be taken before it can go on.
    MATCHER_DONE,
} MatcherState;

typedef struct {
    MatcherState state;
    uint32_t first, end; // The partition's rows.
    uint32_t start, row;
    uint32_t match_number; // Of the match being tried.
    uint32_t changed_from; // The least row whose label may have changed. The caller resets it.
    Match *matches;
    uint32_t match_count;
    uint32_t output_first, output_end; // The rows that it speaks for.

    // The matcher's own.
    uint32_t partition;
    uint32_t seen_end; // No attempt has looked at this row, or a later one.
    uint32_t origin, limit, furthest, hopeless_before;
    uint32_t step, empty_passes, run_length;
    uint64_t doubt_count;
    bool is_trying, must_backtrack, has_met_limit;
    struct ChoicePoint *stack;
    uint32_t depth, capacity;
    Label *kept_labels;
    size_t kept_count;
} Matcher;

Status search_start(Search *search);
Matcher matcher_start(const Search *search, uint32_t partition, uint32_t first, uint32_t end);
// Makes a new matcher start at a later row, as if it had got there itself.
void matcher_resume(Matcher *matcher, uint32_t row, Progress progress);
// Runs a ready matcher until it is not.
Status matcher_run(Search *search, Matcher *matcher);
// Each of these makes it ready again.
void matcher_answer(const Search *search, Matcher *matcher, bool holds);
void matcher_forget_matches(Matcher *matcher);
