#include "execute/join/seek.h"

enum {
    SHORTEST_RUN = 128,  // A shorter one is not worth a batch of its own.
    FIRST_TRY_ROWS = 16, // When one partner is enough, it is often among the first.
};

Status seeker_compile(Compiler *compiler, Operator *self, ColumnList streamed, ColumnList held,
                      Seeker *seeker) {
    const JoinNode *join = &self->plan->join;
    const JoinSearch *search = join->search;
    if (!search) return STATUS_OK;
    TRY(LIST_NEW(compiler->arena, &seeker->alternatives, search->alternatives.count));
    for (uint32_t i = 0; i < search->alternatives.count; i++)
        TRY(key_pairs_compile(compiler, search->alternatives.items[i], join->holds_left, streamed,
                              held, &seeker->alternatives.items[i]));
    if (search->alternatives.count > 0) return STATUS_OK;
    seeker->has_floor = search->floor.value != NULL;
    seeker->has_ceiling = search->ceiling.value != NULL;
    if (seeker->has_floor)
        TRY(compile_position(compiler, held, search->floor.held.id, &seeker->floor_position));
    TRY(compile_position(compiler, held, join_search_order(search).id, &seeker->order_position));
    const Expression *values[] = {search->floor.value, search->ceiling.value};
    ExpressionList bounds = {values + !seeker->has_floor, seeker->has_floor + seeker->has_ceiling};
    return compile_program(compiler, self, bounds, streamed, &seeker->bounds);
}

// A NULL is below every floor.
static Status find_leaders(Arena *arena, const Vector *column, Block *block) {
    TRY(ARENA_TAKE(arena, block->leaders, block->ordered_count));
    Row leader = 0;
    for (Row row = 0; row < block->ordered_count; row++) {
        if (vector_rows_compare(column, row, column, leader, (Direction){.nulls_first = true}) > 0)
            leader = row;
        block->leaders[row] = leader;
    }
    return STATUS_OK;
}

Status block_index(const Seeker *seeker, Operator *owner, Arena *arena, Block *block) {
    const Rows *rows = &block->rows;
    block->dictionary_id = held_dictionary_id(owner, rows);
    block->ordered_count = rows->row_count;
    if (seeker->alternatives.count > 0)
        TRY(ARENA_NEW(arena, block->tables, seeker->alternatives.count));
    for (uint32_t i = 0; i < seeker->alternatives.count; i++)
        TRY(join_table_build(owner, arena, rows, seeker->alternatives.items[i], NULL,
                             &block->tables[i]));
    if (!seeker->bounds) return STATUS_OK;
    const Vector *ordered = &rows->columns[seeker->order_position];
    while (block->ordered_count > 0 && vector_is_null(ordered, block->ordered_count - 1))
        block->ordered_count--;
    if (!seeker->has_floor || seeker->floor_position == seeker->order_position) return STATUS_OK;
    return find_leaders(arena, &rows->columns[seeker->floor_position], block);
}

Status seek_start(Seek *seek, const Seeker *seeker, Lane *lane, const Batch *streamed) {
    *seek = (Seek){seeker, *streamed};
    if (!seeker->bounds) return STATUS_OK;
    return program_evaluate_marking(seeker->bounds, &lane->evaluation, streamed, seek->bounds,
                                    &seek->unbounded);
}

// The first place from `low` on whose value, or whose leader's, compares to the bound as at least
// `least_order`.
static Row find_edge(const Vector *column, const Row *leaders, Row low, Row high,
                     const Vector *bound, Row row, int least_order) {
    while (low < high) {
        Row middle = low + (high - low) / 2;
        int order = vector_rows_compare(column, leaders ? leaders[middle] : middle, bound, row,
                                        (Direction){.nulls_first = true});
        if (order >= least_order) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static void narrow_run(const Seek *seek, Row row, Row *first, Row *end) {
    const Seeker *seeker = seek->seeker;
    const Block *block = seek->block;
    const Vector *columns = block->rows.columns;
    const Vector *floor = &seek->bounds[0], *ceiling = &seek->bounds[seeker->has_floor];
    if (seek->unbounded && bitmap_get(seek->unbounded, row)) return;
    if (vector_is_null(floor, row) || vector_is_null(ceiling, row)) *end = 0;
    if (seeker->has_floor)
        *first =
            find_edge(&columns[seeker->floor_position], block->leaders, 0, *end, floor, row, 0);
    if (seeker->has_ceiling)
        *end = find_edge(&columns[seeker->order_position], NULL, *first, *end, ceiling, row, 1);
}

static Status find_chains(Seek *seek, Arena *arena) {
    size_t row_count = seek->streamed.row_count, count = seek->seeker->alternatives.count;
    TRY(ARENA_TAKE(arena, seek->firsts, row_count * count));
    for (size_t i = 0; i < count; i++) {
        Row *heads;
        TRY(join_table_find(&seek->block->tables[i], arena, &seek->streamed, &heads));
        for (size_t row = 0; row < row_count; row++) seek->firsts[row * count + i] = heads[row];
    }
    return STATUS_OK;
}

static bool pairs_with_one_row(const Seek *seek) {
    return seek->block->rows.row_count == 1 && !seek->seeker->bounds;
}

Status seek_enter(Seek *seek, Arena *arena, const Block *block) {
    uint32_t count = seek->streamed.row_count;
    seek->block = block;
    seek->row = seek->tried_count = 0;
    if (block->tables) return find_chains(seek, arena);
    TRY(ARENA_NEW(arena, seek->firsts, count));
    if (pairs_with_one_row(seek)) return STATUS_OK;
    TRY(ARENA_TAKE(arena, seek->ends, count));
    for (Row row = 0; row < count; row++) {
        seek->ends[row] = block->ordered_count;
        if (seek->seeker->bounds) narrow_run(seek, row, &seek->firsts[row], &seek->ends[row]);
    }
    return STATUS_OK;
}

typedef struct {
    Row *streamed, *held;
    uint32_t count, room;
} PairBuffer;

static Status start_buffer(const Seek *seek, Arena *arena, PairBuffer *buffer) {
    uint64_t most = (uint64_t)(seek->streamed.row_count - seek->row) * seek->block->rows.row_count;
    *buffer = (PairBuffer){.room = (uint32_t)MIN(most + 1, (uint64_t)BATCH_ROWS)};
    TRY(ARENA_TAKE(arena, buffer->streamed, buffer->room));
    return ARENA_TAKE(arena, buffer->held, buffer->room);
}

static inline void add_pair(PairBuffer *buffer, Row streamed, Row held) {
    buffer->streamed[buffer->count] = streamed;
    buffer->held[buffer->count++] = held;
}

static uint32_t rest_of_run(const Seek *seek, const Verdict *settled) {
    if (settled && settled[seek->row] == VERDICT_MATCHED) return 0;
    return seek->ends[seek->row] - seek->firsts[seek->row];
}

// Takes whole short runs, up to the first long one.
static Status take_short_runs(Seek *seek, Arena *arena, const Verdict *settled, Pairs *pairs) {
    PairBuffer buffer;
    TRY(start_buffer(seek, arena, &buffer));
    for (; !seek_is_done(seek); seek->row++) {
        uint32_t count = rest_of_run(seek, settled);
        if (count >= SHORTEST_RUN || count > buffer.room - buffer.count) break;
        for (uint32_t i = 0; i < count; i++)
            add_pair(&buffer, seek->row, seek->firsts[seek->row] + i);
    }
    *pairs = (Pairs){buffer.streamed, buffer.held, buffer.count};
    return STATUS_OK;
}

// Takes a few pairs of each of the next rows, and leaves the rest of their runs for later.
static Status take_first_tries(Seek *seek, Arena *arena, const Verdict *settled, Pairs *pairs) {
    PairBuffer buffer;
    TRY(start_buffer(seek, arena, &buffer));
    for (; seek->tried_count < seek->streamed.row_count; seek->tried_count++) {
        Row row = seek->tried_count;
        if (settled[row] == VERDICT_MATCHED) continue;
        uint32_t count = MIN(seek->ends[row] - seek->firsts[row], (uint32_t)FIRST_TRY_ROWS);
        if (count > buffer.room - buffer.count) break;
        for (uint32_t i = 0; i < count; i++) add_pair(&buffer, row, seek->firsts[row]++);
    }
    *pairs = (Pairs){buffer.streamed, buffer.held, buffer.count};
    return STATUS_OK;
}

static Status take_runs(Seek *seek, Arena *arena, const Verdict *settled, Pairs *pairs) {
    if (pairs_with_one_row(seek)) {
        seek->row = seek->streamed.row_count;
        *pairs = (Pairs){.held = seek->firsts, .count = seek->row};
        return STATUS_OK;
    }
    if (settled && seek->tried_count < seek->streamed.row_count)
        return take_first_tries(seek, arena, settled, pairs);
    uint32_t count = MIN(rest_of_run(seek, settled), (uint32_t)BATCH_ROWS);
    if (count < SHORTEST_RUN) return take_short_runs(seek, arena, settled, pairs);
    TRY(pairs_of_run(arena, seek->row, seek->firsts[seek->row], count, pairs));
    seek->firsts[seek->row] += count;
    seek->row += rest_of_run(seek, NULL) == 0;
    return STATUS_OK;
}

static bool keys_agree(const Seek *seek, uint32_t alternative, Row held) {
    LIST_EACH (key, seek->seeker->alternatives.items[alternative]) {
        const Vector *column = &seek->streamed.columns[key->streamed];
        if ((!key->nulls_match && vector_is_null(column, seek->row)) ||
            !vector_rows_match(column, seek->row, &seek->block->rows.columns[key->held], held))
            return false;
    }
    return true;
}

// A pair that several alternatives find belongs to the first.
static bool belongs_to(const Seek *seek, uint32_t alternative, Row held) {
    for (uint32_t earlier = 0; earlier < alternative; earlier++) {
        if (keys_agree(seek, earlier, held)) return false;
    }
    return seek->block->tables[alternative].is_exact || keys_agree(seek, alternative, held);
}

// Looks at no more than `*steps` held rows, and says whether that was all of the row's.
static bool walk_chains(Seek *seek, uint32_t *steps, PairBuffer *buffer) {
    uint32_t count = seek->seeker->alternatives.count;
    for (uint32_t i = 0; i < count; i++) {
        Row *held = &seek->firsts[(size_t)seek->row * count + i];
        for (; *held != NO_ROW; *held = join_table_next(&seek->block->tables[i], *held)) {
            if (*steps == 0) return false;
            --*steps;
            if (belongs_to(seek, i, *held)) add_pair(buffer, seek->row, *held);
        }
    }
    return true;
}

static Status take_chains(Seek *seek, Arena *arena, const Verdict *settled, Pairs *pairs) {
    PairBuffer buffer;
    TRY(start_buffer(seek, arena, &buffer));
    for (uint32_t steps = buffer.room; !seek_is_done(seek); seek->row++) {
        bool is_settled = settled && settled[seek->row] == VERDICT_MATCHED;
        if (!is_settled && !walk_chains(seek, &steps, &buffer)) break;
    }
    *pairs = (Pairs){buffer.streamed, buffer.held, buffer.count};
    return STATUS_OK;
}

Status seek_next(Seek *seek, Arena *arena, const Verdict *settled, Pairs *pairs) {
    return (seek->block->tables ? take_chains : take_runs)(seek, arena, settled, pairs);
}
