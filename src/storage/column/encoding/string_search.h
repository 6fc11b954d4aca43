// storage/column/encoding/string_search.h: finds, without decoding them, the strings that may
// start or contain what a filter wants.
// Both searches set bits in `marks`, where bit 0 stands for the list's first row.
#pragma once

#include "storage/column/encoding/strings.h"

enum { NEEDLE_MAX_SIZE = 8 };

// What each token can contribute to a needle. Bit j stands for the place before its byte j.
typedef struct {
    uint8_t leads_to[TOKEN_COUNT];  // It can end there, by either of the next two ways.
    uint8_t opens[TOKEN_COUNT];     // It ends with the bytes before that place.
    uint8_t continues[TOKEN_COUNT]; // It is the bytes that end there, and not the first.
    uint8_t completes[TOKEN_COUNT]; // It starts with all the bytes after. Bit 0: it holds them all.
    uint8_t sizes[TOKEN_COUNT];
} Needle;

// The text has 1 to NEEDLE_MAX_SIZE bytes.
void needle_prepare(const Strings *strings, Text text, Needle *needle);
// Marks exactly the listed strings that contain the needle, and maybe others between them that do.
void strings_mark_containing(const Kernels *kernels, const Strings *strings, const Needle *needle,
                             RowList list, uint64_t *marks);

// The tokens with which a wanted string can start.
typedef struct {
    uint8_t is_wanted[TOKEN_COUNT];
} Openings;

// Adds those of the strings from `low` to `high`. Either may be NULL, for no bound.
void openings_add_range(const Strings *strings, const String *low, const String *high,
                        bool excludes_high, Openings *openings);
// Marks the listed strings that are empty, or start with one of the tokens.
void strings_mark_opening(const Kernels *kernels, const Strings *strings, const Openings *openings,
                          RowList list, uint64_t *marks);
