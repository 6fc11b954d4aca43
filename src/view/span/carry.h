// view/span/carry.h: windows and patterns that start in the middle of a partition, from the values
// that the rows before carry over.
#pragma once

#include "view/circuit.h"

// Makes a column for each carried value. There are none if results do not depend on all earlier
// rows.
Status carry_describe(Query *query, const WindowNode *window, ColumnList *carried);

// The input of `node` has the carried columns, which are NULL at a partition's start.
// This emits the node's columns.
const Plan *carry_resume(Query *query, Plan node, ColumnList carried);
// This emits the input's columns and `outgoing`, for the rows at which a span can start. `carried`
// is empty for whole partitions. With `keeps_peers`, spans start only at the first of some peers.
const Plan *carry_trace(Query *query, Plan node, ColumnList carried, ColumnList outgoing,
                        bool keeps_peers);
