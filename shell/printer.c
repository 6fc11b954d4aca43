#include "printer.h"

#include <string.h>
#include <utf8proc.h>

static void add_plain(Printer *printer, const char *text, size_t size) {
    if (printer->style.is_terminal)
        chars_append_visible(&printer->line, text, size, "\n\t");
    else
        chars_append(&printer->line, text, size);
}

// An empty string has quotes, so that it differs from NULL.
static void add_csv_field(Printer *printer, const char *text, size_t size) {
    if (size > 0 && !strpbrk(text, ",\"\r\n") && !strchr(" \t", text[0]) &&
        !strchr(" \t", text[size - 1]) && strcmp(text, "\\.") != 0)
        return add_plain(printer, text, size);
    chars_print(&printer->line, "\"");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        add_plain(printer, text, (size_t)(quote - text));
        chars_print(&printer->line, "\"\"");
    }
    add_plain(printer, text, strlen(text));
    chars_print(&printer->line, "\"");
}

static void add_field(Printer *printer, int column, const char *text, size_t size) {
    bool is_csv = printer->style.layout == LAYOUT_CSV;
    if (column > 0) chars_print(&printer->line, is_csv ? "," : printer->style.field_separator);
    if (text) (is_csv ? add_csv_field : add_plain)(printer, text, size);
}

// Control characters become \u escapes. Outside a string, JSON has them only as white space.
static void add_json_text(Chars *line, const char *text, size_t size, bool is_string) {
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t used = utf8proc_iterate((const utf8proc_uint8_t *)text + at,
                                                 (utf8proc_ssize_t)(size - at), &code);
        char spelled[16] = "";
        if (code >= 0 && code < ' ' && !is_string)
            spelled[0] = ' ';
        else if (is_string && (code == '"' || code == '\\' || code == '\n' || code == '\t'))
            (void)snprintf(spelled, sizeof spelled, "\\%c",
                           code == '\n'   ? 'n'
                           : code == '\t' ? 't'
                                          : code);
        else if (character_is_obeyed(code))
            (void)snprintf(spelled, sizeof spelled, "\\u%04x", code < 0 ? 0xFFFD : (unsigned)code);
        if (spelled[0])
            chars_print(line, spelled);
        else
            chars_append(line, text + at, (size_t)used);
        at += used > 0 ? (size_t)used : 1;
    }
}

static void add_json_string(Chars *line, const char *text, size_t size) {
    chars_print(line, "\"");
    add_json_text(line, text, size, true);
    chars_print(line, "\"");
}

static void add_json_scalar(Chars *line, FreshetType type, const char *text, size_t size) {
    char first = text[text[0] == '-'];
    bool is_number =
        type >= FRESHET_SMALLINT && type <= FRESHET_NUMERIC && first >= '0' && first <= '9';
    if (type == FRESHET_BOOLEAN)
        chars_print(line, text[0] == 't' ? "true" : "false");
    else if (is_number || type == FRESHET_JSON || type == FRESHET_JSONB)
        add_json_text(line, text, size, false);
    else
        add_json_string(line, text, size);
}

// Reads one element of an array's text form, and returns what follows it.
static const char *read_element(const char *next, Chars *element) {
    element->size = 0;
    chars_print(element, "");
    if (*next != '"') {
        chars_append(element, next, strcspn(next, ",}"));
        return next + element->size;
    }
    for (next++; *next && *next != '"'; next++) chars_append(element, next += *next == '\\', 1);
    return next + (*next == '"');
}

static void add_json_array(Chars *line, FreshetType type, const char *text) {
    Chars element = {0};
    chars_print(line, "[");
    for (const char *next = text; (*next == '{' && next[1] != '}') || *next == ',';) {
        if (*next == ',') chars_print(line, ",");
        bool is_quoted = next[1] == '"';
        next = read_element(next + 1, &element);
        if (!is_quoted && strcmp(element.data, "NULL") == 0)
            chars_print(line, "null");
        else
            add_json_scalar(line, type, element.data, element.size);
    }
    chars_print(line, "]");
    chars_release(&element);
}

// A name that an earlier column has gets the column's number, since a parser would drop one.
static void add_json_key(Printer *printer, int column) {
    const char *name = freshet_column(printer->statement, column)->name;
    char suffix[16] = "";
    for (int i = 0; i < column && !suffix[0]; i++) {
        if (strcmp(freshet_column(printer->statement, i)->name, name) == 0)
            (void)snprintf(suffix, sizeof suffix, "_%d", column + 1);
    }
    chars_print(&printer->line, column > 0 ? ",\"" : "\"");
    add_json_text(&printer->line, name, strlen(name), true);
    chars_print(&printer->line, suffix);
    chars_print(&printer->line, "\":");
}

// A result is an array of objects. A subscription never ends, so it has an object a line.
static void add_json_row(Printer *printer) {
    Chars *line = &printer->line;
    if (!printer->is_endless) chars_print(line, printer->row_count > 0 ? ",\n " : "[");
    chars_print(line, "{");
    for (int i = 0; i < printer->column_count; i++) {
        const FreshetColumn *column = freshet_column(printer->statement, i);
        size_t size;
        const char *text = freshet_column_text(printer->statement, i, &size);
        add_json_key(printer, i);
        if (!text)
            chars_print(line, "null");
        else if (column->type == FRESHET_ARRAY)
            add_json_array(line, column->element_type, text);
        else
            add_json_scalar(line, column->type, text, size);
    }
    chars_print(line, printer->is_endless ? "}\n" : "}");
}

void printer_start(Printer *printer, PrintStyle style, FreshetStatement *statement) {
    *printer = (Printer){style, statement, freshet_column_count(statement),
                         .is_endless = freshet_is_subscription(statement)};
    if (style.layout == LAYOUT_ALIGNED) return table_start(printer);
    if (style.layout == LAYOUT_JSON || style.is_tuples_only) return;
    for (int i = 0; i < printer->column_count; i++) {
        const char *name = freshet_column(statement, i)->name;
        add_field(printer, i, name, strlen(name));
    }
    chars_print(&printer->line, "\n");
}

void printer_add_row(Printer *printer) {
    if (printer->style.layout == LAYOUT_ALIGNED) {
        table_add_row(printer);
    } else if (printer->style.layout == LAYOUT_JSON) {
        add_json_row(printer);
    } else {
        for (int i = 0; i < printer->column_count; i++) {
            size_t size = 0;
            const char *text = freshet_column_text(printer->statement, i, &size);
            add_field(printer, i, text, size);
        }
        chars_print(&printer->line, "\n");
    }
    printer->row_count++;
    if (printer->line.size >= BUFSIZ) chars_write(&printer->line, stdout);
}

void printer_flush(Printer *printer) {
    if (printer->style.layout == LAYOUT_ALIGNED) table_flush(printer);
    chars_write(&printer->line, stdout);
    (void)fflush(stdout);
}

void printer_finish(Printer *printer, bool is_complete) {
    Layout layout = printer->style.layout;
    if (layout == LAYOUT_ALIGNED) table_finish(printer, is_complete);
    if (layout == LAYOUT_JSON && !printer->is_endless) {
        // A result that was cut short stays open, so that no parser takes it for the whole.
        chars_print(&printer->line, !is_complete ? "\n" : printer->row_count > 0 ? "]\n" : "[]\n");
    }
    chars_write(&printer->line, stdout);
    if (is_complete && !printer->style.is_tuples_only) {
        if (layout == LAYOUT_UNALIGNED ||
            (layout == LAYOUT_ALIGNED && (!printer->style.is_expanded || printer->row_count == 0)))
            printf("(%zu %s)\n", printer->row_count, printer->row_count == 1 ? "row" : "rows");
    }
    if (is_complete && layout == LAYOUT_ALIGNED) putchar('\n');
    chars_release(&printer->line);
}
