// function/function.h: the registry of functions and operators, and how a call finds its kernel.
// Operators are functions named by their symbol: "+", "||", "~~" for LIKE. Comparisons, logic and
// conditionals are kinds of expression instead, because the optimizer reasons about them.
#pragma once

#include "data/vector.h"

typedef enum { FUNCTION_SCALAR, FUNCTION_AGGREGATE, FUNCTION_WINDOW, FUNCTION_SET } FunctionKind;

typedef enum {
    VOLATILITY_IMMUTABLE,
    VOLATILITY_STABLE, // Fixed within a statement: the clock, the time zone, settings.
    VOLATILITY_VOLATILE,
} Volatility;

// Any shape of vector can arrive here. Only aggregate and set kernels need to handle them all.
typedef struct {
    Arena *scratch;
    const Vector *arguments;
    uint32_t argument_count;
    uint32_t row_count;
    Type result_type;
    const void *prepared;     // From function_prepare. May be NULL.
    Buffer *buffer;           // Row kernels build their results here. Callers leave it NULL.
    const uint64_t *validity; // For a fast kernel: the rows with no NULL argument, or NULL for all.
} Call;

// An aggregate's state starts as zero bytes, is 8-byte aligned, and may be moved by copying.
// Rows with a NULL argument are the kernel's to skip. DISTINCT, ORDER BY and FILTER are the
// caller's work. What a state points to lives in `heap`, which outlasts the state.
typedef struct {
    uint32_t state_size;
    bool uses_heap;
    bool is_order_sensitive; // Like array_agg.
    bool ignores_duplicates; // Like min.
    // Whether it takes an ordered set of this type unsorted. Its calls then have the set's
    // Direction as `prepared`. May be NULL.
    bool (*orders_itself)(Type type);
    // Row i goes into the state at `states[i] + offset`.
    Status (*update)(const Call *call, char *const *states, size_t offset, Arena *heap);
    Status (*update_one)(const Call *call, char *state, Arena *heap);
    // Adds each source, which is unchanged and holds the later rows, to its target. The call has
    // the arguments' types, but no values.
    Status (*combine)(const Call *call, char *const *sources, char *const *targets, size_t offset,
                      Arena *heap);
    // Leaves the states usable. The result may borrow from them. The call is as for `combine`.
    Status (*finish)(const Call *call, char *const *states, size_t offset, Vector *result);
} AggregateKernel;

// The window operator computes these itself, since they depend on positions and not on types.
typedef enum {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
} WindowKind;

// Where a set-returning function has got to. Zero at the start of a call.
typedef struct {
    Row row;
    uint64_t position;
    Value state;
} SetCursor;

// Yields up to BATCH_ROWS more rows, in order, and for each the argument row that it came from.
// A batch of no rows is the end.
typedef Status SetKernel(const Call *call, SetCursor *cursor, Batch *output, Row **source_rows);

typedef struct {
    const struct Function *function;
    Type *argument_types;  // What the caller must cast each argument to.
    Type result_type;      // Of a set function, its first column.
    TypeList column_types; // Of a set function.
    NameList column_names;
} Resolution;

// Defines a scalar function, for one row. The result starts as zero, and may borrow.
typedef Status RowKernel(const Call *call, const Value *arguments, Value *result);
// A strict function's short cut over flat and constant vectors, whose NULL slots it computes too.
// It returns false when a row needs care, and the row kernel then does the batch.
typedef bool FastKernel(const Call *call, void *results);

enum { MAX_DECLARED_PARAMETERS = 7 };

typedef struct Function {
    const char *name;
    uint8_t result, parameters[MAX_DECLARED_PARAMETERS]; // See Declared in function/kernel.h.
    uint8_t optional_count;                              // Of the last parameters.
    bool is_variadic;                                    // The last parameter repeats.
    FunctionKind kind;
    Volatility volatility;
    bool is_strict;        // A NULL argument gives NULL.
    bool is_infallible;    // No argument makes it raise an error.
    bool needs_one_thread; // It calls up into the connection.
    bool reads_session;    // It depends on more than its arguments and the time zone.
    bool prints_arguments; // So it is only stable if one of them is a timestamptz.
    uint8_t prepared_mask; // A bit for each argument that `prepare` reads.
    WindowKind window;
    // Settles what the declared types leave open, such as a numeric's scale.
    Status (*refine)(Arena *, uint32_t count, const Value *const *constants, Resolution *);
    // Makes what rows with the same arguments share, such as a compiled pattern.
    Status (*prepare)(const Call *call, const Value *arguments, const void **prepared);
    RowKernel *row;
    FastKernel *const *fast; // By CpuLevel.
    const AggregateKernel *aggregate;
    SetKernel *set;
} Function;

// Picks an overload by PostgreSQL's rules. Arguments may be TYPE_UNKNOWN, and `constants` holds
// the value of each that is a literal, else NULL; it may itself be NULL. count(*) is "count" with
// no arguments. An ordered-set aggregate takes its direct arguments, then its ordered ones.
// Resolving again with `argument_types` gives the same answer.
Status function_resolve(Arena *arena, const char *name, TypeList arguments,
                        const Value *const *constants, Resolution *resolution);

// False if no function has this name. Overloads of a name are all of one kind.
bool function_kind_of(const char *name, FunctionKind *kind);

// Lists every overload, in no particular order. NULL past the last.
const Function *function_list(size_t position);
void function_print_signature(Buffer *buffer, const Function *function);

// Fills in `call->prepared` ahead of time, in `call->scratch`, if the arguments that it needs are
// constant vectors. The other arguments need only their types. Threads may share the result.
Status function_prepare(const Function *function, Call *call);

// Runs a scalar function. The result may be of any shape, and may borrow from the arguments.
Status function_call(const Function *function, const Call *call, Vector *result);

// Whether the error is about one row's values, and not about the statement or the machine.
static inline bool error_is_of_row(const Error *error) {
    return error_is(error, "22") || error_is(error, "21") || error_is(error, "0A");
}
