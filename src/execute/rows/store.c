#include "execute/rows/store.h"

#include "execute/pipeline.h"
#include "execute/rows/spill.h"

enum { MORSEL_ROW_COUNT = 16 * 1024, SMALLEST_SPILL_SIZE = 256 * 1024 };

static Status start_writer(Store *store, StoreWriter *writer, Context *context) {
    if (writer->chains) return operator_arena(store->owner, context, &writer->values);
    TRY(operator_arena(store->owner, context, &writer->values));
    if (store->part_count == 1) {
        writer->chains = &writer->only_chain;
    } else {
        TRY(operator_arena(store->owner, context, &writer->spilled));
        TRY(ARENA_NEW(writer->spilled, writer->chains, store->part_count));
    }
    if (store->owner->run->is_parallel) {
        writer->next = atomic_exchange(&store->writers, writer);
    } else {
        writer->next = atomic_load_explicit(&store->writers, memory_order_relaxed);
        atomic_store_explicit(&store->writers, writer, memory_order_relaxed);
    }
    return STATUS_OK;
}

// A morsel's chunks double in size, so sparse batches get packed and few rows waste little.
static Status add_chunk(const Store *store, Arena *arena, ChunkChain *chain, size_t morsel,
                        uint32_t row_count) {
    if (!chain->last || chain->last->morsel != morsel) chain->morsel_row_count = 0;
    uint32_t capacity = (uint32_t)MIN(MAX(chain->morsel_row_count, row_count), (size_t)BATCH_ROWS);
    Chunk *chunk = arena_take(arena, sizeof *chunk + store->columns.count * sizeof(Vector));
    TRY(ALLOCATED(chunk));
    *chunk = (Chunk){.morsel = morsel, .capacity = capacity, .columns = (Vector *)(chunk + 1)};
    for (uint32_t i = 0; i < store->columns.count; i++)
        TRY(vector_allocate(arena, store->columns.items[i].type, capacity, &chunk->columns[i]));
    *(chain->last ? &chain->last->next : &chain->first) = chunk;
    chain->last = chunk;
    return STATUS_OK;
}

static Status keep_strings(Store *store, StoreWriter *writer, const Vector *column, uint32_t start,
                           uint32_t count) {
    String *strings = column->values;
    size_t total = 0;
    for (Row row = start; row < start + count; row++) {
        if (!validity_get(column->validity, row)) strings[row] = (String){0};
        total += string_is_inline(&strings[row]) ? 0 : strings[row].size;
    }
    if (total == 0) return STATUS_OK;
    char *bytes;
    TRY(operator_arena(store->owner, writer->values->context, &writer->strings));
    TRY(ARENA_TAKE(writer->strings, bytes, total));
    for (Row row = start; row < start + count; row++) {
        if (string_is_inline(&strings[row])) continue;
        strings[row].pointer = memcpy(bytes, strings[row].pointer, strings[row].size);
        bytes += strings[row].size;
    }
    return STATUS_OK;
}

static Status copy_rows(Store *store, StoreWriter *writer, Chunk *chunk, const Batch *batch) {
    for (uint32_t i = 0; i < store->columns.count; i++) {
        const Vector *source = &batch->columns[i];
        Vector *column = &chunk->columns[i];
        if (source->validity) TRY(vector_add_validity(writer->values, column, chunk->capacity));
        vector_copy(source, batch->row_count, column, chunk->row_count);
        if (type_is_string(column->type))
            TRY(keep_strings(store, writer, column, chunk->row_count, batch->row_count));
    }
    chunk->row_count += batch->row_count;
    return STATUS_OK;
}

static Status append(Store *store, StoreWriter *writer, Lane *lane, uint32_t part,
                     const Batch *batch) {
    ChunkChain *chain = &writer->chains[part];
    Chunk *last = chain->last;
    bool is_open = last && !last->file && last->morsel == lane->morsel;
    uint32_t room = is_open ? last->capacity - last->row_count : 0;
    Batch rest = *batch;
    if (room > 0 && room < batch->row_count) {
        Batch head = {batch->columns, batch->column_count, room};
        TRY(copy_rows(store, writer, last, &head));
        TRY(batch_select(&lane->scratch, batch, rows_in_order() + room, batch->row_count - room,
                         &rest));
    }
    if (room < batch->row_count)
        TRY(add_chunk(store, writer->values, chain, lane->morsel, rest.row_count));
    chain->morsel_row_count += batch->row_count;
    return copy_rows(store, writer, chain->last, &rest);
}

static size_t writer_size(const StoreWriter *writer) {
    return writer->values->size + (writer->strings ? writer->strings->size : 0);
}

static Status spill_if_full(Store *store, StoreWriter *writer, Context *context) {
    size_t size = writer_size(writer);
    if (LIKELY(size < SMALLEST_SPILL_SIZE) || store->budget_shares == 0) return STATUS_OK;
    const Operator *owner = store->owner;
    size_t budget = operator_memory_budget(owner) / store->budget_shares / owner->lane_count;
    // Once some rows are on disk the rest gain little from memory, which others may need.
    if (size < (writer->file ? budget / 4 : budget)) return STATUS_OK;
    return store_spill(store, writer, context);
}

Status store_append(Store *store, StoreWriter *writer, Lane *lane, uint32_t part,
                    const Batch *batch) {
    TRY(start_writer(store, writer, lane->context));
    TRY(append(store, writer, lane, part, batch));
    return spill_if_full(store, writer, lane->context);
}

Status store_scatter(Store *store, StoreWriter *writer, Lane *lane, const Batch *batch,
                     const uint32_t *parts) {
    uint32_t *ends;
    Row *rows;
    TRY(start_writer(store, writer, lane->context));
    TRY(ARENA_NEW(&lane->scratch, ends, store->part_count + 1));
    TRY(ARENA_TAKE(&lane->scratch, rows, batch->row_count));
    for (Row row = 0; row < batch->row_count; row++) ends[parts[row] + 1]++;
    for (uint32_t part = 1; part < store->part_count; part++) ends[part] += ends[part - 1];
    for (Row row = 0; row < batch->row_count; row++) rows[ends[parts[row]]++] = row;
    for (uint32_t part = 0, start = 0; part < store->part_count; start = ends[part++]) {
        if (ends[part] == start) continue;
        Batch view;
        TRY(batch_select(&lane->scratch, batch, rows + start, ends[part] - start, &view));
        TRY(append(store, writer, lane, part, &view));
    }
    return spill_if_full(store, writer, lane->context);
}

// The chunks in memory go with their arena, so a lasting record replaces each.
static Status spill_chain(const Store *store, StoreWriter *writer, ChunkChain *chain,
                          SpillWriter *output) {
    Chunk **link = chain->last_spilled ? &chain->last_spilled->next : &chain->first;
    for (; *link; link = &(*link)->next) {
        Chunk *record;
        TRY(ALLOCATED(record = arena_copy(writer->spilled, *link, sizeof *record)));
        Batch batch = {record->columns, store->columns.count, record->row_count};
        TRY(spill_write(output, &batch, &record->offset, &record->size));
        record->file = writer->file;
        *link = chain->last = chain->last_spilled = record;
    }
    return STATUS_OK;
}

Status store_spill(Store *store, StoreWriter *writer, Context *context) {
    if (!writer->chains) return STATUS_OK;
    Operator *owner = store->owner;
    TRY(operator_arena(owner, context, &writer->spilled));
    if (!writer->file) TRY(spill_file_create(writer->spilled, owner->run, &writer->file));
    SpillWriter output = {writer->file, writer->file_size, {.context = context}};
    Status status = STATUS_OK;
    for (uint32_t part = 0; part < store->part_count && status == STATUS_OK; part++)
        status = spill_chain(store, writer, &writer->chains[part], &output);
    if (status == STATUS_OK) status = spill_flush(&output);
    buffer_release(&output.buffer);
    TRY(status);
    owner->measures.spilled_bytes += output.offset - writer->file_size;
    writer->file_size = output.offset;
    arena_release(writer->values);
    if (writer->strings) arena_release(writer->strings);
    return STATUS_OK;
}

static ChunkChain *earliest_chain(const Store *store, uint32_t part) {
    ChunkChain *earliest = NULL;
    for (StoreWriter *writer = store->writers; writer; writer = writer->next) {
        ChunkChain *chain = &writer->chains[part];
        if (chain->first && (!earliest || chain->first->morsel < earliest->first->morsel))
            earliest = chain;
    }
    return earliest;
}

static Status seal_part(Store *store, uint32_t number, Arena *arena) {
    StorePart *part = &store->parts[number];
    size_t count = 0;
    for (const StoreWriter *writer = store->writers; writer; writer = writer->next) {
        for (const Chunk *chunk = writer->chains[number].first; chunk; chunk = chunk->next) count++;
    }
    if (count == 0) return STATUS_OK;
    TRY(ARENA_TAKE(arena, part->chunks, count));
    for (ChunkChain *chain; (chain = earliest_chain(store, number));) {
        const Chunk *chunk = chain->first;
        chain->first = chunk->next;
        part->chunks[part->chunk_count++] = chunk;
        part->row_count += chunk->row_count;
        part->spilled_size += chunk->size;
    }
    store->row_count += part->row_count;
    return STATUS_OK;
}

Status store_seal(Store *store) {
    Context *context = store->owner->run->context;
    StoreWriter *first = store->writers;
    store->parts = &store->only_part;
    if (!first && store->part_count == 1) return STATUS_OK;
    for (const StoreWriter *writer = first; writer; writer = writer->next)
        store->has_spilled |= writer->file != NULL;
    for (StoreWriter *writer = first; writer && store->has_spilled; writer = writer->next)
        TRY(store_spill(store, writer, context));
    Arena *arena = first ? first->values : NULL;
    TRY(operator_arena(store->owner, context, &arena));
    if (store->part_count > 1) TRY(ARENA_NEW(arena, store->parts, store->part_count));
    for (uint32_t part = 0; part < store->part_count; part++) TRY(seal_part(store, part, arena));
    return STATUS_OK;
}

void store_clear(Store *store) {
    for (StoreWriter *writer = store->writers, *next; writer; writer = next) {
        next = writer->next;
        *writer = (StoreWriter){
            .values = writer->values, .strings = writer->strings, .spilled = writer->spilled};
        arena_reset(writer->values);
        if (writer->strings) arena_reset(writer->strings);
        if (writer->spilled) arena_reset(writer->spilled);
    }
    store->writers = NULL;
    store->parts = NULL;
    store->only_part = (StorePart){0};
    store->row_count = 0;
    store->has_spilled = false;
}

Status store_read(const Store *store, const Chunk *chunk, Arena *arena, Batch *batch) {
    *batch = (Batch){chunk->columns, store->columns.count, chunk->row_count};
    if (!chunk->file) return STATUS_OK;
    return spill_read(arena, chunk->file, chunk->offset, chunk->size, store->columns, batch);
}

typedef struct {
    const Batch *batches;
    size_t count;
    Rows *rows;
} Flattening;

static Status flatten_column(Context *context, uint32_t worker, size_t column, void *shared) {
    const Flattening *work = shared;
    rows_fill_column(work->rows, (uint32_t)column, work->batches, work->count);
    return STATUS_OK;
}

Status store_flatten(const Store *store, const StorePart *part, Arena *arena, Rows *rows) {
    if (part->chunk_count == 1) return store_read(store, part->chunks[0], arena, rows);
    Batch *batches;
    TRY(ARENA_TAKE(arena, batches, part->chunk_count));
    for (size_t i = 0; i < part->chunk_count; i++)
        TRY(store_read(store, part->chunks[i], arena, &batches[i]));
    Flattening work = {batches, part->chunk_count, rows};
    TRY(rows_allocate_for(arena, store->columns, batches, part->chunk_count, rows));
    return pipeline_each(store->owner, store->columns.count, part->row_count, flatten_column,
                         &work);
}

Status store_take_rows(Store *store, Arena *arena, Rows *rows) {
    TRY(store_flatten(store, store->parts, arena, rows));
    if (store->parts->chunk_count <= 1) return STATUS_OK;
    for (StoreWriter *writer = store->writers; writer; writer = writer->next)
        arena_release(writer->values);
    store->only_part = (StorePart){0};
    return STATUS_OK;
}

size_t part_morsel_count(const StorePart *part) {
    return (part->row_count + MORSEL_ROW_COUNT - 1) / MORSEL_ROW_COUNT;
}

PartReader part_reader_of(const Store *store, const StorePart *part, size_t morsel) {
    size_t count = part_morsel_count(part);
    if (count == 1) return (PartReader){store, part->chunks, part->chunks + part->chunk_count};
    return (PartReader){store, part->chunks + part->chunk_count * morsel / count,
                        part->chunks + part->chunk_count * (morsel + 1) / count};
}

Status part_reader_next(PartReader *reader, Arena *scratch, Batch *batch, bool *is_last) {
    TRY(store_read(reader->store, *reader->next++, scratch, batch));
    *is_last = reader->next == reader->end;
    return STATUS_OK;
}
