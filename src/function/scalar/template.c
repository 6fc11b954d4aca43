#include "function/scalar/template.h"

#include "data/utf8.h"

static size_t match_word(Text text, const TemplateWord *word) {
    size_t size = strlen(word->word);
    bool is_lower = text.size >= size, is_upper = is_lower,
         is_capitalized = is_lower && word->may_be_capitalized;
    for (size_t i = 0; i < size && i < text.size; i++) {
        is_lower &= text.data[i] == word->word[i];
        is_upper &= text.data[i] == ascii_upper(word->word[i]);
        is_capitalized &= text.data[i] == (i == 0 ? ascii_upper(word->word[i]) : word->word[i]);
    }
    return is_lower || is_upper || is_capitalized ? size : 0;
}

Status template_split(Arena *arena, Text template, const TemplateWord *words,
                      TemplateParts *parts) {
    TRY(ALLOCATED(template.data = arena_copy_text(arena, template.data, template.size)));
    bool is_quoted = false;
    for (Text rest = template; rest.size > 0;) {
        if (rest.data[0] == '"') {
            is_quoted = !is_quoted;
            rest = text_after(rest, 1);
            continue;
        }
        if (rest.data[0] == '\\' && rest.size > 1 && (is_quoted || rest.data[1] == '"'))
            rest = text_after(rest, 1);
        TemplatePart part = {TEMPLATE_LITERAL, {rest.data, utf8_prefix_size(rest, 1)}, is_quoted};
        for (const TemplateWord *word = words;
             word->word && !is_quoted && part.kind == TEMPLATE_LITERAL; word++) {
            size_t size = word->word[0] == ascii_lower(rest.data[0]) ? match_word(rest, word) : 0;
            if (size > 0) part = (TemplatePart){word->kind, {rest.data, size}};
        }
        TRY(LIST_APPEND(arena, parts, part));
        rest = text_after(rest, part.text.size);
    }
    return STATUS_OK;
}

void template_skip_characters(Scanner *scanner, size_t count) {
    scanner->next +=
        utf8_prefix_size((Text){scanner->next, (size_t)(scanner->end - scanner->next)}, count);
}

void template_print_word(Buffer *buffer, const char *word, size_t limit, Text spelling, int width) {
    int size = (int)MIN(strlen(word), limit);
    for (int i = size; i < width; i++) buffer_append_byte(buffer, ' ');
    for (int i = 0; i < size; i++) {
        char model = spelling.data[i == 0 || spelling.data[1] == '.' ? 0 : 1];
        buffer_append_byte(buffer, model == ascii_upper(model) ? ascii_upper(word[i])
                                                               : ascii_lower(word[i]));
    }
    for (int i = size; i < -width; i++) buffer_append_byte(buffer, ' ');
}

void template_print_ordinal(Buffer *buffer, int64_t number, Text spelling) {
    static const char *const suffixes[] = {"th", "st", "nd", "rd"};
    int64_t last = number < 0 ? -(number % 100) : number % 100;
    template_print_word(buffer, suffixes[last / 10 == 1 || last % 10 > 3 ? 0 : last % 10], SIZE_MAX,
                        spelling, 0);
}

void template_print_roman(Buffer *buffer, int number, Text spelling, int width) {
    static const struct {
        int value;
        char letters[3];
    } numerals[] = {{1000, "m"}, {900, "cm"}, {500, "d"}, {400, "cd"}, {100, "c"},
                    {90, "xc"},  {50, "l"},   {40, "xl"}, {10, "x"},   {9, "ix"},
                    {5, "v"},    {4, "iv"},   {1, "i"}};
    char text[16] = "###############", *next = text;
    for (size_t i = 0; i < COUNT_OF(numerals); i++) {
        for (; number >= numerals[i].value; number -= numerals[i].value)
            next = stpcpy(next, numerals[i].letters);
    }
    template_print_word(buffer, text, SIZE_MAX, spelling, width);
}
