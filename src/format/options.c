#include "format/options.h"

#include "data/text_form.h"
#include "data/utf8.h"
#include "syntax/parser.h"

enum {
    FOR_FROM = 1 << USE_COPY_FROM,
    FOR_TO = 1 << USE_COPY_TO,
    FOR_FUNCTION = 1 << USE_FUNCTION,
    FOR_COPY = FOR_FROM | FOR_TO,
    FOR_ALL = FOR_COPY | FOR_FUNCTION,

    IN_CSV = 1 << FORMAT_CSV,
    IN_JSON = 1 << FORMAT_JSON,
    IN_PARQUET = 1 << FORMAT_PARQUET,
    IN_DELIMITED = 1 << FORMAT_TEXT | IN_CSV,
    IN_TEXTUAL = IN_DELIMITED | IN_JSON,
    IN_ALL = IN_TEXTUAL | IN_PARQUET | 1 << FORMAT_BINARY,
};

static const char *const format_names[] = {"text", "csv", "binary", "json", "parquet", NULL};

int32_t name_find(NameList names, const char *name) {
    for (uint32_t i = 0; i < names.count; i++)
        if (name_equal(names.items[i], name)) return (int32_t)i;
    return -1;
}

int32_t name_find_ignoring_case(NameList names, const char *name) {
    int32_t exact = name_find(names, name);
    for (uint32_t i = 0; i < names.count && exact < 0; i++) {
        const char *a = names.items[i], *b = name;
        for (; *a && ascii_lower(*a) == ascii_lower(*b); a++) b++;
        if (!*a && !*b) return (int32_t)i;
    }
    return exact;
}

bool column_is_chosen(ColumnChoice choice, const char *name) {
    return choice.is_all || name_find(choice.names, name) >= 0;
}

bool path_has_extension(Text path, const char *lower_case) {
    size_t size = strlen(lower_case);
    return path.size >= size &&
           text_equal_ignoring_case(text_after(path, path.size - size), lower_case);
}

typedef Status OptionReader(Arena *arena, const SyntaxOption *option, void *field);

static Status read_string(Arena *arena, const SyntaxOption *option, void *field) {
    *(const char **)field = option->value;
    if (option->value) return STATUS_OK;
    return error_at(arena_error(arena), option->position, SQLSTATE_SYNTAX_ERROR,
                    "%s requires a parameter", option->name);
}

// Sets the field to the word's index, plus `first`.
static Status read_word(Arena *arena, const SyntaxOption *option, const char *const *words,
                        int first, void *field) {
    const char *value;
    TRY(read_string(arena, option, (void *)&value));
    Buffer choices = {.context = arena->context};
    for (int i = 0; words[i]; i++) {
        *(int *)field = first + i;
        if (text_equal_ignoring_case(text_of(value), words[i])) return STATUS_OK;
    }
    for (int i = 0; words[i]; i++) buffer_format(&choices, "%s%s", i ? ", " : "", words[i]);
    (void)error_at(arena_error(arena), option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                   "%s \"%s\" not recognized", option->name, value);
    (void)error_hint(arena_error(arena), "Available values: %s.", buffer_terminated(&choices));
    buffer_release(&choices);
    return STATUS_FAILED;
}

static Status read_format(Arena *arena, const SyntaxOption *option, void *field) {
    return read_word(arena, option, format_names, FORMAT_TEXT, field);
}

static Status read_on_error(Arena *arena, const SyntaxOption *option, void *field) {
    return read_word(arena, option, (const char *[]){"stop", "ignore", NULL}, SWITCH_OFF, field);
}

static Status read_verbosity(Arena *arena, const SyntaxOption *option, void *field) {
    static const char *const words[] = {"default", "silent", "verbose", NULL};
    return read_word(arena, option, words, LOG_DEFAULT, field);
}

static Status read_date_order(Arena *arena, const SyntaxOption *option, void *field) {
    static const char *const words[] = {"dmy", "mdy", NULL};
    return read_word(arena, option, words, DATE_ORDER_DAY_FIRST, field);
}

static Status read_decimal_separator(Arena *arena, const SyntaxOption *option, void *field) {
    int index;
    TRY(read_word(arena, option, (const char *[]){".", ",", NULL}, 0, &index));
    return read_string(arena, option, field);
}

static Status read_switch(Arena *arena, const SyntaxOption *option, void *field) {
    bool is_on;
    TRY(syntax_option_boolean(arena_error(arena), option, &is_on));
    *(Switch *)field = is_on ? SWITCH_ON : SWITCH_OFF;
    return STATUS_OK;
}

// FREEZE only tunes PostgreSQL's vacuum, and files are always matched by name.
static Status read_idle_switch(Arena *arena, const SyntaxOption *option, void *field) {
    Switch unused;
    return read_switch(arena, option, &unused);
}

static Status read_header(Arena *arena, const SyntaxOption *option, void *field) {
    *(HeaderRule *)field = HEADER_MATCH;
    if (option->value && text_equal_ignoring_case(text_of(option->value), "match"))
        return STATUS_OK;
    bool is_on;
    TRY(syntax_option_boolean(arena_error(arena), option, &is_on));
    *(HeaderRule *)field = is_on ? HEADER_PRESENT : HEADER_ABSENT;
    return STATUS_OK;
}

static Status read_count(Arena *arena, const SyntaxOption *option, void *field) {
    const char *value;
    TRY(read_string(arena, option, (void *)&value));
    TRY(text_form_parse(arena, type_of(TYPE_BIGINT), text_of(value), field));
    int64_t least = name_equal(option->name, "skip") ? 0 : 1;
    if (*(int64_t *)field >= least) return STATUS_OK;
    return error_at(arena_error(arena), option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                    "%s must be at least %d", option->name, (int)least);
}

static Status read_names(Arena *arena, const SyntaxOption *option, void *field) {
    *(NameList *)field = option->columns;
    if (option->columns.count > 0) return STATUS_OK;
    return error_at(arena_error(arena), option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                    "argument to option \"%s\" must be a list of column names", option->name);
}

static Status read_columns(Arena *arena, const SyntaxOption *option, void *field) {
    ColumnChoice *choice = field;
    choice->is_all = option->value && name_equal(option->value, "*");
    return choice->is_all ? STATUS_OK : read_names(arena, option, &choice->names);
}

// The value is a list of columns as CREATE TABLE has it: "zip text, price numeric(8,2)".
static Status read_column_list(Arena *arena, const char *list, FormatOptions *options) {
    const char *sql = arena_format(arena, "CREATE TABLE t (%s)", list);
    TRY(ALLOCATED(sql));
    size_t offset = 0;
    const SyntaxStatement *statement;
    TRY(parse_statement(arena, text_of(sql), &offset, &statement));
    LIST_EACH (column, statement->create_table.columns) {
        const SyntaxType *syntax = &column->type;
        Type type;
        if (!syntax->name) {
            return error_set(arena_error(arena), SQLSTATE_SYNTAX_ERROR, "column \"%s\" has no type",
                             column->name);
        }
        TRY(type_resolve(arena_error(arena), syntax->name, syntax->modifiers,
                         syntax->modifier_count, &type));
        TRY(LIST_APPEND(arena, &options->typed_names, column->name));
        TRY(LIST_APPEND(arena, &options->types, syntax->is_array ? type_array_of(type) : type));
    }
    return STATUS_OK;
}

static Status read_types(Arena *arena, const SyntaxOption *option, void *options) {
    const char *list;
    TRY(read_string(arena, option, (void *)&list));
    if (read_column_list(arena, list, options) == STATUS_OK) return STATUS_OK;
    arena_error(arena)->position = option->position;
    (void)error_hint(arena_error(arena), "Write types => 'zip text, price numeric(8,2)'.");
    return error_prefix(arena_error(arena), "in option \"types\": ");
}

static Status refuse_option(Arena *arena, const SyntaxOption *option, void *field) {
    return error_at(arena_error(arena), option->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "COPY option \"%s\" is not supported", option->name);
}

typedef struct {
    const char *name;
    OptionReader *read;
    size_t offset;
    uint8_t uses, formats;
} OptionRule;

#define FIELD(name) offsetof(FormatOptions, name)
static const OptionRule option_rules[] = {
    {"format", read_format, FIELD(kind), FOR_COPY, IN_ALL},
    {"delimiter", read_string, FIELD(delimiter), FOR_ALL, IN_DELIMITED},
    {"delim", read_string, FIELD(delimiter), FOR_FUNCTION, IN_CSV},
    {"sep", read_string, FIELD(delimiter), FOR_FUNCTION, IN_CSV},
    {"quote", read_string, FIELD(quote), FOR_ALL, IN_CSV},
    {"escape", read_string, FIELD(escape), FOR_ALL, IN_CSV},
    {"null", read_string, FIELD(null), FOR_ALL, IN_DELIMITED},
    {"nullstr", read_string, FIELD(null), FOR_FUNCTION, IN_CSV},
    {"encoding", read_string, FIELD(encoding), FOR_ALL, IN_TEXTUAL},
    {"header", read_header, FIELD(header), FOR_ALL, IN_DELIMITED},
    {"force_quote", read_columns, FIELD(force_quote), FOR_TO, IN_CSV},
    {"force_null", read_columns, FIELD(force_null), FOR_FROM, IN_CSV},
    {"force_not_null", read_columns, FIELD(force_not_null), FOR_FROM, IN_CSV},
    {"on_error", read_on_error, FIELD(ignores_errors), FOR_FROM, IN_TEXTUAL},
    {"reject_limit", read_count, FIELD(reject_limit), FOR_FROM, IN_TEXTUAL},
    {"log_verbosity", read_verbosity, FIELD(log_verbosity), FOR_COPY, IN_ALL},
    {"freeze", read_idle_switch, 0, FOR_FROM, IN_ALL},
    {"default", refuse_option, 0, FOR_FROM, IN_ALL},
    {"compression", read_string, FIELD(compression), FOR_TO, IN_ALL},
    {"escape_formulas", read_switch, FIELD(guards_formulas), FOR_TO, IN_DELIMITED},
    {"array", read_switch, FIELD(is_array), FOR_TO, IN_JSON},
    {"row_group_size", read_count, FIELD(row_group_size), FOR_TO, IN_PARQUET},
    {"skip", read_count, FIELD(skip), FOR_FUNCTION, IN_CSV},
    {"decimal_separator", read_decimal_separator, FIELD(decimal_separator), FOR_FUNCTION, IN_CSV},
    {"date_order", read_date_order, FIELD(date_order), FOR_FUNCTION, IN_CSV},
    {"names", read_names, FIELD(names), FOR_FUNCTION, IN_CSV},
    {"types", read_types, 0, FOR_FUNCTION, IN_ALL},
    {"all_text", read_switch, FIELD(is_all_text), FOR_FUNCTION, IN_TEXTUAL},
    {"all_varchar", read_switch, FIELD(is_all_text), FOR_FUNCTION, IN_TEXTUAL},
    {"trim", read_switch, FIELD(trims), FOR_FUNCTION, IN_CSV},
    {"null_padding", read_switch, FIELD(pads), FOR_FUNCTION, IN_CSV},
    {"keep_empty_rows", read_switch, FIELD(keeps_empty_rows), FOR_FUNCTION, IN_CSV},
    {"filename", read_switch, FIELD(adds_filename), FOR_FUNCTION, IN_ALL},
    {"hive_partitioning", read_switch, FIELD(reads_partitions), FOR_FUNCTION, IN_ALL},
    {"union_by_name", read_idle_switch, 0, FOR_FUNCTION, IN_ALL},
};

static Status find_rule(Error *error, const SyntaxOption *option, FormatUse use,
                        const OptionRule **rule) {
    Suggestion suggestion = {.wanted = option->name};
    for (*rule = option_rules; *rule < option_rules + COUNT_OF(option_rules); ++*rule) {
        if (!((*rule)->uses & (use == USE_FUNCTION ? FOR_FUNCTION : FOR_COPY))) continue;
        if (name_equal((*rule)->name, option->name)) return STATUS_OK;
        suggestion_consider(&suggestion, (*rule)->name);
    }
    (void)error_at(error, option->position, SQLSTATE_SYNTAX_ERROR, "option \"%s\" not recognized",
                   option->name);
    if (!suggestion.best) return STATUS_FAILED;
    return error_hint(error, "Perhaps you meant \"%s\".", suggestion.best);
}

static Status read_options(Arena *arena, SyntaxOptionList given, FormatOptions *options) {
    options->reject_limit = options->row_group_size = options->skip = -1;
    LIST_EACH (option, given) {
        const OptionRule *rule;
        TRY(find_rule(arena_error(arena), option, options->use, &rule));
        for (const SyntaxOption *earlier = given.items; earlier < option; earlier++) {
            if (!name_equal(earlier->name, option->name)) continue;
            return error_at(arena_error(arena), option->position, SQLSTATE_SYNTAX_ERROR,
                            "conflicting or redundant options");
        }
        TRY(rule->read(arena, option, (char *)options + rule->offset));
    }
    return STATUS_OK;
}

static Status check_scopes(Error *error, SyntaxOptionList given, const FormatOptions *options) {
    LIST_EACH (option, given) {
        const OptionRule *rule;
        TRY(find_rule(error, option, options->use, &rule));
        if (!(rule->formats & 1 << options->kind)) {
            return error_at(error, option->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                            "option \"%s\" cannot be used with format %s", option->name,
                            format_names[options->kind]);
        }
        if (rule->uses & 1 << options->use) continue;
        return error_at(error, option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "option \"%s\" cannot be used with COPY %s", option->name,
                        options->use == USE_COPY_TO ? "TO" : "FROM");
    }
    if (options->header != HEADER_MATCH || options->use == USE_COPY_FROM) return STATUS_OK;
    return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "only COPY FROM can match a header");
}

static Status invalid(Error *error, const char *message) {
    return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "%s", message);
}

static Status check_character(Error *error, const char *name, const char *value,
                              bool may_be_empty) {
    if (!value) return STATUS_OK;
    if (strlen(value) > 1 || (!value[0] && !may_be_empty)) {
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "%s must be a single one-byte character", name);
    }
    if (!strpbrk(value, "\r\n")) return STATUS_OK;
    return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "%s cannot be newline or carriage return", name);
}

static Status check_characters(Error *error, const FormatOptions *options) {
    bool is_function = options->use == USE_FUNCTION;
    const char *delimiter = options->delimiter ? options->delimiter : "";
    const char *quote = options->quote ? options->quote : "";
    TRY(check_character(error, "delimiter", options->delimiter, false));
    TRY(check_character(error, "quote", options->quote, is_function));
    TRY(check_character(error, "escape", options->escape, is_function));
    if (strpbrk(options->null, "\r\n"))
        return invalid(error, "null representation cannot use newline or carriage return");
    if (options->kind == FORMAT_TEXT &&
        strpbrk(delimiter, "\\.abcdefghijklmnopqrstuvwxyz0123456789"))
        return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "delimiter cannot be \"%s\"",
                         delimiter);
    if (strpbrk(delimiter, quote)) return invalid(error, "delimiter and quote must be different");
    if (strpbrk(options->null, delimiter))
        return invalid(error, "the delimiter must not appear in the NULL specification");
    if (strpbrk(options->null, quote))
        return invalid(error, "the quote character must not appear in the NULL specification");
    return STATUS_OK;
}

static Status settle_characters(Error *error, FormatOptions *options) {
    bool is_csv = options->kind == FORMAT_CSV;
    if (!options->delimiter && options->use != USE_FUNCTION)
        options->delimiter = is_csv ? "," : "\t";
    if (!options->null) options->null = is_csv ? "" : "\\N";
    if (!options->quote && is_csv) options->quote = "\"";
    if (!options->escape) options->escape = is_csv ? options->quote : "\\";
    return check_characters(error, options);
}

static FormatKind format_of_path(const char *terminated, const FormatOptions *options) {
    Text path = text_of(terminated);
    if (path_has_extension(path, ".gz")) path.size -= strlen(".gz");
    if (path_has_extension(path, ".zst")) path.size -= strlen(".zst");
    if (options->delimiter) return FORMAT_TEXT;
    if (path_has_extension(path, ".parquet")) return FORMAT_PARQUET;
    if (path_has_extension(path, ".csv")) return FORMAT_CSV;
    bool is_json = path_has_extension(path, ".json") || path_has_extension(path, ".jsonl") ||
                   path_has_extension(path, ".ndjson");
    return is_json ? FORMAT_JSON : FORMAT_TEXT;
}

static Status check_choice(Error *error, ColumnChoice choice, NameList columns) {
    LIST_EACH (name, choice.names) {
        if (name_find(columns, *name) >= 0) continue;
        return error_set(error, SQLSTATE_INVALID_COLUMN_REFERENCE,
                         "column \"%s\" not referenced by COPY", *name);
    }
    return STATUS_OK;
}

Status options_for_copy(Arena *arena, SyntaxOptionList given, FormatUse use, const char *path,
                        NameList columns, FormatOptions *options) {
    Error *error = arena_error(arena);
    *options = (FormatOptions){.use = use};
    TRY(read_options(arena, given, options));
    bool has_format = false;
    LIST_EACH (option, given) has_format |= name_equal(option->name, "format");
    if (!has_format && path) options->kind = format_of_path(path, options);
    if (options->header == HEADER_DETECT && (has_format || options->kind != FORMAT_CSV))
        options->header = HEADER_ABSENT;
    TRY(check_scopes(error, given, options));
    TRY(check_choice(error, options->force_quote, columns));
    TRY(check_choice(error, options->force_null, columns));
    TRY(check_choice(error, options->force_not_null, columns));
    if (options->reject_limit > 0 && options->ignores_errors != SWITCH_ON)
        return invalid(error, "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE");
    return settle_characters(error, options);
}

Status options_for_function(Arena *arena, SyntaxOptionList given, FormatKind kind,
                            FormatOptions *options) {
    *options = (FormatOptions){.kind = kind, .use = USE_FUNCTION};
    TRY(read_options(arena, given, options));
    TRY(check_scopes(arena_error(arena), given, options));
    if (options->delimiter && name_equal(options->delimiter, "\\t")) options->delimiter = "\t";
    return settle_characters(arena_error(arena), options);
}
