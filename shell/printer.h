// shell/printer.h: writes a result's rows to standard output as they come.
#pragma once

#include "freshet.h"
#include "text.h"

typedef enum { LAYOUT_ALIGNED, LAYOUT_UNALIGNED, LAYOUT_CSV, LAYOUT_JSON } Layout;

typedef struct {
    Layout layout;
    bool is_tuples_only, is_expanded;
    bool is_terminal;
    const char *field_separator; // Of the unaligned layout.
} PrintStyle;

typedef struct {
    char *name;
    size_t width;
    bool is_right_aligned;
} TableColumn;

typedef struct {
    PrintStyle style;
    FreshetStatement *statement;
    int column_count;
    size_t row_count;
    bool is_endless;
    Chars line;

    // An aligned table holds a page of rows back to measure them. Each cell has a terminator.
    TableColumn *columns;
    Chars cells;
    size_t held_count, drawn_count;
    bool has_header;
} Printer;

// The statement has made its first step.
void printer_start(Printer *printer, PrintStyle style, FreshetStatement *statement);
void printer_add_row(Printer *printer);
void printer_flush(Printer *printer);
void printer_finish(Printer *printer, bool is_complete);

// table.c
void table_start(Printer *printer);
void table_add_row(Printer *printer);
void table_flush(Printer *printer);
void table_finish(Printer *printer, bool is_complete);
