#include "durability/site.h"

#include <stdio.h>
#include <stdlib.h>

#include "data/compare.h"

Site site_simulated(Fixture *fixture, uint64_t seed) {
    return (Site){fixture->context.memory, simulated_disk_create(seed), "db", "1", .seed = seed};
}

void site_destroy(Site *site) {
    if (site->database) site_close(site);
    if (site->disk) simulated_disk_destroy(site->disk);
    site->disk = NULL;
}

static bool note_failure(Site *site, const FreshetError *error) {
    (void)snprintf(site->state, sizeof site->state, "%s", error ? error->sqlstate : "53200");
    (void)snprintf(site->message, sizeof site->message, "%s", error ? error->message : "");
    return false;
}

bool site_try_open(Site *site) {
    Embedding embedding = {site->memory, site->disk ? simulated_disk_files(site->disk) : NULL};
    const char *options[] = {"threads", site->threads, site->memory_limit ? "memory_limit" : NULL,
                             site->memory_limit, NULL};
    const FreshetError *error = NULL;
    if (database_open_embedded(&embedding, site->path, options, &site->database, &error)) {
        note_failure(site, error);
        freshet_error_free(error);
        return false;
    }
    if (freshet_connect(site->database, &site->connection) == FRESHET_OK) return true;
    site_try_close(site);
    return note_failure(site, NULL);
}

bool site_try(Site *site, const char *sql) {
    if (freshet_execute(site->connection, sql) == FRESHET_OK) return true;
    note_failure(site, freshet_error(site->connection));
    if (freshet_transaction_status(site->connection) != FRESHET_IDLE) {
        assert_int_equal(freshet_execute(site->connection, "ROLLBACK"), FRESHET_OK);
    }
    return false;
}

bool site_try_digest(Site *site, const char *sql, uint64_t *digest) {
    FreshetStatement *statement;
    FreshetResult result = freshet_prepare(site->connection, sql, &statement, NULL);
    if (result != FRESHET_OK) return note_failure(site, freshet_error(site->connection));
    while ((result = freshet_step(statement)) == FRESHET_ROW) {
        uint64_t hash = hash_bytes(sql, strlen(sql));
        for (int column = 0; column < freshet_column_count(statement); column++) {
            size_t size;
            const char *text = freshet_column_text(statement, column, &size);
            hash = hash_combine(hash, text ? hash_bytes(text, size) : 1);
        }
        *digest += hash_integer(hash);
    }
    if (result != FRESHET_DONE) note_failure(site, freshet_error(site->connection));
    freshet_finalize(statement);
    return result == FRESHET_DONE;
}

bool site_try_check(Site *site) {
    return freshet_check(site->connection) == FRESHET_OK ||
           note_failure(site, freshet_error(site->connection));
}

bool site_try_close(Site *site) {
    const FreshetError *error = NULL;
    bool is_clean = freshet_close(site->database, &error) == FRESHET_OK;
    if (!is_clean) note_failure(site, error);
    freshet_error_free(error);
    site->database = NULL;
    site->connection = NULL;
    return is_clean;
}

void site_open(Site *site) { SITE_EXPECT(site, site_try_open(site)); }
void site_check(Site *site) { SITE_EXPECT(site, site_try_check(site)); }
void site_close(Site *site) { SITE_EXPECT(site, site_try_close(site)); }

void site_run(Site *site, const char *format, ...) {
    char sql[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    if (!site_try(site, sql)) fail_msg("%s: %s %s", sql, site->state, site->message);
}

int64_t query_number(FreshetConnection *connection, const char *sql) {
    FreshetStatement *statement;
    if (freshet_prepare(connection, sql, &statement, NULL) != FRESHET_OK) return INT64_MIN;
    bool has_row = freshet_step(statement) == FRESHET_ROW;
    int64_t number = has_row ? freshet_column_int64(statement, 0) : INT64_MIN;
    freshet_finalize(statement);
    return number;
}

int64_t site_number(Site *site, const char *sql) {
    int64_t number = query_number(site->connection, sql);
    if (number == INT64_MIN) fail_msg("%s: %s", sql, freshet_error(site->connection)->message);
    return number;
}

void site_lose_power(Site *site) {
    simulated_disk_plan(site->disk, FAULT_CRASH, 1);
    if (site->database) site_try_close(site);
    simulated_disk_reboot(site->disk);
}

uint64_t seed_factor(void) {
    const char *factor = getenv("FRESHET_SEEDS");
    return factor ? strtoull(factor, NULL, 10) : 1;
}
