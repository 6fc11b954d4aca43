// feed/feed.h: a subscriber's place in a view's history.
// Changes are not copied anywhere. A feed pins the last commit that it delivered, and its
// subscriber reads on from there. Writers only count what each feed lags by, and cut loose one that
// lags too far, so a stalled subscriber costs them neither time nor unbounded memory.
#pragma once

#include "api/session/connection.h"

// All but `view` and `limit` are guarded by the database's `feed_lock`.
typedef struct Feed {
    struct Feed *previous, *next;
    FreshetDatabase *database;
    RelationId view;
    Table *table;
    uint64_t limit;
    VersionPin pin;
    // Of the view's rows, and one for each commit that found it behind.
    uint64_t written, delivered;
    bool is_cut;
    void (*wake)(void *user); // May be NULL.
    void *wake_user;
} Feed;

// The version must be readable. The feed must not move until it is closed.
void feed_open(Feed *feed, Version version);
void feed_close(void *feed);

typedef struct {
    VersionPin pin; // On the last commit that was delivered.
    uint64_t written;
} FeedReading;
// Comes before the snapshot that the reading goes up to. False if the feed was cut loose.
bool feed_begin_reading(Feed *feed, FeedReading *reading);
void feed_end_reading(Feed *feed, FeedReading *reading, Version reached, bool has_caught_up);

// For the holder of the turn: just before its commit, and just after.
Status feeds_note_writes(FreshetConnection *connection);
void feeds_wake(FreshetDatabase *database);

// retention.c: a view's `retain` option, kept as a cursor on its own table that trails its commits.
// For the holder of the turn, before its commit.
Status retention_advance(FreshetConnection *connection);
// Whether the changes after this version can be read. With no option, that is a matter of luck.
bool retention_covers(Transaction *transaction, const Relation *view, Version version);

// clock.c: time windows.
// Comes before a statement reads. It moves the clocks that are due, or sets `has_late_clocks`.
Status clocks_catch_up(FreshetConnection *connection, bool keeps_snapshot);
void clocks_tick(FreshetDatabase *database); // Commits the ticks that are due, if it can at once.
