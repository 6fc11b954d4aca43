// The pattern itself, and its variables and subsets.
#include "bind/pattern/scope.h"

typedef struct {
    Binder *binder;
    PatternSpecification *pattern;
} Specifier;

static bool spells(const char *canonical, const char *name, bool is_quoted) {
    while (*name && *canonical == (is_quoted ? *name : ascii_upper(*name))) canonical++, name++;
    return !*name && !*canonical;
}

uint32_t find_pattern_name(const PatternSpecification *pattern, const char *name, bool is_quoted) {
    for (uint32_t i = 0; i < pattern->names.count; i++) {
        if (spells(pattern->names.items[i], name, is_quoted)) return i + 1;
    }
    return 0;
}

static Status add_name(Specifier *specifier, SyntaxVariable variable) {
    Binder *binder = specifier->binder;
    if (specifier->pattern->names.count == MAX_PATTERN_NAMES) {
        return bind_error(binder, variable.position, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                          "a row pattern can have at most %d variables and subsets",
                          MAX_PATTERN_NAMES);
    }
    char *name = arena_copy_text(binder->arena, variable.name, strlen(variable.name));
    TRY(ALLOCATED(name));
    for (char *letter = name; *letter && !variable.is_quoted; letter++)
        *letter = ascii_upper(*letter);
    return LIST_APPEND(binder->arena, &specifier->pattern->names, name);
}

static Status check_part(Specifier *specifier, const SyntaxPattern *syntax) {
    PatternOutput output = specifier->pattern->output;
    bool is_anchor = syntax->kind == SYNTAX_PATTERN_START || syntax->kind == SYNTAX_PATTERN_END;
    const char *problem = NULL;
    if (is_anchor && output == OUTPUT_WINDOW)
        problem = "anchors are not allowed in the pattern of a window";
    if (syntax->kind == SYNTAX_PATTERN_EXCLUSION && output == OUTPUT_ALL_ROWS_WITH_UNMATCHED)
        problem = "pattern exclusion is not allowed with WITH UNMATCHED ROWS";
    if (syntax->kind == SYNTAX_PATTERN_REPEAT && syntax->maximum == 0)
        problem = "quantifier maximum bound must be at least 1";
    if (!problem) return STATUS_OK;
    return bind_error(specifier->binder, syntax->position, SQLSTATE_SYNTAX_ERROR, "%s", problem);
}

static Status bind_part(Specifier *specifier, const SyntaxPattern *syntax, Pattern *part) {
    static const PatternKind kinds[] = {
        [SYNTAX_PATTERN_VARIABLE] = PATTERN_VARIABLE,
        [SYNTAX_PATTERN_SEQUENCE] = PATTERN_SEQUENCE,
        [SYNTAX_PATTERN_ALTERNATION] = PATTERN_ALTERNATION,
        [SYNTAX_PATTERN_PERMUTE] = PATTERN_PERMUTE,
        [SYNTAX_PATTERN_REPEAT] = PATTERN_REPEAT,
        [SYNTAX_PATTERN_EXCLUSION] = PATTERN_EXCLUSION,
        [SYNTAX_PATTERN_START] = PATTERN_START,
        [SYNTAX_PATTERN_END] = PATTERN_END,
    };
    Arena *arena = specifier->binder->arena;
    TRY(context_check_stack(arena->context));
    TRY(check_part(specifier, syntax));
    *part =
        (Pattern){.kind = kinds[syntax->kind],
                  .minimum = (uint32_t)syntax->minimum,
                  .maximum = syntax->maximum == SYNTAX_REPEAT_UNBOUNDED ? PATTERN_UNBOUNDED
                                                                        : (uint32_t)syntax->maximum,
                  .is_reluctant = syntax->is_reluctant};
    if (part->kind == PATTERN_VARIABLE) {
        SyntaxVariable variable = syntax->variable;
        uint32_t scope = find_pattern_name(specifier->pattern, variable.name, variable.is_quoted);
        part->variable = scope ? scope - 1 : specifier->pattern->variable_count++;
        return scope ? STATUS_OK : add_name(specifier, variable);
    }
    TRY(LIST_NEW(arena, &part->children, syntax->children.count));
    for (uint32_t i = 0; i < part->children.count; i++)
        TRY(bind_part(specifier, syntax->children.items[i], &part->children.items[i]));
    return STATUS_OK;
}

static Status require_name(Specifier *specifier, SyntaxVariable variable, uint32_t last_scope,
                           uint32_t *scope) {
    *scope = find_pattern_name(specifier->pattern, variable.name, variable.is_quoted);
    if (*scope > 0 && *scope <= last_scope) return STATUS_OK;
    return bind_error(specifier->binder, variable.position, SQLSTATE_UNDEFINED_OBJECT,
                      "\"%s\" is not a variable of the pattern", variable.name);
}

static Status bind_subset(Specifier *specifier, const SyntaxSubset *syntax) {
    Binder *binder = specifier->binder;
    PatternSpecification *pattern = specifier->pattern;
    if (find_pattern_name(pattern, syntax->name.name, syntax->name.is_quoted)) {
        return bind_error(binder, syntax->name.position, SQLSTATE_DUPLICATE_OBJECT,
                          "pattern variable \"%s\" is already defined", syntax->name.name);
    }
    uint64_t *members;
    TRY(ARENA_NEW(binder->arena, members, bitmap_words(pattern->variable_count)));
    LIST_EACH (member, syntax->members) {
        uint32_t scope;
        TRY(require_name(specifier, *member, pattern->variable_count, &scope));
        bitmap_set(members, scope - 1);
    }
    TRY(add_name(specifier, syntax->name));
    return LIST_APPEND(binder->arena, &pattern->subsets, members);
}

Status bind_specification(Binder *binder, const SyntaxMatch *syntax, PatternOutput output,
                          const PatternSpecification **specification) {
    static const SkipRule skips[] = {
        [SYNTAX_SKIP_PAST_LAST_ROW] = SKIP_PAST_LAST_ROW,
        [SYNTAX_SKIP_TO_NEXT_ROW] = SKIP_TO_NEXT_ROW,
        [SYNTAX_SKIP_TO_FIRST] = SKIP_TO_FIRST,
        [SYNTAX_SKIP_TO_LAST] = SKIP_TO_LAST,
    };
    if (output != OUTPUT_WINDOW && (syntax->is_seek || syntax->is_initial)) {
        return bind_error(binder, syntax->position, SQLSTATE_SYNTAX_ERROR,
                          "INITIAL and SEEK are allowed only in a window");
    }
    PatternSpecification *pattern;
    TRY(ARENA_NEW(binder->arena, pattern, 1));
    *pattern = (PatternSpecification){
        .skip = skips[syntax->skip], .is_seek = syntax->is_seek, .output = output};
    Specifier specifier = {binder, pattern};
    TRY(bind_part(&specifier, syntax->pattern, &pattern->pattern));
    LIST_EACH (subset, syntax->subsets) TRY(bind_subset(&specifier, subset));
    if (pattern->skip >= SKIP_TO_FIRST)
        TRY(require_name(&specifier, syntax->skip_target, UINT32_MAX, &pattern->skip_scope));
    *specification = pattern;
    if (pattern_compile(binder->arena, &pattern->pattern, &pattern->automaton) == STATUS_OK)
        return STATUS_OK;
    return binder_locate(binder, syntax->pattern->position);
}
