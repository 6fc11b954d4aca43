// format/survey/spelling.h: numbers, dates and times as people and spreadsheets write them.
#pragma once

#include "data/text_form.h"
#include "format/options.h"

typedef struct {
    uint32_t whole_digits, decimals;
    uint32_t significant_digits;
    bool has_point, has_exponent;
    bool is_respelled; // PostgreSQL would not read it as it stands.
    bool is_code;      // It has a leading zero or plus sign, which a number would lose.
} NumberShape;

// The other of point and comma may group thousands, and so may a space or an apostrophe. If
// `plain` is not NULL, it gets the number in SQL's spelling and needs the text's size.
bool spelling_scan_number(Text text, char decimal_separator, NumberShape *shape, Text *plain);

typedef struct {
    int32_t year, month, day, hour, minute, second;
    Text fraction, zone;
    bool has_date, has_clock;
    bool is_ordered_by_guess; // The day and month were both numbers, before the year.
    bool is_respelled;
} Moment;

bool spelling_scan_moment(Text text, DateOrder order, Moment *moment);

// How the cells of one column become values.
typedef struct {
    char decimal_separator; // Zero unless numbers must be respelled.
    DateOrder date_order;   // Unset unless dates must be.
} Spelling;

// A cell's data is NULL for NULL, and otherwise followed by padding. Strings stay borrowed.
typedef struct {
    const Text *cells;
    uint32_t count;
    Spelling spelling;
    uint64_t *rejected; // If not NULL, a cell that is no such value sets its bit and does not fail.
    Row failed_row;
} Cells;

Status cells_convert(Arena *scratch, Cells *cells, Type type, Vector *vector);
