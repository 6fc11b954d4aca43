#include "optimize/reducer/graph.h"

#include "optimize/logical/classes.h"

typedef struct {
    Optimizer *optimizer;
    Arena *arena;
    ReducerGraph *graph;
    bool opens_semi_joins;
    bool has_semi_join, is_too_large;
    ExpressionList conditions;
} Flattening;

static Bits members_read(const ReducerGraph *graph, const Expression *expression) {
    Bits read = 0;
    for (uint32_t i = 0; i < graph->members.count; i++) {
        if (expression_reads_any(expression, graph->members.items[i].plan->properties->output))
            read |= bit(i);
    }
    return read;
}

static bool is_open_join(const Plan *plan) {
    while (plan->kind == PLAN_FILTER) plan = plan_input(plan);
    return plan->kind == PLAN_JOIN && !plan->join.is_lateral && plan->join.kind != JOIN_FULL;
}

static Status add_member(Flattening *flattening, const Plan *plan, bool is_counted) {
    ReducerGraph *graph = flattening->graph;
    if (graph->members.count == MAX_MEMBERS) {
        flattening->is_too_large = true;
        return STATUS_OK;
    }
    graph->counted &= ~bit(graph->members.count);
    if (is_counted) graph->counted |= bit(graph->members.count);
    return LIST_APPEND(flattening->arena, &graph->members, (Member){plan});
}

// A join that treats each left row alone becomes a part of the one member that it reads. If it
// reads several, its left side stays whole.
static Status attach_join(Flattening *flattening, const Plan *plan, uint32_t first_member,
                          uint32_t first_condition, bool is_counted) {
    ReducerGraph *graph = flattening->graph;
    ExpressionList conditions = plan->join.conditions;
    Bits read = 0;
    bool can_fail = false;
    if (plan->join.mark_test)
        TRY(LIST_APPEND(flattening->arena, &conditions, plan->join.mark_test));
    LIST_EACH (condition, conditions) {
        read |= members_read(graph, *condition);
        can_fail |= expression_can_fail(*condition);
    }
    if (read && !has_many_bits(read) && !can_fail) {
        Member *member = &graph->members.items[lowest_bit(read)];
        member->plan = plan_over_both(flattening->arena, plan, member->plan, plan_right(plan));
        return plan_derive(flattening->arena, member->plan);
    }
    graph->members.count = first_member;
    flattening->conditions.count = first_condition;
    return add_member(flattening, plan, is_counted);
}

// A semi join's right side never meets the query's other columns, so it can be joined like any
// relation as long as its duplicates are not counted.
static Status flatten(Flattening *flattening, const Plan *plan, bool is_counted) {
    TRY(optimizer_check(flattening->optimizer));
    bool is_distinct = plan->kind == PLAN_AGGREGATE && plan->aggregate.aggregates.count == 0 &&
                       plan->aggregate.keys.count > 0;
    if (is_distinct && !is_counted && is_open_join(plan_input(plan))) plan = plan_input(plan);
    if (!is_open_join(plan)) return add_member(flattening, plan, is_counted);
    uint32_t first_member = flattening->graph->members.count;
    uint32_t first_condition = flattening->conditions.count;
    TRY(flatten(flattening, plan_input(plan), is_counted));
    if (plan->kind == PLAN_FILTER)
        return LIST_EXTEND(flattening->arena, &flattening->conditions, plan->conditions);
    JoinKind kind = plan->join.kind;
    if (kind != JOIN_INNER && (kind != JOIN_SEMI || !flattening->opens_semi_joins))
        return attach_join(flattening, plan, first_member, first_condition, is_counted);
    flattening->has_semi_join |= kind == JOIN_SEMI;
    TRY(flatten(flattening, plan_right(plan), is_counted && kind == JOIN_INNER));
    return LIST_EXTEND(flattening->arena, &flattening->conditions, plan->join.conditions);
}

static uint32_t member_with(const ReducerGraph *graph, ColumnId column) {
    uint32_t member = 0;
    while (!column_set_contains(graph->members.items[member].plan->properties->output, column))
        member++;
    return member;
}

static Status filter_member(Arena *arena, Member *member, const Expression *condition) {
    TRY(ALLOCATED(condition));
    return plan_derive(arena, member->plan = plan_where(arena, member->plan, condition));
}

// Key sets compare integers of any widths, so a key needs no cast to a wider one.
static const Expression *without_widening(const Expression *key) {
    if (key->kind != EXPRESSION_CAST) return key;
    Type from = key->children.items[0]->type;
    bool widens =
        type_is_integer(from) && type_is_integer(key->type) && from.kind <= key->type.kind;
    return widens ? key->children.items[0] : key;
}

static Status key_column(Flattening *flattening, Member *member, const Expression *key,
                         Column *column) {
    AssignmentList computed = {0};
    TRY(optimizer_column_for(flattening->optimizer, without_widening(key), &computed, column));
    return plan_derive(flattening->arena,
                       member->plan = plan_extend(flattening->arena, member->plan, computed));
}

static bool is_key_of_one(const Expression *key, Bits members) {
    return members && !has_many_bits(members) &&
           (without_widening(key)->kind == EXPRESSION_COLUMN || !expression_can_fail(key));
}

static Status place_condition(Flattening *flattening, ColumnClasses *classes,
                              const Expression *condition) {
    ReducerGraph *graph = flattening->graph;
    if (expression_is_equality(condition)) {
        const Expression *left = condition->children.items[0],
                         *right = condition->children.items[1];
        Bits of_left = members_read(graph, left), of_right = members_read(graph, right);
        if (is_key_of_one(left, of_left) && is_key_of_one(right, of_right) && of_left != of_right) {
            Column a, b;
            TRY(key_column(flattening, &graph->members.items[lowest_bit(of_left)], left, &a));
            TRY(key_column(flattening, &graph->members.items[lowest_bit(of_right)], right, &b));
            return classes_join(flattening->arena, classes, a, b);
        }
    }
    Bits read = members_read(graph, condition);
    if (read && !has_many_bits(read) && !expression_can_fail(condition))
        return filter_member(flattening->arena, &graph->members.items[lowest_bit(read)], condition);
    return LIST_APPEND(flattening->arena, &graph->residuals, condition);
}

// A member keeps one column for each class, and a filter makes any others equal to it.
static Status add_to_class(Arena *arena, ReducerGraph *graph, Column column, uint32_t class) {
    Member *member = &graph->members.items[member_with(graph, column.id)];
    if (type_physical(column.type) > PHYSICAL_INT32) graph->narrow_classes &= ~bit(class);
    if (member->classes & bit(class)) {
        return filter_member(arena, member,
                             expression_compare(arena, COMPARE_EQUAL,
                                                expression_column(arena, member->keys[class]),
                                                expression_column(arena, column)));
    }
    member->classes |= bit(class);
    member->keys[class] = column;
    return STATUS_OK;
}

static Status find_classes(Flattening *flattening) {
    Arena *arena = flattening->arena;
    ReducerGraph *graph = flattening->graph;
    ColumnClasses classes = {0};
    uint32_t *numbers;
    LIST_EACH (condition, flattening->conditions)
        TRY(place_condition(flattening, &classes, *condition));
    TRY(ARENA_NEW(arena, numbers, classes.members.count));
    for (uint32_t i = 0; i < classes.members.count; i++) {
        uint32_t root = classes_root(&classes, i);
        numbers[i] = root == i ? graph->class_count++ : numbers[root];
    }
    if (graph->class_count > MAX_CLASSES) return STATUS_OK;
    graph->narrow_classes = UINT64_MAX;
    LIST_EACH (member, graph->members) TRY(ARENA_NEW(arena, member->keys, graph->class_count));
    for (uint32_t i = 0; i < classes.members.count; i++)
        TRY(add_to_class(arena, graph, classes.members.items[i], numbers[i]));
    return STATUS_OK;
}

Bits graph_shared_classes(const ReducerGraph *graph, uint32_t member, Bits remaining) {
    Bits others = 0;
    BITS_EACH (other, remaining & ~bit(member)) others |= graph->members.items[other].classes;
    return others & graph->members.items[member].classes;
}

Bits graph_parents(const ReducerGraph *graph, uint32_t member, Bits shared, Bits remaining) {
    Bits parents = 0;
    if (graph->counted & bit(member)) remaining &= graph->counted;
    BITS_EACH (other, remaining & ~bit(member)) {
        if (!(shared & ~graph->members.items[other].classes)) parents |= bit(other);
    }
    return parents;
}

static Bits remove_ears(const ReducerGraph *graph, Bits remaining, Bits kept) {
    for (Bits before = 0; before != remaining;) {
        before = remaining;
        BITS_EACH (member, remaining & ~kept) {
            Bits shared = graph_shared_classes(graph, member, remaining);
            if (graph_parents(graph, member, shared, remaining)) remaining &= ~bit(member);
        }
    }
    return remaining;
}

Status member_is_unique_on(Arena *arena, const Member *member, Bits classes, bool *is_unique) {
    ColumnSet key = {0};
    BITS_EACH (class, classes) TRY(column_set_add(arena, &key, member->keys[class].id));
    return plan_is_unique_on(arena, member->plan, key, is_unique);
}

bool aggregate_ignores_duplicates(const Expression *call) {
    return call->aggregate.is_distinct || call->function->aggregate->ignores_duplicates;
}

static bool can_be_weighted(const Expression *call) {
    if (call->aggregate.order_count > 0) return false;
    if (name_equal(call->function->name, "count")) return true;
    return (name_equal(call->function->name, "sum") || name_equal(call->function->name, "avg")) &&
           type_is_number(call->children.items[0]->type) &&
           call->children.items[0]->type.kind != TYPE_REAL;
}

static bool can_be_served(AssignmentList aggregates) {
    LIST_EACH (aggregate, aggregates) {
        const Expression *call = aggregate->expression;
        if (!aggregate_ignores_duplicates(call) && !can_be_weighted(call)) return false;
    }
    return !aggregates_see_order(aggregates);
}

static Status note_reading(Arena *arena, ReducerGraph *graph, const Expression *expression) {
    ColumnSet columns = {0};
    TRY(expression_add_columns(arena, expression, &columns));
    for (ColumnId id = column_set_next(columns, 0); id; id = column_set_next(columns, id)) {
        uint32_t number = member_with(graph, id);
        Member *member = &graph->members.items[number];
        ColumnList all = member->plan->columns;
        graph->outputs |= bit(number);
        if (column_list_find(member->read, id) < 0)
            TRY(LIST_APPEND(arena, &member->read, all.items[column_list_find(all, id)]));
    }
    return STATUS_OK;
}

static Status find_outputs(Arena *arena, ReducerGraph *graph) {
    bool has_weights = false;
    graph->is_separable = graph->keys.count == 0 && graph->residuals.count == 0;
    LIST_EACH (key, graph->keys) TRY(note_reading(arena, graph, key->expression));
    LIST_EACH (residual, graph->residuals) TRY(note_reading(arena, graph, *residual));
    LIST_EACH (aggregate, graph->aggregates) {
        Bits read = members_read(graph, aggregate->expression);
        TRY(note_reading(arena, graph, aggregate->expression));
        graph->is_separable &= !has_many_bits(read);
        graph->counts_at_root |= !read;
        if (aggregate_ignores_duplicates(aggregate->expression)) continue;
        has_weights = true;
        graph->weighted |= read;
    }
    if (!has_weights) graph->counted = 0;
    return STATUS_OK;
}

// Returns false if a member whose duplicates must not count would have to be joined.
static bool find_core(ReducerGraph *graph) {
    Bits all = graph_all_members(graph);
    Bits remaining = graph->counted ? remove_ears(graph, all, graph->counted) : all;
    if (graph->counted && (remaining | graph->outputs) != graph->counted) return false;
    bool is_acyclic = !has_many_bits(remove_ears(graph, remaining, 0));
    graph->is_separable &= is_acyclic;
    if (graph->is_separable) return true;
    if (!is_acyclic || has_many_bits(graph->outputs) || graph->residuals.count > 0 ||
        !graph->outputs)
        graph->core = remove_ears(graph, remaining, graph->outputs);
    graph->counts_at_root = false;
    if (graph->counted) graph->weighted = graph->outputs | graph->core;
    return true;
}

static Status flatten_join(Flattening *flattening, const Plan *join, bool *is_served) {
    ReducerGraph *graph = flattening->graph;
    *is_served = false;
    TRY(flatten(flattening, join, true));
    if (graph->members.count < 2 || flattening->is_too_large) return STATUS_OK;
    graph->counted &= graph_all_members(graph);
    TRY(find_classes(flattening));
    if (graph->class_count > MAX_CLASSES) return STATUS_OK;
    TRY(find_outputs(flattening->arena, graph));
    *is_served = find_core(graph);
    return STATUS_OK;
}

// States the keys and aggregates over the input of the projection below them, if there is one.
static Status read_aggregate(Arena *arena, const Plan *aggregate, ReducerGraph *graph) {
    const Plan *input = plan_input(aggregate);
    *graph = (ReducerGraph){.aggregates = aggregate->aggregate.aggregates};
    TRY(assignment_pass(arena, &graph->keys, aggregate->aggregate.keys));
    if (input->kind != PLAN_PROJECT) return STATUS_OK;
    TRY(LIST_UNSHARE(arena, &graph->aggregates));
    LIST_EACH (key, graph->keys)
        TRY(expression_substitute(arena, &key->expression, input->assignments));
    LIST_EACH (call, graph->aggregates)
        TRY(expression_substitute(arena, &call->expression, input->assignments));
    return STATUS_OK;
}

Status reducer_graph_of(Optimizer *optimizer, const Plan *aggregate, ReducerGraph **result) {
    Arena *arena = optimizer->arena;
    const Plan *join = plan_input(aggregate);
    if (join->kind == PLAN_PROJECT) join = plan_input(join);
    Flattening flattening = {optimizer, arena, .opens_semi_joins = true};
    *result = NULL;
    if (!is_open_join(join) || aggregate->aggregate.is_partial) return STATUS_OK;
    TRY(plan_derive(arena, aggregate));
    const LogicalProperties *properties = aggregate->properties;
    if (properties->writes || properties->volatility == VOLATILITY_VOLATILE ||
        !column_set_is_empty(properties->outer) || !can_be_served(aggregate->aggregate.aggregates))
        return STATUS_OK;

    ReducerGraph *graph;
    bool is_served;
    TRY(ARENA_NEW(arena, graph, 1));
    TRY(read_aggregate(arena, aggregate, graph));
    ReducerGraph bare = *graph;
    flattening.graph = graph;
    TRY(flatten_join(&flattening, join, &is_served));
    if (!is_served && flattening.has_semi_join) {
        *graph = bare;
        TRY(flatten_join(&(Flattening){optimizer, arena, graph}, join, &is_served));
    }
    if (is_served) *result = graph;
    return STATUS_OK;
}
