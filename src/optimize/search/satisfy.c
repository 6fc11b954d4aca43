// Compares physical properties, and restates them for an input.
#include "optimize/search/operators.h"

static Status equivalents_of(Arena *arena, const Plan *plan, Column column, ColumnSet *set) {
    *set = (ColumnSet){0};
    TRY(column_set_add(arena, set, column.id));
    return plan_add_equivalent(arena, plan, set);
}

Status columns_are_equivalent(Arena *arena, const Plan *plan, Column a, Column b,
                              bool *are_equivalent) {
    *are_equivalent = a.id == b.id;
    if (*are_equivalent) return STATUS_OK;
    ColumnSet set;
    TRY(equivalents_of(arena, plan, a, &set));
    *are_equivalent = column_set_contains(set, b.id);
    return STATUS_OK;
}

// A key that the earlier ones determine orders nothing, on either side.
static Status order_satisfies(Arena *arena, const Plan *plan, SortKeyList delivered,
                              SortKeyList required, bool *is_satisfied) {
    ColumnSet fixed = {0};
    uint32_t next = 0;
    *is_satisfied = false;
    LIST_EACH (key, required) {
        if (next < delivered.count && sort_key_equal(*key, delivered.items[next])) {
            TRY(column_set_add(arena, &fixed, delivered.items[next++].column.id));
            continue;
        }
        TRY(plan_add_determined(arena, plan, &fixed));
        if (column_set_contains(fixed, key->column.id)) continue;
        while (next < delivered.count &&
               column_set_contains(fixed, delivered.items[next].column.id))
            next++;
        if (next == delivered.count) return STATUS_OK;
        SortKey have = delivered.items[next++];
        bool is_same;
        TRY(columns_are_equivalent(arena, plan, have.column, key->column, &is_same));
        if (column_set_contains(plan->properties->not_null, key->column.id))
            have.direction.nulls_first = key->direction.nulls_first;
        if (!is_same || !direction_equal(have.direction, key->direction)) return STATUS_OK;
        TRY(column_set_add(arena, &fixed, key->column.id));
    }
    *is_satisfied = true;
    return STATUS_OK;
}

static Status hashing_satisfies(Arena *arena, const Plan *plan, ColumnList delivered,
                                Distribution required, bool *is_satisfied) {
    *is_satisfied = !required.is_exact || delivered.count == required.keys.count;
    for (uint32_t i = 0; i < delivered.count && *is_satisfied; i++) {
        ColumnList among =
            required.is_exact ? (ColumnList){required.keys.items + i, 1} : required.keys;
        *is_satisfied = false;
        for (uint32_t k = 0; k < among.count && !*is_satisfied; k++)
            TRY(columns_are_equivalent(arena, plan, delivered.items[i], among.items[k],
                                       is_satisfied));
    }
    return STATUS_OK;
}

static bool kind_satisfies(Distribution delivered, Distribution required) {
    switch (required.kind) {
    case DISTRIBUTION_ANY: return true;
    case DISTRIBUTION_NON_SINGLETON:
    case DISTRIBUTION_RANDOM: return distribution_is_spread(delivered);
    case DISTRIBUTION_HASHED: return delivered.kind == required.kind;
    case DISTRIBUTION_ROUTED: return delivered.home.id == required.home.id;
    default: return delivered.kind == required.kind || delivered.kind == DISTRIBUTION_UNIVERSAL;
    }
}

Status properties_satisfy(Arena *arena, const Plan *plan, const PhysicalProperties *delivered,
                          const PhysicalProperties *required, bool *is_satisfied) {
    *is_satisfied = delivered->rewindability >= required->rewindability &&
                    (!required->selector || delivered->selector == required->selector) &&
                    (!required->selected || delivered->selected == required->selected) &&
                    kind_satisfies(delivered->distribution, required->distribution);
    if (*is_satisfied && required->distribution.kind == DISTRIBUTION_HASHED)
        TRY(hashing_satisfies(arena, plan, delivered->distribution.keys, required->distribution,
                              is_satisfied));
    if (!*is_satisfied) return STATUS_OK;
    return order_satisfies(arena, plan, delivered->order, required->order, is_satisfied);
}

bool properties_equal(const PhysicalProperties *a, const PhysicalProperties *b) {
    const Distribution *x = &a->distribution, *y = &b->distribution;
    if (a->order.count != b->order.count || x->kind != y->kind || x->keys.count != y->keys.count ||
        x->is_exact != y->is_exact || x->home.id != y->home.id ||
        a->rewindability != b->rewindability || a->selector != b->selector ||
        a->selected != b->selected)
        return false;
    for (uint32_t i = 0; i < a->order.count; i++) {
        if (!sort_key_equal(a->order.items[i], b->order.items[i])) return false;
    }
    for (uint32_t i = 0; i < x->keys.count; i++) {
        if (x->keys.items[i].id != y->keys.items[i].id) return false;
    }
    return true;
}

// Gives id zero if the input has no column with the same values.
static Status restate_column(const Request *request, uint32_t input, Column *column) {
    const Plan *below = request->candidate->node.inputs.items[input];
    if (column_set_contains(below->properties->output, column->id)) return STATUS_OK;
    ColumnSet equivalents;
    TRY(equivalents_of(request->memo->arena, request->group->logical, *column, &equivalents));
    column->id = 0;
    LIST_EACH (other, below->columns) {
        if (column_set_contains(equivalents, other->id)) *column = *other;
    }
    return STATUS_OK;
}

Status require_same_order(const Request *request, uint32_t input, Required *wanted) {
    SortKeyList order = request->required->properties.order;
    if (order.count == 0) return STATUS_OK;
    TRY(LIST_UNSHARE(request->memo->arena, &order));
    LIST_EACH (key, order) {
        TRY(restate_column(request, input, &key->column));
        if (key->column.id == 0) return require_nothing_possible(wanted);
    }
    wanted->properties.order = order;
    return STATUS_OK;
}

Status require_same_distribution(const Request *request, uint32_t input, Required *wanted) {
    Distribution distribution = request->required->properties.distribution;
    const Plan *below = request->candidate->node.inputs.items[input];
    if (distribution.home.id &&
        !column_set_contains(below->properties->output, distribution.home.id))
        return require_nothing_possible(wanted);
    ColumnList keys = {0};
    LIST_EACH (key, distribution.keys) {
        Column column = *key;
        TRY(restate_column(request, input, &column));
        if (column.id) TRY(LIST_APPEND(request->memo->arena, &keys, column));
    }
    if (keys.count < distribution.keys.count && (distribution.is_exact || keys.count == 0))
        return require_nothing_possible(wanted);
    distribution.keys = keys;
    wanted->properties.distribution = distribution;
    return STATUS_OK;
}

void require_same_selection(const Request *request, uint32_t input, Required *wanted) {
    const SelectorNode *selected = request->required->properties.selected;
    const Plan *below = request->candidate->node.inputs.items[input];
    if (selected && column_set_contains(below->properties->output, selected->selection))
        wanted->properties.selected = selected;
}
