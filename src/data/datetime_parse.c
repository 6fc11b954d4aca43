// Reads dates and times: the ISO form directly, and anything else as a run of fields.
#include <math.h>

#include "data/datetime_text.h"
#include "data/scanner.h"

typedef struct {
    int64_t value;
    size_t digit_count;
} DateNumber;

typedef struct {
    Scanner scanner;
    const Context *context;
    bool wants_time; // So a run of digits is a time of day, and not a date.
    DateNumber numbers[3];
    size_t number_count;
    int32_t named_month;
    int64_t date, time;
    int32_t offset;
    Text zone_name;
    int infinity; // -1 or 1.
    bool has_date, has_time, has_offset, is_before_era, is_out_of_range, has_bad_offset;
} Fields;

static bool set_time(Fields *fields, int64_t hour, int64_t minute, int64_t second) {
    int64_t fraction = (int64_t)rint(scanner_fraction(&fields->scanner) * 1e6);
    if (fields->has_time) return false;
    fields->has_time = true;
    fields->is_out_of_range |= hour > 24 || minute > 59 || second > 60;
    if (fields->is_out_of_range) return true;
    fields->time = ((hour * 60 + minute) * 60 + second) * MICROSECONDS_PER_SECOND + fraction;
    fields->is_out_of_range = fields->time > MICROSECONDS_PER_DAY;
    return true;
}

static bool parse_clock(Fields *fields, int64_t first) {
    Scanner *scanner = &fields->scanner;
    int64_t second, third = 0;
    if (!scanner_number(scanner, &second)) return false;
    if (scanner_peek(scanner) == '.') return set_time(fields, 0, first, second);
    if (scanner_accept(scanner, ':') && !scanner_number(scanner, &third)) return false;
    return set_time(fields, first, second, third);
}

static bool add_number(Fields *fields, int64_t value, size_t digit_count) {
    if (fields->number_count == COUNT_OF(fields->numbers)) return false;
    fields->numbers[fields->number_count++] = (DateNumber){value, digit_count};
    return true;
}

static bool date_is_complete(const Fields *fields) {
    if (fields->has_date || fields->number_count + (fields->named_month != 0) >= 3) return true;
    return fields->number_count == 2 && fields->numbers[0].digit_count >= 3 &&
           fields->numbers[1].digit_count == 3;
}

static bool parse_number(Fields *fields) {
    Scanner *scanner = &fields->scanner;
    int64_t value;
    size_t count = scanner_digits(scanner, SIZE_MAX, &value);
    if (scanner_accept(scanner, ':')) return parse_clock(fields, value);
    char after = scanner_peek(scanner);
    bool is_alone = fields->number_count == 0 && fields->named_month == 0 && after != '/' &&
                    (after != '-' || count == 6);
    if (date_is_complete(fields) || (fields->wants_time && is_alone)) {
        if (count == 4) return set_time(fields, value / 100, value % 100, 0);
        return count == 6 && set_time(fields, value / 10000, value / 100 % 100, value % 100);
    }
    if (is_alone && after != '-' && (count == 6 || count == 8)) {
        return add_number(fields, value / 10000, count == 6 ? 0 : 4) &&
               add_number(fields, value / 100 % 100, 2) && add_number(fields, value % 100, 2);
    }
    if (!add_number(fields, value, count)) return false;
    if (!date_is_complete(fields) && (after == '-' || after == '/' || after == '.'))
        scanner->next++;
    return true;
}

static bool parse_offset(Fields *fields) {
    Scanner *scanner = &fields->scanner;
    int sign = scanner_sign(scanner);
    if (text_equal_ignoring_case(scanner_take_while(scanner, ascii_is_letter), "infinity")) {
        fields->infinity = sign;
        return true;
    }
    scanner_skip_spaces(scanner);
    int64_t hours, minutes = 0, seconds = 0;
    size_t count = scanner_digits(scanner, 4, &hours);
    if (count == 0 || fields->has_offset || !ascii_is_digit(scanner->next[-1])) return false;
    if (count > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (scanner_accept(scanner, ':')) {
        if (!scanner_digits(scanner, 2, &minutes)) return false;
        if (scanner_accept(scanner, ':') && !scanner_digits(scanner, 2, &seconds)) return false;
    }
    fields->has_offset = true;
    fields->has_bad_offset = hours > 15 || minutes > 59 || seconds > 59;
    fields->offset = sign * (int32_t)(hours * 3600 + minutes * 60 + seconds);
    return true;
}

// One more than the position of the name that the word spells or abbreviates, or zero.
static int32_t find_name(Text word, const char *const *names, int32_t count) {
    for (int32_t i = 0; i < count && word.size >= 3; i++) {
        size_t at = 0;
        while (at < word.size && ascii_lower(word.data[at]) == ascii_lower(names[i][at])) at++;
        if (at == word.size) return i + 1;
    }
    return 0;
}

static bool parse_relative_word(Fields *fields, Text word) {
    static const char *const words[] = {"yesterday", "today", "tomorrow", "now"};
    size_t found = 0;
    while (found < COUNT_OF(words) && !text_equal_ignoring_case(word, words[found])) found++;
    if (found == COUNT_OF(words)) return false;
    const Session *session = fields->context->session;
    int64_t now = session ? session->transaction_time : clock_unix_microseconds();
    int32_t offset = time_zone_at(context_time_zone(fields->context), now)->offset;
    now += offset * MICROSECONDS_PER_SECOND;
    fields->has_date = true;
    fields->date = timestamp_date(now) + (found < 3 ? (int64_t)found - 1 : 0);
    if (found == 3) {
        fields->has_time = fields->has_offset = true;
        fields->time = timestamp_time(now);
        fields->offset = offset;
    }
    return true;
}

static bool parse_meridiem(Fields *fields, bool is_afternoon) {
    if (!fields->has_time) return false;
    int64_t half_day = 12 * MICROSECONDS_PER_HOUR;
    fields->is_out_of_range |= fields->time >= half_day + MICROSECONDS_PER_HOUR;
    fields->time = fields->time % half_day + (is_afternoon ? half_day : 0);
    return true;
}

static bool is_in_zone_name(char c) { return !ascii_is_space(c) && c != ','; }

static bool parse_zone(Fields *fields, Text word) {
    if (fields->has_offset || fields->zone_name.size > 0) return false;
    Text rest = scanner_take_while(&fields->scanner, is_in_zone_name);
    fields->has_offset = rest.size == 0 && time_zone_find_abbreviation(word, &fields->offset);
    if (!fields->has_offset) fields->zone_name = (Text){word.data, word.size + rest.size};
    return true;
}

static bool parse_word(Fields *fields) {
    Scanner *scanner = &fields->scanner;
    Text word = scanner_take_while(scanner, ascii_is_letter);
    bool precedes_digit = ascii_is_digit(scanner_peek(scanner));
    int32_t month = find_name(word, month_names, 12);
    if (text_equal_ignoring_case(word, "t")) return precedes_digit;
    if (month != 0 && fields->named_month == 0) {
        fields->named_month = month;
        if (!scanner_accept(scanner, '-') && !scanner_accept(scanner, '/'))
            scanner_accept(scanner, '.');
    } else if (text_equal_ignoring_case(word, "am") || text_equal_ignoring_case(word, "pm")) {
        return parse_meridiem(fields, ascii_lower(word.data[0]) == 'p');
    } else if (text_equal_ignoring_case(word, "bc")) {
        fields->is_before_era = true;
    } else if (text_equal_ignoring_case(word, "infinity")) {
        fields->infinity = 1;
    } else if (text_equal_ignoring_case(word, "epoch")) {
        fields->has_date = fields->has_offset = true;
    } else if (text_equal_ignoring_case(word, "allballs")) {
        fields->has_time = fields->has_offset = true;
    } else if (text_equal_ignoring_case(word, "j") && precedes_digit) {
        fields->has_date = scanner_digits(scanner, 10, &fields->date) > 0;
        fields->date -= JULIAN_DAY_OF_1970;
        if (scanner_peek(scanner) != '.') return true;
        fields->has_time = true;
        fields->time = (int64_t)(scanner_fraction(scanner) * (double)MICROSECONDS_PER_DAY);
    } else if (text_equal_ignoring_case(word, "dst")) {
        fields->offset += 3600;
        return fields->has_offset;
    } else if (!text_equal_ignoring_case(word, "ad") && !text_equal_ignoring_case(word, "at") &&
               !find_name(word, weekday_names, 7) && !parse_relative_word(fields, word)) {
        return parse_zone(fields, word);
    }
    return true;
}

static bool parse_fields(Fields *fields) {
    Scanner *scanner = &fields->scanner;
    for (size_t count = 0; !scanner_is_done(scanner);) {
        char next = *scanner->next;
        if (ascii_is_space(next) || next == ',') {
            scanner->next++;
            continue;
        }
        bool is_valid = false;
        if (ascii_is_digit(next)) is_valid = parse_number(fields);
        if (ascii_is_letter(next)) is_valid = parse_word(fields);
        if (next == '+' || next == '-') is_valid = parse_offset(fields);
        if (!is_valid || (++count > 1 && fields->infinity != 0)) return false;
    }
    return true;
}

// Decides which number is which. A year comes first if it is long, or has no digit count.
static bool assemble_date(Fields *fields) {
    const DateNumber *numbers = fields->numbers;
    if (fields->has_date) return fields->number_count == 0 && fields->named_month == 0;
    if (!date_is_complete(fields) || (fields->named_month && fields->number_count == 3))
        return false;
    bool is_year_first = numbers[0].digit_count > 2 || numbers[0].digit_count == 0;
    size_t last = fields->number_count - 1;
    DateNumber written = numbers[is_year_first ? 0 : last];
    int64_t year = written.value, day = numbers[is_year_first ? last : last - 1].value;
    int64_t month = last == 2 ? numbers[is_year_first].value : fields->named_month;
    if (written.digit_count <= 2 && !fields->is_before_era) year += year < 70 ? 2000 : 1900;
    fields->is_out_of_range |= year == 0 || year > INT32_MAX || month > 12 || day < 1;
    if (fields->is_out_of_range) return true;
    if (fields->is_before_era) year = 1 - year;
    bool is_day_of_year = last == 1 && month == 0;
    int64_t day_limit = is_day_of_year ? 366 : days_in_month(year, (int32_t)month);
    fields->is_out_of_range = day > day_limit || (month == 0 && !is_day_of_year);
    if (!fields->is_out_of_range)
        fields->date = date_from_civil(year, (int32_t)MAX(month, 1), (int32_t)day);
    return true;
}

static Status syntax_error(Arena *arena, Type type, Text text) {
    return error_set(arena_error(arena), SQLSTATE_INVALID_DATETIME_FORMAT,
                     "invalid input syntax for type %s: \"%.*s\"",
                     type.kind == TYPE_TIMESTAMP ? "timestamp"
                     : type.kind == TYPE_TIME    ? "time"
                                                 : type_name(type_of(type.kind)).text,
                     TEXT_ARGUMENTS(text));
}

static Status range_error(Arena *arena, const char *what, Text text) {
    return error_set(arena_error(arena), SQLSTATE_DATETIME_OVERFLOW, "%s out of range: \"%.*s\"",
                     what, TEXT_ARGUMENTS(text));
}

static Int128 local_time_of(const Fields *fields) {
    return (Int128)fields->date * MICROSECONDS_PER_DAY + fields->time;
}

static Status apply_named_zone(Arena *arena, Type type, Text text, Fields *fields) {
    Arena temporary = {.context = arena->context};
    const TimeZone *zone;
    Status status = time_zone_load_named(&temporary, fields->zone_name, &zone);
    if (status == STATUS_OK)
        fields->offset = time_zone_offset_of_local(zone, (int64_t)local_time_of(fields));
    arena_release(&temporary);
    fields->has_offset = true;
    bool is_plain_word = !memchr(fields->zone_name.data, '/', fields->zone_name.size);
    if (status != STATUS_OK && is_plain_word && error_is(arena_error(arena), "22"))
        return syntax_error(arena, type, text);
    return status;
}

static Status read_fields(Arena *arena, Type type, Text text, Fields *fields) {
    *fields = (Fields){scanner_of(text), arena->context, .wants_time = type.kind == TYPE_TIME};
    if (!parse_fields(fields)) return syntax_error(arena, type, text);
    if (fields->infinity != 0 && !fields->wants_time) return STATUS_OK;
    bool needs_date = !fields->wants_time || fields->number_count > 0;
    if ((needs_date && !assemble_date(fields)) || (fields->wants_time && !fields->has_time))
        return syntax_error(arena, type, text);
    if (fields->is_out_of_range) return range_error(arena, "date/time field value", text);
    if (fields->has_bad_offset) {
        return error_set(arena_error(arena), SQLSTATE_INVALID_TIME_ZONE_DISPLACEMENT,
                         "time zone displacement out of range: \"%.*s\"", TEXT_ARGUMENTS(text));
    }
    return fields->zone_name.size > 0 ? apply_named_zone(arena, type, text, fields) : STATUS_OK;
}

// Checks eight bytes against a shape, in which '0' stands for any digit, and yields the digits.
static inline bool match_shape(const char *text, const char *shape, uint64_t separators,
                               uint8_t digits[8]) {
    uint64_t bytes, pattern;
    memcpy(&bytes, text, 8);
    memcpy(&pattern, shape, 8);
    bytes ^= pattern;
    memcpy(digits, &bytes, 8);
    uint64_t too_large =
        (bytes | (bytes + UINT64_C(0x0606060606060606))) & ~UINT64_C(0x0F0F0F0F0F0F0F0F);
    return (too_large | (bytes & separators)) == 0;
}

static inline bool read_iso_date(const char *text, int32_t *date) {
    uint8_t digits[8];
    if (!match_shape(text, "0000-00-", UINT64_C(0xFF0000FF00000000), digits) ||
        !ascii_is_digit(text[8]) || !ascii_is_digit(text[9]))
        return false;
    uint32_t year = digits[0] * 1000U + digits[1] * 100U + digits[2] * 10U + digits[3];
    int32_t month = digits[5] * 10 + digits[6], day = (text[8] - '0') * 10 + text[9] - '0';
    if (year == 0 || month < 1 || month > 12 || day < 1) return false;
    if (day > 28 && day > days_in_month(year, month)) return false;
    *date = (int32_t)date_from_civil(year, month, day);
    return true;
}

static bool read_iso_timestamp(Text text, Fields *fields) {
    int32_t date;
    uint8_t digits[8];
    if (text.size < 19 || !read_iso_date(text.data, &date) ||
        (text.data[10] != ' ' && text.data[10] != 'T') ||
        !match_shape(text.data + 11, "00:00:00", UINT64_C(0x0000FF0000FF0000), digits))
        return false;
    *fields = (Fields){{text.data + 19, text.data + text.size}, .date = date};
    set_time(fields, digits[0] * 10 + digits[1], digits[3] * 10 + digits[4],
             digits[6] * 10 + digits[7]);
    char next = scanner_peek(&fields->scanner);
    fields->has_offset = scanner_accept(&fields->scanner, 'Z');
    if ((next == '+' || next == '-') && !parse_offset(fields)) return false;
    return scanner_is_done(&fields->scanner) && !fields->is_out_of_range &&
           !fields->has_bad_offset && fields->infinity == 0;
}

static NEVER_INLINE Status parse_any_date(Arena *arena, Type type, Text text, int32_t *date) {
    Fields fields;
    TRY(read_fields(arena, type, text, &fields));
    if (!date_is_in_range(fields.date)) return range_error(arena, "date", text);
    *date = (int32_t)fields.date;
    if (fields.infinity != 0) *date = fields.infinity < 0 ? INT32_MIN : INT32_MAX;
    return STATUS_OK;
}

Status date_parse(Arena *arena, Type type, Text text, void *data) {
    if (LIKELY(text.size == 10 && read_iso_date(text.data, data))) return STATUS_OK;
    return parse_any_date(arena, type, text, data);
}

Status time_parse(Arena *arena, Type type, Text text, void *data) {
    Fields fields;
    TRY(read_fields(arena, type, text, &fields));
    *(int64_t *)data = microseconds_round(type, fields.time);
    return STATUS_OK;
}

Status timestamp_parse(Arena *arena, Type type, Text text, void *data) {
    Fields fields;
    if (!read_iso_timestamp(text, &fields)) TRY(read_fields(arena, type, text, &fields));
    Int128 time = local_time_of(&fields);
    if (type.kind == TYPE_TIMESTAMPTZ) {
        const TimeZone *zone = context_time_zone(arena->context);
        if (!fields.has_offset) fields.offset = time_zone_offset_of_local(zone, (int64_t)time);
        time -= (Int128)fields.offset * MICROSECONDS_PER_SECOND;
    }
    if (!timestamp_is_in_range(time)) return range_error(arena, "timestamp", text);
    if (fields.infinity != 0) time = fields.infinity < 0 ? INT64_MIN : INT64_MAX;
    *(int64_t *)data = microseconds_round(type, (int64_t)time);
    return STATUS_OK;
}
