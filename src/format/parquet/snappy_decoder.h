// format/parquet/snappy_decoder.h: reads Snappy's raw format.
// Debian 12's libsnappy calls memmove for every element. Pages of numbers are nearly all short
// elements, and those calls took half of a scan's time.
#pragma once

#include "base/buffer.h"

// False unless the source is well-formed, and unpacks to exactly `size` bytes.
bool snappy_decode(Text source, char *target, size_t size);
