// pattern/compile.c: spells a pattern out as steps, whose choices are in order of preference.
#include "pattern/pattern.h"

// Up to this many, the copies of a variable are steps of their own, whose outcomes are remembered.
enum { MAX_SPELLED_RUN = 16, MAX_PERMUTED = 12 };

typedef struct {
    Arena *arena;
    Automaton *automaton;
    uint32_t work;
    uint32_t open_passes;
    Label exclusion;
} Builder;

static Status add_pattern(Builder *builder, const Pattern *pattern);

static Status refuse_size(Builder *builder) {
    Error *error = arena_error(builder->arena);
    error_describe(error, 0, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                   "row pattern is too large: it has more than %d steps", MAX_PATTERN_STEPS);
    return error_hint(error, "Use smaller bounds on groups, or fewer arguments to PERMUTE.");
}

static uint32_t next_step(const Builder *builder) { return builder->automaton->steps.count; }
static Step *step_at(const Builder *builder, uint32_t at) {
    return &builder->automaton->steps.items[at];
}

// Until the states are numbered, `state` holds how many the step needs.
static Status add_step(Builder *builder, Step step) {
    if (next_step(builder) >= MAX_PATTERN_STEPS) return refuse_size(builder);
    step.next = next_step(builder) + 1;
    step.state = builder->open_passes + 1;
    return LIST_APPEND(builder->arena, &builder->automaton->steps, step);
}

// Adds a step that leads to the end of its construct, which is not known yet.
static Status add_exit(Builder *builder, Step step, NumberList *exits) {
    TRY(LIST_APPEND(builder->arena, exits, next_step(builder)));
    return add_step(builder, step);
}

static void close_exits(Builder *builder, NumberList exits) {
    LIST_EACH (exit, exits) {
        Step *step = step_at(builder, *exit);
        if (step->is_reluctant) step->other = step->next;
        *(step->is_reluctant || step->kind == STEP_JUMP ? &step->next : &step->other) =
            next_step(builder);
    }
}

static bool can_be_empty(const Pattern *pattern) {
    if (pattern->kind == PATTERN_VARIABLE) return false;
    if (pattern->kind == PATTERN_REPEAT && pattern->minimum == 0) return true;
    bool needs_only_one = pattern->kind == PATTERN_ALTERNATION;
    LIST_EACH (child, pattern->children) {
        if (can_be_empty(child) == needs_only_one) return needs_only_one;
    }
    return !needs_only_one;
}

static Status add_branch(Builder *builder, const Pattern *branch, bool is_last, NumberList *exits) {
    if (is_last) return add_pattern(builder, branch);
    uint32_t choice = next_step(builder);
    TRY(add_step(builder, (Step){STEP_CHOICE}));
    TRY(add_pattern(builder, branch));
    TRY(add_exit(builder, (Step){STEP_JUMP}, exits));
    step_at(builder, choice)->other = next_step(builder);
    return STATUS_OK;
}

static Status add_alternation(Builder *builder, const Pattern *pattern) {
    NumberList exits = {0};
    for (uint32_t i = 0; i < pattern->children.count; i++) {
        TRY(add_branch(builder, &pattern->children.items[i], i + 1 == pattern->children.count,
                       &exits));
    }
    close_exits(builder, exits);
    return STATUS_OK;
}

// The alternation of every order, in lexicographic order. They cannot share their beginnings: a
// shorter first part in one order is preferred to a longer one in the next.
static Status add_permutations(Builder *builder, const Pattern *pattern) {
    uint32_t count = pattern->children.count, order_count = 1;
    if (count > MAX_PERMUTED) return refuse_size(builder);
    for (uint32_t i = 2; i <= count; i++) order_count *= i;
    Pattern sequence = {PATTERN_SEQUENCE};
    NumberList exits = {0};
    TRY(LIST_NEW(builder->arena, &sequence.children, count));
    Pattern *parts = sequence.children.items;
    for (uint32_t order = 0; order < order_count; order++) {
        memcpy(parts, pattern->children.items, count * sizeof *parts);
        for (uint32_t i = 0, block = order_count; i < count; i++) {
            uint32_t within = order % block;
            block /= count - i;
            Pattern chosen = parts[i + within / block];
            memmove(parts + i + 1, parts + i, within / block * sizeof *parts);
            parts[i] = chosen;
        }
        TRY(add_branch(builder, &sequence, order + 1 == order_count, &exits));
    }
    close_exits(builder, exits);
    return STATUS_OK;
}

// A pass that meets the lower bound, and so ends the loop if it takes no row.
static Status add_pass(Builder *builder, const Pattern *body, bool may_be_empty,
                       NumberList *exits) {
    if (!may_be_empty) return add_pattern(builder, body);
    TRY(add_step(builder, (Step){STEP_BEGIN_PASS}));
    builder->open_passes++;
    TRY(add_pattern(builder, body));
    builder->open_passes--;
    return add_exit(builder, (Step){STEP_END_PASS}, exits);
}

static Status add_repeat(Builder *builder, const Pattern *repeat) {
    const Pattern *body = repeat->children.items;
    bool is_bounded = repeat->maximum != PATTERN_UNBOUNDED;
    uint32_t copies = is_bounded ? repeat->maximum : MAX(repeat->minimum, 1U), spelled = 1;
    if (body->kind == PATTERN_VARIABLE && copies > MAX_SPELLED_RUN) {
        Step run = {STEP_RUN, repeat->is_reluctant, (Label)(body->variable | builder->exclusion),
                    .minimum = repeat->minimum, .maximum = copies};
        if (is_bounded) return add_step(builder, run);
        run.minimum = run.maximum = copies - 1;
        TRY(add_step(builder, run));
        spelled = copies;
    }
    Step choice = {STEP_CHOICE, repeat->is_reluctant};
    NumberList exits = {0};
    bool may_be_empty = can_be_empty(body);
    uint32_t last_pass = 0;
    for (; spelled <= copies; spelled++) {
        if (spelled > repeat->minimum) TRY(add_exit(builder, choice, &exits));
        last_pass = next_step(builder);
        TRY(add_pass(builder, body, may_be_empty && spelled >= repeat->minimum, &exits));
    }
    if (!is_bounded) {
        TRY(add_exit(builder, choice, &exits));
        step_at(builder, next_step(builder) - 1)->next = last_pass;
    }
    close_exits(builder, exits);
    return STATUS_OK;
}

static Status add_sequence(Builder *builder, const Pattern *pattern) {
    Label outer = builder->exclusion;
    if (pattern->kind == PATTERN_EXCLUSION) builder->exclusion = LABEL_EXCLUDED;
    LIST_EACH (child, pattern->children) TRY(add_pattern(builder, child));
    builder->exclusion = outer;
    return STATUS_OK;
}

static Status add_pattern(Builder *builder, const Pattern *pattern) {
    TRY(context_check_stack(builder->arena->context));
    // Repeats of the empty pattern make no steps, but they do take time.
    if (++builder->work > 4 * MAX_PATTERN_STEPS) return refuse_size(builder);
    switch (pattern->kind) {
    case PATTERN_VARIABLE:
        return add_step(builder,
                        (Step){STEP_ROW, .label = (Label)(pattern->variable | builder->exclusion)});
    case PATTERN_ALTERNATION: return add_alternation(builder, pattern);
    case PATTERN_PERMUTE: return add_permutations(builder, pattern);
    case PATTERN_REPEAT: return add_repeat(builder, pattern);
    case PATTERN_START: return add_step(builder, (Step){STEP_AT_START});
    case PATTERN_END: return add_step(builder, (Step){STEP_AT_END});
    default: return add_sequence(builder, pattern);
    }
}

// A choice with one way in is reached once for each time that the choice before it is, so only
// the first after a meeting of paths needs remembering.
static Status number_states(Arena *arena, Automaton *automaton) {
    uint32_t *arrivals;
    TRY(ARENA_NEW(arena, arrivals, automaton->steps.count + 1));
    arrivals[0] = 1;
    LIST_EACH (step, automaton->steps) {
        arrivals[step->next] += step->kind == STEP_RUN && step->minimum < step->maximum ? 2 : 1;
        if (step->kind == STEP_CHOICE || step->kind == STEP_END_PASS) arrivals[step->other]++;
    }
    for (uint32_t i = 0; i < automaton->steps.count; i++) {
        Step *step = &automaton->steps.items[i];
        uint32_t needed = step->state;
        step->state = NO_STATE;
        if (arrivals[i] <= 1) continue;
        if (step->kind == STEP_CHOICE || step->kind == STEP_RUN) {
            step->state = automaton->state_count;
            automaton->state_count += needed;
        } else {
            arrivals[step->next] += 2;
            if (step->kind == STEP_END_PASS) arrivals[step->other] += 2;
        }
    }
    return STATUS_OK;
}

Status pattern_compile(Arena *arena, const Pattern *pattern, Automaton *automaton) {
    *automaton = (Automaton){0};
    Builder builder = {arena, automaton};
    TRY(add_pattern(&builder, pattern));
    TRY(add_step(&builder, (Step){STEP_ACCEPT}));
    return number_states(arena, automaton);
}
