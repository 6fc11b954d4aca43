#include "format/copy/binary.h"

#include <inttypes.h>

#include "format/source.h"

typedef struct {
    Window *window;
    size_t used;
    uint64_t row_count;
    bool is_done;
    Text *fields;
} BinaryScan;

static int32_t read_signed(Reader *reader, size_t size) {
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++) number = number << 8 | reader_byte(reader);
    return size == sizeof(int16_t) ? (int16_t)number : (int32_t)number;
}

static Status malformed(Error *error, const Input *input, const char *message) {
    return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "%s: %s", input->label, message);
}

static Status inspect_file(Arena *arena, Source *source, SourceFile *file) {
    const Input *input = &file->input;
    Text head;
    TRY(input_peek(input, arena, 0, BINARY_COPY_HEADER_SIZE, &head));
    if (head.size < BINARY_COPY_HEADER_SIZE ||
        memcmp(head.data, BINARY_COPY_HEADER, BINARY_COPY_SIGNATURE_SIZE) != 0)
        return malformed(arena_error(arena), input, "COPY file signature not recognized");
    Reader reader = reader_of(head);
    reader_take(&reader, BINARY_COPY_SIGNATURE_SIZE);
    if ((uint32_t)read_signed(&reader, sizeof(int32_t)) >> 16)
        return malformed(arena_error(arena), input, "unrecognized critical flags in the header");
    uint64_t start = head.size + (uint32_t)read_signed(&reader, sizeof(int32_t));
    if (start > input->size) return malformed(arena_error(arena), input, "invalid header length");
    TRY(source_place_in_order(arena, source, file));
    return LIST_APPEND(arena, &source->morsels, (Morsel){file, start, input->size});
}

static Status inspect(Arena *arena, Source *source) {
    LIST_EACH (file, source->files) TRY(inspect_file(arena, source, file));
    return STATUS_OK;
}

static Status start(Scan *scan) {
    BinaryScan *state;
    TRY(ARENA_NEW(scan->arena, state, 1));
    TRY(ARENA_NEW(scan->arena, state->fields, scan->source->names.count));
    scan->state = state;
    return window_open(scan->arena, &scan->morsel.file->input, scan->morsel.start, &state->window);
}

// Takes the next row if the window holds all of it.
static Status take_row(Scan *scan, Error *error, bool *is_taken) {
    BinaryScan *state = scan->state;
    const Window *window = state->window;
    Reader reader = reader_of(buffer_text(&window->bytes));
    reader_take(&reader, state->used);
    int32_t count = read_signed(&reader, sizeof(int16_t));
    *is_taken = false;
    if (reader.has_failed) return STATUS_OK;
    if (count == -1) {
        state->is_done = true;
        if (window->offset + state->used + sizeof(int16_t) == scan->morsel.end) return STATUS_OK;
        return malformed(error, window->input, "received copy data after EOF marker");
    }
    if ((uint32_t)count != scan->source->names.count) {
        return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                         "%s, row %" PRIu64 ": row field count is %d, expected %u",
                         window->input->label, state->row_count + 1, count,
                         scan->source->names.count);
    }
    for (int32_t i = 0; i < count && !reader.has_failed; i++) {
        int32_t size = read_signed(&reader, sizeof(int32_t));
        if (reader.has_failed) break;
        if (size < -1) return malformed(error, window->input, "invalid field size");
        state->fields[i] = size < 0 ? (Text){0} : reader_take(&reader, (size_t)size);
    }
    *is_taken = !reader.has_failed;
    if (*is_taken) state->used = window->bytes.size - reader_remaining(&reader);
    state->row_count += *is_taken;
    return STATUS_OK;
}

static Status convert_row(const Scan *scan, Arena *scratch, Batch *batch) {
    const BinaryScan *state = scan->state;
    for (uint32_t i = 0; i < scan->columns.count; i++) {
        uint32_t column = scan->columns.items[i];
        Vector *vector = &batch->columns[i];
        Value value = {.is_null = !state->fields[column].data};
        if (!value.is_null &&
            binary_form_parse(scratch, vector->type, state->fields[column], &value) != STATUS_OK) {
            return error_prefix(arena_error(scratch),
                                "%s, row %" PRIu64 ", column \"%s\": ", state->window->input->label,
                                state->row_count, scan->source->names.items[column]);
        }
        TRY(vector_set(scratch, vector, BATCH_ROWS, batch->row_count, &value));
    }
    batch->row_count++;
    return STATUS_OK;
}

static Status read_rows(Scan *scan, Arena *scratch, Batch *batch) {
    BinaryScan *state = scan->state;
    Window *window = state->window;
    for (uint32_t i = 0; i < scan->columns.count; i++) {
        Type type = scan->source->types.items[scan->columns.items[i]];
        TRY(vector_allocate(scratch, type, BATCH_ROWS, &batch->columns[i]));
    }
    while (!state->is_done && batch->row_count < BATCH_ROWS) {
        bool is_taken;
        TRY(take_row(scan, arena_error(scratch), &is_taken));
        if (is_taken) {
            TRY(convert_row(scan, scratch, batch));
            continue;
        }
        if (batch->row_count > 0 || state->is_done) break; // The rows borrow from the window.
        if (window->offset + window->bytes.size == scan->morsel.end) {
            if (state->used == window->bytes.size) break;
            return malformed(arena_error(scratch), window->input, "unexpected EOF in COPY data");
        }
        TRY(window_advance(window, scratch->context, state->used, scan->morsel.end));
        state->used = 0;
    }
    return STATUS_OK;
}

const Format binary_format = {.inspect = inspect, .start = start, .read = read_rows};
