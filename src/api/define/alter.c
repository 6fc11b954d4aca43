// ALTER: finds what each action applies to, and hands it on.
#include "api/define/define.h"

static Status refuse_action(Definer *definer, const SyntaxAlteration *action, const char *kind,
                            const char *name) {
    return error_at(definer->error, action->position, SQLSTATE_WRONG_OBJECT_TYPE,
                    "this ALTER action cannot be performed on %s \"%s\"", kind, name);
}

static Status move_to_schema(Definer *definer, const Relation *relation, const char *schema) {
    NewName name;
    TRY(resolve_new_name(definer->task, (SyntaxName){schema, relation->name}, false, &name));
    if (name.is_temporary || relation->is_temporary)
        return error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "cannot move objects into or out of temporary schemas");
    if (relation->owner)
        return error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "cannot move an owned sequence into another schema");
    if (name_equal(schema, relation->schema)) return STATUS_OK;
    return rename_relation(definer, relation->id, schema, relation->name);
}

static Status alter_default(Definer *definer, const Relation *relation, uint32_t position,
                            const Syntax *syntax) {
    const ColumnDefinition *column = &relation->columns.items[position];
    if (column->identity || column->is_generated)
        return error_set(definer->error, SQLSTATE_SYNTAX_ERROR,
                         "column \"%s\" of relation \"%s\" is %s column", column->name,
                         relation->name, column->identity ? "an identity" : "a generated");
    const Expression *value;
    TRY(bind_column_value(definer, relation, position, &(SyntaxColumn){.default_value = syntax},
                          &value));
    return set_default(definer, relation->id, position, value);
}

static Status require_own_columns(Definer *definer, const Relation *relation) {
    if (!relation->bound.parent) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                     "the columns of partition \"%s\" change only with its parent's",
                     relation->name);
}

static Status alter_column(Definer *definer, const Relation *relation,
                           const SyntaxAlteration *action) {
    uint32_t position;
    if (find_column(definer->task, relation, action->name, &position) != STATUS_OK) {
        if (!action->if_exists) return STATUS_FAILED;
        connection_notice(definer->connection, SQLSTATE_SUCCESS, "%s, skipping",
                          definer->error->message);
        return STATUS_OK;
    }
    if (action->kind == SYNTAX_ALTER_SET_DEFAULT)
        return alter_default(definer, relation, position, action->value);
    if (action->kind == SYNTAX_ALTER_SET_NOT_NULL || action->kind == SYNTAX_ALTER_DROP_NOT_NULL)
        return set_not_null(definer, relation->id, position,
                            action->kind == SYNTAX_ALTER_SET_NOT_NULL);
    TRY(require_own_columns(definer, relation));
    if (action->kind == SYNTAX_ALTER_DROP_COLUMN)
        return drop_column(definer, relation->id, position, action->cascades);
    if (action->kind == SYNTAX_ALTER_SET_TYPE)
        return set_column_type(definer, relation->id, position, action);
    return rename_column(definer, relation->id, position, action->new_name);
}

static Status alter_partitions(Definer *definer, const Relation *parent,
                               const SyntaxAlteration *action) {
    Target child;
    TRY(find_target(definer, SYNTAX_OBJECT_TABLE, action->partition, false, &child));
    if (action->kind == SYNTAX_ALTER_DETACH_PARTITION)
        return detach_partition(definer, parent->id, child.relation->id);
    return attach_partition(definer, parent->id, child.relation->id, &action->bound);
}

static Status alter_distribution(Definer *definer, RelationId id,
                                 const SyntaxDistribution *distribution) {
    NumberList family;
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        Relation relation = *definer_relation(definer, *member);
        TRY(bind_placement(definer, distribution, &relation));
        TRY(catalog_replace_relation(definer->catalog, &relation));
    }
    return STATUS_OK;
}

static Status alter_table(Definer *definer, const Relation *table, const SyntaxAlteration *action) {
    switch (action->kind) {
    case SYNTAX_ALTER_ADD_COLUMN:
        TRY(require_own_columns(definer, table));
        return add_column(definer, table->id, action);
    case SYNTAX_ALTER_ADD_CONSTRAINT:
        return add_constraints(definer, table->id, action->constraints);
    case SYNTAX_ALTER_DROP_CONSTRAINT:
        return drop_constraint(definer, table->id, action->name, action->if_exists,
                               action->cascades);
    case SYNTAX_ALTER_RENAME_CONSTRAINT:
        return rename_constraint(definer, table->id, action->name, action->new_name);
    case SYNTAX_ALTER_SET_OPTIONS:
    case SYNTAX_ALTER_RESET_OPTIONS: return check_storage_options(definer, action->options);
    case SYNTAX_ALTER_ATTACH_PARTITION:
    case SYNTAX_ALTER_DETACH_PARTITION: return alter_partitions(definer, table, action);
    case SYNTAX_ALTER_SET_DISTRIBUTION:
        return alter_distribution(definer, table->id, &action->distribution);
    default: return alter_column(definer, table, action);
    }
}

static Status set_comment(Definer *definer, RelationId id, const SyntaxAlteration *action) {
    Relation relation;
    uint32_t position = 0;
    TRY(definer_edit(definer, id, &relation));
    if (action->name) TRY(find_column(definer->task, &relation, action->name, &position));
    *(action->name ? &relation.columns.items[position].comment : &relation.comment) =
        action->new_name && *action->new_name ? action->new_name : NULL;
    return catalog_replace_relation(definer->catalog, &relation);
}

static Status alter_relation(Definer *definer, const Relation *relation,
                             const SyntaxAlteration *action) {
    if (action->kind == SYNTAX_ALTER_RENAME)
        return rename_relation(definer, relation->id, relation->schema, action->new_name);
    if (action->kind == SYNTAX_ALTER_SET_COMMENT) return set_comment(definer, relation->id, action);
    if (action->kind == SYNTAX_ALTER_SET_SCHEMA)
        return move_to_schema(definer, relation, action->new_name);
    if (relation->kind == RELATION_TABLE || relation->kind == RELATION_PARTITIONED)
        return alter_table(definer, relation, action);
    if (relation->kind == RELATION_SEQUENCE && action->kind == SYNTAX_ALTER_SET_OPTIONS)
        return alter_sequence(definer, relation->id, action->options);
    if (relation->query_sql && action->kind == SYNTAX_ALTER_RENAME_COLUMN)
        return alter_column(definer, relation, action);
    return refuse_action(definer, action, relation_kind_name(relation->kind), relation->name);
}

static Status alter_target(Definer *definer, const Target *target, const SyntaxAlteration *action) {
    if (!target->index)
        return alter_relation(definer, definer_relation(definer, target->relation->id), action);
    if (action->kind == SYNTAX_ALTER_RENAME)
        return rename_index(definer, target->relation->id, target->index->id, action->new_name);
    return refuse_action(definer, action, "index", target->index->layout.name);
}

Status alter_object(Definer *definer, const SyntaxAlter *alter) {
    if (alter->object == SYNTAX_OBJECT_SCHEMA) {
        const SyntaxAlteration *action = alter->actions.items;
        if (alter->actions.count == 1 && action->kind == SYNTAX_ALTER_RENAME)
            return rename_schema(definer, alter->name, action->new_name);
        return refuse_action(definer, action, "schema", alter->name.name);
    }
    // As in PostgreSQL, ALTER TABLE takes a relation of any kind.
    Target target;
    TRY(search_target(definer->task, alter->name, &target));
    bool takes_any = alter->object == SYNTAX_OBJECT_TABLE && target.relation;
    TRY(find_target(definer, takes_any ? target_kind(&target) : alter->object, alter->name,
                    alter->if_exists, &target));
    LIST_EACH (action, alter->actions) {
        if (target.relation) TRY(alter_target(definer, &target, action));
    }
    return STATUS_OK;
}
