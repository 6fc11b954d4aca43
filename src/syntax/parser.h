// syntax/parser.h: from SQL text to a syntax tree.
// - The text needs no terminator, and the tree does not point into it.
// - Bad syntax fails with 42601. What PostgreSQL accepts and Freshet lacks fails with 0A000.
// - A `?` where a value is expected is the next parameter. It cannot be mixed with `$n`.
#pragma once

#include "base/buffer.h"
#include "syntax/syntax.h"

// Parses the first statement that starts at or after `*offset`, and moves `*offset` past its
// semicolon. Positions count from the start of `sql`. Stray semicolons are skipped, so the
// statement is SYNTAX_STATEMENT_EMPTY only when nothing is left.
Status parse_statement(Arena *arena, Text sql, size_t *offset, const SyntaxStatement **statement);

// Each of these takes the whole text.
Status parse_query_text(Arena *arena, Text sql, const SyntaxQuery **query);
Status parse_expression_text(Arena *arena, Text sql, const Syntax **expression);
Status parse_type_text(Arena *arena, Text sql, SyntaxType *type);
Status parse_name_text(Arena *arena, Text sql, SyntaxName *name);

// The size of the first statement with its semicolon, or zero if no semicolon outside quotes,
// comments and parentheses ends it.
size_t sql_statement_size(Text sql);
bool sql_is_blank(Text sql); // Only white space, whole comments and semicolons.

void sql_append_name(Buffer *buffer, const char *name); // In double quotes if it needs them.

// Reads an option as PostgreSQL does: no value is true. Fails with 42601, naming the option.
Status syntax_option_boolean(Error *error, const SyntaxOption *option, bool *value);
