#include "bind/value/row.h"

#include "bind/value/value.h"

static const Function row_function = {.name = "row", .is_infallible = true};

bool is_row_value(const Expression *value) { return value->function == &row_function; }

static const RowShape *shape_of(const Binder *binder, const Expression *row) {
    return &binder->row_shapes.items[row->parameter];
}

static Status describe_row(Binder *binder, OutputList fields, RowShape *shape,
                           ExpressionList *children) {
    for (uint32_t i = 0; i < fields.count; i++) {
        const char *name = fields.items[i].name;
        if (!name) TRY(ALLOCATED(name = arena_format(binder->arena, "f%u", i + 1)));
        TRY(LIST_APPEND(binder->arena, &shape->names, name));
        TRY(append_value(binder->arena, children, fields.items[i].value));
    }
    return LIST_APPEND(binder->arena, &binder->row_shapes, *shape);
}

const Expression *row_value_new(Binder *binder, const Expression *presence, OutputList fields,
                                bool is_constructor) {
    RowShape shape = {.is_constructor = is_constructor};
    Expression row = {.kind = EXPRESSION_CALL,
                      .type = type_of(TYPE_TEXT),
                      .function = &row_function,
                      .parameter = binder->row_shapes.count};
    if (append_value(binder->arena, &row.children, presence) != STATUS_OK) return NULL;
    if (describe_row(binder, fields, &shape, &row.children) != STATUS_OK) return NULL;
    return expression_new(binder->arena, row);
}

const Expression *row_value_stored(Binder *binder, const Expression *row) {
    Expression stored = *row;
    stored.parameter = binder->row_shapes.count;
    RowShape shape = {shape_of(binder, row)->names};
    if (LIST_APPEND(binder->arena, &binder->row_shapes, shape) != STATUS_OK) return NULL;
    return expression_new(binder->arena, stored);
}

static Status list_parts(Binder *binder, const char *construct, ExpressionList rows,
                         uint32_t part_count, uint32_t part, ExpressionList *parts) {
    LIST_EACH (row, rows) {
        bool is_null = (*row)->kind == EXPRESSION_CONSTANT && (*row)->constant.is_null;
        if (!is_null && (!is_row_value(*row) || (*row)->children.count != part_count)) {
            return bind_error(binder, 0, SQLSTATE_DATATYPE_MISMATCH,
                              "%s cannot match a row with a value of another shape", construct);
        }
        TRY(append_value(binder->arena, parts,
                         is_null ? expression_null(binder->arena, type_of(TYPE_UNKNOWN))
                                 : (*row)->children.items[part]));
    }
    return STATUS_OK;
}

const Expression *combine_values(Binder *binder, const char *construct, ExpressionList values,
                                 ValueCombiner *combine, void *state) {
    uint32_t first = 0;
    while (first < values.count && !is_row_value(values.items[first])) first++;
    if (first == values.count) return combine(binder, values, state);
    const Expression *row = row_value_stored(binder, values.items[first]);
    for (uint32_t part = 0; row && part < row->children.count; part++) {
        ExpressionList parts = {0};
        if (list_parts(binder, construct, values, row->children.count, part, &parts) != STATUS_OK)
            return NULL;
        row->children.items[part] = combine_values(binder, construct, parts, combine, state);
        if (!row->children.items[part]) return NULL;
    }
    return row;
}

const Expression *bind_row_constructor(Binder *binder, const Syntax *syntax) {
    OutputList fields = {0};
    LIST_EACH (argument, syntax->arguments) {
        if (bind_expanding(binder, *argument, &fields) != STATUS_OK) return NULL;
    }
    LIST_EACH (field, fields) field->name = NULL;
    return row_value_new(binder, expression_boolean(binder->arena, true), fields, true);
}

Status bind_row_fields(Binder *binder, const Syntax *syntax, OutputList *outputs) {
    const Expression *row = bind_value(binder, syntax->arguments.items[0]);
    TRY(ALLOCATED(row));
    if (!is_row_value(row)) {
        return bind_error(binder, syntax->position, SQLSTATE_WRONG_OBJECT_TYPE,
                          "column notation .%s applied to type %s, which is not a composite type",
                          syntax->name ? syntax->name : "*", type_name(row->type).text);
    }
    ExpressionList fields = row_value_fields(row);
    for (uint32_t i = 0; i < fields.count; i++) {
        Output output = {shape_of(binder, row)->names.items[i], fields.items[i]};
        TRY(LIST_APPEND(binder->arena, outputs, output));
    }
    return STATUS_OK;
}

const Expression *bind_row_field(Binder *binder, const Syntax *syntax) {
    if (!syntax->name) return bind_value(binder, syntax->arguments.items[0]);
    OutputList fields = {0};
    if (bind_row_fields(binder, syntax, &fields) != STATUS_OK) return NULL;
    LIST_EACH (field, fields) {
        if (name_equal(field->name, syntax->name)) return field->value;
    }
    return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_COLUMN,
                       "could not identify column \"%s\" in record data type", syntax->name);
}

static const Expression *if_present(Binder *binder, const Expression *row,
                                    const Expression *value) {
    const Expression *presence = row_value_presence(row);
    if (!value || presence->kind == EXPRESSION_CONSTANT) return value;
    Arena *arena = binder->arena;
    return expression_case(arena,
                           EXPRESSIONS(presence, value, expression_null(arena, value->type)));
}

// In double quotes if it is empty, or holds anything that would end a field.
static const Expression *field_text(Binder *binder, const Expression *field) {
    Arena *arena = binder->arena;
    field =
        is_row_value(field) ? row_value_text(binder, field) : coerce_unknown_to_text(binder, field);
    field = check_repeatable(binder, field);
    if (!field || type_is_number(field->type) || field->type.kind == TYPE_BOOLEAN) return field;
    const Expression *text = expression_call(arena, "concat", EXPRESSIONS(field));
    const Expression *quote = expression_text(arena, "\"");
    const Expression *needs_quotes =
        expression_call(arena, "~", EXPRESSIONS(text, expression_text(arena, "^$|[\",\\\\()\\s]")));
    const Expression *escaped =
        expression_call(arena, "regexp_replace",
                        EXPRESSIONS(text, expression_text(arena, "([\"\\\\])"),
                                    expression_text(arena, "\\1\\1"), expression_text(arena, "g")));
    const Expression *quoted = expression_call(arena, "concat", EXPRESSIONS(quote, escaped, quote));
    return expression_case(arena,
                           EXPRESSIONS(expression_is_null(arena, field), expression_text(arena, ""),
                                       needs_quotes, quoted, text));
}

const Expression *row_value_text(Binder *binder, const Expression *row) {
    Arena *arena = binder->arena;
    ExpressionList fields = row_value_fields(row), parts = {0};
    Status status = append_value(arena, &parts, expression_text(arena, "("));
    for (uint32_t i = 0; i < fields.count && status == STATUS_OK; i++) {
        if (i > 0) status = append_value(arena, &parts, expression_text(arena, ","));
        if (status == STATUS_OK)
            status = append_value(arena, &parts, field_text(binder, fields.items[i]));
    }
    if (status != STATUS_OK) return NULL;
    if (append_value(arena, &parts, expression_text(arena, ")")) != STATUS_OK) return NULL;
    return if_present(binder, row, expression_call(arena, "concat", parts));
}

static const Expression *field_json(Binder *binder, const Expression *field) {
    Arena *arena = binder->arena;
    if (!field) return NULL;
    const Expression *json =
        is_row_value(field)
            ? row_value_json(binder, field)
            : expression_call(arena, "to_json", EXPRESSIONS(coerce_unknown_to_text(binder, field)));
    const Expression *text = coerce(binder, json, type_of(TYPE_TEXT), CAST_EXPLICIT);
    return expression_coalesce(arena, EXPRESSIONS(text, expression_text(arena, "null")));
}

static Status list_json_parts(Binder *binder, const Expression *row, ExpressionList *parts) {
    Arena *arena = binder->arena;
    ExpressionList fields = row_value_fields(row);
    TRY(append_value(arena, parts, expression_text(arena, "{")));
    for (uint32_t i = 0; i < fields.count; i++) {
        const Expression *name = expression_text(arena, shape_of(binder, row)->names.items[i]);
        if (i > 0) TRY(append_value(arena, parts, expression_text(arena, ",")));
        TRY(append_value(arena, parts, field_json(binder, name)));
        TRY(append_value(arena, parts, expression_text(arena, ":")));
        TRY(append_value(arena, parts, field_json(binder, fields.items[i])));
    }
    return append_value(arena, parts, expression_text(arena, "}"));
}

const Expression *row_value_json(Binder *binder, const Expression *row) {
    ExpressionList parts = {0};
    if (list_json_parts(binder, row, &parts) != STATUS_OK) return NULL;
    const Expression *text = expression_call(binder->arena, "concat", parts);
    return if_present(binder, row, coerce(binder, text, type_of(TYPE_JSON), CAST_EXPLICIT));
}

// Whether the value itself is NULL. A row of NULLs is not.
static const Expression *is_absent(Binder *binder, const Expression *value) {
    return expression_is_null(binder->arena, is_row_value(value)
                                                 ? row_value_presence(value)
                                                 : coerce_unknown_to_text(binder, value));
}

const Expression *row_value_test_null(Binder *binder, const Expression *row, bool is_negated) {
    ExpressionList fields = row_value_fields(row), tests = {0};
    LIST_EACH (field, fields) {
        const Expression *test = is_absent(binder, *field);
        if (is_negated) test = expression_not(binder->arena, test);
        if (append_value(binder->arena, &tests, test) != STATUS_OK) return NULL;
    }
    return expression_and(binder->arena, tests);
}

// Between stored rows, unlike between constructors, NULL equals NULL and is greatest.
static const Expression *compare_fields(Binder *binder, Comparison comparison, bool orders_nulls,
                                        const Expression *left, const Expression *right) {
    Arena *arena = binder->arena;
    if (orders_nulls && comparison == COMPARE_EQUAL) comparison = COMPARE_NOT_DISTINCT;
    const Expression *test = is_row_value(left) || is_row_value(right)
                                 ? row_value_compare(binder, comparison, left, right)
                                 : expression_compare(arena, comparison, left, right);
    if (!orders_nulls || comparison == COMPARE_NOT_DISTINCT || !test) return test;
    const Expression *by_nulls =
        expression_compare(arena, comparison, is_absent(binder, left), is_absent(binder, right));
    return expression_coalesce(arena, EXPRESSIONS(test, by_nulls));
}

static const Expression *compare_all_fields(Binder *binder, Comparison comparison,
                                            bool orders_nulls, ExpressionList left,
                                            ExpressionList right) {
    ExpressionList tests = {0};
    for (uint32_t i = 0; i < left.count; i++) {
        const Expression *test =
            compare_fields(binder, comparison, orders_nulls, left.items[i], right.items[i]);
        if (append_value(binder->arena, &tests, test) != STATUS_OK) return NULL;
    }
    return expression_and(binder->arena, tests);
}

// The first pair that is not equal decides. The bound on the first field is implied, and is there
// for an index to use.
static const Expression *order_fields(Binder *binder, Comparison comparison, bool orders_nulls,
                                      ExpressionList left, ExpressionList right) {
    Arena *arena = binder->arena;
    ExpressionList branches = {0};
    for (uint32_t i = 0; i < left.count; i++) {
        const Expression *a = left.items[i], *b = right.items[i];
        if (i + 1 < left.count) {
            const Expression *equal = compare_fields(binder, COMPARE_EQUAL, orders_nulls, a, b);
            const Expression *decides =
                expression_compare(arena, COMPARE_DISTINCT, equal, expression_boolean(arena, true));
            if (append_value(arena, &branches, decides) != STATUS_OK) return NULL;
        }
        const Expression *test = compare_fields(binder, comparison, orders_nulls, a, b);
        if (append_value(arena, &branches, test) != STATUS_OK) return NULL;
    }
    if (left.count == 1) return branches.items[0];
    bool is_less = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
    const Expression *bound =
        compare_fields(binder, is_less ? COMPARE_LESS_EQUAL : COMPARE_GREATER_EQUAL, orders_nulls,
                       left.items[0], right.items[0]);
    return expression_and(arena, EXPRESSIONS(bound, expression_case(arena, branches)));
}

static const Expression *compare_with_null(Binder *binder, Comparison comparison,
                                           const Expression *row, const Expression *other) {
    Arena *arena = binder->arena;
    if (other->kind != EXPRESSION_CONSTANT || !other->constant.is_null) {
        return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_FUNCTION,
                           "a row cannot be compared with a value of type %s",
                           type_name(other->type).text);
    }
    if (comparison == COMPARE_NOT_DISTINCT) return is_absent(binder, row);
    if (comparison == COMPARE_DISTINCT) return expression_not(arena, is_absent(binder, row));
    return expression_null(arena, type_of(TYPE_BOOLEAN));
}

const Expression *row_value_compare(Binder *binder, Comparison comparison, const Expression *left,
                                    const Expression *right) {
    Arena *arena = binder->arena;
    if (!check_repeatable(binder, left) || context_check_interrupt(arena->context) != STATUS_OK)
        return NULL;
    if (!is_row_value(left)) return compare_with_null(binder, comparison, right, left);
    if (!is_row_value(right)) return compare_with_null(binder, comparison, left, right);
    if (comparison == COMPARE_NOT_EQUAL || comparison == COMPARE_DISTINCT) {
        return expression_not(
            arena, row_value_compare(binder, comparison_negate(comparison), left, right));
    }
    ExpressionList a = row_value_fields(left), b = row_value_fields(right);
    if (a.count != b.count) {
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR,
                           "unequal number of entries in row expressions");
    }
    if (a.count == 0) {
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "cannot compare rows of zero length");
    }
    if (comparison == COMPARE_NOT_DISTINCT)
        return compare_all_fields(binder, comparison, true, left->children, right->children);
    bool orders_nulls =
        !shape_of(binder, left)->is_constructor || !shape_of(binder, right)->is_constructor;
    const Expression *test = comparison == COMPARE_EQUAL
                                 ? compare_all_fields(binder, comparison, orders_nulls, a, b)
                                 : order_fields(binder, comparison, orders_nulls, a, b);
    return if_present(binder, left, if_present(binder, right, test));
}
