// Aggregates that keep one value: min, max and any_value, and the folds of booleans and bits.
#include "data/compare.h"
#include "function/aggregate/aggregate.h"
#include "function/registry.h"

typedef struct {
    char data[sizeof(String)];
    // Zero until there is a value. Then one more than the bytes that `room` holds.
    uint32_t mark;
    char *room; // Reused by each long string that fits, so that a rising series wastes little.
} Kept;

static Status keep_string(Kept *kept, const String *string, Arena *heap) {
    String copy = *string;
    if (!string_is_inline(&copy)) {
        if (copy.size >= kept->mark) {
            uint32_t size = MAX(copy.size, MIN(2 * kept->mark, (uint32_t)STRING_MAX_SIZE));
            TRY(ARENA_TAKE(heap, kept->room, size));
            kept->mark = size + 1;
        }
        copy.pointer = memmove(kept->room, copy.pointer, copy.size);
    }
    kept->mark = MAX(kept->mark, 1U);
    memcpy(kept->data, &copy, sizeof copy);
    return STATUS_OK;
}

// `wanted` is the sign of the comparison that replaces the kept value. Zero keeps the first.
static ALWAYS_INLINE Status offer(const Call *call, int wanted, Kept *kept, const void *value,
                                  Arena *heap) {
    Type type = call->result_type;
    if (kept->mark != 0) {
        if (wanted == 0) return STATUS_OK;
        int order = type_is_text(type) ? string_compare(value, (const String *)kept->data)
                                       : data_compare(type, value, kept->data);
        if (wanted < 0 ? order >= 0 : order <= 0) return STATUS_OK;
    }
    if (type_is_string(type)) return keep_string(kept, value, heap);
    memcpy(kept->data, value, type_width(type));
    kept->mark = 1;
    return STATUS_OK;
}

#define KEEPER(name, wanted)                                                                      \
    static ALWAYS_INLINE Status add_##name(const Call *call, void *state, const void *value,      \
                                           Arena *heap) {                                         \
        return offer(call, wanted, state, value, heap);                                           \
    }                                                                                             \
    static Status merge_##name(const Call *call, const void *source, void *target, Arena *heap) { \
        const Kept *kept = source;                                                                \
        return kept->mark == 0 ? STATUS_OK : offer(call, wanted, target, kept->data, heap);       \
    }                                                                                             \
    AGGREGATE_OF_VALUES(name, Kept, add_##name, type_width(call->result_type))                    \
    AGGREGATE_COMBINE(name, merge_##name)
KEEPER(least, -1)
KEEPER(greatest, 1)
KEEPER(first, 0)

// The string is copied, since a later value may take its room.
static Status finish_kept(const Call *call, const void *state, Value *result) {
    const Kept *kept = state;
    if (kept->mark == 0) return return_null(result);
    memcpy(result, kept->data, sizeof kept->data);
    return value_keep(call->scratch, call->result_type, result);
}
AGGREGATE_FINISH(kept, finish_kept)

// Of types that lie in memory as integers of at most 64 bits, and need no heap.
typedef struct {
    int64_t number;
    int64_t has_value;
} Fold;

#define FOLD_OF(name, Number, ...)                                                           \
    static ALWAYS_INLINE Status add_##name(const Call *call, void *state, const void *value, \
                                           Arena *heap) {                                    \
        Fold *fold = state;                                                                  \
        int64_t a = fold->number, b = *(const Number *)value;                                \
        *fold = (Fold){fold->has_value ? (__VA_ARGS__) : b, true};                           \
        return STATUS_OK;                                                                    \
    }                                                                                        \
    AGGREGATE_OF_VALUES(name, Fold, add_##name, sizeof(Number))
#define FOLD_COMBINE(name, adder)                                                                 \
    static Status merge_##name(const Call *call, const void *source, void *target, Arena *heap) { \
        const Fold *fold = source;                                                                \
        return fold->has_value ? adder(call, target, &fold->number, heap) : STATUS_OK;            \
    }                                                                                             \
    AGGREGATE_COMBINE(name, merge_##name)

FOLD_OF(least_8, uint8_t, MIN(a, b))
FOLD_OF(least_32, int32_t, MIN(a, b))
FOLD_OF(least_64, int64_t, MIN(a, b))
FOLD_COMBINE(least_number, add_least_64)
FOLD_OF(greatest_8, uint8_t, MAX(a, b))
FOLD_OF(greatest_32, int32_t, MAX(a, b))
FOLD_OF(greatest_64, int64_t, MAX(a, b))
FOLD_COMBINE(greatest_number, add_greatest_64)

#define BIT_FOLD(name, ...)                  \
    FOLD_OF(name##_16, int16_t, __VA_ARGS__) \
    FOLD_OF(name##_32, int32_t, __VA_ARGS__) \
    FOLD_OF(name##_64, int64_t, __VA_ARGS__) \
    FOLD_COMBINE(name, add_##name##_64)
BIT_FOLD(bit_and, (a) & (b))
BIT_FOLD(bit_or, a | b)
BIT_FOLD(bit_xor, a ^ b)

static Status finish_fold(const Call *call, const void *state, Value *result) {
    const Fold *fold = state;
    *result = (Value){.int64 = fold->number, .is_null = !fold->has_value};
    return STATUS_OK;
}
AGGREGATE_FINISH(fold, finish_fold)

#define FOLDING(updater, combiner) \
    .is_infallible = true,         \
    AGGREGATE_KERNEL(Fold, updater, combiner, fold, .ignores_duplicates = true)
#define KEEPING(keeper)    \
    .is_infallible = true, \
    AGGREGATE_KERNEL(Kept, keeper, keeper, kept, .uses_heap = true, .ignores_duplicates = true)

// These are not in the registry. Resolving a call of any type swaps one in when the type suits it.
#define NARROW_FORMS(name, direction)                                      \
    {                                                                      \
        {name, ANY, {ANY}, FOLDING(direction##_32, direction##_number)}, { \
            name, ANY, {ANY}, FOLDING(direction##_64, direction##_number)  \
        }                                                                  \
    }
static const Function narrow_forms[][2] = {
    NARROW_FORMS("min", least),
    NARROW_FORMS("max", greatest),
    NARROW_FORMS("least_value", least),
    NARROW_FORMS("greatest_value", greatest),
};

static Status pick_form(Arena *arena, uint32_t count, const Value *const *constants,
                        Resolution *resolution) {
    Physical physical = type_physical(resolution->result_type);
    if (physical != PHYSICAL_INT32 && physical != PHYSICAL_INT64) return STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(narrow_forms); i++) {
        const Function *form = &narrow_forms[i][physical == PHYSICAL_INT64];
        if (name_equal(form->name, resolution->function->name)) resolution->function = form;
    }
    return STATUS_OK;
}

static Status pick_ordered_form(Arena *arena, uint32_t count, const Value *const *constants,
                                Resolution *resolution) {
    Type type = resolution->result_type;
    if (type.kind != TYPE_JSON && type.kind != TYPE_JSONB && type.kind != TYPE_BOOLEAN)
        return pick_form(arena, count, constants, resolution);
    error_describe(arena_error(arena), 0, SQLSTATE_UNDEFINED_FUNCTION,
                   "function %s(%s) does not exist", resolution->function->name,
                   type_name(type).text);
    return type.kind == TYPE_BOOLEAN ? error_hint(arena_error(arena), "Use bool_and or bool_or.")
                                     : STATUS_FAILED;
}

#define BITS(name, type, updater, combiner, ...)                                         \
    {                                                                                    \
        name, type, {type}, .is_infallible = true,                                       \
                            AGGREGATE_KERNEL(Fold, updater, combiner, fold, __VA_ARGS__) \
    }
#define BIT_AGGREGATE(name, folder, ...)                       \
    BITS(name, SMALLINT, folder##_16, folder, __VA_ARGS__),    \
        BITS(name, INTEGER, folder##_32, folder, __VA_ARGS__), \
        BITS(name, BIGINT, folder##_64, folder, __VA_ARGS__)

static const Function functions[] = {
    {"min", ANY, {ANY}, .refine = pick_ordered_form, KEEPING(least)},
    {"max", ANY, {ANY}, .refine = pick_ordered_form, KEEPING(greatest)},
    {"least_value", ANY, {ANY}, .refine = pick_form, KEEPING(least)},
    {"greatest_value", ANY, {ANY}, .refine = pick_form, KEEPING(greatest)},
    {"any_value", ANY, {ANY}, KEEPING(first)},
    {"bool_and", BOOLEAN, {BOOLEAN}, FOLDING(least_8, least_number)},
    {"every", BOOLEAN, {BOOLEAN}, FOLDING(least_8, least_number)},
    {"bool_or", BOOLEAN, {BOOLEAN}, FOLDING(greatest_8, greatest_number)},
    BIT_AGGREGATE("bit_and", bit_and, .ignores_duplicates = true),
    BIT_AGGREGATE("bit_or", bit_or, .ignores_duplicates = true),
    BIT_AGGREGATE("bit_xor", bit_xor, .ignores_duplicates = false),
};
FUNCTION_TABLE(extreme_aggregates, functions);
