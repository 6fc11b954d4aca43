// pattern/pattern.h: a row pattern, and the automaton that it compiles to.
// It holds no expression: the conditions and measures belong to the plan node.
#pragma once

#include "base/bitmap.h"
#include "base/buffer.h"
#include "base/list.h"

enum { MAX_PATTERN_NAMES = 1000, MAX_PATTERN_STEPS = 200000, PATTERN_UNBOUNDED = INT32_MAX };

typedef enum {
    PATTERN_VARIABLE,
    PATTERN_SEQUENCE,
    PATTERN_ALTERNATION,
    PATTERN_PERMUTE,
    PATTERN_REPEAT,
    PATTERN_EXCLUSION,
    PATTERN_START,
    PATTERN_END,
} PatternKind;

typedef struct Pattern {
    PatternKind kind;
    uint32_t variable;
    uint32_t minimum, maximum;
    bool is_reluctant;
    LIST(struct Pattern) children;
} Pattern;

// The variable that a row is mapped to, and whether the row is left out of the output.
typedef uint16_t Label;
enum { LABEL_EXCLUDED = 0x8000, NO_LABEL = 0x7FFF };
static inline uint32_t label_variable(Label label) { return label & NO_LABEL; }

typedef enum {
    STEP_ROW,
    STEP_RUN,    // One variable, repeated more often than is worth spelling out.
    STEP_CHOICE, // Tries `next`, then `other`.
    STEP_JUMP,
    STEP_BEGIN_PASS, // Of a loop whose body can match no rows.
    STEP_END_PASS,   // Leaves the loop for `other` if the pass took no row.
    STEP_AT_START,
    STEP_AT_END,
    STEP_ACCEPT,
} StepKind;

#define NO_STATE UINT32_MAX

typedef struct {
    uint8_t kind; // A StepKind.
    bool is_reluctant;
    Label label;
    uint32_t next, other;
    uint32_t minimum, maximum; // Of a run.
    // Of a choice or run that several paths lead to: the first of the numbers under which its
    // outcome at a row is remembered. There is one for each count of passes that are still empty.
    uint32_t state;
} Step;

typedef struct {
    LIST(Step) steps;
    uint32_t state_count;
} Automaton;

typedef enum { SKIP_PAST_LAST_ROW, SKIP_TO_NEXT_ROW, SKIP_TO_FIRST, SKIP_TO_LAST } SkipRule;

typedef enum {
    OUTPUT_WINDOW, // Every row of the input, once.
    OUTPUT_ONE_ROW,
    OUTPUT_ALL_ROWS,
    OUTPUT_ALL_ROWS_OMIT_EMPTY,
    OUTPUT_ALL_ROWS_WITH_UNMATCHED,
} PatternOutput;

// A scope is a set of variables: zero for all, else one more than the position of its name.
typedef struct PatternSpecification {
    NameList names; // The variables, then the subsets, as CLASSIFIER spells them.
    uint32_t variable_count;
    LIST(uint64_t *) subsets; // A bit for each variable.
    Pattern pattern;
    Automaton automaton;
    SkipRule skip;
    uint32_t skip_scope;
    bool is_seek;
    PatternOutput output;
} PatternSpecification;

static inline bool pattern_scope_has(const PatternSpecification *pattern, uint32_t scope,
                                     uint32_t variable) {
    if (scope <= pattern->variable_count) return scope == 0 || scope == variable + 1;
    return bitmap_get(pattern->subsets.items[scope - 1 - pattern->variable_count], variable);
}

// Fails with 54000 if it would take more than MAX_PATTERN_STEPS.
Status pattern_compile(Arena *arena, const Pattern *pattern, Automaton *automaton);
void pattern_print(Buffer *text, const PatternSpecification *specification);
