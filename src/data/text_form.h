// data/text_form.h: values to and from PostgreSQL's text and binary forms.
#pragma once

#include "data/vector.h"

// Writes `type_width(type)` bytes to `data`. A string may borrow `text`, or live in the arena.
// The text is valid UTF-8. Errors are PostgreSQL's, and quote the text.
Status text_form_parse(Arena *arena, Type type, Text text, void *data);
void text_form_print(Buffer *buffer, Type type, const void *data);

// The same parser with the type dispatched once, for loading files.
typedef Status TextParser(Arena *arena, Type type, Text text, void *data);
TextParser *text_form_parser(Type type);

Status binary_form_parse(Arena *arena, Type type, Text bytes, void *data);
void binary_form_print(Buffer *buffer, Type type, const void *data);

// Strings are at most STRING_MAX_SIZE bytes. These fail with 54000 beyond that.
Status string_check_size(Error *error, size_t size);
// Moves the buffer's bytes into the arena, and releases the buffer even on failure.
Status string_from_buffer(Buffer *buffer, Arena *arena, String *string);
Status text_form_string(Arena *arena, Type type, const void *data, String *text);

// Makes text fit a text type. What is cut off may only be spaces, unless `may_truncate`.
Status text_fit(Error *error, Type type, Text text, bool may_truncate, String *fitted);

// The two ways of writing bytea: "6162" and "a\142". The results live in the arena.
Status bytes_from_hex(Arena *arena, Text text, String *bytes);
Status bytes_from_escapes(Arena *arena, Text text, String *bytes);
void bytes_print_hex(Buffer *buffer, Text bytes);

// A UUID's bytes, in the order that it is written in.
enum { UUID_SIZE = 16 };
Int128 uuid_from_bytes(const void *bytes);
void uuid_to_bytes(Int128 uuid, void *bytes);
