// Array constructors and subscripts, and ANY and ALL over an array.
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"
#include "bind/value/window.h"

const Expression *array_literal(Binder *binder, const char *text, Type type) {
    Value value = {.string = string_of(text, strlen(text))};
    return coerce(binder, expression_constant(binder->arena, type_of(TYPE_UNKNOWN), value), type,
                  CAST_EXPLICIT);
}

static const Expression *refuse_dimensions(Binder *binder) {
    return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "arrays of more than one dimension are not supported");
}

const Expression *bind_array(Binder *binder, const Syntax *syntax, Type element) {
    if (syntax->arguments.count == 0) {
        if (element.kind != TYPE_UNKNOWN)
            return array_literal(binder, "{}", type_array_of(element));
        bind_error(binder, 0, SQLSTATE_INDETERMINATE_DATATYPE,
                   "cannot determine type of empty array");
        error_hint(binder->error, "Explicitly cast to the desired type, as in ARRAY[]::integer[].");
        return NULL;
    }
    ExpressionList elements;
    if (bind_scalars(binder, syntax->arguments, &elements) != STATUS_OK) return NULL;
    LIST_EACH (value, elements) {
        if ((*value)->type.kind == TYPE_ARRAY) return refuse_dimensions(binder);
        if (element.kind != TYPE_UNKNOWN &&
            !(*value = coerce(binder, *value, element, CAST_EXPLICIT)))
            return NULL;
    }
    if (unify_values(binder, "ARRAY", elements, &element) != STATUS_OK) return NULL;
    return expression_call(binder->arena, "array", elements);
}

static const Expression *bind_index(Binder *binder, const Syntax *syntax, int32_t otherwise) {
    if (!syntax) return integer_constant(binder->arena, otherwise);
    const Expression *index = bind_scalar(binder, syntax);
    if (index && !cast_is_allowed(index->type, type_of(TYPE_INTEGER), CAST_ASSIGNMENT)) {
        return bind_refuse(binder, syntax->position, SQLSTATE_DATATYPE_MISMATCH,
                           "array subscript must have type integer");
    }
    return coerce(binder, index, type_of(TYPE_INTEGER), CAST_ASSIGNMENT);
}

const Expression *bind_subscript(Binder *binder, const Syntax *syntax) {
    const Syntax *const *arguments = syntax->arguments.items;
    const Expression *array = bind_scalar(binder, arguments[0]);
    if (!array) return NULL;
    if (array->type.kind == TYPE_JSONB && syntax->kind == SYNTAX_SUBSCRIPT) {
        // A path step is a key in an object, and a position in an array.
        const Expression *step =
            coerce(binder, bind_scalar(binder, arguments[1]), type_of(TYPE_TEXT), CAST_ASSIGNMENT);
        return expression_call(binder->arena, "jsonb_extract_path", EXPRESSIONS(array, step));
    }
    if (arguments[0]->kind == SYNTAX_SUBSCRIPT) return refuse_dimensions(binder);
    if (array->type.kind != TYPE_ARRAY) {
        return bind_refuse(binder, 0, SQLSTATE_DATATYPE_MISMATCH,
                           "cannot subscript type %s because it does not support subscripting",
                           type_name(array->type).text);
    }
    const Expression *first = bind_index(binder, arguments[1], 1);
    if (!first) return NULL;
    if (syntax->kind == SYNTAX_SUBSCRIPT)
        return expression_call(binder->arena, "[]", EXPRESSIONS(array, first));
    const Expression *last = bind_index(binder, arguments[2], INT32_MAX);
    return expression_call(binder->arena, "[:]", EXPRESSIONS(array, first, last));
}

// Each of the next three gives `left operator ANY (...)`, with the test negated for ALL.
static const Expression *test_element(Binder *binder, const Syntax *syntax, const Expression *left,
                                      const Expression *element) {
    const Expression *test = apply_operator(binder, syntax->name, left, element);
    if (test && test->type.kind != TYPE_BOOLEAN) {
        return bind_refuse(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                           "op ANY/ALL (array) requires operator to yield boolean");
    }
    return syntax->kind == SYNTAX_ALL ? negate_test(binder->arena, test) : test;
}

static bool tests_equality(const Syntax *syntax) {
    return name_equal(syntax->name, syntax->kind == SYNTAX_ALL ? "<>" : "=");
}

static const Expression *test_listed_elements(Binder *binder, const Syntax *syntax,
                                              const Expression *left, SyntaxList elements) {
    bool is_list = tests_equality(syntax);
    ExpressionList operands = {0};
    if (is_list && append_value(binder->arena, &operands, left) != STATUS_OK) return NULL;
    LIST_EACH (element, elements) {
        const Expression *operand = bind_value(binder, *element);
        if (!is_list) operand = test_element(binder, syntax, left, operand);
        if (append_value(binder->arena, &operands, operand) != STATUS_OK) return NULL;
    }
    return is_list ? test_membership(binder, operands) : expression_or(binder->arena, operands);
}

static const Expression *search_array(Binder *binder, const Expression *left,
                                      const Expression *array) {
    Arena *arena = binder->arena;
    Type element = type_element(array->type), common;
    if (!expression_compare(arena, COMPARE_EQUAL, left, expression_null(arena, element)))
        return NULL;
    if (!cast_common_type(left->type, element, &common)) common = element;
    left = coerce(binder, left, common, CAST_IMPLICIT);
    array = coerce(binder, array, type_array_of(common), CAST_IMPLICIT);
    if (!left || !check_repeatable(binder, array)) return NULL;

    const Expression *no = expression_boolean(arena, false), *yes = expression_boolean(arena, true);
    const Expression *unknown = expression_null(arena, type_of(TYPE_BOOLEAN));
    const Expression *size = expression_call(arena, "cardinality", EXPRESSIONS(array));
    const Expression *place = expression_call(arena, "array_position", EXPRESSIONS(array, left));
    const Expression *null_place = expression_call(
        arena, "array_position", EXPRESSIONS(array, expression_null(arena, common)));
    const Expression *is_empty =
        expression_compare(arena, COMPARE_EQUAL, size, integer_constant(arena, 0));
    const Expression *is_either_null = expression_or(
        arena, EXPRESSIONS(expression_is_null(arena, left), expression_is_null(arena, array)));
    return expression_case(arena,
                           EXPRESSIONS(is_empty, no, is_either_null, unknown,
                                       expression_not(arena, expression_is_null(arena, place)), yes,
                                       expression_is_null(arena, null_place), no, unknown));
}

// A join with the elements, so that `id = ANY($1)` can use an index.
static const Expression *test_unnested_elements(Binder *binder, const Syntax *syntax,
                                                const Expression *left, const Expression *array,
                                                bool is_fixed) {
    Arena *arena = binder->arena;
    // A NULL array makes the test unknown, as a NULL element does.
    array = expression_coalesce(arena,
                                EXPRESSIONS(array, array_literal(binder, "{NULL}", array->type)));
    if (!array) return NULL;
    Column element = query_new_column(binder->query, type_element(array->type), "element");
    const Expression *test = test_element(binder, syntax, left, expression_column(arena, element));
    return any_element(binder, array, is_fixed, element, test);
}

static const Expression *test_array(Binder *binder, const Syntax *syntax, const Expression *left) {
    const Syntax *operand = syntax->arguments.items[1];
    if (operand->kind == SYNTAX_ARRAY && operand->arguments.count > 0)
        return test_listed_elements(binder, syntax, left, operand->arguments);
    uint32_t first_reference = binder->references.count;
    const Expression *array = bind_scalar(binder, operand);
    if (array && array->type.kind == TYPE_UNKNOWN) {
        Type element = left->type.kind == TYPE_UNKNOWN ? type_of(TYPE_TEXT) : left->type;
        if (element.kind == TYPE_NUMERIC && element.scale <= NUMERIC_BARE_SCALE)
            element = type_bare_numeric();
        element.length = 0;
        if (element.kind != TYPE_ARRAY)
            array = coerce(binder, array, type_array_of(element), CAST_IMPLICIT);
    }
    if (!array) return NULL;
    if (array->type.kind != TYPE_ARRAY || is_row_value(left)) {
        return bind_refuse(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                           "op ANY/ALL (array) requires array on right side");
    }
    bool can_join =
        (binder->level->clause.allowances & ALLOW_SUBQUERIES) && !binder->level->pattern;
    bool is_fixed = binder->references.count == first_reference &&
                    !reads_window_result(binder->level, array) &&
                    expression_volatility(array) != VOLATILITY_VOLATILE;
    if (tests_equality(syntax) && !(can_join && is_fixed)) return search_array(binder, left, array);
    return test_unnested_elements(binder, syntax, left, array, is_fixed);
}

const Expression *bind_quantified_array(Binder *binder, const Syntax *syntax) {
    const Expression *left =
        evaluate_only_once(binder, bind_value(binder, syntax->arguments.items[0]));
    const Expression *test = left ? test_array(binder, syntax, left) : NULL;
    return syntax->kind == SYNTAX_ALL ? expression_not(binder->arena, test) : test;
}
