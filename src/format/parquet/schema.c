#include "format/parquet/schema.h"

#include "data/text_form.h"
#include "data/utf8.h"

enum { INT96_SIZE = 12, INTERVAL_SIZE = 12, UINT64_DIGITS = 20 };

static Type integer_type(const SchemaElement *leaf, ParquetColumn *column) {
    static const int64_t units_per_second[] = {0, 1000, 1000000, 1000000000};
    Annotation annotation = leaf->annotation;
    bool is_long = leaf->stored == STORED_INT64;
    column->form = (IntegerForm){column->width, annotation.is_unsigned};
    if (annotation.kind == ANNOTATION_DATE && !is_long) return type_of(TYPE_DATE);
    if (annotation.unit != UNIT_NONE) {
        column->form = integer_form_of_time(column->width, units_per_second[annotation.unit]);
        return type_of(annotation.kind == ANNOTATION_TIME ? TYPE_TIME
                       : annotation.is_utc                ? TYPE_TIMESTAMPTZ
                                                          : TYPE_TIMESTAMP);
    }
    if (is_long)
        return annotation.is_unsigned ? type_numeric(UINT64_DIGITS, 0) : type_of(TYPE_BIGINT);
    int64_t bits =
        (int64_t)(annotation.bit_width ? annotation.bit_width : 32) + annotation.is_unsigned;
    return type_of(bits <= 16 ? TYPE_SMALLINT : bits <= 32 ? TYPE_INTEGER : TYPE_BIGINT);
}

static TypeKind bytes_kind(const ParquetColumn *column) {
    switch (column->annotation) {
    case ANNOTATION_STRING:
    case ANNOTATION_ENUM: return TYPE_TEXT;
    case ANNOTATION_JSON: return TYPE_JSON;
    case ANNOTATION_UUID: return column->width == UUID_SIZE ? TYPE_UUID : TYPE_BYTEA;
    case ANNOTATION_FLOAT16: return column->width == sizeof(uint16_t) ? TYPE_REAL : TYPE_BYTEA;
    case ANNOTATION_INTERVAL: return column->width == INTERVAL_SIZE ? TYPE_INTERVAL : TYPE_BYTEA;
    default: return TYPE_BYTEA;
    }
}

static Type leaf_type(const SchemaElement *leaf, ParquetColumn *column) {
    bool is_integer = leaf->stored == STORED_INT32 || leaf->stored == STORED_INT64;
    if (column->annotation == ANNOTATION_DECIMAL && (is_integer || leaf->stored >= STORED_BYTES)) {
        column->form = (IntegerForm){column->width};
        if (leaf->precision >= 1 && leaf->precision <= NUMERIC_MAX_DIGITS && leaf->scale >= 0 &&
            leaf->scale <= leaf->precision)
            return type_numeric((uint32_t)leaf->precision, (uint32_t)leaf->scale);
        column->obstacle = "a decimal of more than 38 digits";
        return type_of(TYPE_TEXT);
    }
    switch (leaf->stored) {
    case STORED_BOOLEAN: return type_of(TYPE_BOOLEAN);
    case STORED_INT96: return type_of(TYPE_TIMESTAMP);
    case STORED_FLOAT: return type_of(TYPE_REAL);
    case STORED_DOUBLE: return type_of(TYPE_DOUBLE);
    default: return is_integer ? integer_type(leaf, column) : type_of(bytes_kind(column));
    }
}

static Status describe_leaf(Error *error, const SchemaElement *leaf, ParquetColumn *column) {
    static const uint8_t widths[] = {0, 4, 8, INT96_SIZE, 4, 8, 0};
    bool is_fixed = leaf->stored == STORED_FIXED_BYTES;
    if (leaf->stored > STORED_FIXED_BYTES ||
        (is_fixed && (leaf->length < 1 || leaf->length > STRING_MAX_SIZE)))
        return parquet_corrupt(error, "a column's type is not valid");
    column->stored = (StoredType)leaf->stored;
    column->annotation = leaf->annotation.kind;
    column->width = is_fixed ? (uint32_t)leaf->length : widths[leaf->stored];
    column->type = leaf_type(leaf, column);
    if (column->is_list) column->type = type_array_of(column->type);
    return STATUS_OK;
}

static bool is_leaf(const SchemaElement *element) {
    return element->child_count <= 0 && element->stored >= 0;
}

// A list is a repeated leaf, or a LIST group whose repeated child is the leaf or holds only it.
static bool is_flat_list(const SchemaElement *field, uint32_t size) {
    if (size == 1) return field->repetition == REPETITION_REPEATED;
    if (size > 3 || field->annotation.kind != ANNOTATION_LIST || field->child_count != 1 ||
        field->repetition == REPETITION_REPEATED || field[1].repetition != REPETITION_REPEATED)
        return false;
    // Older writers mark a list of structs by this name.
    return size == 2 || (field[2].repetition != REPETITION_REPEATED &&
                         !text_equal(field[1].name, text_of("array")));
}

static Status describe_field(Error *error, const SchemaElement *field, uint32_t size,
                             ParquetColumn *column) {
    TRY(utf8_check(error, field->name));
    column->name = field->name;
    column->is_list = is_flat_list(field, size);
    if (!is_leaf(&field[size - 1]) || (size > 1 && !column->is_list)) {
        column->obstacle = "nesting beyond a list of plain values";
        column->type = type_of(TYPE_TEXT);
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < size; i++) {
        if (field[i].repetition == REPETITION_REPEATED) column->empty_level = column->value_level;
        column->value_level += field[i].repetition != REPETITION_REQUIRED;
    }
    return describe_leaf(error, &field[size - 1], column);
}

Status parquet_describe_columns(Arena *arena, const Footer *footer, ParquetColumnList *columns) {
    const SchemaElement *schema = footer->schema.items;
    Error *error = arena_error(arena);
    uint32_t next = 1, leaf_count = 0;
    for (int32_t i = 0; i < schema[0].child_count; i++) {
        ParquetColumn column = {.leaf = leaf_count};
        uint32_t first = next;
        for (int64_t open_count = 1; open_count > 0; next++) {
            if (next == footer->schema.count)
                return parquet_corrupt(error, "the schema ends early");
            open_count += MAX(schema[next].child_count, 0) - 1;
            leaf_count += is_leaf(&schema[next]);
        }
        TRY(describe_field(error, schema + first, next - first, &column));
        TRY(LIST_APPEND(arena, columns, column));
    }
    LIST_EACH (group, footer->groups) {
        if (group->chunks.count != leaf_count)
            return parquet_corrupt(error, "a row group does not have the schema's columns");
    }
    return STATUS_OK;
}
