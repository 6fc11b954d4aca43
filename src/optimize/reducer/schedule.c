#include "optimize/reducer/schedule.h"

#include <math.h>

#include "base/random.h"
#include "optimize/reducer/sizes.h"

// In about nanoseconds: for a step, and for each row that a scan tests or a step handles.
static const double step_cost = 15000, packed_test_cost = KEY_TEST_COST, listed_test_cost = 2.5;
static const double key_cost = 1.5, held_key_cost = 1, tally_cost = 3, hashed_key_cost = 30;

// For each key, with the empty slots and the copy that building a set takes.
static const double hashed_key_bytes = 128, tally_bytes = 32;

// Members this small are read first, and take no part in the search.
enum { TINY_ROWS = 4096 };
// What trying an order takes for each member, and the share of the cost that trying may add.
static const double trial_cost = 150, search_share = 0.02;

typedef struct {
    const ReducerGraph *graph;
    const MemberSize *sizes;
    double domains[MAX_CLASSES]; // How many values each class has.
    double *seen;                // For each member and class: how many were left at its last step.

    // Of the order at hand.
    Schedule *schedule;
    double left[MAX_CLASSES]; // How many values the latest set has.
    Bits has_set;
    Bits remaining, read;
    uint32_t swept_count;
} Simulation;

static double *seen_by(const Simulation *simulation, uint32_t member) {
    return simulation->seen + (size_t)member * simulation->graph->class_count;
}

// A set is taken to favour the values that the member has, but not to lie wholly among them.
static double passing_share(const Simulation *simulation, uint32_t member, uint32_t class) {
    return MIN(1, simulation->left[class] / seen_by(simulation, member)[class]);
}

// Queries ask for popular values more often than for rare ones, so where keys repeat, a share of
// the values is taken to have a larger share of the rows.
static double passing_rows(const Simulation *simulation, uint32_t member, uint32_t class) {
    double share = passing_share(simulation, member, class);
    if (simulation->sizes[member].unique_classes & bit(class)) return share;
    return sqrt(share * sqrt(share));
}

// The scan makes the cheaper kind of test on all rows, and the other on those that are left.
static double read_member(Simulation *simulation, uint32_t member) {
    const MemberSize *size = &simulation->sizes[member];
    Bits classes = simulation->graph->members.items[member].classes;
    double share = 1, best = 1;
    BITS_EACH (class, classes) {
        seen_by(simulation, member)[class] =
            sqrt(simulation->domains[class] * size->distinct[class]);
        double passing =
            simulation->has_set & bit(class) ? passing_rows(simulation, member, class) : 1;
        share *= passing;
        best = MIN(best, passing);
    }
    simulation->schedule->read_rows[member] = simulation->schedule->rows[member] =
        size->rows * share;
    if (size->filter_cost < 0) return size->rows * (classes & simulation->has_set ? key_cost : 0);
    double key_tests = best < 1 ? packed_test_cost + (share < best) * best * listed_test_cost : 0;
    double keys_first = key_tests + share * size->filter_cost * 4;
    double filters_first =
        size->filter_cost + MIN(key_tests, size->rows / size->stored_rows * listed_test_cost);
    double cost = size->stored_rows * MIN(keys_first, filters_first);
    BITS_EACH (class,
               simulation->graph->members.items[member].indexed_classes & simulation->has_set) {
        double key_count = simulation->left[class];
        double lookup =
            key_lookup_cost(key_count, key_count * size->stored_rows / size->distinct[class]);
        if (lookup < size->stored_rows * KEY_TEST_COST) cost = MIN(cost, lookup);
    }
    return cost;
}

static double reread_member(Simulation *simulation, uint32_t member, Bits classes) {
    double *rows = &simulation->schedule->rows[member], cost = *rows * listed_test_cost;
    BITS_EACH (class, classes & simulation->has_set)
        *rows *= passing_rows(simulation, member, class);
    return cost;
}

static double send_keys(Simulation *simulation, uint32_t member, Bits sent) {
    const MemberSize *size = &simulation->sizes[member];
    double rows = simulation->schedule->rows[member], cost = 0;
    BITS_EACH (class, simulation->graph->members.items[member].classes) {
        bool has_set = simulation->has_set & bit(class);
        if (sent & bit(class)) {
            double own =
                size->distinct[class] * (has_set ? passing_share(simulation, member, class) : 1);
            simulation->left[class] =
                MAX(1, MIN(rows, has_set ? MIN(own, simulation->left[class]) : own));
            simulation->has_set |= bit(class);
            if (size->hashed_classes & bit(class))
                simulation->schedule->bytes += simulation->left[class] * hashed_key_bytes;
            cost += rows * (size->hashed_classes & bit(class) ? hashed_key_cost : key_cost);
        }
        if (simulation->has_set & bit(class))
            seen_by(simulation, member)[class] = simulation->left[class];
    }
    return cost;
}

static double holding_cost(const Simulation *simulation, uint32_t member) {
    Bits classes = simulation->graph->members.items[member].classes;
    double row_cost = __builtin_popcountll(classes) * (key_cost + held_key_cost);
    if (simulation->graph->core & bit(member)) row_cost += simulation->sizes[member].output_cost;
    return simulation->schedule->rows[member] * row_cost;
}

static Bits unread_classes(const Simulation *simulation) {
    Bits classes = 0;
    BITS_EACH (member, simulation->remaining & ~simulation->read)
        classes |= simulation->graph->members.items[member].classes;
    return classes;
}

static void add_visit(Simulation *simulation, uint32_t member, bool is_turn) {
    Schedule *schedule = simulation->schedule;
    schedule->visits[schedule->visit_count++] =
        (Visit){(uint8_t)member, is_turn, unread_classes(simulation)};
    schedule->cost += step_cost;
}

static bool is_ear(const Simulation *simulation, uint32_t member, Bits *edge) {
    const ReducerGraph *graph = simulation->graph;
    if (graph->core & bit(member)) return false;
    *edge = graph_shared_classes(graph, member, simulation->remaining);
    return simulation->remaining == bit(member) ||
           graph_parents(graph, member, *edge, simulation->remaining);
}

static void take_turn(Simulation *simulation, uint32_t member, Bits edge) {
    Schedule *schedule = simulation->schedule;
    const ReducerGraph *graph = simulation->graph;
    double rows = schedule->rows[member];
    if ((graph->counted & bit(member)) && edge &&
        !(edge & simulation->sizes[member].unique_classes)) {
        schedule->cost += rows * tally_cost;
        schedule->bytes += MIN(rows, simulation->domains[lowest_bit(edge)]) * tally_bytes;
        if (edge & ~simulation->has_set) schedule->cost += holding_cost(simulation, member);
    }
    if (has_many_bits(edge)) {
        schedule->cost += rows * hashed_key_cost;
        schedule->bytes += rows * hashed_key_bytes;
    }
    schedule->cost += send_keys(simulation, member, edge);
    schedule->edges[member] = edge;
    schedule->sweep[simulation->swept_count++] = (uint8_t)member;
    simulation->remaining &= ~bit(member);
    add_visit(simulation, member, true);
}

static void take_held_turns(Simulation *simulation) {
    for (Bits before = 0, edge; before != simulation->remaining;) {
        before = simulation->remaining;
        BITS_EACH (member, simulation->remaining & simulation->read) {
            if (!is_ear(simulation, member, &edge)) continue;
            simulation->schedule->cost +=
                reread_member(simulation, member, simulation->graph->members.items[member].classes);
            take_turn(simulation, member, edge);
        }
    }
}

static void visit_member(Simulation *simulation, uint32_t member) {
    Schedule *schedule = simulation->schedule;
    Bits edge;
    schedule->cost += read_member(simulation, member);
    simulation->read |= bit(member);
    if (is_ear(simulation, member, &edge)) {
        take_turn(simulation, member, edge);
        take_held_turns(simulation);
        return;
    }
    add_visit(simulation, member, false);
    if (!(simulation->remaining & ~simulation->read)) return;
    schedule->cost +=
        holding_cost(simulation, member) +
        send_keys(simulation, member, schedule->visits[schedule->visit_count - 1].unread);
}

// Each member hangs from the latest that will have it, which keeps the paths from the root short.
static void choose_parents(const Simulation *simulation) {
    const ReducerGraph *graph = simulation->graph;
    Schedule *schedule = simulation->schedule;
    uint32_t count = graph->members.count;
    Bits later = graph_all_members(simulation->graph);
    schedule->on_path = graph->core ? 0 : graph->outputs;
    schedule->on_weighted_path = graph->core ? 0 : graph->weighted;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t member = schedule->sweep[i], last = count - 1;
        later &= ~bit(member);
        Bits parents = graph->core & bit(member)
                           ? 0
                           : graph_parents(graph, member, schedule->edges[member], later);
        schedule->parents[member] = REDUCER_NONE;
        if (!parents) continue;
        while (!(parents & bit(schedule->sweep[last]))) last--;
        uint32_t parent = schedule->parents[member] = schedule->sweep[last];
        if (schedule->on_path & bit(member)) schedule->on_path |= bit(parent);
        if (schedule->on_weighted_path & bit(member)) schedule->on_weighted_path |= bit(parent);
    }
}

static void sweep_down(Simulation *simulation) {
    const ReducerGraph *graph = simulation->graph;
    Schedule *schedule = simulation->schedule;
    for (uint32_t i = graph->members.count; i-- > 0;) {
        uint32_t member = schedule->sweep[i], parent = schedule->parents[member];
        if (graph->core & bit(member)) {
            schedule->cost +=
                reread_member(simulation, member, graph->members.items[member].classes);
        } else if (parent != REDUCER_NONE && (schedule->on_path & bit(member))) {
            schedule->cost += step_cost + holding_cost(simulation, member) +
                              send_keys(simulation, parent, schedule->edges[member]);
            if (schedule->on_weighted_path & bit(member))
                schedule->cost += (schedule->rows[member] + schedule->rows[parent]) * tally_cost;
            schedule->cost += reread_member(simulation, member, schedule->edges[member]);
        }
        schedule->cost += schedule->rows[member] * simulation->sizes[member].output_cost;
    }
}

static void simulate(Simulation *simulation, const uint8_t *order) {
    Schedule *schedule = simulation->schedule;
    uint32_t count = simulation->graph->members.count;
    schedule->visit_count = simulation->swept_count = 0;
    schedule->cost = schedule->bytes = 0;
    simulation->has_set = simulation->read = 0;
    simulation->remaining = graph_all_members(simulation->graph);
    for (uint32_t i = 0; i < count; i++) visit_member(simulation, order[i]);
    for (uint32_t i = 0; i < count; i++) {
        if (simulation->remaining & bit(order[i]))
            schedule->sweep[simulation->swept_count++] = order[i];
    }
    choose_parents(simulation);
    sweep_down(simulation);
    if (simulation->remaining != simulation->graph->core) schedule->cost = INFINITY;
}

static void move_member(uint8_t *order, uint32_t from, uint32_t to) {
    uint8_t member = order[from];
    if (from < to) memmove(order + from, order + from + 1, to - from);
    if (from > to) memmove(order + to + 1, order + to, from - to);
    order[to] = member;
}

// Moves one member at a time to its best place, until none gains or searching stops paying.
static void improve_order(Simulation *simulation, uint8_t *order, uint32_t first) {
    uint32_t count = simulation->graph->members.count;
    simulate(simulation, order);
    double best = simulation->schedule->cost, spent = 0;
    uint32_t settled = 0;
    for (uint32_t from = count - 1; settled < count - first && spent < best * search_share;
         from = from == first ? count - 1 : from - 1) {
        uint32_t chosen = from;
        for (uint32_t to = first; to < count; to++) {
            if (to == from) continue;
            move_member(order, from, to);
            simulate(simulation, order);
            move_member(order, to, from);
            spent += trial_cost * count;
            if (!(simulation->schedule->cost < best * 0.995)) continue;
            best = simulation->schedule->cost;
            chosen = to;
        }
        move_member(order, from, chosen);
        settled = chosen == from ? settled + 1 : 0;
    }
}

static double rank_of(const MemberSize *size) {
    return size->stored_rows <= TINY_ROWS ? size->rows - TINY_ROWS - 1
                                          : sqrt(size->rows * size->stored_rows);
}

Status schedule_choose(Optimizer *optimizer, const ReducerGraph *graph, Schedule *schedule) {
    uint32_t count = graph->members.count, tiny_count = 0;
    Simulation simulation = {graph, .schedule = schedule};
    MemberSize *sizes;
    uint8_t order[MAX_MEMBERS] = {0};
    TRY(ARENA_NEW(optimizer->arena, sizes, count));
    TRY(ARENA_NEW(optimizer->arena, simulation.seen, (size_t)count * graph->class_count));
    simulation.sizes = sizes;
    for (uint32_t member = 0; member < count; member++) {
        TRY(member_measure(optimizer, graph, &graph->members.items[member], &sizes[member]));
        BITS_EACH (class, graph->members.items[member].classes)
            simulation.domains[class] =
                MAX(simulation.domains[class], sizes[member].distinct[class]);
        tiny_count += sizes[member].stored_rows <= TINY_ROWS;
        uint32_t place = member;
        for (; place > 0 && rank_of(&sizes[order[place - 1]]) > rank_of(&sizes[member]); place--)
            order[place] = order[place - 1];
        order[place] = (uint8_t)member;
    }
    if (tiny_count + 1 < count) improve_order(&simulation, order, tiny_count);
    // Tests ask for other plans, and any order must give the same rows.
    Random random = {optimizer->settings->cost_seed};
    for (uint32_t i = 1; optimizer->settings->cost_seed && i < count; i++)
        move_member(order, i, (uint32_t)random_below(&random, i + 1));
    simulate(&simulation, order);
    return STATUS_OK;
}
