// \d and its kin, as queries on pg_catalog.
#include <string.h>

#include "shell.h"

#define KIND_NAME                                                                      \
    "CASE c.relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned table' "          \
    "WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'S' THEN 'sequence' " \
    "ELSE 'index' END"
#define RELATIONS "pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
#define NAMED "$1::text::regclass::oid"

static const char list_query[] =
    "SELECT n.nspname AS \"Schema\", c.relname AS \"Name\", " KIND_NAME " AS \"Type\" "
    "FROM " RELATIONS " WHERE strpos($1::text, c.relkind::text) > 0 "
    "AND n.nspname NOT IN ('pg_catalog', 'information_schema') "
    "AND (c.relname::text ILIKE $2 OR n.nspname::text || '.' || c.relname::text ILIKE $2) "
    "ORDER BY 1, 2";

static const char title_query[] =
    "SELECT initcap(" KIND_NAME ") || ' \"' || n.nspname::text || '.' || c.relname::text || '\"' "
    "FROM " RELATIONS " WHERE c.oid = " NAMED;

static const char column_query[] =
    "SELECT a.attname AS \"Column\", format_type(a.atttypid, a.atttypmod) AS \"Type\", "
    "CASE WHEN a.attnotnull THEN 'not null' END AS \"Nullable\", "
    "pg_get_expr(d.adbin, d.adrelid) AS \"Default\" "
    "FROM pg_catalog.pg_attribute a "
    "LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum "
    "WHERE a.attrelid = " NAMED " AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

static const struct {
    const char *heading, *query;
} sections[] = {
    {"Constraints:",
     "SELECT conname::text || ' ' || pg_get_constraintdef(oid) "
     "FROM pg_catalog.pg_constraint WHERE conrelid = " NAMED " AND contype <> 'n' ORDER BY 1"},
    {"Indexes:", "SELECT pg_get_indexdef(indexrelid) FROM pg_catalog.pg_index "
                 "WHERE indrelid = " NAMED " ORDER BY 1"},
    {"Definition:", "SELECT pg_get_viewdef(oid) FROM pg_catalog.pg_class "
                    "WHERE oid = " NAMED " AND relkind IN ('v', 'm')"},
};

// `second` may be NULL. So is the result, after a failure.
static FreshetStatement *prepare(Shell *shell, const char *sql, const char *first,
                                 const char *second) {
    FreshetStatement *statement;
    if (freshet_prepare(shell->connection, sql, &statement, NULL) == FRESHET_OK &&
        freshet_bind_text(statement, 1, first, FRESHET_TERMINATED) == FRESHET_OK &&
        (!second || freshet_bind_text(statement, 2, second, FRESHET_TERMINATED) == FRESHET_OK))
        return statement;
    shell_report_failure(shell, NULL);
    freshet_finalize(statement);
    return NULL;
}

static bool print_table(Shell *shell, const char *sql, const char *first, const char *second) {
    FreshetStatement *statement = prepare(shell, sql, first, second);
    bool is_fine = statement && shell_run_prepared(shell, statement, NULL);
    freshet_finalize(statement);
    return is_fine;
}

// Prints the rows' one column, indented under the heading if there is one.
static bool print_lines(Shell *shell, const char *heading, const char *sql, const char *name) {
    FreshetStatement *statement = prepare(shell, sql, name, NULL);
    if (!statement) return false;
    FreshetResult result;
    for (bool is_first = true; (result = freshet_step(statement)) == FRESHET_ROW;
         is_first = false) {
        const char *text = freshet_column_text(statement, 0, NULL);
        if (heading && is_first) puts(heading);
        if (heading) printf("    ");
        print_visible(stdout, text ? text : "");
        putchar('\n');
    }
    bool is_fine = result == FRESHET_DONE || shell_report_failure(shell, NULL);
    freshet_finalize(statement);
    return is_fine;
}

bool shell_list_relations(Shell *shell, const char *kinds, const char *pattern) {
    Chars like = {0};
    for (const char *next = *pattern ? pattern : "*"; *next; next++) {
        if (strchr("%_\\", *next)) chars_print(&like, "\\");
        chars_append(&like, *next == '*' ? "%" : *next == '?' ? "_" : next, 1);
    }
    bool is_fine = print_table(shell, list_query, kinds, like.data);
    chars_release(&like);
    return is_fine;
}

bool shell_describe_relation(Shell *shell, const char *name) {
    bool is_for_people = shell->style.layout == LAYOUT_ALIGNED && !shell->style.is_tuples_only;
    if (is_for_people && !print_lines(shell, NULL, title_query, name)) return false;
    if (!print_table(shell, column_query, name, NULL)) return false;
    for (size_t i = 0; is_for_people && i < sizeof sections / sizeof *sections; i++)
        if (!print_lines(shell, sections[i].heading, sections[i].query, name)) return false;
    return true;
}
