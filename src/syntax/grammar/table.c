// CREATE TABLE, with its partitioning and distribution.
#include "syntax/grammar/grammar.h"

bool skip_temporary(Parser *parser) {
    if (token_is_one_of(next_token(parser), "temp temporary")) skip_one_of(parser, "global local");
    return skip_one_of(parser, "temp temporary");
}

bool skip_with_no_data(Parser *parser) {
    return !skip(parser, "with data") && skip(parser, "with no data");
}

static Status parse_key(Parser *parser, SyntaxKey *key) {
    const Token *first = parser->token;
    if (!token_is_label(first) && !token_is(first, "(")) return syntax_error(parser);
    TRY(parse_primary(parser, &key->value));
    TRY(parser_copy_source(parser, first, &key->sql));
    if (skip(parser, "collate")) {
        const char *collation;
        TRY(parse_collation(parser, &collation));
        if (!name_equal(collation, "C") && !name_equal(collation, "POSIX") &&
            !name_equal(collation, "default"))
            return unsupported(parser, "a collation other than \"C\"");
    }
    // These are the types' default classes, or under the C collation order as those do.
    skip_one_of(parser, "bool_ops int2_ops int4_ops int8_ops float4_ops float8_ops numeric_ops "
                        "text_ops varchar_ops bpchar_ops date_ops time_ops timestamp_ops "
                        "timestamptz_ops interval_ops uuid_ops bytea_ops array_ops "
                        "text_pattern_ops varchar_pattern_ops bpchar_pattern_ops");
    if (token_is_name(parser->token) && !looking_at(parser, "nulls"))
        return unsupported(parser, "an operator class");
    return parse_ordering(parser, &key->is_descending, &key->nulls);
}

Status parse_keys(Parser *parser, SyntaxKeyList *keys) {
    TRY(expect(parser, "("));
    do {
        SyntaxKey key;
        TRY(parse_key(parser, &key));
        TRY(LIST_APPEND(parser->arena, keys, key));
    } while (skip(parser, ","));
    return expect(parser, ")");
}

static Status parse_hash_bound(Parser *parser, SyntaxPartitionBound *bound) {
    bool is_modulus_first = skip(parser, "modulus");
    if (!is_modulus_first) TRY(expect(parser, "remainder"));
    TRY(parse_integer(parser, 0, INT32_MAX,
                      is_modulus_first ? &bound->modulus : &bound->remainder));
    TRY(expect(parser, is_modulus_first ? ", remainder" : ", modulus"));
    TRY(parse_integer(parser, 0, INT32_MAX,
                      is_modulus_first ? &bound->remainder : &bound->modulus));
    return expect(parser, ")");
}

Status parse_partition_bound(Parser *parser, SyntaxPartitionBound *bound) {
    const Token *first = parser->token;
    bound->position = here(parser);
    if (skip(parser, "default")) {
        bound->kind = SYNTAX_PARTITION_DEFAULT;
    } else if (skip(parser, "for values in")) {
        bound->kind = SYNTAX_PARTITION_LIST;
        TRY(parse_enclosed_list(parser, &bound->values));
    } else if (skip(parser, "for values with (")) {
        bound->kind = SYNTAX_PARTITION_HASH;
        TRY(parse_hash_bound(parser, bound));
    } else {
        bound->kind = SYNTAX_PARTITION_RANGE;
        TRY(expect(parser, "for values from"));
        TRY(parse_enclosed_list(parser, &bound->from));
        TRY(expect(parser, "to"));
        TRY(parse_enclosed_list(parser, &bound->to));
    }
    return parser_copy_source(parser, first, &bound->sql);
}

static Status parse_partitioning(Parser *parser, SyntaxCreateTable *table) {
    table->partition_method = skip(parser, "range")  ? SYNTAX_PARTITION_RANGE
                              : skip(parser, "list") ? SYNTAX_PARTITION_LIST
                              : skip(parser, "hash") ? SYNTAX_PARTITION_HASH
                                                     : SYNTAX_PARTITION_NONE;
    if (table->partition_method != SYNTAX_PARTITION_NONE)
        return parse_keys(parser, &table->partition_keys);
    if (!token_is_name(parser->token)) return syntax_error(parser);
    return error_at(parser->error, here(parser), SQLSTATE_INVALID_PARAMETER_VALUE,
                    "unrecognized partitioning strategy \"%s\"", parser->token->text);
}

Status parse_optional_distribution(Parser *parser, SyntaxDistribution *distribution) {
    if (distribution->kind != SYNTAX_DISTRIBUTED_DEFAULT || !skip(parser, "distributed"))
        return STATUS_OK;
    distribution->kind = skip(parser, "replicated") ? SYNTAX_DISTRIBUTED_REPLICATED
                         : skip(parser, "randomly") ? SYNTAX_DISTRIBUTED_RANDOMLY
                                                    : SYNTAX_DISTRIBUTED_BY;
    if (distribution->kind != SYNTAX_DISTRIBUTED_BY) return STATUS_OK;
    TRY(expect(parser, "by"));
    return parse_name_list(parser, &distribution->columns);
}

static Status parse_like(Parser *parser, SyntaxCreateTable *table) {
    SyntaxLike like = {.column_index = table->columns.count};
    TRY(parse_qualified_name(parser, &like.table));
    while (token_is_one_of(parser->token, "including excluding")) {
        bool includes = token_is(parser->token++, "including");
        if (token_is_one_of(parser->token, "all defaults")) like.includes_defaults = includes;
        if (token_is_one_of(parser->token, "all constraints")) like.includes_constraints = includes;
        if (token_is_one_of(parser->token, "all indexes")) like.includes_indexes = includes;
        if (token_is_one_of(parser->token, "all identity")) like.includes_identity = includes;
        if (token_is_one_of(parser->token, "all generated")) like.includes_generated = includes;
        if (!skip_one_of(parser, "all defaults constraints indexes identity generated comments "
                                 "compression statistics storage"))
            return syntax_error(parser);
    }
    return LIST_APPEND(parser->arena, &table->likes, like);
}

static Status parse_elements(Parser *parser, SyntaxCreateTable *table) {
    if (skip(parser, "( )")) return STATUS_OK;
    TRY(expect(parser, "("));
    do {
        if (skip(parser, "like")) {
            TRY(parse_like(parser, table));
        } else if (looking_at_table_constraint(parser)) {
            TRY(parse_table_constraint(parser, &table->constraints));
        } else {
            SyntaxColumn column;
            TRY(parse_column(parser, !table->parent.name, &column, &table->constraints));
            TRY(LIST_APPEND(parser->arena, &table->columns, column));
        }
    } while (skip(parser, ","));
    return expect(parser, ")");
}

static Status parse_table_clauses(Parser *parser, SyntaxCreateTable *table) {
    TRY(parser_refuse(parser, "inherits"));
    TRY(parse_optional_distribution(parser, &table->distribution));
    if (skip(parser, "partition by")) TRY(parse_partitioning(parser, table));
    TRY(parser_refuse(parser, "using"));
    if (!skip(parser, "without oids")) TRY(parse_optional_with_options(parser, &table->options));
    if (!skip(parser, "on commit preserve rows")) TRY(parser_refuse(parser, "on commit"));
    TRY(parser_refuse(parser, "tablespace"));
    TRY(parse_optional_distribution(parser, &table->distribution));
    if (table->partition_method == SYNTAX_PARTITION_NONE && skip(parser, "partition by"))
        TRY(parse_partitioning(parser, table));
    return STATUS_OK;
}

static bool looking_at_elements(const Parser *parser) {
    if (!looking_at(parser, "(")) return false;
    const Token *first = parser->token + 1;
    return !token_is_name(first) || !token_is_one_of(first + 1, ", )");
}

Status parse_create_table(Parser *parser, SyntaxCreateTable *table) {
    table->if_not_exists = skip(parser, "if not exists");
    TRY(parse_qualified_name(parser, &table->name));
    TRY(parser_refuse(parser, "of"));
    if (skip(parser, "partition of")) {
        TRY(parse_qualified_name(parser, &table->parent));
        if (looking_at(parser, "(")) TRY(parse_elements(parser, table));
        TRY(parse_partition_bound(parser, &table->bound));
        return parse_table_clauses(parser, table);
    }
    if (looking_at_elements(parser)) {
        TRY(parse_elements(parser, table));
        return parse_table_clauses(parser, table);
    }
    TRY(parse_optional_name_list(parser, &table->column_names));
    TRY(parse_table_clauses(parser, table));
    TRY(parser_refuse(parser, "as execute"));
    TRY(expect(parser, "as"));
    TRY(parse_query(parser, &table->query));
    table->has_no_data = skip_with_no_data(parser);
    return parse_optional_distribution(parser, &table->distribution);
}
