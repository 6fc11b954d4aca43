#include "format/csv/tokens.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { BLOCK_SIZE = 64 };

typedef struct {
    uint64_t delimiters, line_ends, quotes, escapes;
} Masks;

// What one block tells the next.
typedef struct {
    uint64_t inside;   // All ones within quotes.
    uint64_t escaped;  // One if the next byte is.
    uint64_t may_open; // One if a quote there is in its place.
} Carry;

typedef uint64_t ByteMatcher(const char *block, char wanted);

static ALWAYS_INLINE uint64_t match_portable(const char *block, char wanted) {
    const uint64_t low_bits = UINT64_C(0x7F7F7F7F7F7F7F7F);
    uint64_t mask = 0;
    for (size_t i = 0; i < BLOCK_SIZE; i += 8) {
        uint64_t word;
        memcpy(&word, block + i, sizeof word);
        word ^= (uint8_t)wanted * UINT64_C(0x0101010101010101);
        uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
        mask |= (zeros * UINT64_C(0x0002040810204081) >> 56) << i;
    }
    return mask;
}

// Bit i is the parity of the bits up to i.
static inline uint64_t running_parity(uint64_t bits) {
    for (int shift = 1; shift < BLOCK_SIZE; shift *= 2) bits ^= bits << shift;
    return bits;
}

static bool follows_only_spaces(const Dialect *dialect, const char *text, size_t at) {
    while (at > 0 && text[at - 1] == ' ' && dialect->delimiter != ' ') at--;
    return at == 0 || text[at - 1] == dialect->delimiter || text[at - 1] == '\n' ||
           text[at - 1] == '\r';
}

// Goes through the quotes and escapes one by one, and clears whatever is only data.
static NEVER_INLINE void settle_specials(const Dialect *dialect, const char *text, size_t base,
                                         Carry *carry, Masks *masks) {
    bool is_inside = carry->inside != 0;
    uint64_t escaped = carry->escaped, after_quotes = carry->may_open;
    carry->escaped = 0;
    for (uint64_t rest = masks->quotes | masks->escapes; rest; rest &= rest - 1) {
        uint64_t bit = rest & -rest;
        if (escaped & bit) continue;
        if (masks->escapes & bit) {
            if (!is_inside && dialect->quote) continue;
            escaped |= bit << 1;
            carry->escaped = bit >> 63;
        } else if (is_inside || !dialect->is_lenient || after_quotes & bit ||
                   follows_only_spaces(dialect, text, base + (size_t)__builtin_ctzll(bit))) {
            is_inside = !is_inside;
            after_quotes |= bit << 1;
        } else {
            masks->quotes &= ~bit;
        }
    }
    masks->quotes &= ~escaped;
    masks->delimiters &= ~escaped;
    masks->line_ends &= ~escaped;
}

// Leaves only the delimiters and line ends that are outside values.
static ALWAYS_INLINE void apply_quotes(const Dialect *dialect, const char *text, size_t base,
                                       Carry *carry, Masks *masks) {
    uint64_t inside = running_parity(masks->quotes) ^ carry->inside;
    uint64_t openers = masks->delimiters | masks->line_ends | masks->quotes;
    uint64_t strays = masks->quotes & inside & ~(openers << 1 | carry->may_open);
    if (UNLIKELY((masks->escapes | carry->escaped) || (strays && dialect->is_lenient))) {
        Masks settled = *masks;
        Carry next = *carry;
        settle_specials(dialect, text, base, &next, &settled);
        *masks = settled;
        carry->escaped = next.escaped;
        inside = running_parity(masks->quotes) ^ carry->inside;
    }
    carry->inside = (uint64_t)((int64_t)inside >> 63);
    carry->may_open = (masks->delimiters | masks->line_ends | masks->quotes) >> 63;
    masks->delimiters &= ~inside;
    masks->line_ends &= ~inside;
}

typedef struct {
    size_t size, stop; // Of the text, and where no more records are wanted.
    uint32_t mark_count, first_field;
    bool is_inside; // Quotes, at the end.
} Cut;

static ALWAYS_INLINE void note_fields(Tokens *tokens, Cut *cut, size_t base, Masks masks) {
    const char *text = tokens->window->bytes.data;
    uint32_t *marks = tokens->marks + cut->mark_count;
    uint64_t ends = masks.delimiters | masks.line_ends, rest = ends;
    // Writing in groups, past the need, makes the loop's length predictable.
    for (; rest; marks += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, rest &= rest - 1)
            marks[i] = (uint32_t)base + (uint32_t)__builtin_ctzll(rest | UINT64_C(1) << 63);
    }
    for (rest = masks.line_ends; rest; rest &= rest - 1) {
        uint32_t last =
            cut->mark_count + (uint32_t)__builtin_popcountll(ends & ((rest & -rest) - 1));
        uint32_t at = tokens->marks[last];
        bool ends_crlf = at > 0 && tokens->marks[cut->first_field] == at - 1 &&
                         text[at - 1] == '\r' && text[at] == '\n';
        tokens->records[tokens->record_count] = (Record){cut->first_field, last - cut->first_field};
        tokens->record_count += !ends_crlf;
        cut->first_field = last;
    }
    cut->mark_count += (uint32_t)__builtin_popcountll(ends);
}

static ALWAYS_INLINE void cut_blocks(ByteMatcher *match, Tokens *tokens, Cut *result) {
    const Dialect dialect = tokens->dialect;
    const char *text = tokens->window->bytes.data;
    Carry carry = {.may_open = 1};
    Cut cut = *result;
    for (size_t base = 0; base < cut.size && tokens->used < cut.stop; base += BLOCK_SIZE) {
        const char *block = text + base;
        uint64_t live =
            cut.size - base >= BLOCK_SIZE ? UINT64_MAX : (UINT64_C(1) << (cut.size - base)) - 1;
        Masks masks = {match(block, dialect.delimiter) & live,
                       (match(block, '\n') | match(block, '\r')) & live,
                       dialect.quote ? match(block, dialect.quote) & live : 0,
                       dialect.escape ? match(block, dialect.escape) & live : 0};
        tokens->specials[base / BLOCK_SIZE] = masks.quotes | masks.escapes;
        apply_quotes(&dialect, text, base, &carry, &masks);
        if (UNLIKELY(base + BLOCK_SIZE >= cut.stop)) {
            size_t first = cut.stop > base ? cut.stop - 1 - base : 0;
            uint64_t late = masks.line_ends & UINT64_MAX << first;
            masks.line_ends &= late ^ (late - 1);
        }
        if (masks.line_ends) tokens->used = base + BLOCK_SIZE - __builtin_clzll(masks.line_ends);
        if (tokens->wants_fields) note_fields(tokens, &cut, base, masks);
    }
    cut.is_inside = carry.inside != 0;
    *result = cut;
}

#if CPU_X86
static ALWAYS_INLINE TARGET_AVX2 uint64_t match_avx2(const char *block, char wanted) {
    __m256i pattern = _mm256_set1_epi8(wanted);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block), pattern);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block + 1), pattern);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

static ALWAYS_INLINE TARGET_AVX512 uint64_t match_avx512(const char *block, char wanted) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(wanted));
}

static TARGET_AVX2 void cut_avx2(Tokens *tokens, Cut *cut) { cut_blocks(match_avx2, tokens, cut); }
static TARGET_AVX512 void cut_avx512(Tokens *tokens, Cut *cut) {
    cut_blocks(match_avx512, tokens, cut);
}
#endif

static void cut_text(CpuLevel level, Tokens *tokens, Cut *cut) {
#if CPU_X86
    if (level == CPU_AVX512) return cut_avx512(tokens, cut);
    if (level == CPU_AVX2) return cut_avx2(tokens, cut);
#endif
    cut_blocks(match_portable, tokens, cut);
}

static void release_tokens(void *resource) {
    Tokens *tokens = resource;
    memory_free(tokens->specials);
    tokens->specials = NULL;
}

Status tokens_open(Arena *arena, Dialect dialect, Window *window, uint64_t limit, Tokens **tokens) {
    TRY(ARENA_NEW(arena, *tokens, 1));
    **tokens = (Tokens){dialect, window, limit, window->input->size, .wants_fields = true};
    return arena_defer(arena, release_tokens, *tokens);
}

// Any byte may end a field and a record.
static Status reserve(Tokens *tokens, Context *context) {
    size_t capacity = next_power_of_two(tokens->window->bytes.size) + 2 * BLOCK_SIZE;
    if (capacity <= tokens->capacity) return STATUS_OK;
    size_t count = tokens->wants_fields ? capacity : 1, words = bitmap_words(capacity) + 1;
    release_tokens(tokens);
    tokens->specials = memory_allocate(
        context->memory, words * sizeof(uint64_t) + count * (sizeof(Record) + sizeof(uint32_t)),
        context->error);
    TRY(ALLOCATED(tokens->specials));
    tokens->records = (Record *)(tokens->specials + words);
    tokens->marks = (uint32_t *)(tokens->records + count);
    tokens->marks[0] = UINT32_MAX;
    tokens->capacity = capacity;
    return STATUS_OK;
}

// A quote that never closes makes one record of the rest of the file.
static Status fill_window(Tokens *tokens, Context *context, size_t used) {
    Window *window = tokens->window;
    bool is_growing = used == 0 && window->bytes.size > 0;
    if (window_advance(window, context, used, tokens->end) == STATUS_OK &&
        reserve(tokens, context) == STATUS_OK)
        return STATUS_OK;
    if (!is_growing || !error_is(context->error, SQLSTATE_OUT_OF_MEMORY)) return STATUS_FAILED;
    (void)error_set(context->error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                    "a record is too long for memory_limit");
    (void)error_hint(context->error, "Is a closing quote missing?");
    return window_locate_error(window, context, 0, NULL);
}

static Status end_last_record(Tokens *tokens, Context *context, const Cut *cut) {
    if (cut->is_inside) {
        if (tokens->used > 0) return STATUS_OK; // The records before it come first.
        (void)error_set(context->error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                        "unterminated CSV quoted field");
        return window_locate_error(tokens->window, context, 0, NULL);
    }
    tokens->used = cut->size;
    if (!tokens->wants_fields) return STATUS_OK;
    tokens->marks[cut->mark_count] = (uint32_t)cut->size;
    tokens->records[tokens->record_count++] =
        (Record){cut->first_field, cut->mark_count - cut->first_field};
    return STATUS_OK;
}

Status tokens_advance(Tokens *tokens, Context *context) {
    Window *window = tokens->window;
    size_t used = tokens->used;
    tokens->used = tokens->record_count = 0;
    if (window->offset + used >= tokens->limit) {
        window->offset += used;
        window->bytes.size = 0;
        return STATUS_OK;
    }
    for (; tokens->used == 0; used = 0) {
        TRY(fill_window(tokens, context, used));
        const char *text = window->bytes.data;
        Cut cut = {window->bytes.size, tokens->limit - window->offset, .mark_count = 1};
        bool is_last = window->offset + cut.size == tokens->end;
        if (!is_last && text[cut.size - 1] == '\r') cut.size--; // A line feed may follow.
        cut_text(context->cpu_level, tokens, &cut);
        if (tokens->used > 0 && text[tokens->used - 1] == '\r' && text[tokens->used] == '\n')
            tokens->used++;
        if (is_last && tokens->used < MIN(cut.size, cut.stop))
            TRY(end_last_record(tokens, context, &cut));
    }
    return STATUS_OK;
}

bool tokens_record_is_empty(const Tokens *tokens, Record record) {
    const char *text = tokens->window->bytes.data;
    uint32_t end = tokens->marks[record.first_field + record.field_count];
    for (uint32_t at = tokens->marks[record.first_field] + 1; at < end; at++) {
        bool is_blank = tokens->dialect.trims && (text[at] == ' ' || text[at] == '\t');
        if (!is_blank && text[at] != tokens->dialect.delimiter) return false;
    }
    return true;
}
