#include "format/json/members.h"

#include "data/compare.h"
#include "data/utf8.h"

// With many keys, batches are short, so that a sparse table of values stays small.
enum { VALUE_BUDGET = 256 * 1024, FEWEST_ROWS = 16 };

// Every step below stops at the zero byte after the window.
typedef struct {
    const char *next, *end;
    const char *expected; // Set on a fault of syntax.
} Cursor;

static inline const char *skip_spaces(const char *next) {
    while (UNLIKELY((uint8_t)*next <= ' ') && *next && strchr(" \n\r\t", *next)) next++;
    return next;
}

// The first quote, backslash or control character.
static inline const char *find_string_special(const char *next) {
    const uint64_t ones = UINT64_C(0x0101010101010101), highs = ones << 7;
    for (;; next += sizeof ones) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        uint64_t found =
            (((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ')) &
            ~word & highs;
        if (found) return next + __builtin_ctzll(found) / 8;
    }
}

// These take the first byte of a value. On a fault they return false, with the cursor at it.
static inline bool skip_string(Cursor *cursor) {
    const char *next = find_string_special(cursor->next + 1);
    while (UNLIKELY(*next == '\\')) next = next[1] ? find_string_special(next + 2) : next + 1;
    cursor->next = next + (*next == '"');
    return *next == '"';
}

static bool skip_container(Cursor *cursor) {
    for (size_t depth = 0;;) {
        cursor->next += strcspn(cursor->next, "\"{}[]");
        char c = *cursor->next;
        if (!c || (c == '"' && !skip_string(cursor))) return false;
        if (c == '"') continue;
        cursor->next++;
        depth += c == '{' || c == '[' ? 1 : -1;
        if (depth == 0) return true;
    }
}

static inline bool skip_value(Cursor *cursor) {
    const char *start = cursor->next, *next = start;
    if (*next == '"') return skip_string(cursor);
    if (*next == '{' || *next == '[') return skip_container(cursor);
    while ((uint8_t)*next > ' ' && *next != ',' && *next != '}') next++;
    cursor->next = next;
    return next > start && *next;
}

static inline const char *skip_digits(const char *next) {
    const char *start = next;
    while (ascii_is_digit(*next)) next++;
    return next > start ? next : NULL;
}

// NaN and the infinities are not JSON, but Python writes them.
static inline bool is_valid_scalar(Text value) {
    const char *next = value.data + (value.data[0] == '-');
    if (UNLIKELY(!ascii_is_digit(*next))) {
        return text_equal(value, text_of("true")) || text_equal(value, text_of("false")) ||
               text_equal(value, text_of("NaN")) ||
               text_equal(text_after(value, (size_t)(next - value.data)), text_of("Infinity"));
    }
    next = *next == '0' ? next + 1 : skip_digits(next);
    if (*next == '.' && !(next = skip_digits(next + 1))) return false;
    if ((*next | 0x20) == 'e') next = skip_digits(next + 1 + (next[1] == '+' || next[1] == '-'));
    return next == value.data + value.size;
}

static uint32_t *find_slot(const JsonRows *rows, Text name) {
    for (uint64_t at = hash_bytes(name.data, name.size);; at++) {
        uint32_t *slot = &rows->table[at & (rows->table_size - 1)];
        if (*slot == 0 || text_equal(text_of(rows->columns.items[*slot - 1].name), name))
            return slot;
    }
}

JsonColumn *json_rows_find(const JsonRows *rows, Text name) {
    uint32_t number = rows->table ? *find_slot(rows, name) : 0;
    return number ? &rows->columns.items[number - 1] : NULL;
}

static Status add_column(JsonRows *rows, Text name) {
    Arena *arena = rows->arena;
    if (rows->columns.count == rows->key_limit) {
        return error_set(arena_error(arena), SQLSTATE_TOO_MANY_COLUMNS,
                         "the objects have more than %u different keys", rows->key_limit);
    }
    JsonColumn column = {arena_copy_text(arena, name.data, name.size)};
    TRY(ALLOCATED(column.name));
    TRY(LIST_APPEND(arena, &rows->columns, column));
    uint32_t first = rows->columns.count - 1;
    if (rows->columns.count * 2 > rows->table_size) {
        rows->table_size = MAX(rows->table_size * 4, 16);
        TRY(ARENA_NEW(arena, rows->table, rows->table_size));
        first = 0;
    }
    for (uint32_t i = first; i < rows->columns.count; i++)
        *find_slot(rows, text_of(rows->columns.items[i].name)) = i + 1;
    return STATUS_OK;
}

static inline Status expect(Cursor *cursor, bool is_there, const char *expected) {
    if (LIKELY(is_there)) return STATUS_OK;
    cursor->expected = expected;
    return STATUS_FAILED;
}

static NEVER_INLINE Status read_key(JsonRows *rows, Arena *scratch, Cursor *cursor,
                                    uint32_t *index) {
    const char *start = cursor->next;
    TRY(expect(cursor, *start == '"', "a key in double quotes"));
    TRY(expect(cursor, skip_string(cursor), "a closing quote"));
    Text key = {start, (size_t)(cursor->next - start)}, name;
    cursor->next = skip_spaces(cursor->next);
    TRY(expect(cursor, *cursor->next == ':', "a colon"));
    cursor->next = skip_spaces(cursor->next + 1);
    TRY(utf8_check(arena_error(scratch), key));
    if (memchr(key.data, '\\', key.size)) TRY(json_validate(scratch->context, key));
    TRY(json_read_string(scratch, key, &name));
    if (!json_rows_find(rows, name)) TRY(add_column(rows, name));
    JsonColumn *column = json_rows_find(rows, name);
    column->written = (Text){start, (size_t)(cursor->next - start)};
    *index = (uint32_t)(column - rows->columns.items);
    return column->values ? STATUS_OK : ARENA_NEW(scratch, column->values, rows->capacity);
}

static inline bool is_next(const Cursor *cursor, Text text) {
    if (text.size == 0 || text.size > (size_t)(cursor->end - cursor->next)) return false;
    for (size_t at = 0;; at += sizeof(uint64_t)) {
        uint64_t a, b;
        memcpy(&a, cursor->next + at, sizeof a);
        memcpy(&b, text.data + at, sizeof b);
        if (text.size - at <= sizeof a) return (a ^ b) << 8 * (sizeof a - (text.size - at)) == 0;
        if (a != b) return false;
    }
}

static Status check_value(Context *context, Cursor *cursor, Text value) {
    char first = value.data[0];
    if (first == '"' && find_string_special(value.data + 1) == value.data + value.size - 1)
        return STATUS_OK;
    if (first == '"' || first == '{' || first == '[') {
        TRY(utf8_check(context->error, value));
        return json_validate(context, value);
    }
    if (LIKELY(is_valid_scalar(value))) return STATUS_OK;
    cursor->next = value.data;
    return expect(cursor, false, "a value");
}

// Keys mostly come in the same order, so the next one is compared before it is looked up.
static Status read_object(JsonRows *rows, Arena *scratch, Cursor *cursor) {
    TRY(expect(cursor, *cursor->next == '{', "an object"));
    cursor->next = skip_spaces(cursor->next + 1);
    bool has_more = *cursor->next != '}';
    for (uint32_t index = 0; has_more; index++) {
        if (LIKELY(index < rows->columns.count &&
                   is_next(cursor, rows->columns.items[index].written)))
            cursor->next = skip_spaces(cursor->next + rows->columns.items[index].written.size);
        else
            TRY(read_key(rows, scratch, cursor, &index));
        Text value = {cursor->next};
        TRY(expect(cursor, skip_value(cursor), *value.data == '"' ? "a closing quote" : "a value"));
        value.size = (size_t)(cursor->next - value.data);
        if (text_equal(value, text_of("null")))
            value = (Text){0};
        else if (rows->checks_values)
            TRY(check_value(scratch->context, cursor, value));
        rows->columns.items[index].values[rows->row_count] = value;
        cursor->next = skip_spaces(cursor->next);
        has_more = *cursor->next == ',';
        TRY(expect(cursor, has_more || *cursor->next == '}', "a comma or a closing brace"));
        if (has_more) cursor->next = skip_spaces(cursor->next + 1);
    }
    cursor->next++;
    return STATUS_OK;
}

// Takes an object and what lies between it and the next, which must have begun unless `is_last`.
static Status read_row(JsonRows *rows, Arena *scratch, Cursor *cursor, bool is_last) {
    TRY(read_object(rows, scratch, cursor));
    cursor->next = skip_spaces(cursor->next);
    if (rows->layout->is_array && cursor->next < cursor->end) {
        TRY(expect(cursor, *cursor->next == ',', "a comma"));
        cursor->next = skip_spaces(cursor->next + 1);
        TRY(expect(cursor, cursor->next < cursor->end, "an object after the comma"));
    }
    return expect(cursor, is_last || cursor->next < cursor->end, "more");
}

static Status report_fault(const JsonRows *rows, Context *context, const Cursor *cursor) {
    const Window *window = rows->window;
    size_t at = (size_t)(cursor->next - window->bytes.data);
    if (cursor->expected) {
        TRY(window_check_utf8(window, context, at));
        Text found = {cursor->next, MIN(strcspn(cursor->next, "\r\n"), 24)};
        found.size = text_valid_utf8_prefix(found);
        if (cursor->next == cursor->end) {
            (void)error_set(context->error, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                            "invalid JSON: expected %s, but the text ends", cursor->expected);
        } else {
            (void)error_set(context->error, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                            "invalid JSON: expected %s at \"%.*s\"", cursor->expected,
                            TEXT_ARGUMENTS(found));
        }
    }
    return window_locate_error(window, context, at, NULL);
}

static Status read_window(JsonRows *rows, Arena *scratch) {
    const Window *window = rows->window;
    const char *text = window->bytes.data;
    bool is_last = window->offset + window->bytes.size == rows->layout->end;
    Cursor cursor = {skip_spaces(text + rows->used), text + window->bytes.size};
    rows->used = (size_t)(cursor.next - text);
    rows->capacity = MIN(MAX(VALUE_BUDGET / (rows->columns.count + 1), FEWEST_ROWS), BATCH_ROWS);
    LIST_EACH (column, rows->columns) *column = (JsonColumn){column->name};
    while (rows->row_count < rows->capacity && cursor.next < cursor.end &&
           json_rows_position(rows) < rows->limit) {
        if (read_row(rows, scratch, &cursor, is_last) != STATUS_OK) {
            bool is_cut_short = cursor.expected && cursor.next == cursor.end && !is_last;
            return is_cut_short ? STATUS_OK : report_fault(rows, scratch->context, &cursor);
        }
        rows->used = (size_t)(cursor.next - text);
        rows->row_count++;
    }
    return STATUS_OK;
}

Status json_rows_next(JsonRows *rows, Arena *scratch) {
    Window *window = rows->window;
    rows->row_count = 0;
    while (rows->row_count == 0 && json_rows_position(rows) < rows->limit) {
        // Half a window is worth reading before more is fetched.
        bool has_enough = rows->used > 0 && window->bytes.size - rows->used >= WINDOW_SIZE / 2;
        if (has_enough) TRY(read_window(rows, scratch));
        if (rows->row_count > 0) break;
        TRY(window_advance(window, scratch->context, rows->used, rows->layout->end));
        rows->used = 0;
        TRY(read_window(rows, scratch));
    }
    if (!rows->checks_values || rows->row_count == 0) return STATUS_OK;
    return window_check_utf8(window, scratch->context, rows->used);
}
