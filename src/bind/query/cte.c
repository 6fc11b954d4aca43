#include "bind/query/cte.h"

#include "bind/query/guard.h"
#include "bind/query/query.h"
#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/value.h"

static Status name_columns(Binder *binder, Cte *cte) {
    if (scope_rename_fields(binder, &cte->fields, cte->syntax->columns, "WITH query",
                            cte->syntax->name) == STATUS_OK)
        return STATUS_OK;
    return binder_locate(binder, cte->syntax->position);
}

static Status bind_cte(Binder *binder, CteScope *scope, Cte *cte) {
    const SyntaxCte *syntax = cte->syntax;
    cte->writes = syntax->query->kind >= SYNTAX_QUERY_INSERT;
    if (cte->writes && scope->query != binder->statement) {
        return bind_error(binder, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "WITH clause containing a data-modifying statement must be at the top "
                          "level");
    }
    // Under RECURSIVE, a query that comes later is bound from within the first that names it.
    Level *level = binder->level;
    CteScope *ctes = binder->ctes;
    binder->level = scope->level;
    binder->ctes = scope;
    cte->state = CTE_BINDING;
    Rows rows;
    TRY(bind_query(binder, syntax->query, &rows));
    binder->level = level;
    binder->ctes = ctes;

    TRY(rows_to_table(binder, &rows, &cte->plan, &cte->fields));
    TRY(name_columns(binder, cte));
    WithNode *node = &cte->node;
    *node = (WithNode){++binder->query->last_cte, syntax->name, cte->plan->columns};
    node->must_materialize = cte->writes || syntax->materialization == SYNTAX_CTE_MATERIALIZED;
    TRY(plan_find_value(binder->arena, cte->plan, is_volatile, &node->must_materialize));
    node->must_inline =
        !node->must_materialize && syntax->materialization == SYNTAX_CTE_NOT_MATERIALIZED;
    cte->state = CTE_BOUND;
    cte->use_count = 0;
    return LIST_APPEND(binder->arena, &scope->bound, cte);
}

static Cte *find_cte(const CteScope *scope, const char *name) {
    LIST_EACH (cte, scope->ctes) {
        if (name_equal(cte->syntax->name, name)) return cte;
    }
    return NULL;
}

Status cte_scope_open(Binder *binder, const SyntaxQuery *query, CteScope *scope) {
    if (query->ctes.count > MAX_WITH_QUERIES) {
        return bind_error(binder, query->position, SQLSTATE_STATEMENT_TOO_COMPLEX,
                          "WITH can have at most %d queries", MAX_WITH_QUERIES);
    }
    *scope = (CteScope){binder->ctes, binder->level, query};
    LIST_EACH (syntax, query->ctes) {
        if (find_cte(scope, syntax->name)) {
            return bind_error(binder, syntax->position, SQLSTATE_DUPLICATE_ALIAS,
                              "WITH query name \"%s\" specified more than once", syntax->name);
        }
        TRY(LIST_APPEND(binder->arena, &scope->ctes, (Cte){syntax}));
    }
    binder->ctes = scope;
    LIST_EACH (cte, scope->ctes) {
        if (cte->state == CTE_UNBOUND) TRY(bind_cte(binder, scope, cte));
    }
    return STATUS_OK;
}

Status cte_scope_close(Binder *binder, CteScope *scope, const Plan **plan) {
    binder->ctes = scope->parent;
    for (uint32_t i = scope->bound.count; i-- > 0;) {
        const Cte *cte = scope->bound.items[i];
        if (cte->use_count == 0 && !cte->writes) continue;
        Plan node = {.kind = PLAN_WITH, .inputs = PLANS(cte->plan, *plan), .with = cte->node};
        TRY(ALLOCATED(*plan = plan_new(binder->arena, node)));
    }
    return STATUS_OK;
}

const Plan *plan_consumer(Binder *binder, const WithNode *with, AssignmentList *renamings) {
    Arena *arena = binder->arena;
    ConsumerNode consumer = {with->cte, with->name};
    *renamings = (AssignmentList){0};
    if (query_new_columns(binder->query, with->shared, &consumer.defined) != STATUS_OK) return NULL;
    if (assignment_pass(arena, renamings, consumer.defined) != STATUS_OK) return NULL;
    if (LIST_NEW(arena, &consumer.sources, with->shared.count) != STATUS_OK) return NULL;
    for (uint32_t i = 0; i < with->shared.count; i++) {
        renamings->items[i].column = with->shared.items[i];
        consumer.sources.items[i] = with->shared.items[i].id;
    }
    return plan_new(arena, (Plan){.kind = PLAN_CONSUMER, .consumer = consumer});
}

static Status consume(Binder *binder, Cte *cte, const Plan **plan, FieldList *fields) {
    Arena *arena = binder->arena;
    AssignmentList renamings;
    TRY(ALLOCATED(*plan = plan_consumer(binder, &cte->node, &renamings)));
    *fields = cte->fields;
    TRY(LIST_UNSHARE(arena, fields));
    LIST_EACH (field, *fields) {
        if (field->row) {
            TRY(expression_substitute(arena, &field->row, renamings));
        } else {
            field->column =
                (*plan)->columns.items[column_list_find(cte->node.shared, field->column.id)];
        }
    }
    cte->use_count++;
    return STATUS_OK;
}

static Status check_self_reference(Binder *binder, const CteScope *scope, const Cte *cte) {
    const char *name = cte->syntax->name;
    LIST_EACH (other, scope->ctes) {
        if (other == cte || other->state == CTE_UNBOUND || other->state == CTE_BOUND) continue;
        return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "mutual recursion between WITH items is not implemented");
    }
    if (cte->state == CTE_BINDING) {
        return bind_error(binder, 0, SQLSTATE_INVALID_RECURSION,
                          "recursive query \"%s\" does not have the form non-recursive-term UNION "
                          "[ALL] recursive-term",
                          name);
    }
    if (cte->state == CTE_RECURSING && cte->use_count == 0) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_INVALID_RECURSION,
                      "recursive reference to query \"%s\" must not appear %s", name,
                      cte->state == CTE_ANCHORING ? "within its non-recursive term"
                                                  : "more than once");
}

Status cte_read(Binder *binder, const char *name, const Plan **plan, FieldList *fields) {
    *plan = NULL;
    for (CteScope *scope = binder->ctes; scope; scope = scope->parent) {
        Cte *cte = find_cte(scope, name);
        if (!cte || (cte->state != CTE_BOUND && !scope->query->is_recursive)) continue;
        if (cte->state == CTE_UNBOUND) TRY(bind_cte(binder, scope, cte));
        if (cte->state != CTE_BOUND) {
            TRY(check_self_reference(binder, scope, cte));
            binder->recursive_read_count++;
            binder->level->reads_recursion = true;
        } else if (cte->writes && cte->syntax->query->write.returning.count == 0) {
            return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                              "WITH query \"%s\" does not have a RETURNING clause", name);
        }
        return consume(binder, cte, plan, fields);
    }
    return STATUS_OK;
}

Cte *cte_defined_by(const Binder *binder, const SyntaxQuery *query) {
    const CteScope *scope = binder->ctes;
    if (scope && scope->query == query) scope = scope->parent;
    if (!scope || !scope->query->is_recursive || query->set.kind != SYNTAX_UNION) return NULL;
    LIST_EACH (cte, scope->ctes) {
        if (cte->syntax->query == query) return cte;
    }
    return NULL;
}

// A value can grow from round to round, so its column has no length, and all the digits there are.
static Type growing_type(Type type) {
    if (type.kind == TYPE_UNKNOWN) return type_of(TYPE_TEXT);
    if (type.kind == TYPE_NUMERIC || type.element == TYPE_NUMERIC)
        type.precision = NUMERIC_MAX_DIGITS;
    type.length = 0;
    return type;
}

static Status bind_recursive_term(Binder *binder, Cte *cte, Rows *term) {
    SyntaxQueryList arms = cte->syntax->query->set.arms;
    TRY(fields_from_columns(binder->arena, cte->node.shared, &cte->fields));
    TRY(name_columns(binder, cte));
    cte->state = CTE_RECURSING;
    cte->use_count = 0;
    TRY(bind_query(binder, arms.items[arms.count - 1], term));
    binder->recursive_read_count -= cte->use_count;
    return STATUS_OK;
}

// A term that adds decimals in each round is rounded to this many.
enum { COMPOUNDING_SCALE = 12 };

static bool widen_scales(ColumnList columns, OutputList term) {
    bool has_widened = false;
    for (uint32_t i = 0; i < columns.count; i++) {
        Type *type = &columns.items[i].type, next = term.items[i].value->type;
        if (type->kind != TYPE_NUMERIC || next.kind != TYPE_NUMERIC || next.scale <= type->scale)
            continue;
        *type = type_numeric(NUMERIC_MAX_DIGITS, next.scale);
        has_widened = true;
    }
    return has_widened;
}

static Status tabulate_term(Binder *binder, const Cte *cte, Rows *term, const Plan **plan) {
    for (uint32_t i = 0; i < term->outputs.count; i++) {
        const Expression **value = &term->outputs.items[i].value;
        Type type = cte->node.shared.items[i].type, common = type;
        if (is_row_value(*value)) {
            return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                              "a recursive query cannot have a row value as a column");
        }
        TRY(unify_type(binder, "UNION", (*value)->type, &common));
        if (common.kind != type.kind && !type_is_text(common)) {
            bind_error(binder, 0, SQLSTATE_DATATYPE_MISMATCH,
                       "recursive query \"%s\" column %u has type %s in non-recursive term but "
                       "type %s overall",
                       cte->syntax->name, i + 1, type_name(type).text, type_name(common).text);
            return error_hint(binder->error,
                              "Cast the output of the non-recursive term to the correct type.");
        }
        if (!cte->syntax->query->set.is_all) TRY(check_comparable(binder, type));
        TRY(ALLOCATED(*value = coerce_to_column(binder, *value, type, "")));
    }
    FieldList fields;
    return rows_to_table(binder, term, plan, &fields);
}

static Status plan_recursion(Binder *binder, Cte *cte, RowsList terms, Rows *rows) {
    const SyntaxQuery *query = cte->syntax->query;
    if (query->order_by.count > 0 || query->limit || query->offset) {
        return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "ORDER BY, LIMIT and OFFSET in a recursive query are not implemented");
    }
    const Plan *anchor, *step;
    TRY(tabulate_term(binder, cte, &terms.items[0], &anchor));
    TRY(tabulate_term(binder, cte, &terms.items[1], &step));
    const Plan *united = plan_union(binder->arena, cte->node.shared, PLANS(anchor, step));
    TRY(ALLOCATED(united));
    Plan node = *united;
    node.kind = PLAN_RECURSIVE;
    node.union_all.cte = cte->node.cte;
    node.union_all.is_distinct = !query->set.is_all;
    return rows_from_table(binder, plan_new(binder->arena, node), cte->fields, rows);
}

Status bind_recursive_union(Binder *binder, Cte *cte, Rows *rows) {
    const SyntaxSetOperation *set = &cte->syntax->query->set;
    Rows anchor_and_step[2], *anchor = &anchor_and_step[0], *step = &anchor_and_step[1];
    RowsList terms = {.items = anchor_and_step, .count = 2};
    cte->state = CTE_ANCHORING;
    TRY(bind_leading_arms(binder, set, set->arms.count - 1, anchor));
    cte->node = (WithNode){++binder->query->last_cte, cte->syntax->name};
    LIST_EACH (output, anchor->outputs) {
        Column column =
            query_new_column(binder->query, growing_type(output->value->type), output->name);
        TRY(LIST_APPEND(binder->arena, &cte->node.shared, column));
    }
    TRY(bind_recursive_term(binder, cte, step));
    if (cte->use_count == 0) return combine_arms(binder, set, terms, rows);

    TRY(check_arm_width(binder, set, anchor, step));
    if (widen_scales(cte->node.shared, step->outputs)) {
        TRY(bind_recursive_term(binder, cte, step));
        for (uint32_t i = 0; i < step->outputs.count; i++) {
            Type *type = &cte->node.shared.items[i].type;
            if (type->kind == TYPE_NUMERIC &&
                step->outputs.items[i].value->type.scale > type->scale)
                type->scale = MAX(type->scale, COMPOUNDING_SCALE);
        }
        TRY(bind_recursive_term(binder, cte, step));
    }
    return plan_recursion(binder, cte, terms, rows);
}
