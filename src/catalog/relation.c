// What follows from a relation's description.
#include "catalog/catalog.h"

int32_t relation_find_column(const Relation *relation, const char *name) {
    LIST_EACH (column, relation->columns) {
        if (!column->is_hidden && name_equal(column->name, name))
            return (int32_t)(column - relation->columns.items);
    }
    return -1;
}

Status relation_columns(Arena *arena, const Relation *relation, ColumnList *columns) {
    TRY(LIST_NEW(arena, columns, relation->columns.count));
    for (uint32_t i = 0; i < columns->count; i++) columns->items[i] = relation_column(relation, i);
    return STATUS_OK;
}

const char *relation_kind_name(RelationKind kind) {
    switch (kind) {
    case RELATION_VIEW: return "view";
    case RELATION_MATERIALIZED_VIEW: return "materialized view";
    case RELATION_VIEW_STATE: return "view state";
    case RELATION_SEQUENCE: return "sequence";
    default: return "table";
    }
}

static Status add_leaves(Arena *arena, const Catalog *catalog, const Relation *relation,
                         RelationList *leaves) {
    if (relation->kind != RELATION_PARTITIONED) return LIST_APPEND(arena, leaves, relation);
    TRY(context_check_stack(arena->context));
    LIST_EACH (child, relation->partitioning.children)
        TRY(add_leaves(arena, catalog, catalog_relation(catalog, *child), leaves));
    return STATUS_OK;
}

Status catalog_leaves(Arena *arena, const Catalog *catalog, const Relation *relation,
                      RelationList *leaves) {
    *leaves = (RelationList){0};
    return add_leaves(arena, catalog, relation, leaves);
}

uint64_t catalog_row_count(const Catalog *catalog, const Relation *relation) {
    uint64_t count = relation->table ? table_row_count(relation->table) : 0;
    LIST_EACH (child, relation->partitioning.children)
        count += catalog_row_count(catalog, catalog_relation(catalog, *child));
    return count;
}

static Status exclude_siblings(Arena *arena, const Catalog *catalog, const Relation *parent,
                               ExpressionList *conditions) {
    LIST_EACH (child, parent->partitioning.children) {
        const Expression *condition = catalog_relation(catalog, *child)->bound.condition;
        if (!condition) continue;
        TRY(ALLOCATED(condition = expression_not(arena, condition)));
        TRY(LIST_APPEND(arena, conditions, condition));
    }
    return STATUS_OK;
}

Status catalog_partition_condition(Arena *arena, const Catalog *catalog, const Relation *partition,
                                   const Expression **condition) {
    ExpressionList conditions = {0};
    while (partition->bound.parent) {
        const Relation *parent = catalog_relation(catalog, partition->bound.parent);
        if (partition->bound.is_default)
            TRY(exclude_siblings(arena, catalog, parent, &conditions));
        else
            TRY(LIST_APPEND(arena, &conditions, partition->bound.condition));
        partition = parent;
    }
    return ALLOCATED(*condition = expression_and(arena, conditions));
}

static void append_key_name(Buffer *name, const Relation *relation, const Expression *key) {
    if (key->kind == EXPRESSION_COLUMN)
        buffer_format(name, "_%s", relation->columns.items[key->column.id - 1].name);
    else if (key->kind == EXPRESSION_CALL && ascii_is_letter(key->function->name[0]))
        buffer_format(name, "_%s", key->function->name);
    else
        buffer_print(name, "_expr");
}

const char *index_default_name(Arena *arena, const Relation *relation,
                               const IndexDefinition *index) {
    if (index->is_primary) return arena_format(arena, "%s_pkey", relation->name);
    Buffer name = {.context = arena->context};
    buffer_print(&name, relation->name);
    LIST_EACH (key, index->layout.keys) append_key_name(&name, relation, key->expression);
    LIST_EACH (position, index->layout.included)
        buffer_format(&name, "_%s", relation->columns.items[*position].name);
    buffer_print(&name, index->is_constraint ? "_key" : "_idx");
    Text text;
    return buffer_finish(&name, arena, &text) == STATUS_OK ? text.data : NULL;
}

bool layout_has_predicate(const IndexLayout *layout, const Expression *predicate) {
    return layout->predicate && predicate ? expression_equal(layout->predicate, predicate)
                                          : layout->predicate == predicate;
}

bool layout_starts_with(const IndexLayout *layout, const IndexLayout *wanted) {
    if (layout->keys.count < wanted->keys.count || !layout_has_predicate(layout, wanted->predicate))
        return false;
    for (uint32_t i = 0; i < wanted->keys.count; i++) {
        const IndexKey *a = &layout->keys.items[i], *b = &wanted->keys.items[i];
        if (!expression_equal(a->expression, b->expression) ||
            memcmp(&a->direction, &b->direction, sizeof a->direction) != 0)
            return false;
    }
    return true;
}

const IndexDefinition *relation_index_like(const Relation *relation, const IndexLayout *wanted) {
    LIST_EACH (index, relation->indexes) {
        if (index->index && layout_starts_with(&index->layout, wanted)) return index;
    }
    return NULL;
}

bool catalog_keys_find_partition(const Catalog *catalog, const Relation *relation,
                                 const IndexLayout *layout, uint32_t key_count) {
    LIST_EACH (key, relation->partitioning.keys) {
        bool is_given = false;
        for (uint32_t i = 0; i < key_count; i++)
            is_given |= expression_equal(layout->keys.items[i].expression, *key);
        if (!is_given || (*key)->kind != EXPRESSION_COLUMN) return false;
    }
    LIST_EACH (id, relation->partitioning.children) {
        if (!catalog_keys_find_partition(catalog, catalog_relation(catalog, *id), layout,
                                         key_count))
            return false;
    }
    return true;
}
