// Adding, dropping and renaming constraints. A partition has its parent's under the same names.
#include "api/define/define.h"
#include "api/reference/foreign_key.h"

typedef struct {
    CheckConstraint *check;
    ForeignKey *key;
    IndexDefinition *index;
} Constraint;

static bool find_constraint(const Relation *relation, const char *name, Constraint *found) {
    *found = (Constraint){0};
    LIST_EACH (check, relation->checks) {
        if (name_equal(check->name, name)) found->check = check;
    }
    LIST_EACH (key, relation->foreign_keys) {
        if (name_equal(key->name, name)) found->key = key;
    }
    LIST_EACH (index, relation->indexes) {
        if (index->is_constraint && name_equal(index->layout.name, name)) found->index = index;
    }
    return found->check || found->key || found->index;
}

static Status require_free_constraint(Definer *definer, const Relation *relation,
                                      const char *name) {
    if (!find_constraint(relation, name, &(Constraint){0})) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_DUPLICATE_OBJECT,
                     "constraint \"%s\" for relation \"%s\" already exists", name, relation->name);
}

// As "orders_city_fkey", with a number if that is taken.
static Status choose_name(Definer *definer, const Relation *relation, NumberList positions,
                          const char *suffix, const char **name) {
    enum { STEM_SIZE = 54 }; // Leaves room for the suffix and a number within a name's 63 bytes.
    Buffer *buffer = connection_text(definer->connection);
    buffer_print(buffer, relation->name);
    LIST_EACH (position, positions)
        buffer_format(buffer, "_%s", relation->columns.items[*position].name);
    TRY(buffer_status(buffer));
    Text stem = {buffer->data, MIN(buffer->size, (size_t)STEM_SIZE)};
    stem.size = text_valid_utf8_prefix(stem);
    for (uint32_t number = 0;; number++) {
        TRY(ALLOCATED(*name = arena_format(definer->arena, "%.*s_%s%.0u", TEXT_ARGUMENTS(stem),
                                           suffix, number)));
        if (!find_constraint(relation, *name, &(Constraint){0})) return STATUS_OK;
    }
}

Status add_check(Definer *definer, RelationId id, CheckConstraint check) {
    bool is_violated;
    TRY(definer_find_row(definer, id, expression_not(definer->arena, check.condition),
                         &is_violated));
    if (is_violated)
        return error_set(definer->error, SQLSTATE_CHECK_VIOLATION,
                         "check constraint \"%s\" of relation \"%s\" is violated by some row",
                         check.name, definer_relation(definer, id)->name);
    NumberList family;
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        Relation relation;
        Constraint own;
        TRY(definer_edit(definer, *member, &relation));
        if (*member != id && find_constraint(&relation, check.name, &own) && own.check &&
            expression_equal(own.check->condition, check.condition))
            continue;
        TRY(require_free_constraint(definer, &relation, check.name));
        check.id = catalog_new_id(definer->catalog);
        TRY(LIST_APPEND(definer->arena, &relation.checks, check));
        TRY(catalog_replace_relation(definer->catalog, &relation));
    }
    return STATUS_OK;
}

static Status add_check_syntax(Definer *definer, const Relation *relation,
                               const SyntaxConstraint *syntax) {
    CheckConstraint check = {syntax->name};
    StandaloneRequest request = {"check constraints", relation, type_of(TYPE_BOOLEAN)};
    TRY(definer_bind(definer, &request, syntax->condition, &check.condition));
    NumberList positions = {0};
    for (uint32_t i = 0; !check.name && i < relation->columns.count; i++) {
        if (expression_reads_position(check.condition, i))
            TRY(LIST_APPEND(definer->arena, &positions, i));
    }
    if (positions.count > 1) positions.count = 0;
    if (!check.name) TRY(choose_name(definer, relation, positions, "check", &check.name));
    return add_check(definer, relation->id, check);
}

static Status add_unique(Definer *definer, const Relation *relation,
                         const SyntaxConstraint *syntax) {
    IndexDefinition index = {
        .layout = {.name = syntax->name,
                   .is_unique = true,
                   .nulls_collide = syntax->are_nulls_equal},
        .is_primary = syntax->kind == SYNTAX_CONSTRAINT_PRIMARY_KEY,
        .is_constraint = true,
    };
    NumberList positions;
    TRY(find_columns(definer->task, relation, syntax->columns, &positions));
    TRY(find_columns(definer->task, relation, syntax->included, &index.layout.included));
    TRY(LIST_NEW(definer->arena, &index.layout.keys, positions.count));
    for (uint32_t i = 0; i < positions.count; i++)
        TRY(ALLOCATED(index.layout.keys.items[i].expression = expression_column(
                          definer->arena, relation_column(relation, positions.items[i]))));
    if (syntax->name) {
        TRY(require_free_name(definer, relation->schema, syntax->name));
        TRY(require_free_constraint(definer, relation, syntax->name));
    }
    return add_index(definer, relation->id, &index);
}

static Status find_referenced_columns(Definer *definer, const Relation *referenced, NameList names,
                                      NumberList *positions) {
    TRY(find_columns(definer->task, referenced, names, positions));
    LIST_EACH (index, referenced->indexes) {
        if (names.count > 0 && index_makes_unique(index, *positions)) return STATUS_OK;
        if (names.count > 0 || !index->is_primary) continue;
        LIST_EACH (key, index->layout.keys)
            TRY(LIST_APPEND(definer->arena, positions,
                            stored_column_position(key->expression->column.id)));
        return STATUS_OK;
    }
    if (names.count == 0)
        return error_set(definer->error, SQLSTATE_UNDEFINED_OBJECT,
                         "there is no primary key for referenced table \"%s\"", referenced->name);
    return error_set(
        definer->error, SQLSTATE_INVALID_FOREIGN_KEY,
        "there is no unique constraint matching given keys for referenced table \"%s\"",
        referenced->name);
}

Status check_key_types(Definer *definer, const Relation *relation, const ForeignKey *key) {
    const Relation *referenced = definer_relation(definer, key->referenced);
    for (uint32_t i = 0; i < key->columns.count; i++) {
        const ColumnDefinition *from = &relation->columns.items[key->columns.items[i]];
        const ColumnDefinition *to = &referenced->columns.items[key->referenced_columns.items[i]];
        if (cast_is_allowed(from->type, to->type, CAST_IMPLICIT) ||
            (type_is_integer(from->type) && type_is_integer(to->type)))
            continue;
        error_set(definer->error, SQLSTATE_DATATYPE_MISMATCH,
                  "foreign key constraint \"%s\" cannot be implemented", key->name);
        return error_detail(
            definer->error, "Key columns \"%s\" and \"%s\" are of incompatible types: %s and %s.",
            from->name, to->name, type_name(from->type).text, type_name(to->type).text);
    }
    return STATUS_OK;
}

Status validate_references_to(Definer *definer, RelationId id) {
    const Catalog *catalog = task_catalog(definer->task);
    RelationList relations = catalog_relations(catalog);
    for (const Relation *referenced = catalog_relation(catalog, id); referenced;
         referenced = catalog_relation(catalog, referenced->bound.parent)) {
        LIST_EACH (relation, relations) {
            LIST_EACH (key, (*relation)->foreign_keys) {
                if (key->referenced != referenced->id || !(*relation)->table) continue;
                TRY(check_key_types(definer, *relation, key));
                TRY(foreign_key_validate(definer->task, *relation, key));
            }
        }
    }
    return STATUS_OK;
}

Status add_foreign_key(Definer *definer, RelationId id, ForeignKey key) {
    NumberList family;
    TRY(definer_family(definer, id, &family));
    if (definer_has_rows(definer, id))
        TRY(foreign_key_validate(definer->task, definer_relation(definer, id), &key));
    LIST_EACH (member, family) {
        Relation relation;
        TRY(definer_edit(definer, *member, &relation));
        TRY(require_free_constraint(definer, &relation, key.name));
        key.id = catalog_new_id(definer->catalog);
        TRY(LIST_APPEND(definer->arena, &relation.foreign_keys, key));
        TRY(catalog_replace_relation(definer->catalog, &relation));
    }
    return STATUS_OK;
}

static Status add_foreign_key_syntax(Definer *definer, const Relation *relation,
                                     const SyntaxConstraint *syntax) {
    _Static_assert((int)ACTION_SET_DEFAULT == (int)SYNTAX_ACTION_SET_DEFAULT, "in the same order");
    const Relation *referenced;
    TRY(task_find_relation(definer->task, syntax->referenced, &referenced));
    TRY(require_table(definer, referenced));
    if (referenced->is_temporary != relation->is_temporary)
        return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                         "a foreign key cannot link a temporary table with a permanent one");
    ForeignKey key = {.name = syntax->name,
                      .referenced = referenced->id,
                      .on_delete = (ForeignAction)syntax->on_delete,
                      .on_update = (ForeignAction)syntax->on_update,
                      .matches_full = syntax->matches_full};
    TRY(find_columns(definer->task, relation, syntax->columns, &key.columns));
    TRY(find_referenced_columns(definer, referenced, syntax->referenced_columns,
                                &key.referenced_columns));
    if (key.columns.count != key.referenced_columns.count)
        return error_set(definer->error, SQLSTATE_INVALID_FOREIGN_KEY,
                         "number of referencing and referenced columns for foreign key disagree");
    if (!key.name) TRY(choose_name(definer, relation, key.columns, "fkey", &key.name));
    TRY(check_key_types(definer, relation, &key));
    return add_foreign_key(definer, relation->id, key);
}

static Status add_constraint(Definer *definer, const Relation *relation,
                             const SyntaxConstraint *syntax) {
    uint32_t position;
    switch (syntax->kind) {
    case SYNTAX_CONSTRAINT_CHECK: return add_check_syntax(definer, relation, syntax);
    case SYNTAX_CONSTRAINT_FOREIGN_KEY: return add_foreign_key_syntax(definer, relation, syntax);
    case SYNTAX_CONSTRAINT_NOT_NULL:
        TRY(find_column(definer->task, relation, syntax->columns.items[0], &position));
        return set_not_null(definer, relation->id, position, true);
    default: return add_unique(definer, relation, syntax);
    }
}

// Foreign keys come last, since they may reference a key that is written after them.
Status add_constraints(Definer *definer, RelationId id, SyntaxConstraintList constraints) {
    for (int is_last = 0; is_last <= 1; is_last++) {
        LIST_EACH (syntax, constraints) {
            if ((syntax->kind == SYNTAX_CONSTRAINT_FOREIGN_KEY) == is_last)
                TRY(add_constraint(definer, definer_relation(definer, id), syntax));
        }
    }
    return STATUS_OK;
}

// A NULL new name removes it.
static Status change_constraint(Definer *definer, RelationId id, const char *name,
                                const char *new_name) {
    NumberList family;
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        Relation relation;
        Constraint found;
        TRY(definer_edit(definer, *member, &relation));
        if (!find_constraint(&relation, name, &found) || found.index) continue;
        if (new_name) {
            TRY(require_free_constraint(definer, &relation, new_name));
            *(found.check ? &found.check->name : &found.key->name) = new_name;
        } else if (found.check) {
            LIST_REMOVE(&relation.checks, found.check);
        } else {
            LIST_REMOVE(&relation.foreign_keys, found.key);
        }
        TRY(catalog_replace_relation(definer->catalog, &relation));
    }
    return STATUS_OK;
}

Status remove_constraint(Definer *definer, RelationId id, const char *name) {
    return change_constraint(definer, id, name, NULL);
}

static Status find_own_constraint(Definer *definer, const Relation *relation, const char *name,
                                  Constraint *found) {
    const Relation *parent = definer_relation(definer, relation->bound.parent);
    if (!find_constraint(relation, name, found))
        return error_set(definer->error, SQLSTATE_UNDEFINED_OBJECT,
                         "constraint \"%s\" of relation \"%s\" does not exist", name,
                         relation->name);
    Constraint above;
    if (!parent || found->index || !find_constraint(parent, name, &above) || above.index)
        return STATUS_OK;
    return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                     "constraint \"%s\" of relation \"%s\" is inherited from its parent", name,
                     relation->name);
}

Status drop_constraint(Definer *definer, RelationId id, const char *name, bool may_be_missing,
                       bool cascades) {
    const Relation *relation = definer_relation(definer, id);
    Constraint found;
    if (may_be_missing && !find_constraint(relation, name, &found)) {
        connection_notice(definer->connection, SQLSTATE_SUCCESS,
                          "constraint \"%s\" of relation \"%s\" does not exist, skipping", name,
                          relation->name);
        return STATUS_OK;
    }
    TRY(find_own_constraint(definer, relation, name, &found));
    return found.index ? drop_index(definer, id, found.index, cascades)
                       : remove_constraint(definer, id, name);
}

Status rename_constraint(Definer *definer, RelationId id, const char *name, const char *new_name) {
    const Relation *relation = definer_relation(definer, id);
    Constraint found;
    TRY(find_own_constraint(definer, relation, name, &found));
    TRY(require_free_constraint(definer, relation, new_name));
    return found.index ? rename_index(definer, id, found.index->id, new_name)
                       : change_constraint(definer, id, name, new_name);
}
