// Character encodings other than UTF-8, through iconv.
#include <errno.h>
#include <iconv.h>

#include "data/utf8.h"
#include "format/files/input.h"

typedef struct {
    iconv_t converter;
    const char *name;
    bool is_writing;
} Conversion;

bool encoding_is_utf8(const char *encoding) {
    if (!encoding) return true;
    Text name = text_of(encoding);
    return text_equal_ignoring_case(name, "utf8") || text_equal_ignoring_case(name, "utf-8") ||
           text_equal_ignoring_case(name, "unicode");
}

static Status convert(void *state, Error *error, Text *source, bool is_last, Room *target) {
    const Conversion *conversion = state;
    if (source->size == 0) return STATUS_OK;
    size_t result = iconv(conversion->converter, (char **)&source->data, &source->size,
                          &target->data, &target->size);
    if (result != (size_t)-1 || errno == E2BIG || (errno == EINVAL && !is_last)) return STATUS_OK;
    if (conversion->is_writing) {
        return error_set(error, SQLSTATE_UNTRANSLATABLE_CHARACTER,
                         "character \"%.*s\" has no equivalent in encoding \"%s\"",
                         (int)utf8_prefix_size(*source, 1), source->data, conversion->name);
    }
    return error_set(error, SQLSTATE_INVALID_ENCODING,
                     "invalid byte sequence for encoding \"%s\": 0x%02x", conversion->name,
                     (uint8_t)source->data[0]);
}

static void close_conversion(void *conversion) {
    iconv_close(((Conversion *)conversion)->converter);
}

// PostgreSQL's WIN1252 and EUC_JP are iconv's CP1252 and EUC-JP.
static char *name_for_iconv(Arena *arena, const char *encoding) {
    bool is_code_page = strlen(encoding) > 3 && ascii_is_digit(encoding[3]) &&
                        text_equal_ignoring_case((Text){encoding, 3}, "win");
    char *name = arena_format(arena, "%s%s", is_code_page ? "CP" : "", encoding + 3 * is_code_page);
    for (char *next = name; next && *next; next++)
        if (*next == '_' || *next == '/') *next = '-';
    return name;
}

static Status open_conversion(Arena *arena, const char *encoding, bool is_writing, void **state) {
    Conversion *conversion;
    const char *name = name_for_iconv(arena, encoding);
    TRY(ALLOCATED(name));
    TRY(ARENA_NEW(arena, conversion, 1));
    iconv_t converter = is_writing ? iconv_open(name, "UTF-8") : iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1) {
        return error_set(arena_error(arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                         "\"%s\" is not a valid encoding name", encoding);
    }
    *conversion = (Conversion){converter, encoding, is_writing};
    *state = conversion;
    return arena_defer(arena, close_conversion, conversion);
}

Status encoding_open_writer(Arena *arena, const char *encoding, FilterStep **step, void **state) {
    *step = convert;
    return open_conversion(arena, encoding, true, state);
}

static const char *detect_wide_encoding(const char head[4]) {
    if (memcmp(head, "\xFF\xFE\0\0", 4) == 0 || memcmp(head, "\0\0\xFE\xFF", 4) == 0)
        return "UTF-32";
    if (memcmp(head, "\xFF\xFE", 2) == 0 || (head[0] && !head[1] && head[2] && !head[3]))
        return "UTF-16LE";
    if (memcmp(head, "\xFE\xFF", 2) == 0 || (!head[0] && head[1] && !head[2] && head[3]))
        return "UTF-16BE";
    return NULL;
}

static Status read_head(Context *context, const Input *input, char head[4]) {
    memset(head, ' ', 4);
    return input_read(input, context, 0, head, MIN(input->size, 4));
}

Status input_decode(Arena *arena, Spool *spool, const char *encoding, Input *input) {
    char head[4];
    TRY(read_head(arena->context, input, head));
    if (!encoding) encoding = detect_wide_encoding(head);
    if (!encoding_is_utf8(encoding)) {
        ArenaMark mark = arena_mark(arena);
        void *state;
        TRY(open_conversion(arena, encoding, false, &state));
        TRY(input_filter(arena, spool, convert, state, input));
        arena_rewind(arena, mark);
        TRY(read_head(arena->context, input, head));
    }
    size_t mark_size = memcmp(head, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    input->base += mark_size;
    input->size -= mark_size;
    return STATUS_OK;
}

// Western words have an accent here and there. Other scripts come in long runs of high bytes, and
// a pair that is good UTF-8 points to a damaged UTF-8 file.
static bool looks_western(Text text) {
    enum { LONGEST_RUN = 3 };
    size_t run = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        run = byte >= 0x80 ? run + 1 : 0;
        if (byte == 0 || run > LONGEST_RUN) return false;
        if (run == 0) continue;
        if (strchr("\x81\x8D\x8F\x90\x9D", byte)) return false;
        Text character = {text.data + i, MIN(utf8_character_size((char)byte), text.size - i)};
        if ((byte == 0xC2 || byte == 0xC3 || byte == 0xE2) && text_valid_utf8_prefix(character) > 0)
            return false;
    }
    return true;
}

Status input_is_western(const Input *input, Arena *arena, bool *is_western) {
    ArenaMark mark = arena_mark(arena);
    Window *window;
    TRY(window_open(arena, input, 0, &window));
    for (*is_western = true; *is_western && window->offset + window->bytes.size < input->size;) {
        TRY(window_advance(window, arena->context, window->bytes.size, input->size));
        *is_western = looks_western(buffer_text(&window->bytes));
    }
    arena_rewind(arena, mark);
    return STATUS_OK;
}
