// The system tables about what is going on: views, progress, settings, cursors.
#include "api/command/command.h"
#include "api/system/table.h"

static void list_view(Listing *listing, const Relation *view) {
    ViewWork work = task_view_work(listing->task);
    ViewStatus status;
    listing_try(listing, view_status(&work, view, &status));
    if (listing->has_failed) return;
    Buffer spent = listing_buffer(listing), tick = listing_buffer(listing);
    buffer_format(&spent, "%llu microseconds",
                  (unsigned long long)status.maintenance_nanoseconds / 1000);
    buffer_format(&tick, "%lld microseconds", (long long)status.tick_microseconds);
    const char *tick_text = listing_text(listing, &tick);
    LIST_ROW(listing, TEXT(view->schema), TEXT(view->name),
             TEXT(status.is_deferred ? "deferred" : "immediate"), NUMBER(status.row_count),
             NUMBER(status.state_row_count), NUMBER(status.state_bytes),
             NUMBER(status.maintenance_count), TEXT(listing_text(listing, &spent)),
             NUMBER(status.is_stale), NUMBER(status.pending_row_count),
             NUMBER(status.retained_commits), TEXT(status.tick_microseconds ? tick_text : NULL),
             NUMBER_IF(status.current_as_of, status.current_as_of), TEXT(view->query_sql));
}

static void list_views(Listing *listing) {
    RelationList relations = catalog_relations(listing->catalog);
    LIST_EACH (view, relations) {
        if ((*view)->kind == RELATION_MATERIALIZED_VIEW && !(*view)->is_building)
            list_view(listing, *view);
    }
}

static void list_progress(Listing *listing) {
    FreshetDatabase *database = listing->task.connection->database;
    pthread_mutex_lock(&database->lock);
    for (const FreshetConnection *each = database->connections; each; each = each->next) {
        const Activity *activity = &each->activity;
        if (!activity->command) continue;
        uint64_t total = each->interrupt.work_total,
                 done = MIN((uint64_t)each->interrupt.work_done, total);
        LIST_ROW(listing, NUMBER(each->id), TEXT(activity->command), TEXT(activity->name),
                 NUMBER(activity->start_time), NUMBER(done), NUMBER(total),
                 TEXT(total ? arena_format(listing->task.arena, "%llue-6",
                                           (unsigned long long)((double)done / (double)total * 1e6))
                            : NULL));
    }
    pthread_mutex_unlock(&database->lock);
}

static void list_settings(Listing *listing) {
    FreshetConnection *connection = listing->task.connection;
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const SettingValue *initial = connection->settings.defaults->values[id];
        const char *text = NULL;
        listing_try(listing, connection_show(connection, initial->name, &text));
        LIST_ROW(listing, TEXT(initial->name), TEXT(text), TEXT(setting_description(id)),
                 TEXT(setting_is_fixed(id) ? "internal" : "user"),
                 TEXT(connection->settings.values[id] == initial ? "default" : "session"),
                 TEXT(initial->text), TEXT(initial->text));
    }
}

static void list_prepared(Listing *listing) {
    for (const NamedStatement *named = listing->task.connection->prepared; named;
         named = named->next)
        LIST_ROW(listing, TEXT(named->name), TEXT(named->sql), NUMBER(named->prepare_time));
}

static void list_cursors(Listing *listing) {
    for (const Cursor *cursor = listing->task.connection->cursors; cursor; cursor = cursor->next)
        LIST_ROW(listing, TEXT(cursor->name), TEXT(cursor->sql), NUMBER(cursor->is_held));
}

const SystemTable activity_tables[] = {
    SYSTEM_TABLE(
        "freshet_views",
        "schema text, name text, refresh text, rows int8, state_rows int8, state_bytes int8, "
        "maintenance_count int8, maintenance_time interval, is_stale bool, pending_rows int8, "
        "retain int8, tick interval, current_as_of timestamptz, definition text",
        list_views),
    SYSTEM_TABLE("freshet_progress",
                 "pid int4, command text, name text, started timestamptz, work_done int8, "
                 "work_total int8, fraction float8",
                 list_progress),
    SYSTEM_TABLE(
        "pg_settings",
        "name text, setting text, unit text = null, category text = null, short_desc text, "
        "extra_desc text = null, context text, vartype text = string, source text, "
        "min_val text = null, max_val text = null, enumvals text[] = null, boot_val text, "
        "reset_val text, pending_restart bool = f",
        list_settings),
    SYSTEM_TABLE("pg_prepared_statements",
                 "name text, statement text, prepare_time timestamptz, from_sql bool = t",
                 list_prepared),
    SYSTEM_TABLE(
        "pg_cursors",
        "name text, statement text, is_holdable bool, is_binary bool = f, is_scrollable bool = f",
        list_cursors),
    {{NULL}},
};
