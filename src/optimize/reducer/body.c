#include "optimize/reducer/body.h"

#include "optimize/reducer/partials.h"

typedef struct {
    Query *query;
    Arena *arena;
    const ReducerGraph *graph;
    const ReducerProgram *program;
    AssignmentList results; // The aggregate's columns, from those of the aggregates made here.
} Body;

static Status read_leaf(Arena *arena, const Leaf *leaf, Weighted *rows) {
    *rows = (Weighted){leaf->plan};
    return leaf->weight.id ? ALLOCATED(rows->weight = expression_column(arena, leaf->weight))
                           : STATUS_OK;
}

// The leaves that an expression reads, by their members.
static Bits leaves_read(const Body *body, const Expression *expression) {
    Bits read = 0;
    LIST_EACH (leaf, body->program->leaves) {
        if (expression_reads_any(expression, leaf->plan->properties->output))
            read |= bit(leaf->member);
    }
    return read;
}

// The members whose own columns must reach the last aggregate.
static Bits find_pinned(const Body *body) {
    const ReducerGraph *graph = body->graph;
    Bits pinned = 0;
    LIST_EACH (key, graph->keys) pinned |= leaves_read(body, key->expression);
    LIST_EACH (residual, graph->residuals) pinned |= leaves_read(body, *residual);
    LIST_EACH (aggregate, graph->aggregates) {
        Bits read = leaves_read(body, aggregate->expression);
        if (has_many_bits(read) || !aggregate_can_start_early(aggregate->expression))
            pinned |= read;
    }
    return pinned;
}

static Status add_equality(Arena *arena, Column left, Column right, ExpressionList *conditions) {
    const Expression *equality = expression_compare(
        arena, COMPARE_EQUAL, expression_column(arena, left), expression_column(arena, right));
    TRY(ALLOCATED(equality));
    return LIST_APPEND(arena, conditions, equality);
}

// Joins a member to its parent as one row for each key, so that the join never grows.
static Status fold_into_parent(Body *body, Weighted *parts, uint32_t number, uint32_t parent,
                               Bits edge) {
    const ReducerGraph *graph = body->graph;
    const Member *member = &graph->members.items[number];
    ColumnList keys = {0};
    ExpressionList conditions = {0};
    bool is_unique;
    LIST_EACH (aggregate, graph->aggregates) {
        if (leaves_read(body, aggregate->expression) == bit(number))
            TRY(weighted_start(body->arena, &parts[number], *aggregate));
    }
    BITS_EACH (class, edge) {
        TRY(LIST_APPEND(body->arena, &keys, member->keys[class]));
        TRY(add_equality(body->arena, graph->members.items[parent].keys[class], member->keys[class],
                         &conditions));
    }
    TRY(member_is_unique_on(body->arena, member, edge, &is_unique));
    if (!is_unique) TRY(weighted_condense(body->query, &parts[number], keys, graph->counted));
    return weighted_join(body->arena, &parts[parent], &parts[number], conditions);
}

static Status fold_ears(Body *body, Weighted *parts, Bits *remaining) {
    Bits pinned = find_pinned(body);
    for (Bits before = 0; before != *remaining;) {
        before = *remaining;
        BITS_EACH (member, *remaining & ~pinned) {
            Bits edge = graph_shared_classes(body->graph, member, *remaining);
            Bits parents = graph_parents(body->graph, member, edge, *remaining);
            if (!edge || !parents) continue;
            TRY(fold_into_parent(body, parts, member, lowest_bit(parents), edge));
            *remaining &= ~bit(member);
        }
    }
    return STATUS_OK;
}

// Each class is one chain of equalities, from which the join order infers the others.
static Status join_parts(Body *body, const Weighted *parts, Bits members, Weighted *joined) {
    const Column *earlier[MAX_CLASSES] = {0};
    *joined = parts[lowest_bit(members)];
    BITS_EACH (number, members) {
        const Member *member = &body->graph->members.items[number];
        ExpressionList conditions = {0};
        BITS_EACH (class, member->classes) {
            if (earlier[class])
                TRY(add_equality(body->arena, *earlier[class], member->keys[class], &conditions));
            earlier[class] = &member->keys[class];
        }
        if (number != lowest_bit(members))
            TRY(weighted_join(body->arena, joined, &parts[number], conditions));
    }
    return ALLOCATED(joined->plan = plan_filter(body->arena, joined->plan, body->graph->residuals));
}

static Status aggregate_together(Body *body, const Plan **plan) {
    Arena *arena = body->arena;
    Weighted *parts, joined;
    Bits remaining = 0;
    TRY(ARENA_NEW(arena, parts, body->graph->members.count));
    LIST_EACH (leaf, body->program->leaves) {
        TRY(read_leaf(arena, leaf, &parts[leaf->member]));
        remaining |= bit(leaf->member);
    }
    TRY(fold_ears(body, parts, &remaining));
    TRY(join_parts(body, parts, remaining, &joined));

    ColumnList keys = {0};
    AssignmentList computed = {0}, others = {0};
    LIST_EACH (key, body->graph->keys) {
        TRY(LIST_APPEND(arena, &keys, key->column));
        if (!assignment_is_passing(key)) TRY(LIST_APPEND(arena, &computed, *key));
    }
    LIST_EACH (aggregate, body->graph->aggregates) {
        if (!(leaves_read(body, aggregate->expression) & ~remaining))
            TRY(LIST_APPEND(arena, &others, *aggregate));
    }
    TRY(assignment_pass(arena, &body->results, keys));
    joined.plan = plan_extend(arena, joined.plan, computed);
    TRY(weighted_finish(body->query, &joined, keys, others, &body->results));
    *plan = joined.plan;
    return STATUS_OK;
}

static Status aggregate_leaf(Body *body, const Leaf *leaf, bool is_first, const Plan **plan) {
    Weighted rows;
    AssignmentList own = {0};
    LIST_EACH (aggregate, body->graph->aggregates) {
        Bits read = leaves_read(body, aggregate->expression);
        if (read ? read == bit(leaf->member) : is_first)
            TRY(LIST_APPEND(body->arena, &own, *aggregate));
    }
    TRY(read_leaf(body->arena, leaf, &rows));
    TRY(weighted_finish(body->query, &rows, (ColumnList){0}, own, &body->results));
    *plan = rows.plan;
    return STATUS_OK;
}

static Status pad_row(Body *body, ColumnList all, const Plan **row) {
    AssignmentList cells = {0};
    LIST_EACH (column, all) {
        Column cell;
        const Expression *value = column_list_find((*row)->columns, column->id) >= 0
                                      ? expression_column(body->arena, *column)
                                      : expression_null(body->arena, column->type);
        TRY(ALLOCATED(value));
        TRY(assignment_add(body->query, &cells, value, column->name, &cell));
    }
    return ALLOCATED(*row = plan_project(body->arena, *row, cells));
}

// Lays the leaves' one-row results side by side. A join could do that, but a union reads its
// inputs in order, and the root must come first.
static Status aggregate_apart(Body *body, const Plan **plan) {
    Arena *arena = body->arena;
    PlanList rows = {0};
    ColumnList all = {0}, united, picked = {0};
    LIST_EACH (leaf, body->program->leaves) {
        TRY(aggregate_leaf(body, leaf, rows.count == 0, plan));
        TRY(LIST_APPEND(arena, &rows, *plan));
        TRY(LIST_EXTEND(arena, &all, (*plan)->columns));
    }
    LIST_EACH (row, rows) TRY(pad_row(body, all, row));
    TRY(query_new_columns(body->query, all, &united));
    AssignmentList picks = {0};
    for (uint32_t i = 0; i < all.count; i++) {
        const Expression *pick = expression_call(
            arena, "any_value", EXPRESSIONS(expression_column(arena, united.items[i])));
        Column column;
        TRY(ALLOCATED(pick));
        TRY(assignment_add(body->query, &picks, pick, all.items[i].name, &column));
        TRY(LIST_APPEND(arena, &picked, column));
    }
    AssignmentList renamed = {0};
    TRY(assignment_rename(arena, &renamed, all, picked));
    LIST_EACH (result, body->results)
        TRY(expression_substitute(arena, &result->expression, renamed));
    return ALLOCATED(
        *plan = plan_aggregate(arena, plan_union(arena, united, rows), (ColumnList){0}, picks));
}

Status reducer_body_build(Optimizer *optimizer, const ReducerGraph *graph,
                          const ReducerProgram *program, const Plan **plan) {
    Body body = {optimizer->query, optimizer->arena, graph, program};
    LIST_EACH (leaf, program->leaves) TRY(plan_derive(body.arena, leaf->plan));
    bool is_apart = graph->is_separable && program->leaves.count > 1;
    TRY((is_apart ? aggregate_apart : aggregate_together)(&body, plan));
    return ALLOCATED(*plan = plan_project(body.arena, *plan, body.results));
}
