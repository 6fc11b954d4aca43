// bind/binder.h: the state of one binding, and what every part of the binder shares.
// - Functions that return a pointer return NULL on failure, as the expression constructors do.
// - While a clause is bound, its expressions can hold stand-ins: private calls for rows and
//   subqueries, and columns for aggregates and window functions. None is left in a finished plan.
#pragma once

#include "base/hash_index.h"
#include "bind/bind.h"
#include "plan/build.h"
#include "plan/walk.h"

// docs/limits.md lists these.
enum {
    MAX_OUTPUT_COLUMNS = 4096,
    MAX_KEYS = 4096,
    MAX_GROUPING_SETS = 4096,
    MAX_PARAMETERS = 65535,
    MAX_JOINED_TABLES = 1000,
    MAX_CLAUSE_SUBQUERIES = 4096,
    MAX_WITH_QUERIES = 4096,
    MAX_REPEATED_NODES = 250000,
};

// A column as a query can name it.
typedef struct {
    const char *name;
    Column column;
    const Expression *row; // If it is a row value: that row, over columns. `column` is then unused.
} Field;
typedef LIST(Field) FieldList;

// An item of FROM.
typedef struct {
    const char *name;   // NULL if nothing can be qualified by it.
    const char *schema; // Of a table with no alias.
    FieldList fields;
    const Relation *relation; // If its fields are that table's columns.
    bool hides_fields;        // They can be named only with the qualifier.
    bool is_scalar;           // A function of one column, for which its own name also stands.
    bool is_padded;           // An outer join can make its whole row NULL.
    Column table_id;          // If tracked: its tableoid, which is that of the row's partition.
    Column presence;          // If tracked: true, or NULL in a padded row.
} Range;
typedef LIST(Range) RangeList;

typedef enum {
    ALLOW_SUBQUERIES = 1,
    ALLOW_AGGREGATES = 2,
    ALLOW_WINDOWS = 4,
    ALLOW_SETS = 8,
    ALLOW_ALL = 15,
} Allowance;

typedef struct {
    const char *name; // As in "not allowed in WHERE".
    uint32_t allowances;
} Clause;

typedef struct {
    const char *name;
    const Expression *value;
} Output;
typedef LIST(Output) OutputList;

// A query whose select list is not computed yet, so that its user can still settle the types.
typedef struct {
    const Plan *plan;
    OutputList outputs; // Over the plan's columns. Their only stand-ins are rows.
    SortKeyList order;
    bool is_limited; // A limit in the plan already asks for the order.
} Rows;

typedef struct {
    const Expression *value;
    Direction direction;
} OrderKey;
typedef LIST(OrderKey) OrderKeyList;

typedef struct {
    Column column;
    ExpressionList arguments;
} GroupingCall;

// One SELECT, or whatever else brings columns into scope.
typedef struct Level {
    struct Level *parent;
    uint32_t depth;
    RangeList ranges; // Those in sight of the clause being bound.
    uint32_t table_count;
    Clause clause;
    OutputList aliases; // Names to fall back on, in QUALIFY.
    AssignmentList aggregates;
    HashIndex aggregate_index;
    AssignmentList direct_arguments; // Of ordered-set aggregates, which read these columns instead.
    AssignmentList merges;           // The columns that USING computes.
    LIST(GroupingCall) groupings;
    LIST(const struct WindowDefinition *) named_windows;
    LIST(struct WindowGroup) windows;
    struct PatternScope *pattern; // Set while DEFINE or MEASURES is bound.
    bool merges_subqueries;       // One that is written twice is the same value, as keys must be.
    NumberList subqueries;        // Those that a later one can be merged with.
    bool reads_recursion;         // Its FROM names the recursive CTE that it is part of.
} Level;

// That an expression read a column of the level at some depth.
typedef struct {
    Column column;
    uint32_t depth;
    bool is_aggregate;
    Position position;
} Reference;
typedef LIST(Reference) ReferenceList;

typedef struct {
    NameList names;
    bool is_constructor; // Written as ROW(...), which compares by SQL's rules for NULL.
} RowShape;

typedef struct {
    BindEnvironment *environment;
    Query *query;
    Arena *arena;
    Error *error;
    NameList search_path;
    uint32_t view_depth;
    RelationId defined_at; // Of the view being bound.
    Level *level;
    struct CteScope *ctes;
    const SyntaxQuery *statement; // The outermost query, whose WITH alone may write.
    bool writes, locks_rows;
    uint32_t recursive_read_count; // Of the recursive CTEs that are being bound.

    // In order of binding. A construct learns what it read from the entries added meanwhile.
    ReferenceList references;
    LIST(struct Subquery) subqueries;
    LIST(RowShape) row_shapes;
    LIST(struct FieldIndex) field_indexes; // Of the wide ranges that names were looked up in.
    uint32_t set_call_count;               // While it is zero, nothing needs to look for them.

    uint32_t unsettled_count; // Uses of parameters of unknown type, not yet looked at.
    bool tracks_presence;     // Outer joins mark their padded rows, for whole-row values.
    bool tracks_tables;       // Scans compute tableoid.
    bool must_repeat;         // Binding learned something that changes what it had already made.
} Binder;

#define bind_error(binder, ...) error_at((binder)->error, __VA_ARGS__)
// The same, for a function that returns a pointer.
#define bind_refuse(binder, ...) (error_describe((binder)->error, __VA_ARGS__), NULL)

// Makes `level` the current one. The caller restores `level->parent` when it is done.
static inline void binder_enter(Binder *binder, Level *level) {
    *level = (Level){.parent = binder->level, .clause = {"FROM clause of their own query level"}};
    level->depth = level->parent ? level->parent->depth + 1 : 0;
    binder->level = level;
}

// Of one GROUP BY, ORDER BY, PARTITION BY or DISTINCT ON.
static inline Status binder_check_key_count(Binder *binder, uint32_t count) {
    if (count <= MAX_KEYS) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_TOO_MANY_COLUMNS,
                      "rows can be sorted or grouped by at most %d keys", MAX_KEYS);
}

// Gives an error that has no position this one. Returns STATUS_FAILED.
static inline Status binder_locate(Binder *binder, Position position) {
    if (binder->error->position == 0) binder->error->position = position;
    return STATUS_FAILED;
}
