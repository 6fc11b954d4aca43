// format/json/members.h: reads the objects of a JSON file, a window at a time.
// A file is objects one after another, or one array of them.
#pragma once

#include "data/json.h"
#include "format/files/input.h"

typedef struct {
    bool is_array; // The window then starts after its bracket, and ends before the other.
    uint64_t end;
} JsonLayout;

// A key, and its value in each row. NULL data is a null or missing value, and all else is JSON.
typedef struct {
    const char *name;
    Text written; // As it was last seen, from its opening quote to the start of its value.
    Text *values;
} JsonColumn;

typedef struct {
    const JsonLayout *layout;
    Window *window;
    uint64_t limit; // Reading stops at the first object that starts here or later.
    Arena *arena;   // Holds the columns.
    bool checks_values;
    uint32_t key_limit;
    size_t used;
    LIST(JsonColumn) columns;
    uint32_t *table; // Of the columns by name, each plus one.
    uint32_t table_size;
    uint32_t row_count, capacity;
} JsonRows;

// Reads up to a batch of objects, adding columns for new keys. No rows is the end.
Status json_rows_next(JsonRows *rows, Arena *scratch);
JsonColumn *json_rows_find(const JsonRows *rows, Text name); // NULL if no row has had it.

static inline uint64_t json_rows_position(const JsonRows *rows) {
    return rows->window->offset + rows->used;
}
