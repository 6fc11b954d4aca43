// Picks an overload: of those that can take the arguments, a series of tests keeps the best.
#include "data/numeric.h"
#include "function/cast.h"
#include "function/registry.h"

typedef struct {
    const char *name;
    TypeList types;
    const Value *const *constants;
} Request;

static Declared parameter_at(const Function *function, uint32_t position) {
    return function->parameters[MIN(position, function_parameter_count(function) - 1)];
}

static bool is_unknown(Type type) { return type.kind == TYPE_UNKNOWN; }

static bool is_operator(const char *name) { return !ascii_is_letter(name[0]) && name[0] != '_'; }

static bool takes_count(const Function *function, uint32_t count) {
    uint32_t declared = function_parameter_count(function);
    return count + function->optional_count >= declared &&
           (count <= declared || function->is_variadic);
}

static bool takes_type(Declared declared, Type type) {
    if (is_unknown(type)) return true;
    switch (declared) {
    case ANY:
    case COMMON: return true;
    case ANY_SCALAR:
    case ELEMENT: return type.kind != TYPE_ARRAY;
    case ARRAY: return type.kind == TYPE_ARRAY;
    case REAL: return type.kind == TYPE_REAL; // Mixed arithmetic is done in double precision.
    default: return cast_is_allowed(type, declared_type(declared), CAST_IMPLICIT);
    }
}

static bool find_common_type(const Function *function, TypeList types, Type *common) {
    *common = type_of(TYPE_UNKNOWN);
    for (uint32_t i = 0; i < types.count; i++) {
        Declared declared = parameter_at(function, i);
        Type type = types.items[i];
        if (declared < COMMON || is_unknown(type)) continue;
        if (!cast_common_type(*common, declared == ARRAY ? type_element(type) : type, common))
            return false;
    }
    if (is_unknown(*common)) *common = type_of(TYPE_TEXT);
    return true;
}

static bool takes_arguments(const Function *function, TypeList types) {
    if (!takes_count(function, types.count)) return false;
    for (uint32_t i = 0; i < types.count; i++) {
        if (!takes_type(parameter_at(function, i), types.items[i])) return false;
    }
    Type common;
    return find_common_type(function, types, &common);
}

static bool is_exactly(Declared declared, Type type) {
    if (declared == TEXT) return type_is_text(type);
    if (declared >= ANY) return declared == ARRAY && type.kind == TYPE_ARRAY;
    Type wanted = declared_type(declared);
    return wanted.kind == type.kind && wanted.element == type.element;
}

// How well one parameter suits its argument, by one test.
typedef uint32_t Merit(const Request *request, Declared declared, uint32_t position);

// An operator first reads a quoted literal as its other operand's type.
static uint32_t merit_of_same_types(const Request *request, Declared declared, uint32_t position) {
    Type type = request->types.items[position];
    if (is_unknown(type) && request->types.count == 2 && is_operator(request->name))
        type = request->types.items[1 - position];
    return is_exactly(declared, type);
}

static uint32_t merit_of_preferred_type(const Request *request, Declared declared,
                                        uint32_t position) {
    Type type = request->types.items[position];
    if (is_unknown(type)) return 0;
    return is_exactly(declared, type) || declared == DOUBLE || declared == TIMESTAMPTZ ||
           declared == INTERVAL || declared == TEXT;
}

static uint32_t merit_of_text(const Request *request, Declared declared, uint32_t position) {
    return is_unknown(request->types.items[position]) && declared == TEXT;
}

static uint32_t merit_for_unknown(const Request *request, Declared declared, uint32_t position) {
    return is_unknown(request->types.items[position]) &&
           (declared == DOUBLE || declared == TIMESTAMPTZ);
}

static void keep_best(const Request *request, Merit *merit, Overloads *overloads) {
    uint32_t best = 0, kept = 0;
    for (uint32_t i = 0; i < overloads->count; i++) {
        const Function *function = overloads->items[i];
        uint32_t score = 0;
        for (uint32_t j = 0; j < request->types.count; j++)
            score += merit(request, parameter_at(function, j), j);
        if (score > best) best = score, kept = 0;
        if (score == best) overloads->items[kept++] = function;
    }
    overloads->count = kept;
}

static TypeName plain_type_name(Type type) {
    Type element = type.kind == TYPE_ARRAY ? type_element(type) : type;
    element.length = 0;
    if (element.kind == TYPE_NUMERIC) element = type_bare_numeric();
    return type_name(type.kind == TYPE_ARRAY ? type_array_of(element) : element);
}

static void print_request(Buffer *buffer, const Request *request) {
    TypeList types = request->types;
    if (is_operator(request->name) && types.count > 0 && types.count <= 2) {
        if (types.count == 2) buffer_format(buffer, "%s ", plain_type_name(types.items[0]).text);
        buffer_format(buffer, "%s %s", request->name,
                      plain_type_name(types.items[types.count - 1]).text);
        return;
    }
    buffer_format(buffer, "%s(", request->name);
    for (uint32_t i = 0; i < types.count; i++)
        buffer_format(buffer, "%s%s", i > 0 ? ", " : "", plain_type_name(types.items[i]).text);
    buffer_append_byte(buffer, ')');
}

static Status refuse(Arena *arena, const Request *request, bool has_many) {
    Error *error = arena_error(arena);
    Buffer buffer = {.context = arena->context};
    Text call;
    if (registry_is_unsupported(request->name))
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s %s is not supported",
                         is_operator(request->name) ? "operator" : "function", request->name);
    print_request(&buffer, request);
    TRY(buffer_finish(&buffer, arena, &call));
    const char *state = has_many ? SQLSTATE_AMBIGUOUS_FUNCTION : SQLSTATE_UNDEFINED_FUNCTION;
    const char *fault = has_many ? "is not unique" : "does not exist";
    if (is_operator(request->name))
        error_describe(error, 0, state, "operator %s: %s", fault, call.data);
    else
        error_describe(error, 0, state, "function %s %s", call.data, fault);

    FunctionKind kind;
    if (function_kind_of(request->name, &kind))
        return error_hint(error, "You might need to add explicit type casts.");
    const char *nearest = is_operator(request->name) ? NULL : registry_nearest_name(request->name);
    return nearest ? error_hint(error, "Perhaps you meant \"%s\".", nearest) : STATUS_FAILED;
}

// A literal takes only the digits that it has, so that arithmetic on it stays narrow.
static Type numeric_argument_type(const Request *request, uint32_t position) {
    Type type = request->types.items[position];
    const Value *constant = request->constants ? request->constants[position] : NULL;
    if (constant && constant->is_null) constant = NULL;
    if (constant && type_is_integer(type))
        return type_numeric(numeric_count_digits(numeric_load(type, constant)), 0);
    if (!is_unknown(type)) return numeric_type_holding(type);
    return constant && numeric_type_of_text(value_text(constant), &type) ? type
                                                                         : type_bare_numeric();
}

static Type argument_type(const Request *request, Declared declared, uint32_t position,
                          Type common) {
    Type type = request->types.items[position];
    switch (declared) {
    case NUMERIC: return numeric_argument_type(request, position);
    case ANY:
    case ANY_SCALAR: return is_unknown(type) ? type_of(TYPE_TEXT) : type;
    case COMMON:
    case ELEMENT: return common;
    case ARRAY:
        return type_is_vector(type) && common.kind == TYPE_SMALLINT ? type : type_array_of(common);
    default: return is_exactly(declared, type) ? type : declared_type(declared);
    }
}

static Type result_type(const Resolution *resolution, uint32_t count, Type common) {
    const Function *function = resolution->function;
    if (function->result == ARRAY) return type_array_of(common);
    if (function->result >= COMMON) return common;
    for (uint32_t i = 0; i < count; i++) {
        bool is_inherited = function->result == NUMERIC || function->result == ANY;
        if (is_inherited && parameter_at(function, i) == function->result)
            return resolution->argument_types[i];
    }
    return declared_type(function->result);
}

// A quoted literal among the common type's values must not be cut or rounded to fit it.
static Type widen_for_unknowns(const Request *request, const Function *function, Type common) {
    for (uint32_t i = 0; i < request->types.count; i++) {
        if (parameter_at(function, i) < COMMON || !is_unknown(request->types.items[i])) continue;
        if (request->constants && request->constants[i] && request->constants[i]->is_null) continue;
        common.length = 0;
        if (common.kind == TYPE_NUMERIC)
            cast_common_type(common, numeric_argument_type(request, i), &common);
    }
    return common;
}

// A refinement sees the constants that have their parameters' types, or only need widening.
static Status refine(Arena *arena, const Request *request, Resolution *resolution) {
    const Value **constants;
    Value *values;
    TRY(ARENA_NEW(arena, constants, request->types.count));
    TRY(ARENA_NEW(arena, values, request->types.count));
    for (uint32_t i = 0; request->constants && i < request->types.count; i++) {
        Type given = request->types.items[i], wanted = resolution->argument_types[i];
        const Value *constant = request->constants[i];
        if (!constant || constant->is_null) continue;
        if (type_same_representation(given, wanted) ||
            (is_unknown(given) && type_is_text(wanted))) {
            constants[i] = constant;
        } else if (type_is_integer(given) &&
                   (type_is_integer(wanted) || wanted.kind == TYPE_NUMERIC)) {
            values[i] = value_from_integer(wanted, numeric_load(given, constant));
            constants[i] = &values[i];
        }
    }
    return resolution->function->refine(arena, request->types.count, constants, resolution);
}

static Status settle_types(Arena *arena, const Request *request, Resolution *resolution) {
    const Function *function = resolution->function;
    uint32_t count = request->types.count;
    Type common;
    find_common_type(function, request->types, &common);
    common = widen_for_unknowns(request, function, common);
    TRY(ARENA_NEW(arena, resolution->argument_types, count));
    for (uint32_t i = 0; i < count; i++)
        resolution->argument_types[i] =
            argument_type(request, parameter_at(function, i), i, common);
    resolution->result_type = result_type(resolution, count, common);
    if (function->refine) TRY(refine(arena, request, resolution));
    if (function->kind != FUNCTION_SET || resolution->column_types.count > 0) return STATUS_OK;
    TRY(LIST_APPEND(arena, &resolution->column_types, resolution->result_type));
    return LIST_APPEND(arena, &resolution->column_names, function->name);
}

static void keep_applicable(TypeList arguments, Overloads *overloads) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < overloads->count; i++) {
        if (takes_arguments(overloads->items[i], arguments))
            overloads->items[kept++] = overloads->items[i];
    }
    overloads->count = kept;
}

// No type is known, or a literal could be a count of days as well as an interval.
static bool is_ambiguous(TypeList arguments, const Overloads *overloads) {
    bool has_known_type = arguments.count == 0;
    for (uint32_t i = 0; i < arguments.count; i++) {
        has_known_type |= !is_unknown(arguments.items[i]);
        if (is_unknown(arguments.items[i]) && parameter_at(overloads->items[0], i) == INTERVAL &&
            parameter_at(overloads->items[1], i) == INTEGER)
            return true;
    }
    return !has_known_type;
}

Status function_resolve(Arena *arena, const char *name, TypeList arguments,
                        const Value *const *constants, Resolution *resolution) {
    static Merit *const merits[] = {merit_of_same_types, merit_of_preferred_type, merit_of_text,
                                    merit_for_unknown};
    Request request = {name, arguments, constants};
    Overloads overloads;
    registry_find(name, &overloads);
    keep_applicable(arguments, &overloads);
    if (overloads.count == 0) return refuse(arena, &request, false);
    for (size_t i = 0; i < COUNT_OF(merits) && overloads.count > 1; i++)
        keep_best(&request, merits[i], &overloads);

    // Otherwise the first wins, as the tables list narrower types first.
    if (overloads.count > 1 && is_ambiguous(arguments, &overloads))
        return refuse(arena, &request, true);
    *resolution = (Resolution){.function = overloads.items[0]};
    return settle_types(arena, &request, resolution);
}
