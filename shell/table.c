// Aligned tables, drawn as psql draws them.
#include <stdlib.h>
#include <string.h>

#include "printer.h"

enum { PAGE_SIZE = 16 * 1024 * 1024 };

static size_t widest_line(const char *text) {
    size_t widest = 0;
    for (;; text++) {
        size_t size = strcspn(text, "\n"), width = display_width(text, size);
        if (width > widest) widest = width;
        text += size;
        if (!*text) return widest;
    }
}

void table_start(Printer *printer) {
    printer->columns = checked(calloc((size_t)printer->column_count + 1, sizeof(TableColumn)));
    for (int i = 0; i < printer->column_count; i++) {
        const FreshetColumn *column = freshet_column(printer->statement, i);
        Chars name = {0};
        chars_append_visible(&name, column->name, strlen(column->name), "");
        printer->columns[i] = (TableColumn){name.data, widest_line(name.data),
                                            .is_right_aligned = column->type >= FRESHET_SMALLINT &&
                                                                column->type <= FRESHET_NUMERIC};
    }
}

void table_add_row(Printer *printer) {
    for (int i = 0; i < printer->column_count; i++) {
        size_t size = 0, start = printer->cells.size;
        const char *text = freshet_column_text(printer->statement, i, &size);
        chars_append_visible(&printer->cells, text ? text : "", text ? size : 0, "\n");
        size_t width = widest_line(printer->cells.data + start);
        if (width > printer->columns[i].width) printer->columns[i].width = width;
        chars_append(&printer->cells, "", 1);
    }
    printer->held_count++;
    if (printer->cells.size >= PAGE_SIZE) table_flush(printer);
}

static void add_header(Printer *printer) {
    Chars *line = &printer->line;
    for (int i = 0; i < printer->column_count; i++) {
        const TableColumn *column = &printer->columns[i];
        size_t spare = column->width - widest_line(column->name);
        chars_print(line, i > 0 ? "| " : " ");
        chars_repeat(line, ' ', spare / 2);
        chars_print(line, column->name);
        chars_repeat(line, ' ', spare - spare / 2 + 1);
    }
    chars_print(line, printer->column_count > 0 ? "\n" : "--");
    for (int i = 0; i < printer->column_count; i++) {
        if (i > 0) chars_print(line, "+");
        chars_repeat(line, '-', printer->columns[i].width + 2);
    }
    chars_print(line, "\n");
}

// Draws one line of each cell, and moves past it. Says whether any cell has more.
static bool add_line(Printer *printer, const char **rests) {
    Chars *line = &printer->line;
    bool has_more = false;
    for (int i = 0; i < printer->column_count; i++) {
        const TableColumn *column = &printer->columns[i];
        size_t size = strcspn(rests[i], "\n");
        size_t spare = column->width - display_width(rests[i], size);
        bool goes_on = rests[i][size] == '\n', is_open = i == printer->column_count - 1 && !goes_on;
        chars_print(line, i > 0 ? "| " : " ");
        if (column->is_right_aligned && (size > 0 || !is_open)) chars_repeat(line, ' ', spare);
        chars_append(line, rests[i], size);
        if (!column->is_right_aligned && !is_open) chars_repeat(line, ' ', spare);
        if (!is_open) chars_print(line, goes_on ? "+" : " ");
        rests[i] += size + goes_on;
        has_more |= goes_on;
    }
    chars_print(line, printer->column_count > 0 ? "\n" : "");
    return has_more;
}

static void add_record(Printer *printer, const char **cells, size_t number) {
    enum { RULE_WIDTH = 20 };
    Chars *line = &printer->line;
    size_t name_width = 0;
    for (int i = 0; i < printer->column_count; i++) {
        size_t width = widest_line(printer->columns[i].name);
        if (width > name_width) name_width = width;
    }
    char title[48];
    (void)snprintf(title, sizeof title, "-[ RECORD %zu ]", number);
    if (!printer->style.is_tuples_only) chars_print(line, title);
    chars_repeat(line, '-', RULE_WIDTH);
    for (int i = 0; i < printer->column_count; i++) {
        const char *name = printer->columns[i].name;
        for (const char *rest = cells[i];; rest++, name = "") {
            size_t size = strcspn(rest, "\n");
            chars_print(line, "\n");
            chars_print(line, name);
            chars_repeat(line, ' ', name_width - widest_line(name));
            chars_print(line, " | ");
            chars_append(line, rest, size);
            rest += size;
            if (!*rest) break;
            chars_print(line, "+");
        }
    }
    chars_print(line, "\n");
}

void table_flush(Printer *printer) {
    const char **cells = checked(calloc((size_t)printer->column_count + 1, sizeof *cells));
    const char *next = printer->cells.data;
    if (!printer->has_header && !printer->style.is_tuples_only && !printer->style.is_expanded)
        add_header(printer);
    printer->has_header = true;
    for (; printer->held_count > 0; printer->held_count--) {
        for (int i = 0; i < printer->column_count; i++, next += strlen(next) + 1) cells[i] = next;
        if (printer->style.is_expanded)
            add_record(printer, cells, ++printer->drawn_count);
        else
            while (add_line(printer, cells)) continue;
        chars_write(&printer->line, stdout);
    }
    printer->cells.size = 0;
    free((void *)cells);
}

void table_finish(Printer *printer, bool is_complete) {
    if (is_complete || printer->has_header) table_flush(printer);
    for (int i = 0; i < printer->column_count; i++) free(printer->columns[i].name);
    free(printer->columns);
    chars_release(&printer->cells);
}
