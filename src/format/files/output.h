// format/files/output.h: a file that is written from start to end, and appears whole or not at all.
#pragma once

#include "format/files/codec.h"

typedef struct Output Output;

// `encoding` may be NULL. Releasing the arena before `finish` removes what was written.
Status output_open(Arena *arena, const char *path, const char *encoding, StreamCodec codec,
                   Output **output);
Status output_write(Output *output, Context *context, Text bytes); // Whole characters.
Status output_finish(Output *output, Context *context);
