// Reads a morsel of delimited text: a window of records at a time, and then column by column.
#include "format/csv/csv.h"

typedef struct {
    Tokens *tokens;
    uint32_t next_record;
    Text *cells;
} CsvScan;

static Status fail_at_record(const Tokens *tokens, Context *context, Record record) {
    return window_locate_error(tokens->window, context,
                               (uint32_t)(tokens->marks[record.first_field] + 1), NULL);
}

static Status check_line_end(const CsvLayout *layout, const Tokens *tokens, Record record,
                             Error *error) {
    const char *end =
        tokens->window->bytes.data + tokens->marks[record.first_field + record.field_count];
    bool is_crlf = end[0] == '\r' && end[1] == '\n';
    if (!end[0] || (end[0] == layout->line_end[0] && is_crlf == (layout->line_end[1] != '\0')))
        return STATUS_OK;
    const char *culprit =
        end[0] == '\n' || (is_crlf && layout->line_end[0] == '\r') ? "newline" : "carriage return";
    (void)error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "%s %s found in data",
                    layout->dialect.quote ? "unquoted" : "literal", culprit);
    return error_hint(error, "Every line must end as the first does. read_csv takes a mixture.");
}

static Status check_copied_record(const Source *source, const CsvLayout *layout,
                                  const Tokens *tokens, Record record, Error *error) {
    TRY(check_line_end(layout, tokens, record, error));
    if (LIKELY(record.field_count == layout->field_count)) return STATUS_OK;
    if (record.field_count < layout->field_count) {
        return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "missing data for column \"%s\"",
                         source->names.items[record.field_count]);
    }
    if (record.field_count == 1 && tokens_raw_field(tokens, record.first_field).size == 0)
        return STATUS_OK; // A row of a table with no columns.
    return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "extra data after last expected column");
}

static Status check_field_count(const Source *source, const CsvLayout *layout, const Tokens *tokens,
                                Record record, Error *error) {
    uint32_t expected = layout->field_count, found = record.field_count;
    if (found > expected &&
        tokens_record_is_empty(tokens, (Record){record.first_field + expected, found - expected}))
        return STATUS_OK;
    if (found < expected && source->options.pads == SWITCH_ON) return STATUS_OK;
    if (found == expected - 1 && !layout->first_row[found].data) return STATUS_OK;
    (void)error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "expected %u fields, but found %u",
                    expected, found);
    if (found < expected)
        return error_hint(error, "Pass null_padding => true to fill short rows with NULLs.");
    return error_hint(error, "A value that holds the delimiter needs quotes. If the header is on a "
                             "later line, pass skip => n.");
}

Status csv_check_records(const Source *source, const SourceFile *file, Tokens *tokens,
                         Context *context, uint64_t *empty_row_count) {
    const CsvLayout *layout = file->layout;
    bool is_copy = source_is_copy(source);
    uint32_t kept_count = 0;
    TRY(window_check_utf8(tokens->window, context, tokens->used));
    for (uint32_t i = 0; i < tokens->record_count; i++) {
        Record record = tokens->records[i];
        bool is_whole = record.field_count == layout->field_count;
        Status status = STATUS_OK;
        if (is_copy) {
            status = check_copied_record(source, layout, tokens, record, context->error);
        } else if (UNLIKELY(tokens_record_is_empty(tokens, record))) {
            if (!is_whole || source->options.keeps_empty_rows != SWITCH_ON) {
                *empty_row_count += is_whole;
                continue;
            }
        } else if (UNLIKELY(!is_whole)) {
            status = check_field_count(source, layout, tokens, record, context->error);
        }
        if (UNLIKELY(status != STATUS_OK)) return fail_at_record(tokens, context, record);
        tokens->records[kept_count++] = record;
    }
    tokens->record_count = kept_count;
    return STATUS_OK;
}

Status csv_start(Scan *scan) {
    const SourceFile *file = scan->morsel.file;
    const CsvLayout *layout = file->layout;
    CsvScan *state;
    Window *window;
    TRY(ARENA_NEW(scan->arena, state, 1));
    TRY(ARENA_TAKE(scan->arena, state->cells,
                   MIN((uint64_t)BATCH_ROWS, scan->morsel.end - scan->morsel.start + 1)));
    TRY(window_open(scan->arena, &file->input, scan->morsel.start, &window));
    TRY(tokens_open(scan->arena, layout->dialect, window, scan->morsel.end, &state->tokens));
    state->tokens->end = scan->morsel.end;
    scan->state = state;
    return STATUS_OK;
}

static Status force_nulls(const FormatOptions *options, const char *name, Arena *scratch,
                          Text *cells, uint32_t count) {
    bool forces_null = column_is_chosen(options->force_null, name);
    bool forces_value = column_is_chosen(options->force_not_null, name);
    if (!forces_null && !forces_value) return STATUS_OK;
    Text null = text_of(options->null);
    TRY(ALLOCATED(null.data = arena_copy_text(scratch, null.data, null.size)));
    for (uint32_t row = 0; row < count; row++) {
        if (!cells[row].data && forces_value)
            cells[row] = null;
        else if (cells[row].data && forces_null && text_equal(cells[row], null))
            cells[row] = (Text){0};
    }
    return STATUS_OK;
}

static Status read_column(const Scan *scan, Arena *scratch, uint32_t column, const Record *records,
                          Cells *cells, Vector *vector) {
    const Source *source = scan->source;
    const CsvScan *state = scan->state;
    const char *name = source->names.items[column];
    uint32_t place = (uint32_t)scan->morsel.file->places[column];
    TRY(tokens_decode_column(state->tokens, scratch, records, cells->count, place, name,
                             state->cells));
    TRY(force_nulls(&source->options, name, scratch, state->cells, cells->count));
    if (source->spellings) cells->spelling = source->spellings[column];
    return cells_convert(scratch, cells, source->types.items[column], vector);
}

static Status read_records(Scan *scan, Arena *scratch, const Record *records, Batch *batch) {
    const CsvScan *state = scan->state;
    Cells cells = {state->cells, batch->row_count};
    if (scan->rejects) TRY(ARENA_NEW(scratch, cells.rejected, bitmap_words(cells.count)));
    // After a bad value, the later columns are read up to its row, to find the first of all.
    Error first;
    int64_t failed_column = -1;
    for (uint32_t i = 0; i < scan->columns.count; i++) {
        uint32_t column = scan->columns.items[i];
        cells.failed_row = UINT32_MAX;
        if (read_column(scan, scratch, column, records, &cells, &batch->columns[i]) == STATUS_OK)
            continue;
        if (cells.failed_row == UINT32_MAX) return STATUS_FAILED;
        first = *arena_error(scratch);
        failed_column = column;
        cells.count = cells.failed_row;
    }
    if (failed_column < 0)
        return scan->rejects ? scan_reject_rows(scan, scratch, cells.rejected, batch) : STATUS_OK;
    *arena_error(scratch) = first;
    const SourceFile *file = scan->morsel.file;
    uint32_t field = records[cells.count].first_field + (uint32_t)file->places[failed_column];
    return input_locate_error(&file->input, scratch->context,
                              tokens_field_offset(state->tokens, field),
                              scan->source->names.items[failed_column]);
}

Status csv_read(Scan *scan, Arena *scratch, Batch *batch) {
    CsvScan *state = scan->state;
    Tokens *tokens = state->tokens;
    for (batch->row_count = 0; batch->row_count == 0;) {
        if (state->next_record == tokens->record_count) {
            uint64_t empty_row_count = 0;
            state->next_record = 0;
            TRY(tokens_advance(tokens, scratch->context));
            if (tokens->used == 0) break;
            TRY(csv_check_records(scan->source, scan->morsel.file, tokens, scratch->context,
                                  &empty_row_count));
            continue;
        }
        // Even batches, so that none is a sliver.
        uint32_t left = tokens->record_count - state->next_record;
        uint32_t batch_count = (left + BATCH_ROWS - 1) / BATCH_ROWS;
        batch->row_count = (left + batch_count - 1) / batch_count;
        const Record *records = tokens->records + state->next_record;
        state->next_record += batch->row_count;
        TRY(read_records(scan, scratch, records, batch));
    }
    return STATUS_OK;
}
