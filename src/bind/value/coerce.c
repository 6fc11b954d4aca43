// Literals, parameters and casts: where values get their types.
#include "bind/value/row.h"
#include "bind/value/value.h"
#include "data/text_form.h"

Status bind_type(Error *error, const SyntaxType *syntax, Type *type) {
    if (type_resolve(error, syntax->name, syntax->modifiers, syntax->modifier_count, type) !=
        STATUS_OK) {
        error->position = syntax->position;
        return STATUS_FAILED;
    }
    if (syntax->last_field)
        *type = type_restrict_interval(*type, syntax->first_field, syntax->last_field);
    if (syntax->is_array && type->kind != TYPE_ARRAY) *type = type_array_of(*type);
    return STATUS_OK;
}

// The narrowest numeric type that holds these digits, or false if none does.
static bool find_numeric_type(Text digits, Type *type) {
    int64_t significant = 0, scale = 0;
    bool is_past_point = false;
    const char *next = digits.data, *end = digits.data + digits.size;
    if (next < end && (*next == '-' || *next == '+')) next++;
    for (; next < end && (*next | 0x20) != 'e'; next++) {
        if (*next == '.') {
            is_past_point = true;
        } else if (ascii_is_digit(*next)) {
            significant += significant > 0 || *next != '0';
            scale += is_past_point;
        } else {
            return false;
        }
    }
    if (next < end) {
        bool is_negative = ++next < end && *next == '-';
        int64_t exponent = 0;
        for (; next < end; next++) {
            if (ascii_is_digit(*next)) exponent = MIN(exponent * 10 + (*next - '0'), INT32_MAX);
        }
        scale += is_negative ? exponent : -exponent;
    }
    if (scale < 0) significant -= scale, scale = 0;
    int64_t precision = MAX(MAX(significant, scale), 1);
    if (precision > NUMERIC_MAX_DIGITS) return false;
    *type = type_numeric((uint32_t)precision, (uint32_t)scale);
    return true;
}

static const Expression *parse_constant(Arena *arena, Type type, Text text) {
    Value value = {.int128 = 0};
    if (text_form_parse(arena, type, text, &value) != STATUS_OK) return NULL;
    return expression_constant(arena, type, value);
}

// A number with more digits than numeric holds is a double.
static const Expression *bind_number(Binder *binder, Text digits) {
    Type type;
    if (!find_numeric_type(digits, &type)) type = type_of(TYPE_DOUBLE);
    return parse_constant(binder->arena, type, digits);
}

static const Expression *unknown_constant(Arena *arena, Text text) {
    Value value = {.string = string_of(text.data, text.size)};
    return expression_constant(arena, type_of(TYPE_UNKNOWN), value);
}

const Expression *bind_literal(Binder *binder, const Syntax *syntax) {
    Arena *arena = binder->arena;
    switch (syntax->kind) {
    case SYNTAX_BOOLEAN: return expression_boolean(arena, syntax->integer != 0);
    case SYNTAX_INTEGER:
        return syntax->integer == (int32_t)syntax->integer
                   ? integer_constant(arena, (int32_t)syntax->integer)
                   : expression_bigint(arena, syntax->integer);
    case SYNTAX_NUMBER: return bind_number(binder, syntax->text);
    case SYNTAX_STRING: return unknown_constant(arena, syntax->text);
    default: return expression_null(arena, type_of(TYPE_UNKNOWN));
    }
}

const Expression *bind_parameter(Binder *binder, const Syntax *syntax) {
    TypeList *types = &binder->environment->parameter_types;
    if (binder->environment->forbids_parameters || binder->view_depth > 0 || syntax->integer < 1 ||
        syntax->integer > MAX_PARAMETERS) {
        return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_PARAMETER, "there is no parameter $%lld",
                           (long long)syntax->integer);
    }
    uint32_t number = (uint32_t)syntax->integer - 1;
    while (types->count <= number) {
        if (LIST_APPEND(binder->arena, types, type_of(TYPE_UNKNOWN)) != STATUS_OK) return NULL;
    }
    if (types->items[number].kind == TYPE_UNKNOWN) {
        binder->unsettled_count++;
        binder->must_repeat = true;
    }
    return expression_parameter(binder->arena, types->items[number], number);
}

// A parameter takes no length or scale from its use: `price = $1` must not round its value.
static Type type_for_parameter(Type use) {
    Type element = use.kind == TYPE_ARRAY ? type_element(use) : use;
    element.length = 0;
    if (element.kind == TYPE_NUMERIC) {
        bool fits = element.scale <= NUMERIC_BARE_SCALE &&
                    element.precision - element.scale <= NUMERIC_MAX_DIGITS - NUMERIC_BARE_SCALE;
        element = fits ? type_bare_numeric() : type_numeric(NUMERIC_MAX_DIGITS, element.scale);
    }
    return use.kind == TYPE_ARRAY ? type_array_of(element) : element;
}

static WalkStep settle_parameter(const Expression *value, void *state) {
    TypeList *types = state;
    const Expression *parameter = value->kind == EXPRESSION_CAST ? value->children.items[0] : value;
    if (parameter->kind == EXPRESSION_PARAMETER &&
        types->items[parameter->parameter].kind == TYPE_UNKNOWN)
        types->items[parameter->parameter] = type_for_parameter(value->type);
    return WALK_CONTINUE;
}

void settle_parameters(Binder *binder, const Expression *value) {
    expression_walk(value, settle_parameter, &binder->environment->parameter_types);
}

const Expression *coerce(Binder *binder, const Expression *value, Type type, CastContext context) {
    if (!value || type_equal(value->type, type)) return value;
    const Expression *cast = expression_cast(binder->arena, value, type, context);
    if (cast && value->kind == EXPRESSION_PARAMETER) settle_parameters(binder, cast);
    return cast;
}

const Expression *coerce_unknown_to_text(Binder *binder, const Expression *value) {
    if (!value || value->type.kind != TYPE_UNKNOWN) return value;
    return coerce(binder, value, type_of(TYPE_TEXT), CAST_IMPLICIT);
}

const Expression *coerce_to_column(Binder *binder, const Expression *value, Type type,
                                   const char *name) {
    if (!value) return NULL;
    if (is_row_value(value) && !(value = row_value_text(binder, value))) return NULL;
    if (cast_is_allowed(value->type, type, CAST_ASSIGNMENT))
        return coerce(binder, value, type, CAST_ASSIGNMENT);
    bind_error(binder, value->position, SQLSTATE_DATATYPE_MISMATCH,
               "column \"%s\" is of type %s but expression is of type %s", name,
               type_name(type).text, type_name(value->type).text);
    error_hint(binder->error, "You will need to rewrite or cast the expression.");
    return NULL;
}

Status unify_type(Binder *binder, const char *construct, Type type, Type *common) {
    Type earlier = *common;
    // Each kind of text converts to the others, so the first one stands.
    if (type_is_text(earlier) && type_is_text(type) && earlier.kind != type.kind) {
        *common = type_of(earlier.kind);
        return STATUS_OK;
    }
    if (type_equal(earlier, type) || cast_common_type(earlier, type, common)) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_DATATYPE_MISMATCH, "%s types %s and %s cannot be matched",
                      construct, type_name(earlier).text, type_name(type).text);
}

// A quoted literal among exact numbers or bounded strings keeps all its digits or characters.
static Type type_beside(const Expression *value, Type common) {
    if (value->type.kind != TYPE_UNKNOWN) return value->type;
    if (value->kind != EXPRESSION_CONSTANT) return type_for_parameter(common);
    if (value->constant.is_null) return common;
    Type type;
    if (common.kind == TYPE_NUMERIC &&
        find_numeric_type(text_trim(string_text(&value->constant.string)), &type))
        return type;
    common.length = 0;
    return common;
}

Status unify_values(Binder *binder, const char *construct, ExpressionList values, Type *common) {
    *common = type_of(TYPE_UNKNOWN);
    LIST_EACH (value, values) {
        if (is_row_value(*value)) {
            return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                              "row values are not supported in %s", construct);
        }
        TRY(unify_type(binder, construct, (*value)->type, common));
    }
    if (common->kind == TYPE_UNKNOWN) *common = type_of(TYPE_TEXT);
    LIST_EACH (value, values)
        TRY(unify_type(binder, construct, type_beside(*value, *common), common));
    LIST_EACH (value, values)
        TRY(ALLOCATED(*value = coerce(binder, *value, *common, CAST_IMPLICIT)));
    return STATUS_OK;
}

// As in PostgreSQL, a cast to bare numeric keeps the digits that an exact value has.
const Expression *bind_cast_value(Binder *binder, const Expression *value, Type type) {
    if (!value) return NULL;
    if (is_row_value(value)) {
        if (type_is_text(type))
            return coerce(binder, row_value_text(binder, value), type, CAST_EXPLICIT);
        return bind_refuse(binder, 0, SQLSTATE_CANNOT_COERCE, "cannot cast type record to %s",
                           type_name(type).text);
    }
    if (type.kind == TYPE_NUMERIC && (type.flags & TYPE_FLAG_BARE)) {
        if (value->type.kind == TYPE_NUMERIC) return value;
        if (value->kind == EXPRESSION_CONSTANT && value->type.kind == TYPE_UNKNOWN)
            type = type_beside(value, type);
    }
    return coerce(binder, value, type, CAST_EXPLICIT);
}

// The last field says what a bare number counts, and whether 1:30 is minutes and seconds.
static const Expression *spell_interval(Binder *binder, Text text, const SyntaxType *type) {
    text = text_trim(text);
    const char *last_word = text.data + text.size, *colon = NULL;
    uint32_t colon_count = 0;
    while (last_word > text.data && !ascii_is_space(last_word[-1])) {
        if (*--last_word == ':') colon = last_word, colon_count++;
    }
    Text tail = {last_word, (size_t)(text.data + text.size - last_word)};
    Text head = {text.data, text.size - tail.size};
    Type number;
    const char *spelled = NULL;
    if (tail.size > 0 && find_numeric_type(tail, &number)) {
        bool needs_days = head.size > 0 && find_numeric_type(text_trim(head), &number);
        spelled = arena_format(binder->arena, "%.*s%s%.*s %s", TEXT_ARGUMENTS(head),
                               needs_days && name_equal(type->last_field, "hour") ? "days " : "",
                               TEXT_ARGUMENTS(tail), type->last_field);
    } else if (colon && colon_count == 1 && name_equal(type->first_field, "minute") &&
               name_equal(type->last_field, "second")) {
        int sign_size = !ascii_is_digit(*last_word);
        spelled = arena_format(binder->arena, "%.*s0:%.*s", (int)head.size + sign_size, head.data,
                               (int)tail.size - sign_size, last_word + sign_size);
    } else {
        return unknown_constant(binder->arena, text);
    }
    return spelled ? unknown_constant(binder->arena, text_of(spelled)) : NULL;
}

static const Expression *bind_interval_fields(Binder *binder, const Syntax *syntax, Type type) {
    const Syntax *operand = syntax->arguments.items[0];
    const char *last_field = syntax->type->last_field;
    const Expression *value = operand->kind == SYNTAX_STRING
                                  ? spell_interval(binder, operand->text, syntax->type)
                                  : bind_scalar(binder, operand);
    value = bind_cast_value(binder, value, type);
    if (!value || name_equal(last_field, "second")) return value;
    return expression_call(binder->arena, "date_trunc",
                           EXPRESSIONS(expression_text(binder->arena, last_field), value));
}

const Expression *bind_cast(Binder *binder, const Syntax *syntax) {
    const Syntax *operand = syntax->arguments.items[0];
    Type type;
    if (bind_type(binder->error, syntax->type, &type) != STATUS_OK) {
        if (!catalog_search(binder->query->catalog, binder->search_path, syntax->type->name))
            return NULL;
        return bind_refuse(binder, syntax->type->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "the row type of table \"%s\" is not supported", syntax->type->name);
    }
    if (type.kind == TYPE_INTERVAL && syntax->type->last_field)
        return bind_interval_fields(binder, syntax, type);
    if (operand->kind == SYNTAX_ARRAY && type.kind == TYPE_ARRAY)
        return bind_array(binder, operand, type_element(type));
    const Expression *value = bind_value(binder, operand);
    const Expression *cast = bind_cast_value(binder, value, type);
    if (!cast && operand->kind == SYNTAX_STRING) binder_locate(binder, operand->position);
    return cast;
}
