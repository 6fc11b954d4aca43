// Type names, and the literals that start with one.
#include "syntax/grammar/grammar.h"

typedef struct {
    const char *phrase, *name;
    bool takes_modifiers;
} Spelling;

// A phrase stands before any that it starts with.
static const Spelling spellings[] = {
    {"int", "int4", false},
    {"integer", "int4", false},
    {"bigint", "int8", false},
    {"smallint", "int2", false},
    {"real", "float4", false},
    {"double precision", "float8", false},
    {"float", "float", true},
    {"boolean", "bool", false},
    {"numeric", "numeric", true},
    {"decimal", "numeric", true},
    {"dec", "numeric", true},
    {"varchar", "varchar", true},
    {"character varying", "varchar", true},
    {"char varying", "varchar", true},
    {"nchar varying", "varchar", true},
    {"national character varying", "varchar", true},
    {"national char varying", "varchar", true},
    {"character", "bpchar", true},
    {"char", "bpchar", true},
    {"nchar", "bpchar", true},
    {"national character", "bpchar", true},
    {"national char", "bpchar", true},
    {"bit varying", "varbit", true},
    {"bit", "bit", true},
    {"timestamp", "timestamp", true},
    {"time", "time", true},
    {"interval", "interval", true},
};

static const Spelling *find_spelling(const Token *token) {
    if (token->word_class != WORD_COLUMN_NAME && token->first != 'd') return NULL;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (token_is(token, spellings[i].phrase)) return &spellings[i];
    return NULL;
}

static Status parse_modifiers(Parser *parser, SyntaxType *type) {
    if (!skip(parser, "(")) return STATUS_OK;
    do {
        if (type->modifier_count == COUNT_OF(type->modifiers))
            return error_at(parser->error, type->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                            "invalid type modifier");
        int64_t modifier;
        TRY(parse_integer(parser, INT32_MIN, INT32_MAX, &modifier));
        type->modifiers[type->modifier_count++] = (int32_t)modifier;
    } while (skip(parser, ","));
    return expect(parser, ")");
}

static Status parse_interval_fields(Parser *parser, SyntaxType *type) {
    static const char *const ranges[][2] = {
        {"year", "month"},         {"month", ""},        {"day", "hour minute second"},
        {"hour", "minute second"}, {"minute", "second"}, {"second", ""},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        if (!skip(parser, ranges[i][0])) continue;
        type->first_field = type->last_field = ranges[i][0];
        if (skip(parser, "to")) {
            if (!skip_one_of(parser, ranges[i][1])) return syntax_error(parser);
            type->last_field = parser->token[-1].text;
        }
        return name_equal(type->last_field, "second") ? parse_modifiers(parser, type) : STATUS_OK;
    }
    return STATUS_OK;
}

static Status settle_float(Parser *parser, SyntaxType *type) {
    int32_t bits = type->modifier_count > 0 ? type->modifiers[0] : 53;
    if (bits < 1 || bits > 53 || type->modifier_count > 1)
        return error_at(parser->error, type->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "precision for type float must be between 1 and 53 bits");
    *type = (SyntaxType){.name = bits <= 24 ? "float4" : "float8", .position = type->position};
    return STATUS_OK;
}

static Status parse_named_type(Parser *parser, SyntaxType *type) {
    if (!token_is_label(parser->token) || parser->token->word_class == WORD_RESERVED)
        return syntax_error(parser);
    type->name = parser->token++->text;
    if (skip(parser, ".")) {
        const char *schema = type->name;
        TRY(parse_label(parser, &type->name));
        if (!name_equal(schema, "pg_catalog"))
            TRY(ALLOCATED(type->name = arena_format(parser->arena, "%s.%s", schema, type->name)));
    }
    return parse_modifiers(parser, type);
}

static Status parse_scalar_type(Parser *parser, bool is_literal, SyntaxType *type) {
    *type = (SyntaxType){.position = here(parser)};
    const Spelling *spelling = find_spelling(parser->token);
    if (!spelling) return parse_named_type(parser, type);
    skip(parser, spelling->phrase);
    type->name = spelling->name;
    if (!spelling->takes_modifiers) return STATUS_OK;
    TRY(parse_modifiers(parser, type));
    if (name_equal(type->name, "float")) return settle_float(parser, type);
    if (name_equal(type->name, "interval")) return parse_interval_fields(parser, type);
    if (name_equal(type->name, "bpchar") && type->modifier_count == 0 && !is_literal)
        type->modifiers[type->modifier_count++] = 1;
    bool is_time = name_equal(type->name, "time");
    if ((is_time || name_equal(type->name, "timestamp")) && !skip(parser, "without time zone") &&
        skip(parser, "with time zone"))
        type->name = is_time ? "timetz" : "timestamptz";
    return STATUS_OK;
}

Status parse_type(Parser *parser, SyntaxType *type) {
    TRY(parse_scalar_type(parser, false, type));
    type->is_array = skip(parser, "array");
    // As in PostgreSQL, the declared sizes and dimensions of an array mean nothing.
    while (skip(parser, "[")) {
        type->is_array = true;
        parser->token += parser->token->kind == TOKEN_INTEGER;
        TRY(expect(parser, "]"));
    }
    return STATUS_OK;
}

bool looking_at_typed_literal(const Parser *parser) {
    const Token *token = parser->token;
    if (token->word_class == WORD_RESERVED) return false;
    const Spelling *spelling = find_spelling(token);
    if (spelling)
        token += phrase_match(token, spelling->phrase);
    else
        token += token_is(token + 1, ".") && token_is_label(token + 2) ? 3 : 1;
    if (token->first == '(') token += token->partner + 1;
    return token->kind == TOKEN_STRING ||
           (spelling && (token_is(token, "with time") || token_is(token, "without time")));
}

Status parse_typed_literal(Parser *parser, const Syntax **result) {
    SyntaxType type;
    TRY(parse_scalar_type(parser, true, &type));
    Position position = here(parser);
    const char *text;
    TRY(parse_string(parser, &text));
    if (name_equal(type.name, "interval")) TRY(parse_interval_fields(parser, &type));
    const Syntax *literal = syntax_new_string(parser, text, position);
    TRY(ALLOCATED(literal));
    return ALLOCATED(*result = syntax_new_cast(parser, literal, type, type.position));
}
