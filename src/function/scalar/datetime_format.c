// to_char of timestamps and intervals.
#include <stdlib.h>

#include "data/datetime_text.h"
#include "data/numeric.h"
#include "function/registry.h"
#include "function/scalar/datetime_template.h"

// A word's kind holds its field's width too.
#define WORD(word, kind, width, ...) \
    { word, (kind) | (width) << 8, __VA_ARGS__ }

static const TemplateWord words[] = {
    WORD("hh24", FIELD_HOUR_24, 2),
    WORD("hh12", FIELD_HOUR_12, 2),
    WORD("hh", FIELD_HOUR_12, 2),
    WORD("mi", FIELD_MINUTE, 2),
    WORD("sssss", FIELD_SECOND_OF_DAY, 0),
    WORD("ssss", FIELD_SECOND_OF_DAY, 0),
    WORD("ss", FIELD_SECOND, 2),
    WORD("ms", FIELD_FRACTION, 3),
    WORD("us", FIELD_FRACTION, 6),
    WORD("ff1", FIELD_FRACTION, 1),
    WORD("ff2", FIELD_FRACTION, 2),
    WORD("ff3", FIELD_FRACTION, 3),
    WORD("ff4", FIELD_FRACTION, 4),
    WORD("ff5", FIELD_FRACTION, 5),
    WORD("ff6", FIELD_FRACTION, 6),
    WORD("a.m.", FIELD_MERIDIEM, 0),
    WORD("p.m.", FIELD_MERIDIEM, 0),
    WORD("am", FIELD_MERIDIEM, 0),
    WORD("pm", FIELD_MERIDIEM, 0),
    WORD("a.d.", FIELD_ERA, 0),
    WORD("b.c.", FIELD_ERA, 0),
    WORD("ad", FIELD_ERA, 0),
    WORD("bc", FIELD_ERA, 0),
    WORD("y,yyy", FIELD_YEAR_WITH_COMMA, 0),
    WORD("yyyy", FIELD_YEAR, 4),
    WORD("yyy", FIELD_YEAR, 3),
    WORD("yy", FIELD_YEAR, 2),
    WORD("y", FIELD_YEAR, 1),
    WORD("iyyy", FIELD_ISO_YEAR, 4),
    WORD("iyy", FIELD_ISO_YEAR, 3),
    WORD("iy", FIELD_ISO_YEAR, 2),
    WORD("iddd", FIELD_ISO_DAY_OF_YEAR, 3),
    WORD("id", FIELD_ISO_WEEKDAY, 1),
    WORD("iw", FIELD_ISO_WEEK, 2),
    WORD("i", FIELD_ISO_YEAR, 1),
    WORD("month", FIELD_MONTH_NAME, 9, true),
    WORD("mon", FIELD_MONTH_NAME, 3, true),
    WORD("mm", FIELD_MONTH, 2),
    WORD("day", FIELD_WEEKDAY_NAME, 9, true),
    WORD("dy", FIELD_WEEKDAY_NAME, 3, true),
    WORD("ddd", FIELD_DAY_OF_YEAR, 3),
    WORD("dd", FIELD_DAY, 2),
    WORD("d", FIELD_WEEKDAY, 1),
    WORD("ww", FIELD_WEEK_OF_YEAR, 2),
    WORD("w", FIELD_WEEK_OF_MONTH, 1),
    WORD("cc", FIELD_CENTURY, 2),
    WORD("j", FIELD_JULIAN, 0),
    WORD("q", FIELD_QUARTER, 1),
    WORD("rm", FIELD_ROMAN_MONTH, 4),
    WORD("tzh", FIELD_ZONE_HOUR, 2),
    WORD("tzm", FIELD_ZONE_MINUTE, 2),
    WORD("tz", FIELD_ZONE_NAME, 0),
    WORD("of", FIELD_ZONE_OFFSET, 0),
    WORD("fm", FIELD_FILL, 0),
    WORD("tm", FIELD_TRANSLATED, 0),
    WORD("fx", FIELD_EXACT, 0),
    WORD("th", FIELD_ORDINAL, 0),
    WORD("sp", FIELD_SPELLED, 0),
    {0},
};

// A suffix that follows no field is plain text.
static Status add_suffix(Arena *arena, DatetimeTemplate *template, FieldKind kind, Text text) {
    TemplateField *last =
        template->fields.count > 0 ? &template->fields.items[template->fields.count - 1] : NULL;
    if (!last || last->kind == FIELD_LITERAL)
        return LIST_APPEND(arena, &template->fields, (TemplateField){.text = text});
    if (kind == FIELD_ORDINAL) last->ordinal = text;
    return STATUS_OK;
}

// Prepares a DatetimeTemplate from the second argument.
static Status datetime_template_prepare(const Call *call, const Value *arguments,
                                        const void **prepared) {
    DatetimeTemplate *template;
    TemplateParts parts = {0};
    TRY(ARENA_NEW(call->scratch, template, 1));
    TRY(template_split(call->scratch, value_text(&arguments[1]), words, &parts));
    FieldKind earlier = FIELD_LITERAL;
    LIST_EACH (part, parts) {
        FieldKind kind = part->kind & 0xFF;
        bool is_name = kind == FIELD_MONTH_NAME || kind == FIELD_WEEKDAY_NAME;
        TemplateField field = {
            kind, (int)(part->kind >> 8), part->text, .is_quoted = part->is_quoted,
            .is_unpadded = earlier == FIELD_FILL || (earlier == FIELD_TRANSLATED && is_name)};
        template->is_exact |= kind == FIELD_EXACT;
        if (kind < FIELD_FILL) TRY(LIST_APPEND(call->scratch, &template->fields, field));
        if (kind >= FIELD_ORDINAL) TRY(add_suffix(call->scratch, template, kind, part->text));
        earlier = kind;
    }
    *prepared = template;
    return STATUS_OK;
}

typedef struct {
    CivilDate civil;
    int32_t date, day_of_year;
    int64_t time;
    const ZoneOffset *zone; // NULL if it has none.
    bool is_interval;
} Moment;

static int64_t year_as_written(const Moment *moment, int64_t year) {
    return year <= 0 && !moment->is_interval ? 1 - year : year;
}

static int64_t field_number(const Moment *moment, const TemplateField *field) {
    CivilDate civil = moment->civil;
    int64_t hour = moment->time / MICROSECONDS_PER_HOUR,
            unit = (int64_t)powers_of_ten[field->width];
    switch (field->kind) {
    case FIELD_HOUR_12: return hour % 12 == 0 ? 12 : hour % 12;
    case FIELD_HOUR_24: return hour;
    case FIELD_MINUTE: return moment->time / MICROSECONDS_PER_MINUTE % 60;
    case FIELD_SECOND: return moment->time / MICROSECONDS_PER_SECOND % 60;
    case FIELD_FRACTION:
        return moment->time % MICROSECONDS_PER_SECOND * unit / MICROSECONDS_PER_SECOND;
    case FIELD_SECOND_OF_DAY: return moment->time / MICROSECONDS_PER_SECOND;
    case FIELD_YEAR:
    case FIELD_YEAR_WITH_COMMA:
    case FIELD_ISO_YEAR: {
        int64_t year = year_as_written(
            moment, field->kind == FIELD_ISO_YEAR ? date_iso_year(moment->date) : civil.year);
        return field->width % 4 == 0 ? year : year % unit;
    }
    case FIELD_CENTURY:
        return moment->is_interval ? civil.year / 100
               : civil.year > 0    ? (civil.year + 99) / 100
                                   : civil.year / 100 - 1;
    case FIELD_QUARTER: return (civil.month - 1) / 3 + 1;
    case FIELD_MONTH: return civil.month;
    case FIELD_WEEK_OF_YEAR: return (moment->day_of_year - 1) / 7 + 1;
    case FIELD_ISO_WEEK: return date_iso_week(moment->date);
    case FIELD_WEEK_OF_MONTH: return (civil.day - 1) / 7 + 1;
    case FIELD_DAY_OF_YEAR: return moment->day_of_year;
    case FIELD_ISO_DAY_OF_YEAR:
        return moment->date - date_of_iso_year_start(date_iso_year(moment->date)) + 1;
    case FIELD_DAY: return civil.day;
    case FIELD_JULIAN: return (int64_t)moment->date + JULIAN_DAY_OF_1970;
    case FIELD_WEEKDAY: return date_weekday(moment->date) + 1;
    default: return date_iso_weekday(moment->date);
    }
}

static void print_number(Buffer *buffer, const Moment *moment, const TemplateField *field) {
    long long number = field_number(moment, field);
    int width = field->is_unpadded && field->kind != FIELD_FRACTION ? 0 : field->width;
    if (field->kind == FIELD_QUARTER && moment->civil.month == 0) return;
    if (field->kind == FIELD_YEAR_WITH_COMMA)
        buffer_format(buffer, "%lld,%03lld", number / 1000, number % 1000);
    else
        buffer_format(buffer, "%0*lld",
                      width +
                          (number < 0 && field->kind != FIELD_DAY && field->kind != FIELD_FRACTION),
                      number);
    if (field->ordinal.size > 0) template_print_ordinal(buffer, number, field->ordinal);
}

static void print_word(Buffer *buffer, const Moment *moment, const TemplateField *field) {
    static const char *const meridiems[2][2] = {{"am", "pm"}, {"a.m.", "p.m."}},
                             *const eras[2][2] = {{"ad", "bc"}, {"a.d.", "b.c."}};
    int width = field->is_unpadded ? 0 : -field->width,
        offset = moment->zone ? moment->zone->offset : 0;
    bool has_dots = field->text.size == 4;
    const char *word;
    switch (field->kind) {
    case FIELD_WEEKDAY_NAME: word = weekday_names[date_weekday(moment->date)]; break;
    case FIELD_MONTH_NAME: word = month_names[moment->civil.month - 1]; break;
    case FIELD_ERA: word = eras[has_dots][moment->civil.year <= 0]; break;
    case FIELD_MERIDIEM:
        word = meridiems[has_dots][moment->time % MICROSECONDS_PER_DAY >= MICROSECONDS_PER_DAY / 2];
        break;
    case FIELD_ZONE_NAME: word = moment->zone ? moment->zone->abbreviation : ""; break;
    case FIELD_ZONE_OFFSET: zone_offset_print(buffer, offset - offset % 60, false); return;
    case FIELD_ZONE_HOUR:
        buffer_format(buffer, "%c%02d", offset < 0 ? '-' : '+', abs(offset) / 3600);
        return;
    case FIELD_ZONE_MINUTE: buffer_format(buffer, "%02d", abs(offset) / 60 % 60); return;
    default:
        if (moment->civil.month != 0 || moment->civil.year != 0) {
            int month = moment->civil.month;
            template_print_roman(buffer,
                                 month > 0                ? month
                                 : month < 0              ? month + 13
                                 : moment->civil.year > 0 ? 12
                                                          : 1,
                                 field->text, width);
        }
        return;
    }
    template_print_word(buffer, word, field->width == 3 ? 3 : SIZE_MAX, field->text, width);
}

static bool needs_calendar(FieldKind kind) {
    return (kind >= FIELD_JULIAN && kind <= FIELD_ZONE_MINUTE) || kind == FIELD_ISO_YEAR ||
           kind == FIELD_ISO_WEEK || kind == FIELD_ISO_DAY_OF_YEAR;
}

static Status format_moment(const Call *call, const Value *arguments, const Moment *moment,
                            Value *result) {
    if (arguments[1].string.size == 0) return return_null(result);
    LIST_EACH (field, ((const DatetimeTemplate *)call->prepared)->fields) {
        if (moment->is_interval && needs_calendar(field->kind)) {
            error_describe(call_error(call), 0, SQLSTATE_INVALID_DATETIME_FORMAT,
                           "invalid format specification for an interval value");
            return error_hint(call_error(call),
                              "Intervals are not tied to specific calendar dates.");
        }
        if (field->kind == FIELD_LITERAL)
            buffer_append(call->buffer, field->text.data, field->text.size);
        else
            (field->kind <= FIELD_ISO_WEEKDAY ? print_number : print_word)(call->buffer, moment,
                                                                           field);
    }
    return return_buffer(call, result);
}

static Status format_timestamp(const Call *call, const Value *arguments, Value *result) {
    const TimeZone *zone = call_zone(call, call_type(call, 0));
    int64_t local;
    if (!timestamp_is_finite(arguments->int64)) return return_null(result);
    TRY(time_zone_to_local(call_error(call), zone, arguments->int64, &local));
    Moment moment = {date_to_civil(timestamp_date(local)), timestamp_date(local),
                     .time = timestamp_time(local)};
    moment.day_of_year = (int32_t)(moment.date - date_from_civil(moment.civil.year, 1, 1)) + 1;
    if (call_type(call, 0).kind == TYPE_TIMESTAMPTZ)
        moment.zone = time_zone_at(zone, arguments->int64);
    return format_moment(call, arguments, &moment, result);
}

static Status format_interval(const Call *call, const Value *arguments, Value *result) {
    Interval interval = arguments->interval;
    Moment moment = {{interval.months / 12, interval.months % 12, interval.days},
                     .time = interval.microseconds,
                     .day_of_year = (int32_t)((int64_t)interval.months * 30 + interval.days),
                     .is_interval = true};
    return format_moment(call, arguments, &moment, result);
}

#define BY_TEMPLATE(kernel) STRICT(kernel), .prepare = datetime_template_prepare, .prepared_mask = 2

static const Function functions[] = {
    {"to_char", TEXT, {TIMESTAMP, TEXT}, BY_TEMPLATE(format_timestamp)},
    {"to_char", TEXT, {TIMESTAMPTZ, TEXT}, BY_TEMPLATE(format_timestamp), STABLE},
    {"to_char", TEXT, {INTERVAL, TEXT}, BY_TEMPLATE(format_interval)},
    {"to_date", DATE, {TEXT, TEXT}, BY_TEMPLATE(datetime_template_parse)},
    {"to_timestamp", TIMESTAMPTZ, {TEXT, TEXT}, BY_TEMPLATE(datetime_template_parse), STABLE},
};
FUNCTION_TABLE(datetime_format_functions, functions);
