#include "api/arrow.h"

#include <errno.h>

#include "api/statement/statement.h"
#include "format/arrow/arrow.h"

typedef struct Registration {
    struct Registration *next;
    ArrowTable *table;
} Registration;

static Registration **find_link(FreshetConnection *connection, const char *name) {
    Registration **link = &connection->registrations;
    while (*link && !name_equal(arrow_table_function((*link)->table)->name, name))
        link = &(*link)->next;
    return link;
}

static void forget(Registration **link) {
    Registration *registration = *link;
    if (!registration) return;
    *link = registration->next;
    arrow_table_release(registration->table);
    memory_free(registration);
}

const TableFunction *registration_find(FreshetConnection *connection, const char *name) {
    const Registration *registration = *find_link(connection, name);
    return registration ? arrow_table_function(registration->table) : NULL;
}

void registrations_forget_all(FreshetConnection *connection) {
    while (connection->registrations) forget(&connection->registrations);
}

FreshetResult freshet_register_arrow(FreshetConnection *connection, const char *name,
                                     struct ArrowArrayStream *stream) {
    Registration *added = NULL;
    if (stream) {
        ArrowTable *table;
        if (arrow_table_create(&connection->context, name, stream, &table) != STATUS_OK)
            return FRESHET_ERROR;
        if (HEAP_NEW(&connection->context, added, 1) != STATUS_OK) {
            arrow_table_release(table);
            return FRESHET_ERROR;
        }
        added->table = table;
    }
    connection->settings_stamp++;
    forget(find_link(connection, name));
    if (added) *find_link(connection, name) = added;
    return FRESHET_OK;
}

static TypeList result_types(const FreshetStatement *statement) {
    return statement->compiled.kind == FRESHET_QUERY ? statement->compiled.types : (TypeList){0};
}

FreshetResult freshet_arrow_schema(FreshetStatement *statement, struct ArrowSchema *schema) {
    Status status = arrow_export_schema(&statement->connection->error, statement->compiled.names,
                                        result_types(statement), schema);
    return status == STATUS_OK ? FRESHET_OK : FRESHET_ERROR;
}

static Status add_current_rows(FreshetStatement *statement, ArrowBuilder *builder) {
    const Run *run = &statement->run;
    Batch batch = run->batch;
    if (run->row_span < batch.row_count) {
        TRY(batch_select(&statement->row_arena, &run->batch, rows_in_order() + run->row,
                         run->row_span, &batch));
    }
    return arrow_builder_add(builder, &statement->row_arena, &batch);
}

static Status build_array(Arena *arena, FreshetStatement *statement, struct ArrowArray *array,
                          FreshetResult *result) {
    ArrowBuilder *builder;
    if (statement->state == STATEMENT_IDLE || statement->run.row_span == 0) {
        return error_set(arena_error(arena), SQLSTATE_INVALID_CURSOR_STATE,
                         "the statement is not on a row");
    }
    TRY(arrow_builder_create(arena, result_types(statement), &builder));
    do {
        size_t row_count;
        TRY(add_current_rows(statement, builder));
        *result = freshet_step_batch(statement, &row_count);
    } while (*result == FRESHET_ROW && !arrow_builder_is_full(builder) &&
             !freshet_is_subscription(statement));
    if (*result == FRESHET_ERROR) return STATUS_FAILED;
    return arrow_builder_finish(builder, arena_error(arena), array);
}

FreshetResult freshet_arrow_array(FreshetStatement *statement, struct ArrowArray *array) {
    Arena arena = {.context = &statement->connection->context};
    FreshetResult result = FRESHET_ERROR;
    array->release = NULL;
    Status status = build_array(&arena, statement, array, &result);
    arena_release(&arena);
    if (status == STATUS_OK) return result;
    freshet_reset(statement);
    return FRESHET_ERROR;
}

typedef struct {
    FreshetStatement *statement;
    FreshetResult result; // Of the last step, or FRESHET_OK before the first.
    Error error;
} Stream;

static int stream_outcome(Stream *stream, FreshetResult result) {
    if (result != FRESHET_ERROR) return 0;
    stream->error = stream->statement->connection->error;
    stream->result = result;
    return error_is(&stream->error, SQLSTATE_OUT_OF_MEMORY) ? ENOMEM : EIO;
}

// Starting may compile the statement again, and so comes before its schema.
static int start_stream(Stream *stream) {
    size_t row_count;
    if (stream->result == FRESHET_ERROR) return EIO;
    if (stream->result != FRESHET_OK && stream->result != FRESHET_WAITING) return 0;
    stream->result = freshet_step_batch(stream->statement, &row_count);
    return stream_outcome(stream, stream->result);
}

static int get_schema(struct ArrowArrayStream *exported, struct ArrowSchema *schema) {
    Stream *stream = exported->private_data;
    int code = start_stream(stream);
    return code ? code : stream_outcome(stream, freshet_arrow_schema(stream->statement, schema));
}

static int get_next(struct ArrowArrayStream *exported, struct ArrowArray *array) {
    Stream *stream = exported->private_data;
    int code = start_stream(stream);
    array->release = NULL;
    if (code || stream->result != FRESHET_ROW) return code;
    stream->result = freshet_arrow_array(stream->statement, array);
    return stream_outcome(stream, stream->result);
}

static const char *get_last_error(struct ArrowArrayStream *exported) {
    const Stream *stream = exported->private_data;
    return stream->result == FRESHET_ERROR ? stream->error.message : NULL;
}

static void release_stream(struct ArrowArrayStream *exported) {
    Stream *stream = exported->private_data;
    freshet_reset(stream->statement);
    memory_free(stream);
    exported->release = NULL;
}

FreshetResult freshet_arrow_stream(FreshetStatement *statement, struct ArrowArrayStream *exported) {
    Stream *stream;
    exported->release = NULL;
    if (HEAP_NEW(&statement->connection->context, stream, 1) != STATUS_OK) return FRESHET_ERROR;
    freshet_reset(statement);
    freshet_set_polling(statement, false);
    stream->statement = statement;
    *exported =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    return FRESHET_OK;
}
