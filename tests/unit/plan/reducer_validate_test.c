#include "plan/reducer.h"

#include "support/unit.h"

// Two relations on one class: the child sends its keys, and the root tests them and is emitted.
typedef struct {
    uint32_t classes[2], edge;
    Column columns[2];
    MessageUse uses[2];
    ReducerMessage message;
    ReducerRelation relations[2];
    ReducerStep steps[2];
    ReducerNode node;
    Plan inputs[3], plan;
    const Plan *input_list[3];
} Example;

static void make_example(Example *example) {
    *example = (Example){.message.domain = REDUCER_NONE};
    for (uint32_t i = 0; i < 2; i++) {
        ColumnList key = {&example->columns[i], 1};
        example->columns[i] = (Column){i + 1, type_of(TYPE_INTEGER), "key"};
        example->uses[i].key = example->inputs[i].columns = key;
        example->relations[i] = (ReducerRelation){"table", {&example->classes[i], 1}, REDUCER_NONE};
        example->steps[i] = (ReducerStep){i, SWEEP_FIRST, REDUCER_NONE};
    }
    example->relations[0].parent = 1;
    example->relations[0].edge = (NumberList){&example->edge, 1};
    example->steps[0].sends = (MessageUseList){&example->uses[0], 1};
    example->steps[1].tests = (MessageUseList){&example->uses[1], 1};
    example->steps[1].kept = example->uses[1].key;
    example->steps[1].emits = true;
    example->inputs[2] = (Plan){PLAN_REDUCED, .columns = example->uses[1].key, .reduced.step = 1};
    example->node = (ReducerNode){.class_count = 2,
                                  .relations = {example->relations, 2},
                                  .messages = {&example->message, 1},
                                  .steps = {example->steps, 2}};
    for (size_t i = 0; i < 3; i++) example->input_list[i] = &example->inputs[i];
    example->plan = (Plan){PLAN_REDUCER, {example->input_list, 3}, .reducer = &example->node};
}

// Also mends the example for the next fault.
static void assert_refused(Fixture *fixture, Example *example, const char *fault) {
    ASSERT_FAILS(fixture, reducer_validate(&fixture->arena, &example->plan), "XX000");
    assert_non_null(strstr(fixture->error.message, fault));
    make_example(example);
}

static void each_fault_is_named(void **state) {
    Fixture *fixture = *state;
    Example example;
    make_example(&example);
    ASSERT_OK(fixture, reducer_validate(&fixture->arena, &example.plan));
    example.relations[1].parent = 0;
    assert_refused(fixture, &example, "a parent does not follow its child");
    example.classes[1] = 1;
    assert_refused(fixture, &example, "an end of an edge lacks its class");
    example.classes[0] = 2;
    assert_refused(fixture, &example, "a class does not exist");
    example.inputs[2].reduced.step = 0;
    assert_refused(fixture, &example, "an output that does not exist");
    example.inputs[2].columns = example.uses[0].key;
    assert_refused(fixture, &example, "a column that it does not have");
    example.steps[0].sends.count = 0;
    assert_refused(fixture, &example, "before it is used");
    example.steps[1].source = 0;
    assert_refused(fixture, &example, "rows that are not held");
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(each_fault_is_named)};
    return UNIT_RUN(tests);
}
