// The plan of a grouping. Several sets are plain groups over one shared input, united.
#include "bind/query/cte.h"
#include "bind/query/group.h"
#include "bind/query/guard.h"
#include "bind/value/value.h"

// What one set computes. `keys` has the input's column for each key of the grouping.
typedef struct {
    const Plan *input;
    ColumnList keys;
    AssignmentList aggregates;
} GroupInput;

static Status compute_input(Grouping *grouping, GroupInput *input) {
    Binder *binder = grouping->binder;
    Arena *arena = binder->arena;
    Site site = {binder, grouping->input};
    ExpressionList values;
    ValueSlots slots = {0};
    TRY(LIST_NEW(arena, &values, grouping->keys.count));
    for (uint32_t i = 0; i < values.count; i++) {
        values.items[i] = grouping->keys.items[i].value;
        TRY(LIST_APPEND(arena, &slots, &values.items[i]));
    }
    TRY(site_expand_sets(&site, slots));
    for (uint32_t i = 0; i < values.count; i++) {
        Assignment key = {grouping->keys.items[i].column, values.items[i]};
        TRY(site_resolve(arena, &key.expression, &site));
        if (grouping->sets.count > 1) {
            TRY(site_compute(&site, &key.expression, key.column.name));
            key.column = key.expression->column;
        } else if (!assignment_is_passing(&key)) {
            TRY(LIST_APPEND(arena, &site.pending, key));
        }
        TRY(LIST_APPEND(arena, &input->keys, key.column));
    }
    input->aggregates = binder->level->aggregates;
    LIST_EACH (aggregate, input->aggregates)
        TRY(site_resolve(arena, &aggregate->expression, &site));
    TRY(site_flush(&site));
    input->input = site.plan;
    return STATUS_OK;
}

// A bit for each argument, set if the argument is not among the set's keys.
static const Expression *grouping_bits(Grouping *grouping, const GroupingCall *call,
                                       NumberList set) {
    int32_t bits = 0;
    LIST_EACH (argument, call->arguments) {
        int32_t key = grouping_find_key(grouping, *argument);
        if (key < 0) {
            return bind_refuse(grouping->binder, (*argument)->position, SQLSTATE_GROUPING_ERROR,
                               "arguments to GROUPING must be grouping expressions of the "
                               "associated query level");
        }
        bits = bits << 1 | !grouping_set_has(set, (uint32_t)key);
    }
    return integer_constant(grouping->binder->arena, bits);
}

// They read the keys, and those that the set leaves out are NULL.
static Status add_direct_arguments(Grouping *grouping, NumberList set, GroupInput *input) {
    Binder *binder = grouping->binder;
    Arena *arena = binder->arena;
    if (binder->level->direct_arguments.count == 0) return STATUS_OK;
    AssignmentList keys = {0}, arguments = binder->level->direct_arguments;
    for (uint32_t i = 0; i < input->keys.count; i++) {
        Column key = input->keys.items[i];
        Assignment value = {grouping->keys.items[i].column, grouping_set_has(set, i)
                                                                ? expression_column(arena, key)
                                                                : expression_null(arena, key.type)};
        TRY(ALLOCATED(value.expression));
        TRY(LIST_APPEND(arena, &keys, value));
    }
    Site site = {binder, input->input};
    TRY(LIST_UNSHARE(arena, &arguments));
    LIST_EACH (argument, arguments) {
        TRY(expression_substitute(arena, &argument->expression, keys));
        TRY(site_resolve(arena, &argument->expression, &site));
    }
    LIST_EACH (aggregate, input->aggregates)
        TRY(expression_substitute(arena, &aggregate->expression, arguments));
    input->input = site.plan;
    return STATUS_OK;
}

static Status plan_one_set(Grouping *grouping, GroupInput *input, const Plan **plan) {
    Arena *arena = grouping->binder->arena;
    TRY(add_direct_arguments(grouping, grouping->sets.items[0], input));
    AssignmentList constants = {0};
    LIST_EACH (call, grouping->binder->level->groupings) {
        Assignment bits = {call->column, grouping_bits(grouping, call, grouping->sets.items[0])};
        TRY(ALLOCATED(bits.expression));
        TRY(LIST_APPEND(arena, &constants, bits));
    }
    // One group with nothing to compute is one row, whatever the input holds.
    bool is_one_row = input->keys.count == 0 && input->aggregates.count == 0;
    *plan = is_one_row ? plan_one_row(arena)
                       : plan_aggregate(arena, input->input, input->keys, input->aggregates);
    return ALLOCATED(*plan = plan_extend(arena, *plan, constants));
}

static Status consume_input(Binder *binder, const WithNode *with, GroupInput *input) {
    Arena *arena = binder->arena;
    AssignmentList renamings;
    TRY(ALLOCATED(input->input = plan_consumer(binder, with, &renamings)));
    TRY(LIST_UNSHARE(arena, &input->keys));
    LIST_EACH (key, input->keys)
        *key = input->input->columns.items[column_list_find(with->shared, key->id)];
    TRY(LIST_UNSHARE(arena, &input->aggregates));
    LIST_EACH (aggregate, input->aggregates) {
        aggregate->column.id = ++binder->query->last_column;
        TRY(expression_substitute(arena, &aggregate->expression, renamings));
    }
    return STATUS_OK;
}

// Emits every key, then the aggregates, then the results of GROUPING.
static Status plan_arm(Grouping *grouping, const WithNode *with, GroupInput input, NumberList set,
                       const Plan **plan) {
    Binder *binder = grouping->binder;
    Arena *arena = binder->arena;
    TRY(context_check_interrupt(arena->context));
    TRY(consume_input(binder, with, &input));
    TRY(add_direct_arguments(grouping, set, &input));
    ColumnList keys = {0};
    AssignmentList outputs = {0};
    Column column;
    for (uint32_t i = 0; i < input.keys.count; i++) {
        Column key = input.keys.items[i];
        bool is_grouped = grouping_set_has(set, i);
        if (is_grouped && column_list_find(keys, key.id) < 0) TRY(LIST_APPEND(arena, &keys, key));
        const Expression *value =
            is_grouped ? expression_column(arena, key) : expression_null(arena, key.type);
        TRY(assignment_add(binder->query, &outputs, value, key.name, &column));
    }
    LIST_EACH (aggregate, input.aggregates)
        TRY(assignment_pass(arena, &outputs,
                            (ColumnList){.items = &aggregate->column, .count = 1}));
    LIST_EACH (call, binder->level->groupings) {
        TRY(assignment_add(binder->query, &outputs, grouping_bits(grouping, call, set),
                           call->column.name, &column));
    }
    *plan = keys.count + input.aggregates.count == 0
                ? plan_one_row(arena)
                : plan_aggregate(arena, input.input, keys, input.aggregates);
    return ALLOCATED(*plan = plan_project(arena, *plan, outputs));
}

static Status find_shared_columns(Arena *arena, const GroupInput *input, ColumnList *shared) {
    ColumnSet used = {0};
    TRY(column_set_add_list(arena, &used, input->keys));
    LIST_EACH (aggregate, input->aggregates)
        TRY(expression_add_columns(arena, aggregate->expression, &used));
    LIST_EACH (column, input->input->columns) {
        if (column_set_contains(used, column->id)) TRY(LIST_APPEND(arena, shared, *column));
    }
    return STATUS_OK;
}

static Status plan_many_sets(Grouping *grouping, const GroupInput *input, const Plan **plan) {
    Binder *binder = grouping->binder;
    Arena *arena = binder->arena;
    WithNode with = {++binder->query->last_cte, "grouping_input"};
    TRY(find_shared_columns(arena, input, &with.shared));
    TRY(plan_find_value(arena, input->input, is_volatile, &with.must_materialize));
    PlanList arms;
    TRY(LIST_NEW(arena, &arms, grouping->sets.count));
    for (uint32_t i = 0; i < arms.count; i++)
        TRY(plan_arm(grouping, &with, *input, grouping->sets.items[i], &arms.items[i]));

    ColumnList defined = {0};
    LIST_EACH (key, grouping->keys) TRY(LIST_APPEND(arena, &defined, key->column));
    LIST_EACH (aggregate, input->aggregates) TRY(LIST_APPEND(arena, &defined, aggregate->column));
    LIST_EACH (call, binder->level->groupings) TRY(LIST_APPEND(arena, &defined, call->column));
    const Plan *united = plan_union(arena, defined, arms);
    Plan node = {.kind = PLAN_WITH, .inputs = PLANS(input->input, united), .with = with};
    return ALLOCATED(*plan = plan_new(arena, node));
}

Status grouping_plan(Grouping *grouping, const Plan **plan) {
    GroupInput input = {0};
    TRY(compute_input(grouping, &input));
    return grouping->sets.count == 1 ? plan_one_set(grouping, &input, plan)
                                     : plan_many_sets(grouping, &input, plan);
}
