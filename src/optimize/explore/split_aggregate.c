// Splits an aggregate in two, so that the first part can run on each segment, or below a join.
#include "optimize/explore/explore.h"
#include "optimize/join/graph.h"

// Aggregating early must leave at most this share of the rows.
static const double most_remaining_share = 0.6;
// With keys wider than this, joining them to fewer rows pays sooner.
enum { WIDE_KEYS_SIZE = 100 };

typedef struct {
    Query *query;
    Arena *arena;
    bool is_padded; // A left join stands between the two parts, and pads the first one's rows.
    AssignmentList early, late, results;
} Halves;

// The aggregate that combines the results of this one, or NULL.
static const char *combiner_of(const Expression *call) {
    static const char *const own_combiners[] = {"sum",   "min",     "max",    "bool_and", "bool_or",
                                                "every", "bit_and", "bit_or", "any_value"};
    if (call->aggregate.is_distinct || call->aggregate.order_count > 0) return NULL;
    if (expression_is_call_of(call, "count") || expression_is_call_of(call, "avg")) return "sum";
    for (size_t i = 0; i < COUNT_OF(own_combiners); i++) {
        if (expression_is_call_of(call, own_combiners[i])) return own_combiners[i];
    }
    return NULL;
}

static bool can_split(const Plan *plan) {
    LIST_EACH (aggregate, plan->aggregate.aggregates) {
        if (!combiner_of(aggregate->expression)) return false;
    }
    return !plan->aggregate.is_partial;
}

// An average and a sum of the same values share their sum.
static Status assign_once(Query *query, AssignmentList *assignments, const Expression *call,
                          const char *name, Column *column) {
    TRY(ALLOCATED(call));
    LIST_EACH (known, *assignments) {
        if (!expression_equal(known->expression, call) || expression_is_volatile(call)) continue;
        *column = known->column;
        return STATUS_OK;
    }
    return assignment_add(query, assignments, call, name, column);
}

// Gives what the two halves make of one aggregate, in its own type.
static const Expression *split_call(Halves *halves, const Expression *call, const char *name) {
    Arena *arena = halves->arena;
    Column early, late;
    if (assign_once(halves->query, &halves->early, call, name, &early) != STATUS_OK) return NULL;
    bool counts = expression_is_call_of(call, "count");
    const Expression *part = expression_column(arena, early);
    if (counts && halves->is_padded && call->aggregate.argument_count == 0)
        part = expression_coalesce(arena, EXPRESSIONS(part, expression_bigint(arena, 1)));
    const Expression *whole = expression_call(arena, combiner_of(call), EXPRESSIONS(part));
    if (assign_once(halves->query, &halves->late, whole, name, &late) != STATUS_OK) return NULL;
    whole = expression_cast(arena, expression_column(arena, late), call->type, CAST_ASSIGNMENT);
    return counts ? expression_coalesce(arena, EXPRESSIONS(whole, expression_bigint(arena, 0)))
                  : whole;
}

// Another function of the same rows as `model`.
static const Expression *call_like(Arena *arena, const char *name, const Expression *argument,
                                   const Expression *model) {
    const Expression *call = expression_call(arena, name, EXPRESSIONS(argument));
    if (!call || !model->aggregate.has_filter) return call;
    Expression fields = *call;
    fields.aggregate.has_filter = true;
    const Expression *children[] = {call->children.items[0], model->children.items[1]};
    fields.children = (ExpressionList){children, 2};
    return expression_new(arena, fields);
}

static const Expression *split_average(Halves *halves, const Expression *call) {
    Arena *arena = halves->arena;
    const Expression *argument = call->children.items[0];
    if (argument->type.kind == TYPE_REAL)
        argument = expression_cast(arena, argument, call->type, CAST_IMPLICIT);
    const Expression *sum = split_call(halves, call_like(arena, "sum", argument, call), "sum");
    const Expression *count =
        split_call(halves, call_like(arena, "count", argument, call), "count");
    return expression_cast(arena, expression_call(arena, "average_of", EXPRESSIONS(sum, count)),
                           call->type, CAST_ASSIGNMENT);
}

static Status split(Halves *halves, const Plan *plan) {
    TRY(assignment_pass(halves->arena, &halves->results, plan->aggregate.keys));
    LIST_EACH (aggregate, plan->aggregate.aggregates) {
        const Expression *call = aggregate->expression;
        const Expression *result = expression_is_call_of(call, "avg")
                                       ? split_average(halves, call)
                                       : split_call(halves, call, aggregate->column.name);
        TRY(ALLOCATED(result));
        TRY(LIST_APPEND(halves->arena, &halves->results, (Assignment){aggregate->column, result}));
    }
    return STATUS_OK;
}

static Status finish(const Halves *halves, const Plan *plan, const Plan *input,
                     const Plan **rewritten) {
    const Plan *late = plan_aggregate(halves->arena, input, plan->aggregate.keys, halves->late);
    return ALLOCATED(*rewritten = plan_project(halves->arena, late, halves->results));
}

Status aggregate_on_each_segment(Memo *memo, const Plan *plan, const Plan **rewritten) {
    const Plan *input = plan_input(plan);
    if (memo->segment_count == 1 || !can_split(plan) ||
        (input->kind == PLAN_AGGREGATE && input->aggregate.is_partial) ||
        input->properties->max_rows <= 1)
        return STATUS_OK;
    Halves halves = {memo->optimizer->query, memo->arena};
    TRY(split(&halves, plan));
    Plan partial = {.kind = PLAN_AGGREGATE,
                    .inputs = PLANS(input),
                    .aggregate = {plan->aggregate.keys, halves.early, true}};
    return finish(&halves, plan, plan_new(memo->arena, partial), rewritten);
}

// Puts a region together again, a part at a time, and notes the columns that its joins read.
typedef struct {
    Arena *arena;
    const JoinGraph *graph;
    LeafSet joined;
    const Plan *plan;
    ColumnSet used;
} Chain;

static Status chain_add(Chain *chain, LeafSet leaves, const Plan *plan) {
    LeafSet before = chain->joined;
    chain->joined |= leaves;
    if (!before) return ALLOCATED(chain->plan = plan);
    TRY(join_graph_plan(chain->arena, chain->graph, before, leaves, PLANS(chain->plan, plan),
                        &chain->plan));
    if (chain->plan->kind == PLAN_FILTER)
        TRY(plan_add_used_columns(chain->arena, plan_input(chain->plan), &chain->used));
    return plan_add_used_columns(chain->arena, chain->plan, &chain->used);
}

static Status chain_add_each(Chain *chain, LeafSet leaves) {
    for (; leaves; leaves &= leaves - 1) {
        uint32_t leaf = leaves_first(leaves);
        TRY(chain_add(chain, leaf_bit(leaf), chain->graph->leaves.items[leaf].plan));
    }
    return STATUS_OK;
}

// The whole region, with one plan in place of the leaves of `early`.
static Status chain_around(Chain *chain, LeafSet early, const Plan *plan) {
    LeafSet all = join_graph_all(chain->graph);
    if (join_graph_lone_attached(chain->graph, early)) TRY(chain_add_each(chain, early - 1));
    TRY(chain_add(chain, early, plan));
    return chain_add_each(chain, all & ~chain->joined);
}

// The arguments will be computed for rows that the joins would have dropped.
static bool can_compute_early(const Plan *plan, const JoinLeaf *attached) {
    LIST_EACH (aggregate, plan->aggregate.aggregates) {
        const Expression *call = aggregate->expression;
        if (attached && call->aggregate.has_filter) return false;
        LIST_EACH (operand, call->children) {
            if (expression_can_fail(*operand) || expression_is_volatile(*operand)) return false;
            if (attached &&
                !expression_propagates_nulls(*operand, attached->plan->properties->output))
                return false;
        }
    }
    return !attached || attached->attachment->kind == JOIN_LEFT;
}

static bool can_stand_alone(const JoinGraph *graph, LeafSet set) {
    for (LeafSet rest = set & graph->attached; rest && !leaves_are_one(set); rest &= rest - 1) {
        if (!leaves_contain(set, graph->leaves.items[leaves_first(rest)].needs)) return false;
    }
    return set != join_graph_all(graph);
}

static Status aggregate_early(Memo *memo, const Plan *plan, const JoinGraph *graph, LeafSet early,
                              const Plan **rewritten) {
    Arena *arena = memo->arena;
    const JoinLeaf *attached = join_graph_lone_attached(graph, early);
    if (!can_stand_alone(graph, early) || !can_compute_early(plan, attached)) return STATUS_OK;
    Chain inner = {arena, graph}, trial = inner, outer = inner;
    TRY(chain_add_each(&inner, early));
    TRY(chain_around(&trial, early, inner.plan));
    TRY(column_set_add_list(arena, &trial.used, plan->aggregate.keys));
    ColumnList keys = {0};
    LIST_EACH (column, inner.plan->columns) {
        if (!column_set_contains(trial.used, column->id)) continue;
        if (!types_are_interchangeable(column->type, column->type)) return STATUS_OK;
        TRY(LIST_APPEND(arena, &keys, *column));
    }
    double rows, group_count;
    TRY(estimate_rows(memo->optimizer, inner.plan, &rows));
    TRY(estimate_groups(memo->optimizer, inner.plan, keys, &group_count));
    bool has_wide_keys = estimate_width(memo->optimizer, plan->aggregate.keys) > WIDE_KEYS_SIZE;
    if (keys.count == 0 || (group_count > rows * (has_wide_keys ? 0.9 : most_remaining_share) &&
                            !memo->optimizer->settings->cost_seed))
        return STATUS_OK;
    Halves halves = {memo->optimizer->query, arena, attached != NULL};
    TRY(split(&halves, plan));
    for (uint32_t i = 0; i < halves.late.count; i++) {
        TRY(column_set_add(arena, &memo->split_results, halves.early.items[i].column.id));
        TRY(column_set_add(arena, &memo->split_results, halves.late.items[i].column.id));
    }
    TRY(chain_around(&outer, early, plan_aggregate(arena, inner.plan, keys, halves.early)));
    return finish(&halves, plan, outer.plan, rewritten);
}

// Gives no graph unless the aggregate stands on a join, can be split, and counts or adds something.
// `*read` gets the leaves that its arguments read, or the largest if they read none.
static Status find_region(Memo *memo, const Plan *plan, const JoinGraph **graph, LeafSet *read) {
    bool counts_rows = false;
    *graph = NULL;
    LIST_EACH (aggregate, plan->aggregate.aggregates)
        counts_rows |= !aggregate->expression->function->aggregate->ignores_duplicates;
    if (!counts_rows || !optimizer_has(memo->optimizer, FEATURE_EAGER_AGGREGATE) ||
        !plan_is_join_region(plan_input(plan)) || !can_split(plan) ||
        column_set_overlaps(plan->properties->output, memo->split_results))
        return STATUS_OK;
    TRY(join_graph_of(memo->optimizer, plan_input(plan), graph));
    *read = 0;
    LIST_EACH (aggregate, plan->aggregate.aggregates)
        *read |= join_graph_leaves_read(*graph, aggregate->expression);
    if (*read) return STATUS_OK;
    const JoinLeaf *leaves = (*graph)->leaves.items;
    uint32_t largest = 0;
    for (uint32_t i = 1; i < (*graph)->leaves.count; i++) {
        bool has_rows = !leaves[i].attachment || leaves[i].attachment->kind == JOIN_LEFT;
        if (has_rows && leaves[i].rows > leaves[largest].rows) largest = i;
    }
    *read = leaf_bit(largest);
    return STATUS_OK;
}

Status aggregate_one_input_early(Memo *memo, const Plan *plan, const Plan **rewritten) {
    const JoinGraph *graph;
    LeafSet read;
    TRY(find_region(memo, plan, &graph, &read));
    return graph && leaves_are_one(read) ? aggregate_early(memo, plan, graph, read, rewritten)
                                         : STATUS_OK;
}

// The leaves that only name the groups are joined to the groups, and not to each of their rows.
Status aggregate_before_dimensions(Memo *memo, const Plan *plan, const Plan **rewritten) {
    const JoinGraph *graph;
    LeafSet read, dimensions = 0;
    TRY(find_region(memo, plan, &graph, &read));
    if (!graph) return STATUS_OK;
    LIST_EACH (key, plan->aggregate.keys)
        dimensions |=
            join_graph_leaves_read(graph, &(Expression){.kind = EXPRESSION_COLUMN, .column = *key});
    LeafSet facts = join_graph_reach(graph, leaf_bit(leaves_first(read)), ~dimensions | read);
    if (leaves_are_one(facts) || !leaves_contain(facts, read)) return STATUS_OK;
    return aggregate_early(memo, plan, graph, facts, rewritten);
}
