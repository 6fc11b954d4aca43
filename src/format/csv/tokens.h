// format/csv/tokens.h: cuts delimited text into records and fields, 64 bytes at a time.
// A block's delimiters, line ends and quotes become bit masks. A running parity of the quotes then
// says which delimiters and line ends are inside a value. LF, CRLF and CR each end a line.
#pragma once

#include "format/files/input.h"

typedef struct {
    char delimiter; // A line feed if a line is one field.
    char quote;     // Zero for none.
    char escape;    // Zero for none, and if it is the quote. With no quote, it acts everywhere.
    // A quote only opens at a field's start. Otherwise it does anywhere, as in PostgreSQL.
    bool is_lenient;
    bool trims;
    Text null;
} Dialect;

typedef struct {
    uint32_t first_field, field_count;
} Record;

typedef struct {
    Dialect dialect;
    Window *window;
    uint64_t limit, end; // Reading stops at the first record that reaches `limit`, and at `end`.
    bool wants_fields;   // Otherwise only the end of the last record is found.
    size_t used;         // Of the window, by whole records.
    uint32_t record_count;
    Record *records;
    // Field i lies between the marks i and i + 1. The first mark is one before the window.
    uint32_t *marks;
    uint64_t *specials; // A bit for each quote and escape.
    size_t capacity;
} Tokens;

Status tokens_open(Arena *arena, Dialect dialect, Window *window, uint64_t limit, Tokens **tokens);
// Moves to the next records. Nothing is used only at the end.
Status tokens_advance(Tokens *tokens, Context *context);

static inline Text tokens_raw_field(const Tokens *tokens, uint32_t field) {
    uint32_t start = tokens->marks[field] + 1;
    return (Text){tokens->window->bytes.data + start, tokens->marks[field + 1] - start};
}

static inline uint64_t tokens_field_offset(const Tokens *tokens, uint32_t field) {
    return tokens->window->offset + (uint32_t)(tokens->marks[field] + 1);
}

// Sets `cell` to the field's value, whose data is NULL for NULL. Errors have no location.
Status tokens_decode_field(const Tokens *tokens, Arena *scratch, uint32_t field, Text *cell);

// The same for one field of each record, and NULL where a record is too short.
Status tokens_decode_column(const Tokens *tokens, Arena *scratch, const Record *records,
                            uint32_t count, uint32_t place, const char *name, Text *cells);

bool tokens_record_is_empty(const Tokens *tokens, Record record); // Only spaces and delimiters.
