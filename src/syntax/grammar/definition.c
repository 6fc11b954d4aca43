// CREATE, ALTER, DROP and TRUNCATE.
#include "syntax/grammar/grammar.h"

// Each starts after the statement's first word, which an error then quotes.
static Status refuse_object(Parser *parser, const Token *verb) {
    if (!token_is_one_of(parser->token,
                         "access aggregate cast collation constraint conversion database default "
                         "domain event extension foreign function group language large operator "
                         "owned policy procedural procedure publication recursive role routine "
                         "rule server statistics subscription system tablespace text transform "
                         "trigger trusted type user"))
        return syntax_error(parser);
    return parser_refuse_from(parser, verb);
}

static Status parse_object_kind(Parser *parser, SyntaxObjectKind *kind) {
    static const char *const phrases[] = {
        [SYNTAX_OBJECT_TABLE] = "table",
        [SYNTAX_OBJECT_VIEW] = "view",
        [SYNTAX_OBJECT_MATERIALIZED_VIEW] = "materialized view",
        [SYNTAX_OBJECT_INDEX] = "index",
        [SYNTAX_OBJECT_SEQUENCE] = "sequence",
        [SYNTAX_OBJECT_SCHEMA] = "schema",
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        *kind = (SyntaxObjectKind)i;
        if (skip(parser, phrases[i])) return STATUS_OK;
    }
    return refuse_object(parser, parser->token - 1);
}

static Status parse_create_view(Parser *parser, SyntaxCreateView *view) {
    if (view->is_materialized) {
        view->is_concurrent = skip(parser, "concurrently");
        view->if_not_exists = skip(parser, "if not exists");
    }
    TRY(parse_qualified_name(parser, &view->name));
    TRY(parse_optional_name_list(parser, &view->column_names));
    TRY(parse_optional_with_options(parser, &view->options));
    if (view->is_materialized) TRY(parse_optional_distribution(parser, &view->distribution));
    TRY(expect(parser, "as"));
    const Token *first = parser->token;
    TRY(parse_query(parser, &view->query));
    TRY(parser_copy_source(parser, first, &view->query_sql));
    if (!view->is_materialized)
        return looking_at(parser, "with") &&
                       token_is_one_of(parser->token + 1, "check local cascaded")
                   ? unsupported(parser, "WITH CHECK OPTION")
                   : STATUS_OK;
    view->has_no_data = skip_with_no_data(parser);
    return parse_optional_distribution(parser, &view->distribution);
}

static Status parse_create_index(Parser *parser, SyntaxCreateIndex *index) {
    index->is_unique = skip(parser, "unique");
    TRY(expect(parser, "index"));
    index->is_concurrent = skip(parser, "concurrently");
    index->if_not_exists = skip(parser, "if not exists");
    if (index->if_not_exists || !looking_at(parser, "on")) TRY(parse_name(parser, &index->name));
    TRY(parser_refuse(parser, "on only"));
    TRY(expect(parser, "on"));
    TRY(parse_qualified_name(parser, &index->table));
    if (skip(parser, "using")) TRY(parse_name(parser, &index->method));
    TRY(parse_keys(parser, &index->keys));
    if (skip(parser, "include")) TRY(parse_name_list(parser, &index->included));
    TRY(parse_nulls_distinct(parser, &index->are_nulls_equal));
    TRY(parse_optional_with_options(parser, &index->options));
    TRY(parser_refuse(parser, "tablespace"));
    if (!skip(parser, "where")) return STATUS_OK;
    return parse_expression_with_sql(parser, &index->predicate, &index->predicate_sql);
}

static Status parse_create_schema(Parser *parser, SyntaxCreate *schema) {
    schema->if_not_exists = skip(parser, "if not exists");
    schema->name.position = here(parser);
    TRY(parser_refuse(parser, "authorization"));
    TRY(parse_name(parser, &schema->name.name));
    TRY(parser_refuse(parser, "authorization"));
    return looking_at(parser, "create") ? unsupported(parser, "CREATE inside CREATE SCHEMA")
                                        : STATUS_OK;
}

Status parse_create(Parser *parser, SyntaxStatement *statement) {
    const Token *verb = parser->token - 1;
    if (token_is_one_of(parser->token, "index unique")) {
        statement->kind = SYNTAX_STATEMENT_CREATE_INDEX;
        return parse_create_index(parser, &statement->create_index);
    }
    if (skip(parser, "schema")) {
        statement->kind = SYNTAX_STATEMENT_CREATE_SCHEMA;
        return parse_create_schema(parser, &statement->create);
    }
    bool or_replace = skip(parser, "or replace");
    // UNLOGGED only permits losing data, so a logged table honors it.
    bool is_temporary = !skip(parser, "unlogged") && skip_temporary(parser);
    bool is_materialized = !is_temporary && skip(parser, "materialized view");
    if (is_materialized || skip(parser, "view")) {
        statement->kind = SYNTAX_STATEMENT_CREATE_VIEW;
        statement->create_view = (SyntaxCreateView){.is_materialized = is_materialized,
                                                    .is_temporary = is_temporary,
                                                    .or_replace = or_replace};
        return parse_create_view(parser, &statement->create_view);
    }
    if (!or_replace && skip(parser, "table")) {
        statement->kind = SYNTAX_STATEMENT_CREATE_TABLE;
        statement->create_table.is_temporary = is_temporary;
        return parse_create_table(parser, &statement->create_table);
    }
    if (or_replace || !skip(parser, "sequence")) return refuse_object(parser, verb);
    statement->kind = SYNTAX_STATEMENT_CREATE_SEQUENCE;
    statement->create.is_temporary = is_temporary;
    statement->create.if_not_exists = skip(parser, "if not exists");
    TRY(parse_qualified_name(parser, &statement->create.name));
    return parse_sequence_options(parser, &statement->create.options);
}

static bool skip_cascade(Parser *parser) {
    return !skip(parser, "restrict") && skip(parser, "cascade");
}

static Status parse_names(Parser *parser, SyntaxNameList *names) {
    do {
        SyntaxName name;
        TRY(parser_refuse(parser, "only"));
        TRY(parse_qualified_name(parser, &name));
        TRY(LIST_APPEND(parser->arena, names, name));
    } while (skip(parser, ","));
    return STATUS_OK;
}

Status parse_drop(Parser *parser, SyntaxStatement *statement) {
    SyntaxDrop *drop = &statement->drop;
    TRY(parse_object_kind(parser, &drop->object));
    if (drop->object == SYNTAX_OBJECT_INDEX) skip(parser, "concurrently");
    drop->if_exists = skip(parser, "if exists");
    TRY(parse_names(parser, &drop->names));
    drop->cascades = skip_cascade(parser);
    return STATUS_OK;
}

Status parse_truncate(Parser *parser, SyntaxStatement *statement) {
    SyntaxDrop *drop = &statement->drop;
    skip(parser, "table");
    TRY(parse_names(parser, &drop->names));
    drop->restarts_identity =
        !skip(parser, "continue identity") && skip(parser, "restart identity");
    drop->cascades = skip_cascade(parser);
    return STATUS_OK;
}

// Every mode means the same, since there is one lock: the writer's turn.
Status parse_lock(Parser *parser, SyntaxStatement *statement) {
    skip(parser, "table");
    TRY(parse_names(parser, &statement->drop.names));
    if (skip(parser, "in")) {
        if (!skip_one_of(parser, "access row share exclusive")) return syntax_error(parser);
        while (skip_one_of(parser, "row share update exclusive")) continue;
        TRY(expect(parser, "mode"));
    }
    return parser_refuse(parser, "nowait");
}

// table.column, or schema.table.column.
static Status parse_commented_column(Parser *parser, SyntaxName *table, const char **column) {
    table->position = here(parser);
    TRY(parse_name(parser, &table->name));
    TRY(expect(parser, "."));
    TRY(parse_label(parser, column));
    if (!skip(parser, ".")) return STATUS_OK;
    table->schema = table->name;
    table->name = *column;
    return parse_label(parser, column);
}

Status parse_comment(Parser *parser, SyntaxStatement *statement) {
    SyntaxAlter *alter = &statement->alter;
    SyntaxAlteration action = {SYNTAX_ALTER_SET_COMMENT, .position = here(parser)};
    TRY(expect(parser, "on"));
    if (skip(parser, "column")) {
        TRY(parse_commented_column(parser, &alter->name, &action.name));
    } else {
        if (token_is_one_of(parser->token, "index schema constraint"))
            return unsupported(parser, "a comment on this kind of object");
        TRY(parse_object_kind(parser, &alter->object));
        TRY(parse_qualified_name(parser, &alter->name));
    }
    TRY(expect(parser, "is"));
    if (!skip(parser, "null")) TRY(parse_string(parser, &action.new_name));
    return LIST_APPEND(parser->arena, &alter->actions, action);
}

static Status parse_addition(Parser *parser, SyntaxAlteration *action) {
    if (looking_at_table_constraint(parser)) {
        action->kind = SYNTAX_ALTER_ADD_CONSTRAINT;
        return parse_table_constraint(parser, &action->constraints);
    }
    action->kind = SYNTAX_ALTER_ADD_COLUMN;
    skip(parser, "column");
    action->if_not_exists = skip(parser, "if not exists");
    return parse_column(parser, true, &action->column, &action->constraints);
}

static Status parse_removal(Parser *parser, SyntaxAlteration *action) {
    bool is_constraint = !skip(parser, "column") && skip(parser, "constraint");
    action->kind = is_constraint ? SYNTAX_ALTER_DROP_CONSTRAINT : SYNTAX_ALTER_DROP_COLUMN;
    action->if_exists = skip(parser, "if exists");
    TRY(parse_name(parser, &action->name));
    action->cascades = skip_cascade(parser);
    return STATUS_OK;
}

static Status parse_renaming(Parser *parser, SyntaxAlteration *action) {
    action->kind = SYNTAX_ALTER_RENAME;
    if (!looking_at(parser, "to")) {
        bool is_constraint = !skip(parser, "column") && skip(parser, "constraint");
        action->kind = is_constraint ? SYNTAX_ALTER_RENAME_CONSTRAINT : SYNTAX_ALTER_RENAME_COLUMN;
        TRY(parse_name(parser, &action->name));
    }
    TRY(expect(parser, "to"));
    return parse_name(parser, &action->new_name);
}

static Status parse_column_change(Parser *parser, SyntaxAlteration *action) {
    if (looking_at(parser, "constraint")) return unsupported(parser, "ALTER CONSTRAINT");
    skip(parser, "column");
    TRY(parse_name(parser, &action->name));
    if (skip(parser, "set not null")) {
        action->kind = SYNTAX_ALTER_SET_NOT_NULL;
    } else if (skip(parser, "drop not null")) {
        action->kind = SYNTAX_ALTER_DROP_NOT_NULL;
    } else if (skip(parser, "drop default")) {
        action->kind = SYNTAX_ALTER_SET_DEFAULT;
    } else if (skip(parser, "set default")) {
        action->kind = SYNTAX_ALTER_SET_DEFAULT;
        return parse_expression_with_sql(parser, &action->value, &action->value_sql);
    } else if (skip(parser, "type") || skip(parser, "set data type")) {
        action->kind = SYNTAX_ALTER_SET_TYPE;
        TRY(parse_type(parser, &action->column.type));
        if (skip(parser, "collate")) TRY(parse_collation(parser, &action->column.collation));
        if (skip(parser, "using"))
            return parse_expression_with_sql(parser, &action->value, &action->value_sql);
    } else if (token_is_one_of(parser->token, "set reset drop add restart options")) {
        return unsupported(parser, "this form of ALTER COLUMN");
    } else {
        return syntax_error(parser);
    }
    return STATUS_OK;
}

static Status parse_alteration(Parser *parser, SyntaxObjectKind object, SyntaxAlteration *action) {
    const Token *first = parser->token;
    if (skip(parser, "add")) return parse_addition(parser, action);
    if (skip(parser, "drop")) return parse_removal(parser, action);
    if (skip(parser, "rename")) return parse_renaming(parser, action);
    if (skip(parser, "alter")) return parse_column_change(parser, action);
    if (skip(parser, "set schema")) {
        action->kind = SYNTAX_ALTER_SET_SCHEMA;
        return parse_name(parser, &action->new_name);
    }
    if (looking_at(parser, "set distributed")) {
        action->kind = SYNTAX_ALTER_SET_DISTRIBUTION;
        parser->token++;
        return parse_optional_distribution(parser, &action->distribution);
    }
    if (looking_at(parser, "set (") || looking_at(parser, "reset (")) {
        action->kind = token_is(parser->token++, "set") ? SYNTAX_ALTER_SET_OPTIONS
                                                        : SYNTAX_ALTER_RESET_OPTIONS;
        return parse_options(parser, &action->options);
    }
    if (skip(parser, "attach partition")) {
        action->kind = SYNTAX_ALTER_ATTACH_PARTITION;
        TRY(parse_qualified_name(parser, &action->partition));
        return parse_partition_bound(parser, &action->bound);
    }
    if (skip(parser, "detach partition")) {
        action->kind = SYNTAX_ALTER_DETACH_PARTITION;
        TRY(parse_qualified_name(parser, &action->partition));
        skip(parser, "concurrently");
        return STATUS_OK;
    }
    if (object == SYNTAX_OBJECT_SEQUENCE && first->kind == TOKEN_WORD &&
        !token_is_one_of(first, "set owner")) {
        action->kind = SYNTAX_ALTER_SET_OPTIONS;
        return parse_sequence_options(parser, &action->options);
    }
    if (!skip_one_of(parser, "set owner validate enable disable force no cluster inherit of not "
                             "replica depends"))
        return syntax_error(parser);
    return parser_refuse_from(parser, first);
}

Status parse_alter(Parser *parser, SyntaxStatement *statement) {
    SyntaxAlter *alter = &statement->alter;
    TRY(parse_object_kind(parser, &alter->object));
    alter->if_exists = skip(parser, "if exists");
    bool is_only; // A partition always has its parent's definition.
    TRY(parse_relation(parser, &alter->name, &is_only));
    do {
        SyntaxAlteration action = {.position = here(parser)};
        TRY(parse_alteration(parser, alter->object, &action));
        TRY(LIST_APPEND(parser->arena, &alter->actions, action));
    } while (skip(parser, ","));
    return STATUS_OK;
}
