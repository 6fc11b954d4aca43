#include "syntax/parser.h"

#include "syntax/grammar/grammar.h"

typedef enum { GOAL_STATEMENT, GOAL_QUERY, GOAL_EXPRESSION, GOAL_TYPE, GOAL_NAME } Goal;

static Status parse_goal(Parser *parser, Goal goal, void *result) {
    switch (goal) {
    case GOAL_STATEMENT: return parse_whole_statement(parser, result);
    case GOAL_QUERY: return parse_query_or_write(parser, result);
    case GOAL_EXPRESSION: return parse_expression(parser, result);
    case GOAL_TYPE: return parse_type(parser, result);
    default: return parse_qualified_name(parser, result);
    }
}

static Status parse_to_semicolon(Arena *arena, Text sql, size_t *offset, Goal goal, void *result) {
    Parser parser;
    Buffer tokens = {.context = arena->context};
    Status status = parser_start(&parser, arena, sql, offset, &tokens);
    if (status == STATUS_OK) status = parse_goal(&parser, goal, result);
    if (status == STATUS_OK && parser.token->kind != TOKEN_END) status = syntax_error(&parser);
    buffer_release(&tokens);
    return status;
}

static Status parse_to_end(Arena *arena, Text sql, Goal goal, void *result) {
    size_t offset = 0;
    TRY(parse_to_semicolon(arena, sql, &offset, goal, result));
    if (sql_is_blank((Text){sql.data + offset, sql.size - offset})) return STATUS_OK;
    return error_at(arena_error(arena), (Position)offset, SQLSTATE_SYNTAX_ERROR,
                    "syntax error at or near \";\"");
}

Status parse_statement(Arena *arena, Text sql, size_t *offset, const SyntaxStatement **statement) {
    return parse_to_semicolon(arena, sql, offset, GOAL_STATEMENT, statement);
}

Status parse_query_text(Arena *arena, Text sql, const SyntaxQuery **query) {
    return parse_to_end(arena, sql, GOAL_QUERY, query);
}

Status parse_expression_text(Arena *arena, Text sql, const Syntax **expression) {
    return parse_to_end(arena, sql, GOAL_EXPRESSION, expression);
}

Status parse_type_text(Arena *arena, Text sql, SyntaxType *type) {
    return parse_to_end(arena, sql, GOAL_TYPE, type);
}

Status parse_name_text(Arena *arena, Text sql, SyntaxName *name) {
    return parse_to_end(arena, sql, GOAL_NAME, name);
}
