// function/scalar/template.h: what the templates of to_char share, for numbers and for times.
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "data/scanner.h"

enum { TEMPLATE_LITERAL };

// A list of these ends with a zeroed one, and has each word before those that begin it.
typedef struct {
    const char *word; // In lower case. It also stands for its upper case.
    uint32_t kind;
    bool may_be_capitalized;
} TemplateWord;

typedef struct {
    uint32_t kind;
    Text text; // As it was written. A literal is one character.
    bool is_quoted;
} TemplatePart;
typedef LIST(TemplatePart) TemplateParts;

Status template_split(Arena *arena, Text template, const TemplateWord *words, TemplateParts *parts);
void template_skip_characters(Scanner *scanner, size_t count);

// Each of these follows the case of `spelling`. A negative width pads on the right.
void template_print_word(Buffer *buffer, const char *word, size_t limit, Text spelling, int width);
void template_print_ordinal(Buffer *buffer, int64_t number, Text spelling);
void template_print_roman(Buffer *buffer, int number, Text spelling, int width); // Zero overflows.
