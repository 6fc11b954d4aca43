// function/set/set.h: the loop that every set-returning function is made of.
#pragma once

#include "function/kernel.h"

enum { MAX_SET_COLUMNS = 2 };

// Makes the next row for one row of arguments, or sets `*is_done`. `cursor->position` and
// `cursor->state` are its own, and zero at first. They may not point to scratch memory.
typedef Status SetStep(const Call *call, const Value *arguments, SetCursor *cursor, Value *columns,
                       bool *is_done);

typedef struct {
    SetStep *step;
    Declared second_column; // If there is one.
    bool takes_nulls;       // Else a NULL argument gives no rows.
    Status (*prepare)(const Call *call, const Value *arguments, const void **prepared);
} SetSource;

Status set_run(const SetSource *source, const Call *call, SetCursor *cursor, Batch *output,
               Row **source_rows);

// Gathers all the values of one row of arguments into an array of the call's type.
Status set_collect(SetStep *step, const Call *call, const Value *arguments, Value *array);

Status set_unnest(const Call *call, SetCursor *cursor, Batch *output, Row **source_rows);

#define SET_KERNEL(name, ...)                                                                   \
    static Status name(const Call *call, SetCursor *cursor, Batch *output, Row **source_rows) { \
        return set_run(&(SetSource){__VA_ARGS__}, call, cursor, output, source_rows);           \
    }
#define SET(kernel) .kind = FUNCTION_SET, .set = (kernel)
