// format/parquet/thrift.h: Thrift's compact protocol, in which Parquet writes its metadata.
// Failure is sticky, in the Reader or the Buffer. A field of an unexpected type is a failure.
#pragma once

#include "base/buffer.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
} ThriftType;

// Walks the fields of one struct. Each field must be read, or skipped, before the next.
typedef struct {
    Reader *reader;
    int32_t id;
    ThriftType type;
} ThriftFields;

bool thrift_next(ThriftFields *fields);
void thrift_skip(ThriftFields *fields);
int64_t thrift_integer(ThriftFields *fields);
int32_t thrift_integer32(ThriftFields *fields);
bool thrift_boolean(ThriftFields *fields);
Text thrift_binary(ThriftFields *fields);
ThriftFields thrift_struct(ThriftFields *fields);
// Starts a list of structs, whose count the bytes that are left could hold.
uint32_t thrift_struct_list(ThriftFields *fields);

static inline int64_t zigzag_decode(uint64_t number) {
    return (int64_t)(number >> 1 ^ -(number & 1));
}

// Writes the fields of one struct, in the order of their ids.
typedef struct {
    Buffer *buffer;
    int32_t id;
} ThriftWriter;

void thrift_put_field(ThriftWriter *writer, int32_t id, ThriftType type);
void thrift_put_i32(ThriftWriter *writer, int32_t id, int64_t number);
void thrift_put_i64(ThriftWriter *writer, int32_t id, int64_t number);
void thrift_put_binary(ThriftWriter *writer, int32_t id, Text bytes);
void thrift_put_list(ThriftWriter *writer, int32_t id, ThriftType element, uint32_t count);
ThriftWriter thrift_put_struct(ThriftWriter *writer, int32_t id);
void thrift_put_stop(ThriftWriter *writer);
void thrift_append_integer(Buffer *buffer, int64_t number); // As an element of a list.
