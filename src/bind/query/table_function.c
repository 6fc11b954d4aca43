// Functions in FROM: sources such as files, which are opened while binding, and ordinary calls.
#include "bind/query/from.h"
#include "bind/query/query.h"
#include "bind/query/site.h"
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"
#include "expression/evaluate.h"

const Plan *plan_table_function(Binder *binder, const TableFunction *function,
                                TableArgumentList arguments) {
    Arena *arena = binder->arena;
    TableSource *source = arena_copy(arena, &(TableSource){function, arguments}, sizeof *source);
    if (!source || function->bind(arena, source) != STATUS_OK) return NULL;
    FunctionScanNode scan = {source};
    if (LIST_NEW(arena, &scan.defined, source->types.count) != STATUS_OK) return NULL;
    if (LIST_NEW(arena, &scan.request.columns, source->types.count) != STATUS_OK) return NULL;
    for (uint32_t i = 0; i < source->types.count; i++) {
        scan.defined.items[i] =
            query_new_column(binder->query, source->types.items[i], source->names.items[i]);
        scan.request.columns.items[i] = i;
    }
    return plan_new(arena, (Plan){.kind = PLAN_FUNCTION_SCAN, .function_scan = scan});
}

static bool is_known_now(const Binder *binder, const Expression *value) {
    return !expression_find(value, EXPRESSION_COLUMN) &&
           !expression_find(value, EXPRESSION_PARAMETER) && !contains_subquery(binder, value) &&
           !contains_set_call(value);
}

static Status add_argument(Binder *binder, const char *name, const Expression *value,
                           TableArgumentList *arguments) {
    TableArgument argument = {name, value->type};
    if (value->kind == EXPRESSION_CONSTANT) {
        argument.value = value->constant;
    } else {
        TRY(expression_evaluate_once(binder->arena, value, NULL, &argument.value));
    }
    return LIST_APPEND(binder->arena, arguments, argument);
}

// An option can also be written `name = value`.
static const Syntax *split_argument(const Syntax *call, uint32_t position, const char **name) {
    const Syntax *argument = call->arguments.items[position];
    NameList names = call->call->argument_names;
    *name = names.count > 0 ? names.items[position] : NULL;
    if (*name || argument->kind != SYNTAX_OPERATOR || !name_equal(argument->name, "="))
        return argument;
    const Syntax *left = argument->arguments.items[0];
    if (left->kind != SYNTAX_COLUMN || left->names.count != 1) return argument;
    *name = left->names.items[0];
    return argument->arguments.items[1];
}

static Status bind_source(Binder *binder, const TableFunction *function, const Syntax *call,
                          const Plan **plan) {
    TableArgumentList arguments = {0};
    for (uint32_t i = 0; i < call->arguments.count; i++) {
        const char *name;
        const Syntax *syntax = split_argument(call, i, &name);
        const Expression *value = bind_scalar(binder, syntax);
        TRY(ALLOCATED(value));
        if (!is_known_now(binder, value)) {
            return bind_error(binder, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                              "the arguments of %s must be constants", function->name);
        }
        TRY(add_argument(binder, name, value, &arguments));
    }
    return ALLOCATED(*plan = plan_table_function(binder, function, arguments));
}

// Such a series is divided among threads, and its length is known.
static bool is_fixed_series(const Binder *binder, const Expression *call) {
    if (!is_set_call(call) || !name_equal(call->function->name, series_table_function.name) ||
        !type_is_integer(call->type))
        return false;
    LIST_EACH (argument, call->children) {
        if (!is_known_now(binder, *argument) || expression_can_fail(*argument) ||
            expression_volatility(*argument) != VOLATILITY_IMMUTABLE)
            return false;
    }
    return true;
}

static Status plan_series(Binder *binder, const Expression *call, const Plan **plan) {
    TableArgumentList arguments = {0};
    LIST_EACH (argument, call->children) TRY(add_argument(binder, NULL, *argument, &arguments));
    return ALLOCATED(*plan = plan_table_function(binder, &series_table_function, arguments));
}

// The call itself, and not the row that stands for its columns.
static const Expression *bind_function(Binder *binder, const Syntax *syntax) {
    const Expression *value = coerce_unknown_to_text(binder, bind_value(binder, syntax));
    if (!value || !is_row_value(value)) return value;
    ExpressionList fields = row_value_fields(value);
    const Subquery *column = fields.count > 0 ? subquery_of(binder, fields.items[0]) : NULL;
    if (column && column->kind == SUBQUERY_COLUMN)
        return fields.items[0]->children.items[STAND_IN_READING];
    return bind_refuse(binder, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "a row value is not supported here");
}

static Status bind_functions(Binder *binder, SyntaxList syntax, ExpressionList *calls) {
    LIST_EACH (item, syntax) {
        Syntax part = **item;
        // unnest(a, b) is ROWS FROM (unnest(a), unnest(b)).
        bool is_split =
            part.kind == SYNTAX_CALL && name_equal(part.name, "unnest") && part.arguments.count > 1;
        for (uint32_t i = 0; i < (is_split ? (*item)->arguments.count : 1); i++) {
            if (is_split) part.arguments = (SyntaxList){(*item)->arguments.items + i, 1};
            TRY(append_value(binder->arena, calls, bind_function(binder, &part)));
        }
    }
    return STATUS_OK;
}

// Beside set functions, a plain one is a set of one row.
static Status add_set_call(Site *site, const Expression *call, ExpandNode *expand) {
    Binder *binder = site->binder;
    Arena *arena = binder->arena;
    const char *name = call->function ? call->function->name : "?column?";
    if (!is_set_call(call))
        call = expression_call(arena, "unnest",
                               EXPRESSIONS(expression_call(arena, "array", EXPRESSIONS(call))));
    TRY(site_resolve(arena, &call, site));
    LIST_EACH (argument, call->children) {
        if (!contains_set_call(*argument)) continue;
        return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "set-returning functions must appear at top level of FROM");
    }
    SetCall added = {call};
    TRY(define_set_columns(binder, call, &added.defined));
    if (name_equal(added.defined.items[0].name, call->function->name))
        added.defined.items[0].name = name;
    return LIST_APPEND(arena, &expand->calls, added);
}

static Status plan_calls(Binder *binder, const SyntaxFrom *syntax, ExpressionList calls,
                         const Plan **plan, ColumnList *columns) {
    Arena *arena = binder->arena;
    Site site = {binder, plan_one_row(arena)};
    TRY(ALLOCATED(site.plan));
    if (calls.count == 1 && !syntax->has_ordinality && !contains_set_call(calls.items[0])) {
        TRY(site_compute(&site, &calls.items[0], bind_output_name(syntax->calls.items[0])));
        TRY(site_flush(&site));
        *plan = site.plan;
        return LIST_APPEND(arena, columns, calls.items[0]->column);
    }
    ExpandNode expand = {0};
    LIST_EACH (call, calls) TRY(add_set_call(&site, *call, &expand));
    LIST_EACH (call, expand.calls) TRY(LIST_EXTEND(arena, columns, call->defined));
    if (syntax->has_ordinality) {
        expand.ordinality = query_new_column(binder->query, type_of(TYPE_BIGINT), "ordinality");
        TRY(LIST_APPEND(arena, columns, expand.ordinality));
    }
    Plan node = {.kind = PLAN_EXPAND, .inputs = PLANS(site.plan), .expand = expand};
    return ALLOCATED(*plan = plan_new(arena, node));
}

static Status bind_calls(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                         Range *range) {
    ExpressionList calls = {0};
    ColumnList columns = {0};
    TRY(bind_functions(binder, syntax->calls, &calls));
    if (calls.count == 1 && !syntax->has_ordinality && is_fixed_series(binder, calls.items[0])) {
        TRY(plan_series(binder, calls.items[0], plan));
        columns = (*plan)->columns;
    } else {
        TRY(plan_calls(binder, syntax, calls, plan, &columns));
    }
    TRY(fields_from_columns(binder->arena, columns, &range->fields));
    // The column of a function that does not name it takes the table's alias.
    bool has_one_column = columns.count == 1U + syntax->has_ordinality;
    Field *first = range->fields.items;
    if (has_one_column && syntax->alias.name && name_equal(first->name, range->name))
        first->name = syntax->alias.name;
    range->is_scalar = columns.count == 1;
    return STATUS_OK;
}

Status bind_table_functions(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                            Range *range) {
    const BindEnvironment *environment = binder->environment;
    const Syntax *first = syntax->calls.items[0];
    *range = (Range){bind_output_name(first)};
    if (syntax->alias.column_types.count > 0) {
        return bind_error(binder, syntax->alias.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "column definition lists are not supported");
    }
    const TableFunction *source =
        first->kind == SYNTAX_CALL && environment->find_table_function
            ? environment->find_table_function(environment->host, first->name)
            : NULL;
    if (source && (syntax->calls.count > 1 || syntax->has_ordinality)) {
        return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "%s supports neither ROWS FROM nor WITH ORDINALITY", source->name);
    }
    Clause outer = binder->level->clause;
    binder->level->clause = (Clause){"functions in FROM", ALLOW_SUBQUERIES | ALLOW_SETS};
    TRY(source ? bind_source(binder, source, first, plan)
               : bind_calls(binder, syntax, plan, range));
    binder->level->clause = outer;
    return source ? fields_from_columns(binder->arena, (*plan)->columns, &range->fields)
                  : STATUS_OK;
}
