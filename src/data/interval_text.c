// Intervals as PostgreSQL writes and reads them: in its own style, the SQL standard's and ISO 8601.
#include <math.h>

#include "data/datetime_text.h"
#include "data/interval.h"
#include "data/scanner.h"

typedef struct {
    int64_t whole;
    double fraction; // Has the same sign.
} Quantity;

typedef struct {
    Scanner scanner;
    uint32_t fields; // Of the type.
    WideInterval sum;
    uint32_t seen_units;
    bool has_overflowed;
} IntervalParser;

static bool claim_unit(IntervalParser *parser, TimeUnit unit) {
    bool is_new = !(parser->seen_units & 1U << unit);
    parser->seen_units |= 1U << unit;
    return is_new;
}

static bool claim_subseconds(IntervalParser *parser) {
    return claim_unit(parser, UNIT_MILLISECOND) && claim_unit(parser, UNIT_MICROSECOND);
}

static bool add_quantity(IntervalParser *parser, Quantity quantity, TimeUnit unit) {
    Interval length = time_unit_length(unit);
    WideInterval *sum = &parser->sum;
    if (length.microseconds == 0 && quantity.whole != (int32_t)quantity.whole) {
        parser->has_overflowed = true;
        return true;
    }
    sum->months += quantity.whole * length.months;
    sum->days += quantity.whole * length.days;
    sum->microseconds += (Int128)quantity.whole * length.microseconds;
    if (unit > UNIT_MONTH) sum->months += (int64_t)rint(quantity.fraction * length.months);
    double days = quantity.fraction * (unit == UNIT_MONTH ? 30 : length.days);
    sum->days += (int64_t)days;
    sum->microseconds += (int64_t)rint((days - trunc(days)) * (double)MICROSECONDS_PER_DAY +
                                       quantity.fraction * (double)length.microseconds);
    // A fraction of a second stands for the smaller units too.
    bool has_fraction = unit == UNIT_SECOND && quantity.fraction != 0;
    return claim_unit(parser, unit) && (!has_fraction || claim_subseconds(parser));
}

static bool scan_quantity(IntervalParser *parser, int sign, Quantity *quantity) {
    Scanner *scanner = &parser->scanner;
    const char *start = scanner->next;
    bool has_digits = scanner_number(scanner, &quantity->whole) ||
                      (scanner_peek(scanner) == '.' && ascii_is_digit(scanner_peek_at(scanner, 1)));
    // One magnitude fits only when it is negative.
    static const char least[] = "9223372036854775808";
    Text digits = {start, (size_t)(scanner->next - start)};
    bool is_least = sign < 0 && text_equal(digits, text_of(least));
    parser->has_overflowed |= quantity->whole == INT64_MAX && !is_least &&
                              !text_equal(digits, text_of("9223372036854775807"));
    quantity->whole = is_least ? INT64_MIN : quantity->whole * sign;
    quantity->fraction = scanner_fraction(scanner) * sign;
    return has_digits;
}

// What follows the first colon of H:M, H:M:S or M:S.fraction.
static bool parse_clock(IntervalParser *parser, int sign, int64_t first) {
    Scanner *scanner = &parser->scanner;
    int64_t hours = MAX(first, -INT64_MAX) * sign, minutes, seconds = 0;
    if (!scanner_number(scanner, &minutes)) return false;
    if (scanner_accept(scanner, ':')) {
        if (!scanner_number(scanner, &seconds)) return false;
    } else if (scanner_peek(scanner) == '.' ||
               parser->fields == (INTERVAL_MINUTE | INTERVAL_SECOND)) {
        seconds = minutes;
        minutes = hours;
        hours = 0;
    }
    parser->has_overflowed |= minutes > 59 || seconds > 60;
    Quantity last = {seconds * sign, scanner_fraction(scanner) * sign};
    return add_quantity(parser, (Quantity){hours * sign}, UNIT_HOUR) &&
           add_quantity(parser, (Quantity){minutes * sign}, UNIT_MINUTE) &&
           add_quantity(parser, last, UNIT_SECOND) &&
           (last.fraction != 0 || claim_subseconds(parser));
}

static bool parse_years_and_months(IntervalParser *parser, int sign, Quantity years) {
    int64_t months;
    if (!scanner_number(&parser->scanner, &months)) return false;
    parser->has_overflowed |= months > 11;
    return add_quantity(parser, years, UNIT_YEAR) &&
           add_quantity(parser, (Quantity){months * sign}, UNIT_MONTH);
}

static TimeUnit last_unit_of(uint32_t fields) {
    if (fields == 0 || (fields & INTERVAL_SECOND)) return UNIT_SECOND;
    if (fields & INTERVAL_MINUTE) return UNIT_MINUTE;
    if (fields & INTERVAL_HOUR) return UNIT_HOUR;
    if (fields & INTERVAL_DAY) return UNIT_DAY;
    return fields & INTERVAL_MONTH ? UNIT_MONTH : UNIT_YEAR;
}

// A number with no unit is days when a time follows it, and otherwise ends the text.
static bool infer_unit(const IntervalParser *parser, TimeUnit *unit) {
    Scanner ahead = parser->scanner;
    *unit = last_unit_of(parser->fields);
    if (scanner_is_done(&ahead)) return true;
    bool ends_with_hours = *unit == UNIT_HOUR;
    *unit = UNIT_DAY;
    scanner_sign(&ahead);
    scanner_take_while(&ahead, ascii_is_digit);
    if (scanner_peek(&ahead) == ':' || (scanner_is_done(&ahead) && ends_with_hours)) return true;
    scanner_skip_spaces(&ahead);
    return ascii_lower(scanner_peek(&ahead)) == 'h';
}

static bool parse_field(IntervalParser *parser) {
    Scanner *scanner = &parser->scanner;
    int sign = scanner_sign(scanner);
    scanner_skip_spaces(scanner);
    Quantity quantity;
    if (!scan_quantity(parser, sign, &quantity)) return false;
    if (quantity.fraction == 0 && scanner_accept(scanner, ':'))
        return parse_clock(parser, sign, quantity.whole);
    if (quantity.fraction == 0 && scanner_accept(scanner, '-'))
        return parse_years_and_months(parser, sign, quantity);
    scanner_skip_spaces(scanner);
    Text word = scanner_take_while(scanner, ascii_is_letter);
    TimeUnit unit;
    bool has_unit = word.size > 0 ? time_unit_find(word, &unit) : infer_unit(parser, &unit);
    return has_unit && unit <= UNIT_MILLENNIUM && unit != UNIT_QUARTER &&
           add_quantity(parser, quantity, unit);
}

static bool is_filler(char c) { return ascii_is_space(c) || c == ',' || c == '@'; }

static bool parse_fields(IntervalParser *parser) {
    Scanner *scanner = &parser->scanner;
    for (;;) {
        scanner_take_while(scanner, is_filler);
        Text rest = {scanner->next, (size_t)(scanner->end - scanner->next)};
        WideInterval sum = parser->sum;
        bool is_ago = text_equal_ignoring_case(rest, "ago");
        if (is_ago) parser->sum = (WideInterval){-sum.microseconds, -sum.days, -sum.months};
        if (is_ago || rest.size == 0) return parser->seen_units != 0 || parser->has_overflowed;
        if (!parse_field(parser)) return false;
    }
}

// One half of P1Y2M3DT4H5M6S, or of P0001-02-03T04:05:06 or P00010203T040506.
static bool parse_iso_half(IntervalParser *parser, const char *letters, const TimeUnit *units,
                           char separator) {
    Scanner *scanner = &parser->scanner;
    for (size_t position = 0; !scanner_is_done(scanner) && scanner_peek(scanner) != 'T';) {
        Quantity quantity;
        Scanner ahead = *scanner;
        size_t digit_count = scanner_take_while(&ahead, ascii_is_digit).size;
        if (!scan_quantity(parser, scanner_sign(scanner), &quantity)) return false;
        const char *letter = scanner_is_done(scanner) ? NULL : strchr(letters, *scanner->next);
        if (letter && position == 0) {
            scanner->next++;
            add_quantity(parser, quantity, units[letter - letters]);
        } else if (position == 0 && digit_count == (separator == ':' ? 6 : 8) &&
                   scanner_peek(scanner) != separator) {
            return add_quantity(parser, (Quantity){quantity.whole / 10000}, units[0]) &&
                   add_quantity(parser, (Quantity){quantity.whole / 100 % 100}, units[1]) &&
                   add_quantity(parser, (Quantity){quantity.whole % 100, quantity.fraction},
                                units[2]);
        } else {
            if (position == 3 || !add_quantity(parser, quantity, units[position++])) return false;
            scanner_accept(scanner, separator);
        }
    }
    return true;
}

static bool parse_iso(IntervalParser *parser) {
    static const TimeUnit date_units[] = {UNIT_YEAR, UNIT_MONTH, UNIT_DAY, UNIT_WEEK};
    static const TimeUnit time_units[] = {UNIT_HOUR, UNIT_MINUTE, UNIT_SECOND};
    Scanner *scanner = &parser->scanner;
    if (scanner_is_done(scanner) || !parse_iso_half(parser, "YMDW", date_units, '-')) return false;
    if (scanner_accept(scanner, 'T') && !parse_iso_half(parser, "HMS", time_units, ':'))
        return false;
    return scanner_is_done(scanner);
}

Status interval_parse(Error *error, Type type, Text text, Interval *interval) {
    Text trimmed = text_trim(text);
    IntervalParser parser = {scanner_of(trimmed), type_interval_fields(type)};
    if (!(scanner_accept(&parser.scanner, 'P') ? parse_iso(&parser) : parse_fields(&parser))) {
        if (text_equal_ignoring_case(trimmed, "infinity") ||
            text_equal_ignoring_case(trimmed, "-infinity")) {
            return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                             "infinite intervals are not supported");
        }
        return error_set(error, SQLSTATE_INVALID_DATETIME_FORMAT,
                         "invalid input syntax for type interval: \"%.*s\"", TEXT_ARGUMENTS(text));
    }
    if (parser.has_overflowed || interval_narrow(error, parser.sum, interval) != STATUS_OK) {
        return error_set(error, SQLSTATE_INTERVAL_OVERFLOW,
                         "interval field value out of range: \"%.*s\"", TEXT_ARGUMENTS(text));
    }
    *interval = interval_fit(type, *interval);
    return STATUS_OK;
}

void interval_print(Buffer *buffer, Interval interval) {
    static const char *const names[] = {"year", "mon", "day"};
    int32_t counts[] = {interval.months / 12, interval.months % 12, interval.days};
    const char *space = "";
    bool follows_negative = false;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] == 0) continue;
        buffer_format(buffer, "%s%s%d %s%s", space, follows_negative && counts[i] > 0 ? "+" : "",
                      counts[i], names[i], counts[i] == 1 ? "" : "s");
        space = " ";
        follows_negative = counts[i] < 0;
    }
    int64_t time = interval.microseconds;
    if (time == 0 && *space) return;
    buffer_print(buffer, space);
    if (time < 0 || follows_negative) buffer_append_byte(buffer, time < 0 ? '-' : '+');
    clock_print(buffer, time < 0 ? -(uint64_t)time : (uint64_t)time);
}
