// slt/records.c: cuts a file into records.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "slt.h"

void *must(void *allocation) {
    if (allocation) return allocation;
    perror("slt");
    exit(EXIT_FAILURE);
}

void lines_add(Lines *lines, char *line) {
    bool is_full = (lines->count & (lines->count - 1)) == 0;
    if (is_full)
        lines->items = must(reallocarray(lines->items, 2 * lines->count + 1, sizeof(char *)));
    lines->items[lines->count++] = must(line);
}

void lines_free(Lines *lines) {
    for (size_t i = 0; i < lines->count; i++) free(lines->items[i]);
    free(lines->items);
    *lines = (Lines){0};
}

char *lines_join(const Lines *lines, const char *separator) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = must(open_memstream(&text, &size));
    for (size_t i = 0; i < lines->count; i++)
        (void)fprintf(stream, "%s%s", i ? separator : "", lines->items[i]);
    (void)fclose(stream);
    return must(text);
}

static Record *start_record(Records *records, size_t line_number, const char *command) {
    records->items = must(reallocarray(records->items, records->count + 1, sizeof(Record)));
    Record *record = &records->items[records->count++];
    *record = (Record){.line_number = line_number, .command = must(strdup(command))};
    return record;
}

bool records_read(const char *path, Records *records) {
    FILE *file = fopen(path, "r");
    if (!file) return false;
    *records = (Records){0};
    Record *record = NULL;
    Lines *section = NULL;
    char *line = NULL;
    size_t capacity = 0;
    for (size_t number = 1; getline(&line, &capacity, file) >= 0; number++) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0] == '\0') {
            record = NULL;
        } else if (!record && line[0] != '#') {
            record = start_record(records, number, line);
            section = &record->sql;
        } else if (record && section == &record->sql && strcmp(line, "----") == 0) {
            section = &record->expected;
        } else if (record) {
            lines_add(section, strdup(line));
        }
    }
    free(line);
    (void)fclose(file);
    return true;
}

void records_free(Records *records) {
    for (size_t i = 0; i < records->count; i++) {
        free(records->items[i].command);
        lines_free(&records->items[i].sql);
        lines_free(&records->items[i].expected);
    }
    free(records->items);
}
