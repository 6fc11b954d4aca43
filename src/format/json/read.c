// JSON files as tables: each object is a row, and each key a column.
#include "data/array.h"
#include "data/utf8.h"
#include "format/json/members.h"
#include "format/survey/survey.h"

enum { JSON_MAX_KEYS = 4096, EDGE_SIZE = 4096 };

// The offset of the first or last byte that is not white space, or the input's size.
static Status find_edge(Arena *arena, const Input *input, bool is_last, uint64_t *edge,
                        char *byte) {
    char block[EDGE_SIZE];
    *edge = input->size;
    *byte = '\0';
    for (uint64_t done = 0; done < input->size; done += sizeof block) {
        size_t size = MIN(sizeof block, input->size - done);
        uint64_t start = is_last ? input->size - done - size : done;
        TRY(input_read(input, arena->context, start, block, size));
        Text text = text_trim((Text){block, size});
        if (text.size == 0) continue;
        const char *found = text.data + (is_last ? text.size - 1 : 0);
        *edge = start + (uint64_t)(found - block);
        *byte = *found;
        break;
    }
    return STATUS_OK;
}

static Status prepare(Arena *arena, Source *source, SourceFile *file, uint64_t *start) {
    JsonLayout *layout;
    char edge;
    TRY(ARENA_NEW(arena, layout, 1));
    TRY(find_edge(arena, &file->input, false, start, &edge));
    *layout = (JsonLayout){.is_array = edge == '[', .end = file->input.size};
    file->layout = layout;
    if (!layout->is_array) return STATUS_OK;
    ++*start;
    TRY(find_edge(arena, &file->input, true, &layout->end, &edge));
    if (edge == ']') return STATUS_OK;
    (void)error_set(arena_error(arena), SQLSTATE_INVALID_TEXT_REPRESENTATION,
                    "invalid JSON: the text starts an array, and does not end with its bracket");
    return input_locate_error(&file->input, arena->context, layout->end, NULL);
}

static size_t guess_start(const SourceFile *file, Text text) {
    const JsonLayout *layout = file->layout;
    for (const char *next = text.data; (next = strchr(next, '}'));) {
        next += 1 + strspn(next + 1, " \t\r\n");
        if (layout->is_array && *next == ',') next += 1 + strspn(next + 1, " \t\r\n");
        if (*next == '{') return (size_t)(next - text.data);
    }
    return text.size;
}

static void profile_value(Profile *profile, Text value, CellOrigin *origin) {
    char first = value.data[0];
    if (first == '{' || first == '[') return profile_add_document(profile);
    if (profile_is_settled(profile)) return;
    origin->readings = first == 't' || first == 'f' ? READING_BOOLEAN : READING_POINT_NUMBER;
    if (first == '"') {
        value = (Text){value.data + 1, value.size - 2};
        // A double that JSON cannot hold is exported as a string.
        bool is_special = text_equal(value, text_of("NaN")) ||
                          text_equal(value, text_of("Infinity")) ||
                          text_equal(value, text_of("-Infinity"));
        if (!is_special) origin->readings = READING_DATE | READING_TIME | READING_UUID;
    }
    profile_add(profile, value, origin);
}

static Status profile_rows(Piece *piece, const JsonRows *rows, bool wants_types) {
    CellOrigin origin = {&piece->file->input, .is_strict = true};
    for (uint32_t i = 0; i < rows->columns.count; i++) {
        const JsonColumn *column = &rows->columns.items[i];
        if (i == piece->names.count) {
            TRY(LIST_APPEND(&piece->arena, &piece->names, column->name));
            TRY(LIST_APPEND(&piece->arena, &piece->profiles, (Profile){0}));
        }
        for (Row row = 0; wants_types && column->values && row < rows->row_count; row++) {
            Text value = column->values[row];
            if (!value.data) continue;
            origin.offset =
                rows->window->offset + (uint64_t)(value.data - rows->window->bytes.data);
            profile_value(&piece->profiles.items[i], value, &origin);
        }
    }
    return STATUS_OK;
}

static Status survey(const Source *source, Piece *piece, Window *window, Arena *scratch) {
    const JsonLayout *layout = piece->file->layout;
    JsonRows rows = {layout,
                     window,
                     MIN(piece->limit, layout->end),
                     &piece->arena,
                     .checks_values = true,
                     .key_limit = JSON_MAX_KEYS};
    ArenaMark mark = arena_mark(scratch);
    do {
        arena_rewind(scratch, mark);
        TRY(json_rows_next(&rows, scratch));
        TRY(profile_rows(piece, &rows, !source_is_copy(source)));
        piece->row_count += rows.row_count;
    } while (rows.row_count > 0);
    piece->end = json_rows_position(&rows);
    return STATUS_OK;
}

static Status place_copied_keys(Arena *arena, const Source *source, SourceFile *file) {
    TRY(source_place_by_name(arena, source, file));
    for (uint32_t key = 0; key < file->names.count; key++) {
        bool is_placed = false;
        for (uint32_t i = 0; i < source->names.count; i++)
            is_placed |= file->places[i] == (int32_t)key;
        if (is_placed) continue;
        (void)error_set(arena_error(arena), SQLSTATE_BAD_COPY_FILE_FORMAT,
                        "%s: key \"%s\" is not a column that COPY fills", file->input.label,
                        file->names.items[key]);
        return error_hint(arena_error(arena),
                          "To load some keys only, select them from read_json.");
    }
    return STATUS_OK;
}

static Status inspect(Arena *arena, Source *source) {
    static const Surveyor surveyor = {prepare, guess_start, survey};
    TRY(survey_files(arena, source, &surveyor));
    if (source_is_copy(source)) {
        LIST_EACH (file, source->files) TRY(place_copied_keys(arena, source, file));
        return STATUS_OK;
    }
    TRY(source_unite_columns(arena, source));
    return source_decide_types(arena, source);
}

static Status start(Scan *scan) {
    const SourceFile *file = scan->morsel.file;
    JsonRows *rows;
    TRY(ARENA_NEW(scan->arena, rows, 1));
    *rows = (JsonRows){file->layout, .limit = scan->morsel.end, .arena = scan->arena,
                       .key_limit = JSON_MAX_KEYS};
    scan->state = rows;
    return window_open(scan->arena, &file->input, scan->morsel.start, &rows->window);
}

static Status json_as_cell(Arena *scratch, Type type, Text json, Text *cell);

// In the text form of an SQL array.
static Status array_as_cell(Arena *scratch, Type type, Text json, Text *cell) {
    Buffer text = {.context = scratch->context};
    Status status = STATUS_OK;
    buffer_append_byte(&text, '{');
    for (JsonMembers members = json_members(json);
         status == STATUS_OK && json_next_member(&members);) {
        Text element = {0};
        if (text.size > 1) buffer_append_byte(&text, ',');
        if (json_kind(members.value) != JSON_NULL)
            status = json_as_cell(scratch, type_element(type), members.value, &element);
        buffer_print(&text, element.data ? "\"" : "NULL");
        for (size_t i = 0; element.data && i < element.size; i++) {
            if (element.data[i] == '"' || element.data[i] == '\\') buffer_append_byte(&text, '\\');
            buffer_append_byte(&text, element.data[i]);
        }
        if (element.data) buffer_append_byte(&text, '"');
    }
    buffer_append_byte(&text, '}');
    TRY(buffer_finish(&text, scratch, cell));
    return status;
}

static inline Status json_as_cell(Arena *scratch, Type type, Text json, Text *cell) {
    *cell = json;
    if (type.kind == TYPE_JSON || type.kind == TYPE_JSONB) return STATUS_OK;
    if (json.data[0] == '"') return json_read_string(scratch, json, cell);
    if (json.data[0] != '[' || type.kind != TYPE_ARRAY) return STATUS_OK;
    return array_as_cell(scratch, type, json, cell);
}

static Status read_column(const Scan *scan, Arena *scratch, uint32_t column, Cells cells,
                          Vector *vector) {
    const JsonRows *rows = scan->state;
    const SourceFile *file = scan->morsel.file;
    const JsonColumn *key = json_rows_find(rows, text_of(file->names.items[file->places[column]]));
    Type type = scan->source->types.items[column];
    *vector = vector_null(type);
    if (!key || !key->values) return STATUS_OK;
    Text *texts;
    TRY(ARENA_TAKE(scratch, texts, cells.count));
    cells.cells = texts;
    Status status = STATUS_OK;
    for (Row row = 0; row < cells.count && status == STATUS_OK; row++) {
        texts[row] = key->values[row];
        if (texts[row].data) status = json_as_cell(scratch, type, texts[row], &texts[row]);
        cells.failed_row = row;
    }
    if (status == STATUS_OK && cells_convert(scratch, &cells, type, vector) == STATUS_OK)
        return STATUS_OK;
    const char *at = key->values[cells.failed_row].data;
    if (!at) return STATUS_FAILED;
    return window_locate_error(rows->window, scratch->context,
                               (size_t)(at - rows->window->bytes.data),
                               scan->source->names.items[column]);
}

static Status read_rows(Scan *scan, Arena *scratch, Batch *batch) {
    JsonRows *rows = scan->state;
    do {
        TRY(json_rows_next(rows, scratch));
        Cells cells = {.count = batch->row_count = rows->row_count};
        if (cells.count == 0) break;
        if (scan->rejects) TRY(ARENA_NEW(scratch, cells.rejected, bitmap_words(cells.count)));
        for (uint32_t i = 0; i < scan->columns.count; i++)
            TRY(read_column(scan, scratch, scan->columns.items[i], cells, &batch->columns[i]));
        if (scan->rejects) TRY(scan_reject_rows(scan, scratch, cells.rejected, batch));
    } while (batch->row_count == 0);
    return STATUS_OK;
}

const Format json_format = {.inspect = inspect, .start = start, .read = read_rows};
