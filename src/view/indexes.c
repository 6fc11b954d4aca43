// view/indexes.c: makes, shares and drops the indexes that deltas probe.
#include "view/opened.h"

Status indexes_needed(const OpenView *open, IndexNeedList *needs) {
    Query query = open->query;
    *needs = (IndexNeedList){0};
    LIST_EACH (stage, open->circuit.stages) {
        LIST_EACH (source, (*stage)->sources) {
            Rewriter rewriter = {&query, query.arena, {&source->relation, 1}, .needs = *needs};
            PlanRoot unused;
            TRY(stage_update_plan(&rewriter, *stage, &unused));
            *needs = rewriter.needs;
        }
    }
    return STATUS_OK;
}

static Status set_users(const ViewWork *work, const Relation *relation,
                        const IndexDefinition *index, NumberList users) {
    Relation changed = *relation;
    TRY(LIST_UNSHARE(work->arena, &changed.indexes));
    changed.indexes.items[index - relation->indexes.items].users = users;
    return catalog_replace_relation(work->catalog, &changed);
}

static Status acquire(const ViewWork *work, RelationId view, const IndexNeed *need) {
    const Relation *relation = catalog_latest(work->catalog, need->relation->id);
    LIST_EACH (index, relation->indexes) {
        if (need->index ? index->id != need->index->id
                        : !layout_starts_with(&index->layout, &need->layout))
            continue;
        NumberList users = index->users;
        bool needs_no_note = users.count == 0;
        LIST_EACH (user, users) needs_no_note |= *user == view;
        if (needs_no_note) return STATUS_OK;
        TRY(LIST_APPEND(work->arena, &users, view));
        return set_users(work, relation, index, users);
    }
    IndexDefinition index = {.layout = need->layout, .users = {.items = &view, .count = 1}};
    TRY(name_automatic_index(work, relation, &index));
    return catalog_create_index(work->catalog, relation->id, &index);
}

const char *automatic_name(const ViewWork *work, const Relation *relation, const char *role) {
    enum { KEPT_BYTES = 44 };
    Text kept = {relation->name, MIN(strlen(relation->name), (size_t)KEPT_BYTES)};
    kept.size = text_valid_utf8_prefix(kept);
    const char *stem = arena_format(work->arena, "%.*s#%s", TEXT_ARGUMENTS(kept), role);
    return stem ? catalog_free_name(work->catalog, work->arena, relation->schema, stem) : NULL;
}

Status name_automatic_index(const ViewWork *work, const Relation *relation,
                            IndexDefinition *index) {
    return ALLOCATED(index->layout.name = automatic_name(work, relation, "index"));
}

// Longer keys go first, since their indexes may serve the shorter ones too.
Status indexes_acquire(const ViewWork *work, RelationId view, IndexNeedList needs) {
    uint32_t longest = 0;
    LIST_EACH (need, needs) longest = MAX(longest, need->layout.keys.count);
    for (uint32_t length = longest + 1; length-- > 0;) {
        LIST_EACH (need, needs) {
            if (need->layout.keys.count == length) TRY(acquire(work, view, need));
        }
    }
    return STATUS_OK;
}

static Status release(const ViewWork *work, RelationId view, RelationId source, uint32_t position) {
    const Relation *relation = catalog_latest(work->catalog, source);
    const IndexDefinition *index = &relation->indexes.items[position];
    NumberList others = {0};
    LIST_EACH (user, index->users) {
        if (*user != view) TRY(LIST_APPEND(work->arena, &others, *user));
    }
    if (others.count == index->users.count) return STATUS_OK;
    return others.count > 0 ? set_users(work, relation, index, others)
                            : catalog_drop_index(work->catalog, source, index->id);
}

Status indexes_release(const ViewWork *work, RelationId view, NumberList sources) {
    LIST_EACH (source, sources) {
        const Relation *relation = catalog_latest(work->catalog, *source);
        for (uint32_t i = relation ? relation->indexes.count : 0; i-- > 0;)
            TRY(release(work, view, *source, i));
    }
    return STATUS_OK;
}
