#include "bind/query/site.h"

#include "bind/query/guard.h"
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"

Status site_flush(Site *site) {
    site->plan = plan_extend(site->binder->arena, site->plan, site->pending);
    site->pending = (AssignmentList){0};
    site->pending_index = (HashIndex){0};
    return ALLOCATED(site->plan);
}

static WalkStep stop_at_listed_column(const Expression *value, void *state) {
    const ColumnList *columns = state;
    bool is_listed =
        value->kind == EXPRESSION_COLUMN && column_list_find(*columns, value->column.id) >= 0;
    return is_listed ? WALK_STOP : WALK_CONTINUE;
}

bool reads_any_column(const Expression *value, ColumnList columns) {
    return expression_walk(value, stop_at_listed_column, &columns);
}

static bool reads_any(ExpressionList values, ColumnList columns) {
    LIST_EACH (value, values) {
        if (reads_any_column(*value, columns)) return true;
    }
    return false;
}

// What the subquery's plan reads from around it.
static ExpressionList captured_values(const Expression *stand_in) {
    return (ExpressionList){.items = stand_in->children.items + STAND_IN_CAPTURED,
                            .count = stand_in->children.count - STAND_IN_CAPTURED};
}

static Status add_renaming(Arena *arena, AssignmentList *renamings, Column from, Column to) {
    const Expression *reference = expression_column(arena, to);
    TRY(ALLOCATED(reference));
    return LIST_APPEND(arena, renamings, (Assignment){from, reference});
}

// The plan to join: a copy if it is in use, and reading the grouped columns if it is above a group.
static Status prepare_plan(Binder *binder, Subquery *subquery, PlacedSubquery *placed,
                           const Plan **plan) {
    Arena *arena = binder->arena;
    *plan = subquery->plan;
    if (subquery->is_placed) {
        TRY(plan_copy(binder->query, plan));
        for (uint32_t i = 0; i < (*plan)->columns.count; i++) {
            TRY(add_renaming(arena, &placed->columns, subquery->plan->columns.items[i],
                             (*plan)->columns.items[i]));
        }
    }
    subquery->is_placed = true;

    ExpressionList captured = captured_values(placed->stand_in);
    AssignmentList changes = {0};
    for (uint32_t i = 0; i < captured.count; i++) {
        Assignment change = {subquery->captured.items[i].column, captured.items[i]};
        if (!assignment_is_passing(&change)) TRY(LIST_APPEND(arena, &changes, change));
    }
    return changes.count > 0 ? plan_substitute(arena, plan, changes) : STATUS_OK;
}

static Status prepare_elements(Binder *binder, const Subquery *subquery, PlacedSubquery *placed,
                               const Plan **plan) {
    Arena *arena = binder->arena;
    const Expression *call = expression_call(arena, "unnest", captured_values(placed->stand_in));
    ColumnList defined;
    TRY(ALLOCATED(call));
    TRY(define_set_columns(binder, call, &defined));
    TRY(add_renaming(arena, &placed->columns, subquery->element, defined.items[0]));
    return ALLOCATED(*plan = plan_set_call(binder, plan_one_row(arena), call, defined));
}

static Status guard_join(Site *site, const PlacedSubquery *placed, JoinNode *join,
                         const Plan **right) {
    Arena *arena = site->binder->arena;
    Guard guard = {placed->guard, hazards_for_branch(site->branch)};
    ExpressionList captured = captured_values(placed->stand_in);
    bool has_hazard = false;
    TRY(site_compute(site, &guard.is_reached, "is_reached"));
    TRY(site_flush(site));
    if (join->mark_test) TRY(guard_test(arena, guard, (*right)->columns, &join->mark_test));
    TRY(plan_find_value(arena, *right, guard.is_hazard, &has_hazard));
    if (!has_hazard) return STATUS_OK;
    LIST_EACH (value, captured) TRY(expression_add_columns(arena, *value, &guard.outer));
    join->is_lateral = true;
    return guard_plan(arena, &guard, right);
}

static Status join_subquery(Site *site, Subquery *subquery, PlacedSubquery *placed) {
    Binder *binder = site->binder;
    Arena *arena = binder->arena;
    const Plan *right;
    TRY(subquery->kind == SUBQUERY_ELEMENTS ? prepare_elements(binder, subquery, placed, &right)
                                            : prepare_plan(binder, subquery, placed, &right));
    JoinNode join = {
        .kind = subquery->kind == SUBQUERY_VALUE ? JOIN_LEFT : JOIN_MARK,
        .is_lateral = reads_any(captured_values(placed->stand_in), site->plan->columns),
    };
    if (join.kind == JOIN_MARK) {
        join.mark = query_new_column(binder->query, type_of(TYPE_BOOLEAN), "mark");
        TRY(ALLOCATED(placed->result = expression_column(arena, join.mark)));
    }
    if (subquery->kind == SUBQUERY_ANY || subquery->kind == SUBQUERY_ELEMENTS) {
        join.mark_test = placed->stand_in->children.items[STAND_IN_READING];
        TRY(expression_substitute(arena, &join.mark_test, placed->columns));
    }
    if (placed->guard) TRY(guard_join(site, placed, &join, &right));
    Plan node = {.kind = PLAN_JOIN, .inputs = PLANS(site->plan, right), .join = join};
    return ALLOCATED(site->plan = plan_new(arena, node));
}

// The several readings of one row share its join.
static const PlacedSubquery *find_placed(const Site *site, const Subquery *subquery,
                                         const Expression *stand_in, const Expression *guard) {
    LIST_EACH (placed, site->subqueries) {
        if (subquery_of(site->binder, placed->stand_in) != subquery) continue;
        if (placed->guard && !(guard && expression_equal(placed->guard, guard))) continue;
        if (subquery->kind == SUBQUERY_VALUE
                ? lists_are_equal(captured_values(placed->stand_in), captured_values(stand_in))
                : expression_equal(placed->stand_in, stand_in))
            return placed;
    }
    return NULL;
}

// Looks at all that the subquery's join computes.
static Status find_hazard(const Site *site, const Subquery *subquery, const Expression *stand_in,
                          bool *is_found) {
    ValueTest *test = hazards_for_branch(site->branch);
    if (subquery->kind == SUBQUERY_ANY || subquery->kind == SUBQUERY_ELEMENTS) {
        LIST_EACH (operand, stand_in->children) *is_found |= test(*operand);
    }
    return subquery->plan ? plan_find_value(site->binder->arena, subquery->plan, test, is_found)
                          : STATUS_OK;
}

static Status place_subquery(Site *site, Subquery *subquery, const Expression **value) {
    Arena *arena = site->binder->arena;
    if (site->subqueries.count == MAX_CLAUSE_SUBQUERIES) {
        return bind_error(site->binder, 0, SQLSTATE_STATEMENT_TOO_COMPLEX,
                          "a clause can have at most %d subqueries", MAX_CLAUSE_SUBQUERIES);
    }
    TRY(context_check_interrupt(arena->context));
    PlacedSubquery placed = {*value};
    const Expression *reading = (*value)->children.items[STAND_IN_READING];
    bool has_hazard = false;
    if (site->branch) TRY(find_hazard(site, subquery, *value, &has_hazard));
    if (has_hazard) TRY(guard_for_branch(arena, site->branch, &placed.guard));
    const PlacedSubquery *earlier = find_placed(site, subquery, *value, placed.guard);
    if (earlier) placed = *earlier;
    if (!earlier) {
        if (subquery->kind == SUBQUERY_ONCE) {
            placed.result = reading;
            TRY(site_compute(site, &placed.result, "once"));
            TRY(site_flush(site));
        } else {
            TRY(join_subquery(site, subquery, &placed));
        }
        TRY(LIST_APPEND(arena, &site->subqueries, placed));
    }
    *value = placed.result ? placed.result : reading;
    return placed.result ? STATUS_OK : expression_substitute(arena, value, placed.columns);
}

static Status replace_stand_ins(Arena *arena, const Expression **value, void *state);

static WalkStep stop_at_planned_subquery(const Expression *value, void *binder) {
    const Subquery *subquery = subquery_of(binder, value);
    return subquery && subquery->plan ? WALK_STOP : WALK_CONTINUE;
}

// A guard repeats the conditions before its branch, so a volatile one must first become a column.
static Status settle_condition(Site *site, const Branch *branch, const Expression **part) {
    Arena *arena = site->binder->arena;
    ExpressionList parts = branch->parent->children;
    bool is_result = branch->parent->kind == EXPRESSION_CASE && branch->position % 2 == 1;
    if (is_result || !is_volatile(*part) || reads_match(*part) || site->binder->level->pattern)
        return STATUS_OK;
    uint32_t later = branch->position + 1;
    while (later < parts.count &&
           !expression_walk(parts.items[later], stop_at_planned_subquery, site->binder))
        later++;
    if (later == parts.count) return STATUS_OK;
    const Expression *guard;
    TRY(guard_for_branch(arena, branch, &guard));
    if (guard) *part = only_if(arena, guard, *part);
    TRY(site_compute(site, part, "condition"));
    return site_flush(site);
}

static Status replace_in_branches(Arena *arena, const Expression **value, Site *site) {
    TRY(context_check_stack(arena->context));
    Expression parent = **value;
    Branch branch = {site->branch, &parent};
    TRY(LIST_UNSHARE(arena, &parent.children));
    site->branch = &branch;
    Status status = STATUS_OK;
    for (; status == STATUS_OK && branch.position < parent.children.count; branch.position++) {
        const Expression **part = &parent.children.items[branch.position];
        status = replace_stand_ins(arena, part, site);
        if (status == STATUS_OK) status = settle_condition(site, &branch, part);
    }
    site->branch = branch.outer;
    TRY(status);
    return ALLOCATED(*value = expression_new(arena, parent));
}

// Its arguments are reached as if they stood in a CASE on the filter.
static Status replace_under_filter(Arena *arena, const Expression **value, Site *site) {
    Expression call = **value;
    TRY(LIST_UNSHARE(arena, &call.children));
    const Expression **filter = &call.children.items[call.children.count - 1];
    TRY(replace_stand_ins(arena, filter, site));
    Branch branch = {site->branch, &(Expression){EXPRESSION_CASE, .children = {filter, 1}}, 1};
    site->branch = &branch;
    Status status = STATUS_OK;
    for (const Expression **part = call.children.items; status == STATUS_OK && part < filter;
         part++)
        status = replace_stand_ins(arena, part, site);
    site->branch = branch.outer;
    TRY(status);
    return ALLOCATED(*value = expression_new(arena, call));
}

static Status replace_stand_ins(Arena *arena, const Expression **value, void *state) {
    Site *site = state;
    if ((*value)->kind == EXPRESSION_AGGREGATE && (*value)->aggregate.has_filter)
        return replace_under_filter(arena, value, site);
    if (is_conditional(*value)) return replace_in_branches(arena, value, site);
    TRY(expression_rewrite_children(arena, value, replace_stand_ins, site));
    Subquery *subquery = subquery_of(site->binder, *value);
    return subquery ? place_subquery(site, subquery, value) : STATUS_OK;
}

Status site_resolve(Arena *arena, const Expression **value, void *site) {
    TRY(ALLOCATED(*value));
    if (!contains_subquery(((Site *)site)->binder, *value)) return STATUS_OK;
    return replace_stand_ins(arena, value, site);
}

Status define_set_columns(Binder *binder, const Expression *call, ColumnList *columns) {
    Resolution resolution;
    TRY(resolve_set_call(binder, call, &resolution));
    TRY(LIST_NEW(binder->arena, columns, MAX(resolution.column_types.count, 1U)));
    for (uint32_t i = 0; i < columns->count; i++) {
        const char *name = i < resolution.column_names.count ? resolution.column_names.items[i]
                                                             : call->function->name;
        Type type = i == 0 ? call->type : resolution.column_types.items[i];
        columns->items[i] = query_new_column(binder->query, type, name);
    }
    return STATUS_OK;
}

const Plan *plan_set_call(Binder *binder, const Plan *input, const Expression *call,
                          ColumnList defined) {
    Plan node = {.kind = PLAN_EXPAND, .inputs = PLANS(input)};
    if (!call ||
        LIST_APPEND(binder->arena, &node.expand.calls, (SetCall){call, defined}) != STATUS_OK)
        return NULL;
    return plan_new(binder->arena, node);
}

static Status read_set_call(Site *site, const Expression *call, uint32_t column,
                            const Expression **value) {
    Arena *arena = site->binder->arena;
    TRY(expression_rewrite_children(arena, &call, site_resolve, site));
    HASH_INDEX_EACH (search, &site->set_call_index, expression_hash(call)) {
        const SetCall *earlier = &site->set_calls.items[search.item];
        if (expression_equal(earlier->call, call))
            return ALLOCATED(*value = expression_column(arena, earlier->defined.items[column]));
    }
    SetCall added = {call};
    TRY(hash_index_add(arena, &site->set_call_index, expression_hash(call)));
    TRY(define_set_columns(site->binder, call, &added.defined));
    TRY(LIST_APPEND(arena, &site->set_calls, added));
    return ALLOCATED(*value = expression_column(arena, added.defined.items[column]));
}

// Replaces the calls that hold no other. Those around them wait for the next round.
static Status replace_innermost_calls(Arena *arena, const Expression **value, void *state) {
    Site *site = state;
    const Subquery *subquery = subquery_of(site->binder, *value);
    bool picks_column = subquery && subquery->kind == SUBQUERY_COLUMN;
    const Expression *call = picks_column ? (*value)->children.items[STAND_IN_READING] : *value;
    bool is_innermost = is_set_call(call);
    for (uint32_t i = 0; is_innermost && i < call->children.count; i++)
        is_innermost = !contains_set_call(call->children.items[i]);
    if (is_innermost) return read_set_call(site, call, picks_column ? subquery->column : 0, value);
    return expression_rewrite_children(arena, value, replace_innermost_calls, site);
}

Status site_expand_sets(Site *site, ValueSlots values) {
    Arena *arena = site->binder->arena;
    for (bool has_more = site->binder->set_call_count > 0; has_more;) {
        uint32_t first = site->set_calls.count;
        has_more = false;
        LIST_EACH (value, values) {
            TRY(replace_innermost_calls(arena, *value, site));
            has_more |= contains_set_call(**value);
        }
        if (first == site->set_calls.count) continue;
        Plan node = {.kind = PLAN_EXPAND, .inputs = PLANS(site->plan)};
        node.expand.calls.items = site->set_calls.items + first;
        node.expand.calls.count = site->set_calls.count - first;
        TRY(ALLOCATED(site->plan = plan_new(arena, node)));
    }
    return STATUS_OK;
}

static Status compute_field(Arena *arena, const Expression **value, void *site) {
    bool is_presence = (*value)->kind == EXPRESSION_CONSTANT && (*value)->type.kind == TYPE_BOOLEAN;
    return is_presence ? STATUS_OK : site_compute(site, value, "field");
}

Status site_compute(Site *site, const Expression **value, const char *name) {
    Binder *binder = site->binder;
    *value = coerce_unknown_to_text(binder, *value);
    TRY(site_resolve(binder->arena, value, site));
    if (is_row_value(*value))
        return expression_rewrite_children(binder->arena, value, compute_field, site);
    if ((*value)->kind == EXPRESSION_COLUMN) {
        ColumnId id = (*value)->column.id;
        if (column_list_find(site->plan->columns, id) >= 0) return STATUS_OK;
        LIST_EACH (assignment, site->pending) {
            if (assignment->column.id == id) return STATUS_OK;
        }
    } else if (expression_volatility(*value) != VOLATILITY_VOLATILE) {
        for (uint32_t i = site->pending_index.hashes.count; i < site->pending.count; i++)
            TRY(hash_index_add(binder->arena, &site->pending_index,
                               expression_hash(site->pending.items[i].expression)));
        HASH_INDEX_EACH (search, &site->pending_index, expression_hash(*value)) {
            const Assignment *assignment = &site->pending.items[search.item];
            if (expression_equal(assignment->expression, *value))
                return ALLOCATED(*value = expression_column(binder->arena, assignment->column));
        }
    }
    Column column;
    TRY(assignment_add(binder->query, &site->pending, *value, name, &column));
    return ALLOCATED(*value = expression_column(binder->arena, column));
}

static const char *key_name(const Expression *value) {
    return value->function ? value->function->name : "key";
}

Status site_compute_columns(Site *site, ExpressionList values, ColumnList *columns) {
    for (uint32_t i = 0; i < values.count; i++) {
        const Expression *value = values.items[i];
        TRY(site_compute(site, &value, key_name(value)));
        if (column_list_find(*columns, value->column.id) < 0)
            TRY(LIST_APPEND(site->binder->arena, columns, value->column));
    }
    return STATUS_OK;
}

Status site_compute_order(Site *site, OrderKeyList keys, SortKeyList *order) {
    LIST_EACH (key, keys) {
        const Expression *value = key->value;
        TRY(site_compute(site, &value, key_name(value)));
        bool is_repeated = false;
        LIST_EACH (earlier, *order) is_repeated |= earlier->column.id == value->column.id;
        if (!is_repeated)
            TRY(LIST_APPEND(site->binder->arena, order, (SortKey){value->column, key->direction}));
    }
    return STATUS_OK;
}

// The plain conditions come first, so that subqueries run only for the rows that they keep.
static Status add_filters(Site *site, const Expression *condition) {
    Arena *arena = site->binder->arena;
    ExpressionList conjuncts = {0}, plain = {0}, nested = {0};
    TRY(expression_add_conjuncts(arena, condition, &conjuncts));
    LIST_EACH (conjunct, conjuncts) {
        bool is_nested = contains_subquery(site->binder, *conjunct);
        TRY(LIST_APPEND(arena, is_nested ? &nested : &plain, *conjunct));
    }
    TRY(ALLOCATED(site->plan = plan_filter(arena, site->plan, plain)));
    LIST_EACH (conjunct, nested) {
        TRY(site_resolve(arena, conjunct, site));
        TRY(ALLOCATED(site->plan = plan_where(arena, site->plan, *conjunct)));
    }
    return STATUS_OK;
}

const Plan *filter_rows(Binder *binder, const Plan *plan, const Expression *condition) {
    Site site = {binder, plan};
    return plan && condition && add_filters(&site, condition) == STATUS_OK ? site.plan : NULL;
}

const Plan *keep_first_rows(Binder *binder, const Plan *plan, ColumnList keys, SortKeyList order) {
    Arena *arena = binder->arena;
    WindowCall number = {
        .column = query_new_column(binder->query, type_of(TYPE_BIGINT), "row_number"),
        .call = expression_call(arena, "row_number", (ExpressionList){0}),
        .frame = {FRAME_RANGE, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_CURRENT_ROW}},
    };
    Plan node = {.kind = PLAN_WINDOW, .inputs = PLANS(plan), .window = {keys, order}};
    if (!number.call || LIST_APPEND(arena, &node.window.calls, number) != STATUS_OK) return NULL;
    const Expression *is_first = expression_compare(
        arena, COMPARE_EQUAL, expression_column(arena, number.column), expression_bigint(arena, 1));
    return plan_where(arena, plan_new(arena, node), is_first);
}
