// plan/physical.h: what a physical node can be asked for, and can deliver, beyond its rows.
#pragma once

#include "data/compare.h"
#include "expression/column.h"

typedef struct {
    Column column;
    Direction direction;
} SortKey;
typedef LIST(SortKey) SortKeyList;

static inline bool direction_equal(Direction a, Direction b) {
    return a.is_descending == b.is_descending && a.nulls_first == b.nulls_first;
}
static inline bool sort_key_equal(SortKey a, SortKey b) {
    return a.column.id == b.column.id && direction_equal(a.direction, b.direction);
}

// Where the rows are, when a plan runs on several segments.
typedef enum {
    DISTRIBUTION_ANY,           // Only required.
    DISTRIBUTION_NON_SINGLETON, // Only required: each row is on exactly one of the segments.
    DISTRIBUTION_SINGLETON,
    DISTRIBUTION_RANDOM,
    DISTRIBUTION_HASHED,
    DISTRIBUTION_REPLICATED,
    DISTRIBUTION_UNIVERSAL, // Only derived: constants, which any segment can compute alone.
    DISTRIBUTION_ROUTED,    // Each row is on the segment that its `home` names.
} DistributionKind;

typedef struct {
    DistributionKind kind;
    ColumnList keys;
    bool is_exact; // Of a requirement: hashing on only some of the keys will not do.
    // Rows that have not moved since their scan are routed, whatever else they are. Id zero for
    // none.
    Column home;
} Distribution;

static inline bool distribution_is_spread(Distribution distribution) {
    return distribution.kind == DISTRIBUTION_RANDOM || distribution.kind == DISTRIBUTION_HASHED ||
           distribution.kind == DISTRIBUTION_ROUTED;
}

// Each satisfies those before it.
typedef enum {
    REWIND_NONE,
    REWIND_RESCANNABLE,  // It can run again.
    REWIND_REWINDABLE,   // It keeps its rows, and can give the same ones again.
    REWIND_MARK_RESTORE, // It can also go back to any one of them.
} Rewindability;

typedef struct {
    SortKeyList order;
    Distribution distribution;
    Rewindability rewindability;
    // Partition propagation: the join above wants this node to choose partitions for that scan.
    const struct SelectorNode *selector;
    // Or it wants the scan below this node to read only the partitions that the selector chose.
    const struct SelectorNode *selected;
} PhysicalProperties;
