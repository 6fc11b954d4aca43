#include "bind/pattern/pattern.h"

#include "bind/pattern/scope.h"
#include "bind/query/from.h"
#include "bind/query/guard.h"
#include "bind/query/site.h"
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"

// A subquery is computed for each row of the input, before there is any match.
static WalkStep stop_at_late_subquery(const Expression *value, void *binder) {
    if (!subquery_of(binder, value)) return WALK_CONTINUE;
    return reads_match(value) ? WALK_STOP : WALK_SKIP_CHILDREN;
}

static Status check_subqueries(Binder *binder, const Expression *value, Position position) {
    if (!expression_walk(value, stop_at_late_subquery, binder)) return STATUS_OK;
    return bind_error(binder, position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                      "in %s, a subquery can be compared only with columns of the current row",
                      binder->level->clause.name);
}

static Status bind_definition(Binder *binder, const SyntaxTarget *syntax, BoundPattern *bound) {
    uint32_t scope =
        find_pattern_name(bound->specification, syntax->alias, syntax->is_alias_quoted);
    if (scope == 0 || scope > bound->definitions.count) {
        return bind_error(binder, syntax->position, SQLSTATE_UNDEFINED_OBJECT,
                          "DEFINE variable \"%s\" is not used in PATTERN", syntax->alias);
    }
    const Expression **condition = &bound->definitions.items[scope - 1];
    if (*condition) {
        return bind_error(binder, syntax->position, SQLSTATE_SYNTAX_ERROR,
                          "DEFINE variable \"%s\" appears more than once", syntax->alias);
    }
    TRY(ALLOCATED(*condition = bind_condition(binder, syntax->value, "DEFINE")));
    if (expression_volatility(*condition) == VOLATILITY_VOLATILE) {
        return bind_error(binder, syntax->value->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "volatile functions are not allowed in DEFINE");
    }
    return check_subqueries(binder, *condition, syntax->value->position);
}

static Status bind_measure(Binder *binder, const SyntaxTarget *syntax, BoundPattern *bound) {
    const Expression *value = coerce_unknown_to_text(binder, bind_value(binder, syntax->value));
    if (value && is_row_value(value)) value = row_value_text(binder, value);
    Column column;
    TRY(assignment_add(binder->query, &bound->measures, value,
                       syntax->alias ? syntax->alias : bind_output_name(syntax->value), &column));
    return check_subqueries(binder, value, syntax->value->position);
}

static Status bind_pattern(Binder *binder, const SyntaxMatch *syntax, PatternOutput output,
                           BoundPattern *bound) {
    Level *level = binder->level;
    TRY(bind_specification(binder, syntax, output, &bound->specification));
    PatternScope scope = {bound->specification, .is_definition = true};
    level->pattern = &scope;
    level->clause = (Clause){"DEFINE", ALLOW_SUBQUERIES};
    TRY(LIST_NEW(binder->arena, &bound->definitions, bound->specification->variable_count));
    LIST_EACH (definition, syntax->definitions) TRY(bind_definition(binder, definition, bound));
    LIST_EACH (condition, bound->definitions) {
        if (!*condition) TRY(ALLOCATED(*condition = expression_boolean(binder->arena, true)));
    }
    scope.is_definition = false;
    level->clause.name = "MEASURES";
    LIST_EACH (measure, syntax->measures) TRY(bind_measure(binder, measure, bound));
    level->pattern = NULL;
    return STATUS_OK;
}

Status bind_window_pattern(Binder *binder, WindowDefinition *window) {
    const Frame *frame = &window->frame;
    const char *problem = frame->unit != FRAME_ROWS                ? "must be given in ROWS"
                          : frame->start.kind != BOUND_CURRENT_ROW ? "must start at CURRENT ROW"
                          : frame->exclusion != EXCLUDE_NOTHING    ? "cannot exclude rows"
                                                                   : NULL;
    if (problem) {
        return bind_error(binder, window->syntax->position, SQLSTATE_WINDOWING_ERROR,
                          "the frame of a window with a row pattern %s", problem);
    }
    TRY(ARENA_NEW(binder->arena, window->pattern, 1));
    return bind_pattern(binder, window->syntax->match, OUTPUT_WINDOW, window->pattern);
}

const Expression *bind_window_measure(Binder *binder, const Syntax *syntax) {
    const WindowDefinition *window;
    WindowGroup *group;
    if (bind_over(binder, syntax, &window, &group) != STATUS_OK) return NULL;
    const Column *found = NULL;
    for (uint32_t i = 0; window->pattern && i < window->pattern->measures.count; i++) {
        const Column *measure = &window->pattern->measures.items[i].column;
        if (!name_equal(measure->name, syntax->name)) continue;
        if (found) {
            return bind_refuse(binder, 0, SQLSTATE_AMBIGUOUS_COLUMN, "measure \"%s\" is ambiguous",
                               syntax->name);
        }
        found = measure;
    }
    if (!found) {
        return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_COLUMN, "the window has no measure \"%s\"",
                           syntax->name);
    }
    window->pattern->has_read_measure = true;
    return expression_column(binder->arena, *found);
}

static Status add_field(Arena *arena, FieldList *fields, Field added) {
    LIST_EACH (field, *fields) {
        if (added.row ? field->row == added.row : field->column.id == added.column.id)
            return STATUS_OK;
    }
    return LIST_APPEND(arena, fields, added);
}

static Field field_of(const char *name, const Expression *value) {
    return is_row_value(value) ? (Field){name, .row = value} : (Field){name, value->column};
}

// The keys that are outputs come first among the fields.
static Status bind_keys(Site *site, const SyntaxMatch *syntax, WindowNode *node,
                        FieldList *fields) {
    Binder *binder = site->binder;
    ExpressionList partition = {0};
    OrderKeyList order = {0};
    binder->level->clause = (Clause){"the keys of MATCH_RECOGNIZE"};
    LIST_EACH (key, syntax->partition_by) {
        const Expression *value = bind_value(binder, *key);
        TRY(site_compute(site, &value, bind_output_name(*key)));
        TRY(add_key_values(binder, value, &partition));
        TRY(add_field(binder->arena, fields, field_of(bind_output_name(*key), value)));
    }
    LIST_EACH (key, syntax->order_by) {
        const Expression *value = bind_value(binder, key->value);
        TRY(add_order_key(binder, value, bind_direction(key), &order));
        if (key->value->kind == SYNTAX_COLUMN && !node->emits_one_row_per_match)
            TRY(add_field(binder->arena, fields, field_of(bind_output_name(key->value), value)));
    }
    TRY(site_compute_columns(site, partition, &node->partition));
    return site_compute_order(site, order, &node->order);
}

static Status bind_recognition(Site *site, const SyntaxMatch *syntax, FieldList *fields) {
    static const PatternOutput outputs[] = {
        [SYNTAX_ONE_ROW] = OUTPUT_ONE_ROW,
        [SYNTAX_ALL_ROWS] = OUTPUT_ALL_ROWS,
        [SYNTAX_ALL_ROWS_OMIT_EMPTY] = OUTPUT_ALL_ROWS_OMIT_EMPTY,
        [SYNTAX_ALL_ROWS_WITH_UNMATCHED] = OUTPUT_ALL_ROWS_WITH_UNMATCHED,
    };
    Binder *binder = site->binder;
    Arena *arena = binder->arena;
    WindowNode node = {
        .emits_one_row_per_match = syntax->rows_per_match == SYNTAX_ONE_ROW,
        .pattern_frame = {FRAME_ROWS, {BOUND_CURRENT_ROW}, {BOUND_UNBOUNDED_FOLLOWING}},
    };
    BoundPattern bound = {0};
    TRY(bind_keys(site, syntax, &node, fields));
    TRY(bind_pattern(binder, syntax, outputs[syntax->rows_per_match], &bound));
    LIST_EACH (condition, bound.definitions) TRY(site_resolve(arena, condition, site));
    LIST_EACH (measure, bound.measures) {
        TRY(site_resolve(arena, &measure->expression, site));
        TRY(LIST_APPEND(arena, fields, (Field){measure->column.name, measure->column}));
    }
    LIST_EACH (range, binder->level->ranges) {
        if (node.emits_one_row_per_match || range->hides_fields) continue;
        LIST_EACH (field, range->fields) TRY(add_field(arena, fields, *field));
    }
    node.pattern = bound.specification;
    node.definitions = bound.definitions;
    node.measures = bound.measures;
    TRY(site_flush(site));
    Plan plan = {.kind = PLAN_PATTERN, .inputs = PLANS(site->plan), .window = node};
    return ALLOCATED(site->plan = plan_new(arena, plan));
}

Status bind_match_recognize(Binder *binder, const SyntaxFrom *syntax, const Plan **plan,
                            Range *range) {
    Source input;
    TRY(bind_from_item(binder, syntax->input, &input));
    RangeList in_sight = binder->level->ranges;
    binder->level->ranges = (RangeList){0};
    Level level;
    binder_enter(binder, &level);
    level.ranges = input.ranges;
    Site site = {binder, input.plan};
    TRY(bind_recognition(&site, syntax->match, &range->fields));
    binder->level = level.parent;
    binder->level->ranges = in_sight;
    *plan = site.plan;
    return STATUS_OK;
}
