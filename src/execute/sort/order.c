// Keys are read as a series of 64-bit words whose unsigned order is the rows' order. Rows are radix
// sorted on the first word, and only those that tie have their next word read.
#include "execute/sort/order.h"

#include "base/effort.h"
#include "data/rank.h"
#include "execute/pipeline.h"

enum {
    INSERTION_ROW_COUNT = 24,
    WIDEST_DIGIT = 11,
    STRING_WORD_BYTES = 7,
    PARALLEL_ROW_COUNT = 32 * 1024,
    MORSEL_ROW_COUNT = 8 * BATCH_ROWS,
};
#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    Row row;
} Item;

typedef enum {
    FIELD_NULL,
    FIELD_INT32,
    FIELD_INT64,
    FIELD_HIGH,
    FIELD_LOW,
    FIELD_STRING
} FieldKind;

// Part of a key. Fields with small ranges share a word. A string has as many words as it needs.
typedef struct {
    Vector column;
    FieldKind kind;
    uint64_t flip, low;
    uint32_t bits;
    bool begins_word;
} Field;

typedef struct {
    LIST(Field) fields;
    Item *items, *spare;
} Sorter;

typedef struct {
    uint32_t field;
    uint32_t depth; // In a string's bytes.
} Level;

static inline uint64_t string_word(const String *string, uint32_t depth) {
    uint32_t left = string->size - depth;
    uint64_t bytes = 0;
    if (left >= sizeof bytes || (depth == 0 && string_is_inline(string))) {
        memcpy(&bytes, string_data(string) + depth, sizeof bytes);
    } else {
        memcpy(&bytes, string_data(string) + depth, left);
    }
    return (__builtin_bswap64(bytes) & ~UINT64_C(0xFF)) |
           MIN(left, (uint32_t)STRING_WORD_BYTES + 1);
}

static ALWAYS_INLINE uint64_t field_word(const Field *field, FieldKind kind, Row row,
                                         uint32_t depth) {
    const Vector *column = &field->column;
    bool is_valid = validity_get(column->validity, row);
    if (kind == FIELD_NULL) return is_valid ^ field->flip;
    if (!is_valid) return field->low;
    Physical physical = kind == FIELD_INT32   ? PHYSICAL_INT32
                        : kind == FIELD_INT64 ? PHYSICAL_INT64
                                              : type_physical(column->type);
    const char *value = (const char *)column->values + (size_t)row * physical_width(physical);
    if (kind == FIELD_STRING) return string_word((const String *)value, depth) ^ field->flip;
    Int128 rank = data_rank(physical, value);
    if (kind == FIELD_HIGH) return (uint64_t)(rank >> 64) ^ SIGN_BIT ^ field->flip;
    return (uint64_t)rank ^ (physical_width(physical) == sizeof rank ? 0 : SIGN_BIT) ^ field->flip;
}

static ALWAYS_INLINE void append_field(const Field *restrict field, FieldKind kind, uint32_t depth,
                                       Item *restrict items, size_t count) {
    for (Item *item = items; item < items + count; item++) {
        uint64_t word = field_word(field, kind, item->row, depth) - field->low;
        item->word = field->begins_word ? word : item->word << field->bits | word;
    }
}

// Returns the field that the following word begins with.
static uint32_t fill_words(const Sorter *sorter, Level level, Item *items, size_t count) {
    uint32_t number = level.field;
    do {
        const Field *field = &sorter->fields.items[number++];
        switch (field->kind) {
        case FIELD_INT32: append_field(field, FIELD_INT32, 0, items, count); break;
        case FIELD_INT64: append_field(field, FIELD_INT64, 0, items, count); break;
        case FIELD_STRING: append_field(field, FIELD_STRING, level.depth, items, count); break;
        default: append_field(field, field->kind, 0, items, count); break;
        }
    } while (number < sorter->fields.count && !sorter->fields.items[number].begins_word);
    return number;
}

static Level level_after(const Sorter *sorter, Level level, uint32_t next_field, const Item *item) {
    const Field *field = &sorter->fields.items[level.field];
    bool goes_on = field->kind == FIELD_STRING && validity_get(field->column.validity, item->row) &&
                   (uint8_t)(item->word ^ field->flip) > STRING_WORD_BYTES;
    return goes_on ? (Level){level.field, level.depth + STRING_WORD_BYTES} : (Level){next_field, 0};
}

static void insertion_sort(Item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Item item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].word > item.word; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

// Orders the items by the highest digit in which they differ, and lists where each bucket ends.
// Returns the number of buckets, or zero if the items were in order already.
static uint32_t distribute(Item *restrict items, Item *restrict spare, size_t count,
                           uint32_t *ends) {
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= items[i].word ^ items[0].word;
        is_sorted &= items[i - 1].word <= items[i].word;
    }
    if (is_sorted) return 0;
    uint32_t top = bits_needed(differing),
             bits = MIN(bits_needed(count) - 1, (uint32_t)WIDEST_DIGIT);
    bits = MIN(bits, top);
    uint32_t shift = top - bits, bucket_count = 1U << bits, mask = bucket_count - 1;
    memset(ends, 0, bucket_count * sizeof *ends);
    for (size_t i = 0; i < count; i++) ends[items[i].word >> shift & mask]++;
    for (uint32_t bucket = 0, start = 0; bucket < bucket_count; bucket++) {
        uint32_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) spare[ends[items[i].word >> shift & mask]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    return bucket_count;
}

static void sort_words(Item *items, Item *spare, size_t count);

static NEVER_INLINE void radix_sort(Item *items, Item *spare, size_t count) {
    uint32_t ends[1 << WIDEST_DIGIT];
    uint32_t bucket_count = distribute(items, spare, count, ends);
    for (uint32_t bucket = 0, start = 0; bucket < bucket_count; start = ends[bucket++])
        sort_words(items + start, spare + start, ends[bucket] - start);
}

static void sort_words(Item *items, Item *spare, size_t count) {
    if (count > INSERTION_ROW_COUNT) {
        radix_sort(items, spare, count);
    } else {
        insertion_sort(items, count);
    }
}

// Finishes items that have their words of this level. It loops on the longest tie and recurses on
// the others, which bounds the depth by the logarithm of the count.
static Status sort_level(const Sorter *sorter, Effort *effort, Level level, uint32_t next_field,
                         Item *items, size_t count) {
    for (;;) {
        TRY(effort_spend(effort, count * sizeof *items));
        sort_words(items, sorter->spare + (items - sorter->items), count);
        bool is_string = sorter->fields.items[level.field].kind == FIELD_STRING;
        if (next_field == sorter->fields.count && !is_string) return STATUS_OK;
        Item *longest = NULL;
        size_t longest_count = 0;
        Level longest_level = {0};
        for (size_t start = 0, end; start < count; start = end) {
            for (end = start + 1; end < count && items[end].word == items[start].word;) end++;
            if (end - start < 2) continue;
            Level next = level_after(sorter, level, next_field, &items[start]);
            if (next.field == sorter->fields.count) continue;
            if (end - start > count / 2) {
                longest = items + start;
                longest_count = end - start;
                longest_level = next;
            } else {
                TRY(sort_level(sorter, effort, next,
                               fill_words(sorter, next, items + start, end - start), items + start,
                               end - start));
            }
        }
        if (!longest) return STATUS_OK;
        items = longest;
        count = longest_count;
        level = longest_level;
        next_field = fill_words(sorter, level, items, count);
    }
}

typedef struct {
    const Sorter *sorter;
    Level level;
    uint32_t next_field;
    uint32_t ends[1 << WIDEST_DIGIT];
} Buckets;

static Status sort_bucket(Context *context, uint32_t worker, size_t bucket, void *shared) {
    const Buckets *buckets = shared;
    uint32_t start = bucket == 0 ? 0 : buckets->ends[bucket - 1],
             count = buckets->ends[bucket] - start;
    TRY(sort_level(buckets->sorter, &(Effort){context}, buckets->level, buckets->next_field,
                   buckets->sorter->items + start, count));
    return count > BATCH_ROWS ? context_check_interrupt(context) : STATUS_OK;
}

static NEVER_INLINE Status sort_in_parallel(Operator *owner, const Sorter *sorter, size_t count) {
    Buckets buckets = {sorter};
    Item *items = sorter->items;
    for (;;) {
        TRY(context_check_interrupt(owner->run->context));
        buckets.next_field = fill_words(sorter, buckets.level, items, count);
        uint32_t bucket_count = distribute(items, sorter->spare, count, buckets.ends);
        if (bucket_count > 0)
            return pipeline_each(owner, bucket_count, count, sort_bucket, &buckets);
        if (items[0].word != items[count - 1].word) break;
        buckets.level = level_after(sorter, buckets.level, buckets.next_field, items);
        if (buckets.level.field == sorter->fields.count) return STATUS_OK;
    }
    // The words came in order, so any cut between two different ones makes a bucket.
    uint32_t bucket_count = 0;
    for (size_t end = 0; end < count; buckets.ends[bucket_count++] = (uint32_t)end) {
        end = MIN(end + count / 256 + 1, count);
        while (end < count && items[end].word == items[end - 1].word) end++;
    }
    return pipeline_each(owner, bucket_count, count, sort_bucket, &buckets);
}

static ALWAYS_INLINE void measure_words(Field *field, FieldKind kind, uint32_t count) {
    uint64_t low = UINT64_MAX, high = 0;
    for (Row row = 0; row < count; row++) {
        if (kind != FIELD_NULL && !validity_get(field->column.validity, row)) continue;
        uint64_t word = field_word(field, kind, row, 0);
        low = MIN(low, word);
        high = MAX(high, word);
    }
    field->low = low;
    field->bits = low < high ? bits_needed(high - low) : 0;
}

static Status add_field(Sorter *sorter, Arena *arena, Field field, uint32_t count,
                        uint32_t *free_bits) {
    switch (field.kind) {
    case FIELD_STRING: field.bits = 64; break;
    case FIELD_INT32: measure_words(&field, FIELD_INT32, count); break;
    case FIELD_INT64: measure_words(&field, FIELD_INT64, count); break;
    default: measure_words(&field, field.kind, count); break;
    }
    if (field.bits == 0) return STATUS_OK;
    field.begins_word = field.bits > *free_bits;
    *free_bits = (field.begins_word ? 64 : *free_bits) - field.bits;
    return LIST_APPEND(arena, &sorter->fields, field);
}

// Replaces arrays and JSON values by strings whose bytes are in their order.
static Status encode_structures(Arena *arena, Vector *column, uint32_t count) {
    String *strings;
    TRY(ARENA_NEW(arena, strings, count));
    Buffer key = {.context = arena->context};
    Effort effort = {arena->context};
    Status status = STATUS_OK;
    for (Row row = 0; row < count && status == STATUS_OK; row++) {
        Value value = vector_get(column, row);
        key.size = 0;
        sort_key_append(&key, column->type, &value, (Direction){0});
        strings[row] = string_of(buffer_text(&key).data, key.size);
        status = key.has_failed ? STATUS_FAILED : string_keep(arena, &strings[row]);
        if (status == STATUS_OK) status = effort_spend(&effort, key.size);
    }
    buffer_release(&key);
    column->values = strings;
    return status;
}

static Status add_key(Sorter *sorter, Arena *arena, Vector column, Direction direction,
                      uint32_t count, uint32_t *free_bits) {
    if (count > BATCH_ROWS) TRY(context_check_interrupt(arena->context));
    if (column.validity) {
        Field nulls = {column, FIELD_NULL, .flip = !direction.nulls_first};
        TRY(add_field(sorter, arena, nulls, count, free_bits));
    }
    if (!type_orders_by_bytes(column.type)) TRY(encode_structures(arena, &column, count));
    Field field = {column, FIELD_LOW, .flip = direction.is_descending ? UINT64_MAX : 0};
    switch (type_physical(column.type)) {
    case PHYSICAL_INT32: field.kind = FIELD_INT32; break;
    case PHYSICAL_INT64: field.kind = FIELD_INT64; break;
    case PHYSICAL_STRING: field.kind = FIELD_STRING; break;
    case PHYSICAL_INT128:
    case PHYSICAL_INTERVAL:
        TRY(add_field(sorter, arena, (Field){column, FIELD_HIGH, field.flip}, count, free_bits));
        break;
    default: break;
    }
    return add_field(sorter, arena, field, count, free_bits);
}

static Status sort_items(Operator *owner, Arena *arena, const Rows *rows, OrderKeyList keys,
                         Row *order) {
    Sorter sorter = {0};
    uint32_t count = rows->row_count, free_bits = 0;
    LIST_EACH (key, keys)
        TRY(add_key(&sorter, arena, rows->columns[key->position], key->direction, count,
                    &free_bits));
    if (sorter.fields.count == 0) return STATUS_OK;
    TRY(ARENA_TAKE(arena, sorter.items, count));
    TRY(ARENA_TAKE(arena, sorter.spare, count));
    for (Row row = 0; row < count; row++) sorter.items[row].row = row;
    if (owner && count >= PARALLEL_ROW_COUNT) {
        TRY(sort_in_parallel(owner, &sorter, count));
    } else {
        TRY(sort_level(&sorter, &(Effort){arena->context}, (Level){0},
                       fill_words(&sorter, (Level){0}, sorter.items, count), sorter.items, count));
    }
    for (Row row = 0; row < count; row++) order[row] = sorter.items[row].row;
    return STATUS_OK;
}

Status rows_sort(Operator *owner, Arena *arena, const Rows *rows, OrderKeyList keys, Row **order) {
    TRY(ARENA_TAKE(arena, *order, rows->row_count));
    for (Row row = 0; row < rows->row_count; row++) (*order)[row] = row;
    if (rows->row_count < 2) return STATUS_OK;
    if (rows->row_count <= BATCH_ROWS) return sort_items(NULL, arena, rows, keys, *order);
    Arena work = {.context = arena->context};
    Status status = sort_items(owner, &work, rows, keys, *order);
    arena_release(&work);
    return status;
}

Status order_keys_compile(Compiler *compiler, ColumnList layout, SortKeyList order,
                          OrderKeyList *keys) {
    LIST_EACH (key, order) {
        OrderKey compiled = {.direction = key->direction};
        TRY(compile_position(compiler, layout, key->column.id, &compiled.position));
        TRY(LIST_APPEND(compiler->arena, keys, compiled));
    }
    return STATUS_OK;
}

size_t sorted_morsel_count(const SortedRows *sorted) {
    return (sorted->count + MORSEL_ROW_COUNT - 1) / MORSEL_ROW_COUNT;
}

SortedReader sorted_reader_of(const SortedRows *sorted, size_t morsel) {
    return (SortedReader){morsel * MORSEL_ROW_COUNT,
                          MIN((morsel + 1) * MORSEL_ROW_COUNT, sorted->count)};
}

Status sorted_reader_next(SortedReader *reader, const SortedRows *sorted, Arena *arena,
                          Batch *batch, bool *is_last) {
    uint32_t count = (uint32_t)MIN(reader->end - reader->next, (size_t)BATCH_ROWS);
    const Row *rows = sorted->order + reader->next;
    reader->next += count;
    *is_last = reader->next == reader->end;
    return batch_select(arena, &sorted->rows, rows, count, batch);
}
