// The columns of a source: their names, where each file has them, and their types.
#include "format/source.h"

Status names_append_unique(Arena *arena, NameList *names, Text wanted) {
    if (names->count >= FORMAT_MAX_COLUMNS) {
        return error_set(arena_error(arena), SQLSTATE_TOO_MANY_COLUMNS,
                         "a file can have at most %d columns", FORMAT_MAX_COLUMNS);
    }
    const char *stem = wanted.size > 0 ? arena_copy_text(arena, wanted.data, wanted.size)
                                       : arena_format(arena, "column%u", names->count + 1);
    const char *name = stem;
    // Starting from the position keeps a row of equal names from taking cubic time.
    for (uint32_t suffix = names->count + 1; name && name_find(*names, name) >= 0; suffix++)
        name = arena_format(arena, "%s_%u", stem, suffix);
    TRY(ALLOCATED(name));
    return LIST_APPEND(arena, names, name);
}

static bool has_name_at(NameList names, uint32_t index, const char *name) {
    return index < names.count && name_equal(names.items[index], name);
}

Status source_place_in_order(Arena *arena, const Source *source, SourceFile *file) {
    TRY(ARENA_NEW(arena, file->places, source->names.count));
    for (uint32_t i = 0; i < source->names.count; i++) file->places[i] = (int32_t)i;
    return STATUS_OK;
}

Status source_place_by_name(Arena *arena, const Source *source, SourceFile *file) {
    TRY(source_place_in_order(arena, source, file));
    for (uint32_t i = 0; i < source->names.count; i++) {
        const char *name = source->names.items[i];
        if (has_name_at(file->names, i, name)) continue;
        int32_t place = name_find_ignoring_case(file->names, name);
        bool is_taken = place >= 0 && !name_equal(file->names.items[place], name) &&
                        name_find(source->names, file->names.items[place]) >= 0;
        file->places[i] = is_taken ? -1 : place;
    }
    return STATUS_OK;
}

Status source_unite_columns(Arena *arena, Source *source) {
    LIST_EACH (file, source->files) {
        NameList earlier = source->names;
        TRY(context_check_interrupt(arena->context));
        for (uint32_t i = 0; i < file->names.count; i++) {
            const char *name = file->names.items[i];
            if (has_name_at(earlier, i, name)) continue;
            int32_t found = name_find_ignoring_case(earlier, name);
            if (found >= 0 && (name_equal(earlier.items[found], name) ||
                               name_find(file->names, earlier.items[found]) < 0))
                continue;
            TRY(names_append_unique(arena, &source->names, text_of(name)));
        }
    }
    LIST_EACH (file, source->files) TRY(source_place_by_name(arena, source, file));
    source->stored_count = source->names.count;
    return STATUS_OK;
}

Type source_declared_type(const Source *source, const char *name) {
    int32_t index = name_find_ignoring_case(source->options.typed_names, name);
    return index >= 0 ? source->options.types.items[index] : type_of(TYPE_UNKNOWN);
}

Status source_decide_types(Arena *arena, Source *source) {
    uint32_t count = source->names.count;
    Profile *profiles;
    TRY(LIST_NEW(arena, &source->types, count));
    TRY(ARENA_NEW(arena, source->spellings, count));
    TRY(ARENA_NEW(arena, profiles, count));
    ProfileUse use = {.options = &source->options};
    for (uint32_t i = 0; i < count; i++) {
        LIST_EACH (file, source->files)
            if (file->places[i] >= 0) profile_merge(&profiles[i], &file->profiles[file->places[i]]);
        use.has_decimal_commas_nearby |= profile_has_decimal_commas(&profiles[i]);
    }
    for (uint32_t i = 0; i < count; i++) {
        use.name = source->names.items[i];
        source->types.items[i] = source_declared_type(source, use.name);
        TRY(profile_decide(arena->context, &profiles[i], use, &source->types.items[i],
                           &source->spellings[i]));
    }
    return STATUS_OK;
}
