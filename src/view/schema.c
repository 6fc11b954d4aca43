// view/schema.c: tells, without binding a view's query, whether a change to the catalog touches it.
#include "view/opened.h"

static Status add_reached(Arena *arena, const Catalog *catalog, NumberList ids, ColumnSet *seen,
                          RelationList *reached) {
    LIST_EACH (id, ids) {
        const Relation *relation = catalog_relation(catalog, *id);
        if (!relation || column_set_contains(*seen, *id)) continue;
        TRY(column_set_add(arena, seen, *id));
        TRY(LIST_APPEND(arena, reached, relation));
    }
    return STATUS_OK;
}

Status view_reach(Arena *arena, const Catalog *catalog, const Relation *view,
                  RelationList *reached) {
    ColumnSet seen = {0};
    *reached = (RelationList){0};
    TRY(add_reached(arena, catalog, view->dependencies, &seen, reached));
    for (uint32_t i = 0; i < reached->count; i++) {
        const Relation *relation = reached->items[i];
        TRY(add_reached(arena, catalog,
                        relation->kind == RELATION_VIEW ? relation->dependencies
                                                        : relation->partitioning.children,
                        &seen, reached));
    }
    return STATUS_OK;
}

// Automatic indexes are left out: none is dropped while a view uses it.
static void describe_relation(Buffer *bytes, const Relation *relation) {
    buffer_append_varint(bytes, relation->id);
    buffer_append_varint(bytes, relation->table ? table_id(relation->table) : 0);
    buffer_append_varint(bytes, relation->bound.parent);
    if (relation->kind == RELATION_VIEW) buffer_print(bytes, relation->query_sql);
    LIST_EACH (column, relation->columns) {
        buffer_append(bytes, &column->type, sizeof column->type);
        buffer_append_byte(bytes, (char)column->is_not_null);
    }
    LIST_EACH (index, relation->indexes) {
        if (index->users.count == 0) buffer_append_varint(bytes, index->id);
    }
    LIST_EACH (check, relation->checks) buffer_append_varint(bytes, check->id);
    LIST_EACH (key, relation->foreign_keys) buffer_append_varint(bytes, key->id);
}

Status schema_stamp(Arena *arena, RelationList reached, uint64_t *stamp) {
    Buffer bytes = {.context = arena->context};
    LIST_EACH (relation, reached) describe_relation(&bytes, *relation);
    Status status = buffer_status(&bytes);
    *stamp = hash_bytes(buffer_text(&bytes).data, bytes.size);
    buffer_release(&bytes);
    return status;
}
