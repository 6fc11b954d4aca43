// Columns that come from a file's path: its name, and Hive's folders such as year=2024.
#include "data/utf8.h"
#include "format/source.h"

// Moves `*path` past the next folder that has the form key=value.
static bool next_partition(const char **path, Text *key, Text *value) {
    for (const char *slash; (slash = strchr(*path, '/'));) {
        const char *folder = *path, *sign = memchr(folder, '=', (size_t)(slash - folder));
        *path = slash + 1;
        if (!sign || sign == folder) continue;
        *key = (Text){folder, (size_t)(sign - folder)};
        *value = (Text){sign + 1, (size_t)(slash - sign - 1)};
        return true;
    }
    return false;
}

static Status unescape(Arena *arena, Text *text) {
    char *bytes;
    size_t size = 0;
    TRY(ARENA_NEW(arena, bytes, text->size + 1));
    for (size_t i = 0; i < text->size; i++) {
        const char *at = text->data + i;
        bool is_escape = *at == '%' && i + 2 < text->size && hex_digit_value(at[1]) >= 0 &&
                         hex_digit_value(at[2]) >= 0;
        bytes[size++] =
            (char)(is_escape ? hex_digit_value(at[1]) * 16 + hex_digit_value(at[2]) : *at);
        i += is_escape ? 2 : 0;
    }
    *text = (Text){bytes, size};
    return utf8_check(arena_error(arena), *text);
}

// Sets a cell for each file, and says whether every file has the key.
static Status find_cells(Arena *arena, const Source *source, Text wanted, Text *cells,
                         bool *is_everywhere) {
    *is_everywhere = true;
    for (uint32_t i = 0; i < source->files.count; i++) {
        const char *path = source->files.items[i].input.path;
        Text key, value;
        while (next_partition(&path, &key, &value))
            if (text_equal(key, wanted)) cells[i] = value;
        *is_everywhere &= cells[i].data != NULL;
        if (text_equal(cells[i], text_of("__HIVE_DEFAULT_PARTITION__")) ||
            text_equal(cells[i], text_of("NULL")))
            cells[i] = (Text){0};
        if (cells[i].data) TRY(unescape(arena, &cells[i]));
    }
    return STATUS_OK;
}

static Status add_column(Arena *arena, Source *source, const char *name, Type type,
                         const Text *texts) {
    Cells cells = {texts, source->files.count};
    Vector values;
    TRY(cells_convert(arena, &cells, type, &values));
    for (uint32_t i = 0; i < source->files.count; i++)
        source->files.items[i].constants[source->names.count] = vector_get(&values, i);
    TRY(names_append_unique(arena, &source->names, text_of(name)));
    return LIST_APPEND(arena, &source->types, type);
}

static Status add_partition(Arena *arena, Source *source, Text key) {
    Text *cells, name = key;
    bool is_everywhere;
    TRY(unescape(arena, &name));
    if (name_find_ignoring_case(source->names, name.data) >= 0) return STATUS_OK;
    TRY(ARENA_NEW(arena, cells, source->files.count));
    TRY(find_cells(arena, source, key, cells, &is_everywhere));
    if (!is_everywhere && source->options.reads_partitions != SWITCH_ON) return STATUS_OK;

    Profile profile = {0};
    CellOrigin origin = {.readings = READING_POINT_NUMBER | READING_DATE | READING_BOOLEAN,
                         .is_strict = true};
    for (uint32_t i = 0; i < source->files.count; i++)
        if (cells[i].data) profile_add(&profile, cells[i], &origin);
    Type type = source_declared_type(source, name.data);
    Spelling spelling;
    ProfileUse use = {name.data, &source->options};
    TRY(profile_decide(arena->context, &profile, use, &type, &spelling));
    return add_column(arena, source, name.data,
                      spelling.decimal_separator ? type_of(TYPE_TEXT) : type, cells);
}

static Status add_filename(Arena *arena, Source *source) {
    Text *cells;
    TRY(ARENA_NEW(arena, cells, source->files.count));
    for (uint32_t i = 0; i < source->files.count; i++) {
        Text path = text_of(source->files.items[i].input.path);
        TRY(utf8_check(arena_error(arena), path));
        cells[i] = (Text){arena_copy_text(arena, path.data, path.size), path.size};
        TRY(ALLOCATED(cells[i].data));
    }
    return add_column(arena, source, "filename", type_of(TYPE_TEXT), cells);
}

Status source_add_path_columns(Arena *arena, Source *source) {
    const char *first_path = source->files.items[0].input.path;
    size_t most_columns = source->names.count + 1;
    Text key, value;
    for (const char *path = first_path; next_partition(&path, &key, &value);) most_columns++;
    LIST_EACH (file, source->files) TRY(ARENA_NEW(arena, file->constants, most_columns));
    if (source->options.reads_partitions != SWITCH_OFF) {
        for (const char *path = first_path; next_partition(&path, &key, &value);)
            TRY(add_partition(arena, source, key));
    }
    return source->options.adds_filename == SWITCH_ON ? add_filename(arena, source) : STATUS_OK;
}
