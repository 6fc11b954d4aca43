// What follows from a relation's description.
#include "catalog/catalog.h"

int32_t relation_find_column(const Relation *relation, const char *name) {
    LIST_EACH (column, relation->columns) {
        if (!column->is_hidden && name_equal(column->name, name))
            return (int32_t)(column - relation->columns.items);
    }
    return -1;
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
