// The words that cannot stand everywhere as a name. All other keywords are known by their place.
#include "syntax/lexer.h"

// Padded with zeros, so that keywords compare as numbers. Each table is sorted.
typedef char Keyword[24];

static const Keyword reserved_words[] = {
    "all",          "analyse",
    "analyze",      "and",
    "any",          "array",
    "as",           "asc",
    "asymmetric",   "both",
    "case",         "cast",
    "check",        "collate",
    "column",       "constraint",
    "create",       "current_catalog",
    "current_date", "current_role",
    "current_time", "current_timestamp",
    "current_user", "default",
    "deferrable",   "desc",
    "distinct",     "do",
    "else",         "end",
    "except",       "false",
    "fetch",        "for",
    "foreign",      "from",
    "grant",        "group",
    "having",       "in",
    "initially",    "intersect",
    "into",         "lateral",
    "leading",      "limit",
    "localtime",    "localtimestamp",
    "not",          "null",
    "offset",       "on",
    "only",         "or",
    "order",        "placing",
    "primary",      "references",
    "returning",    "select",
    "session_user", "some",
    "symmetric",    "system_user",
    "table",        "then",
    "to",           "trailing",
    "true",         "union",
    "unique",       "user",
    "using",        "variadic",
    "when",         "where",
    "window",       "with",
};

static const Keyword function_names[] = {
    "authorization", "binary", "collation", "concurrently", "cross",   "current_schema",
    "freeze",        "full",   "ilike",     "inner",        "is",      "isnull",
    "join",          "left",   "like",      "natural",      "notnull", "outer",
    "overlaps",      "right",  "similar",   "tablesample",  "verbose",
};

static const Keyword column_names[] = {
    "between",   "bigint",    "bit",     "boolean",  "char",     "character", "coalesce",
    "dec",       "decimal",   "exists",  "extract",  "float",    "greatest",  "grouping",
    "inout",     "int",       "integer", "interval", "least",    "national",  "nchar",
    "none",      "normalize", "nullif",  "numeric",  "out",      "overlay",   "position",
    "precision", "real",      "row",     "setof",    "smallint", "substring", "time",
    "timestamp", "treat",     "trim",    "values",   "varchar",
};

static inline uint64_t leading_bytes(const char *word) {
    uint64_t bytes;
    memcpy(&bytes, word, sizeof bytes);
    return __builtin_bswap64(bytes);
}

static ALWAYS_INLINE bool contains(const Keyword *table, size_t count, const char *word) {
    uint64_t wanted = leading_bytes(word);
    size_t low = 0;
    for (size_t rest = count; rest > 1; rest -= rest / 2)
        low += leading_bytes(table[low + rest / 2 - 1]) < wanted ? rest / 2 : 0;
    for (; low < count && leading_bytes(table[low]) == wanted; low++)
        if (memcmp(table[low], word, sizeof(Keyword)) == 0) return true;
    return false;
}

WordClass word_classify(Text lower_case) {
    Keyword word = {0};
    if (lower_case.size < 2 || lower_case.size >= sizeof word) return WORD_FREE;
    memcpy(word, lower_case.data, lower_case.size);
    if (contains(reserved_words, COUNT_OF(reserved_words), word)) return WORD_RESERVED;
    if (contains(function_names, COUNT_OF(function_names), word)) return WORD_FUNCTION_NAME;
    return contains(column_names, COUNT_OF(column_names), word) ? WORD_COLUMN_NAME : WORD_FREE;
}
