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

// `x > 2` implies `x > 1`, and `x = 2` implies both that and `x IS NOT NULL`.
static bool implies_comparison(const Expression *fact, const Expression *claim) {
    if (fact->kind != EXPRESSION_COMPARE || fact->comparison > COMPARE_GREATER_EQUAL) return false;
    const Expression *subject = fact->children.items[0], *known = fact->children.items[1];
    if (claim->kind == EXPRESSION_NOT && claim->children.items[0]->kind == EXPRESSION_IS_NULL)
        return expression_equal(subject, claim->children.items[0]->children.items[0]);
    if (claim->kind != EXPRESSION_COMPARE || !expression_equal(subject, claim->children.items[0]))
        return false;
    const Expression *bound = claim->children.items[1];
    if (known->kind != EXPRESSION_CONSTANT || bound->kind != EXPRESSION_CONSTANT ||
        known->constant.is_null || bound->constant.is_null ||
        claim->comparison > COMPARE_GREATER_EQUAL)
        return false;

    enum { BELOW = 1, AT = 2, ABOVE = 4 };
    static const unsigned allowed[] = {
        [COMPARE_EQUAL] = AT,      [COMPARE_NOT_EQUAL] = BELOW | ABOVE,
        [COMPARE_LESS] = BELOW,    [COMPARE_LESS_EQUAL] = BELOW | AT,
        [COMPARE_GREATER] = ABOVE, [COMPARE_GREATER_EQUAL] = ABOVE | AT,
    };
    int order = data_compare(known->type, &known->constant, &bound->constant);
    unsigned possible = allowed[fact->comparison]; // Where the subject can lie, beside the bound.
    if (order != 0)
        possible = possible & (order < 0 ? ABOVE : BELOW) ? BELOW | AT | ABOVE
                   : order < 0                            ? BELOW
                                                          : ABOVE;
    return (possible & ~allowed[claim->comparison]) == 0;
}

static bool is_implied(const Expression *predicate, ExpressionList facts) {
    if (!predicate) return true;
    LIST_EACH (fact, facts) {
        if (expression_equal(*fact, predicate) || implies_comparison(*fact, predicate)) return true;
    }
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

// True where two rows collide in the index.
static Status list_collision_tests(Binder *binder, const IndexLayout *index, ColumnList proposed,
                                   ColumnList stored, ExpressionList *tests) {
    Arena *arena = binder->arena;
    LIST_EACH (key, index->keys) {
        const Expression *test =
            expression_compare(arena, index->nulls_collide ? COMPARE_NOT_DISTINCT : COMPARE_EQUAL,
                               read_from_row(arena, key->expression, proposed),
                               read_from_row(arena, key->expression, stored));
        TRY(append_value(arena, tests, test));
    }
    if (!index->predicate) return STATUS_OK;
    TRY(append_value(arena, tests, read_from_row(arena, index->predicate, proposed)));
    return append_value(arena, tests, read_from_row(arena, index->predicate, stored));
}

// No statement may update a row twice, so the row that it meets is as the snapshot has it.
const Plan *join_conflicting_rows(Binder *binder, const ModifyNode *modify, const Plan *input,
                                  ColumnList columns) {
    const Plan *scan = plan_scan(binder->query, modify->relation, NULL, (NumberList){0});
    ExpressionList tests = {0};
    if (!scan) return NULL;
    Plan fields = *scan;
    fields.scan.read = columns;
    if (list_collision_tests(binder, &modify->conflict->index->layout, modify->values, columns,
                             &tests) != STATUS_OK)
        return NULL;
    return plan_join(binder->arena, JOIN_LEFT, input, plan_new(binder->arena, fields), tests);
}

typedef struct {
    Site *site;
    const ModifyNode *modify;
    AssignmentList stored; // For each column of the existing row, that of a join which finds it.
} ConflictSite;

static Status find_stored_row(ConflictSite *conflict) {
    Binder *binder = conflict->site->binder;
    ColumnList existing = conflict->modify->conflict->existing, joined;
    TRY(query_new_columns(binder->query, existing, &joined));
    TRY(assignment_pass(binder->arena, &conflict->stored, joined));
    for (uint32_t i = 0; i < existing.count; i++)
        conflict->stored.items[i].column = existing.items[i];
    return ALLOCATED(conflict->site->plan = join_conflicting_rows(binder, conflict->modify,
                                                                  conflict->site->plan, joined));
}

// Subqueries run before the insert is tried, so one that reads the existing row looks it up.
static Status place_before_insert(Arena *arena, const Expression **value, void *state) {
    ConflictSite *conflict = state;
    if (!subquery_of(conflict->site->binder, *value))
        return expression_rewrite_children(arena, value, place_before_insert, state);
    if (reads_any_column(*value, conflict->modify->conflict->existing)) {
        if (conflict->stored.count == 0) TRY(find_stored_row(conflict));
        TRY(expression_substitute(arena, value, conflict->stored));
    }
    return site_resolve(arena, value, conflict->site);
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
    ConflictSite before = {site, modify};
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
