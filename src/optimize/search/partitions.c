// Plans that read only some partitions: one by one, or as a join's rows select them.
#include "optimize/logical/pruning.h"
#include "optimize/normalize/normalize.h"
#include "optimize/search/access.h"

// The id of the partition becomes a constant.
static Status scan_partition(Optimizer *optimizer, const Plan *scan, const Relation *partition,
                             const Plan **plan) {
    Arena *arena = optimizer->arena;
    TRY(plan_copy(optimizer->query, &scan));
    Plan fields = {.kind = PLAN_SCAN,
                   .scan = {partition, .time = scan->scan.time, .filters = scan->scan.filters}};
    AssignmentList assignments = {0};
    TRY(assignment_pass(arena, &assignments, scan->columns));
    for (uint32_t i = 0; i < scan->columns.count; i++) {
        Column column = scan->columns.items[i];
        if (scan->scan.positions.items[i] == POSITION_PARTITION) {
            TRY(ALLOCATED(assignments.items[i].expression = expression_constant(
                              arena, column.type, value_from_integer(column.type, partition->id))));
            continue;
        }
        TRY(LIST_APPEND(arena, &fields.scan.read, column));
        TRY(LIST_APPEND(arena, &fields.scan.positions, scan->scan.positions.items[i]));
    }
    TRY(substitute_conjuncts(optimizer, &fields.scan.filters, assignments));
    *plan = plan_new(arena, fields);
    if (fields.scan.read.count < scan->columns.count)
        *plan = plan_project(arena, *plan, assignments);
    return ALLOCATED(*plan);
}

Status partitions_expand(Optimizer *optimizer, const Plan *scan, RelationList partitions,
                         const Plan **plan) {
    PlanList arms;
    TRY(LIST_NEW(optimizer->arena, &arms, partitions.count));
    for (uint32_t i = 0; i < arms.count; i++)
        TRY(scan_partition(optimizer, scan, partitions.items[i], &arms.items[i]));
    return ALLOCATED(*plan = plan_union(optimizer->arena, scan->columns, arms));
}

static Status is_partition_key(Optimizer *optimizer, const ScanNode *scan, const Expression *column,
                               bool *is_key) {
    *is_key = false;
    LIST_EACH (stored, scan->relation->partitioning.keys) {
        const Expression *key = *stored;
        TRY(scan_translate(optimizer->arena, scan, &key));
        *is_key |= key && expression_is_column(key, column->column.id);
    }
    return STATUS_OK;
}

Status partitions_join_parameters(Optimizer *optimizer, const Plan *scan, const Plan **plan) {
    Arena *arena = optimizer->arena;
    Plan rest = *scan;
    ValuesNode row = {.row_count = 1};
    ExpressionList conditions = {0};
    rest.scan.filters = (ExpressionList){0};
    LIST_EACH (filter, scan->scan.filters) {
        const Expression *own, *value;
        bool is_key = condition_split_match(*filter, scan->properties->output, &own, &value) &&
                      own->kind == EXPRESSION_COLUMN && value->kind != EXPRESSION_CONSTANT;
        if (is_key) TRY(is_partition_key(optimizer, &scan->scan, own, &is_key));
        if (!is_key) {
            TRY(LIST_APPEND(arena, &rest.scan.filters, *filter));
            continue;
        }
        Column column = query_new_column(optimizer->query, value->type, "parameter");
        const Expression *condition =
            comparison_of_columns(arena, (*filter)->comparison, own->column, column);
        TRY(ALLOCATED(condition));
        TRY(LIST_APPEND(arena, &conditions, condition));
        TRY(LIST_APPEND(arena, &row.defined, column));
        TRY(LIST_APPEND(arena, &row.cells, value));
    }
    *plan = NULL;
    if (conditions.count == 0 || !optimizer_has(optimizer, FEATURE_PARTITION_PRUNING))
        return STATUS_OK;
    *plan = plan_join(arena, JOIN_INNER, plan_new(arena, rest),
                      plan_new(arena, (Plan){.kind = PLAN_VALUES, .values = row}), conditions);
    return plan_derive(arena, *plan);
}

// The partitioned scan that defines a column, if it lies below only joins and row-by-row nodes.
static const Plan *find_partitioned_scan(const Plan *plan, ColumnId id) {
    if (plan->properties->partitioned_count == 0 ||
        !column_set_contains(plan->properties->output, id))
        return NULL;
    if (plan->kind == PLAN_SCAN) return plan;
    if (plan->kind != PLAN_JOIN && plan->kind != PLAN_FILTER && plan->kind != PLAN_PROJECT)
        return NULL;
    const Plan *found = find_partitioned_scan(plan_left(plan), id);
    return found || plan->kind != PLAN_JOIN ? found : find_partitioned_scan(plan_right(plan), id);
}

static Status build_selector(Optimizer *optimizer, const Plan *scan, AssignmentList partners,
                             const SelectorNode **result) {
    Arena *arena = optimizer->arena;
    SelectorNode selector = {partners.items[0].column.id, scan->scan.relation};
    ColumnSet keys = {0};
    bool can_skip = false;
    LIST_EACH (partner, partners) TRY(column_set_add(arena, &keys, partner->column.id));
    TRY(partitions_prune(optimizer, scan, &selector.partitions));
    LIST_EACH (partition, selector.partitions) {
        ExpressionList conjuncts, on_keys = {0};
        TRY(partition_conjuncts(optimizer, &scan->scan, *partition, &conjuncts));
        TRY(take_conjuncts(arena, &conjuncts, keys, &on_keys));
        TRY(substitute_conjuncts(optimizer, &on_keys, partners));
        const Expression *condition = expression_and(arena, on_keys);
        TRY(ALLOCATED(condition));
        // The held rows may have values that the table's rows never do.
        if (expression_can_fail(condition)) return STATUS_OK;
        TRY(LIST_APPEND(arena, &selector.conditions, condition));
        can_skip |= on_keys.count > 0;
    }
    if (!can_skip || selector.partitions.count < 2) return STATUS_OK;
    return ALLOCATED(*result = arena_copy(arena, &selector, sizeof selector));
}

Status partitions_find_selector(Optimizer *optimizer, const Plan *join,
                                const SelectorNode **selector) {
    bool holds_left = join->join.holds_left;
    const Plan *streamed = join->inputs.items[holds_left], *scan = NULL;
    AssignmentList partners = {0};
    *selector = NULL;
    if (!optimizer_has(optimizer, FEATURE_PARTITION_PRUNING)) return STATUS_OK;
    LIST_EACH (key, join->join.keys) {
        Column own = holds_left ? key->right : key->left,
               held = holds_left ? key->left : key->right;
        const Plan *found = find_partitioned_scan(streamed, own.id);
        if (!found || (scan && found != scan)) continue;
        scan = found;
        TRY(assignment_rename(optimizer->arena, &partners, (ColumnList){&own, 1},
                              (ColumnList){&held, 1}));
    }
    return scan ? build_selector(optimizer, scan, partners, selector) : STATUS_OK;
}

Status partitions_probe_cost(Optimizer *optimizer, const Plan *scan, const IndexLayout *layout,
                             uint32_t key_count, double *cost) {
    enum { ENTRY_COST = 400 };
    const Relation *relation = scan->scan.relation;
    RelationList partitions;
    *cost = 0;
    if (relation->kind != RELATION_PARTITIONED) return STATUS_OK;
    TRY(partitions_prune(optimizer, scan, &partitions));
    bool finds_one =
        catalog_keys_find_partition(optimizer->query->catalog, relation, layout, key_count);
    *cost = ENTRY_COST * (finds_one ? 1 : (double)partitions.count);
    return STATUS_OK;
}
