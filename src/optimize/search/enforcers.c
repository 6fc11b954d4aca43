#include "optimize/search/enforcers.h"

static Status offer_enforcer(Memo *memo, Winner *best, Plan fields, const Winner *input,
                             PhysicalProperties delivered, double cost) {
    cost = input->cost + cost * memo_noise(memo, (uint64_t)fields.kind << 48 | best->group->number);
    if (best->node && cost >= best->cost) return STATUS_OK;
    fields.inputs = (PlanList){&best->group->logical, 1};
    const Plan *node = arena_copy(memo->arena, &fields, sizeof fields);
    TRY(ALLOCATED(node));
    return winner_offer(memo, best, node, &input, delivered, cost);
}

static Status add_selector(Memo *memo, Winner *best) {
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

// What reads a CTE may change with each round of a recursion, and is then spooled again.
static Status add_spool(Memo *memo, Winner *best) {
    Required weaker = {best->required.properties, 1, best->required.thinning};
    Rewindability *rewindability = &weaker.properties.rewindability;
    bool may_change = !column_set_is_empty(best->group->logical->properties->consumed);
    // Only a motion is not rescannable.
    if (*rewindability == REWIND_RESCANNABLE && (may_change || memo->segment_count == 1))
        return STATUS_OK;
    *rewindability = may_change ? REWIND_RESCANNABLE : REWIND_NONE;
    const Winner *input;
    TRY(memo_search(memo, best->group, &weaker, &input));
    if (!input->node) return STATUS_OK;
    PhysicalProperties delivered = input->delivered;
    delivered.rewindability = REWIND_MARK_RESTORE;
    double cost = cost_on_one_segment(memo, cost_copy(best->group->volume), 1,
                                      distribution_is_spread(delivered.distribution));
    return offer_enforcer(memo, best, (Plan){.kind = PLAN_SPOOL}, input, delivered, cost);
}

static Status add_sort(Memo *memo, Winner *best) {
    Required weaker = {best->required.properties, 1};
    if (weaker.properties.rewindability > REWIND_RESCANNABLE) return STATUS_OK;
    const Winner *input;
    weaker.properties.order = (SortKeyList){0};
    TRY(memo_search(memo, best->group, &weaker, &input));
    if (!input->node) return STATUS_OK;
    PhysicalProperties delivered = input->delivered;
    delivered.order = best->required.properties.order;
    delivered.rewindability = MIN(delivered.rewindability, REWIND_RESCANNABLE);
    double cost = cost_on_one_segment(memo, cost_sort(best->group->volume, best->required.share), 1,
                                      distribution_is_spread(delivered.distribution));
    return offer_enforcer(memo, best, (Plan){.kind = PLAN_SORT, .sort.order = delivered.order},
                          input, delivered, cost);
}

static MotionNode motion_for(PhysicalProperties *required) {
    Distribution *distribution = &required->distribution;
    switch (distribution->kind) {
    case DISTRIBUTION_SINGLETON: return (MotionNode){MOTION_GATHER, .order = required->order};
    case DISTRIBUTION_HASHED: return (MotionNode){MOTION_REDISTRIBUTE, distribution->keys};
    case DISTRIBUTION_REPLICATED: return (MotionNode){MOTION_BROADCAST};
    case DISTRIBUTION_ROUTED: return (MotionNode){MOTION_ROUTED, {&distribution->home, 1}};
    default: return (MotionNode){MOTION_RANDOM};
    }
}

// A motion cannot run twice, or part a scan from its selector. Only a gather keeps an order.
static bool survives_motion(const PhysicalProperties *required) {
    return required->rewindability == REWIND_NONE && !required->selected &&
           (required->order.count == 0 || required->distribution.kind == DISTRIBUTION_SINGLETON);
}

static Volume moved_volume(const Memo *memo, const Winner *best) {
    const Plan *logical = best->group->logical;
    Volume moved = best->group->volume;
    moved.rows *= MIN(1, best->required.share * memo->segment_count);
    return logical->kind == PLAN_MODIFY && logical->modify.is_silent ? (Volume){0} : moved;
}

static Status add_motion(Memo *memo, Winner *best) {
    if (!survives_motion(&best->required.properties)) return STATUS_OK;
    Required weaker = {best->required.properties, best->required.share};
    const Winner *input;
    weaker.properties.distribution = (Distribution){0};
    TRY(memo_search(memo, best->group, &weaker, &input));
    if (!input->node) return STATUS_OK;
    Plan node = {.kind = PLAN_MOTION, .motion = motion_for(&best->required.properties)};
    node.motion.segment_count = memo->segment_count;
    node.motion.has_one_sender = !distribution_is_spread(input->delivered.distribution);
    PhysicalProperties delivered = {node.motion.order, best->required.properties.distribution};
    if (node.motion.kind == MOTION_RANDOM) delivered.distribution.kind = DISTRIBUTION_RANDOM;
    Cost cost = cost_motion(node.motion.kind, moved_volume(memo, best), memo->segment_count);
    return offer_enforcer(memo, best, node, input, delivered, cost_total(cost));
}

Status enforce(Memo *memo, Winner *best, Property property) {
    // The join that asks for a selector looks for it right below.
    if (best->required.properties.selector && property != PROPERTY_PARTITIONS) return STATUS_OK;
    switch (property) {
    case PROPERTY_PARTITIONS: return add_selector(memo, best);
    case PROPERTY_ORDER: return add_sort(memo, best);
    case PROPERTY_DISTRIBUTION: return add_motion(memo, best);
    default: return add_spool(memo, best);
    }
}
