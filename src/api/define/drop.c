// DROP and TRUNCATE, and what depends on their targets.
#include "api/define/define.h"
#include "api/reference/foreign_key.h"

Status meet_dependent(Definer *definer, bool cascades, const char *object, const char *dependent) {
    TRY(ALLOCATED(dependent));
    if (cascades) {
        connection_notice(definer->connection, SQLSTATE_SUCCESS, "drop cascades to %s", dependent);
        return STATUS_OK;
    }
    error_set(definer->error, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
              "cannot drop %s because other objects depend on it", object);
    error_detail(definer->error, "%s depends on %s", dependent, object);
    return error_hint(definer->error, "Use DROP ... CASCADE to drop the dependent objects too.");
}

const char *describe_relation(Arena *arena, const Relation *relation) {
    return arena_format(arena, "%s %s", relation_kind_name(relation->kind), relation->name);
}

Status drop_dependent_key(Definer *definer, const Relation *relation, const ForeignKey *key,
                          bool cascades, const char *object) {
    TRY(meet_dependent(
        definer, cascades, object,
        arena_format(definer->arena, "constraint %s on table %s", key->name, relation->name)));
    return remove_constraint(definer, relation->id, key->name);
}

typedef struct {
    Definer *definer;
    RelationList relations;
    ColumnSet doomed; // The ids of the relations that go, or that lose their rows.
    bool cascades;
    const char *object;
} Dropping;

static bool is_doomed(const Dropping *dropping, RelationId id) {
    return id && column_set_contains(dropping->doomed, id);
}

static Status doom(Dropping *dropping, RelationId id) {
    return column_set_add(dropping->definer->arena, &dropping->doomed, id);
}

static Status must_follow(Dropping *dropping, const Relation *relation, bool *follows) {
    *follows = is_doomed(dropping, relation->owner) || is_doomed(dropping, relation->bound.parent);
    LIST_EACH (dependency, relation->dependencies) {
        if (*follows || !is_doomed(dropping, *dependency)) continue;
        *follows = true;
        return meet_dependent(dropping->definer, dropping->cascades, dropping->object,
                              describe_relation(dropping->definer->arena, relation));
    }
    return STATUS_OK;
}

static Status doom_dependents(Dropping *dropping) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        LIST_EACH (relation, dropping->relations) {
            bool follows;
            if (is_doomed(dropping, (*relation)->id)) continue;
            TRY(must_follow(dropping, *relation, &follows));
            if (follows) TRY(doom(dropping, (*relation)->id));
            has_grown |= follows;
        }
    }
    return STATUS_OK;
}

static WalkStep stop_at_doomed(const Expression *expression, void *dropping) {
    return is_doomed(dropping, relation_named_by(expression)) ? WALK_STOP : WALK_CONTINUE;
}

static Status release_survivor(Dropping *dropping, const Catalog *catalog,
                               const Relation *relation) {
    Definer *definer = dropping->definer;
    LIST_EACH (key, relation->foreign_keys) {
        if (is_doomed(dropping, key->referenced) &&
            !foreign_key_is_inherited(catalog, relation, key))
            TRY(drop_dependent_key(definer, relation, key, dropping->cascades, dropping->object));
    }
    LIST_EACH (column, relation->columns) {
        if (!column->default_value ||
            !expression_walk(column->default_value, stop_at_doomed, dropping))
            continue;
        TRY(meet_dependent(definer, dropping->cascades && !column->identity, dropping->object,
                           arena_format(definer->arena, "default value for column %s of table %s",
                                        column->name, relation->name)));
        TRY(set_default(definer, relation->id, (uint32_t)(column - relation->columns.items), NULL));
    }
    return STATUS_OK;
}

// Materialized views go first, while the tables that have their indexes and cursors still exist.
static Status drop_doomed(Dropping *dropping) {
    Definer *definer = dropping->definer;
    ViewWork work = task_view_work(definer->task);
    for (uint32_t i = dropping->relations.count; i-- > 0;) {
        const Relation *view = definer_relation(definer, dropping->relations.items[i]->id);
        if (view && view->kind == RELATION_MATERIALIZED_VIEW && is_doomed(dropping, view->id))
            TRY(view_drop(&work, view));
    }
    LIST_EACH (relation, dropping->relations) {
        if (is_doomed(dropping, (*relation)->id))
            TRY(catalog_drop_relation(definer->catalog, (*relation)->id));
    }
    LIST_EACH (relation, dropping->relations) {
        RelationId parent = (*relation)->bound.parent;
        if (parent && is_doomed(dropping, (*relation)->id) && !is_doomed(dropping, parent))
            TRY(validate_references_to(definer, parent));
    }
    return STATUS_OK;
}

Status drop_relations(Definer *definer, NumberList ids, bool cascades, const char *object) {
    const Catalog *catalog = task_catalog(definer->task);
    Dropping dropping = {definer, catalog_relations(catalog), .cascades = cascades,
                         .object = object};
    TRY(ALLOCATED(object));
    LIST_EACH (id, ids) TRY(doom(&dropping, *id));
    TRY(doom_dependents(&dropping));
    LIST_EACH (relation, dropping.relations) {
        if (!is_doomed(&dropping, (*relation)->id))
            TRY(release_survivor(&dropping, catalog, *relation));
    }
    return drop_doomed(&dropping);
}

Status drop_schema(Definer *definer, const Schema *schema, bool cascades) {
    const char *object = arena_format(definer->arena, "schema %s", schema->name);
    RelationList relations = catalog_relations(task_catalog(definer->task));
    NumberList members = {0};
    TRY(ALLOCATED(object));
    LIST_EACH (relation, relations) {
        if (!name_equal((*relation)->schema, schema->name)) continue;
        if (!(*relation)->owner && !(*relation)->is_temporary)
            TRY(meet_dependent(definer, cascades, object,
                               describe_relation(definer->arena, *relation)));
        TRY(LIST_APPEND(definer->arena, &members, (*relation)->id));
    }
    TRY(drop_relations(definer, members, cascades, object));
    return catalog_drop_schema(definer->catalog, schema->id);
}

static Status drop_named_schema(Definer *definer, const SyntaxDrop *drop, const SyntaxName *name) {
    TRY(require_user_schema(definer->error, name->name));
    const Schema *schema = catalog_find_schema(task_catalog(definer->task), name->name);
    if (schema) return drop_schema(definer, schema, drop->cascades);
    if (!drop->if_exists) return missing_schema(definer->error, name->position, name->name);
    connection_notice(definer->connection, SQLSTATE_SUCCESS,
                      "schema \"%s\" does not exist, skipping", name->name);
    return STATUS_OK;
}

static Status drop_named_index(Definer *definer, const Target *target, bool cascades) {
    const char *name = target->index->layout.name;
    if (!target->index->is_constraint)
        return drop_index(definer, target->relation->id, target->index, cascades);
    error_set(definer->error, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
              "cannot drop index %s because constraint %s on table %s requires it", name, name,
              target->relation->name);
    return error_hint(definer->error, "You can drop the constraint instead.");
}

Status drop_objects(Definer *definer, const SyntaxDrop *drop) {
    NumberList ids = {0};
    LIST_EACH (name, drop->names) {
        Target target = {0};
        if (drop->object == SYNTAX_OBJECT_SCHEMA)
            TRY(drop_named_schema(definer, drop, name));
        else
            TRY(find_target(definer, drop->object, *name, drop->if_exists, &target));
        if (target.index)
            TRY(drop_named_index(definer, &target, drop->cascades));
        else if (target.relation)
            TRY(LIST_APPEND(definer->arena, &ids, target.relation->id));
    }
    if (ids.count == 0) return STATUS_OK;
    const Relation *first = definer_relation(definer, ids.items[0]);
    return drop_relations(definer, ids, drop->cascades,
                          ids.count > 1 ? "one of the named objects"
                                        : describe_relation(definer->arena, first));
}

// ---- TRUNCATE ----

static Status doom_family(Dropping *dropping, RelationId id) {
    NumberList family;
    TRY(definer_family(dropping->definer, id, &family));
    LIST_EACH (member, family) TRY(doom(dropping, *member));
    return STATUS_OK;
}

static bool loses_rows(const Dropping *dropping, RelationId id) {
    LIST_EACH (child, definer_relation(dropping->definer, id)->partitioning.children) {
        if (loses_rows(dropping, *child)) return true;
    }
    return is_doomed(dropping, id);
}

static Status doom_referencing(Dropping *dropping, const Relation *relation, bool *has_grown) {
    Definer *definer = dropping->definer;
    LIST_EACH (key, relation->foreign_keys) {
        if (is_doomed(dropping, relation->id) || !loses_rows(dropping, key->referenced)) continue;
        if (!dropping->cascades) {
            error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                      "cannot truncate a table referenced in a foreign key constraint");
            return error_hint(
                definer->error,
                "Truncate table \"%s\" at the same time, or use TRUNCATE ... CASCADE.",
                relation->name);
        }
        connection_notice(definer->connection, SQLSTATE_SUCCESS,
                          "truncate cascades to table \"%s\"", relation->name);
        TRY(doom_family(dropping, relation->id));
        *has_grown = true;
    }
    return STATUS_OK;
}

Status truncate_tables(Definer *definer, const SyntaxDrop *truncate) {
    Dropping dropping = {definer, catalog_relations(task_catalog(definer->task)),
                         .cascades = truncate->cascades};
    LIST_EACH (name, truncate->names) {
        Target target;
        TRY(find_target(definer, SYNTAX_OBJECT_TABLE, *name, false, &target));
        TRY(doom_family(&dropping, target.relation->id));
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        LIST_EACH (relation, dropping.relations)
            TRY(doom_referencing(&dropping, *relation, &has_grown));
    }
    SyntaxOption restart = {"restart"};
    LIST_EACH (each, dropping.relations) {
        const Relation *relation = *each;
        if (relation->table && is_doomed(&dropping, relation->id))
            TRY(table_truncate(definer->connection->transaction, relation->table));
        if (relation->kind == RELATION_SEQUENCE && truncate->restarts_identity &&
            is_doomed(&dropping, relation->owner))
            TRY(alter_sequence(definer, relation->id, (SyntaxOptionList){&restart, 1}));
    }
    return STATUS_OK;
}
