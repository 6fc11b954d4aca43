// The constructors that check types and add casts.
#include "data/numeric.h"
#include "expression/evaluate.h"
#include "expression/node.h"

static bool all_are_present(ExpressionList operands) {
    LIST_EACH (operand, operands) {
        if (!*operand) return false;
    }
    return true;
}

static Status cast_value(Arena *arena, Type from, const Value *value, Type to, CastContext context,
                         Value *result) {
    Vector source = vector_constant(from, value), converted;
    TRY(cast_vector(arena, &source, 1, to, context, &converted));
    *result = vector_get(&converted, 0);
    return STATUS_OK;
}

const Expression *expression_cast(Arena *arena, const Expression *operand, Type type,
                                  CastContext context) {
    if (!operand || type_equal(operand->type, type)) return operand;
    Error *error = arena_error(arena);
    if (!cast_is_allowed(operand->type, type, context)) {
        cast_refuse(error, operand->type, type);
        return NULL;
    }
    bool is_literal = operand->type.kind == TYPE_UNKNOWN;
    if (operand->kind == EXPRESSION_CONSTANT &&
        (is_literal || cast_volatility(operand->type, type) == VOLATILITY_IMMUTABLE)) {
        Value value;
        if (cast_value(arena, operand->type, &operand->constant, type, context, &value) ==
            STATUS_OK)
            return expression_constant(arena, type, value);
        // Any other constant fails only if a row reaches it.
        if (is_literal && operand->position > 0) error->position = operand->position;
        if (is_literal || !error_is_of_row(error)) return NULL;
    }
    return expression_new(arena, (Expression){EXPRESSION_CAST, operand->position, type,
                                              EXPRESSIONS(operand), .cast = context});
}

// The type in which an unknown operand is read beside others, so that it is not cut or rounded.
static Type type_of_unknown(const Expression *operand, Type others) {
    bool is_constant = operand->kind == EXPRESSION_CONSTANT;
    if (is_constant && operand->constant.is_null) return others;
    Type type = others.kind == TYPE_ARRAY ? type_element(others) : others;
    type.length = 0;
    if (type.kind == TYPE_NUMERIC) {
        if (is_constant && others.kind == TYPE_NUMERIC &&
            numeric_type_of_text(string_text(&operand->constant.string), &type))
            return type;
        cast_common_type(type, type_bare_numeric(), &type);
    }
    return others.kind == TYPE_ARRAY ? type_array_of(type) : type;
}

// Returns the operand that has no type in common with those before it, or NULL.
static const Expression *find_common_type(ExpressionList operands, Type *common) {
    *common = type_of(TYPE_UNKNOWN);
    LIST_EACH (operand, operands) {
        Type earlier = *common;
        if (cast_common_type(earlier, (*operand)->type, common)) continue;
        *common = earlier;
        return *operand;
    }
    if (common->kind == TYPE_UNKNOWN) *common = type_of(TYPE_TEXT);
    LIST_EACH (operand, operands) {
        if ((*operand)->type.kind == TYPE_UNKNOWN)
            cast_common_type(*common, type_of_unknown(*operand, *common), common);
    }
    return NULL;
}

static Status refuse_comparison(Arena *arena, Comparison comparison, Type left, Type right) {
    Error *error = arena_error(arena);
    left.length = right.length = 0;
    error_describe(
        error, 0, SQLSTATE_UNDEFINED_FUNCTION, "operator does not exist: %s %s %s",
        type_name(left).text,
        comparison_symbol(comparison < COMPARE_NOT_DISTINCT ? comparison : COMPARE_EQUAL),
        type_name(right).text);
    return error_hint(error, "You might need to add explicit type casts.");
}

static WalkStep find_variable(const Expression *expression, void *state) {
    bool varies =
        expression->kind == EXPRESSION_COLUMN || expression->kind == EXPRESSION_PARAMETER ||
        expression->kind >= EXPRESSION_AGGREGATE ||
        (expression->kind == EXPRESSION_CALL && expression->function->kind != FUNCTION_SCALAR) ||
        expression_node_volatility(expression) != VOLATILITY_IMMUTABLE;
    return varies ? WALK_STOP : WALK_CONTINUE;
}

// Gives a constant `narrow` as its type, if it comes back from there as the same `common` value.
// Otherwise `*operand` becomes NULL.
static Status narrow_constant(Arena *arena, const Expression **operand, Type common, Type narrow) {
    const Expression *constant = *operand;
    *operand = NULL;
    if (expression_walk(constant, find_variable, NULL)) return STATUS_OK;
    Value own, wide, narrowed, back;
    if (expression_evaluate_once(arena, constant, NULL, &own) != STATUS_OK ||
        cast_value(arena, constant->type, &own, common, CAST_IMPLICIT, &wide) != STATUS_OK ||
        cast_value(arena, common, &wide, narrow, CAST_ASSIGNMENT, &narrowed) != STATUS_OK ||
        cast_value(arena, narrow, &narrowed, common, CAST_IMPLICIT, &back) != STATUS_OK)
        return error_is_of_row(arena_error(arena)) ? STATUS_OK : STATUS_FAILED;
    if (!value_same(common, &wide, &back)) return STATUS_OK;
    return ALLOCATED(*operand = expression_constant(arena, narrow, narrowed));
}

// Whether the cast keeps different values different, and in order.
static bool widens_exactly(Type narrow, Type wide) {
    if (wide.kind == TYPE_DOUBLE) return narrow.kind <= TYPE_INTEGER || narrow.kind == TYPE_REAL;
    return type_is_number(wide) || wide.kind == TYPE_TIMESTAMP;
}

// Leaves one operand bare, if all the others are constants that its type holds.
static Status narrow_others(Arena *arena, ExpressionList *operands, uint32_t bare, Type common,
                            bool *is_done) {
    Type narrow = operands->items[bare]->type;
    ExpressionList narrowed = *operands;
    if (narrow.kind == TYPE_UNKNOWN || operands->items[bare]->kind == EXPRESSION_CONSTANT ||
        type_same_representation(narrow, common) || !widens_exactly(narrow, common))
        return STATUS_OK;
    TRY(LIST_UNSHARE(arena, &narrowed));
    for (uint32_t i = 0; i < narrowed.count; i++) {
        if (i != bare) TRY(narrow_constant(arena, &narrowed.items[i], common, narrow));
        if (!narrowed.items[i]) return STATUS_OK;
    }
    *operands = narrowed;
    *is_done = true;
    return STATUS_OK;
}

// Beside real, only real is compared as real. Beside char, varchar loses its trailing spaces too.
static Type comparison_type(ExpressionList operands, Type common) {
    bool has_char = false, has_text = false;
    LIST_EACH (operand, operands) {
        TypeKind kind = (*operand)->type.kind;
        if (common.kind == TYPE_REAL && kind != TYPE_REAL && kind != TYPE_UNKNOWN &&
            operands.count == 2)
            return type_of(TYPE_DOUBLE);
        has_char |= kind == TYPE_CHAR;
        has_text |= kind == TYPE_TEXT;
    }
    return has_char && !has_text ? type_of(TYPE_CHAR) : common;
}

static Status make_comparable(Arena *arena, Comparison comparison, ExpressionList *operands) {
    Type common;
    const Expression *misfit = find_common_type(*operands, &common);
    if (misfit) return refuse_comparison(arena, comparison, common, misfit->type);
    if (common.kind == TYPE_JSON || common.element == TYPE_JSON)
        return refuse_comparison(arena, comparison, common, common);
    common = comparison_type(*operands, common);
    bool is_done = false;
    TRY(narrow_others(arena, operands, 0, common, &is_done));
    if (!is_done && operands->count == 2) TRY(narrow_others(arena, operands, 1, common, &is_done));
    if (is_done) return STATUS_OK;
    TRY(LIST_UNSHARE(arena, operands));
    LIST_EACH (operand, *operands) {
        Type own = (*operand)->type;
        if (type_same_representation(own, common) &&
            (common.kind != TYPE_CHAR || own.kind == TYPE_CHAR))
            continue;
        TRY(ALLOCATED(*operand = expression_cast(arena, *operand, common, CAST_IMPLICIT)));
    }
    return STATUS_OK;
}

const Expression *expression_compare(Arena *arena, Comparison comparison, const Expression *left,
                                     const Expression *right) {
    ExpressionList operands = EXPRESSIONS(left, right);
    if (!left || !right || make_comparable(arena, comparison, &operands) != STATUS_OK) return NULL;
    return expression_new(arena, (Expression){EXPRESSION_COMPARE, .type = type_of(TYPE_BOOLEAN),
                                              .children = operands, .comparison = comparison});
}

const Expression *expression_in(Arena *arena, ExpressionList operands) {
    if (!all_are_present(operands) || make_comparable(arena, COMPARE_EQUAL, &operands) != STATUS_OK)
        return NULL;
    return expression_new(
        arena, (Expression){EXPRESSION_IN, .type = type_of(TYPE_BOOLEAN), .children = operands});
}

static Status find_result_type(Arena *arena, const char *construct, ExpressionList results,
                               Type *type) {
    const Expression *misfit = find_common_type(results, type);
    if (!misfit) return STATUS_OK;
    return error_at(arena_error(arena), misfit->position, SQLSTATE_DATATYPE_MISMATCH,
                    "%s types %s and %s cannot be matched", construct, type_name(*type).text,
                    type_name(misfit->type).text);
}

static bool is_case_condition(ExpressionList operands, uint32_t position) {
    return position % 2 == 0 && position + 1 < operands.count;
}

static Status type_case(Arena *arena, Expression *fields) {
    ExpressionList results = {0}, operands = fields->children;
    for (uint32_t i = 0; i < operands.count; i++) {
        const Expression *operand = operands.items[i];
        if (!is_case_condition(operands, i)) {
            TRY(LIST_APPEND(arena, &results, operand));
        } else if (!cast_is_allowed(operand->type, type_of(TYPE_BOOLEAN), CAST_IMPLICIT)) {
            return error_at(arena_error(arena), operand->position, SQLSTATE_DATATYPE_MISMATCH,
                            "argument of CASE/WHEN must be type boolean, not type %s",
                            type_name(operand->type).text);
        }
    }
    TRY(find_result_type(arena, "CASE", results, &fields->type));
    TRY(LIST_UNSHARE(arena, &fields->children));
    for (uint32_t i = 0; i < operands.count; i++) {
        Type type = is_case_condition(operands, i) ? type_of(TYPE_BOOLEAN) : fields->type;
        TRY(ALLOCATED(fields->children.items[i] =
                          expression_cast(arena, operands.items[i], type, CAST_IMPLICIT)));
    }
    return STATUS_OK;
}

const Expression *expression_case(Arena *arena, ExpressionList operands) {
    Expression fields = {EXPRESSION_CASE, .children = operands};
    if (!all_are_present(operands) || type_case(arena, &fields) != STATUS_OK) return NULL;
    return expression_new(arena, fields);
}

const Expression *expression_coalesce(Arena *arena, ExpressionList operands) {
    Type type;
    if (!all_are_present(operands) ||
        find_result_type(arena, "COALESCE", operands, &type) != STATUS_OK ||
        LIST_UNSHARE(arena, &operands) != STATUS_OK)
        return NULL;
    LIST_EACH (operand, operands) {
        if (!(*operand = expression_cast(arena, *operand, type, CAST_IMPLICIT))) return NULL;
    }
    return expression_new(arena,
                          (Expression){EXPRESSION_COALESCE, .type = type, .children = operands});
}

static Status type_call(Arena *arena, const char *name, Expression *fields) {
    ExpressionList arguments = fields->children;
    TypeList types;
    const Value **constants;
    Resolution resolution;
    TRY(LIST_NEW(arena, &types, arguments.count));
    TRY(ARENA_NEW(arena, constants, arguments.count));
    for (uint32_t i = 0; i < arguments.count; i++) {
        types.items[i] = arguments.items[i]->type;
        if (arguments.items[i]->kind == EXPRESSION_CONSTANT)
            constants[i] = &arguments.items[i]->constant;
    }
    TRY(function_resolve(arena, name, types, constants, &resolution));
    TRY(LIST_NEW(arena, &fields->children, arguments.count));
    for (uint32_t i = 0; i < arguments.count; i++) {
        TRY(ALLOCATED(fields->children.items[i] = expression_cast(
                          arena, arguments.items[i], resolution.argument_types[i], CAST_IMPLICIT)));
    }
    fields->function = resolution.function;
    fields->type = resolution.result_type;
    if (fields->function->kind == FUNCTION_WINDOW) fields->kind = EXPRESSION_WINDOW;
    if (fields->function->kind == FUNCTION_AGGREGATE) {
        fields->kind = EXPRESSION_AGGREGATE;
        fields->aggregate.argument_count = arguments.count;
    }
    return STATUS_OK;
}

const Expression *expression_call(Arena *arena, const char *name, ExpressionList arguments) {
    Expression fields;
    memset(&fields, 0, sizeof fields);
    fields.kind = EXPRESSION_CALL;
    fields.children = arguments;
    if (!all_are_present(arguments) || type_call(arena, name, &fields) != STATUS_OK) return NULL;
    return expression_new(arena, fields);
}
