// view/record.h: what the catalog keeps about a view's maintenance, in Relation.maintenance.
// The state's layout is not stored but derived again from the query, and compared by fingerprint.
// If a changed schema or a later release derives another, the view is rebuilt.
#pragma once

#include "view/view.h"

typedef struct {
    bool is_deferred;
    bool holds_open_matches; // A pattern's match waits until no appended row can change it.
    int64_t retained_commits;
    int64_t tick_microseconds; // How far a time window may lag behind the clock.

    // The query is always bound and run as in the session that created it.
    const char *time_zone;
    int64_t creation_time;

    NumberList choices; // What statistics decided about the layout, so that it can be repeated.
    uint64_t fingerprint;
    uint64_t schema_stamp; // Of the relations that the query reaches, when it was last bound.
    bool has_clock;        // The first state then holds it.
    NumberList states;     // The hidden tables' relations, in the order of their stages.
    NumberList sources;    // The relations whose stored rows the state reflects.
} ViewRecord;

Status record_start(Arena *arena, const ViewRequest *request, ViewRecord *record);
Status record_encode(Arena *arena, const ViewRecord *record, Text *bytes);
Status record_decode(Arena *arena, const Relation *view, ViewRecord *record);
