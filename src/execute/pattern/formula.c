#include "execute/pattern/formula.h"

typedef struct {
    const FormulaCompiler *compiler;
    Formula *formula;
    ColumnList columns;    // One for each read.
    Navigation navigation; // The one around the part at hand.
} Translation;

static bool is_zero(const Expression *offset) {
    while (offset->kind == EXPRESSION_CAST) offset = offset->children.items[0];
    return offset->kind == EXPRESSION_CONSTANT && !offset->constant.is_null &&
           offset->constant.int128 == 0;
}

// In its own condition, a variable's last row is the one on trial.
static bool starts_at_current_row(const FormulaCompiler *compiler, const Expression *navigation) {
    return compiler->defined_scope && !navigation->navigation.is_from_first &&
           is_zero(navigation->children.items[1]) &&
           pattern_scope_has(compiler->specification, navigation->navigation.scope.variable,
                             compiler->defined_scope - 1);
}

typedef struct {
    const FormulaCompiler *compiler;
    Dependence dependence;
} DependenceWalk;

static WalkStep note_dependence(const Expression *value, void *state) {
    DependenceWalk *walk = state;
    Dependence own = DEPENDS_ON_NOTHING;
    if (value->kind == EXPRESSION_CLASSIFIER) own = DEPENDS_ON_LABELS;
    if (value->kind == EXPRESSION_MATCH_NUMBER) own = DEPENDS_ON_START;
    if (value->kind == EXPRESSION_AGGREGATE)
        own = value->aggregate.scope.variable ? DEPENDS_ON_LABELS : DEPENDS_ON_START;
    if (value->kind == EXPRESSION_NAVIGATION && !starts_at_current_row(walk->compiler, value))
        own = value->navigation.scope.variable ? DEPENDS_ON_LABELS : DEPENDS_ON_START;
    walk->dependence = MAX(walk->dependence, own);
    return WALK_CONTINUE;
}

Dependence formula_dependence(const FormulaCompiler *compiler, const Expression *expression) {
    DependenceWalk walk = {compiler};
    expression_walk(expression, note_dependence, &walk);
    return walk.dependence;
}

static Status find_offset(const FormulaCompiler *compiler, const Expression *offset,
                          uint32_t *position) {
    Arena *arena = compiler->compiler->arena;
    ExpressionList *offsets = &compiler->parts->offsets;
    for (*position = 0; *position < offsets->count; ++*position) {
        if (expression_equal(offsets->items[*position], offset)) return STATUS_OK;
    }
    return LIST_APPEND(arena, offsets, offset);
}

static Status find_number(Arena *arena, NumberList *list, uint32_t number, uint32_t *position) {
    for (*position = 0; *position < list->count; ++*position) {
        if (list->items[*position] == number) return STATUS_OK;
    }
    return LIST_APPEND(arena, list, number);
}

static Status describe_navigation(const FormulaCompiler *compiler, const Expression *value,
                                  Navigation *navigation) {
    *navigation =
        (Navigation){value->navigation.scope, .is_from_first = value->navigation.is_from_first,
                     .is_forward = value->navigation.is_forward};
    TRY(find_offset(compiler, value->children.items[1], &navigation->logical));
    TRY(find_offset(compiler, value->children.items[2], &navigation->physical));
    if (starts_at_current_row(compiler, value)) navigation->scope.variable = 0;
    if (!navigation->scope.variable) return STATUS_OK;
    return find_number(compiler->compiler->arena, &compiler->parts->indexed_scopes,
                       navigation->scope.variable, &navigation->index);
}

static bool navigations_are_equal(const Navigation *a, const Navigation *b) {
    return a->scope.variable == b->scope.variable && a->scope.is_final == b->scope.is_final &&
           a->is_from_first == b->is_from_first && a->is_forward == b->is_forward &&
           a->logical == b->logical && a->physical == b->physical;
}

static Status place_navigation(Arena *arena, Translation *translation, Read *read) {
    Formula *formula = translation->formula;
    while (read->navigation < formula->navigations.count &&
           !navigations_are_equal(&formula->navigations.items[read->navigation],
                                  &translation->navigation))
        read->navigation++;
    if (read->navigation == formula->navigations.count)
        TRY(LIST_APPEND(arena, &formula->navigations, translation->navigation));
    formula->navigations.items[read->navigation].reads_label |= read->kind == READ_CLASSIFIER;
    return STATUS_OK;
}

// Replaces the value by the column that the read fills.
static Status add_read(Translation *translation, Read read, Type type, const Expression **value) {
    Compiler *compiler = translation->compiler->compiler;
    Formula *formula = translation->formula;
    if (read.kind <= READ_CLASSIFIER) TRY(place_navigation(compiler->arena, translation, &read));
    uint32_t at = 0;
    while (at < formula->reads.count && memcmp(&formula->reads.items[at], &read, sizeof read) != 0)
        at++;
    if (at == formula->reads.count) {
        TRY(LIST_APPEND(compiler->arena, &formula->reads, read));
        TRY(LIST_APPEND(compiler->arena, &translation->columns, (Column){at + 1, type, "read"}));
    }
    return ALLOCATED(*value = expression_column(compiler->arena, translation->columns.items[at]));
}

static Status translate(Arena *arena, const Expression **value, void *state);

// The argument is computed only where there is a row to compute it at.
static Status translate_navigation(Arena *arena, const Expression **value,
                                   Translation *translation) {
    const Expression *argument = (*value)->children.items[0], *landed = NULL;
    bool is_bare = argument->kind == EXPRESSION_COLUMN || argument->kind == EXPRESSION_CLASSIFIER;
    TRY(describe_navigation(translation->compiler, *value, &translation->navigation));
    TRY(translate(arena, &argument, translation));
    if (!is_bare) TRY(add_read(translation, (Read){READ_LANDED}, type_of(TYPE_BOOLEAN), &landed));
    translation->navigation = (Navigation){0};
    *value = is_bare ? argument
                     : expression_case(arena, EXPRESSIONS(landed, argument,
                                                          expression_null(arena, argument->type)));
    return ALLOCATED(*value);
}

static Status translate(Arena *arena, const Expression **value, void *state) {
    Translation *translation = state;
    const FormulaCompiler *compiler = translation->compiler;
    Read read = {READ_COLUMN};
    uint32_t aggregate;
    TRY(context_check_stack(arena->context));
    switch ((*value)->kind) {
    case EXPRESSION_NAVIGATION: return translate_navigation(arena, value, translation);
    case EXPRESSION_COLUMN:
        TRY(compile_position(compiler->compiler, compiler->input, (*value)->column.id,
                             &read.position));
        break;
    case EXPRESSION_CLASSIFIER: read.kind = READ_CLASSIFIER; break;
    case EXPRESSION_MATCH_NUMBER:
        read.kind = READ_MATCH_NUMBER;
        translation->formula->reads_match_number = true;
        break;
    case EXPRESSION_AGGREGATE:
        read.kind = READ_AGGREGATE;
        TRY(formula_add_aggregate(compiler, *value, &aggregate));
        TRY(find_number(arena, &translation->formula->aggregates, aggregate, &read.position));
        break;
    default: return expression_rewrite_children(arena, value, translate, state);
    }
    return add_read(translation, read, (*value)->type, value);
}

Status formula_compile(const FormulaCompiler *compiler, ExpressionList expressions,
                       Formula *formula) {
    Arena *arena = compiler->compiler->arena;
    *formula = (Formula){.result_count = expressions.count};
    Translation translation = {compiler, formula};
    const Expression *zero = expression_bigint(arena, 0);
    uint32_t position;
    TRY(ALLOCATED(zero));
    TRY(find_offset(compiler, zero, &position));
    TRY(LIST_UNSHARE(arena, &expressions));
    LIST_EACH (expression, expressions) {
        Dependence dependence = formula_dependence(compiler, *expression);
        formula->dependence = MAX(formula->dependence, dependence);
        TRY(translate(arena, expression, &translation));
    }
    return compile_program(compiler->compiler, compiler->owner, expressions, translation.columns,
                           &formula->program);
}

Status formula_add_aggregate(const FormulaCompiler *compiler, const Expression *call,
                             uint32_t *position) {
    FormulaParts *parts = compiler->parts;
    for (*position = 0; *position < parts->aggregates.count; ++*position) {
        if (expression_equal(parts->aggregates.items[*position].call, call)) return STATUS_OK;
    }
    MatchAggregate aggregate = {call};
    ExpressionList arguments = {call->children.items, call->aggregate.argument_count};
    ExpressionList filter = {call->children.items + arguments.count, call->aggregate.has_filter};
    TRY(formula_compile(compiler, arguments, &aggregate.arguments));
    TRY(formula_compile(compiler, filter, &aggregate.filter));
    return LIST_APPEND(compiler->compiler->arena, &parts->aggregates, aggregate);
}
