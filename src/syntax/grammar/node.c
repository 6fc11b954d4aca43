// Makes the nodes of expressions, numbers among them.
#include "syntax/grammar/grammar.h"

Syntax *syntax_new(Parser *parser, SyntaxKind kind, Position position) {
    Syntax *node = arena_take(parser->arena, sizeof *node);
    if (node) *node = (Syntax){.kind = kind, .position = position, .names = {0}};
    return node;
}

Syntax *syntax_new_with(Parser *parser, SyntaxKind kind, Position position,
                        const Syntax *const *arguments, uint32_t count) {
    Syntax *node = syntax_new(parser, kind, position);
    if (!node || count == 0) return node;
    node->arguments.count = count;
    node->arguments.items = arena_copy(parser->arena, arguments, count * sizeof(const Syntax *));
    return node->arguments.items ? node : NULL;
}

Syntax *syntax_new_call(Parser *parser, const char *name, Position position,
                        const Syntax *const *arguments, uint32_t count) {
    static const SyntaxCall plain = {0};
    Syntax *node = syntax_new_with(parser, SYNTAX_CALL, position, arguments, count);
    if (!node) return NULL;
    node->name = name;
    node->call = &plain;
    return node;
}

Syntax *syntax_new_string(Parser *parser, const char *text, Position position) {
    Syntax *node = syntax_new(parser, SYNTAX_STRING, position);
    if (node) node->text = text_of(text);
    return node;
}

Syntax *syntax_new_cast(Parser *parser, const Syntax *value, SyntaxType type, Position position) {
    Syntax *node = syntax_new_with(parser, SYNTAX_CAST, position, &value, 1);
    if (!node) return NULL;
    node->type = arena_copy(parser->arena, &type, sizeof type);
    return node->type ? node : NULL;
}

static Status set_decimal_text(Parser *parser, UInt128 value, Syntax *node) {
    char digits[40];
    size_t start = sizeof digits;
    for (; value > 0; value /= 10) digits[--start] = (char)('0' + (int)(value % 10));
    node->kind = SYNTAX_NUMBER;
    node->text.size = sizeof digits - start;
    node->text.data = arena_copy_text(parser->arena, digits + start, node->text.size);
    return ALLOCATED(node->text.data);
}

static Status copy_without_underscores(Parser *parser, const Token *token, Syntax *node) {
    char *text;
    TRY(ARENA_TAKE(parser->arena, text, token->size + 1));
    size_t size = 0;
    for (uint32_t i = 0; i < token->size; i++)
        if (token->text[i] != '_') text[size++] = token->text[i];
    text[size] = '\0';
    node->kind = SYNTAX_NUMBER;
    node->text = (Text){text, size};
    return STATUS_OK;
}

Status parse_number(Parser *parser, const Syntax **result) {
    Syntax *node = syntax_new(parser, SYNTAX_INTEGER, here(parser));
    TRY(ALLOCATED(*result = node));
    const Token *token = parser->token++;
    if (token->kind == TOKEN_NUMBER) return copy_without_underscores(parser, token, node);

    char letter = ascii_lower(token->text[token->size > 1]);
    unsigned base = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
    UInt128 value = 0;
    for (uint32_t i = base == 10 ? 0 : 2; i < token->size; i++) {
        char c = ascii_lower(token->text[i]);
        if (c == '_') continue;
        if (value >> 123) {
            if (base == 10) return copy_without_underscores(parser, token, node);
            return error_at(parser->error, node->position, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                            "value overflows numeric format");
        }
        value = value * base + (unsigned)(ascii_is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    if (value > INT64_MAX) return set_decimal_text(parser, value, node);
    node->integer = (int64_t)value;
    return STATUS_OK;
}

Status syntax_negate_number(Parser *parser, const Syntax *number, Position position,
                            const Syntax **result) {
    Syntax *node = syntax_new(parser, number->kind, position);
    TRY(ALLOCATED(*result = node));
    if (number->kind == SYNTAX_INTEGER) {
        if (number->integer == INT64_MIN) return set_decimal_text(parser, (UInt128)1 << 63, node);
        node->integer = -number->integer;
    } else if (name_equal(number->text.data, "9223372036854775808")) {
        node->kind = SYNTAX_INTEGER;
        node->integer = INT64_MIN;
    } else if (number->text.data[0] == '-') {
        node->text = (Text){number->text.data + 1, number->text.size - 1};
    } else {
        node->text.size = number->text.size + 1;
        TRY(ALLOCATED(node->text.data = arena_format(parser->arena, "-%s", number->text.data)));
    }
    return STATUS_OK;
}
