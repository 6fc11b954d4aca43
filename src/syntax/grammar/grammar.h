// syntax/grammar/grammar.h: the rules of a recursive-descent parser that its files share.
// A rule starts at the current token, and leaves the cursor after what it took. An optional rule
// leaves its output alone when its clause is absent.
#pragma once

#include "syntax/grammar/cursor.h"

// From loosest to tightest, as in PostgreSQL.
typedef enum {
    PRECEDENCE_NONE,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_IS,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_MEMBERSHIP, // BETWEEN, IN, LIKE, ILIKE and SIMILAR.
    PRECEDENCE_OTHER,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_POWER,
    PRECEDENCE_TIME_ZONE,
    PRECEDENCE_COLLATE,
    PRECEDENCE_SIGN,
} Precedence;

// node.c. Each returns NULL only on failure, and copies `arguments`.
Syntax *syntax_new(Parser *parser, SyntaxKind kind, Position position);
Syntax *syntax_new_with(Parser *parser, SyntaxKind kind, Position position,
                        const Syntax *const *arguments, uint32_t count);
Syntax *syntax_new_call(Parser *parser, const char *name, Position position,
                        const Syntax *const *arguments, uint32_t count);
Syntax *syntax_new_string(Parser *parser, const char *text, Position position);
Syntax *syntax_new_cast(Parser *parser, const Syntax *value, SyntaxType type, Position position);
Status syntax_negate_number(Parser *parser, const Syntax *number, Position position,
                            const Syntax **result);
Status parse_number(Parser *parser, const Syntax **result);

// operator.c
// Takes the operators that bind tighter than `floor`.
Status parse_above(Parser *parser, Precedence floor, const Syntax **result);
static inline Status parse_expression(Parser *parser, const Syntax **result) {
    return parse_above(parser, PRECEDENCE_NONE, result);
}
static inline Status parse_optional_clause(Parser *parser, const char *phrase,
                                           const Syntax **result) {
    return skip(parser, phrase) ? parse_expression(parser, result) : STATUS_OK;
}
Status parse_expression_onto(Parser *parser, SyntaxList *list);
Status parse_expression_list(Parser *parser, SyntaxList *list);
Status parse_enclosed_list(Parser *parser, SyntaxList *list); // In parentheses.
Status parse_collation(Parser *parser, const char **name);

// primary.c and call.c
Status parse_primary(Parser *parser, const Syntax **result);
Status parse_call(Parser *parser, SyntaxName name, const Syntax **result); // At its parenthesis.
Status parse_optional_special_call(Parser *parser, const Syntax **result);

// type.c
Status parse_type(Parser *parser, SyntaxType *type);
bool looking_at_typed_literal(const Parser *parser);
Status parse_typed_literal(Parser *parser, const Syntax **result);

// window.c and pattern.c
Status parse_ordering(Parser *parser, bool *is_descending, SyntaxNulls *nulls);
Status parse_optional_order_by(Parser *parser, SyntaxOrderList *order);
Status parse_window(Parser *parser, SyntaxWindow *window);
Status parse_over(Parser *parser, const SyntaxWindow **result);
Status parse_measures(Parser *parser, SyntaxMatch *match);
bool looking_at_match_rules(const Parser *parser);
Status parse_match_rules(Parser *parser, SyntaxMatch *match); // From AFTER MATCH to DEFINE.
Status parse_match_recognize(Parser *parser, const SyntaxMatch **result);

// query.c, from.c and write.c
Status parse_query(Parser *parser, const SyntaxQuery **result);
Status parse_query_or_write(Parser *parser, const SyntaxQuery **result);
Status parse_subquery(Parser *parser, const SyntaxQuery **result); // In parentheses.
Status parse_targets(Parser *parser, SyntaxTargetList *targets);
bool looking_at_added_clause(const Parser *parser);
Status parse_from_list(Parser *parser, SyntaxFromList *list);
Status parse_relation(Parser *parser, SyntaxName *name, bool *is_only);
Status parse_write(Parser *parser, SyntaxQuery *query);

// option.c
Status parse_option_value(Parser *parser, const char **value);
Status parse_optional_with_options(Parser *parser, SyntaxOptionList *options); // WITH (a = 1).
Status parse_options(Parser *parser, SyntaxOptionList *options);               // (a 1, b = 2).
Status parse_sequence_options(Parser *parser, SyntaxOptionList *options);
Status parser_add_option(Parser *parser, SyntaxOptionList *options, const char *name,
                         const char *value);

// table.c and constraint.c
Status parse_column(Parser *parser, bool has_type, SyntaxColumn *column,
                    SyntaxConstraintList *constraints);
bool looking_at_table_constraint(const Parser *parser);
Status parse_table_constraint(Parser *parser, SyntaxConstraintList *constraints);
Status parse_expression_with_sql(Parser *parser, const Syntax **value, const char **sql);
Status parse_nulls_distinct(Parser *parser, bool *are_nulls_equal);
Status parse_keys(Parser *parser, SyntaxKeyList *keys);
Status parse_partition_bound(Parser *parser, SyntaxPartitionBound *bound);
Status parse_optional_distribution(Parser *parser, SyntaxDistribution *distribution);
bool skip_temporary(Parser *parser);
bool skip_with_no_data(Parser *parser);
Status parse_create_table(Parser *parser, SyntaxCreateTable *table);

// Statements. Each starts after its first word.
typedef Status StatementRule(Parser *parser, SyntaxStatement *statement);
StatementRule parse_create, parse_alter, parse_drop, parse_truncate, parse_comment, parse_lock,
    parse_copy;
StatementRule parse_begin, parse_commit, parse_rollback, parse_set, parse_setting_reference;
Status parse_inner_statement(Parser *parser, const SyntaxStatement **result);
Status parse_whole_statement(Parser *parser, const SyntaxStatement **result);
