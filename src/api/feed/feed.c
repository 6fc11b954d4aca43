#include "api/feed/feed.h"

void feed_open(Feed *feed, Version version) {
    FreshetDatabase *database = feed->database;
    pthread_mutex_lock(&database->feed_lock);
    storage_pin(database->storage, &feed->pin, version);
    feed->next = database->feeds;
    if (feed->next) feed->next->previous = feed;
    database->feeds = feed;
    pthread_mutex_unlock(&database->feed_lock);
}

void feed_close(void *closed) {
    Feed *feed = closed;
    FreshetDatabase *database = feed->database;
    pthread_mutex_lock(&database->feed_lock);
    if (!feed->is_cut) storage_unpin(database->storage, &feed->pin);
    if (feed->next) feed->next->previous = feed->previous;
    if (feed->previous)
        feed->previous->next = feed->next;
    else
        database->feeds = feed->next;
    pthread_mutex_unlock(&database->feed_lock);
}

// The caller's own snapshot keeps the new version readable in between.
static void move_pin(Feed *feed, Version version) {
    if (feed->is_cut || version <= feed->pin.version) return;
    storage_unpin(feed->database->storage, &feed->pin);
    storage_pin(feed->database->storage, &feed->pin, version);
}

bool feed_begin_reading(Feed *feed, FeedReading *reading) {
    FreshetDatabase *database = feed->database;
    pthread_mutex_lock(&database->feed_lock);
    bool is_live = !feed->is_cut;
    if (is_live) storage_pin(database->storage, &reading->pin, feed->pin.version);
    reading->written = feed->written;
    pthread_mutex_unlock(&database->feed_lock);
    return is_live;
}

void feed_end_reading(Feed *feed, FeedReading *reading, Version reached, bool has_caught_up) {
    FreshetDatabase *database = feed->database;
    pthread_mutex_lock(&database->feed_lock);
    move_pin(feed, reached);
    if (has_caught_up) feed->delivered = reading->written;
    pthread_mutex_unlock(&database->feed_lock);
    storage_unpin(database->storage, &reading->pin);
}

static uint64_t rows_written(TableChangeList changes, const Table *table) {
    LIST_EACH (change, changes) {
        if (change->table == table) return change->row_count;
    }
    return 0;
}

static void note_commit(Feed *feed, const Catalog *catalog, TableChangeList changes) {
    Storage *storage = feed->database->storage;
    const Relation *view = catalog_relation(catalog, feed->view);
    if (view && view->table == feed->table && table_last_change(feed->table) <= feed->pin.version) {
        feed->delivered = feed->written;
        move_pin(feed, storage_visible_version(storage));
    } else if (feed->written - feed->delivered > feed->limit) {
        feed->is_cut = true;
        storage_unpin(storage, &feed->pin);
    } else {
        // However large one commit is, the subscriber gets a chance to read it.
        feed->written += MIN(rows_written(changes, feed->table), feed->limit / 2) + 1;
    }
}

Status feeds_note_writes(FreshetConnection *connection) {
    FreshetDatabase *database = connection->database;
    Arena *arena = &connection->call_arena;
    TableChangeList changes;
    TRY(catalog_access_refresh(connection->catalog));
    TRY(transaction_changes(connection->transaction, arena, connection->block.turn_version,
                            &changes));
    pthread_mutex_lock(&database->feed_lock);
    for (Feed *feed = database->feeds; feed; feed = feed->next) {
        if (!feed->is_cut) note_commit(feed, catalog_current(connection->catalog), changes);
    }
    pthread_mutex_unlock(&database->feed_lock);
    arena_reset(arena);
    return STATUS_OK;
}

void feeds_wake(FreshetDatabase *database) {
    pthread_mutex_lock(&database->feed_lock);
    for (Feed *feed = database->feeds; feed; feed = feed->next) {
        // A feed may have opened after the commit was counted, so the table is asked.
        bool has_news = feed->is_cut || feed->written != feed->delivered ||
                        table_last_change(feed->table) > feed->pin.version;
        if (feed->wake && has_news) feed->wake(feed->wake_user);
    }
    pthread_mutex_unlock(&database->feed_lock);
}
