// Checks that the ids in a stored catalog lead to relations of the right kinds.
#include "catalog/internal.h"

static bool is_table(const Relation *relation) {
    return relation && (relation->kind == RELATION_TABLE || relation->kind == RELATION_PARTITIONED);
}

static uint32_t count_id(NumberList ids, RelationId wanted) {
    uint32_t count = 0;
    LIST_EACH (id, ids) count += *id == wanted;
    return count;
}

static bool have_same_columns(const Relation *a, const Relation *b) {
    bool are_same = a->columns.count == b->columns.count;
    for (uint32_t i = 0; are_same && i < a->columns.count; i++)
        are_same = type_equal(a->columns.items[i].type, b->columns.items[i].type);
    return are_same;
}

static bool has_sound_ancestors(const Catalog *catalog, const Relation *relation) {
    for (uint32_t depth = 0; relation->bound.parent; depth++) {
        const Relation *parent = catalog_relation(catalog, relation->bound.parent);
        if (!parent || parent->kind != RELATION_PARTITIONED || depth > catalog->relation_count ||
            count_id(parent->partitioning.children, relation->id) != 1 ||
            !have_same_columns(parent, relation))
            return false;
        relation = parent;
    }
    return true;
}

static bool has_sound_links(const Catalog *catalog, const Relation *relation) {
    LIST_EACH (id, relation->partitioning.children) {
        const Relation *child = catalog_relation(catalog, *id);
        if (!is_table(child) || child->bound.parent != relation->id) return false;
    }
    LIST_EACH (key, relation->foreign_keys) {
        const Relation *referenced = catalog_relation(catalog, key->referenced);
        if (!is_table(referenced)) return false;
        LIST_EACH (position, key->referenced_columns) {
            if (*position >= referenced->columns.count) return false;
        }
    }
    return has_sound_ancestors(catalog, relation);
}

bool catalog_has_sound_links(const Catalog *catalog) {
    LIST_EACH (relation, catalog_relations(catalog)) {
        if (!has_sound_links(catalog, *relation)) return false;
    }
    return true;
}
