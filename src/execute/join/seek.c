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
    TRY(key_pairs_compile(compiler, join->keys, join->holds_left, streamed, held, &seeker->keys));
    seeker->has_floor = search->floor.value != NULL;
    seeker->has_ceiling = search->ceiling.value != NULL;
    if (seeker->has_floor)
        TRY(compile_position(compiler, held, search->floor.held.id, &seeker->floor_position));
    TRY(compile_position(compiler, held, join_search_order(search).id, &seeker->order_position));
    const Expression *values[] = {search->floor.value, search->ceiling.value};
    ExpressionList bounds = {values + !seeker->has_floor, seeker->has_floor + seeker->has_ceiling};
    return compile_program(compiler, self, bounds, streamed, &seeker->bounds);
}

static bool starts_key(KeyPairList keys, const Rows *rows, Row row) {
    LIST_EACH (key, keys) {
        const Vector *column = &rows->columns[key->held];
        if (row > 0 && !vector_rows_match(column, row, column, row - 1)) return true;
    }
    return false;
}

// A NULL is below every floor.
static Status find_leaders(const Seeker *seeker, Arena *arena, Block *block) {
    const Vector *column = &block->rows.columns[seeker->floor_position];
    TRY(ARENA_TAKE(arena, block->leaders, block->rows.row_count));
    Row leader = 0;
    for (Row row = 0; row < block->rows.row_count; row++) {
        if (starts_key(seeker->keys, &block->rows, row) ||
            vector_rows_compare(column, row, column, leader, (Direction){.nulls_first = true}) > 0)
            leader = row;
        block->leaders[row] = leader;
    }
    return STATUS_OK;
}

Status block_index(const Seeker *seeker, Operator *owner, Arena *arena, Block *block) {
    const Rows *rows = &block->rows;
    block->dictionary_id = held_dictionary_id(owner, rows);
    if (seeker->alternatives.count > 0)
        TRY(ARENA_NEW(arena, block->tables, seeker->alternatives.count));
    for (uint32_t i = 0; i < seeker->alternatives.count; i++)
        TRY(join_table_build(owner, arena, rows, seeker->alternatives.items[i], NULL,
                             &block->tables[i]));
    if (!seeker->has_floor || seeker->floor_position == seeker->order_position) return STATUS_OK;
    return find_leaders(seeker, arena, block);
}

Status seek_start(Seek *seek, const Seeker *seeker, Lane *lane, const Batch *streamed) {
    *seek = (Seek){seeker, *streamed};
    if (!seeker->bounds) return STATUS_OK;
    return program_evaluate_marking(seeker->bounds, &lane->evaluation, streamed, seek->bounds,
                                    &seek->unbounded);
}

// Held values that ascend, and a streamed one to place among them.
typedef struct {
    const Vector *column;
    const Row *leaders; // If set, these rows' values stand in, and NULLs come first.
    const Vector *sought;
    Row row;
} Sought;

static ALWAYS_INLINE int compare_at(const Sought *sought, Row place, Physical known) {
    Row held = sought->leaders ? sought->leaders[place] : place;
    if (known > PHYSICAL_INT64)
        return vector_rows_compare(sought->column, held, sought->sought, sought->row,
                                   (Direction){.nulls_first = sought->leaders != NULL});
    const char *values = sought->column->values;
    int64_t own = (int64_t)integer_load(known, values + held * physical_width(known));
    int64_t other = (int64_t)integer_load(known, vector_at(sought->sought, sought->row));
    return (own > other) - (own < other);
}

static ALWAYS_INLINE Row bisect(const Sought *sought, Row low, Row high, bool is_after,
                                Physical known) {
    for (uint32_t count = high - low; count > 0; count /= 2) {
        bool is_before = compare_at(sought, low + count / 2, known) < is_after;
        low += is_before ? (count + 1) / 2 : 0;
    }
    return low;
}

// The place before the values that equal the sought one, or after them.
static Row find_edge(Sought sought, Row low, Row high, bool is_after) {
    Physical physical = type_physical(sought.column->type);
    bool is_plain = !sought.column->validity && !vector_is_null(sought.sought, sought.row) &&
                    type_orders_by_bytes(sought.column->type);
    if (is_plain && physical == PHYSICAL_INT32)
        return bisect(&sought, low, high, is_after, PHYSICAL_INT32);
    if (is_plain && physical == PHYSICAL_INT64)
        return bisect(&sought, low, high, is_after, PHYSICAL_INT64);
    return bisect(&sought, low, high, is_after, PHYSICAL_STRING);
}

static void narrow_to_keys(const Seek *seek, Row row, Row *first, Row *end) {
    LIST_EACH (key, seek->seeker->keys) {
        Sought sought = {&seek->block->rows.columns[key->held], NULL,
                         &seek->streamed.columns[key->streamed], row};
        if (!key->nulls_match && vector_is_null(sought.sought, row)) *end = *first;
        *first = find_edge(sought, *first, *end, false);
        *end = find_edge(sought, *first, *end, true);
    }
}

// With no ceiling, the run ends where the NULLs begin.
static void narrow_run(const Seek *seek, Row row, Row *first, Row *end) {
    const Seeker *seeker = seek->seeker;
    const Vector *columns = seek->block->rows.columns, *ordered = &columns[seeker->order_position];
    const Vector *floor = &seek->bounds[0], *ceiling = &seek->bounds[seeker->has_floor];
    narrow_to_keys(seek, row, first, end);
    if (seek->unbounded && bitmap_get(seek->unbounded, row)) return;
    if (vector_is_null(floor, row) || (seeker->has_ceiling && vector_is_null(ceiling, row)))
        *end = *first;
    if (seeker->has_floor) {
        Sought sought = {&columns[seeker->floor_position], seek->block->leaders, floor, row};
        *first = find_edge(sought, *first, *end, false);
    }
    if (seeker->has_ceiling) {
        *end = find_edge((Sought){ordered, NULL, ceiling, row}, *first, *end, true);
    } else if (ordered->validity) {
        Vector null = vector_null(ordered->type);
        *end = find_edge((Sought){ordered, NULL, &null, 0}, *first, *end, false);
    }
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
        seek->ends[row] = block->rows.row_count;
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
