// bind/pattern/pattern.h: row patterns, in a window and as MATCH_RECOGNIZE.
#pragma once

#include "bind/value/window.h"

// Fills in the window's pattern.
Status bind_window_pattern(Binder *binder, WindowDefinition *window);
const Expression *bind_window_measure(Binder *binder, const Syntax *syntax);
Status bind_match_recognize(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                            Range *range);

// Within DEFINE and MEASURES:
const Expression *bind_pattern_column(Binder *binder, const Syntax *syntax);
bool is_pattern_call(const Syntax *syntax); // A navigation, an aggregate, or the like.
const Expression *bind_pattern_call(Binder *binder, const Syntax *syntax);
