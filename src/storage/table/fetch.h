// storage/table/fetch.h: reading rows by id, wherever they lie. The caller holds the table's lock
// from the first row that it adds until the rows are read.
#pragma once

#include "storage/table/stored.h"
#include "storage/tree/seeks.h"

typedef struct {
    Table *table;
    Arena *scratch;
    uint32_t count, capacity;
    RowId *ids;
    Text *images; // With NULL data for a row that is to be read from where it is stored.
} FetchList;

Status fetch_list_reserve(FetchList *list, uint32_t capacity);

static inline Status fetch_list_create(FetchList *list, Table *table, Arena *scratch,
                                       uint32_t capacity) {
    Text *images = arena_take(scratch, capacity * (sizeof(Text) + sizeof(RowId)));
    TRY(ALLOCATED(images));
    *list = (FetchList){table, scratch, 0, capacity, (RowId *)(images + capacity), images};
    return STATUS_OK;
}

// These take room that was reserved.
static inline void fetch_list_add(FetchList *list, RowId id, Text image) {
    list->ids[list->count] = id;
    list->images[list->count++] = image;
}

// Adds a stored row if the step sees it, and says whether it did.
static inline bool fetch_list_add_visible(FetchList *list, const Step *step, RowId id) {
    Text image = {0};
    if (!history_sees(&list->table->history, step, id, &image)) return false;
    fetch_list_add(list, id, image);
    return true;
}

// Adds the rows from `*next` to before `end` until the list is full, and moves `*next` on.
// They are those that the step sees, or with no step, all that are stored and not purged.
Status fetch_list_add_range(FetchList *list, const Step *step, RowId *next, RowId end);

// Makes a flat vector for each position, which borrows nothing. POSITION_WEIGHT reads as 1.
Status fetch_list_read(FetchList *list, NumberList positions, Vector *columns);
// The same, but at their own places in a batch as wide as the table. The others are NULL.
Status fetch_list_read_sparse(FetchList *list, NumberList positions, Batch *batch);

// `row->data` is NULL if the tail has no such row.
Status tail_find(Table *table, Context *context, TreeCursor *cursor, RowId id, Text *row);
// The same for up to SEEK_COUNT rows, which are then taken by their numbers.
void tail_seeks_prepare(const Table *table, const RowId *ids, uint32_t count, TreeSeeks *seeks);
Status tail_seeks_take(Table *table, Context *context, const TreeSeeks *seeks, uint32_t number,
                       TreeCursor *cursor, Text *row);
// Sets the images of the listed rows that lie in the tail.
Status fetch_list_find_in_tail(FetchList *list);

// The rows that a step sees in a range of ids, in batches. It takes the lock itself.
Status table_read_range(Table *table, Arena *scratch, const Step *step, NumberList positions,
                        RowId *next, RowId end, Batch *batch, RowId **ids);

Vector weight_vector(int64_t weight); // A constant, 1 or -1.
