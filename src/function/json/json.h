// function/json/json.h: what the functions of json and jsonb share.
#pragma once

#include "data/array.h"
#include "data/json.h"
#include "function/kernel.h"

// A json value may have white space around it.
static inline Text value_json(const Value *value) { return text_trim(value_text(value)); }

// Each finds a member of a value of any kind, and has NULL data if there is none.
Status json_find_key(Arena *scratch, Text json, Text key, Text *found); // The last, if it repeats.
Text json_find_index(Text json, int64_t index);                         // Negative is from the end.
bool json_read_index(Text step, int64_t *index);

// Ends a row kernel with the JSON in the call's buffer, made canonical if the result is jsonb.
Status return_json_buffer(const Call *call, Value *result);
