// COPY TO a file.
// Threads encode the pieces of one batch, while one of them writes out the batch before.
#include "base/thread_pool.h"
#include "format/copy/encode.h"
#include "format/parquet/write.h"

enum { PIECE_ROWS = 128, PIECE_COUNT = BATCH_ROWS / PIECE_ROWS };

typedef struct {
    Buffer text;
    Row next, end; // The rows that are yet to be encoded.
} Piece;

typedef struct {
    Piece pieces[PIECE_COUNT];
    uint32_t count;
} Round;

struct CopyWriter {
    Arena *arena;
    ParquetWriter *parquet; // If it is set, the rest is not.
    Output *output;
    CopyEncoder *encoder;
    bool needs_one_thread, has_rows;
    const Batch *batch;
    Round rounds[2], *encoding, *written;
    Buffer text; // Gathers pieces into large writes.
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

static void release_writer(void *resource) {
    CopyWriter *writer = resource;
    buffer_release(&writer->text);
    for (size_t i = 0; i < PIECE_COUNT; i++) {
        buffer_release(&writer->rounds[0].pieces[i].text);
        buffer_release(&writer->rounds[1].pieces[i].text);
    }
}

// Printing a regclass or its kin asks the connection.
static bool has_object_names(TypeList types) {
    LIST_EACH (type, types) {
        if (type_alias(type->kind == TYPE_ARRAY ? type_element(*type) : *type) > ALIAS_OID)
            return true;
    }
    return false;
}

Status copy_writer_open(Arena *arena, const CopyRequest *request, CopyWriter **result) {
    CopyWriter *writer;
    FormatOptions options;
    StreamCodec codec;
    TRY(options_for_copy(arena, request->options, USE_COPY_TO, request->path, request->names,
                         &options));
    TRY(ARENA_NEW(arena, writer, 1));
    *writer = (CopyWriter){arena, .needs_one_thread = has_object_names(request->types),
                           .encoding = &writer->rounds[0], .written = &writer->rounds[1],
                           .text.context = arena->context};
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

static Status flush(CopyWriter *writer, Context *context) {
    TRY(buffer_status(&writer->text));
    TRY(output_write(writer->output, context, buffer_text(&writer->text)));
    writer->text.size = 0;
    return STATUS_OK;
}

// It stops early at very long rows, so that they are not all held at once.
static Status encode_piece(const CopyWriter *writer, Context *context, Piece *piece) {
    Buffer text = piece->text; // A copy, since neighbouring pieces share a cache line.
    Row row = piece->next;
    text.context = context;
    text.size = 0;
    for (; row < piece->end && text.size < WINDOW_SIZE; row++)
        encoder_add_row(writer->encoder, writer->batch, row, row == 0 && !writer->has_rows, &text);
    piece->text = text;
    piece->next = row;
    return buffer_status(&text);
}

// Only while its batch is at hand can a round have rows left to encode.
static Status write_round(CopyWriter *writer, Context *context, Round *round) {
    writer->text.context = context;
    for (Piece *piece = round->pieces; piece < round->pieces + round->count;) {
        buffer_append(&writer->text, piece->text.data, piece->text.size);
        if (writer->text.size >= WINDOW_SIZE) TRY(flush(writer, context));
        if (piece->next < piece->end)
            TRY(encode_piece(writer, context, piece));
        else
            piece++;
    }
    round->count = 0;
    return buffer_status(&writer->text);
}

static Status work_on_round(Context *context, uint32_t worker, size_t item, void *shared) {
    CopyWriter *writer = shared;
    return item == 0 ? write_round(writer, context, writer->written)
                     : encode_piece(writer, context, &writer->encoding->pieces[item - 1]);
}

Status copy_writer_write(CopyWriter *writer, const Batch *batch) {
    if (writer->parquet) return parquet_writer_write(writer->parquet, batch);
    Context context = *writer->arena->context;
    Round *round = writer->encoding;
    for (Row row = 0; row < batch->row_count; row += PIECE_ROWS) {
        Piece *piece = &round->pieces[round->count++];
        piece->next = row;
        piece->end = MIN(row + PIECE_ROWS, batch->row_count);
    }
    writer->batch = batch;
    if (writer->needs_one_thread || round->count == 1) context.thread_count = 1;
    TRY(thread_pool_each(&context, round->count + 1, work_on_round, writer));
    bool is_encoded = true;
    for (uint32_t i = 0; i < round->count; i++)
        is_encoded &= round->pieces[i].next == round->pieces[i].end;
    if (!is_encoded) TRY(write_round(writer, &context, round));
    writer->has_rows |= batch->row_count > 0;
    writer->encoding = writer->written;
    writer->written = round;
    return STATUS_OK;
}

Status copy_writer_finish(CopyWriter *writer) {
    if (writer->parquet) return parquet_writer_finish(writer->parquet);
    Context *context = writer->arena->context;
    TRY(write_round(writer, context, writer->written));
    copy_encode_trailer(writer->encoder, &writer->text);
    TRY(flush(writer, context));
    return output_finish(writer->output, context);
}
