// Reading the values of the current rows.
#include <math.h>

#include "api/statement/statement.h"
#include "data/numeric.h"
#include "data/text_form.h"

static const Vector *current_column(const FreshetStatement *statement, int column) {
    if (!statement || statement->run.row_span == 0) return NULL;
    const Batch *batch = &statement->run.batch;
    return (uint32_t)column < batch->column_count ? &batch->columns[column] : NULL;
}

// NULL for a NULL.
static const void *current_value(const FreshetStatement *statement, int column, Type *type) {
    const Vector *vector = current_column(statement, column);
    if (!vector || vector_is_null(vector, statement->run.row)) return NULL;
    *type = vector->type;
    return vector_at(vector, statement->run.row);
}

bool freshet_column_is_null(const FreshetStatement *statement, int column) {
    Type type;
    return !current_value(statement, column, &type);
}

static bool counts_as_integer(Type type) {
    return type_physical(type) <= PHYSICAL_INT128 && type.kind != TYPE_UUID;
}

int64_t freshet_column_int64(const FreshetStatement *statement, int column) {
    Type type;
    const void *data = current_value(statement, column, &type);
    if (!data) return 0;
    if (type_is_floating(type)) {
        double number = freshet_column_double(statement, column);
        if (isnan(number)) return 0;
        return number >= 0x1p63 ? INT64_MAX : number <= -0x1p63 ? INT64_MIN : (int64_t)number;
    }
    if (!counts_as_integer(type)) return 0;
    Int128 number = integer_load(type_physical(type), data);
    if (type.kind == TYPE_NUMERIC) number /= powers_of_ten[type.scale];
    return (int64_t)MAX(MIN(number, INT64_MAX), INT64_MIN);
}

double freshet_column_double(const FreshetStatement *statement, int column) {
    Type type;
    const void *data = current_value(statement, column, &type);
    if (!data) return 0;
    if (type.kind == TYPE_REAL) return *(const float *)data;
    if (type.kind == TYPE_DOUBLE) return *(const double *)data;
    if (!counts_as_integer(type)) return 0;
    Int128 number = integer_load(type_physical(type), data);
    return type.kind == TYPE_NUMERIC ? numeric_to_double(number, type.scale) : (double)number;
}

typedef void Printer(Buffer *buffer, Type type, const void *data);

static const char *print_column(FreshetStatement *statement, int column, Printer *print,
                                size_t *size) {
    Type type;
    const void *data = current_value(statement, column, &type);
    if (size) *size = 0;
    if (!data) return NULL;
    Buffer *buffer = connection_text(statement->connection);
    Text text;
    if (type.kind == TYPE_TEXT || type.kind == TYPE_VARCHAR) {
        text = string_text(data);
    } else {
        print(buffer, type, data);
        text = buffer_text(buffer);
    }
    const char *copy =
        buffer->has_failed ? NULL : arena_copy_text(&statement->row_arena, text.data, text.size);
    if (!copy)
        statement_break(statement);
    else if (size)
        *size = text.size;
    return copy;
}

const char *freshet_column_text(FreshetStatement *statement, int column, size_t *size) {
    return print_column(statement, column, text_form_print, size);
}

const void *freshet_column_binary(FreshetStatement *statement, int column, size_t *size) {
    return print_column(statement, column, binary_form_print, size);
}

static Status convert_column(FreshetStatement *statement, int column, FreshetVector *vector) {
    const Run *run = &statement->run;
    const Vector *source = current_column(statement, column);
    if (!source)
        return error_set(&statement->connection->error, SQLSTATE_INVALID_CURSOR_STATE,
                         "there is no current row with a column %d", column);
    Arena *arena = &statement->row_arena;
    Vector flat;
    TRY(run->row == 0
            ? vector_flatten(arena, source, run->row_span, &flat)
            : vector_gather(arena, source, rows_in_order() + run->row, run->row_span, &flat));
    return vector_to_public(arena, &flat, run->row_span, vector);
}

FreshetResult freshet_column_vector(FreshetStatement *statement, int column,
                                    FreshetVector *vector) {
    return statement && convert_column(statement, column, vector) == STATUS_OK ? FRESHET_OK
                                                                               : FRESHET_ERROR;
}

const void *freshet_copy_data(const FreshetStatement *statement, size_t *size) {
    Type type;
    const void *data = freshet_statement_kind(statement) == FRESHET_COPY_OUT
                           ? current_value(statement, 0, &type)
                           : NULL;
    *size = data ? ((const String *)data)->size : 0;
    return data ? string_data(data) : NULL;
}
