#include "format/survey/spelling.h"

#include "data/calendar.h"
#include "data/scanner.h"
#include "format/foreign.h"

static bool accept_bytes(Scanner *scanner, const char *bytes) {
    size_t size = strlen(bytes);
    if ((size_t)(scanner->end - scanner->next) < size || memcmp(scanner->next, bytes, size) != 0)
        return false;
    scanner->next += size;
    return true;
}

static bool accept_group_mark(Scanner *scanner, char decimal_separator) {
    return scanner_accept(scanner, decimal_separator == '.' ? ',' : '.') ||
           accept_bytes(scanner, "\u00A0") || accept_bytes(scanner, "\u202F") ||
           accept_bytes(scanner, "\u2019") || scanner_accept(scanner, '\'');
}

static void emit(Text *plain, Text part) {
    if (!plain) return;
    copy_bytes((char *)plain->data + plain->size, part.data, part.size);
    plain->size += part.size;
}

static uint32_t count_zeros(Text digits, bool is_from_end) {
    uint32_t count = 0;
    while (count < digits.size && digits.data[is_from_end ? digits.size - 1 - count : count] == '0')
        count++;
    return count;
}

static bool scan_whole_part(Scanner *scanner, char separator, NumberShape *shape, Text *plain) {
    Text digits = scanner_take_while(scanner, ascii_is_digit);
    bool starts_with_zero = digits.size > 0 && digits.data[0] == '0';
    shape->is_code |= starts_with_zero && digits.size > 1;
    shape->whole_digits = (uint32_t)digits.size;
    shape->significant_digits = (uint32_t)digits.size - count_zeros(digits, false);
    emit(plain, digits);
    if (digits.size == 0 || digits.size > 3 || starts_with_zero) return true;
    while (accept_group_mark(scanner, separator)) {
        digits = scanner_take_while(scanner, ascii_is_digit);
        if (digits.size != 3) return false;
        emit(plain, digits);
        shape->significant_digits = shape->whole_digits += 3;
        shape->is_respelled = true;
    }
    // Four groups that fit in bytes are as likely a network address.
    return separator == '.' || shape->whole_digits <= 9 || !scanner_is_done(scanner);
}

bool spelling_scan_number(Text text, char separator, NumberShape *shape, Text *plain) {
    Scanner scanner = scanner_of(text);
    *shape = (NumberShape){.is_respelled = accept_bytes(&scanner, "\u2212")};
    bool has_plus = !shape->is_respelled && scanner_accept(&scanner, '+');
    if (shape->is_respelled || (!has_plus && scanner_accept(&scanner, '-')))
        emit(plain, text_of("-"));
    if (!scan_whole_part(&scanner, separator, shape, plain)) return false;
    if (scanner_accept(&scanner, separator)) {
        Text digits = scanner_take_while(&scanner, ascii_is_digit);
        if (digits.size == 0 || (separator == ',' && shape->whole_digits == 0)) return false;
        emit(plain, text_of("."));
        emit(plain, digits);
        shape->has_point = true;
        shape->is_respelled |= separator != '.';
        shape->decimals = (uint32_t)digits.size;
        digits.size -= count_zeros(digits, true);
        shape->significant_digits +=
            (uint32_t)digits.size - (shape->significant_digits ? 0 : count_zeros(digits, false));
    }
    if (shape->whole_digits + shape->decimals == 0) return false;
    // A long run of digits after a plus sign is a telephone number.
    shape->is_code |= has_plus && !shape->has_point && shape->whole_digits >= 7;
    const char *exponent = scanner.next;
    if (scanner_accept(&scanner, 'e') || scanner_accept(&scanner, 'E')) {
        int64_t power;
        int sign = scanner_sign(&scanner);
        if (!scanner_number(&scanner, &power) || power > 400) return false;
        power = sign * power + shape->whole_digits;
        if (power > 309 || power < -323) return false;
        emit(plain, (Text){exponent, (size_t)(scanner.next - exponent)});
        shape->has_exponent = true;
    }
    return scanner_is_done(&scanner);
}

static size_t scan_field(Scanner *scanner, size_t limit, int32_t *field) {
    int64_t number;
    size_t count = scanner_digits(scanner, limit, &number);
    *field = (int32_t)number;
    return count;
}

static bool scan_month_name(Scanner *scanner, int32_t *month) {
    Text word = scanner_take_while(scanner, ascii_is_letter);
    for (*month = 1; *month <= 12 && word.size >= 3; ++*month) {
        const char *name = month_names[*month - 1];
        size_t same = 0;
        while (same < word.size && ascii_lower(word.data[same]) == ascii_lower(name[same])) same++;
        if (same == word.size) return same <= 4 || name[same] == '\0';
    }
    return false;
}

static bool scan_month_first_date(Scanner *scanner, Moment *moment) {
    if (!scan_month_name(scanner, &moment->month) || !scanner_accept(scanner, ' ') ||
        scan_field(scanner, 2, &moment->day) == 0)
        return false;
    scanner_accept(scanner, ',');
    return scanner_accept(scanner, ' ') && scan_field(scanner, 4, &moment->year) == 4;
}

static bool scan_date(Scanner *scanner, DateOrder order, Moment *moment) {
    int32_t first, second;
    size_t first_size = scan_field(scanner, 4, &first);
    moment->is_respelled = true;
    if (first_size == 0) return scan_month_first_date(scanner, moment);
    char mark = scanner_peek(scanner);
    if (first_size == 3 || !mark || !strchr("-/. ", mark)) return false;
    scanner->next++;
    bool is_named = ascii_is_letter(scanner_peek(scanner));
    if (is_named ? !scan_month_name(scanner, &second)
                 : mark == ' ' || scan_field(scanner, 2, &second) == 0)
        return false;
    if (!scanner_accept(scanner, mark)) return false;
    if (first_size == 4) {
        moment->is_respelled = is_named || mark != '-';
        moment->year = first;
        moment->month = second;
        return scan_field(scanner, 2, &moment->day) > 0;
    }
    // Nobody writes the month first with points.
    moment->is_ordered_by_guess = !is_named && mark != '.';
    bool is_month_first = moment->is_ordered_by_guess && order == DATE_ORDER_MONTH_FIRST;
    moment->day = is_month_first ? second : first;
    moment->month = is_month_first ? first : second;
    return scan_field(scanner, 4, &moment->year) == 4;
}

static bool scan_half_day(Scanner *scanner, Moment *moment) {
    Scanner ahead = *scanner;
    (void)(scanner_accept(&ahead, ' ') || accept_bytes(&ahead, "\u202F"));
    Text word = scanner_take_while(&ahead, ascii_is_letter);
    bool is_afternoon = text_equal_ignoring_case(word, "pm");
    if (!is_afternoon && !text_equal_ignoring_case(word, "am")) return true;
    if (moment->hour < 1 || moment->hour > 12) return false;
    moment->hour = moment->hour % 12 + 12 * is_afternoon;
    moment->is_respelled = true;
    *scanner = ahead;
    return true;
}

static bool scan_clock(Scanner *scanner, Moment *moment) {
    if (scan_field(scanner, 2, &moment->hour) == 0 || !scanner_accept(scanner, ':') ||
        scan_field(scanner, 2, &moment->minute) != 2)
        return false;
    if (scanner_accept(scanner, ':')) {
        if (scan_field(scanner, 2, &moment->second) != 2) return false;
        if (scanner_accept(scanner, '.')) {
            Text digits = moment->fraction = scanner_take_while(scanner, ascii_is_digit);
            // What is finer than a microsecond would be lost.
            if (digits.size == 0 || digits.size > 9 || digits.size - count_zeros(digits, true) > 6)
                return false;
        }
    }
    moment->has_clock = true;
    return scan_half_day(scanner, moment) && moment->hour < 24 && moment->minute < 60 &&
           moment->second < 60;
}

static bool scan_zone(Scanner *scanner, Moment *moment) {
    scanner_accept(scanner, ' ');
    moment->zone = (Text){scanner->next, (size_t)(scanner->end - scanner->next)};
    if (!accept_bytes(scanner, "Z") && !accept_bytes(scanner, "UTC")) {
        int32_t hours, minutes = 0;
        if (!scanner_accept(scanner, '+') && !scanner_accept(scanner, '-')) return false;
        if (scan_field(scanner, 2, &hours) != 2) return false;
        if (scanner_accept(scanner, ':') || !scanner_is_done(scanner))
            if (scan_field(scanner, 2, &minutes) != 2) return false;
        if (hours > 15 || minutes > 59) return false;
    }
    return scanner_is_done(scanner);
}

bool spelling_scan_moment(Text text, DateOrder order, Moment *moment) {
    Scanner scanner = scanner_of(text);
    *moment = (Moment){.fraction = text_of("0"), .zone = text_of("")};
    if (scanner_peek_at(&scanner, 1) == ':' || scanner_peek_at(&scanner, 2) == ':')
        return scan_clock(&scanner, moment) && scanner_is_done(&scanner);
    moment->has_date = true;
    if (!scan_date(&scanner, order, moment) || moment->year == 0 || moment->month < 1 ||
        moment->month > 12 || moment->day < 1 ||
        moment->day > days_in_month(moment->year, moment->month))
        return false;
    if (scanner_is_done(&scanner)) return true;
    moment->is_respelled |= scanner_accept(&scanner, ',');
    if (!scanner_accept(&scanner, ' ') && !scanner_accept(&scanner, 'T')) return false;
    return scan_clock(&scanner, moment) &&
           (scanner_is_done(&scanner) || scan_zone(&scanner, moment));
}

// A cell that does not scan stays as it is, for the type's own parser to judge.
static Status respell(Arena *scratch, Spelling spelling, Text *cell) {
    NumberShape shape;
    Moment moment;
    if (spelling.decimal_separator) {
        Text plain = {arena_take(scratch, cell->size), 0};
        TRY(ALLOCATED(plain.data));
        if (spelling_scan_number(*cell, spelling.decimal_separator, &shape, &plain)) *cell = plain;
    } else if (spelling_scan_moment(*cell, spelling.date_order, &moment)) {
        const char *plain = arena_format(
            scratch, "%04d-%02d-%02d %02d:%02d:%02d.%.*s%.*s", MAX(moment.year, 1),
            MAX(moment.month, 1), MAX(moment.day, 1), moment.hour, moment.minute, moment.second,
            TEXT_ARGUMENTS(moment.fraction), TEXT_ARGUMENTS(moment.zone));
        TRY(ALLOCATED(plain));
        *cell = text_of(plain);
    }
    return STATUS_OK;
}

// The size up to which a cell is its own value.
static size_t verbatim_size_limit(Type type) {
    if ((type.kind != TYPE_TEXT && type.kind != TYPE_VARCHAR) || type_alias(type) != ALIAS_NONE)
        return 0;
    return (type.length > 0 ? type.length : STRING_MAX_SIZE) + 1;
}

Status cells_convert(Arena *scratch, Cells *cells, Type type, Vector *vector) {
    TRY(vector_allocate(scratch, type, cells->count, vector));
    TextParser *parse = text_form_parser(type);
    size_t width = type_width(type), verbatim_limit = verbatim_size_limit(type);
    bool is_respelled = cells->spelling.decimal_separator || cells->spelling.date_order;
    char *slot = vector->values;
    for (Row row = 0, count = cells->count; row < count; row++, slot += width) {
        Text cell = cells->cells[row];
        if (LIKELY(cell.data != NULL)) {
            if (cell.size < verbatim_limit) {
                *(String *)slot = string_of_padded(cell);
                continue;
            }
            if (UNLIKELY(is_respelled)) TRY(respell(scratch, cells->spelling, &cell));
            if (LIKELY(parse(scratch, type, cell, slot) == STATUS_OK)) continue;
            cells->failed_row = row;
            if (!cells->rejected || !error_is(arena_error(scratch), "22")) return STATUS_FAILED;
            bitmap_set(cells->rejected, row);
        }
        memset(slot, 0, width);
        if (!vector->validity) TRY(vector_add_validity(scratch, vector, count));
        bitmap_clear(vector->validity, row);
    }
    return STATUS_OK;
}
