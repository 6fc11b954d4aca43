// execute/pattern/output.h: the rows that matches put out, with their measures and window calls.
#pragma once

#include "execute/pattern/conditions.h"

// A window function whose frame is the match.
typedef struct {
    const Expression *call;
    uint32_t aggregate;       // Among the parts, if it is one.
    const Program *arguments; // Otherwise, over the input's rows.
} MatchCall;

typedef struct {
    FormulaParts parts;
    NumberList passed; // The input's columns that come first. Then come the calls and the measures.
    LIST(MatchCall) calls;
    Formula measures;
    TypeList measure_types;
    bool needs_labels;
} Outputs;

Status outputs_compile(FormulaCompiler compiler, const WindowNode *node, Outputs *outputs);

// The output of whole matches, which is then handed on in batches.
typedef struct {
    Row *rows;  // The input's row for each.
    Row *slots; // Its probe, or NO_ROW if it has no match.
    uint32_t count, emitted;
    Match *matches;
    uint32_t match_count;
    Probes probes;
    Row *probe_matches; // For each probe, its match, and its place among all the matches' rows.
    Row *probe_positions;
    uint32_t position_count;
} Chunk;

typedef struct {
    Scene scene;
    const Outputs *outputs;
    Matching *matching;
    Arena *arena; // The chunk's.
    ArenaMark empty;
    Chunk chunk;
    ScopeRows *scopes;
    Rows *call_arguments;      // For each call that is no aggregate, over all the scene's rows.
    uint32_t partition, match; // What comes next.
    uint32_t matched_count;    // Of partitions whose matchers have run.
    Row covered_end;           // Rows before it are in the output, or in a match.
} Emitter;

// The caller has filled in the first group of fields.
Status emitter_start(Emitter *emitter);
Status emitter_next(Emitter *emitter, Batch *batch, bool *is_last);
