// function/table_function.h: sources of rows that are not tables: files, series, system views.
// A source is cut into morsels that threads read independently. Its rows are in morsel order.
#pragma once

#include "data/vector.h"

typedef struct {
    const char *name; // NULL when it is positional.
    Type type;        // TYPE_UNKNOWN for a quoted literal.
    Value value;
} TableArgument;
typedef LIST(TableArgument) TableArgumentList;

// A bound source: immutable, and in the statement's arena.
typedef struct {
    const struct TableFunction *function;
    TableArgumentList arguments;
    NameList names;
    TypeList types;
    double row_estimate;
    const void *data;
} TableSource;

// Rows outside the range will be dropped later, so the source may skip them. NULL is unbounded.
typedef struct {
    uint32_t column;
    Value low, high; // Inclusive.
} RangeHint;

typedef struct {
    NumberList columns; // The ones wanted, in output order. May be empty.
    LIST(RangeHint) ranges;
} TableRequest;

typedef struct TableFunction {
    const char *name;
    // Fills in the rest of `source`, whose function and arguments are set.
    Status (*bind)(Arena *arena, TableSource *source);
    // Starts one reading. Its state lives in the arena, which also releases its resources.
    Status (*open)(Arena *arena, const TableSource *source, const TableRequest *request,
                   void **reading, size_t *morsel_count);
    // Morsels are claimed in order. `*cursor` is NULL when a morsel starts, and its state then
    // lives in `morsel_arena`. The batch lives in either arena. No rows is the morsel's end.
    Status (*next)(void *reading, size_t morsel, void **cursor, Arena *morsel_arena, Arena *scratch,
                   Batch *batch);
} TableFunction;

// generate_series over integers. Other types, and arguments that vary, take the set function.
extern const TableFunction series_table_function;
