// The definitions of columns, and the constraints on columns and tables.
#include "syntax/grammar/grammar.h"

Status parse_expression_with_sql(Parser *parser, const Syntax **value, const char **sql) {
    const Token *first = parser->token;
    TRY(parse_expression(parser, value));
    return parser_copy_source(parser, first, sql);
}

static Status parse_enclosed_with_sql(Parser *parser, const Syntax **value, const char **sql) {
    TRY(expect(parser, "("));
    TRY(parse_expression_with_sql(parser, value, sql));
    return expect(parser, ")");
}

Status parse_nulls_distinct(Parser *parser, bool *are_nulls_equal) {
    if (!skip(parser, "nulls")) return STATUS_OK;
    *are_nulls_equal = skip(parser, "not");
    return expect(parser, "distinct");
}

static Status parse_attributes(Parser *parser) {
    static const char *const refused[] = {"deferrable", "initially deferred", "not enforced",
                                          "not valid", "no inherit"};
    do {
        for (size_t i = 0; i < COUNT_OF(refused); i++) TRY(parser_refuse(parser, refused[i]));
    } while (skip(parser, "not deferrable") || skip(parser, "initially immediate") ||
             skip(parser, "enforced"));
    return STATUS_OK;
}

static Status parse_action(Parser *parser, SyntaxAction *action) {
    *action = skip(parser, "restrict")      ? SYNTAX_ACTION_RESTRICT
              : skip(parser, "cascade")     ? SYNTAX_ACTION_CASCADE
              : skip(parser, "set null")    ? SYNTAX_ACTION_SET_NULL
              : skip(parser, "set default") ? SYNTAX_ACTION_SET_DEFAULT
                                            : SYNTAX_ACTION_NONE;
    if (*action == SYNTAX_ACTION_NONE) return expect(parser, "no action");
    if (*action >= SYNTAX_ACTION_SET_NULL && looking_at(parser, "("))
        return unsupported(parser, "a column list in a foreign key's action");
    return STATUS_OK;
}

static Status parse_references(Parser *parser, SyntaxConstraint *constraint) {
    constraint->kind = SYNTAX_CONSTRAINT_FOREIGN_KEY;
    TRY(expect(parser, "references"));
    TRY(parse_qualified_name(parser, &constraint->referenced));
    TRY(parse_optional_name_list(parser, &constraint->referenced_columns));
    TRY(parser_refuse(parser, "match partial"));
    constraint->matches_full = !skip(parser, "match simple") && skip(parser, "match full");
    bool has_delete = skip(parser, "on delete");
    if (has_delete) TRY(parse_action(parser, &constraint->on_delete));
    if (skip(parser, "on update")) TRY(parse_action(parser, &constraint->on_update));
    if (!has_delete && skip(parser, "on delete")) TRY(parse_action(parser, &constraint->on_delete));
    return STATUS_OK;
}

// A constraint on a column comes with that column, and has no list of its own.
static Status parse_key_constraint(Parser *parser, SyntaxConstraint *constraint) {
    if (skip(parser, "unique")) {
        constraint->kind = SYNTAX_CONSTRAINT_UNIQUE;
        TRY(parse_nulls_distinct(parser, &constraint->are_nulls_equal));
    } else {
        constraint->kind = SYNTAX_CONSTRAINT_PRIMARY_KEY;
        TRY(expect(parser, "primary key"));
    }
    TRY(parser_refuse(parser, "using index"));
    if (constraint->columns.count == 0) {
        TRY(parse_name_list(parser, &constraint->columns));
        if (skip(parser, "include")) TRY(parse_name_list(parser, &constraint->included));
    }
    if (looking_at(parser, "with (")) return unsupported(parser, "WITH on a constraint");
    return parser_refuse(parser, "using index");
}

static Status parse_constraint_body(Parser *parser, SyntaxConstraint *constraint) {
    if (token_is_one_of(parser->token, "primary unique"))
        return parse_key_constraint(parser, constraint);
    if (skip(parser, "check")) {
        constraint->kind = SYNTAX_CONSTRAINT_CHECK;
        return parse_enclosed_with_sql(parser, &constraint->condition, &constraint->condition_sql);
    }
    if (constraint->columns.count > 0) return parse_references(parser, constraint);
    if (skip(parser, "not null")) {
        constraint->kind = SYNTAX_CONSTRAINT_NOT_NULL;
        TRY(LIST_NEW(parser->arena, &constraint->columns, 1));
        return parse_name(parser, &constraint->columns.items[0]);
    }
    TRY(parser_refuse(parser, "exclude"));
    TRY(expect(parser, "foreign key"));
    TRY(parse_name_list(parser, &constraint->columns));
    return parse_references(parser, constraint);
}

bool looking_at_table_constraint(const Parser *parser) {
    return token_is_one_of(parser->token, "constraint primary unique check foreign not") ||
           looking_at(parser, "exclude (") || looking_at(parser, "exclude using");
}

Status parse_table_constraint(Parser *parser, SyntaxConstraintList *constraints) {
    SyntaxConstraint constraint = {.position = here(parser)};
    if (skip(parser, "constraint")) TRY(parse_name(parser, &constraint.name));
    TRY(parse_constraint_body(parser, &constraint));
    TRY(parse_attributes(parser));
    return LIST_APPEND(parser->arena, constraints, constraint);
}

static Status parse_generated(Parser *parser, SyntaxColumn *column) {
    bool is_always = skip(parser, "always");
    if (!is_always) TRY(expect(parser, "by default"));
    TRY(expect(parser, "as"));
    if (is_always && looking_at(parser, "(")) {
        column->is_generated = true;
        TRY(parse_enclosed_with_sql(parser, &column->default_value, &column->default_sql));
        skip_one_of(parser, "stored virtual");
        return STATUS_OK;
    }
    TRY(expect(parser, "identity"));
    column->identity = is_always ? SYNTAX_IDENTITY_ALWAYS : SYNTAX_IDENTITY_BY_DEFAULT;
    if (!skip(parser, "(")) return STATUS_OK;
    TRY(parse_sequence_options(parser, &column->sequence_options));
    return expect(parser, ")");
}

static Status parse_column_source(Parser *parser, SyntaxColumn *column) {
    if (column->default_value || column->identity != SYNTAX_IDENTITY_NONE)
        return error_at(parser->error, here(parser), SQLSTATE_SYNTAX_ERROR,
                        "multiple default values specified for column \"%s\"", column->name);
    if (skip(parser, "generated")) return parse_generated(parser, column);
    TRY(expect(parser, "default"));
    const Token *first = parser->token;
    TRY(parse_expression_with_sql(parser, &column->default_value, &column->default_sql));
    SyntaxKind kind = column->default_value->kind;
    bool is_predicate = kind >= SYNTAX_AND && kind <= SYNTAX_ALL && kind != SYNTAX_IS_DISTINCT;
    if (!is_predicate || first + first->partner + 1 == parser->token) return STATUS_OK;
    return malformed(parser, column->default_value->position,
                     "a predicate needs parentheses to be a column's default");
}

Status parse_column(Parser *parser, bool has_type, SyntaxColumn *column,
                    SyntaxConstraintList *constraints) {
    *column = (SyntaxColumn){.position = here(parser)};
    TRY(parse_name(parser, &column->name));
    if (has_type)
        TRY(parse_type(parser, &column->type));
    else
        skip(parser, "with options");
    TRY(parser_refuse(parser, "storage"));
    TRY(parser_refuse(parser, "compression"));
    bool is_nullable = false;
    while (parser->token->kind == TOKEN_WORD) {
        SyntaxConstraint constraint = {.position = here(parser)};
        if (skip(parser, "constraint")) TRY(parse_name(parser, &constraint.name));
        if (skip(parser, "not null")) {
            column->is_not_null = true;
        } else if (skip(parser, "null")) {
            is_nullable = true;
        } else if (skip(parser, "collate")) {
            TRY(parse_collation(parser, &column->collation));
        } else if (token_is_one_of(parser->token, "default generated")) {
            TRY(parse_column_source(parser, column));
        } else if (token_is_one_of(parser->token, "primary unique check references")) {
            TRY(LIST_APPEND(parser->arena, &constraint.columns, column->name));
            TRY(parse_constraint_body(parser, &constraint));
            TRY(LIST_APPEND(parser->arena, constraints, constraint));
        } else {
            return syntax_error(parser);
        }
        TRY(parse_attributes(parser));
    }
    if (is_nullable && (column->is_not_null || column->identity != SYNTAX_IDENTITY_NONE))
        return error_at(parser->error, column->position, SQLSTATE_SYNTAX_ERROR,
                        "conflicting NULL/NOT NULL declarations for column \"%s\"", column->name);
    return STATUS_OK;
}
