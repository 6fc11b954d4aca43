#include "bind/query/targets.h"

#include "bind/value/subquery.h"
#include "bind/value/value.h"

Status bind_outputs(Binder *binder, SyntaxTargetList syntax, OutputList *outputs) {
    LIST_EACH (target, syntax) {
        TRY(bind_expanding(binder, target->value, outputs));
        if (outputs->count > MAX_OUTPUT_COLUMNS) {
            return bind_error(binder, target->position, SQLSTATE_TOO_MANY_COLUMNS,
                              "target lists can have at most %d entries", MAX_OUTPUT_COLUMNS);
        }
        Output *last = outputs->count > 0 ? &outputs->items[outputs->count - 1] : NULL;
        if (last && !last->name)
            last->name = target->alias ? target->alias : bind_output_name(target->value);
    }
    return STATUS_OK;
}

static Status find_by_name(Binder *binder, const Targets *targets, const Syntax *syntax,
                           int32_t *target) {
    const Output *outputs = targets->values.items;
    const char *name = syntax->names.items[0];
    for (uint32_t i = 0; i < targets->visible_count; i++) {
        if (!name_equal(outputs[i].name, name)) continue;
        if (*target < 0) {
            *target = (int32_t)i;
        } else if (!expression_equal(outputs[i].value, outputs[*target].value)) {
            return bind_error(binder, syntax->position, SQLSTATE_AMBIGUOUS_COLUMN,
                              "%s \"%s\" is ambiguous", binder->level->clause.name, name);
        }
    }
    return STATUS_OK;
}

Status targets_find_output(Binder *binder, const Targets *targets, const Syntax *syntax,
                           int32_t *target) {
    const char *clause = binder->level->clause.name;
    *target = -1;
    switch (syntax->kind) {
    case SYNTAX_COLUMN:
        return syntax->names.count == 1 ? find_by_name(binder, targets, syntax, target) : STATUS_OK;
    case SYNTAX_INTEGER:
        if (syntax->integer < 1 || syntax->integer > targets->visible_count) {
            return bind_error(binder, syntax->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                              "%s position %lld is not in select list", clause,
                              (long long)syntax->integer);
        }
        *target = (int32_t)syntax->integer - 1;
        return STATUS_OK;
    case SYNTAX_NULL:
    case SYNTAX_BOOLEAN:
    case SYNTAX_NUMBER:
    case SYNTAX_STRING:
        return bind_error(binder, syntax->position, SQLSTATE_SYNTAX_ERROR,
                          "non-integer constant in %s", clause);
    default: return STATUS_OK;
    }
}

static Status find_or_add(Binder *binder, Targets *targets, const Syntax *syntax,
                          uint32_t *target) {
    int32_t output;
    TRY(targets_find_output(binder, targets, syntax, &output));
    *target = (uint32_t)output;
    if (output >= 0) return STATUS_OK;
    const Expression *value = bind_value(binder, syntax);
    TRY(ALLOCATED(value));
    for (uint32_t i = targets->index.hashes.count; i < targets->values.count; i++)
        TRY(hash_index_add(binder->arena, &targets->index,
                           expression_hash(targets->values.items[i].value)));
    HASH_INDEX_EACH (search, &targets->index, expression_hash(value)) {
        *target = search.item;
        if (expression_equal(targets->values.items[*target].value, value)) return STATUS_OK;
    }
    *target = targets->values.count;
    return LIST_APPEND(binder->arena, &targets->values, (Output){bind_output_name(syntax), value});
}

Status targets_bind_order(Binder *binder, Targets *targets, SyntaxOrderList syntax) {
    binder->level->clause.name = "ORDER BY";
    TRY(binder_check_key_count(binder, syntax.count));
    LIST_EACH (item, syntax) {
        TargetOrder order = {.direction = bind_direction(item)};
        TRY(find_or_add(binder, targets, item->value, &order.target));
        TRY(LIST_APPEND(binder->arena, &targets->order, order));
    }
    return STATUS_OK;
}

// As in PostgreSQL, the keys that ORDER BY leaves out are sorted by too.
static Status order_by_distinct_keys(Binder *binder, Targets *targets, Position position) {
    NumberList ordered = {0};
    LIST_EACH (order, targets->order) {
        if (!numbers_contain(targets->distinct, order->target)) break;
        TRY(LIST_APPEND(binder->arena, &ordered, order->target));
    }
    bool has_other_keys = ordered.count < targets->order.count;
    LIST_EACH (target, targets->distinct) {
        if (numbers_contain(ordered, *target)) continue;
        if (has_other_keys) {
            return bind_error(binder, position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                              "SELECT DISTINCT ON expressions must match initial ORDER BY "
                              "expressions");
        }
        TRY(LIST_APPEND(binder->arena, &targets->order, (TargetOrder){*target}));
    }
    return STATUS_OK;
}

Status targets_bind_distinct(Binder *binder, Targets *targets, const SyntaxSelect *select) {
    if (!select->is_distinct) return STATUS_OK;
    binder->level->clause.name = "DISTINCT ON";
    TRY(binder_check_key_count(binder, select->distinct_on.count));
    targets->is_distinct_on = select->distinct_on.count > 0;
    LIST_EACH (key, select->distinct_on) {
        uint32_t target;
        TRY(find_or_add(binder, targets, *key, &target));
        TRY(LIST_APPEND(binder->arena, &targets->distinct, target));
    }
    if (targets->is_distinct_on)
        return order_by_distinct_keys(binder, targets, select->distinct_on.items[0]->position);
    if (targets->values.count > targets->visible_count) {
        return bind_error(binder, targets->values.items[targets->visible_count].value->position,
                          SQLSTATE_INVALID_COLUMN_REFERENCE,
                          "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
    }
    for (uint32_t i = 0; i < targets->visible_count; i++)
        TRY(LIST_APPEND(binder->arena, &targets->distinct, i));
    return STATUS_OK;
}

static Status compute_keys(Site *site, Targets *targets, ColumnList *distinct, SortKeyList *order) {
    Binder *binder = site->binder;
    ExpressionList values = {0};
    LIST_EACH (target, targets->distinct) {
        Output *output = &targets->values.items[*target];
        TRY(site_compute(site, &output->value, output->name));
        TRY(add_key_values(binder, output->value, &values));
    }
    TRY(site_compute_columns(site, values, distinct));
    OrderKeyList keys = {0};
    LIST_EACH (key, targets->order) {
        Output *output = &targets->values.items[key->target];
        TRY(site_compute(site, &output->value, output->name));
        TRY(add_order_key(binder, output->value, key->direction, &keys));
    }
    TRY(site_compute_order(site, keys, order));
    return site_flush(site);
}

static Status remove_duplicates(Site *site, const Targets *targets, ColumnList keys,
                                SortKeyList order) {
    Binder *binder = site->binder;
    if (!targets->is_distinct_on) {
        *site =
            (Site){binder, plan_aggregate(binder->arena, site->plan, keys, (AssignmentList){0})};
        return ALLOCATED(site->plan);
    }
    SortKeyList within = {0};
    LIST_EACH (key, order) {
        if (column_list_find(keys, key->column.id) < 0)
            TRY(LIST_APPEND(binder->arena, &within, *key));
    }
    return ALLOCATED(site->plan = keep_first_rows(binder, site->plan, keys, within));
}

static Status bind_limit_count(Site *counts, const Syntax *syntax, const char *clause,
                               const Expression **count) {
    Binder *binder = counts->binder;
    if (!syntax) return STATUS_OK;
    binder->level->clause = (Clause){clause, ALLOW_SUBQUERIES};
    *count = bind_count(binder, syntax, clause);
    TRY(site_resolve(binder->arena, count, counts));
    if ((*count)->kind == EXPRESSION_CONSTANT && (*count)->constant.is_null) *count = NULL;
    return STATUS_OK;
}

static Status add_limit(Site *site, const SyntaxQuery *query, Rows *rows) {
    Binder *binder = site->binder;
    Arena *arena = binder->arena;
    if (!query->limit && !query->offset) return STATUS_OK;
    LimitNode limit = {rows->order, .keeps_ties = query->has_ties};
    Site counts = {binder, plan_one_row(arena)};
    TRY(ALLOCATED(counts.plan));
    TRY(bind_limit_count(&counts, query->limit, "LIMIT", &limit.count));
    TRY(bind_limit_count(&counts, query->offset, "OFFSET", &limit.offset));
    if (!limit.count && limit.keeps_ties) {
        return bind_error(binder, 0, SQLSTATE_INVALID_LIMIT,
                          "row count cannot be null in FETCH FIRST ... WITH TIES clause");
    }
    if (!limit.count && !limit.offset) return STATUS_OK;
    site->plan =
        plan_new(arena, (Plan){.kind = PLAN_LIMIT, .inputs = PLANS(site->plan), .limit = limit});
    rows->is_limited = counts.subqueries.count == 0;
    if (counts.subqueries.count > 0) {
        site->plan = plan_new(arena, (Plan){.kind = PLAN_JOIN,
                                            .inputs = PLANS(counts.plan, site->plan),
                                            .join = {JOIN_INNER, .is_lateral = true}});
    }
    return ALLOCATED(site->plan);
}

Status targets_finish(Site *site, Targets *targets, const SyntaxQuery *query, Rows *rows) {
    Arena *arena = site->binder->arena;
    ValueSlots slots = {0};
    for (uint32_t i = 0; site->binder->set_call_count > 0 && i < targets->values.count; i++)
        TRY(LIST_APPEND(arena, &slots, &targets->values.items[i].value));
    TRY(site_expand_sets(site, slots));

    *rows = (Rows){.outputs = {.items = targets->values.items, .count = targets->visible_count}};
    ColumnList distinct = {0};
    TRY(compute_keys(site, targets, &distinct, &rows->order));
    if (targets->distinct.count > 0) TRY(remove_duplicates(site, targets, distinct, rows->order));
    TRY(add_limit(site, query, rows));

    // Subqueries that no key needs run only for the rows that the limit keeps.
    const Plan *limited = site->plan;
    LIST_EACH (output, rows->outputs) TRY(site_resolve(arena, &output->value, site));
    rows->is_limited &= site->plan == limited;
    rows->plan = site->plan;
    return STATUS_OK;
}
