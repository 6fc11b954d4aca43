// expression/node.h: facts about one node of an expression, apart from its children.
#pragma once

#include "expression/expression.h"

bool expression_node_equal(const Expression *a, const Expression *b);
uint64_t expression_node_hash(const Expression *expression);
Volatility expression_node_volatility(const Expression *expression);
bool expression_node_can_fail(const Expression *expression);
const char *comparison_symbol(Comparison comparison);
