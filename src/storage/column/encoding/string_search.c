// A needle's last two tokens must fit together, which vector instructions test for 64 tokens at a
// time. The few places where they do are then followed backwards, token by token.
#include "storage/column/encoding/string_search.h"

enum { SEARCH_WORDS = 64 }; // Of 64 tokens, searched at once.

typedef struct {
    uint64_t bytes;
    uint32_t size;
} Symbol;

static Symbol symbol_of(const Strings *strings, size_t token) {
    const Symbols *symbols = strings_symbols(strings);
    return symbols ? (Symbol){symbols->bytes[token], symbols->sizes[token]} : (Symbol){token, 1};
}

// Whether `size` bytes agree, from the given byte of each word on.
static bool bytes_agree(uint64_t a, uint32_t a_start, uint64_t b, uint32_t b_start, uint32_t size) {
    return ((a >> (8 * a_start)) ^ (b >> (8 * b_start))) << (64 - 8 * size) == 0;
}

static void describe_token(Symbol symbol, Symbol wanted, size_t token, Needle *needle) {
    uint32_t opens = 0, continues = 0, completes = 0;
    for (uint32_t start = 0; start + wanted.size <= symbol.size; start++)
        completes |= bytes_agree(symbol.bytes, start, wanted.bytes, 0, wanted.size);
    for (uint32_t place = 1; place < wanted.size && symbol.size > 0; place++) {
        if (place <= symbol.size) {
            opens |= bytes_agree(symbol.bytes, symbol.size - place, wanted.bytes, 0, place)
                     << place;
        } else {
            continues |=
                bytes_agree(symbol.bytes, 0, wanted.bytes, place - symbol.size, symbol.size)
                << place;
        }
        if (wanted.size - place <= symbol.size)
            completes |= bytes_agree(symbol.bytes, 0, wanted.bytes, place, wanted.size - place)
                         << place;
    }
    needle->leads_to[token] = (uint8_t)(opens | continues | 1);
    needle->opens[token] = (uint8_t)opens;
    needle->continues[token] = (uint8_t)continues;
    needle->completes[token] = (uint8_t)completes;
    needle->sizes[token] = (uint8_t)symbol.size;
}

void needle_prepare(const Strings *strings, Text text, Needle *needle) {
    Symbol wanted = {.size = (uint32_t)text.size};
    memcpy(&wanted.bytes, text.data, text.size);
    for (size_t token = 0; token < TOKEN_COUNT; token++)
        describe_token(symbol_of(strings, token), wanted, token, needle);
}

// The token in which the needle starts, if it ends in the one at `last`. Else -1.
static int64_t find_needle_start(const Needle *needle, const uint8_t *tokens, int64_t last) {
    uint32_t places = needle->completes[tokens[last]];
    if (places & 1) return last;
    for (int64_t at = last - 1; places && at >= 0; at--) {
        if (places & needle->opens[tokens[at]]) return at;
        places = (places & needle->continues[tokens[at]]) >> needle->sizes[tokens[at]];
    }
    return -1;
}

// The last row up to `last` that starts at or before the token, which `row` does.
static Row find_row(const Packed *starts, Row row, Row last, int64_t token) {
    Row step = 1;
    for (; step <= last - row && packed_get(starts, row + step) <= token; step *= 2) row += step;
    while (step /= 2) {
        Row probe = MIN(row + step, last);
        row = packed_get(starts, probe) <= token ? probe : row;
    }
    return row;
}

// Drops, with no branch, the places where the two tokens do not fit together after all.
static uint32_t keep_fitting(const Needle *needle, const uint8_t *tokens, Row *hits,
                             uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *last = tokens + (hits[kept] = hits[i]);
        kept += (needle->leads_to[last[-1]] & needle->completes[*last]) != 0;
    }
    return kept;
}

static void search_run(const Kernels *kernels, const Strings *strings, const Needle *needle,
                       Row first, Row last, uint64_t *marks) {
    const Packed *starts = strings_starts(strings);
    const uint8_t *tokens = strings_tokens(strings);
    int64_t begin = packed_get(starts, first), end = packed_get(starts, last + 1);
    int64_t settled = begin; // Earlier tokens belong to rows that are marked, or are not wanted.
    Row row = first;
    for (int64_t chunk = begin; chunk < end; chunk += (int64_t)SEARCH_WORDS * 64) {
        uint64_t found[SEARCH_WORDS];
        uint32_t word_count = (uint32_t)MIN(SEARCH_WORDS, bitmap_words((size_t)(end - chunk)));
        Row hits[SEARCH_WORDS * 64 + KERNEL_SLACK];
        kernels->find_pairs(tokens + chunk, word_count, needle->leads_to, needle->completes, found);
        uint32_t hit_count = kernels->list_bits(found, word_count, 0, hits);
        hit_count = keep_fitting(needle, tokens + chunk, hits, hit_count);
        for (uint32_t i = 0; i < hit_count && chunk + hits[i] < end; i++) {
            int64_t at = chunk + hits[i];
            int64_t start = at < settled ? -1 : find_needle_start(needle, tokens, at);
            if (start < settled) continue;
            row = find_row(starts, row, last, at);
            if (start < packed_get(starts, row)) continue;
            bitmap_set(marks, row - first);
            settled = packed_get(starts, row + 1);
        }
    }
}

static void search_each(const Kernels *kernels, const Strings *strings, const Needle *needle,
                        RowList list, Row first, uint64_t *marks) {
    const Packed *starts = strings_starts(strings);
    const uint8_t *tokens = strings_tokens(strings);
    int64_t begins[BLOCK_ROWS];
    packed_read(kernels, starts, list, 1, sizeof *begins, begins);
    for (uint32_t i = 0; i < list.count; i++) __builtin_prefetch(tokens + begins[i]);
    for (uint32_t i = 0; i < list.count; i++) {
        uint32_t places = 1, is_found = 0;
        for (int64_t at = begins[i], end = packed_get(starts, list.rows[i] + 1); at < end; at++) {
            uint8_t token = tokens[at];
            is_found |= places & needle->completes[token];
            places = ((places << needle->sizes[token]) & needle->continues[token]) |
                     needle->opens[token] | 1;
        }
        Row bit = list.rows[i] - first;
        marks[bit / 64] |= (uint64_t)(is_found != 0) << (bit % 64);
    }
}

void strings_mark_containing(const Kernels *kernels, const Strings *strings, const Needle *needle,
                             RowList list, uint64_t *marks) {
    enum { RUN_ADVANTAGE = 12 }; // How many strings of a run take as long as one alone.
    Row first = list.rows[0], last = list.rows[list.count - 1];
    if ((last - first) / RUN_ADVANTAGE < list.count) {
        search_run(kernels, strings, needle, first, last, marks);
        return;
    }
    for (uint32_t done = 0; done < list.count; done += BLOCK_ROWS)
        search_each(kernels, strings, needle, row_list_part(list, done, BLOCK_ROWS), first, marks);
}

// A string's first 8 bytes as a number that sorts as they do.
static uint64_t leading_bytes(const String *string) {
    uint64_t bytes = 0;
    memcpy(&bytes, string_data(string), MIN(string->size, sizeof bytes));
    return __builtin_bswap64(bytes);
}

void openings_add_range(const Strings *strings, const String *low, const String *high,
                        bool excludes_high, Openings *openings) {
    uint64_t least = low ? leading_bytes(low) : 0,
             greatest = high ? leading_bytes(high) : UINT64_MAX;
    // Padding hides a bound's trailing zero bytes, and cutting hides its rest.
    bool is_strict = high && excludes_high && high->size > 0 && high->size <= sizeof greatest &&
                     string_data(high)[high->size - 1] != 0;
    greatest -= is_strict;
    for (size_t token = 0; token < TOKEN_COUNT; token++) {
        Symbol symbol = symbol_of(strings, token);
        uint64_t first = __builtin_bswap64(symbol.bytes);
        uint64_t last = symbol.size < 8 ? first | UINT64_MAX >> (8 * symbol.size) : first;
        openings->is_wanted[token] |= last >= least && first <= greatest;
    }
}

static void mark_opening_run(const Kernels *kernels, const Strings *strings,
                             const Openings *openings, RowList list, Row first, uint64_t *marks) {
    const Packed *starts = strings_starts(strings);
    const uint8_t *tokens = strings_tokens(strings);
    int64_t begins[BLOCK_ROWS + 1];
    packed_read(kernels, starts, list, 1, sizeof *begins, begins);
    begins[list.count] = packed_get(starts, list.rows[list.count - 1] + 1);
    for (uint32_t i = 0, bit = list.rows[0] - first; i < list.count;) {
        uint64_t word = 0;
        uint32_t index = bit / 64;
        for (uint32_t end = MIN(list.count, i + 64 - bit % 64); i < end; i++, bit++) {
            bool is_marked = openings->is_wanted[tokens[begins[i]]] | (begins[i] == begins[i + 1]);
            word |= (uint64_t)is_marked << (bit % 64);
        }
        marks[index] |= word;
    }
}

static void mark_opening_each(const Kernels *kernels, const Strings *strings,
                              const Openings *openings, RowList list, Row first, uint64_t *marks) {
    const Packed *starts = strings_starts(strings);
    const uint8_t *tokens = strings_tokens(strings);
    int64_t begins[BLOCK_ROWS], ends[BLOCK_ROWS];
    Row following[BLOCK_ROWS];
    for (uint32_t i = 0; i < list.count; i++) following[i] = list.rows[i] + 1;
    packed_read(kernels, starts, list, 1, sizeof *begins, begins);
    packed_read(kernels, starts, (RowList){following, list.count, true}, 1, sizeof *ends, ends);
    for (uint32_t i = 0; i < list.count; i++) {
        bool is_marked = openings->is_wanted[tokens[begins[i]]] | (begins[i] == ends[i]);
        Row bit = list.rows[i] - first;
        marks[bit / 64] |= (uint64_t)is_marked << (bit % 64);
    }
}

void strings_mark_opening(const Kernels *kernels, const Strings *strings, const Openings *openings,
                          RowList list, uint64_t *marks) {
    for (uint32_t done = 0; done < list.count; done += BLOCK_ROWS) {
        RowList part = row_list_part(list, done, BLOCK_ROWS);
        if (row_list_is_run(part)) {
            mark_opening_run(kernels, strings, openings, part, list.rows[0], marks);
        } else {
            mark_opening_each(kernels, strings, openings, part, list.rows[0], marks);
        }
    }
}
