// slt/slt.h: runs SQL logic files through the public API. docs/testing.md describes the format.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char **items;
    size_t count;
} Lines;

void lines_add(Lines *lines, char *line); // Takes ownership.
void lines_free(Lines *lines);
char *lines_join(const Lines *lines, const char *separator);
void *must(void *allocation);

typedef struct {
    size_t line_number;
    char *command;
    Lines sql, expected;
} Record;

typedef struct {
    Record *items;
    size_t count;
} Records;

bool records_read(const char *path, Records *records);
void records_free(Records *records);

// Rows are tab-separated, with a letter in `types` for each column. Sorting reorders both.
bool rows_match(const char *types, bool sorts, Lines *actual, Lines *expected);

enum { MOST_SETTINGS = 16 };

typedef struct {
    const char *settings[2 * MOST_SETTINGS + 1]; // As for freshet_open.
    bool is_on_disk;
    bool checks_writes; // Runs freshet_check after every statement.
    size_t shown_failures;
} Options;

typedef struct {
    size_t passed, failed;
} Tally;

Tally run_file(const char *path, const Options *options);
