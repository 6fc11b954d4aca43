// to_date and to_timestamp: reads each field that a template names, then works out the time.
#include "data/numeric.h"
#include "function/scalar/datetime_template.h"

typedef struct {
    const Call *call;
    Text input;
    Scanner scanner;
    int64_t values[FIELD_FILL];
    bool is_set[FIELD_FILL];
    int year_width;
    int zone_sign;
    int extra_skipped; // Spaces and separators that the template did not ask for.
} Reading;

static Status bad_value(const Reading *reading, const TemplateField *field) {
    Text rest = {reading->scanner.next, (size_t)(reading->scanner.end - reading->scanner.next)};
    return call_fail(reading->call, SQLSTATE_INVALID_DATETIME_FORMAT,
                     "invalid value \"%.*s\" for \"%.*s\"", TEXT_ARGUMENTS(rest),
                     TEXT_ARGUMENTS(field->text));
}

static Status out_of_range(const Reading *reading) {
    return call_fail(reading->call, SQLSTATE_DATETIME_OVERFLOW,
                     "date/time field value out of range: \"%.*s\"",
                     TEXT_ARGUMENTS(reading->input));
}

static Status store(Reading *reading, const TemplateField *field, FieldKind kind, int64_t value) {
    if (reading->values[kind] != 0 && reading->values[kind] != value) {
        return call_fail(reading->call, SQLSTATE_INVALID_DATETIME_FORMAT,
                         "conflicting values for \"%.*s\" field in formatting string",
                         TEXT_ARGUMENTS(field->text));
    }
    reading->values[kind] = value;
    reading->is_set[kind] = true;
    return STATUS_OK;
}

static bool is_numeric_field(const TemplateField *field) {
    return field->kind == FIELD_LITERAL
               ? ascii_is_digit(field->text.data[0])
               : field->kind <= FIELD_ISO_WEEKDAY || field->kind == FIELD_ZONE_MINUTE;
}

// A number takes all the digits that are there, unless another number follows it at once.
static Status read_number(Reading *reading, const TemplateField *field, const TemplateField *next) {
    Scanner scanner = reading->scanner;
    bool is_bounded = next && is_numeric_field(next) && !field->is_unpadded &&
                      field->ordinal.size == 0 && field->width > 0;
    scanner_skip_spaces(&scanner);
    const char *start = scanner.next;
    int sign = scanner_sign(&scanner);
    int64_t value, rest;
    size_t count = scanner_digits(
        &scanner, is_bounded ? (size_t)(field->width - (scanner.next - start)) : SIZE_MAX, &value);
    if (count == 0 || (is_bounded && scanner.next - start < field->width))
        return bad_value(reading, field);
    if (value > INT32_MAX) return out_of_range(reading);
    FieldKind kind = field->kind;
    if (kind == FIELD_YEAR_WITH_COMMA) {
        if (!scanner_accept(&scanner, ',') || scanner_digits(&scanner, 3, &rest) == 0)
            return bad_value(reading, field);
        value = value * 1000 + rest;
        kind = FIELD_YEAR;
    }
    if (kind == FIELD_FRACTION)
        value *= (int64_t)
            powers_of_ten[6 - MIN(count, field->text.size == 2 ? (size_t)field->width : 6)];
    if (kind == FIELD_YEAR || kind == FIELD_ISO_YEAR)
        reading->year_width = field->width % 4 == 0 || count >= 4 ? 4 : field->width;
    template_skip_characters(&scanner, field->ordinal.size);
    reading->scanner = scanner;
    if (kind == FIELD_FRACTION && field->text.size > 2 && field->width < 6) {
        int64_t unit = (int64_t)powers_of_ten[6 - field->width];
        value = (value + unit / 2) / unit * unit;
    }
    if (kind == FIELD_FRACTION) value += reading->values[kind], reading->values[kind] = 0;
    return store(reading, field, kind, sign * value);
}

// Stores one more than the position of the word that is there.
static Status read_word(Reading *reading, const TemplateField *field, FieldKind kind,
                        const char *const *words, int count) {
    Scanner *scanner = &reading->scanner;
    size_t longest = 0;
    int found = 0;
    for (int i = 0; i < count; i++) {
        size_t size = field->width == 3 ? 3 : strlen(words[i]), at = 0;
        while (at < size && ascii_lower(scanner_peek_at(scanner, at)) == ascii_lower(words[i][at]))
            at++;
        if (at == size && size > longest) longest = size, found = i + 1;
    }
    if (found == 0) return bad_value(reading, field);
    scanner->next += longest;
    return store(reading, field, kind, found);
}

// A minus sign that was passed over as a separator is the offset's sign.
static Status read_zone(Reading *reading, const TemplateField *field) {
    Scanner *scanner = &reading->scanner;
    int32_t offset;
    int64_t hours, minutes = 0;
    if (field->kind == FIELD_ZONE_NAME && ascii_is_letter(scanner_peek(scanner))) {
        Scanner after = *scanner;
        if (!time_zone_find_abbreviation(scanner_take_while(&after, ascii_is_letter), &offset))
            return bad_value(reading, field);
        *scanner = after;
        reading->zone_sign = 1;
        return store(reading, field, FIELD_ZONE_MINUTE, offset / 60);
    }
    reading->zone_sign =
        reading->extra_skipped > 0 && scanner->next[-1] == '-' ? -1 : scanner_sign(scanner);
    if (scanner_digits(scanner, 2, &hours) == 0) return bad_value(reading, field);
    if (field->kind != FIELD_ZONE_HOUR && scanner_accept(scanner, ':') &&
        scanner_digits(scanner, 2, &minutes) == 0)
        return bad_value(reading, field);
    if (hours > 15 || minutes > 59)
        return call_fail(reading->call, SQLSTATE_INVALID_TIME_ZONE_DISPLACEMENT,
                         "time zone displacement out of range: \"%.*s\"",
                         TEXT_ARGUMENTS(reading->input));
    TRY(store(reading, field, FIELD_ZONE_HOUR, hours));
    return minutes == 0 ? STATUS_OK : store(reading, field, FIELD_ZONE_MINUTE, minutes);
}

static Status read_field(Reading *reading, const TemplateField *field, const TemplateField *next) {
    static const char *const meridiems[] = {"am", "pm", "a.m.", "p.m."}, *const eras[] = {
                                                                             "ad", "bc", "a.d.",
                                                                             "b.c."};
    static const char *const numerals[] = {"i",   "ii",   "iii", "iv", "v",  "vi",
                                           "vii", "viii", "ix",  "x",  "xi", "xii"};
    size_t dotted = field->text.size == 4 ? 2 : 0;
    switch (field->kind) {
    case FIELD_WEEKDAY_NAME: return read_word(reading, field, FIELD_WEEKDAY, weekday_names, 7);
    case FIELD_MONTH_NAME: return read_word(reading, field, FIELD_MONTH, month_names, 12);
    case FIELD_ROMAN_MONTH: return read_word(reading, field, FIELD_MONTH, numerals, 12);
    case FIELD_ERA: return read_word(reading, field, FIELD_ERA, eras + dotted, 2);
    case FIELD_MERIDIEM: return read_word(reading, field, FIELD_MERIDIEM, meridiems + dotted, 2);
    case FIELD_ZONE_NAME ... FIELD_ZONE_HOUR: return read_zone(reading, field);
    default: return read_number(reading, field, next);
    }
}

static bool is_separator(char c) { return c > '\0' && !ascii_is_letter(c) && !ascii_is_digit(c); }

static void pass_literal(Reading *reading, const TemplateField *field, bool is_exact) {
    Scanner *scanner = &reading->scanner;
    if (!is_exact && !field->is_quoted && is_separator(field->text.data[0])) {
        bool is_there = is_separator(scanner_peek(scanner));
        scanner->next += is_there;
        reading->extra_skipped += is_there - 1;
    } else if (!is_exact && reading->extra_skipped > 0) {
        reading->extra_skipped--;
    } else {
        template_skip_characters(scanner, field->text.data[0] & 0x80 ? 1 : field->text.size);
    }
}

static Status read_fields(Reading *reading, const DatetimeTemplate *template) {
    Scanner *scanner = &reading->scanner;
    const TemplateField *end = template->fields.items + template->fields.count;
    LIST_EACH (field, template->fields) {
        if (!template->is_exact &&
            (field->kind != FIELD_LITERAL || field == template->fields.items))
            reading->extra_skipped += (int)scanner_take_while(scanner, ascii_is_space).size;
        if (scanner_is_done(scanner)) break;
        if (field->kind == FIELD_LITERAL) {
            pass_literal(reading, field, template->is_exact);
            continue;
        }
        TRY(read_field(reading, field, field + 1 < end ? field + 1 : NULL));
        reading->extra_skipped =
            template->is_exact ? 0 : (int)scanner_take_while(scanner, ascii_is_space).size;
    }
    return STATUS_OK;
}

// A year with few digits is the one nearest to 2020.
static int64_t settle_year(const Reading *reading) {
    const int64_t *values = reading->values;
    int64_t year = values[FIELD_YEAR] + values[FIELD_ISO_YEAR], century = values[FIELD_CENTURY];
    bool is_given = reading->is_set[FIELD_YEAR] || reading->is_set[FIELD_ISO_YEAR],
         is_before = values[FIELD_ERA] == 2;
    if (century != 0 && (!is_given || reading->year_width <= 2)) {
        int64_t within = !is_given         ? (century < 0) != is_before ? 100 : 1
                         : year % 100 == 0 ? 100
                                           : year % 100;
        year = century > 0 ? (century - 1) * 100 + within : (century + 1) * 100 - within;
    } else if (is_given && reading->year_width < 4) {
        year += year < 70 ? 2000 : year < 100 ? 1900 : year < 520 ? 2000 : year < 1000 ? 1000 : 0;
    }
    if (is_before) year = -year;
    return year + (year < 0);
}

static Status settle_date(const Reading *reading, int64_t *date) {
    const int64_t *values = reading->values;
    const bool *is_set = reading->is_set;
    bool is_iso = is_set[FIELD_ISO_YEAR] || is_set[FIELD_ISO_WEEK] || is_set[FIELD_ISO_WEEKDAY] ||
                  is_set[FIELD_ISO_DAY_OF_YEAR];
    if (is_iso && (is_set[FIELD_YEAR] || is_set[FIELD_MONTH] || is_set[FIELD_DAY] ||
                   is_set[FIELD_DAY_OF_YEAR] || is_set[FIELD_WEEK_OF_YEAR])) {
        error_describe(call_error(reading->call), 0, SQLSTATE_INVALID_DATETIME_FORMAT,
                       "invalid combination of date conventions");
        return error_hint(
            call_error(reading->call),
            "Do not mix Gregorian and ISO week date conventions in a formatting template.");
    }
    int64_t year = settle_year(reading);
    bool has_year = is_set[FIELD_YEAR] || is_set[FIELD_ISO_YEAR] || is_set[FIELD_CENTURY];
    if (!has_year && !is_set[FIELD_MONTH] &&
        (is_set[FIELD_DAY_OF_YEAR] || is_set[FIELD_ISO_DAY_OF_YEAR]))
        return call_fail(reading->call, SQLSTATE_INVALID_DATETIME_FORMAT,
                         "cannot calculate day of year without year information");
    if (values[FIELD_JULIAN] != 0) {
        *date = values[FIELD_JULIAN] - JULIAN_DAY_OF_1970;
    } else if (values[FIELD_ISO_WEEK] != 0 || values[FIELD_ISO_DAY_OF_YEAR] != 0) {
        int64_t weekday = values[FIELD_WEEKDAY] != 0 ? (values[FIELD_WEEKDAY] + 5) % 7
                                                     : MAX(values[FIELD_ISO_WEEKDAY] - 1, 0);
        *date = date_of_iso_year_start(year) + (values[FIELD_ISO_WEEK] != 0
                                                    ? (values[FIELD_ISO_WEEK] - 1) * 7 + weekday
                                                    : values[FIELD_ISO_DAY_OF_YEAR] - 1);
    } else if (values[FIELD_MONTH] == 0 &&
               (values[FIELD_DAY_OF_YEAR] != 0 || values[FIELD_WEEK_OF_YEAR] != 0)) {
        int64_t day = values[FIELD_DAY_OF_YEAR] != 0 ? values[FIELD_DAY_OF_YEAR]
                                                     : values[FIELD_WEEK_OF_YEAR] * 7 - 6;
        if (day < 1 || day > 365 + year_is_leap(year)) return out_of_range(reading);
        *date = date_from_civil(year, 1, 1) + day - 1;
    } else {
        int64_t month = values[FIELD_MONTH] != 0 ? values[FIELD_MONTH] : 1;
        int64_t day = values[FIELD_DAY] != 0 ? values[FIELD_DAY]
                                             : MAX(values[FIELD_WEEK_OF_MONTH] * 7 - 6, 1);
        if (month < 1 || month > 12 || day < 1 || day > days_in_month(year, (int32_t)month))
            return out_of_range(reading);
        *date = date_from_civil(year, (int32_t)month, (int32_t)day);
    }
    return STATUS_OK;
}

static Status settle_time(const Reading *reading, int64_t *time) {
    const int64_t *values = reading->values;
    int64_t hour = values[FIELD_HOUR_12] + values[FIELD_HOUR_24];
    if (reading->is_set[FIELD_HOUR_12] || reading->is_set[FIELD_MERIDIEM]) {
        if (hour < 1 || hour > 12) {
            error_describe(call_error(reading->call), 0, SQLSTATE_INVALID_DATETIME_FORMAT,
                           "hour \"%lld\" is invalid for the 12-hour clock", (long long)hour);
            return error_hint(call_error(reading->call),
                              "Use the 24-hour clock, or give an hour between 1 and 12.");
        }
        hour = hour % 12 + (values[FIELD_MERIDIEM] == 2 ? 12 : 0);
    }
    if ((uint64_t)hour > 23 || (uint64_t)values[FIELD_MINUTE] > 59 ||
        (uint64_t)values[FIELD_SECOND] > 59 ||
        (uint64_t)values[FIELD_FRACTION] > MICROSECONDS_PER_SECOND ||
        (uint64_t)values[FIELD_SECOND_OF_DAY] >= SECONDS_PER_DAY)
        return out_of_range(reading);
    int64_t seconds = (hour * 60 + values[FIELD_MINUTE]) * 60 + values[FIELD_SECOND];
    *time = (seconds != 0 ? seconds : values[FIELD_SECOND_OF_DAY]) * MICROSECONDS_PER_SECOND +
            values[FIELD_FRACTION];
    return STATUS_OK;
}

Status datetime_template_parse(const Call *call, const Value *arguments, Value *result) {
    Reading reading = {call, value_text(arguments), scanner_of(value_text(arguments))};
    int64_t date = 0, time = 0;
    TRY(read_fields(&reading, call->prepared));
    TRY(settle_date(&reading, &date));
    TRY(settle_time(&reading, &time));
    if (call->result_type.kind == TYPE_DATE) return return_date(call, result, date);
    int64_t offset = reading.zone_sign *
                     (reading.values[FIELD_ZONE_HOUR] * 60 + reading.values[FIELD_ZONE_MINUTE]);
    TRY(timestamp_check(call_error(call),
                        (Int128)date * MICROSECONDS_PER_DAY + time -
                            offset * MICROSECONDS_PER_MINUTE,
                        &result->int64));
    if (reading.zone_sign != 0) return STATUS_OK;
    return time_zone_to_utc(call_error(call), call_zone(call, call->result_type), result->int64,
                            &result->int64);
}
