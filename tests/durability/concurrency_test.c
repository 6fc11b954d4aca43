// Readers, writers, checkpoints, backups and index builds at once. Money only moves between
// accounts, so every snapshot has the same total.
#include <pthread.h>
#include <stdio.h>

#include "base/random.h"
#include "base/text.h"
#include "durability/site.h"

enum { ACCOUNT_COUNT = 9000, TOTAL = 100 * ACCOUNT_COUNT };

typedef struct Client Client;
typedef bool Round(Client *client);

struct Client {
    Round *run_round;
    uint64_t round_count; // Zero to go on until the others are done.
    Random random;
    FreshetConnection *connection;
    atomic_int *busy_count;
    uint64_t done_count;
    bool has_failed;
    pthread_t thread;
};

static bool run(Client *client, const char *format, ...) PRINTF_LIKE(2, 3);
static bool run(Client *client, const char *format, ...) {
    char sql[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    return freshet_execute(client->connection, sql) == FRESHET_OK;
}

static int pick_account(Client *client) {
    return 1 + (int)random_below(&client->random, client->done_count % 2 ? ACCOUNT_COUNT : 20);
}

static bool transfer(Client *client) {
    return run(
        client,
        "BEGIN; UPDATE accounts SET balance = balance - 7 WHERE id = %d;"
        "UPDATE accounts SET balance = balance + 7, branch = (branch + 1) %% 9 WHERE id = %d; %s",
        pick_account(client), pick_account(client), client->done_count % 5 ? "COMMIT" : "ROLLBACK");
}

// Moves enough rows to the tail that it is sealed, and leaves their groups to be compacted.
static bool churn(Client *client) {
    return run(client, "UPDATE accounts SET branch = (branch + 1) %% 9 WHERE id %% 10 > 0;"
                       "INSERT INTO filler SELECT i FROM generate_series(1, 7000) AS g(i)") &&
           (client->done_count % 3 || run(client, "CHECKPOINT"));
}

static bool audit(Client *client) {
    static const char *const sums[] = {
        "SELECT sum(balance) FROM accounts", "SELECT sum(total) FROM branches",
        "SELECT sum(balance) FROM generate_series(1, 9000) AS g(i) JOIN accounts ON id = i"};
    const char *one = "SELECT balance * 10 + branch FROM accounts WHERE id = 5";
    bool is_right = run(client, "BEGIN ISOLATION LEVEL REPEATABLE READ");
    int64_t first = query_number(client->connection, one);
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        is_right &= query_number(client->connection, sums[i]) == TOTAL;
    return is_right &&
           query_number(client->connection, "SELECT count(*) % 7000 FROM filler") == 0 &&
           first != INT64_MIN && query_number(client->connection, one) == first &&
           run(client, "COMMIT");
}

static bool rebuild_index(Client *client) {
    return run(client, "DROP INDEX IF EXISTS by_balance") &&
           run(client, "CREATE UNIQUE INDEX CONCURRENTLY by_balance ON accounts (balance, id)") &&
           freshet_check(client->connection) == FRESHET_OK;
}

static void *serve(void *argument) {
    Client *client = argument;
    while (!client->has_failed && (client->round_count ? client->done_count < client->round_count
                                                       : *client->busy_count > 0)) {
        client->has_failed = !client->run_round(client);
        client->done_count++;
    }
    if (client->has_failed) {
        print_error("a client failed: %s\n", freshet_error(client->connection)->message);
        run(client, "ROLLBACK");
    }
    if (client->round_count) --*client->busy_count;
    return NULL;
}

static void start_clients(Site *site, Client *clients, size_t count, atomic_int *busy_count) {
    for (size_t i = 0; i < count; i++) *busy_count += clients[i].round_count > 0;
    for (size_t i = 0; i < count; i++) {
        clients[i].random.state = i;
        clients[i].busy_count = busy_count;
        assert_int_equal(freshet_connect(site->database, &clients[i].connection), FRESHET_OK);
        assert_true(run(&clients[i], "SET lock_timeout = 0"));
        assert_int_equal(pthread_create(&clients[i].thread, NULL, serve, &clients[i]), 0);
    }
}

static void join_clients(Client *clients, size_t count) {
    for (size_t i = 0; i < count; i++) pthread_join(clients[i].thread, NULL);
    for (size_t i = 0; i < count; i++) {
        assert_false(clients[i].has_failed);
        freshet_disconnect(clients[i].connection);
    }
}

static void open_bank(Site *site) {
    site_open(site);
    site_run(site,
             "SET lock_timeout = 0; CREATE TABLE filler (i int);"
             "CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance bigint);"
             "INSERT INTO accounts SELECT i, i %% 9, 100 FROM generate_series(1, %d) AS g(i);"
             "CREATE INDEX ON accounts (branch); CREATE MATERIALIZED VIEW branches AS"
             "  SELECT branch, sum(balance) AS total FROM accounts GROUP BY branch",
             ACCOUNT_COUNT);
}

static void check_bank(Site *site) {
    assert_int_equal(site_number(site, "SELECT sum(total) FROM branches"), TOTAL);
    site_check(site);
}

static void run_bank(Site *site) {
    Client clients[] = {{transfer},
                        {transfer},
                        {audit},
                        {churn, 6 * seed_factor()},
                        {rebuild_index, 4 * seed_factor()}};
    atomic_int busy_count = 0;
    open_bank(site);
    start_clients(site, clients, COUNT_OF(clients), &busy_count);
    join_clients(clients, COUNT_OF(clients));
    check_bank(site);
}

static void snapshots_hold_in_memory(void **state) {
    Site site = {.threads = "2"};
    run_bank(&site);
    site_destroy(&site);
}

static void snapshots_hold_while_data_is_evicted(void **state) {
    Site site = site_simulated(*state, 1);
    site.threads = "2";
    site.memory_limit = "24MB";
    run_bank(&site);
    site_lose_power(&site);
    site_open(&site);
    check_bank(&site);
    site_destroy(&site);
}

static void backups_of_a_live_database_are_whole(void **state) {
    enum { BACKUP_COUNT = 4 };
    Fixture *fixture = *state;
    const char *directory = fixture_directory(fixture);
    Site site = {.path = arena_format(&fixture->arena, "%s/live", directory), .threads = "2"};
    Client clients[] = {{transfer}, {churn}};
    atomic_int busy_count = 1;
    open_bank(&site);
    start_clients(&site, clients, COUNT_OF(clients), &busy_count);
    bool is_done = true;
    for (int i = 0; i < BACKUP_COUNT; i++) {
        is_done &=
            site_try(&site, arena_format(&fixture->arena, "BACKUP TO '%s/%d'", directory, i));
    }
    busy_count = 0;
    join_clients(clients, COUNT_OF(clients));
    SITE_EXPECT(&site, is_done);
    assert_false(site_try(&site, arena_format(&fixture->arena, "BACKUP TO '%s/0'", directory)));
    assert_string_equal(site.state, SQLSTATE_DUPLICATE_FILE);
    site_close(&site);
    for (int i = 0; i < BACKUP_COUNT; i++) {
        site.path = arena_format(&fixture->arena, "%s/%d", directory, i);
        site_open(&site);
        check_bank(&site);
        site_close(&site);
    }
}

static bool insert_one(Client *client) { return run(client, "INSERT INTO t VALUES (1)"); }

static void waiting_commits_share_syncs(void **state) {
    enum { WRITER_COUNT = 6, COMMIT_COUNT = 30 };
    Site site = site_simulated(*state, 1);
    Client clients[WRITER_COUNT];
    atomic_int busy_count = 0;
    for (size_t i = 0; i < WRITER_COUNT; i++) clients[i] = (Client){insert_one, COMMIT_COUNT};
    site_open(&site);
    site_run(&site, "CREATE TABLE t (i int)");
    simulated_disk_slow_syncs(site.disk, 3000);
    uint64_t before = simulated_disk_sync_count(site.disk);
    start_clients(&site, clients, WRITER_COUNT, &busy_count);
    join_clients(clients, WRITER_COUNT);
    assert_in_range(simulated_disk_sync_count(site.disk) - before, COMMIT_COUNT,
                    WRITER_COUNT * COMMIT_COUNT - 1);
    site_lose_power(&site);
    site_open(&site);
    assert_int_equal(site_number(&site, "SELECT count(*) FROM t"), WRITER_COUNT * COMMIT_COUNT);
    site_destroy(&site);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(snapshots_hold_in_memory),
        UNIT_TEST(snapshots_hold_while_data_is_evicted),
        UNIT_TEST(backups_of_a_live_database_are_whole),
        UNIT_TEST(waiting_commits_share_syncs),
    };
    return UNIT_RUN(tests);
}
