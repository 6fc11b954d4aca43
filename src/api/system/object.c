// Between the names of objects and their oids, and what pg_get_indexdef and its kin ask.
#include "api/define/define.h"
#include "api/system/definition.h"
#include "api/system/table.h"
#include "syntax/parser.h"

int64_t schema_oid(const Catalog *catalog, const char *name) {
    if (name_equal(name, "pg_catalog")) return CATALOG_SCHEMA_OID;
    if (name_equal(name, "information_schema")) return INFORMATION_SCHEMA_OID;
    const Schema *schema = catalog_find_schema(catalog, name);
    return schema ? schema->id : 0;
}

static Status find_class(Task task, SyntaxName name, int64_t *oid) {
    Target target;
    TRY(search_target(task, name, &target));
    *oid = target.index ? target.index->id : target.relation ? target.relation->id : 0;
    SystemRelation system;
    for (size_t i = 0; !*oid && system_relation_at(i, &system); i++) {
        if (name_equal(system.name, name.name) &&
            name_equal(system.schema, name.schema ? name.schema : "pg_catalog"))
            *oid = system.oid;
    }
    if (*oid) return STATUS_OK;
    return error_set(arena_error(task.arena), SQLSTATE_UNDEFINED_TABLE,
                     "relation \"%s\" does not exist", name.name);
}

static const char *user_name(const FreshetConnection *connection) {
    return connection->settings.values[SETTING_SESSION_AUTHORIZATION]->text;
}

Status system_find_object(Arena *arena, TypeAlias alias, const char *text, int64_t *oid) {
    Task task = {context_connection(arena->context), arena};
    Error *error = arena_error(arena);
    SyntaxName name;
    if (parse_name_text(arena, text_of(text), &name) != STATUS_OK)
        return error_is(error, "42")
                   ? error_set(error, SQLSTATE_INVALID_NAME, "invalid name syntax")
                   : STATUS_FAILED;
    if (alias == ALIAS_REGCLASS) return find_class(task, name, oid);
    if (alias == ALIAS_REGNAMESPACE)
        return (*oid = schema_oid(task_catalog(task), name.name))
                   ? STATUS_OK
                   : missing_schema(error, 0, name.name);
    *oid = USER_OID;
    if (alias == ALIAS_REGROLE)
        return name_equal(name.name, user_name(task.connection))
                   ? STATUS_OK
                   : error_set(error, SQLSTATE_UNDEFINED_OBJECT, "role \"%s\" does not exist",
                               name.name);
    *oid = ARRAY_INPUT_OID;
    if (name_equal(name.name, "array_in")) return STATUS_OK;
    return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "function \"%s\" has no oid",
                     name.name);
}

static Target find_by_oid(const Catalog *catalog, int64_t oid) {
    const Relation *found = catalog_relation(catalog, (RelationId)oid);
    RelationList relations = found ? (RelationList){0} : catalog_relations(catalog);
    LIST_EACH (relation, relations) {
        LIST_EACH (index, (*relation)->indexes) {
            if (index->id == oid) return (Target){*relation, index};
        }
    }
    return (Target){found};
}

static bool find_class_name(const Catalog *catalog, int64_t oid, SyntaxName *name) {
    Target target = find_by_oid(catalog, oid);
    if (target.relation) {
        *name = (SyntaxName){target.relation->schema,
                             target.index ? target.index->layout.name : target.relation->name};
        return true;
    }
    SystemRelation system;
    for (size_t i = 0; system_relation_at(i, &system); i++) {
        *name = (SyntaxName){system.schema, system.name};
        if (system.oid == oid) return true;
    }
    return false;
}

static void print_schema(Buffer *buffer, const Catalog *catalog, int64_t oid) {
    if (oid == CATALOG_SCHEMA_OID) buffer_print(buffer, "pg_catalog");
    if (oid == INFORMATION_SCHEMA_OID) buffer_print(buffer, "information_schema");
    SchemaList schemas = catalog_schemas(catalog);
    LIST_EACH (schema, schemas) {
        if (schema->id == oid) sql_append_name(buffer, schema->name);
    }
}

void system_print_object(Buffer *buffer, TypeAlias alias, int64_t oid) {
    const FreshetConnection *connection = context_connection(buffer->context);
    const Catalog *catalog = catalog_current(connection->catalog);
    SyntaxName name;
    if (alias == ALIAS_REGCLASS && find_class_name(catalog, oid, &name))
        print_visible_name(buffer, name.schema, name.name);
    if (alias == ALIAS_REGNAMESPACE) print_schema(buffer, catalog, oid);
    if (alias == ALIAS_REGROLE && oid == USER_OID) sql_append_name(buffer, user_name(connection));
    if (alias == ALIAS_REGPROC && oid == ARRAY_INPUT_OID) buffer_print(buffer, "array_in");
}

static void print_serial_sequence(Buffer *text, const Catalog *catalog, const Relation *table,
                                  Text column) {
    RelationList relations = catalog_relations(catalog);
    LIST_EACH (each, relations) {
        const Relation *sequence = *each;
        if (sequence->kind != RELATION_SEQUENCE || sequence->owner != table->id ||
            !text_equal(text_of(table->columns.items[sequence->sequence.owner_column - 1].name),
                        column))
            continue;
        append_qualified_name(text, sequence);
        return;
    }
}

static void print_comment(Buffer *text, const Relation *relation, uint32_t column) {
    const char *comment = column == 0 ? relation->comment
                          : column <= relation->columns.count
                              ? relation->columns.items[column - 1].comment
                              : NULL;
    if (comment) buffer_print(text, comment);
}

static void describe_relation_fact(Buffer *text, const Catalog *catalog, const Relation *relation,
                                   ObjectFact fact, const Value *detail) {
    switch (fact) {
    case FACT_VIEW_DEFINITION:
        if (relation->query_sql) buffer_format(text, " %s;", relation->query_sql);
        break;
    case FACT_PARTITION_KEY: print_partition_key(text, relation); break;
    case FACT_PARENT:
        if (relation->bound.parent || relation->kind == RELATION_PARTITIONED)
            buffer_format(text, "%u", relation->bound.parent);
        break;
    case FACT_COMMENT: print_comment(text, relation, detail ? (uint32_t)detail->int32 : 0); break;
    case FACT_SERIAL_SEQUENCE:
        print_serial_sequence(text, catalog, relation, string_text(&detail->string));
        break;
    case FACT_SIZE:
        buffer_format(text, "%llu",
                      relation->table ? (unsigned long long)table_size_in_bytes(relation->table)
                                      : 0);
        break;
    default: break;
    }
}

static void print_visibility(Buffer *text, FreshetConnection *connection, int64_t oid) {
    SyntaxName name;
    if (find_class_name(catalog_current(connection->catalog), oid, &name))
        buffer_print(text, name_is_visible(connection, name.schema, name.name) ? "t" : "f");
}

static void print_any_constraint(Buffer *text, const Catalog *catalog, RelationId id) {
    RelationList relations = catalog_relations(catalog);
    LIST_EACH (relation, relations) {
        if (print_constraint(text, catalog, *relation, id)) return;
    }
}

static void print_database_size(Buffer *text, const Catalog *catalog) {
    RelationList relations = catalog_relations(catalog);
    unsigned long long size = 0;
    LIST_EACH (relation, relations) {
        if ((*relation)->table) size += table_size_in_bytes((*relation)->table);
    }
    buffer_format(text, "%llu", size);
}

static void describe_target(Buffer *text, const Catalog *catalog, Target target, ObjectFact fact,
                            const Value *detail) {
    if (target.index && fact == FACT_INDEX_DEFINITION) {
        if (detail && detail->int32 != 0)
            print_index_column(text, target.relation, target.index, (uint32_t)detail->int32 - 1);
        else
            print_index(text, target.relation, target.index, !detail);
    } else if (target.relation && !target.index) {
        describe_relation_fact(text, catalog, target.relation, fact, detail);
    }
}

void system_describe_object(Buffer *text, ObjectFact fact, int64_t oid, const Value *detail) {
    FreshetConnection *connection = context_connection(text->context);
    const Catalog *catalog = catalog_current(connection->catalog);
    switch (fact) {
    case FACT_IS_VISIBLE: print_visibility(text, connection, oid); break;
    case FACT_CONSTRAINT_DEFINITION: print_any_constraint(text, catalog, (RelationId)oid); break;
    case FACT_DATABASE_SIZE: print_database_size(text, catalog); break;
    default: describe_target(text, catalog, find_by_oid(catalog, oid), fact, detail); break;
    }
}
