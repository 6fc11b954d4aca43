// to_char and to_number for numbers, with PostgreSQL's templates in the C locale.
#include <math.h>

#include "data/floating.h"
#include "data/numeric.h"
#include "data/scanner.h"
#include "function/registry.h"
#include "function/scalar/template.h"

typedef enum {
    PART_LITERAL = TEMPLATE_LITERAL,
    PART_NINE,
    PART_ZERO,
    PART_POINT,
    PART_COMMA,
    PART_SIGN,
    PART_MINUS,
    PART_PLUS,
    PART_EITHER_SIGN,
    PART_BRACKETS,
    PART_CURRENCY,
    PART_ROMAN,
    PART_ORDINAL,
    PART_SHIFT,
    PART_EXPONENT,
    PART_FILL,
} NumberPart;

static const TemplateWord words[] = {
    {"9", PART_NINE},         {"0", PART_ZERO},      {".", PART_POINT},
    {"d", PART_POINT},        {",", PART_COMMA},     {"g", PART_COMMA},
    {"sg", PART_EITHER_SIGN}, {"s", PART_SIGN},      {"mi", PART_MINUS},
    {"pl", PART_PLUS},        {"pr", PART_BRACKETS}, {"l", PART_CURRENCY},
    {"rn", PART_ROMAN},       {"th", PART_ORDINAL},  {"v", PART_SHIFT},
    {"eeee", PART_EXPONENT},  {"fm", PART_FILL},     {0},
};

typedef struct {
    TemplateParts parts;
    int whole, decimals, shift;
    int first_zero,
        kept_decimals; // Digits from the first 0, and decimals up to the last, always show.
    uint32_t present;  // A bit for each kind of part.
    bool has_sign_first;
} Layout;

static bool has(const Layout *layout, NumberPart part) { return layout->present >> part & 1; }

static Status bad_template(const Call *call, const char *problem) {
    return call_fail(call, SQLSTATE_SYNTAX_ERROR, "%s", problem);
}

static Status check_part(const Call *call, const Layout *layout, NumberPart part) {
    bool is_digit = part == PART_NINE || part == PART_ZERO;
    bool has_loose_sign =
        has(layout, PART_MINUS) || has(layout, PART_PLUS) || has(layout, PART_EITHER_SIGN);
    bool is_sign = part >= PART_SIGN && part <= PART_BRACKETS;
    if (has(layout, PART_EXPONENT) && part != PART_LITERAL)
        return bad_template(call, "\"EEEE\" must be the last pattern used");
    if (is_digit && has(layout, PART_BRACKETS))
        return bad_template(call, "digits must be ahead of \"PR\"");
    if (part == PART_POINT && has(layout, PART_POINT))
        return bad_template(call, "multiple decimal points");
    if ((part == PART_POINT && has(layout, PART_SHIFT)) ||
        (part == PART_SHIFT && has(layout, PART_POINT)))
        return bad_template(call, "cannot use \"V\" and decimal point together");
    if ((is_sign && has(layout, PART_SIGN)) || ((part == PART_SIGN || part == PART_BRACKETS) &&
                                                (has_loose_sign || has(layout, PART_BRACKETS))))
        return bad_template(call, "cannot use \"S\" or \"PR\" with another sign");
    if (part == PART_EXPONENT && (layout->present & ~(1U << PART_LITERAL | 1U << PART_NINE |
                                                      1U << PART_ZERO | 1U << PART_POINT)))
        return bad_template(call, "\"EEEE\" is incompatible with other formats");
    return STATUS_OK;
}

static Status prepare_layout(const Call *call, const Value *arguments, const void **prepared) {
    Layout *layout;
    TRY(ARENA_NEW(call->scratch, layout, 1));
    TRY(template_split(call->scratch, value_text(&arguments[1]), words, &layout->parts));
    layout->first_zero = INT32_MAX;
    LIST_EACH (part, layout->parts) {
        TRY(check_part(call, layout, part->kind));
        layout->present |= 1U << part->kind;
        if (part->kind == PART_SIGN)
            layout->has_sign_first = layout->whole == 0 && !has(layout, PART_POINT);
        if (part->kind != PART_NINE && part->kind != PART_ZERO) continue;
        if (has(layout, PART_POINT)) {
            layout->decimals++;
            if (part->kind == PART_ZERO) layout->kept_decimals = layout->decimals;
            continue;
        }
        if (part->kind == PART_ZERO) layout->first_zero = MIN(layout->first_zero, layout->whole);
        layout->whole++;
        layout->shift += has(layout, PART_SHIFT);
    }
    *prepared = layout;
    return STATUS_OK;
}

// The magnitude is `digits` times 10^exponent.
typedef struct {
    char digits[NUMERIC_TEXT_SIZE];
    int count, exponent;
    bool is_negative, is_finite;
    int reliable_digits; // Of a floating-point number. Decimals past them are left out.
} Number;

static void set_digits(Number *number, Int128 magnitude, int exponent) {
    number->count = magnitude == 0 ? 0 : (int)numeric_format(magnitude, 0, false, number->digits);
    number->exponent = magnitude == 0 ? 0 : exponent;
}

static int whole_count(const Number *number) { return MAX(number->count + number->exponent, 0); }

// Place zero is the units.
static char digit_at(const Number *number, int place) {
    int index = number->count - 1 - (place - number->exponent);
    return index >= 0 && index < number->count ? number->digits[index] : '0';
}

// Rounds to `decimals`, after shifting the point right. If `is_scientific`, they follow the first
// digit.
static Number read_number(const Call *call, const Value *value, int shift, int decimals,
                          bool is_scientific) {
    Type type = call_type(call, 0);
    Number number = {.is_finite = true, .reliable_digits = INT32_MAX};
    Int128 magnitude = 0;
    int scale = type.scale - shift;
    if (type_is_floating(type)) {
        double floating = type.kind == TYPE_REAL ? value->float32 : value->float64;
        number = (Number){.is_negative = floating < 0,
                          .is_finite = isfinite(floating),
                          .reliable_digits = type.kind == TYPE_REAL ? 6 : 15};
        DecimalDigits decimal = number.is_finite && floating != 0
                                    ? double_round_to_digits(fabs(floating), 17)
                                    : (DecimalDigits){0};
        magnitude = decimal.digits;
        scale -= decimal.exponent;
    } else {
        number.is_negative = numeric_load(type, value) < 0;
        magnitude = (Int128)numeric_magnitude(numeric_load(type, value));
    }
    int whole = (int)numeric_count_digits(magnitude) - scale;
    decimals = is_scientific ? decimals + 1 - whole
                             : MIN(decimals, MAX(number.reliable_digits - MAX(whole, 1), 0));
    if (decimals < scale) numeric_rescale(magnitude, scale, decimals, &magnitude);
    set_digits(&number, magnitude, -MIN(decimals, scale));
    number.is_negative &= magnitude != 0 || type_is_floating(type);
    return number;
}

static void print_scientific(Buffer *buffer, const Layout *layout, const Number *number) {
    int place = number->count == 0 ? 0 : number->count - 1 + number->exponent;
    buffer_append_byte(buffer, number->is_negative && number->is_finite ? '-' : ' ');
    for (int i = 0; i < (number->is_finite ? 1 : layout->whole); i++)
        buffer_append_byte(buffer, number->is_finite ? digit_at(number, place) : '#');
    if (layout->decimals > 0 || !number->is_finite) buffer_append_byte(buffer, '.');
    for (int i = 1; i <= layout->decimals; i++)
        buffer_append_byte(buffer, number->is_finite ? digit_at(number, place - i) : '#');
    if (number->is_finite)
        buffer_format(buffer, "e%+03d", place);
    else
        buffer_print(buffer, "####");
}

typedef struct {
    Buffer *buffer;
    const Layout *layout;
    Number number;
    bool is_filled, overflows;
    int first_shown, shown_decimals;
    int place; // How many digit parts have been passed.
    bool has_begun, is_past_point;
} Printer;

static void print_byte(const Printer *printer, char byte) {
    if (byte != ' ' || printer->is_filled) buffer_append_byte(printer->buffer, byte);
}

// A sign that the template does not place stands right before the first digit shown.
static void begin_digits(Printer *printer) {
    const Layout *layout = printer->layout;
    bool is_negative = printer->number.is_negative;
    if (printer->has_begun) return;
    printer->has_begun = true;
    if (has(layout, PART_SIGN)) {
        if (layout->has_sign_first) print_byte(printer, is_negative ? '-' : '+');
    } else if (!has(layout, PART_MINUS) && !has(layout, PART_EITHER_SIGN)) {
        print_byte(printer, !is_negative ? ' ' : has(layout, PART_BRACKETS) ? '<' : '-');
    }
}

static void end_digits(const Printer *printer) {
    const Layout *layout = printer->layout;
    if (printer->place < layout->whole + layout->decimals ||
        (has(layout, PART_POINT) && !printer->is_past_point))
        return;
    if (has(layout, PART_SIGN) && !layout->has_sign_first)
        print_byte(printer, printer->number.is_negative ? '-' : '+');
    if (has(layout, PART_BRACKETS)) print_byte(printer, printer->number.is_negative ? '>' : ' ');
}

static void print_digit(Printer *printer) {
    int index = printer->place++, whole = printer->layout->whole;
    if (index < printer->first_shown) {
        print_byte(printer, ' ');
    } else if (index < whole + printer->shown_decimals) {
        begin_digits(printer);
        print_byte(printer,
                   printer->overflows ? '#' : digit_at(&printer->number, whole - 1 - index));
    }
    end_digits(printer);
}

static int64_t small_whole(const Number *number, int digit_count) {
    int64_t whole = 0;
    for (int place = digit_count; place-- > 0;) whole = whole * 10 + digit_at(number, place) - '0';
    return whole;
}

static void print_roman(const Printer *printer, Text spelling) {
    const Number *number = &printer->number;
    int64_t whole = small_whole(number, 4);
    bool fits = number->is_finite && !number->is_negative && whole_count(number) <= 4 &&
                whole >= 1 && whole < 4000;
    template_print_roman(printer->buffer, fits ? (int)whole : 0, spelling,
                         printer->is_filled ? 15 : 0);
}

static void print_part(Printer *printer, const TemplatePart *part) {
    const Layout *layout = printer->layout;
    bool is_negative = printer->number.is_negative;
    switch (part->kind) {
    case PART_LITERAL: buffer_append(printer->buffer, part->text.data, part->text.size); break;
    case PART_NINE:
    case PART_ZERO: print_digit(printer); break;
    case PART_POINT:
        begin_digits(printer);
        if (printer->overflows ||
            (printer->is_filled ? printer->shown_decimals : layout->decimals) > 0)
            print_byte(printer, '.');
        printer->is_past_point = true;
        end_digits(printer);
        break;
    case PART_COMMA: print_byte(printer, printer->has_begun ? ',' : ' '); break;
    case PART_MINUS: print_byte(printer, is_negative ? '-' : ' '); break;
    case PART_PLUS: print_byte(printer, is_negative ? ' ' : '+'); break;
    case PART_EITHER_SIGN: print_byte(printer, is_negative ? '-' : '+'); break;
    case PART_CURRENCY: buffer_append_byte(printer->buffer, ' '); break;
    case PART_ROMAN: print_roman(printer, part->text); break;
    case PART_ORDINAL:
        if (!is_negative && !printer->overflows && !has(layout, PART_POINT) &&
            !has(layout, PART_ROMAN))
            template_print_ordinal(printer->buffer, small_whole(&printer->number, 2), part->text);
        break;
    default: break;
    }
}

static Status format_number(const Call *call, const Value *arguments, Value *result) {
    const Layout *layout = call->prepared;
    Printer printer = {
        call->buffer, layout,
        read_number(call, arguments, layout->shift, layout->decimals, has(layout, PART_EXPONENT)),
        .is_filled = !has(layout, PART_FILL)};
    const Number *number = &printer.number;
    if (has(layout, PART_EXPONENT)) {
        print_scientific(call->buffer, layout, number);
        return return_buffer(call, result);
    }
    printer.overflows = !number->is_finite || whole_count(number) > layout->whole;
    int shown =
        MIN(layout->decimals, MAX(number->reliable_digits - MAX(whole_count(number), 1), 0));
    while (!printer.is_filled && !printer.overflows && shown > layout->kept_decimals &&
           digit_at(number, -shown) == '0')
        shown--;
    printer.shown_decimals = shown;
    // A lone zero shows only when no decimal does.
    int whole = printer.overflows ? layout->whole : MAX(whole_count(number), shown == 0);
    printer.first_shown = MIN(layout->whole - whole, layout->first_zero);
    LIST_EACH (part, layout->parts) print_part(&printer, part);
    return return_buffer(call, result);
}

typedef struct {
    Scanner scanner;
    Buffer *digits;
    bool is_negative, has_point;
    int decimals;
} Parser;

static void accept_sign(Parser *parser) {
    if (scanner_accept(&parser->scanner, '-') || scanner_accept(&parser->scanner, '<'))
        parser->is_negative = true;
    else
        scanner_accept(&parser->scanner, '+');
}

// A digit's place passes over one character, whatever it is.
static void parse_digit(Parser *parser, const Layout *layout) {
    Scanner *scanner = &parser->scanner;
    scanner_accept(scanner, ' ');
    if (parser->digits->size == 0) accept_sign(parser);
    char c = scanner_peek(scanner);
    if (c == '.' && has(layout, PART_POINT) && !parser->has_point) {
        parser->has_point = true;
        buffer_append_byte(parser->digits, c);
    } else if (ascii_is_digit(c) && (!parser->has_point || parser->decimals++ < layout->decimals)) {
        buffer_append_byte(parser->digits, c);
    } else if (c == '-' && parser->digits->size > 0 &&
               (has(layout, PART_SIGN) || has(layout, PART_MINUS))) {
        parser->is_negative = true;
    }
    if (c != '\0') scanner->next++;
}

static bool is_of_number(char c) { return c == '\0' || ascii_is_digit(c) || strchr(".,+-", c); }

static Status parse_number(const Call *call, const Value *arguments, Value *result) {
    const Layout *layout = call->prepared;
    if (has(layout, PART_EXPONENT) || has(layout, PART_ROMAN))
        return call_fail(call, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "\"EEEE\" and \"RN\" are not supported for input");
    if (layout->parts.count == 0) return return_null(result);
    Parser parser = {scanner_of(value_text(arguments)), call->buffer};
    Scanner *scanner = &parser.scanner;
    LIST_EACH (part, layout->parts) {
        if (part->kind >= PART_NINE && part->kind <= PART_POINT) parse_digit(&parser, layout);
        if (part->kind == PART_COMMA) scanner_accept(scanner, ',');
        if (part->kind >= PART_SIGN && part->kind <= PART_EITHER_SIGN) accept_sign(&parser);
        if (part->kind == PART_LITERAL) template_skip_characters(scanner, 1);
        int others = part->kind == PART_ORDINAL ? 2 : part->kind == PART_CURRENCY;
        while (others-- > 0 && !is_of_number(scanner_peek(scanner)))
            template_skip_characters(scanner, 1);
    }
    buffer_format(call->buffer, "e-%d", layout->shift);
    TRY(buffer_status(call->buffer));
    if (call->buffer->data[0] == 'e')
        return call_fail(call, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                         "invalid input syntax for type numeric: \"%.*s\"",
                         TEXT_ARGUMENTS(value_text(arguments)));
    TRY(numeric_parse(call_error(call), call->result_type, buffer_text(call->buffer), false,
                      &result->int128));
    if (parser.is_negative) result->int128 = -result->int128;
    return STATUS_OK;
}

static Status type_parsed(Arena *arena, uint32_t count, const Value *const *constants,
                          Resolution *resolution) {
    const void *prepared;
    if (!constants[1]) return STATUS_OK;
    TRY(prepare_layout(&(Call){arena}, (Value[]){{.int128 = 0}, *constants[1]}, &prepared));
    const Layout *layout = prepared;
    resolution->result_type.scale =
        (uint8_t)MIN(MAX(layout->decimals + layout->shift, NUMERIC_BARE_SCALE), NUMERIC_MAX_DIGITS);
    return STATUS_OK;
}

#define BY_LAYOUT(kernel) STRICT(kernel), .prepare = prepare_layout, .prepared_mask = 2

static const Function functions[] = {
    {"to_char", TEXT, {INTEGER, TEXT}, BY_LAYOUT(format_number)},
    {"to_char", TEXT, {BIGINT, TEXT}, BY_LAYOUT(format_number)},
    {"to_char", TEXT, {NUMERIC, TEXT}, BY_LAYOUT(format_number)},
    {"to_char", TEXT, {REAL, TEXT}, BY_LAYOUT(format_number)},
    {"to_char", TEXT, {DOUBLE, TEXT}, BY_LAYOUT(format_number)},
    {"to_number", NUMERIC, {TEXT, TEXT}, BY_LAYOUT(parse_number), .refine = type_parsed},
};
FUNCTION_TABLE(number_format_functions, functions);
