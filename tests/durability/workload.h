// durability/workload.h: a short life of a shop with views, which reaches every way of committing.
#pragma once

#include "durability/site.h"

enum { STEP_COUNT = 18 };
extern const char *const workload_steps[STEP_COUNT]; // Each is one transaction.

// Sums up all that the database holds.
bool workload_try_digest(Site *site, uint64_t *digest);
uint64_t workload_digest(Site *site);
// The digest before each step and after the last, from a run in which nothing fails.
const uint64_t *workload_expected(Fixture *fixture);
