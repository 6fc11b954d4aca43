// The validator rejects each kind of broken plan, and accepts its nearest sound one.
#include "optimize/validate.h"

#include "plan/build.h"
#include "support/unit.h"

static const PhysicalProperties anywhere = {0};
static Column first = {1, {TYPE_INTEGER}, "first"}, second = {2, {TYPE_INTEGER}, "second"};
static const Relation table = {.name = "t"};

static const Plan *node(Fixture *fixture, Plan fields) {
    if (!fields.delivered) fields.delivered = &anywhere;
    if (!fields.required) fields.required = &anywhere;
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

static const Plan *placed(Fixture *fixture, const PhysicalProperties *properties) {
    return node(fixture, (Plan){PLAN_VALUES, .values.defined = {&first, 1}, .required = properties,
                                .delivered = properties});
}

static const Plan *gathered_join(Fixture *fixture, JoinKind kind, const PhysicalProperties *left,
                                 const PhysicalProperties *right) {
    static JoinKey key = {{1, {TYPE_INTEGER}, "first"}, {1, {TYPE_INTEGER}, "first"}};
    Plan join = {PLAN_HASH_JOIN, PLANS(placed(fixture, left), placed(fixture, right)),
                 .join = {kind, .keys = {&key, 1}}};
    return move(fixture, MOTION_GATHER, false, node(fixture, join));
}

static const PhysicalProperties hashed = {.distribution = {DISTRIBUTION_HASHED, {&first, 1}}},
                                scattered = {.distribution = {DISTRIBUTION_RANDOM}},
                                copied = {.distribution = {DISTRIBUTION_REPLICATED}};

static void partners_and_groups_share_a_segment(void **state) {
    Fixture *fixture = *state;
    accepts(fixture, gathered_join(fixture, JOIN_FULL, &hashed, &hashed), 4);
    accepts(fixture, gathered_join(fixture, JOIN_LEFT, &scattered, &copied), 4);
    rejects(fixture, gathered_join(fixture, JOIN_INNER, &hashed, &scattered), 4,
            "different segments");
    rejects(fixture, gathered_join(fixture, JOIN_LEFT, &copied, &scattered), 4, "unmatched row");
    Plan groups = {PLAN_HASH_AGGREGATE, PLANS(placed(fixture, &hashed)),
                   .aggregate.keys = {&first, 1}};
    accepts(fixture, move(fixture, MOTION_GATHER, false, node(fixture, groups)), 4);
    groups.inputs.items[0] = placed(fixture, &scattered);
    rejects(fixture, move(fixture, MOTION_GATHER, false, node(fixture, groups)), 4,
            "span segments");
}

static void rows_are_changed_at_home(void **state) {
    Fixture *fixture = *state;
    PhysicalProperties routed = {.distribution = {DISTRIBUTION_ROUTED, .home = first}};
    Plan write = {PLAN_MODIFY, PLANS(placed(fixture, &routed)),
                  .modify = {MODIFY_DELETE, &table, .home = first}};
    accepts(fixture, move(fixture, MOTION_GATHER, false, node(fixture, write)), 4);
    write.inputs.items[0] = placed(fixture, &hashed);
    rejects(fixture, move(fixture, MOTION_GATHER, false, node(fixture, write)), 4,
            "other segments");
}

static void ordered_operators_get_their_order(void **state) {
    Fixture *fixture = *state;
    PhysicalProperties ascending = {{&(SortKey){first}, 1}};
    Plan groups = {PLAN_STREAM_AGGREGATE, PLANS(placed(fixture, &ascending)),
                   .aggregate.keys = {&first, 1}};
    accepts(fixture, node(fixture, groups), 1);
    Plan limit = {PLAN_LIMIT, groups.inputs, .limit.order = {&(SortKey){first, {true}}, 1}};
    rejects(fixture, node(fixture, limit), 1, "out of order");
    groups.inputs.items[0] = placed(fixture, &anywhere);
    rejects(fixture, node(fixture, groups), 1, "out of order");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(columns_come_from_below),
        UNIT_TEST(spread_rows_are_gathered),
        UNIT_TEST(consumers_stay_with_their_producer),
        UNIT_TEST(a_recursion_spools_its_motions),
        UNIT_TEST(partners_and_groups_share_a_segment),
        UNIT_TEST(rows_are_changed_at_home),
        UNIT_TEST(ordered_operators_get_their_order),
    };
    return UNIT_RUN(tests);
}
