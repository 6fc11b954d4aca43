// bind/value/subquery.h: values that need a plan node of their own: subqueries, and the like.
// Binding gives a stand-in. Its children are all that it reads from around it, so grouping checks
// and rewrites those as it does any other column. A Site later adds the node, and puts the real
// expression in the stand-in's place.
#pragma once

#include "bind/binder.h"

typedef enum {
    SUBQUERY_VALUE,    // At most one row: a left join. The reading is the result.
    SUBQUERY_EXISTS,   // A mark join.
    SUBQUERY_ANY,      // A mark join, with the reading as its test.
    SUBQUERY_ELEMENTS, // The same over an array, which follows the reading among the children.
    SUBQUERY_ONCE,     // No query: the reading is volatile, and is used in several places.
    SUBQUERY_COLUMN,   // No query: one column of the set function that is the reading.
} SubqueryKind;

typedef struct Subquery {
    SubqueryKind kind;
    const Syntax *syntax;
    const Plan *plan;
    OutputList outputs;
    ReferenceList captured; // What the plan reads from outside.
    Column element;         // Of SUBQUERY_ELEMENTS.
    uint32_t column;        // Of SUBQUERY_COLUMN.
    bool is_placed;         // Its plan is in use, so another use needs a copy.
} Subquery;

// The children of a stand-in.
enum { STAND_IN_NUMBER, STAND_IN_READING, STAND_IN_CAPTURED };

// NULL if the value is not such a stand-in.
Subquery *subquery_of(const Binder *binder, const Expression *value);
bool contains_subquery(const Binder *binder, const Expression *value);
bool contains_set_call(const Expression *value);

const Expression *bind_subquery(Binder *binder, const Syntax *syntax);
const Expression *bind_row_subquery(Binder *binder, const Syntax *syntax);
const Expression *bind_quantified_subquery(Binder *binder, const Syntax *syntax);
// Whether the test holds for any `element` of the array. A fixed one is the same in all rows.
const Expression *any_element(Binder *binder, const Expression *array, bool is_fixed,
                              Column element, const Expression *test);
// A value that is the same wherever it is repeated.
const Expression *evaluate_only_once(Binder *binder, const Expression *value);
const Expression *set_call_column(Binder *binder, const Expression *call, uint32_t column,
                                  Type type);
