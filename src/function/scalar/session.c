// Functions of the session: its clock, settings, sequences and random numbers.
#include <math.h>
#include <sys/random.h>
#include <time.h>

#include "base/random.h"
#include "function/registry.h"
#include "function/scalar/datetime.h"

static Session *session_of(const Call *call) { return call->scratch->context->session; }

static Status return_time(const Call *call, const Value *arguments, int64_t time, Value *result) {
    Type type = call->result_type;
    if (call->argument_count > 0) type.length = (uint32_t)MAX(MIN(arguments->int32, 6), 0) + 1;
    if (type.kind != TYPE_TIMESTAMPTZ)
        TRY(time_zone_to_local(call_error(call), context_time_zone(call->scratch->context), time,
                               &time));
    if (type.kind == TYPE_DATE) return return_date(call, result, timestamp_date(time));
    result->int64 = microseconds_round(type, type.kind == TYPE_TIME ? timestamp_time(time) : time);
    return STATUS_OK;
}

static Status transaction_time(const Call *call, const Value *arguments, Value *result) {
    return return_time(
        call, arguments,
        session_of(call) ? session_of(call)->transaction_time : clock_unix_microseconds(), result);
}

static Status statement_time(const Call *call, const Value *arguments, Value *result) {
    return return_time(
        call, arguments,
        session_of(call) ? session_of(call)->statement_time : clock_unix_microseconds(), result);
}

static Status clock_time(const Call *call, const Value *arguments, Value *result) {
    return return_time(call, arguments, clock_unix_microseconds(), result);
}

static Status sleep_for(const Call *call, const Value *arguments, Value *result) {
    enum { NAP_MICROSECONDS = 5000 };
    double end = (double)clock_monotonic_microseconds() + arguments->float64 * 1e6, left;
    while ((left = end - (double)clock_monotonic_microseconds()) > 0) {
        TRY(context_check_interrupt(call->scratch->context));
        nanosleep(&(struct timespec){.tv_nsec = (long)(MIN(left, NAP_MICROSECONDS) * 1000)}, NULL);
    }
    return STATUS_OK;
}

static Status find_calls(const Call *call, const SessionCalls **calls) {
    *calls = session_of(call) ? session_of(call)->calls : NULL;
    return *calls ? STATUS_OK
                  : call_fail(call, SQLSTATE_FEATURE_NOT_SUPPORTED,
                              "this function needs a connection");
}

static Status next_value(const Call *call, const Value *arguments, Value *result) {
    const SessionCalls *calls;
    TRY(find_calls(call, &calls));
    return calls->sequence_next(call->scratch->context, arguments->int64, &result->int64);
}

static Status current_value(const Call *call, const Value *arguments, Value *result) {
    const SessionCalls *calls;
    TRY(find_calls(call, &calls));
    return calls->sequence_current(call->scratch->context, arguments->int64, &result->int64);
}

static Status set_value(const Call *call, const Value *arguments, Value *result) {
    const SessionCalls *calls;
    TRY(find_calls(call, &calls));
    *result = arguments[1];
    return calls->sequence_set(call->scratch->context, arguments->int64, result->int64,
                               call->argument_count < 3 || arguments[2].boolean);
}

static Status current_setting(const Call *call, const Value *arguments, Value *result) {
    const SessionCalls *calls;
    const char *name, *value;
    TRY(find_calls(call, &calls));
    TRY(value_terminate(call, arguments, &name));
    TRY(calls->read_setting(call->scratch, name, &value));
    if (value) {
        return_borrowed(result, text_of(value));
        return string_keep(call->scratch, &result->string);
    }
    if (call->argument_count == 2 && arguments[1].boolean) return return_null(result);
    return call_fail(call, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"",
                     name);
}

static Status change_setting(const Call *call, const Value *arguments, Value *result) {
    const SessionCalls *calls;
    const char *name, *value;
    TRY(find_calls(call, &calls));
    TRY(value_terminate(call, arguments, &name));
    TRY(value_terminate(call, &arguments[1], &value));
    TRY(calls->write_setting(call->scratch->context, name, value, arguments[2].boolean));
    return current_setting(call, arguments, result);
}

// Each draw takes its own place in the session's stream, so threads never repeat each other.
static Random next_generator(const Call *call, uint64_t draws) {
    Random step = {0};
    random_next(&step);
    if (!session_of(call)) return (Random){(uint64_t)clock_unix_microseconds()};
    return (Random){atomic_fetch_add_explicit(&session_of(call)->random_state, step.state * draws,
                                              memory_order_relaxed)};
}

static bool draw_fractions(const Call *call, size_t count, double *results) {
    Random generator = next_generator(call, count);
    for (size_t row = 0; row < count; row++) results[row] = random_fraction(&generator);
    return true;
}
PORTABLE_KERNEL(random_quickly, draw_fractions(call, call->row_count, results));

static Status random_double(const Call *call, const Value *arguments, Value *result) {
    draw_fractions(call, 1, &result->float64);
    return STATUS_OK;
}

static Status random_between(const Call *call, const Value *arguments, Value *result) {
    Int128 low = call_integer(call, arguments, 0),
           count = call_integer(call, arguments, 1) - low + 1;
    if (count <= 0)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "lower bound must be less than or equal to upper bound");
    Random generator = next_generator(call, 1);
    return return_integer(call, result,
                          low + (Int128)((random_next(&generator) * (UInt128)count) >> 64));
}

static Status random_normal(const Call *call, const Value *arguments, Value *result) {
    double fractions[2];
    draw_fractions(call, 2, fractions);
    double standard = sqrt(-2 * log(1 - fractions[0])) * cos(2 * M_PI * fractions[1]);
    double mean = call->argument_count > 0 ? arguments[0].float64 : 0;
    return return_double(result,
                         mean + standard * (call->argument_count > 1 ? arguments[1].float64 : 1));
}

static Status set_seed(const Call *call, const Value *arguments, Value *result) {
    if (!(fabs(arguments->float64) <= 1))
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "setseed parameter %g is out of allowed range [-1,1]", arguments->float64);
    if (session_of(call)) session_of(call)->random_state = (uint64_t)arguments->int64;
    return STATUS_OK;
}

// Identifiers must not be guessable, so they come from the system and not from the session's seed.
static Status make_uuid(const Call *call, uint8_t version, Value *result) {
    uint8_t bytes[sizeof(Int128)];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return call_fail(call, SQLSTATE_IO_ERROR, "could not get random bytes from the system");
    if (version == 7) {
        uint64_t time = (uint64_t)clock_unix_microseconds();
        uint64_t stamp = __builtin_bswap64(time / 1000 << 16 | time % 1000 * 4096 / 1000);
        memcpy(bytes, &stamp, sizeof stamp);
    }
    bytes[6] = (uint8_t)(version << 4 | (bytes[6] & 0x0F));
    bytes[8] = 0x80 | (bytes[8] & 0x3F);
    result->int128 = uuid_from_bytes(bytes);
    return STATUS_OK;
}
static Status random_uuid(const Call *call, const Value *arguments, Value *result) {
    return make_uuid(call, 4, result);
}
static Status timed_uuid(const Call *call, const Value *arguments, Value *result) {
    return make_uuid(call, 7, result);
}

#define CLOCK(kernel) TOTAL(kernel), STABLE, .reads_session = true
#define VOLATILE .volatility = VOLATILITY_VOLATILE, .reads_session = true
#define CONNECTED(kernel) STRICT(kernel), VOLATILE, .needs_one_thread = true

static const Function functions[] = {
    {"now", TIMESTAMPTZ, {}, CLOCK(transaction_time)},
    {"transaction_timestamp", TIMESTAMPTZ, {}, CLOCK(transaction_time)},
    {"current_timestamp", TIMESTAMPTZ, {INTEGER}, 1, CLOCK(transaction_time)},
    {"localtimestamp", TIMESTAMP, {INTEGER}, 1, CLOCK(transaction_time)},
    {"localtime", TIME, {INTEGER}, 1, CLOCK(transaction_time)},
    {"current_date", DATE, {}, CLOCK(transaction_time)},
    {"statement_timestamp", TIMESTAMPTZ, {}, CLOCK(statement_time)},
    {"clock_timestamp", TIMESTAMPTZ, {}, TOTAL(clock_time), VOLATILE},
    {"pg_sleep", TEXT, {DOUBLE}, STRICT(sleep_for), VOLATILE},
    {"nextval", BIGINT, {REGCLASS}, CONNECTED(next_value)},
    {"currval", BIGINT, {REGCLASS}, CONNECTED(current_value)},
    {"setval", BIGINT, {REGCLASS, BIGINT, BOOLEAN}, 1, CONNECTED(set_value)},
    {"current_setting",
     TEXT,
     {TEXT, BOOLEAN},
     1,
     STRICT(current_setting),
     STABLE,
     .reads_session = true,
     .needs_one_thread = true},
    {"set_config", TEXT, {TEXT, TEXT, BOOLEAN}, CONNECTED(change_setting)},
    {"random", DOUBLE, {}, TOTAL(random_double), .fast = random_quickly, VOLATILE},
    {"random", INTEGER, {INTEGER, INTEGER}, STRICT(random_between), VOLATILE},
    {"random", BIGINT, {BIGINT, BIGINT}, STRICT(random_between), VOLATILE},
    {"random_normal", DOUBLE, {DOUBLE, DOUBLE}, 2, TOTAL(random_normal), VOLATILE},
    {"setseed", TEXT, {DOUBLE}, STRICT(set_seed), VOLATILE},
    {"gen_random_uuid", UUID, {}, STRICT(random_uuid), VOLATILE},
    {"uuidv4", UUID, {}, STRICT(random_uuid), VOLATILE},
    {"uuidv7", UUID, {}, STRICT(timed_uuid), VOLATILE},
};
FUNCTION_TABLE(session_functions, functions);
