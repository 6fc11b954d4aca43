// Bulk inserts. Batches queue up in morsel order, and whichever thread finds a group's worth seals
// it. Groups get their ids at the end, when their order is known, and indexes are then built from
// the bottom up.
#include <stdlib.h>

#include "storage/index/index.h"
#include "storage/state.h"

enum { LARGEST_GROUP_SIZE = 128 << 20 };

typedef struct Piece {
    struct Piece *next;
    size_t morsel, number;
    Batch batch;
    Arena arena; // Holds the piece itself.
} Piece;

typedef struct {
    Piece *first, *last;
    size_t row_count, size;
} Queue;

typedef struct {
    Queue queue;
    size_t piece_count;
    bool is_ended;
    bool has_sealed; // Its first rows are in a group, so the rest cannot join earlier morsels'.
} Morsel;

typedef struct {
    size_t morsel, number; // Of its first piece.
    RowGroup *group;
} Sealed;

struct TableLoader {
    Transaction *transaction;
    Table *table;
    size_t largest_size;
    pthread_mutex_t lock;
    Window morsels; // From the first that has not ended.
    Queue ready;    // Rows that follow each other, with none before them still to come.
    Window sealed;
    bool has_begun; // Rows of a clustered table have gone to its tail.
};

static void queue_push(Queue *queue, Piece *piece) {
    piece->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = piece;
    queue->last = piece;
    queue->row_count += piece->batch.row_count;
    queue->size += piece->arena.size;
}

static Piece *queue_pop(Queue *queue) {
    Piece *piece = queue->first;
    queue->first = piece->next;
    queue->row_count -= piece->batch.row_count;
    queue->size -= piece->arena.size;
    return piece;
}

static void queue_release(Queue *queue) {
    while (queue->first) arena_release(&queue_pop(queue)->arena);
}

static bool is_full(const TableLoader *loader, const Queue *queue) {
    size_t wanted = loader->table->clustering ? SMALL_GROUP_ROWS : ROW_GROUP_MAX_ROWS;
    return queue->row_count >= wanted || queue->size >= loader->largest_size;
}

static Queue take_group(const TableLoader *loader, Queue *queue) {
    Queue taken = {0};
    while (queue->first && taken.size < loader->largest_size &&
           taken.row_count + queue->first->batch.row_count <= ROW_GROUP_MAX_ROWS) {
        queue_push(&taken, queue_pop(queue));
    }
    return taken;
}

Status table_loader_create(Transaction *transaction, Table *table, TableLoader **loader) {
    Context *context = transaction->context;
    TRY(HEAP_NEW(context, *loader, 1));
    size_t share = memory_limit(context->memory) / 4 / (MAX(context->thread_count, 1) + 1);
    **loader = (TableLoader){transaction, table, MIN(share, (size_t)LARGEST_GROUP_SIZE)};
    pthread_mutex_init(&(*loader)->lock, NULL);
    return STATUS_OK;
}

static Morsel *morsel_at(const TableLoader *loader, size_t number) {
    return window_at(&loader->morsels, sizeof(Morsel), number);
}

static Sealed *sealed_at(const TableLoader *loader, size_t number) {
    return window_at(&loader->sealed, sizeof(Sealed), number);
}

void table_loader_destroy(TableLoader *loader) {
    if (!loader) return;
    for (size_t i = loader->morsels.first; i < loader->morsels.end; i++) {
        queue_release(&morsel_at(loader, i)->queue);
    }
    for (size_t i = loader->sealed.first; i < loader->sealed.end; i++) {
        group_retire(sealed_at(loader, i)->group);
    }
    queue_release(&loader->ready);
    window_release(&loader->morsels);
    window_release(&loader->sealed);
    pthread_mutex_destroy(&loader->lock);
    memory_free(loader);
}

static Status seal_columns(Arena *scratch, const Queue *rows, RowGroup *group) {
    for (uint32_t i = 0; i < group->column_count; i++) {
        TRY(context_check_interrupt(scratch->context));
        Vector values;
        TRY(vector_allocate(scratch, group->columns[i].type, group->row_count, &values));
        size_t offset = 0;
        for (const Piece *piece = rows->first; piece; piece = piece->next) {
            const Vector *source = &piece->batch.columns[i];
            if (source->validity) TRY(vector_add_validity(scratch, &values, group->row_count));
            vector_copy(source, piece->batch.row_count, &values, offset);
            offset += piece->batch.row_count;
        }
        TRY(group_seal_column(group, scratch, i, &values));
        arena_rewind(scratch, (ArenaMark){0});
    }
    return group->cache->space ? group_save_segments(group, scratch->context) : STATUS_OK;
}

// The lock is held, but not while the work is done.
static Status seal(TableLoader *loader, Context *context, Queue *queue) {
    Table *table = loader->table;
    Queue rows = take_group(loader, queue);
    pthread_mutex_unlock(&loader->lock);
    Sealed sealed = {rows.first->morsel, rows.first->number};
    Arena scratch = {.context = context};
    Status status = group_create(&table->storage->cache, context, &table->format,
                                 (uint32_t)rows.row_count, false, &sealed.group);
    if (status == STATUS_OK) status = seal_columns(&scratch, &rows, sealed.group);
    arena_release(&scratch);
    queue_release(&rows);
    pthread_mutex_lock(&loader->lock);
    if (status == STATUS_OK)
        status = window_append(&loader->sealed, context, &sealed, sizeof sealed);
    if (status != STATUS_OK) group_retire(sealed.group);
    return status;
}

static Status append_piece(Table *table, Context *context, Piece *piece) {
    Text *rows;
    piece->arena.context = context;
    TRY(rows_encode(&piece->arena, &table->format, &piece->batch, &rows));
    TRY(storage_relieve(table->storage, context));
    table_lock(table);
    Status status = table_append_rows(table, context, rows, piece->batch.row_count);
    table_unlock(table);
    return status;
}

// The rows lie past the visible end until the load is finished.
static Status drain_into_tail(TableLoader *loader, Context *context) {
    Context alone = *context;
    alone.thread_count = 1;
    Arena scratch = {.context = &alone};
    Status status = loader->has_begun ? STATUS_OK : table_sweep_undone(loader->table, &scratch);
    arena_release(&scratch);
    loader->has_begun = status == STATUS_OK;
    while (loader->ready.first && status == STATUS_OK) {
        Piece *piece = queue_pop(&loader->ready);
        status = append_piece(loader->table, &alone, piece);
        arena_release(&piece->arena);
    }
    return status;
}

static Status drain(TableLoader *loader, Context *context) {
    return loader->table->clustering ? drain_into_tail(loader, context)
                                     : seal(loader, context, &loader->ready);
}

// Moves rows on as far as their order allows.
static Status advance(TableLoader *loader, Context *context) {
    Window *morsels = &loader->morsels;
    for (;;) {
        Morsel *first = window_count(morsels) > 0 ? morsel_at(loader, morsels->first) : NULL;
        if (is_full(loader, &loader->ready) ||
            (first && first->has_sealed && loader->ready.first)) {
            TRY(drain(loader, context));
            continue;
        }
        if (!first || (!first->queue.first && !first->is_ended)) return STATUS_OK;
        first->has_sealed = false;
        while (first->queue.first) queue_push(&loader->ready, queue_pop(&first->queue));
        if (first->is_ended) morsels->first++;
    }
}

static Status reach_morsel(TableLoader *loader, Context *context, size_t number) {
    const Morsel empty = {0};
    while (loader->morsels.end <= number) {
        TRY(window_append(&loader->morsels, context, &empty, sizeof empty));
    }
    return STATUS_OK;
}

static Status add_piece(TableLoader *loader, Context *context, Piece *piece) {
    size_t number = piece->morsel;
    if (reach_morsel(loader, context, number) != STATUS_OK) {
        arena_release(&piece->arena);
        return STATUS_FAILED;
    }
    Morsel *morsel = morsel_at(loader, number);
    piece->number = morsel->piece_count++;
    queue_push(&morsel->queue, piece);
    if (number == loader->morsels.first) return advance(loader, context);
    if (loader->table->clustering || !is_full(loader, &morsel->queue)) return STATUS_OK;
    morsel->has_sealed = true;
    return seal(loader, context, &morsel->queue);
}

Status table_loader_append(TableLoader *loader, Context *context, size_t morsel,
                           const Batch *rows) {
    if (rows->row_count == 0) return STATUS_OK;
    Arena arena = {.context = context};
    Piece *piece;
    if (ARENA_NEW(&arena, piece, 1) != STATUS_OK ||
        batch_keep(&arena, rows, &piece->batch) != STATUS_OK) {
        arena_release(&arena);
        return STATUS_FAILED;
    }
    piece->arena = arena;
    piece->morsel = morsel;
    pthread_mutex_lock(&loader->lock);
    Status status = add_piece(loader, context, piece);
    pthread_mutex_unlock(&loader->lock);
    return status;
}

Status table_loader_end_morsel(TableLoader *loader, Context *context, size_t morsel) {
    pthread_mutex_lock(&loader->lock);
    Status status = reach_morsel(loader, context, morsel);
    if (status == STATUS_OK) {
        morsel_at(loader, morsel)->is_ended = true;
        status = advance(loader, context);
    }
    pthread_mutex_unlock(&loader->lock);
    return status;
}

static int compare_sealed(const void *left, const void *right) {
    const Sealed *a = left, *b = right;
    if (a->morsel != b->morsel) return a->morsel < b->morsel ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static Status show_rows(TableLoader *loader) {
    Context *context = loader->transaction->context;
    Table *table = loader->table;
    Step *step;
    TRY(table_open_step(loader->transaction, table, &step));
    TRY(window_reserve(&table->groups, context, sizeof(RowGroup *), window_count(&loader->sealed)));
    for (; loader->sealed.first < loader->sealed.end; loader->sealed.first++) {
        RowGroup *group = sealed_at(loader, loader->sealed.first)->group;
        group->first = table->stored_end;
        TRY(table_claim_ids(table, context, group->row_count));
        group->end = table->stored_end;
        table_insert_group(table, table_group_count(table), group);
    }
    step->row_count += (uint64_t)(table->stored_end - step->end);
    step->write_count += (uint64_t)(table->stored_end - step->end);
    step->end = table->stored_end;
    return STATUS_OK;
}

static Status adopt_rows(TableLoader *loader) {
    Transaction *transaction = loader->transaction;
    Table *table = loader->table;
    if (loader->sealed.end > 1) {
        qsort(loader->sealed.data, loader->sealed.end, sizeof(Sealed), compare_sealed);
    }
    if (!loader->has_begun) TRY(table_sweep_undone(table, &transaction->scratch));
    TRY(table_add_undo(transaction, table));
    if (!table->is_temporary) transaction_request_checkpoint(transaction);
    RowId first = history_latest(&table->history)->end;
    table_lock(table);
    Status status = show_rows(loader);
    table_close_step(table);
    table_unlock(table);
    for (Index *index = table->indexes; index && status == STATUS_OK; index = index->next) {
        if (lifetime_is_current(&index->life)) status = index_add_range(transaction, index, first);
    }
    return status;
}

static Status drain_rest(TableLoader *loader, Context *context) {
    for (size_t i = loader->morsels.first; i < loader->morsels.end; i++) {
        morsel_at(loader, i)->is_ended = true;
    }
    TRY(advance(loader, context));
    // A few rows go to the tail and through the log, like any insert.
    if (loader->sealed.end == 0 && !loader->has_begun &&
        loader->ready.row_count < SMALL_GROUP_ROWS) {
        return STATUS_OK;
    }
    while (loader->ready.first) TRY(drain(loader, context));
    return STATUS_OK;
}

Status table_loader_finish(TableLoader *loader) {
    pthread_mutex_lock(&loader->lock);
    Status status = drain_rest(loader, loader->transaction->context);
    pthread_mutex_unlock(&loader->lock);
    TRY(status);
    if (loader->sealed.end > 0 || loader->has_begun) return adopt_rows(loader);
    for (const Piece *piece = loader->ready.first; piece; piece = piece->next) {
        TRY(table_insert(loader->transaction, loader->table, &piece->batch, NULL));
    }
    return STATUS_OK;
}
