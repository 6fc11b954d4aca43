// What views need of the relations that they name. A view is kept as SQL, so a change of names
// edits that SQL: an alias in FROM gives the rest of the query the names that it had.
#include "api/define/define.h"
#include "plan/walk.h"
#include "syntax/lexer.h"
#include "syntax/parser.h"

static Status bind_view(Task task, const Relation *view, TableUses *uses) {
    BindEnvironment environment;
    BoundStatement bound;
    *uses = (TableUses){0};
    TRY(task_environment(task, &environment));
    environment.search_path = view->search_path;
    environment.defined_at = view->defined_at;
    environment.uses = uses;
    return bind_query_text(&environment, view->query_sql, &bound);
}

static bool uses_column(const TableUses *uses, RelationId id, uint32_t position) {
    LIST_EACH (use, uses->tables) {
        if (use->relation == id && position < use->columns.count &&
            column_set_contains(uses->named, use->columns.items[position].id))
            return true;
    }
    return false;
}

Status views_using_column(Definer *definer, RelationId id, uint32_t position, NumberList *views) {
    RelationList relations = catalog_relations(task_catalog(definer->task));
    *views = (NumberList){0};
    LIST_EACH (view, relations) {
        TableUses uses;
        if (!numbers_contain((*view)->dependencies, id)) continue;
        TRY(bind_view(definer->task, *view, &uses));
        if (uses_column(&uses, id, position)) TRY(LIST_APPEND(definer->arena, views, (*view)->id));
    }
    return STATUS_OK;
}

// How each mention of one relation is to be written.
typedef struct {
    const Relation *relation;
    const char *schema, *name; // NULL to leave them as written.
    uint32_t pinned_count;     // So many columns get their present names in the alias.
    int32_t dropped;           // The column to leave out of the alias, or -1.
} Edit;

static bool is_followed_by(Text sql, size_t offset, char punctuation) {
    Lexeme token = lexer_scan(sql, offset);
    return token.kind != TOKEN_END && sql.data[token.start] == punctuation;
}

static size_t end_of_name(Text sql, size_t start) {
    size_t end = lexer_scan(sql, start).end;
    while (is_followed_by(sql, end, '.')) end = lexer_scan(sql, lexer_scan(sql, end).end).end;
    return end;
}

static bool is_word(Text sql, Lexeme token, const char *word) {
    return text_equal_ignoring_case((Text){sql.data + token.start, token.end - token.start}, word);
}

// Copies up to a relation's name. The short form TABLE t takes no alias, so it is written out.
static void copy_up_to(Buffer *sql, Text old, size_t offset, size_t name_start) {
    Lexeme last = {TOKEN_END, offset, offset};
    for (Lexeme next; (next = lexer_scan(old, last.end)).start < name_start;) last = next;
    bool is_short = is_word(old, last, "table");
    buffer_append(sql, old.data + offset, (is_short ? last.start : name_start) - offset);
    if (is_short) buffer_print(sql, "SELECT * FROM ");
}

static size_t end_of_alias(Text sql, size_t offset, const SyntaxAlias *alias) {
    if (!alias->name) return offset;
    Lexeme token = lexer_scan(sql, offset);
    if (is_word(sql, token, "as")) token = lexer_scan(sql, token.end);
    while (alias->columns.count > 0 && token.kind != TOKEN_END && sql.data[token.start] != ')')
        token = lexer_scan(sql, token.end);
    return token.end;
}

static void append_alias(Buffer *sql, const Edit *edit, const TableUse *use) {
    const SyntaxAlias *alias = &use->from->alias;
    uint32_t count = MAX(alias->columns.count, MIN(edit->pinned_count, use->columns.count));
    bool is_renamed = edit->name && !name_equal(edit->name, use->from->table.name);
    if (!alias->name && count == 0 && !is_renamed) return;
    buffer_print(sql, " AS ");
    sql_append_name(sql, alias->name ? alias->name : use->from->table.name);
    bool has_begun = false;
    for (uint32_t i = 0; i < count; i++) {
        if ((int32_t)i == edit->dropped) continue;
        buffer_print(sql, has_begun ? ", " : " (");
        sql_append_name(sql, i < alias->columns.count ? alias->columns.items[i]
                                                      : edit->relation->columns.items[i].name);
        has_begun = true;
    }
    if (has_begun) buffer_append_byte(sql, ')');
}

// The first mention that starts at or after the offset. An id of zero is any relation.
static const TableUse *next_use(const TableUses *uses, RelationId id, size_t offset) {
    const TableUse *first = NULL;
    LIST_EACH (use, uses->tables) {
        Position position = use->from->table.position;
        if ((!id || use->relation == id) && position > offset &&
            (!first || position < first->from->table.position))
            first = use;
    }
    return first;
}

Status qualify_view_query(Task task, NameList search_path, const char **query_sql) {
    if (search_path.count < 2) return STATUS_OK;
    TableUses uses;
    TRY(bind_view(task, &(Relation){.query_sql = *query_sql, .search_path = search_path}, &uses));
    Buffer sql = {.context = task.arena->context};
    size_t copied = 0, offset = 0;
    for (const TableUse *use; (use = next_use(&uses, 0, offset));) {
        const char *schema = catalog_relation(task_catalog(task), use->relation)->schema;
        offset = use->from->table.position;
        if (use->from->table.schema || name_equal(schema, search_path.items[0])) continue;
        buffer_append(&sql, *query_sql + copied, offset - 1 - copied);
        sql_append_name(&sql, schema);
        buffer_append_byte(&sql, '.');
        copied = offset - 1;
    }
    buffer_print(&sql, *query_sql + copied);
    Text qualified;
    TRY(buffer_finish(&sql, task.arena, &qualified));
    *query_sql = qualified.data;
    return STATUS_OK;
}

static Status edit_view(Definer *definer, const Edit *edit, Relation view) {
    TableUses uses;
    TRY(bind_view(definer->task, &view, &uses));
    Text old = text_of(view.query_sql), edited;
    Buffer sql = {.context = definer->arena->context};
    size_t offset = 0;
    for (const TableUse *use; (use = next_use(&uses, edit->relation->id, offset));) {
        size_t start = use->from->table.position - 1, end = end_of_name(old, start);
        copy_up_to(&sql, old, offset, start);
        if (edit->name)
            append_qualified_name(&sql, &(Relation){.schema = edit->schema, .name = edit->name});
        else
            buffer_append(&sql, old.data + start, end - start);
        append_alias(&sql, edit, use);
        offset = end_of_alias(old, end, &use->from->alias);
    }
    buffer_append(&sql, old.data + offset, old.size - offset);
    TRY(buffer_finish(&sql, definer->arena, &edited));
    view.query_sql = edited.data;
    TRY(LIST_APPEND(definer->arena, &definer->edited_views, view.id));
    return catalog_replace_relation(definer->catalog, &view);
}

static Status edit_views(Definer *definer, const Edit *edit) {
    RelationList relations = catalog_relations(task_catalog(definer->task));
    LIST_EACH (view, relations) {
        if (numbers_contain((*view)->dependencies, edit->relation->id))
            TRY(edit_view(definer, edit, **view));
    }
    return STATUS_OK;
}

Status views_follow_rename(Definer *definer, RelationId id, const char *schema, const char *name) {
    return edit_views(definer, &(Edit){definer_relation(definer, id), schema, name, .dropped = -1});
}

Status views_follow_column_rename(Definer *definer, RelationId id, uint32_t position) {
    return edit_views(definer, &(Edit){definer_relation(definer, id), .pinned_count = position + 1,
                                       .dropped = -1});
}

Status views_follow_column_drop(Definer *definer, RelationId id, uint32_t position) {
    return edit_views(definer,
                      &(Edit){definer_relation(definer, id), .dropped = (int32_t)position});
}

Status views_check_later(Definer *definer, RelationId id) {
    RelationList relations = catalog_relations(task_catalog(definer->task));
    LIST_EACH (view, relations) {
        if (numbers_contain((*view)->dependencies, id))
            TRY(LIST_APPEND(definer->arena, &definer->edited_views, (*view)->id));
    }
    return STATUS_OK;
}

static Status note_named_relation(Arena *arena, const Expression **expression, void *state) {
    BindEnvironment *environment = state;
    RelationId id = relation_named_by(*expression);
    if (!catalog_relation(environment->query->catalog, id) ||
        numbers_contain(environment->dependencies, id))
        return STATUS_OK;
    return LIST_APPEND(arena, &environment->dependencies, id);
}

static Status note_named_relations(Arena *arena, const Expression **expression, void *state) {
    return expression_rewrite(arena, expression, note_named_relation, state);
}

Status add_named_dependencies(BindEnvironment *environment, const Plan *plan) {
    return plan_rewrite_tree(
        &plan, &(NodeVisitor){environment->query->arena, environment, note_named_relations});
}

Status views_check_edits(Definer *definer) {
    LIST_EACH (id, definer->edited_views) {
        const Relation *view = definer_relation(definer, *id);
        TableUses uses;
        if (!view || bind_view(definer->task, view, &uses) == STATUS_OK) continue;
        if (!error_is(definer->error, "42")) return STATUS_FAILED;
        error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "the query of view \"%s\" cannot follow this change", view->name);
        return error_hint(definer->error, "Drop the view first, and create it again afterwards.");
    }
    return STATUS_OK;
}
