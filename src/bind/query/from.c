#include "bind/query/from.h"

#include "bind/pattern/pattern.h"
#include "bind/query/query.h"
#include "bind/query/site.h"
#include "bind/scope.h"
#include "bind/value/value.h"

Status apply_alias(Binder *binder, const SyntaxAlias *alias, Range *range) {
    if (!alias->name) return STATUS_OK;
    range->name = alias->name;
    range->schema = NULL;
    if (scope_rename_fields(binder, &range->fields, alias->columns, "table", alias->name) ==
        STATUS_OK)
        return STATUS_OK;
    return binder_locate(binder, alias->position);
}

static Status bind_derived_table(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                                 Range *range) {
    RangeList in_sight = binder->level->ranges;
    if (!syntax->is_lateral) binder->level->ranges = (RangeList){0};
    Rows rows;
    TRY(bind_query(binder, syntax->query, &rows));
    binder->level->ranges = in_sight;
    return rows_to_table(binder, &rows, plan, &range->fields);
}

static Status bind_single_range(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                                Range *range) {
    if (++binder->level->table_count > MAX_JOINED_TABLES) {
        return bind_error(binder, 0, SQLSTATE_STATEMENT_TOO_COMPLEX,
                          "FROM can have at most %d tables", MAX_JOINED_TABLES);
    }
    switch (syntax->kind) {
    case SYNTAX_FROM_TABLE: return bind_named_table(binder, syntax, plan, range);
    case SYNTAX_FROM_QUERY: return bind_derived_table(binder, syntax, plan, range);
    case SYNTAX_FROM_FUNCTION: return bind_table_functions(binder, syntax, plan, range);
    default: return bind_match_recognize(binder, syntax, plan, range);
    }
}

Status bind_from_item(Binder *binder, const SyntaxFrom *syntax, Source *source) {
    TRY(context_check_stack(binder->arena->context));
    *source = (Source){0};
    Range range = {0};
    bool is_join = syntax->kind == SYNTAX_FROM_JOIN;
    Status status = is_join ? bind_join(binder, syntax, source)
                            : bind_single_range(binder, syntax, &source->plan, &range);
    if (status != STATUS_OK) return binder_locate(binder, syntax->position);
    if (is_join) return STATUS_OK;
    TRY(apply_alias(binder, &syntax->alias, &range));
    return LIST_APPEND(binder->arena, &source->ranges, range);
}

static bool is_one_row(const Plan *plan) {
    return plan->kind == PLAN_VALUES && plan->values.row_count == 1 && plan->columns.count == 0;
}

const Plan *join_items(Binder *binder, const Plan *left, const Plan *right, bool is_lateral) {
    // A set function of the left side's columns needs no join.
    if (is_lateral && right->kind == PLAN_EXPAND && is_one_row(right->inputs.items[0]))
        return plan_with_inputs(binder->arena, right, PLANS(left));
    return plan_new(binder->arena, (Plan){.kind = PLAN_JOIN,
                                          .inputs = PLANS(left, right),
                                          .join = {JOIN_INNER, .is_lateral = is_lateral}});
}

Status bind_from(Binder *binder, SyntaxFromList items, const Plan **plan) {
    LIST_EACH (item, items) {
        uint32_t start = binder->references.count;
        Source source;
        TRY(bind_from_item(binder, *item, &source));
        if (scope_add_ranges(binder, &binder->level->ranges, source.ranges) != STATUS_OK)
            return binder_locate(binder, (*item)->position);
        bool is_lateral = *plan && scope_has_read(binder, start, (*plan)->columns);
        *plan = *plan ? join_items(binder, *plan, source.plan, is_lateral) : source.plan;
        TRY(ALLOCATED(*plan));
    }
    return *plan ? STATUS_OK : ALLOCATED(*plan = plan_one_row(binder->arena));
}

Status bind_where(Binder *binder, const Syntax *condition, const Plan **plan) {
    if (!condition) return STATUS_OK;
    binder->level->clause = (Clause){"WHERE", ALLOW_SUBQUERIES};
    return ALLOCATED(*plan =
                         filter_rows(binder, *plan, bind_condition(binder, condition, "WHERE")));
}
