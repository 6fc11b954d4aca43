// syntax/expression.h: value expressions, type names and windows, as they were written.
// - Names are terminated, and folded to lower case unless they were quoted.
// - An absent clause is a NULL pointer or an empty list.
// - The tree lives in the parser's arena, and nothing changes it. It does not point into the text.
#pragma once

#include "base/list.h"
#include "base/text.h"

typedef struct Syntax Syntax;
typedef struct SyntaxQuery SyntaxQuery;
typedef struct SyntaxMatch SyntaxMatch;
typedef LIST(const Syntax *) SyntaxList;

// The name of a table, view, index, sequence or function.
typedef struct {
    const char *schema; // NULL when it is unqualified.
    const char *name;
    Position position;
} SyntaxName;
typedef LIST(SyntaxName) SyntaxNameList;

// The standard's spellings become PostgreSQL's own: int2, int4, int8, float4, float8, numeric,
// bool, varchar, bpchar, bit, varbit, time, timetz, timestamp, timestamptz and interval. Others,
// such as text and serial, stay as written, less a pg_catalog qualifier. A bare CHAR is bpchar(1),
// except before a string literal.
typedef struct {
    const char *name;
    int32_t modifiers[2];
    uint8_t modifier_count;
    bool is_array;
    // INTERVAL DAY TO SECOND has "day" and "second". INTERVAL YEAR has "year" in both.
    const char *first_field, *last_field;
    Position position;
} SyntaxType;
typedef LIST(SyntaxType) SyntaxTypeList;

typedef enum { SYNTAX_NULLS_DEFAULT, SYNTAX_NULLS_FIRST, SYNTAX_NULLS_LAST } SyntaxNulls;

typedef struct {
    const Syntax *value;
    bool is_descending;
    SyntaxNulls nulls;
} SyntaxOrder;
typedef LIST(SyntaxOrder) SyntaxOrderList;

// An item of a select list, RETURNING, MEASURES or DEFINE.
typedef struct {
    const Syntax *value;
    const char *alias;
    bool is_alias_quoted;
    Position position;
} SyntaxTarget;
typedef LIST(SyntaxTarget) SyntaxTargetList;

typedef enum {
    SYNTAX_FRAME_DEFAULT, // No frame clause.
    SYNTAX_FRAME_ROWS,
    SYNTAX_FRAME_RANGE,
    SYNTAX_FRAME_GROUPS,
} SyntaxFrameUnit;

typedef enum {
    SYNTAX_BOUND_UNBOUNDED_PRECEDING,
    SYNTAX_BOUND_PRECEDING,
    SYNTAX_BOUND_CURRENT_ROW,
    SYNTAX_BOUND_FOLLOWING,
    SYNTAX_BOUND_UNBOUNDED_FOLLOWING,
} SyntaxBoundKind;

typedef struct {
    SyntaxBoundKind kind;
    const Syntax *offset;
} SyntaxBound;

typedef enum {
    SYNTAX_EXCLUDE_NO_OTHERS,
    SYNTAX_EXCLUDE_CURRENT_ROW,
    SYNTAX_EXCLUDE_GROUP,
    SYNTAX_EXCLUDE_TIES,
} SyntaxExclusion;

// The parser refuses bounds that are out of order. Both bounds are always set: with no frame
// clause they are UNBOUNDED PRECEDING and CURRENT ROW.
typedef struct {
    SyntaxFrameUnit unit;
    SyntaxBound start, end;
    SyntaxExclusion exclusion;
    Position position;
} SyntaxFrame;

typedef struct {
    const char *name;  // In a WINDOW clause.
    const char *base;  // The window that it refers to or extends.
    bool is_reference; // OVER w, as opposed to OVER (w ...).
    SyntaxList partition_by;
    SyntaxOrderList order_by;
    SyntaxFrame frame;
    const SyntaxMatch *match; // Its row pattern.
    Position position;
} SyntaxWindow;
typedef LIST(SyntaxWindow) SyntaxWindowList;

typedef enum { SYNTAX_SEMANTICS_DEFAULT, SYNTAX_RUNNING, SYNTAX_FINAL } SyntaxSemantics;

// Special forms become the calls that PostgreSQL makes of them:
//   EXTRACT(f FROM x)  extract('f', x)        SUBSTRING(x FROM a FOR b)  substring(x, a, b)
//   POSITION(a IN b)   position(b, a)         TRIM(...)                  btrim, ltrim, rtrim
//   x AT TIME ZONE z   timezone(z, x)         OVERLAY(...)               overlay(x, y, a, b)
//   (a, b) OVERLAPS (c, d)  overlaps(a, b, c, d)
// CURRENT_DATE, CURRENT_TIME, CURRENT_TIMESTAMP, LOCALTIME, LOCALTIMESTAMP, CURRENT_USER,
// SESSION_USER, CURRENT_SCHEMA and CURRENT_CATALOG are calls of that name, with their precision
// as the argument if they have one. COALESCE, NULLIF, GREATEST, LEAST and GROUPING are calls too.
typedef struct {
    const char *schema;
    NameList argument_names; // Empty, or one for each argument, with NULL for a positional one.
    bool has_star;           // count(*). In a row pattern, count(a.*) has a SYNTAX_STAR argument.
    bool is_distinct;
    bool is_variadic;     // The last argument is marked VARIADIC.
    bool is_within_group; // `order_by` is from WITHIN GROUP.
    bool ignores_nulls;
    SyntaxSemantics semantics;
    SyntaxOrderList order_by;
    const Syntax *filter;
    const SyntaxWindow *over;
} SyntaxCall;

typedef enum {
    SYNTAX_NULL,
    SYNTAX_BOOLEAN,   // `integer` is 0 or 1.
    SYNTAX_INTEGER,   // `integer`. A minus sign before a number is part of it.
    SYNTAX_NUMBER,    // `text`, in decimal: it has a point or an exponent, or is beyond 64 bits.
    SYNTAX_STRING,    // `text`, which is valid UTF-8.
    SYNTAX_PARAMETER, // `integer`, from 1.
    SYNTAX_DEFAULT,
    SYNTAX_COLUMN, // `names`: the qualifiers, then the column.
    SYNTAX_STAR,   // `names`: the qualifiers, if any.

    // `name` and one or two arguments. != is "<>". LIKE, NOT LIKE, ILIKE and NOT ILIKE are "~~",
    // "!~~", "~~*" and "!~~*"; with ESCAPE the pattern is the call like_escape(pattern, escape).
    // SIMILAR TO is "~" or "!~" on the call similar_to_escape(pattern [, escape]).
    SYNTAX_OPERATOR,
    SYNTAX_AND, // Two or more arguments.
    SYNTAX_OR,
    SYNTAX_NOT,

    // These heed `is_negated`.
    SYNTAX_IS_NULL,
    SYNTAX_IS_TRUE,
    SYNTAX_IS_FALSE,
    SYNTAX_IS_UNKNOWN,
    SYNTAX_IS_DISTINCT, // Two arguments.
    SYNTAX_BETWEEN,     // The value, low and high. Heeds `is_symmetric`.
    SYNTAX_IN_LIST,     // The value, then the items.

    // `arguments[0] name ANY (query)`, or with no query, `ANY (arguments[1])` over an array.
    // IN (query) is "=" ANY, and NOT IN (query) is a SYNTAX_NOT of that.
    SYNTAX_ANY,
    SYNTAX_ALL,
    SYNTAX_EXISTS,      // `query`.
    SYNTAX_SUBQUERY,    // `query`, as a value.
    SYNTAX_ARRAY_QUERY, // ARRAY(`query`).

    SYNTAX_CALL, // `name`, `arguments` and `call`.
    SYNTAX_CAST, // One argument and `type`. So is DATE '2000-01-01'.
    // The operand, then WHEN and THEN in pairs, then ELSE. The first and last may be NULL.
    SYNTAX_CASE,
    SYNTAX_ROW,
    SYNTAX_ARRAY,
    SYNTAX_SUBSCRIPT, // The value and the index.
    SYNTAX_SLICE,     // The value, low and high. Either bound may be NULL.
    SYNTAX_FIELD,     // (arguments[0]).name, where a NULL name is `*`.
    SYNTAX_COLLATE,   // One argument, and `name`.
    SYNTAX_MEASURE,   // `name` OVER `call->over`: a measure of a window's row pattern.

    // Only in GROUP BY. Among these, a SYNTAX_ROW is a list of keys, and () is an empty one.
    SYNTAX_ROLLUP,
    SYNTAX_CUBE,
    SYNTAX_GROUPING_SETS,
} SyntaxKind;

struct Syntax {
    SyntaxKind kind;
    Position position;
    bool is_negated, is_symmetric;
    bool is_quoted; // Of a column or star: the first of its names was in double quotes.
    const char *name;
    SyntaxList arguments;
    union {
        int64_t integer;
        Text text; // Also terminated.
        NameList names;
        const SyntaxQuery *query;
        const SyntaxCall *call;
        const SyntaxType *type;
    };
};
