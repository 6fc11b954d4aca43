// storage/column/encoding/strings.h: an array of strings, any one of which can be read alone.
// It lies in a segment as its header, its symbols if it has them, the packed positions at which
// strings start, and the tokens. Without symbols, each token is a byte of the string.
#pragma once

#include "storage/column/encoding/packed.h"
#include "storage/column/encoding/symbols.h"

typedef struct {
    uint32_t count;
    uint32_t has_symbols;
    uint64_t token_count;
} Strings;

static inline const Symbols *strings_symbols(const Strings *strings) {
    return strings->has_symbols ? (const Symbols *)(strings + 1) : NULL;
}
// One more than there are strings.
static inline const Packed *strings_starts(const Strings *strings) {
    return (const Packed *)((const char *)(strings + 1) +
                            (strings->has_symbols ? sizeof(Symbols) : 0));
}
static inline const uint8_t *strings_tokens(const Strings *strings) {
    const Packed *starts = strings_starts(strings);
    return (const uint8_t *)starts + packed_size(starts);
}

// A NULL becomes the empty string. `validity` may be NULL, and `count` is not zero.
Status strings_append(Arena *scratch, Buffer *buffer, const String *values,
                      const uint64_t *validity, uint32_t count);
// Whether an array starts here and ends within `size` bytes.
bool strings_are_valid(const Strings *strings, size_t size);

// The values may borrow from the array.
Status strings_read(Arena *arena, const Kernels *kernels, const Strings *strings, RowList list,
                    String *values);
// Orders one string against a text, by bytes.
int strings_compare(const Strings *strings, Row row, Text text);
