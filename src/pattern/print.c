// pattern/print.c: a pattern as SQL, for EXPLAIN.
#include "pattern/pattern.h"

static void print_quantifier(Buffer *text, const Pattern *repeat) {
    if (repeat->maximum == PATTERN_UNBOUNDED && repeat->minimum <= 1) {
        buffer_print(text, repeat->minimum == 0 ? "*" : "+");
    } else if (repeat->maximum == PATTERN_UNBOUNDED) {
        buffer_format(text, "{%u,}", repeat->minimum);
    } else if (repeat->minimum == 0 && repeat->maximum == 1) {
        buffer_print(text, "?");
    } else {
        buffer_format(text, "{%u,%u}", repeat->minimum, repeat->maximum);
    }
    if (repeat->is_reluctant) buffer_print(text, "?");
}

static void print_pattern(Buffer *text, NameList names, const Pattern *pattern) {
    static const struct {
        const char *before, *between, *after;
    } marks[] = {
        [PATTERN_SEQUENCE] = {"(", " ", ")"},
        [PATTERN_ALTERNATION] = {"(", " | ", ")"},
        [PATTERN_PERMUTE] = {"PERMUTE(", ", ", ")"},
        [PATTERN_REPEAT] = {"", "", ""},
        [PATTERN_EXCLUSION] = {"{- ", " ", " -}"},
        [PATTERN_START] = {"^", "", ""},
        [PATTERN_END] = {"$", "", ""},
    };
    if (pattern->kind == PATTERN_VARIABLE) {
        buffer_print(text, names.items[pattern->variable]);
        return;
    }
    buffer_print(text, marks[pattern->kind].before);
    LIST_EACH (child, pattern->children) {
        bool is_ambiguous = pattern->kind == PATTERN_REPEAT && child->kind == PATTERN_REPEAT;
        if (child != pattern->children.items) buffer_print(text, marks[pattern->kind].between);
        if (is_ambiguous) buffer_print(text, "(");
        print_pattern(text, names, child);
        if (is_ambiguous) buffer_print(text, ")");
    }
    buffer_print(text, marks[pattern->kind].after);
    if (pattern->kind == PATTERN_REPEAT) print_quantifier(text, pattern);
}

void pattern_print(Buffer *text, const PatternSpecification *specification) {
    print_pattern(text, specification->names, &specification->pattern);
}
