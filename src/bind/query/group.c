#include "bind/query/group.h"

#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/value.h"
#include "bind/value/window.h"

// What USING computes the column from, or NULL.
static const Expression *find_merge(const Grouping *grouping, const Expression *value) {
    if (value->kind != EXPRESSION_COLUMN) return NULL;
    LIST_EACH (merge, grouping->binder->level->merges) {
        if (merge->column.id == value->column.id) return merge->expression;
    }
    return NULL;
}

int32_t grouping_find_key(const Grouping *grouping, const Expression *value) {
    if (grouping->keys.count == 0) return -1;
    HASH_INDEX_EACH (search, &grouping->key_index, expression_hash(value)) {
        if (expression_equal(grouping->keys.items[search.item].value, value))
            return (int32_t)search.item;
    }
    LIST_EACH (key, grouping->merged_keys) {
        if (expression_equal(find_merge(grouping, grouping->keys.items[*key].value), value))
            return (int32_t)*key;
    }
    return -1;
}

static Status append_key(Grouping *grouping, GroupKey key) {
    Arena *arena = grouping->binder->arena;
    TRY(binder_check_key_count(grouping->binder, grouping->keys.count + 1));
    if (find_merge(grouping, key.value))
        TRY(LIST_APPEND(arena, &grouping->merged_keys, grouping->keys.count));
    TRY(hash_index_add(arena, &grouping->key_index, expression_hash(key.value)));
    return LIST_APPEND(arena, &grouping->keys, key);
}

bool grouping_set_has(NumberList set, uint32_t key) {
    LIST_EACH (member, set) {
        if (*member == key) return true;
    }
    return false;
}

static Status set_add(Arena *arena, NumberList *set, uint32_t key) {
    return grouping_set_has(*set, key) ? STATUS_OK : LIST_APPEND(arena, set, key);
}

static Status set_unite(Arena *arena, NumberList *set, NumberList other) {
    LIST_EACH (key, other) TRY(set_add(arena, set, *key));
    return STATUS_OK;
}

static WalkStep stop_at_aggregate(const Expression *value, void *state) {
    const Level *level = state;
    if (value->kind != EXPRESSION_COLUMN) return WALK_CONTINUE;
    LIST_EACH (aggregate, level->aggregates) {
        if (aggregate->column.id == value->column.id) return WALK_STOP;
    }
    LIST_EACH (call, level->groupings) {
        if (call->column.id == value->column.id) return WALK_STOP;
    }
    return WALK_CONTINUE;
}

static Status check_output_as_key(Binder *binder, const Expression *value, Position position) {
    if (expression_walk(value, stop_at_aggregate, binder->level)) {
        return bind_error(binder, position, SQLSTATE_GROUPING_ERROR,
                          "aggregate functions are not allowed in GROUP BY");
    }
    if (!reads_window_result(binder->level, value)) return STATUS_OK;
    return bind_error(binder, position, SQLSTATE_WINDOWING_ERROR,
                      "window functions are not allowed in GROUP BY");
}

// Unlike in ORDER BY, a column of the input hides an output of the same name.
static const Expression *bind_key(Binder *binder, Targets *targets, const Syntax *syntax) {
    int32_t target = -1;
    bool is_input =
        syntax->kind == SYNTAX_COLUMN && scope_has_column(binder->level, syntax->names.items[0]);
    if (!is_input && targets_find_output(binder, targets, syntax, &target) != STATUS_OK)
        return NULL;
    if (target < 0) return bind_value(binder, syntax);
    Output *output = &targets->values.items[target];
    if (check_output_as_key(binder, output->value, syntax->position) != STATUS_OK) return NULL;
    return output->value = coerce_unknown_to_text(binder, output->value);
}

// Adds one key to the set, or each of a list in parentheses.
static Status add_keys(Grouping *grouping, Targets *targets, const Syntax *syntax,
                       NumberList *set) {
    Binder *binder = grouping->binder;
    TRY(context_check_stack(binder->arena->context));
    if (syntax->kind == SYNTAX_ROW) {
        LIST_EACH (item, syntax->arguments) TRY(add_keys(grouping, targets, *item, set));
        return STATUS_OK;
    }
    ExpressionList values = {0};
    const Expression *whole = bind_key(binder, targets, syntax);
    if (add_key_values(binder, whole, &values) != STATUS_OK)
        return binder_locate(binder, syntax->position);
    if (is_row_value(whole)) grouping->row_position = syntax->position;
    LIST_EACH (value, values) {
        int32_t key = grouping_find_key(grouping, *value);
        TRY(set_add(binder->arena, set, key < 0 ? grouping->keys.count : (uint32_t)key));
        if (key < 0) TRY(append_key(grouping, (GroupKey){*value}));
    }
    return STATUS_OK;
}

static Status add_set(Binder *binder, GroupingSetList *sets, NumberList set) {
    TRY(context_check_interrupt(binder->arena->context));
    if (sets->count < MAX_GROUPING_SETS) return LIST_APPEND(binder->arena, sets, set);
    return bind_error(binder, 0, SQLSTATE_STATEMENT_TOO_COMPLEX,
                      "too many grouping sets present (maximum %d)", MAX_GROUPING_SETS);
}

static Status expand_rollup_or_cube(Grouping *grouping, Targets *targets, const Syntax *syntax,
                                    GroupingSetList *sets) {
    enum { MAX_CUBE_ITEMS = 12 };
    Binder *binder = grouping->binder;
    bool is_cube = syntax->kind == SYNTAX_CUBE;
    uint32_t count = syntax->arguments.count;
    if (is_cube && count > MAX_CUBE_ITEMS) {
        return bind_error(binder, syntax->position, SQLSTATE_TOO_MANY_COLUMNS,
                          "CUBE is limited to %d elements", MAX_CUBE_ITEMS);
    }
    GroupingSetList items;
    TRY(LIST_NEW(binder->arena, &items, count));
    for (uint32_t i = 0; i < count; i++)
        TRY(add_keys(grouping, targets, syntax->arguments.items[i], &items.items[i]));
    for (uint32_t choice = is_cube ? 1U << count : count + 1; choice-- > 0;) {
        NumberList set = {0};
        for (uint32_t i = 0; i < count; i++) {
            if (is_cube ? choice >> (count - 1 - i) & 1 : i < choice)
                TRY(set_unite(binder->arena, &set, items.items[i]));
        }
        TRY(add_set(binder, sets, set));
    }
    return STATUS_OK;
}

static Status expand_item(Grouping *grouping, Targets *targets, const Syntax *syntax,
                          GroupingSetList *sets) {
    TRY(context_check_stack(grouping->binder->arena->context));
    if (syntax->kind == SYNTAX_ROLLUP || syntax->kind == SYNTAX_CUBE)
        return expand_rollup_or_cube(grouping, targets, syntax, sets);
    if (syntax->kind == SYNTAX_GROUPING_SETS) {
        LIST_EACH (item, syntax->arguments) TRY(expand_item(grouping, targets, *item, sets));
        return STATUS_OK;
    }
    NumberList set = {0};
    TRY(add_keys(grouping, targets, syntax, &set));
    return add_set(grouping->binder, sets, set);
}

static Status multiply_sets(Grouping *grouping, GroupingSetList factors) {
    GroupingSetList product = {0};
    LIST_EACH (earlier, grouping->sets) {
        LIST_EACH (factor, factors) {
            NumberList set = *earlier;
            TRY(set_unite(grouping->binder->arena, &set, *factor));
            TRY(add_set(grouping->binder, &product, set));
        }
    }
    grouping->sets = product;
    return STATUS_OK;
}

static bool sets_are_equal(NumberList a, NumberList b) {
    bool are_equal = a.count == b.count;
    for (uint32_t i = 0; are_equal && i < a.count; i++) are_equal = grouping_set_has(b, a.items[i]);
    return are_equal;
}

static void drop_repeated_sets(GroupingSetList *sets) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < sets->count; i++) {
        uint32_t same = 0;
        while (same < kept && !sets_are_equal(sets->items[same], sets->items[i])) same++;
        if (same == kept) sets->items[kept++] = sets->items[i];
    }
    sets->count = kept;
}

static bool is_input_column(const Grouping *grouping, const Expression *value) {
    return value->kind == EXPRESSION_COLUMN &&
           column_set_contains(grouping->input_columns, value->column.id);
}

// Among several sets a key can be NULL where the input's column is not, so it is another column.
static void name_key(Grouping *grouping, GroupKey *key) {
    const Expression *value = key->value;
    const char *name = value->kind == EXPRESSION_COLUMN ? value->column.name
                       : value->function                ? value->function->name
                                                        : "key";
    key->column = grouping->sets.count == 1 && is_input_column(grouping, value)
                      ? value->column
                      : query_new_column(grouping->binder->query, value->type, name);
}

Status grouping_bind(Binder *binder, const Plan *input, const SyntaxSelect *select,
                     Targets *targets, Grouping *grouping) {
    *grouping = (Grouping){binder, input};
    TRY(column_set_add_list(binder->arena, &grouping->input_columns, input->columns));
    TRY(LIST_NEW(binder->arena, &grouping->sets, 1));
    binder->level->clause = (Clause){"GROUP BY", ALLOW_SUBQUERIES | ALLOW_SETS};
    LIST_EACH (item, select->group_by) {
        GroupingSetList factors = {0};
        TRY(expand_item(grouping, targets, *item, &factors));
        TRY(multiply_sets(grouping, factors));
    }
    if (select->is_group_distinct) drop_repeated_sets(&grouping->sets);
    if (grouping->row_position && grouping->sets.count > 1) {
        return bind_error(binder, grouping->row_position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                          "a row value cannot be a key of several grouping sets");
    }
    LIST_EACH (key, grouping->keys) name_key(grouping, key);
    return STATUS_OK;
}

static bool is_in_every_set(const Grouping *grouping, ColumnId id) {
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        const Expression *value = grouping->keys.items[i].value;
        if (value->kind != EXPRESSION_COLUMN || value->column.id != id) continue;
        LIST_EACH (set, grouping->sets) {
            if (!grouping_set_has(*set, i)) return false;
        }
        return true;
    }
    return false;
}

static bool is_grouped_by_primary_key(const Grouping *grouping, const Range *range) {
    if (!range->relation) return false;
    LIST_EACH (index, range->relation->indexes) {
        if (!index->is_primary) continue;
        LIST_EACH (key, index->layout.keys) {
            uint32_t position = key->expression->column.id - stored_column_id(0);
            if (position >= range->fields.count ||
                !is_in_every_set(grouping, range->fields.items[position].column.id))
                return false;
        }
        return true;
    }
    return false;
}

// The first range that has the column, which is its own table and not a join around that.
static const Range *find_range_of(const Level *level, ColumnId id, const char **name) {
    LIST_EACH (range, level->ranges) {
        if (range->presence.id == id) return range;
        LIST_EACH (field, range->fields) {
            if (field->row || field->column.id != id) continue;
            *name = field->name;
            return range;
        }
    }
    return NULL;
}

static Status add_determined_key(Grouping *grouping, const Expression *value) {
    Binder *binder = grouping->binder;
    const char *name = value->column.name;
    const Range *range = find_range_of(binder->level, value->column.id, &name);
    if (!range || !is_grouped_by_primary_key(grouping, range)) {
        const char *table = range ? range->name : NULL;
        return bind_error(binder, value->position, SQLSTATE_GROUPING_ERROR,
                          "column \"%s%s%s\" must appear in the GROUP BY clause or be used in an "
                          "aggregate function",
                          table ? table : "", table ? "." : "", name);
    }
    GroupKey key = {value};
    name_key(grouping, &key);
    LIST_EACH (set, grouping->sets) TRY(LIST_APPEND(binder->arena, set, grouping->keys.count));
    return append_key(grouping, key);
}

// A constant inside an expression stays one, even if it is also a key.
static Status rewrite_part(Arena *arena, const Expression **value, void *grouping) {
    if ((*value)->kind == EXPRESSION_CONSTANT) return STATUS_OK;
    return grouping_rewrite(arena, value, grouping);
}

// Its offsets read no row, even if they are spelled like a key.
static Status rewrite_navigation(Arena *arena, const Expression **value, Grouping *grouping) {
    Expression navigation = **value;
    TRY(LIST_UNSHARE(arena, &navigation.children));
    TRY(rewrite_part(arena, navigation.children.items, grouping));
    return ALLOCATED(*value = expression_new(arena, navigation));
}

Status grouping_rewrite(Arena *arena, const Expression **value, void *state) {
    Grouping *grouping = state;
    TRY(context_check_stack(arena->context));
    if ((*value)->kind == EXPRESSION_NAVIGATION) return rewrite_navigation(arena, value, grouping);
    int32_t key = grouping_find_key(grouping, *value);
    if (key < 0) {
        if (!is_input_column(grouping, *value))
            return expression_rewrite_children(arena, value, rewrite_part, grouping);
        const Expression *merged = find_merge(grouping, *value);
        if (merged) {
            *value = merged;
            return grouping_rewrite(arena, value, grouping);
        }
        key = (int32_t)grouping->keys.count;
        TRY(add_determined_key(grouping, *value));
    }
    return ALLOCATED(*value = expression_column(arena, grouping->keys.items[key].column));
}
