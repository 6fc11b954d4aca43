// Creating, dropping and renaming indexes.
#include "api/define/define.h"
#include "api/reference/foreign_key.h"

enum { MAX_INDEX_KEYS = 32 };

Status remap_positions(Arena *arena, ColumnList columns, NumberList *positions) {
    TRY(LIST_UNSHARE(arena, positions));
    LIST_EACH (position, *positions)
        *position = stored_column_position(columns.items[*position].id);
    return STATUS_OK;
}

Status remap_index(Arena *arena, ColumnList columns, IndexDefinition *index) {
    IndexLayout *layout = &index->layout;
    TRY(LIST_UNSHARE(arena, &layout->keys));
    LIST_EACH (key, layout->keys) TRY(read_stored_columns(arena, columns, &key->expression));
    if (layout->predicate) TRY(read_stored_columns(arena, columns, &layout->predicate));
    return remap_positions(arena, columns, &layout->included);
}

static Status bind_key(Definer *definer, const Relation *relation, const SyntaxKey *syntax,
                       IndexKey *key) {
    StandaloneRequest request = {"index expressions", relation};
    key->direction = bind_direction(&(SyntaxOrder){NULL, syntax->is_descending, syntax->nulls});
    TRY(definer_bind(definer, &request, syntax->value, &key->expression));
    return require_immutable(definer, key->expression, "index expression");
}

static Status bind_layout(Definer *definer, const Relation *relation,
                          const SyntaxCreateIndex *create, IndexLayout *layout) {
    *layout = (IndexLayout){.name = create->name,
                            .is_unique = create->is_unique,
                            .nulls_collide = create->are_nulls_equal};
    TRY(LIST_NEW(definer->arena, &layout->keys, create->keys.count));
    for (uint32_t i = 0; i < create->keys.count; i++)
        TRY(bind_key(definer, relation, &create->keys.items[i], &layout->keys.items[i]));
    TRY(find_columns(definer->task, relation, create->included, &layout->included));
    if (!create->predicate) return STATUS_OK;
    StandaloneRequest request = {"index predicates", relation, type_of(TYPE_BOOLEAN)};
    TRY(definer_bind(definer, &request, create->predicate, &layout->predicate));
    return require_immutable(definer, layout->predicate, "index predicate");
}

Status bind_index(Definer *definer, const SyntaxCreateIndex *create, RelationId *id,
                  IndexDefinition *index) {
    const Relation *relation;
    *id = 0;
    *index = (IndexDefinition){0};
    TRY(task_find_relation(definer->task, create->table, &relation));
    if (relation->kind == RELATION_MATERIALIZED_VIEW)
        TRY(task_find_materialized_view(definer->task, create->table, &relation));
    else
        TRY(require_table(definer, relation));
    // An ordered index answers all that a hash index would.
    if (create->method && !name_equal(create->method, "btree") &&
        !name_equal(create->method, "hash"))
        return error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "access method \"%s\" is not supported", create->method);
    TRY(check_storage_options(definer, create->options));
    if (create->if_not_exists && create->name &&
        catalog_name_is_taken(task_catalog(definer->task), relation->schema, create->name)) {
        connection_notice(definer->connection, SQLSTATE_DUPLICATE_TABLE,
                          "relation \"%s\" already exists, skipping", create->name);
        return STATUS_OK;
    }
    *id = relation->id;
    return bind_layout(definer, relation, create, &index->layout);
}

static bool has_column_key(const IndexDefinition *index, const Expression *expression) {
    LIST_EACH (key, index->layout.keys) {
        if (expression->kind == EXPRESSION_COLUMN && expression_equal(key->expression, expression))
            return true;
    }
    return false;
}

// Each partition checks only its own rows, so equal keys must fall into the same one.
static Status check_partition_keys(Definer *definer, RelationId id, const IndexDefinition *index) {
    NumberList family;
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        LIST_EACH (key, definer_relation(definer, *member)->partitioning.keys) {
            if (!has_column_key(index, *key))
                return error_set(
                    definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "unique constraint on partitioned table must include all partitioning columns");
        }
    }
    return STATUS_OK;
}

Status check_index(Definer *definer, RelationId id, const IndexDefinition *index) {
    const Relation *relation = definer_relation(definer, id);
    if (index->layout.name) TRY(require_free_name(definer, relation->schema, index->layout.name));
    if (index->layout.keys.count > MAX_INDEX_KEYS)
        return error_set(definer->error, SQLSTATE_TOO_MANY_COLUMNS,
                         "cannot use more than %d columns in an index", MAX_INDEX_KEYS);
    LIST_EACH (key, index->layout.keys) TRY(require_order(definer, key->expression));
    LIST_EACH (other, relation->indexes) {
        if (index->is_primary && other->is_primary)
            return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                             "multiple primary keys for table \"%s\" are not allowed",
                             relation->name);
    }
    return index->layout.is_unique ? check_partition_keys(definer, id, index) : STATUS_OK;
}

Status add_index(Definer *definer, RelationId id, const IndexDefinition *index) {
    TRY(check_index(definer, id, index));
    LIST_EACH (key, index->layout.keys) {
        if (index->is_primary)
            TRY(set_not_null(definer, id, stored_column_position(key->expression->column.id),
                             true));
    }
    return catalog_create_index(definer->catalog, id, index);
}

bool index_makes_unique(const IndexDefinition *index, NumberList positions) {
    const IndexLayout *layout = &index->layout;
    if (!layout->is_unique || layout->predicate || layout->keys.count != positions.count)
        return false;
    LIST_EACH (key, layout->keys) {
        if (key->expression->kind != EXPRESSION_COLUMN ||
            !numbers_contain(positions, stored_column_position(key->expression->column.id)))
            return false;
    }
    return true;
}

static bool relies_on_index(const ForeignKey *key, const Relation *relation,
                            const IndexDefinition *index) {
    if (key->referenced != relation->id || !index_makes_unique(index, key->referenced_columns))
        return false;
    LIST_EACH (other, relation->indexes) {
        if (other->id != index->id && index_makes_unique(other, key->referenced_columns))
            return false;
    }
    return true;
}

Status drop_index(Definer *definer, RelationId id, const IndexDefinition *index, bool cascades) {
    const Catalog *catalog = task_catalog(definer->task);
    const Relation *relation = catalog_relation(catalog, id);
    const char *object = arena_format(definer->arena, "index %s", index->layout.name);
    TRY(ALLOCATED(object));
    if (index->parent)
        return error_set(definer->error, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
                         "cannot drop %s because the partitioned table's index requires it",
                         object);
    if (index->users.count > 0 ||
        (relation->is_clustered && index->id == relation->indexes.items[0].id))
        return error_set(definer->error, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
                         "cannot drop %s because a materialized view is maintained through it",
                         object);
    RelationList relations = catalog_relations(catalog);
    LIST_EACH (other, relations) {
        LIST_EACH (key, (*other)->foreign_keys) {
            if (relies_on_index(key, relation, index) &&
                !foreign_key_is_inherited(catalog, *other, key))
                TRY(drop_dependent_key(definer, *other, key, cascades, object));
        }
    }
    // A view may group by the primary key, and name the other columns.
    if (index->is_primary) TRY(views_check_later(definer, id));
    return catalog_drop_index(definer->catalog, id, index->id);
}

Status rename_index(Definer *definer, RelationId id, RelationId index, const char *name) {
    Relation relation;
    TRY(definer_edit(definer, id, &relation));
    TRY(require_free_name(definer, relation.schema, name));
    LIST_EACH (each, relation.indexes) {
        if (each->id == index) each->layout.name = name;
    }
    return catalog_replace_relation(definer->catalog, &relation);
}
