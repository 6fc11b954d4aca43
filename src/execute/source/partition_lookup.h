// execute/source/partition_lookup.h: probing a partitioned table as if it had one index.
// - Ranges come in turn, as from an IndexCursor, but the rows of one come in no order.
// - Keys that settle the partition go to it alone. Others go to every partition.
#pragma once

#include "execute/source/table_access.h"

typedef struct PartitionLookup PartitionLookup;

// Each of the node's partitions must have an index like the node's.
Status partition_lookup_compile(Compiler *compiler, Operator *self, const ScanNode *node,
                                ColumnSet wanted, const PartitionLookup **lookup,
                                ColumnList *outputs);

typedef struct PartitionCursor PartitionCursor;

// The cursor takes the rest of the arena for itself.
Status partition_cursor_create(Arena *arena, const PartitionLookup *lookup,
                               PartitionCursor **cursor);
// The probe, the options and what this puts in the lane's scratch must last until the rows are
// read.
Status partition_cursor_start(PartitionCursor *cursor, Lane *lane, const IndexProbe *probe,
                              const ScanOptions *options);
Status partition_cursor_next(PartitionCursor *cursor, Arena *scratch, Batch *batch, Row **ranges);
