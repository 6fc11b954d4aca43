// JOIN: its condition, the columns that USING merges, and the names that it leaves in sight.
#include "bind/query/from.h"
#include "bind/query/guard.h"
#include "bind/query/query.h"
#include "bind/query/site.h"
#include "bind/scope.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"

typedef struct {
    Binder *binder;
    const SyntaxJoin *syntax;
    Source left, right;
    bool is_lateral;
    const Expression *condition;
    FieldList merged;      // By USING.
    AssignmentList merges; // Those of them that are neither side's column.
} Join;

static bool pads_left(const SyntaxJoin *join) {
    return join->kind == SYNTAX_JOIN_RIGHT || join->kind == SYNTAX_JOIN_FULL;
}
static bool pads_right(const SyntaxJoin *join) {
    return join->kind == SYNTAX_JOIN_LEFT || join->kind == SYNTAX_JOIN_FULL;
}

static Status mark_padded(Binder *binder, Source *side) {
    AssignmentList marks = {0};
    Column presence = {0};
    if (binder->tracks_presence) {
        TRY(assignment_add(binder->query, &marks, expression_boolean(binder->arena, true),
                           "present", &presence));
    }
    LIST_EACH (range, side->ranges) {
        range->is_padded = true;
        if (!range->presence.id) range->presence = presence;
    }
    return ALLOCATED(side->plan = plan_extend(binder->arena, side->plan, marks));
}

static Status pad_side(Binder *binder, uint32_t recursive_read_count, Source *side) {
    TRY(refuse_recursion(binder, recursive_read_count, "an outer join"));
    return mark_padded(binder, side);
}

static Status bind_right_side(Join *join) {
    Binder *binder = join->binder;
    RangeList in_sight = binder->level->ranges;
    // A plain table sees nothing, and a long chain of joins would copy its ranges at every step.
    if (join->syntax->right->kind != SYNTAX_FROM_TABLE)
        TRY(LIST_EXTEND(binder->arena, &binder->level->ranges, join->left.ranges));
    uint32_t start = binder->references.count, recursive_read_count = binder->recursive_read_count;
    TRY(bind_from_item(binder, join->syntax->right, &join->right));
    if (pads_right(join->syntax)) TRY(pad_side(binder, recursive_read_count, &join->right));
    binder->level->ranges = in_sight;
    join->is_lateral = scope_has_read(binder, start, join->left.plan->columns);
    if (!join->is_lateral || !pads_left(join->syntax)) return STATUS_OK;
    bind_error(binder, join->syntax->right->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
               "invalid reference to the left side of a join");
    return error_detail(binder->error,
                        "The combining JOIN type must be INNER or LEFT for a LATERAL reference.");
}

static Status list_fields(Arena *arena, RangeList ranges, FieldList *fields) {
    LIST_EACH (range, ranges) {
        if (!range->hides_fields) TRY(LIST_EXTEND(arena, fields, range->fields));
    }
    return STATUS_OK;
}

static uint32_t count_named(FieldList fields, const char *name, const Field **found) {
    uint32_t count = 0;
    LIST_EACH (field, fields) {
        if (!name_equal(field->name, name)) continue;
        *found = field;
        count++;
    }
    return count;
}

static const Expression *find_using_value(Binder *binder, FieldList fields, const char *name,
                                          const char *side) {
    const Field *field;
    uint32_t count = count_named(fields, name, &field);
    if (count == 1)
        return scope_note_named(binder, field->column) == STATUS_OK
                   ? field_value(binder->arena, field)
                   : NULL;
    if (count == 0) {
        return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_COLUMN,
                           "column \"%s\" specified in USING clause does not exist in %s table",
                           name, side);
    }
    return bind_refuse(binder, 0, SQLSTATE_AMBIGUOUS_COLUMN,
                       "common column name \"%s\" appears more than once in %s table", name, side);
}

static Status merge_column(Join *join, const char *name, const Expression *left,
                           const Expression *right) {
    Binder *binder = join->binder;
    ExpressionList sides = EXPRESSIONS(left, right);
    Type type;
    TRY(unify_values(binder, "JOIN/USING", sides, &type));
    SyntaxJoinKind kind = join->syntax->kind;
    bool takes_right =
        kind == SYNTAX_JOIN_RIGHT ||
        (kind == SYNTAX_JOIN_INNER && sides.items[0] != left && sides.items[1] == right);
    const Expression *value = kind == SYNTAX_JOIN_FULL ? expression_coalesce(binder->arena, sides)
                                                       : sides.items[takes_right];
    TRY(ALLOCATED(value));
    Field field = {name};
    if (value->kind == EXPRESSION_COLUMN) {
        field.column = value->column;
    } else {
        TRY(assignment_add(binder->query, &join->merges, value, name, &field.column));
    }
    return LIST_APPEND(binder->arena, &join->merged, field);
}

static Status bind_using(Join *join) {
    Binder *binder = join->binder;
    Arena *arena = binder->arena;
    FieldList left = {0}, right = {0};
    TRY(list_fields(arena, join->left.ranges, &left));
    TRY(list_fields(arena, join->right.ranges, &right));
    NameList names = join->syntax->using_columns;
    const Field *other;
    for (uint32_t i = 0; join->syntax->is_natural && i < left.count; i++) {
        if (count_named(right, left.items[i].name, &other) > 0)
            TRY(LIST_APPEND(arena, &names, left.items[i].name));
    }
    ExpressionList tests = {0};
    LIST_EACH (name, names) {
        if (count_named(join->merged, *name, &other) > 0) {
            return bind_error(binder, 0, SQLSTATE_DUPLICATE_COLUMN,
                              "column name \"%s\" appears more than once in USING clause", *name);
        }
        const Expression *a = find_using_value(binder, left, *name, "left");
        const Expression *b = a ? find_using_value(binder, right, *name, "right") : NULL;
        TRY(ALLOCATED(b));
        TRY(merge_column(join, *name, a, b));
        TRY(append_value(arena, &tests, apply_operator(binder, "=", a, b)));
    }
    return tests.count > 0 ? ALLOCATED(join->condition = expression_and(arena, tests)) : STATUS_OK;
}

static Status bind_on(Join *join, RangeList ranges) {
    Level *level = join->binder->level;
    RangeList in_sight = level->ranges;
    Clause clause = level->clause;
    level->ranges = ranges;
    level->clause = (Clause){"JOIN conditions", ALLOW_SUBQUERIES};
    join->condition = bind_condition(join->binder, join->syntax->condition, "JOIN/ON");
    level->ranges = in_sight;
    level->clause = clause;
    return ALLOCATED(join->condition);
}

typedef struct {
    Site kept, padded;
} OuterSides;

// A subquery that reads only one side is computed there, before the join.
static Status place_on_a_side(Arena *arena, const Expression **value, void *state) {
    OuterSides *sides = state;
    // A choice that reads one side goes there whole, so that its branches are guarded.
    bool is_choice = is_conditional(*value) && !is_volatile(*value) &&
                     !(reads_any_column(*value, sides->kept.plan->columns) &&
                       reads_any_column(*value, sides->padded.plan->columns));
    if (!is_choice && !subquery_of(sides->kept.binder, *value))
        return expression_rewrite_children(arena, value, place_on_a_side, state);
    if (!reads_any_column(*value, sides->kept.plan->columns))
        return site_resolve(arena, value, &sides->padded);
    if (reads_any_column(*value, sides->padded.plan->columns)) return STATUS_OK;
    return site_resolve(arena, value, &sides->kept);
}

static Status plan_outer_join(Join *join, const Plan **plan) {
    Binder *binder = join->binder;
    Arena *arena = binder->arena;
    bool is_right = join->syntax->kind == SYNTAX_JOIN_RIGHT;
    OuterSides sides = {{binder, is_right ? join->right.plan : join->left.plan},
                        {binder, is_right ? join->left.plan : join->right.plan}};
    JoinNode node = {join->syntax->kind == SYNTAX_JOIN_FULL ? JOIN_FULL : JOIN_LEFT,
                     .is_lateral = join->is_lateral};
    ExpressionList conjuncts = {0};
    if (join->condition) TRY(expression_add_conjuncts(arena, join->condition, &conjuncts));
    LIST_EACH (conjunct, conjuncts) {
        if (contains_subquery(binder, *conjunct)) TRY(place_on_a_side(arena, conjunct, &sides));
        if (contains_subquery(binder, *conjunct)) {
            if (node.kind == JOIN_FULL) {
                return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                  "a subquery in the condition of a FULL JOIN cannot read both "
                                  "sides");
            }
            node.is_lateral = true;
            TRY(site_resolve(arena, conjunct, &sides.padded));
        }
        TRY(LIST_APPEND(arena, &node.conditions, *conjunct));
    }
    Plan fields = {
        .kind = PLAN_JOIN, .inputs = PLANS(sides.kept.plan, sides.padded.plan), .join = node};
    return ALLOCATED(*plan = plan_new(arena, fields));
}

static Status plan_whole_join(Join *join, const Plan **plan) {
    Binder *binder = join->binder;
    if (pads_left(join->syntax) || pads_right(join->syntax)) {
        TRY(plan_outer_join(join, plan));
    } else {
        *plan = join_items(binder, join->left.plan, join->right.plan, join->is_lateral);
        if (join->condition) *plan = filter_rows(binder, *plan, join->condition);
    }
    TRY(LIST_EXTEND(binder->arena, &binder->level->merges, join->merges));
    return ALLOCATED(*plan = plan_extend(binder->arena, *plan, join->merges));
}

// The merged columns come first, and stand for those of both sides.
static Status name_columns(Join *join, const SyntaxAlias *alias, RangeList *ranges) {
    Binder *binder = join->binder;
    Arena *arena = binder->arena;
    if (join->merged.count == 0 && !alias->name) return STATUS_OK;
    Range whole = {.fields = join->merged};
    FieldList fields = {0};
    const Field *merged;
    TRY(list_fields(arena, *ranges, &fields));
    LIST_EACH (field, fields) {
        if (count_named(join->merged, field->name, &merged) == 0)
            TRY(LIST_APPEND(arena, &whole.fields, *field));
    }
    TRY(apply_alias(binder, alias, &whole));
    RangeList sides = *ranges;
    *ranges = (RangeList){0};
    for (uint32_t i = 0; !alias->name && i < sides.count; i++) {
        Range side = sides.items[i];
        side.hides_fields = true;
        if (side.name) TRY(LIST_APPEND(arena, ranges, side));
    }
    if (join->syntax->using_alias && !alias->name) {
        Range keys = {join->syntax->using_alias, .fields = join->merged, .hides_fields = true};
        TRY(scope_add_ranges(binder, ranges, (RangeList){.items = &keys, .count = 1}));
    }
    return LIST_APPEND(arena, ranges, whole);
}

// `source` is the left side, and becomes the whole.
static Status extend_join(Binder *binder, const SyntaxFrom *syntax, Source *source) {
    Join join = {binder, &syntax->join, *source};
    TRY(bind_right_side(&join));
    TRY(scope_add_ranges(binder, &source->ranges, join.right.ranges));
    if (syntax->join.condition) TRY(bind_on(&join, source->ranges));
    if (syntax->join.is_natural || syntax->join.using_columns.count > 0) TRY(bind_using(&join));
    TRY(plan_whole_join(&join, &source->plan));
    return name_columns(&join, &syntax->alias, &source->ranges);
}

// Joins nest to the left, so a loop takes a long chain of them on a small stack.
Status bind_join(Binder *binder, const SyntaxFrom *syntax, Source *source) {
    SyntaxFromList chain = {0};
    for (; syntax->kind == SYNTAX_FROM_JOIN; syntax = syntax->join.left)
        TRY(LIST_APPEND(binder->arena, &chain, syntax));
    uint32_t recursive_read_count = binder->recursive_read_count;
    TRY(bind_from_item(binder, syntax, source));
    for (uint32_t i = chain.count; i-- > 0;) {
        syntax = chain.items[i];
        if (pads_left(&syntax->join)) TRY(pad_side(binder, recursive_read_count, source));
        if (extend_join(binder, syntax, source) != STATUS_OK)
            return binder_locate(binder, syntax->position);
    }
    return STATUS_OK;
}
