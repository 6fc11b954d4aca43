// view/registry.c: knows which views a write concerns, and maintains them, each after those it
// reads.
#include <pthread.h>

#include "view/build.h"
#include "view/maintainer.h"
#include "view/registry.h"

typedef struct {
    const Relation *view;
    LIST(Table *) inputs;
    bool is_deferred;
    bool is_outdated; // What it reads has changed since its record was written.
    bool is_placed;
    Maintainer *maintainer; // Made at its first change.
    uint64_t last_round;
    _Atomic uint64_t count, nanoseconds;
} Entry;

typedef struct {
    Arena arena;
    const Catalog *catalog;
    LIST(Entry) entries; // In order of id.
    LIST(Entry *) order;
} Listing;

struct ViewRegistry {
    pthread_mutex_t lock; // For those who read the counters without the turn.
    Listing listing;
    uint64_t stamp, round;
    bool has_outdated;
};

Status view_registry_create(Context *context, ViewRegistry **registry) {
    TRY(HEAP_NEW(context, *registry, 1));
    pthread_mutex_init(&(*registry)->lock, NULL);
    return STATUS_OK;
}

static void release_listing(Listing *listing, Context *context) {
    LIST_EACH (entry, listing->entries) maintainer_destroy(entry->maintainer, context);
    listing->arena.context = context;
    arena_release(&listing->arena);
    catalog_release(listing->catalog);
}

void view_registry_destroy(ViewRegistry *registry, Context *context) {
    release_listing(&registry->listing, context);
    pthread_mutex_destroy(&registry->lock);
    memory_free(registry);
}

static Entry *find_entry(const Listing *listing, RelationId id) {
    uint32_t low = 0, high = listing->entries.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        Entry *entry = &listing->entries.items[middle];
        if (entry->view->id == id) return entry;
        if (entry->view->id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

static Status add_input(Listing *listing, Entry *entry, RelationId id) {
    const Relation *relation = catalog_relation(listing->catalog, id);
    return relation ? LIST_APPEND(&listing->arena, &entry->inputs, relation->table) : STATUS_OK;
}

// Puts the entry in the order, after the views that it reads.
static Status place_entry(Listing *listing, Arena *scratch, Entry *entry) {
    if (!entry || entry->is_placed) return STATUS_OK;
    TRY(context_check_stack(scratch->context));
    entry->is_placed = true;
    ViewRecord record;
    RelationList reached;
    uint64_t stamp;
    TRY(record_decode(scratch, entry->view, &record));
    TRY(view_reach(scratch, listing->catalog, entry->view, &reached));
    TRY(schema_stamp(scratch, reached, &stamp));
    entry->is_deferred = record.is_deferred;
    entry->is_outdated = stamp != record.schema_stamp;
    LIST_EACH (source, record.sources) TRY(add_input(listing, entry, *source));
    if (record.has_clock) TRY(add_input(listing, entry, record.states.items[0]));
    LIST_EACH (relation, reached)
        TRY(place_entry(listing, scratch, find_entry(listing, (*relation)->id)));
    return LIST_APPEND(&listing->arena, &listing->order, entry);
}

static Status make_listing(Listing *listing, Arena *scratch) {
    LIST_EACH (relation, catalog_relations(listing->catalog)) {
        if ((*relation)->kind != RELATION_MATERIALIZED_VIEW || (*relation)->is_building) continue;
        TRY(LIST_APPEND(&listing->arena, &listing->entries, (Entry){*relation}));
    }
    LIST_EACH (entry, listing->entries) {
        ArenaMark mark = arena_mark(scratch);
        TRY(place_entry(listing, scratch, entry));
        arena_rewind(scratch, mark);
    }
    return STATUS_OK;
}

static void inherit(Entry *entry, Entry *old, const Catalog *catalog) {
    entry->last_round = old->last_round;
    entry->count = old->count;
    entry->nanoseconds = old->nanoseconds;
    if (!old->maintainer || !maintainer_adopt(old->maintainer, catalog)) return;
    entry->maintainer = old->maintainer;
    old->maintainer = NULL;
}

static Status follow_catalog(const ViewWork *work) {
    ViewRegistry *registry = work->registry;
    const Catalog *catalog = catalog_current(work->catalog);
    if (registry->listing.catalog && registry->stamp == catalog_stamp(catalog)) return STATUS_OK;
    Listing listing = {{.context = work->arena->context}, catalog_retain(catalog)};
    Status status = make_listing(&listing, work->arena);
    if (status == STATUS_OK) {
        registry->has_outdated = false;
        LIST_EACH (entry, listing.entries) {
            Entry *old = find_entry(&registry->listing, entry->view->id);
            if (old) inherit(entry, old, catalog);
            registry->has_outdated |= entry->is_outdated;
        }
        pthread_mutex_lock(&registry->lock);
        Listing replaced = registry->listing;
        registry->listing = listing;
        pthread_mutex_unlock(&registry->lock);
        registry->stamp = catalog_stamp(catalog);
        listing = replaced;
    }
    release_listing(&listing, work->arena->context);
    return status;
}

static bool reads_a_change(const Entry *entry, TableChangeList changes) {
    LIST_EACH (input, entry->inputs) {
        LIST_EACH (change, changes) {
            if (change->table == *input) return true;
        }
    }
    return false;
}

static Status run_entry(Entry *entry, Pass *pass) {
    int64_t start = clock_monotonic_nanoseconds();
    TRY(maintainer_run(entry->maintainer, pass));
    uint64_t spent = (uint64_t)(clock_monotonic_nanoseconds() - start);
    // Only the holder of the turn writes these.
    atomic_store_explicit(&entry->count, entry->count + 1, memory_order_relaxed);
    atomic_store_explicit(&entry->nanoseconds, entry->nanoseconds + spent, memory_order_relaxed);
    return STATUS_OK;
}

// Revising changes the catalog, after which the listing is out of date.
static Status visit_entry(Entry *entry, Pass *pass, bool *was_revised) {
    ViewWork *work = pass->work;
    bool is_due = !entry->is_deferred && reads_a_change(entry, pass->changes), is_rebuilt;
    if (is_due && !entry->is_outdated && !entry->maintainer)
        TRY(maintainer_create(work, entry->view, &entry->maintainer));
    *was_revised = entry->is_outdated || (is_due && !entry->maintainer);
    if (*was_revised) {
        TRY(view_revise(work, entry->view, false, &is_rebuilt));
        if (!is_rebuilt) return STATUS_OK;
    } else if (is_due) {
        TRY(run_entry(entry, pass));
    }
    entry->last_round = work->registry->round;
    return STATUS_OK;
}

Status view_maintain_all(ViewWork *work, Version since) {
    ViewRegistry *registry = work->registry;
    TRY(follow_catalog(work));
    if (registry->listing.entries.count == 0) return STATUS_OK;
    Pass pass = {work, .since = since, .state_since = since};
    TRY(transaction_changes(work->transaction, work->arena, since, &pass.changes));
    if (pass.changes.count == 0 && !registry->has_outdated) return STATUS_OK;
    transaction_advance(work->transaction);
    registry->round++;
    for (uint32_t i = 0; i < registry->listing.order.count;) {
        Entry *entry = registry->listing.order.items[i++];
        bool was_revised = false;
        if (entry->last_round == registry->round) continue;
        if (visit_entry(entry, &pass, &was_revised) != STATUS_OK)
            return blame_view(arena_error(work->arena), entry->view);
        if (!was_revised) continue;
        TRY(follow_catalog(work));
        i = 0;
    }
    return STATUS_OK;
}

bool find_refresh_version(const ViewWork *work, RelationId view, NumberList sources,
                          Version *since) {
    *since = transaction_version(work->transaction);
    LIST_EACH (source, sources) {
        Table *table = catalog_latest(work->catalog, *source)->table;
        if (!table_find_cursor(work->transaction, table, view, since) ||
            !table_is_readable_at(table, *since))
            return false;
    }
    return true;
}

static Status refresh_entry(ViewWork *work, Entry *entry, const ViewRecord *record) {
    Pass pass = {work, .state_since = transaction_version(work->transaction)};
    bool is_rebuilt,
        has_history = find_refresh_version(work, entry->view->id, record->sources, &pass.since);
    if (!entry->maintainer) TRY(maintainer_create(work, entry->view, &entry->maintainer));
    if (!entry->maintainer || !has_history)
        return view_revise(work, entry->view, true, &is_rebuilt);
    TRY(find_changes(work, record->sources, pass.since, pass.state_since, &pass.changes));
    transaction_advance(work->transaction);
    if (record->has_clock) {
        const Relation *clock = catalog_latest(work->catalog, record->states.items[0]);
        TRY(clock_set(work, clock, work->arena->context->session->transaction_time));
        TRY(LIST_APPEND(work->arena, &pass.changes, (TableChange){clock->table, 1}));
    }
    TRY(run_entry(entry, &pass));
    return build_set_cursors(work, entry->view->id, record->sources, pass.state_since);
}

Status view_refresh(ViewWork *work, const Relation *view) {
    ViewRecord record;
    TRY(record_decode(work->arena, view, &record));
    TRY(follow_catalog(work));
    Entry *entry = find_entry(&work->registry->listing, view->id);
    if (!entry)
        return error_set(arena_error(work->arena), SQLSTATE_OBJECT_NOT_READY,
                         "materialized view \"%s\" is still being built", view->name);
    if (!record.is_deferred || refresh_entry(work, entry, &record) == STATUS_OK) return STATUS_OK;
    return blame_view(arena_error(work->arena), view);
}

void registry_read_counters(ViewRegistry *registry, RelationId view, ViewStatus *status) {
    pthread_mutex_lock(&registry->lock);
    const Entry *entry = find_entry(&registry->listing, view);
    status->maintenance_count = entry ? entry->count : 0;
    status->maintenance_nanoseconds = entry ? entry->nanoseconds : 0;
    pthread_mutex_unlock(&registry->lock);
}
