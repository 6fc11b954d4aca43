// format/copy/encode.h: rows as text, CSV, JSON or PostgreSQL's binary format.
// An encoder is only read once it is made, so threads can share it.
#pragma once

#include "format/format.h"
#include "format/options.h"

Status encoder_create(Arena *arena, const CopyRequest *request, const FormatOptions *options,
                      CopyEncoder **encoder);
// `is_first` is whether no row came before.
void encoder_add_row(const CopyEncoder *encoder, const Batch *batch, Row row, bool is_first,
                     Buffer *output);
