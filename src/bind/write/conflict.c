// ON CONFLICT: the index that decides, and the update that takes the insert's place.
#include "bind/scope.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"
#include "bind/write/write.h"

static bool has_exactly_keys(const IndexLayout *index, ExpressionList keys) {
    LIST_EACH (key, index->keys) {
        if (find_equal(keys, key->expression) < 0) return false;
    }
    LIST_EACH (given, keys) {
        bool is_key = false;
        LIST_EACH (key, index->keys) is_key |= expression_equal(key->expression, *given);
        if (!is_key) return false;
    }
    return true;
}

static bool is_implied(const Expression *predicate, ExpressionList facts) {
    if (!predicate || find_equal(facts, predicate) >= 0) return true;
    if (predicate->kind != EXPRESSION_AND && predicate->kind != EXPRESSION_OR) return false;
    uint32_t implied_count = 0;
    LIST_EACH (part, predicate->children) implied_count += is_implied(*part, facts);
    return implied_count >= (predicate->kind == EXPRESSION_AND ? predicate->children.count : 1);
}

static Status infer_index(Binder *binder, const SyntaxWrite *syntax, const Relation *relation,
                          const IndexDefinition **found) {
    Arena *arena = binder->arena;
    ColumnList stored;
    Range range;
    TRY(list_stored_columns(arena, relation, &stored));
    TRY(scope_table_range(binder, relation, stored, syntax->alias, &range));
    binder->level->ranges = (RangeList){.items = &range, .count = 1};
    binder->level->clause = (Clause){"index expressions"};
    ExpressionList keys, facts = {0};
    TRY(bind_scalars(binder, syntax->conflict->keys, &keys));
    if (syntax->conflict->key_predicate) {
        const Expression *fact = bind_condition(binder, syntax->conflict->key_predicate, "WHERE");
        TRY(ALLOCATED(fact));
        TRY(expression_add_conjuncts(arena, fact, &facts));
    }
    binder->level->ranges = (RangeList){0};
    LIST_EACH (index, relation->indexes) {
        const IndexLayout *layout = &index->layout;
        if (layout->is_unique && has_exactly_keys(layout, keys) &&
            is_implied(layout->predicate, facts) && (!*found || !layout->predicate))
            *found = index;
    }
    if (*found) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_INVALID_COLUMN_REFERENCE,
                      "there is no unique or exclusion constraint matching the ON CONFLICT "
                      "specification");
}

static Status find_constraint(Binder *binder, const Relation *relation, const char *name,
                              const IndexDefinition **found) {
    LIST_EACH (index, relation->indexes) {
        *found = index;
        if (index->is_constraint && name_equal(index->layout.name, name)) return STATUS_OK;
    }
    return bind_error(binder, 0, SQLSTATE_UNDEFINED_OBJECT,
                      "constraint \"%s\" for table \"%s\" does not exist", name, relation->name);
}

typedef struct {
    Site *site;
    ColumnList existing;
} ConflictSite;

// Subqueries run before the insert is tried, when the stored row is not known yet.
static Status place_before_insert(Arena *arena, const Expression **value, void *state) {
    ConflictSite *conflict = state;
    Binder *binder = conflict->site->binder;
    if (!subquery_of(binder, *value))
        return expression_rewrite_children(arena, value, place_before_insert, state);
    if (!reads_any_column(*value, conflict->existing))
        return site_resolve(arena, value, conflict->site);
    return bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                      "a subquery in ON CONFLICT DO UPDATE cannot read the existing row");
}

static Status bind_update(Binder *binder, const SyntaxWrite *syntax, const ModifyNode *modify,
                          Site *site, OnConflict *conflict) {
    Arena *arena = binder->arena;
    Range ranges[2];
    TRY(define_row_columns(binder, modify->relation, &conflict->existing));
    TRY(scope_table_range(binder, modify->relation, conflict->existing, syntax->alias, &ranges[0]));
    TRY(scope_table_range(binder, modify->relation, modify->values, "excluded", &ranges[1]));
    TRY(LIST_EXTEND(arena, &binder->level->ranges, ((RangeList){.items = ranges, .count = 2})));

    NewRow row;
    ConflictSite before = {site, conflict->existing};
    TRY(new_row_start(binder, modify->relation, &row));
    TRY(new_row_assign(binder, &row, syntax->conflict->assignments, conflict->existing));
    LIST_EACH (value, row.values) TRY(place_before_insert(arena, value, &before));
    TRY(new_row_generate(binder, &row));
    conflict->assignments = row.values;
    if (syntax->conflict->where) {
        binder->level->clause.name = "WHERE";
        TRY(ALLOCATED(conflict->condition =
                          bind_condition(binder, syntax->conflict->where, "WHERE")));
        TRY(place_before_insert(arena, &conflict->condition, &before));
    }
    binder->level->ranges = (RangeList){0};
    return STATUS_OK;
}

Status bind_on_conflict(Binder *binder, const SyntaxWrite *syntax, ModifyNode *modify, Site *site) {
    OnConflict *conflict;
    TRY(ARENA_NEW(binder->arena, conflict, 1));
    modify->conflict = conflict;
    conflict->updates = syntax->conflict->assignments.count > 0;
    if (syntax->conflict->constraint) {
        TRY(find_constraint(binder, modify->relation, syntax->conflict->constraint,
                            &conflict->index));
    } else if (syntax->conflict->keys.count > 0) {
        TRY(infer_index(binder, syntax, modify->relation, &conflict->index));
    } else if (conflict->updates) {
        bind_error(binder, 0, SQLSTATE_SYNTAX_ERROR,
                   "ON CONFLICT DO UPDATE requires inference specification or constraint name");
        return error_hint(binder->error, "For example, ON CONFLICT (column_name).");
    }
    return conflict->updates ? bind_update(binder, syntax, modify, site, conflict) : STATUS_OK;
}
