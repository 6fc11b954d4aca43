// view/swap.c: puts a view that was built online in the place of the one that it replaces.
// The id stays with the name, since other views depend on it. The two trade everything else, and
// the spare one is dropped with the old tables.
#include "view/build.h"

static RelationId traded(RelationId id, RelationId a, RelationId b) {
    if (id == a) return b;
    return id == b ? a : id;
}

static Status trade_users(Arena *arena, Relation *relation, RelationId a, RelationId b) {
    TRY(LIST_UNSHARE(arena, &relation->indexes));
    LIST_EACH (index, relation->indexes) {
        TRY(LIST_UNSHARE(arena, &index->users));
        LIST_EACH (user, index->users) *user = traded(*user, a, b);
    }
    relation->owner = traded(relation->owner, a, b);
    return STATUS_OK;
}

static Status trade_in(const ViewWork *work, NumberList ids, ColumnSet *done, RelationId a,
                       RelationId b) {
    LIST_EACH (id, ids) {
        if (column_set_contains(*done, *id)) continue;
        Relation relation = *catalog_latest(work->catalog, *id);
        TRY(column_set_add(work->arena, done, *id));
        TRY(trade_users(work->arena, &relation, a, b));
        TRY(catalog_replace_relation(work->catalog, &relation));
    }
    return STATUS_OK;
}

// The user's indexes were built again, in order and under passing names.
static Status restore_index_names(Arena *arena, const Relation *old, Relation *built) {
    uint32_t next = 0;
    LIST_EACH (index, old->indexes) {
        if (index->users.count > 0) continue;
        while (next < built->indexes.count && built->indexes.items[next].users.count > 0) next++;
        if (next == built->indexes.count ||
            !layout_starts_with(&built->indexes.items[next].layout, &index->layout)) {
            return error_set(arena_error(arena), SQLSTATE_SERIALIZATION_FAILURE,
                             "the indexes of \"%s\" changed while it was being replaced",
                             old->name);
        }
        built->indexes.items[next++].layout.name = index->layout.name;
    }
    return STATUS_OK;
}

Status view_take_place(Build *build, RelationId replaced) {
    ViewWork *work = build->work;
    RelationId spare = build->description.id;
    const Relation *found = catalog_latest(work->catalog, replaced);
    if (!found)
        return error_set(arena_error(work->arena), SQLSTATE_SERIALIZATION_FAILURE,
                         "the materialized view was dropped while it was being replaced");
    Relation old = *found, built = *catalog_latest(work->catalog, spare);
    ViewRecord record;
    ColumnSet done = {0};
    TRY(record_decode(work->arena, &old, &record));
    TRY(build_drop_cursors(work, replaced, record.sources));
    NumberList touched[] = {record.states, record.sources, build->open.record.states,
                            build->open.record.sources};
    for (size_t i = 0; i < COUNT_OF(touched); i++)
        TRY(trade_in(work, touched[i], &done, replaced, spare));
    TRY(trade_users(work->arena, &built, replaced, spare));
    TRY(restore_index_names(work->arena, &old, &built));
    old.id = spare;
    old.name = built.name;
    old.indexes = (IndexList){0};
    TRY(catalog_replace_relation(work->catalog, &old));
    built.id = replaced;
    built.name = found->name;
    TRY(catalog_replace_relation(work->catalog, &built));
    return view_drop(work, catalog_latest(work->catalog, spare));
}
