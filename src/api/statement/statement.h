// statement/statement.h: a prepared statement, and the table that gives each kind its behavior.
// A statement has three lifetimes, with an arena each: its syntax lasts until it is finalized, what
// was compiled until that goes stale, and what a run made until the run ends.
#pragma once

#include "api/row_store.h"
#include "api/session/block.h"
#include "api/task.h"

typedef struct {
    const char *tag;
    Access access;
    // Describes the result, and may change the tag and the access. It reads the catalog, and
    // changes nothing. NULL if there is nothing to do.
    Status (*compile)(FreshetStatement *statement);
    // Does the work. To return rows, it sets the run's `next`.
    Status (*run)(FreshetStatement *statement);
    bool ends_failure; // It may run in a failed transaction.
} Command;

// No rows is the end, unless the run `is_waiting`.
typedef Status RowSource(FreshetStatement *statement, Batch *batch);

// A table, and the row counts between which the plan stays in use.
typedef struct {
    const Table *table;
    uint64_t fewest_rows, most_rows;
} SizeRange;

typedef struct {
    const Catalog *catalog; // Held. NULL until it is compiled.
    uint64_t settings_stamp;
    bool is_single_use; // It has looked at things that have no stamp, such as files.
    FreshetStatementKind kind;
    NameList names;
    TypeList types;
    FreshetColumn *columns;
    bool hides_columns; // They are those of a file, and not of a result.
    bool is_subscription;
    bool counts_results; // The tag has the rows returned, and not the rows written.

    // Of anything that runs a query. It is optimized when it first runs.
    BindEnvironment environment;
    BoundStatement bound;
    Executable *executable;
    LIST(SizeRange) sizes;
    // Of an EXECUTE, whose arguments take the place of the parameters.
    bool has_arguments;
    ExpressionList arguments;
    TypeList argument_types;
    const void *detail; // The command's own.
} Compiled;

typedef struct {
    RowSource *next;
    void *state; // The command's own.
    struct CopyOutput *copy;
    bool is_waiting;              // A subscription has no rows yet, which is not its end.
    int64_t timeout_microseconds; // Of a subscription: the longest wait. Negative for no limit.
    int64_t wait_microseconds;    // Until its clock is next due. Negative for none.
    RowStore rows;
    uint32_t next_stored;
    VersionPin pin;
    bool is_pinned;
    int64_t transaction_time, statement_time, deadline;
    Batch batch;
    Row row, row_span; // The rows that the last step moved over.
} Run;

typedef struct {
    Buffer bytes; // Of a long string.
    bool is_set;
} ParameterRoom;

typedef struct {
    TypeList types;
    FreshetColumn *descriptions;
    Value *values;
    ParameterRoom *rooms;
    uint32_t unset_count;
} Parameters;

typedef enum {
    STATEMENT_IDLE,
    STATEMENT_RUNNING,
    STATEMENT_BROKEN, // Its next step reports `pending_error`.
} StatementState;

struct FreshetStatement {
    FreshetConnection *connection;
    FreshetStatement *previous, *next;
    const Command *command;
    const SyntaxStatement *syntax; // NULL for an appender.
    StatementState state;
    bool polls; // A subscription returns in place of waiting.
    Access access;
    Arena syntax_arena, plan_arena, run_arena;
    Arena row_arena; // Holds what was converted for the caller since the last step.
    Parameters parameters;
    Compiled compiled;
    Run run;
    struct Appender *appender;
    struct ShapeSlot *shape; // If set, its parameters stand for the literals that were written.
    FreshetReader *reader;
    void *reader_user;

    // The outcome of the last run.
    const char *tag;
    bool tag_has_count;
    uint64_t row_count;   // For the tag.
    int64_t changed_rows; // -1 unless it wrote rows.
    char tag_text[48];
    Error *pending_error; // NULL means that a rollback ended it.
};

static inline Task statement_compiling(FreshetStatement *statement) {
    return (Task){statement->connection, &statement->plan_arena};
}
static inline Task statement_running(FreshetStatement *statement) {
    return (Task){statement->connection, &statement->run_arena};
}

// prepare.c.
Status statement_create(FreshetConnection *connection, FreshetStatement **statement);
// Compiles a new statement in a transaction of its own, if none is open.
Status statement_prepare(FreshetStatement *statement);
Status statement_compile(FreshetStatement *statement); // Again, within a statement's run.
// Parses and prepares the next statement of the text, or gives NULL.
Status statement_from_text(FreshetConnection *connection, Text sql, size_t *offset,
                           TypeList parameter_types, FreshetStatement **statement);
// Settles the parameters' types, the first time that it is called.
Status statement_set_parameters(FreshetStatement *statement, TypeList types);
Status statement_returns_text(FreshetStatement *statement, NameList names); // While compiling.
Status statement_describe_columns(FreshetStatement *statement); // From its names and types.

// step.c.
bool statement_is_stale(const FreshetStatement *statement); // Against the current catalog.
Status statement_start(FreshetStatement *statement);        // Leaves the first batch in the run.
Status statement_fetch(FreshetStatement *statement);        // Leaves the next.
// Makes `run.rows` the result, and empty.
RowStore *statement_store_rows(FreshetStatement *statement);
void statement_pin(FreshetStatement *statement, Version version); // Until the run ends.
void statement_break(FreshetStatement *statement); // With the connection's present error.
// Ends the running statements that can see a version after this one.
void statements_end_after(FreshetConnection *connection, Version version);

// The shorter of a wait (negative for no limit) and the time to a monotonic deadline (zero for
// none).
static inline int64_t wait_until(int64_t wait, int64_t deadline) {
    if (deadline == 0) return wait;
    int64_t left = deadline - clock_monotonic_microseconds();
    return wait >= 0 && wait < left ? wait : MAX(left, 0);
}

// parameters.c. The value is of the parameter's type.
Status parameter_parse(Arena *arena, Type type, Text text, Value *value);
Status parameter_store(FreshetStatement *statement, uint32_t index, Value value);
void parameters_release(FreshetStatement *statement); // It then has none.
Status parameters_check(FreshetStatement *statement);

// values.c: between vectors and the forms that freshet.h gives each type.
Status vector_to_public(Arena *arena, const Vector *flat, uint32_t count, FreshetVector *vector);
// Takes `count` rows from `offset`, which is a multiple of 64. The result may borrow from them.
Status vector_from_public(Arena *arena, Type type, const FreshetVector *source, size_t offset,
                          uint32_t count, Vector *vector);
Status check_given_text(Error *error, Text text); // Its size, and that it is UTF-8.

// shape.c. Gives a statement for the start of the text, and how much text that is, or else NULL.
FreshetStatement *shape_borrow(FreshetConnection *connection, Text sql, size_t *size);
void shape_place_error(const FreshetStatement *statement); // Moves it into the written text.
void shape_return(FreshetStatement *statement);
Status shape_abandon(FreshetStatement *statement); // It is then the statement that was written.
void shapes_forget(FreshetConnection *connection);

// appender.c.
void appender_clear(struct Appender *appender);
