// fuzz/arrow_rows.h: rows that a target can change freely, and then send as an Arrow stream.
// The stream is well formed whatever the rows hold, since its reader cannot check a pointer.
#pragma once

#include "fuzz.h"

// Memory that is freed together. Each piece is its own allocation, so ASan sees an overrun.
typedef struct Piece Piece;
void *pieces_allocate(Piece **pieces, size_t size); // Zeroed.
void pieces_free(Piece *pieces);

// A cell is cut or padded to the width of its column's form. With no data, it is NULL.
typedef struct {
    uint32_t form; // Any number stands for some Arrow type.
    Text *cells;
} RowsColumn;

typedef struct {
    RowsColumn *columns;
    size_t column_count, row_count;
    size_t skipped_count; // The array's offset. At most `row_count`.
    bool is_broken;       // The stream reports a failure after its rows.
} ArrowRows;

// Whether the statement's columns are of the types that pass between slices.
bool arrow_rows_can_read(const FreshetStatement *statement);
// Runs such a statement. False if it fails, or gives too many rows.
bool arrow_rows_read(Piece **pieces, FreshetStatement *statement, ArrowRows *rows);
ArrowRows arrow_rows_copy(Piece **pieces, ArrowRows rows, size_t first, size_t count);
struct ArrowArrayStream *arrow_rows_stream(Piece **pieces, ArrowRows rows);
