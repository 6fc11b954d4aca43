// syntax/syntax.h: the syntax tree of a statement. See syntax/expression.h for its conventions.
#pragma once

#include "syntax/definition.h"

typedef struct SyntaxStatement SyntaxStatement;

typedef enum {
    SYNTAX_ISOLATION_DEFAULT,
    SYNTAX_READ_COMMITTED, // Also READ UNCOMMITTED.
    SYNTAX_REPEATABLE_READ,
    SYNTAX_SERIALIZABLE,
} SyntaxIsolation;

typedef struct {
    SyntaxIsolation isolation;
    bool is_read_only, is_read_write; // Whichever was written.
    bool is_start;                    // Spelled START TRANSACTION, which is also its tag.
    bool is_chained;                  // AND CHAIN.
    bool is_for_session;              // SET SESSION CHARACTERISTICS.
} SyntaxTransaction;

// TIME ZONE is "timezone", NAMES is "client_encoding", SCHEMA is "search_path", and TRANSACTION
// ISOLATION LEVEL is "transaction_isolation".
typedef struct {
    const char *name; // NULL for RESET ALL and SHOW ALL.
    NameList values;  // As text. Empty for DEFAULT.
    bool is_local;
} SyntaxSetting;

// The older syntax without parentheses becomes the same options: CSV is format = "csv".
typedef struct {
    SyntaxName table;
    NameList columns;
    const SyntaxStatement *source; // COPY (query) TO, or COPY (SUBSCRIBE ...) TO.
    bool is_from;
    const char *path; // NULL for STDIN or STDOUT.
    SyntaxOptionList options;
    const Syntax *where;
} SyntaxCopy;

// EXPLAIN ANALYZE VERBOSE has the options "analyze" and "verbose".
typedef struct {
    SyntaxOptionList options;
    const SyntaxStatement *statement; // NULL for EXPLAIN MAINTENANCE `view`.
    SyntaxName view;
} SyntaxExplain;

// ANALYZE, VACUUM and REFRESH. VACUUM ANALYZE has the option "analyze".
typedef struct {
    SyntaxNameList tables;
    SyntaxOptionList options;
    bool has_no_data;
} SyntaxUpkeep;

typedef struct {
    SyntaxName view;
    const Syntax *after;
    SyntaxOptionList options;
} SyntaxSubscribe;

// DECLARE and PREPARE. The positions in `statement` are in the whole text, not in `sql`.
typedef struct {
    const SyntaxStatement *statement;
    const char *sql;
    SyntaxTypeList parameter_types;
    bool is_held, is_binary;
} SyntaxDeclare;

// Cursors only go forward: the parser refuses the other directions with 0A000.
typedef struct {
    int64_t count; // INT64_MAX for ALL.
    bool is_move;
} SyntaxFetch;

typedef enum {
    SYNTAX_STATEMENT_EMPTY,
    SYNTAX_STATEMENT_QUERY,           // `query`: also INSERT, UPDATE and DELETE.
    SYNTAX_STATEMENT_CREATE_TABLE,    // `create_table`.
    SYNTAX_STATEMENT_CREATE_VIEW,     // `create_view`.
    SYNTAX_STATEMENT_CREATE_INDEX,    // `create_index`.
    SYNTAX_STATEMENT_CREATE_SCHEMA,   // `create`.
    SYNTAX_STATEMENT_CREATE_SEQUENCE, // `create`.
    SYNTAX_STATEMENT_ALTER,           // `alter`.
    SYNTAX_STATEMENT_COMMENT,         // `alter`, with one action.
    SYNTAX_STATEMENT_LOCK,            // `drop`, for its names.
    SYNTAX_STATEMENT_DROP,            // `drop`.
    SYNTAX_STATEMENT_TRUNCATE,        // `drop`.
    SYNTAX_STATEMENT_REFRESH,         // `upkeep`, with one table.
    SYNTAX_STATEMENT_ANALYZE,         // `upkeep`.
    SYNTAX_STATEMENT_VACUUM,          // `upkeep`.
    SYNTAX_STATEMENT_BEGIN,           // `transaction`.
    SYNTAX_STATEMENT_COMMIT,          // `transaction`.
    SYNTAX_STATEMENT_ROLLBACK,        // `transaction`.
    SYNTAX_STATEMENT_SET_TRANSACTION, // `transaction`.
    SYNTAX_STATEMENT_SAVEPOINT,       // `name`.
    SYNTAX_STATEMENT_RELEASE,         // `name`.
    SYNTAX_STATEMENT_ROLLBACK_TO,     // `name`.
    SYNTAX_STATEMENT_SET,             // `setting`.
    SYNTAX_STATEMENT_RESET,           // `setting`.
    SYNTAX_STATEMENT_SHOW,            // `setting`.
    SYNTAX_STATEMENT_COPY,            // `copy`.
    SYNTAX_STATEMENT_EXPLAIN,         // `explain`.
    SYNTAX_STATEMENT_CHECKPOINT,
    SYNTAX_STATEMENT_BACKUP,     // `name` is the path.
    SYNTAX_STATEMENT_SUBSCRIBE,  // `subscribe`.
    SYNTAX_STATEMENT_DECLARE,    // `name` and `declare`.
    SYNTAX_STATEMENT_FETCH,      // `name` and `fetch`.
    SYNTAX_STATEMENT_CLOSE,      // `name`, which is NULL for ALL.
    SYNTAX_STATEMENT_PREPARE,    // `name` and `declare`.
    SYNTAX_STATEMENT_EXECUTE,    // `name` and `arguments`.
    SYNTAX_STATEMENT_DEALLOCATE, // `name`, which is NULL for ALL.
    SYNTAX_STATEMENT_DISCARD,    // `name`: "all", "plans", "sequences" or "temp".
} SyntaxStatementKind;

struct SyntaxStatement {
    SyntaxStatementKind kind;
    Position position;
    uint32_t parameter_count; // The highest parameter number in it.
    const char *name;
    union {
        const SyntaxQuery *query;
        SyntaxCreateTable create_table;
        SyntaxCreateView create_view;
        SyntaxCreateIndex create_index;
        SyntaxCreate create;
        SyntaxAlter alter;
        SyntaxDrop drop;
        SyntaxUpkeep upkeep;
        SyntaxTransaction transaction;
        SyntaxSetting setting;
        SyntaxCopy copy;
        SyntaxExplain explain;
        SyntaxSubscribe subscribe;
        SyntaxDeclare declare;
        SyntaxFetch fetch;
        SyntaxList arguments;
    };
};
