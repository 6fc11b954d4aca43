// format/format.h: rows to and from files: read_csv and its kin, and both directions of COPY.
// - Files are reached through `Context.files`, which applies the access policy.
// - Every object here lives in the arena that made it, which also releases its resources.
#pragma once

#include "function/table_function.h"
#include "syntax/definition.h"

// read_csv, read_json or read_parquet. NULL for any other name.
const TableFunction *format_find_table_function(const char *name);

// The bytes of COPY FROM STDIN. `read` yields none only at their end.
typedef struct {
    Status (*read)(void *owner, Context *context, void *data, size_t capacity, size_t *size);
    void *owner;
} CopyStream;

// One end of a COPY, and the columns that pass through it.
typedef struct {
    const char *path;  // NULL for STDIN or STDOUT.
    CopyStream stream; // For STDIN.
    const char *table; // For messages. NULL for a query.
    NameList names;
    TypeList types;
    SyntaxOptionList options;
} CopyRequest;

// Makes a source with exactly the request's columns. It reads nothing until it is opened. A
// stream is read by `open`, to its end, on the thread that calls that.
Status copy_bind_source(Arena *arena, const CopyRequest *request, TableSource *source);

// COPY TO a file. Until `finish` succeeds, a file that was at the path stays as it was.
typedef struct CopyWriter CopyWriter;
Status copy_writer_open(Arena *arena, const CopyRequest *request, CopyWriter **writer);
Status copy_writer_write(CopyWriter *writer, const Batch *batch); // One thread at a time.
Status copy_writer_finish(CopyWriter *writer);

// COPY TO STDOUT, a message at a time. The header and trailer may add nothing. Failure to grow
// the buffer is left in the buffer.
typedef struct CopyEncoder CopyEncoder;
Status copy_encoder_create(Arena *arena, const CopyRequest *request, CopyEncoder **encoder);
void copy_encode_header(CopyEncoder *encoder, Buffer *output);
void copy_encode_row(CopyEncoder *encoder, const Batch *batch, Row row, Buffer *output);
void copy_encode_trailer(CopyEncoder *encoder, Buffer *output);

// Whether the options ask for PostgreSQL's binary format, which the protocol must announce.
bool copy_is_binary(SyntaxOptionList options);
