// Seals, checks and reads segments, whatever their encoding.
#include "storage/column/layout.h"

void seal_header(Sealer *sealer, Encoding encoding, int64_t factor) {
    Segment header = {sealer->row_count, (uint8_t)encoding, sealer->validity != NULL, 0, factor};
    buffer_append(&sealer->bytes, &header, sizeof header);
    if (!segment_validity(&header)) return;
    size_t whole_words = sealer->row_count / 64;
    buffer_append(&sealer->bytes, sealer->validity, whole_words * sizeof(uint64_t));
    if (sealer->row_count % 64) {
        uint64_t last = sealer->validity[whole_words] & ~(UINT64_MAX << (sealer->row_count % 64));
        buffer_append(&sealer->bytes, &last, sizeof last);
    }
}

static Status seal_values(Sealer *sealer) {
    if (sealer->summary->null_count == sealer->row_count) {
        seal_header(sealer, ENCODING_NULLS, 1);
    } else {
        TRY(type_is_string(sealer->values->type) ? seal_strings(sealer) : seal_fixed_width(sealer));
    }
    return buffer_status(&sealer->bytes);
}

Status segment_seal(Arena *scratch, const Vector *values, uint32_t row_count, Segment **segment,
                    size_t *size, SegmentSummary *summary) {
    assert(values->shape == VECTOR_FLAT && row_count > 0 && row_count <= ROW_GROUP_MAX_ROWS);
    Context *context = scratch->context;
    *summary = (SegmentSummary){.row_count = row_count};
    if (values->validity)
        summary->null_count = row_count - (uint32_t)bitmap_count(values->validity, row_count);
    Sealer sealer = {scratch,   {.context = context},
                     values,    summary->null_count ? values->validity : NULL,
                     row_count, summary};
    ArenaMark mark = arena_mark(scratch);
    Status status = seal_values(&sealer);
    arena_rewind(scratch, mark);
    *size = sealer.bytes.size;
    // A copy, because the buffer has room to spare.
    *segment = status == STATUS_OK ? memory_allocate(context->memory, *size, context->error) : NULL;
    if (*segment) memcpy(*segment, sealer.bytes.data, *size);
    buffer_release(&sealer.bytes);
    return ALLOCATED(*segment);
}

static bool numbers_are_below(const Packed *packed, uint64_t limit) {
    if (packed->whole.low < 0 || (uint64_t)packed->whole.high >= limit) return false;
    const Kernels *kernels = kernels_for(cpu_detect_level());
    for (Row first = 0; first < packed->count; first += BLOCK_ROWS) {
        uint32_t count = MIN(BLOCK_ROWS, packed->count - first);
        uint64_t beyond[BLOCK_WORDS];
        bitmap_fill(beyond, count, true);
        CodeTest test = {0, (uint32_t)(limit - 1 - (uint64_t)packed_base(packed, first)), true};
        kernels->test(packed_codes(packed, first), &test, (uint32_t)bitmap_words(count), beyond);
        if (bitmap_count(beyond, count) > 0) return false;
    }
    return true;
}

static bool dictionary_is_valid(const Segment *segment, size_t body_size) {
    const Packed *packed = segment_packed(segment);
    if (!packed_is_valid(packed, body_size, segment->row_count) || packed->width > 32) return false;
    const Strings *entries = segment_strings(segment);
    return strings_are_valid(entries, body_size - packed_size(packed)) && entries->count > 0 &&
           numbers_are_below(packed, entries->count + segment->has_nulls);
}

bool segment_is_valid(const void *bytes, size_t size, Type type, uint32_t row_count) {
    const Segment *segment = bytes;
    if (size < sizeof *segment || segment->row_count != row_count) return false;
    if (row_count == 0 || row_count > ROW_GROUP_MAX_ROWS) return false;
    if (segment->has_nulls > 1 || segment->factor < 1) return false;
    size_t head_size = sizeof *segment + (segment_validity(segment) ? bitmap_size(row_count) : 0);
    if (head_size > size) return false;
    size_t body_size = size - head_size;
    switch (segment->encoding) {
    case ENCODING_NULLS: return segment->has_nulls;
    case ENCODING_PLAIN:
        return !type_is_string(type) && body_size >= (size_t)row_count * type_width(type);
    case ENCODING_PACKED:
        return type_physical(type) <= PHYSICAL_DOUBLE &&
               packed_is_valid(segment_packed(segment), body_size, row_count);
    case ENCODING_STRINGS:
        return type_is_string(type) && strings_are_valid(segment_strings(segment), body_size) &&
               segment_strings(segment)->count == row_count;
    case ENCODING_DICTIONARY:
        return type_is_string(type) && dictionary_is_valid(segment, body_size);
    default: return false;
    }
}

Value segment_number_value(const Segment *segment, Type type, int64_t number) {
    Value value = {.int128 = 0};
    switch (type_physical(type)) {
    case PHYSICAL_FLOAT: value.float32 = (float)((double)number / (double)segment->factor); break;
    case PHYSICAL_DOUBLE: value.float64 = (double)number / (double)segment->factor; break;
    default: value = value_from_integer(type, (Int128)number * segment->factor);
    }
    return value;
}

// For the types that kernels do not write themselves.
static void convert_numbers(const int64_t *numbers, size_t count, int64_t factor, Physical physical,
                            void *values) {
    switch (physical) {
    case PHYSICAL_INT8:
        for (size_t i = 0; i < count; i++) ((uint8_t *)values)[i] = numbers[i] != 0;
        break;
    case PHYSICAL_INT16:
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)values)[i] = (uint16_t)((uint64_t)numbers[i] * (uint64_t)factor);
        break;
    case PHYSICAL_FLOAT:
        for (size_t i = 0; i < count; i++)
            ((float *)values)[i] = (float)((double)numbers[i] / (double)factor);
        break;
    case PHYSICAL_DOUBLE:
        for (size_t i = 0; i < count; i++)
            ((double *)values)[i] = (double)numbers[i] / (double)factor;
        break;
    default:
        for (size_t i = 0; i < count; i++) ((Int128 *)values)[i] = (Int128)numbers[i] * factor;
    }
}

static void read_packed(const Kernels *kernels, const Segment *segment, RowList list,
                        Vector *values) {
    Physical physical = type_physical(values->type);
    uint32_t width = physical_width(physical);
    if (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64) {
        packed_read(kernels, segment_packed(segment), list, segment->factor, width, values->values);
        return;
    }
    for (uint32_t done = 0; done < list.count; done += BLOCK_ROWS) {
        int64_t numbers[BLOCK_ROWS];
        RowList part = row_list_part(list, done, BLOCK_ROWS);
        packed_read(kernels, segment_packed(segment), part, 1, sizeof *numbers, numbers);
        convert_numbers(numbers, part.count, segment->factor, physical,
                        (char *)values->values + (size_t)done * width);
    }
}

static Status read_plain(Arena *arena, const Segment *segment, RowList list, Vector *values) {
    Vector stored = {.type = values->type, .values = (void *)segment_body(segment)};
    if (!row_list_is_run(list)) return vector_gather(arena, &stored, list.rows, list.count, values);
    values->values = (char *)stored.values + (size_t)list.rows[0] * type_width(values->type);
    return STATUS_OK;
}

static Status read_validity(Arena *arena, const uint64_t *validity, RowList list, Vector *values) {
    if (row_list_is_run(list) && list.rows[0] % 64 == 0) {
        values->validity = (uint64_t *)validity + list.rows[0] / 64;
        return STATUS_OK;
    }
    TRY(ARENA_TAKE(arena, values->validity, bitmap_words(list.count)));
    for (uint32_t done = 0; done < list.count; done += 64) {
        uint64_t word = 0;
        for (uint32_t i = 0; i < MIN(64, list.count - done); i++)
            word |= (uint64_t)bitmap_get(validity, list.rows[done + i]) << i;
        values->validity[done / 64] = word;
    }
    return STATUS_OK;
}

Status segment_read_entries(Arena *arena, const Segment *segment, Type type, RowList list,
                            Vector *values) {
    const Strings *entries = segment_strings(segment);
    TRY(vector_allocate(arena, type, list.count, values));
    if (segment->has_nulls) {
        Row *readable;
        TRY(ARENA_TAKE(arena, readable, list.count));
        TRY(ARENA_NEW(arena, values->validity, bitmap_words(list.count)));
        for (uint32_t i = 0; i < list.count; i++) {
            bool is_valid = list.rows[i] < entries->count;
            readable[i] = is_valid ? list.rows[i] : 0;
            values->validity[i / 64] |= (uint64_t)is_valid << (i % 64);
        }
        list = (RowList){readable, list.count};
    }
    return strings_read(arena, kernels_for(arena->context->cpu_level), entries, list,
                        values->values);
}

Status segment_read(Arena *arena, const Segment *segment, Type type, RowList list, Vector *values) {
    const Kernels *kernels = kernels_for(arena->context->cpu_level);
    *values = (Vector){.type = type};
    Row *entries;
    switch (segment->encoding) {
    case ENCODING_NULLS:
        TRY(ALLOCATED(values->values = arena_allocate(arena, list.count, type_width(type))));
        return ARENA_NEW(arena, values->validity, bitmap_words(list.count));
    case ENCODING_DICTIONARY:
        TRY(ARENA_TAKE(arena, entries, list.count));
        packed_read(kernels, segment_packed(segment), list, 1, sizeof *entries, entries);
        return segment_read_entries(arena, segment, type, (RowList){entries, list.count}, values);
    case ENCODING_PLAIN: TRY(read_plain(arena, segment, list, values)); break;
    case ENCODING_PACKED:
        TRY(vector_allocate(arena, type, list.count, values));
        read_packed(kernels, segment, list, values);
        break;
    default:
        TRY(vector_allocate(arena, type, list.count, values));
        TRY(strings_read(arena, kernels, segment_strings(segment), list, values->values));
    }
    const uint64_t *validity = segment_validity(segment);
    return validity ? read_validity(arena, validity, list, values) : STATUS_OK;
}

Status segment_fetch(Arena *arena, const Segment *segment, Type type, const Row *rows,
                     uint32_t count, Vector *values) {
    RowList list = {rows, count, true};
    if (rows) {
        for (uint32_t i = 1; i < count; i++) list.is_ascending &= rows[i - 1] < rows[i];
    } else {
        Row *first_rows;
        TRY(ARENA_TAKE(arena, first_rows, count));
        for (Row row = 0; row < count; row++) first_rows[row] = row;
        list.rows = first_rows;
    }
    return segment_read(arena, segment, type, list, values);
}

void segment_prefetch(const Segment *segment, Type type, Row row) {
    if (segment->encoding == ENCODING_PLAIN) {
        __builtin_prefetch((const char *)segment_body(segment) + (size_t)row * type_width(type));
    } else if (segment->encoding != ENCODING_NULLS) {
        const Packed *packed = segment->encoding == ENCODING_STRINGS
                                   ? strings_starts(segment_strings(segment))
                                   : segment_packed(segment);
        __builtin_prefetch(&packed->zones[row / BLOCK_ROWS]);
        __builtin_prefetch(packed_codes(packed, row).bits);
    }
    if (segment_validity(segment)) __builtin_prefetch(segment_validity(segment) + row / 64);
}

Status segment_fetch_one(Arena *arena, const Segment *segment, Type type, Row row, Value *value) {
    if (!validity_get(segment_validity(segment), row)) {
        *value = value_null();
        return STATUS_OK;
    }
    if (segment->encoding == ENCODING_PACKED) {
        *value = segment_number_value(segment, type, packed_get(segment_packed(segment), row));
        return STATUS_OK;
    }
    Vector values;
    TRY(segment_read(arena, segment, type, (RowList){&row, 1, true}, &values));
    *value = vector_get(&values, 0);
    return value_keep(arena, type, value);
}
