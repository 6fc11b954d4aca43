// storage/column/encoding/symbols.h: compresses text into one-byte tokens, each of which stands
// for a symbol of up to 8 bytes (after FSST, by Boncz, Neumann and Leis).
// Every byte of the text has a token of its own, so there is no escape: a token means the same
// wherever it stands, and tokens can be decoded and searched without a branch.
#pragma once

#include "base/arena.h"

enum { TOKEN_COUNT = 256, SYMBOL_MAX_SIZE = 8 };

typedef struct {
    uint64_t bytes[TOKEN_COUNT]; // Padded with zeros.
    uint8_t sizes[TOKEN_COUNT];
} Symbols;

// Strings laid end to end, each followed by one spare byte, with MEMORY_PADDING after the last.
typedef struct {
    uint8_t *bytes;
    int64_t *starts; // One more than there are strings.
    uint32_t count;
} Corpus;

// Replaces the corpus's bytes by tokens, or leaves them if that would save little. Either way the
// spare bytes are squeezed out, and `starts` follows.
Status symbols_compress(Arena *scratch, Corpus *corpus, Symbols *symbols, bool *is_compressed);

// May write SYMBOL_MAX_SIZE bytes past the end, which it returns.
static inline char *symbols_decode(const Symbols *symbols, const uint8_t *tokens, size_t count,
                                   char *text) {
    for (size_t i = 0; i < count; i++) {
        uint8_t token = tokens[i];
        memcpy(text, &symbols->bytes[token], SYMBOL_MAX_SIZE);
        text += symbols->sizes[token];
    }
    return text;
}
