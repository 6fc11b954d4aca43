#include "api/system/definition.h"

#include "syntax/parser.h"

bool name_is_visible(FreshetConnection *connection, const char *schema, const char *name) {
    const Catalog *catalog = catalog_current(connection->catalog);
    if (name_equal(schema, connection->temporary_schema) || name_equal(schema, "pg_catalog"))
        return true;
    if (catalog_name_is_taken(catalog, connection->temporary_schema, name)) return false;
    LIST_EACH (searched, connection->settings.values[SETTING_SEARCH_PATH]->names) {
        if (name_equal(*searched, schema)) return true;
        if (catalog_name_is_taken(catalog, *searched, name)) return false;
    }
    return false;
}

void print_visible_name(Buffer *sql, const char *schema, const char *name) {
    if (name_is_visible(context_connection(sql->context), schema, name))
        sql_append_name(sql, name);
    else
        append_qualified_name(sql, &(Relation){.schema = schema, .name = name});
}

// The cast to the column's type was not written, and clients look for a bare nextval(...).
void print_stored_expression(Buffer *sql, const Expression *expression) {
    if (expression->kind == EXPRESSION_CAST && expression->cast != CAST_EXPLICIT)
        expression = expression->children.items[0];
    expression_print(sql, expression);
}

static void print_key(Buffer *sql, const Expression *key) {
    bool is_bare = key->kind == EXPRESSION_COLUMN ||
                   (key->kind == EXPRESSION_CALL && ascii_is_letter(key->function->name[0]));
    if (!is_bare) buffer_append_byte(sql, '(');
    expression_print(sql, key);
    if (!is_bare) buffer_append_byte(sql, ')');
}

static void print_columns(Buffer *sql, const Relation *relation, NumberList positions) {
    LIST_EACH (position, positions) {
        buffer_print(sql, position == positions.items ? "(" : ", ");
        sql_append_name(sql, relation->columns.items[*position].name);
    }
    buffer_append_byte(sql, ')');
}

void print_index_column(Buffer *sql, const Relation *relation, const IndexDefinition *index,
                        uint32_t place) {
    const IndexLayout *layout = &index->layout;
    if (place < layout->keys.count)
        print_key(sql, layout->keys.items[place].expression);
    else if (place - layout->keys.count < layout->included.count)
        sql_append_name(
            sql, relation->columns.items[layout->included.items[place - layout->keys.count]].name);
}

static void print_keys(Buffer *sql, const Relation *relation, const IndexLayout *layout) {
    LIST_EACH (key, layout->keys) {
        buffer_print(sql, key == layout->keys.items ? "(" : ", ");
        print_key(sql, key->expression);
        if (key->direction.is_descending) buffer_print(sql, " DESC");
        if (key->direction.nulls_first != key->direction.is_descending)
            buffer_print(sql, key->direction.nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    buffer_append_byte(sql, ')');
    if (layout->included.count == 0) return;
    buffer_print(sql, " INCLUDE ");
    print_columns(sql, relation, layout->included);
}

void print_index(Buffer *sql, const Relation *relation, const IndexDefinition *index,
                 bool qualifies) {
    const IndexLayout *layout = &index->layout;
    buffer_print(sql, layout->is_unique ? "CREATE UNIQUE INDEX " : "CREATE INDEX ");
    sql_append_name(sql, layout->name);
    buffer_print(sql, " ON ");
    if (qualifies)
        append_qualified_name(sql, relation);
    else
        print_visible_name(sql, relation->schema, relation->name);
    buffer_print(sql, " USING btree ");
    print_keys(sql, relation, layout);
    if (layout->nulls_collide) buffer_print(sql, " NULLS NOT DISTINCT");
    if (!layout->predicate) return;
    buffer_print(sql, " WHERE ");
    expression_print(sql, layout->predicate);
}

static void print_foreign_key(Buffer *sql, const Catalog *catalog, const Relation *relation,
                              const ForeignKey *key) {
    static const char *const actions[] = {"", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"};
    const Relation *referenced = catalog_relation(catalog, key->referenced);
    buffer_print(sql, "FOREIGN KEY ");
    print_columns(sql, relation, key->columns);
    buffer_print(sql, " REFERENCES ");
    print_visible_name(sql, referenced->schema, referenced->name);
    print_columns(sql, referenced, key->referenced_columns);
    if (key->matches_full) buffer_print(sql, " MATCH FULL");
    if (key->on_update) buffer_format(sql, " ON UPDATE %s", actions[key->on_update]);
    if (key->on_delete) buffer_format(sql, " ON DELETE %s", actions[key->on_delete]);
}

bool print_constraint(Buffer *sql, const Catalog *catalog, const Relation *relation,
                      RelationId id) {
    LIST_EACH (check, relation->checks) {
        if (check->id != id) continue;
        buffer_print(sql, "CHECK (");
        expression_print(sql, check->condition);
        buffer_append_byte(sql, ')');
        return true;
    }
    LIST_EACH (key, relation->foreign_keys) {
        if (key->id != id) continue;
        print_foreign_key(sql, catalog, relation, key);
        return true;
    }
    LIST_EACH (index, relation->indexes) {
        if (index->id != id || !index->is_constraint) continue;
        buffer_print(sql, index->is_primary             ? "PRIMARY KEY "
                          : index->layout.nulls_collide ? "UNIQUE NULLS NOT DISTINCT "
                                                        : "UNIQUE ");
        print_keys(sql, relation, &index->layout);
        return true;
    }
    return false;
}

void print_partition_key(Buffer *sql, const Relation *relation) {
    static const char *const methods[] = {"RANGE (", "LIST (", "HASH ("};
    ExpressionList keys = relation->partitioning.keys;
    LIST_EACH (key, keys) {
        buffer_print(sql, key == keys.items ? methods[relation->partitioning.method] : ", ");
        print_key(sql, *key);
    }
    if (keys.count > 0) buffer_append_byte(sql, ')');
}
