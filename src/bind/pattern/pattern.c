#include "bind/pattern/pattern.h"

static const Expression *refuse(Binder *binder) {
    return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED, "row patterns are not supported");
}

Status bind_window_pattern(Binder *binder, WindowDefinition *window) {
    return ALLOCATED(refuse(binder));
}
const Expression *bind_window_measure(Binder *binder, const Syntax *syntax) {
    return refuse(binder);
}
Status bind_match_recognize(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                            Range *range) {
    return ALLOCATED(refuse(binder));
}
const Expression *bind_pattern_column(Binder *binder, const Syntax *syntax) {
    return refuse(binder);
}
bool is_pattern_call(const Syntax *syntax) { return false; }
const Expression *bind_pattern_call(Binder *binder, const Syntax *syntax) { return refuse(binder); }
