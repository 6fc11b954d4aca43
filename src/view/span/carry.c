#include "view/span/carry.h"

#include "view/span/reach.h"

// A window carries the number of rows, then a value for each call that needs more than that.
static bool has_own_value(const WindowCall *call) { return carry_of(call) > CARRY_ROWS; }

Status carry_describe(Query *query, const WindowNode *window, ColumnList *carried) {
    Type bigint = type_of(TYPE_BIGINT);
    bool carries = window->pattern != NULL;
    *carried = (ColumnList){0};
    TRY(LIST_APPEND(query->arena, carried,
                    query_new_column(query, bigint, window->pattern ? "lookahead" : "rows")));
    if (window->pattern)
        return LIST_APPEND(query->arena, carried, query_new_column(query, bigint, "matches"));
    LIST_EACH (call, window->calls) {
        carries |= carry_of(call) != CARRY_NONE;
        if (has_own_value(call))
            TRY(LIST_APPEND(query->arena, carried,
                            query_new_column(query, call->column.type, call->column.name)));
    }
    if (!carries) *carried = (ColumnList){0};
    return STATUS_OK;
}

static const Expression *add_up(Arena *arena, const char *addition, const Expression *earlier,
                                const Expression *later) {
    if (!later) return NULL;
    const Expression *both =
        convert(arena, expression_call(arena, addition, EXPRESSIONS(earlier, later)), later->type);
    return convert(arena, expression_coalesce(arena, EXPRESSIONS(both, later, earlier)),
                   later->type);
}

// The call's result over all the rows, from what was carried and its result over the span's own.
static const Expression *combine(Arena *arena, const WindowCall *call, Column row_count,
                                 Column value, const Expression *own) {
    const Expression *rows = expression_column(arena, row_count),
                     *carried = expression_column(arena, value);
    const char *name = call->call->function->name;
    switch (carry_of(call)) {
    case CARRY_ROWS: return add_up(arena, "+", rows, own);
    case CARRY_FIRST:
        return choose(arena, compare_with_zero(arena, COMPARE_GREATER, rows), carried, own);
    default: break;
    }
    if (name_equal(name, "min") || name_equal(name, "max")) {
        const Expression *own_wins = comparison_new(
            arena, name_equal(name, "min") ? COMPARE_LESS : COMPARE_GREATER, own, carried);
        return choose(arena, own_wins, own, expression_coalesce(arena, EXPRESSIONS(carried, own)));
    }
    return add_up(arena, value.type.kind == TYPE_BYTEA ? "exact_sum_add" : "+", carried, own);
}

static Status resume_window(Query *query, Plan *node, ColumnList carried, AssignmentList *results) {
    Arena *arena = query->arena;
    uint32_t next = 0;
    TRY(LIST_UNSHARE(arena, &node->window.calls));
    LIST_EACH (call, node->window.calls) {
        if (carry_of(call) == CARRY_NONE) continue;
        Column result = call->column;
        next += has_own_value(call);
        call->column = query_new_column(query, result.type, result.name);
        TRY(assign(arena, results, result,
                   combine(arena, call, carried.items[0], carried.items[next],
                           expression_column(arena, call->column))));
    }
    return STATUS_OK;
}

const Plan *carry_resume(Query *query, Plan node, ColumnList carried) {
    AssignmentList results = {0};
    if (node.window.pattern) {
        node.window.resume = (MatchProgress){carried.items[0], carried.items[1]};
    } else if (carried.count > 0 && resume_window(query, &node, carried, &results) != STATUS_OK) {
        return NULL;
    }
    return plan_extend(query->arena, plan_new(query->arena, node), results);
}

typedef struct {
    Query *query;
    Plan node;
    ColumnList carried, outgoing;
    AssignmentList results;
} Trace;

// Adds a call over the rows before the current one.
static const Expression *add_call(Trace *trace, const Expression *call) {
    Arena *arena = trace->query->arena;
    Frame earlier = {
        FRAME_ROWS, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_PRECEDING, expression_bigint(arena, 1)}};
    if (!call || !earlier.end.offset) return NULL;
    WindowCall added = {query_new_column(trace->query, call->type, call->function->name), call,
                        earlier};
    return LIST_APPEND(arena, &trace->node.window.calls, added) == STATUS_OK
               ? expression_column(arena, added.column)
               : NULL;
}

static const Expression *less_one(Arena *arena, const Expression *rank) {
    return expression_call(arena, "-", EXPRESSIONS(rank, expression_bigint(arena, 1)));
}

static Status carry_on(Trace *trace, const WindowCall *call, const Expression *own) {
    Arena *arena = trace->query->arena;
    uint32_t position = trace->results.count;
    if (trace->carried.count > 0)
        own = combine(arena, call, trace->carried.items[0], trace->carried.items[position], own);
    return assign(arena, &trace->results, trace->outgoing.items[position], own);
}

static Status trace_window(Trace *trace, bool keeps_peers, const Plan **traced) {
    Arena *arena = trace->query->arena;
    WindowNode given = trace->node.window, *window = &trace->node.window;
    window->calls.count = 0;
    TRY(LIST_UNSHARE(arena, &window->calls));
    if (!keeps_peers) {
        TRY(LIST_EXTEND(arena, &window->order, window->tie_order));
        window->tie_order = (SortKeyList){0};
    }
    WindowCall numbering = {.call = expression_call(arena, "row_number", (ExpressionList){0})};
    const Expression *number = add_call(trace, numbering.call),
                     *rank = add_call(trace, expression_call(arena, "rank", (ExpressionList){0}));
    TRY(ALLOCATED(number));
    TRY(carry_on(trace, &numbering, less_one(arena, number)));
    LIST_EACH (call, given.calls) {
        if (!has_own_value(call)) continue;
        const Expression *own = add_call(trace, call->call);
        TRY(carry_on(trace, call, carry_of(call) == CARRY_GROUPS ? less_one(arena, own) : own));
    }
    const Plan *firsts = plan_where(arena, plan_new(arena, trace->node),
                                    comparison_new(arena, COMPARE_EQUAL, number, rank));
    return ALLOCATED(*traced = plan_extend(arena, firsts, trace->results));
}

// Where nothing reads the matches' numbers they are left out, so that two runs can fall into step.
static Status trace_pattern(Trace *trace, const Plan **traced) {
    Arena *arena = trace->query->arena;
    WindowNode *window = &trace->node.window;
    bool numbers = pattern_numbers_matches(window);
    if (trace->carried.count > 0)
        window->resume = (MatchProgress){trace->carried.items[0], trace->carried.items[1]};
    window->trace = (MatchProgress){trace->outgoing.items[0], trace->outgoing.items[1]};
    window->calls.count = window->measures.count = 0;
    window->holds_open_matches = window->emits_one_row_per_match = false;
    if (!numbers) {
        window->trace.match_count = query_new_column(trace->query, type_of(TYPE_BIGINT), "matches");
        TRY(assign(arena, &trace->results, trace->outgoing.items[1], expression_bigint(arena, 0)));
    }
    return ALLOCATED(*traced = plan_extend(arena, plan_new(arena, trace->node), trace->results));
}

const Plan *carry_trace(Query *query, Plan node, ColumnList carried, ColumnList outgoing,
                        bool keeps_peers) {
    Trace trace = {query, node, carried, outgoing};
    const Plan *traced;
    return (node.window.pattern ? trace_pattern(&trace, &traced)
                                : trace_window(&trace, keeps_peers, &traced)) == STATUS_OK
               ? traced
               : NULL;
}
