// Aggregate calls and GROUPING. Each belongs to the innermost level whose columns it reads, which
// computes it; where it was written, it is a column.
#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/value.h"

static bool needs_within_group(const char *name) {
    return name_equal(name, "percentile_cont") || name_equal(name, "percentile_disc") ||
           name_equal(name, "mode");
}

static Status check_form(Binder *binder, const Syntax *syntax) {
    const SyntaxCall *call = syntax->call;
    if (call->is_within_group != needs_within_group(syntax->name)) {
        return bind_error(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                          call->is_within_group
                              ? "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP"
                              : "WITHIN GROUP is required for ordered-set aggregate %s",
                          syntax->name);
    }
    if (syntax->arguments.count == 0 && !call->has_star && name_equal(syntax->name, "count")) {
        return bind_error(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                          "count(*) must be used to call a parameterless aggregate function");
    }
    if (call->ignores_nulls) {
        return bind_error(binder, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                          "aggregate functions do not accept IGNORE NULLS");
    }
    return STATUS_OK;
}

static Status check_distinct(Binder *binder, ExpressionList arguments, OrderKeyList order) {
    LIST_EACH (argument, arguments) TRY(check_comparable(binder, (*argument)->type));
    LIST_EACH (key, order) {
        if (find_equal(arguments, key->value) >= 0) continue;
        return bind_error(binder, key->value->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                          "in an aggregate with DISTINCT, ORDER BY expressions must appear in "
                          "argument list");
    }
    return STATUS_OK;
}

const Expression *order_aggregate(Arena *arena, const Expression *aggregate, OrderKeyList order) {
    if (!aggregate || order.count == 0) return aggregate;
    Expression call = *aggregate;
    Direction *directions;
    if (ARENA_NEW(arena, directions, order.count) != STATUS_OK) return NULL;
    for (uint32_t i = 0; i < order.count; i++) {
        directions[i] = order.items[i].direction;
        if (append_value(arena, &call.children, order.items[i].value) != STATUS_OK) return NULL;
    }
    call.aggregate.directions = directions;
    call.aggregate.order_count = order.count;
    return expression_new(arena, call);
}

static const Expression *with_distinct(Arena *arena, const Expression *aggregate) {
    if (!aggregate) return NULL;
    Expression call = *aggregate;
    call.aggregate.is_distinct = true;
    return expression_new(arena, call);
}

static const Expression *with_filter(Arena *arena, const Expression *aggregate,
                                     const Expression *filter) {
    if (!aggregate) return NULL;
    Expression call = *aggregate;
    call.aggregate.has_filter = true;
    if (append_value(arena, &call.children, filter) != STATUS_OK) return NULL;
    return expression_new(arena, call);
}

static const Expression *bind_parts(Binder *binder, const Syntax *syntax) {
    Arena *arena = binder->arena;
    const SyntaxCall *options = syntax->call;
    ExpressionList arguments;
    OrderKeyList order = {0};
    if (bind_arguments(binder, syntax, &arguments) != STATUS_OK) return NULL;
    if (bind_order_keys(binder, options->order_by, &order) != STATUS_OK) return NULL;
    if (options->is_distinct && check_distinct(binder, arguments, order) != STATUS_OK) return NULL;
    for (uint32_t i = 0; options->is_within_group && i < order.count; i++) {
        if (LIST_APPEND(arena, &arguments, order.items[i].value) != STATUS_OK) return NULL;
    }

    const Expression *aggregate = expression_call(arena, syntax->name, arguments);
    if (options->is_distinct) aggregate = with_distinct(arena, aggregate);
    aggregate = order_aggregate(arena, aggregate, order);
    if (!aggregate || !options->filter) return aggregate;
    return with_filter(arena, aggregate, bind_condition(binder, options->filter, "FILTER"));
}

// Gives the clause to restore after an aggregate's arguments.
static Clause enter_arguments(Level *level) {
    Clause outer = level->clause;
    if (outer.allowances & (ALLOW_WINDOWS | ALLOW_SETS))
        level->clause.name = "aggregate function calls";
    level->clause.allowances &= ALLOW_SUBQUERIES | ALLOW_AGGREGATES;
    return outer;
}

const Expression *bind_aggregate_call(Binder *binder, const Syntax *syntax) {
    if (check_form(binder, syntax) != STATUS_OK) return NULL;
    Clause outer = enter_arguments(binder->level);
    const Expression *aggregate = bind_parts(binder, syntax);
    binder->level->clause = outer;
    if (aggregate && binder->unsettled_count > 0) settle_parameters(binder, aggregate);
    return aggregate;
}

// The level of a call whose arguments made the references from `start` on. Those to that level
// end here: around the call, it is read as one value.
static Level *claim_references(Binder *binder, uint32_t start, const char *what) {
    if (scope_settle_references(binder, start) != STATUS_OK) return NULL;
    ReferenceList references = binder->references;
    uint32_t depth = start == references.count ? binder->level->depth : 0;
    for (uint32_t i = start; i < references.count; i++)
        depth = MAX(depth, references.items[i].depth);
    for (uint32_t i = start; i < references.count; i++) {
        Reference *reference = &references.items[i];
        if (reference->depth != depth) continue;
        if (reference->is_aggregate) {
            return bind_refuse(binder, reference->position, SQLSTATE_GROUPING_ERROR,
                               "aggregate function calls cannot be nested");
        }
        reference->depth = UINT32_MAX;
    }
    if (scope_settle_references(binder, start) != STATUS_OK) return NULL;

    Level *level = binder->level;
    while (level->depth > depth) level = level->parent;
    if (level->clause.allowances & ALLOW_AGGREGATES) return level;
    return bind_refuse(binder, 0, SQLSTATE_GROUPING_ERROR, "%s are not allowed in %s", what,
                       level->clause.name);
}

static const Expression *read_result(Binder *binder, const Level *level, Column column,
                                     Position position) {
    Reference reference = {column, level->depth, true, position};
    if (LIST_APPEND(binder->arena, &binder->references, reference) != STATUS_OK) return NULL;
    return expression_column(binder->arena, column);
}

static const Expression *add_aggregate(Binder *binder, Level *level, const Expression *aggregate,
                                       const Syntax *syntax) {
    if (!aggregate) return NULL;
    if (binder->unsettled_count > 0) settle_parameters(binder, aggregate);
    uint64_t hash = expression_hash(aggregate);
    if (expression_volatility(aggregate) != VOLATILITY_VOLATILE) {
        HASH_INDEX_EACH (search, &level->aggregate_index, hash) {
            const Assignment *earlier = &level->aggregates.items[search.item];
            if (expression_equal(earlier->expression, aggregate))
                return read_result(binder, level, earlier->column, syntax->position);
        }
    }
    if (hash_index_add(binder->arena, &level->aggregate_index, hash) != STATUS_OK) return NULL;
    Column column;
    if (assignment_add(binder->query, &level->aggregates, aggregate, syntax->name, &column) !=
        STATUS_OK)
        return NULL;
    return read_result(binder, level, column, syntax->position);
}

// A direct argument is one value for the group, so it reads the keys as an output would.
static Status make_direct(Binder *binder, Level *level, const Expression **argument) {
    if (!expression_find(*argument, EXPRESSION_COLUMN)) return STATUS_OK;
    Column column;
    TRY(assignment_add(binder->query, &level->direct_arguments, *argument, "argument", &column));
    return ALLOCATED(*argument = expression_column(binder->arena, column));
}

const Expression *bind_aggregate(Binder *binder, const Syntax *syntax) {
    uint32_t start = binder->references.count;
    const Expression *aggregate = bind_aggregate_call(binder, syntax);
    Level *level = aggregate ? claim_references(binder, start, "aggregate functions") : NULL;
    if (!level) return NULL;
    // Nothing else shares the new call's children yet.
    for (uint32_t i = 0; syntax->call->is_within_group && i < syntax->arguments.count; i++) {
        if (make_direct(binder, level, &aggregate->children.items[i]) != STATUS_OK) return NULL;
    }
    return add_aggregate(binder, level, aggregate, syntax);
}

const Expression *bind_grouping(Binder *binder, const Syntax *syntax) {
    if (syntax->arguments.count == 0 || syntax->arguments.count > 31) {
        return bind_refuse(binder, 0, SQLSTATE_TOO_MANY_ARGUMENTS,
                           "GROUPING must have from 1 to 31 arguments");
    }
    uint32_t start = binder->references.count;
    GroupingCall call = {query_new_column(binder->query, type_of(TYPE_INTEGER), "grouping")};
    if (bind_scalars(binder, syntax->arguments, &call.arguments) != STATUS_OK) return NULL;
    Level *level = claim_references(binder, start, "grouping operations");
    if (!level) return NULL;
    LIST_EACH (earlier, level->groupings) {
        if (lists_are_equal(earlier->arguments, call.arguments))
            return read_result(binder, level, earlier->column, syntax->position);
    }
    if (LIST_APPEND(binder->arena, &level->groupings, call) != STATUS_OK) return NULL;
    return read_result(binder, level, call.column, syntax->position);
}

// Whether a row sorts before the hypothetical one, or with `or_equal`, no later.
static const Expression *test_precedes(Binder *binder, OrderKeyList order, ExpressionList values,
                                       bool or_equal) {
    Arena *arena = binder->arena;
    ExpressionList branches = {0};
    for (uint32_t i = 0; i < order.count; i++) {
        const Expression *key = order.items[i].value, *value = values.items[i];
        Direction direction = order.items[i].direction;
        const Expression *differs = expression_compare(arena, COMPARE_DISTINCT, key, value);
        if (append_value(arena, &branches, differs) != STATUS_OK) return NULL;
        const Expression *by_value = expression_compare(
            arena, direction.is_descending ? COMPARE_GREATER : COMPARE_LESS, key, value);
        const Expression *by_null = expression_is_null(arena, key);
        if (!direction.nulls_first) by_null = expression_not(arena, by_null);
        if (append_value(arena, &branches,
                         expression_coalesce(arena, EXPRESSIONS(by_value, by_null))) != STATUS_OK)
            return NULL;
    }
    if (append_value(arena, &branches, expression_boolean(arena, or_equal)) != STATUS_OK)
        return NULL;
    return expression_case(arena, branches);
}

// dense_rank counts the distinct rows of keys; the others count all rows.
static const Expression *count_call(Binder *binder, const Syntax *syntax, OrderKeyList order) {
    Arena *arena = binder->arena;
    if (!name_equal(syntax->name, "dense_rank"))
        return expression_call(arena, "count", (ExpressionList){0});
    OutputList keys = {0};
    LIST_EACH (key, order) {
        if (LIST_APPEND(arena, &keys, (Output){.value = key->value}) != STATUS_OK) return NULL;
    }
    const Expression *row = row_value_new(binder, expression_boolean(arena, true), keys, true);
    if (!row) return NULL;
    return with_distinct(arena,
                         expression_call(arena, "count", EXPRESSIONS(row_value_text(binder, row))));
}

static const Expression *plus(Arena *arena, const Expression *count, int32_t more) {
    return expression_call(arena, "+", EXPRESSIONS(count, integer_constant(arena, more)));
}

const Expression *bind_hypothetical_rank(Binder *binder, const Syntax *syntax) {
    Arena *arena = binder->arena;
    bool is_cumulative = name_equal(syntax->name, "cume_dist");
    bool is_fraction = is_cumulative || name_equal(syntax->name, "percent_rank");
    uint32_t start = binder->references.count;
    ExpressionList values;
    OrderKeyList order = {0};
    Clause outer = enter_arguments(binder->level);
    const Expression *filter = syntax->call->filter
                                   ? bind_condition(binder, syntax->call->filter, "FILTER")
                                   : expression_boolean(arena, true);
    if (!filter || bind_scalars(binder, syntax->arguments, &values) != STATUS_OK) return NULL;
    if (bind_order_keys(binder, syntax->call->order_by, &order) != STATUS_OK) return NULL;
    binder->level->clause = outer;
    if ((!is_fraction && !strstr(syntax->name, "rank")) || values.count != order.count) {
        return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_FUNCTION,
                           "function %s does not exist for these arguments and ordering columns",
                           syntax->name);
    }
    Level *level = claim_references(binder, start, "aggregate functions");
    if (!level) return NULL;
    LIST_EACH (value, values) {
        if (make_direct(binder, level, value) != STATUS_OK) return NULL;
    }

    const Expression *count = count_call(binder, syntax, order);
    const Expression *precedes = test_precedes(binder, order, values, is_cumulative);
    const Expression *before = add_aggregate(
        binder, level,
        with_filter(arena, count, expression_and(arena, EXPRESSIONS(filter, precedes))), syntax);
    if (!is_fraction) return plus(arena, before, 1);
    const Expression *all = add_aggregate(binder, level, with_filter(arena, count, filter), syntax);
    const Expression *whole =
        is_cumulative
            ? plus(arena, all, 1)
            : expression_call(arena, "greatest", EXPRESSIONS(all, expression_bigint(arena, 1)));
    const Expression *part =
        coerce(binder, plus(arena, before, is_cumulative), type_of(TYPE_DOUBLE), CAST_IMPLICIT);
    return expression_call(arena, "/", EXPRESSIONS(part, whole));
}
