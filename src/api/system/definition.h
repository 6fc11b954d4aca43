// system/definition.h: parts of the catalog, written as the SQL that would make them.
#pragma once

#include "api/system/system.h"

// Whether clients are shown it. The state of materialized views is not.
static inline bool relation_is_listed(const Relation *relation) {
    return relation->kind != RELATION_VIEW_STATE && !relation->is_building;
}
static inline bool index_is_listed(const Relation *relation, const IndexDefinition *index) {
    return relation_is_listed(relation) &&
           !(relation->is_clustered && index == relation->indexes.items);
}

// Whether the bare name finds it.
bool name_is_visible(FreshetConnection *connection, const char *schema, const char *name);
// With its schema, unless the bare name finds it.
void print_visible_name(Buffer *sql, const char *schema, const char *name);

void print_stored_expression(Buffer *sql, const Expression *expression);
// The keys come first, then the included columns.
void print_index_column(Buffer *sql, const Relation *relation, const IndexDefinition *index,
                        uint32_t place);
void print_index(Buffer *sql, const Relation *relation, const IndexDefinition *index,
                 bool qualifies);
// False if the relation has no such constraint.
bool print_constraint(Buffer *sql, const Catalog *catalog, const Relation *relation, RelationId id);
void print_partition_key(Buffer *sql, const Relation *relation);
