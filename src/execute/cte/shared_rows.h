// execute/cte/shared_rows.h: rows that consumers read from elsewhere in the plan.
#pragma once

#include "execute/rows/holder.h"

// One in a chain of the CTEs in scope.
typedef struct SharedRows {
    struct SharedRows *outer;
    uint32_t cte;
    Operator *owner; // Its columns are those that consumers name.
    // Gives a sealed store of one part, computing it if need be.
    Status (*fetch)(Operator *owner, Store **store);
} SharedRows;
