// regclass and its kin: between the names of objects and their oids.
#include "api/define/define.h"
#include "api/system/table.h"
#include "syntax/parser.h"

static Status find_class(Task task, SyntaxName name, int64_t *oid) {
    Target target;
    TRY(search_target(task, name, &target));
    if (!target.relation) return error_set(arena_error(task.arena), SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist", name.name);
    *oid = target.index ? target.index->id : target.relation->id;
    return STATUS_OK;
}

Status system_find_object(Arena *arena, TypeAlias alias, const char *text, int64_t *oid) {
    SyntaxName name;
    TRY(parse_name_text(arena, text_of(text), &name));
    return find_class((Task){context_connection(arena->context), arena}, name, oid);
}

void system_print_object(Buffer *buffer, TypeAlias alias, int64_t oid) {
    const Relation *relation = catalog_relation(catalog_current(context_connection(buffer->context)->catalog), (RelationId)oid);
    if (relation) sql_append_name(buffer, relation->name);
}
