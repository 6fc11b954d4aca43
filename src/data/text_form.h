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
