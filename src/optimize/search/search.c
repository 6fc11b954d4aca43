// Finds a group's cheapest plan for a requirement: one of its candidates, or an enforcer on top of
// its own winner for a weaker requirement. The best so far bounds the rest.
#include "optimize/search/operators.h"

// A selector is taken to leave this share of its scan's partitions.
static const double selected_share = 0.5;

static double cost_on_one_segment(const Memo *memo, Cost cost, double share, bool is_spread) {
    double total = cost.start + cost.run * share;
    return is_spread ? total / memo->segment_count : total;
}

static Status offer(Memo *memo, Winner *best, const Plan *node, const Winner **inputs,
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
    const OperatorProperties *operator= operator_properties(candidate->node.kind);
    uint32_t count = candidate->node.inputs.count;
    bool is_reversed = operator->plans_right_first && operator->plans_right_first(request);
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
        TRY(operator->require(request, input, &wanted));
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
    return offer(memo, best, &candidate->node, request->inputs, delivered, below + thinned * own);
}

static Status try_candidate(Memo *memo, const Candidate *candidate, Winner *best) {
    const Winner *few[2];
    Request request = {memo, best->group, candidate, &best->required, .inputs = few};
    if (candidate->node.inputs.count > COUNT_OF(few))
        TRY(ARENA_NEW(memo->arena, request.inputs, candidate->node.inputs.count));
    const OperatorProperties *operator= operator_properties(candidate->node.kind);
    uint32_t count = operator->count_choices ? operator->count_choices(&request) : 1;
    for (; request.choice < count; request.choice++) TRY(try_request(&request, best));
    return STATUS_OK;
}

static Status offer_enforcer(Memo *memo, Winner *best, Plan fields, const Winner *input,
                             PhysicalProperties delivered, double cost) {
    cost = input->cost + cost * memo_noise(memo, (uint64_t)fields.kind << 48 | best->group->number);
    if (best->node && cost >= best->cost) return STATUS_OK;
    fields.inputs = (PlanList){&best->group->logical, 1};
    const Plan *node = arena_copy(memo->arena, &fields, sizeof fields);
    TRY(ALLOCATED(node));
    return offer(memo, best, node, &input, delivered, cost);
}

static Status enforce_selector(Memo *memo, Winner *best) {
    Required weaker = best->required;
    const Winner *input;
    weaker.properties.selector = NULL;
    TRY(memo_search(memo, best->group, &weaker, &input));
    if (!input->node) return STATUS_OK;
    PhysicalProperties delivered = input->delivered;
    delivered.selector = best->required.properties.selector;
    Plan node = {.kind = PLAN_PARTITION_SELECTOR, .selector = *delivered.selector};
    // A partition's condition is dropped once a row has met it.
    double cost =
        MIN(best->group->volume.rows, 10 * BATCH_ROWS) * node.selector.partitions.count * 0.2;
    return offer_enforcer(memo, best, node, input, delivered, cost);
}

static bool consumes_a_cte(const Group *group) {
    return !column_set_is_empty(group->logical->properties->consumed);
}

// A spool over a consumer would go on giving the first round of a recursion.
static Status enforce_rewindability(Memo *memo, Winner *best) {
    if (consumes_a_cte(best->group) || best->required.properties.selected) return STATUS_OK;
    Required weaker = {best->required.properties, 1};
    const Winner *input;
    weaker.properties.rewindability = REWIND_NONE;
    TRY(memo_search(memo, best->group, &weaker, &input));
    if (!input->node) return STATUS_OK;
    PhysicalProperties delivered = input->delivered;
    delivered.rewindability = REWIND_MARK_RESTORE;
    return offer_enforcer(memo, best, (Plan){.kind = PLAN_SPOOL}, input, delivered,
                          cost_total(cost_copy(best->group->volume)));
}

static Status enforce_order(Memo *memo, Winner *best) {
    Required weaker = {best->required.properties, 1};
    const Winner *input;
    weaker.properties.order = (SortKeyList){0};
    TRY(memo_search(memo, best->group, &weaker, &input));
    if (!input->node) return STATUS_OK;
    PhysicalProperties delivered = input->delivered;
    delivered.order = best->required.properties.order;
    double cost = cost_on_one_segment(memo, cost_sort(best->group->volume, best->required.share), 1,
                                      distribution_is_spread(delivered.distribution));
    return offer_enforcer(memo, best, (Plan){.kind = PLAN_SORT, .sort.order = delivered.order},
                          input, delivered, cost);
}

static MotionNode motion_for(const PhysicalProperties *required) {
    switch (required->distribution.kind) {
    case DISTRIBUTION_SINGLETON: return (MotionNode){MOTION_GATHER, .order = required->order};
    case DISTRIBUTION_HASHED: return (MotionNode){MOTION_REDISTRIBUTE, required->distribution.keys};
    case DISTRIBUTION_REPLICATED: return (MotionNode){MOTION_BROADCAST};
    default: return (MotionNode){MOTION_RANDOM};
    }
}

// A motion cannot run twice. Nor may it part a consumer from its producer, a scan from its
// selector, or a write from its transaction.
static bool prohibits_motion(const Winner *best) {
    const PhysicalProperties *required = &best->required.properties;
    return required->rewindability != REWIND_NONE || required->selected ||
           consumes_a_cte(best->group) || best->group->logical->properties->writes ||
           (required->order.count > 0 && required->distribution.kind != DISTRIBUTION_SINGLETON);
}

static Status enforce_distribution(Memo *memo, Winner *best) {
    if (prohibits_motion(best)) return STATUS_OK;
    Required weaker = best->required;
    const Winner *input;
    weaker.properties.distribution = (Distribution){0};
    weaker.thinning = (Thinning){0};
    TRY(memo_search(memo, best->group, &weaker, &input));
    if (!input->node) return STATUS_OK;
    Plan node = {.kind = PLAN_MOTION, .motion = motion_for(&best->required.properties)};
    node.motion.segment_count = memo->segment_count;
    node.motion.has_one_sender = !distribution_is_spread(input->delivered.distribution);
    PhysicalProperties delivered = {node.motion.order, best->required.properties.distribution};
    if (node.motion.kind == MOTION_RANDOM) delivered.distribution.kind = DISTRIBUTION_RANDOM;
    Volume moved = best->group->volume;
    moved.rows *= MIN(1, weaker.share * memo->segment_count);
    return offer_enforcer(memo, best, node, input, delivered,
                          cost_total(cost_motion(node.motion.kind, moved, memo->segment_count)));
}

// A sort comes first: it reuses a winner, and gives a bound that spares most other requests.
static Status find_winner(Memo *memo, Winner *best) {
    const PhysicalProperties *required = &best->required.properties;
    if (required->selector) return enforce_selector(memo, best);
    TRY(best->required.thinning.column ? memo_expand_fully(memo, best->group)
                                       : memo_expand(memo, best->group));
    if (required->order.count > 0) TRY(enforce_order(memo, best));
    LIST_EACH (candidate, best->group->candidates) TRY(try_candidate(memo, *candidate, best));
    if (required->distribution.kind != DISTRIBUTION_ANY) TRY(enforce_distribution(memo, best));
    if (required->rewindability != REWIND_NONE && memo->segment_count > 1)
        TRY(enforce_rewindability(memo, best));
    return STATUS_OK;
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
