// SELECT, VALUES, set operations, WITH, and the clauses that end a query.
#include <xxhash.h>

#include "syntax/grammar/grammar.h"

static Status parse_whole_query(Parser *parser, bool may_write, SyntaxQuery **result);

static Status new_query(Parser *parser, SyntaxQueryKind kind, SyntaxQuery **query) {
    TRY(ARENA_NEW(parser->arena, *query, 1));
    (*query)->kind = kind;
    (*query)->position = here(parser);
    return STATUS_OK;
}

// Freshet's own clauses start with words that PostgreSQL leaves free. They are taken for a clause
// only where an alias of that name could not be followed by what follows.
bool looking_at_added_clause(const Parser *parser) {
    const Token *next = next_token(parser);
    if (looking_at(parser, "distributed")) return token_is_one_of(next, "by replicated randomly");
    if (looking_at(parser, "qualify"))
        return next->kind != TOKEN_END &&
               !token_is_one_of(next, ", ) from where group order limit on join union");
    return looking_at(parser, "match_recognize (");
}

static bool looking_at_bare_label(const Parser *parser) {
    if (!token_is_label(parser->token) || looking_at_added_clause(parser)) return false;
    return !token_is_one_of(parser->token,
                            "from array as char character create day except fetch filter for grant "
                            "group having hour intersect into limit minute month offset on order "
                            "over precision returning second select to union varying where window "
                            "with within without year");
}

Status parse_targets(Parser *parser, SyntaxTargetList *targets) {
    do {
        SyntaxTarget target = {.position = here(parser)};
        if (skip(parser, "*")) {
            TRY(ALLOCATED(target.value = syntax_new(parser, SYNTAX_STAR, target.position)));
        } else {
            TRY(parse_expression(parser, &target.value));
            if (skip(parser, "as") || looking_at_bare_label(parser)) {
                target.is_alias_quoted = parser->token->kind == TOKEN_QUOTED_NAME;
                TRY(parse_label(parser, &target.alias));
            }
        }
        TRY(LIST_APPEND(parser->arena, targets, target));
    } while (skip(parser, ","));
    return STATUS_OK;
}

static Status parse_grouping_list(Parser *parser, SyntaxList *list);

static Status parse_grouping(Parser *parser, const Syntax **result) {
    Position position = here(parser);
    if (skip(parser, "( )")) return ALLOCATED(*result = syntax_new(parser, SYNTAX_ROW, position));
    SyntaxKind kind = skip(parser, "rollup (")          ? SYNTAX_ROLLUP
                      : skip(parser, "cube (")          ? SYNTAX_CUBE
                      : skip(parser, "grouping sets (") ? SYNTAX_GROUPING_SETS
                                                        : SYNTAX_ROW;
    if (kind == SYNTAX_ROW) return parse_expression(parser, result);
    Syntax *node = syntax_new(parser, kind, position);
    TRY(ALLOCATED(*result = node));
    TRY(kind == SYNTAX_GROUPING_SETS ? parse_grouping_list(parser, &node->arguments)
                                     : parse_expression_list(parser, &node->arguments));
    return expect(parser, ")");
}

static Status parse_grouping_list(Parser *parser, SyntaxList *list) {
    TRY(context_check_stack(parser->arena->context));
    do {
        const Syntax *item;
        TRY(parse_grouping(parser, &item));
        TRY(LIST_APPEND(parser->arena, list, item));
    } while (skip(parser, ","));
    return STATUS_OK;
}

static Status parse_windows(Parser *parser, SyntaxWindowList *windows) {
    for (bool has_more = skip(parser, "window"); has_more; has_more = skip(parser, ",")) {
        TRY(LIST_APPEND(parser->arena, windows, {0}));
        SyntaxWindow *window = &windows->items[windows->count - 1];
        const char *name;
        TRY(parse_name(parser, &name));
        TRY(expect(parser, "as"));
        TRY(parse_window(parser, window));
        window->name = name;
    }
    return STATUS_OK;
}

static Status parse_into(Parser *parser) {
    SyntaxCreateTable *table = parser->into;
    if (!table || parser->select_depth > 1)
        return malformed(parser, here(parser), "SELECT ... INTO is not allowed here");
    parser->token++;
    table->is_temporary = skip_temporary(parser);
    skip(parser, "table");
    return parse_qualified_name(parser, &table->name);
}

static bool ends_select_list(const Parser *parser) {
    return parser->token->kind == TOKEN_END ||
           token_is_one_of(parser->token, ") from into where group having window order limit "
                                          "offset fetch for union intersect except");
}

static Status parse_select(Parser *parser, SyntaxSelect *select) {
    parser->select_depth++;
    select->is_distinct = !skip(parser, "all") && skip(parser, "distinct");
    if (select->is_distinct && skip(parser, "on"))
        TRY(parse_enclosed_list(parser, &select->distinct_on));
    if (select->is_distinct || !ends_select_list(parser))
        TRY(parse_targets(parser, &select->targets));
    if (looking_at(parser, "into")) TRY(parse_into(parser));
    if (skip(parser, "from")) TRY(parse_from_list(parser, &select->from));
    TRY(parse_optional_clause(parser, "where", &select->where));
    if (skip(parser, "group")) {
        TRY(expect(parser, "by"));
        select->is_group_distinct = !skip(parser, "all") && skip(parser, "distinct");
        TRY(parse_grouping_list(parser, &select->group_by));
    }
    TRY(parse_optional_clause(parser, "having", &select->having));
    TRY(parse_windows(parser, &select->windows));
    TRY(parse_optional_clause(parser, "qualify", &select->qualify));
    if (select->windows.count == 0) TRY(parse_windows(parser, &select->windows));
    parser->select_depth--;
    return STATUS_OK;
}

static Status parse_table_query(Parser *parser, SyntaxSelect *select) {
    SyntaxFrom *table;
    TRY(ARENA_NEW(parser->arena, table, 1));
    table->position = here(parser);
    SyntaxTarget all = {syntax_new(parser, SYNTAX_STAR, table->position),
                        .position = table->position};
    TRY(ALLOCATED(all.value));
    TRY(LIST_APPEND(parser->arena, &select->targets, all));
    TRY(LIST_APPEND(parser->arena, &select->from, table));
    return parse_relation(parser, &table->table, &table->is_only);
}

static Status parse_values(Parser *parser, SyntaxQuery *query) {
    query->kind = SYNTAX_QUERY_VALUES;
    do {
        SyntaxList row = {0};
        TRY(parse_enclosed_list(parser, &row));
        TRY(LIST_APPEND(parser->arena, &query->rows, row));
    } while (skip(parser, ","));
    return STATUS_OK;
}

static Status parse_simple_query(Parser *parser, SyntaxQuery **result) {
    if (skip(parser, "(")) {
        TRY(parse_whole_query(parser, false, result));
        return expect(parser, ")");
    }
    TRY(new_query(parser, SYNTAX_QUERY_SELECT, result));
    if (skip(parser, "select")) return parse_select(parser, &(*result)->select);
    if (skip(parser, "values")) return parse_values(parser, *result);
    if (skip(parser, "table")) return parse_table_query(parser, &(*result)->select);
    return syntax_error(parser);
}

// INTERSECT binds tighter than UNION and EXCEPT, so it is a level of its own.
static Status parse_set_level(Parser *parser, bool is_intersection, SyntaxQuery **result) {
    SyntaxQuery *run = NULL, *arm;
    TRY(is_intersection ? parse_simple_query(parser, result)
                        : parse_set_level(parser, true, result));
    while (token_is_one_of(parser->token, is_intersection ? "intersect" : "union except")) {
        SyntaxSetKind kind = is_intersection               ? SYNTAX_INTERSECT
                             : looking_at(parser, "union") ? SYNTAX_UNION
                                                           : SYNTAX_EXCEPT;
        bool is_all = token_is(parser->token + 1, "all");
        if (!run || run->set.kind != kind || run->set.is_all != is_all) {
            TRY(new_query(parser, SYNTAX_QUERY_SET, &run));
            run->set = (SyntaxSetOperation){kind, is_all};
            TRY(LIST_APPEND(parser->arena, &run->set.arms, *result));
            *result = run;
        }
        parser->token++;
        skip_one_of(parser, "all distinct");
        parser->into = NULL;
        TRY(is_intersection ? parse_simple_query(parser, &arm)
                            : parse_set_level(parser, true, &arm));
        TRY(LIST_APPEND(parser->arena, &run->set.arms, arm));
    }
    return STATUS_OK;
}

static Status parse_limit(Parser *parser, SyntaxQuery *query) {
    Position position = here(parser);
    if (skip(parser, "all"))
        return ALLOCATED(query->limit = syntax_new(parser, SYNTAX_NULL, position));
    TRY(parse_expression(parser, &query->limit));
    if (!looking_at(parser, ",")) return STATUS_OK;
    (void)malformed(parser, position, "LIMIT #,# syntax is not supported");
    return error_hint(parser->error, "Use separate LIMIT and OFFSET clauses.");
}

static Status parse_fetch_first(Parser *parser, SyntaxQuery *query) {
    if (!skip_one_of(parser, "first next")) return syntax_error(parser);
    if (token_is_one_of(parser->token, "row rows")) {
        Syntax *one = syntax_new(parser, SYNTAX_INTEGER, here(parser));
        TRY(ALLOCATED(query->limit = one));
        one->integer = 1;
    } else {
        TRY(parse_expression(parser, &query->limit));
    }
    if (!skip_one_of(parser, "row rows")) return syntax_error(parser);
    query->has_ties = skip(parser, "with ties");
    if (query->has_ties && query->order_by.count == 0)
        return malformed(parser, query->limit->position,
                         "WITH TIES cannot be specified without ORDER BY clause");
    return query->has_ties ? STATUS_OK : expect(parser, "only");
}

static Status parse_locking(Parser *parser, SyntaxQuery *query) {
    if (skip(parser, "read only")) return STATUS_OK;
    if (!skip_one_of(parser, "update share") && !skip(parser, "no key update") &&
        !skip(parser, "key share"))
        return syntax_error(parser);
    query->locks_rows = true;
    for (bool has_more = skip(parser, "of"); has_more; has_more = skip(parser, ",")) {
        SyntaxName table;
        TRY(parse_qualified_name(parser, &table));
    }
    TRY(parser_refuse(parser, "nowait"));
    return parser_refuse(parser, "skip locked");
}

static Status parse_query_ending(Parser *parser, SyntaxQuery *query) {
    if (looking_at(parser, "order") && query->order_by.count > 0)
        return malformed(parser, here(parser), "multiple ORDER BY clauses not allowed");
    TRY(parse_optional_order_by(parser, &query->order_by));
    for (;;) {
        Position position = here(parser);
        bool is_limit = skip(parser, "limit");
        if (is_limit || skip(parser, "fetch")) {
            if (query->limit)
                return malformed(parser, position, "multiple LIMIT clauses not allowed");
            TRY(is_limit ? parse_limit(parser, query) : parse_fetch_first(parser, query));
        } else if (skip(parser, "offset")) {
            if (query->offset)
                return malformed(parser, position, "multiple OFFSET clauses not allowed");
            TRY(parse_expression(parser, &query->offset));
            skip_one_of(parser, "row rows");
        } else if (skip(parser, "for")) {
            TRY(parse_locking(parser, query));
        } else {
            return STATUS_OK;
        }
    }
}

static Status parse_cte(Parser *parser, SyntaxCte *cte) {
    *cte = (SyntaxCte){.position = here(parser)};
    TRY(parse_name(parser, &cte->name));
    TRY(parse_optional_name_list(parser, &cte->columns));
    TRY(expect(parser, "as"));
    cte->materialization = skip(parser, "materialized")       ? SYNTAX_CTE_MATERIALIZED
                           : skip(parser, "not materialized") ? SYNTAX_CTE_NOT_MATERIALIZED
                                                              : SYNTAX_CTE_DEFAULT;
    TRY(expect(parser, "("));
    parser->select_depth++;
    TRY(parse_query_or_write(parser, &cte->query));
    parser->select_depth--;
    TRY(expect(parser, ")"));
    TRY(parser_refuse(parser, "search"));
    return parser_refuse(parser, "cycle");
}

static Status parse_query_body(Parser *parser, bool may_write, SyntaxQuery **result) {
    if (may_write && token_is_one_of(parser->token, "insert update delete merge")) {
        parser->into = NULL;
        TRY(new_query(parser, SYNTAX_QUERY_INSERT, result));
        return parse_write(parser, *result);
    }
    TRY(parse_set_level(parser, false, result));
    return parse_query_ending(parser, *result);
}

static Status parse_whole_query(Parser *parser, bool may_write, SyntaxQuery **result) {
    TRY(context_check_stack(parser->arena->context));
    Position position = here(parser);
    if (!skip(parser, "with")) return parse_query_body(parser, may_write, result);
    bool is_recursive = !looking_at(parser, "recursive as") && skip(parser, "recursive");
    __typeof__((*result)->ctes) ctes = {0};
    do {
        SyntaxCte cte;
        TRY(parse_cte(parser, &cte));
        TRY(LIST_APPEND(parser->arena, &ctes, cte));
    } while (skip(parser, ","));
    TRY(parse_query_body(parser, may_write, result));
    if ((*result)->ctes.count > 0)
        return malformed(parser, position, "multiple WITH clauses not allowed");
    (*result)->ctes = ctes;
    (*result)->is_recursive = is_recursive;
    return STATUS_OK;
}

Status parse_query(Parser *parser, const SyntaxQuery **result) {
    return parse_whole_query(parser, false, (SyntaxQuery **)result);
}

Status parse_query_or_write(Parser *parser, const SyntaxQuery **result) {
    return parse_whole_query(parser, true, (SyntaxQuery **)result);
}

static uint64_t hash_tokens(const Parser *parser, const Token *first) {
    uint64_t hash = parser->has_question_marks ? first->start : 0; // Each is another parameter.
    for (const Token *token = first; token < parser->token; token++)
        hash = XXH3_64bits_withSeed(token->text, token->size, hash + token->kind);
    return hash;
}

Status parse_subquery(Parser *parser, const SyntaxQuery **result) {
    TRY(expect(parser, "("));
    parser->select_depth++;
    const Token *first = parser->token;
    SyntaxQuery *query;
    TRY(parse_whole_query(parser, false, &query));
    query->fingerprint = hash_tokens(parser, first);
    *result = query;
    parser->select_depth--;
    return expect(parser, ")");
}
