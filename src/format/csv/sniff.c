// Finds how a CSV file is laid out from its first lines: the delimiter, and any title.
#include "format/csv/csv.h"

enum { SAMPLE_RECORDS = 200, MOST_TITLE_LINES = 24 };

typedef struct {
    uint32_t field_count, filled_count, typed_count;
    bool starts_empty;
    uint64_t offset;
} Line;

// The first records, as one delimiter cuts them.
typedef struct {
    char delimiter;
    Line lines[SAMPLE_RECORDS];
    uint32_t count;
    uint32_t first_row; // After any title.
    uint32_t match_count, mismatch_count;
} Sample;

static Status describe_line(const Tokens *tokens, Arena *scratch, Record record, Line *line) {
    *line = (Line){record.field_count, .offset = tokens_field_offset(tokens, record.first_field)};
    for (uint32_t i = 0; i < record.field_count; i++) {
        Text cell;
        if (tokens_decode_field(tokens, scratch, record.first_field + i, &cell) != STATUS_OK) {
            if (!error_is(arena_error(scratch), "22")) return STATUS_FAILED;
            cell = tokens_raw_field(tokens, record.first_field + i);
        }
        line->starts_empty |= i == 0 && cell.size == 0;
        line->filled_count += cell.size > 0;
        line->typed_count += cell.size > 0 && cell_readings(cell) != 0;
    }
    return STATUS_OK;
}

static Status take_sample(Arena *scratch, Dialect dialect, const Input *input, uint64_t start,
                          Sample *sample) {
    ArenaMark mark = arena_mark(scratch);
    Window *window;
    Tokens *tokens;
    dialect.delimiter = sample->delimiter;
    dialect.null = text_of("");
    TRY(window_open(scratch, input, start, &window));
    window->size_limit = 64 * WINDOW_SIZE;
    TRY(tokens_open(scratch, dialect, window, MIN(input->size, start + WINDOW_SIZE), &tokens));
    do {
        if (tokens_advance(tokens, scratch->context) != STATUS_OK) {
            // With the wrong delimiter, a quote may seem never to close.
            if (error_is(arena_error(scratch), "22") || error_is(arena_error(scratch), "54")) break;
            return STATUS_FAILED;
        }
        for (uint32_t i = 0; i < tokens->record_count && sample->count < SAMPLE_RECORDS; i++)
            TRY(describe_line(tokens, scratch, tokens->records[i],
                              &sample->lines[sample->count++]));
    } while (tokens->used > 0 && sample->count < SAMPLE_RECORDS);
    arena_rewind(scratch, mark);
    return STATUS_OK;
}

static uint32_t skip_blank_lines(const Sample *sample, uint32_t line) {
    while (line < sample->count && sample->lines[line].filled_count == 0) line++;
    return line;
}

static bool is_like(const Line *line, const Line *first) {
    return line->field_count == first->field_count ||
           (line->field_count > first->field_count && line->filled_count <= first->field_count &&
            first->field_count > 1);
}

static void count_matches(Sample *sample, uint32_t first_row) {
    sample->first_row = first_row;
    sample->match_count = sample->mismatch_count = 0;
    for (uint32_t i = first_row; i < sample->count; i = skip_blank_lines(sample, i + 1)) {
        bool matches = is_like(&sample->lines[i], &sample->lines[first_row]);
        sample->match_count += matches;
        sample->mismatch_count += !matches;
    }
}

// A header that follows a title is all words, and is wider than the title's lines.
static bool is_header_after_title(const Sample *sample, uint32_t first, uint32_t candidate) {
    const Line *header = &sample->lines[candidate];
    bool follows_gap = sample->lines[candidate - 1].filled_count == 0;
    if (header->filled_count < 2 || header->filled_count + 1 < header->field_count ||
        (follows_gap ? header->typed_count == header->filled_count : header->typed_count > 0))
        return false;
    // Two fields of words under a single word are as likely one column, whose values have a comma.
    if (!follows_gap && header->filled_count == 2 &&
        (candidate + 1 == sample->count || header[1].typed_count == 0))
        return false;
    for (uint32_t i = first; i < candidate; i++) {
        const Line *line = &sample->lines[i];
        bool is_padded = line->field_count >= header->field_count;
        if (line->filled_count == 0 || (follows_gap && !is_padded)) continue;
        if (is_padded && (line->starts_empty || line->typed_count == line->filled_count))
            return false;
        if (follows_gap ? line->filled_count >= header->filled_count || line->filled_count > 2
                        : line->filled_count > (header->filled_count > 3 && !is_padded ? 2 : 1) ||
                              (is_padded && header->filled_count == 2))
            return false;
    }
    return true;
}

// Names for groups of columns, with gaps between them, above the names of the columns.
static bool is_header_after_groups(const Sample *sample, uint32_t first, uint32_t candidate) {
    const Line *groups = &sample->lines[first], *header = &sample->lines[candidate];
    return candidate == first + 1 && candidate + 1 < sample->count &&
           groups->field_count == header->field_count && groups->typed_count == 0 &&
           groups->filled_count + 2 <= groups->field_count && header->typed_count == 0 &&
           header->filled_count == header->field_count && header[1].typed_count >= 2;
}

static void find_first_row(Sample *sample, bool may_have_title) {
    uint32_t first = skip_blank_lines(sample, 0);
    for (uint32_t line = first + 1; may_have_title && line < MIN(sample->count, MOST_TITLE_LINES);
         line++) {
        if (!is_header_after_title(sample, first, line) &&
            !is_header_after_groups(sample, first, line))
            continue;
        count_matches(sample, line);
        bool follows_gap = sample->lines[line - 1].filled_count == 0;
        if (sample->match_count >= 2 && sample->match_count > sample->mismatch_count &&
            (follows_gap || sample->mismatch_count <= sample->match_count / 4))
            return;
    }
    count_matches(sample, first);
}

static uint32_t field_count_of(const Sample *sample) {
    return sample->first_row < sample->count ? sample->lines[sample->first_row].field_count : 0;
}

// The delimiter that makes the most lines alike wins, and then the one that makes most fields.
static bool is_better(const Sample *sample, const Sample *best) {
    if (field_count_of(sample) < 2) return false;
    if (field_count_of(best) < 2) return true;
    if (sample->match_count != best->match_count) return sample->match_count > best->match_count;
    return field_count_of(sample) > field_count_of(best);
}

// Passes the lines that the option "skip" counts, and a first line such as "sep=;".
static Status skip_lines(Arena *scratch, const FormatOptions *options, const Input *input,
                         uint64_t *start, char *delimiter) {
    Window *window;
    Tokens *tokens;
    TRY(window_open(scratch, input, 0, &window));
    TRY(tokens_open(scratch, (Dialect){.delimiter = '\n'}, window, input->size, &tokens));
    for (int64_t left = options->skip; left > 0; left -= tokens->record_count) {
        TRY(tokens_advance(tokens, scratch->context));
        *start = left < tokens->record_count
                     ? tokens_field_offset(tokens, tokens->records[left].first_field)
                     : window->offset + tokens->used;
        if (tokens->used == 0) break;
    }
    Text head;
    TRY(input_peek(input, scratch, *start, strlen("sep=;\n"), &head));
    if (head.size < strlen("sep=;\n") || memcmp(head.data, "sep=", 4) != 0 ||
        !strchr(",;|\t", head.data[4]) || !strchr("\r\n", head.data[5]))
        return STATUS_OK;
    if (!*delimiter) *delimiter = head.data[4];
    *start += head.size;
    return STATUS_OK;
}

static Status choose_sample(Arena *scratch, const FormatOptions *options, const Input *input,
                            CsvLayout *layout) {
    char given[2] = {(char)(options->delimiter ? options->delimiter[0] : '\0')};
    uint64_t start = 0;
    Sample *best, *sample;
    TRY(skip_lines(scratch, options, input, &start, given));
    TRY(ARENA_NEW(scratch, best, 1));
    TRY(ARENA_NEW(scratch, sample, 1));
    // Commas come last: they lose a tie, because they also stand in numbers and sentences.
    for (const char *next = given[0] ? given : "\n\t;|,"; *next; next++) {
        *sample = (Sample){.delimiter = *next};
        TRY(take_sample(scratch, layout->dialect, input, start, sample));
        find_first_row(sample, options->skip < 0 && options->header != HEADER_ABSENT);
        if (!best->delimiter || is_better(sample, best)) *best = *sample;
    }
    layout->dialect.delimiter = best->delimiter;
    bool has_row = best->first_row < best->count;
    layout->first_row_offset = has_row ? best->lines[best->first_row].offset : start;
    if (best->first_row > skip_blank_lines(best, 0)) layout->title_line_count = best->first_row;
    return STATUS_OK;
}

static Status read_first_row(Arena *arena, Arena *scratch, const Input *input, CsvLayout *layout,
                             uint64_t *end) {
    Window *window;
    Tokens *tokens;
    TRY(window_open(scratch, input, layout->first_row_offset, &window));
    TRY(tokens_open(scratch, layout->dialect, window, 0, &tokens));
    do {
        layout->first_row_offset = *end = window->offset + tokens->used;
        if (*end == input->size) return STATUS_OK;
        tokens->limit = *end + 1;
        TRY(tokens_advance(tokens, scratch->context));
    } while (tokens_record_is_empty(tokens, tokens->records[0]));
    TRY(window_check_utf8(window, scratch->context, tokens->used));
    *end = window->offset + tokens->used;
    layout->field_count = tokens->records[0].field_count;
    if (layout->field_count > FORMAT_MAX_COLUMNS) {
        return error_set(arena_error(arena), SQLSTATE_TOO_MANY_COLUMNS,
                         "%s has more than %d columns", input->label, FORMAT_MAX_COLUMNS);
    }
    TRY(ARENA_NEW(arena, layout->first_row, layout->field_count));
    for (uint32_t i = 0; i < layout->field_count; i++) {
        Text *cell = &layout->first_row[i];
        TRY(tokens_decode_column(tokens, scratch, tokens->records, 1, i, NULL, cell));
        if (cell->data) TRY(ALLOCATED(cell->data = arena_copy_text(arena, cell->data, cell->size)));
    }
    return STATUS_OK;
}

Status csv_sniff(Arena *arena, const FormatOptions *options, const Input *input, CsvLayout *layout,
                 uint64_t *second_row_offset) {
    Arena scratch = {.context = arena->context};
    Status status = choose_sample(&scratch, options, input, layout);
    if (status == STATUS_OK)
        status = read_first_row(arena, &scratch, input, layout, second_row_offset);
    arena_release(&scratch);
    return status;
}
