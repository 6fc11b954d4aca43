// Finds a group's cheapest plan for a requirement: one of its candidates, or an enforcer on top of
// its own winner for a weaker requirement. The best so far bounds the rest.
#include "optimize/search/enforcers.h"

// A selector is taken to leave this share of its scan's partitions.
static const double selected_share = 0.5;

Status winner_offer(Memo *memo, Winner *best, const Plan *node, const Winner **inputs,
                    PhysicalProperties delivered, double cost) {
    if (best->node && cost >= best->cost) return STATUS_OK;
    bool is_satisfied;
    TRY(properties_satisfy(memo->arena, best->group->logical, &delivered,
                           &best->required.properties, &is_satisfied));
    if (!is_satisfied) return STATUS_OK;
    best->node = node;
    best->delivered = delivered;
    best->cost = cost;
    return ALLOCATED(best->inputs =
                         arena_copy(memo->arena, inputs, node->inputs.count * sizeof *inputs));
}

static Status derive(const Request *request, PhysicalProperties *delivered, bool *is_valid) {
    const Plan *node = &request->candidate->node;
    *delivered = (PhysicalProperties){.rewindability = REWIND_RESCANNABLE};
    for (uint32_t i = 0; i < node->inputs.count; i++) {
        const PhysicalProperties *input = &request->inputs[i]->delivered;
        if (i == 0) delivered->distribution = input->distribution;
        if (input->selected && input->selected != request->candidate->selector)
            delivered->selected = input->selected;
        delivered->rewindability = MIN(delivered->rewindability, input->rewindability);
    }
    TRY(operator_properties(node->kind)->derive(request, delivered));
    // Copies of the same rows would go different ways under a volatile function.
    bool is_volatile = request->group->logical->properties->volatility == VOLATILITY_VOLATILE;
    *is_valid = !is_volatile || delivered->distribution.kind != DISTRIBUTION_REPLICATED;
    if (is_volatile && delivered->distribution.kind == DISTRIBUTION_UNIVERSAL)
        delivered->distribution.kind = DISTRIBUTION_SINGLETON;
    return STATUS_OK;
}

static bool passes_key_filters(PlanKind kind) {
    return kind == PLAN_FILTER || kind == PLAN_PROJECT || kind == PLAN_HASH_AGGREGATE ||
           kind == PLAN_STREAM_AGGREGATE || kind == PLAN_HASH_JOIN || kind == PLAN_INDEX_JOIN ||
           kind == PLAN_NESTED_LOOP;
}

static Thinning thinning_of_input(const Request *request, uint32_t input) {
    const Candidate *candidate = request->candidate;
    Thinning thinning = request->required->thinning;
    if (candidate->thinning.column &&
        (!thinning.column || candidate->thinning.share < thinning.share))
        thinning = candidate->thinning;
    bool reaches = thinning.column && passes_key_filters(candidate->node.kind) &&
                   column_set_contains(candidate->node.inputs.items[input]->properties->output,
                                       thinning.column);
    return reaches ? thinning : (Thinning){0};
}

// A scan still tests each row's key.
static double thinned_cost_share(const Request *request) {
    const Thinning *thinning = &request->required->thinning;
    PlanKind kind = request->candidate->node.kind;
    if (!thinning->column) return 1;
    if (kind == PLAN_SCAN) return MAX(thinning->share, 0.4);
    return passes_key_filters(kind) ? thinning->share : 1;
}

static Status try_request(const Request *request, Winner *best) {
    Memo *memo = request->memo;
    const Candidate *candidate = request->candidate;
    const OperatorProperties *rules = operator_properties(candidate->node.kind);
    uint32_t count = candidate->node.inputs.count;
    bool is_reversed = rules->plans_right_first && rules->plans_right_first(request);
    double share = best->required.share * (best->required.properties.selected ? selected_share : 1);
    double thinned = thinned_cost_share(request);
    double least_own = thinned * cost_on_one_segment(memo, candidate->cost, share, true), below = 0;
    memset((void *)request->inputs, 0, count * sizeof *request->inputs);
    for (uint32_t step = 0; step < count; step++) {
        if (best->node && least_own + below >= best->cost) return STATUS_OK;
        uint32_t input = is_reversed ? count - 1 - step : step;
        Required wanted = {.share = 1, .thinning = thinning_of_input(request, input)};
        wanted.properties.rewindability =
            MIN(best->required.properties.rewindability, REWIND_RESCANNABLE);
        TRY(rules->require(request, input, &wanted));
        if (wanted.share == 0) return STATUS_OK;
        TRY(memo_search(memo, candidate_input(candidate, input), &wanted, &request->inputs[input]));
        if (!request->inputs[input]->node) return STATUS_OK;
        below += request->inputs[input]->cost;
    }
    PhysicalProperties delivered;
    bool is_valid;
    TRY(derive(request, &delivered, &is_valid));
    if (!is_valid) return STATUS_OK;
    double own = cost_on_one_segment(memo, candidate->cost, share,
                                     distribution_is_spread(delivered.distribution));
    return winner_offer(memo, best, &candidate->node, request->inputs, delivered,
                        below + thinned * own);
}

static Status try_candidate(Memo *memo, const Candidate *candidate, Winner *best) {
    const Winner *few[2];
    Request request = {memo, best->group, candidate, &best->required, .inputs = few};
    if (candidate->node.inputs.count > COUNT_OF(few))
        TRY(ARENA_NEW(memo->arena, request.inputs, candidate->node.inputs.count));
    const OperatorProperties *rules = operator_properties(candidate->node.kind);
    uint32_t count = rules->count_choices ? rules->count_choices(&request) : 1;
    for (; request.choice < count; request.choice++) TRY(try_request(&request, best));
    return STATUS_OK;
}

// A bit for each property that is asked for at all.
static uint32_t wanted_properties(const PhysicalProperties *required) {
    return (required->selector != NULL) << PROPERTY_PARTITIONS |
           (required->order.count > 0) << PROPERTY_ORDER |
           (required->distribution.kind != DISTRIBUTION_ANY) << PROPERTY_DISTRIBUTION |
           (required->rewindability != REWIND_NONE) << PROPERTY_REWINDABILITY;
}

// Rows that all agree on the keys are in order however they come.
static Status try_without_order(Memo *memo, Winner *best, bool *is_idle) {
    Required weaker = best->required;
    TRY(properties_satisfy(memo->arena, best->group->logical, &(PhysicalProperties){0},
                           &(PhysicalProperties){weaker.properties.order}, is_idle));
    if (!*is_idle) return STATUS_OK;
    const Winner *any;
    weaker.properties.order = (SortKeyList){0};
    TRY(memo_search(memo, best->group, &weaker, &any));
    return any->node ? winner_offer(memo, best, any->node, any->inputs, any->delivered, any->cost)
                     : STATUS_OK;
}

static Enforcing enforcing_of(const Winner *best, const Candidate *candidate, Property property) {
    return operator_enforcing(best->group, candidate, &best->required.properties, property);
}

static bool can_deliver(const Winner *best, const Candidate *candidate, uint32_t wanted) {
    for (Property property = 0; wanted >> property; property++) {
        if (wanted >> property & 1 && enforcing_of(best, candidate, property) == ENFORCER_REQUIRED)
            return false;
    }
    return true;
}

static Status try_enforcer(Memo *memo, Winner *best, uint32_t wanted, Property property) {
    if (!(wanted >> property & 1)) return STATUS_OK;
    LIST_EACH (candidate, best->group->candidates) {
        Enforcing enforcing = enforcing_of(best, *candidate, property);
        if (enforcing == ENFORCER_OPTIONAL || enforcing == ENFORCER_REQUIRED)
            return enforce(memo, best, property);
    }
    return STATUS_OK;
}

// A sort comes first: it reuses a winner, and gives a bound that spares most other requests.
static Status find_winner(Memo *memo, Winner *best) {
    uint32_t wanted = wanted_properties(&best->required.properties);
    bool is_order_idle = false;
    if (wanted >> PROPERTY_ORDER & 1) TRY(try_without_order(memo, best, &is_order_idle));
    if (is_order_idle) return STATUS_OK;
    TRY(best->required.thinning.column ? memo_expand_fully(memo, best->group)
                                       : memo_expand(memo, best->group));
    TRY(try_enforcer(memo, best, wanted, PROPERTY_PARTITIONS));
    TRY(try_enforcer(memo, best, wanted, PROPERTY_ORDER));
    LIST_EACH (candidate, best->group->candidates) {
        if (can_deliver(best, *candidate, wanted)) TRY(try_candidate(memo, *candidate, best));
    }
    TRY(try_enforcer(memo, best, wanted, PROPERTY_DISTRIBUTION));
    return try_enforcer(memo, best, wanted, PROPERTY_REWINDABILITY);
}

Status memo_search(Memo *memo, Group *group, const Required *required, const Winner **winner) {
    for (*winner = group->winners; *winner; *winner = (*winner)->next) {
        const Thinning *thinning = &(*winner)->required.thinning;
        if ((*winner)->required.share == required->share &&
            thinning->column == required->thinning.column &&
            thinning->share == required->thinning.share &&
            properties_equal(&(*winner)->required.properties, &required->properties))
            return STATUS_OK;
    }
    TRY(optimizer_check(memo->optimizer));
    Winner *best;
    TRY(ARENA_NEW(memo->arena, best, 1));
    *best = (Winner){group, *required, .next = group->winners};
    *winner = group->winners = best;
    return find_winner(memo, best);
}
