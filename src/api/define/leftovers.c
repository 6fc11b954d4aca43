// Drops what a connection or a crash leaves behind: temporary relations, and half-built views.
#include <stdlib.h>

#include "api/define/define.h"

Status drop_temporary_schema(Definer *definer, const char *name) {
    const Schema *schema = catalog_find_schema(task_catalog(definer->task), name);
    return schema ? drop_schema(definer, schema, true) : STATUS_OK;
}

static bool is_in_use(FreshetDatabase *database, const char *schema) {
    uint32_t id = (uint32_t)strtoul(schema + strlen(TEMPORARY_SCHEMA_PREFIX), NULL, 10);
    pthread_mutex_lock(&database->lock);
    const FreshetConnection *connection = database->connections;
    while (connection && connection->id != id) connection = connection->next;
    pthread_mutex_unlock(&database->lock);
    return connection != NULL;
}

Status drop_abandoned_relations(Definer *definer) {
    SchemaList schemas = catalog_schemas(task_catalog(definer->task));
    LIST_EACH (schema, schemas) {
        if (schema_is_temporary(schema->name) &&
            !is_in_use(definer->connection->database, schema->name))
            TRY(drop_schema(definer, schema, true));
    }
    return STATUS_OK;
}

static Status drop_unfinished_views(Definer *definer) {
    ViewWork work = task_view_work(definer->task);
    RelationList relations = catalog_relations(task_catalog(definer->task));
    LIST_EACH (relation, relations) {
        if ((*relation)->is_building && (*relation)->kind == RELATION_MATERIALIZED_VIEW)
            TRY(view_drop(&work, definer_relation(definer, (*relation)->id)));
    }
    return STATUS_OK;
}

static Status drop_and_commit(Task task, Status (*drop)(Definer *)) {
    TRY(block_try_turn(task.connection));
    Definer definer = definer_begin(task);
    TRY(drop(&definer));
    TRY(definer_settle(&definer));
    return block_commit(task.connection);
}

static Status clean_up(FreshetConnection *connection, Status (*drop)(Definer *)) {
    Arena arena = {.context = &connection->context};
    block_enter(connection);
    Status status = drop_and_commit((Task){connection, &arena}, drop);
    arena_release(&arena);
    if (status != STATUS_OK) block_rollback(connection);
    return status;
}

// If another has the turn, they wait for the next definition, or for the next open.
void abandon_temporary_relations(FreshetConnection *connection) {
    clean_up(connection, drop_abandoned_relations);
}

Status abandon_unfinished_views(FreshetConnection *connection) {
    block_enter(connection);
    Status status = block_access(connection, ACCESS_CATALOG, "");
    bool has_any = false;
    RelationList relations = status == STATUS_OK
                                 ? catalog_relations(catalog_current(connection->catalog))
                                 : (RelationList){0};
    LIST_EACH (relation, relations) has_any |= (*relation)->is_building;
    block_rollback(connection);
    return has_any ? clean_up(connection, drop_unfinished_views) : status;
}
