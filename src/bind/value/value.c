#include "bind/value/value.h"

#include "bind/pattern/pattern.h"
#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/subquery.h"

int32_t find_equal(ExpressionList values, const Expression *value) {
    for (uint32_t i = 0; i < values.count; i++) {
        if (expression_equal(values.items[i], value)) return (int32_t)i;
    }
    return -1;
}

bool lists_are_equal(ExpressionList a, ExpressionList b) {
    if (a.count != b.count) return false;
    for (uint32_t i = 0; i < a.count; i++) {
        if (!expression_equal(a.items[i], b.items[i])) return false;
    }
    return true;
}

const Expression *integer_constant(Arena *arena, int32_t number) {
    Type type = type_of(TYPE_INTEGER);
    return expression_constant(arena, type, value_from_integer(type, number));
}

static WalkStep count_down(const Expression *value, void *allowance) {
    return (*(uint32_t *)allowance)-- == 0 ? WALK_STOP : WALK_CONTINUE;
}

bool has_more_nodes(const Expression *value, uint32_t count) {
    return expression_walk(value, count_down, &count);
}

const Expression *check_repeatable(Binder *binder, const Expression *value) {
    if (!value || !has_more_nodes(value, MAX_REPEATED_NODES)) return value;
    return bind_refuse(binder, 0, SQLSTATE_STATEMENT_TOO_COMPLEX,
                       "expression is too complex: an operand that is evaluated several times has "
                       "more than %d parts",
                       MAX_REPEATED_NODES);
}

static const Expression *bind_logic(Binder *binder, const Syntax *syntax) {
    bool is_and = syntax->kind == SYNTAX_AND;
    ExpressionList operands = {0};
    LIST_EACH (argument, syntax->arguments) {
        const Expression *operand = bind_condition(binder, *argument, is_and ? "AND" : "OR");
        if (append_value(binder->arena, &operands, operand) != STATUS_OK) return NULL;
    }
    return is_and ? expression_and(binder->arena, operands)
                  : expression_or(binder->arena, operands);
}

static const Expression *bind_is_null(Binder *binder, const Syntax *syntax) {
    const Expression *value = bind_value(binder, syntax->arguments.items[0]);
    if (!value) return NULL;
    if (is_row_value(value)) return row_value_test_null(binder, value, syntax->is_negated);
    // A later use may still settle a parameter, as in `$1 IS NULL OR a = $1`.
    if (value->kind != EXPRESSION_PARAMETER) value = coerce_unknown_to_text(binder, value);
    const Expression *test = expression_is_null(binder->arena, value);
    return syntax->is_negated ? expression_not(binder->arena, test) : test;
}

static const Expression *bind_truth_test(Binder *binder, const Syntax *syntax) {
    Arena *arena = binder->arena;
    const char *construct = syntax->kind == SYNTAX_IS_TRUE    ? "IS TRUE"
                            : syntax->kind == SYNTAX_IS_FALSE ? "IS FALSE"
                                                              : "IS UNKNOWN";
    const Expression *value = bind_condition(binder, syntax->arguments.items[0], construct);
    if (syntax->kind == SYNTAX_IS_UNKNOWN) {
        const Expression *test = expression_is_null(arena, value);
        return syntax->is_negated ? expression_not(arena, test) : test;
    }
    if (!value) return NULL;
    return expression_compare(arena, syntax->is_negated ? COMPARE_DISTINCT : COMPARE_NOT_DISTINCT,
                              value, expression_boolean(arena, syntax->kind == SYNTAX_IS_TRUE));
}

static const Expression *bind_when(Binder *binder, const Expression *operand, const Syntax *when) {
    if (!operand) return bind_condition(binder, when, "CASE/WHEN");
    return apply_operator(binder, "=", operand, bind_value(binder, when));
}

static const Expression *choose_scalar(Binder *binder, ExpressionList results, void *state) {
    const ExpressionList *conditions = state;
    ExpressionList operands = {0};
    for (uint32_t i = 0; i < results.count; i++) {
        if (i < conditions->count &&
            append_value(binder->arena, &operands, conditions->items[i]) != STATUS_OK)
            return NULL;
        if (append_value(binder->arena, &operands, results.items[i]) != STATUS_OK) return NULL;
    }
    return coerce_unknown_to_text(binder, expression_case(binder->arena, operands));
}

const Expression *choose_value(Binder *binder, ExpressionList conditions, ExpressionList results) {
    bool has_rows = false;
    LIST_EACH (result, results) has_rows |= is_row_value(*result);
    for (uint32_t i = 0; has_rows && i < conditions.count; i++) {
        if (!(conditions.items[i] = evaluate_only_once(binder, conditions.items[i]))) return NULL;
    }
    return combine_values(binder, "CASE", results, choose_scalar, &conditions);
}

static Status bind_branches(Binder *binder, SyntaxList syntax, ExpressionList *conditions,
                            ExpressionList *results) {
    Arena *arena = binder->arena;
    const Expression *operand = NULL;
    if (syntax.items[0]) {
        operand = coerce_unknown_to_text(binder, bind_value(binder, syntax.items[0]));
        TRY(ALLOCATED(operand = evaluate_only_once(binder, operand)));
    }
    for (uint32_t i = 1; i + 1 < syntax.count; i += 2) {
        TRY(append_value(arena, conditions, bind_when(binder, operand, syntax.items[i])));
        TRY(append_value(arena, results, bind_value(binder, syntax.items[i + 1])));
    }
    const Syntax *otherwise = syntax.items[syntax.count - 1];
    return append_value(arena, results,
                        otherwise ? bind_value(binder, otherwise)
                                  : expression_null(arena, type_of(TYPE_UNKNOWN)));
}

static const Expression *bind_case(Binder *binder, const Syntax *syntax) {
    Clause clause = binder->level->clause;
    binder->level->clause.allowances &= ~(uint32_t)ALLOW_SETS;
    if (clause.allowances & ALLOW_SETS) binder->level->clause.name = "CASE";
    ExpressionList conditions = {0}, results = {0};
    Status status = bind_branches(binder, syntax->arguments, &conditions, &results);
    binder->level->clause = clause;
    return status == STATUS_OK ? choose_value(binder, conditions, results) : NULL;
}

// Text has one order, that of its bytes, so only the collations that mean this are known.
static const Expression *bind_collate(Binder *binder, const Syntax *syntax) {
    static const char *const known[] = {"C", "POSIX", "default", "ucs_basic", "pg_c_utf8"};
    const Expression *value = bind_scalar(binder, syntax->arguments.items[0]);
    if (!value) return NULL;
    Type type = value->type.kind == TYPE_ARRAY ? type_element(value->type) : value->type;
    if (!type_is_text(type) && type.kind != TYPE_UNKNOWN) {
        return bind_refuse(binder, 0, SQLSTATE_DATATYPE_MISMATCH,
                           "collations are not supported by type %s", type_name(type).text);
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (name_equal(syntax->name, known[i])) return value;
    }
    return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "collation \"%s\" is not supported: text has the C collation", syntax->name);
}

static const Expression *bind_by_kind(Binder *binder, const Syntax *syntax) {
    switch (syntax->kind) {
    case SYNTAX_NULL:
    case SYNTAX_BOOLEAN:
    case SYNTAX_INTEGER:
    case SYNTAX_NUMBER:
    case SYNTAX_STRING: return bind_literal(binder, syntax);
    case SYNTAX_PARAMETER: return bind_parameter(binder, syntax);
    case SYNTAX_COLUMN:
        return binder->level->pattern ? bind_pattern_column(binder, syntax)
                                      : scope_bind_column(binder, syntax);
    case SYNTAX_STAR: return scope_bind_whole_row(binder, syntax);
    case SYNTAX_OPERATOR: return bind_operator(binder, syntax);
    case SYNTAX_AND:
    case SYNTAX_OR: return bind_logic(binder, syntax);
    case SYNTAX_NOT:
        return expression_not(binder->arena,
                              bind_condition(binder, syntax->arguments.items[0], "NOT"));
    case SYNTAX_IS_NULL: return bind_is_null(binder, syntax);
    case SYNTAX_IS_TRUE:
    case SYNTAX_IS_FALSE:
    case SYNTAX_IS_UNKNOWN: return bind_truth_test(binder, syntax);
    case SYNTAX_IS_DISTINCT: return bind_is_distinct(binder, syntax);
    case SYNTAX_BETWEEN: return bind_between(binder, syntax);
    case SYNTAX_IN_LIST: return bind_in_list(binder, syntax);
    case SYNTAX_ANY:
    case SYNTAX_ALL:
        return syntax->query ? bind_quantified_subquery(binder, syntax)
                             : bind_quantified_array(binder, syntax);
    case SYNTAX_EXISTS:
    case SYNTAX_SUBQUERY:
    case SYNTAX_ARRAY_QUERY: return bind_subquery(binder, syntax);
    case SYNTAX_CALL: return bind_call(binder, syntax);
    case SYNTAX_CAST: return bind_cast(binder, syntax);
    case SYNTAX_CASE: return bind_case(binder, syntax);
    case SYNTAX_ROW: return bind_row_constructor(binder, syntax);
    case SYNTAX_ARRAY: return bind_array(binder, syntax, type_of(TYPE_UNKNOWN));
    case SYNTAX_SUBSCRIPT:
    case SYNTAX_SLICE: return bind_subscript(binder, syntax);
    case SYNTAX_FIELD: return bind_row_field(binder, syntax);
    case SYNTAX_COLLATE: return bind_collate(binder, syntax);
    case SYNTAX_MEASURE: return bind_window_measure(binder, syntax);
    case SYNTAX_DEFAULT:
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR,
                           "DEFAULT is not allowed in this context");
    default:
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR,
                           "grouping sets are not allowed in this context");
    }
}

const Expression *bind_value(Binder *binder, const Syntax *syntax) {
    if (context_check_stack(binder->arena->context) != STATUS_OK) return NULL;
    uint32_t unsettled_count = binder->unsettled_count;
    const Expression *value = bind_by_kind(binder, syntax);
    if (!value) {
        binder_locate(binder, syntax->position);
    } else if (binder->unsettled_count != unsettled_count && value->kind != EXPRESSION_PARAMETER &&
               !is_row_value(value)) {
        settle_parameters(binder, value);
        binder->unsettled_count = unsettled_count;
    }
    return value;
}

const Expression *bind_scalar(Binder *binder, const Syntax *syntax) {
    const Expression *value = bind_value(binder, syntax);
    if (!value || !is_row_value(value)) return value;
    return bind_refuse(binder, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "a row value is not supported here");
}

Status bind_each(Binder *binder, SyntaxList syntax, ExpressionList *values) {
    *values = (ExpressionList){0};
    LIST_EACH (item, syntax) TRY(append_value(binder->arena, values, bind_value(binder, *item)));
    return STATUS_OK;
}

Status bind_scalars(Binder *binder, SyntaxList syntax, ExpressionList *values) {
    TRY(LIST_NEW(binder->arena, values, syntax.count));
    for (uint32_t i = 0; i < syntax.count; i++)
        TRY(ALLOCATED(values->items[i] = bind_scalar(binder, syntax.items[i])));
    return STATUS_OK;
}

static const Expression *require_type(Binder *binder, const Syntax *syntax, TypeKind kind,
                                      const char *construct) {
    const Expression *value = bind_value(binder, syntax);
    if (!value || value->type.kind == kind) return value;
    bool is_row = is_row_value(value);
    if (is_row || !cast_is_allowed(value->type, type_of(kind), CAST_ASSIGNMENT)) {
        return bind_refuse(binder, syntax->position, SQLSTATE_DATATYPE_MISMATCH,
                           "argument of %s must be type %s, not type %s", construct,
                           type_name(type_of(kind)).text,
                           is_row ? "record" : type_name(value->type).text);
    }
    value = coerce(binder, value, type_of(kind), CAST_ASSIGNMENT);
    if (!value) binder_locate(binder, syntax->position);
    return value;
}

const Expression *bind_condition(Binder *binder, const Syntax *syntax, const char *construct) {
    return require_type(binder, syntax, TYPE_BOOLEAN, construct);
}

static Status check_no_variables(Binder *binder, uint32_t start, const char *construct) {
    for (uint32_t i = start; i < binder->references.count; i++) {
        if (binder->references.items[i].depth != binder->level->depth) continue;
        return bind_error(binder, binder->references.items[i].position,
                          SQLSTATE_INVALID_COLUMN_REFERENCE,
                          "argument of %s must not contain variables", construct);
    }
    return STATUS_OK;
}

Status check_fixed(Binder *binder, uint32_t start, const char *construct) {
    TRY(check_no_variables(binder, start, construct));
    if (binder->references.count == start) return STATUS_OK;
    return bind_error(binder, binder->references.items[start].position,
                      SQLSTATE_FEATURE_NOT_SUPPORTED,
                      "argument of %s cannot read a column of an outer query", construct);
}

const Expression *bind_count(Binder *binder, const Syntax *syntax, const char *construct) {
    uint32_t start = binder->references.count;
    const Expression *value = require_type(binder, syntax, TYPE_BIGINT, construct);
    return value && check_no_variables(binder, start, construct) == STATUS_OK ? value : NULL;
}

Status bind_expanding(Binder *binder, const Syntax *syntax, OutputList *outputs) {
    if (syntax->kind == SYNTAX_STAR) return scope_expand_star(binder, syntax, outputs);
    if (syntax->kind == SYNTAX_FIELD && !syntax->name)
        return bind_row_fields(binder, syntax, outputs);
    Output output = {.value = bind_value(binder, syntax)};
    TRY(ALLOCATED(output.value));
    return LIST_APPEND(binder->arena, outputs, output);
}

Status check_comparable(Binder *binder, Type type) {
    if (type.kind != TYPE_JSON && type.element != TYPE_JSON) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_UNDEFINED_FUNCTION,
                      "could not identify an equality operator for type %s", type_name(type).text);
}

Status add_key_values(Binder *binder, const Expression *value, ExpressionList *keys) {
    TRY(ALLOCATED(value = coerce_unknown_to_text(binder, value)));
    if (!is_row_value(value)) {
        TRY(check_comparable(binder, value->type));
        TRY(binder_check_key_count(binder, keys->count + 1));
        return LIST_APPEND(binder->arena, keys, value);
    }
    const Expression *presence = row_value_presence(value);
    if (presence->kind != EXPRESSION_CONSTANT) TRY(LIST_APPEND(binder->arena, keys, presence));
    ExpressionList fields = row_value_fields(value);
    LIST_EACH (field, fields) TRY(add_key_values(binder, *field, keys));
    return STATUS_OK;
}

Status add_order_key(Binder *binder, const Expression *value, Direction direction,
                     OrderKeyList *keys) {
    ExpressionList values = {0};
    TRY(add_key_values(binder, value, &values));
    // Within a row, NULL is always greatest. NULLS FIRST places only the row that is itself NULL.
    Direction inner = {direction.is_descending, direction.is_descending};
    const Expression *outer = is_row_value(value) ? row_value_presence(value) : values.items[0];
    LIST_EACH (key, values)
        TRY(LIST_APPEND(binder->arena, keys, (OrderKey){*key, *key == outer ? direction : inner}));
    return binder_check_key_count(binder, keys->count);
}

Status bind_order_keys(Binder *binder, SyntaxOrderList syntax, OrderKeyList *keys) {
    LIST_EACH (order, syntax)
        TRY(add_order_key(binder, bind_value(binder, order->value), bind_direction(order), keys));
    return STATUS_OK;
}

Direction bind_direction(const SyntaxOrder *order) {
    bool nulls_first = order->nulls == SYNTAX_NULLS_DEFAULT ? order->is_descending
                                                            : order->nulls == SYNTAX_NULLS_FIRST;
    return (Direction){order->is_descending, nulls_first};
}
