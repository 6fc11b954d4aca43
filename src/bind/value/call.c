// Function calls: which kind each is, and those that the binder spells out itself.
#include "bind/pattern/pattern.h"
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"
#include "bind/value/window.h"

enum { MAX_ARGUMENTS = 1000 };

static bool name_is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (name_equal(name, names[i])) return true;
    }
    return false;
}

static const Expression *pass_row(Binder *binder, const char *function, const Expression *row) {
    static const char *const take_text[] = {"count", "array_agg", "concat", "concat_ws", "format"};
    if (strstr(function, "json")) return row_value_json(binder, row);
    if (name_is_among(function, take_text, COUNT_OF(take_text))) return row_value_text(binder, row);
    return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "function %s does not support row values", function);
}

// VARIADIC ARRAY[a, b] is the arguments a and b.
static Status spread_arguments(Binder *binder, const Syntax *syntax, SyntaxList *arguments) {
    *arguments = syntax->arguments;
    if (!syntax->call->is_variadic) return STATUS_OK;
    const Syntax *last = arguments->items[--arguments->count];
    if (last->kind != SYNTAX_ARRAY) {
        return bind_error(binder, last->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "VARIADIC is supported only before an ARRAY constructor");
    }
    return LIST_EXTEND(binder->arena, arguments, last->arguments);
}

Status bind_arguments(Binder *binder, const Syntax *syntax, ExpressionList *arguments) {
    SyntaxList given;
    TRY(spread_arguments(binder, syntax, &given));
    if (given.count > MAX_ARGUMENTS) {
        return bind_error(binder, 0, SQLSTATE_TOO_MANY_ARGUMENTS,
                          "cannot pass more than %d arguments to a function", MAX_ARGUMENTS);
    }
    TRY(LIST_NEW(binder->arena, arguments, given.count));
    for (uint32_t i = 0; i < given.count; i++) {
        const Expression *value = bind_value(binder, given.items[i]);
        if (value && is_row_value(value)) value = pass_row(binder, syntax->name, value);
        TRY(ALLOCATED(arguments->items[i] = value));
    }
    return STATUS_OK;
}

Status resolve_set_call(Binder *binder, const Expression *call, Resolution *resolution) {
    TypeList types = {0};
    LIST_EACH (argument, call->children) TRY(LIST_APPEND(binder->arena, &types, (*argument)->type));
    return function_resolve(binder->arena, call->function->name, types, NULL, resolution);
}

static const Expression *refuse_argument_count(Binder *binder, const Syntax *syntax) {
    return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_FUNCTION,
                       "function %s does not take %u arguments", syntax->name,
                       syntax->arguments.count);
}

static const Expression *coalesce_rows(Binder *binder, ExpressionList rows) {
    ExpressionList presences = {0};
    for (uint32_t i = 0; i + 1 < rows.count; i++) {
        const Expression *presence = is_row_value(rows.items[i])
                                         ? row_value_presence(rows.items[i])
                                         : expression_boolean(binder->arena, false);
        if (append_value(binder->arena, &presences, presence) != STATUS_OK) return NULL;
    }
    return rows.count == 1 ? rows.items[0] : choose_value(binder, presences, rows);
}

static const Expression *bind_coalesce(Binder *binder, const Syntax *syntax) {
    uint32_t set_call_count = binder->set_call_count;
    ExpressionList values;
    if (syntax->arguments.count == 0) return refuse_argument_count(binder, syntax);
    if (bind_each(binder, syntax->arguments, &values) != STATUS_OK) return NULL;
    for (uint32_t i = 0; binder->set_call_count != set_call_count && i < values.count; i++) {
        if (!contains_set_call(values.items[i])) continue;
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "set-returning functions are not allowed in COALESCE");
    }
    LIST_EACH (value, values) {
        if (is_row_value(*value)) return coalesce_rows(binder, values);
    }
    Type type;
    if (type_is_text(values.items[0]->type) &&
        unify_values(binder, "COALESCE", values, &type) != STATUS_OK)
        return NULL;
    return coerce_unknown_to_text(binder, expression_coalesce(binder->arena, values));
}

// The type in which PostgreSQL's = takes its first argument.
static Type type_as_compared(Type type, Type other) {
    if (type.kind == TYPE_UNKNOWN) {
        if (other.kind == TYPE_NUMERIC) return type_bare_numeric();
        type = other.kind == TYPE_UNKNOWN ? type_of(TYPE_TEXT) : other;
        type.length = 0;
    }
    if (type.kind == TYPE_VARCHAR && other.kind != TYPE_CHAR) return type_of(TYPE_TEXT);
    if (type_is_floating(other) && !type_is_floating(type)) return type_of(TYPE_DOUBLE);
    return type_is_integer(type) && other.kind == TYPE_NUMERIC ? type_numeric(19, 0) : type;
}

static const Expression *bind_nullif(Binder *binder, const Syntax *syntax) {
    Arena *arena = binder->arena;
    ExpressionList values;
    if (syntax->arguments.count != 2) return refuse_argument_count(binder, syntax);
    if (bind_scalars(binder, syntax->arguments, &values) != STATUS_OK) return NULL;
    const Expression *value = evaluate_only_once(binder, values.items[0]);
    const Expression *test = apply_operator(binder, "=", value, values.items[1]);
    if (!test) return NULL;
    Type type = type_as_compared(value->type, values.items[1]->type);
    return expression_case(arena, EXPRESSIONS(test, expression_null(arena, type),
                                              coerce(binder, value, type, CAST_IMPLICIT)));
}

static const Expression *bind_extreme(Binder *binder, const Syntax *syntax) {
    const char *construct = name_equal(syntax->name, "least") ? "LEAST" : "GREATEST";
    ExpressionList values;
    Type type;
    if (bind_scalars(binder, syntax->arguments, &values) != STATUS_OK) return NULL;
    if (unify_values(binder, construct, values, &type) != STATUS_OK) return NULL;
    return expression_call(binder->arena, syntax->name, values);
}

static const Expression *bind_typeof(Binder *binder, const Syntax *syntax) {
    if (syntax->arguments.count != 1) return refuse_argument_count(binder, syntax);
    const Expression *value = bind_value(binder, syntax->arguments.items[0]);
    if (!value) return NULL;
    if (is_row_value(value)) return expression_text(binder->arena, "record");
    Type type = type_of_alias(ALIAS_REGTYPE);
    return expression_constant(binder->arena, type,
                               value_from_integer(type, type_oid(value->type)));
}

static const Expression *bind_row_to_json(Binder *binder, const Syntax *syntax) {
    if (syntax->arguments.count != 1) return refuse_argument_count(binder, syntax);
    const Expression *row = bind_value(binder, syntax->arguments.items[0]);
    if (!row || is_row_value(row)) return row ? row_value_json(binder, row) : NULL;
    return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_FUNCTION,
                       "function row_to_json(%s) does not exist", type_name(row->type).text);
}

typedef const Expression *CallBinder(Binder *binder, const Syntax *syntax);

static CallBinder *find_special_form(const char *name) {
    static const struct {
        const char *name;
        CallBinder *bind;
    } forms[] = {
        {"coalesce", bind_coalesce},       {"nullif", bind_nullif},     {"greatest", bind_extreme},
        {"least", bind_extreme},           {"grouping", bind_grouping}, {"pg_typeof", bind_typeof},
        {"row_to_json", bind_row_to_json},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (name[0] == forms[i].name[0] && name_equal(name, forms[i].name)) return forms[i].bind;
    }
    return NULL;
}

Status check_plain_call(Binder *binder, const Syntax *syntax) {
    const SyntaxCall *call = syntax->call;
    if (call->over) {
        return bind_error(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                          "OVER specified, but %s is not a window function nor an aggregate "
                          "function",
                          syntax->name);
    }
    const char *clause = call->has_star          ? "(*)"
                         : call->is_distinct     ? "DISTINCT"
                         : call->is_within_group ? "WITHIN GROUP"
                         : call->order_by.count  ? "ORDER BY"
                         : call->filter          ? "FILTER"
                         : call->ignores_nulls   ? "IGNORE NULLS"
                                                 : NULL;
    if (!clause) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                      "%s specified, but %s is not an aggregate function", clause, syntax->name);
}

static Status check_qualifiers(Binder *binder, const Syntax *syntax) {
    const SyntaxCall *call = syntax->call;
    if (call->schema && !name_equal(call->schema, "pg_catalog") &&
        !name_equal(call->schema, "information_schema")) {
        if (!catalog_has_schema(binder->query->catalog, call->schema)) {
            return bind_error(binder, 0, SQLSTATE_INVALID_SCHEMA_NAME,
                              "schema \"%s\" does not exist", call->schema);
        }
        return bind_error(binder, 0, SQLSTATE_UNDEFINED_FUNCTION, "function %s.%s does not exist",
                          call->schema, syntax->name);
    }
    if (call->semantics != SYNTAX_SEMANTICS_DEFAULT && !binder->level->pattern) {
        return bind_error(binder, 0, SQLSTATE_SYNTAX_ERROR,
                          "RUNNING and FINAL are allowed only in MEASURES and DEFINE");
    }
    return STATUS_OK;
}

// Puts named arguments in their places. A parameter that is left out is zero.
static const Expression *bind_named_call(Binder *binder, const Syntax *syntax) {
    static const char *const parameters[] = {"years", "months", "weeks", "days",
                                             "hours", "mins",   "secs"};
    if (!name_equal(syntax->name, "make_interval")) {
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "function %s does not support named arguments", syntax->name);
    }
    const Expression *placed[COUNT_OF(parameters)] = {0};
    for (uint32_t i = 0; i < syntax->arguments.count; i++) {
        const char *name = syntax->call->argument_names.items[i];
        size_t place = name ? 0 : i;
        while (name && place < COUNT_OF(placed) && !name_equal(parameters[place], name)) place++;
        if (place >= COUNT_OF(placed) || placed[place]) {
            return bind_refuse(binder, syntax->arguments.items[i]->position,
                               SQLSTATE_UNDEFINED_FUNCTION,
                               "function %s has no place for argument %u", syntax->name, i + 1);
        }
        if (!(placed[place] = bind_scalar(binder, syntax->arguments.items[i]))) return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(placed); i++) {
        if (!placed[i]) placed[i] = integer_constant(binder->arena, 0);
    }
    return expression_call(binder->arena, syntax->name,
                           (ExpressionList){.items = placed, .count = COUNT_OF(placed)});
}

static const Expression *bind_set_call(Binder *binder, const Syntax *syntax,
                                       ExpressionList arguments) {
    if (!(binder->level->clause.allowances & ALLOW_SETS)) {
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "set-returning functions are not allowed in %s",
                           binder->level->clause.name);
    }
    binder->set_call_count++;
    const Expression *call = expression_call(binder->arena, syntax->name, arguments);
    Resolution resolution;
    if (!call || resolve_set_call(binder, call, &resolution) != STATUS_OK) return NULL;
    if (resolution.column_types.count <= 1) return call;

    OutputList fields = {0};
    for (uint32_t i = 0; i < resolution.column_types.count; i++) {
        Output field = {resolution.column_names.items[i],
                        set_call_column(binder, call, i, resolution.column_types.items[i])};
        if (LIST_APPEND(binder->arena, &fields, field) != STATUS_OK) return NULL;
    }
    return row_value_new(binder, expression_boolean(binder->arena, true), fields, false);
}

// A type's name can be called like a function, to cast.
static const Expression *bind_unknown_call(Binder *binder, const Syntax *syntax) {
    ExpressionList arguments;
    if (bind_arguments(binder, syntax, &arguments) != STATUS_OK) return NULL;
    Type type;
    if (arguments.count == 1 &&
        type_resolve(binder->error, syntax->name, NULL, 0, &type) == STATUS_OK)
        return bind_cast_value(binder, arguments.items[0], type);
    return expression_call(binder->arena, syntax->name, arguments);
}

const Expression *bind_call(Binder *binder, const Syntax *syntax) {
    const SyntaxCall *call = syntax->call;
    if (check_qualifiers(binder, syntax) != STATUS_OK) return NULL;
    if (call->argument_names.count > 0) return bind_named_call(binder, syntax);
    if (binder->level->pattern && is_pattern_call(syntax)) return bind_pattern_call(binder, syntax);

    CallBinder *special = find_special_form(syntax->name);
    FunctionKind kind = FUNCTION_SCALAR;
    if (!special && !function_kind_of(syntax->name, &kind))
        return bind_unknown_call(binder, syntax);
    if (kind == FUNCTION_AGGREGATE || kind == FUNCTION_WINDOW) {
        if (call->over) return bind_window_call(binder, syntax, kind);
        if (kind == FUNCTION_AGGREGATE) return bind_aggregate(binder, syntax);
        if (call->is_within_group) return bind_hypothetical_rank(binder, syntax);
        return bind_refuse(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                           "window function %s requires an OVER clause", syntax->name);
    }
    if (check_plain_call(binder, syntax) != STATUS_OK) return NULL;
    if (special) return special(binder, syntax);
    ExpressionList arguments;
    if (bind_arguments(binder, syntax, &arguments) != STATUS_OK) return NULL;
    if (kind == FUNCTION_SET) return bind_set_call(binder, syntax, arguments);
    return expression_call(binder->arena, syntax->name, arguments);
}
