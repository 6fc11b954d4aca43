#include "api/system/table.h"

#include "data/text_form.h"
#include "syntax/parser.h"

typedef struct {
    const char *name;
    Type type;
    Text fixed; // With no data if each row gives its own.
} SystemColumn;
typedef LIST(SystemColumn) SystemColumnList;

static Status read_column(Arena *arena, Text text, SystemColumn *column) {
    const char *end = text.data + text.size;
    const char *space = memchr(text.data, ' ', text.size),
               *equals = memchr(text.data, '=', text.size);
    *column = (SystemColumn){arena_copy_text(arena, text.data, (size_t)(space - text.data))};
    TRY(ALLOCATED(column->name));
    if (equals) column->fixed = text_trim((Text){equals + 1, (size_t)(end - equals - 1)});
    SyntaxType type;
    TRY(parse_type_text(arena, (Text){space, (size_t)((equals ? equals : end) - space)}, &type));
    return bind_type(arena_error(arena), &type, &column->type);
}

Status system_table_bind(Arena *arena, TableSource *source) {
    const SystemTable *table = (const SystemTable *)source->function;
    SystemColumnList *columns;
    TRY(ARENA_NEW(arena, columns, 1));
    for (const char *next = table->columns; *next; next += *next == ',') {
        Text text = {next, strcspn(next, ",")};
        SystemColumn column;
        TRY(read_column(arena, text_trim(text), &column));
        TRY(LIST_APPEND(arena, columns, column));
        TRY(LIST_APPEND(arena, &source->names, column.name));
        TRY(LIST_APPEND(arena, &source->types, column.type));
        next += text.size;
    }
    source->data = columns;
    source->row_estimate = table->list ? 100 : 1;
    return STATUS_OK;
}

static Status read_cell(Arena *arena, Type type, const Cell *cell, Value *value) {
    *value = (Value){.int128 = 0, .is_null = !cell->is_number && !cell->text};
    if (cell->text) return text_form_parse(arena, type, text_of(cell->text), value);
    if (type.kind == TYPE_REAL)
        value->float32 = (float)cell->number;
    else if (cell->is_number)
        *value = value_from_integer(type, cell->number);
    return STATUS_OK;
}

void listing_add(Listing *listing, const Cell *cells, size_t count) {
    assert(count == listing->given.count);
    for (size_t i = 0; i < count && !listing->has_failed; i++) {
        uint32_t column = listing->given.items[i];
        listing_try(listing, read_cell(listing->task.arena, listing->rows.types.items[column],
                                       &cells[i], &listing->values[column]));
    }
    if (!listing->has_failed)
        listing_try(listing, row_store_add_row(&listing->rows, listing->values));
}

const char *listing_text(Listing *listing, Buffer *buffer) {
    Text text;
    Status status = buffer_finish(buffer, listing->task.arena, &text);
    listing_try(listing, status);
    return status == STATUS_OK ? text.data : NULL;
}

static Status set_fixed_values(Listing *listing, const SystemColumnList *columns) {
    Arena *arena = listing->task.arena;
    TRY(ARENA_NEW(arena, listing->values, columns->count));
    for (uint32_t i = 0; i < columns->count; i++) {
        const SystemColumn *column = &columns->items[i];
        if (!column->fixed.data)
            TRY(LIST_APPEND(arena, &listing->given, i));
        else if (text_equal(column->fixed, text_of("null")))
            listing->values[i] = value_null();
        else
            TRY(text_form_parse(arena, column->type, column->fixed, &listing->values[i]));
    }
    return STATUS_OK;
}

Status system_table_open(Arena *arena, const TableSource *source, const TableRequest *request,
                         void **reading, size_t *morsel_count) {
    const SystemTable *table = (const SystemTable *)source->function;
    Task task = {context_connection(arena->context), arena};
    Listing *listing;
    TRY(ARENA_NEW(arena, listing, 1));
    *listing = (Listing){task, task_catalog(task), {.arena = arena, .types = source->types}};
    TRY(set_fixed_values(listing, source->data));
    if (table->list) table->list(listing);
    if (listing->has_failed) return STATUS_FAILED;
    return row_store_open(arena, &listing->rows, request, reading, morsel_count);
}

static const SystemTable *const table_lists[] = {relation_tables, cluster_tables, activity_tables};

bool system_relation_at(size_t position, SystemRelation *relation) {
    uint32_t spare_oid = FIRST_UNLISTED_OID + (uint32_t)position;
    for (size_t i = 0; i < COUNT_OF(table_lists); i++) {
        for (const SystemTable *table = table_lists[i]; table->function.name; table++) {
            if (position-- > 0) continue;
            *relation = (SystemRelation){"pg_catalog", table->function.name,
                                         table->oid ? table->oid : spare_oid, table};
            return true;
        }
    }
    const SystemView *view = system_views;
    while (view->name && position-- > 0) view++;
    *relation = (SystemRelation){view->schema, view->name, spare_oid};
    return view->name != NULL;
}

const TableFunction *system_find_table(void *host, const char *schema, const char *name) {
    if (!name_equal(schema, "pg_catalog")) return NULL;
    for (size_t i = 0; i < COUNT_OF(table_lists); i++) {
        for (const SystemTable *table = table_lists[i]; table->function.name; table++) {
            if (name_equal(table->function.name, name)) return &table->function;
        }
    }
    return NULL;
}

const char *system_find_view(void *host, const char *schema, const char *name) {
    for (const SystemView *view = system_views; view->name; view++) {
        if (name_equal(view->schema, schema) && name_equal(view->name, name)) return view->sql;
    }
    return NULL;
}
