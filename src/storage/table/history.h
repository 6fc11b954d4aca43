// storage/table/history.h: what a table was at each version that can still be read.
// - Row ids only rise, so the rows at a version are a range of ids, less those deleted by then.
//   Inserting and truncating just move the range's ends.
// - Deletes and updates are numbered changes. A version sees those below some number. One change
//   can delete any rows of a block of ids, so a large delete takes little memory.
// - Forgetting the oldest changes touches nothing else: a link to one simply leads out of range.
#pragma once

#include "storage/table.h"
#include "storage/window.h"

enum { ROW_ID_BITS = 46, DELETE_BLOCK_ROWS = 64 };
#define LATEST_VERSION UINT64_MAX

// The table after the writes of one version.
typedef struct {
    Version version;
    RowId first, end;
    uint64_t change_end;
    uint64_t row_count;
    uint64_t write_count; // Of the rows that were ever inserted, updated or removed.
    uint64_t image_end;
    Version commit; // Of its transaction, on the last step that this made. Else zero.
} Step;

typedef struct {
    int64_t subject;   // The id of an updated row, or for a delete, the block's number inverted.
    uint64_t previous; // The change to this subject before.
    uint64_t
        next_subject; // The latest change to another subject of the bucket, and an earlier one.
    union {
        uint64_t image; // Where an update keeps the old row, after its size.
        uint64_t mask;  // Which rows of the block are deleted.
    };
} Change;

static inline int64_t delete_subject(RowId id) { return ~(id / DELETE_BLOCK_ROWS); }
static inline bool change_is_delete(const Change *change) { return change->subject < 0; }

// Some rows of a change: bit i of the mask stands for the id `base` + i.
typedef struct {
    RowId base;
    uint64_t mask;
} ChangedRows;

static inline ChangedRows change_rows(const Change *change) {
    return change_is_delete(change)
               ? (ChangedRows){~change->subject * DELETE_BLOCK_ROWS, change->mask}
               : (ChangedRows){change->subject, 1};
}

static inline bool changed_rows_take(ChangedRows *rows, RowId *id) {
    if (rows->mask == 0) return false;
    *id = rows->base + __builtin_ctzll(rows->mask);
    rows->mask &= rows->mask - 1;
    return true;
}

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

static inline uint64_t *history_bucket(const History *history, int64_t subject) {
    uint64_t spread =
        (uint64_t)subject + ((uint64_t)subject >> history->bucket_bits) * UINT64_C(0x9E3779B1);
    return &history->buckets[spread & ((UINT64_C(1) << history->bucket_bits) - 1)];
}

// These three give the number of a change, or zero if none is remembered.
static inline uint64_t history_last_change(const History *history, int64_t subject) {
    if (window_count(&history->changes) == 0) return 0;
    uint64_t number = *history_bucket(history, subject);
    while (number >= history->changes.first) {
        const Change *change = history_change(history, number);
        if (change->subject == subject) return number;
        number = change->next_subject;
    }
    return 0;
}

static inline uint64_t history_last_update(const History *history, RowId id) {
    return history_last_change(history, id);
}

static inline uint64_t history_find_delete(const History *history, RowId id) {
    uint64_t number = history_last_change(history, delete_subject(id));
    while (number >= history->changes.first) {
        const Change *change = history_change(history, number);
        if (change->mask >> (id % DELETE_BLOCK_ROWS) & 1) return number;
        number = change->previous;
    }
    return 0;
}

// Whether a stored row exists at the step. `*image` is its value then if it has been updated
// since, and is otherwise left alone.
static inline bool history_sees(const History *history, const Step *step, RowId id, Text *image) {
    if (id < step->first || id >= step->end) return false;
    if (window_count(&history->changes) == 0) return true;
    uint64_t number = history_find_delete(history, id);
    if (number != 0 && number < step->change_end) return false;
    if (step->change_end == history->changes.end) return true;
    number = history_last_update(history, id);
    if (number < step->change_end) return true;
    const Change *change = history_change(history, number);
    while (change->previous >= step->change_end) change = history_change(history, change->previous);
    *image = history_image(history, change);
    return true;
}

// The change's rows that existed at an earlier step, and that nothing else has changed since.
ChangedRows history_first_changed(const History *history, const Change *change, const Step *since);

Status history_reserve(History *history, Context *context, size_t change_count, size_t image_size);
// These take room that was reserved. The caller brings the latest step up to date afterwards, and
// deletes until then may share a change.
void history_add_delete(History *history, RowId id);
void history_add_deletes(History *history, RowId id, uint64_t mask); // Bit 0 is `id`. In one block.
void history_add_update(History *history, RowId id, Text image);
void history_remove_last_change(History *history);

// Makes this step the first.
void history_forget(History *history, Context *context, uint64_t step_number);
