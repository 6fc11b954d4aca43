// The required and derived properties of joins. One input is planned first, so that the other can
// match what it really delivers.
#include "optimize/search/operators.h"

enum { LEFT, RIGHT };

typedef enum {
    LAYOUT_SINGLETON,
    LAYOUT_LEFT_HASHED, // The left side is hashed on any of its keys, and the right side follows.
    LAYOUT_RIGHT_HASHED,
    LAYOUT_LEFT_STAYS, // Wherever it is, and all of the right side comes to it.
    LAYOUT_RIGHT_STAYS,
    LAYOUT_COUNT
} Layout;

static const JoinNode *join_of(const Request *request) { return &request->candidate->node.join; }

static uint32_t count_layouts(const Request *request) {
    return request_is_distributed(request) ? LAYOUT_COUNT : 1;
}

static Layout layout_of(const Request *request) { return request->choice % count_layouts(request); }

static bool plans_right_first(const Request *request) {
    return layout_of(request) == LAYOUT_RIGHT_HASHED || layout_of(request) == LAYOUT_RIGHT_STAYS;
}

static Column key_column(const JoinKey *key, uint32_t side) {
    return side == LEFT ? key->left : key->right;
}

// Exactly, because hashing on fewer keys would send partners to different segments.
static Status require_partners(const Request *request, uint32_t input, Required *wanted) {
    const Winner *first = request->inputs[1 - input];
    Distribution *partner = &wanted->properties.distribution;
    *partner = (Distribution){DISTRIBUTION_HASHED, .is_exact = true};
    LIST_EACH (hashed, first->delivered.distribution.keys) {
        bool is_found = false;
        LIST_EACH (key, join_of(request)->keys) {
            TRY(columns_are_equivalent(request->memo->arena, first->group->logical, *hashed,
                                       key_column(key, 1 - input), &is_found));
            if (!is_found) continue;
            TRY(LIST_APPEND(request->memo->arena, &partner->keys, key_column(key, input)));
            break;
        }
        if (!is_found) return require_nothing_possible(wanted);
    }
    return STATUS_OK;
}

static Status require_layout(const Request *request, uint32_t input, Required *wanted) {
    const JoinNode *join = join_of(request);
    Distribution *distribution = &wanted->properties.distribution;
    Layout layout = layout_of(request);
    const Winner *first = request->inputs[1 - input];
    if (!request_is_distributed(request)) return STATUS_OK;
    if (layout == LAYOUT_SINGLETON) {
        distribution->kind = DISTRIBUTION_SINGLETON;
        return STATUS_OK;
    }
    if (layout == LAYOUT_LEFT_HASHED || layout == LAYOUT_RIGHT_HASHED) {
        if (join->keys.count == 0) return require_nothing_possible(wanted);
        if (first) return require_partners(request, input, wanted);
        distribution->kind = DISTRIBUTION_HASHED;
        LIST_EACH (key, join->keys)
            TRY(LIST_APPEND(request->memo->arena, &distribution->keys, key_column(key, input)));
        return STATUS_OK;
    }
    // A side that is copied to every segment cannot tell which of its rows nobody matched.
    if (join->kind == JOIN_FULL || (layout == LAYOUT_RIGHT_STAYS && join->kind != JOIN_INNER))
        return require_nothing_possible(wanted);
    if (!first) return require_same_distribution(request, input, wanted);
    if (first->delivered.distribution.kind == DISTRIBUTION_SINGLETON)
        return require_nothing_possible(wanted);
    distribution->kind = DISTRIBUTION_REPLICATED;
    return STATUS_OK;
}

static Status join_derive(const Request *request, PhysicalProperties *delivered) {
    const Distribution *left = &request->inputs[LEFT]->delivered.distribution;
    const Distribution *right = &request->inputs[RIGHT]->delivered.distribution;
    bool follows_right = layout_of(request) == LAYOUT_RIGHT_STAYS
                             ? right->kind != DISTRIBUTION_UNIVERSAL
                             : left->kind == DISTRIBUTION_UNIVERSAL;
    delivered->distribution = follows_right ? *right : *left;
    delivered->distribution.home = left->home.id ? left->home : right->home;
    if (join_of(request)->kind == JOIN_FULL && distribution_is_spread(*left))
        delivered->distribution = (Distribution){DISTRIBUTION_RANDOM};
    return STATUS_OK;
}

// Dropping an input's rows early must drop only the joined rows that come from them.
static void pass_selection(const Request *request, uint32_t input, Required *wanted) {
    JoinKind kind = join_of(request)->kind;
    if (kind == JOIN_INNER || (input == LEFT && kind != JOIN_FULL))
        require_same_selection(request, input, wanted);
}

static uint32_t hash_join_count_choices(const Request *request) {
    return count_layouts(request) * (request->candidate->selector ? 2 : 1);
}

// Spilling reorders the streamed rows, so no order is asked of them.
static Status hash_join_require(const Request *request, uint32_t input, Required *wanted) {
    bool is_held = input == (join_of(request)->holds_left ? LEFT : RIGHT);
    if (!is_held) wanted->share = request->required->share;
    pass_selection(request, input, wanted);
    if (request->choice >= count_layouts(request)) {
        if (!is_held && wanted->properties.selected) return require_nothing_possible(wanted);
        *(is_held ? &wanted->properties.selector : &wanted->properties.selected) =
            request->candidate->selector;
    }
    return require_layout(request, input, wanted);
}

// The held rows are gone through again for each streamed batch, and a search jumps about in them.
static Status nested_loop_require(const Request *request, uint32_t input, Required *wanted) {
    const JoinNode *join = join_of(request);
    PhysicalProperties *properties = &wanted->properties;
    pass_selection(request, input, wanted);
    if (input != (join->holds_left ? LEFT : RIGHT)) {
        wanted->share = request->required->share;
    } else if (join->search) {
        properties->rewindability = REWIND_MARK_RESTORE;
        LIST_EACH (key, join->keys)
            TRY(LIST_APPEND(request->memo->arena, &properties->order,
                            (SortKey){key_column(key, input)}));
        if (join->search->alternatives.count == 0)
            TRY(LIST_APPEND(request->memo->arena, &properties->order,
                            (SortKey){join_search_order(join->search)}));
    } else if (request->candidate->node.inputs.items[input]->properties->max_rows > 1) {
        properties->rewindability = REWIND_REWINDABLE;
    }
    return require_layout(request, input, wanted);
}

static Status merge_join_require(const Request *request, uint32_t input, Required *wanted) {
    wanted->share = request->required->share;
    pass_selection(request, input, wanted);
    LIST_EACH (key, join_of(request)->keys)
        TRY(LIST_APPEND(request->memo->arena, &wanted->properties.order,
                        (SortKey){key_column(key, input)}));
    return require_layout(request, input, wanted);
}

static Status merge_join_derive(const Request *request, PhysicalProperties *delivered) {
    if (join_of(request)->kind != JOIN_FULL)
        delivered->order = request->inputs[LEFT]->delivered.order;
    return join_derive(request, delivered);
}

// A segment can look up only its own rows, so each input row goes to where its partners are.
static Status require_lookup_layout(const Request *request, Required *wanted) {
    const ScanNode *lookup = join_of(request)->lookup;
    const Placement *placement = &lookup->relation->placement;
    if (placement->kind == PLACEMENT_REPLICATED || request->group->logical->kind == PLAN_INDEX_JOIN)
        return require_same_distribution(request, LEFT, wanted);
    if (placement->kind != PLACEMENT_HASHED) return require_nothing_possible(wanted);
    ExpressionList equal = lookup->ranges.items[0].equal;
    Distribution *distribution = &wanted->properties.distribution;
    *distribution = (Distribution){DISTRIBUTION_HASHED, .is_exact = true};
    LIST_EACH (position, placement->columns) {
        uint32_t i = 0;
        while (i < equal.count &&
               !expression_is_column(lookup->index->layout.keys.items[i].expression,
                                     stored_column_id(*position)))
            i++;
        if (i == equal.count || equal.items[i]->kind != EXPRESSION_COLUMN)
            return require_nothing_possible(wanted);
        TRY(LIST_APPEND(request->memo->arena, &distribution->keys, equal.items[i]->column));
    }
    return STATUS_OK;
}

static Status index_join_require(const Request *request, uint32_t input, Required *wanted) {
    wanted->share = request->required->share;
    pass_selection(request, input, wanted);
    TRY(require_same_order(request, input, wanted));
    return request_is_distributed(request) ? require_lookup_layout(request, wanted) : STATUS_OK;
}

static Status index_join_derive(const Request *request, PhysicalProperties *delivered) {
    delivered->order = request->inputs[LEFT]->delivered.order;
    if (delivered->distribution.kind == DISTRIBUTION_UNIVERSAL)
        delivered->distribution.kind = DISTRIBUTION_REPLICATED;
    return STATUS_OK;
}

const OperatorProperties hash_join_properties = {hash_join_count_choices, plans_right_first,
                                                 hash_join_require, join_derive,
                                                 .loses_order = true};
const OperatorProperties nested_loop_properties = {
    count_layouts, plans_right_first, nested_loop_require, join_derive, .loses_order = true};
const OperatorProperties merge_join_properties = {count_layouts, plans_right_first,
                                                  merge_join_require, merge_join_derive};
const OperatorProperties index_join_properties = {.require = index_join_require,
                                                  .derive = index_join_derive};
