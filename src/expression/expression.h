// expression/expression.h: typed scalar expressions.
// - They are immutable, and may be shared. Every cast is explicit in the tree.
// - All of a node's subexpressions are in `children`, so the one walker misses none.
// - They hold no subqueries: the binder makes those plan nodes.
#pragma once

#include "data/compare.h"
#include "expression/column.h"
#include "function/cast.h"
#include "function/comparison.h"

// These numbers are stored in database files: add new ones at the end.
typedef enum {
    EXPRESSION_CONSTANT,
    EXPRESSION_COLUMN,
    EXPRESSION_PARAMETER,
    EXPRESSION_CALL,
    EXPRESSION_CAST,
    EXPRESSION_COMPARE, // Its two children have the same representation.
    EXPRESSION_AND,     // Of two or more children, as is OR.
    EXPRESSION_OR,
    EXPRESSION_NOT,
    EXPRESSION_IS_NULL,
    EXPRESSION_CASE,     // A condition and a result, any number of times, then the else result.
    EXPRESSION_COALESCE, // Lazy, like CASE.
    EXPRESSION_IN,       // The tested value, then the list, all of the same representation.

    // The rest belong to their plan nodes, and the evaluator refuses them.
    EXPRESSION_AGGREGATE,  // Arguments, then ordering keys, then the filter if there is one.
    EXPRESSION_WINDOW,     // A FUNCTION_WINDOW call, with its arguments.
    EXPRESSION_NAVIGATION, // The value to read at another row of a match, then the two offsets.
    EXPRESSION_CLASSIFIER,
    EXPRESSION_MATCH_NUMBER,
} ExpressionKind;

// Which rows of a pattern match an aggregate or a navigation sees.
typedef struct {
    uint32_t variable; // One more than the number of a variable or subset. Zero for all rows.
    bool is_final;
} MatchScope;

typedef struct Expression Expression;
typedef LIST(const Expression *) ExpressionList;

struct Expression {
    ExpressionKind kind;
    Position position;
    Type type;
    ExpressionList children;
    const Function *function; // Of a call, aggregate or window function.
    union {
        Value constant;
        Column column;
        uint32_t parameter; // From zero.
        CastContext cast;
        Comparison comparison;
        struct {
            uint32_t argument_count, order_count;
            const Direction *directions;
            bool is_distinct, has_filter;
            MatchScope scope;
        } aggregate;
        struct {
            bool ignores_nulls;
        } window;
        // Goes to the scope's first or last row, moves inward by the first offset among the
        // scope's rows, then moves by the second among the partition's. Both are bigint.
        struct {
            MatchScope scope;
            bool is_from_first; // FIRST, else LAST.
            bool is_forward;    // NEXT, else PREV.
        } navigation;
    };
};

// Constructors return NULL on failure, and pass on the NULL of a failed child, so that they nest
// and the caller checks once with ALLOCATED.
const Expression *expression_new(Arena *arena, Expression fields); // Copies the children's array.
const Expression *expression_constant(Arena *arena, Type type, Value value); // Copies a string.
const Expression *expression_null(Arena *arena, Type type);
const Expression *expression_boolean(Arena *arena, bool value);
const Expression *expression_bigint(Arena *arena, int64_t value);
const Expression *expression_text(Arena *arena, const char *text);
const Expression *expression_column(Arena *arena, Column column);
const Expression *expression_parameter(Arena *arena, Type type, uint32_t number);
const Expression *expression_not(Arena *arena, const Expression *operand);
const Expression *expression_is_null(Arena *arena, const Expression *operand);
const Expression *expression_and(Arena *arena, ExpressionList operands); // Takes none, or one.
const Expression *expression_or(Arena *arena, ExpressionList operands);

// The next ones check types, add the implicit casts, and give PostgreSQL's errors.
// A cast to the same type is the operand. An unknown constant is read as the new type at once.
const Expression *expression_cast(Arena *arena, const Expression *operand, Type type,
                                  CastContext context);
// Casts a constant to the other side's type if no digit is lost, so that a column stays bare.
const Expression *expression_compare(Arena *arena, Comparison comparison, const Expression *left,
                                     const Expression *right);
const Expression *expression_in(Arena *arena, ExpressionList operands);
const Expression *expression_case(Arena *arena, ExpressionList operands);
const Expression *expression_coalesce(Arena *arena, ExpressionList operands);
// A call, aggregate or window function, as the name says. A set function comes back as a call.
const Expression *expression_call(Arena *arena, const char *name, ExpressionList arguments);

// A list on the stack, for the constructors: `expression_call(arena, "+", EXPRESSIONS(a, b))`.
#define EXPRESSIONS(...)                                            \
    ((ExpressionList){.items = (const Expression *[]){__VA_ARGS__}, \
                      .count = sizeof((const Expression *[]){__VA_ARGS__}) / sizeof(void *)})

typedef enum { WALK_CONTINUE, WALK_SKIP_CHILDREN, WALK_STOP } WalkStep;
typedef WalkStep ExpressionVisitor(const Expression *expression, void *state);
// Parents first. Returns whether the visitor stopped it.
bool expression_walk(const Expression *root, ExpressionVisitor *visit, void *state);

// Changes `*expression` to its replacement, or leaves it.
typedef Status ExpressionRewriter(Arena *arena, const Expression **expression, void *state);
// Children first. Shares every subtree that did not change.
Status expression_rewrite(Arena *arena, const Expression **root, ExpressionRewriter *rewrite,
                          void *state);
// One level only, for rewrites that look at a parent first.
Status expression_rewrite_children(Arena *arena, const Expression **parent,
                                   ExpressionRewriter *rewrite, void *state);

typedef struct {
    Column column;
    const Expression *expression;
} Assignment;
typedef LIST(Assignment) AssignmentList;

// Replaces each assigned column by its expression.
Status expression_substitute(Arena *arena, const Expression **root, AssignmentList assignments);

const Expression *expression_find(const Expression *root, ExpressionKind kind);
Status expression_add_columns(Arena *arena, const Expression *root, ColumnSet *columns);
Status expression_collect_columns(Arena *arena, const Expression *root, ColumnCollector *columns);
Status expression_add_conjuncts(Arena *arena, const Expression *root, ExpressionList *conjuncts);
bool expression_equal(const Expression *a, const Expression *b); // Ignores positions.
uint64_t expression_hash(const Expression *expression);
Volatility expression_volatility(const Expression *root);
bool expression_can_fail(const Expression *root);
bool expression_needs_one_thread(const Expression *root);
Comparison comparison_commute(Comparison comparison);
Comparison comparison_negate(Comparison comparison);

void expression_print(Buffer *buffer, const Expression *expression); // As SQL.

// A stable form for database files and plan slices. Functions go by name and argument types.
void expression_encode(Buffer *buffer, const Expression *expression);
Status expression_decode(Arena *arena, Reader *reader, const Expression **expression);
