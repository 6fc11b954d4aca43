// format/survey/profile.h: what a column's cells could be, gathered over all of them.
// Each cell rules out the readings that it does not fit. Profiles of any parts merge, in order.
#pragma once

#include "format/files/input.h"
#include "format/survey/spelling.h"

typedef enum {
    READING_BOOLEAN = 1,
    READING_POINT_NUMBER = 2,
    READING_COMMA_NUMBER = 4,
    READING_DAY_FIRST = 8,
    READING_MONTH_FIRST = 16,
    READING_TIME = 32,
    READING_UUID = 64,
    READING_NUMBER = READING_POINT_NUMBER | READING_COMMA_NUMBER,
    READING_DATE = READING_DAY_FIRST | READING_MONTH_FIRST,
    READING_ANY = 127,
} Reading;

// A cell to quote in a message.
typedef struct {
    const Input *input; // NULL if there is none.
    uint64_t offset;
    char text[48];
} Witness;

typedef struct {
    uint32_t whole_digits, decimals, traits;
} NumberProfile;

// A zeroed profile has seen nothing.
typedef struct {
    uint32_t excluded; // Readings.
    uint32_t traits;
    NumberProfile numbers[2]; // With a decimal point, and with a decimal comma.
    uint64_t typed_count, text_count;
    Witness first_text, first_ambiguous;
} Profile;

// Where a cell is. `readings` are the ones that its format allows it.
typedef struct {
    const Input *input;
    uint64_t offset;
    uint32_t readings;
    bool is_strict; // Only ISO dates count.
} CellOrigin;

void profile_add(Profile *profile, Text cell, const CellOrigin *origin);
void profile_add_document(Profile *profile); // A JSON object or array.
void profile_merge(Profile *profile, const Profile *later);

// Whether more cells can change nothing.
static inline bool profile_is_settled(const Profile *profile) {
    enum { ENOUGH_TEXTS = 16 };
    return profile->text_count >= profile->typed_count + ENOUGH_TEXTS;
}
static inline bool profile_is_empty(const Profile *profile) {
    return profile->typed_count == 0 && profile->excluded == 0;
}
static inline bool profile_is_typed(const Profile *profile) {
    return profile->typed_count > 0 && profile->excluded != READING_ANY;
}
static inline bool profile_has_decimal_commas(const Profile *profile) {
    return profile->excluded == (READING_ANY & ~READING_COMMA_NUMBER);
}

// The readings that a cell fits.
uint32_t cell_readings(Text cell);

typedef struct {
    const char *name;
    const FormatOptions *options;
    bool has_decimal_commas_nearby;
} ProfileUse;

// Chooses the type, unless `*type` is given, and the spelling. Fails if two readings fit and
// differ.
Status profile_decide(Context *context, const Profile *profile, ProfileUse use, Type *type,
                      Spelling *spelling);
