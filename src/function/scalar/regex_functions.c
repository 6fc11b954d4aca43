// The functions and operators of regular expressions, and SIMILAR TO.
#include "data/array.h"
#include "data/utf8.h"
#include "function/registry.h"
#include "function/scalar/regex.h"
#include "function/set/set.h"

enum { REPLACEABLE_GROUPS = 10 };

typedef struct {
    const Regex *regex;
    bool is_global;
} Pattern;

// Only a pattern that is prepared ahead of the rows, when there is no buffer, gets machine code.
static Status compile(const Call *call, Text text, Text flags, bool may_be_global,
                      const void **prepared) {
    Pattern *pattern;
    char *others;
    size_t count = 0;
    TRY(ARENA_NEW(call->scratch, pattern, 1));
    TRY(ARENA_TAKE(call->scratch, others, flags.size));
    for (size_t i = 0; i < flags.size; i++) {
        pattern->is_global |= flags.data[i] == 'g';
        if (flags.data[i] != 'g') others[count++] = flags.data[i];
    }
    if (pattern->is_global && !may_be_global)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "this function does not support the \"global\" option");
    *prepared = pattern;
    return regex_compile(call->scratch, text, (Text){others, count}, !call->buffer,
                         &pattern->regex);
}

static Text flags_at(const Call *call, const Value *arguments, uint32_t position) {
    bool is_given = position < call->argument_count && type_is_text(call_type(call, position));
    return is_given ? value_text(&arguments[position]) : text_of("");
}

#define PREPARER(name, flags, may_be_global)                                              \
    static Status name(const Call *call, const Value *arguments, const void **prepared) { \
        return compile(call, value_text(&arguments[1]), flags, may_be_global, prepared);  \
    }
PREPARER(prepare_ignoring_case, text_of("i"), false)
PREPARER(prepare_flags_2, flags_at(call, arguments, 2), false)
PREPARER(prepare_flags_3, flags_at(call, arguments, 3), false)
PREPARER(prepare_flags_4, flags_at(call, arguments, 4), false)
PREPARER(prepare_flags_5, flags_at(call, arguments, 5), false)
PREPARER(prepare_global_2, flags_at(call, arguments, 2), true)
PREPARER(prepare_global_3, flags_at(call, arguments, 3), true)
PREPARER(prepare_global_5, flags_at(call, arguments, 5), true)

static const Regex *regex_of(const Call *call) { return ((const Pattern *)call->prepared)->regex; }

// Goes from match to match. After an empty one it moves on by a character.
typedef struct {
    const Call *call;
    Text subject;
    size_t start;
    Text *groups;
    uint32_t group_count; // With the whole match.
    bool is_found;
} Search;

static Status search_open(const Call *call, const Value *arguments, size_t start, Search *search) {
    TRY(utf8_check(arena_error(call->scratch), value_text(arguments)));
    *search = (Search){
        call, value_text(arguments), start,
        .group_count = MAX(regex_group_count(regex_of(call)) + 1, (uint32_t)REPLACEABLE_GROUPS)};
    return ARENA_TAKE(call->scratch, search->groups, search->group_count);
}

static size_t offset_of(const Search *search, const char *place) {
    return (size_t)(place - search->subject.data);
}

static Status search_next(Search *search) {
    Context *context = search->call->scratch->context;
    search->is_found = false;
    if (search->start > search->subject.size) return STATUS_OK;
    TRY(regex_find(context, regex_of(search->call), search->subject, search->start, search->groups,
                   search->group_count, &search->is_found));
    if (!search->is_found) return STATUS_OK;
    Text match = search->groups[0];
    search->start = offset_of(search, match.data) + match.size;
    if (match.size == 0)
        search->start +=
            search->start < search->subject.size ? utf8_character_size(*match.data) : 1;
    return STATUS_OK;
}

static Status optional_number(const Call *call, const Value *arguments, uint32_t position,
                              const char *name, int32_t least, int32_t *number) {
    if (position >= call->argument_count || call_type(call, position).kind != TYPE_INTEGER)
        return STATUS_OK;
    *number = arguments[position].int32;
    if (*number >= least) return STATUS_OK;
    return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "invalid value for parameter \"%s\": %d", name, *number);
}

// Starts at the character that the argument at `position` gives, if it is there.
static Status search_open_at(const Call *call, const Value *arguments, uint32_t position,
                             Search *search) {
    int32_t start = 1;
    Text subject = value_text(arguments);
    TRY(optional_number(call, arguments, position, "start", 1, &start));
    bool is_past_end = start > 1 && (size_t)start - 1 > utf8_length(subject);
    return search_open(call, arguments, utf8_prefix_size(subject, (size_t)start - 1) + is_past_end,
                       search);
}

static Status matches(const Call *call, const Value *arguments, Value *result) {
    bool is_found;
    TRY(utf8_check(arena_error(call->scratch), value_text(arguments)));
    TRY(regex_find(call->scratch->context, regex_of(call), value_text(arguments), 0, NULL, 0,
                   &is_found));
    return return_boolean(result, is_found);
}

static Status does_not_match(const Call *call, const Value *arguments, Value *result) {
    TRY(matches(call, arguments, result));
    return return_boolean(result, !result->boolean);
}

static Status return_group(Value *result, Text group) {
    return group.data ? return_borrowed(result, group) : return_null(result);
}

static Status first_group(const Call *call, const Value *arguments, Value *result) {
    Search search;
    TRY(search_open(call, arguments, 0, &search));
    TRY(search_next(&search));
    return search.is_found
               ? return_group(result, search.groups[regex_group_count(regex_of(call)) > 0])
               : return_null(result);
}

static Status next_groups(const Call *call, const Value *arguments, SetCursor *cursor,
                          Value *columns, bool *is_done) {
    Search search;
    TRY(search_open(call, arguments, cursor->position, &search));
    TRY(search_next(&search));
    if ((*is_done = !search.is_found)) return STATUS_OK;
    cursor->position = ((const Pattern *)call->prepared)->is_global ? search.start : SIZE_MAX;
    uint32_t count = regex_group_count(regex_of(call));
    ValueList items;
    TRY(LIST_NEW(call->scratch, &items, MAX(count, 1U)));
    for (uint32_t i = 0; i < items.count; i++)
        return_group(&items.items[i], search.groups[i + (count > 0)]);
    return array_make(call->scratch, type_of(TYPE_TEXT), items, &columns->string);
}
SET_KERNEL(all_groups, next_groups, .prepare = prepare_global_2)

static Status first_groups(const Call *call, const Value *arguments, Value *result) {
    return next_groups(call, arguments, &(SetCursor){0}, result, &result->is_null);
}

// An empty match at either end of a field does not split it.
static Status next_field(const Call *call, const Value *arguments, SetCursor *cursor,
                         Value *columns, bool *is_done) {
    Search search;
    TRY(search_open(call, arguments, cursor->position, &search));
    if ((*is_done = cursor->position > search.subject.size)) return STATUS_OK;
    Text field = text_after(search.subject, cursor->position);
    const Text *match = search.groups;
    do TRY(search_next(&search));
    while (search.is_found && match->size == 0 &&
           (match->data == field.data || match->data == field.data + field.size));
    if (search.is_found) field.size = (size_t)(match->data - field.data);
    cursor->position += field.size + (search.is_found ? match->size : 1);
    return return_borrowed(columns, field);
}
SET_KERNEL(split_into_rows, next_field, .prepare = prepare_flags_2)

static Status split_into_array(const Call *call, const Value *arguments, Value *result) {
    return set_collect(next_field, call, arguments, result);
}

static void print_replacement(Buffer *buffer, Text replacement, const Text *groups) {
    for (size_t at = 0; at < replacement.size; at++) {
        char next = replacement.data[at] == '\\' && at + 1 < replacement.size
                        ? replacement.data[at + 1]
                        : '\0';
        Text piece = {replacement.data + at, 1};
        if (next == '&' || (next >= '1' && next <= '9'))
            piece = groups[next == '&' ? 0 : next - '0'];
        at += next == '&' || next == '\\' || (next >= '1' && next <= '9');
        buffer_append(buffer, piece.data, piece.size);
    }
}

static Status replace(const Call *call, const Value *arguments, Value *result) {
    Search search;
    int32_t wanted = !((const Pattern *)call->prepared)->is_global;
    size_t copied = 0;
    TRY(search_open_at(call, arguments, 3, &search));
    TRY(optional_number(call, arguments, 4, "n", 0, &wanted));
    for (int32_t number = 1; wanted == 0 || number <= wanted; number++) {
        TRY(search_next(&search));
        if (!search.is_found) break;
        if (number < wanted) continue;
        size_t start = offset_of(&search, search.groups->data);
        buffer_append(call->buffer, search.subject.data + copied, start - copied);
        print_replacement(call->buffer, value_text(&arguments[2]), search.groups);
        TRY(string_check_size(call_error(call), call->buffer->size));
        copied = start + search.groups->size;
    }
    buffer_append(call->buffer, search.subject.data + copied, search.subject.size - copied);
    return return_buffer(call, result);
}

static Status count_matches(const Call *call, const Value *arguments, Value *result) {
    Search search;
    TRY(search_open_at(call, arguments, 2, &search));
    do {
        TRY(search_next(&search));
        result->int32 += search.is_found;
    } while (search.is_found);
    return STATUS_OK;
}

// The arguments give the start and the match's number, and the one at `group_position` the group.
static Status find_numbered(const Call *call, const Value *arguments, uint32_t group_position,
                            Text *found) {
    Search search;
    int32_t number = 1, group = 0;
    TRY(search_open_at(call, arguments, 2, &search));
    TRY(optional_number(call, arguments, 3, "n", 1, &number));
    TRY(optional_number(call, arguments, group_position, "subexpr", 0, &group));
    if (group == 1 && regex_group_count(regex_of(call)) == 0) group = 0;
    do TRY(search_next(&search));
    while (search.is_found && --number > 0);
    *found =
        search.is_found && (uint32_t)group < search.group_count ? search.groups[group] : (Text){0};
    return STATUS_OK;
}

static Status numbered_text(const Call *call, const Value *arguments, Value *result) {
    Text found;
    TRY(find_numbered(call, arguments, 5, &found));
    return return_group(result, found);
}

static Status numbered_position(const Call *call, const Value *arguments, Value *result) {
    Text found, subject = value_text(arguments);
    int32_t wants_end = 0;
    TRY(optional_number(call, arguments, 4, "endoption", 0, &wants_end));
    if (wants_end > 1)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE, "endoption must be 0 or 1");
    TRY(find_numbered(call, arguments, 6, &found));
    if (!found.data) return STATUS_OK;
    subject.size = (size_t)(found.data - subject.data) + (wants_end ? found.size : 0);
    return return_integer(call, result, utf8_length(subject) + 1);
}

typedef struct {
    Buffer *buffer;
    int separator_count;
    int class_depth, class_position;
} Translation;

// An escaped double quote separates what comes before the wanted part, the part, and the rest.
static Status translate_escaped(const Call *call, Translation *translation, Text character) {
    if (character.data[0] != '"' || translation->class_depth > 0) {
        buffer_format(translation->buffer, "\\%.*s", TEXT_ARGUMENTS(character));
        translation->class_position = 2;
        return STATUS_OK;
    }
    buffer_print(translation->buffer, translation->separator_count == 0 ? "){1,1}?(" : "){1,1}(?:");
    if (++translation->separator_count <= 2) return STATUS_OK;
    return call_fail(
        call, SQLSTATE_INVALID_ESCAPE_SEQUENCE,
        "SQL regular expression may not contain more than two escape-double-quote separators");
}

static void translate_character(Translation *translation, Text character, bool is_before_part) {
    char c = character.data[0];
    const char *meaning = c == '\\' ? "\\\\" : NULL;
    if (translation->class_depth > 0) {
        translation->class_depth += (c == '[') - (c == ']' && translation->class_position > 1);
        translation->class_position = c == '^' && translation->class_position == 0 ? 1 : 2;
    } else if (c == '[') {
        *translation = (Translation){translation->buffer, translation->separator_count, 1};
    } else if (strchr("%_(.^$", c)) {
        meaning = c == '%'   ? ".*"
                  : c == '_' ? "."
                  : c == '(' ? "(?:"
                  : c == '.' ? "\\."
                  : c == '^' ? "\\^"
                             : "\\$";
    }
    Text text = meaning ? text_of(meaning) : character;
    buffer_append(translation->buffer, text.data, text.size);
    if (is_before_part && translation->class_depth == 0 && strchr("%*+?}", c))
        buffer_append_byte(translation->buffer, '?');
}

// `is_for_substring` makes what precedes the wanted part take as little as it can.
static Status print_similar(const Call *call, Text pattern, Text escape, bool is_for_substring,
                            Buffer *buffer) {
    if (utf8_length(escape) > 1) {
        error_describe(call_error(call), 0, SQLSTATE_INVALID_ESCAPE_SEQUENCE,
                       "invalid escape string");
        return error_hint(call_error(call), "Escape string must be empty or one character.");
    }
    Translation translation = {buffer};
    buffer_print(buffer, "^(?:");
    for (bool is_escaped = false; pattern.size > 0;) {
        Text character = {pattern.data, utf8_prefix_size(pattern, 1)};
        bool escapes = !is_escaped && text_equal(character, escape);
        if (is_escaped) TRY(translate_escaped(call, &translation, character));
        if (!is_escaped && !escapes)
            translate_character(&translation, character,
                                is_for_substring && translation.separator_count == 0);
        is_escaped = escapes;
        pattern = text_after(pattern, character.size);
    }
    buffer_print(buffer, ")$");
    return buffer_status(buffer);
}

static Status similar_to_regex(const Call *call, const Value *arguments, Value *result) {
    TRY(print_similar(call, value_text(arguments),
                      call->argument_count > 1 ? value_text(&arguments[1]) : text_of("\\"), false,
                      call->buffer));
    return return_buffer(call, result);
}

static Status prepare_similar(const Call *call, const Value *arguments, const void **prepared) {
    Buffer buffer = {.context = call->scratch->context};
    Status status =
        print_similar(call, value_text(&arguments[1]), value_text(&arguments[2]), true, &buffer);
    if (status == STATUS_OK)
        status = compile(call, buffer_text(&buffer), text_of(""), false, prepared);
    buffer_release(&buffer);
    return status;
}

// The pattern is the second argument, and the flags are at `position`.
#define REGEX(kernel, preparer, position) \
    STRICT(kernel), .prepare = (preparer), .prepared_mask = 2 | 1 << (position)

static const Function functions[] = {
    {"~", BOOLEAN, {TEXT, TEXT}, REGEX(matches, prepare_flags_2, 2)},
    {"!~", BOOLEAN, {TEXT, TEXT}, REGEX(does_not_match, prepare_flags_2, 2)},
    {"~*", BOOLEAN, {TEXT, TEXT}, REGEX(matches, prepare_ignoring_case, 2)},
    {"!~*", BOOLEAN, {TEXT, TEXT}, REGEX(does_not_match, prepare_ignoring_case, 2)},
    {"regexp_like", BOOLEAN, {TEXT, TEXT, TEXT}, 1, REGEX(matches, prepare_flags_2, 2)},
    {"substring", TEXT, {TEXT, TEXT}, REGEX(first_group, prepare_flags_2, 2)},
    {"substring", TEXT, {TEXT, TEXT, TEXT}, REGEX(first_group, prepare_similar, 2)},
    {"regexp_match", TEXT_ARRAY, {TEXT, TEXT, TEXT}, 1, REGEX(first_groups, prepare_flags_2, 2)},
    {"regexp_matches", TEXT_ARRAY, {TEXT, TEXT, TEXT}, 1, SET(all_groups)},
    {"regexp_split_to_array",
     TEXT_ARRAY,
     {TEXT, TEXT, TEXT},
     1,
     REGEX(split_into_array, prepare_flags_2, 2)},
    {"regexp_split_to_table", TEXT, {TEXT, TEXT, TEXT}, 1, SET(split_into_rows)},
    {"regexp_replace", TEXT, {TEXT, TEXT, TEXT, TEXT}, 1, REGEX(replace, prepare_global_3, 3)},
    {"regexp_replace",
     TEXT,
     {TEXT, TEXT, TEXT, INTEGER, INTEGER, TEXT},
     2,
     REGEX(replace, prepare_global_5, 5)},
    {"regexp_count",
     INTEGER,
     {TEXT, TEXT, INTEGER, TEXT},
     2,
     REGEX(count_matches, prepare_flags_3, 3)},
    {"regexp_substr",
     TEXT,
     {TEXT, TEXT, INTEGER, INTEGER, TEXT, INTEGER},
     4,
     REGEX(numbered_text, prepare_flags_4, 4)},
    {"regexp_instr",
     INTEGER,
     {TEXT, TEXT, INTEGER, INTEGER, INTEGER, TEXT, INTEGER},
     5,
     REGEX(numbered_position, prepare_flags_5, 5)},
    {"similar_to_escape", TEXT, {TEXT, TEXT}, 1, STRICT(similar_to_regex)},
};
FUNCTION_TABLE(regex_functions, functions);
