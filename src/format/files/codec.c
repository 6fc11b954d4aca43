#include "format/files/codec.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "data/utf8.h"

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8 };

typedef struct {
    z_stream gzip;
    ZSTD_DCtx *zstd_decoder;
    ZSTD_CCtx *zstd_encoder;
    bool is_at_end; // Of a member.
} Stream;

static void advance(Text *source, size_t used, Room *target, size_t filled) {
    *source = text_after(*source, used);
    *target = (Room){target->data + filled, target->size - filled};
}

static Status damaged(Error *error, const char *codec, const char *reason) {
    return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "invalid %s data: %s", codec, reason);
}

static Status out_of_memory(Error *error) {
    return error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory for compression");
}

static int run_gzip(z_stream *gzip, int (*function)(z_stream *, int), int flush, Text *source,
                    Room *target) {
    gzip->next_in = (const Bytef *)source->data;
    gzip->avail_in = (uInt)MIN(source->size, (size_t)INT32_MAX);
    gzip->next_out = (Bytef *)target->data;
    gzip->avail_out = (uInt)MIN(target->size, (size_t)INT32_MAX);
    int result = function(gzip, flush);
    advance(source, (size_t)((const char *)gzip->next_in - source->data), target,
            (size_t)((char *)gzip->next_out - target->data));
    return result;
}

static Status decode_gzip(void *state, Error *error, Text *source, bool is_last, Room *target) {
    Stream *stream = state;
    if (stream->is_at_end && source->size == 0) return STATUS_OK;
    if (stream->is_at_end) inflateReset(&stream->gzip);
    int result = run_gzip(&stream->gzip, inflate, Z_NO_FLUSH, source, target);
    stream->is_at_end = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR) return out_of_memory(error);
    if (result == Z_BUF_ERROR && is_last) return damaged(error, "gzip", "it ends too early");
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) return STATUS_OK;
    return damaged(error, "gzip", stream->gzip.msg ? stream->gzip.msg : "it cannot be inflated");
}

static Status decode_zstd(void *state, Error *error, Text *source, bool is_last, Room *target) {
    Stream *stream = state;
    if (stream->is_at_end && source->size == 0) return STATUS_OK;
    ZSTD_inBuffer in = {source->data, source->size, 0};
    ZSTD_outBuffer out = {target->data, target->size, 0};
    size_t result = ZSTD_decompressStream(stream->zstd_decoder, &out, &in);
    if (ZSTD_isError(result)) return damaged(error, "zstd", ZSTD_getErrorName(result));
    advance(source, in.pos, target, out.pos);
    stream->is_at_end = result == 0;
    if (stream->is_at_end || !is_last || in.pos + out.pos > 0) return STATUS_OK;
    return damaged(error, "zstd", "it ends too early");
}

static Status encode_gzip(void *state, Error *error, Text *source, bool is_last, Room *target) {
    Stream *stream = state;
    if (stream->is_at_end) return STATUS_OK;
    int result = run_gzip(&stream->gzip, deflate, is_last ? Z_FINISH : Z_NO_FLUSH, source, target);
    stream->is_at_end = result == Z_STREAM_END;
    return STATUS_OK;
}

static Status encode_zstd(void *state, Error *error, Text *source, bool is_last, Room *target) {
    Stream *stream = state;
    if (stream->is_at_end) return STATUS_OK;
    ZSTD_inBuffer in = {source->data, source->size, 0};
    ZSTD_outBuffer out = {target->data, target->size, 0};
    size_t result = ZSTD_compressStream2(stream->zstd_encoder, &out, &in,
                                         is_last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(result)) return out_of_memory(error);
    advance(source, in.pos, target, out.pos);
    stream->is_at_end = is_last && result == 0;
    return STATUS_OK;
}

static void *allocate_for_gzip(void *memory, uInt count, uInt size) {
    return memory_allocate(memory, (size_t)count * size, NULL);
}

static void free_for_gzip(void *memory, void *block) { memory_free(block); }

static void release_decoder(void *resource) {
    Stream *stream = resource;
    inflateEnd(&stream->gzip);
    ZSTD_freeDCtx(stream->zstd_decoder);
}

static void release_encoder(void *resource) {
    Stream *stream = resource;
    deflateEnd(&stream->gzip);
    ZSTD_freeCCtx(stream->zstd_encoder);
}

static Status create_stream(Arena *arena, void (*release)(void *), Stream **stream) {
    TRY(ARENA_NEW(arena, *stream, 1));
    (*stream)->gzip = (z_stream){
        .zalloc = allocate_for_gzip, .zfree = free_for_gzip, .opaque = arena->context->memory};
    return arena_defer(arena, release, *stream);
}

Status stream_open_decoder(Arena *arena, StreamCodec codec, FilterStep **step, void **state) {
    Stream *stream;
    TRY(create_stream(arena, release_decoder, &stream));
    *state = stream;
    *step = codec == STREAM_GZIP ? decode_gzip : decode_zstd;
    if (codec == STREAM_ZSTD) stream->zstd_decoder = ZSTD_createDCtx();
    bool is_ready = codec == STREAM_GZIP ? inflateInit2(&stream->gzip, GZIP_WINDOW_BITS) == Z_OK
                                         : stream->zstd_decoder != NULL;
    return is_ready ? STATUS_OK : out_of_memory(arena_error(arena));
}

Status stream_open_encoder(Arena *arena, StreamCodec codec, FilterStep **step, void **state) {
    Stream *stream;
    TRY(create_stream(arena, release_encoder, &stream));
    *state = stream;
    *step = codec == STREAM_GZIP ? encode_gzip : encode_zstd;
    if (codec == STREAM_ZSTD) stream->zstd_encoder = ZSTD_createCCtx();
    bool is_ready =
        codec == STREAM_ZSTD
            ? stream->zstd_encoder != NULL
            : deflateInit2(&stream->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                           GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    return is_ready ? STATUS_OK : out_of_memory(arena_error(arena));
}

Status input_decompress(Arena *arena, Spool *spool, Input *input) {
    char magic[4] = {0};
    TRY(input_read(input, arena->context, 0, magic, MIN(sizeof magic, input->size)));
    bool is_gzip = memcmp(magic, "\x1F\x8B\x08", 3) == 0;
    if (!is_gzip && memcmp(magic, "\x28\xB5\x2F\xFD", 4) != 0) return STATUS_OK;
    ArenaMark mark = arena_mark(arena);
    FilterStep *step;
    void *state;
    TRY(stream_open_decoder(arena, is_gzip ? STREAM_GZIP : STREAM_ZSTD, &step, &state));
    TRY(input_filter(arena, spool, step, state, input));
    arena_rewind(arena, mark);
    return STATUS_OK;
}
