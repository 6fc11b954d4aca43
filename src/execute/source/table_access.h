// execute/source/table_access.h: what scans, index scans, index joins and writes share in reading
// stored tables.
#pragma once

#include "execute/compile.h"

// Reads those of the node's columns that are wanted, from a table that holds some of its rows.
// POSITION_PARTITION and POSITION_SEGMENT are not stored, and so never among the outputs.
Status compile_table_read(Compiler *compiler, Operator *self, const ScanNode *scan,
                          const Relation *table, ColumnSet wanted, const ScanProgram **program,
                          ColumnList *outputs);

// Compiles the reading of one table, with at least the wanted columns.
typedef Status TableCompiler(Compiler *compiler, const ScanNode *scan, const Relation *table,
                             ColumnSet wanted, Operator **result);
// Reads the relation of a scan node, or each of its partitions in turn.
Status compile_each_table(Compiler *compiler, const Plan *plan, TableCompiler *compile_table,
                          Operator **result);
// For a scan of a partitioned table's changes that does not read POSITION_PARTITION.
CompileFunction compile_partition_changes;

static inline ScanOptions scan_options_for(const Run *run, const ScanNode *scan) {
    const RunOptions *options = &run->options;
    const Relation *relation = scan->relation;
    bool is_state =
        options->view && (relation->id == options->view || relation->owner == options->view);
    Version version = is_state ? options->state_version : options->version;
    Version since = is_state ? options->state_since : options->since;
    return (ScanOptions){.version = scan->time == SCAN_EARLIER ? since : version,
                         .reads_changes = scan->time == SCAN_CHANGES,
                         .since = since,
                         .parameters = options->parameters};
}

// The index itself, or the partition's part of it.
Status compile_table_index(Compiler *compiler, const IndexDefinition *index, const Relation *table,
                           const IndexDefinition **found);

// Consecutive ranges of one form, which one probe can look up together.
typedef struct {
    IndexProbe probe;      // With no vectors.
    const Program *bounds; // For each range: its equal keys, then its low and high bounds.
    uint32_t range_count, bound_count;
    bool has_low, has_high;
} RangeProgram;

Status compile_ranges(Compiler *compiler, Operator *self, const ScanNode *scan, const Index *index,
                      const IndexRange *ranges, uint32_t count, ColumnList input,
                      RangeProgram *program);
// Either there is one range, looked up for each input row, or one input row.
Status range_program_evaluate(const RangeProgram *program, Lane *lane, const Batch *input,
                              IndexProbe *probe);
