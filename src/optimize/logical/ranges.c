#include "optimize/logical/ranges.h"

#include <stdlib.h>

#include "optimize/logical/scalar.h"

static int compare_lows(Type type, const ValueRange *a, const ValueRange *b) {
    if (!a->low || !b->low) return (a->low != NULL) - (b->low != NULL);
    int order = data_compare(type, a->low, b->low);
    return order != 0 ? order : a->excludes_low - b->excludes_low;
}

static int compare_highs(Type type, const ValueRange *a, const ValueRange *b) {
    if (!a->high || !b->high) return (b->high != NULL) - (a->high != NULL);
    int order = data_compare(type, a->high, b->high);
    return order != 0 ? order : b->excludes_high - a->excludes_high;
}

static bool range_is_empty(Type type, const ValueRange *range) {
    if (!range->low || !range->high) return false;
    int order = data_compare(type, range->low, range->high);
    return order > 0 || (order == 0 && (range->excludes_low || range->excludes_high));
}

bool range_is_point(Type type, const ValueRange *range) {
    return range->low && range->high && data_compare(type, range->low, range->high) == 0;
}

static Status add_range(Arena *arena, Type type, RangeSet *set, ValueRange range) {
    return range_is_empty(type, &range) ? STATUS_OK : LIST_APPEND(arena, &set->ranges, range);
}

static int order_by_low(const void *a, const void *b, void *type) {
    return compare_lows(*(const Type *)type, a, b);
}

static void sort_and_merge(Type type, RangeSet *set) {
    if (set->ranges.count < 2) return;
    ValueRange *ranges = set->ranges.items;
    qsort_r(ranges, set->ranges.count, sizeof *ranges, order_by_low, &type);
    ValueRange *last = ranges;
    for (const ValueRange *next = ranges + 1; next < ranges + set->ranges.count; next++) {
        int gap = last->high && next->low ? data_compare(type, next->low, last->high) : -1;
        if (gap > 0 || (gap == 0 && next->excludes_low && last->excludes_high)) {
            *++last = *next;
        } else if (compare_highs(type, next, last) > 0) {
            last->high = next->high;
            last->excludes_high = next->excludes_high;
        }
    }
    set->ranges.count = (uint32_t)(last - ranges) + 1;
}

Status ranges_intersect(Arena *arena, Type type, RangeSet *set, RangeSet other) {
    RangeSet result = {.has_null = set->has_null && other.has_null,
                       .is_exact = set->is_exact && other.is_exact};
    if (ranges_are_unbounded(*set) || ranges_are_unbounded(other)) {
        result.ranges = ranges_are_unbounded(other) ? set->ranges : other.ranges;
        *set = result;
        return STATUS_OK;
    }
    for (uint32_t i = 0, j = 0; i < set->ranges.count && j < other.ranges.count;) {
        const ValueRange *a = &set->ranges.items[i], *b = &other.ranges.items[j];
        const ValueRange *later = compare_lows(type, a, b) > 0 ? a : b;
        const ValueRange *earlier = compare_highs(type, a, b) < 0 ? a : b;
        TRY(add_range(
            arena, type, &result,
            (ValueRange){later->low, earlier->high, later->excludes_low, earlier->excludes_high}));
        *(earlier == a ? &i : &j) += 1;
    }
    *set = result;
    return STATUS_OK;
}

// Keeps exactly the values, NULL included, that are not in the set.
static Status ranges_complement(Arena *arena, Type type, RangeSet *set) {
    RangeSet result = {.has_null = !set->has_null, .is_exact = set->is_exact};
    ValueRange gap = {0};
    bool reaches_end = false;
    LIST_EACH (range, set->ranges) {
        gap.high = range->low;
        gap.excludes_high = !range->excludes_low;
        if (range->low) TRY(add_range(arena, type, &result, gap));
        gap = (ValueRange){.low = range->high, .excludes_low = !range->excludes_high};
        reaches_end = !range->high;
    }
    if (!reaches_end) TRY(add_range(arena, type, &result, gap));
    *set = result;
    return STATUS_OK;
}

static RangeSet all_values(bool is_exact) {
    static const ValueRange unbounded = {0};
    return (RangeSet){{(ValueRange *)&unbounded, 1}, true, is_exact};
}

static Status ranges_of_comparison(Arena *arena, Type type, Comparison comparison,
                                   const Value *value, RangeSet *set) {
    *set = (RangeSet){.is_exact = true};
    if (value->is_null) {
        set->has_null = comparison >= COMPARE_NOT_DISTINCT;
        return comparison == COMPARE_DISTINCT ? ranges_complement(arena, type, set) : STATUS_OK;
    }
    bool is_below = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
    bool is_above = comparison == COMPARE_GREATER || comparison == COMPARE_GREATER_EQUAL;
    TRY(add_range(arena, type, set,
                  (ValueRange){is_below ? NULL : value, is_above ? NULL : value,
                               comparison == COMPARE_GREATER, comparison == COMPARE_LESS}));
    if (comparison != COMPARE_NOT_EQUAL && comparison != COMPARE_DISTINCT) return STATUS_OK;
    set->has_null = comparison == COMPARE_NOT_EQUAL;
    return ranges_complement(arena, type, set);
}

static Status ranges_of_list(Arena *arena, const Expression *list, bool is_negated, RangeSet *set) {
    Type type = list->children.items[0]->type;
    RangeSet result = {.is_exact = true};
    for (uint32_t i = 1; i < list->children.count; i++) {
        const Expression *item = list->children.items[i];
        if (item->kind != EXPRESSION_CONSTANT) return STATUS_OK;
        if (!item->constant.is_null) {
            TRY(LIST_APPEND(arena, &result.ranges, (ValueRange){&item->constant, &item->constant}));
        } else if (is_negated) {
            *set = (RangeSet){.is_exact = true};
            return STATUS_OK;
        }
    }
    sort_and_merge(type, &result);
    *set = result;
    set->has_null = is_negated;
    return is_negated ? ranges_complement(arena, type, set) : STATUS_OK;
}

// Text that is LIKE 'abc%' lies from 'abc' up to 'abd'.
static Status ranges_of_pattern(Arena *arena, const Expression *subject, const Value *pattern,
                                RangeSet *set) {
    if (pattern->is_null || subject->type.kind == TYPE_CHAR) return STATUS_OK;
    Text text = string_text(&pattern->string);
    size_t size = 0;
    while (size < text.size && !strchr("%_\\", text.data[size])) size++;
    while (size > 0 && (unsigned char)text.data[size - 1] >= 0x7F) size--;
    if (size == 0) return STATUS_OK;
    Value *bounds;
    char *successor = arena_copy(arena, text.data, size);
    TRY(ALLOCATED(successor));
    TRY(ARENA_NEW(arena, bounds, 2));
    successor[size - 1]++;
    bounds[0].string = string_of(text.data, size);
    bounds[1].string = string_of(successor, size);
    *set = (RangeSet){0};
    return add_range(arena, subject->type, set, (ValueRange){bounds, bounds + 1, false, true});
}

static Status ranges_of_disjuncts(Arena *arena, ExpressionList disjuncts, const Expression *subject,
                                  RangeSet *set) {
    RangeSet result = {.is_exact = true};
    LIST_EACH (disjunct, disjuncts) {
        RangeSet part;
        TRY(ranges_of_condition(arena, *disjunct, subject, &part));
        if (part.has_null && ranges_are_unbounded(part)) return STATUS_OK;
        TRY(LIST_EXTEND(arena, &result.ranges, part.ranges));
        result.has_null |= part.has_null;
        result.is_exact &= part.is_exact;
    }
    sort_and_merge(subject->type, &result);
    *set = result;
    return STATUS_OK;
}

// Leaves the set alone if the condition is of no form that it knows.
static Status ranges_of_test(Arena *arena, const Expression *test, bool is_negated,
                             const Expression *subject, RangeSet *set) {
    static const Value truths[] = {{.boolean = 1}, {.boolean = 0}};
    if (expression_equal(test, subject))
        return ranges_of_comparison(arena, subject->type, COMPARE_EQUAL, &truths[is_negated], set);
    ExpressionList operands = test->children;
    if (operands.count == 0 || !expression_equal(operands.items[0], subject)) return STATUS_OK;
    if (test->kind == EXPRESSION_IN) return ranges_of_list(arena, test, is_negated, set);
    if (test->kind == EXPRESSION_IS_NULL) {
        *set = (RangeSet){.has_null = true, .is_exact = true};
        return is_negated ? ranges_complement(arena, subject->type, set) : STATUS_OK;
    }
    if (operands.count != 2 || operands.items[1]->kind != EXPRESSION_CONSTANT) return STATUS_OK;
    const Value *value = &operands.items[1]->constant;
    if (test->kind == EXPRESSION_COMPARE) {
        Comparison comparison = is_negated ? comparison_negate(test->comparison) : test->comparison;
        return ranges_of_comparison(arena, subject->type, comparison, value, set);
    }
    if (!is_negated && expression_is_call_of(test, "~~") && type_is_text(subject->type))
        return ranges_of_pattern(arena, subject, value, set);
    return STATUS_OK;
}

Status ranges_of_condition(Arena *arena, const Expression *condition, const Expression *subject,
                           RangeSet *set) {
    TRY(context_check_stack(arena->context));
    *set = all_values(false);
    switch (condition->kind) {
    case EXPRESSION_CONSTANT:
        *set =
            expression_is_truth(condition, true) ? all_values(true) : (RangeSet){.is_exact = true};
        return STATUS_OK;
    case EXPRESSION_AND: return ranges_of_conjuncts(arena, condition->children, subject, set);
    case EXPRESSION_OR: return ranges_of_disjuncts(arena, condition->children, subject, set);
    case EXPRESSION_NOT:
        return ranges_of_test(arena, condition->children.items[0], true, subject, set);
    default: return ranges_of_test(arena, condition, false, subject, set);
    }
}

// By halves, so that a long run of `<>` costs n log n.
Status ranges_of_conjuncts(Arena *arena, ExpressionList conjuncts, const Expression *subject,
                           RangeSet *set) {
    *set = all_values(true);
    if (conjuncts.count == 0) return STATUS_OK;
    if (conjuncts.count == 1) return ranges_of_condition(arena, conjuncts.items[0], subject, set);
    uint32_t half = conjuncts.count / 2;
    RangeSet rest;
    TRY(ranges_of_conjuncts(arena, (ExpressionList){conjuncts.items, half}, subject, set));
    TRY(ranges_of_conjuncts(arena, (ExpressionList){conjuncts.items + half, conjuncts.count - half},
                            subject, &rest));
    return ranges_intersect(arena, subject->type, set, rest);
}

Status conjuncts_imply(Arena *arena, ExpressionList conjuncts, const Expression *condition,
                       bool *is_implied) {
    *is_implied = expression_list_contains(conjuncts, condition);
    if (*is_implied) return STATUS_OK;
    if (condition->kind == EXPRESSION_AND || condition->kind == EXPRESSION_OR) {
        bool needs_all = condition->kind == EXPRESSION_AND;
        LIST_EACH (child, condition->children) {
            TRY(conjuncts_imply(arena, conjuncts, *child, is_implied));
            if (*is_implied != needs_all) break;
        }
        if (needs_all || *is_implied) return STATUS_OK;
    }
    const Expression *subject = expression_only_column(condition);
    if (!subject) return STATUS_OK;
    RangeSet possible, excluded;
    TRY(ranges_of_condition(arena, condition, subject, &excluded));
    if (!excluded.is_exact) return STATUS_OK;
    TRY(ranges_complement(arena, subject->type, &excluded));
    TRY(ranges_of_conjuncts(arena, conjuncts, subject, &possible));
    ColumnSet column = {0};
    TRY(column_set_add(arena, &column, subject->column.id));
    possible.has_null &= !conditions_reject_nulls(conjuncts, column);
    TRY(ranges_intersect(arena, subject->type, &possible, excluded));
    *is_implied = ranges_are_empty(possible);
    return STATUS_OK;
}
