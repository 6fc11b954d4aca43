// execute/distribute/selector.h: skipping the partitions that a join's held rows cannot match.
#pragma once

#include "execute/compile.h"

// Makes the scan of one partition run only if the selector with this number chooses it.
Status compile_partition_gate(Compiler *compiler, Operator **top, uint32_t selection,
                              const Relation *partition);
