// Decodes a row group's columns, for output and for the tests that need values.
#include "storage/column/filter/group.h"

// A dictionary this small is always decoded whole, so that its vectors keep one shape.
enum { SMALL_DICTIONARY = 256 };

static Status read_computed(Arena *scratch, Type type, const ColumnSource *source, RowList list,
                            Vector *vector) {
    if (!source->counts_up) {
        *vector = vector_constant(type, &source->constant);
        return STATUS_OK;
    }
    TRY(vector_allocate(scratch, type, list.count, vector));
    kernels_for(scratch->context->cpu_level)
        ->widen(list.rows, list.count, source->constant.int64, 1, sizeof(int64_t), vector->values);
    return STATUS_OK;
}

// Decodes the whole dictionary once that is not much more work than has been done without it.
static Status consider_dictionary(Group *group, uint32_t column, uint32_t row_count) {
    GroupColumn *state = &group->columns[column];
    const Segment *segment = state->source.segment;
    uint32_t slot_count = segment_strings(segment)->count + segment->has_nulls;
    state->rows_read += row_count;
    if (slot_count > SMALL_DICTIONARY && slot_count > 2 * state->rows_read) return STATUS_OK;
    Vector entries;
    Row *slots;
    TRY(ARENA_TAKE(&group->arena, slots, slot_count));
    for (Row slot = 0; slot < slot_count; slot++) slots[slot] = slot;
    TRY(segment_read_entries(&group->arena, segment, group_type(group, column),
                             (RowList){slots, slot_count, true}, &entries));
    state->dictionary = entries;
    state->dictionary.shape = VECTOR_DICTIONARY;
    state->dictionary.slot_count = slot_count;
    state->dictionary.dictionary_id = state->source.identity;
    return STATUS_OK;
}

Status group_read(Group *group, Arena *scratch, uint32_t column, RowList list, Vector *vector) {
    GroupColumn *state = &group->columns[column];
    const Segment *segment = group_segment(group, column);
    Type type = group_type(group, column);
    if (!segment) return read_computed(scratch, type, &state->source, list, vector);
    if (segment->encoding == ENCODING_DICTIONARY && !state->dictionary.values)
        TRY(consider_dictionary(group, column, list.count));
    if (!state->dictionary.values) return segment_read(scratch, segment, type, list, vector);
    Row *slots;
    TRY(ARENA_TAKE(scratch, slots, list.count));
    packed_read(group->kernels, segment_packed(segment), list, 1, sizeof *slots, slots);
    *vector = state->dictionary;
    vector->slots = slots;
    return STATUS_OK;
}

typedef struct {
    Evaluation evaluation;
    ColumnReader *read;
    void *source;
} Decoder;

// Lists the places, among the rows, of those that pass. NULL stands for the test's key set.
static Status select_batch(const Decoder *decoder, const Test *test, const Conjunction *conjunction,
                           RowList list, Row *places, uint32_t *count) {
    Arena *scratch = decoder->evaluation.scratch;
    if (!conjunction) {
        Vector keys;
        TRY(decoder->read(decoder->source, scratch, test->column, list, &keys));
        memcpy(places, rows_in_order(), list.count * sizeof *places);
        *count = list.count;
        return key_set_select(scratch, test->keys, &keys, places, count);
    }
    Batch batch;
    TRY(batch_allocate(scratch, conjunction->columns.count, list.count, &batch));
    for (uint32_t i = 0; i < batch.column_count; i++) {
        TRY(decoder->read(decoder->source, scratch, conjunction->columns.items[i], list,
                          &batch.columns[i]));
    }
    return program_select(conjunction->program, &decoder->evaluation, &batch, places, count);
}

static Status select_rows(const Decoder *decoder, const Test *test, const Conjunction *conjunction,
                          Row *rows, uint32_t *count) {
    Arena *scratch = decoder->evaluation.scratch;
    uint32_t kept = 0;
    for (uint32_t done = 0; done < *count; done += BATCH_ROWS) {
        ArenaMark mark = arena_mark(scratch);
        RowList part = row_list_part((RowList){rows, *count, true}, done, BATCH_ROWS);
        Row *places;
        uint32_t passed;
        TRY(context_check_interrupt(scratch->context));
        TRY(ARENA_TAKE(scratch, places, part.count + 16));
        TRY(select_batch(decoder, test, conjunction, part, places, &passed));
        for (uint32_t i = 0; i < passed; i++) rows[kept++] = part.rows[places[i]];
        arena_rewind(scratch, mark);
    }
    *count = kept;
    return STATUS_OK;
}

Status test_decoded(const Test *test, Evaluation evaluation, ColumnReader *read, void *source,
                    Row *rows, uint32_t *count) {
    Decoder decoder = {evaluation, read, source};
    if (test->kind == TEST_KEYS && !test->is_negated)
        return select_rows(&decoder, test, NULL, rows, count);
    LIST_EACH (conjunction, test->conjunctions)
        TRY(select_rows(&decoder, test, *conjunction, rows, count));
    return STATUS_OK;
}

static Status read_from_group(void *group, Arena *scratch, uint32_t column, RowList list,
                              Vector *vector) {
    return group_read(group, scratch, column, list, vector);
}

Status group_test_decoded(Group *group, Arena *scratch, const Test *test, Row *rows,
                          uint32_t *count) {
    Evaluation evaluation = {scratch, group->parameters, &group->cache};
    return test_decoded(test, evaluation, read_from_group, group, rows, count);
}
