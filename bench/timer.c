// timer.c: times prepared statements from C, where a Python loop would cost more than they do.
// Freshet and SQLite bind, step and reset alike, so one loop serves both.
#include <stddef.h>
#include <stdint.h>
#include <time.h>

typedef struct {
    int (*bind)(void *statement, int parameter, int64_t value);
    int (*step)(void *statement);
    int (*reset)(void *statement); // NULL if a finished statement needs none.
    int done;                      // What `step` returns on success.
} Calls;

typedef struct {
    void *handle;
    int parameter_count;
} Statement;

static double read_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Runs the statements in turn, once for each of `seconds`, and takes their parameters from `values`
// in that order. Returns how many rounds succeeded.
__attribute__((visibility("default"))) size_t
time_rounds(const Calls *calls, const Statement *statements, size_t statement_count,
            const int64_t *values, double *seconds, size_t round_count);

size_t time_rounds(const Calls *calls, const Statement *statements, size_t statement_count,
                   const int64_t *values, double *seconds, size_t round_count) {
    for (size_t round = 0; round < round_count; round++) {
        double start = read_seconds();
        for (const Statement *statement = statements; statement < statements + statement_count;
             statement++) {
            for (int parameter = 1; parameter <= statement->parameter_count; parameter++) {
                if (calls->bind(statement->handle, parameter, *values++) != 0) return round;
            }
            if (calls->step(statement->handle) != calls->done) return round;
            if (calls->reset) calls->reset(statement->handle);
        }
        seconds[round] = read_seconds() - start;
    }
    return round_count;
}
