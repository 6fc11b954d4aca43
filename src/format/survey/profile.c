#include "format/survey/profile.h"

#include <inttypes.h>

#include "data/calendar.h"
#include "data/floating.h"
#include "data/utf8.h"
#include "format/notice.h"

enum {
    TRAIT_FRACTION = 1,
    TRAIT_FLOATING = 2,   // An exponent, NaN or infinity.
    TRAIT_PRECISE = 4,    // A double would change its digits.
    TRAIT_WIDE = 8,       // Beyond bigint.
    TRAIT_RESPELLED = 16, // Of numbers and of dates.
    TRAIT_CLOCK = 32,
    TRAIT_ZONE = 64,
    TRAIT_NO_ZONE = 128,
    TRAIT_DOCUMENT = 256,
    TRAIT_CODE = 512,
    TRAIT_AMBIGUOUS_COMMA = 1024,
};

enum { DOUBLE_EXACT_DIGITS = 15, DOUBLE_PRINTED_DIGITS = 17, UUID_TEXT_SIZE = 36 };

static void witness(Witness *target, Text cell, const CellOrigin *origin) {
    if (target->input) return;
    *target = (Witness){origin->input, origin->offset};
    cell.size = text_valid_utf8_prefix((Text){cell.data, MIN(cell.size, sizeof target->text - 1)});
    copy_bytes(target->text, cell.data, cell.size);
}

static bool is_boolean(Text cell) {
    if (cell.size == 1) return cell.data[0] == 't' || cell.data[0] == 'f';
    return text_equal_ignoring_case(cell, "true") || text_equal_ignoring_case(cell, "false");
}

static bool is_uuid(Text cell) {
    if (cell.size != UUID_TEXT_SIZE) return false;
    for (size_t i = 0; i < cell.size; i++) {
        bool wants_hyphen = i == 8 || i == 13 || i == 18 || i == 23;
        if (wants_hyphen ? cell.data[i] != '-' : hex_digit_value(cell.data[i]) < 0) return false;
    }
    return true;
}

static bool is_beyond_bigint(Text cell, const NumberShape *shape) {
    enum { BIGINT_DIGITS = 19 };
    if (shape->whole_digits != BIGINT_DIGITS || shape->has_point || shape->is_respelled)
        return shape->whole_digits >= BIGINT_DIGITS;
    const char *limit = cell.data[0] == '-' ? "9223372036854775808" : "9223372036854775807";
    return memcmp(cell.data + cell.size - BIGINT_DIGITS, limit, BIGINT_DIGITS) > 0;
}

static bool add_number(Profile *profile, NumberProfile *number, Text cell, char separator) {
    NumberShape shape;
    if (!spelling_scan_number(cell, separator, &shape, NULL)) return false;
    if (shape.is_code) profile->traits |= TRAIT_CODE;
    number->whole_digits = MAX(number->whole_digits, shape.whole_digits);
    number->decimals = MAX(number->decimals, shape.decimals);
    bool is_precise = shape.significant_digits > DOUBLE_PRINTED_DIGITS ||
                      shape.whole_digits > DOUBLE_EXACT_DIGITS ||
                      (shape.significant_digits > DOUBLE_EXACT_DIGITS && shape.decimals <= 2);
    number->traits |= (shape.has_point ? TRAIT_FRACTION : 0) |
                      (shape.has_exponent ? TRAIT_FLOATING
                       : is_precise       ? TRAIT_PRECISE
                                          : 0) |
                      (is_beyond_bigint(cell, &shape) ? TRAIT_WIDE : 0) |
                      (shape.is_respelled ? TRAIT_RESPELLED : 0);
    return true;
}

static uint32_t add_numbers(Profile *profile, Text cell, const CellOrigin *origin) {
    double special;
    if (double_parse_special(cell, &special)) {
        profile->numbers[0].traits |= TRAIT_FLOATING;
        profile->numbers[1].traits |= TRAIT_FLOATING;
        profile->typed_count--; // "Nan" alone may be somebody's name.
        return READING_NUMBER;
    }
    uint32_t fits =
        (add_number(profile, &profile->numbers[0], cell, '.') ? READING_POINT_NUMBER : 0) |
        (add_number(profile, &profile->numbers[1], cell, ',') ? READING_COMMA_NUMBER : 0);
    if (fits != READING_NUMBER) return fits;
    bool has_comma = memchr(cell.data, ',', cell.size) != NULL;
    if (has_comma) profile->traits |= TRAIT_AMBIGUOUS_COMMA;
    if (has_comma || memchr(cell.data, '.', cell.size))
        witness(&profile->first_ambiguous, cell, origin);
    return fits;
}

static uint32_t add_moment(Profile *profile, Text cell, const CellOrigin *origin) {
    Moment moment, other;
    uint32_t fits = READING_DATE;
    if (!spelling_scan_moment(cell, DATE_ORDER_DAY_FIRST, &moment)) {
        if (!spelling_scan_moment(cell, DATE_ORDER_MONTH_FIRST, &moment)) return 0;
        fits = READING_MONTH_FIRST;
    } else if (moment.is_ordered_by_guess) {
        if (!spelling_scan_moment(cell, DATE_ORDER_MONTH_FIRST, &other))
            fits = READING_DAY_FIRST;
        else if (moment.day != moment.month)
            witness(&profile->first_ambiguous, cell, origin);
    }
    if (origin->is_strict && moment.is_respelled) return 0;
    profile->traits |= (moment.is_respelled ? TRAIT_RESPELLED : 0) |
                       (moment.has_clock ? TRAIT_CLOCK : 0) |
                       (moment.zone.size > 0 ? TRAIT_ZONE : TRAIT_NO_ZONE);
    // "12:30" is as likely a score or a duration.
    bool is_time = moment.is_respelled || cell.size >= strlen("00:00:00");
    return moment.has_date ? fits : is_time ? READING_TIME : 0;
}

static NEVER_INLINE uint32_t add_any_cell(Profile *profile, Text cell, const CellOrigin *origin) {
    uint32_t fits = 0;
    if (origin->readings & READING_NUMBER) fits = add_numbers(profile, cell, origin);
    if (!fits && origin->readings & READING_DATE) fits = add_moment(profile, cell, origin);
    if (!fits) fits = is_boolean(cell) ? READING_BOOLEAN : is_uuid(cell) ? READING_UUID : 0;
    return fits;
}

// The index of the first of eight bytes that is no digit, or eight.
static inline size_t count_digits(const char *data) {
    uint64_t word;
    memcpy(&word, data, sizeof word);
    word ^= UINT64_C(0x3030303030303030);
    word = (word | (word + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);
    return word ? (size_t)__builtin_ctzll(word) / 8 : sizeof word;
}

static inline int32_t two_digits(const char *data) { return (data[0] - '0') * 10 + data[1] - '0'; }

// Short plain numbers and ISO dates, which are most of what files hold. Zero for anything else.
static inline uint32_t add_everyday_cell(Profile *profile, Text cell, uint32_t readings) {
    if (cell.size == 0) return 0;
    if (cell.data[0] == '-') cell = text_after(cell, 1);
    size_t whole = count_digits(cell.data);
    if (whole == 0 || (whole > 1 && cell.data[0] == '0')) return 0;
    if (whole == cell.size) return readings & READING_NUMBER;
    if (whole > cell.size) return 0;
    size_t rest = count_digits(cell.data + whole + 1);
    if (cell.data[whole] == '.' && rest == cell.size - whole - 1 && rest > 0 && rest < 8 &&
        (rest != 3 || whole > 3 || profile->excluded & READING_COMMA_NUMBER)) {
        profile->numbers[0].traits |= TRAIT_FRACTION;
        profile->numbers[0].decimals = MAX(profile->numbers[0].decimals, (uint32_t)rest);
        return readings & READING_POINT_NUMBER;
    }
    if (cell.size != 10 || whole != 4 || rest != 2 || cell.data[4] != '-' || cell.data[7] != '-' ||
        count_digits(cell.data + 8) < 2)
        return 0;
    int32_t month = two_digits(cell.data + 5), day = two_digits(cell.data + 8);
    if (month < 1 || month > 12 || day < 1 || day > days_in_month(1, month)) return 0;
    return readings & READING_DATE;
}

void profile_add(Profile *profile, Text cell, const CellOrigin *origin) {
    uint32_t fits = add_everyday_cell(profile, cell, origin->readings);
    if (fits == READING_DATE) {
        profile->traits |= TRAIT_NO_ZONE;
        if (cell.data[0] == '-') fits = 0;
    }
    if (UNLIKELY(!fits)) fits = add_any_cell(profile, cell, origin) & origin->readings;
    profile->excluded |= READING_ANY & ~fits;
    profile->typed_count++;
    if (LIKELY(fits)) return;
    profile->typed_count -= profile->typed_count > 0;
    profile->text_count++;
    witness(&profile->first_text, cell, origin);
}

void profile_add_document(Profile *profile) {
    profile->excluded = READING_ANY;
    profile->traits |= TRAIT_DOCUMENT;
}

uint32_t cell_readings(Text cell) {
    Profile profile = {0};
    return add_any_cell(&profile, cell, &(CellOrigin){.readings = READING_ANY});
}

void profile_merge(Profile *profile, const Profile *later) {
    profile->excluded |= later->excluded;
    profile->traits |= later->traits;
    profile->typed_count += later->typed_count;
    profile->text_count += later->text_count;
    for (size_t i = 0; i < COUNT_OF(profile->numbers); i++) {
        NumberProfile *number = &profile->numbers[i];
        number->whole_digits = MAX(number->whole_digits, later->numbers[i].whole_digits);
        number->decimals = MAX(number->decimals, later->numbers[i].decimals);
        number->traits |= later->numbers[i].traits;
    }
    if (!profile->first_text.input) profile->first_text = later->first_text;
    if (!profile->first_ambiguous.input) profile->first_ambiguous = later->first_ambiguous;
}

static Status fail_ambiguous(Context *context, const Profile *profile, const char *column,
                             const char *state, const char *doubt, const char *hint) {
    const Witness *cell = &profile->first_ambiguous;
    (void)error_set(context->error, state, "in \"%s\", %s", cell->text, doubt);
    (void)error_hint(context->error, "%s", hint);
    return input_locate_error(cell->input, context, cell->offset, column);
}

static Type number_type(const NumberProfile *number) {
    enum { EVERYDAY_DIGITS = 8 }; // The quick test of a cell does not count up to these.
    uint32_t digits = MAX(number->whole_digits, (uint32_t)EVERYDAY_DIGITS) + number->decimals;
    bool is_whole = !(number->traits & (TRAIT_FRACTION | TRAIT_FLOATING));
    if (is_whole && !(number->traits & TRAIT_WIDE)) return type_of(TYPE_BIGINT);
    if (!(number->traits & TRAIT_PRECISE) || number->traits & TRAIT_FLOATING)
        return type_of(TYPE_DOUBLE);
    if (digits > NUMERIC_MAX_DIGITS) return type_of(TYPE_TEXT);
    return type_numeric(NUMERIC_MAX_DIGITS, number->decimals);
}

static Status decide_number(Context *context, const Profile *profile, ProfileUse use, uint32_t fits,
                            Type *type, Spelling *spelling) {
    if (type->kind != TYPE_UNKNOWN && !type_is_number(*type)) return STATUS_OK;
    if (type->kind == TYPE_UNKNOWN && profile->traits & TRAIT_CODE) return STATUS_OK;
    if (fits == READING_NUMBER && profile->first_ambiguous.input &&
        (profile->traits & TRAIT_AMBIGUOUS_COMMA || use.has_decimal_commas_nearby)) {
        return fail_ambiguous(context, profile, use.name, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                              "the separator could mark decimals or thousands",
                              "Pass decimal_separator => '.' or decimal_separator => ','.");
    }
    bool has_comma = fits == READING_COMMA_NUMBER;
    const NumberProfile *number = &profile->numbers[has_comma];
    if (type->kind == TYPE_UNKNOWN) *type = number_type(number);
    if (number->traits & TRAIT_RESPELLED && type_is_number(*type))
        spelling->decimal_separator = has_comma ? ',' : '.';
    return STATUS_OK;
}

static Status decide_moment(Context *context, const Profile *profile, ProfileUse use, uint32_t fits,
                            Type *type, Spelling *spelling) {
    uint32_t traits = profile->traits;
    if (type->kind == TYPE_UNKNOWN && !(traits & TRAIT_ZONE && traits & TRAIT_NO_ZONE)) {
        *type = type_of(fits == READING_TIME   ? TYPE_TIME
                        : traits & TRAIT_ZONE  ? TYPE_TIMESTAMPTZ
                        : traits & TRAIT_CLOCK ? TYPE_TIMESTAMP
                                               : TYPE_DATE);
    }
    if (type->kind < TYPE_DATE || type->kind > TYPE_TIME) return STATUS_OK;
    if (fits == READING_TIME && type->kind != TYPE_TIME) return STATUS_OK;
    if (fits == READING_DATE && profile->first_ambiguous.input) {
        return fail_ambiguous(context, profile, use.name, SQLSTATE_INVALID_DATETIME_FORMAT,
                              "either the day or the month could come first",
                              "Pass date_order => 'dmy' or date_order => 'mdy'.");
    }
    if (traits & TRAIT_RESPELLED) {
        spelling->date_order =
            fits == READING_MONTH_FIRST ? DATE_ORDER_MONTH_FIRST : DATE_ORDER_DAY_FIRST;
    }
    return STATUS_OK;
}

// A column that is mostly numbers or dates is probably meant to be all such.
static Status explain_text(Context *context, const Profile *profile, const char *column) {
    const Witness *cell = &profile->first_text;
    if (profile->typed_count == 0 || profile->typed_count <= profile->text_count ||
        profile->traits & TRAIT_CODE)
        return STATUS_OK;
    if (!cell->input) {
        format_notify(context, "",
                      "column \"%s\" is read as text, because no other type fits all "
                      "its values",
                      column);
        return STATUS_OK;
    }
    uint64_t line;
    TRY(input_find_line(cell->input, context, cell->offset, &line));
    format_notify(context, "If that stands for a missing value, name it with the option \"null\".",
                  "column \"%s\" is read as text, because line %" PRIu64 " of %s has \"%s\"",
                  column, line, cell->input->label, cell->text);
    return STATUS_OK;
}

static uint32_t readings_allowed(const FormatOptions *options) {
    uint32_t readings = READING_ANY;
    const char *separator = options->decimal_separator;
    if (separator) readings &= *separator == ',' ? ~READING_POINT_NUMBER : ~READING_COMMA_NUMBER;
    if (options->date_order == DATE_ORDER_DAY_FIRST) readings &= ~READING_MONTH_FIRST;
    if (options->date_order == DATE_ORDER_MONTH_FIRST) readings &= ~READING_DAY_FIRST;
    return readings;
}

Status profile_decide(Context *context, const Profile *profile, ProfileUse use, Type *type,
                      Spelling *spelling) {
    const FormatOptions *options = use.options;
    uint32_t fits = profile->typed_count > 0 ? readings_allowed(options) & ~profile->excluded : 0;
    *spelling = (Spelling){0};
    if (type->kind == TYPE_UNKNOWN && options->is_all_text == SWITCH_ON) *type = type_of(TYPE_TEXT);
    if (fits & READING_NUMBER)
        TRY(decide_number(context, profile, use, fits, type, spelling));
    else if (fits & (READING_DATE | READING_TIME))
        TRY(decide_moment(context, profile, use, fits, type, spelling));
    else if (type_is_number(*type) && options->decimal_separator)
        spelling->decimal_separator = *options->decimal_separator;
    else if (type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMPTZ)
        spelling->date_order = options->date_order;
    if (type->kind != TYPE_UNKNOWN) return STATUS_OK;
    *type = type_of(fits == READING_BOOLEAN            ? TYPE_BOOLEAN
                    : fits == READING_UUID             ? TYPE_UUID
                    : profile->traits & TRAIT_DOCUMENT ? TYPE_JSONB
                                                       : TYPE_TEXT);
    return type->kind == TYPE_TEXT ? explain_text(context, profile, use.name) : STATUS_OK;
}
