// format/parquet/schema.h: a Parquet schema's fields as columns, and their plain values as vectors.
#pragma once

#include "format/foreign.h"
#include "format/parquet/metadata.h"

typedef struct {
    Text name;
    const char *obstacle; // Why it cannot be read, or NULL.
    Type type;
    bool is_list;
    uint32_t leaf;
    // The definition level of a value, and that of a list with no elements.
    uint32_t value_level, empty_level;
    StoredType stored;
    AnnotationKind annotation;
    uint32_t width; // Of a plain value. Zero for booleans and for bytes of any size.
    IntegerForm form;
} ParquetColumn;
typedef LIST(ParquetColumn) ParquetColumnList;

static inline Type parquet_leaf_type(const ParquetColumn *column) {
    return column->is_list ? type_element(column->type) : column->type;
}

// schema.c. Also checks that each row group has a chunk for each leaf.
Status parquet_describe_columns(Arena *arena, const Footer *footer, ParquetColumnList *columns);

// plain.c. Strings borrow the bytes, which have padding after them.
typedef struct {
    Reader bytes;
    size_t bit_count; // Of booleans taken so far.
} PlainValues;
Status parquet_read_plain(Arena *arena, const ParquetColumn *column, PlainValues *values,
                          uint32_t count, Vector *vector);
// A bound from the statistics, which is NULL if it cannot be relied on.
Value parquet_read_bound(Arena *arena, const ParquetColumn *column, const ColumnChunk *chunk,
                         bool is_greatest);
