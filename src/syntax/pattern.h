// syntax/pattern.h: row pattern recognition, in a window or as MATCH_RECOGNIZE.
#pragma once

#include "syntax/expression.h"

typedef struct SyntaxPattern SyntaxPattern;
typedef LIST(const SyntaxPattern *) SyntaxPatternList;

typedef enum {
    SYNTAX_PATTERN_VARIABLE,
    SYNTAX_PATTERN_SEQUENCE, // With no children, the empty pattern.
    SYNTAX_PATTERN_ALTERNATION,
    SYNTAX_PATTERN_PERMUTE,
    SYNTAX_PATTERN_REPEAT,    // One child.
    SYNTAX_PATTERN_EXCLUSION, // One child.
    SYNTAX_PATTERN_START,
    SYNTAX_PATTERN_END,
} SyntaxPatternKind;

enum { SYNTAX_REPEAT_UNBOUNDED = -1 };

// A pattern variable. CLASSIFIER shows it in upper case unless it was quoted.
typedef struct {
    const char *name;
    bool is_quoted;
    Position position;
} SyntaxVariable;
typedef LIST(SyntaxVariable) SyntaxVariableList;

struct SyntaxPattern {
    SyntaxPatternKind kind;
    Position position;
    SyntaxVariable variable;
    SyntaxPatternList children;
    int32_t minimum, maximum; // The parser refuses a minimum above the maximum.
    bool is_reluctant;
};

typedef struct {
    SyntaxVariable name;
    SyntaxVariableList members;
} SyntaxSubset;

typedef enum {
    SYNTAX_SKIP_PAST_LAST_ROW,
    SYNTAX_SKIP_TO_NEXT_ROW,
    SYNTAX_SKIP_TO_FIRST,
    SYNTAX_SKIP_TO_LAST, // Also a plain SKIP TO variable.
} SyntaxSkip;

typedef enum {
    SYNTAX_ONE_ROW,
    SYNTAX_ALL_ROWS, // SHOW EMPTY MATCHES.
    SYNTAX_ALL_ROWS_OMIT_EMPTY,
    SYNTAX_ALL_ROWS_WITH_UNMATCHED,
} SyntaxRowsPerMatch;

struct SyntaxMatch {
    // MATCH_RECOGNIZE alone has these three. A window has its own.
    SyntaxList partition_by;
    SyntaxOrderList order_by;
    SyntaxRowsPerMatch rows_per_match;

    SyntaxTargetList measures;
    SyntaxSkip skip;
    SyntaxVariable skip_target;
    bool is_seek, is_initial; // Whichever was written.
    const SyntaxPattern *pattern;
    LIST(SyntaxSubset) subsets;
    SyntaxTargetList definitions; // The alias is the variable.
    Position position;
};
