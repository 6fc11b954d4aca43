// Where things are named: schemas, new names, the targets of ALTER and DROP, and renaming.
#include "api/define/define.h"
#include "api/system/system.h"

Status missing_schema(Error *error, Position position, const char *schema) {
    return error_at(error, position, SQLSTATE_INVALID_SCHEMA_NAME, "schema \"%s\" does not exist",
                    schema);
}

Status require_user_schema(Error *error, const char *schema) {
    if (!schema_is_system(schema) && !schema_is_temporary(schema)) return STATUS_OK;
    return error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for schema %s",
                     schema);
}

static const char *real_schema(const FreshetConnection *connection, const char *schema) {
    return name_equal(schema, "pg_temp") ? connection->temporary_schema : schema;
}

Status resolve_new_name(Task task, SyntaxName name, bool is_temporary, NewName *resolved) {
    FreshetConnection *connection = task.connection;
    Error *error = task_error(task);
    const char *schema = name.schema    ? real_schema(connection, name.schema)
                         : is_temporary ? connection->temporary_schema
                                        : connection_current_schema(connection);
    if (!schema)
        return error_at(error, name.position, SQLSTATE_INVALID_SCHEMA_NAME,
                        "no schema has been selected to create in");
    *resolved = (NewName){schema, name.name, name_equal(schema, connection->temporary_schema)};
    if (resolved->is_temporary) return STATUS_OK;
    if (is_temporary)
        return error_at(error, name.position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "cannot create temporary relation in non-temporary schema");
    TRY(require_user_schema(error, schema));
    return catalog_has_schema(task_catalog(task), schema)
               ? STATUS_OK
               : missing_schema(error, name.position, schema);
}

Status require_free_name(Definer *definer, const char *schema, const char *name) {
    if (!catalog_name_is_taken(task_catalog(definer->task), schema, name)) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists",
                     name);
}

static Status open_temporary_schema(Definer *definer) {
    FreshetConnection *connection = definer->connection;
    if (!connection->has_temporary_schema) connection->settings_stamp++;
    connection->has_temporary_schema = true;
    if (catalog_has_schema(task_catalog(definer->task), connection->temporary_schema))
        return STATUS_OK;
    return catalog_create_schema(definer->catalog, connection->temporary_schema);
}

Status claim_name(Definer *definer, SyntaxName name, bool is_temporary, bool may_exist,
                  NewName *claimed) {
    TRY(resolve_new_name(definer->task, name, is_temporary, claimed));
    if (require_free_name(definer, claimed->schema, name.name) == STATUS_OK)
        return claimed->is_temporary ? open_temporary_schema(definer) : STATUS_OK;
    if (!may_exist) return STATUS_FAILED;
    connection_notice(definer->connection, SQLSTATE_DUPLICATE_TABLE,
                      "relation \"%s\" already exists, skipping", name.name);
    claimed->name = NULL;
    return STATUS_OK;
}

static const char *const kind_names[] = {"table", "view",     "materialized view",
                                         "index", "sequence", "schema"};

SyntaxObjectKind target_kind(const Target *target) {
    if (target->index) return SYNTAX_OBJECT_INDEX;
    switch (target->relation->kind) {
    case RELATION_VIEW: return SYNTAX_OBJECT_VIEW;
    case RELATION_MATERIALIZED_VIEW: return SYNTAX_OBJECT_MATERIALIZED_VIEW;
    case RELATION_SEQUENCE: return SYNTAX_OBJECT_SEQUENCE;
    default: return SYNTAX_OBJECT_TABLE;
    }
}

Status search_target(Task task, SyntaxName name, Target *target) {
    const Catalog *catalog = task_catalog(task);
    const char *schema = name.schema ? real_schema(task.connection, name.schema) : NULL;
    NameList path = {&schema, 1};
    if (!schema) TRY(connection_search_path(task.connection, task.arena, &path));
    *target = (Target){0};
    for (uint32_t i = 0; i < path.count && !target->relation; i++) {
        target->relation = catalog_find(catalog, path.items[i], name.name);
        if (!target->relation)
            target->index =
                catalog_find_index(catalog, path.items[i], name.name, &target->relation);
    }
    return STATUS_OK;
}

static Status report_missing(Definer *definer, SyntaxObjectKind kind, SyntaxName name,
                             bool may_be_missing) {
    Error *error = definer->error;
    if (may_be_missing) {
        connection_notice(definer->connection, SQLSTATE_SUCCESS,
                          "%s \"%s\" does not exist, skipping", kind_names[kind], name.name);
        return STATUS_OK;
    }
    if (name.schema && !catalog_has_schema(task_catalog(definer->task), name.schema))
        return missing_schema(error, name.position, name.schema);
    return error_at(error, name.position,
                    kind == SYNTAX_OBJECT_INDEX ? SQLSTATE_UNDEFINED_OBJECT
                                                : SQLSTATE_UNDEFINED_TABLE,
                    "%s \"%s\" does not exist", kind_names[kind], name.name);
}

Status find_target(Definer *definer, SyntaxObjectKind kind, SyntaxName name, bool may_be_missing,
                   Target *target) {
    if (name.schema && !name_equal(name.schema, definer->connection->temporary_schema))
        TRY(require_user_schema(definer->error, name.schema));
    TRY(search_target(definer->task, name, target));
    if (!target->relation) return report_missing(definer, kind, name, may_be_missing);
    if (target->relation->kind == RELATION_VIEW_STATE)
        return error_at(definer->error, name.position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "\"%s\" holds the state of a materialized view", name.name);
    if (target->relation->is_building)
        return error_at(definer->error, name.position, SQLSTATE_OBJECT_IN_USE,
                        "materialized view \"%s\" is still being built", target->relation->name);
    if (target_kind(target) == kind) return STATUS_OK;
    error_at(definer->error, name.position, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not %s %s",
             name.name, kind == SYNTAX_OBJECT_INDEX ? "an" : "a", kind_names[kind]);
    return error_hint(definer->error, "It is %s %s.", target->index ? "an" : "a",
                      kind_names[target_kind(target)]);
}

Status require_table(Definer *definer, const Relation *relation) {
    if (relation->kind == RELATION_TABLE || relation->kind == RELATION_PARTITIONED)
        return STATUS_OK;
    return error_set(definer->error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a table",
                     relation->name);
}

static Status check_schema_name(Definer *definer, const char *name) {
    if (strncmp(name, "pg_", 3) == 0) {
        error_set(definer->error, SQLSTATE_RESERVED_NAME, "unacceptable schema name \"%s\"", name);
        return error_detail(definer->error, "The prefix \"pg_\" is reserved for system schemas.");
    }
    if (!catalog_has_schema(task_catalog(definer->task), name) && !schema_is_system(name))
        return STATUS_OK;
    return error_set(definer->error, SQLSTATE_DUPLICATE_SCHEMA, "schema \"%s\" already exists",
                     name);
}

Status create_schema(Definer *definer, const SyntaxCreate *create) {
    const char *name = create->name.name;
    if (check_schema_name(definer, name) == STATUS_OK)
        return catalog_create_schema(definer->catalog, name);
    if (!create->if_not_exists || !error_is(definer->error, SQLSTATE_DUPLICATE_SCHEMA))
        return STATUS_FAILED;
    connection_notice(definer->connection, SQLSTATE_DUPLICATE_SCHEMA,
                      "schema \"%s\" already exists, skipping", name);
    return STATUS_OK;
}

static Status set_name(Definer *definer, RelationId id, const char *schema, const char *name) {
    TRY(views_follow_rename(definer, id, schema, name));
    Relation relation = *definer_relation(definer, id);
    if (!name_equal(schema, relation.schema)) {
        LIST_EACH (index, relation.indexes)
            TRY(require_free_name(definer, schema, index->layout.name));
    }
    TRY(require_free_name(definer, schema, name));
    relation.schema = schema;
    relation.name = name;
    return catalog_replace_relation(definer->catalog, &relation);
}

Status rename_relation(Definer *definer, RelationId id, const char *schema, const char *name) {
    bool moves = !name_equal(schema, definer_relation(definer, id)->schema);
    TRY(set_name(definer, id, schema, name));
    if (!moves) return STATUS_OK;
    RelationList relations = catalog_relations(task_catalog(definer->task));
    LIST_EACH (owned, relations) {
        if ((*owned)->owner == id) TRY(set_name(definer, (*owned)->id, schema, (*owned)->name));
    }
    return STATUS_OK;
}

Status rename_schema(Definer *definer, SyntaxName old, const char *name) {
    const Catalog *catalog = task_catalog(definer->task);
    TRY(require_user_schema(definer->error, old.name));
    const Schema *schema = catalog_find_schema(catalog, old.name);
    if (!schema) return missing_schema(definer->error, old.position, old.name);
    TRY(check_schema_name(definer, name));
    // The views that are rewritten on the way are bound while both names are in use.
    TRY(catalog_create_schema(definer->catalog, name));
    RelationId interim = catalog_find_schema(task_catalog(definer->task), name)->id;
    RelationList relations = catalog_relations(catalog);
    LIST_EACH (relation, relations) {
        if (name_equal((*relation)->schema, schema->name))
            TRY(set_name(definer, (*relation)->id, name, (*relation)->name));
    }
    TRY(catalog_drop_schema(definer->catalog, interim));
    return catalog_rename_schema(definer->catalog, schema->id, name);
}
