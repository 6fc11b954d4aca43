// function/scalar/datetime_template.h: the templates of to_char, to_date and to_timestamp.
#pragma once

#include "function/scalar/datetime.h"
#include "function/scalar/template.h"

typedef enum {
    FIELD_LITERAL = TEMPLATE_LITERAL,
    // Numbers.
    FIELD_HOUR_12,
    FIELD_HOUR_24,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_FRACTION,
    FIELD_SECOND_OF_DAY,
    FIELD_YEAR,
    FIELD_YEAR_WITH_COMMA,
    FIELD_ISO_YEAR,
    FIELD_CENTURY,
    FIELD_QUARTER,
    FIELD_MONTH,
    FIELD_WEEK_OF_YEAR,
    FIELD_ISO_WEEK,
    FIELD_WEEK_OF_MONTH,
    FIELD_DAY_OF_YEAR,
    FIELD_ISO_DAY_OF_YEAR,
    FIELD_DAY,
    FIELD_JULIAN,
    FIELD_WEEKDAY,
    FIELD_ISO_WEEKDAY,
    // Words. From FIELD_WEEKDAY to FIELD_ZONE_MINUTE, an interval has none.
    FIELD_WEEKDAY_NAME,
    FIELD_MONTH_NAME,
    FIELD_ERA,
    FIELD_ZONE_NAME,
    FIELD_ZONE_OFFSET,
    FIELD_ZONE_HOUR,
    FIELD_ZONE_MINUTE,
    FIELD_MERIDIEM,
    FIELD_ROMAN_MONTH,
    // Modifiers, which are not among a template's fields.
    FIELD_FILL,
    FIELD_TRANSLATED,
    FIELD_EXACT,
    FIELD_ORDINAL,
    FIELD_SPELLED,
} FieldKind;

typedef struct {
    FieldKind kind;
    int width; // Of a number, its digits. Of a name, three if it is abbreviated.
    Text text, ordinal;
    bool is_unpadded, is_quoted;
} TemplateField;

typedef struct {
    LIST(TemplateField) fields;
    bool is_exact; // FX: spaces count.
} DatetimeTemplate;

RowKernel datetime_template_parse; // Makes a date or a timestamptz.
