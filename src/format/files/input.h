// format/files/input.h: the bytes of a file, at any offset and from any thread.
// What cannot be read that way (a pipe, a compressed file, text that is not UTF-8) is first
// written to a spool. A plain file is opened for each read, so any number of them can be in use.
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "format/format.h"

// Holds its first bytes in memory and the rest in a temporary file. One thread appends to it.
typedef struct Spool Spool;
Status spool_create(Arena *arena, Spool **spool);
Status spool_append(Spool *spool, Context *context, const void *data, size_t size);
Status spool_read(const Spool *spool, Context *context, uint64_t offset, void *data, size_t size);
uint64_t spool_size(const Spool *spool);

typedef struct {
    const char *label; // For messages: `file "a.csv"`.
    const char *path;
    const Spool *spool; // NULL while the bytes are the file's own.
    uint64_t base, size;
} Input;

// Both undo gzip and zstd, which they know by their first bytes.
Status input_open(Arena *arena, Spool *spool, const char *path, Input *input);
Status input_receive(Arena *arena, Spool *spool, CopyStream stream, const char *label,
                     Input *input);

// The range lies within the input.
Status input_read(const Input *input, Context *context, uint64_t offset, void *data, size_t size);
// The first bytes at `offset`, up to `limit` of them, in the arena.
Status input_peek(const Input *input, Arena *arena, uint64_t offset, size_t limit, Text *bytes);

// Puts the input's label, the line at `offset`, and `column` if not NULL, before the error.
Status input_locate_error(const Input *input, Context *context, uint64_t offset,
                          const char *column);
Status input_find_line(const Input *input, Context *context, uint64_t offset, uint64_t *line);

// Rewrites the input through `step`, which moves both texts past what it used and filled.
// `is_last` says that `source` is all that is left.
typedef struct {
    char *data;
    size_t size;
} Room;
typedef Status FilterStep(void *state, Error *error, Text *source, bool is_last, Room *target);
Status input_filter(Arena *arena, Spool *spool, FilterStep *step, void *state, Input *input);

// codec.c
Status input_decompress(Arena *arena, Spool *spool, Input *input);

// encoding.c
// Makes the input UTF-8 with no byte order mark. With no `encoding`, only UTF-16 is detected.
Status input_decode(Arena *arena, Spool *spool, const char *encoding, Input *input);
// Whether text that is not UTF-8 reads as a Western language in Windows-1252.
Status input_is_western(const Input *input, Arena *arena, bool *is_western);
bool encoding_is_utf8(const char *encoding); // Takes NULL, which is.
Status encoding_open_writer(Arena *arena, const char *encoding, FilterStep **step, void **state);

// window.c. Reads an input a window at a time, for a parser that takes whole records from each
// window.
typedef struct {
    const Input *input;
    uint64_t offset; // Of the window's first byte.
    Buffer bytes;    // Followed by a zero byte and by padding.
    size_t size_limit;
} Window;

enum { WINDOW_SIZE = 256 * 1024, RECORD_MAX_SIZE = 1 << 30 };

Status window_open(Arena *arena, const Input *input, uint64_t offset, Window **window);
// Drops `used` bytes and reads more, up to `end`. With none used, the window doubles.
Status window_advance(Window *window, Context *context, size_t used, uint64_t end);
// Like input_locate_error, at an offset in the window. A limited window is a trial, whose errors
// nobody reads, so it does not count lines.
Status window_locate_error(const Window *window, Context *context, size_t at, const char *column);
// Fails with 22021 if these first bytes are not UTF-8.
Status window_check_utf8(const Window *window, Context *context, size_t size);
