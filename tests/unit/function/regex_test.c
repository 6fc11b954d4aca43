// PCRE2 reads out of bounds on text that is not UTF-8, which a forged file can hold.
#include "expression/evaluate.h"
#include "support/unit.h"

static Status search(Fixture *fixture, const char *function, const char *subject) {
    Arena *arena = &fixture->arena;
    const Expression *call = expression_call(
        arena, function,
        EXPRESSIONS(expression_text(arena, subject), expression_text(arena, "\\s")));
    const Program *program;
    Vector result;
    ASSERT_OK(fixture, ALLOCATED(call));
    ASSERT_OK(fixture, program_compile(arena, EXPRESSIONS(call), (ColumnList){0}, &program));
    return program_evaluate(program, &(Evaluation){arena}, &(Batch){.row_count = 1}, &result);
}

static void a_subject_must_be_utf8(void **state) {
    Fixture *fixture = *state;
    static const char *const functions[] = {"~", "regexp_count"};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        ASSERT_OK(fixture, search(fixture, functions[i], "é z"));
        ASSERT_FAILS(fixture, search(fixture, functions[i], "\xfb\xff\xff\xff\xff z"), "22021");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(a_subject_must_be_utf8)};
    return UNIT_RUN(tests);
}
