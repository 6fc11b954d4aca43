// Column pruning: passes down the columns that are read above, and drops what computes the others.
#include "optimize/normalize/normalize.h"
#include "pattern/pattern.h"

typedef struct Reading {
    uint32_t cte;
    ColumnSet sources;
    struct Reading *enclosing;
} Reading;

typedef struct {
    ColumnSet needed;
    Reading *readings; // What the consumers read of each CTE in scope.
} Demand;

static Status prune(Optimizer *optimizer, const Plan **plan, void *demand);

static bool needs(const Demand *demand, Column column) {
    return column_set_contains(demand->needed, column.id);
}

static Status rebuild(Optimizer *optimizer, const Plan **plan, const Plan *fields) {
    if (!optimizer_fires(optimizer, "prune_columns")) return STATUS_OK;
    return ALLOCATED(*plan = plan_new(optimizer->arena, *fields));
}

// Lists the positions of the needed columns.
static Status find_needed(Arena *arena, ColumnList columns, ColumnSet needed, NumberList *kept) {
    *kept = (NumberList){0};
    TRY(ARENA_TAKE(arena, kept->items, columns.count));
    for (uint32_t i = 0; i < columns.count; i++) {
        if (column_set_contains(needed, columns.items[i].id)) kept->items[kept->count++] = i;
    }
    return STATUS_OK;
}

static void *pick_items(Arena *arena, const void *items, size_t size, NumberList kept) {
    char *picked = arena_take(arena, size * kept.count);
    for (uint32_t i = 0; picked && i < kept.count; i++)
        memcpy(picked + size * i, (const char *)items + size * kept.items[i], size);
    return picked;
}

// Leaves the items of a list at the given positions.
#define PICK(arena, list, kept)                         \
    ((list)->count = (kept).count, (list)->room = NULL, \
     ALLOCATED((list)->items = pick_items(arena, (list)->items, sizeof *(list)->items, kept)))

static Status keep_assignments(Arena *arena, AssignmentList *assignments, const Demand *demand) {
    AssignmentList kept = {0};
    uint32_t count = 0;
    LIST_EACH (assignment, *assignments) count += needs(demand, assignment->column);
    if (count == assignments->count) return STATUS_OK;
    LIST_EACH (assignment, *assignments) {
        if (needs(demand, assignment->column)) TRY(LIST_APPEND(arena, &kept, *assignment));
    }
    *assignments = kept;
    return STATUS_OK;
}

static Status pick_values(Arena *arena, ValuesNode *values, NumberList kept) {
    ExpressionList cells;
    TRY(LIST_NEW(arena, &cells, values->row_count * kept.count));
    for (size_t row = 0; row < values->row_count; row++) {
        for (uint32_t i = 0; i < kept.count; i++) {
            cells.items[row * kept.count + i] =
                values->cells.items[row * values->defined.count + kept.items[i]];
        }
    }
    values->cells = cells;
    return PICK(arena, &values->defined, kept);
}

// For the nodes that define all their columns.
static Status prune_source(Optimizer *optimizer, const Plan **plan, const Demand *demand) {
    Arena *arena = optimizer->arena;
    Plan fields = **plan;
    ColumnSet needed = demand->needed;
    NumberList kept;
    if (fields.kind == PLAN_SCAN)
        TRY(expression_list_add_columns(arena, fields.scan.filters, &needed));
    TRY(find_needed(arena, fields.columns, needed, &kept));
    if (kept.count == fields.columns.count) return STATUS_OK;
    switch (fields.kind) {
    case PLAN_SCAN:
        TRY(PICK(arena, &fields.scan.read, kept));
        TRY(PICK(arena, &fields.scan.positions, kept));
        break;
    case PLAN_FUNCTION_SCAN:
        TRY(PICK(arena, &fields.function_scan.defined, kept));
        TRY(PICK(arena, &fields.function_scan.request.columns, kept));
        break;
    case PLAN_CONSUMER:
        TRY(PICK(arena, &fields.consumer.defined, kept));
        TRY(PICK(arena, &fields.consumer.sources, kept));
        break;
    case PLAN_VALUES: TRY(pick_values(arena, &fields.values, kept)); break;
    default:
        TRY(PICK(arena, &fields.union_all.defined, kept));
        TRY(LIST_UNSHARE(arena, &fields.union_all.sources));
        LIST_EACH (sources, fields.union_all.sources) TRY(PICK(arena, sources, kept));
    }
    return rebuild(optimizer, plan, &fields);
}

static Status note_reading(Arena *arena, const ConsumerNode *consumer, Reading *reading) {
    while (reading && reading->cte != consumer->cte) reading = reading->enclosing;
    if (!reading) return STATUS_OK;
    LIST_EACH (source, consumer->sources) TRY(column_set_add(arena, &reading->sources, *source));
    return STATUS_OK;
}

static Status prune_arms(Optimizer *optimizer, const Plan **plan, Reading *readings) {
    Arena *arena = optimizer->arena;
    PlanList arms = (*plan)->inputs;
    bool has_changed = false;
    TRY(LIST_UNSHARE(arena, &arms));
    for (uint32_t i = 0; i < arms.count; i++) {
        Demand demand = {.readings = readings};
        TRY(column_set_add_list(arena, &demand.needed, (*plan)->union_all.sources.items[i]));
        TRY(prune(optimizer, &arms.items[i], &demand));
        has_changed |= arms.items[i] != (*plan)->inputs.items[i];
    }
    return has_changed ? ALLOCATED(*plan = plan_with_inputs(arena, *plan, arms)) : STATUS_OK;
}

static Status prune_with(Optimizer *optimizer, const Plan **plan, const Demand *demand) {
    Arena *arena = optimizer->arena;
    const Plan *producer = plan_left(*plan), *body = plan_right(*plan);
    Plan fields = **plan;
    Reading reading = {.cte = fields.with.cte, .enclosing = demand->readings};
    NumberList kept;
    TRY(prune(optimizer, &body, &(Demand){demand->needed, &reading}));
    TRY(prune(optimizer, &producer, &(Demand){reading.sources, demand->readings}));
    TRY(find_needed(arena, fields.with.shared, reading.sources, &kept));
    if (producer == plan_left(*plan) && body == plan_right(*plan) &&
        kept.count == fields.with.shared.count)
        return STATUS_OK;
    TRY(PICK(arena, &fields.with.shared, kept));
    return ALLOCATED(*plan = plan_over_both(arena, &fields, producer, body));
}

// A left join never loses a row. If it repeats none and nobody reads its right side, it is idle.
static Status find_idle_join(Optimizer *optimizer, const Plan *plan, const Demand *demand,
                             bool *is_idle) {
    *is_idle = plan->join.kind == JOIN_MARK && !needs(demand, plan->join.mark);
    const Plan *right = plan_right(plan);
    if (plan->join.kind != JOIN_LEFT && plan->join.kind != JOIN_INNER) return STATUS_OK;
    LIST_EACH (column, right->columns) {
        if (needs(demand, *column)) return STATUS_OK;
    }
    TRY(plan_derive(optimizer->arena, right));
    if (right->properties->writes) return STATUS_OK;
    if (plan->join.kind == JOIN_LEFT)
        return plan_matches_at_most_once(optimizer->arena, right, plan->join.conditions, is_idle);
    *is_idle = plan->join.conditions.count == 0 && right->properties->has_a_row &&
               right->properties->max_rows == 1;
    return STATUS_OK;
}

static Status prune_aggregate(Optimizer *optimizer, Plan *fields, const Demand *demand) {
    Arena *arena = optimizer->arena;
    AggregateNode *aggregate = &fields->aggregate;
    TRY(keep_assignments(arena, &aggregate->aggregates, demand));
    bool needs_all = true;
    LIST_EACH (key, aggregate->keys) needs_all &= needs(demand, *key);
    if (needs_all || aggregate->keys.count < 2) return STATUS_OK;
    ColumnList keys = aggregate->keys;
    TRY(plan_reduce_columns(arena, plan_input(fields), demand->needed, &keys));
    if (keys.count > 0 && keys.count < aggregate->keys.count &&
        optimizer_fires(optimizer, "reduce_group_keys"))
        aggregate->keys = keys;
    return STATUS_OK;
}

static Status prune_window(Arena *arena, WindowNode *window, const Demand *demand) {
    WindowNode kept = {0};
    LIST_EACH (call, window->calls) {
        if (needs(demand, call->column)) TRY(LIST_APPEND(arena, &kept.calls, *call));
    }
    window->calls = kept.calls;
    return keep_assignments(arena, &window->measures, demand);
}

static Status prune_lookup(Arena *arena, JoinNode *join, const Demand *demand) {
    ScanNode lookup = *join->lookup;
    ColumnSet needed = demand->needed;
    NumberList kept;
    TRY(expression_list_add_columns(arena, lookup.filters, &needed));
    TRY(expression_list_add_columns(arena, join->conditions, &needed));
    if (join->mark_test) TRY(expression_add_columns(arena, join->mark_test, &needed));
    TRY(find_needed(arena, lookup.read, needed, &kept));
    if (kept.count == lookup.read.count) return STATUS_OK;
    TRY(PICK(arena, &lookup.read, kept));
    TRY(PICK(arena, &lookup.positions, kept));
    return ALLOCATED(join->lookup = arena_copy(arena, &lookup, sizeof lookup));
}

// Drops what a node computes for nobody. Gives its input if nothing is left for it to do.
static Status prune_own(Optimizer *optimizer, const Plan **plan, const Demand *demand,
                        bool *is_idle) {
    Plan fields = **plan;
    size_t before = 0, after = 0;
    switch (fields.kind) {
    case PLAN_JOIN:
        TRY(find_idle_join(optimizer, *plan, demand, is_idle));
        *is_idle = *is_idle && optimizer_fires(optimizer, "remove_idle_join");
        return STATUS_OK;
    case PLAN_INDEX_JOIN:
        before = fields.join.lookup->read.count;
        TRY(prune_lookup(optimizer->arena, &fields.join, demand));
        after = fields.join.lookup->read.count;
        break;
    case PLAN_PROJECT:
        before = fields.assignments.count;
        TRY(keep_assignments(optimizer->arena, &fields.assignments, demand));
        after = fields.assignments.count;
        break;
    case PLAN_AGGREGATE:
        before = fields.columns.count;
        TRY(prune_aggregate(optimizer, &fields, demand));
        after = fields.aggregate.keys.count + fields.aggregate.aggregates.count;
        break;
    case PLAN_WINDOW:
    case PLAN_PATTERN:
        before = fields.window.calls.count + fields.window.measures.count;
        TRY(prune_window(optimizer->arena, &fields.window, demand));
        after = fields.window.calls.count + fields.window.measures.count;
        *is_idle = after == 0 && !fields.window.trace.lookahead.id &&
                   !fields.window.holds_open_matches && !fields.window.resume.lookahead.id &&
                   (!fields.window.pattern || fields.window.pattern->output == OUTPUT_WINDOW) &&
                   optimizer_fires(optimizer, "remove_idle_window");
        if (*is_idle) return STATUS_OK;
        break;
    default: break;
    }
    return after < before ? rebuild(optimizer, plan, &fields) : STATUS_OK;
}

static Status prune_operator(Optimizer *optimizer, const Plan **plan, const Demand *demand) {
    Arena *arena = optimizer->arena;
    bool is_idle = false;
    TRY(prune_own(optimizer, plan, demand, &is_idle));
    Demand below = *demand;
    if (is_idle) {
        *plan = plan_input(*plan);
        return prune(optimizer, plan, &below);
    }
    TRY(plan_add_used_columns(arena, *plan, &below.needed));
    if ((*plan)->kind != PLAN_JOIN || !(*plan)->join.is_lateral)
        return plan_map_inputs(optimizer, plan, prune, &below);
    const Plan *left = plan_left(*plan), *right = plan_right(*plan);
    TRY(prune(optimizer, &right, &below));
    TRY(plan_derive(arena, right));
    TRY(column_set_unite(arena, &below.needed, right->properties->outer));
    TRY(prune(optimizer, &left, &below));
    if (left == plan_left(*plan) && right == plan_right(*plan)) return STATUS_OK;
    return ALLOCATED(*plan = plan_over_both(arena, *plan, left, right));
}

static Status prune(Optimizer *optimizer, const Plan **plan, void *state) {
    const Demand *demand = state;
    TRY(optimizer_check(optimizer));
    switch ((*plan)->kind) {
    case PLAN_SCAN:
    case PLAN_FUNCTION_SCAN:
    case PLAN_VALUES: return prune_source(optimizer, plan, demand);
    case PLAN_CONSUMER:
        TRY(prune_source(optimizer, plan, demand));
        return note_reading(optimizer->arena, &(*plan)->consumer, demand->readings);
    case PLAN_UNION:
        TRY(prune_source(optimizer, plan, demand));
        return prune_arms(optimizer, plan, demand->readings);
    case PLAN_RECURSIVE: return prune_arms(optimizer, plan, demand->readings);
    case PLAN_WITH: return prune_with(optimizer, plan, demand);
    default: return prune_operator(optimizer, plan, demand);
    }
}

Status prune_plan(Optimizer *optimizer, const Plan **plan, ColumnSet needed) {
    if (!optimizer_allows_rule(optimizer, "prune_columns")) return STATUS_OK;
    return prune(optimizer, plan, &(Demand){needed});
}
