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
} Call;

// An aggregate's state starts as zero bytes, is 8-byte aligned, and may be moved by copying.
// Rows with a NULL argument are the kernel's to skip. DISTINCT, ORDER BY and FILTER are the
// caller's work. What a state points to lives in `heap`, which outlasts the state.
typedef struct {
    uint32_t state_size;
    bool uses_heap;
    bool is_order_sensitive; // Like array_agg.
    bool ignores_duplicates; // Like min.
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

typedef struct Function {
    const char *name;
    FunctionKind kind;
    Volatility volatility;
    bool is_strict;        // A NULL argument gives NULL.
    bool is_infallible;    // No argument makes it raise an error.
    bool needs_one_thread; // It calls up into the connection.
    WindowKind window;
    const AggregateKernel *aggregate;
    SetKernel *set;
} Function;

typedef struct {
    const Function *function;
    Type *argument_types;  // What the caller must cast each argument to.
    Type result_type;      // Of a set function, its first column.
    TypeList column_types; // Of a set function.
    NameList column_names;
} Resolution;

// Picks an overload by PostgreSQL's rules. Arguments may be TYPE_UNKNOWN, and `constants` holds
// the value of each that is a literal, else NULL; it may itself be NULL. count(*) is "count" with
// no arguments. An ordered-set aggregate takes its direct arguments, then its ordered ones.
// Resolving again with `argument_types` gives the same answer.
Status function_resolve(Arena *arena, const char *name, TypeList arguments,
                        const Value *const *constants, Resolution *resolution);

// False if no function has this name. Overloads of a name are all of one kind.
bool function_kind_of(const char *name, FunctionKind *kind);

// Runs a scalar function. The result may be of any shape, and may borrow from the arguments.
Status function_call(const Function *function, const Call *call, Vector *result);
