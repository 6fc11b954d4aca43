// storage/table/history.h: what a table was at each version that can still be read.
// - Row ids only rise, so the rows at a version are a range of ids, less those deleted by then.
//   Inserting and truncating just move the range's ends.
// - Deletes and updates are numbered changes. A version sees those below some number.
// - Forgetting the oldest changes touches nothing else: a link to one simply leads out of range.
#pragma once

#include "storage/table.h"
#include "storage/window.h"

enum { ROW_ID_BITS = 46 };
#define LATEST_VERSION UINT64_MAX

// The table after the writes of one version.
typedef struct {
    Version version;
    RowId first, end;
    uint64_t change_end;
    uint64_t row_count;
    Version commit; // Of its transaction, on the last step that this made. Else zero.
} Step;

typedef struct {
    uint64_t id : ROW_ID_BITS;
    uint64_t is_delete : 1;
    uint64_t previous; // The change to this row before.
    uint64_t next_row; // The latest change to another row of the bucket, and an earlier one.
    uint64_t image;    // Where an update keeps the old row, after its size.
} Change;

typedef struct {
    Window steps; // Never empty. The first is the oldest state that can be read.
    Window changes, images;
    uint64_t *buckets;
    uint32_t bucket_bits;
} History;

// Starts from this state, with nothing before it.
Status history_create(History *history, Context *context, Step base);
void history_release(History *history);
size_t history_size(const History *history);

static inline Step *history_step(const History *history, uint64_t number) {
    return window_at(&history->steps, sizeof(Step), number);
}
static inline Step *history_base(const History *history) {
    return history_step(history, history->steps.first);
}
static inline Step *history_latest(const History *history) {
    return history_step(history, history->steps.end - 1);
}
static inline Change *history_change(const History *history, uint64_t number) {
    return window_at(&history->changes, sizeof(Change), number);
}

// The number of the last step no later than the version, or else of the first.
uint64_t history_search(const History *history, Version version);
Text history_image(const History *history, const Change *change);

static inline uint64_t *history_bucket(const History *history, uint64_t id) {
    uint64_t spread = id + (id >> history->bucket_bits) * UINT64_C(0x9E3779B1);
    return &history->buckets[spread & ((UINT64_C(1) << history->bucket_bits) - 1)];
}

// The number of the row's latest change, or zero if none is remembered.
static inline uint64_t history_last_change(const History *history, RowId id) {
    if (window_count(&history->changes) == 0) return 0;
    uint64_t number = *history_bucket(history, (uint64_t)id);
    while (number >= history->changes.first) {
        const Change *change = history_change(history, number);
        if (change->id == id) return number;
        number = change->next_row;
    }
    return 0;
}

static inline bool history_is_deleted(const History *history, RowId id) {
    uint64_t number = history_last_change(history, id);
    return number && history_change(history, number)->is_delete;
}

// Whether a stored row exists at the step. `*image` is its value then if it has been updated
// since, and is otherwise left alone.
static inline bool history_sees(const History *history, const Step *step, RowId id, Text *image) {
    if (id < step->first || id >= step->end) return false;
    uint64_t number = history_last_change(history, id);
    if (number == 0) return true;
    const Change *change = history_change(history, number);
    if (number < step->change_end) return !change->is_delete;
    while (change->previous >= step->change_end) change = history_change(history, change->previous);
    if (!change->is_delete) *image = history_image(history, change);
    return true;
}

Status history_reserve(History *history, Context *context, size_t change_count, size_t image_size);
// These take room that was reserved. The caller brings the latest step up to date.
void history_add_delete(History *history, RowId id);
void history_add_update(History *history, RowId id, Text image);
void history_remove_last_change(History *history);

// Makes this step the first.
void history_forget(History *history, Context *context, uint64_t step_number);
