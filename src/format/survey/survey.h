// format/survey/survey.h: a first, parallel pass over text files, which cuts them into morsels and
// profiles every cell.
// Where a record starts depends on all the text before it. So each piece guesses its start, and is
// surveyed again, alone, if the piece before it ended elsewhere. Faults are reported from that
// second run, which makes the first fault in the file the one that is reported.
#pragma once

#include "format/source.h"

typedef struct {
    SourceFile *file;
    uint64_t start;
    uint64_t limit; // The piece ends with the first record that reaches this.
    bool is_guess;

    uint64_t end, row_count, empty_row_count;
    NameList names; // Empty if the profiles are in the order of the file's names.
    LIST(Profile) profiles;
    Arena arena;
    bool is_surveyed;
} Piece;

typedef struct {
    // Reads the file's head, and says where its records start.
    Status (*prepare)(Arena *arena, Source *source, SourceFile *file, uint64_t *start);
    // The likeliest offset in `text` for a record to start at, or its size.
    size_t (*guess_start)(const SourceFile *file, Text text);
    // `window` is at the piece's start. What the piece keeps goes in its own arena.
    Status (*survey)(const Source *source, Piece *piece, Window *window, Arena *scratch);
} Surveyor;

// Sets the morsels, and each file's profiles. Also decodes the files, if they are not UTF-8.
Status survey_files(Arena *arena, Source *source, const Surveyor *surveyor);
