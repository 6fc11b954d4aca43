// execute/join/probe.h: matching one streamed batch against held rows.
#pragma once

#include "execute/join/join_table.h"

// How a join matches rows. Fixed once compiled.
typedef struct {
    JoinLogic logic;
    KeyPairList keys;
    // So many of the last keys are equalities of a mark join's test, for which a NULL gives an
    // unknown mark and not a false one.
    uint32_t tested_key_count;
    bool keeps_streamed; // Streamed rows with no partner can come out.
    bool judges_held;    // Held rows come out at the end, by their verdicts.
} Matcher;

Status key_pairs_compile(Compiler *compiler, JoinKeyList keys, bool holds_left, ColumnList streamed,
                         ColumnList held, KeyPairList *pairs);
// `keys` are those of the operator's node, then any tested ones.
Status matcher_compile(Compiler *compiler, Operator *self, JoinKeyList keys, bool holds_left,
                       ColumnList streamed, ColumnList held, Matcher *matcher);

// Held rows, ready to be probed from any thread.
typedef struct {
    Rows rows;
    uint64_t dictionary_id;
    JoinTable table;
    // With tested keys, two tables on the other keys: of all rows, and of those with a NULL.
    JoinTable *doubtful;
} HeldRows;

// `held->rows` is set.
Status held_rows_index(const Matcher *matcher, Operator *owner, Arena *arena, HeldRows *held);

typedef struct {
    Batch streamed;
    const HeldRows *held;
    Verdict *held_verdicts;
    Row *heads; // For each streamed row, the rest of its chain.
    Row row;
    Padding padding;
} Probe;

// `held_verdicts` is NULL unless the matcher judges held rows. It is zeroed, and has two entries
// for each.
Status probe_start(Probe *probe, Lane *lane, const Batch *streamed, const HeldRows *held,
                   Verdict *held_verdicts);
// Yields the join's output, in the streamed rows' order.
Status probe_next(Probe *probe, Operator *self, const Matcher *matcher, Lane *lane, Batch *batch,
                  bool *is_last);

// The output for some held rows, once all streamed rows have passed.
Status probe_conclude_held(const Matcher *matcher, Arena *arena, const Rows *rows,
                           const Verdict *verdicts, Row start, uint32_t count, Batch *batch);
