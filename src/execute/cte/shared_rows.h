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

// Compiles an input whose rows its reader goes through many times. A spool or a CTE has them
// already, and any other input gets a holder. The operator's columns are those of the store.
Status compile_rewindable(Compiler *compiler, const Plan *plan, Operator **rewindable);
Status rewindable_fetch(Operator *rewindable, Store **store);
