// COPY, in both directions. The formats are src/format's.
#include "api/command/command.h"
#include "data/text_form.h"
#include "format/format.h"
#include "plan/build.h"
#include "syntax/parser.h"

Status choose_columns(Task task, const Relation *relation, NameList *names, TypeList *types) {
    if (names->count == 0) {
        LIST_EACH (column, relation->columns) {
            if (column->is_hidden || column->is_generated) continue;
            const char *name = arena_format(task.arena, "%s", column->name);
            TRY(ALLOCATED(name));
            TRY(LIST_APPEND(task.arena, names, name));
        }
    }
    NumberList positions;
    TRY(find_columns(task, relation, *names, &positions));
    TRY(LIST_NEW(task.arena, types, positions.count));
    for (uint32_t i = 0; i < positions.count; i++)
        types->items[i] = relation->columns.items[positions.items[i]].type;
    return STATUS_OK;
}

static Status read_stream(void *owner, Context *context, void *data, size_t capacity,
                          size_t *size) {
    const FreshetStatement *statement = owner;
    if (!statement->reader)
        return error_set(context->error, SQLSTATE_OBJECT_NOT_READY,
                         "COPY FROM STDIN was given no source of data");
    ptrdiff_t count = statement->reader(statement->reader_user, data, capacity);
    if (count < 0)
        return error_set(context->error, SQLSTATE_QUERY_CANCELED, "COPY from stdin failed");
    *size = MIN((size_t)count, capacity);
    return STATUS_OK;
}

static CopyRequest request_of(FreshetStatement *statement) {
    const SyntaxCopy *copy = &statement->syntax->copy;
    return (CopyRequest){.path = copy->path,
                         .stream = {read_stream, statement},
                         .table = copy->source ? NULL : copy->table.name,
                         .names = statement->compiled.names,
                         .types = statement->compiled.types,
                         .options = copy->options};
}

static Status filter_source(FreshetStatement *statement, const Relation *relation, PlanRoot *rows) {
    Arena *arena = &statement->plan_arena;
    Relation given = {.name = relation->name};
    LIST_EACH (column, rows->columns)
        TRY(LIST_APPEND(arena, &given.columns, (ColumnDefinition){column->name, column->type}));
    StandaloneRequest request = {"COPY FROM WHERE conditions", &given, type_of(TYPE_BOOLEAN)};
    const Expression *condition;
    TRY(bind_standalone(&statement->compiled.environment, &request, statement->syntax->copy.where,
                        &condition));
    TRY(read_stored_columns(arena, rows->columns, &condition));
    return ALLOCATED(rows->plan = plan_where(arena, rows->plan, condition));
}

static Status compile_copy_from(FreshetStatement *statement) {
    const SyntaxCopy *copy = &statement->syntax->copy;
    Compiled *compiled = &statement->compiled;
    Task task = statement_compiling(statement);
    const Relation *relation;
    TRY(task_environment(task, &compiled->environment));
    TRY(bind_relation_name(&compiled->environment, copy->table, &relation));
    if (relation->kind != RELATION_TABLE && relation->kind != RELATION_PARTITIONED)
        return error_at(task_error(task), copy->table.position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "cannot copy to %s \"%s\"", relation_kind_name(relation->kind),
                        relation->name);
    compiled->names = copy->columns;
    TRY(choose_columns(task, relation, &compiled->names, &compiled->types));

    CopyRequest request = request_of(statement);
    TableSource *source;
    PlanRoot rows;
    TRY(ARENA_NEW(task.arena, source, 1));
    TRY(copy_bind_source(task.arena, &request, source));
    TRY(scan_source(compiled->environment.query, source, &rows));
    if (copy->where) TRY(filter_source(statement, relation, &rows));
    statement->access = ACCESS_WRITE;
    compiled->is_single_use = true;
    return bind_insert_plan(&compiled->environment, relation, compiled->names, &rows,
                            &compiled->bound);
}

static Status bind_whole_table(FreshetStatement *statement) {
    const SyntaxCopy *copy = &statement->syntax->copy;
    Task task = statement_compiling(statement);
    BindEnvironment environment;
    const Relation *relation;
    NameList names = copy->columns;
    TypeList types;
    TRY(task_environment(task, &environment));
    TRY(bind_relation_name(&environment, copy->table, &relation));
    TRY(choose_columns(task, relation, &names, &types));
    Buffer sql = {.context = task.arena->context};
    buffer_print(&sql, "SELECT ");
    append_names(&sql, names);
    buffer_print(&sql, " FROM ");
    append_qualified_name(&sql, relation);
    const SyntaxQuery *query;
    TRY(task_parse_generated(task, &sql, &query));
    return query_bind(statement, query);
}

static Status compile_copy_to(FreshetStatement *statement) {
    const SyntaxCopy *copy = &statement->syntax->copy;
    Error *error = &statement->connection->error;
    if (!copy->source) return bind_whole_table(statement);
    if (copy->source->kind == SYNTAX_STATEMENT_SUBSCRIBE) {
        if (!copy->path) return subscribe_command.compile(statement);
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a subscription has no end, so it can be copied only to STDOUT");
    }
    TRY(query_bind(statement, copy->source->query));
    if (statement->compiled.kind == FRESHET_QUERY) return STATUS_OK;
    return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "COPY query must have a RETURNING clause");
}

static Status compile_copy(FreshetStatement *statement) {
    const SyntaxCopy *copy = &statement->syntax->copy;
    Compiled *compiled = &statement->compiled;
    TRY(copy->is_from ? compile_copy_from(statement) : compile_copy_to(statement));
    statement->tag = "COPY";
    statement->tag_has_count = true;
    if (copy->path) {
        compiled->kind = FRESHET_COMMAND;
        compiled->hides_columns = true;
    } else {
        compiled->kind = copy->is_from ? FRESHET_COPY_IN : FRESHET_COPY_OUT;
    }
    return STATUS_OK;
}

static Status write_file(FreshetStatement *statement) {
    CopyRequest request = request_of(statement);
    CopyWriter *writer;
    TRY(copy_writer_open(&statement->run_arena, &request, &writer));
    for (Batch batch;; statement->row_count += batch.row_count) {
        TRY(statement->run.next(statement, &batch));
        if (batch.row_count == 0) return copy_writer_finish(writer);
        TRY(copy_writer_write(writer, &batch));
    }
}

// Stands between the source of rows and the caller, and yields a message for each row.
typedef struct CopyOutput {
    RowSource *source;
    CopyEncoder *encoder;
    Buffer bytes;
    bool has_begun, has_ended;
    String messages[BATCH_ROWS];
    Vector column;
} CopyOutput;

static void release_output(void *output) { buffer_release(&((CopyOutput *)output)->bytes); }

static Status yield_messages(CopyOutput *output, uint32_t count, Batch *batch) {
    TRY(buffer_status(&output->bytes));
    const char *next = output->bytes.data;
    for (String *message = output->messages; message < output->messages + count; message++) {
        *message = string_of(next, message->size);
        next += message->size;
    }
    *batch = (Batch){&output->column, 1, count};
    return STATUS_OK;
}

static Status yield_frame(CopyOutput *output, Batch *batch) {
    output->messages[0].size = (uint32_t)output->bytes.size;
    return yield_messages(output, output->bytes.size > 0, batch);
}

static Status next_messages(FreshetStatement *statement, Batch *batch) {
    CopyOutput *output = statement->run.copy;
    output->bytes.size = 0;
    if (output->has_ended) return yield_frame(output, batch);
    if (!output->has_begun) {
        output->has_begun = true;
        copy_encode_header(output->encoder, &output->bytes);
        if (output->bytes.size > 0) return yield_frame(output, batch);
    }
    Batch rows;
    TRY(output->source(statement, &rows));
    if (rows.row_count == 0) {
        output->has_ended = !statement->run.is_waiting;
        if (output->has_ended) copy_encode_trailer(output->encoder, &output->bytes);
        return yield_frame(output, batch);
    }
    for (Row row = 0; row < rows.row_count; row++) {
        size_t start = output->bytes.size;
        copy_encode_row(output->encoder, &rows, row, &output->bytes);
        TRY(string_check_size(&statement->connection->error, output->bytes.size - start));
        output->messages[row].size = (uint32_t)(output->bytes.size - start);
    }
    statement->row_count += rows.row_count;
    return yield_messages(output, rows.row_count, batch);
}

static Status stream_out(FreshetStatement *statement) {
    Arena *arena = &statement->run_arena;
    CopyRequest request = request_of(statement);
    CopyOutput *output;
    TRY(ARENA_NEW(arena, output, 1));
    output->source = statement->run.next;
    output->bytes.context = arena->context;
    output->column = (Vector){.type = type_of(TYPE_BYTEA), .values = output->messages};
    TRY(arena_defer(arena, release_output, output));
    statement->run.copy = output;
    statement->run.next = next_messages;
    return copy_encoder_create(arena, &request, &output->encoder);
}

static Status run_copy(FreshetStatement *statement) {
    const SyntaxCopy *copy = &statement->syntax->copy;
    bool subscribes = copy->source && copy->source->kind == SYNTAX_STATEMENT_SUBSCRIBE;
    TRY(subscribes ? subscribe_command.run(statement) : query_run(statement));
    if (copy->is_from) return STATUS_OK;
    statement->row_count = 0;
    return copy->path ? write_file(statement) : stream_out(statement);
}

const Command copy_command = {"COPY", ACCESS_READ, compile_copy, run_copy};

void freshet_copy_source(FreshetStatement *statement, FreshetReader *reader, void *user) {
    if (!statement) return;
    statement->reader = reader;
    statement->reader_user = user;
}

bool freshet_copy_is_binary(const FreshetStatement *statement) {
    return statement && statement->command == &copy_command &&
           copy_is_binary(statement->syntax->copy.options);
}
