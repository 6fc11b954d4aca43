// LIKE and ILIKE. A pattern is cut at each % into pieces, which are found from left to right.
#include "base/effort.h"
#include "data/utf8.h"
#include "function/registry.h"
#include "function/scalar/case_folding.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { LONGEST_QUICK_PIECE = 32 };

typedef struct {
    Text bytes;
    const bool *is_wild; // By byte: it stands for any one character. NULL if none does.
} Piece;

// The first piece starts the text and the last ends it. Either may be empty.
typedef struct {
    LIST(Piece) pieces;
    size_t least_size;
    bool has_long_wild_piece; // The search for one can take its length times the text's.
    bool counts_characters;
} LikePattern;

static Status compile_pattern(const Call *call, Text text, const void **prepared) {
    LikePattern *pattern;
    char *bytes;
    bool *is_wild;
    TRY(ARENA_NEW(call->scratch, pattern, 1));
    TRY(ARENA_NEW(call->scratch, bytes, text.size));
    TRY(ARENA_NEW(call->scratch, is_wild, text.size));
    pattern->counts_characters = call_type(call, 0).kind != TYPE_BYTEA;
    Piece piece = {{bytes, 0}};
    for (size_t at = 0; at < text.size; at++) {
        size_t used = pattern->least_size;
        if (text.data[at] == '%') {
            if (piece.bytes.size > 0 || pattern->pieces.count == 0)
                TRY(LIST_APPEND(call->scratch, &pattern->pieces, piece));
            piece = (Piece){{bytes + used, 0}};
            continue;
        }
        if ((is_wild[used] = text.data[at] == '_'))
            piece.is_wild = is_wild + used - piece.bytes.size;
        if (text.data[at] == '\\' && ++at == text.size)
            return call_fail(call, SQLSTATE_INVALID_ESCAPE_SEQUENCE,
                             "LIKE pattern must not end with escape character");
        bytes[pattern->least_size++] = text.data[at];
        piece.bytes.size++;
        pattern->has_long_wild_piece |= piece.is_wild && piece.bytes.size > LONGEST_QUICK_PIECE;
    }
    *prepared = pattern;
    return LIST_APPEND(call->scratch, &pattern->pieces, piece);
}

static Status prepare_like(const Call *call, const Value *arguments, const void **prepared) {
    return compile_pattern(call, value_text(&arguments[1]), prepared);
}

static Status prepare_ilike(const Call *call, const Value *arguments, const void **prepared) {
    Buffer buffer = {.context = call->scratch->context};
    Text lower;
    text_print_lower(&buffer, value_text(&arguments[1]));
    TRY(buffer_finish(&buffer, call->scratch, &lower));
    return compile_pattern(call, lower, prepared);
}

// Pieces are short, and mostly differ at once, so a call to memcmp costs more than it saves.
static ALWAYS_INLINE bool bytes_match(const char *text, Text wanted) {
    for (size_t i = 0; i < wanted.size; i++) {
        if (text[i] != wanted.data[i]) return false;
    }
    return true;
}

// Returns the end of the piece if it starts at `next`, else NULL.
static const char *match_forward(const LikePattern *pattern, const Piece *piece, const char *next,
                                 const char *end) {
    for (size_t i = 0; i < piece->bytes.size; i++) {
        if (next >= end) return NULL;
        bool is_wild = piece->is_wild && piece->is_wild[i];
        if (!is_wild && *next != piece->bytes.data[i]) return NULL;
        next += is_wild && pattern->counts_characters ? utf8_character_size(*next) : 1;
    }
    return next;
}

// Returns the start of the piece if it ends at `end`, else NULL.
static const char *match_backward(const LikePattern *pattern, const Piece *piece, const char *start,
                                  const char *end) {
    for (size_t i = piece->bytes.size; i-- > 0;) {
        if (end-- <= start) return NULL;
        bool is_wild = piece->is_wild && piece->is_wild[i];
        if (!is_wild && *end != piece->bytes.data[i]) return NULL;
        while (is_wild && pattern->counts_characters && end > start && utf8_is_continuation(*end))
            end--;
    }
    return end;
}

// Each returns the end of the first occurrence of `wanted`, which is not empty, or NULL.
typedef const char *Finder(const char *next, const char *end, Text wanted);

static const char *find_portable(const char *next, const char *end, Text wanted) {
    const char *found = memmem(next, (size_t)(end - next), wanted.data, wanted.size);
    return found ? found + wanted.size : NULL;
}

#if CPU_X86
enum { LONGEST_VECTOR_PIECE = 64 };

// Both test the first and last byte at every position at once, and then the few that pass.
static ALWAYS_INLINE TARGET_AVX512 const char *find_avx512(const char *next, const char *end,
                                                           Text wanted) {
    if (wanted.size > LONGEST_VECTOR_PIECE) return find_portable(next, end, wanted);
    __m512i first = _mm512_set1_epi8(wanted.data[0]),
            last = _mm512_set1_epi8(wanted.data[wanted.size - 1]);
    for (ptrdiff_t left = end - next - (ptrdiff_t)wanted.size + 1; left > 0;
         left -= 64, next += 64) {
        uint64_t places = _bzhi_u64(UINT64_MAX, (uint32_t)MIN(left, 64));
        places =
            _mm512_mask_cmpeq_epi8_mask(places, _mm512_maskz_loadu_epi8(places, next), first) &
            _mm512_cmpeq_epi8_mask(_mm512_maskz_loadu_epi8(places, next + wanted.size - 1), last);
        for (; places != 0; places &= places - 1) {
            const char *start = next + __builtin_ctzll(places);
            if (bytes_match(start, wanted)) return start + wanted.size;
        }
    }
    return NULL;
}

// The last block overlaps the one before, so that no byte past the text is read.
static ALWAYS_INLINE TARGET_AVX2 const char *find_avx2(const char *next, const char *end,
                                                       Text wanted) {
    ptrdiff_t count = end - next - (ptrdiff_t)wanted.size + 1;
    if (count < 16 || wanted.size > LONGEST_VECTOR_PIECE) return find_portable(next, end, wanted);
    __m128i first = _mm_set1_epi8(wanted.data[0]),
            last = _mm_set1_epi8(wanted.data[wanted.size - 1]);
    for (ptrdiff_t offset = 0; offset < count; offset += 16) {
        const char *block = next + MIN(offset, count - 16);
        __m128i starts = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)block), first);
        __m128i ends =
            _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(block + wanted.size - 1)), last);
        for (uint32_t places = (uint32_t)_mm_movemask_epi8(starts & ends); places != 0;
             places &= places - 1) {
            const char *start = block + __builtin_ctz(places);
            if (bytes_match(start, wanted)) return start + wanted.size;
        }
    }
    return NULL;
}
#endif

// Watches a search that may be long.
typedef struct {
    Effort effort;
    Status status;
} Watch;

static const char *find_wild(const LikePattern *pattern, const Piece *piece, const char *next,
                             const char *end, Watch *watch) {
    for (; next < end; next += pattern->counts_characters ? utf8_character_size(*next) : 1) {
        const char *found = match_forward(pattern, piece, next, end);
        if (found) return found;
        if (watch && (watch->status = effort_spend(&watch->effort, piece->bytes.size)) != STATUS_OK)
            break;
    }
    return NULL;
}

static ALWAYS_INLINE bool matches(Finder *find, const LikePattern *pattern, Text text,
                                  Watch *watch) {
    if (text.size < pattern->least_size) return false;
    const Piece *piece = pattern->pieces.items, *last = piece + pattern->pieces.count - 1;
    const char *next = text.data, *end = next + text.size;
    if (piece->bytes.size > 0 && !(next = match_forward(pattern, piece, next, end))) return false;
    if (piece == last) return next == end;
    if (last->bytes.size > 0 && !(end = match_backward(pattern, last, next, end))) return false;
    while (++piece < last && next)
        next = piece->is_wild ? find_wild(pattern, piece, next, end, watch)
                              : find(next, end, piece->bytes);
    return next != NULL;
}

// A value of type char(n) is matched with its padding, as in PostgreSQL.
static bool is_padded(Type type) { return type.kind == TYPE_CHAR && type.length > 0; }

static ALWAYS_INLINE bool match_all(Finder *find, const Call *call, uint8_t *results) {
    const LikePattern *pattern = call->prepared;
    if (!pattern || pattern->has_long_wild_piece || is_padded(call_type(call, 0))) return false;
    // Testing the prefix that lies in the view itself saves fetching most strings.
    const Piece *first = pattern->pieces.items;
    uint32_t prefix = 0, mask = 0,
             size = first->is_wild ? 0 : MIN(first->bytes.size, sizeof prefix);
    copy_bytes(&prefix, first->bytes.data, size);
    memset(&mask, 0xFF, size);
    const String *strings = call->arguments[0].values;
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        uint32_t own;
        memcpy(&own, strings[row].prefix, sizeof own);
        results[row] =
            (own & mask) == prefix && matches(find, pattern, string_text(&strings[row]), NULL);
    }
    return true;
}

static bool like_portable(const Call *call, void *results) {
    return match_all(find_portable, call, results);
}
#if CPU_X86
static TARGET_AVX2 bool like_avx2(const Call *call, void *results) {
    return match_all(find_avx2, call, results);
}
static TARGET_AVX512 bool like_avx512(const Call *call, void *results) {
    return match_all(find_avx512, call, results);
}
static FastKernel *const like_quickly[] = {like_portable, like_avx2, like_avx512};
#else
static FastKernel *const like_quickly[] = {like_portable, like_portable, like_portable};
#endif

static bool unlike_all(const Call *call, uint8_t *results) {
    if (!like_quickly[call->scratch->context->cpu_level](call, results)) return false;
    for (size_t row = 0, count = call->row_count; row < count; row++) results[row] ^= 1;
    return true;
}
PORTABLE_KERNEL(unlike_quickly, unlike_all(call, results));

static Status match_row(const Call *call, const Value *subject, bool ignores_case, bool is_negated,
                        Value *result) {
    Value value = *subject;
    if (is_padded(call_type(call, 0))) {
        text_form_print(call->buffer, call_type(call, 0), subject);
        TRY(return_buffer(call, &value));
    }
    Text text = value_text(&value);
    if (ignores_case) {
        text_print_lower(call->buffer, text);
        TRY(buffer_status(call->buffer));
        text = buffer_text(call->buffer);
    }
    Watch watch = {{call->scratch->context}};
    result->boolean = matches(find_portable, call->prepared, text, &watch) != is_negated;
    return watch.status;
}

static Status like(const Call *call, const Value *arguments, Value *result) {
    return match_row(call, arguments, false, false, result);
}
static Status unlike(const Call *call, const Value *arguments, Value *result) {
    return match_row(call, arguments, false, true, result);
}
static Status ilike(const Call *call, const Value *arguments, Value *result) {
    return match_row(call, arguments, true, false, result);
}
static Status unilike(const Call *call, const Value *arguments, Value *result) {
    return match_row(call, arguments, true, true, result);
}

// Rewrites a pattern that has its own escape character, or none, to use the backslash.
static Status change_escape(const Call *call, const Value *arguments, Value *result) {
    Text pattern = value_text(&arguments[0]), escape = value_text(&arguments[1]);
    if ((call_type(call, 1).kind == TYPE_BYTEA ? escape.size : utf8_length(escape)) > 1) {
        error_describe(call_error(call), 0, SQLSTATE_INVALID_ESCAPE_SEQUENCE,
                       "invalid escape string");
        return error_hint(call_error(call), "Escape string must be empty or one character.");
    }
    bool is_escaped = false;
    for (size_t at = 0; at < pattern.size;) {
        bool escapes = !is_escaped && escape.size > 0 && pattern.size - at >= escape.size &&
                       bytes_match(pattern.data + at, escape);
        if (escapes || (pattern.data[at] == '\\' && !is_escaped))
            buffer_append_byte(call->buffer, '\\');
        if (!escapes) buffer_append_byte(call->buffer, pattern.data[at]);
        at += escapes ? escape.size : 1;
        is_escaped = escapes;
    }
    return return_buffer(call, result);
}

#define LIKE(name, type, kernel, preparation, ...)                                                 \
    {                                                                                              \
        name, BOOLEAN, {type, type}, STRICT(kernel), .prepare = (preparation), .prepared_mask = 2, \
                                                     __VA_ARGS__                                   \
    }

static const Function functions[] = {
    LIKE("~~", TEXT, like, prepare_like, .fast = like_quickly),
    LIKE("!~~", TEXT, unlike, prepare_like, .fast = unlike_quickly),
    LIKE("~~", BYTEA, like, prepare_like, .fast = like_quickly),
    LIKE("!~~", BYTEA, unlike, prepare_like, .fast = unlike_quickly),
    LIKE("~~*", TEXT, ilike, prepare_ilike),
    LIKE("!~~*", TEXT, unilike, prepare_ilike),
    {"like_escape", TEXT, {TEXT, TEXT}, STRICT(change_escape)},
    {"like_escape", BYTEA, {BYTEA, BYTEA}, STRICT(change_escape)},
};
FUNCTION_TABLE(like_functions, functions);
