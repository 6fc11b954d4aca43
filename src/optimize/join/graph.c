#include "optimize/join/graph.h"

#include <stdlib.h>

#include "optimize/logical/classes.h"

typedef struct {
    Optimizer *optimizer;
    Arena *arena;
    JoinGraph *graph;
    ExpressionList conditions;
    PlanList plans;    // Of the leaves.
    uint32_t reserved; // How many leaves there will be if no other join is taken apart.
} Builder;

bool plan_is_join_region(const Plan *plan) {
    if (plan->kind == PLAN_FILTER)
        return plan_is_join_region(plan_input(plan)) &&
               !expression_list_is_volatile(plan->conditions);
    return plan->kind == PLAN_JOIN && plan->join.kind != JOIN_FULL &&
           !expression_list_is_volatile(plan->join.conditions) &&
           !(plan->join.mark_test && expression_is_volatile(plan->join.mark_test));
}

// A few distinct values can be joined like any table, and so can drive lookups into a large one.
// Gives NULL if the join is not of that kind.
static Status deduplicate_small_side(Builder *builder, const Plan *plan, const Plan **inner) {
    enum { MOST_DRIVING_ROWS = 1000 };
    Optimizer *optimizer = builder->optimizer;
    const Plan *right = plan_right(plan);
    double rows;
    *inner = NULL;
    if (plan->join.kind != JOIN_SEMI || plan->join.conditions.count != 1) return STATUS_OK;
    const Expression *condition = plan->join.conditions.items[0], *inside, *outside;
    TRY(estimate_rows(optimizer, right, &rows));
    if (rows > MOST_DRIVING_ROWS ||
        !condition_split_match(condition, right->properties->output, &inside, &outside) ||
        outside->kind != EXPRESSION_COLUMN || !optimizer_fires(optimizer, "deduplicate_small_side"))
        return STATUS_OK;
    AssignmentList computed = {0};
    ColumnList keys;
    ExpressionList conditions;
    TRY(LIST_NEW(builder->arena, &keys, 1));
    TRY(LIST_NEW(builder->arena, &conditions, 1));
    TRY(optimizer_column_for(optimizer, inside, &computed, keys.items));
    TRY(ALLOCATED(conditions.items[0] = comparison_of_columns(builder->arena, condition->comparison,
                                                              outside->column, keys.items[0])));
    right = plan_aggregate(builder->arena, plan_extend(builder->arena, right, computed), keys,
                           (AssignmentList){0});
    *inner = plan_join(builder->arena, JOIN_INNER, plan_left(plan), right, conditions);
    return plan_derive(builder->arena, *inner);
}

static Status collect(Builder *builder, const Plan *plan) {
    JoinGraph *graph = builder->graph;
    TRY(optimizer_check(builder->optimizer));
    if (builder->reserved == MOST_LEAVES || !plan_is_join_region(plan))
        return LIST_APPEND(builder->arena, &graph->leaves, (JoinLeaf){plan});
    if (plan->kind == PLAN_FILTER) {
        TRY(LIST_EXTEND(builder->arena, &builder->conditions, plan->conditions));
        return collect(builder, plan_input(plan));
    }
    const Plan *inner;
    TRY(deduplicate_small_side(builder, plan, &inner));
    if (inner) plan = inner;
    builder->reserved++;
    LeafSet first = leaf_bit(graph->leaves.count);
    TRY(collect(builder, plan_left(plan)));
    if (plan->join.kind == JOIN_INNER) {
        TRY(collect(builder, plan_right(plan)));
        return LIST_EXTEND(builder->arena, &builder->conditions, plan->join.conditions);
    }
    graph->attached |= leaf_bit(graph->leaves.count);
    return LIST_APPEND(builder->arena, &graph->leaves,
                       (JoinLeaf){plan_right(plan), .attachment = &plan->join, .needs = first});
}

static LeafSet leaf_with(const JoinGraph *graph, ColumnId id) {
    for (uint32_t i = 0; i < graph->leaves.count; i++) {
        const JoinLeaf *leaf = &graph->leaves.items[i];
        if (column_set_contains(leaf->plan->properties->output, id) ||
            (leaf->attachment && leaf->attachment->mark.id == id))
            return leaf_bit(i);
    }
    return 0;
}

typedef struct {
    const JoinGraph *graph;
    LeafSet read;
} Reading;

static WalkStep note_leaf(const Expression *expression, void *state) {
    Reading *reading = state;
    if (expression->kind == EXPRESSION_COLUMN)
        reading->read |= leaf_with(reading->graph, expression->column.id);
    return WALK_CONTINUE;
}

LeafSet join_graph_leaves_read(const JoinGraph *graph, const Expression *expression) {
    Reading reading = {graph};
    expression_walk(expression, note_leaf, &reading);
    return reading.read;
}

static void connect(JoinGraph *graph, LeafSet set) {
    for (LeafSet rest = set; rest; rest &= rest - 1) {
        uint32_t leaf = leaves_first(rest);
        graph->leaves.items[leaf].neighbors |= set & ~leaf_bit(leaf);
    }
}

static Status add_condition(Builder *builder, const Expression *condition, ColumnClasses *classes) {
    JoinGraph *graph = builder->graph;
    JoinPredicate predicate = {condition, join_graph_leaves_read(graph, condition)};
    const Expression *const *operands = condition->children.items;
    if (!(predicate.leaves & graph->attached)) {
        if (leaves_are_one(predicate.leaves)) {
            JoinLeaf *leaf =
                &graph->leaves.items[predicate.leaves ? leaves_first(predicate.leaves) : 0];
            leaf->plan = plan_where(builder->arena, leaf->plan, condition);
            return plan_derive(builder->arena, leaf->plan);
        }
        if (expression_is_equality(condition) && expression_matches_columns(condition))
            return classes_join(builder->arena, classes, operands[0]->column, operands[1]->column);
    }
    for (uint32_t i = 0; i < 2 && expression_is_match(condition); i++)
        predicate.operands[i] = join_graph_leaves_read(graph, operands[i]);
    connect(graph, predicate.leaves);
    return LIST_APPEND(builder->arena, &graph->predicates, predicate);
}

static int by_domain(const void *a, const void *b) {
    const ClassMember *x = a, *y = b;
    if (x->domain != y->domain) return x->domain < y->domain ? -1 : 1;
    return x->column.id < y->column.id ? -1 : 1;
}

// With no statistics, a column is taken to refer to the smallest relation of its class.
static Status add_class(Builder *builder, ColumnClasses *classes, uint32_t root) {
    JoinGraph *graph = builder->graph;
    JoinClass class = {0};
    double smallest = MOST_ESTIMATED_ROWS;
    for (uint32_t i = root; i < classes->members.count; i++) {
        if (classes_root(classes, i) != root) continue;
        Column column = classes->members.items[i];
        uint32_t leaf = leaves_first(leaf_with(graph, column.id));
        ColumnEstimate estimate;
        TRY(estimate_column(builder->optimizer, graph->leaves.items[leaf].plan, column.id,
                            &estimate));
        smallest = MIN(smallest, estimate.domain);
        class.leaves |= leaf_bit(leaf);
        TRY(LIST_APPEND(builder->arena, &class.members,
                        (ClassMember){column, leaf, estimate.is_guess ? 0 : estimate.domain,
                                      MAX(1 - estimate.null_fraction, 1e-3)}));
    }
    LIST_EACH (member, class.members) {
        if (member->domain == 0) member->domain = smallest;
    }
    qsort(class.members.items, class.members.count, sizeof(ClassMember), by_domain);
    TRY(ARENA_NEW(builder->arena, class.first_of_leaf, graph->leaves.count));
    for (uint32_t i = class.members.count; i-- > 0;)
        class.first_of_leaf[class.members.items[i].leaf] = i;
    connect(graph, class.leaves);
    return LIST_APPEND(builder->arena, &graph->classes, class);
}

static const ClassMember *first_member(const JoinClass *class, LeafSet set) {
    const ClassMember *member = class->members.items;
    set &= class->leaves;
    if (leaves_are_one(set)) return member + class->first_of_leaf[leaves_first(set)];
    while (!(leaf_bit(member->leaf) & set)) member++;
    return member;
}

static Status unfiltered_rows(Optimizer *optimizer, const Plan *plan, double *rows) {
    while (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT) plan = plan_input(plan);
    if (plan->kind != PLAN_SCAN) return estimate_rows(optimizer, plan, rows);
    *rows = estimate_table_rows(optimizer, &plan->scan);
    return STATUS_OK;
}

// The parts of a composite key are not independent: it has no more values than its table has rows.
static Status correct_composite_key(Builder *builder, const uint32_t pair[2], bool *is_composite) {
    JoinGraph *graph = builder->graph;
    LeafSet both = leaf_bit(pair[0]) | leaf_bit(pair[1]);
    uint32_t count = 0;
    LIST_EACH (class, graph->classes) count += leaves_contain(class->leaves, both);
    *is_composite = count > 1;
    if (!*is_composite) return STATUS_OK;
    ColumnSet columns = {0};
    double product = 1, widest = 1, rows[2];
    LIST_EACH (class, graph->classes) {
        if (!leaves_contain(class->leaves, both)) continue;
        double domain = MAX(first_member(class, leaf_bit(pair[0]))->domain,
                            first_member(class, leaf_bit(pair[1]))->domain);
        product = rows_clamp(product * domain);
        widest = MAX(widest, domain);
        LIST_EACH (member, class->members)
            TRY(column_set_add(builder->arena, &columns, member->column.id));
    }
    bool is_unique[2];
    for (uint32_t i = 0; i < 2; i++) {
        const Plan *plan = graph->leaves.items[pair[i]].plan;
        TRY(unfiltered_rows(builder->optimizer, plan, &rows[i]));
        TRY(plan_is_unique_on(builder->arena, plan, columns, &is_unique[i]));
    }
    double domain = is_unique[0] != is_unique[1] ? rows[is_unique[1]]
                    : is_unique[0]               ? MAX(rows[0], rows[1])
                                                 : MIN(rows[0], rows[1]);
    domain = MAX(domain, widest);
    if (domain >= product) return STATUS_OK;
    return LIST_APPEND(builder->arena, &graph->predicates,
                       (JoinPredicate){.leaves = both, .share = product / domain});
}

static Status correct_composite_keys(Builder *builder) {
    for (uint32_t leaf = 1; leaf < builder->graph->leaves.count; leaf++) {
        LeafSet earlier = builder->graph->leaves.items[leaf].neighbors & (leaf_bit(leaf) - 1);
        for (bool is_done = false; earlier && !is_done; earlier &= earlier - 1)
            TRY(correct_composite_key(builder, (uint32_t[]){leaves_first(earlier), leaf},
                                      &is_done));
    }
    return STATUS_OK;
}

static Status attach(Builder *builder, uint32_t position) {
    JoinGraph *graph = builder->graph;
    JoinLeaf *leaf = &graph->leaves.items[position];
    ExpressionList conditions = leaf->attachment->conditions;
    if (leaf->attachment->mark_test)
        TRY(LIST_APPEND(builder->arena, &conditions, leaf->attachment->mark_test));
    LeafSet read = 0;
    LIST_EACH (condition, conditions) {
        const Expression *inside, *outside;
        read |= join_graph_leaves_read(graph, *condition) & ~leaf_bit(position);
        leaf->has_key |=
            condition_split_match(*condition, leaf->plan->properties->output, &inside, &outside);
    }
    if (read) leaf->needs = read;
    connect(graph, leaf->needs | leaf_bit(position));
    return estimate_matches(builder->optimizer, (PlanList){builder->plans.items, position},
                            leaf->plan, conditions, &leaf->matches);
}

static Status build(Builder *builder, const Plan *region) {
    JoinGraph *graph = builder->graph;
    ColumnClasses classes = {0};
    TRY(collect(builder, region));
    LIST_EACH (condition, builder->conditions) TRY(add_condition(builder, *condition, &classes));
    LIST_EACH (leaf, graph->leaves) {
        TRY(estimate_rows(builder->optimizer, leaf->plan, &leaf->rows));
        TRY(LIST_APPEND(builder->arena, &builder->plans, leaf->plan));
    }
    LIST_EACH (predicate, graph->predicates) {
        TRY(estimate_selectivity(builder->optimizer, (ColumnSource){.plans = builder->plans},
                                 (ExpressionList){&predicate->condition, 1}, &predicate->share));
    }
    for (uint32_t i = 0; i < classes.members.count; i++) {
        if (classes_root(&classes, i) == i) TRY(add_class(builder, &classes, i));
    }
    TRY(correct_composite_keys(builder));
    for (LeafSet rest = graph->attached; rest; rest &= rest - 1)
        TRY(attach(builder, leaves_first(rest)));
    return STATUS_OK;
}

Status join_graph_of(Optimizer *optimizer, const Plan *region, const JoinGraph **graph) {
    TRY(optimizer_adopt(optimizer, region));
    if (!region->properties->search.graph) {
        Builder builder = {optimizer, optimizer->arena, .reserved = 1};
        TRY(ARENA_NEW(optimizer->arena, builder.graph, 1));
        TRY(build(&builder, region));
        region->properties->search.graph = builder.graph;
    }
    *graph = region->properties->search.graph;
    return STATUS_OK;
}

// A lone attached leaf has tested nothing, because its columns are not what they will be.
static bool is_tested_here(const JoinPredicate *predicate, LeafSet left, LeafSet right,
                           bool attaches) {
    return leaves_contain(left | right, predicate->leaves) && (predicate->leaves & right) &&
           (attaches || (predicate->leaves & left));
}

static bool is_parted(const JoinPredicate *predicate, LeafSet left, LeafSet right) {
    LeafSet a = predicate->operands[0], b = predicate->operands[1];
    return a && b &&
           ((leaves_contain(left, a) && leaves_contain(right, b)) ||
            (leaves_contain(left, b) && leaves_contain(right, a)));
}

JoinStep join_graph_step(const JoinGraph *graph, LeafSet left, LeafSet right) {
    const JoinLeaf *attached = join_graph_lone_attached(graph, right);
    JoinStep step = {1};
    if (attached)
        step = (JoinStep){join_rows_per_left_row(attached->attachment->kind, attached->matches),
                          attached->has_key};
    LIST_EACH (class, graph->classes) {
        if (!(class->leaves & left) || !(class->leaves & right)) continue;
        const ClassMember *a = first_member(class, left), *b = first_member(class, right);
        step.share /= MAX(a->domain, b->domain);
        if (leaves_are_one(class->leaves & left)) step.share *= a->present_share;
        if (leaves_are_one(class->leaves & right)) step.share *= b->present_share;
        step.has_key = true;
    }
    LIST_EACH (predicate, graph->predicates) {
        if (!is_tested_here(predicate, left, right, attached)) continue;
        step.share *= predicate->share;
        step.has_key |= !attached && is_parted(predicate, left, right);
    }
    return step;
}

// Joining a neighbor first keeps the product within what a double can hold.
double join_graph_rows(const JoinGraph *graph) {
    LeafSet joined = 1, reached = graph->leaves.items[0].neighbors;
    double rows = graph->leaves.items[0].rows;
    for (uint32_t count = 1; count < graph->leaves.count; count++) {
        uint32_t next = leaves_first(~joined);
        LeafSet near = reached & ~joined & ~graph->attached;
        if (near) next = leaves_first(near);
        const JoinLeaf *leaf = &graph->leaves.items[next];
        rows *= join_graph_step(graph, joined, leaf_bit(next)).share *
                (leaf->attachment ? 1 : leaf->rows);
        rows = MIN(rows, MOST_ESTIMATED_ROWS);
        joined |= leaf_bit(next);
        reached |= leaf->neighbors;
    }
    return rows;
}

// A join's key filter reaches the scan of the column that it names, so that is the largest one.
static const ClassMember *spokesman(const JoinGraph *graph, const JoinClass *class, LeafSet set) {
    const ClassMember *best = first_member(class, set);
    LIST_EACH (member, class->members) {
        if ((leaf_bit(member->leaf) & set) &&
            graph->leaves.items[member->leaf].rows > graph->leaves.items[best->leaf].rows)
            best = member;
    }
    return best;
}

// A side's members are known to be equal only if it has joined two of the class's leaves.
static Status equate_class(Arena *arena, const JoinGraph *graph, const JoinClass *class,
                           LeafSet left, LeafSet right, ExpressionList *conditions) {
    const ClassMember *a = spokesman(graph, class, left), *b = spokesman(graph, class, right);
    LIST_EACH (member, class->members) {
        bool is_left = (leaf_bit(member->leaf) & left) != 0;
        LeafSet side = class->leaves & (is_left ? left : right);
        if (member == b || (member != a && side != leaf_bit(member->leaf))) continue;
        const Expression *equality = comparison_of_columns(
            arena, COMPARE_EQUAL, (is_left ? member : a)->column, (is_left ? b : member)->column);
        TRY(ALLOCATED(equality));
        TRY(LIST_APPEND(arena, conditions, equality));
    }
    return STATUS_OK;
}

Status join_graph_plan(Arena *arena, const JoinGraph *graph, LeafSet left, LeafSet right,
                       PlanList inputs, const Plan **plan) {
    const JoinLeaf *attached = join_graph_lone_attached(graph, right);
    ExpressionList conditions = {0};
    LIST_EACH (class, graph->classes) {
        if ((class->leaves & left) && (class->leaves & right))
            TRY(equate_class(arena, graph, class, left, right, &conditions));
    }
    LIST_EACH (predicate, graph->predicates) {
        if (predicate->condition && is_tested_here(predicate, left, right, attached))
            TRY(LIST_APPEND(arena, &conditions, predicate->condition));
    }
    JoinNode join = attached ? *attached->attachment : (JoinNode){JOIN_INNER, conditions};
    *plan = plan_new(arena, (Plan){.kind = PLAN_JOIN, .inputs = inputs, .join = join});
    return ALLOCATED(*plan = attached ? plan_filter(arena, *plan, conditions) : *plan);
}
