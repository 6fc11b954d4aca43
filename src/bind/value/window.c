#include "bind/value/window.h"

#include "bind/pattern/pattern.h"
#include "bind/value/value.h"

static const WindowDefinition *find_window(const Level *level, const char *name) {
    LIST_EACH (window, level->named_windows) {
        if (name_equal((*window)->syntax->name, name)) return *window;
    }
    return NULL;
}

static bool is_temporal(Type type) { return type.kind >= TYPE_DATE && type.kind <= TYPE_INTERVAL; }

static const Expression *bind_range_offset(Binder *binder, const Syntax *syntax,
                                           OrderKeyList order) {
    if (order.count != 1) {
        return bind_refuse(binder, syntax->position, SQLSTATE_WINDOWING_ERROR,
                           "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY "
                           "column");
    }
    const Expression *offset = bind_scalar(binder, syntax);
    if (!offset) return NULL;
    Type key = order.items[0].value->type, given = offset->type;
    bool is_unknown = given.kind == TYPE_UNKNOWN;
    if (is_temporal(key) && (is_unknown || given.kind == TYPE_INTERVAL))
        return coerce(binder, offset, type_of(TYPE_INTERVAL), CAST_IMPLICIT);
    if (type_is_floating(key) && (is_unknown || type_is_number(given)))
        return coerce(binder, offset, type_of(TYPE_DOUBLE), CAST_IMPLICIT);
    if (type_is_integer(key) && (is_unknown || type_is_integer(given)))
        return is_unknown ? coerce(binder, offset, type_of(TYPE_BIGINT), CAST_IMPLICIT) : offset;
    if (key.kind == TYPE_NUMERIC && (is_unknown || type_is_number(given)) &&
        !type_is_floating(given))
        return is_unknown ? bind_cast_value(binder, offset, type_bare_numeric()) : offset;
    return bind_refuse(binder, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s "
                       "and offset type %s",
                       type_name(key).text, type_name(given).text);
}

static Status bind_bound(Binder *binder, const SyntaxBound *syntax, const WindowDefinition *window,
                         FrameBound *bound) {
    static const BoundKind kinds[] = {
        [SYNTAX_BOUND_UNBOUNDED_PRECEDING] = BOUND_UNBOUNDED_PRECEDING,
        [SYNTAX_BOUND_PRECEDING] = BOUND_PRECEDING,
        [SYNTAX_BOUND_CURRENT_ROW] = BOUND_CURRENT_ROW,
        [SYNTAX_BOUND_FOLLOWING] = BOUND_FOLLOWING,
        [SYNTAX_BOUND_UNBOUNDED_FOLLOWING] = BOUND_UNBOUNDED_FOLLOWING,
    };
    bound->kind = kinds[syntax->kind];
    if (!syntax->offset) return STATUS_OK;
    FrameUnit unit = window->frame.unit;
    const char *construct = unit == FRAME_RANGE ? "RANGE" : unit == FRAME_ROWS ? "ROWS" : "GROUPS";
    uint32_t start = binder->references.count;
    bound->offset = unit == FRAME_RANGE ? bind_range_offset(binder, syntax->offset, window->order)
                                        : bind_count(binder, syntax->offset, construct);
    TRY(ALLOCATED(bound->offset));
    return check_fixed(binder, start, construct);
}

static Status bind_frame(Binder *binder, const SyntaxFrame *syntax, WindowDefinition *window) {
    static const FrameExclusion exclusions[] = {
        [SYNTAX_EXCLUDE_NO_OTHERS] = EXCLUDE_NOTHING,
        [SYNTAX_EXCLUDE_CURRENT_ROW] = EXCLUDE_CURRENT_ROW,
        [SYNTAX_EXCLUDE_GROUP] = EXCLUDE_GROUP,
        [SYNTAX_EXCLUDE_TIES] = EXCLUDE_TIES,
    };
    Frame *frame = &window->frame;
    frame->unit = syntax->unit == SYNTAX_FRAME_ROWS     ? FRAME_ROWS
                  : syntax->unit == SYNTAX_FRAME_GROUPS ? FRAME_GROUPS
                                                        : FRAME_RANGE;
    frame->exclusion = exclusions[syntax->exclusion];
    if (frame->unit == FRAME_GROUPS && window->order.count == 0) {
        return bind_error(binder, syntax->position, SQLSTATE_WINDOWING_ERROR,
                          "GROUPS mode requires an ORDER BY clause");
    }
    binder->level->clause =
        (Clause){"window frame offsets", window->syntax->match ? 0 : ALLOW_SUBQUERIES};
    TRY(bind_bound(binder, &syntax->start, window, &frame->start));
    return bind_bound(binder, &syntax->end, window, &frame->end);
}

static Status inherit_keys(Binder *binder, const WindowDefinition *base, WindowDefinition *window) {
    const SyntaxWindow *syntax = window->syntax;
    const char *overridden = syntax->partition_by.count                    ? "PARTITION BY"
                             : syntax->order_by.count && base->order.count ? "ORDER BY"
                                                                           : NULL;
    if (overridden) {
        return bind_error(binder, syntax->position, SQLSTATE_WINDOWING_ERROR,
                          "cannot override %s clause of window \"%s\"", overridden, syntax->base);
    }
    if (base->syntax->frame.unit != SYNTAX_FRAME_DEFAULT) {
        bind_error(binder, syntax->position, SQLSTATE_WINDOWING_ERROR,
                   "cannot copy window \"%s\" because it has a frame clause", syntax->base);
        return error_hint(binder->error, "Omit the parentheses in this OVER clause.");
    }
    window->partition = base->partition;
    window->order = base->order;
    return STATUS_OK;
}

static Status bind_definition(Binder *binder, const SyntaxWindow *syntax,
                              const WindowDefinition **bound) {
    Level *level = binder->level;
    const WindowDefinition *base = syntax->base ? find_window(level, syntax->base) : NULL;
    if (syntax->base && !base) {
        return bind_error(binder, syntax->position, SQLSTATE_UNDEFINED_OBJECT,
                          "window \"%s\" does not exist", syntax->base);
    }
    *bound = base;
    if (base && syntax->is_reference) return STATUS_OK;

    WindowDefinition *window;
    TRY(ARENA_NEW(binder->arena, window, 1));
    window->syntax = syntax;
    if (base) TRY(inherit_keys(binder, base, window));
    Clause outer = level->clause;
    level->clause =
        (Clause){"window definitions", ALLOW_SUBQUERIES | ALLOW_AGGREGATES | ALLOW_SETS};
    LIST_EACH (key, syntax->partition_by)
        TRY(add_key_values(binder, bind_value(binder, *key), &window->partition));
    TRY(bind_order_keys(binder, syntax->order_by, &window->order));
    TRY(bind_frame(binder, &syntax->frame, window));
    if (syntax->match) TRY(bind_window_pattern(binder, window));
    level->clause = outer;
    *bound = window;
    return STATUS_OK;
}

static bool orders_are_equal(OrderKeyList a, OrderKeyList b) {
    if (a.count != b.count) return false;
    for (uint32_t i = 0; i < a.count; i++) {
        if (!expression_equal(a.items[i].value, b.items[i].value) ||
            memcmp(&a.items[i].direction, &b.items[i].direction, sizeof(Direction)) != 0)
            return false;
    }
    return true;
}

static Status find_group(Binder *binder, const WindowDefinition *window, WindowGroup **found) {
    Level *level = binder->level;
    LIST_EACH (group, level->windows) {
        *found = group;
        if (group->pattern == window->pattern && orders_are_equal(group->order, window->order) &&
            lists_are_equal(group->partition, window->partition))
            return STATUS_OK;
    }
    WindowGroup group = {window->partition, window->order, window->pattern, window->frame};
    TRY(LIST_UNSHARE(binder->arena, &group.partition));
    TRY(LIST_UNSHARE(binder->arena, &group.order));
    TRY(LIST_APPEND(binder->arena, &level->windows, group));
    *found = &level->windows.items[level->windows.count - 1];
    return STATUS_OK;
}

// A window that no call uses gets a group all the same, so that grouping checks it.
Status bind_window_clause(Binder *binder, SyntaxWindowList windows) {
    LIST_EACH (syntax, windows) {
        if (find_window(binder->level, syntax->name)) {
            return bind_error(binder, syntax->position, SQLSTATE_WINDOWING_ERROR,
                              "window \"%s\" is already defined", syntax->name);
        }
        const WindowDefinition *window;
        WindowGroup *group;
        TRY(bind_definition(binder, syntax, &window));
        TRY(LIST_APPEND(binder->arena, &binder->level->named_windows, window));
        TRY(find_group(binder, window, &group));
    }
    return STATUS_OK;
}

Status bind_over(Binder *binder, const Syntax *call, const WindowDefinition **window,
                 WindowGroup **group) {
    const Clause *clause = &binder->level->clause;
    if (!(clause->allowances & ALLOW_WINDOWS)) {
        bool is_in_aggregate = name_equal(clause->name, "aggregate function calls");
        return bind_error(binder, call->position,
                          is_in_aggregate ? SQLSTATE_GROUPING_ERROR : SQLSTATE_WINDOWING_ERROR,
                          "window functions are not allowed in %s", clause->name);
    }
    TRY(bind_definition(binder, call->call->over, window));
    return find_group(binder, *window, group);
}

static Status check_form(Binder *binder, const Syntax *syntax, FunctionKind kind) {
    const SyntaxCall *call = syntax->call;
    const char *missing = call->is_within_group                     ? "WITHIN GROUP"
                          : call->is_distinct                       ? "DISTINCT"
                          : call->order_by.count                    ? "aggregate ORDER BY"
                          : call->filter && kind == FUNCTION_WINDOW ? "FILTER"
                                                                    : NULL;
    if (!missing) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                      "%s is not implemented for window function %s", missing, syntax->name);
}

static const Expression *bind_function(Binder *binder, const Syntax *syntax, FunctionKind kind) {
    if (check_form(binder, syntax, kind) != STATUS_OK) return NULL;
    if (kind == FUNCTION_AGGREGATE) return bind_aggregate_call(binder, syntax);
    ExpressionList arguments;
    if (bind_arguments(binder, syntax, &arguments) != STATUS_OK) return NULL;
    const Expression *function = expression_call(binder->arena, syntax->name, arguments);
    if (function && binder->unsettled_count > 0) settle_parameters(binder, function);
    if (!function || !syntax->call->ignores_nulls) return function;
    if (function->function->window < WINDOW_LAG) {
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "function %s does not allow IGNORE NULLS", syntax->name);
    }
    Expression ignoring = *function;
    ignoring.window.ignores_nulls = true;
    return expression_new(binder->arena, ignoring);
}

static bool bounds_are_equal(const FrameBound *a, const FrameBound *b) {
    return a->kind == b->kind && (!a->offset || expression_equal(a->offset, b->offset));
}

static bool calls_are_equal(const WindowCall *a, const WindowCall *b) {
    return a->frame.unit == b->frame.unit && a->frame.exclusion == b->frame.exclusion &&
           bounds_are_equal(&a->frame.start, &b->frame.start) &&
           bounds_are_equal(&a->frame.end, &b->frame.end) && expression_equal(a->call, b->call) &&
           expression_volatility(a->call) != VOLATILITY_VOLATILE;
}

static uint64_t hash_call(const WindowCall *call) {
    uint64_t hash = expression_hash(call->call);
    const Expression *offsets[] = {call->frame.start.offset, call->frame.end.offset};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        hash = hash_combine(hash, offsets[i] ? expression_hash(offsets[i]) : 0);
    return hash;
}

const Expression *bind_window_call(Binder *binder, const Syntax *syntax, FunctionKind kind) {
    const WindowDefinition *window;
    WindowGroup *group;
    if (bind_over(binder, syntax, &window, &group) != STATUS_OK) return NULL;
    Clause *clause = &binder->level->clause, outer = *clause;
    *clause = (Clause){"window function calls", ALLOW_SUBQUERIES | ALLOW_AGGREGATES};
    WindowCall call = {.call = bind_function(binder, syntax, kind), .frame = window->frame};
    *clause = outer;
    if (!call.call) return NULL;
    // A function that ignores the frame ignores the pattern too.
    if (window->pattern && kind == FUNCTION_WINDOW &&
        call.call->function->window < WINDOW_FIRST_VALUE) {
        WindowDefinition plain = *window;
        plain.pattern = NULL;
        if (find_group(binder, &plain, &group) != STATUS_OK) return NULL;
    }
    HASH_INDEX_EACH (search, &group->call_index, hash_call(&call)) {
        const WindowCall *earlier = &group->calls.items[search.item];
        if (calls_are_equal(earlier, &call))
            return expression_column(binder->arena, earlier->column);
    }
    call.column = query_new_column(binder->query, call.call->type, syntax->name);
    if (LIST_APPEND(binder->arena, &group->calls, call) != STATUS_OK ||
        hash_index_add(binder->arena, &group->call_index, hash_call(&call)) != STATUS_OK)
        return NULL;
    return expression_column(binder->arena, call.column);
}

static WalkStep stop_at_window_result(const Expression *value, void *state) {
    const WindowGroup *group = state;
    if (value->kind != EXPRESSION_COLUMN) return WALK_CONTINUE;
    LIST_EACH (call, group->calls) {
        if (call->column.id == value->column.id) return WALK_STOP;
    }
    for (uint32_t i = 0; group->pattern && i < group->pattern->measures.count; i++) {
        if (group->pattern->measures.items[i].column.id == value->column.id) return WALK_STOP;
    }
    return WALK_CONTINUE;
}

bool reads_window_result(const Level *level, const Expression *value) {
    LIST_EACH (group, level->windows) {
        if (expression_walk(value, stop_at_window_result, group)) return true;
    }
    return false;
}

Status window_group_rewrite(Arena *arena, WindowGroup *group, ExpressionRewriter *rewrite,
                            void *state) {
    LIST_EACH (key, group->partition) TRY(rewrite(arena, key, state));
    LIST_EACH (key, group->order) TRY(rewrite(arena, &key->value, state));
    LIST_EACH (call, group->calls) TRY(rewrite(arena, &call->call, state));
    if (!group->pattern) return STATUS_OK;
    LIST_EACH (definition, group->pattern->definitions) TRY(rewrite(arena, definition, state));
    LIST_EACH (measure, group->pattern->measures) TRY(rewrite(arena, &measure->expression, state));
    return STATUS_OK;
}

// A type in which a key can be moved by the offset without overflowing or wrapping around.
static Type edge_type(Type key, Type offset) {
    if (type_is_floating(key)) return type_of(TYPE_DOUBLE);
    if (key.kind == TYPE_TIME) return type_of(TYPE_INTERVAL);
    if (!type_is_integer(key)) return key;
    return key.kind == TYPE_BIGINT || offset.kind == TYPE_BIGINT ? type_numeric(19, 0)
                                                                 : type_of(TYPE_BIGINT);
}

static Status bind_edge(Binder *binder, SortKey order, FrameBound *bound) {
    if (!bound->offset) return STATUS_OK;
    Arena *arena = binder->arena;
    const Expression *key = expression_column(arena, order.column);
    const Expression *wide =
        coerce(binder, key, edge_type(order.column.type, bound->offset->type), CAST_EXPLICIT);
    bool subtracts = (bound->kind == BOUND_PRECEDING) != order.direction.is_descending;
    const Expression *edge =
        expression_call(arena, subtracts ? "-" : "+", EXPRESSIONS(wide, bound->offset));
    TRY(ALLOCATED(edge));
    if (type_is_floating(edge->type)) {
        // An infinite offset reaches every value, even from the opposite infinity.
        Value infinity = {.float64 = __builtin_inf()};
        const Expression *is_infinite = expression_compare(
            arena, COMPARE_EQUAL, bound->offset, expression_constant(arena, edge->type, infinity));
        const Expression *is_number = expression_compare(
            arena, COMPARE_LESS_EQUAL, wide, expression_constant(arena, edge->type, infinity));
        if (subtracts) infinity.float64 = -infinity.float64;
        edge = expression_case(
            arena, EXPRESSIONS(expression_and(arena, EXPRESSIONS(is_infinite, is_number)),
                               expression_constant(arena, edge->type, infinity), edge));
        TRY(ALLOCATED(edge));
    }
    bound->edge = edge;
    return ALLOCATED(bound->key = coerce(binder, wide, edge->type, CAST_EXPLICIT));
}

Status bind_frame_edges(Binder *binder, Frame *frame, SortKeyList order) {
    if (frame->unit != FRAME_RANGE || order.count == 0) return STATUS_OK;
    TRY(bind_edge(binder, order.items[0], &frame->start));
    return bind_edge(binder, order.items[0], &frame->end);
}
