// What DEFINE and MEASURES add to expressions: columns of a variable, navigation, and aggregates
// over the rows of a match.
#include "bind/pattern/pattern.h"
#include "bind/pattern/scope.h"
#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/value.h"

typedef struct {
    Expression model; // With no children.
    const Expression *logical_offset, *physical_offset;
} Navigation;

static Status navigate(Arena *arena, const Expression **value, void *state) {
    const Navigation *navigation = state;
    if (is_row_value(*value)) return expression_rewrite_children(arena, value, navigate, state);
    const Expression *zero = expression_bigint(arena, 0);
    Expression node = navigation->model;
    node.kind = EXPRESSION_NAVIGATION;
    node.type = (*value)->type;
    node.children =
        EXPRESSIONS(*value, navigation->logical_offset ? navigation->logical_offset : zero,
                    navigation->physical_offset ? navigation->physical_offset : zero);
    return ALLOCATED(*value = expression_new(arena, node));
}

// Outside any navigation, a value of some variable is that of the variable's last row.
static const Expression *read_in_scope(Binder *binder, const Expression *value, uint32_t scope) {
    PatternArgument *argument = binder->level->pattern->argument;
    if (!value) return NULL;
    if (!argument) {
        Navigation last = {.model.navigation.scope = {scope}};
        return scope == 0 || navigate(binder->arena, &value, &last) == STATUS_OK ? value : NULL;
    }
    if (argument->has_column && argument->scope != scope) {
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR,
                           "all columns in the argument of %s must be of one pattern variable",
                           argument->function);
    }
    *argument = (PatternArgument){argument->function, true, scope};
    return value;
}

static uint32_t scope_named_by(const Binder *binder, const Syntax *syntax) {
    return find_pattern_name(binder->level->pattern->specification, syntax->names.items[0],
                             syntax->is_quoted);
}

const Expression *bind_pattern_column(Binder *binder, const Syntax *syntax) {
    uint32_t scope = syntax->names.count == 2 ? scope_named_by(binder, syntax) : 0;
    Syntax column = *syntax;
    if (scope) column.names = (NameList){.items = syntax->names.items + 1, .count = 1};
    uint32_t start = binder->references.count;
    const Expression *value = scope_bind_column(binder, &column);
    if (!value) return NULL;
    bool is_outer = start < binder->references.count &&
                    binder->references.items[start].depth != binder->level->depth;
    if (is_outer && !scope) return value;
    if (column.names.count == 1) return read_in_scope(binder, value, scope);
    return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR,
                       "in %s, a column can be qualified only by a pattern variable",
                       binder->level->clause.name);
}

static bool is_call_of(const Syntax *syntax, const char *one, const char *other) {
    return syntax->kind == SYNTAX_CALL && !syntax->call->schema &&
           (name_equal(syntax->name, one) || name_equal(syntax->name, other));
}

bool is_pattern_call(const Syntax *syntax) {
    FunctionKind kind;
    return is_call_of(syntax, "prev", "next") || is_call_of(syntax, "first", "last") ||
           is_call_of(syntax, "classifier", "match_number") ||
           syntax->call->semantics != SYNTAX_SEMANTICS_DEFAULT ||
           (!syntax->call->over && function_kind_of(syntax->name, &kind) &&
            kind == FUNCTION_AGGREGATE);
}

static Status check_call(Binder *binder, const Syntax *syntax, uint32_t least, uint32_t most) {
    TRY(check_plain_call(binder, syntax));
    if (syntax->arguments.count >= least && syntax->arguments.count <= most) return STATUS_OK;
    return bind_error(binder, syntax->position, SQLSTATE_UNDEFINED_FUNCTION,
                      "function %s does not take %u arguments", syntax->name,
                      syntax->arguments.count);
}

static Status bind_semantics(Binder *binder, const Syntax *syntax, MatchScope *scope) {
    scope->is_final = syntax->call->semantics == SYNTAX_FINAL;
    if (!scope->is_final || !binder->level->pattern->is_definition) return STATUS_OK;
    return bind_error(binder, syntax->position, SQLSTATE_SYNTAX_ERROR,
                      "FINAL is not allowed in DEFINE");
}

static Status bind_offset(Binder *binder, const Syntax *call, const Expression **offset) {
    TRY(check_call(binder, call, 1, 2));
    if (call->arguments.count == 1) return STATUS_OK;
    Level *level = binder->level;
    Level outer = *level;
    level->pattern = NULL;
    level->clause = (Clause){"navigation offsets"};
    uint32_t start = binder->references.count;
    *offset = bind_count(binder, call->arguments.items[1], "a navigation's offset");
    level->pattern = outer.pattern;
    level->clause = outer.clause;
    TRY(ALLOCATED(*offset));
    return check_fixed(binder, start, "a navigation's offset");
}

// PREV or NEXT can stand directly around FIRST or LAST, and no other nesting is allowed.
static Status bind_movements(Binder *binder, const Syntax **syntax, Navigation *navigation) {
    if (is_call_of(*syntax, "prev", "next")) {
        navigation->model.navigation.is_forward = name_equal((*syntax)->name, "next");
        TRY(ALLOCATED(navigation->physical_offset = expression_bigint(binder->arena, 1)));
        TRY(bind_offset(binder, *syntax, &navigation->physical_offset));
        *syntax = (*syntax)->arguments.items[0];
    }
    if (!is_call_of(*syntax, "first", "last")) return STATUS_OK;
    navigation->model.navigation.is_from_first = name_equal((*syntax)->name, "first");
    TRY(bind_semantics(binder, *syntax, &navigation->model.navigation.scope));
    TRY(bind_offset(binder, *syntax, &navigation->logical_offset));
    *syntax = (*syntax)->arguments.items[0];
    return STATUS_OK;
}

static const Expression *bind_navigation(Binder *binder, const Syntax *syntax) {
    PatternScope *pattern = binder->level->pattern;
    PatternArgument argument = {syntax->name};
    Navigation navigation = {.model.position = syntax->position};
    if (bind_movements(binder, &syntax, &navigation) != STATUS_OK) return NULL;
    pattern->argument = &argument;
    const Expression *value = bind_value(binder, syntax);
    pattern->argument = NULL;
    if (!value) return NULL;
    if (!argument.has_column) {
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR,
                           "the argument of %s must read a column or CLASSIFIER",
                           argument.function);
    }
    navigation.model.navigation.scope.variable = argument.scope;
    return navigate(binder->arena, &value, &navigation) == STATUS_OK ? value : NULL;
}

static Status require_scope(Binder *binder, const Syntax *name, uint32_t *scope) {
    bool is_name =
        (name->kind == SYNTAX_COLUMN || name->kind == SYNTAX_STAR) && name->names.count == 1;
    *scope = is_name ? scope_named_by(binder, name) : 0;
    if (*scope) return STATUS_OK;
    return bind_error(binder, name->position, SQLSTATE_UNDEFINED_OBJECT,
                      "\"%s\" is not a variable of the pattern",
                      is_name ? name->names.items[0] : bind_output_name(name));
}

static const Expression *bind_match_aggregate(Binder *binder, const Syntax *syntax) {
    PatternScope *pattern = binder->level->pattern;
    if (syntax->call->is_distinct || syntax->call->order_by.count > 0) {
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "an aggregate in %s supports neither DISTINCT nor ORDER BY",
                           binder->level->clause.name);
    }
    PatternArgument argument = {syntax->name};
    Syntax call = *syntax;
    SyntaxCall options = *syntax->call;
    if (name_equal(syntax->name, "count") && syntax->arguments.count == 1 &&
        syntax->arguments.items[0]->kind == SYNTAX_STAR) {
        if (require_scope(binder, syntax->arguments.items[0], &argument.scope) != STATUS_OK)
            return NULL;
        argument.has_column = options.has_star = true;
        call.arguments.count = 0;
        call.call = &options;
    }
    pattern->argument = &argument;
    const Expression *bound = bind_aggregate_call(binder, &call);
    pattern->argument = NULL;
    if (!bound) return NULL;
    Expression aggregate = *bound;
    aggregate.aggregate.scope.variable = argument.scope;
    if (bind_semantics(binder, syntax, &aggregate.aggregate.scope) != STATUS_OK) return NULL;
    return expression_new(binder->arena, aggregate);
}

static const Expression *bind_classifier(Binder *binder, const Syntax *syntax) {
    uint32_t scope = 0;
    if (check_call(binder, syntax, 0, 1) != STATUS_OK) return NULL;
    if (syntax->arguments.count == 1 &&
        require_scope(binder, syntax->arguments.items[0], &scope) != STATUS_OK)
        return NULL;
    Expression classifier = {.kind = EXPRESSION_CLASSIFIER, .type = type_of(TYPE_TEXT)};
    return read_in_scope(binder, expression_new(binder->arena, classifier), scope);
}

static const Expression *bind_match_number(Binder *binder, const Syntax *syntax) {
    if (check_call(binder, syntax, 0, 0) != STATUS_OK) return NULL;
    if (binder->level->pattern->specification->output == OUTPUT_WINDOW) {
        return bind_refuse(binder, 0, SQLSTATE_WINDOWING_ERROR,
                           "MATCH_NUMBER is not allowed in a window");
    }
    return expression_new(
        binder->arena, (Expression){.kind = EXPRESSION_MATCH_NUMBER, .type = type_of(TYPE_BIGINT)});
}

const Expression *bind_pattern_call(Binder *binder, const Syntax *syntax) {
    FunctionKind kind;
    bool is_logical = is_call_of(syntax, "first", "last");
    bool is_aggregate = !is_logical && !syntax->call->over &&
                        function_kind_of(syntax->name, &kind) && kind == FUNCTION_AGGREGATE;
    if (syntax->call->semantics != SYNTAX_SEMANTICS_DEFAULT && !is_logical && !is_aggregate) {
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR,
                           "RUNNING and FINAL apply only to FIRST, LAST and aggregates");
    }
    if (name_equal(syntax->name, "classifier")) return bind_classifier(binder, syntax);
    if (name_equal(syntax->name, "match_number")) return bind_match_number(binder, syntax);
    const PatternArgument *outer = binder->level->pattern->argument;
    if (outer) {
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR, "%s cannot be nested in %s",
                           syntax->name, outer->function);
    }
    return is_aggregate ? bind_match_aggregate(binder, syntax) : bind_navigation(binder, syntax);
}
