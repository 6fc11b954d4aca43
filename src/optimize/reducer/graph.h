// optimize/reducer/graph.h: an aggregate over a join, seen as relations that share classes of
// equal columns.
#pragma once

#include "optimize/optimizer.h"

// A set of members, or of classes.
typedef uint64_t Bits;
enum { MAX_MEMBERS = 64, MAX_CLASSES = 64 };

static inline Bits bit(uint32_t number) { return UINT64_C(1) << number; }
static inline uint32_t lowest_bit(Bits bits) { return (uint32_t)__builtin_ctzll(bits); }
static inline bool has_many_bits(Bits bits) { return bits & (bits - 1); }
#define BITS_EACH(number, bits)                                       \
    for (Bits number##_left = (bits), number = 0;                     \
         number##_left && (number = lowest_bit(number##_left), true); \
         number##_left &= number##_left - 1)

typedef struct {
    const Plan *plan;
    Bits classes;
    Column *keys;         // By class.
    ColumnList read;      // By the aggregate, or by a residual condition.
    bool is_scan;         // It is best read by scanning one table, which key sets then thin out.
    double stored_rows;   // How many rows reading it looks at.
    Bits indexed_classes; // Those whose keys its scan can look up.
} Member;

typedef struct {
    AssignmentList keys; // The aggregate's, over the members' columns, as are the next two.
    AssignmentList aggregates;
    ExpressionList residuals; // The conditions that are neither classes nor of one member.

    LIST(Member) members;
    uint32_t class_count;
    Bits narrow_classes; // Integers of at most 32 bits.
    // The members whose duplicates change the answer. None if the aggregates ignore duplicates.
    Bits counted;
    Bits outputs;  // Those with columns to read.
    Bits weighted; // Outputs whose rows need weights.
    Bits core;     // Those that a real join must combine. Else none.
    // There are no keys, and each aggregate reads at most one member. One that reads none is left
    // to the root.
    bool is_separable;
    bool counts_at_root; // Such an aggregate exists.
} ReducerGraph;

static inline Bits graph_all_members(const ReducerGraph *graph) {
    return UINT64_MAX >> (MAX_MEMBERS - graph->members.count);
}

// Gives NULL if the aggregate or its input is of a kind that the reducer cannot serve.
Status reducer_graph_of(Optimizer *optimizer, const Plan *aggregate, ReducerGraph **graph);

// The classes that a member shares with others among `remaining`.
Bits graph_shared_classes(const ReducerGraph *graph, uint32_t member, Bits remaining);
// Those of `remaining` that have all the classes, and could be the member's parent. A member that
// has one for its shared classes is an ear, and can be removed (Graham; Yu and Ozsoyoglu).
Bits graph_parents(const ReducerGraph *graph, uint32_t member, Bits shared, Bits remaining);

Status member_is_unique_on(Arena *arena, const Member *member, Bits classes, bool *is_unique);
bool aggregate_ignores_duplicates(const Expression *call);
