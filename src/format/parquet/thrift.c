#include "format/parquet/thrift.h"

enum { THRIFT_MAX_DEPTH = 32, LONG_FORM = 15 };

static bool require(Reader *reader, bool condition) {
    reader->has_failed |= !condition;
    return !reader->has_failed;
}

bool thrift_next(ThriftFields *fields) {
    if (fields->reader->has_failed) return false;
    uint8_t byte = reader_byte(fields->reader);
    fields->type = byte & 15;
    if (fields->type == THRIFT_STOP) return false;
    fields->id = (int16_t)(byte >> 4 ? fields->id + (byte >> 4)
                                     : zigzag_decode(reader_varint(fields->reader)));
    return !fields->reader->has_failed;
}

static uint32_t read_list_header(Reader *reader, ThriftType *element) {
    uint8_t byte = reader_byte(reader);
    uint64_t count = byte >> 4 == LONG_FORM ? reader_varint(reader) : byte >> 4;
    *element = byte & 15;
    return require(reader, count <= MIN(reader_remaining(reader), UINT32_MAX)) ? (uint32_t)count
                                                                               : 0;
}

// As an element, a boolean takes a byte.
static void skip_value(Reader *reader, ThriftType type, uint32_t depth) {
    if (!require(reader, depth < THRIFT_MAX_DEPTH && type > THRIFT_STOP && type <= THRIFT_STRUCT))
        return;
    if (type <= THRIFT_BYTE || type == THRIFT_DOUBLE) {
        reader_take(reader, type == THRIFT_DOUBLE ? sizeof(double) : 1);
    } else if (type <= THRIFT_I64) {
        reader_varint(reader);
    } else if (type == THRIFT_BINARY) {
        reader_counted(reader);
    } else if (type == THRIFT_STRUCT) {
        for (ThriftFields fields = {reader}; thrift_next(&fields);)
            if (fields.type > THRIFT_FALSE) skip_value(reader, fields.type, depth + 1);
    } else if (type == THRIFT_MAP) {
        uint64_t count = reader_varint(reader);
        for (uint8_t types = count ? reader_byte(reader) : 0; count && !reader->has_failed;
             count--) {
            skip_value(reader, types >> 4, depth + 1);
            skip_value(reader, types & 15, depth + 1);
        }
    } else {
        ThriftType element;
        for (uint32_t count = read_list_header(reader, &element); count && !reader->has_failed;
             count--)
            skip_value(reader, element, depth + 1);
    }
}

void thrift_skip(ThriftFields *fields) {
    if (fields->type > THRIFT_FALSE) skip_value(fields->reader, fields->type, 0);
}

int64_t thrift_integer(ThriftFields *fields) {
    if (!require(fields->reader, fields->type >= THRIFT_BYTE && fields->type <= THRIFT_I64))
        return 0;
    if (fields->type == THRIFT_BYTE) return (int8_t)reader_byte(fields->reader);
    return zigzag_decode(reader_varint(fields->reader));
}

int32_t thrift_integer32(ThriftFields *fields) {
    int64_t number = thrift_integer(fields);
    return require(fields->reader, number == (int32_t)number) ? (int32_t)number : 0;
}

bool thrift_boolean(ThriftFields *fields) {
    return require(fields->reader, fields->type <= THRIFT_FALSE) && fields->type == THRIFT_TRUE;
}

Text thrift_binary(ThriftFields *fields) {
    if (!require(fields->reader, fields->type == THRIFT_BINARY)) return text_of("");
    return reader_counted(fields->reader);
}

ThriftFields thrift_struct(ThriftFields *fields) {
    require(fields->reader, fields->type == THRIFT_STRUCT);
    return (ThriftFields){fields->reader};
}

uint32_t thrift_struct_list(ThriftFields *fields) {
    ThriftType element;
    if (!require(fields->reader, fields->type == THRIFT_LIST)) return 0;
    uint32_t count = read_list_header(fields->reader, &element);
    return require(fields->reader, count == 0 || element == THRIFT_STRUCT) ? count : 0;
}

void thrift_append_integer(Buffer *buffer, int64_t number) {
    buffer_append_varint(buffer, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

void thrift_put_field(ThriftWriter *writer, int32_t id, ThriftType type) {
    int32_t step = id - writer->id <= LONG_FORM ? id - writer->id : 0;
    buffer_append_byte(writer->buffer, (char)(step << 4 | (int32_t)type));
    if (step == 0) thrift_append_integer(writer->buffer, id);
    writer->id = id;
}

void thrift_put_i32(ThriftWriter *writer, int32_t id, int64_t number) {
    thrift_put_field(writer, id, THRIFT_I32);
    thrift_append_integer(writer->buffer, number);
}

void thrift_put_i64(ThriftWriter *writer, int32_t id, int64_t number) {
    thrift_put_field(writer, id, THRIFT_I64);
    thrift_append_integer(writer->buffer, number);
}

void thrift_put_binary(ThriftWriter *writer, int32_t id, Text bytes) {
    thrift_put_field(writer, id, THRIFT_BINARY);
    buffer_append_counted(writer->buffer, bytes);
}

void thrift_put_list(ThriftWriter *writer, int32_t id, ThriftType element, uint32_t count) {
    thrift_put_field(writer, id, THRIFT_LIST);
    buffer_append_byte(writer->buffer, (char)(MIN(count, (uint32_t)LONG_FORM) << 4 | element));
    if (count >= LONG_FORM) buffer_append_varint(writer->buffer, count);
}

ThriftWriter thrift_put_struct(ThriftWriter *writer, int32_t id) {
    thrift_put_field(writer, id, THRIFT_STRUCT);
    return (ThriftWriter){writer->buffer};
}

void thrift_put_stop(ThriftWriter *writer) { buffer_append_byte(writer->buffer, THRIFT_STOP); }
