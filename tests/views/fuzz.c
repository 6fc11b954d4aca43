// views/fuzz.c: random views under random transactions must always equal their queries.
// `view_fuzz_test FIRST_SEED COUNT` runs other seeds. A failure prints a script that repeats it.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "freshet.h"
#include "support/unit.h"
#include "views/queries.h"

enum { VIEW_COUNT = 4, STEP_COUNT = 30, FIRST_WRITES = 10 };

static uint64_t first_seed = 1, seed_count = 150;

typedef struct {
    Fixture *fixture;
    uint64_t seed;
    const Workload *workload;
    FreshetDatabase *database;
    FreshetConnection *connection;
    Generator generator;
    Buffer sql, script;
    const char *queries[VIEW_COUNT];
    bool is_deferred[VIEW_COUNT];
    bool is_settled[VIEW_COUNT]; // No query says what it holds back, so only the check judges it.
} Round;

static void report(Round *round, const char *problem) {
    (void)fprintf(stderr, "%s", buffer_terminated(&round->script));
    fail_msg("seed %llu: %s", (unsigned long long)round->seed, problem);
}

static void run(Round *round, const char *sql) {
    buffer_format(&round->script, "%s;\n", sql);
    if (freshet_execute(round->connection, sql) != FRESHET_OK)
        report(round, freshet_error(round->connection)->message);
}

static const char *take_sql(Round *round) {
    const char *sql = arena_copy_text(&round->fixture->arena, round->sql.data, round->sql.size);
    round->sql.size = 0;
    return sql;
}

static void write_once(Round *round) {
    round->workload->write(&round->generator);
    run(round, take_sql(round));
}

static void compare_view(Round *round, uint32_t view) {
    const char *sql = arena_format(&round->fixture->arena,
                                   "SELECT a, b, c, sum(n) FROM (SELECT *, 1 AS n FROM v%u UNION "
                                   "ALL SELECT *, -1 FROM (%s) q) u "
                                   "GROUP BY a, b, c HAVING sum(n) <> 0",
                                   view, round->queries[view]);
    FreshetStatement *statement = NULL;
    FreshetResult result = freshet_prepare(round->connection, sql, &statement, NULL);
    if (result == FRESHET_OK) result = freshet_step(statement);
    if (result != FRESHET_DONE) {
        buffer_format(&round->script, "%s;\n", sql);
        report(round, result == FRESHET_ROW ? "the view differs from its query"
                                            : freshet_error(round->connection)->message);
    }
    freshet_finalize(statement);
}

static void compare_views(Round *round) {
    for (uint32_t view = 0; view < round->generator.view_count; view++) {
        if (round->is_deferred[view]) {
            if (generator_pick(&round->generator, 3) > 0) continue;
            run(round, arena_format(&round->fixture->arena, "REFRESH MATERIALIZED VIEW v%u", view));
        }
        if (!round->is_settled[view]) compare_view(round, view);
    }
}

typedef struct {
    FreshetConnection *connection;
    const char *sql;
    FreshetResult result;
    atomic_bool is_done;
} Creation;

static void *create_beside(void *state) {
    Creation *creation = state;
    creation->result = freshet_execute(creation->connection, creation->sql);
    creation->is_done = true;
    return NULL;
}

static void create_while_writing(Round *round, const char *sql) {
    Creation creation = {.sql = sql};
    pthread_t thread;
    assert_int_equal(freshet_connect(round->database, &creation.connection), FRESHET_OK);
    buffer_format(&round->script, "%s; -- beside the next writes\n", sql);
    assert_int_equal(pthread_create(&thread, NULL, create_beside, &creation), 0);
    for (uint32_t i = 0; i < FIRST_WRITES; i++) write_once(round);
    assert_int_equal(pthread_join(thread, NULL), 0);
    if (creation.result != FRESHET_OK) report(round, freshet_error(creation.connection)->message);
    freshet_disconnect(creation.connection);
}

static void create_view(Round *round, uint32_t view, const char *verb) {
    Generator *generator = &round->generator;
    uint32_t view_count = generator->view_count;
    bool is_online = generator_pick(generator, 4) == 0;
    generator->view_count = view;
    round->workload->query(generator, generator_pick(generator, 3));
    generator->view_count = MAX(view_count, view + 1);
    round->queries[view] = take_sql(round);
    round->is_deferred[view] = generator_pick(generator, 6) == 0;
    round->is_settled[view] =
        strstr(round->queries[view], "PATTERN") && generator_pick(generator, 3) == 0;
    const char *sql = arena_format(
        &round->fixture->arena,
        "%s MATERIALIZED VIEW %sv%u WITH (refresh = %s, matches = %s) AS %s", verb,
        is_online ? "CONCURRENTLY " : "", view, round->is_deferred[view] ? "deferred" : "immediate",
        round->is_settled[view] ? "settled" : "current", round->queries[view]);
    if (is_online) {
        create_while_writing(round, sql);
    } else {
        run(round, sql);
    }
}

static void run_transaction(Round *round) {
    run(round, "BEGIN");
    write_once(round);
    run(round, "SAVEPOINT part");
    write_once(round);
    compare_views(round);
    if (generator_pick(&round->generator, 2)) run(round, "ROLLBACK TO part");
    write_once(round);
    run(round, generator_pick(&round->generator, 3) ? "COMMIT" : "ROLLBACK");
}

static void note_fault(void *state, const FreshetError *notice) {
    if (notice->sqlstate[0] == 'X')
        buffer_format(&((Round *)state)->script, "-- %s\n", notice->message);
}

static void run_round(Round *round) {
    Generator *generator = &round->generator;
    run(round, round->workload->schema);
    for (uint32_t i = generator_pick(generator, 2 * FIRST_WRITES); i > 0; i--) write_once(round);
    for (uint32_t view = 0; view < VIEW_COUNT; view++) create_view(round, view, "CREATE");
    for (uint32_t step = 0; step < STEP_COUNT; step++) {
        uint32_t kind = generator_pick(generator, 40);
        if (kind == 0) {
            create_view(round, generator_pick(generator, VIEW_COUNT), "CREATE OR REPLACE");
        } else if (kind < 5) {
            run_transaction(round);
        } else {
            write_once(round);
        }
        if (step % 3 == 2) compare_views(round);
    }
    if (freshet_check(round->connection) != FRESHET_OK)
        report(round, freshet_error(round->connection)->message);
}

static const Workload *workload_for(uint64_t seed) {
    if (seed % 4 == 0) return &sequence_workload;
    return seed % 8 == 1 ? &star_workload : &relational_workload;
}

static void views_equal_their_queries(void **state) {
    Fixture *fixture = *state;
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
        Round round = {fixture, seed, workload_for(seed), .sql = {&fixture->context},
                       .script = {&fixture->context}};
        round.generator = (Generator){{seed}, &round.sql};
        assert_int_equal(freshet_open(NULL, NULL, &round.database, NULL), FRESHET_OK);
        assert_int_equal(freshet_connect(round.database, &round.connection), FRESHET_OK);
        freshet_on_notice(round.connection, note_fault, &round);
        run_round(&round);
        assert_int_equal(freshet_close(round.database, NULL), FRESHET_OK);
        buffer_release(&round.sql);
        buffer_release(&round.script);
        arena_reset(&fixture->arena);
    }
}

int main(int count, char **arguments) {
    if (count == 3) {
        first_seed = strtoull(arguments[1], NULL, 10);
        seed_count = strtoull(arguments[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {UNIT_TEST(views_equal_their_queries)};
    return UNIT_RUN(tests);
}
