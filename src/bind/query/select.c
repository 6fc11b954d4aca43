// SELECT: binds every clause first, since any of them can add an aggregate or a window, and then
// builds the plan in the order in which the clauses apply.
#include "bind/query/from.h"
#include "bind/query/group.h"
#include "bind/query/query.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"
#include "bind/value/window.h"

typedef struct {
    Targets targets;
    const Expression *having, *qualify;
    Grouping grouping;
    bool is_grouped;
} Clauses;

static Status bind_filters(Binder *binder, const SyntaxSelect *select, Clauses *clauses) {
    Level *level = binder->level;
    if (select->having) {
        level->clause = (Clause){"HAVING", ALLOW_SUBQUERIES | ALLOW_AGGREGATES};
        TRY(ALLOCATED(clauses->having = bind_condition(binder, select->having, "HAVING")));
    }
    if (select->qualify) {
        level->clause = (Clause){"QUALIFY", ALLOW_ALL & ~ALLOW_SETS};
        level->aliases = clauses->targets.values;
        TRY(ALLOCATED(clauses->qualify = bind_condition(binder, select->qualify, "QUALIFY")));
        level->aliases = (OutputList){0};
    }
    return STATUS_OK;
}

static Status bind_clauses(Binder *binder, const SyntaxQuery *query, const Plan *input,
                           Clauses *clauses) {
    const SyntaxSelect *select = &query->select;
    Level *level = binder->level;
    Targets *targets = &clauses->targets;
    level->merges_subqueries = select->group_by.count > 0 || select->is_distinct;
    TRY(bind_window_clause(binder, select->windows));
    level->clause = (Clause){"the select list", ALLOW_ALL};
    TRY(bind_outputs(binder, select->targets, &targets->values));
    targets->visible_count = targets->values.count;
    TRY(bind_filters(binder, select, clauses));
    level->clause.allowances = ALLOW_ALL;
    TRY(targets_bind_order(binder, targets, query->order_by));
    TRY(targets_bind_distinct(binder, targets, select));

    bool has_aggregates = level->aggregates.count + level->groupings.count > 0;
    if (has_aggregates && level->reads_recursion) {
        return bind_error(binder, 0, SQLSTATE_INVALID_RECURSION,
                          "aggregate functions are not allowed in a recursive query's recursive "
                          "term");
    }
    clauses->is_grouped = has_aggregates || select->group_by.count > 0 || select->having;
    if (!clauses->is_grouped) return STATUS_OK;
    return grouping_bind(binder, input, select, targets, &clauses->grouping);
}

static Status add_grouping(Binder *binder, Clauses *clauses, const Plan **plan) {
    Arena *arena = binder->arena;
    Grouping *grouping = &clauses->grouping;
    LIST_EACH (target, clauses->targets.values)
        TRY(grouping_rewrite(arena, &target->value, grouping));
    if (clauses->having) TRY(grouping_rewrite(arena, &clauses->having, grouping));
    if (clauses->qualify) TRY(grouping_rewrite(arena, &clauses->qualify, grouping));
    LIST_EACH (window, binder->level->windows)
        TRY(window_group_rewrite(arena, window, grouping_rewrite, grouping));
    LIST_EACH (argument, binder->level->direct_arguments)
        TRY(grouping_rewrite(arena, &argument->expression, grouping));
    TRY(grouping_plan(grouping, plan));
    return clauses->having ? ALLOCATED(*plan = filter_rows(binder, *plan, clauses->having))
                           : STATUS_OK;
}

static Status add_window(Site *site, WindowGroup *group) {
    Binder *binder = site->binder;
    Arena *arena = binder->arena;
    ValueSlots keys = {0};
    LIST_EACH (key, group->partition) TRY(LIST_APPEND(arena, &keys, key));
    LIST_EACH (key, group->order) TRY(LIST_APPEND(arena, &keys, &key->value));
    TRY(site_expand_sets(site, keys));
    TRY(window_group_rewrite(arena, group, site_resolve, site));

    WindowNode window = {.calls = {group->calls.items, group->calls.count}};
    TRY(site_compute_columns(site, group->partition, &window.partition));
    TRY(site_compute_order(site, group->order, &window.order));
    LIST_EACH (call, window.calls) {
        if (call->frame.start.offset) TRY(site_resolve(arena, &call->frame.start.offset, site));
        if (call->frame.end.offset) TRY(site_resolve(arena, &call->frame.end.offset, site));
        TRY(bind_frame_edges(binder, &call->frame, window.order));
    }
    TRY(site_flush(site));
    if (group->pattern) {
        window.pattern = group->pattern->specification;
        window.pattern_frame = group->pattern_frame;
        window.definitions = group->pattern->definitions;
        window.measures = group->pattern->measures;
    }
    Plan node = {.kind = group->pattern ? PLAN_PATTERN : PLAN_WINDOW,
                 .inputs = PLANS(site->plan),
                 .window = window};
    return ALLOCATED(site->plan = plan_new(arena, node));
}

static uint32_t key_count(const WindowGroup *group) {
    return group->partition.count + group->order.count;
}

// Of the windows with the same partition, the one with the most keys comes first, so that the
// others can use its sort.
static bool should_precede(const WindowGroup *a, const WindowGroup *b) {
    return lists_are_equal(a->partition, b->partition) && key_count(a) > key_count(b);
}

static Status add_windows(Site *site) {
    LIST(WindowGroup *) groups = {0};
    LIST_EACH (group, site->binder->level->windows) {
        if (group->calls.count == 0 && !(group->pattern && group->pattern->has_read_measure))
            continue;
        uint32_t place = 0;
        while (place < groups.count && !should_precede(group, groups.items[place])) place++;
        TRY(LIST_APPEND(site->binder->arena, &groups, group));
        for (uint32_t i = groups.count - 1; i > place; i--) groups.items[i] = groups.items[i - 1];
        groups.items[place] = group;
    }
    LIST_EACH (group, groups) TRY(add_window(site, *group));
    return STATUS_OK;
}

Status bind_select(Binder *binder, const SyntaxQuery *query, Rows *rows) {
    Level level;
    binder_enter(binder, &level);
    Site site = {binder};
    TRY(bind_from(binder, query->select.from, &site.plan));
    TRY(bind_where(binder, query->select.where, &site.plan));

    Clauses clauses = {0};
    TRY(bind_clauses(binder, query, site.plan, &clauses));
    if (clauses.is_grouped) TRY(add_grouping(binder, &clauses, &site.plan));
    TRY(add_windows(&site));
    if (clauses.qualify) {
        if (contains_set_call(clauses.qualify)) {
            return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                              "set-returning functions are not allowed in QUALIFY");
        }
        TRY(site_resolve(binder->arena, &clauses.qualify, &site));
        TRY(ALLOCATED(site.plan = plan_where(binder->arena, site.plan, clauses.qualify)));
    }
    TRY(targets_finish(&site, &clauses.targets, query, rows));
    binder->level = level.parent;
    return STATUS_OK;
}
