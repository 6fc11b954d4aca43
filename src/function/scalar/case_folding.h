// function/scalar/case_folding.h: upper and lower case, by Unicode's one-to-one mappings.
#pragma once

#include "base/buffer.h"

void text_print_lower(Buffer *buffer, Text text);
void text_print_upper(Buffer *buffer, Text text);
void text_print_capitalized(Buffer *buffer, Text text); // Each run of letters and digits.
