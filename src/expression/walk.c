// The walker and the rewriter, and the questions that they answer.
#include "data/numeric.h"
#include "expression/node.h"

bool expression_walk(const Expression *root, ExpressionVisitor *visit, void *state) {
    WalkStep step = visit(root, state);
    if (step != WALK_CONTINUE) return step == WALK_STOP;
    for (uint32_t i = 0; i < root->children.count; i++) {
        if (expression_walk(root->children.items[i], visit, state)) return true;
    }
    return false;
}

static Status rewrite_below(Arena *arena, const Expression **parent, ExpressionRewriter *rewrite,
                            void *state, bool is_deep) {
    const Expression *original = *parent;
    if (original->children.count > 0) TRY(context_check_stack(arena->context));
    for (uint32_t i = 0; i < original->children.count; i++) {
        const Expression *child = original->children.items[i];
        if (is_deep) TRY(rewrite_below(arena, &child, rewrite, state, true));
        TRY(rewrite(arena, &child, state));
        if (child == original->children.items[i]) continue;
        if (*parent == original) TRY(ALLOCATED(*parent = expression_new(arena, *original)));
        (*parent)->children.items[i] = child;
    }
    return STATUS_OK;
}

Status expression_rewrite_children(Arena *arena, const Expression **parent,
                                   ExpressionRewriter *rewrite, void *state) {
    return rewrite_below(arena, parent, rewrite, state, false);
}

Status expression_rewrite(Arena *arena, const Expression **root, ExpressionRewriter *rewrite,
                          void *state) {
    TRY(rewrite_below(arena, root, rewrite, state, true));
    return rewrite(arena, root, state);
}

static Status substitute_column(Arena *arena, const Expression **expression, void *state) {
    if ((*expression)->kind != EXPRESSION_COLUMN) return STATUS_OK;
    LIST_EACH (assignment, *(const AssignmentList *)state) {
        if (assignment->column.id != (*expression)->column.id) continue;
        *expression = assignment->expression;
        break;
    }
    return STATUS_OK;
}

Status expression_substitute(Arena *arena, const Expression **root, AssignmentList assignments) {
    return expression_rewrite(arena, root, substitute_column, &assignments);
}

typedef struct {
    ExpressionKind kind;
    const Expression *found;
} Search;

static WalkStep find_kind(const Expression *expression, void *state) {
    Search *search = state;
    if (expression->kind != search->kind) return WALK_CONTINUE;
    search->found = expression;
    return WALK_STOP;
}

const Expression *expression_find(const Expression *root, ExpressionKind kind) {
    Search search = {kind};
    expression_walk(root, find_kind, &search);
    return search.found;
}

typedef struct {
    Arena *arena;
    ColumnCollector *columns;
} Collection;

static WalkStep collect_column(const Expression *expression, void *state) {
    Collection *collection = state;
    bool has_failed = expression->kind == EXPRESSION_COLUMN &&
                      column_collector_add(collection->arena, collection->columns,
                                           expression->column.id) != STATUS_OK;
    return has_failed ? WALK_STOP : WALK_CONTINUE;
}

Status expression_collect_columns(Arena *arena, const Expression *root, ColumnCollector *columns) {
    return expression_walk(root, collect_column, &(Collection){arena, columns}) ? STATUS_FAILED
                                                                                : STATUS_OK;
}

Status expression_add_columns(Arena *arena, const Expression *root, ColumnSet *columns) {
    if (root->kind == EXPRESSION_COLUMN) return column_set_add(arena, columns, root->column.id);
    ColumnCollector read = {0};
    TRY(expression_collect_columns(arena, root, &read));
    return column_set_unite(arena, columns, column_collector_finish(&read));
}

Status expression_add_conjuncts(Arena *arena, const Expression *root, ExpressionList *conjuncts) {
    if (root->kind != EXPRESSION_AND) return LIST_APPEND(arena, conjuncts, root);
    LIST_EACH (child, root->children) TRY(expression_add_conjuncts(arena, *child, conjuncts));
    return STATUS_OK;
}

static bool scope_equal(MatchScope a, MatchScope b) {
    return a.variable == b.variable && a.is_final == b.is_final;
}

static bool aggregate_equal(const Expression *a, const Expression *b) {
    uint32_t order_count = a->aggregate.order_count;
    return a->aggregate.argument_count == b->aggregate.argument_count &&
           order_count == b->aggregate.order_count &&
           a->aggregate.is_distinct == b->aggregate.is_distinct &&
           a->aggregate.has_filter == b->aggregate.has_filter &&
           scope_equal(a->aggregate.scope, b->aggregate.scope) &&
           (order_count == 0 || memcmp(a->aggregate.directions, b->aggregate.directions,
                                       order_count * sizeof(Direction)) == 0);
}

static bool has_function(const Expression *expression) {
    return expression->kind == EXPRESSION_CALL || expression->kind == EXPRESSION_AGGREGATE ||
           expression->kind == EXPRESSION_WINDOW;
}

bool expression_node_equal(const Expression *a, const Expression *b) {
    if (a->kind != b->kind || a->children.count != b->children.count) return false;
    if (a->kind == EXPRESSION_COLUMN) return a->column.id == b->column.id;
    if (!type_equal(a->type, b->type) || (has_function(a) && a->function != b->function))
        return false;
    switch (a->kind) {
    case EXPRESSION_CONSTANT: return value_same(a->type, &a->constant, &b->constant);
    case EXPRESSION_PARAMETER: return a->parameter == b->parameter;
    // The context matters only to text that is too long.
    case EXPRESSION_CAST: return a->cast == b->cast || a->type.length == 0;
    case EXPRESSION_COMPARE: return a->comparison == b->comparison;
    case EXPRESSION_AGGREGATE: return aggregate_equal(a, b);
    case EXPRESSION_WINDOW: return a->window.ignores_nulls == b->window.ignores_nulls;
    case EXPRESSION_NAVIGATION:
        return scope_equal(a->navigation.scope, b->navigation.scope) &&
               a->navigation.is_from_first == b->navigation.is_from_first &&
               a->navigation.is_forward == b->navigation.is_forward;
    default: return true;
    }
}

bool expression_equal(const Expression *a, const Expression *b) {
    if (a == b) return true;
    if (!expression_node_equal(a, b)) return false;
    for (uint32_t i = 0; i < a->children.count; i++) {
        if (!expression_equal(a->children.items[i], b->children.items[i])) return false;
    }
    return true;
}

uint64_t expression_node_hash(const Expression *expression) {
    uint64_t detail = 0;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        if (!expression->constant.is_null)
            detail = data_hash(expression->type, &expression->constant);
        break;
    case EXPRESSION_COLUMN: detail = expression->column.id; break;
    case EXPRESSION_PARAMETER: detail = expression->parameter; break;
    case EXPRESSION_COMPARE: detail = expression->comparison; break;
    default:
        if (has_function(expression))
            detail = hash_bytes(expression->function->name, strlen(expression->function->name));
        break;
    }
    return hash_integer(detail * 32 + expression->kind);
}

uint64_t expression_hash(const Expression *expression) {
    uint64_t hash = expression_node_hash(expression);
    LIST_EACH (child, expression->children) hash = hash_combine(hash, expression_hash(*child));
    return expression->children.count > 0 ? hash_integer(hash) : hash;
}

Volatility expression_node_volatility(const Expression *expression) {
    if (expression->kind == EXPRESSION_CAST)
        return cast_volatility(expression->children.items[0]->type, expression->type);
    if (!has_function(expression)) return VOLATILITY_IMMUTABLE;
    for (uint32_t i = 0; expression->function->prints_arguments && i < expression->children.count;
         i++) {
        if (cast_volatility(expression->children.items[i]->type, type_of(TYPE_TEXT)) !=
            VOLATILITY_IMMUTABLE)
            return VOLATILITY_STABLE;
    }
    return expression->function->volatility;
}

static WalkStep raise_volatility(const Expression *expression, void *state) {
    Volatility *highest = state, own = expression_node_volatility(expression);
    *highest = MAX(*highest, own);
    return *highest == VOLATILITY_VOLATILE ? WALK_STOP : WALK_CONTINUE;
}

Volatility expression_volatility(const Expression *root) {
    Volatility highest = VOLATILITY_IMMUTABLE;
    expression_walk(root, raise_volatility, &highest);
    return highest;
}

// Failures that the function's own flag cannot rule out, but this call's types or constants do.
static bool call_is_safe(const Expression *call) {
    const char *name = call->function->name;
    if (call->kind != EXPRESSION_CALL || call->children.count != 2) return false;
    const Expression *last = call->children.items[1];
    if (call->type.kind == TYPE_NUMERIC && name[1] == '\0' && strchr("+-*", name[0]))
        return call->type.precision < NUMERIC_MAX_DIGITS;
    if (last->kind != EXPRESSION_CONSTANT || last->constant.is_null) return false;
    if (type_is_integer(call->type) && (name_equal(name, "/") || name_equal(name, "%")))
        return numeric_load(last->type, &last->constant) > 0;
    if (!strstr(name, "~~")) return false;
    Text pattern = string_text(&last->constant.string);
    return pattern.size == 0 || pattern.data[pattern.size - 1] != '\\';
}

bool expression_node_can_fail(const Expression *expression) {
    if (expression->kind == EXPRESSION_CAST)
        return !cast_is_infallible(expression->children.items[0]->type, expression->type,
                                   expression->cast);
    return has_function(expression) && !expression->function->is_infallible &&
           !call_is_safe(expression);
}

static WalkStep find_fallible(const Expression *expression, void *state) {
    return expression_node_can_fail(expression) ? WALK_STOP : WALK_CONTINUE;
}

bool expression_can_fail(const Expression *root) {
    return expression_walk(root, find_fallible, NULL);
}

static WalkStep find_upward_call(const Expression *expression, void *state) {
    bool calls_up = has_function(expression) && expression->function->needs_one_thread;
    if (expression->kind == EXPRESSION_CAST) {
        Type from = expression->children.items[0]->type, to = expression->type;
        calls_up =
            from.kind != to.kind && (type_alias(from) > ALIAS_OID || type_alias(to) > ALIAS_OID);
    }
    return calls_up ? WALK_STOP : WALK_CONTINUE;
}

bool expression_needs_one_thread(const Expression *root) {
    return expression_walk(root, find_upward_call, NULL);
}
