// format/parquet/metadata.h: a Parquet file's footer and page headers, as far as they are used.
// The enumerations have the specification's numbers. In metadata.c, so have the fields.
#pragma once

#include "base/list.h"
#include "format/files/input.h"

#define PARQUET_MAGIC "PAR1"
enum { PARQUET_MAGIC_SIZE = 4 };

typedef enum {
    STORED_BOOLEAN,
    STORED_INT32,
    STORED_INT64,
    STORED_INT96,
    STORED_FLOAT,
    STORED_DOUBLE,
    STORED_BYTES,
    STORED_FIXED_BYTES,
} StoredType;

typedef enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED } Repetition;

typedef enum {
    ANNOTATION_NONE,
    ANNOTATION_STRING,
    ANNOTATION_MAP,
    ANNOTATION_LIST,
    ANNOTATION_ENUM,
    ANNOTATION_DECIMAL,
    ANNOTATION_DATE,
    ANNOTATION_TIME,
    ANNOTATION_TIMESTAMP,
    ANNOTATION_INTERVAL, // Only the older annotations have it.
    ANNOTATION_INTEGER,
    ANNOTATION_NULL,
    ANNOTATION_JSON,
    ANNOTATION_BSON,
    ANNOTATION_UUID,
    ANNOTATION_FLOAT16,
} AnnotationKind;

typedef enum { UNIT_NONE, UNIT_MILLISECONDS, UNIT_MICROSECONDS, UNIT_NANOSECONDS } TimeUnit;

typedef struct {
    AnnotationKind kind;
    TimeUnit unit;
    int32_t bit_width;
    bool is_unsigned, is_utc;
} Annotation;

typedef enum {
    PAGE_PLAIN = 0,
    PAGE_PLAIN_DICTIONARY = 2,
    PAGE_RLE = 3,
    PAGE_BIT_PACKED = 4,
    PAGE_DELTA_BINARY_PACKED = 5,
    PAGE_DELTA_LENGTH_BYTE_ARRAY = 6,
    PAGE_DELTA_BYTE_ARRAY = 7,
    PAGE_RLE_DICTIONARY = 8,
    PAGE_BYTE_STREAM_SPLIT = 9,
} PageEncoding;

typedef enum {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_LZO,
    CODEC_BROTLI,
    CODEC_LZ4_HADOOP,
    CODEC_ZSTD,
    CODEC_LZ4_RAW,
} PageCodec;

typedef struct {
    Text name;
    int32_t stored; // A StoredType, or -1 for a group.
    int32_t length, child_count, precision, scale;
    int32_t repetition;
    Annotation annotation;
} SchemaElement;

typedef struct {
    int64_t dictionary_offset, data_offset, size, unpacked_size, value_count;
    int64_t null_count; // Negative if it is not known.
    int32_t codec;
    Text least, greatest;  // Plain values. Their data is NULL if they are not known.
    bool has_signed_order; // They are of the older kind, which ignores the annotation.
} ColumnChunk;

typedef struct {
    int64_t row_count;
    LIST(ColumnChunk) chunks; // One for each leaf of the schema.
} ParquetGroup;

typedef struct {
    LIST(SchemaElement) schema; // Depth first.
    LIST(ParquetGroup) groups;
} Footer;

typedef enum { PAGE_DATA = 0, PAGE_DICTIONARY = 2, PAGE_DATA_V2 = 3 } PageKind;

typedef struct {
    int32_t kind, encoding, size, unpacked_size, value_count;
    int32_t definition_encoding, repetition_encoding; // Of PAGE_DATA.
    int32_t definition_size, repetition_size;         // Of PAGE_DATA_V2.
    bool is_stored_plainly, has_checksum;
    uint32_t checksum;
} PageHeader;

Status footer_read(Arena *arena, const Input *input, Footer *footer);
void footer_write(Buffer *buffer, const Footer *footer); // With the size and magic that follow it.
void page_header_read(Reader *reader, PageHeader *header);
void page_header_write(Buffer *buffer, const PageHeader *header); // Not of PAGE_DATA_V2.

static inline Status parquet_corrupt(Error *error, const char *fault) {
    return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "invalid Parquet data: %s", fault);
}
