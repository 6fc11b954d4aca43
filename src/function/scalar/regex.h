// function/scalar/regex.h: PostgreSQL's regular expressions, translated for PCRE2 to run.
#pragma once

#include "base/arena.h"
#include "base/text.h"

typedef struct Regex Regex; // Immutable, so threads may share it.

// `flags` are letters such as "i" and "n", without "g". Machine code pays only over many rows.
Status regex_compile(Arena *arena, Text pattern, Text flags, bool wants_machine_code,
                     const Regex **regex);
uint32_t regex_group_count(const Regex *regex);

// Finds the first match from byte `start` on. `groups` gets the whole match and then the groups,
// `count` in all. Each has NULL data if it took no part.
// PCRE2 is not safe on a subject that is not UTF-8, so check even a stored one, once.
Status regex_find(Context *context, const Regex *regex, Text subject, size_t start, Text *groups,
                  uint32_t count, bool *is_found);
