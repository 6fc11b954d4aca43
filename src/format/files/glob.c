#include "format/files/glob.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/text.h"

enum { GLOB_MAX_DEPTH = 32 }; // Symbolic links can make a cycle.

static Status inspect(Arena *arena, const char *path, PathKind *kind) {
    const FileSystem *files = arena->context->files;
    return files->inspect(files, arena->context, *path ? path : ".", kind);
}

static Status expand(Arena *arena, const char *folder, const char *pattern, uint32_t depth,
                     NameList *paths);

// `rest` is what follows the slash after the name, or NULL for a file.
static Status visit(Arena *arena, const char *folder, const char *name, const char *rest,
                    uint32_t depth, NameList *paths) {
    const char *path = arena_format(arena, "%s%s%s", folder, name, rest ? "/" : "");
    TRY(ALLOCATED(path));
    if (rest) return expand(arena, path, rest, depth + 1, paths);
    PathKind kind;
    TRY(inspect(arena, path, &kind));
    return kind == PATH_FILE ? LIST_APPEND(arena, paths, path) : STATUS_OK;
}

// `folder` is empty or ends with a slash.
static Status expand(Arena *arena, const char *folder, const char *pattern, uint32_t depth,
                     NameList *paths) {
    const FileSystem *files = arena->context->files;
    TRY(context_check_interrupt(arena->context));
    if (depth > GLOB_MAX_DEPTH) {
        return error_set(arena_error(arena), SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "folder \"%s\" is nested too deeply", folder);
    }
    size_t size = strcspn(pattern, "/");
    const char *part = arena_copy_text(arena, pattern, size);
    const char *rest = pattern[size] ? pattern + size + 1 : NULL;
    TRY(ALLOCATED(part));
    if (!strpbrk(part, "*?[")) return visit(arena, folder, part, rest, depth, paths);

    PathKind kind;
    NameList names;
    TRY(inspect(arena, folder, &kind));
    if (kind != PATH_DIRECTORY) return STATUS_OK;
    if (name_equal(part, "**")) {
        TRY(expand(arena, folder, rest ? rest : "*", depth + 1, paths));
        rest = pattern;
    }
    TRY(files->list(files, arena, *folder ? folder : ".", &names));
    LIST_EACH (name, names) {
        if (fnmatch(part, *name, FNM_PERIOD) == 0 || name_equal(part, *name))
            TRY(visit(arena, folder, *name, rest, depth, paths));
    }
    return STATUS_OK;
}

Status glob_expand(Arena *arena, const char *pattern, NameList *paths) {
    PathKind kind = PATH_MISSING;
    uint32_t count_before = paths->count;
    if (*pattern) TRY(inspect(arena, pattern, &kind));
    if (kind == PATH_DIRECTORY) {
        const char *slash = pattern[strlen(pattern) - 1] == '/' ? "" : "/";
        const char *folder = arena_format(arena, "%s%s", pattern, slash);
        TRY(ALLOCATED(folder));
        TRY(expand(arena, folder, "**/[!_]*", 0, paths));
    } else if (kind != PATH_MISSING || !strpbrk(pattern, "*?[")) {
        return LIST_APPEND(arena, paths, pattern);
    } else {
        TRY(expand(arena, "", pattern, 0, paths));
    }
    if (paths->count > count_before) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_UNDEFINED_FILE, "no files match \"%s\"", pattern);
}
