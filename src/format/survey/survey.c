#include "format/survey/survey.h"

#include <inttypes.h>

#include "base/thread_pool.h"

enum {
    PIECES_WANTED = 16,
    SMALLEST_PIECE = 1024 * 1024,
    LARGEST_PIECE = 16 * 1024 * 1024,
    GUESS_SIZE = 64 * 1024,
    // A wrong guess can take the rest of the file for one quoted value.
    GUESSED_RECORD_MAX_SIZE = 4 * 1024 * 1024,
};

typedef struct {
    Source *source;
    const Surveyor *surveyor;
    LIST(Piece) pieces;
    const SourceFile *failed_file;
} Survey;

static Status cut_file(Arena *scratch, Survey *survey, SourceFile *file, uint64_t start) {
    uint64_t size = file->input.size;
    uint64_t step =
        MIN(MAX(size / PIECES_WANTED, (uint64_t)SMALLEST_PIECE), (uint64_t)LARGEST_PIECE);
    for (bool is_guess = false; start < size; is_guess = true) {
        Piece piece = {file, start, .limit = size, .is_guess = is_guess};
        if (size - start > step + step / 2) {
            ArenaMark mark = arena_mark(scratch);
            Text text;
            TRY(input_peek(&file->input, scratch, start + step, GUESS_SIZE, &text));
            piece.limit = start + step + survey->surveyor->guess_start(file, text);
            arena_rewind(scratch, mark);
        }
        TRY(LIST_APPEND(scratch, &survey->pieces, piece));
        start = piece.limit;
    }
    return STATUS_OK;
}

static Status survey_piece(const Survey *survey, Context *context, Piece *piece) {
    Arena scratch = {.context = context};
    Window *window;
    piece->arena.context = context;
    Status status = window_open(&scratch, &piece->file->input, piece->start, &window);
    if (status == STATUS_OK) {
        if (piece->is_guess) window->size_limit = GUESSED_RECORD_MAX_SIZE;
        status = survey->surveyor->survey(survey->source, piece, window, &scratch);
    }
    arena_release(&scratch);
    piece->is_surveyed = status == STATUS_OK;
    return status;
}

static Status try_piece(Context *context, uint32_t worker, size_t item, void *shared) {
    const Survey *survey = shared;
    if (survey_piece(survey, context, &survey->pieces.items[item]) == STATUS_OK) return STATUS_OK;
    return error_is(context->error, "22") || error_is(context->error, "54") ? STATUS_OK
                                                                            : STATUS_FAILED;
}

static Status adopt_names(Arena *arena, SourceFile *file, const Piece *piece, uint32_t *places) {
    uint32_t count_before = file->names.count;
    for (uint32_t i = 0; i < piece->names.count; i++) {
        const char *name = piece->names.items[i];
        int32_t place = name_find((NameList){file->names.items, count_before}, name);
        places[i] = place >= 0 ? (uint32_t)place : file->names.count;
        if (place >= 0) continue;
        TRY(ALLOCATED(name = arena_copy_text(arena, name, strlen(name))));
        TRY(LIST_APPEND(arena, &file->names, name));
    }
    if (file->names.count == count_before) return STATUS_OK;
    const Profile *earlier = file->profiles;
    TRY(ARENA_NEW(arena, file->profiles, file->names.count));
    copy_bytes(file->profiles, earlier, count_before * sizeof *earlier);
    return STATUS_OK;
}

static Status adopt_piece(Arena *arena, Arena *scratch, Source *source, const Piece *piece) {
    uint32_t *places;
    TRY(ARENA_NEW(scratch, places, piece->profiles.count));
    for (uint32_t i = 0; i < piece->profiles.count; i++) places[i] = i;
    TRY(adopt_names(arena, piece->file, piece, places));
    for (uint32_t i = 0; i < piece->profiles.count; i++)
        profile_merge(&piece->file->profiles[places[i]], &piece->profiles.items[i]);
    source->row_count += (double)piece->row_count;
    return LIST_APPEND(arena, &source->morsels, (Morsel){piece->file, piece->start, piece->end});
}

static void report_empty_rows(Context *context, uint64_t count) {
    if (count == 0) return;
    format_notify(context, "Pass keep_empty_rows => true to read them as NULLs.",
                  "skipped %" PRIu64 " %s with no values", count, count == 1 ? "row" : "rows");
}

static Status join_pieces(Arena *arena, Arena *scratch, Survey *survey) {
    const Piece *earlier = NULL;
    uint64_t empty_row_count = 0;
    LIST_EACH (piece, survey->pieces) {
        uint64_t start = earlier && earlier->file == piece->file ? earlier->end : piece->start;
        if (start >= piece->limit) continue;
        survey->failed_file = piece->file;
        if (!piece->is_surveyed || piece->start != start) {
            arena_release(&piece->arena);
            *piece = (Piece){piece->file, start, piece->limit};
            TRY(survey_piece(survey, arena->context, piece));
        }
        TRY(adopt_piece(arena, scratch, survey->source, piece));
        empty_row_count += piece->empty_row_count;
        earlier = piece;
    }
    report_empty_rows(arena->context, empty_row_count);
    return STATUS_OK;
}

static Status survey_once(Arena *arena, Arena *scratch, Survey *survey) {
    Source *source = survey->source;
    LIST_EACH (file, source->files) {
        uint64_t start = 0;
        *file = (SourceFile){.input = file->input};
        survey->failed_file = file;
        TRY(survey->surveyor->prepare(arena, source, file, &start));
        TRY(ARENA_NEW(arena, file->profiles, file->names.count));
        TRY(cut_file(scratch, survey, file, start));
    }
    TRY(thread_pool_each(arena->context, survey->pieces.count, try_piece, survey));
    return join_pieces(arena, scratch, survey);
}

static bool is_utf8(const SourceFile *file, Arena *scratch) {
    Window *window;
    if (window_open(scratch, &file->input, 0, &window) != STATUS_OK) return true;
    for (size_t used = 0; window->offset + window->bytes.size < file->input.size;) {
        if (window_advance(window, scratch->context, used, file->input.size) != STATUS_OK)
            return true;
        used = text_valid_utf8_prefix(buffer_text(&window->bytes));
        if (window->bytes.size - used >= 4) return false;
        if (window->offset + window->bytes.size == file->input.size)
            return used == window->bytes.size;
    }
    return true;
}

// Decodes the files that are not UTF-8 as Windows-1252. Fails, with the error as it stands, unless
// the file that failed is such a one.
static Status decode_western_files(Arena *arena, Arena *scratch, const Survey *survey) {
    Source *source = survey->source;
    if (source_is_copy(source) || source->options.encoding ||
        !error_is(arena_error(arena), SQLSTATE_INVALID_ENCODING))
        return STATUS_FAILED;
    LIST_EACH (file, source->files) {
        bool is_western = false;
        ArenaMark mark = arena_mark(scratch);
        if (!is_utf8(file, scratch)) TRY(input_is_western(&file->input, scratch, &is_western));
        arena_rewind(scratch, mark);
        if (!is_western && file == survey->failed_file) return STATUS_FAILED;
        if (!is_western) continue;
        TRY(input_decode(arena, source->spool, "WINDOWS-1252", &file->input));
        format_notify(arena->context, "If that is wrong, pass encoding => '...'.",
                      "%s is not UTF-8, and is read as Windows-1252", file->input.label);
    }
    return STATUS_OK;
}

Status survey_files(Arena *arena, Source *source, const Surveyor *surveyor) {
    LIST_EACH (file, source->files)
        TRY(input_decode(arena, source->spool, source->options.encoding, &file->input));
    for (;;) {
        Survey survey = {source, surveyor};
        Arena scratch = {.context = arena->context};
        source->morsels.count = 0;
        source->row_count = 0;
        Status status = survey_once(arena, &scratch, &survey);
        LIST_EACH (piece, survey.pieces) arena_release(&piece->arena);
        bool goes_again =
            status != STATUS_OK && decode_western_files(arena, &scratch, &survey) == STATUS_OK;
        arena_release(&scratch);
        if (!goes_again) return status;
    }
}
