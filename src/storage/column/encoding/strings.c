// Writes and reads arrays of strings.
#include "storage/column/encoding/strings.h"

#include "storage/column/segment.h"

// Strings are decoded this many at a time, so that their tokens are fetched before they are needed.
enum { READ_ROWS = 256, MAX_GUESSED_TOKENS = 1 << 16 };

static Status lay_out_corpus(Arena *scratch, const String *values, const uint64_t *validity,
                             uint32_t count, Corpus *corpus) {
    corpus->count = count;
    TRY(ARENA_TAKE(scratch, corpus->starts, count + 1));
    int64_t size = 0;
    for (Row row = 0; row < count; row++) {
        corpus->starts[row] = size;
        size += (validity_get(validity, row) ? values[row].size : 0) + 1;
    }
    corpus->starts[count] = size;
    TRY(ARENA_TAKE(scratch, corpus->bytes, size + MEMORY_PADDING));
    for (Row row = 0; row < count; row++) {
        if (!validity_get(validity, row)) continue;
        memcpy(corpus->bytes + corpus->starts[row], string_data(&values[row]), values[row].size);
    }
    memset(corpus->bytes + size, 0, MEMORY_PADDING);
    return STATUS_OK;
}

Status strings_append(Arena *scratch, Buffer *buffer, const String *values,
                      const uint64_t *validity, uint32_t count) {
    Corpus corpus;
    Symbols symbols;
    bool has_symbols;
    TRY(lay_out_corpus(scratch, values, validity, count, &corpus));
    TRY(symbols_compress(scratch, &corpus, &symbols, &has_symbols));
    Strings header = {count, has_symbols, (uint64_t)corpus.starts[count]};
    buffer_append(buffer, &header, sizeof header);
    if (has_symbols) buffer_append(buffer, &symbols, sizeof symbols);
    packed_append(buffer, corpus.starts, count + 1);
    buffer_append(buffer, corpus.bytes, header.token_count);
    return buffer_status(buffer);
}

static bool starts_are_valid(const Strings *strings) {
    const Kernels *kernels = kernels_for(cpu_detect_level());
    const Packed *starts = strings_starts(strings);
    uint64_t most = strings->has_symbols ? UINT32_MAX / SYMBOL_MAX_SIZE : STRING_MAX_SIZE;
    int64_t numbers[BLOCK_ROWS + 1] = {0};
    for (Row first = 0; first < starts->count; first += BLOCK_ROWS) {
        uint32_t count = packed_read_block(kernels, starts, first, numbers + 1);
        uint64_t all_sizes = 0;
        for (uint32_t i = 0; i < count; i++)
            all_sizes |= (uint64_t)numbers[i + 1] - (uint64_t)numbers[i];
        if (all_sizes / 2 >= most) return false;
        numbers[0] = numbers[count];
    }
    return (uint64_t)numbers[0] == strings->token_count;
}

bool strings_are_valid(const Strings *strings, size_t size) {
    if (size < sizeof *strings || strings->count > ROW_GROUP_MAX_ROWS) return false;
    const Symbols *symbols = strings_symbols(strings);
    size_t used = sizeof *strings + (symbols ? sizeof *symbols : 0);
    if (used > size) return false;
    for (size_t token = 0; symbols && token < TOKEN_COUNT; token++) {
        if (symbols->sizes[token] > SYMBOL_MAX_SIZE) return false;
    }
    if (!packed_is_valid(strings_starts(strings), size - used, strings->count + 1)) return false;
    used += packed_size(strings_starts(strings));
    return strings->token_count <= size - used && starts_are_valid(strings);
}

// Like string_of without its branches, for text that can be read 12 bytes on.
static ALWAYS_INLINE void view_padded(const char *text, uint32_t size, String *string) {
    static const uint8_t masks[2 * STRING_INLINE_SIZE] = {255, 255, 255, 255, 255, 255,
                                                          255, 255, 255, 255, 255, 255};
    const uint8_t *mask = masks + STRING_INLINE_SIZE - MIN(size, STRING_INLINE_SIZE);
    uint32_t prefix, prefix_mask;
    uint64_t rest, rest_mask;
    memcpy(&prefix, text, sizeof prefix);
    memcpy(&prefix_mask, mask, sizeof prefix);
    memcpy(&rest, text + sizeof prefix, sizeof rest);
    memcpy(&rest_mask, mask + sizeof prefix, sizeof rest);
    uint64_t is_long = -(uint64_t)(size > STRING_INLINE_SIZE);
    uint64_t words[2] = {size | (uint64_t)(prefix & prefix_mask) << 32,
                         ((uintptr_t)text & is_long) | (rest & rest_mask & ~is_long)};
    memcpy(string, words, sizeof words);
}

typedef struct {
    int64_t starts[READ_ROWS + 1], ends[READ_ROWS];
    uint32_t count;
    size_t token_count;
} Extents;

static void find_extents(const Kernels *kernels, const Strings *strings, RowList list,
                         Extents *extents) {
    const Packed *starts = strings_starts(strings);
    Row following[READ_ROWS];
    for (uint32_t i = 0; i < list.count; i++) following[i] = list.rows[i] + 1;
    packed_read(kernels, starts, list, 1, sizeof(int64_t), extents->starts);
    list.rows = following;
    packed_read(kernels, starts, list, 1, sizeof(int64_t), extents->ends);
    const uint8_t *tokens = strings_tokens(strings);
    extents->count = list.count;
    extents->token_count = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        __builtin_prefetch(tokens + extents->starts[i]);
        extents->token_count += (size_t)(extents->ends[i] - extents->starts[i]);
    }
}

static size_t decoded_size_bound(const Symbols *symbols, const uint8_t *tokens,
                                 const Extents *extents) {
    if (extents->token_count <= MAX_GUESSED_TOKENS) return extents->token_count * SYMBOL_MAX_SIZE;
    size_t size = 0;
    for (uint32_t i = 0; i < extents->count; i++) {
        for (int64_t at = extents->starts[i]; at < extents->ends[i]; at++)
            size += symbols->sizes[tokens[at]];
    }
    return size;
}

// Decodes eight tokens at a time, even past the string's end: that costs less than mispredicting
// where it ends. May write MEMORY_PADDING bytes past the end, which it returns.
static ALWAYS_INLINE char *decode_string(const Symbols *symbols, const uint8_t *tokens,
                                         size_t count, char *text) {
    for (; count > 8; count -= 8, tokens += 8) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++) text = symbols_decode(symbols, tokens + i, 1, text);
    }
    char *ends[9] = {text};
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        ends[i + 1] = text = symbols_decode(symbols, tokens + i, 1, text);
    return ends[count];
}

static Status decode_extents(Arena *arena, const Strings *strings, const Extents *extents,
                             String *values) {
    const Symbols *symbols = strings_symbols(strings);
    const uint8_t *tokens = strings_tokens(strings);
    char *texts[READ_ROWS + 1];
    TRY(ARENA_TAKE(arena, texts[0], decoded_size_bound(symbols, tokens, extents) + MEMORY_PADDING));
    for (uint32_t i = 0; i < extents->count; i++) {
        texts[i + 1] = decode_string(symbols, tokens + extents->starts[i],
                                     (size_t)(extents->ends[i] - extents->starts[i]), texts[i]);
    }
    // A second pass, because loading what was just stored in pieces would stall.
    for (uint32_t i = 0; i < extents->count; i++)
        view_padded(texts[i], (uint32_t)(texts[i + 1] - texts[i]), &values[i]);
    return STATUS_OK;
}

Status strings_read(Arena *arena, const Kernels *kernels, const Strings *strings, RowList list,
                    String *values) {
    for (uint32_t done = 0; done < list.count; done += READ_ROWS) {
        Extents extents;
        find_extents(kernels, strings, row_list_part(list, done, READ_ROWS), &extents);
        if (strings->has_symbols) {
            TRY(decode_extents(arena, strings, &extents, values + done));
            continue;
        }
        const char *bytes = (const char *)strings_tokens(strings);
        for (uint32_t i = 0; i < extents.count; i++) {
            view_padded(bytes + extents.starts[i], (uint32_t)(extents.ends[i] - extents.starts[i]),
                        &values[done + i]);
        }
    }
    return STATUS_OK;
}

int strings_compare(const Strings *strings, Row row, Text text) {
    const Symbols *symbols = strings_symbols(strings);
    const uint8_t *tokens = strings_tokens(strings);
    int64_t end = packed_get(strings_starts(strings), row + 1);
    size_t matched = 0;
    for (int64_t at = packed_get(strings_starts(strings), row); at < end; at++) {
        uint64_t bytes = symbols ? symbols->bytes[tokens[at]] : tokens[at];
        for (uint32_t left = symbols ? symbols->sizes[tokens[at]] : 1; left; left--, bytes >>= 8) {
            if (matched == text.size) return 1;
            int order = (int)(uint8_t)bytes - (int)(uint8_t)text.data[matched++];
            if (order != 0) return order;
        }
    }
    return matched == text.size ? 0 : -1;
}
