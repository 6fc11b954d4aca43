// slice/slice.h: a statement whose plan is cut into slices, which run one task at a time.
// Every process plans the statement for itself, and the signature shows that they all agree.
// Between slices, each column travels as a plain type of the same width, so no value can change.
#pragma once

#include "api/statement/statement.h"
#include "plan/slice.h"

typedef struct {
    LIST(TableSource) sent; // By each task of one slice.
} SliceInput;

typedef struct {
    FreshetCut described;
    SliceList slices; // Of a query, the last one only turns the rows back into their own types.
    uint32_t segment_count;
    uint64_t plan_hash;
    NameList names; // Of the statement's result, as are the types.
    TypeList types;

    // The task that runs next.
    bool has_task;
    uint32_t slice, task;
    int64_t time;
    Arena input_arena;
    SliceInput *inputs; // By the slice that sent them.
    uint64_t *part_sizes;
} Cut;

extern const Command slice_command;

Type slice_carrier_type(Type type);
// The rows that the selected task has of one slice, in their own types.
Status slice_input_source(Arena *arena, const Cut *cut, uint32_t sender, TableSource *source);
// Whether the selected slice's rows go to another one.
static inline bool cut_sends_rows(const Cut *cut) { return cut->slice + 1 < cut->slices.count; }
