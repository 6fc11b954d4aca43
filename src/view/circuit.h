// view/circuit.h: a view as a chain of stages, each of which keeps one table current.
// - A stage's input is stateless: scans, filters, projections, unions and joins, over stored
//   tables and earlier stages. view/delta/ turns that into a plan of its changes.
// - Whatever needs state is a stage: groups, rankings and windows, and the view's own rows.
// - The last stage's table is the view. Its hidden columns follow the visible ones.
#pragma once

#include "view/algebra.h"
#include "view/record.h"

typedef enum {
    STAGE_ROWS,       // Stores its input's rows.
    STAGE_GROUPS,     // Stores a row of accumulators for each group of its input.
    STAGE_PARTITIONS, // Stores an operation's results, and runs it again where its input changed.
    STAGE_CLOCK, // Stores the time that a time window was last moved to. It has no input to follow.
} StageKind;

typedef enum {
    ACCUMULATE_COUNT,
    ACCUMULATE_SUM,       // NULL while its count is zero.
    ACCUMULATE_EXACT_SUM, // Of floating values, with no rounding.
    ACCUMULATE_LEAST,
    ACCUMULATE_GREATEST,
} AccumulatorKind;

// A scan, and the expressions on it that an ordered index must have as keys.
typedef struct {
    const Plan *scan;
    ExpressionList equal, ordered;
    const Direction *directions; // One for each ordered key.
} OrderedSource;

typedef struct {
    AccumulatorKind kind;
    Column column;        // Its value, which is also the aggregate's result.
    Column argument;      // Its id is zero in the count of all rows.
    uint32_t count;       // Of a sum: the accumulator that counts its argument.
    OrderedSource source; // Of an extreme: where to find the next one.
} Accumulator;
typedef LIST(Accumulator) AccumulatorList;

// How far a result reaches into a partition's order. All the measures that are set apply.
typedef struct {
    uint64_t rows;
    bool has_groups, has_distance;
    uint64_t groups; // Of peers, beyond the row's own.
    double distance; // In the units in which the first key is stored.
} Margin;

// Says that a change alters only the results of a span of rows around it. The operation then runs
// on that span as it was and as it is. Results that its edges cut short are the same in both runs,
// and cancel.
typedef struct {
    Margin before, after;    // What a result reads around its row.
    uint32_t peer_key_count; // The first so many ordered keys make peers.
    bool is_prefix;          // Only the first rows have results: those that the margins cover.
    bool is_pattern;         // The first carried value is then a lookahead.

    // Where results depend on all earlier rows, the stage before holds checkpoints: a sample of
    // rows, each with what the rows before it carry over. A span starts at one, and ends once the
    // two runs agree on a later one.
    const struct Stage *checkpoints;
    const Plan *trace; // Over spans: every row that could be a checkpoint.
    ColumnList carried;
    Column span, weight; // With the source's columns and the carried ones, the span's rows.
} Locality;

// A relation that a stage scans, and the tables that hold its rows.
typedef struct {
    const Relation *relation;
    LIST(const Table *) tables;
} StageSource;

typedef struct Stage {
    StageKind kind;
    Relation *relation; // Only a description until the circuit is attached to its tables.
    const Plan *input;
    // The table's columns. They read the input's columns, or else the keys and accumulators, or
    // else the operation's columns. A table of rows has one more column: a hash of these.
    ExpressionList stored;
    // Of groups, their keys. Of partitions, the partition columns, which `stored` holds bare.
    ColumnList keys;

    AccumulatorList accumulators; // The first counts the group's rows.

    // A chain of one-input nodes that ends in `input`, or with no keys any plan over it.
    const Plan *operation;
    OrderedSource source; // The rows of `input`, by partition and in the operation's order.
    uint64_t limit;       // If nonzero, only so many first rows of a partition matter.

    const Locality *locality;   // NULL if a change redoes its whole partition.
    const Plan *span_operation; // The operation over spans. It also emits their weight.
    ColumnList sorted;          // Of checkpoints: stored bare, and next in the table's index.

    LIST(StageSource) sources; // All that `input` reads.
} Stage;

typedef struct {
    Query *query;
    LIST(Stage *) stages;
    NameList names;          // Of the visible columns.
    NumberList dependencies; // The relations that the query names.
    RelationList scanned;    // The relations that it scans, but for its own.
    RelationList sources;    // The stored tables that hold their rows.
    NumberList choices;
    const Relation *clock; // The first stage's table, if the view has a time window.
    uint64_t fingerprint;
    const char *recomputed; // What a change makes it recompute, for a notice. NULL for nothing.
} Circuit;

// The query of a view, bound and normalized, with its results made to depend on the data alone.
typedef struct {
    const Plan *plan;
    ColumnList columns;
    NameList names;
    NumberList dependencies;
    bool reads_clock; // As its first parameter.
} Definition;
Status definition_prepare(const ViewWork *work, Query *query, const Relation *view,
                          const ViewRecord *record, Definition *definition);

// Works out the stages. It decides by statistics, unless it `repeats` the record's choices.
Status circuit_design(const ViewWork *work, Query *query, const Relation *view,
                      const ViewRecord *record, bool repeats, Circuit *circuit);
// Replaces the stages' descriptions by the catalog's relations.
Status circuit_attach(Circuit *circuit, const Relation *view, const ViewRecord *record);

static inline bool stage_is_clustered(const Stage *stage) {
    return stage->kind == STAGE_GROUPS || stage->kind == STAGE_CLOCK;
}

// Hashes all that decides what the tables hold, and no name or column id.
Status circuit_take_fingerprint(Circuit *circuit);
// Whether the recorded tables are right for the circuit, which may have gained empty partitions.
Status circuit_fits_record(const Circuit *circuit, const ViewRecord *record, bool *fits);

// Where `stored` holds a column bare.
uint32_t stage_position(const Stage *stage, Column column);
