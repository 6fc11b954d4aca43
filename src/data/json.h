// data/json.h: json and jsonb values, both of which are JSON text (RFC 8259).
// A json value is the text as it was written. A jsonb value is in PostgreSQL's output form: keys
// sorted and unique, numbers with no exponent, and fixed spacing. One walker therefore reads both.
// All but json_validate take text that is valid, with no white space around it.
#pragma once

#include "data/value.h"

// Code that recurses on jsonb relies on this bound for its stack.
enum { JSONB_MAX_DEPTH = 400 };

// In the order that jsonb values sort in.
typedef enum {
    JSON_NULL,
    JSON_STRING,
    JSON_NUMBER,
    JSON_BOOLEAN,
    JSON_ARRAY,
    JSON_OBJECT
} JsonKind;

JsonKind json_kind(Text json);
const char *json_kind_name(JsonKind kind);

// Walks the members of an object, or the elements of an array, which have no key.
typedef struct {
    const char *next, *end;
    bool is_object;
    Text key, value; // Both are JSON.
} JsonMembers;

JsonMembers json_members(Text container);
bool json_next_member(JsonMembers *members);
uint32_t json_count_members(Text container);

Status json_validate(Context *context, Text text);
Status json_read_string(Arena *arena, Text json, Text *text); // May borrow `json`.
void json_print_string(Buffer *buffer, Text text);

// Takes white space around the text too.
Status jsonb_from_json(Arena *arena, Text json, String *jsonb);
int jsonb_compare(Text a, Text b); // Numbers by value, so 1.0 is equal to 1.
void jsonb_append_sort_key(Buffer *key, Text jsonb);
