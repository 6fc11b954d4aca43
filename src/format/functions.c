// read_csv, read_json and read_parquet.
#include "data/array.h"
#include "format/files/glob.h"
#include "format/source.h"

static Status value_as_text(Arena *arena, Type type, const Value *value, const char **text) {
    String string;
    if (value->is_null) {
        return error_set(arena_error(arena), SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                         "a path or an option cannot be NULL");
    }
    *text = value->boolean ? "true" : "false";
    if (type.kind == TYPE_BOOLEAN) return STATUS_OK;
    TRY(text_form_string(arena, type, value, &string));
    return ALLOCATED(*text = arena_copy_text(arena, string_data(&string), string.size));
}

// An array becomes a list of names.
static Status argument_as_option(Arena *arena, const TableArgument *argument,
                                 SyntaxOption *option) {
    *option = (SyntaxOption){.name = argument->name};
    if (argument->type.kind != TYPE_ARRAY || argument->value.is_null)
        return value_as_text(arena, argument->type, &argument->value, &option->value);
    Array array = array_open(argument->type, &argument->value.string);
    TRY(LIST_NEW(arena, &option->columns, array.count));
    for (uint32_t i = 0; i < array.count; i++) {
        Value element = array_get(&array, i);
        TRY(value_as_text(arena, array.element, &element, &option->columns.items[i]));
    }
    return STATUS_OK;
}

static Status read_arguments(Arena *arena, const TableSource *table, NameList *paths,
                             SyntaxOptionList *options) {
    uint32_t positional_count = 0;
    LIST_EACH (argument, table->arguments) {
        SyntaxOption option;
        TRY(argument_as_option(arena, argument, &option));
        if (argument->name) {
            TRY(LIST_APPEND(arena, options, option));
        } else if (positional_count++ == 0) {
            if (option.value) TRY(glob_expand(arena, option.value, paths));
            LIST_EACH (pattern, option.columns) TRY(glob_expand(arena, *pattern, paths));
        }
    }
    if (positional_count == 1 && paths->count > 0) return STATUS_OK;
    (void)error_set(arena_error(arena), SQLSTATE_UNDEFINED_FUNCTION,
                    "%s takes one path, pattern or array of them", table->function->name);
    return error_hint(arena_error(arena), "Options are named, as in filename => true.");
}

static Status check_declared_names(Error *error, const Source *source) {
    LIST_EACH (name, source->options.typed_names) {
        if (name_find_ignoring_case(source->names, *name) >= 0) continue;
        Suggestion suggestion = {.wanted = *name};
        LIST_EACH (candidate, source->names) suggestion_consider(&suggestion, *candidate);
        (void)error_set(error, SQLSTATE_UNDEFINED_COLUMN,
                        "column \"%s\" of option \"types\" is not in %s", *name,
                        source->files.items[0].input.label);
        if (!suggestion.best) return STATUS_FAILED;
        return error_hint(error, "Perhaps you meant \"%s\".", suggestion.best);
    }
    return STATUS_OK;
}

static Status bind_files(Arena *arena, TableSource *table, FormatKind kind, const Format *format) {
    Source *source;
    NameList paths = {0};
    SyntaxOptionList options = {0};
    TRY(ARENA_NEW(arena, source, 1));
    source->format = format;
    TRY(read_arguments(arena, table, &paths, &options));
    TRY(options_for_function(arena, options, kind, &source->options));
    TRY(spool_create(arena, &source->spool));
    TRY(LIST_NEW(arena, &source->files, paths.count));
    for (uint32_t i = 0; i < paths.count; i++)
        TRY(input_open(arena, source->spool, paths.items[i], &source->files.items[i].input));
    TRY(format->inspect(arena, source));
    if (source->names.count == 0) {
        return error_set(arena_error(arena), SQLSTATE_BAD_COPY_FILE_FORMAT,
                         "%s is empty, so it has no columns", source->files.items[0].input.label);
    }
    TRY(source_add_path_columns(arena, source));
    table->names = source->names;
    table->types = source->types;
    table->row_estimate = source->row_count;
    table->data = source;
    return check_declared_names(arena_error(arena), source);
}

static Status bind_csv(Arena *arena, TableSource *table) {
    return bind_files(arena, table, FORMAT_CSV, &csv_format);
}

static Status bind_json(Arena *arena, TableSource *table) {
    return bind_files(arena, table, FORMAT_JSON, &json_format);
}

static Status bind_parquet(Arena *arena, TableSource *table) {
    return bind_files(arena, table, FORMAT_PARQUET, &parquet_format);
}

static Status open_files(Arena *arena, const TableSource *table, const TableRequest *request,
                         void **reading, size_t *morsel_count) {
    return source_open(arena, table->data, request, reading, morsel_count);
}

const TableFunction *format_find_table_function(const char *name) {
    static const TableFunction functions[] = {
        {"read_csv", bind_csv, open_files, source_next},
        {"read_json", bind_json, open_files, source_next},
        {"read_parquet", bind_parquet, open_files, source_next},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (name_equal(functions[i].name, name)) return &functions[i];
    return NULL;
}
