#include "function/scalar/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buffer.h"
#include "data/scanner.h"

enum { MOST_MATCH_KIBIBYTES = 64 * 1024, LONGEST_SEARCH_WORKSPACE = 2000 };

// PostgreSQL takes the longest match or the shortest, where PCRE2 takes the first that it finds.
typedef enum { LENGTH_AS_FOUND, LENGTH_LONGEST, LENGTH_SHORTEST } Length;

// PCRE2 limits the steps from each starting place, but not their sum, and can be stopped only from
// a callout. Those are slow, so a short text first gets a few steps of a pattern that has none.
enum { LONGEST_QUICK_SUBJECT = 2048, MOST_QUICK_STEPS = 10000 };

typedef struct {
    pcre2_code *code;
    pcre2_match_context *limits;
} Matcher;

struct Regex {
    Matcher quick; // Has no code unless there is machine code.
    Matcher watched;
    uint32_t group_count;
    Length length;
};

typedef struct {
    bool ignores_case, is_expanded, is_literal;
    bool stops_at_newlines, anchors_at_newlines;
    Length preference; // That of the first quantifier or choice.
    int depth;
    bool has_choice, has_greedy, has_lazy, refers_back;
    bool has_bad_escape;
    bool is_watched; // A callout follows each repetition, so that backtracking reaches one.
} Syntax;

static Status apply_flag(Error *error, char flag, Syntax *syntax) {
    switch (flag) {
    case 'c':
    case 'i': syntax->ignores_case = flag == 'i'; return STATUS_OK;
    case 't':
    case 'x': syntax->is_expanded = flag == 'x'; return STATUS_OK;
    case 'q': syntax->is_literal = true; return STATUS_OK;
    case 'm':
    case 'n':
    case 'p':
    case 's':
    case 'w':
        syntax->stops_at_newlines = flag != 's' && flag != 'w';
        syntax->anchors_at_newlines = flag != 's' && flag != 'p';
        return STATUS_OK;
    case 'b':
    case 'e':
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "regular expression option \"%c\" is not supported", flag);
    default:
        return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "invalid regular expression option: \"%c\"", flag & 0x80 ? '?' : flag);
    }
}

static bool accept_text(Scanner *scanner, const char *wanted) {
    size_t size = strlen(wanted);
    if ((size_t)(scanner->end - scanner->next) < size || memcmp(scanner->next, wanted, size) != 0)
        return false;
    scanner->next += size;
    return true;
}

static Status read_options(Error *error, Scanner *scanner, Syntax *syntax) {
    if (syntax->is_literal) return STATUS_OK;
    syntax->is_literal = accept_text(scanner, "***=");
    if (syntax->is_literal) return STATUS_OK;
    accept_text(scanner, "***:");
    if (!ascii_is_letter(scanner_peek_at(scanner, 2)) || !accept_text(scanner, "(?"))
        return STATUS_OK;
    while (ascii_is_letter(scanner_peek(scanner))) {
        if (apply_flag(error, *scanner->next++, syntax) == STATUS_OK) continue;
        if (error_is(error, SQLSTATE_FEATURE_NOT_SUPPORTED)) return STATUS_FAILED;
        syntax->has_bad_escape = true;
    }
    syntax->has_bad_escape |= !scanner_accept(scanner, ')');
    return STATUS_OK;
}

static bool is_hex_digit(char c) {
    return ascii_is_digit(c) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'f');
}

static void translate_escape(Scanner *scanner, Syntax *syntax, Buffer *output) {
    static const char letters[] = "bBmMyYZv";
    static const char *const meanings[] = {"\\x08", "\\\\", "\\b(?=\\w)", "\\b(?<=\\w)",
                                           "\\b",   "\\B",  "\\z",        "\\x0B"};
    char c = scanner_peek(scanner);
    syntax->has_bad_escape |= c == '\0';
    if (c == '\0') return;
    scanner->next++;
    if (strchr(letters, c)) {
        buffer_print(output, meanings[strchr(letters, c) - letters]);
    } else if (c == 'x' || c == 'u' || c == 'U') {
        Scanner digits = {scanner->next, c == 'x'
                                             ? scanner->end
                                             : scanner->next + MIN(c == 'u' ? 4 : 8,
                                                                   scanner->end - scanner->next)};
        Text code = scanner_take_while(&digits, is_hex_digit);
        scanner->next = digits.next;
        buffer_format(output, "\\x{%.*s}", TEXT_ARGUMENTS(code));
    } else {
        syntax->has_bad_escape |= ascii_is_letter(c) && !strchr("acefnrtdDsSwWA", c);
        syntax->refers_back |= c >= '1' && c <= '9';
        buffer_format(output, "\\%c", c);
    }
}

// After the opening bracket.
static void translate_class(Scanner *scanner, Syntax *syntax, Buffer *output) {
    bool is_negated = scanner_accept(scanner, '^');
    if (is_negated && syntax->stops_at_newlines) buffer_print(output, "(?:(?!\\n)");
    buffer_print(output, is_negated ? "[^" : "[");
    if (scanner_accept(scanner, ']')) buffer_print(output, "\\]");
    for (bool is_in_name = false; !scanner_is_done(scanner);) {
        char c = *scanner->next++;
        if (c == '\\') {
            translate_escape(scanner, syntax, output);
            continue;
        }
        char delimiter = scanner_peek(scanner);
        if (c == '[' && (delimiter == '.' || delimiter == '=') &&
            scanner_peek_at(scanner, 2) == delimiter && scanner_peek_at(scanner, 3) == ']') {
            buffer_format(output, "\\x{%x}", (uint8_t)scanner->next[1]);
            scanner->next += 4;
            continue;
        }
        buffer_append_byte(output, c);
        if (c == ']' && !is_in_name) break;
        is_in_name = c == '[' ? scanner_peek(scanner) == ':' : is_in_name && c != ']';
    }
    if (is_negated && syntax->stops_at_newlines) buffer_append_byte(output, ')');
}

// `scanner` is just past the character. A fixed count, as in {2}, prefers nothing.
static void note_preference(Syntax *syntax, char c, const Scanner *scanner) {
    Scanner rest = *scanner;
    syntax->depth += (c == '(') - (c == ')');
    if (c == '|' && (syntax->depth == 0 || syntax->preference == LENGTH_AS_FOUND))
        syntax->preference = LENGTH_LONGEST;
    if (c == '{') {
        scanner_take_while(&rest, ascii_is_digit);
        if (!scanner_accept(&rest, ',')) return;
        scanner_take_while(&rest, ascii_is_digit);
        scanner_accept(&rest, '}');
    } else if (!strchr("*+?", c)) {
        return;
    }
    bool is_lazy = scanner_peek(&rest) == '?';
    syntax->has_lazy |= is_lazy;
    syntax->has_greedy |= !is_lazy;
    if (syntax->preference == LENGTH_AS_FOUND)
        syntax->preference = is_lazy ? LENGTH_SHORTEST : LENGTH_LONGEST;
}

#define CALLOUT "(?C)"

static bool ends_repetition(Text output, char previous, char next) {
    if (previous == '?' && output.size >= 2) previous = output.data[output.size - 2];
    return previous != '\0' && strchr("*+}", previous) && !strchr("*+?{", next) &&
           !ascii_is_space(next);
}

// What only PCRE2 has, such as verbs and possessive quantifiers, is refused.
static void translate(Scanner *scanner, Syntax *syntax, Buffer *output) {
    for (char previous = '\0'; !scanner_is_done(scanner);) {
        char c = *scanner->next++;
        bool opens_comment = previous == '?' && c == '#';
        syntax->is_watched &= !opens_comment;
        if (syntax->is_watched && ends_repetition(buffer_text(output), previous, c))
            buffer_print(output, CALLOUT);
        bool follows_quantifier = previous != '\0' && strchr("*+?}", previous);
        if (c == '\\') {
            translate_escape(scanner, syntax, output);
        } else if (c == '[' && accept_text(scanner, "[:<:]]")) {
            buffer_print(output, "\\b(?=\\w)");
        } else if (c == '[' && accept_text(scanner, "[:>:]]")) {
            buffer_print(output, "\\b(?<=\\w)");
        } else if (c == '[') {
            translate_class(scanner, syntax, output);
        } else {
            bool opens_extension = previous == '(' && c == '?';
            bool looks_behind =
                scanner_peek(scanner) == '<' && strchr("=!", scanner_peek_at(scanner, 1));
            syntax->has_choice |= c == '|' || (previous == ')' && strchr("*+?{", c));
            if (!opens_extension && !(c == '?' && follows_quantifier))
                note_preference(syntax, c, scanner);
            syntax->has_bad_escape |=
                (c == '+' && follows_quantifier && previous != '}') ||
                (c == '*' && previous == '(') ||
                (opens_extension && !looks_behind && !strchr(":=!#", scanner_peek(scanner)));
            buffer_append_byte(output, c);
        }
        previous = c;
    }
}

static Status rewrite_pattern(Arena *arena, Scanner scanner, Syntax *syntax, Text *pattern) {
    *pattern = (Text){scanner.next, (size_t)(scanner.end - scanner.next)};
    if (syntax->is_literal) return STATUS_OK;
    Buffer output = {.context = arena->context};
    if (syntax->is_watched) buffer_print(&output, CALLOUT);
    translate(&scanner, syntax, &output);
    return buffer_finish(&output, arena, pattern);
}

static void *allocate(size_t size, void *memory) { return memory_allocate(memory, size, NULL); }
static void release(void *block, void *memory) { memory_free(block); }

static void free_regex(void *resource) {
    Regex *regex = resource;
    pcre2_code_free(regex->quick.code);
    pcre2_match_context_free(regex->quick.limits);
    pcre2_code_free(regex->watched.code);
    pcre2_match_context_free(regex->watched.limits);
}

static Status out_of_memory(Error *error) {
    return error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory in a regular expression");
}

static Status describe_failure(Error *error, const char *what, int code) {
    char message[128];
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return out_of_memory(error);
    pcre2_get_error_message(code, (PCRE2_UCHAR *)message, sizeof message);
    return error_set(error, SQLSTATE_INVALID_REGULAR_EXPRESSION, "%s: %s", what, message);
}

static Status build(Context *context, Text pattern, const Syntax *syntax, Length length,
                    Matcher *matcher) {
    uint32_t options = PCRE2_UTF | (syntax->ignores_case ? PCRE2_CASELESS : 0);
    if (syntax->is_literal) {
        options |= PCRE2_LITERAL;
    } else {
        options |= PCRE2_UCP | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX |
                   (syntax->is_expanded ? PCRE2_EXTENDED : 0) |
                   (syntax->stops_at_newlines ? 0 : PCRE2_DOTALL) |
                   (syntax->anchors_at_newlines ? PCRE2_MULTILINE : 0) |
                   (length != LENGTH_AS_FOUND ? PCRE2_NO_AUTO_POSSESS : 0);
    }
    int code = PCRE2_ERROR_NOMEMORY;
    size_t offset;
    pcre2_general_context *memory =
        pcre2_general_context_create(allocate, release, context->memory);
    pcre2_compile_context *settings = memory ? pcre2_compile_context_create(memory) : NULL;
    matcher->limits = settings ? pcre2_match_context_create(memory) : NULL;
    if (matcher->limits) {
        pcre2_set_newline(settings, PCRE2_NEWLINE_LF);
        pcre2_set_heap_limit(matcher->limits, MOST_MATCH_KIBIBYTES);
        matcher->code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options, &code,
                                      &offset, settings);
    }
    pcre2_compile_context_free(settings);
    pcre2_general_context_free(memory);
    return matcher->code ? STATUS_OK
                         : describe_failure(context->error, "invalid regular expression", code);
}

Status regex_compile(Arena *arena, Text pattern, Text flags, bool wants_machine_code,
                     const Regex **compiled) {
    Error *error = arena_error(arena);
    Syntax syntax = {0};
    Scanner scanner = scanner_of(pattern);
    for (size_t i = 0; i < flags.size; i++) TRY(apply_flag(error, flags.data[i], &syntax));
    TRY(read_options(error, &scanner, &syntax));
    Text watched;
    Syntax watching = syntax;
    watching.is_watched = true;
    TRY(rewrite_pattern(arena, scanner, &watching, &watched));
    TRY(rewrite_pattern(arena, scanner, &syntax, &pattern));
    if (syntax.has_bad_escape)
        return error_set(error, SQLSTATE_INVALID_REGULAR_EXPRESSION,
                         "invalid regular expression: invalid escape, option or quantifier");
    Regex *regex;
    TRY(ARENA_NEW(arena, regex, 1));
    TRY(arena_defer(arena, free_regex, regex));
    if (!syntax.refers_back && (syntax.has_choice || (syntax.has_lazy && syntax.has_greedy)))
        regex->length = syntax.preference;
    TRY(build(arena->context, watched, &syntax, regex->length, &regex->watched));
    pcre2_pattern_info(regex->watched.code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    *compiled = regex;
    if (!wants_machine_code) return STATUS_OK;
    TRY(build(arena->context, pattern, &syntax, regex->length, &regex->quick));
    pcre2_set_match_limit(regex->quick.limits, MOST_QUICK_STEPS);
    // If there is no machine code, the interpreter runs the pattern.
    pcre2_jit_compile(regex->quick.code, PCRE2_JIT_COMPLETE);
    pcre2_jit_compile(regex->watched.code, PCRE2_JIT_COMPLETE);
    return STATUS_OK;
}

uint32_t regex_group_count(const Regex *regex) { return regex->group_count; }

// One search, with the matcher that it has come to use.
typedef struct {
    const Regex *regex;
    Context *context;
    Matcher matcher;
} Search;

static int look_for_interrupt(pcre2_callout_block *block, void *context) {
    return context_check_interrupt(context) == STATUS_OK ? 0 : PCRE2_ERROR_CALLOUT;
}

// Threads share the pattern, so each search needs its own copy of what names its context.
static bool start_watching(Search *search) {
    const Matcher *watched = &search->regex->watched;
    if (search->matcher.code == watched->code) return true;
    pcre2_match_context *limits = pcre2_match_context_copy(watched->limits);
    if (!limits) return false;
    pcre2_set_callout(limits, look_for_interrupt, search->context);
    search->matcher = (Matcher){watched->code, limits};
    return true;
}

static int run_matcher(Matcher matcher, Text subject, size_t start, uint32_t options,
                       pcre2_match_data *match) {
    PCRE2_SPTR bytes = (PCRE2_SPTR)subject.data;
    options |= PCRE2_NO_UTF_CHECK;
    int result =
        pcre2_match(matcher.code, bytes, subject.size, start, options, match, matcher.limits);
    if (result != PCRE2_ERROR_JIT_STACKLIMIT) return result;
    return pcre2_match(matcher.code, bytes, subject.size, start, options | PCRE2_NO_JIT, match,
                       matcher.limits);
}

static int run(Search *search, Text subject, size_t start, uint32_t options,
               pcre2_match_data *match) {
    Matcher quick = search->regex->quick;
    if (quick.code && subject.size - start <= LONGEST_QUICK_SUBJECT) {
        int result = run_matcher(quick, subject, start, options, match);
        if (result != PCRE2_ERROR_MATCHLIMIT) return result;
    }
    if (!start_watching(search)) return PCRE2_ERROR_NOMEMORY;
    return run_matcher(search->matcher, subject, start, options, match);
}

// The automaton finds the longest match, and never backtracks. It knows nothing of groups.
static int run_automaton(Search *search, Text subject, size_t start, uint32_t options,
                         pcre2_match_data *match) {
    int workspace[LONGEST_SEARCH_WORKSPACE];
    bool is_one_pass = options & PCRE2_ANCHORED;
    if (!is_one_pass && !start_watching(search)) return PCRE2_ERROR_NOMEMORY;
    Matcher matcher = is_one_pass ? search->regex->watched : search->matcher;
    return pcre2_dfa_match(matcher.code, (PCRE2_SPTR)subject.data, subject.size, start,
                           options | PCRE2_NO_UTF_CHECK, match, matcher.limits, workspace,
                           COUNT_OF(workspace));
}

// Turns the match that was found into the one of the right length from the same place.
static int adjust_length(Search *search, Text subject, pcre2_match_data *match) {
    const size_t *bounds = pcre2_get_ovector_pointer(match);
    size_t start = bounds[0], first_end = bounds[1];
    uint32_t shortest = search->regex->length == LENGTH_SHORTEST ? PCRE2_DFA_SHORTEST : 0;
    if (run_automaton(search, subject, start, PCRE2_ANCHORED | shortest, match) >= 0 &&
        bounds[1] != first_end) {
        uint32_t options =
            PCRE2_ANCHORED | PCRE2_ENDANCHORED | (bounds[1] < subject.size ? PCRE2_NOTEOL : 0);
        int result = run(search, (Text){subject.data, bounds[1]}, start, options, match);
        if (result != PCRE2_ERROR_NOMATCH) return result;
    }
    return run(search, subject, start, 0, match);
}

Status regex_find(Context *context, const Regex *regex, Text subject, size_t start, Text *groups,
                  uint32_t count, bool *is_found) {
    TRY(context_check_interrupt(context));
    Search search = {regex, context};
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(regex->watched.code, NULL);
    if (!match) return out_of_memory(context->error);
    const size_t *bounds = pcre2_get_ovector_pointer(match);
    int result = run(&search, subject, start, 0, match);
    if (result == PCRE2_ERROR_MATCHLIMIT || result == PCRE2_ERROR_HEAPLIMIT) {
        int exact = run_automaton(&search, subject, start, 0, match);
        if (exact == PCRE2_ERROR_NOMATCH || exact == PCRE2_ERROR_CALLOUT ||
            (exact >= 0 && count == 0))
            result = exact;
    } else if (result >= 0 && count > 0 &&
               (regex->length == LENGTH_SHORTEST ||
                (regex->length == LENGTH_LONGEST && bounds[1] < subject.size))) {
        result = adjust_length(&search, subject, match);
    }
    *is_found = result >= 0;
    for (uint32_t i = 0; *is_found && i < count; i++) {
        bool is_set = i < (uint32_t)result && bounds[2 * i] != PCRE2_UNSET;
        groups[i] = is_set ? (Text){subject.data + bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]}
                           : (Text){0};
    }
    pcre2_match_data_free(match);
    pcre2_match_context_free(search.matcher.limits);
    if (result == PCRE2_ERROR_CALLOUT) return STATUS_FAILED;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return STATUS_OK;
    return describe_failure(context->error, "regular expression failed", result);
}
