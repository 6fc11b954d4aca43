// The conversions. Each is a row kernel, and runs as a function of one argument.
#include "function/cast.h"

#include <float.h>
#include <math.h>

#include "data/array.h"
#include "data/floating.h"
#include "data/interval.h"
#include "data/json.h"
#include "data/numeric.h"
#include "data/time_zone.h"
#include "function/cast_kernels.h"
#include "function/kernel.h"

// A cast's context travels as what was prepared for the call.
static const CastContext contexts[] = {CAST_IMPLICIT, CAST_ASSIGNMENT, CAST_EXPLICIT};
static bool is_explicit(const Call *call) { return call->prepared == &contexts[CAST_EXPLICIT]; }

static RowKernel convert;

// Converts a part of the call's argument, or a step on the way to its result.
static Status convert_part(const Call *call, Type from, const Value *value, Type to,
                           Value *result) {
    Call part = *call;
    Value source = *value;
    part.arguments = &(Vector){.type = from};
    part.result_type = to;
    *result = (Value){.int128 = 0};
    return source.is_null ? return_null(result) : convert(&part, &source, result);
}

static Status convert_exact(const Call *call, Type from, Int128 number, Value *result) {
    Type to = call->result_type;
    if (type_is_floating(to)) {
        double nearest = from.scale == 0 ? (double)number : numeric_to_double(number, from.scale);
        return return_floating(call, result, nearest, false, true);
    }
    bool must_be_exact = numeric_is_bare(to) && !((from.flags | to.flags) & TYPE_FLAG_ROUNDED);
    if (must_be_exact && from.scale > to.scale &&
        number % powers_of_ten[from.scale - to.scale] != 0)
        return numeric_would_round(call_error(call), to);
    if (!numeric_rescale(number, from.scale, to.scale, &number))
        return number_out_of_range(call_error(call), to);
    return return_integer(call, result, number);
}

static Status convert_floating(const Call *call, Type from, const Value *value, Value *result) {
    Type to = call->result_type;
    double number = from.kind == TYPE_REAL ? value->float32 : value->float64;
    if (type_is_floating(to))
        return return_floating(call, result, number, isinf(number), number == 0);
    if (type_is_integer(to)) {
        if (!(fabs(number) < 0x1p100)) return number_out_of_range(call_error(call), to);
        return return_integer(call, result, (Int128)rint(number));
    }
    if (!isfinite(number)) {
        return call_fail(call, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "type numeric cannot hold NaN or infinity; double precision can");
    }
    if (number == 0) return STATUS_OK;
    // Only the digits that the floating type vouches for count.
    DecimalDigits decimal =
        double_round_to_digits(fabs(number), from.kind == TYPE_REAL ? FLT_DIG : DBL_DIG);
    Int128 scaled;
    if (!numeric_rescale(decimal.digits, -decimal.exponent, to.scale, &scaled))
        return numeric_overflow(call_error(call), to);
    return return_integer(call, result, number < 0 ? -scaled : scaled);
}

static Status convert_moment(const Call *call, Type from, const Value *value, Value *result) {
    Error *error = call_error(call);
    Type to = call->result_type;
    const TimeZone *zone = context_time_zone(call->scratch->context);
    int64_t time = value->int64;
    if (from.kind == TYPE_DATE) TRY(timestamp_from_date(error, value->int32, &time));
    if (from.kind == TYPE_TIMESTAMPTZ && to.kind != from.kind)
        TRY(time_zone_to_local(error, zone, time, &time));
    if (to.kind == TYPE_TIMESTAMPTZ && to.kind != from.kind)
        TRY(time_zone_to_utc(error, zone, time, &time));
    if (to.kind == TYPE_DATE) {
        result->int32 = timestamp_is_finite(time) ? timestamp_date(time)
                        : time < 0                ? INT32_MIN
                                                  : INT32_MAX;
        return STATUS_OK;
    }
    result->int64 = time;
    if (!timestamp_is_finite(time)) return to.kind == TYPE_TIME ? return_null(result) : STATUS_OK;
    result->int64 = microseconds_round(to, to.kind == TYPE_TIME ? timestamp_time(time) : time);
    return STATUS_OK;
}

static Status convert_duration(const Call *call, Type from, const Value *value, Value *result) {
    Type to = call->result_type;
    if (to.kind == TYPE_INTERVAL) {
        result->interval =
            interval_fit(to, from.kind == TYPE_TIME ? (Interval){value->int64} : value->interval);
    } else {
        int64_t time =
            from.kind == TYPE_TIME ? value->int64 : timestamp_time(value->interval.microseconds);
        result->int64 = microseconds_round(to, time);
    }
    return STATUS_OK;
}

static Status convert_array(const Call *call, Type from, const Value *value, Value *result) {
    Type element = type_element(call->result_type);
    ValueList items = {0};
    TRY(array_append_items(call->scratch, from, &value->string, &items));
    LIST_EACH (item, items) TRY(convert_part(call, type_element(from), item, element, item));
    return array_make(call->scratch, element, items, &result->string);
}

static Status convert_jsonb_scalar(const Call *call, Text json, Value *result) {
    Type to = call->result_type, exact;
    JsonKind kind = json_kind(json);
    if (kind == JSON_NULL) return return_null(result);
    if (kind != (to.kind == TYPE_BOOLEAN ? JSON_BOOLEAN : JSON_NUMBER)) {
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot cast jsonb %s to type %s",
                         json_kind_name(kind), type_name(to).text);
    }
    if (!type_is_integer(to)) return text_form_parse(call->scratch, to, json, result);
    Int128 number;
    if (!numeric_type_of_text(json, &exact)) return number_out_of_range(call_error(call), to);
    TRY(numeric_parse(call_error(call), exact, json, true, &number));
    return convert_exact(call, exact, number, result);
}

// Integers and bytea convert by big-endian two's complement.
static Status convert_bytes(const Call *call, Type from, const Value *value, Value *result) {
    bool is_read = from.kind == TYPE_BYTEA;
    size_t size = is_read ? value->string.size : type_width(from);
    if (is_read && size > type_width(call->result_type))
        return number_out_of_range(call_error(call), call->result_type);
    const char *source = is_read ? string_data(&value->string) : (const char *)value;
    char reversed[sizeof(String)] = {0};
    for (size_t i = 0; i < size; i++) reversed[i] = source[size - 1 - i];
    if (!is_read) return return_borrowed(result, (Text){reversed, size});
    copy_bytes(result, reversed, size);
    return STATUS_OK;
}

static Status convert_to_text(const Call *call, Type from, const Value *value, Value *result) {
    Value text = *value;
    if (from.kind == TYPE_BOOLEAN) {
        return_borrowed(&text, text_of(value->boolean ? "true" : "false"));
    } else if (!type_is_text(from) && from.kind != TYPE_UNKNOWN) {
        text_form_print(call->buffer, from, value);
        TRY(return_buffer(call, &text));
    }
    return text_fit(call_error(call), call->result_type, value_text(&text), is_explicit(call),
                    &result->string);
}

static Status convert(const Call *call, const Value *value, Value *result) {
    Type from = call_type(call, 0), to = call->result_type;
    if (type_equal(from, to)) return return_first_argument(call, value, result);
    if (type_is_text(to)) return convert_to_text(call, from, value, result);
    if (from.kind == TYPE_BYTEA || (to.kind == TYPE_BYTEA && type_is_integer(from)))
        return convert_bytes(call, from, value, result);
    switch (from.kind) {
    case TYPE_BOOLEAN: return return_integer(call, result, value->boolean);
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
    case TYPE_NUMERIC:
        if (to.kind == TYPE_BOOLEAN) return return_boolean(result, value->int32 != 0);
        return convert_exact(call, from, numeric_load(from, value), result);
    case TYPE_REAL:
    case TYPE_DOUBLE: return convert_floating(call, from, value, result);
    case TYPE_DATE ... TYPE_TIMESTAMPTZ: return convert_moment(call, from, value, result);
    case TYPE_TIME:
    case TYPE_INTERVAL: return convert_duration(call, from, value, result);
    case TYPE_ARRAY: return convert_array(call, from, value, result);
    case TYPE_JSONB:
        if (to.kind != TYPE_JSON) return convert_jsonb_scalar(call, value_text(value), result);
        return return_first_argument(call, value, result);
    default: break;
    }
    bool needs_fitting = to.kind == TYPE_ARRAY && type_is_text(type_element(to)) && to.length > 0;
    if (!needs_fitting) return text_form_parse(call->scratch, to, value_text(value), result);
    Type loose = type_array_of(type_of(TYPE_TEXT));
    TRY(text_form_parse(call->scratch, loose, value_text(value), result));
    return convert_part(call, loose, result, to, result);
}

static bool changes_nothing(Type from, Type to) {
    if (type_equal(from, to)) return true;
    if (!type_same_representation(from, to) || to.kind == TYPE_ARRAY) return false;
    if (to.kind == TYPE_NUMERIC) return from.precision <= to.precision;
    if (!type_is_text(to)) return to.length == 0;
    return (to.kind != TYPE_CHAR || from.kind == TYPE_CHAR) && type_alias(to) == ALIAS_NONE &&
           cast_is_infallible(from, to, CAST_ASSIGNMENT);
}

Status cast_vector(Arena *scratch, const Vector *source, uint32_t count, Type to,
                   CastContext context, Vector *result) {
    static const Function by_rows = {STRICT(convert)};

    if (changes_nothing(source->type, to)) {
        *result = *source;
        result->type = to;
        return STATUS_OK;
    }
    if (!cast_is_allowed(source->type, to, CAST_EXPLICIT))
        return cast_refuse(arena_error(scratch), source->type, to);
    Call call = {scratch, source, 1, count, to, .prepared = &contexts[context]};
    if (count == 1 || !cast_has_fast_form(source->type, to))
        return function_call(&by_rows, &call, result);
    return function_call(&(Function){STRICT(convert), .fast = cast_fast_forms}, &call, result);
}

Status cast_refuse(Error *error, Type from, Type to) {
    return error_set(error, SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s",
                     type_name(from).text, type_name(to).text);
}
