// COPY TO a file.
#include "format/copy/encode.h"
#include "format/parquet/write.h"

struct CopyWriter {
    Arena *arena;
    ParquetWriter *parquet; // If it is set, the rest is not.
    Output *output;
    CopyEncoder *encoder;
    Buffer text;
};

static Status choose_codec(Error *error, const char *path, const char *name, StreamCodec *codec) {
    if (!name) {
        name = path_has_extension(text_of(path), ".gz")    ? "gzip"
               : path_has_extension(text_of(path), ".zst") ? "zstd"
                                                           : "none";
    }
    static const char *const names[] = {"none", "gzip", "zstd"};
    for (*codec = STREAM_PLAIN; *codec < COUNT_OF(names); ++*codec)
        if (text_equal_ignoring_case(text_of(name), names[*codec])) return STATUS_OK;
    (void)error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "compression \"%s\" not recognized",
                    name);
    return error_hint(error, "Available values: none, gzip, zstd.");
}

static void release_writer(void *writer) { buffer_release(&((CopyWriter *)writer)->text); }

Status copy_writer_open(Arena *arena, const CopyRequest *request, CopyWriter **result) {
    CopyWriter *writer;
    FormatOptions options;
    StreamCodec codec;
    TRY(options_for_copy(arena, request->options, USE_COPY_TO, request->path, request->names,
                         &options));
    TRY(ARENA_NEW(arena, writer, 1));
    *writer = (CopyWriter){arena, .text.context = arena->context};
    *result = writer;
    if (options.kind == FORMAT_PARQUET)
        return parquet_writer_open(arena, request, &options, &writer->parquet);
    TRY(arena_defer(arena, release_writer, writer));
    TRY(choose_codec(arena_error(arena), request->path, options.compression, &codec));
    TRY(encoder_create(arena, request, &options, &writer->encoder));
    TRY(output_open(arena, request->path, options.encoding, codec, &writer->output));
    copy_encode_header(writer->encoder, &writer->text);
    return buffer_status(&writer->text);
}

static Status flush(CopyWriter *writer) {
    TRY(buffer_status(&writer->text));
    TRY(output_write(writer->output, writer->arena->context, buffer_text(&writer->text)));
    writer->text.size = 0;
    return STATUS_OK;
}

Status copy_writer_write(CopyWriter *writer, const Batch *batch) {
    if (writer->parquet) return parquet_writer_write(writer->parquet, batch);
    for (Row row = 0; row < batch->row_count; row++) {
        copy_encode_row(writer->encoder, batch, row, &writer->text);
        if (writer->text.size >= WINDOW_SIZE) TRY(flush(writer));
    }
    return buffer_status(&writer->text);
}

Status copy_writer_finish(CopyWriter *writer) {
    if (writer->parquet) return parquet_writer_finish(writer->parquet);
    copy_encode_trailer(writer->encoder, &writer->text);
    TRY(flush(writer));
    return output_finish(writer->output, writer->arena->context);
}
