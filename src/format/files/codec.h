// format/files/codec.h: gzip and zstd as streams, with their memory counted.
// The state lives in the arena, and is used by the arena's thread.
#pragma once

#include "format/files/input.h"

typedef enum { STREAM_PLAIN, STREAM_GZIP, STREAM_ZSTD } StreamCodec;

// A decoder takes any number of members in a row, and fails if the last is cut short.
Status stream_open_decoder(Arena *arena, StreamCodec codec, FilterStep **step, void **state);
Status stream_open_encoder(Arena *arena, StreamCodec codec, FilterStep **step, void **state);
