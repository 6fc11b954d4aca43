// format/source.h: a set of files as one table, and what a format gives to make it so.
// Files are matched by column name. A column that a file lacks is NULL there.
#pragma once

#include "format/notice.h"
#include "format/survey/profile.h"

enum { FORMAT_MAX_COLUMNS = 32767 };

typedef struct {
    Input input;
    NameList names;    // Of its own columns.
    int32_t *places;   // By the source's column: which of its own that is, or -1.
    Profile *profiles; // By its own column, for a format of text.
    Value *constants;  // By the source's column, for those that come from the path.
    void *layout;      // The format's.
} SourceFile;

// Bytes of text, or a row group in `start`.
typedef struct {
    const SourceFile *file;
    uint64_t start, end;
} Morsel;

typedef struct Source {
    const struct Format *format;
    FormatOptions options;
    Spool *spool;
    LIST(SourceFile) files;
    NameList names; // COPY gives these and the types, and a function finds them.
    TypeList types;
    uint32_t stored_count; // The later columns come from the path.
    Spelling *spellings;
    LIST(Morsel) morsels;
    double row_count;
} Source;

// Rows that ON_ERROR passed over.
typedef struct {
    _Atomic uint64_t count;
    uint64_t limit;
} Rejects;

// One pass over a morsel. Every column wanted is in the file.
typedef struct {
    const Source *source;
    Morsel morsel;
    NumberList columns; // Of the source.
    Rejects *rejects;   // NULL when a bad value is an error.
    Arena *arena;
    void *state;
} Scan;

typedef struct Format {
    // Sets each file's names, the source's columns unless it has them, and the morsels.
    Status (*inspect)(Arena *arena, Source *source);
    // Optional. False if no row of the morsel can be in the range.
    bool (*may_match)(Arena *arena, const Source *source, Morsel morsel, const RangeHint *range);
    Status (*start)(Scan *scan);
    // The batch has room for the scan's columns. No rows is the end.
    Status (*read)(Scan *scan, Arena *scratch, Batch *batch);
} Format;

extern const Format csv_format, binary_format, json_format, parquet_format;

static inline bool source_is_copy(const Source *source) {
    return source->options.use == USE_COPY_FROM;
}

// source.c
Status source_open(Arena *arena, const Source *source, const TableRequest *request, void **reading,
                   size_t *morsel_count);
Status source_next(void *reading, size_t morsel, void **cursor, Arena *morsel_arena, Arena *scratch,
                   Batch *batch);
// Drops the rows whose bits are set, and counts them.
Status scan_reject_rows(const Scan *scan, Arena *scratch, const uint64_t *rejected, Batch *batch);

// columns.c
// Gives the source every file's names, and each file its places.
Status source_unite_columns(Arena *arena, Source *source);
// Of COPY: places the table's columns in order, or by their names.
Status source_place_in_order(Arena *arena, const Source *source, SourceFile *file);
Status source_place_by_name(Arena *arena, const Source *source, SourceFile *file);
// The type that the option "types" gives a column, or TYPE_UNKNOWN.
Type source_declared_type(const Source *source, const char *name);
Status source_decide_types(Arena *arena, Source *source); // From the files' profiles.
// Appends the name, changed if it is empty or taken.
Status names_append_unique(Arena *arena, NameList *names, Text name);

// path_columns.c
Status source_add_path_columns(Arena *arena, Source *source);
