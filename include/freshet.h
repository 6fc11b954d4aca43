/* freshet.h: the C interface to Freshet, an embeddable SQL database whose materialized views are
 * always current. This header is the reference; docs/api.md is the tour.
 *
 *     FreshetDatabase *database;
 *     FreshetConnection *connection;
 *     FreshetStatement *statement;
 *     freshet_open("shop.db", NULL, &database, NULL);
 *     freshet_connect(database, &connection);
 *     freshet_prepare(connection, "SELECT name FROM items WHERE price > $1", &statement, NULL);
 *     freshet_bind_int64(statement, 1, 100);
 *     while (freshet_step(statement) == FRESHET_ROW) puts(freshet_column_text(statement, 0, NULL));
 *     freshet_finalize(statement);
 *     freshet_disconnect(connection);
 *     freshet_close(database, NULL);
 *
 * Threads. Any number of threads may share a database. A connection, with its statements, is used
 * by one thread at a time; the exceptions say so.
 *
 * Text is UTF-8. The library copies what it is given, and owns what it returns. It never prints,
 * exits or handles signals, and running out of memory is an error like any other.
 *
 * Compatibility. Later releases may add functions, enumerators, and fields at the end of the
 * structs that the library hands out. Nothing here changes its meaning.
 */
#ifndef FRESHET_H
#define FRESHET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FRESHET_API __attribute__((visibility("default")))

#define FRESHET_VERSION "0.1.0"
#define FRESHET_VERSION_NUMBER 100 /* Major * 10000 + minor * 100 + patch, for use in #if. */

/* The version of the library, which may be later than that of this header. */
FRESHET_API const char *freshet_version(void);

typedef struct FreshetDatabase FreshetDatabase;
typedef struct FreshetConnection FreshetConnection;
typedef struct FreshetStatement FreshetStatement;

/* ---- Results and errors ---------------------------------------------------------------------- */

typedef enum {
    FRESHET_OK = 0,
    FRESHET_ERROR = 1,   /* freshet_error says what went wrong. */
    FRESHET_ROW = 2,     /* A step has rows to read. */
    FRESHET_DONE = 3,    /* A step reached the end of the statement. */
    FRESHET_WAITING = 4, /* A subscription has no rows yet. See freshet_set_polling. */
} FreshetResult;

/* An error or a notice. No field is NULL: one that does not apply is empty. */
typedef struct {
    const char *sqlstate; /* Five characters, with PostgreSQL's meaning, such as "23505". */
    const char *message;
    const char *detail;
    const char *hint;
    /* One more than a byte offset into the text that was given to freshet_prepare or
     * freshet_execute. Zero if the error has no place there. */
    size_t position;
    const char *severity; /* "ERROR", or of a notice "WARNING" or "NOTICE". */
} FreshetError;

/* Describes the failure of the call that just returned FRESHET_ERROR on this connection or one of
 * its statements. It is valid until the next such call. */
FRESHET_API const FreshetError *freshet_error(FreshetConnection *connection);

/* Frees an error from freshet_open or freshet_close. Takes NULL. */
FRESHET_API void freshet_error_free(const FreshetError *error);

/* ---- Databases ------------------------------------------------------------------------------- */

/* Opens the database in the directory `path`, and creates it if it is missing. With a NULL path,
 * the database lives in memory. One process at a time can have a directory open.
 *
 * `options` is NULL, or names and values in turn, ended by NULL:
 *     const char *options[] = {"memory_limit", "1GB", "threads", "4", NULL};
 * Any setting can stand there, and becomes the default of every connection. So can "create", which
 * set to "off" makes a missing database an error.
 *
 * On failure `*database` is NULL, and `*error`, unless `error` is NULL, is for the caller to free.
 */
FRESHET_API FreshetResult freshet_open(const char *path, const char *const *options,
                                       FreshetDatabase **database, const FreshetError **error);

/* Closes the database, and any connection that is still open, which no thread may be using. The
 * handle is gone even on failure, and committed data is safe. Takes NULL. */
FRESHET_API FreshetResult freshet_close(FreshetDatabase *database, const FreshetError **error);

/* ---- Connections ----------------------------------------------------------------------------- */

/* Starts a session, with its own transaction, settings and temporary tables. It fails only for lack
 * of memory, and `*connection` is then NULL. */
FRESHET_API FreshetResult freshet_connect(FreshetDatabase *database,
                                          FreshetConnection **connection);

/* Rolls back an open transaction, and finalizes the remaining statements. Takes NULL. */
FRESHET_API void freshet_disconnect(FreshetConnection *connection);

/* Runs each statement of `sql` in turn, discarding any rows, and stops at the first error. Outside
 * a transaction, each statement commits by itself. */
FRESHET_API FreshetResult freshet_execute(FreshetConnection *connection, const char *sql);

/* SET and SHOW, with no need to quote. freshet_setting returns NULL for an unknown name, and its
 * result is valid until the next call on the connection. */
FRESHET_API FreshetResult freshet_set(FreshetConnection *connection, const char *name,
                                      const char *value);
FRESHET_API const char *freshet_setting(FreshetConnection *connection, const char *name);

/* Calls `handler` for each notice, on the connection's thread. It must not use the connection.
 * With no handler, notices are dropped. */
typedef void FreshetNoticeHandler(void *user, const FreshetError *notice);
FRESHET_API void freshet_on_notice(FreshetConnection *connection, FreshetNoticeHandler *handler,
                                   void *user);

/* Makes the statement that is running fail with 57014, and does nothing if there is none.
 * Safe from any thread and from a signal handler, as long as the connection is open. */
FRESHET_API void freshet_cancel(FreshetConnection *connection);

/* How far the running statement has got, from 0 to 1, or a negative number if that is unknown.
 * Safe wherever freshet_cancel is. */
FRESHET_API double freshet_progress(const FreshetConnection *connection);

/* From now on, SQL on this connection touches only files under these directories, once symbolic
 * links and ".." are resolved; others give 42501. The list ends with NULL, and may be empty. The
 * connection also loses the right to change settings of the whole database. There is no way back,
 * and a second call fails. */
FRESHET_API FreshetResult freshet_confine(FreshetConnection *connection,
                                          const char *const *directories);

/* Verifies checksums, indexes, and each materialized view against its query. Each fault is sent as
 * a notice, and the call then fails with XX001. */
FRESHET_API FreshetResult freshet_check(FreshetConnection *connection);

/* ---- Transactions ---------------------------------------------------------------------------- */

/* Transactions are begun and ended in SQL. As in PostgreSQL, an error inside one fails it: every
 * statement then gives 25P02 until ROLLBACK, or ROLLBACK TO a savepoint. */
typedef enum {
    FRESHET_IDLE = 0,
    FRESHET_IN_TRANSACTION = 1,
    FRESHET_IN_FAILED_TRANSACTION = 2,
} FreshetTransactionStatus;
FRESHET_API FreshetTransactionStatus
freshet_transaction_status(const FreshetConnection *connection);

/* Between these two calls, the statements that would each commit by themselves commit together, at
 * the end. An error rolls them back. A BEGIN among them takes in the earlier ones, and its
 * transaction outlasts the group. This is PostgreSQL's implicit transaction block. */
FRESHET_API void freshet_group_begin(FreshetConnection *connection);
FRESHET_API FreshetResult freshet_group_end(FreshetConnection *connection);

/* Has the effect of a failed statement on the open transaction or group. It is for errors that the
 * caller finds itself. */
FRESHET_API void freshet_fail_transaction(FreshetConnection *connection);

/* ---- Types ----------------------------------------------------------------------------------- */

/* The comments give the C type of a value in a FreshetVector. */
typedef enum {
    FRESHET_UNKNOWN = 0,
    FRESHET_BOOLEAN = 1,      /* uint8_t, 0 or 1 */
    FRESHET_SMALLINT = 2,     /* int16_t */
    FRESHET_INTEGER = 3,      /* int32_t */
    FRESHET_BIGINT = 4,       /* int64_t */
    FRESHET_REAL = 5,         /* float */
    FRESHET_DOUBLE = 6,       /* double */
    FRESHET_NUMERIC = 7,      /* FreshetInt128: the value times ten to the power of its scale */
    FRESHET_TEXT = 8,         /* FreshetBytes */
    FRESHET_VARCHAR = 9,      /* FreshetBytes */
    FRESHET_CHAR = 10,        /* FreshetBytes, without the padding */
    FRESHET_DATE = 11,        /* int32_t days since 1970; its least and greatest are infinite */
    FRESHET_TIMESTAMP = 12,   /* int64_t microseconds since 1970, with infinities likewise */
    FRESHET_TIMESTAMPTZ = 13, /* the same, in UTC */
    FRESHET_TIME = 14,        /* int64_t microseconds since midnight */
    FRESHET_INTERVAL = 15,    /* FreshetInterval */
    FRESHET_UUID = 16,        /* FreshetBytes of the text form */
    FRESHET_BYTEA = 17,       /* FreshetBytes */
    FRESHET_JSON = 18,        /* FreshetBytes */
    FRESHET_JSONB = 19,       /* FreshetBytes of the text form */
    FRESHET_ARRAY = 20,       /* FreshetBytes of the text form, as for any type added later */
} FreshetType;

typedef struct {
    uint64_t low;
    int64_t high;
} FreshetInt128;

typedef struct {
    int64_t microseconds;
    int32_t days, months;
} FreshetInterval;

typedef struct {
    const char *data; /* With no terminator. */
    size_t size;
} FreshetBytes;

/* One column of many rows. */
typedef struct {
    const void *values;
    /* Bit `row % 64` of word `row / 64` is clear for a NULL, whose value means nothing. The
     * pointer itself is NULL when every row has a value. */
    const uint64_t *validity;
} FreshetVector;

/* Describes a result's column, or a parameter. */
typedef struct {
    const char *name;      /* Empty for a parameter. */
    const char *type_name; /* As PostgreSQL spells it: "numeric(15,2)". */
    FreshetType type;
    FreshetType element_type; /* Of an array. */
    int precision, scale;     /* Of a numeric. */
    uint32_t type_oid;        /* PostgreSQL's pg_type.oid, typlen and atttypmod. */
    int32_t type_size, type_modifier;
} FreshetColumn;

/* ---- Preparing ------------------------------------------------------------------------------- */

/* Compiles the first statement of `sql`, which can then run any number of times. It is compiled
 * again, unasked, when the schema, the settings or the sizes of its tables have changed.
 *
 * `*tail` is set to what follows the statement and its semicolon. With a NULL `tail`, a second
 * statement is an error. If the text holds only comments and semicolons, the call succeeds with a
 * NULL `*statement`, which counts as a command that does nothing. A failure also leaves it NULL. */
FRESHET_API FreshetResult freshet_prepare(FreshetConnection *connection, const char *sql,
                                          FreshetStatement **statement, const char **tail);

/* The same, with the types of the first parameters given as PostgreSQL's oids. A zero there leaves
 * the type to be inferred from the parameter's use, as freshet_prepare does for all. */
FRESHET_API FreshetResult freshet_prepare_typed(FreshetConnection *connection, const char *sql,
                                                const uint32_t *type_oids, int type_count,
                                                FreshetStatement **statement, const char **tail);

/* Compiles the statement again now, if its next run would, so that its description is current. */
FRESHET_API FreshetResult freshet_revalidate(FreshetStatement *statement);

/* Frees the statement, after a reset. Takes NULL. */
FRESHET_API void freshet_finalize(FreshetStatement *statement);

/* Whether the text ends with a semicolon that is outside any quotes, comments and parentheses, or
 * holds no statement at all. A shell reads more lines until it does. */
FRESHET_API bool freshet_is_complete(const char *sql);

/* Stands for the size of text that has a terminator. */
#define FRESHET_TERMINATED SIZE_MAX

/* The size of the first statement, with such a semicolon, or 0 if it has none. This splits a script
 * without compiling it. */
FRESHET_API size_t freshet_statement_size(const char *sql, size_t size);

/* ---- Describing ------------------------------------------------------------------------------ */

typedef enum {
    FRESHET_COMMAND = 0,  /* It returns no rows. */
    FRESHET_QUERY = 1,    /* It returns rows: SELECT, RETURNING, EXPLAIN, SHOW and so on. */
    FRESHET_COPY_IN = 2,  /* COPY FROM STDIN. See freshet_copy_source. */
    FRESHET_COPY_OUT = 3, /* COPY TO STDOUT. See freshet_copy_data. */
} FreshetStatementKind;
FRESHET_API FreshetStatementKind freshet_statement_kind(const FreshetStatement *statement);

/* Columns count from 0 and parameters from 1, as `$1` does. Out of range, the result is NULL. A
 * description is valid until the statement next starts to run. The columns of a COPY are those of
 * its data. */
FRESHET_API int freshet_column_count(const FreshetStatement *statement);
FRESHET_API const FreshetColumn *freshet_column(const FreshetStatement *statement, int column);
FRESHET_API int freshet_parameter_count(const FreshetStatement *statement);
FRESHET_API const FreshetColumn *freshet_parameter(const FreshetStatement *statement,
                                                   int parameter);

/* Once a step has returned FRESHET_DONE: PostgreSQL's command tag, such as "INSERT 0 3" or
 * "CREATE TABLE", and the rows that the statement wrote, or -1 if it is not of a kind that does. */
FRESHET_API const char *freshet_command_tag(FreshetStatement *statement);
FRESHET_API int64_t freshet_changed_rows(const FreshetStatement *statement);

/* ---- Binding --------------------------------------------------------------------------------- */

/* Each of these sets a parameter, `$1` or the first `?` being 1, until it is set again. The value
 * is converted to the parameter's type, and it is an error if it does not fit. Binding resets a
 * statement that is running. Running with a parameter that was never set is an error. */
FRESHET_API FreshetResult freshet_bind_null(FreshetStatement *statement, int parameter);
FRESHET_API FreshetResult freshet_bind_boolean(FreshetStatement *statement, int parameter,
                                               bool value);
FRESHET_API FreshetResult freshet_bind_int64(FreshetStatement *statement, int parameter,
                                             int64_t value);
FRESHET_API FreshetResult freshet_bind_double(FreshetStatement *statement, int parameter,
                                              double value);

/* The text form of any type, as it would stand between quotes in SQL. `size` is in bytes, or
 * FRESHET_TERMINATED. NULL text binds NULL. */
FRESHET_API FreshetResult freshet_bind_text(FreshetStatement *statement, int parameter,
                                            const char *text, size_t size);

/* PostgreSQL's binary form of the parameter's type. For a bytea, that is just its bytes. */
FRESHET_API FreshetResult freshet_bind_binary(FreshetStatement *statement, int parameter,
                                              const void *bytes, size_t size);

/* One value of the C type that FreshetType gives for the parameter's type. */
FRESHET_API FreshetResult freshet_bind_value(FreshetStatement *statement, int parameter,
                                             const void *value);

/* ---- Running --------------------------------------------------------------------------------- */

/* Runs the statement up to its next row, and returns FRESHET_ROW, FRESHET_DONE or FRESHET_ERROR.
 * After either of the last two, the next step runs the statement again.
 *
 * A statement that fails changes nothing. One that writes has made all its writes, brought the
 * views up to date, and outside a transaction committed, before its first step returns.
 *
 * Rows stream from one snapshot. Other statements of the connection may run meanwhile, and their
 * writes do not show. A rollback ends the queries that could see what it undoes. */
FRESHET_API FreshetResult freshet_step(FreshetStatement *statement);

/* Like freshet_step, but moves over one or more rows, which freshet_column_vector then gives. */
FRESHET_API FreshetResult freshet_step_batch(FreshetStatement *statement, size_t *row_count);

/* Abandons the remaining rows, and releases the snapshot. The parameters keep their values. */
FRESHET_API void freshet_reset(FreshetStatement *statement);

/* ---- Reading --------------------------------------------------------------------------------- */

/* These read the current row. What they point to is valid until the next step or reset. With no
 * such row or column, the value counts as NULL. */
FRESHET_API bool freshet_column_is_null(const FreshetStatement *statement, int column);

/* Numbers convert to each other, rounding toward zero and stopping at the limits. A boolean is 0
 * or 1, and a date or time is the number that FreshetType gives. NULL and all else are 0. */
FRESHET_API int64_t freshet_column_int64(const FreshetStatement *statement, int column);
FRESHET_API double freshet_column_double(const FreshetStatement *statement, int column);

/* PostgreSQL's text form, with a terminator, or its binary form, of a value of any type. `size` may
 * be NULL. The result is NULL for NULL. It is also NULL if the conversion fails, for lack of memory
 * say, and the next step then returns that error. */
FRESHET_API const char *freshet_column_text(FreshetStatement *statement, int column, size_t *size);
FRESHET_API const void *freshet_column_binary(FreshetStatement *statement, int column,
                                              size_t *size);

/* The column's values for all the rows that the last step moved over. */
FRESHET_API FreshetResult freshet_column_vector(FreshetStatement *statement, int column,
                                                FreshetVector *vector);

/* ---- Subscriptions --------------------------------------------------------------------------- */

/* `SUBSCRIBE view` is a query that has no end. Its columns are the commit number, the weight (how
 * many copies of the row came, or if negative went), and then the view's. The first rows are the
 * snapshot. A step waits for the next commit that changes the view, or for freshet_cancel.
 * freshet_reset ends the subscription. docs/subscriptions.md has the options. */
FRESHET_API bool freshet_is_subscription(const FreshetStatement *statement);

/* Makes the steps of a subscription, or of a COPY or FETCH from one, return FRESHET_WAITING in
 * place of waiting. All commits so far have then been read whole, and a later step goes on. */
FRESHET_API void freshet_set_polling(FreshetStatement *statement, bool polls);

/* After FRESHET_WAITING: in how many microseconds to step again even if nobody writes, because a
 * time window is due to move or a timeout to pass. Negative if there is no such time. */
FRESHET_API int64_t freshet_poll_timeout(const FreshetStatement *statement);

/* Calls `waker` when a subscription that the connection starts from now on may have new rows. The
 * call comes on the thread that committed, so it must be brief, and must not use the library. */
typedef void FreshetWaker(void *user);
FRESHET_API void freshet_on_change(FreshetConnection *connection, FreshetWaker *waker, void *user);

/* ---- Loading in bulk ------------------------------------------------------------------------- */

/* Prepares an appender: an INSERT with a parameter for each column of the table, or for each of
 * `columns`, a list that ends with NULL. A NULL `schema` follows the search path. Names are exact,
 * and take no quotes.
 *
 * Rows wait in memory until freshet_step inserts them all as one statement, with its defaults,
 * constraints and views. Step every million rows or so, inside a transaction if the load must be
 * all or nothing. A step, failed or not, or a reset leaves no rows waiting. */
FRESHET_API FreshetResult freshet_prepare_appender(FreshetConnection *connection,
                                                   const char *schema, const char *table,
                                                   const char *const *columns,
                                                   FreshetStatement **appender);

/* Adds a row of the values that are bound. */
FRESHET_API FreshetResult freshet_append_row(FreshetStatement *appender);

/* Adds any number of rows, from one vector for each parameter. A failure adds none. */
FRESHET_API FreshetResult freshet_append_vectors(FreshetStatement *appender,
                                                 const FreshetVector *vectors, size_t row_count);

/* ---- Arrow ----------------------------------------------------------------------------------- */

/* Apache Arrow's C data interface. freshet_arrow.h declares its structs, as do Arrow's libraries.
 * docs/python.md says which types correspond. Exported schemas and arrays are the caller's to
 * release, and may outlive the database. */
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

/* The result's columns, as a struct. */
FRESHET_API FreshetResult freshet_arrow_schema(FreshetStatement *statement,
                                               struct ArrowSchema *schema);

/* After a step has returned FRESHET_ROW: exports the rows that it moved over, and steps on until
 * they make an array of a good size. The result is that of its last step, so after FRESHET_ROW it
 * can be called again. There is an array unless the result is FRESHET_ERROR. */
FRESHET_API FreshetResult freshet_arrow_array(FreshetStatement *statement,
                                              struct ArrowArray *array);

/* The two above as a stream, which runs the statement from its start. The stream counts as a use of
 * the connection, and must be released before the statement is finalized. */
FRESHET_API FreshetResult freshet_arrow_stream(FreshetStatement *statement,
                                               struct ArrowArrayStream *stream);

/* Reads a stream of struct arrays to its end, and lets this connection's queries read them as a
 * table called `name`, unless a real relation has that name. The arrays are held and not copied.
 * The stream is released, even on failure. A name that is registered already is replaced, or with a
 * NULL stream forgotten. */
FRESHET_API FreshetResult freshet_register_arrow(FreshetConnection *connection, const char *name,
                                                 struct ArrowArrayStream *stream);

/* ---- COPY streams ---------------------------------------------------------------------------- */

/* Gives COPY FROM STDIN its data. The reader fills up to `capacity` bytes and returns how many, 0
 * at the end, or -1 to fail the statement with 57014. It may block. Calls come one at a time,
 * during freshet_step, but perhaps from another thread. */
typedef ptrdiff_t FreshetReader(void *user, void *buffer, size_t capacity);
FRESHET_API void freshet_copy_source(FreshetStatement *statement, FreshetReader *reader,
                                     void *user);

/* Each step of COPY TO STDOUT yields one row of the output, or its header, with the line end. */
FRESHET_API const void *freshet_copy_data(const FreshetStatement *statement, size_t *size);

/* Whether a COPY's stream is in PostgreSQL's binary format. */
FRESHET_API bool freshet_copy_is_binary(const FreshetStatement *statement);

/* ---- For servers ----------------------------------------------------------------------------- */

/* A setting as a number: a count, a time in microseconds, a size in bytes, or 0 and 1 for off and
 * on. It is 0 for any other kind, and for an unknown name. */
FRESHET_API int64_t freshet_setting_number(FreshetConnection *connection, const char *name);

/* Is never zero, and changes whenever one of the connection's built-in settings may have. */
FRESHET_API uint64_t freshet_settings_version(const FreshetConnection *connection);

/* Makes the present values those that RESET goes back to. It does nothing inside a transaction, or
 * a second time. */
FRESHET_API void freshet_keep_settings(FreshetConnection *connection);

/* What pg_backend_pid() gives: no other connection of the open database has had it. */
FRESHET_API uint32_t freshet_connection_id(const FreshetConnection *connection);

/* For a caller that keeps statements by name, as a server does. DEALLOCATE first offers its name to
 * `deallocator`, which returns whether the name was its own. DEALLOCATE ALL and DISCARD ALL pass
 * NULL. The deallocator must not use the connection, so it finalizes its statements later. */
typedef bool FreshetDeallocator(void *user, const char *name);
FRESHET_API void freshet_on_deallocate(FreshetConnection *connection,
                                       FreshetDeallocator *deallocator, void *user);

/* ---- Running a query in many processes ------------------------------------------------------- */

/* A query over files, or COPY (query) TO a directory, can be cut into slices at the motions of its
 * plan for the `segments` setting. Each slice runs as one or more tasks, in any process that has
 * prepared the same text with the same settings and views. The caller schedules the tasks, and
 * carries rows between them. With one thread, a task that runs again gives the same rows. */
typedef struct {
    int task_count;
    /* Each task's rows are in so many parts. Every task of the reader takes the only part, or the
     * one with its own number. */
    int part_count;
    int reader; /* A later slice. -1 for the last. */
} FreshetSlice;

typedef struct {
    const char *signature; /* Names this version of the library, the plan, and the time of now(). */
    /* Of a COPY, whose last slice writes a file there for each task. NULL for a query, whose last
     * slice is one task that does no work, and gives the result. */
    const char *directory;
    int slice_count;
    const FreshetSlice *const *slices;
} FreshetCut;

/* Cuts a statement that has not run. From then on it runs only tasks. `*cut` lasts as long as the
 * statement. */
FRESHET_API FreshetResult freshet_cut(FreshetStatement *statement, const FreshetCut **cut);

/* Makes the next run of the statement one task, and cuts it if need be. A signature of another
 * version gives 0A000, and one of another plan 55000. Unless the slice is the last, the run yields
 * its parts one after another, in columns that mean something only to freshet_feed_task. */
FRESHET_API FreshetResult freshet_select_task(FreshetStatement *statement, const char *signature,
                                              int slice, int task);

/* Gives the selected task its part of the rows of one task of the slice `sender`, in the order of
 * those tasks. It releases the stream, even on failure. */
FRESHET_API FreshetResult freshet_feed_task(FreshetStatement *statement, int sender,
                                            struct ArrowArrayStream *rows);

/* Once a task has run: the rows in one of its parts, or that it wrote to its file. */
FRESHET_API size_t freshet_part_rows(const FreshetStatement *statement, int part);

#ifdef __cplusplus
}
#endif

#endif
