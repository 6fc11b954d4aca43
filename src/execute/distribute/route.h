// execute/distribute/route.h: the one mapping from keys to segments.
#pragma once

#include "data/vector.h"

// By the hash of all the batch's columns. Motions and divided scans route alike, in any process.
Status segments_route(Arena *arena, const Batch *keys, uint32_t segment_count, uint32_t **segments);
