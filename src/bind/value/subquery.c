#include "bind/value/subquery.h"

#include "bind/query/guard.h"
#include "bind/query/query.h"
#include "bind/query/site.h"
#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/value.h"

static const Function stand_in_function = {.name = "subquery"};

Subquery *subquery_of(const Binder *binder, const Expression *value) {
    if (value->function != &stand_in_function) return NULL;
    return &binder->subqueries.items[value->children.items[STAND_IN_NUMBER]->constant.int32];
}

static WalkStep stop_at_stand_in(const Expression *value, void *state) {
    return value->function == &stand_in_function ? WALK_STOP : WALK_CONTINUE;
}

bool contains_subquery(const Binder *binder, const Expression *value) {
    return binder->subqueries.count > 0 && expression_walk(value, stop_at_stand_in, NULL);
}

static WalkStep stop_at_set_call(const Expression *value, void *state) {
    return is_set_call(value) ? WALK_STOP : WALK_CONTINUE;
}

bool contains_set_call(const Expression *value) {
    return expression_walk(value, stop_at_set_call, NULL);
}

static const Expression *stand_in(Binder *binder, uint32_t number, Type type,
                                  ExpressionList operands) {
    Arena *arena = binder->arena;
    Expression call = {.kind = EXPRESSION_CALL, .type = type, .function = &stand_in_function};
    if (append_value(arena, &call.children, integer_constant(arena, (int32_t)number)) != STATUS_OK)
        return NULL;
    LIST_EACH (operand, operands) {
        if (append_value(arena, &call.children, *operand) != STATUS_OK) return NULL;
    }
    LIST_EACH (reference, binder->subqueries.items[number].captured) {
        const Expression *column =
            expression_new(arena, (Expression){.kind = EXPRESSION_COLUMN,
                                               .position = reference->position,
                                               .type = reference->column.type,
                                               .column = reference->column});
        if (append_value(arena, &call.children, column) != STATUS_OK) return NULL;
    }
    return expression_new(arena, call);
}

static const Expression *new_stand_in(Binder *binder, Subquery subquery, Type type,
                                      ExpressionList operands) {
    if (LIST_APPEND(binder->arena, &binder->subqueries, subquery) != STATUS_OK) return NULL;
    return stand_in(binder, binder->subqueries.count - 1, type, operands);
}

static Status check_allowed(Binder *binder) {
    const Clause *clause = &binder->level->clause;
    if (clause->allowances & ALLOW_SUBQUERIES) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot use subquery in %s",
                      clause->name);
}

// The array is computed once, on the right side of the join, and not carried with every row.
static const Expression *any_fixed_element(Binder *binder, const Expression *array, Column element,
                                           const Expression *test) {
    Arena *arena = binder->arena;
    Site site = {binder, plan_one_row(arena)};
    ColumnList defined = {0};
    if (!site.plan || site_resolve(arena, &array, &site) != STATUS_OK) return NULL;
    if (LIST_APPEND(arena, &defined, element) != STATUS_OK) return NULL;
    const Expression *call = expression_call(arena, "unnest", EXPRESSIONS(array));
    Subquery subquery = {
        SUBQUERY_ANY,
        .plan = plan_keep(arena, plan_set_call(binder, site.plan, call, defined), defined)};
    if (!subquery.plan) return NULL;
    return new_stand_in(binder, subquery, type_of(TYPE_BOOLEAN), EXPRESSIONS(test));
}

const Expression *any_element(Binder *binder, const Expression *array, bool is_fixed,
                              Column element, const Expression *test) {
    if (!test) return NULL;
    if (!(binder->level->clause.allowances & ALLOW_SUBQUERIES)) {
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "in %s, this operator supports ANY and ALL only over ARRAY[...]",
                           binder->level->clause.name);
    }
    if (is_fixed && contains_subquery(binder, array) && !contains_set_call(array))
        return any_fixed_element(binder, array, element, test);
    return new_stand_in(binder, (Subquery){.kind = SUBQUERY_ELEMENTS, .element = element},
                        type_of(TYPE_BOOLEAN), EXPRESSIONS(test, array));
}

const Expression *evaluate_only_once(Binder *binder, const Expression *value) {
    value = check_repeatable(binder, value);
    if (!value || value->children.count + (value->kind == EXPRESSION_CALL) == 0) return value;
    if (!(binder->level->clause.allowances & ALLOW_SUBQUERIES) || binder->level->pattern ||
        is_row_value(value) || expression_volatility(value) != VOLATILITY_VOLATILE)
        return value;
    return new_stand_in(binder, (Subquery){.kind = SUBQUERY_ONCE}, value->type, EXPRESSIONS(value));
}

const Expression *set_call_column(Binder *binder, const Expression *call, uint32_t column,
                                  Type type) {
    return new_stand_in(binder, (Subquery){.kind = SUBQUERY_COLUMN, .column = column}, type,
                        EXPRESSIONS(call));
}

static bool has_at_most_one_row(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_WITH)
        plan = plan->inputs.items[plan->kind == PLAN_WITH];
    if (plan->kind == PLAN_VALUES) return plan->values.row_count <= 1;
    if (plan->kind == PLAN_AGGREGATE) return plan->aggregate.keys.count == 0;
    if (plan->kind != PLAN_LIMIT || plan->limit.keeps_ties || !plan->limit.count) return false;
    const Expression *count = plan->limit.count;
    if (count->kind == EXPRESSION_CAST) count = count->children.items[0];
    return count->kind == EXPRESSION_CONSTANT && !count->constant.is_null &&
           type_is_integer(count->type) &&
           integer_load(type_physical(count->type), &count->constant) <= 1;
}

static bool has_exactly_one_row(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_WITH)
        plan = plan->inputs.items[plan->kind == PLAN_WITH];
    return plan->kind == PLAN_AGGREGATE && plan->aggregate.keys.count == 0;
}

typedef struct {
    Query *query;
    ColumnList columns;
    AssignmentList aggregates;
    const Expression *count;
} SingleRow;

static Status read_single_value(Arena *arena, const Expression **value, void *state) {
    SingleRow *single = state;
    if ((*value)->kind != EXPRESSION_COLUMN ||
        column_list_find(single->columns, (*value)->column.id) < 0)
        return STATUS_OK;
    const Expression *any = expression_call(arena, "any_value", EXPRESSIONS(*value));
    Column column;
    TRY(assignment_add(single->query, &single->aggregates, any, (*value)->column.name, &column));
    return ALLOCATED(
        *value = expression_call(arena, "single_value",
                                 EXPRESSIONS(single->count, expression_column(arena, column))));
}

static Status read_if(Arena *arena, const Expression *has_row, const Expression **value) {
    return ALLOCATED(*value = only_if(arena, has_row, *value));
}

// A second row is an error only where the value is really read.
static Status reduce_to_one_row(Binder *binder, Subquery *subquery, bool is_deferred) {
    Arena *arena = binder->arena;
    SingleRow single = {binder->query, subquery->plan->columns};
    const Expression *count = expression_call(arena, "count", (ExpressionList){0});
    Column column;
    TRY(assignment_add(binder->query, &single.aggregates, count, "count", &column));
    single.count = expression_column(arena, column);
    LIST_EACH (output, subquery->outputs)
        TRY(expression_rewrite(arena, &output->value, read_single_value, &single));
    if (is_deferred) {
        count = expression_call(arena, "single_value", EXPRESSIONS(single.count, single.count));
        TRY(read_if(arena,
                    expression_compare(arena, COMPARE_EQUAL, count, expression_bigint(arena, 1)),
                    &subquery->outputs.items[0].value));
    }
    return ALLOCATED(subquery->plan =
                         plan_aggregate(arena, subquery->plan, (ColumnList){0}, single.aggregates));
}

// The join computes a subquery's rows for every outer row, or for none in particular. An output
// that can fail is left to the reader instead, so that it raises only the errors that SQL asks for.
static bool should_defer_output(const Rows *rows) {
    enum { MAX_DEFERRED_NODES = 100 }; // Deferring enlarges it again at each level of nesting.
    if (rows->outputs.count != 1) return false;
    const Expression *value = rows->outputs.items[0].value;
    return !is_row_value(value) && !has_more_nodes(value, MAX_DEFERRED_NODES) && is_hazard(value) &&
           expression_volatility(value) != VOLATILITY_VOLATILE;
}

static Status defer_output(Binder *binder, const Rows *rows, Subquery *subquery) {
    subquery->outputs = rows->outputs;
    if (has_exactly_one_row(subquery->plan)) return STATUS_OK;
    if (!has_at_most_one_row(subquery->plan)) return reduce_to_one_row(binder, subquery, true);
    Arena *arena = binder->arena;
    AssignmentList marks = {0};
    Column presence;
    TRY(assignment_add(binder->query, &marks, expression_boolean(arena, true), "present",
                       &presence));
    TRY(ALLOCATED(subquery->plan = plan_extend(arena, subquery->plan, marks)));
    return read_if(arena, expression_column(arena, presence), &subquery->outputs.items[0].value);
}

static Status collect_into_array(Binder *binder, Rows *rows) {
    Arena *arena = binder->arena;
    const Expression *element = coerce_unknown_to_text(binder, rows->outputs.items[0].value);
    if (element && is_row_value(element)) element = row_value_text(binder, element);
    OrderKeyList order = {0};
    LIST_EACH (key, rows->order)
        TRY(LIST_APPEND(arena, &order,
                        (OrderKey){expression_column(arena, key->column), key->direction}));
    const Expression *call =
        order_aggregate(arena, expression_call(arena, "array_agg", EXPRESSIONS(element)), order);
    AssignmentList aggregates = {0};
    Column array;
    TRY(ALLOCATED(call));
    TRY(assignment_add(binder->query, &aggregates, call, "array", &array));
    rows->order = (SortKeyList){0};
    TRY(ALLOCATED(rows->plan = plan_aggregate(arena, rows->plan, (ColumnList){0}, aggregates)));
    return ALLOCATED(rows->outputs.items[0].value = expression_coalesce(
                         arena, EXPRESSIONS(expression_column(arena, array),
                                            array_literal(binder, "{}", array.type))));
}

// `(SELECT x + 1)` needs no plan.
static bool is_plain_value(const Rows *rows) {
    const Plan *plan = rows->plan;
    if (plan->kind != PLAN_VALUES || plan->values.row_count != 1 || plan->columns.count > 0)
        return false;
    LIST_EACH (output, rows->outputs) {
        if (expression_volatility(output->value) == VOLATILITY_VOLATILE) return false;
    }
    return true;
}

static Status shape_subquery(Binder *binder, Rows *rows, Subquery *subquery) {
    if (subquery->syntax->kind == SYNTAX_ARRAY_QUERY && rows->outputs.count == 1)
        TRY(collect_into_array(binder, rows));
    subquery->plan = rows->plan;
    if (subquery->kind == SUBQUERY_EXISTS) return STATUS_OK;
    if (subquery->kind == SUBQUERY_VALUE && is_plain_value(rows)) {
        subquery->plan = NULL;
        subquery->outputs = rows->outputs;
        LIST_EACH (output, subquery->outputs)
            TRY(ALLOCATED(output->value = coerce_unknown_to_text(binder, output->value)));
        return STATUS_OK;
    }
    if (subquery->kind == SUBQUERY_VALUE && should_defer_output(rows))
        return defer_output(binder, rows, subquery);
    FieldList fields;
    rows->order = (SortKeyList){0};
    TRY(rows_to_table(binder, rows, &subquery->plan, &fields));
    LIST_EACH (field, fields) {
        Output output = {field->name, field_value(binder->arena, field)};
        TRY(ALLOCATED(output.value));
        TRY(LIST_APPEND(binder->arena, &subquery->outputs, output));
    }
    if (subquery->kind != SUBQUERY_VALUE || has_at_most_one_row(subquery->plan)) return STATUS_OK;
    return reduce_to_one_row(binder, subquery, false);
}

static bool find_same_subquery(const Binder *binder, const Syntax *syntax, uint32_t *number) {
    LIST_EACH (earlier, binder->level->subqueries) {
        const Syntax *other = binder->subqueries.items[*earlier].syntax;
        *number = *earlier;
        if (other->kind == syntax->kind && other->query->fingerprint == syntax->query->fingerprint)
            return true;
    }
    return false;
}

// The conditions of an EXISTS or an IN are those of a join, and may be tested in any order.
static Status guard_unmatched_rows(Arena *arena, Subquery *subquery) {
    ColumnList outer = {0};
    LIST_EACH (reference, subquery->captured) TRY(LIST_APPEND(arena, &outer, reference->column));
    if (!subquery->plan || outer.count == 0 || subquery->kind == SUBQUERY_EXISTS) return STATUS_OK;
    return subquery->kind == SUBQUERY_VALUE ? guard_filters(arena, outer, &subquery->plan)
                                            : guard_outputs(arena, outer, &subquery->plan);
}

static Status add_subquery(Binder *binder, const Syntax *syntax, SubqueryKind kind,
                           uint32_t *number) {
    Arena *arena = binder->arena;
    TRY(check_allowed(binder));
    if (find_same_subquery(binder, syntax, number))
        return LIST_EXTEND(arena, &binder->references, binder->subqueries.items[*number].captured);

    uint32_t start = binder->references.count;
    Subquery subquery = {.kind = kind, .syntax = syntax};
    Rows rows;
    uint32_t recursive_read_count = binder->recursive_read_count;
    TRY(bind_query(binder, syntax->query, &rows));
    TRY(refuse_recursion(binder, recursive_read_count, "a subquery"));
    TRY(shape_subquery(binder, &rows, &subquery));
    TRY(scope_settle_references(binder, start));
    for (uint32_t i = start; i < binder->references.count; i++)
        TRY(LIST_APPEND(arena, &subquery.captured, binder->references.items[i]));
    TRY(guard_unmatched_rows(arena, &subquery));
    *number = binder->subqueries.count;
    TRY(LIST_APPEND(arena, &binder->subqueries, subquery));
    Level *level = binder->level;
    return level->merges_subqueries ? LIST_APPEND(arena, &level->subqueries, *number) : STATUS_OK;
}

typedef struct {
    Binder *binder;
    uint32_t number;
} Reading;

// A row stays a row, of stand-ins.
static Status read_output(Arena *arena, const Expression **value, void *state) {
    Reading *reading = state;
    if (is_row_value(*value)) return expression_rewrite_children(arena, value, read_output, state);
    if (!reading->binder->subqueries.items[reading->number].plan) return STATUS_OK;
    return ALLOCATED(
        *value = stand_in(reading->binder, reading->number, (*value)->type, EXPRESSIONS(*value)));
}

static Status read_outputs(Binder *binder, const Syntax *syntax, OutputList *outputs) {
    Reading reading = {binder};
    TRY(add_subquery(binder, syntax, SUBQUERY_VALUE, &reading.number));
    *outputs = binder->subqueries.items[reading.number].outputs;
    TRY(LIST_UNSHARE(binder->arena, outputs));
    LIST_EACH (output, *outputs) TRY(read_output(binder->arena, &output->value, &reading));
    return STATUS_OK;
}

const Expression *bind_subquery(Binder *binder, const Syntax *syntax) {
    if (syntax->kind == SYNTAX_EXISTS) {
        uint32_t number;
        if (add_subquery(binder, syntax, SUBQUERY_EXISTS, &number) != STATUS_OK) return NULL;
        return stand_in(binder, number, type_of(TYPE_BOOLEAN),
                        EXPRESSIONS(expression_boolean(binder->arena, true)));
    }
    OutputList outputs;
    if (read_outputs(binder, syntax, &outputs) != STATUS_OK) return NULL;
    if (outputs.count == 1) return outputs.items[0].value;
    return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR, "subquery must return only one column");
}

const Expression *bind_row_subquery(Binder *binder, const Syntax *syntax) {
    OutputList outputs;
    if (read_outputs(binder, syntax, &outputs) != STATUS_OK) return NULL;
    if (outputs.count == 1 && is_row_value(outputs.items[0].value)) return outputs.items[0].value;
    return row_value_new(binder, expression_boolean(binder->arena, true), outputs, true);
}

static const Expression *compared_output(Binder *binder, const Expression *left,
                                         OutputList outputs) {
    bool is_row = is_row_value(left);
    if (outputs.count == 1 && is_row == is_row_value(outputs.items[0].value))
        return outputs.items[0].value;
    uint32_t wanted = is_row ? row_value_fields(left).count : 1;
    if (is_row && outputs.count == wanted)
        return row_value_new(binder, expression_boolean(binder->arena, true), outputs, true);
    return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR, "subquery has too %s columns",
                       outputs.count < wanted ? "few" : "many");
}

// x op ALL (q) is NOT (x not-op ANY (q)).
const Expression *bind_quantified_subquery(Binder *binder, const Syntax *syntax) {
    const Expression *left =
        evaluate_only_once(binder, bind_value(binder, syntax->arguments.items[0]));
    uint32_t number;
    if (!left || add_subquery(binder, syntax, SUBQUERY_ANY, &number) != STATUS_OK) return NULL;
    const Expression *right =
        compared_output(binder, left, binder->subqueries.items[number].outputs);
    const Expression *test = apply_operator(binder, syntax->name, left, right);
    if (!test) return NULL;
    if (test->type.kind != TYPE_BOOLEAN) {
        return bind_refuse(binder, 0, SQLSTATE_DATATYPE_MISMATCH,
                           "operator %s must yield type boolean to be used with a subquery",
                           syntax->name);
    }
    if (syntax->kind == SYNTAX_ALL) test = negate_test(binder->arena, test);
    const Expression *any = stand_in(binder, number, type_of(TYPE_BOOLEAN), EXPRESSIONS(test));
    return syntax->kind == SYNTAX_ALL ? expression_not(binder->arena, any) : any;
}
