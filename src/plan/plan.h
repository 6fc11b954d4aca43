// plan/plan.h: logical and physical operators.
// - Plans are immutable trees in their query's arena. A rewrite copies the nodes that it changes.
// - A column id is defined by one node, and keeps its meaning in every node above.
// - `columns` is what a node emits. A logical node emits all that it has. A physical node may list
//   any of those, in any order, and the executor drops the rest.
// - plan/walk.h reaches every expression and column that a node holds. A new field goes there too.
#pragma once

#include "catalog/catalog.h"
#include "function/table_function.h"
#include "plan/physical.h"
#include "storage/scan.h"

typedef enum {
    // Both logical and physical.
    PLAN_SCAN,
    PLAN_FUNCTION_SCAN,
    PLAN_VALUES, // With no rows, the empty relation. With one row and no columns, no FROM.
    PLAN_FILTER,
    PLAN_PROJECT, // Emits exactly its assignments. One of a column to itself passes it through.
    PLAN_EXPAND,  // Repeats each input row for the rows of set functions, zipped together.
    PLAN_WINDOW,  // Physically, its input comes sorted, as does a pattern's.
    PLAN_PATTERN,
    PLAN_LIMIT,
    PLAN_UNION,     // UNION ALL. The binder builds the other set operations from it.
    PLAN_WITH,      // Input 0 produces a CTE's rows, which input 1 consumes. Emits input 1's.
    PLAN_RECURSIVE, // Input 0, then input 1 over the last round's rows until there are none.
    PLAN_CONSUMER,
    PLAN_MODIFY,

    // Logical only.
    PLAN_JOIN,
    PLAN_AGGREGATE,

    // Physical only. The view rewriter may also place an index join, which the search then keeps.
    PLAN_INDEX_SCAN,
    PLAN_INDEX_JOIN,
    PLAN_HASH_JOIN,
    PLAN_MERGE_JOIN,
    PLAN_NESTED_LOOP,
    PLAN_HASH_AGGREGATE,
    PLAN_STREAM_AGGREGATE, // Equal keys are adjacent in its input.
    PLAN_SORT,
    PLAN_SPOOL,
    PLAN_MOTION,
    PLAN_PARTITION_SELECTOR,
    PLAN_REDUCER, // See plan/reducer.h, as for the next.
    PLAN_REDUCED,
    PLAN_KIND_COUNT
} PlanKind;

typedef struct Plan Plan;
typedef LIST(const Plan *) PlanList;

// The id of the partition that holds the row, as an integer. See also POSITION_ROW_ID.
#define POSITION_PARTITION (UINT32_MAX - 2)
// The number of the segment that holds the row, as an integer.
#define POSITION_SEGMENT (UINT32_MAX - 3)

typedef enum {
    SCAN_CURRENT,
    SCAN_EARLIER, // At the run's `since` version.
    SCAN_CHANGES, // The rows that differ between those two.
} ScanTime;

// The expressions of an IndexProbe. In an index join they read the input's columns.
typedef struct {
    ExpressionList equal;
    uint64_t nulls_match;
    const Expression *low, *high;
    bool excludes_low, excludes_high;
} IndexRange;
typedef LIST(IndexRange) IndexRangeList;

typedef struct {
    const Relation *relation;
    const char *alias;
    ColumnList read;
    NumberList positions; // One for each column read.
    ScanTime time;
    ExpressionList filters;
    RelationList partitions; // Physically, of a partitioned table: those that pruning left.
    uint32_t selection;      // If nonzero, partition selectors with this number may leave fewer.
    // Each segment reads its own rows: by the hash of the placement's columns if it has any.
    bool is_divided;

    // Of an index scan, whose ranges are disjoint, or an index join, which has one range.
    const IndexDefinition *index;
    IndexRangeList ranges;
    bool is_backward;
    uint64_t limit; // For each range. Zero for none.
} ScanNode;

typedef enum {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_FULL,
    JOIN_SEMI, // These three emit each left row at most once, and no right column.
    JOIN_ANTI,
    JOIN_MARK,
} JoinKind;

// Columns of the same representation.
typedef struct {
    Column left, right;
    bool nulls_match;
} JoinKey;
typedef LIST(JoinKey) JoinKeyList;

// A column of the held rows, and a value of the streamed row. The value is NULL for no bound.
typedef struct {
    Column held;
    const Expression *value;
} JoinBound;

// Spares a nested loop the pairs that cannot meet its conditions, which it still tests in full.
// It has bounds or alternatives, and not both. With bounds, the join may also have keys.
typedef struct {
    JoinBound floor, ceiling;       // A partner's column is at least the one, at most the other.
    LIST(JoinKeyList) alternatives; // Partners agree on all the keys of one of these.
} JoinSearch;

// The held rows of a search with bounds are in ascending order of any keys, then of this column.
static inline Column join_search_order(const JoinSearch *search) {
    return search->ceiling.value ? search->ceiling.held : search->floor.held;
}

// A right join is a left join with its inputs swapped.
typedef struct {
    JoinKind kind;
    ExpressionList conditions; // Conjuncts. Physically, those beyond the keys.
    bool is_lateral;           // The right input reads the left's columns. Normalizing ends that.
    // The mark is the three-valued OR of the test over the right rows that meet the conditions,
    // as in `x = ANY (...)`. With no test, it says whether there is such a row.
    Column mark;
    const Expression *mark_test;

    JoinKeyList keys;
    bool holds_left;          // The left input is built or held, and the right one streams past it.
    const ScanNode *lookup;   // An index join's right side.
    const JoinSearch *search; // Of a nested loop. May be NULL.
} JoinNode;

// DISTINCT is an aggregate with only keys. The binder builds grouping sets from plain groups.
typedef struct {
    ColumnList keys; // Input columns, emitted under the same ids. With none, there is one row.
    AssignmentList aggregates; // Each is an EXPRESSION_AGGREGATE.
    bool is_partial; // An aggregate above finishes the work, so a group may come out in pieces.
} AggregateNode;

typedef enum { FRAME_ROWS, FRAME_RANGE, FRAME_GROUPS } FrameUnit;
typedef enum { EXCLUDE_NOTHING, EXCLUDE_CURRENT_ROW, EXCLUDE_GROUP, EXCLUDE_TIES } FrameExclusion;
typedef enum {
    BOUND_UNBOUNDED_PRECEDING,
    BOUND_PRECEDING,
    BOUND_CURRENT_ROW,
    BOUND_FOLLOWING,
    BOUND_UNBOUNDED_FOLLOWING,
} BoundKind;

typedef struct {
    BoundKind kind;
    const Expression *offset; // The same in all rows. For ROWS and GROUPS it is a bigint.
    // For RANGE with an offset: the current row's key moved by it, and a row's key in that type.
    const Expression *edge, *key;
} FrameBound;

typedef struct {
    FrameUnit unit;
    FrameBound start, end;
    FrameExclusion exclusion;
} Frame;

typedef struct {
    Column column;
    const Expression *call; // An EXPRESSION_WINDOW or an EXPRESSION_AGGREGATE.
    Frame frame;
} WindowCall;

// What the attempts before a row leave behind. Both are bigint.
typedef struct {
    // How many rows from this one on they looked at, NEXT's reach included, or more. Finding that
    // the partition has ended is a look at one more row. It depends on the rows alone, and not on
    // where matching was resumed.
    Column lookahead;
    Column match_count;
} MatchProgress;

// Also of a pattern node, which has no calls. ONE ROW PER MATCH emits the partition columns and
// the measures. All else emits the input's columns, then the calls, then the measures.
typedef struct {
    ColumnList partition;
    SortKeyList order;
    SortKeyList tie_order; // Sorts the peers among themselves, and they stay peers.
    LIST(WindowCall) calls;

    const struct PatternSpecification *pattern; // NULL for a plain window. Holds no expression.
    bool emits_one_row_per_match;
    Frame pattern_frame;
    ExpressionList definitions; // One for each of the pattern's variables.
    AssignmentList measures;

    // For views, which match a partition again from the middle. Ids are zero where unused.
    // Read from the input. Matching starts at a partition's first row that has them, or else at
    // its first row. The rows before are there only for PREV, and emit nothing.
    MatchProgress resume;
    // Defined here. The node then emits only the input's columns and these, for each row at which
    // an attempt starts, unless it equals the row before in `order` and `tie_order`.
    MatchProgress trace;
    // Emit nothing of a partition from the first attempt that looks past its last row.
    bool holds_open_matches;
} WindowNode;

// ORDER BY in a subquery is a limit with no count. Physically, the input comes in that order.
typedef struct {
    SortKeyList order;
    const Expression *count, *offset; // Bigints that read no column of the input, or NULL.
    bool keeps_ties;
} LimitNode;

typedef struct {
    SortKeyList order;
    uint64_t limit; // Only so many first rows are wanted. Zero for all.
} SortNode;

typedef struct {
    ColumnList defined;
    LIST(ColumnList) sources; // For each input, its column for each defined one.
    uint32_t cte;             // Of a recursive union: what its consumers name.
    bool is_distinct;         // Of a recursive union.
} UnionNode;

typedef struct {
    uint32_t cte;
    const char *name;
    ColumnList shared; // The producer's columns that consumers can read.
    bool must_materialize, must_inline;
} WithNode;

typedef struct {
    uint32_t cte;
    const char *name;
    ColumnList defined;
    // For each, the id of the producer's shared column, or of the recursive union's defined one.
    NumberList sources;
} ConsumerNode;

typedef struct {
    const TableSource *source;
    ColumnList defined;
    TableRequest request; // Its columns go with the defined ones.
    bool is_divided;      // Each segment reads its own share of the morsels.
} FunctionScanNode;

typedef struct {
    ColumnList defined;
    uint32_t row_count;
    ExpressionList cells; // Row by row.
} ValuesNode;

typedef struct {
    const Expression *call;
    ColumnList defined;
} SetCall;

typedef struct {
    LIST(SetCall) calls; // The shorter ones are padded with NULLs.
    Column ordinality;   // Its id is zero if it is not wanted.
    bool keeps_empty;    // A row with no results is emitted once, with NULLs.
} ExpandNode;

typedef enum { MODIFY_INSERT, MODIFY_UPDATE, MODIFY_DELETE } ModifyKind;

typedef struct {
    const IndexDefinition *index; // NULL for a conflict on any unique index.
    bool updates;
    ColumnList existing;        // Defined here: the stored row, for the next two to read.
    ExpressionList assignments; // The whole new row. They also read the node's `values`.
    const Expression *condition;
} OnConflict;

// Enforces NOT NULL, CHECK and partition bounds, and routes rows to partitions. For each row that
// it changes, it emits the input's columns and `written`.
typedef struct {
    ModifyKind kind;
    const Relation *relation;
    Column row_id, partition; // Of the row to update or delete.
    Column home;              // Its segment, in a plan for several. Id zero if that is not known.
    ColumnList values;        // The whole new row, in the table's types.
    ColumnList written; // Defined here: the row as stored. Empty for a delete, or if unwanted.
    const OnConflict *conflict;
    bool is_silent; // It emits no rows.
} ModifyNode;

typedef enum {
    MOTION_GATHER, // To one segment. The others send to all.
    MOTION_REDISTRIBUTE,
    MOTION_BROADCAST,
    MOTION_RANDOM,
    MOTION_ROUTED, // Its one key is the number of the receiving segment.
} MotionKind;

// Ends a slice, which is the part of the plan down to the next motions.
typedef struct {
    MotionKind kind;
    ColumnList keys;     // A redistribution hashes these in order, as a divided scan does.
    SortKeyList order;   // A gather merges its senders' rows, which come in this order.
    bool has_one_sender; // The slice below runs once, and not on every segment.
    uint32_t segment_count;
} MotionNode;

// Passes its rows on. It stands on the held side of a hash join, and the scan on the other side.
// That scan skips each partition whose condition was true for none of the rows.
typedef struct SelectorNode {
    uint32_t selection; // The id of a column that the scan defines.
    const Relation *relation;
    RelationList partitions;
    ExpressionList conditions; // One for each partition, over the input's columns.
} SelectorNode;

// A leaf in the body of the nearest reducer: what is left of one relation, under the same ids.
typedef struct {
    uint32_t step;
    const char *name;
    ColumnList columns;
    double rows;        // An estimate.
    const Plan *origin; // The relation's logical plan, for other estimates.
} ReducedNode;

struct Plan {
    PlanKind kind;
    PlanList inputs;
    ColumnList columns;
    union {
        ScanNode scan;
        FunctionScanNode function_scan;
        ValuesNode values;
        ExpressionList conditions; // A filter's conjuncts.
        AssignmentList assignments;
        ExpandNode expand;
        JoinNode join;
        AggregateNode aggregate;
        WindowNode window;
        LimitNode limit;
        SortNode sort;
        UnionNode union_all;
        WithNode with;
        ConsumerNode consumer;
        ModifyNode modify;
        MotionNode motion;
        SelectorNode selector;
        const struct ReducerNode *reducer;
        ReducedNode reduced;
    };
    double rows, cost;                              // The optimizer's estimates.
    const PhysicalProperties *required, *delivered; // Of a node that the search chose.
    // The optimizer's cache of what it derived about this node. Building a node clears it.
    struct LogicalProperties *properties;
};

// What all of a statement's plans share.
typedef struct {
    Arena *arena;
    const Catalog *catalog;
    ColumnId last_column;
    uint32_t last_cte;
} Query;

static inline Column query_new_column(Query *query, Type type, const char *name) {
    return (Column){++query->last_column, type, name};
}

// A plan, and how its rows are to come out.
typedef struct {
    const Plan *plan;
    ColumnList columns; // A column may stand twice.
    SortKeyList order;  // Its columns need not be among those.
} PlanRoot;
