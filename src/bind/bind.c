#include "bind/query/query.h"
#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/value.h"
#include "bind/write/write.h"
#include "syntax/parser.h"

static Binder new_binder(BindEnvironment *environment) {
    Arena *arena = environment->query->arena;
    return (Binder){.environment = environment,
                    .query = environment->query,
                    .arena = arena,
                    .error = arena_error(arena),
                    .search_path = environment->search_path,
                    .defined_at = environment->defined_at};
}

// Some walks of a plan cannot fail, and so cannot watch the stack. This one goes first.
static Status check_depth(const Context *context, const Plan *plan) {
    TRY(context_check_stack(context));
    LIST_EACH (input, plan->inputs) TRY(check_depth(context, *input));
    return STATUS_OK;
}

static Status finish_statement(Binder *binder, const Rows *rows, BoundStatement *bound) {
    *bound = (BoundStatement){
        .root = {.order = rows->order}, .writes = binder->writes, .locks_rows = binder->locks_rows};
    Site site = {binder, rows->plan};
    LIST_EACH (output, rows->outputs) {
        const Expression *value =
            is_row_value(output->value) ? row_value_text(binder, output->value) : output->value;
        TRY(site_compute(&site, &value, output->name));
        TRY(LIST_APPEND(binder->arena, &bound->root.columns, value->column));
        TRY(LIST_APPEND(binder->arena, &bound->names, output->name));
    }
    TRY(site_flush(&site));
    bound->root.plan = site.plan;
    return check_depth(binder->arena->context, site.plan);
}

static void default_parameters_to_text(BindEnvironment *environment) {
    LIST_EACH (type, environment->parameter_types) {
        if (type->kind == TYPE_UNKNOWN) *type = type_of(TYPE_TEXT);
    }
}

static uint32_t count_settled_parameters(const BindEnvironment *environment) {
    uint32_t count = 0;
    LIST_EACH (type, environment->parameter_types) count += type->kind != TYPE_UNKNOWN;
    return count;
}

// A later clause can settle a parameter's type, or read an outer join's whole row. Binding then
// starts again with that knowledge.
Status bind_statement(BindEnvironment *environment, const SyntaxQuery *query,
                      BoundStatement *bound) {
    TRY(LIST_UNSHARE(environment->query->arena, &environment->parameter_types));
    Query start = *environment->query;
    Binder binder = {0};
    do {
        Binder earlier = binder;
        *environment->query = start;
        binder = new_binder(environment);
        binder.statement = query;
        binder.tracks_presence = earlier.tracks_presence;
        binder.tracks_tables = earlier.tracks_tables;
        uint32_t settled_count = count_settled_parameters(environment);
        Rows rows;
        if (bind_query(&binder, query, &rows) != STATUS_OK) {
            // An expression that was bound before its parameter was settled equals no later one.
            if (error_is(binder.error, "42") &&
                count_settled_parameters(environment) > settled_count)
                continue;
            return STATUS_FAILED;
        }
        TRY(finish_statement(&binder, &rows, bound));
        default_parameters_to_text(environment);
    } while (binder.must_repeat);
    return STATUS_OK;
}

Status bind_query_text(BindEnvironment *environment, const char *sql, BoundStatement *bound) {
    Arena *arena = environment->query->arena;
    const SyntaxQuery *query;
    TRY(parse_query_text(arena, text_of(sql), &query));
    bool forbade_parameters = environment->forbids_parameters;
    environment->forbids_parameters = true;
    Status status = bind_statement(environment, query, bound);
    environment->forbids_parameters = forbade_parameters;
    if (status != STATUS_OK || !bound->writes) return status;
    return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "views must not contain data-modifying statements");
}

Status bind_insert_plan(BindEnvironment *environment, const Relation *relation, NameList columns,
                        const PlanRoot *source, BoundStatement *bound) {
    Binder binder = new_binder(environment);
    ModifyNode modify = {MODIFY_INSERT, relation, .is_silent = true};
    FieldList fields;
    Rows rows;
    const Plan *input;
    TRY(check_writable(&binder, relation));
    TRY(fields_from_columns(binder.arena, source->columns, &fields));
    TRY(rows_from_table(&binder, source->plan, fields, &rows));
    rows.order = source->order;
    TRY(bind_insert_rows(&binder, columns, &rows, &modify, &input));
    Plan node = {.kind = PLAN_MODIFY, .inputs = PLANS(input), .modify = modify};
    *bound = (BoundStatement){.root = {plan_new(binder.arena, node)}, .writes = true};
    return ALLOCATED(bound->root.plan);
}

static Status bind_standalone_value(Binder *binder, const StandaloneRequest *request,
                                    const Syntax *syntax, const Expression **expression) {
    const Expression *value = bind_scalar(binder, syntax);
    TRY(ALLOCATED(value));
    Type type = request->type;
    if (type.kind != TYPE_UNKNOWN && !cast_is_allowed(value->type, type, CAST_ASSIGNMENT)) {
        return bind_error(binder, syntax->position, SQLSTATE_DATATYPE_MISMATCH,
                          "%s must be of type %s, not type %s", request->clause,
                          type_name(type).text, type_name(value->type).text);
    }
    *expression = type.kind == TYPE_UNKNOWN ? coerce_unknown_to_text(binder, value)
                                            : coerce(binder, value, type, CAST_ASSIGNMENT);
    return *expression ? STATUS_OK : binder_locate(binder, syntax->position);
}

Status bind_standalone(BindEnvironment *environment, const StandaloneRequest *request,
                       const Syntax *syntax, const Expression **expression) {
    Binder binder = new_binder(environment);
    Level level;
    binder_enter(&binder, &level);
    level.clause = (Clause){request->clause};
    if (request->relation) {
        ColumnList stored;
        TRY(list_stored_columns(binder.arena, request->relation, &stored));
        TRY(LIST_NEW(binder.arena, &level.ranges, 1));
        TRY(scope_table_range(&binder, request->relation, stored, NULL, level.ranges.items));
    }
    TRY(bind_standalone_value(&binder, request, syntax, expression));
    if (!binder.must_repeat) return STATUS_OK;
    default_parameters_to_text(environment);
    return bind_standalone_value(&binder, request, syntax, expression);
}
