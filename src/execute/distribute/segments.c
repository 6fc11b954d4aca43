#include "execute/distribute/segments.h"

#include "execute/rows/rows.h"

typedef struct {
    Operator base;
    NumberList key_positions;
    SegmentPlace place;
} Division;

Status segments_route(Arena *arena, const Batch *keys, uint32_t segment_count,
                      uint32_t **segments) {
    uint64_t *hashes;
    TRY(ARENA_NEW(arena, hashes, keys->row_count));
    TRY(ARENA_TAKE(arena, *segments, keys->row_count));
    for (uint32_t i = 0; i < keys->column_count; i++)
        vector_hash_combine(&keys->columns[i], keys->row_count, hashes);
    for (Row row = 0; row < keys->row_count; row++)
        (*segments)[row] = (uint32_t)((hashes[row] >> 32) * segment_count >> 32);
    return STATUS_OK;
}

static Status divide_batch(Operator *self, Lane *lane, Batch *batch) {
    const Division *division = (const Division *)self;
    SegmentPlace place = segment_of(self->run, division->place);
    Batch keys;
    uint32_t *segments, count = 0;
    TRY(batch_pick(&lane->scratch, batch, division->key_positions, &keys));
    TRY(segments_route(&lane->scratch, &keys, place.count, &segments));
    Row *rows = segments;
    for (Row row = 0; row < batch->row_count; row++) {
        bool is_own = segments[row] == place.number;
        rows[count] = row;
        count += is_own;
    }
    return batch_select(&lane->scratch, batch, rows, count, batch);
}

static const OperatorClass division_class = {
    .size = sizeof(Division),
    .transform = divide_batch,
    .push_filter = operator_pass_filter,
    .push_order = operator_pass_order,
};

Status compile_division(Compiler *compiler, Operator **top, ColumnList keys) {
    Operator *input = *top;
    Division *division = operator_new(compiler, &division_class);
    TRY(ALLOCATED(division));
    *top = &division->base;
    division->base.columns = input->columns;
    division->place = compiler->place;
    TRY(compile_positions(compiler, input->columns, keys, &division->key_positions));
    return operator_add_streamed_input(compiler, *top, input);
}
