#include "execute/reducer/message.h"

Type message_key_type(const ReducerMessage *message, ColumnList key) {
    if (key.count == 1) return key.items[0].type;
    return type_of(message->packs_key ? TYPE_BIGINT : TYPE_BYTEA);
}

static Status pack_key(Arena *scratch, const BatchKey *key, const Batch *batch, Vector *values) {
    uint64_t *packed = memset(values->values, 0, batch->row_count * sizeof *packed);
    LIST_EACH (position, key->positions) {
        Vector part;
        TRY(vector_flatten(scratch, &batch->columns[*position], batch->row_count, &part));
        Physical physical = type_physical(part.type);
        for (size_t row = 0; row < batch->row_count; row++) {
            const void *value = (const char *)part.values + row * physical_width(physical);
            packed[row] = packed[row] << 32 | (uint32_t)integer_load(physical, value);
        }
    }
    return STATUS_OK;
}

// Equal values have the same sort key. Integers are widened, as a class may mix their widths.
static void append_part(Buffer *bytes, const Vector *part, Row row) {
    Value value = vector_get(part, row);
    Type type = part->type;
    if (type_is_integer(type) && !value.is_null) {
        type = type_of(TYPE_BIGINT);
        value = value_from_integer(type, integer_load(type_physical(part->type), &value));
    }
    sort_key_append(bytes, type, &value, (Direction){0});
}

static Status spell_key(Arena *scratch, const BatchKey *key, const Batch *batch, Vector *values) {
    Buffer bytes = {.context = scratch->context};
    String *strings = values->values;
    Status status = STATUS_OK;
    for (Row row = 0; row < batch->row_count && status == STATUS_OK; row++) {
        bytes.size = 0;
        LIST_EACH (position, key->positions) append_part(&bytes, &batch->columns[*position], row);
        strings[row] = string_of(bytes.data, bytes.size);
        status = bytes.has_failed ? STATUS_FAILED : string_keep(scratch, &strings[row]);
    }
    buffer_release(&bytes);
    return status;
}

Status batch_key_read(Arena *scratch, const BatchKey *key, const Batch *batch, Vector *values) {
    if (key->positions.count == 1) {
        *values = batch->columns[key->positions.items[0]];
        return STATUS_OK;
    }
    TRY(vector_allocate(scratch, key->type, batch->row_count, values));
    TRY((type_is_string(key->type) ? spell_key : pack_key)(scratch, key, batch, values));
    LIST_EACH (position, key->positions) {
        const Vector *part = &batch->columns[*position];
        for (Row row = 0; part->validity && row < batch->row_count; row++) {
            if (vector_is_null(part, row))
                TRY(vector_set_null(scratch, values, batch->row_count, row));
        }
    }
    return STATUS_OK;
}

static Status find_places(Arena *scratch, const Message *tally, const BatchKey *key,
                          const Batch *batch, uint32_t **places) {
    if (key->positions.count == 0) return ARENA_NEW(scratch, *places, batch->row_count);
    Vector values;
    TRY(batch_key_read(scratch, key, batch, &values));
    TRY(ARENA_TAKE(scratch, *places, batch->row_count));
    key_places_find(&tally->places, scratch->context->cpu_level, &values, batch->row_count,
                    *places);
    return STATUS_OK;
}

static inline int64_t add_weights(int64_t a, int64_t b) {
    uint64_t sum = (uint64_t)a + (uint64_t)b;
    return (int64_t)MIN(sum, (uint64_t)WEIGHT_OVERFLOW);
}

Status tally_add(Arena *scratch, const Message *tally, const BatchKey *key, const Batch *batch,
                 const int64_t *weights, int64_t *sums) {
    uint32_t *places, count = batch->row_count;
    TRY(find_places(scratch, tally, key, batch, &places));
    if (!weights) {
        for (Row row = 0; row < count; row++) sums[places[row]]++;
        return STATUS_OK;
    }
    for (Row row = 0; row < count; row++)
        sums[places[row]] = add_weights(sums[places[row]], weights[row]);
    return STATUS_OK;
}

Status tally_multiply(Arena *scratch, const Message *tally, const BatchKey *key, const Batch *batch,
                      int64_t *weights) {
    uint32_t *places;
    TRY(find_places(scratch, tally, key, batch, &places));
    for (Row row = 0; row < batch->row_count; row++) {
        int64_t product;
        bool overflows =
            __builtin_mul_overflow(weights[row], tally->weights[places[row]], &product);
        weights[row] = overflows ? WEIGHT_OVERFLOW : product;
    }
    return STATUS_OK;
}

Status tally_divide(Arena *scratch, const Message *tally, const BatchKey *key, const Batch *batch,
                    int64_t *weights) {
    uint32_t *places;
    TRY(find_places(scratch, tally, key, batch, &places));
    for (Row row = 0; row < batch->row_count; row++) {
        if (weights[row] != WEIGHT_OVERFLOW) weights[row] /= tally->weights[places[row]];
    }
    return STATUS_OK;
}

void tally_merge(Message *tally, int64_t *sums) {
    if (!tally->weights) {
        tally->weights = sums;
        return;
    }
    for (size_t place = 0; place < tally->places.count; place++)
        tally->weights[place] = add_weights(tally->weights[place], sums[place]);
}
