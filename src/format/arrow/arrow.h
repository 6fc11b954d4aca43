// format/arrow/arrow.h: rows to and from the Arrow C data interface.
// What is exported belongs to the receiver and may outlive the database, so it is not counted
// against memory_limit.
#pragma once

#include "freshet_arrow.h"
#include "function/table_function.h"

Status arrow_export_schema(Error *error, NameList names, TypeList types,
                           struct ArrowSchema *schema);

// Gathers batches into one struct array. It lives in the arena, and can be used again.
typedef struct ArrowBuilder ArrowBuilder;
Status arrow_builder_create(Arena *arena, TypeList types, ArrowBuilder **builder);
Status arrow_builder_add(ArrowBuilder *builder, Arena *scratch, const Batch *batch);
bool arrow_builder_is_full(const ArrowBuilder *builder); // A hint: the array is large enough.
Status arrow_builder_finish(ArrowBuilder *builder, Error *error, struct ArrowArray *array);

// The arrays of a stream, held as they are, as a table function with no arguments. Binding it
// keeps it alive as long as the binder's arena.
typedef struct ArrowTable ArrowTable;
// Reads the stream to its end, and releases it even on failure.
Status arrow_table_create(Context *context, const char *name, struct ArrowArrayStream *stream,
                          ArrowTable **table);
const TableFunction *arrow_table_function(const ArrowTable *table);
void arrow_table_release(ArrowTable *table);
