// Which casts exist, which are safe, and the type that two types meet in.
#include "data/numeric.h"
#include "function/cast.h"

enum { CAST_NEVER = CAST_EXPLICIT + 1 };

static bool is_moment(Type type) { return type.kind >= TYPE_DATE && type.kind <= TYPE_TIMESTAMPTZ; }
static bool is_json(Type type) { return type.kind == TYPE_JSON || type.kind == TYPE_JSONB; }

// Numbers widen in this order.
static int number_rank(Type type) {
    return type.kind == TYPE_NUMERIC ? TYPE_BIGINT * 2 + 1 : type.kind * 2;
}

// The least explicit context that allows the cast.
static int least_context(Type from, Type to) {
    if (from.kind == TYPE_ARRAY && to.kind == TYPE_ARRAY)
        return least_context(type_element(from), type_element(to));
    if (from.kind == TYPE_UNKNOWN || from.kind == to.kind) return CAST_IMPLICIT;
    if (type_is_text(to)) return type_is_text(from) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (type_is_text(from)) return type_alias(to) == ALIAS_REGCLASS ? CAST_IMPLICIT : CAST_EXPLICIT;
    if (type_is_number(from) && type_is_number(to))
        return number_rank(from) < number_rank(to) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (is_moment(from) && is_moment(to))
        return from.kind < to.kind ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (is_json(from) && is_json(to)) return CAST_ASSIGNMENT;
    if (from.kind == TYPE_TIME && to.kind == TYPE_INTERVAL) return CAST_IMPLICIT;
    if (to.kind == TYPE_TIME && from.kind >= TYPE_TIMESTAMP && from.kind <= TYPE_INTERVAL)
        return CAST_ASSIGNMENT;
    bool is_explicit =
        (from.kind == TYPE_INTEGER && to.kind == TYPE_BOOLEAN) ||
        (from.kind == TYPE_BOOLEAN && to.kind == TYPE_INTEGER) ||
        (from.kind == TYPE_JSONB && (type_is_number(to) || to.kind == TYPE_BOOLEAN)) ||
        (from.kind == TYPE_BYTEA && type_is_integer(to)) ||
        (type_is_integer(from) && to.kind == TYPE_BYTEA);
    return is_explicit ? CAST_EXPLICIT : CAST_NEVER;
}

bool cast_is_allowed(Type from, Type to, CastContext context) {
    return least_context(from, to) <= (int)context;
}

static int whole_digits(Type numeric) { return numeric.precision - numeric.scale; }

static bool number_always_fits(Type from, Type to) {
    if (type_is_floating(to)) return from.kind != TYPE_DOUBLE || to.kind == TYPE_DOUBLE;
    if (type_is_floating(from)) return false;
    if (type_is_integer(from) && type_is_integer(to)) return from.kind <= to.kind;
    from = numeric_type_holding(from);
    if (type_is_integer(to)) return whole_digits(from) < numeric_type_holding(to).precision;
    return from.scale <= to.scale && whole_digits(from) <= whole_digits(to);
}

bool cast_is_infallible(Type from, Type to, CastContext context) {
    if (type_equal(from, to)) return true;
    if (from.kind == TYPE_ARRAY && to.kind == TYPE_ARRAY)
        return cast_is_infallible(type_element(from), type_element(to), context);
    if (type_is_number(from) && type_is_number(to)) return number_always_fits(from, to);
    if (type_is_text(to)) {
        return to.length == 0 || context == CAST_EXPLICIT ||
               (type_is_text(from) && from.length > 0 && from.length <= to.length);
    }
    if (from.kind == to.kind) return to.length == 0;
    return from.kind == TYPE_BOOLEAN || from.kind == TYPE_TIME ||
           (from.kind == TYPE_INTEGER && to.kind == TYPE_BOOLEAN) ||
           (from.kind == TYPE_TIMESTAMP && to.kind == TYPE_DATE);
}

Volatility cast_volatility(Type from, Type to) {
    if (from.kind == TYPE_ARRAY) from = type_element(from);
    if (to.kind == TYPE_ARRAY) to = type_element(to);
    if (from.kind == to.kind) return VOLATILITY_IMMUTABLE;
    bool is_parsed = type_is_text(from) || from.kind == TYPE_UNKNOWN;
    bool is_stable = from.kind == TYPE_TIMESTAMPTZ || to.kind == TYPE_TIMESTAMPTZ ||
                     (is_parsed && (is_moment(to) || type_alias(to) > ALIAS_OID)) ||
                     (type_is_text(to) && type_alias(from) > ALIAS_OID);
    return is_stable ? VOLATILITY_STABLE : VOLATILITY_IMMUTABLE;
}

static Type common_numeric(Type a, Type b) {
    int scale = MAX(a.scale, b.scale), whole = MAX(whole_digits(a), whole_digits(b));
    Type common = type_numeric(MIN(whole + scale, NUMERIC_MAX_DIGITS), scale);
    common.flags = a.flags | b.flags;
    return common;
}

bool cast_common_type(Type a, Type b, Type *common) {
    if (a.kind == TYPE_UNKNOWN || b.kind == TYPE_UNKNOWN || type_equal(a, b)) {
        *common = a.kind == TYPE_UNKNOWN ? b : a;
        return true;
    }
    if (a.kind == TYPE_ARRAY && b.kind == TYPE_ARRAY) {
        if (!cast_common_type(type_element(a), type_element(b), common)) return false;
        *common = type_array_of(*common);
        return true;
    }
    if (type_is_text(a) != type_is_text(b)) return false;
    if (type_is_text(a)) {
        *common = type_of(a.kind == b.kind ? a.kind : TYPE_TEXT);
        return true;
    }
    bool prefers_b = cast_is_allowed(a, b, CAST_IMPLICIT);
    if (!prefers_b && !cast_is_allowed(b, a, CAST_IMPLICIT)) return false;
    *common = type_of(prefers_b ? b.kind : a.kind);
    if (common->kind == TYPE_NUMERIC)
        *common = common_numeric(numeric_type_holding(a), numeric_type_holding(b));
    return true;
}
