#include "pattern/matcher.h"

// A choice on the current path. It stays while its second way is tried, so that the failure of
// both can be remembered.
typedef struct ChoicePoint {
    uint64_t doubt_count; // If it has not grown since, the failure holds for every attempt.
    uint32_t step, row, run_length;
    uint32_t empty_passes : 31;
    uint32_t is_spent : 1;
} ChoicePoint;

enum { KEPT_LABELS_PER_ROW = 4, STEPS_PER_INTERRUPT_CHECK = 1 << 14 };

static size_t memory_size(const Search *search) {
    return (size_t)(search->row_count + search->partition_count) *
           search->specification->automaton.state_count;
}

// The end of a partition is a place too, and is not the next partition's first row.
static size_t memory_slot(const Search *search, const Matcher *matcher, uint32_t row,
                          uint32_t state) {
    return (size_t)(row + matcher->partition) * search->specification->automaton.state_count +
           state;
}

Status search_start(Search *search) {
    Arena *arena = search->arena;
    bool has_limit = search->frame_size < search->row_count;
    TRY(ARENA_TAKE(arena, search->labels, search->row_count));
    TRY(ARENA_TAKE(arena, search->matches, search->row_count));
    if (search->traces) {
        TRY(ARENA_TAKE(arena, search->trace, search->row_count));
        for (uint32_t row = 0; row < search->row_count; row++)
            search->trace[row].lookahead = NOT_ATTEMPTED;
    }
    TRY(ARENA_NEW(arena, search->failed, bitmap_words(memory_size(search))));
    if (search->dependence == DEPENDS_ON_START || (has_limit && !search->dependence))
        TRY(ARENA_NEW(arena, search->failed_in_attempt, bitmap_words(memory_size(search))));
    // Overlapping matches share their tails, and walking each would take quadratic time.
    if (search->specification->skip == SKIP_TO_NEXT_ROW && !search->keeps_labels && !has_limit &&
        !search->dependence)
        TRY(ARENA_NEW(arena, search->match_ends, memory_size(search)));
    return STATUS_OK;
}

Matcher matcher_start(const Search *search, uint32_t partition, uint32_t first, uint32_t end) {
    return (Matcher){.first = first,
                     .end = end,
                     .start = first,
                     .match_number = 1,
                     .matches = search->matches + first,
                     .partition = partition,
                     .output_first = first,
                     .output_end = end,
                     .seen_end = first,
                     .origin = first};
}

void matcher_resume(Matcher *matcher, uint32_t row, Progress progress) {
    matcher->start = matcher->origin = matcher->output_first = row;
    matcher->seen_end = row + progress.lookahead;
    matcher->match_number = progress.match_count + 1;
}

static ALWAYS_INLINE void look_at(Matcher *matcher, uint32_t row) {
    matcher->seen_end = MAX(matcher->seen_end, row + 1);
}

static NEVER_INLINE Status grow_stack(Search *search, Matcher *matcher) {
    if (search->spare_capacity > matcher->capacity && matcher->depth == 0) {
        matcher->stack = search->spare_stack;
        matcher->capacity = search->spare_capacity;
        search->spare_capacity = 0;
        return STATUS_OK;
    }
    ChoicePoint *stack;
    if (matcher->capacity > UINT32_MAX / 4) return ALLOCATED(arena_grow(search->arena, SIZE_MAX));
    matcher->capacity = MAX(matcher->capacity * 4, 16U);
    TRY(ARENA_TAKE(search->arena, stack, matcher->capacity));
    copy_bytes(stack, matcher->stack, matcher->depth * sizeof *stack);
    matcher->stack = stack;
    return STATUS_OK;
}

static ALWAYS_INLINE Status push_choice(Search *search, Matcher *matcher, bool is_spent) {
    if (UNLIKELY(matcher->depth == matcher->capacity)) TRY(grow_stack(search, matcher));
    matcher->stack[matcher->depth++] =
        (ChoicePoint){matcher->doubt_count, matcher->step,         matcher->row,
                      matcher->run_length,  matcher->empty_passes, is_spent};
    return STATUS_OK;
}

// A run is remembered only where it begins.
static bool is_remembered(const Step *step, uint32_t run_length) {
    return step->state != NO_STATE && run_length == 0;
}

static void take_row(Matcher *matcher, const Step *step) {
    matcher->row++;
    matcher->empty_passes = 0;
    if (step->kind == STEP_RUN) {
        matcher->run_length++;
    } else {
        matcher->step = step->next;
    }
}

typedef enum { GO_ON, GO_BACK, STOP_ASKING, STOP_MATCHED, STOP_FAILED } Outcome;

static ALWAYS_INLINE bool is_ruled_out(const Search *search, const Matcher *matcher, Label label) {
    const uint64_t *possible = search->variables[label_variable(label)].possible;
    return possible && !bitmap_get(possible, matcher->row);
}

static ALWAYS_INLINE Outcome try_row(Search *search, Matcher *matcher, const Step *step) {
    uint32_t row = matcher->row;
    look_at(matcher, row);
    if (row == matcher->limit) {
        if (row == matcher->end) return GO_BACK;
        matcher->doubt_count++;
        matcher->has_met_limit = true;
        return GO_BACK;
    }
    if (is_ruled_out(search, matcher, step->label)) return GO_BACK;
    const VariableRows *rows = &search->variables[label_variable(step->label)];
    search->labels[row] = step->label;
    if (rows->is_always_asked || (rows->doubtful && bitmap_get(rows->doubtful, row)))
        return STOP_ASKING;
    take_row(matcher, step);
    return GO_ON;
}

static Outcome leave_run(Matcher *matcher, const Step *run) {
    matcher->run_length = 0;
    matcher->step = run->next;
    return GO_ON;
}

static ALWAYS_INLINE Outcome recall(const Search *search, Matcher *matcher, const Step *step) {
    size_t slot = memory_slot(search, matcher, matcher->row, step->state + matcher->empty_passes);
    if (bitmap_get(search->failed, slot)) return GO_BACK;
    if (search->failed_in_attempt && bitmap_get(search->failed_in_attempt, slot)) {
        matcher->doubt_count++;
        return GO_BACK;
    }
    if (!search->match_ends || !search->match_ends[slot]) return GO_ON;
    matcher->row = search->match_ends[slot] - 1;
    return STOP_MATCHED;
}

static ALWAYS_INLINE Status choose(Search *search, Matcher *matcher, const Step *step,
                                   Outcome *outcome) {
    const Step *preferred = &search->specification->automaton.steps.items[step->next];
    if (step->state != NO_STATE) {
        *outcome = recall(search, matcher, step);
        if (*outcome != GO_ON) return STATUS_OK;
    }
    bool is_futile = preferred->kind == STEP_ROW && matcher->row < matcher->limit &&
                     is_ruled_out(search, matcher, preferred->label);
    if (is_futile) look_at(matcher, matcher->row);
    if (!is_futile || step->state != NO_STATE) TRY(push_choice(search, matcher, is_futile));
    matcher->step = is_futile ? step->other : step->next;
    return STATUS_OK;
}

static Status continue_run(Search *search, Matcher *matcher, const Step *run, Outcome *outcome) {
    bool remembers = is_remembered(run, matcher->run_length);
    if (remembers && (*outcome = recall(search, matcher, run)) != GO_ON) return STATUS_OK;
    bool is_optional = matcher->run_length >= run->minimum;
    bool is_full = matcher->run_length == run->maximum;
    if (remembers || (is_optional && !is_full)) TRY(push_choice(search, matcher, !is_optional));
    *outcome = is_full || (is_optional && run->is_reluctant) ? leave_run(matcher, run)
                                                             : try_row(search, matcher, run);
    return STATUS_OK;
}

static void remember_failure(Search *search, Matcher *matcher, const ChoicePoint *point,
                             const Step *step) {
    size_t slot = memory_slot(search, matcher, point->row, step->state + point->empty_passes);
    if (point->doubt_count == matcher->doubt_count) {
        bitmap_set(search->failed, slot);
    } else if (search->failed_in_attempt) {
        bitmap_set(search->failed_in_attempt, slot);
        matcher->furthest = MAX(matcher->furthest, point->row + 1);
    }
}

static ALWAYS_INLINE Outcome backtrack(Search *search, Matcher *matcher) {
    for (; matcher->depth > 0; matcher->depth--) {
        ChoicePoint *point = &matcher->stack[matcher->depth - 1];
        const Step *step = &search->specification->automaton.steps.items[point->step];
        bool remembers = is_remembered(step, point->run_length);
        if (point->is_spent) {
            if (remembers) remember_failure(search, matcher, point, step);
            continue;
        }
        point->is_spent = true;
        matcher->depth -= !remembers;
        matcher->row = point->row;
        matcher->changed_from = MIN(matcher->changed_from, point->row);
        matcher->empty_passes = point->empty_passes;
        matcher->run_length = point->run_length;
        matcher->step = step->kind == STEP_CHOICE ? step->other : point->step;
        if (step->kind == STEP_CHOICE) return GO_ON;
        return step->is_reluctant ? try_row(search, matcher, step) : leave_run(matcher, step);
    }
    return STOP_FAILED;
}

static ALWAYS_INLINE Status take_step(Search *search, Matcher *matcher, Outcome *outcome) {
    const Step *step = &search->specification->automaton.steps.items[matcher->step];
    switch ((StepKind)step->kind) {
    case STEP_ROW: *outcome = try_row(search, matcher, step); return STATUS_OK;
    case STEP_CHOICE: return choose(search, matcher, step, outcome);
    case STEP_RUN: return continue_run(search, matcher, step, outcome);
    case STEP_ACCEPT: *outcome = STOP_MATCHED; return STATUS_OK;
    case STEP_JUMP: break;
    case STEP_BEGIN_PASS: matcher->empty_passes++; break;
    case STEP_END_PASS:
        if (matcher->empty_passes == 0) break;
        matcher->empty_passes--;
        matcher->step = step->other;
        return STATUS_OK;
    case STEP_AT_START: *outcome = matcher->row == matcher->first ? GO_ON : GO_BACK; break;
    case STEP_AT_END:
        look_at(matcher, matcher->row);
        *outcome = matcher->row == matcher->end ? GO_ON : GO_BACK;
        break;
    }
    matcher->step = step->next;
    return STATUS_OK;
}

static ALWAYS_INLINE Status continue_attempt(Search *search, Matcher *matcher, Outcome *result) {
    Outcome outcome = matcher->must_backtrack ? GO_BACK : GO_ON;
    matcher->must_backtrack = false;
    while (outcome <= GO_BACK) {
        if (outcome == GO_ON) {
            TRY(take_step(search, matcher, &outcome));
            continue;
        }
        outcome = backtrack(search, matcher);
        if (UNLIKELY(++search->step_count % STEPS_PER_INTERRUPT_CHECK == 0))
            TRY(context_check_interrupt(search->arena->context));
    }
    *result = outcome;
    return STATUS_OK;
}

static void begin_attempt(const Search *search, Matcher *matcher) {
    uint32_t origin = matcher->origin;
    if (search->trace && search->trace[origin].lookahead == NOT_ATTEMPTED) {
        search->trace[origin] =
            (Progress){MAX(matcher->seen_end, origin) - origin, matcher->match_number - 1};
    }
    matcher->limit = matcher->origin + MIN(search->frame_size, matcher->end - matcher->origin);
    matcher->row = matcher->changed_from = matcher->start;
    matcher->step = matcher->depth = matcher->empty_passes = matcher->run_length = 0;
    matcher->furthest = 0;
    matcher->has_met_limit = false;
    matcher->is_trying = true;
}

static void end_attempt(Search *search, Matcher *matcher) {
    matcher->is_trying = false;
    if (matcher->furthest == 0) return;
    size_t end = memory_slot(search, matcher, matcher->furthest, 0);
    for (size_t slot = memory_slot(search, matcher, matcher->start, 0); slot < end; slot++)
        bitmap_clear(search->failed_in_attempt, slot);
}

static void search_from(Matcher *matcher, uint32_t row) {
    matcher->origin = row;
    matcher->start = MAX(row, matcher->hopeless_before);
}

// A start that failed with no regard to the frame's end fails for every later row's SEEK too.
static void move_past_failure(const Search *search, Matcher *matcher) {
    if (!search->specification->is_seek) {
        matcher->start = ++matcher->origin;
        return;
    }
    if (!matcher->has_met_limit && matcher->start == MAX(matcher->origin, matcher->hopeless_before))
        matcher->hopeless_before = matcher->start + 1;
    matcher->start++;
}

static Status find_skip_target(const Search *search, const Match *match, uint32_t *target) {
    const PatternSpecification *pattern = search->specification;
    Error *error = arena_error(search->arena);
    for (uint32_t i = 0; i < match->end - match->start; i++) {
        *target = pattern->skip == SKIP_TO_FIRST ? match->start + i : match->end - 1 - i;
        if (!pattern_scope_has(pattern, pattern->skip_scope,
                               label_variable(search->labels[*target])))
            continue;
        if (*target > match->start) return STATUS_OK;
        return error_set(error, SQLSTATE_DATA_EXCEPTION,
                         "AFTER MATCH SKIP cannot skip to the first row of the match");
    }
    return error_set(error, SQLSTATE_DATA_EXCEPTION,
                     "AFTER MATCH SKIP cannot skip to %s, which has no row in the match",
                     pattern->names.items[pattern->skip_scope - 1]);
}

// A later attempt overwrites the labels of a match that it overlaps.
static Status keep_labels(Search *search, Matcher *matcher, Match *match) {
    size_t row_count = matcher->end - matcher->first, capacity = row_count * KEPT_LABELS_PER_ROW;
    if (!matcher->kept_labels) TRY(ARENA_TAKE(search->arena, matcher->kept_labels, capacity));
    Label *kept = matcher->kept_labels + matcher->kept_count;
    match->labels = memcpy(kept, match->labels, (match->end - match->start) * sizeof *kept);
    matcher->kept_count += match->end - match->start;
    if (capacity - matcher->kept_count < row_count) matcher->state = MATCHER_FULL;
    return STATUS_OK;
}

static void remember_success(Search *search, const Matcher *matcher) {
    for (uint32_t i = 0; i < matcher->depth; i++) {
        const ChoicePoint *point = &matcher->stack[i];
        const Step *step = &search->specification->automaton.steps.items[point->step];
        if (!is_remembered(step, point->run_length)) continue;
        size_t slot = memory_slot(search, matcher, point->row, step->state + point->empty_passes);
        search->match_ends[slot] = matcher->row + 1;
    }
}

static Status record_match(Search *search, Matcher *matcher) {
    SkipRule skip = search->specification->skip;
    Match *match = &matcher->matches[matcher->match_count++];
    *match = (Match){matcher->origin, matcher->start, matcher->row, matcher->match_number++,
                     search->keeps_labels ? search->labels + matcher->start : NULL};
    if (search->match_ends) remember_success(search, matcher);
    uint32_t resume = match->end;
    if (match->end == match->start || skip == SKIP_TO_NEXT_ROW) {
        resume = match->row + 1;
    } else if (skip != SKIP_PAST_LAST_ROW) {
        TRY(find_skip_target(search, match, &resume));
    }
    search_from(matcher, resume);
    if (resume >= match->end) return STATUS_OK;
    TRY(context_check_interrupt(search->arena->context));
    return search->keeps_labels ? keep_labels(search, matcher, match) : STATUS_OK;
}

static void finish(Search *search, Matcher *matcher) {
    matcher->state = MATCHER_DONE;
    if (matcher->capacity <= search->spare_capacity) return;
    search->spare_stack = matcher->stack;
    search->spare_capacity = matcher->capacity;
}

static bool holds_back(Search *search, Matcher *matcher) {
    if (!search->holds_open_matches ||
        (uint64_t)matcher->seen_end + search->next_reach <= matcher->end)
        return false;
    matcher->output_end = matcher->origin;
    finish(search, matcher);
    return true;
}

Status matcher_run(Search *search, Matcher *matcher) {
    while (matcher->state == MATCHER_READY) {
        if (!matcher->is_trying) {
            if (matcher->origin >= matcher->end) {
                finish(search, matcher);
                break;
            }
            begin_attempt(search, matcher);
            if (matcher->start >= matcher->limit) {
                matcher->is_trying = false;
                look_at(matcher, matcher->limit);
                if (!holds_back(search, matcher)) search_from(matcher, matcher->origin + 1);
                continue;
            }
        }
        Outcome outcome;
        TRY(continue_attempt(search, matcher, &outcome));
        if (outcome == STOP_ASKING) {
            matcher->state = MATCHER_ASKING;
            break;
        }
        end_attempt(search, matcher);
        if (holds_back(search, matcher)) break;
        if (outcome == STOP_MATCHED) {
            TRY(record_match(search, matcher));
        } else {
            move_past_failure(search, matcher);
        }
    }
    return STATUS_OK;
}

// A row that is accepted and leads nowhere would lead nowhere if it were refused, so only a
// refusal makes a failure depend on the match.
void matcher_answer(const Search *search, Matcher *matcher, bool holds) {
    matcher->state = MATCHER_READY;
    matcher->must_backtrack = !holds;
    matcher->doubt_count += !holds;
    if (holds) take_row(matcher, &search->specification->automaton.steps.items[matcher->step]);
}

void matcher_forget_matches(Matcher *matcher) {
    matcher->state = MATCHER_READY;
    matcher->match_count = 0;
    matcher->kept_count = 0;
}
