// Enumerates a region's join orders once, under a quick estimate of cost, and puts the best few
// ways to form each set of leaves into the memo.
// Within a budget this is exact, after Moerkotte and Neumann's enumeration of connected subgraphs.
// Beyond it, a greedy order is refined by trying every bracketing of its leaves.
#include <math.h>

#include "optimize/join/graph.h"
#include "optimize/search/access.h"

enum {
    MOST_EXACT_SETS = 600,
    MOST_EXACT_PAIRS = 6000,
    MOST_REFINED_LEAVES = 40,
    MOST_KEPT_SPLITS = 3,
};

typedef struct Subset Subset;
typedef struct {
    Subset *left, *right;
    double cost;
} Split;

// An index of a leaf that the rows of other leaves can probe.
typedef struct {
    LeafSet from;
    double cost; // Of one probe.
} Lookup;

struct Subset {
    LeafSet leaves, neighbors;
    Volume volume;
    double cost;
    Split splits[MOST_KEPT_SPLITS]; // Cheapest first.
    uint32_t split_count;
    LIST(Lookup) lookups;
    bool is_grouping; // It is one leaf, whose cost a key filter on its groups would cut.
    Group *group;
};

typedef struct {
    Memo *memo;
    const JoinGraph *graph;
    Subset **slots;
    size_t mask, count;
    uint32_t kept_splits;
    int64_t budget;
} Ordering;

static Subset **find_slot(const Ordering *ordering, LeafSet leaves) {
    size_t at =
        (((uint64_t)leaves ^ (uint64_t)(leaves >> 64) * 31) * UINT64_C(0x9E3779B97F4A7C15)) >> 40;
    while (ordering->slots[at & ordering->mask] &&
           ordering->slots[at & ordering->mask]->leaves != leaves)
        at++;
    return &ordering->slots[at & ordering->mask];
}

static Status add_subset(Ordering *ordering, Subset fields, Subset **subset) {
    Arena *arena = ordering->memo->arena;
    if (ordering->count * 2 >= ordering->mask) {
        Ordering old = *ordering;
        ordering->mask = MAX(old.mask * 4 + 3, (size_t)31);
        TRY(ARENA_NEW(arena, ordering->slots, ordering->mask + 1));
        for (size_t i = 0; old.slots && i <= old.mask; i++) {
            if (old.slots[i]) *find_slot(ordering, old.slots[i]->leaves) = old.slots[i];
        }
    }
    ordering->count++;
    return ALLOCATED(*subset = *find_slot(ordering, fields.leaves) =
                         arena_copy(arena, &fields, sizeof fields));
}

// The leaves that have a column equal to this one of `leaf`.
static LeafSet partners_of(const JoinGraph *graph, const JoinLeaf *leaf, ColumnId id) {
    LIST_EACH (class, graph->classes) {
        LIST_EACH (member, class->members) {
            if (member->column.id == id) return class->leaves;
        }
    }
    LIST_EACH (predicate, graph->predicates) {
        for (uint32_t i = 0; i < 2 && predicate->operands[0]; i++) {
            if (expression_is_column(predicate->condition->children.items[i], id))
                return predicate->leaves;
        }
    }
    if (!leaf->attachment) return 0;
    LIST_EACH (condition, leaf->attachment->conditions) {
        const Expression *inside, *outside;
        if (condition_split_match(*condition, leaf->plan->properties->output, &inside, &outside) &&
            expression_is_column(inside, id))
            return leaf->needs;
    }
    return 0;
}

static Status find_lookups(Ordering *ordering, const JoinLeaf *leaf, Subset *subset) {
    Optimizer *optimizer = ordering->memo->optimizer;
    const ScanNode *scan = &leaf->plan->scan;
    double table_rows = estimate_table_rows(optimizer, scan);
    subset->cost = cost_total(cost_scan(table_rows, scan->filters, subset->volume));
    if (!optimizer_has(optimizer, FEATURE_INDEX_JOIN) || ordering->memo->segment_count > 1)
        return STATUS_OK;
    LIST_EACH (index, scan->relation->indexes) {
        bool is_usable;
        TRY(index_is_usable(optimizer, scan, index, &is_usable));
        const Expression *key = is_usable ? index->layout.keys.items[0].expression : NULL;
        if (key) TRY(scan_translate(optimizer->arena, scan, &key));
        if (!key || key->kind != EXPRESSION_COLUMN) continue;
        Lookup lookup = {partners_of(ordering->graph, leaf, key->column.id)};
        ColumnEstimate estimate;
        if (!lookup.from) continue;
        TRY(estimate_expression(optimizer, (ColumnSource){scan}, key, &estimate));
        TRY(partitions_probe_cost(optimizer, leaf->plan, &index->layout, 1, &lookup.cost));
        lookup.cost +=
            cost_index(1, table_rows,
                       (Volume){table_rows / estimate.distinct, index_missing_width(scan, index)})
                .run;
        TRY(LIST_APPEND(optimizer->arena, &subset->lookups, lookup));
    }
    return STATUS_OK;
}

static Status find_grouping(Ordering *ordering, const JoinLeaf *leaf, Subset *subset) {
    LIST_EACH (column, leaf->plan->columns) {
        const Plan *aggregate = plan_find_grouping(leaf->plan, column->id);
        if (!aggregate || !partners_of(ordering->graph, leaf, column->id)) continue;
        Volume keys = {.width = type_width(column->type)};
        TRY(estimate_rows(ordering->memo->optimizer, plan_input(aggregate), &keys.rows));
        subset->cost = cost_total(cost_hash_aggregate(keys, subset->volume, 1));
        subset->is_grouping = true;
        break;
    }
    return STATUS_OK;
}

static Status add_leaves(Ordering *ordering) {
    for (uint32_t i = 0; i < ordering->graph->leaves.count; i++) {
        const JoinLeaf *leaf = &ordering->graph->leaves.items[i];
        Subset *subset;
        TRY(add_subset(ordering, (Subset){leaf_bit(i), leaf->neighbors}, &subset));
        TRY(memo_group(ordering->memo, leaf->plan, &subset->group));
        subset->volume = subset->group->volume;
        TRY(leaf->plan->kind == PLAN_SCAN ? find_lookups(ordering, leaf, subset)
                                          : find_grouping(ordering, leaf, subset));
    }
    return STATUS_OK;
}

static double cost_by_lookup(const Subset *outer, const Subset *inner, double otherwise) {
    LIST_EACH (lookup, inner->lookups) {
        if (lookup->from & outer->leaves)
            otherwise = MIN(otherwise, outer->cost + outer->volume.rows * lookup->cost);
    }
    return otherwise;
}

static double split_cost(const Subset *left, const Subset *right, JoinKind kind, bool has_key,
                         Volume result) {
    bool holds_left = left->volume.rows < right->volume.rows;
    Volume held = holds_left ? left->volume : right->volume,
           streamed = holds_left ? right->volume : left->volume;
    bool filters_keys = holds_left || kind == JOIN_INNER || kind == JOIN_SEMI;
    double cost = left->cost + right->cost +
                  cost_total(has_key ? cost_hash_join(held, streamed, result, filters_keys)
                                     : cost_nested_loop(held, streamed, result));
    const Subset *thinned = holds_left ? right : left;
    if (thinned->is_grouping && has_key && filters_keys)
        cost -= thinned->cost * (1 - MIN(held.rows, result.rows) / MAX(streamed.rows, 1));
    cost = cost_by_lookup(left, right, cost);
    return kind == JOIN_INNER ? cost_by_lookup(right, left, cost) : cost;
}

static void keep_split(const Ordering *ordering, Subset *subset, Split split) {
    for (uint32_t i = 0; i < subset->split_count; i++) {
        Split *kept = &subset->splits[i];
        if (kept->left != split.left && kept->left != split.right) continue;
        if (kept->cost <= split.cost) return;
        memmove(kept, kept + 1, (--subset->split_count - i) * sizeof *kept);
    }
    uint32_t at = subset->split_count;
    if (at < ordering->kept_splits) subset->split_count++;
    for (; at > 0 && subset->splits[at - 1].cost > split.cost; at--) {
        if (at < ordering->kept_splits) subset->splits[at] = subset->splits[at - 1];
    }
    if (at < ordering->kept_splits) subset->splits[at] = split;
    subset->cost = subset->splits[0].cost;
}

// Puts a lone attached leaf on the right. False if the two cannot be joined.
static bool orient(const JoinGraph *graph, Subset **left, Subset **right) {
    if (!*left || !*right) return false;
    if (join_graph_lone_attached(graph, (*left)->leaves)) {
        Subset *attached = *left;
        *left = *right;
        *right = attached;
        if (join_graph_lone_attached(graph, (*left)->leaves)) return false;
    }
    const JoinLeaf *attached = join_graph_lone_attached(graph, (*right)->leaves);
    return !attached || leaves_contain((*left)->leaves, attached->needs);
}

// The keys that were just compared are seldom carried on.
static Volume joined_volume(const Subset *left, const Subset *right, const JoinLeaf *attached,
                            JoinStep step) {
    bool keeps_right = !attached || attached->attachment->kind == JOIN_LEFT;
    double width = left->volume.width + (keeps_right ? right->volume.width - 6 : 0);
    return (Volume){
        rows_clamp(left->volume.rows * step.share * (attached ? 1 : right->volume.rows)),
        MAX(width, 4)};
}

// Gives NULL if the two cannot be joined.
static Status join_subsets(Ordering *ordering, Subset *left, Subset *right, Subset **joined) {
    *joined = NULL;
    if (!orient(ordering->graph, &left, &right)) return STATUS_OK;
    const JoinLeaf *attached = join_graph_lone_attached(ordering->graph, right->leaves);
    LeafSet leaves = left->leaves | right->leaves;
    *joined = *find_slot(ordering, leaves);
    if (*joined && (*joined)->split_count == ordering->kept_splits &&
        left->lookups.count + right->lookups.count == 0 && !left->is_grouping &&
        !right->is_grouping &&
        left->cost + right->cost >= (*joined)->splits[ordering->kept_splits - 1].cost)
        return STATUS_OK;
    JoinStep step = join_graph_step(ordering->graph, left->leaves, right->leaves);
    if (!*joined) {
        Subset fields = {leaves, (left->neighbors | right->neighbors) & ~leaves,
                         joined_volume(left, right, attached, step)};
        TRY(add_subset(ordering, fields, joined));
    }
    double cost = split_cost(left, right, attached ? attached->attachment->kind : JOIN_INNER,
                             step.has_key, (*joined)->volume);
    cost *=
        memo_noise(ordering->memo, hash_combine((uint64_t)left->leaves, (uint64_t)right->leaves));
    keep_split(ordering, *joined, (Split){left, right, cost});
    return STATUS_OK;
}

// What to do with each connected set that is found.
typedef struct Walk {
    Ordering *ordering;
    Status (*visit)(const struct Walk *walk, LeafSet set);
    Subset *partner;
} Walk;

// Visits each connected superset of `set` that avoids `excluded`, after all of its subsets.
static Status grow(const Walk *walk, LeafSet set, LeafSet neighbors, LeafSet excluded) {
    Ordering *ordering = walk->ordering;
    LeafSet open = neighbors & ~excluded & ~set;
    for (LeafSet more = -open & open; more && ordering->budget >= 0; more = (more - open) & open)
        TRY(walk->visit(walk, set | more));
    for (LeafSet more = -open & open; more && ordering->budget >= 0; more = (more - open) & open)
        TRY(grow(walk, set | more, neighbors | join_graph_neighbors(ordering->graph, more),
                 excluded | open));
    return STATUS_OK;
}

// Starts from each of `starts` in turn, and leaves out the lower ones, so no set is found twice.
static Status walk_from(const Walk *walk, LeafSet starts, LeafSet excluded) {
    const JoinGraph *graph = walk->ordering->graph;
    for (uint32_t leaf = graph->leaves.count; leaf-- > 0;) {
        if (!(starts & leaf_bit(leaf))) continue;
        TRY(walk->visit(walk, leaf_bit(leaf)));
        TRY(grow(walk, leaf_bit(leaf), graph->leaves.items[leaf].neighbors,
                 excluded | (starts & (leaf_bit(leaf) - 1))));
    }
    return STATUS_OK;
}

static Status count_set(const Walk *walk, LeafSet set) {
    walk->ordering->budget--;
    return STATUS_OK;
}

static Status join_to_partner(const Walk *walk, LeafSet set) {
    walk->ordering->budget--;
    return join_subsets(walk->ordering, walk->partner, *find_slot(walk->ordering, set),
                        &(Subset *){NULL});
}

static Status join_to_complements(const Walk *walk, LeafSet set) {
    Subset *subset = *find_slot(walk->ordering, set);
    if (!subset) return STATUS_OK;
    LeafSet excluded = set | (leaf_bit(leaves_first(set)) - 1);
    return walk_from(&(Walk){walk->ordering, join_to_partner, subset},
                     subset->neighbors & ~excluded, excluded);
}

static Status order_exactly(Ordering *ordering, LeafSet all, bool *is_exact) {
    ordering->budget = MOST_EXACT_SETS;
    TRY(walk_from(&(Walk){ordering, count_set}, all, 0));
    if (ordering->budget >= 0) {
        ordering->budget = MOST_EXACT_PAIRS;
        TRY(walk_from(&(Walk){ordering, join_to_complements}, all, 0));
    }
    *is_exact = ordering->budget >= 0;
    return STATUS_OK;
}

typedef struct {
    Subset *items[MOST_LEAVES];
    uint32_t count;
} Forest;

// Starts from each connected part that is solved already, and from the leaves of the others.
static void plant(const Ordering *ordering, LeafSet all, Forest *forest) {
    forest->count = 0;
    while (all) {
        LeafSet part = join_graph_reach(ordering->graph, leaf_bit(leaves_first(all)), all);
        all &= ~part;
        Subset *solved = *find_slot(ordering, part);
        if (solved) forest->items[forest->count++] = solved;
        for (; part && !solved; part &= part - 1)
            forest->items[forest->count++] = *find_slot(ordering, leaf_bit(leaves_first(part)));
    }
}

// The rows of two trees' join, weighted so that a cross product comes after any other.
static double rank_pair(const JoinGraph *graph, Subset *left, Subset *right) {
    static const double cross_product_weight = 2 * MOST_ESTIMATED_ROWS;
    if (!orient(graph, &left, &right)) return INFINITY;
    if (!(left->neighbors & right->leaves))
        return left->volume.rows * right->volume.rows * cross_product_weight;
    JoinStep step = join_graph_step(graph, left->leaves, right->leaves);
    return joined_volume(left, right, join_graph_lone_attached(graph, right->leaves), step).rows;
}

// Joins the pair that ranks first, until one tree is left. Only the new tree's pairs change rank.
static Status order_greedily(Ordering *ordering, LeafSet all) {
    Forest forest;
    plant(ordering, all, &forest);
    Subset **trees = forest.items;
    size_t count = forest.count;
    double *ranks; // By the later tree, then the earlier one.
    TRY(ARENA_TAKE(ordering->memo->arena, ranks, count * count));
    for (size_t later = 1; later < count; later++) {
        for (size_t earlier = 0; earlier < later; earlier++)
            ranks[later * count + earlier] =
                rank_pair(ordering->graph, trees[earlier], trees[later]);
    }
    for (size_t round = 1; round < count; round++) {
        size_t best = count;
        double least = INFINITY;
        for (size_t later = 1; later < count; later++) {
            for (size_t at = later * count; trees[later] && at < later * count + later; at++) {
                if (ranks[at] >= least) continue;
                least = ranks[at];
                best = at;
            }
        }
        size_t kept = best % count, gone = best / count;
        TRY(join_subsets(ordering, trees[kept], trees[gone], &trees[kept]));
        trees[gone] = NULL;
        for (size_t other = 0; other < count; other++) {
            ranks[other * count + gone] = INFINITY;
            if (other != kept)
                ranks[MAX(other, kept) * count + MIN(other, kept)] =
                    rank_pair(ordering->graph, trees[kept], trees[other]);
        }
    }
    return STATUS_OK;
}

// The larger side comes first, so that the order reads like a pipeline.
static void list_leaves(Subset *subset, Forest *line) {
    if (subset->split_count == 0) {
        line->items[line->count++] = subset;
        return;
    }
    Split split = subset->splits[0];
    bool is_swapped = split.left->split_count == 0 && split.right->split_count > 0;
    list_leaves(is_swapped ? split.right : split.left, line);
    list_leaves(is_swapped ? split.left : split.right, line);
}

static Status refine(Ordering *ordering, Subset *whole) {
    Forest line = {0};
    list_leaves(whole, &line);
    uint32_t count = line.count;
    Subset **runs; // By first leaf, then by last.
    TRY(ARENA_NEW(ordering->memo->arena, runs, (size_t)count * count));
    for (uint32_t first = count; first-- > 0;) {
        Subset **row = runs + (size_t)first * count;
        row[first] = line.items[first];
        for (uint32_t last = first + 1; last < count; last++) {
            for (uint32_t end = first; end < last; end++) {
                Subset *left = row[end], *right = runs[(size_t)(end + 1) * count + last], *joined;
                if (!left || !right || !(left->neighbors & right->leaves)) continue;
                TRY(join_subsets(ordering, left, right, &joined));
                if (joined) row[last] = joined;
            }
        }
    }
    return STATUS_OK;
}

// A leaf that no condition ties to those before it waits its turn, since a list of tables would
// otherwise multiply without end.
static Status order_as_written(Ordering *ordering, LeafSet all) {
    Subset *joined = *find_slot(ordering, leaf_bit(0));
    while (joined->leaves != all) {
        Subset *next = NULL;
        for (LeafSet near = joined->neighbors; near && !next; near &= near - 1)
            TRY(join_subsets(ordering, joined, *find_slot(ordering, leaf_bit(leaves_first(near))),
                             &next));
        if (!next)
            TRY(join_subsets(ordering, joined,
                             *find_slot(ordering, leaf_bit(leaves_first(~joined->leaves))), &next));
        joined = next;
    }
    return STATUS_OK;
}

static Status order_by_cost(Ordering *ordering, LeafSet all) {
    bool is_exact;
    TRY(order_exactly(ordering, all, &is_exact));
    TRY(order_greedily(ordering, all));
    if (is_exact || ordering->graph->leaves.count > MOST_REFINED_LEAVES) return STATUS_OK;
    return refine(ordering, *find_slot(ordering, all));
}

// A filter that the join cannot test gets a group of its own below it.
static Status implement_split(Memo *memo, const Subset *subset, const Plan *plan) {
    if (plan->kind == PLAN_FILTER) {
        Group *unfiltered;
        TRY(memo_new_group(memo, plan_input(plan), subset->volume, &unfiltered));
        TRY(memo_implement(memo, unfiltered, plan_input(plan)));
    }
    return memo_implement(memo, subset->group, plan);
}

static Status enter_subset(Ordering *ordering, Subset *subset) {
    Memo *memo = ordering->memo;
    for (uint32_t i = 0; i < subset->split_count; i++) {
        Split *split = &subset->splits[i];
        if (!split->left->group) TRY(enter_subset(ordering, split->left));
        if (!split->right->group) TRY(enter_subset(ordering, split->right));
        const Plan *plan;
        TRY(join_graph_plan(memo->arena, ordering->graph, split->left->leaves, split->right->leaves,
                            PLANS(split->left->group->logical, split->right->group->logical),
                            &plan));
        TRY(plan_derive(memo->arena, plan));
        if (!subset->group) TRY(memo_new_group(memo, plan, subset->volume, &subset->group));
        TRY(implement_split(memo, subset, plan));
    }
    return STATUS_OK;
}

// Runners-up matter where order or placement can favor them, and small regions can afford them.
static uint32_t count_kept_splits(const Memo *memo, uint32_t leaf_count) {
    if (memo->segment_count > 1) return leaf_count <= 10 ? MOST_KEPT_SPLITS : 1;
    return leaf_count <= 4 ? 2 : 1;
}

Status order_joins(Memo *memo, Group *group, const Plan *region) {
    Ordering ordering = {memo};
    TRY(join_graph_of(memo->optimizer, region, &ordering.graph));
    uint32_t count = ordering.graph->leaves.count;
    LeafSet all = join_graph_all(ordering.graph);
    ordering.kept_splits = count_kept_splits(memo, count);
    TRY(add_leaves(&ordering));
    TRY(optimizer_has(memo->optimizer, FEATURE_JOIN_REORDER) ? order_by_cost(&ordering, all)
                                                             : order_as_written(&ordering, all));
    Subset *whole = *find_slot(&ordering, all);
    whole->group = group;
    return enter_subset(&ordering, whole);
}
