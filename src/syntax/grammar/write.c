// INSERT, UPDATE and DELETE.
#include "syntax/grammar/grammar.h"

static Status parse_target_column(Parser *parser, NameList *columns) {
    const char *name;
    TRY(parse_name(parser, &name));
    if (looking_at(parser, "[")) return unsupported(parser, "assigning to an element of an array");
    if (looking_at(parser, ".")) {
        (void)error_at(parser->error, parser->token[-1].start + 1, SQLSTATE_UNDEFINED_COLUMN,
                       "column \"%s\" does not exist, or has no fields", name);
        return error_hint(parser->error, "A target column cannot be qualified with its table.");
    }
    return LIST_APPEND(parser->arena, columns, name);
}

static Status parse_target_columns(Parser *parser, NameList *columns) {
    do {
        TRY(parse_target_column(parser, columns));
    } while (skip(parser, ","));
    return expect(parser, ")");
}

static Status split_row_assignment(Parser *parser, SyntaxAssignment row,
                                   SyntaxAssignmentList *assignments) {
    if (row.value->kind != SYNTAX_ROW)
        return error_at(parser->error, row.value->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() "
                        "expression");
    LIST_EACH (value, row.value->arguments)
        if ((*value)->kind == SYNTAX_STAR)
            return unsupported(parser, "a star in the source of a multiple-column UPDATE item");
    if (row.value->arguments.count != row.columns.count)
        return malformed(parser, row.value->position,
                         "number of columns does not match number of values");
    for (uint32_t i = 0; i < row.columns.count; i++) {
        SyntaxAssignment single = {.columns = {.items = &row.columns.items[i], .count = 1},
                                   .value = row.value->arguments.items[i],
                                   .position = row.position};
        TRY(LIST_APPEND(parser->arena, assignments, single));
    }
    return STATUS_OK;
}

static Status parse_assignments(Parser *parser, SyntaxAssignmentList *assignments) {
    TRY(expect(parser, "set"));
    do {
        SyntaxAssignment assignment = {.position = here(parser)};
        assignment.is_row = skip(parser, "(");
        TRY(assignment.is_row ? parse_target_columns(parser, &assignment.columns)
                              : parse_target_column(parser, &assignment.columns));
        TRY(expect(parser, "="));
        TRY(parse_expression(parser, &assignment.value));
        if (assignment.is_row && assignment.value->kind != SYNTAX_SUBQUERY)
            TRY(split_row_assignment(parser, assignment, assignments));
        else
            TRY(LIST_APPEND(parser->arena, assignments, assignment));
    } while (skip(parser, ","));
    return STATUS_OK;
}

static Status parse_conflict(Parser *parser, const SyntaxConflict **result) {
    SyntaxConflict *conflict;
    TRY(ARENA_NEW(parser->arena, conflict, 1));
    *result = conflict;
    conflict->position = here(parser);
    TRY(expect(parser, "on conflict"));
    if (skip(parser, "on constraint")) {
        TRY(parse_name(parser, &conflict->constraint));
    } else if (looking_at(parser, "(")) {
        SyntaxKeyList keys = {0};
        TRY(parse_keys(parser, &keys));
        LIST_EACH (key, keys) TRY(LIST_APPEND(parser->arena, &conflict->keys, key->value));
        TRY(parse_optional_clause(parser, "where", &conflict->key_predicate));
    }
    TRY(expect(parser, "do"));
    if (skip(parser, "nothing")) return STATUS_OK;
    TRY(expect(parser, "update"));
    if (!conflict->constraint && conflict->keys.count == 0) {
        (void)malformed(
            parser, conflict->position,
            "ON CONFLICT DO UPDATE requires inference specification or constraint name");
        return error_hint(parser->error, "For example, ON CONFLICT (column_name).");
    }
    TRY(parse_assignments(parser, &conflict->assignments));
    return parse_optional_clause(parser, "where", &conflict->where);
}

static Status parse_insert(Parser *parser, SyntaxWrite *write) {
    TRY(expect(parser, "into"));
    TRY(parse_qualified_name(parser, &write->table));
    if (skip(parser, "as")) TRY(parse_name(parser, &write->alias));
    if (!parser->token->opens_query && skip(parser, "("))
        TRY(parse_target_columns(parser, &write->columns));
    write->override = skip(parser, "overriding system value") ? SYNTAX_OVERRIDE_SYSTEM
                      : skip(parser, "overriding user value") ? SYNTAX_OVERRIDE_USER
                                                              : SYNTAX_OVERRIDE_NOTHING;
    if (write->columns.count > 0 || !skip(parser, "default values"))
        TRY(parse_query(parser, &write->source));
    return looking_at(parser, "on") ? parse_conflict(parser, &write->conflict) : STATUS_OK;
}

static Status parse_update_or_delete(Parser *parser, bool is_update, SyntaxWrite *write) {
    if (!is_update) TRY(expect(parser, "from"));
    TRY(parse_relation(parser, &write->table, &write->is_only));
    if (skip(parser, "as") || (token_is_name(parser->token) && !looking_at(parser, "set")))
        TRY(parse_name(parser, &write->alias));
    if (is_update) TRY(parse_assignments(parser, &write->assignments));
    if (skip(parser, is_update ? "from" : "using")) TRY(parse_from_list(parser, &write->from));
    TRY(parser_refuse(parser, "where current of"));
    return parse_optional_clause(parser, "where", &write->where);
}

static Status parse_returning(Parser *parser, SyntaxWrite *write) {
    if (skip(parser, "with (")) {
        do {
            bool is_old = skip(parser, "old as");
            if (!is_old) TRY(expect(parser, "new as"));
            const char **alias = is_old ? &write->old_alias : &write->new_alias;
            if (*alias)
                return malformed(parser, here(parser),
                                 "OLD and NEW cannot be specified multiple times");
            TRY(parse_name(parser, alias));
        } while (skip(parser, ","));
        TRY(expect(parser, ")"));
    }
    return parse_targets(parser, &write->returning);
}

Status parse_write(Parser *parser, SyntaxQuery *query) {
    TRY(parser_refuse(parser, "merge"));
    query->kind = looking_at(parser, "insert")   ? SYNTAX_QUERY_INSERT
                  : looking_at(parser, "update") ? SYNTAX_QUERY_UPDATE
                                                 : SYNTAX_QUERY_DELETE;
    parser->token++;
    if (query->kind == SYNTAX_QUERY_INSERT)
        TRY(parse_insert(parser, &query->write));
    else
        TRY(parse_update_or_delete(parser, query->kind == SYNTAX_QUERY_UPDATE, &query->write));
    return skip(parser, "returning") ? parse_returning(parser, &query->write) : STATUS_OK;
}
