#include "format/parquet/metadata.h"

#include "format/parquet/thrift.h"

// What each of the older annotations, the converted types, stands for.
static const Annotation converted_types[] = {
    {ANNOTATION_STRING},
    {ANNOTATION_MAP},
    {ANNOTATION_MAP},
    {ANNOTATION_LIST},
    {ANNOTATION_ENUM},
    {ANNOTATION_DECIMAL},
    {ANNOTATION_DATE},
    {ANNOTATION_TIME, UNIT_MILLISECONDS, .is_utc = true},
    {ANNOTATION_TIME, UNIT_MICROSECONDS, .is_utc = true},
    {ANNOTATION_TIMESTAMP, UNIT_MILLISECONDS, .is_utc = true},
    {ANNOTATION_TIMESTAMP, UNIT_MICROSECONDS, .is_utc = true},
    {ANNOTATION_INTEGER, .bit_width = 8, .is_unsigned = true},
    {ANNOTATION_INTEGER, .bit_width = 16, .is_unsigned = true},
    {ANNOTATION_INTEGER, .bit_width = 32, .is_unsigned = true},
    {ANNOTATION_INTEGER, .bit_width = 64, .is_unsigned = true},
    {ANNOTATION_INTEGER, .bit_width = 8},
    {ANNOTATION_INTEGER, .bit_width = 16},
    {ANNOTATION_INTEGER, .bit_width = 32},
    {ANNOTATION_INTEGER, .bit_width = 64},
    {ANNOTATION_JSON},
    {ANNOTATION_BSON},
    {ANNOTATION_INTERVAL},
};

static void read_annotation_field(ThriftFields *field, SchemaElement *element) {
    Annotation *annotation = &element->annotation;
    bool is_time = annotation->kind == ANNOTATION_TIME || annotation->kind == ANNOTATION_TIMESTAMP;
    if (annotation->kind == ANNOTATION_DECIMAL && field->id <= 2) {
        *(field->id == 1 ? &element->scale : &element->precision) = thrift_integer32(field);
    } else if (annotation->kind == ANNOTATION_INTEGER && field->id == 1) {
        annotation->bit_width = thrift_integer32(field);
    } else if (annotation->kind == ANNOTATION_INTEGER && field->id == 2) {
        annotation->is_unsigned = !thrift_boolean(field);
    } else if (is_time && field->id == 1) {
        annotation->is_utc = thrift_boolean(field);
    } else if (is_time && field->id == 2) {
        for (ThriftFields unit = thrift_struct(field); thrift_next(&unit); thrift_skip(&unit))
            annotation->unit =
                unit.id > 0 && unit.id <= UNIT_NANOSECONDS ? (TimeUnit)unit.id : UNIT_NONE;
    } else {
        thrift_skip(field);
    }
}

static void read_annotation(ThriftFields choice, SchemaElement *element) {
    while (thrift_next(&choice)) {
        if (choice.id < 1 || choice.id > ANNOTATION_FLOAT16) {
            thrift_skip(&choice);
            continue;
        }
        element->annotation = (Annotation){(AnnotationKind)choice.id};
        for (ThriftFields field = thrift_struct(&choice); thrift_next(&field);)
            read_annotation_field(&field, element);
    }
}

static SchemaElement read_element(Reader *reader) {
    SchemaElement element = {text_of(""), .stored = -1};
    uint32_t converted = UINT32_MAX;
    for (ThriftFields field = {reader}; thrift_next(&field);) {
        switch (field.id) {
        case 1: element.stored = thrift_integer32(&field); break;
        case 2: element.length = thrift_integer32(&field); break;
        case 3: element.repetition = thrift_integer32(&field); break;
        case 4: element.name = thrift_binary(&field); break;
        case 5: element.child_count = thrift_integer32(&field); break;
        case 6: converted = (uint32_t)thrift_integer32(&field); break;
        case 7: element.scale = thrift_integer32(&field); break;
        case 8: element.precision = thrift_integer32(&field); break;
        case 10: read_annotation(thrift_struct(&field), &element); break;
        default: thrift_skip(&field);
        }
    }
    if (element.annotation.kind == ANNOTATION_NONE && converted < COUNT_OF(converted_types))
        element.annotation = converted_types[converted];
    return element;
}

static void read_statistics(ThriftFields field, ColumnChunk *chunk) {
    Text bounds[7] = {0};
    while (thrift_next(&field)) {
        if (field.id == 1 || field.id == 2 || field.id == 5 || field.id == 6)
            bounds[field.id] = thrift_binary(&field);
        else if (field.id == 3)
            chunk->null_count = thrift_integer(&field);
        else
            thrift_skip(&field);
    }
    chunk->has_signed_order = !bounds[5].data && !bounds[6].data;
    chunk->greatest = bounds[chunk->has_signed_order ? 1 : 5];
    chunk->least = bounds[chunk->has_signed_order ? 2 : 6];
}

// A chunk that is encrypted, or in another file, keeps a negative size.
static ColumnChunk read_chunk(Reader *reader) {
    ColumnChunk chunk = {.size = -1, .null_count = -1};
    bool is_elsewhere = false;
    for (ThriftFields outer = {reader}; thrift_next(&outer);) {
        if (outer.id == 1) {
            is_elsewhere |= thrift_binary(&outer).size > 0;
            continue;
        }
        if (outer.id != 3) {
            is_elsewhere |= outer.id == 8;
            thrift_skip(&outer);
            continue;
        }
        for (ThriftFields field = thrift_struct(&outer); thrift_next(&field);) {
            switch (field.id) {
            case 4: chunk.codec = thrift_integer32(&field); break;
            case 5: chunk.value_count = thrift_integer(&field); break;
            case 7: chunk.size = thrift_integer(&field); break;
            case 9: chunk.data_offset = thrift_integer(&field); break;
            case 11: chunk.dictionary_offset = thrift_integer(&field); break;
            case 12: read_statistics(thrift_struct(&field), &chunk); break;
            default: thrift_skip(&field);
            }
        }
    }
    if (is_elsewhere) chunk.size = -1;
    return chunk;
}

static Status read_group(Arena *arena, Reader *reader, Footer *footer) {
    ParquetGroup group = {0};
    for (ThriftFields field = {reader}; thrift_next(&field);) {
        if (field.id == 1) {
            for (uint32_t left = thrift_struct_list(&field); left && !reader->has_failed; left--)
                TRY(LIST_APPEND(arena, &group.chunks, read_chunk(reader)));
        } else if (field.id == 3) {
            group.row_count = thrift_integer(&field);
        } else {
            thrift_skip(&field);
        }
    }
    reader->has_failed |= group.row_count < 0;
    return LIST_APPEND(arena, &footer->groups, group);
}

static Status find_footer(Arena *arena, const Input *input, Text *bytes) {
    struct {
        uint32_t size;
        char magic[PARQUET_MAGIC_SIZE];
    } tail = {0};
    Error *error = arena_error(arena);
    if (input->size >= PARQUET_MAGIC_SIZE + sizeof tail)
        TRY(input_read(input, arena->context, input->size - sizeof tail, &tail, sizeof tail));
    if (memcmp(tail.magic, "PARE", PARQUET_MAGIC_SIZE) == 0)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "encryption is not supported");
    if (memcmp(tail.magic, PARQUET_MAGIC, PARQUET_MAGIC_SIZE) != 0) {
        return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                         "it has no Parquet footer, so it is cut short or of another format");
    }
    if (tail.size > input->size - sizeof tail - PARQUET_MAGIC_SIZE)
        return parquet_corrupt(error, "the footer is larger than the file");
    return input_peek(input, arena, input->size - sizeof tail - tail.size, tail.size, bytes);
}

Status footer_read(Arena *arena, const Input *input, Footer *footer) {
    Text bytes;
    TRY(find_footer(arena, input, &bytes));
    Reader reader = reader_of(bytes);
    *footer = (Footer){0};
    for (ThriftFields field = {&reader}; thrift_next(&field);) {
        if (field.id != 2 && field.id != 4) {
            thrift_skip(&field);
            continue;
        }
        for (uint32_t left = thrift_struct_list(&field); left && !reader.has_failed; left--) {
            TRY(field.id == 2 ? LIST_APPEND(arena, &footer->schema, read_element(&reader))
                              : read_group(arena, &reader, footer));
        }
    }
    if (!reader.has_failed && footer->schema.count > 0) return STATUS_OK;
    return parquet_corrupt(arena_error(arena), "the footer cannot be read");
}

static void read_page_details(ThriftFields *outer, PageHeader *header) {
    int32_t *const first_version[] = {&header->value_count, &header->encoding,
                                      &header->definition_encoding, &header->repetition_encoding};
    int32_t *const second_version[] = {
        &header->value_count,    NULL, NULL, &header->encoding, &header->definition_size,
        &header->repetition_size};
    int32_t *const *targets = outer->id == 8 ? second_version : first_version;
    int32_t count = outer->id == 8 ? 6 : outer->id == 5 ? 4 : 2;
    for (ThriftFields field = thrift_struct(outer); thrift_next(&field);) {
        if (field.id >= 1 && field.id <= count && targets[field.id - 1])
            *targets[field.id - 1] = thrift_integer32(&field);
        else if (outer->id == 8 && field.id == 7)
            header->is_stored_plainly = !thrift_boolean(&field);
        else
            thrift_skip(&field);
    }
}

void page_header_read(Reader *reader, PageHeader *header) {
    *header = (PageHeader){.kind = -1};
    for (ThriftFields field = {reader}; thrift_next(&field);) {
        header->has_checksum |= field.id == 4;
        switch (field.id) {
        case 1: header->kind = thrift_integer32(&field); break;
        case 2: header->unpacked_size = thrift_integer32(&field); break;
        case 3: header->size = thrift_integer32(&field); break;
        case 4: header->checksum = (uint32_t)thrift_integer(&field); break;
        case 5:
        case 7:
        case 8: read_page_details(&field, header); break;
        default: thrift_skip(&field);
        }
    }
    reader->has_failed |=
        (header->kind | header->size | header->unpacked_size | header->value_count |
         header->definition_size | header->repetition_size) < 0;
}

void page_header_write(Buffer *buffer, const PageHeader *header) {
    ThriftWriter page = {buffer};
    thrift_put_i32(&page, 1, header->kind);
    thrift_put_i32(&page, 2, header->unpacked_size);
    thrift_put_i32(&page, 3, header->size);
    thrift_put_i32(&page, 4, (int32_t)header->checksum);
    ThriftWriter details = thrift_put_struct(&page, header->kind == PAGE_DATA ? 5 : 7);
    thrift_put_i32(&details, 1, header->value_count);
    thrift_put_i32(&details, 2, header->encoding);
    if (header->kind == PAGE_DATA) {
        thrift_put_i32(&details, 3, PAGE_RLE);
        thrift_put_i32(&details, 4, PAGE_RLE);
    }
    thrift_put_stop(&details);
    thrift_put_stop(&page);
}

static void write_annotation(ThriftWriter *outer, const SchemaElement *element) {
    const Annotation *annotation = &element->annotation;
    ThriftWriter choice = thrift_put_struct(outer, 10);
    ThriftWriter fields = thrift_put_struct(&choice, (int32_t)annotation->kind);
    if (annotation->kind == ANNOTATION_DECIMAL) {
        thrift_put_i32(&fields, 1, element->scale);
        thrift_put_i32(&fields, 2, element->precision);
    } else if (annotation->kind == ANNOTATION_INTEGER) {
        thrift_put_field(&fields, 1, THRIFT_BYTE);
        buffer_append_byte(fields.buffer, (char)annotation->bit_width);
        thrift_put_field(&fields, 2, annotation->is_unsigned ? THRIFT_FALSE : THRIFT_TRUE);
    } else if (annotation->unit != UNIT_NONE) {
        thrift_put_field(&fields, 1, annotation->is_utc ? THRIFT_TRUE : THRIFT_FALSE);
        ThriftWriter unit = thrift_put_struct(&fields, 2);
        ThriftWriter empty = thrift_put_struct(&unit, (int32_t)annotation->unit);
        thrift_put_stop(&empty);
        thrift_put_stop(&unit);
    }
    thrift_put_stop(&fields);
    thrift_put_stop(&choice);
}

static void write_element(Buffer *buffer, const SchemaElement *element, bool is_root) {
    const Annotation *annotation = &element->annotation;
    ThriftWriter fields = {buffer};
    if (element->stored >= 0) thrift_put_i32(&fields, 1, element->stored);
    if (element->stored == STORED_FIXED_BYTES) thrift_put_i32(&fields, 2, element->length);
    if (!is_root) thrift_put_i32(&fields, 3, element->repetition);
    thrift_put_binary(&fields, 4, element->name);
    if (element->stored < 0) thrift_put_i32(&fields, 5, element->child_count);
    for (size_t i = 0; i < COUNT_OF(converted_types); i++) {
        const Annotation *older = &converted_types[i];
        if (older->kind == annotation->kind && older->unit == annotation->unit &&
            older->bit_width == annotation->bit_width &&
            older->is_unsigned == annotation->is_unsigned)
            thrift_put_i32(&fields, 6, (int64_t)i);
    }
    if (annotation->kind == ANNOTATION_DECIMAL) {
        thrift_put_i32(&fields, 7, element->scale);
        thrift_put_i32(&fields, 8, element->precision);
    }
    if (annotation->kind != ANNOTATION_NONE && annotation->kind != ANNOTATION_INTERVAL)
        write_annotation(&fields, element);
    thrift_put_stop(&fields);
}

// `path` is the chain of elements from a column to its leaf. Returns the one after the leaf.
static const SchemaElement *write_chunk(Buffer *buffer, const SchemaElement *path,
                                        const ColumnChunk *chunk) {
    uint32_t depth = 1;
    while (path[depth - 1].stored < 0) depth++;
    ThriftWriter outer = {buffer};
    thrift_put_i64(&outer, 2, 0);
    ThriftWriter fields = thrift_put_struct(&outer, 3);
    thrift_put_i32(&fields, 1, path[depth - 1].stored);
    thrift_put_list(&fields, 2, THRIFT_I32, chunk->dictionary_offset > 0 ? 3 : 2);
    thrift_append_integer(buffer, PAGE_PLAIN);
    thrift_append_integer(buffer, PAGE_RLE);
    if (chunk->dictionary_offset > 0) thrift_append_integer(buffer, PAGE_RLE_DICTIONARY);
    thrift_put_list(&fields, 3, THRIFT_BINARY, depth);
    for (uint32_t i = 0; i < depth; i++) buffer_append_counted(buffer, path[i].name);
    thrift_put_i32(&fields, 4, chunk->codec);
    thrift_put_i64(&fields, 5, chunk->value_count);
    thrift_put_i64(&fields, 6, chunk->unpacked_size);
    thrift_put_i64(&fields, 7, chunk->size);
    thrift_put_i64(&fields, 9, chunk->data_offset);
    if (chunk->dictionary_offset > 0) thrift_put_i64(&fields, 11, chunk->dictionary_offset);
    ThriftWriter statistics = thrift_put_struct(&fields, 12);
    thrift_put_i64(&statistics, 3, chunk->null_count);
    if (chunk->greatest.data) thrift_put_binary(&statistics, 5, chunk->greatest);
    if (chunk->least.data) thrift_put_binary(&statistics, 6, chunk->least);
    thrift_put_stop(&statistics);
    thrift_put_stop(&fields);
    thrift_put_stop(&outer);
    return path + depth;
}

static void write_group(Buffer *buffer, const Footer *footer, const ParquetGroup *group) {
    ThriftWriter fields = {buffer};
    const SchemaElement *path = footer->schema.items + 1;
    int64_t size = 0;
    thrift_put_list(&fields, 1, THRIFT_STRUCT, group->chunks.count);
    LIST_EACH (chunk, group->chunks) {
        path = write_chunk(buffer, path, chunk);
        size += chunk->unpacked_size;
    }
    thrift_put_i64(&fields, 2, size);
    thrift_put_i64(&fields, 3, group->row_count);
    thrift_put_stop(&fields);
}

void footer_write(Buffer *buffer, const Footer *footer) {
    ThriftWriter fields = {buffer};
    size_t start = buffer->size;
    int64_t row_count = 0;
    thrift_put_i32(&fields, 1, 1);
    thrift_put_list(&fields, 2, THRIFT_STRUCT, footer->schema.count);
    LIST_EACH (element, footer->schema)
        write_element(buffer, element, element == footer->schema.items);
    LIST_EACH (group, footer->groups) row_count += group->row_count;
    thrift_put_i64(&fields, 3, row_count);
    thrift_put_list(&fields, 4, THRIFT_STRUCT, footer->groups.count);
    LIST_EACH (group, footer->groups) write_group(buffer, footer, group);
    thrift_put_binary(&fields, 6, text_of("Freshet"));
    // Readers trust the statistics only if each column says that it has its type's order.
    uint32_t column_count = (uint32_t)footer->schema.items[0].child_count;
    thrift_put_list(&fields, 7, THRIFT_STRUCT, column_count);
    for (uint32_t i = 0; i < column_count; i++) {
        ThriftWriter order = {buffer}, empty = thrift_put_struct(&order, 1);
        thrift_put_stop(&empty);
        thrift_put_stop(&order);
    }
    thrift_put_stop(&fields);
    uint32_t size = (uint32_t)(buffer->size - start);
    buffer_append(buffer, &size, sizeof size);
    buffer_print(buffer, PARQUET_MAGIC);
}
