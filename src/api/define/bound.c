// A partition's bound: its values, the condition that they stand for, and its siblings' claims.
#include "api/define/define.h"
#include "expression/evaluate.h"

static int8_t infinity_of(const Syntax *syntax) {
    if (syntax->kind != SYNTAX_COLUMN || syntax->names.count != 1) return 0;
    const char *name = syntax->names.items[0];
    return (int8_t)(name_equal(name, "maxvalue") - name_equal(name, "minvalue"));
}

static Status bind_value(Definer *definer, const Syntax *syntax, Type type, BoundValue *bound) {
    StandaloneRequest request = {"partition bound expressions", NULL, type};
    const Expression *expression;
    Value value;
    TRY(definer_bind(definer, &request, syntax, &expression));
    TRY(expression_evaluate_once(definer->arena, expression, NULL, &value));
    return ALLOCATED(bound->value = expression_constant(definer->arena, type, value));
}

static int compare_values(const BoundValue *a, const BoundValue *b) {
    if (a->infinity || b->infinity) return a->infinity - b->infinity;
    return value_compare(a->value->type, &a->value->constant, &b->value->constant, (Direction){0});
}

static const Expression *is_not_null(Arena *arena, const Expression *operand) {
    return expression_not(arena, expression_is_null(arena, operand));
}

static Status add_condition(Arena *arena, ExpressionList *conditions, const Expression *condition) {
    TRY(ALLOCATED(condition));
    return LIST_APPEND(arena, conditions, condition);
}

// ---- Ranges ----

static Status bind_range_end(Definer *definer, ExpressionList keys, SyntaxList syntax,
                             const char *clause, BoundValueList *values) {
    if (syntax.count != keys.count)
        return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                         "%s must specify exactly one value per partitioning column", clause);
    TRY(LIST_NEW(definer->arena, values, keys.count));
    for (uint32_t i = 0; i < keys.count; i++) {
        BoundValue *value = &values->items[i];
        Position position = syntax.items[i]->position;
        value->infinity = infinity_of(syntax.items[i]);
        if (i > 0 && value[-1].infinity && value->infinity != value[-1].infinity)
            return error_at(definer->error, position, SQLSTATE_DATATYPE_MISMATCH,
                            "every bound following MINVALUE or MAXVALUE must be the same");
        if (value->infinity) continue;
        TRY(bind_value(definer, syntax.items[i], keys.items[i]->type, value));
        if (value->value->constant.is_null)
            return error_at(definer->error, position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                            "cannot specify NULL in range bound");
    }
    return STATUS_OK;
}

static int compare_ends(BoundValueList a, BoundValueList b) {
    for (uint32_t i = 0; i < a.count; i++) {
        int order = compare_values(&a.items[i], &b.items[i]);
        if (order != 0) return order;
    }
    return 0;
}

// That the keys from `first` on lie on the inner side of one end. The value there is finite.
static const Expression *within_end(Arena *arena, ExpressionList keys, BoundValueList end,
                                    uint32_t first, bool is_lower) {
    const Expression *key = keys.items[first], *value = end.items[first].value;
    Comparison strict = is_lower ? COMPARE_GREATER : COMPARE_LESS;
    Comparison loose = is_lower ? COMPARE_GREATER_EQUAL : COMPARE_LESS_EQUAL;
    bool is_last = first + 1 == keys.count;
    if (is_last || end.items[first + 1].infinity) {
        bool includes_value = is_last ? is_lower : (end.items[first + 1].infinity < 0) == is_lower;
        return expression_compare(arena, includes_value ? loose : strict, key, value);
    }
    // This form shows the range of the first key in a conjunct of its own.
    const Expression *beyond =
        expression_or(arena, EXPRESSIONS(expression_compare(arena, strict, key, value),
                                         within_end(arena, keys, end, first + 1, is_lower)));
    return expression_and(arena, EXPRESSIONS(expression_compare(arena, loose, key, value), beyond));
}

static Status range_condition(Arena *arena, ExpressionList keys, PartitionBound *bound) {
    const BoundValue *lower = bound->lower.items, *upper = bound->upper.items;
    ExpressionList conditions = {0};
    LIST_EACH (key, keys) TRY(add_condition(arena, &conditions, is_not_null(arena, *key)));
    uint32_t first = 0;
    for (; compare_values(&lower[first], &upper[first]) == 0; first++)
        TRY(add_condition(
            arena, &conditions,
            expression_compare(arena, COMPARE_EQUAL, keys.items[first], lower[first].value)));
    if (!lower[first].infinity)
        TRY(add_condition(arena, &conditions, within_end(arena, keys, bound->lower, first, true)));
    if (!upper[first].infinity)
        TRY(add_condition(arena, &conditions, within_end(arena, keys, bound->upper, first, false)));
    return ALLOCATED(bound->condition = expression_and(arena, conditions));
}

static Status bind_range(Definer *definer, ExpressionList keys, const char *name,
                         const SyntaxPartitionBound *syntax, PartitionBound *bound) {
    TRY(bind_range_end(definer, keys, syntax->from, "FROM", &bound->lower));
    TRY(bind_range_end(definer, keys, syntax->to, "TO", &bound->upper));
    if (compare_ends(bound->lower, bound->upper) < 0)
        return range_condition(definer->arena, keys, bound);
    return error_at(definer->error, syntax->position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                    "empty range bound specified for partition \"%s\"", name);
}

// ---- Lists and hashes ----

static Status bind_list(Definer *definer, const Expression *key, SyntaxList syntax,
                        PartitionBound *bound) {
    Arena *arena = definer->arena;
    ExpressionList operands = {0};
    TRY(LIST_APPEND(arena, &operands, key));
    TRY(LIST_NEW(arena, &bound->lower, syntax.count));
    for (uint32_t i = 0; i < syntax.count; i++) {
        TRY(bind_value(definer, syntax.items[i], key->type, &bound->lower.items[i]));
        const Expression *value = bound->lower.items[i].value;
        if (!value->constant.is_null) TRY(LIST_APPEND(arena, &operands, value));
    }
    if (operands.count == 1) return ALLOCATED(bound->condition = expression_is_null(arena, key));
    const Expression *is_listed =
        operands.count == 2 ? expression_compare(arena, COMPARE_EQUAL, key, operands.items[1])
                            : expression_in(arena, operands);
    bool has_null = operands.count <= syntax.count;
    bound->condition =
        has_null ? expression_or(arena, EXPRESSIONS(expression_is_null(arena, key), is_listed))
                 : expression_and(arena, EXPRESSIONS(is_not_null(arena, key), is_listed));
    return ALLOCATED(bound->condition);
}

static bool lists_overlap(BoundValueList a, BoundValueList b) {
    LIST_EACH (left, a) {
        LIST_EACH (right, b) {
            if (compare_values(left, right) == 0) return true;
        }
    }
    return false;
}

static Status bind_hash(Definer *definer, ExpressionList keys, const SyntaxPartitionBound *syntax,
                        PartitionBound *bound) {
    if (syntax->modulus <= 0 || syntax->modulus > INT32_MAX)
        return error_at(definer->error, syntax->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "modulus for hash partition must be an integer value greater than zero");
    if (syntax->remainder < 0 || syntax->remainder >= syntax->modulus)
        return error_at(definer->error, syntax->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "remainder for hash partition must be less than modulus");
    Arena *arena = definer->arena;
    bound->modulus = (uint32_t)syntax->modulus;
    bound->remainder = (uint32_t)syntax->remainder;
    const Expression *hash = expression_call(arena, "partition_hash", keys);
    const Expression *remainder =
        expression_call(arena, "%", EXPRESSIONS(hash, expression_bigint(arena, syntax->modulus)));
    return ALLOCATED(bound->condition =
                         expression_compare(arena, COMPARE_EQUAL, remainder,
                                            expression_bigint(arena, syntax->remainder)));
}

static Status check_sibling(Definer *definer, PartitionMethod method, const char *name,
                            const PartitionBound *bound, const Relation *sibling) {
    const PartitionBound *other = &sibling->bound;
    if (bound->is_default && other->is_default)
        return error_set(definer->error, SQLSTATE_INVALID_OBJECT_DEFINITION,
                         "partition \"%s\" conflicts with existing default partition \"%s\"", name,
                         sibling->name);
    if (bound->is_default || other->is_default) return STATUS_OK;
    bool overlaps;
    if (method == PARTITION_RANGE) {
        overlaps = compare_ends(bound->lower, other->upper) < 0 &&
                   compare_ends(other->lower, bound->upper) < 0;
    } else if (method == PARTITION_LIST) {
        overlaps = lists_overlap(bound->lower, other->lower);
    } else {
        uint32_t least = MIN(bound->modulus, other->modulus);
        if (MAX(bound->modulus, other->modulus) % least != 0)
            return error_set(
                definer->error, SQLSTATE_INVALID_OBJECT_DEFINITION,
                "every hash partition modulus must be a factor of the next larger modulus");
        overlaps = bound->remainder % least == other->remainder % least;
    }
    if (!overlaps) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_INVALID_OBJECT_DEFINITION,
                     "partition \"%s\" would overlap partition \"%s\"", name, sibling->name);
}

Status bind_bound(Definer *definer, const Relation *parent, const char *name,
                  const SyntaxPartitionBound *syntax, PartitionBound *bound) {
    const Partitioning *partitioning = &parent->partitioning;
    PartitionMethod method = partitioning->method;
    *bound = (PartitionBound){.parent = parent->id, .sql = syntax->sql};
    if (syntax->kind == SYNTAX_PARTITION_DEFAULT && method != PARTITION_HASH)
        bound->is_default = true;
    else if (syntax->kind == SYNTAX_PARTITION_RANGE && method == PARTITION_RANGE)
        TRY(bind_range(definer, partitioning->keys, name, syntax, bound));
    else if (syntax->kind == SYNTAX_PARTITION_LIST && method == PARTITION_LIST)
        TRY(bind_list(definer, partitioning->keys.items[0], syntax->values, bound));
    else if (syntax->kind == SYNTAX_PARTITION_HASH && method == PARTITION_HASH)
        TRY(bind_hash(definer, partitioning->keys, syntax, bound));
    else
        return error_at(definer->error, syntax->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "the bound does not suit the way that \"%s\" is partitioned", parent->name);
    LIST_EACH (child, partitioning->children)
        TRY(check_sibling(definer, method, name, bound, definer_relation(definer, *child)));
    return STATUS_OK;
}
