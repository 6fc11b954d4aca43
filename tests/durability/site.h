// durability/site.h: a database under test, with the memory and the disk that it runs on.
#pragma once

#include "api/embed.h"
#include "support/simulated_disk.h"
#include "support/unit.h"

typedef struct {
    Memory *memory;
    SimulatedDisk *disk; // NULL for the real one.
    const char *path;    // NULL in memory.
    const char *threads, *memory_limit;
    uint64_t seed;
    FreshetDatabase *database;
    FreshetConnection *connection;
    char state[6], message[512]; // Of the last failure.
} Site;

Site site_simulated(Fixture *fixture, uint64_t seed); // On one thread, and not yet open.
void site_destroy(Site *site);

// These return false on failure.
bool site_try_open(Site *site);
bool site_try(Site *site, const char *sql); // Rolls back a transaction that failed.
bool site_try_digest(Site *site, const char *sql, uint64_t *digest); // Adds the rows, in any order.
bool site_try_check(Site *site);
bool site_try_close(Site *site); // It is closed either way.

// These fail the test.
void site_open(Site *site);
void site_run(Site *site, const char *format, ...) PRINTF_LIKE(2, 3);
int64_t site_number(Site *site, const char *sql);
void site_check(Site *site);
void site_close(Site *site);
void site_lose_power(Site *site); // Leaves it closed.

#define SITE_EXPECT(site, condition)                                                         \
    do {                                                                                     \
        if (!(condition)) fail_msg("%s: %s %s", #condition, (site)->state, (site)->message); \
    } while (0)

// The value of a query's one cell, or INT64_MIN on failure. Any thread may call it.
int64_t query_number(FreshetConnection *connection, const char *sql);
uint64_t seed_factor(void); // FRESHET_SEEDS, which makes the random tests run longer.
