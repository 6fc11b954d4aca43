// Reordering held rows so that each chain is contiguous.
#include "execute/join/join_table.h"
#include "execute/pipeline.h"

enum { FEWEST_ROWS = 64 * 1024, NEAR_DISTANCE = 16, PREFETCH_DISTANCE = 24 };

static bool is_scattered(const Row *next, uint32_t count) {
    uint32_t far_count = 0;
    for (Row row = 0; row < count; row++)
        far_count += (next[row] != NO_ROW) & (next[row] - row > NEAR_DISTANCE);
    return far_count > count / 2;
}

// Chains run toward later rows, so one pass each way finds their lengths and then their places.
static void find_places(const Row *next, uint32_t count, Row *lengths, Row *places) {
    for (Row row = count; row-- > 0;)
        lengths[row] = 1 + (next[row] == NO_ROW ? 0 : lengths[next[row]]);
    memset(places, 0xFF, count * sizeof *places);
    for (Row row = 0, taken = 0; row < count; row++) {
        if (row + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&places[MIN(next[row + PREFETCH_DISTANCE], count)], 1);
        if (places[row] == NO_ROW) {
            places[row] = taken;
            taken += lengths[row];
        }
        if (next[row] != NO_ROW) places[next[row]] = places[row] + 1;
    }
}

static void renumber_table(JoinTable *table, const Row *places, const Row *lengths,
                           uint32_t count) {
    if (table->kind == JOIN_TABLE_HASHED) {
        for (size_t i = 0; i <= UINT64_MAX >> table->shift; i++) {
            Row head = (Row)table->words[i];
            if (head != NO_ROW) table->words[i] ^= head ^ places[head];
        }
    }
    for (uint32_t i = 0; i < table->head_count; i++) {
        if (table->heads[i] != NO_ROW) table->heads[i] = places[table->heads[i]];
    }
    for (Row row = 0; row < count; row++) table->next[row] = row + 1;
    for (Row row = 0; row < count; row++) {
        if (lengths[row] == 1) table->next[places[row]] = NO_ROW;
    }
}

typedef struct {
    const Rows *source;
    Rows moved;
    const Row *places;
} Moving;

static Status move_column(Context *context, uint32_t worker, size_t column, void *shared) {
    const Moving *moving = shared;
    vector_scatter(&moving->source->columns[column], moving->source->row_count,
                   &moving->moved.columns[column], moving->places);
    return context_check_interrupt(context);
}

static Status cluster(Operator *owner, Arena *arena, Arena *work, JoinTable *table, Rows *rows) {
    uint32_t count = rows->row_count;
    Row *lengths, *places;
    TRY(ARENA_TAKE(work, lengths, count));
    TRY(ARENA_TAKE(work, places, count));
    find_places(table->next, count, lengths, places);
    renumber_table(table, places, lengths, count);
    Moving moving = {rows, .places = places};
    TRY(batch_allocate(arena, rows->column_count, count, &moving.moved));
    for (uint32_t i = 0; i < rows->column_count; i++) {
        TRY(vector_allocate(arena, rows->columns[i].type, count, &moving.moved.columns[i]));
        if (rows->columns[i].validity)
            TRY(vector_add_validity(arena, &moving.moved.columns[i], count));
    }
    TRY(pipeline_each(owner, rows->column_count, count, move_column, &moving));
    *rows = moving.moved;
    return STATUS_OK;
}

Status join_table_cluster(Operator *owner, Arena *arena, JoinTable *table, Rows *rows) {
    if (!table->next || rows->row_count < FEWEST_ROWS ||
        !is_scattered(table->next, rows->row_count))
        return STATUS_OK;
    Arena work = {.context = arena->context};
    Status status = cluster(owner, arena, &work, table, rows);
    arena_release(&work);
    return status;
}
