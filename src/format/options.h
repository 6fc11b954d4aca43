// format/options.h: the options of COPY and of the read_ functions, checked and given defaults.
#pragma once

#include "data/type.h"
#include "syntax/definition.h"

typedef enum { FORMAT_TEXT, FORMAT_CSV, FORMAT_BINARY, FORMAT_JSON, FORMAT_PARQUET } FormatKind;
typedef enum { USE_COPY_FROM, USE_COPY_TO, USE_FUNCTION } FormatUse;

typedef enum {
    HEADER_DETECT,
    HEADER_ABSENT,
    HEADER_PRESENT,
    HEADER_MATCH, // It must be there, and hold the table's column names.
} HeaderRule;

typedef enum { SWITCH_UNSET, SWITCH_OFF, SWITCH_ON } Switch;
typedef enum { DATE_ORDER_UNSET, DATE_ORDER_DAY_FIRST, DATE_ORDER_MONTH_FIRST } DateOrder;
typedef enum { LOG_DEFAULT, LOG_SILENT, LOG_VERBOSE } LogVerbosity;

typedef struct {
    bool is_all;
    NameList names;
} ColumnChoice;

// A string is NULL, and a number negative, when it is left to be detected.
typedef struct {
    FormatKind kind;
    FormatUse use;
    const char *delimiter, *quote, *escape, *null, *encoding, *compression;
    HeaderRule header;
    ColumnChoice force_quote, force_null, force_not_null;
    Switch ignores_errors, guards_formulas, is_array;
    LogVerbosity log_verbosity;
    int64_t reject_limit, row_group_size;

    // Of the read_ functions alone.
    int64_t skip;
    const char *decimal_separator;
    DateOrder date_order;
    NameList names, typed_names;
    TypeList types; // Of `typed_names`.
    Switch is_all_text, trims, pads, keeps_empty_rows, adds_filename, reads_partitions;
} FormatOptions;

// `path` may be NULL. Its extension gives the format if no option does.
Status options_for_copy(Arena *arena, SyntaxOptionList given, FormatUse use, const char *path,
                        NameList columns, FormatOptions *options);
Status options_for_function(Arena *arena, SyntaxOptionList given, FormatKind kind,
                            FormatOptions *options);

bool column_is_chosen(ColumnChoice choice, const char *name);
bool path_has_extension(Text path, const char *lower_case);

// The index of the name, or -1.
int32_t name_find(NameList names, const char *name);
int32_t name_find_ignoring_case(NameList names, const char *name);
