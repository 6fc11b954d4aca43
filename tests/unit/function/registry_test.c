// The registry is consistent, and docs/functions.md lists what is in it.
// With FRESHET_REWRITE set, the test rewrites that list instead.
#include "function/registry.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/unit.h"

#define PAGE TESTS_DIRECTORY "/../docs/functions.md"
#define LIST_HEADING "## Signatures\n"

// What is left out serves views and the system catalogs.
static const struct {
    const char *title;
    const FunctionTable *tables[6];
} sections[] = {
    {"Any type", {&general_functions}},
    {"Numbers", {&arithmetic_functions, &numeric_functions, &mathematical_functions}},
    {"Text and bytea",
     {&text_functions, &concatenation_functions, &encoding_functions, &digest_functions}},
    {"Patterns", {&like_functions, &regex_functions}},
    {"Dates and times", {&datetime_operators, &datetime_field_functions, &datetime_functions}},
    {"Templates", {&number_format_functions, &datetime_format_functions}},
    {"Arrays and series", {&array_functions, &series_functions}},
    {"JSON", {&json_reading_functions, &json_building_functions, &json_changing_functions}},
    {"The session", {&session_functions}},
    {"Aggregates",
     {&sum_aggregates, &extreme_aggregates, &statistical_aggregates, &collecting_aggregates,
      &ordered_set_aggregates}},
    {"Window functions", {&window_functions}},
};

static void print_name(Buffer *page, const char *name, const FunctionTable *const *tables) {
    const char *separator = "";
    buffer_print(page, "| `");
    for (const char *next = name; *next; next++)
        buffer_format(page, "%s%c", *next == '|' ? "\\" : "", *next);
    buffer_print(page, "` | ");
    for (; *tables; tables++) {
        for (size_t i = 0; i < (*tables)->count; i++) {
            if (!name_equal((*tables)->items[i].name, name)) continue;
            buffer_format(page, "%s`", separator);
            function_print_signature(page, &(*tables)->items[i]);
            buffer_append_byte(page, '`');
            separator = ", ";
        }
    }
    buffer_print(page, " |\n");
}

static const char *next_name(const FunctionTable *const *tables, const char *after) {
    const char *least = NULL;
    for (; *tables; tables++) {
        for (size_t i = 0; i < (*tables)->count; i++) {
            const char *name = (*tables)->items[i].name;
            if (strcmp(name, after) > 0 && (!least || strcmp(name, least) < 0)) least = name;
        }
    }
    return least;
}

static void the_manual_lists_every_function(void **state) {
    static char text[1 << 17];
    FILE *file = fopen(PAGE, "r");
    assert_non_null(file);
    assert_true(fread(text, 1, sizeof text - 1, file) < sizeof text - 1);
    (void)fclose(file);
    const char *heading = strstr(text, LIST_HEADING);
    assert_non_null(heading);
    Buffer page = {.context = &((Fixture *)*state)->context};
    buffer_append(&page, text, (size_t)(heading - text) + strlen(LIST_HEADING));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        buffer_format(&page, "\n### %s\n\n| Name | Arguments and result |\n| --- | --- |\n",
                      sections[i].title);
        for (const char *name = ""; (name = next_name(sections[i].tables, name));)
            print_name(&page, name, sections[i].tables);
    }
    bool is_current = name_equal(buffer_terminated(&page), text);
    if (getenv("FRESHET_REWRITE") && (file = fopen(PAGE, "w"))) {
        is_current = fputs(page.data, file) >= 0;
        is_current &= fclose(file) == 0;
    }
    buffer_release(&page);
    if (!is_current)
        fail_msg("docs/functions.md is out of date: run this test with FRESHET_REWRITE=1");
}

static Type example_type(Declared declared) {
    if (declared == ARRAY) return type_array_of(type_of(TYPE_UUID));
    if (declared == NUMERIC) return type_numeric(NUMERIC_MAX_DIGITS, 0);
    return declared >= ANY ? type_of(TYPE_UUID) : declared_type(declared);
}

// So no overload hides another, and a stored call finds its function again.
static void every_overload_is_found_by_its_own_types(void **state) {
    Fixture *fixture = *state;
    for (size_t position = 0; function_list(position); position++) {
        const Function *function = function_list(position);
        Type types[MAX_DECLARED_PARAMETERS];
        uint32_t count = function_parameter_count(function);
        for (uint32_t i = 0; i < count; i++) types[i] = example_type(function->parameters[i]);
        Resolution first, second;
        FunctionKind kind;
        ASSERT_OK(fixture, function_resolve(&fixture->arena, function->name,
                                            (TypeList){types, count}, NULL, &first));
        ASSERT_OK(fixture,
                  function_resolve(&fixture->arena, function->name,
                                   (TypeList){first.argument_types, count}, NULL, &second));
        if (first.function != function || second.function != function)
            fail_msg("an overload of %s is hidden", function->name);
        assert_true(type_equal(first.result_type, second.result_type));
        assert_true(function_kind_of(function->name, &kind) && kind == function->kind);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(the_manual_lists_every_function),
                                       UNIT_TEST(every_overload_is_found_by_its_own_types)};
    return UNIT_RUN(tests);
}
