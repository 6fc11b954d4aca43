#include "storage/table/history.h"

enum { FEWEST_BUCKET_BITS = 4, KEPT_BUCKET_BITS = 12 };

Status history_create(History *history, Context *context, Step base) {
    uint64_t first = base.change_end;
    *history = (History){.changes = {.base = first, .first = first, .end = first}};
    return window_append(&history->steps, context, &base, sizeof base);
}

void history_release(History *history) {
    window_release(&history->steps);
    window_release(&history->changes);
    window_release(&history->images);
    memory_free(history->buckets);
    history->buckets = NULL;
}

size_t history_size(const History *history) {
    return window_count(&history->steps) * sizeof(Step) + window_count(&history->images) +
           window_count(&history->changes) * (sizeof(Change) + sizeof *history->buckets);
}

uint64_t history_search(const History *history, Version version) {
    uint64_t low = history->steps.first, high = history->steps.end - 1, stride = 1;
    // Most reads are of recent versions, so the search gallops back from the end.
    while (low < high && history_step(history, high)->version > version) {
        uint64_t probe = high - MIN(stride, (high - low + 1) / 2);
        if (history_step(history, probe)->version > version) {
            high = probe;
            stride *= 2;
        } else if (probe + 1 == high) {
            return probe;
        } else {
            low = probe;
        }
    }
    return high;
}

Text history_image(const History *history, const Change *change) {
    const char *bytes = window_at(&history->images, 1, change->image);
    uint32_t size;
    memcpy(&size, bytes, sizeof size);
    return (Text){bytes + sizeof size, size};
}

// A bucket lists each subject once, so a row that changes often does not slow down its neighbours.
static void link_change(History *history, uint64_t number) {
    Change *change = history_change(history, number);
    uint64_t *bucket = history_bucket(history, change->subject);
    change->previous = 0;
    for (uint64_t *link = bucket; *link >= history->changes.first;) {
        Change *other = history_change(history, *link);
        if (other->subject == change->subject) {
            change->previous = *link;
            *link = other->next_subject;
            break;
        }
        link = &other->next_subject;
    }
    change->next_subject = *bucket;
    *bucket = number;
}

static Status resize_buckets(History *history, Memory *memory, Error *error, size_t change_count) {
    uint32_t bits = MAX(FEWEST_BUCKET_BITS, __builtin_ctzll(next_power_of_two(change_count * 2)));
    uint64_t *buckets = memory_allocate_zeroed(memory, sizeof *buckets << bits, error);
    TRY(ALLOCATED(buckets));
    memory_free(history->buckets);
    history->buckets = buckets;
    history->bucket_bits = bits;
    for (uint64_t number = history->changes.first; number < history->changes.end; number++) {
        link_change(history, number);
    }
    return STATUS_OK;
}

Status history_reserve(History *history, Context *context, size_t change_count, size_t image_size) {
    TRY(window_reserve(&history->changes, context, sizeof(Change), change_count));
    if (image_size > 0) {
        TRY(window_reserve(&history->images, context, 1,
                           image_size + change_count * sizeof(uint32_t)));
    }
    size_t needed = window_count(&history->changes) + change_count;
    if (history->buckets && needed <= UINT64_C(1) << history->bucket_bits) return STATUS_OK;
    return resize_buckets(history, context->memory, context->error, needed);
}

ChangedRows history_first_changed(const History *history, const Change *change, const Step *since) {
    ChangedRows rows = change_rows(change), left = rows;
    for (RowId id; changed_rows_take(&left, &id);) {
        uint64_t earlier =
            change_is_delete(change) ? history_last_update(history, id) : change->previous;
        if (id >= since->end || earlier >= since->change_end)
            rows.mask ^= UINT64_C(1) << (id - rows.base);
    }
    return rows;
}

static void add_change(History *history, Change change) {
    *(Change *)window_push(&history->changes, sizeof change, 1) = change;
    link_change(history, history->changes.end - 1);
}

void history_add_deletes(History *history, RowId id, uint64_t mask) {
    add_change(history, (Change){delete_subject(id), .mask = mask << (id % DELETE_BLOCK_ROWS)});
}

void history_add_delete(History *history, RowId id) {
    uint64_t end = history->changes.end;
    if (end > history_latest(history)->change_end &&
        history_change(history, end - 1)->subject == delete_subject(id)) {
        history_change(history, end - 1)->mask |= UINT64_C(1) << (id % DELETE_BLOCK_ROWS);
    } else {
        history_add_deletes(history, id, 1);
    }
}

void history_add_update(History *history, RowId id, Text image) {
    add_change(history, (Change){id, .image = history->images.end});
    uint32_t size = (uint32_t)image.size;
    char *bytes = window_push(&history->images, 1, sizeof size + size);
    memcpy(bytes, &size, sizeof size);
    memcpy(bytes + sizeof size, image.data, size);
}

void history_remove_last_change(History *history) {
    const Change *change = history_change(history, --history->changes.end);
    if (!change_is_delete(change)) history->images.end = change->image;
    uint64_t *link = history_bucket(history, change->subject);
    *link = change->next_subject;
    if (change->previous < history->changes.first) return;
    while (*link > change->previous) link = &history_change(history, *link)->next_subject;
    history_change(history, change->previous)->next_subject = *link;
    *link = change->previous;
}

void history_forget(History *history, Context *context, uint64_t step_number) {
    history->steps.first = step_number;
    history->changes.first = history_base(history)->change_end;
    history->images.first = history_base(history)->image_end;
    size_t count = window_count(&history->changes);
    window_shrink(&history->steps, context->memory, sizeof(Step));
    window_shrink(&history->changes, context->memory, sizeof(Change));
    window_shrink(&history->images, context->memory, 1);
    if (history->bucket_bits > KEPT_BUCKET_BITS && count < UINT64_C(1)
                                                               << (history->bucket_bits - 4)) {
        (void)resize_buckets(history, context->memory, NULL, count);
    }
}
