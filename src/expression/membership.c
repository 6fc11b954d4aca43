// IN lists. Many constants are looked up in a hash table, and anything else is compared in turn.
#include "data/bulk.h"
#include "data/equal.h"
#include "expression/program.h"
#include "expression/truths.h"

enum { FEW_NUMBERS = 12, FEW_STRINGS = 3 };

typedef struct {
    ValueList values; // None is NULL.
    bool has_null;
    uint32_t *table; // One more than a position in `values`. NULL for a short list.
    uint32_t shift;  // Turns a hash into a place in the table.
} ConstantSet;

static ALWAYS_INLINE uint32_t *find_entry(const ConstantSet *set, Type type, const void *data,
                                          uint64_t hash) {
    size_t place = hash >> set->shift, mask = UINT64_MAX >> set->shift;
    while (set->table[place] != 0 &&
           !data_equal(type, data, &set->values.items[set->table[place] - 1]))
        place = (place + 1) & mask;
    return &set->table[place];
}

Status step_prepare_membership(Arena *arena, const Expression *test, Step *step) {
    Type type = test->children.items[0]->type;
    ConstantSet *set;
    TRY(ARENA_NEW(arena, set, 1));
    step->prepared = set;
    for (uint32_t i = 1; i < test->children.count; i++) {
        if (test->children.items[i]->kind != EXPRESSION_CONSTANT) continue;
        Value value = test->children.items[i]->constant;
        set->has_null |= value.is_null;
        TRY(value_keep(arena, type, &value));
        if (!value.is_null) TRY(LIST_APPEND(arena, &set->values, value));
    }
    if (set->values.count <= (type_width(type) <= sizeof(int64_t) ? FEW_NUMBERS : FEW_STRINGS))
        return STATUS_OK;
    uint64_t capacity = next_power_of_two(MAX((uint64_t)set->values.count * 4, (uint64_t)256));
    set->shift = (uint32_t)__builtin_clzll(capacity) + 1;
    TRY(ARENA_NEW(arena, set->table, capacity));
    for (uint32_t i = 0; i < set->values.count; i++) {
        const Value *value = &set->values.items[i];
        *find_entry(set, type, value, data_hash(type, value)) = i + 1;
    }
    return STATUS_OK;
}

static Status look_up(const ConstantSet *set, Frame *frame, const Vector *tested, uint8_t *found) {
    uint64_t *hashes;
    TRY(ARENA_TAKE(frame->scratch, hashes, frame->count));
    vector_hash(tested, frame->count, hashes);
    size_t width = type_width(tested->type);
    for (Row row = 0; row < frame->count; row++) {
        found[row] = validity_get(tested->validity, row) &&
                     *find_entry(set, tested->type, (const char *)tested->values + row * width,
                                 hashes[row]) != 0;
    }
    return STATUS_OK;
}

// Until the end, the result's validity is clear wherever a comparison was NULL.
static Status compare_item(Frame *frame, const Vector pair[2], Vector *result) {
    Vector equal;
    uint8_t *truths;
    size_t count = frame->count;
    if (count > FEW_NUMBERS) TRY(context_check_interrupt(frame->scratch->context));
    TRY(comparison_run(frame->scratch, COMPARE_EQUAL, pair, frame->count, &equal));
    TRY(truths_of(frame->scratch, &equal, frame->count, true, &truths));
    truths_unite(result->values, truths, frame->count);
    if (!pair[1].validity) return STATUS_OK;
    TRY(vector_add_validity(frame->scratch, result, frame->count));
    for (Row row = 0; row < count; row++) {
        if (vector_is_null(&pair[1], row)) bitmap_clear(result->validity, row);
    }
    return STATUS_OK;
}

static Status test_rows(const Step *step, Frame *frame, const Vector *tested, Vector *result) {
    static const ConstantSet no_constants = {0};
    const ConstantSet *set = step->prepared ? step->prepared : &no_constants;
    Vector pair[2];
    TRY(vector_flatten(frame->scratch, tested, frame->count, &pair[0]));
    TRY(vector_allocate(frame->scratch, step->expression.type, frame->count, result));
    uint8_t *found = memset(result->values, 0, frame->count);
    if (set->table) TRY(look_up(set, frame, &pair[0], found));
    for (uint32_t i = 0; !set->table && i < set->values.count; i++) {
        pair[1] = vector_constant(pair[0].type, &set->values.items[i]);
        TRY(compare_item(frame, pair, result));
    }
    for (uint32_t i = 1; i < step->operand_count; i++) {
        TRY(step_evaluate(step->operands[i], frame, &pair[1]));
        TRY(compare_item(frame, pair, result));
    }
    if (!set->has_null && !result->validity) {
        result->validity = pair[0].validity;
        return STATUS_OK;
    }
    TRY(vector_add_validity(frame->scratch, result, frame->count));
    for (Row row = 0; row < frame->count; row++) {
        bool is_known = !set->has_null && bitmap_get(result->validity, row) &&
                        validity_get(pair[0].validity, row);
        bitmap_put(result->validity, row, found[row] || is_known);
    }
    return STATUS_OK;
}

Status step_evaluate_membership(const Step *step, Frame *frame, Vector *result) {
    Arena *scratch = frame->scratch;
    Vector tested, piece, found;
    TRY(step_evaluate(step->operands[0], frame, &tested));
    uint32_t size =
        step->reads_strings ? vectors_rows_at_once(&tested, 1, frame->count) : frame->count;
    if (size == frame->count) return test_rows(step, frame, &tested, result);
    TRY(vector_allocate(scratch, step->expression.type, frame->count, result));
    TRY(vector_add_validity(scratch, result, frame->count));
    for (uint32_t first = 0; first < frame->count; first += size) {
        Frame child;
        frame_narrow(frame, rows_in_order() + first, MIN(size, frame->count - first), &child);
        TRY(context_check_interrupt(scratch->context));
        TRY(vector_select(scratch, &tested, child.rows, child.count, &piece));
        TRY(test_rows(step, &child, &piece, &found));
        vector_copy(&found, child.count, result, first);
    }
    return STATUS_OK;
}
