// Inspects delimited files before they are read: their headers, morsels and types.
#include "format/csv/csv.h"
#include "format/survey/survey.h"

static Dialect dialect_of(const FormatOptions *options) {
    bool is_lenient = options->use == USE_FUNCTION;
    Dialect dialect = {.is_lenient = is_lenient,
                       .trims = is_lenient && options->trims != SWITCH_OFF,
                       .null = text_of(options->null)};
    if (options->delimiter) dialect.delimiter = options->delimiter[0];
    if (options->quote) dialect.quote = options->quote[0];
    if (options->escape[0] != dialect.quote && (dialect.quote || !is_lenient))
        dialect.escape = options->escape[0];
    return dialect;
}

static Status match_header(const Source *source, const Tokens *tokens, Arena *scratch,
                           bool ignores_case) {
    Record record = tokens->records[0];
    Error *error = arena_error(scratch);
    if (record.field_count != source->names.count) {
        return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                         "wrong number of fields in header line: got %u, expected %u",
                         record.field_count, source->names.count);
    }
    for (uint32_t i = 0; i < record.field_count; i++) {
        Text cell;
        const char *name = source->names.items[i];
        TRY(tokens_decode_field(tokens, scratch, record.first_field + i, &cell));
        if (!cell.data) cell = text_of("");
        if (text_equal(cell, text_of(name)) ||
            (ignores_case && text_equal_ignoring_case(cell, name)))
            continue;
        return error_set(
            error, SQLSTATE_BAD_COPY_FILE_FORMAT,
            "column name mismatch in header line field %u: got \"%.*s\", expected \"%s\"", i + 1,
            TEXT_ARGUMENTS(cell), name);
    }
    return STATUS_OK;
}

// The text format may end with a line that holds only \.
static Status drop_end_marker(Arena *scratch, Input *input) {
    Text tail;
    uint64_t start = input->size - MIN(input->size, strlen("\n\\.\r\n"));
    TRY(input_peek(input, scratch, start, SIZE_MAX, &tail));
    size_t size = tail.size;
    size -= size > 0 && tail.data[size - 1] == '\n';
    size -= size > 0 && tail.data[size - 1] == '\r';
    if (size < 2 || memcmp(tail.data + size - 2, "\\.", 2) != 0) return STATUS_OK;
    if (size == 2 || tail.data[size - 3] == '\n' || tail.data[size - 3] == '\r')
        input->size = start + size - 2;
    return STATUS_OK;
}

static Status read_copy_head(Arena *scratch, const Source *source, SourceFile *file,
                             uint64_t *start) {
    CsvLayout *layout = file->layout;
    HeaderRule header = source->options.header;
    Window *window;
    Tokens *tokens;
    if (source->options.kind == FORMAT_TEXT) TRY(drop_end_marker(scratch, &file->input));
    if (file->input.size == 0) return STATUS_OK;
    TRY(window_open(scratch, &file->input, 0, &window));
    TRY(tokens_open(scratch, layout->dialect, window, 1, &tokens));
    TRY(tokens_advance(tokens, scratch->context));
    const char *end = window->bytes.data + tokens->marks[tokens->records[0].field_count];
    layout->line_end = end[0] != '\r' ? "\n" : end[1] == '\n' ? "\r\n" : "\r";
    if (header == HEADER_ABSENT) return STATUS_OK;
    TRY(window_check_utf8(window, scratch->context, tokens->used));
    if (header == HEADER_PRESENT ||
        match_header(source, tokens, scratch, header == HEADER_DETECT) == STATUS_OK) {
        *start = tokens->used;
        return STATUS_OK;
    }
    if (header == HEADER_DETECT && error_is(arena_error(scratch), "22")) return STATUS_OK;
    return window_locate_error(window, scratch->context, 0, NULL);
}

static Status prepare(Arena *arena, Source *source, SourceFile *file, uint64_t *start) {
    CsvLayout *layout;
    TRY(ARENA_NEW(arena, layout, 1));
    layout->dialect = dialect_of(&source->options);
    file->layout = layout;
    if (source_is_copy(source)) {
        layout->field_count = source->names.count;
        TRY(source_place_in_order(arena, source, file));
        ArenaMark mark = arena_mark(arena);
        TRY(read_copy_head(arena, source, file, start));
        arena_rewind(arena, mark);
        return STATUS_OK;
    }
    TRY(csv_sniff(arena, &source->options, &file->input, layout, start));
    for (uint32_t i = 0; i < layout->field_count; i++)
        TRY(names_append_unique(arena, &file->names, text_trim(layout->first_row[i])));
    return STATUS_OK;
}

static size_t guess_start(const SourceFile *file, Text text) {
    size_t at = strcspn(text.data, "\r\n");
    if (at + 1 >= text.size) return text.size;
    return at + 1 + (text.data[at] == '\r' && text.data[at + 1] == '\n');
}

static Status profile_records(Piece *piece, const Tokens *tokens, Arena *scratch) {
    CellOrigin origin = {&piece->file->input, .readings = READING_ANY};
    Text *cells;
    TRY(ARENA_TAKE(scratch, cells, tokens->record_count));
    for (uint32_t place = 0; place < piece->profiles.count; place++) {
        Profile *profile = &piece->profiles.items[place];
        if (profile_is_settled(profile)) continue;
        TRY(tokens_decode_column(tokens, scratch, tokens->records, tokens->record_count, place,
                                 piece->file->names.items[place], cells));
        for (uint32_t row = 0; row < tokens->record_count && !profile_is_settled(profile); row++) {
            if (!cells[row].data) continue;
            origin.offset = tokens_field_offset(tokens, tokens->records[row].first_field + place);
            profile_add(profile, cells[row], &origin);
        }
    }
    return STATUS_OK;
}

static Status survey(const Source *source, Piece *piece, Window *window, Arena *scratch) {
    const CsvLayout *layout = piece->file->layout;
    Tokens *tokens;
    TRY(tokens_open(scratch, layout->dialect, window, piece->limit, &tokens));
    tokens->wants_fields = !source_is_copy(source);
    TRY(LIST_NEW(&piece->arena, &piece->profiles, piece->file->names.count));
    // The last piece of a COPY ends with the file, and its faults are found when it is read.
    piece->end = piece->limit;
    if (!tokens->wants_fields && piece->limit == piece->file->input.size) return STATUS_OK;
    ArenaMark mark = arena_mark(scratch);
    do {
        TRY(tokens_advance(tokens, scratch->context));
        if (!tokens->wants_fields) continue;
        TRY(csv_check_records(source, piece->file, tokens, scratch->context,
                              &piece->empty_row_count));
        TRY(profile_records(piece, tokens, scratch));
        piece->row_count += tokens->record_count;
        arena_rewind(scratch, mark);
    } while (tokens->used > 0);
    piece->end = window->offset;
    return STATUS_OK;
}

// Columns headed 2021, 2022 and so on.
static bool has_years_in_a_row(const CsvLayout *layout) {
    for (uint32_t i = 2; i < layout->field_count; i++) {
        Text a = layout->first_row[i - 1], b = layout->first_row[i];
        if (a.size == 4 && b.size == 4 && cell_readings(a) && cell_readings(b) &&
            (memcmp(a.data, "19", 2) == 0 || memcmp(a.data, "20", 2) == 0) &&
            memcmp(a.data, b.data, 3) == 0 && b.data[3] == a.data[3] + 1)
            return !cell_readings(layout->first_row[0]);
    }
    return false;
}

// The first row is data if it has values like the rows below, and no word above such a column.
static bool starts_with_header(const FormatOptions *options, const SourceFile *file) {
    const CsvLayout *layout = file->layout;
    if (options->header != HEADER_DETECT) return options->header == HEADER_PRESENT;
    bool has_value = false;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const Profile *profile = &file->profiles[i];
        if (layout->first_row[i].size == 0) continue;
        uint32_t readings = cell_readings(layout->first_row[i]);
        if (profile_is_typed(profile) && !(readings & ~profile->excluded)) return true;
        if (profile_is_empty(profile) && !readings) return true;
        has_value |= readings && (profile_is_typed(profile) || profile_is_empty(profile));
    }
    return !has_value || has_years_in_a_row(layout);
}

static Status take_first_row_as_data(Arena *arena, Source *source, SourceFile *file) {
    const CsvLayout *layout = file->layout;
    CellOrigin origin = {&file->input, layout->first_row_offset, READING_ANY};
    file->names = (NameList){0};
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (layout->first_row[i].data)
            profile_add(&file->profiles[i], layout->first_row[i], &origin);
        TRY(names_append_unique(arena, &file->names, text_of("")));
    }
    source->row_count++;
    if (source->options.header == HEADER_DETECT && source->options.names.count == 0) {
        format_notify(arena->context, "Pass header => true if it holds the names of the columns.",
                      "the first row of %s is read as data", file->input.label);
    }
    uint32_t at = 0;
    while (at < source->morsels.count && source->morsels.items[at].file < file) at++;
    if (at == source->morsels.count || source->morsels.items[at].file != file) {
        TRY(LIST_APPEND(arena, &source->morsels, (Morsel){0}));
        Morsel *morsel = &source->morsels.items[at];
        memmove(morsel + 1, morsel, (source->morsels.count - 1 - at) * sizeof *morsel);
        *morsel = (Morsel){file, .end = file->input.size};
    }
    source->morsels.items[at].start = layout->first_row_offset;
    return STATUS_OK;
}

// A row of totals is read like any other, but it would double a sum unnoticed.
static Status mention_totals(Arena *arena, const SourceFile *file) {
    enum { TAIL_SIZE = 1024 };
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum"};
    const Input *input = &file->input;
    const CsvLayout *layout = file->layout;
    ArenaMark mark = arena_mark(arena);
    Text tail;
    TRY(input_peek(input, arena, input->size - MIN(input->size, (uint64_t)TAIL_SIZE), TAIL_SIZE,
                   &tail));
    tail = text_trim(tail);
    const char *start = memrchr(tail.data, '\n', tail.size);
    const char stops[] = {layout->dialect.delimiter, '"', '\0'};
    if (start) start += 1 + strspn(start + 1, stops);
    for (size_t i = 0; start && layout->field_count > 1 && i < COUNT_OF(words); i++) {
        if (!text_equal_ignoring_case((Text){start, strcspn(start, stops)}, words[i])) continue;
        format_notify(arena->context, "Leave it out with WHERE if it is not data.",
                      "the last row of %s looks like a row of totals", input->label);
    }
    arena_rewind(arena, mark);
    return STATUS_OK;
}

static Status name_columns(Arena *arena, Source *source, SourceFile *file) {
    const CsvLayout *layout = file->layout;
    NameList given = source->options.names;
    if (layout->field_count == 0) return STATUS_OK;
    if (layout->title_line_count > 0) {
        format_notify(arena->context, "Pass skip => n to say how many lines to skip.",
                      "skipped %u %s above the header of %s", layout->title_line_count,
                      layout->title_line_count == 1 ? "line" : "lines", file->input.label);
    }
    TRY(mention_totals(arena, file));
    if (!starts_with_header(&source->options, file)) {
        TRY(take_first_row_as_data(arena, source, file));
    } else {
        // A delimiter at the end of each line makes no column.
        while (file->names.count > 1 && !layout->first_row[file->names.count - 1].data &&
               profile_is_empty(&file->profiles[file->names.count - 1]))
            file->names.count--;
    }
    if (given.count > file->names.count) {
        return error_set(arena_error(arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                         "option \"names\" has %u names, but %s has %u columns", given.count,
                         file->input.label, file->names.count);
    }
    NameList found = file->names;
    if (given.count > 0) file->names = (NameList){0};
    for (uint32_t i = 0; i < found.count && given.count > 0; i++) {
        const char *name = i < given.count ? given.items[i] : found.items[i];
        TRY(names_append_unique(arena, &file->names, text_of(name)));
    }
    return STATUS_OK;
}

static Status inspect(Arena *arena, Source *source) {
    static const Surveyor surveyor = {prepare, guess_start, survey};
    TRY(survey_files(arena, source, &surveyor));
    if (source_is_copy(source)) return STATUS_OK;
    LIST_EACH (file, source->files) TRY(name_columns(arena, source, file));
    TRY(source_unite_columns(arena, source));
    return source_decide_types(arena, source);
}

const Format csv_format = {.inspect = inspect, .start = csv_start, .read = csv_read};
