// COPY FROM, as a table function whose columns are the table's.
#include "format/files/glob.h"
#include "format/source.h"

typedef struct {
    CopyRequest request;
    FormatOptions options;
} CopyFrom;

static const Format *format_of(FormatKind kind) {
    switch (kind) {
    case FORMAT_BINARY: return &binary_format;
    case FORMAT_JSON: return &json_format;
    case FORMAT_PARQUET: return &parquet_format;
    default: return &csv_format;
    }
}

static Status open_inputs(Arena *arena, const CopyRequest *request, Source *source) {
    TRY(spool_create(arena, &source->spool));
    if (!request->path) {
        const char *label = arena_format(arena, "COPY %s", request->table);
        TRY(ALLOCATED(label));
        TRY(LIST_NEW(arena, &source->files, 1));
        return input_receive(arena, source->spool, request->stream, label,
                             &source->files.items[0].input);
    }
    NameList paths = {0};
    if (strpbrk(request->path, "*?["))
        TRY(glob_expand(arena, request->path, &paths));
    else
        TRY(LIST_APPEND(arena, &paths, request->path));
    TRY(LIST_NEW(arena, &source->files, paths.count));
    for (uint32_t i = 0; i < paths.count; i++)
        TRY(input_open(arena, source->spool, paths.items[i], &source->files.items[i].input));
    return STATUS_OK;
}

static Status open_copy(Arena *arena, const TableSource *table, const TableRequest *request,
                        void **reading, size_t *morsel_count) {
    const CopyFrom *copy = table->data;
    Source *source;
    TRY(ARENA_NEW(arena, source, 1));
    *source = (Source){.format = format_of(copy->options.kind),
                       .options = copy->options,
                       .names = copy->request.names,
                       .types = copy->request.types,
                       .stored_count = copy->request.names.count};
    TRY(open_inputs(arena, &copy->request, source));
    TRY(source->format->inspect(arena, source));
    return source_open(arena, source, request, reading, morsel_count);
}

Status copy_bind_source(Arena *arena, const CopyRequest *request, TableSource *source) {
    enum { ROW_ESTIMATE = 1000000 }; // So that the plan is one for a load in bulk.
    static const TableFunction function = {"copy", NULL, open_copy, source_next};
    CopyFrom *copy;
    TRY(ARENA_NEW(arena, copy, 1));
    copy->request = *request;
    *source = (TableSource){&function, .names = request->names, .types = request->types,
                            .row_estimate = ROW_ESTIMATE, .data = copy};
    return options_for_copy(arena, request->options, USE_COPY_FROM, request->path, request->names,
                            &copy->options);
}

bool copy_is_binary(SyntaxOptionList options) {
    LIST_EACH (option, options) {
        if (name_equal(option->name, "format") && option->value)
            return text_equal_ignoring_case(text_of(option->value), "binary");
    }
    return false;
}
