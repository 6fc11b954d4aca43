// The validator rejects each kind of broken plan, and accepts its nearest sound one.
#include "optimize/validate.h"

#include "plan/build.h"
#include "support/unit.h"

static const PhysicalProperties anywhere = {0};
static Column first = {1, {TYPE_INTEGER}, "first"}, second = {2, {TYPE_INTEGER}, "second"};
static const Relation table = {.name = "t"};

static const Plan *node(Fixture *fixture, Plan fields) {
    fields.delivered = &anywhere;
    const Plan *plan = plan_new(&fixture->arena, fields);
    assert_non_null(plan);
    return plan;
}

static const Plan *scan(Fixture *fixture, bool is_divided, uint32_t selection) {
    ScanNode fields = {&table, .read = {&first, 1}, .selection = selection,
                       .is_divided = is_divided};
    return node(fixture, (Plan){PLAN_SCAN, .scan = fields});
}

static const Plan *move(Fixture *fixture, MotionKind kind, bool has_one_sender, const Plan *input) {
    return node(fixture, (Plan){PLAN_MOTION, PLANS(input),
                                .motion = {kind, .has_one_sender = has_one_sender}});
}

static void accepts(Fixture *fixture, const Plan *plan, uint32_t segment_count) {
    ASSERT_OK(fixture, validate_plan(&fixture->arena, &(PlanRoot){plan}, segment_count));
}

static void rejects(Fixture *fixture, const Plan *plan, uint32_t segment_count, const char *fault) {
    ASSERT_FAILS(fixture, validate_plan(&fixture->arena, &(PlanRoot){plan}, segment_count),
                 "XX000");
    assert_non_null(strstr(fixture->error.message, fault));
}

static void columns_come_from_below(void **state) {
    Fixture *fixture = *state;
    const Plan *rows = scan(fixture, false, 0);
    accepts(fixture,
            node(fixture, (Plan){PLAN_SORT, PLANS(rows), .sort.order = {&(SortKey){first}, 1}}), 1);
    rejects(fixture,
            node(fixture, (Plan){PLAN_SORT, PLANS(rows), .sort.order = {&(SortKey){second}, 1}}), 1,
            "not given");
    rejects(fixture, node(fixture, (Plan){PLAN_AGGREGATE, PLANS(rows)}), 1, "not physical");
    rejects(fixture, scan(fixture, false, first.id), 1, "no partition selector");
}

static void spread_rows_are_gathered(void **state) {
    Fixture *fixture = *state;
    const Plan *rows = scan(fixture, true, 0);
    accepts(fixture, move(fixture, MOTION_GATHER, false, rows), 4);
    rejects(fixture, rows, 4, "only one segment's rows");
    rejects(fixture, move(fixture, MOTION_GATHER, true, rows), 4, "only one segment's rows");
    rejects(fixture, move(fixture, MOTION_RANDOM, false, rows), 4, "do not receive");
    rejects(fixture,
            move(fixture, MOTION_GATHER, false, node(fixture, (Plan){PLAN_LIMIT, PLANS(rows)})), 4,
            "on one segment");
}

static void consumers_stay_with_their_producer(void **state) {
    Fixture *fixture = *state;
    const Plan *producer = node(fixture, (Plan){PLAN_VALUES});
    const Plan *consumer = node(fixture, (Plan){PLAN_CONSUMER, .consumer = {1, "c"}});
    const Plan *moved = move(fixture, MOTION_GATHER, true, consumer);
    accepts(fixture, node(fixture, (Plan){PLAN_WITH, PLANS(producer, consumer), .with = {1, "c"}}),
            4);
    rejects(fixture, node(fixture, (Plan){PLAN_WITH, PLANS(consumer, producer), .with = {1, "c"}}),
            4, "no producer");
    rejects(fixture, node(fixture, (Plan){PLAN_WITH, PLANS(producer, moved), .with = {1, "c"}}), 4,
            "no producer");
}

static void a_recursion_spools_its_motions(void **state) {
    Fixture *fixture = *state;
    const Plan *start = node(fixture, (Plan){PLAN_VALUES});
    const Plan *moved = move(fixture, MOTION_GATHER, false, scan(fixture, true, 0));
    const Plan *spooled = node(fixture, (Plan){PLAN_SPOOL, PLANS(moved)});
    accepts(fixture, node(fixture, (Plan){PLAN_RECURSIVE, PLANS(start, spooled)}), 4);
    rejects(fixture, node(fixture, (Plan){PLAN_RECURSIVE, PLANS(start, moved)}), 4, "each round");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(columns_come_from_below),
        UNIT_TEST(spread_rows_are_gathered),
        UNIT_TEST(consumers_stay_with_their_producer),
        UNIT_TEST(a_recursion_spools_its_motions),
    };
    return UNIT_RUN(tests);
}
