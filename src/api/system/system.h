// system/system.h: pg_catalog, information_schema and Freshet's own system views.
// Each is a table function over the connection's catalog, or the SQL of a query over those.
#pragma once

#include "api/task.h"

static inline bool schema_is_system(const char *schema) {
    return name_equal(schema, "pg_catalog") || name_equal(schema, "information_schema");
}

// For BindEnvironment.
const TableFunction *system_find_table(void *host, const char *schema, const char *name);
const char *system_find_view(void *host, const char *schema, const char *name);

int64_t schema_oid(const Catalog *catalog, const char *name); // Zero if there is none.

// For SessionCalls.
void system_describe_object(Buffer *text, ObjectFact fact, int64_t oid, const Value *detail);
Status system_find_object(Arena *arena, TypeAlias alias, const char *name, int64_t *oid);
void system_print_object(Buffer *buffer, TypeAlias alias, int64_t oid);
