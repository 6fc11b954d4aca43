// optimize/search/operators.h: what each physical operator requires of its inputs, and delivers.
// An operator need not know whether it meets a requirement: the search checks what it derives.
// What it does know beforehand, it says as an Enforcing, which spares the search futile work.
#pragma once

#include "optimize/search/memo.h"

// One way to run a candidate.
typedef struct {
    Memo *memo;
    const Group *group;
    const Candidate *candidate;
    const Required *required;
    uint32_t choice;
    const Winner **inputs; // NULL for those that are not planned yet.
} Request;

// Those that have an enforcer.
typedef enum {
    PROPERTY_PARTITIONS,
    PROPERTY_ORDER,
    PROPERTY_DISTRIBUTION,
    PROPERTY_REWINDABILITY,
    PROPERTY_COUNT
} Property;

// How an operator stands to an enforcer above it, for a property that is required of it.
typedef enum {
    ENFORCER_OPTIONAL,    // It may deliver the property itself, and cost decides.
    ENFORCER_REQUIRED,    // It cannot.
    ENFORCER_UNNECESSARY, // It always does.
    ENFORCER_PROHIBITED,  // It must, since an enforcer there would make the plan wrong.
} Enforcing;

typedef struct {
    uint32_t (*count_choices)(const Request *request); // NULL for one.
    bool (*plans_right_first)(const Request *request); // NULL for never.
    // `*wanted` starts as all rows in any form, as often as the operator itself is asked to run.
    // Setting its share to zero says that this choice cannot serve.
    Status (*require)(const Request *request, uint32_t input, Required *wanted);
    // `*delivered` starts with no order, and with the first input's distribution.
    Status (*derive)(const Request *request, PhysicalProperties *delivered);
    bool loses_order; // It requires an enforcer for any order.
    Enforcing (*enforcing)(const PhysicalProperties *required, Property property); // May be NULL.
} OperatorProperties;

const OperatorProperties *operator_properties(PlanKind kind);
extern const OperatorProperties hash_join_properties, nested_loop_properties, merge_join_properties,
    index_join_properties;
Enforcing operator_enforcing(const Group *group, const Candidate *candidate,
                             const PhysicalProperties *required, Property property);

static inline Status require_nothing_possible(Required *wanted) {
    wanted->share = 0;
    return STATUS_OK;
}
static inline bool request_is_distributed(const Request *request) {
    return request->memo->segment_count > 1;
}

// These hand the operator's own requirement on to an input, in terms of that input's columns.
Status require_same_order(const Request *request, uint32_t input, Required *wanted);
Status require_same_distribution(const Request *request, uint32_t input, Required *wanted);
void require_same_selection(const Request *request, uint32_t input, Required *wanted);

// Columns are compared through the equivalences and dependencies of `plan`.
Status columns_are_equivalent(Arena *arena, const Plan *plan, Column a, Column b,
                              bool *are_equivalent);
Status properties_satisfy(Arena *arena, const Plan *plan, const PhysicalProperties *delivered,
                          const PhysicalProperties *required, bool *is_satisfied);
bool properties_equal(const PhysicalProperties *a, const PhysicalProperties *b);
