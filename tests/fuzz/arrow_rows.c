#include "arrow_rows.h"

#include <errno.h>
#include <stdlib.h>

#include "freshet_arrow.h"

enum { MOST_ROWS = 1000, UUID_SIZE = 16 };

struct Piece {
    Piece *earlier;
    _Alignas(16) char data[];
};

void *pieces_allocate(Piece **pieces, size_t size) {
    Piece *piece = calloc(1, sizeof *piece + size);
    if (!piece) abort();
    piece->earlier = *pieces;
    *pieces = piece;
    return piece->data;
}

void pieces_free(Piece *pieces) {
    for (Piece *earlier; pieces; pieces = earlier) {
        earlier = pieces->earlier;
        free(pieces);
    }
}

typedef enum { LAYOUT_FIXED, LAYOUT_BITS, LAYOUT_BYTES, LAYOUT_CODES } Layout;

typedef struct {
    const char *format;
    Layout layout;
    size_t width;
    FreshetType type; // Of the columns that travel in this form.
} Form;

static const Form forms[] = {
    {"b", LAYOUT_BITS, 0, FRESHET_BOOLEAN},
    {"s", LAYOUT_FIXED, 2, FRESHET_SMALLINT},
    {"i", LAYOUT_FIXED, 4, FRESHET_INTEGER},
    {"l", LAYOUT_FIXED, 8, FRESHET_BIGINT},
    {"f", LAYOUT_FIXED, 4, FRESHET_REAL},
    {"g", LAYOUT_FIXED, 8, FRESHET_DOUBLE},
    {"w:16", LAYOUT_FIXED, UUID_SIZE, FRESHET_UUID},
    {"z", LAYOUT_BYTES, 0, FRESHET_BYTEA},
    {"u", LAYOUT_BYTES},
    {"i", LAYOUT_CODES, 4},
    {"c", LAYOUT_FIXED, 1},
    {"S", LAYOUT_FIXED, 2},
    {"I", LAYOUT_FIXED, 4},
    {"e", LAYOUT_FIXED, 2},
    {"w:5", LAYOUT_FIXED, 5},
    {"tdD", LAYOUT_FIXED, 4},
    {"tin", LAYOUT_FIXED, 16},
    {"d:9,2", LAYOUT_FIXED, 16},
};
enum { FORM_OF_BYTES = 7 };

static Text copy_cell(Piece **pieces, Text cell, bool reverses) {
    if (!cell.data) return cell;
    char *data = pieces_allocate(pieces, cell.size);
    for (size_t i = 0; i < cell.size; i++) data[i] = cell.data[reverses ? cell.size - 1 - i : i];
    return (Text){data, cell.size};
}

static ArrowRows allocate_rows(Piece **pieces, size_t column_count, size_t row_count) {
    ArrowRows rows = {pieces_allocate(pieces, column_count * sizeof(RowsColumn)), column_count};
    for (size_t i = 0; i < column_count; i++)
        rows.columns[i].cells = pieces_allocate(pieces, row_count * sizeof(Text));
    return rows;
}

static uint32_t find_form(const FreshetStatement *statement, size_t column) {
    uint32_t form = 0;
    while (form <= FORM_OF_BYTES &&
           forms[form].type != freshet_column(statement, (int)column)->type)
        form++;
    return form;
}

bool arrow_rows_can_read(const FreshetStatement *statement) {
    for (size_t i = 0; i < (size_t)freshet_column_count(statement); i++) {
        if (find_form(statement, i) > FORM_OF_BYTES) return false;
    }
    return true;
}

bool arrow_rows_read(Piece **pieces, FreshetStatement *statement, ArrowRows *rows) {
    *rows = allocate_rows(pieces, (size_t)freshet_column_count(statement), MOST_ROWS);
    for (size_t i = 0; i < rows->column_count; i++) rows->columns[i].form = find_form(statement, i);
    FreshetResult result;
    for (; (result = freshet_step(statement)) == FRESHET_ROW; rows->row_count++) {
        if (rows->row_count == MOST_ROWS) return false;
        for (size_t i = 0; i < rows->column_count; i++) {
            RowsColumn *column = &rows->columns[i];
            Text cell;
            cell.data = freshet_column_binary(statement, (int)i, &cell.size);
            // The binary form of a number is big-endian.
            column->cells[rows->row_count] =
                copy_cell(pieces, cell, forms[column->form].type <= FRESHET_DOUBLE);
        }
    }
    return result == FRESHET_DONE;
}

ArrowRows arrow_rows_copy(Piece **pieces, ArrowRows rows, size_t first, size_t count) {
    ArrowRows copy = allocate_rows(pieces, rows.column_count, count);
    copy.row_count = count;
    for (size_t i = 0; i < rows.column_count; i++) {
        copy.columns[i].form = rows.columns[i].form;
        for (size_t row = 0; row < count; row++)
            copy.columns[i].cells[row] =
                copy_cell(pieces, rows.columns[i].cells[first + row], false);
    }
    return copy;
}

static void release_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void release_array(struct ArrowArray *array) { array->release = NULL; }
static void release_stream(struct ArrowArrayStream *stream) { stream->release = NULL; }

static void lay_out_bytes(Piece **pieces, const Text *cells, struct ArrowArray *array) {
    int32_t *ends = pieces_allocate(pieces, (size_t)(array->length + 1) * sizeof *ends);
    for (int64_t row = 0; row < array->length; row++)
        ends[row + 1] = ends[row] + (cells[row].data ? (int32_t)cells[row].size : 0);
    char *bytes = pieces_allocate(pieces, (size_t)ends[array->length]);
    for (int64_t row = 0; row < array->length; row++)
        copy_bytes(bytes + ends[row], cells[row].data, (size_t)(ends[row + 1] - ends[row]));
    array->buffers[1] = ends;
    array->buffers[2] = bytes;
    array->n_buffers = 3;
}

static void *lay_out_slots(Piece **pieces, const Form *form, const Text *cells, size_t count) {
    uint8_t *slots = pieces_allocate(pieces, MAX(count * form->width, (count + 7) / 8));
    for (size_t row = 0; row < count; row++) {
        Text cell = cells[row];
        if (form->layout == LAYOUT_CODES) cell = (Text){(const char *)&row, sizeof row};
        if (!cell.data || cell.size == 0) continue;
        if (form->layout == LAYOUT_BITS) slots[row / 8] |= (uint8_t)((*cell.data & 1) << row % 8);
        memcpy(slots + row * form->width, cell.data, MIN(cell.size, form->width));
    }
    return slots;
}

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[3];
} Node;

static Node *new_node(Piece **pieces, const char *format, size_t count) {
    Node *node = pieces_allocate(pieces, sizeof *node);
    node->schema = (struct ArrowSchema){format, "", .release = release_schema};
    node->array = (struct ArrowArray){(int64_t)count, .n_buffers = 1, .buffers = node->buffers,
                                      .release = release_array};
    return node;
}

static Node *lay_out_column(Piece **pieces, RowsColumn column, size_t count) {
    static const char uuid_metadata[] = "\1\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow.uuid";
    const Form *form = &forms[column.form % COUNT_OF(forms)];
    Node *node = new_node(pieces, form->format, count);
    uint8_t *validity = pieces_allocate(pieces, (count + 7) / 8);
    for (size_t row = 0; row < count; row++) {
        validity[row / 8] |= (uint8_t)((column.cells[row].data != NULL) << row % 8);
        node->array.null_count += !column.cells[row].data;
    }
    node->buffers[0] = validity;
    node->buffers[1] = lay_out_slots(pieces, form, column.cells, count);
    node->array.n_buffers = 2;
    node->schema.flags = ARROW_FLAG_NULLABLE;
    if (form->type == FRESHET_UUID) node->schema.metadata = uuid_metadata;
    if (form->layout == LAYOUT_BYTES) lay_out_bytes(pieces, column.cells, &node->array);
    if (form->layout == LAYOUT_CODES) {
        Node *dictionary = lay_out_column(pieces, (RowsColumn){FORM_OF_BYTES, column.cells}, count);
        node->schema.dictionary = &dictionary->schema;
        node->array.dictionary = &dictionary->array;
    }
    return node;
}

typedef struct {
    struct ArrowArrayStream stream;
    Node *table;
    bool is_broken;
} Source;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = ((Source *)stream->private_data)->table->schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    Source *source = stream->private_data;
    *array = source->table->array;
    source->table->array.release = NULL;
    return !array->release && source->is_broken ? EIO : 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) { return "cut \xFF short"; }

struct ArrowArrayStream *arrow_rows_stream(Piece **pieces, ArrowRows rows) {
    Node *table = new_node(pieces, "+s", rows.row_count - rows.skipped_count);
    table->array.offset = (int64_t)rows.skipped_count;
    table->schema.n_children = table->array.n_children = (int64_t)rows.column_count;
    table->schema.children = pieces_allocate(pieces, rows.column_count * sizeof(void *));
    table->array.children = pieces_allocate(pieces, rows.column_count * sizeof(void *));
    for (size_t i = 0; i < rows.column_count; i++) {
        Node *column = lay_out_column(pieces, rows.columns[i], rows.row_count);
        table->schema.children[i] = &column->schema;
        table->array.children[i] = &column->array;
    }
    Source *source = pieces_allocate(pieces, sizeof *source);
    *source = (Source){
        {get_schema, get_next, get_last_error, release_stream, source}, table, rows.is_broken};
    return &source->stream;
}
