// bind/value/value.h: binds value expressions, in the current level and clause.
#pragma once

#include "bind/binder.h"

// A value of any kind, which may be a row.
const Expression *bind_value(Binder *binder, const Syntax *syntax);
Status bind_each(Binder *binder, SyntaxList syntax, ExpressionList *values);
// The same, but a row is refused.
const Expression *bind_scalar(Binder *binder, const Syntax *syntax);
Status bind_scalars(Binder *binder, SyntaxList syntax, ExpressionList *values);
// A boolean. `construct` is for the error: "argument of WHERE must be type boolean".
const Expression *bind_condition(Binder *binder, const Syntax *syntax, const char *construct);
// A bigint that reads no column of the current level, as for LIMIT.
const Expression *bind_count(Binder *binder, const Syntax *syntax, const char *construct);
// Fails if any column of any level was read from reference number `start` on.
Status check_fixed(Binder *binder, uint32_t start, const char *construct);
// Appends a value, or the several that a star stands for.
Status bind_expanding(Binder *binder, const Syntax *syntax, OutputList *outputs);

// Casts, and so settles the type of a parameter.
const Expression *coerce(Binder *binder, const Expression *value, Type type, CastContext context);
const Expression *coerce_unknown_to_text(Binder *binder, const Expression *value);
// As for storing in a column.
const Expression *coerce_to_column(Binder *binder, const Expression *value, Type type,
                                   const char *name);
// Widens `*common`, which starts unknown, to hold `type`. `construct` is for the error.
Status unify_type(Binder *binder, const char *construct, Type type, Type *common);
// Casts them all to one type.
Status unify_values(Binder *binder, const char *construct, ExpressionList values, Type *common);
// Records the type of each parameter that the expression casts from unknown.
void settle_parameters(Binder *binder, const Expression *value);

// The kinds of syntax, by the file that binds them.
const Expression *bind_literal(Binder *binder, const Syntax *syntax);
const Expression *bind_parameter(Binder *binder, const Syntax *syntax);
const Expression *bind_cast(Binder *binder, const Syntax *syntax);
const Expression *bind_cast_value(Binder *binder, const Expression *value, Type type);

const Expression *bind_operator(Binder *binder, const Syntax *syntax);
const Expression *bind_is_distinct(Binder *binder, const Syntax *syntax);
const Expression *bind_between(Binder *binder, const Syntax *syntax);
const Expression *bind_in_list(Binder *binder, const Syntax *syntax);
// CASE, over values or rows. There is one more result than conditions.
const Expression *choose_value(Binder *binder, ExpressionList conditions, ExpressionList results);
// Whether the first operand equals any of the others.
const Expression *test_membership(Binder *binder, ExpressionList operands);
// Applies a binary operator to values or rows.
const Expression *apply_operator(Binder *binder, const char *name, const Expression *left,
                                 const Expression *right);
// Negates, and turns a comparison around, so that it can still be a join's key.
const Expression *negate_test(Arena *arena, const Expression *test);

// `element` is the type that a cast around it asks for, or unknown.
const Expression *bind_array(Binder *binder, const Syntax *syntax, Type element);
const Expression *array_literal(Binder *binder, const char *text, Type type);
const Expression *bind_subscript(Binder *binder, const Syntax *syntax);
const Expression *bind_quantified_array(Binder *binder, const Syntax *syntax);

const Expression *bind_call(Binder *binder, const Syntax *syntax);
// Refuses the clauses that only aggregates and window functions take.
Status check_plain_call(Binder *binder, const Syntax *syntax);
// The arguments of a call, with rows in the form that its function takes.
Status bind_arguments(Binder *binder, const Syntax *syntax, ExpressionList *arguments);
// Describes the columns of a call of a set function.
Status resolve_set_call(Binder *binder, const Expression *call, Resolution *resolution);
static inline bool is_set_call(const Expression *value) {
    return value->kind == EXPRESSION_CALL && value->function->kind == FUNCTION_SET;
}

const Expression *bind_aggregate(Binder *binder, const Syntax *syntax);
// The EXPRESSION_AGGREGATE itself, with its DISTINCT, ORDER BY and FILTER.
const Expression *bind_aggregate_call(Binder *binder, const Syntax *syntax);
const Expression *bind_grouping(Binder *binder, const Syntax *syntax);
// Adds ORDER BY to an aggregate that has no filter yet.
const Expression *order_aggregate(Arena *arena, const Expression *aggregate, OrderKeyList order);
// rank(x) WITHIN GROUP (ORDER BY y) and its kin.
const Expression *bind_hypothetical_rank(Binder *binder, const Syntax *syntax);

// Appends a key, or one for each field of a row.
Status add_order_key(Binder *binder, const Expression *value, Direction direction,
                     OrderKeyList *keys);
Status bind_order_keys(Binder *binder, SyntaxOrderList syntax, OrderKeyList *keys);
// Appends a value to group by, or each field of a row.
Status add_key_values(Binder *binder, const Expression *value, ExpressionList *keys);
// Fails if values of the type cannot be told equal, or ordered.
Status check_comparable(Binder *binder, Type type);

bool has_more_nodes(const Expression *value, uint32_t count);
// For a value that its construct writes out several times. Nesting such constructs doubles the size
// at each level, so this fails with 54001 past MAX_REPEATED_NODES.
const Expression *check_repeatable(Binder *binder, const Expression *value);

// The position of an equal expression, or -1.
int32_t find_equal(ExpressionList values, const Expression *value);
bool lists_are_equal(ExpressionList a, ExpressionList b);
const Expression *integer_constant(Arena *arena, int32_t number);
// Appends, and passes on the NULL of a failure.
static inline Status append_value(Arena *arena, ExpressionList *values, const Expression *value) {
    return value ? LIST_APPEND(arena, values, value) : STATUS_FAILED;
}
