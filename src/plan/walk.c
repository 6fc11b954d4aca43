#include "plan/walk.h"

#include "plan/build.h"
#include "plan/reducer.h"

// One pass over a copy of a node. When it only looks, the copy's lists stay shared, so each item
// is handed to the visitor by way of a local.
typedef struct {
    const NodeVisitor *visitor;
    Arena *arena;
    bool changes;
} Pass;

#define OWN(pass, list) \
    ((pass)->changes && (list)->count ? LIST_UNSHARE((pass)->arena, list) : STATUS_OK)

static Status on_expression(const Pass *pass, const Expression **place) {
    const Expression *expression = *place;
    if (!expression || !pass->visitor->expression) return STATUS_OK;
    TRY(pass->visitor->expression(pass->arena, &expression, pass->visitor->state));
    if (pass->changes) *place = expression;
    return STATUS_OK;
}

static Status on_column(const Pass *pass, Column *place, bool is_defined) {
    __auto_type visit = is_defined ? pass->visitor->defined_column : pass->visitor->used_column;
    Column column = *place;
    if (column.id == 0 || !visit) return STATUS_OK;
    TRY(visit(pass->arena, &column, pass->visitor->state));
    if (pass->changes) *place = column;
    return STATUS_OK;
}

static Status on_used(const Pass *pass, Column *place) { return on_column(pass, place, false); }
static Status on_defined(const Pass *pass, Column *place) { return on_column(pass, place, true); }

static Status on_expressions(const Pass *pass, ExpressionList *list) {
    TRY(OWN(pass, list));
    LIST_EACH (item, *list) TRY(on_expression(pass, item));
    return STATUS_OK;
}

static Status on_used_list(const Pass *pass, ColumnList *list) {
    TRY(OWN(pass, list));
    LIST_EACH (item, *list) TRY(on_used(pass, item));
    return STATUS_OK;
}

static Status on_defined_list(const Pass *pass, ColumnList *list) {
    TRY(OWN(pass, list));
    LIST_EACH (item, *list) TRY(on_defined(pass, item));
    return STATUS_OK;
}

static Status on_order(const Pass *pass, SortKeyList *order) {
    TRY(OWN(pass, order));
    LIST_EACH (key, *order) TRY(on_used(pass, &key->column));
    return STATUS_OK;
}

// A column that passes through is used, not defined, and follows its expression when that changes.
static Status on_assignments(const Pass *pass, AssignmentList *list) {
    TRY(OWN(pass, list));
    LIST_EACH (item, *list) {
        bool is_passing = assignment_is_passing(item);
        TRY(on_expression(pass, &item->expression));
        if (!is_passing) {
            TRY(on_defined(pass, &item->column));
        } else if (pass->changes && pass->visitor->used_column &&
                   item->expression->kind == EXPRESSION_COLUMN) {
            item->column = item->expression->column;
        }
    }
    return STATUS_OK;
}

static Status on_scan(const Pass *pass, ScanNode *scan) {
    TRY(on_defined_list(pass, &scan->read));
    TRY(on_expressions(pass, &scan->filters));
    TRY(OWN(pass, &scan->ranges));
    LIST_EACH (range, scan->ranges) {
        TRY(on_expressions(pass, &range->equal));
        TRY(on_expression(pass, &range->low));
        TRY(on_expression(pass, &range->high));
    }
    return STATUS_OK;
}

static Status on_keys(const Pass *pass, JoinKeyList *keys) {
    TRY(OWN(pass, keys));
    LIST_EACH (key, *keys) {
        TRY(on_used(pass, &key->left));
        TRY(on_used(pass, &key->right));
    }
    return STATUS_OK;
}

static Status on_search(const Pass *pass, const JoinSearch **place) {
    JoinSearch search = **place;
    TRY(on_used(pass, &search.floor.held));
    TRY(on_expression(pass, &search.floor.value));
    TRY(on_used(pass, &search.ceiling.held));
    TRY(on_expression(pass, &search.ceiling.value));
    TRY(OWN(pass, &search.alternatives));
    LIST_EACH (keys, search.alternatives) TRY(on_keys(pass, keys));
    return pass->changes ? ALLOCATED(*place = arena_copy(pass->arena, &search, sizeof search))
                         : STATUS_OK;
}

static Status on_join(const Pass *pass, JoinNode *join) {
    if (join->lookup) {
        ScanNode lookup = *join->lookup;
        TRY(on_scan(pass, &lookup));
        if (pass->changes)
            TRY(ALLOCATED(join->lookup = arena_copy(pass->arena, &lookup, sizeof lookup)));
    }
    if (join->search) TRY(on_search(pass, &join->search));
    TRY(on_keys(pass, &join->keys));
    TRY(on_expressions(pass, &join->conditions));
    TRY(on_expression(pass, &join->mark_test));
    return on_defined(pass, &join->mark);
}

static Status on_bound(const Pass *pass, FrameBound *bound) {
    TRY(on_expression(pass, &bound->offset));
    TRY(on_expression(pass, &bound->edge));
    return on_expression(pass, &bound->key);
}

static Status on_frame(const Pass *pass, Frame *frame) {
    TRY(on_bound(pass, &frame->start));
    return on_bound(pass, &frame->end);
}

static Status on_window(const Pass *pass, WindowNode *window) {
    TRY(on_used_list(pass, &window->partition));
    TRY(on_order(pass, &window->order));
    TRY(on_order(pass, &window->tie_order));
    TRY(OWN(pass, &window->calls));
    LIST_EACH (call, window->calls) {
        TRY(on_expression(pass, &call->call));
        TRY(on_frame(pass, &call->frame));
        TRY(on_defined(pass, &call->column));
    }
    TRY(on_used(pass, &window->resume.lookahead));
    TRY(on_used(pass, &window->resume.match_count));
    TRY(on_defined(pass, &window->trace.lookahead));
    TRY(on_defined(pass, &window->trace.match_count));
    TRY(on_frame(pass, &window->pattern_frame));
    TRY(on_expressions(pass, &window->definitions));
    return on_assignments(pass, &window->measures);
}

static Status on_expand(const Pass *pass, ExpandNode *expand) {
    TRY(OWN(pass, &expand->calls));
    LIST_EACH (call, expand->calls) {
        TRY(on_expression(pass, &call->call));
        TRY(on_defined_list(pass, &call->defined));
    }
    return on_defined(pass, &expand->ordinality);
}

static Status on_union(const Pass *pass, UnionNode *node) {
    TRY(OWN(pass, &node->sources));
    LIST_EACH (sources, node->sources) TRY(on_used_list(pass, sources));
    return on_defined_list(pass, &node->defined);
}

static Status on_modify(const Pass *pass, ModifyNode *modify) {
    TRY(on_used(pass, &modify->row_id));
    TRY(on_used(pass, &modify->partition));
    TRY(on_used(pass, &modify->home));
    TRY(on_used_list(pass, &modify->values));
    TRY(on_defined_list(pass, &modify->written));
    if (!modify->conflict) return STATUS_OK;
    OnConflict conflict = *modify->conflict;
    TRY(on_defined_list(pass, &conflict.existing));
    TRY(on_expressions(pass, &conflict.assignments));
    TRY(on_expression(pass, &conflict.condition));
    if (!pass->changes) return STATUS_OK;
    return ALLOCATED(modify->conflict = arena_copy(pass->arena, &conflict, sizeof conflict));
}

static Status on_message_uses(const Pass *pass, MessageUseList *uses) {
    TRY(OWN(pass, uses));
    LIST_EACH (use, *uses) TRY(on_used_list(pass, &use->key));
    return STATUS_OK;
}

static Status on_reducer(const Pass *pass, const ReducerNode **place) {
    ReducerNode reducer = **place;
    TRY(OWN(pass, &reducer.steps));
    LIST_EACH (step, reducer.steps) {
        TRY(on_message_uses(pass, &step->tests));
        TRY(on_message_uses(pass, &step->sends));
        TRY(on_message_uses(pass, &step->factors));
        TRY(on_message_uses(pass, &step->divisors));
        TRY(on_defined(pass, &step->weight));
        TRY(on_used_list(pass, &step->kept));
    }
    return pass->changes ? ALLOCATED(*place = arena_copy(pass->arena, &reducer, sizeof reducer))
                         : STATUS_OK;
}

static Status on_node(const Pass *pass, Plan *plan) {
    switch (plan->kind) {
    case PLAN_SCAN:
    case PLAN_INDEX_SCAN: return on_scan(pass, &plan->scan);
    case PLAN_FUNCTION_SCAN: return on_defined_list(pass, &plan->function_scan.defined);
    case PLAN_VALUES:
        TRY(on_expressions(pass, &plan->values.cells));
        return on_defined_list(pass, &plan->values.defined);
    case PLAN_FILTER: return on_expressions(pass, &plan->conditions);
    case PLAN_PROJECT: return on_assignments(pass, &plan->assignments);
    case PLAN_EXPAND: return on_expand(pass, &plan->expand);
    case PLAN_WINDOW:
    case PLAN_PATTERN: return on_window(pass, &plan->window);
    case PLAN_LIMIT:
        TRY(on_order(pass, &plan->limit.order));
        TRY(on_expression(pass, &plan->limit.count));
        return on_expression(pass, &plan->limit.offset);
    case PLAN_SORT: return on_order(pass, &plan->sort.order);
    case PLAN_MOTION:
        TRY(on_used_list(pass, &plan->motion.keys));
        return on_order(pass, &plan->motion.order);
    case PLAN_PARTITION_SELECTOR: return on_expressions(pass, &plan->selector.conditions);
    case PLAN_UNION:
    case PLAN_RECURSIVE: return on_union(pass, &plan->union_all);
    case PLAN_WITH: return on_used_list(pass, &plan->with.shared);
    case PLAN_CONSUMER: return on_defined_list(pass, &plan->consumer.defined);
    case PLAN_REDUCER: return on_reducer(pass, &plan->reducer);
    case PLAN_REDUCED: return on_defined_list(pass, &plan->reduced.columns);
    case PLAN_MODIFY: return on_modify(pass, &plan->modify);
    case PLAN_JOIN:
    case PLAN_INDEX_JOIN:
    case PLAN_HASH_JOIN:
    case PLAN_MERGE_JOIN:
    case PLAN_NESTED_LOOP: return on_join(pass, &plan->join);
    case PLAN_AGGREGATE:
    case PLAN_HASH_AGGREGATE:
    case PLAN_STREAM_AGGREGATE:
        TRY(on_used_list(pass, &plan->aggregate.keys));
        return on_assignments(pass, &plan->aggregate.aggregates);
    default: return STATUS_OK;
    }
}

Status plan_visit_node(const Plan *plan, const NodeVisitor *visitor) {
    Plan copy = *plan;
    return on_node(&(Pass){visitor, visitor->arena, false}, &copy);
}

Status plan_rewrite_node(const Plan **plan, PlanList inputs, const NodeVisitor *visitor) {
    Plan copy = **plan;
    copy.inputs = inputs;
    TRY(on_node(&(Pass){visitor, visitor->arena, true}, &copy));
    return ALLOCATED(*plan = plan_new(visitor->arena, copy));
}

Status plan_rewrite_tree(const Plan **plan, const NodeVisitor *visitor) {
    TRY(context_check_stack(visitor->arena->context));
    PlanList inputs = (*plan)->inputs;
    TRY(LIST_UNSHARE(visitor->arena, &inputs));
    LIST_EACH (input, inputs) TRY(plan_rewrite_tree(input, visitor));
    return plan_rewrite_node(plan, inputs, visitor);
}

static Status note_expression(Arena *arena, const Expression **expression, void *used) {
    return expression_collect_columns(arena, *expression, used);
}

static Status note_column(Arena *arena, Column *column, void *used) {
    return column_collector_add(arena, used, column->id);
}

Status plan_add_used_columns(Arena *arena, const Plan *plan, ColumnSet *used) {
    ColumnCollector own = {0};
    TRY(plan_visit_node(plan, &(NodeVisitor){arena, &own, note_expression, note_column}));
    return column_set_unite(arena, used, column_collector_finish(&own));
}

static Status substitute_expression(Arena *arena, const Expression **expression, void *state) {
    return expression_substitute(arena, expression, *(const AssignmentList *)state);
}

static Status substitute_column(Arena *arena, Column *column, void *state) {
    LIST_EACH (assignment, *(const AssignmentList *)state) {
        if (assignment->column.id != column->id) continue;
        if (assignment->expression->kind != EXPRESSION_COLUMN) {
            return error_set(arena_error(arena), SQLSTATE_INTERNAL_ERROR,
                             "column \"%s\" can only be replaced by a column", column->name);
        }
        *column = assignment->expression->column;
        break;
    }
    return STATUS_OK;
}

Status plan_substitute(Arena *arena, const Plan **plan, AssignmentList assignments) {
    return plan_rewrite_tree(
        plan, &(NodeVisitor){arena, &assignments, substitute_expression, substitute_column});
}

Status plan_substitute_node(Arena *arena, const Plan **plan, AssignmentList assignments) {
    return plan_rewrite_node(
        plan, (*plan)->inputs,
        &(NodeVisitor){arena, &assignments, substitute_expression, substitute_column});
}

const Plan *plan_find(const Plan *plan, bool (*matches)(const Plan *, void *), void *state) {
    if (matches(plan, state)) return plan;
    LIST_EACH (input, plan->inputs) {
        const Plan *found = plan_find(*input, matches, state);
        if (found) return found;
    }
    return NULL;
}
