// format/csv/csv.h: what the parts of the reader of CSV, and of COPY's text format, share.
#pragma once

#include "format/csv/tokens.h"
#include "format/source.h"

typedef struct {
    Dialect dialect;
    uint32_t field_count;
    const char *line_end; // Of COPY, whose lines must all end alike.
    // Of read_csv.
    uint64_t first_row_offset;
    uint32_t title_line_count;
    Text *first_row; // A header or not, which is decided last.
} CsvLayout;

// sniff.c. Finds the delimiter and the first row, and says where the second starts.
Status csv_sniff(Arena *arena, const FormatOptions *options, const Input *input, CsvLayout *layout,
                 uint64_t *second_row_offset);

// read.c
// Checks the current records, and leaves only those that are rows. Counts the ones left out that
// could have been rows.
Status csv_check_records(const Source *source, const SourceFile *file, Tokens *tokens,
                         Context *context, uint64_t *empty_row_count);
Status csv_start(Scan *scan);
Status csv_read(Scan *scan, Arena *scratch, Batch *batch);
