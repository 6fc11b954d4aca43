// Partitioned tables: their keys, and partitions joining and leaving them.
#include "api/define/define.h"

enum { MAX_PARTITION_KEYS = 32, MAX_PARTITION_DEPTH = 64 };

static Status bind_partition_key(Definer *definer, const Relation *relation,
                                 const SyntaxKey *syntax, const Expression **key) {
    StandaloneRequest request = {"partition key expressions", relation};
    TRY(definer_bind(definer, &request, syntax->value, key));
    TRY(require_immutable(definer, *key, "partition key expression"));
    if (!expression_find(*key, EXPRESSION_COLUMN))
        return error_at(definer->error, syntax->value->position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                        "cannot use constant expression as partition key");
    for (uint32_t i = 0; i < relation->columns.count; i++) {
        if (relation->columns.items[i].is_generated && expression_reads_position(*key, i))
            return error_at(definer->error, syntax->value->position,
                            SQLSTATE_INVALID_OBJECT_DEFINITION,
                            "cannot use generated column in partition key");
    }
    return require_order(definer, *key);
}

Status bind_partitioning(Definer *definer, const SyntaxCreateTable *create, RelationId id) {
    if (!create->partition_method) return STATUS_OK;
    SyntaxKeyList keys = create->partition_keys;
    Relation relation = *definer_relation(definer, id);
    Partitioning *partitioning = &relation.partitioning;
    partitioning->method = create->partition_method == SYNTAX_PARTITION_RANGE  ? PARTITION_RANGE
                           : create->partition_method == SYNTAX_PARTITION_LIST ? PARTITION_LIST
                                                                               : PARTITION_HASH;
    if (partitioning->method == PARTITION_LIST && keys.count > 1)
        return error_set(definer->error, SQLSTATE_INVALID_OBJECT_DEFINITION,
                         "cannot use \"list\" partition strategy with more than one column");
    if (keys.count > MAX_PARTITION_KEYS)
        return error_set(definer->error, SQLSTATE_TOO_MANY_COLUMNS,
                         "cannot partition using more than %d columns", MAX_PARTITION_KEYS);
    TRY(LIST_NEW(definer->arena, &partitioning->keys, keys.count));
    for (uint32_t i = 0; i < keys.count; i++)
        TRY(bind_partition_key(definer, &relation, &keys.items[i], &partitioning->keys.items[i]));
    return catalog_replace_relation(definer->catalog, &relation);
}

static uint32_t partition_height(const Definer *definer, const Relation *relation) {
    uint32_t height = 0;
    LIST_EACH (child, relation->partitioning.children) {
        uint32_t below = partition_height(definer, definer_relation(definer, *child)) + 1;
        height = MAX(height, below);
    }
    return height;
}

static Status check_lineage(Definer *definer, const Relation *parent, const Relation *child) {
    Error *error = definer->error;
    if (parent->kind != RELATION_PARTITIONED)
        return error_set(error, SQLSTATE_INVALID_OBJECT_DEFINITION, "\"%s\" is not partitioned",
                         parent->name);
    if (child->bound.parent)
        return error_set(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is already a partition",
                         child->name);
    if (child->is_temporary != parent->is_temporary)
        return error_set(error, SQLSTATE_WRONG_OBJECT_TYPE,
                         "a partition must be temporary if, and only if, its parent is");
    uint32_t depth = partition_height(definer, child);
    for (; parent; parent = definer_relation(definer, parent->bound.parent), depth++) {
        if (parent->id == child->id)
            return error_set(error, SQLSTATE_DUPLICATE_TABLE, "circular inheritance not allowed");
    }
    if (depth <= MAX_PARTITION_DEPTH) return STATUS_OK;
    return error_set(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "partitions can nest at most %d deep",
                     MAX_PARTITION_DEPTH);
}

static const char *column_fault(const ColumnDefinition *wanted, const ColumnDefinition *column) {
    if (!type_equal(column->type, wanted->type)) return "has a different type";
    if (wanted->is_not_null && !column->is_not_null) return "must be marked NOT NULL";
    if (wanted->is_generated != column->is_generated ||
        (column->is_generated && !expression_equal(column->default_value, wanted->default_value)))
        return "is not generated as in the parent";
    return NULL;
}

static Status check_column(Definer *definer, const ColumnDefinition *wanted, const Relation *child,
                           uint32_t position) {
    int32_t found = relation_find_column(child, wanted->name);
    const char *fault =
        found < 0 ? "is missing" : column_fault(wanted, &child->columns.items[found]);
    if (fault)
        return error_set(definer->error, SQLSTATE_DATATYPE_MISMATCH,
                         "column \"%s\" of child table \"%s\" %s", wanted->name, child->name,
                         fault);
    if ((uint32_t)found == position) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "a partition must have its parent's columns in the same order");
}

static bool has_check(const Relation *relation, const CheckConstraint *wanted) {
    LIST_EACH (check, relation->checks) {
        if (name_equal(check->name, wanted->name))
            return expression_equal(check->condition, wanted->condition);
    }
    return false;
}

static Status check_shape(Definer *definer, const Relation *parent, const Relation *child) {
    LIST_EACH (column, child->columns) {
        if (relation_find_column(parent, column->name) < 0)
            return error_set(definer->error, SQLSTATE_DATATYPE_MISMATCH,
                             "table \"%s\" contains column \"%s\" not found in parent \"%s\"",
                             child->name, column->name, parent->name);
    }
    for (uint32_t i = 0; i < parent->columns.count; i++)
        TRY(check_column(definer, &parent->columns.items[i], child, i));
    LIST_EACH (check, parent->checks) {
        if (!has_check(child, check))
            return error_set(definer->error, SQLSTATE_DATATYPE_MISMATCH,
                             "child table is missing constraint \"%s\"", check->name);
    }
    return STATUS_OK;
}

static bool same_layout(const IndexLayout *a, const IndexLayout *b) {
    if (a->is_unique != b->is_unique || a->nulls_collide != b->nulls_collide ||
        a->keys.count != b->keys.count || a->included.count != b->included.count ||
        !a->predicate != !b->predicate ||
        (a->predicate && !expression_equal(a->predicate, b->predicate)))
        return false;
    for (uint32_t i = 0; i < a->keys.count; i++) {
        const IndexKey *left = &a->keys.items[i], *right = &b->keys.items[i];
        if (!expression_equal(left->expression, right->expression) ||
            left->direction.is_descending != right->direction.is_descending ||
            left->direction.nulls_first != right->direction.nulls_first)
            return false;
    }
    LIST_EACH (position, a->included) {
        if (!numbers_contain(b->included, *position)) return false;
    }
    return true;
}

// An index that the table already has is taken over, and not built again.
static Status inherit_index(Definer *definer, RelationId id, const IndexDefinition *model) {
    Relation child;
    TRY(definer_edit(definer, id, &child));
    LIST_EACH (index, child.indexes) {
        if (index->parent || index->users.count > 0 || model->users.count > 0 ||
            index->is_primary != model->is_primary || index->is_constraint < model->is_constraint ||
            !same_layout(&index->layout, &model->layout))
            continue;
        index->parent = model->id;
        return catalog_replace_relation(definer->catalog, &child);
    }
    IndexDefinition index = *model;
    index.layout.name = NULL;
    index.parent = model->id;
    return add_index(definer, id, &index);
}

static Status check_rows(Definer *definer, const Relation *parent, const Relation *child) {
    bool exists = false;
    if (definer_has_rows(definer, child->id)) {
        const Expression *condition;
        TRY(catalog_partition_condition(definer->arena, task_catalog(definer->task), child,
                                        &condition));
        TRY(definer_find_row(definer, child->id, expression_not(definer->arena, condition),
                             &exists));
    }
    if (exists)
        return error_set(definer->error, SQLSTATE_CHECK_VIOLATION,
                         "partition constraint of relation \"%s\" is violated by some row",
                         child->name);
    LIST_EACH (id, parent->partitioning.children) {
        const Relation *sibling = definer_relation(definer, *id);
        if (!sibling->bound.is_default) continue;
        TRY(definer_find_row(definer, *id, child->bound.condition, &exists));
        if (exists)
            return error_set(definer->error, SQLSTATE_CHECK_VIOLATION,
                             "updated partition constraint for default partition \"%s\" would be "
                             "violated by some row",
                             sibling->name);
    }
    return STATUS_OK;
}

Status attach_partition(Definer *definer, RelationId parent_id, RelationId child_id,
                        const SyntaxPartitionBound *bound) {
    Relation parent = *definer_relation(definer, parent_id);
    Relation child = *definer_relation(definer, child_id);
    TRY(check_lineage(definer, &parent, &child));
    TRY(check_shape(definer, &parent, &child));
    TRY(bind_bound(definer, &parent, child.name, bound, &child.bound));
    TRY(check_rows(definer, &parent, &child));
    TRY(catalog_replace_relation(definer->catalog, &child));
    TRY(LIST_APPEND(definer->arena, &parent.partitioning.children, child_id));
    TRY(catalog_replace_relation(definer->catalog, &parent));
    LIST_EACH (index, parent.indexes) TRY(inherit_index(definer, child_id, index));
    LIST_EACH (key, parent.foreign_keys) {
        TRY(remove_constraint(definer, child_id, key->name));
        TRY(add_foreign_key(definer, child_id, *key));
    }
    return STATUS_OK;
}

// It loses what served the parent alone: identity sequences, and the indexes made for views.
static Status stand_alone(Definer *definer, const Relation *before) {
    Relation child;
    TRY(definer_edit(definer, before->id, &child));
    child.bound = (PartitionBound){0};
    LIST_EACH (index, child.indexes) index->parent = 0;
    LIST_EACH (column, child.columns) {
        if (column->identity) column->default_value = NULL;
        column->identity = IDENTITY_NONE;
    }
    TRY(catalog_replace_relation(definer->catalog, &child));
    LIST_EACH (index, before->indexes) {
        if (index->parent && index->users.count > 0)
            TRY(catalog_drop_index(definer->catalog, child.id, index->id));
    }
    return STATUS_OK;
}

Status detach_partition(Definer *definer, RelationId parent_id, RelationId child_id) {
    Relation parent = *definer_relation(definer, parent_id);
    const Relation *child = definer_relation(definer, child_id);
    if (child->bound.parent != parent_id)
        return error_set(definer->error, SQLSTATE_UNDEFINED_TABLE,
                         "relation \"%s\" is not a partition of relation \"%s\"", child->name,
                         parent.name);
    TRY(LIST_UNSHARE(definer->arena, &parent.partitioning.children));
    uint32_t *place = parent.partitioning.children.items;
    while (*place != child_id) place++;
    LIST_REMOVE(&parent.partitioning.children, place);
    TRY(catalog_replace_relation(definer->catalog, &parent));
    TRY(stand_alone(definer, child));
    return validate_references_to(definer, parent_id);
}
