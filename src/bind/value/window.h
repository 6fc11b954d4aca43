// bind/value/window.h: windows, and the calls over them.
// A call is computed by its level after grouping; where it was written, it is a column.
#pragma once

#include "bind/binder.h"

// The DEFINE and MEASURES of a row pattern, in a window or in FROM.
typedef struct BoundPattern {
    const struct PatternSpecification *specification;
    ExpressionList definitions;
    AssignmentList measures;
    bool has_read_measure;
} BoundPattern;

typedef struct WindowDefinition {
    const SyntaxWindow *syntax;
    ExpressionList partition;
    OrderKeyList order;
    Frame frame; // Its bounds have no edges until the keys are columns.
    BoundPattern *pattern;
} WindowDefinition;

// The calls that one plan node computes: those with the same keys and the same pattern.
typedef struct WindowGroup {
    ExpressionList partition;
    OrderKeyList order;
    BoundPattern *pattern;
    Frame pattern_frame;
    LIST(WindowCall) calls;
    HashIndex call_index;
} WindowGroup;

Status bind_window_clause(Binder *binder, SyntaxWindowList windows);
// Binds the window after OVER, and finds or adds its group in the current level.
Status bind_over(Binder *binder, const Syntax *call, const WindowDefinition **window,
                 WindowGroup **group);
const Expression *bind_window_call(Binder *binder, const Syntax *syntax, FunctionKind kind);

bool reads_window_result(const Level *level, const Expression *value);

// Calls `rewrite` on every expression of the group that reads the window's input.
Status window_group_rewrite(Arena *arena, WindowGroup *group, ExpressionRewriter *rewrite,
                            void *state);
// Fills in the edges of a RANGE frame's offsets.
Status bind_frame_edges(Binder *binder, Frame *frame, SortKeyList order);
