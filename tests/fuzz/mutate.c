// A short, repeatable run of each fuzz target: its seeds, and blind changes to them.
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "fuzz.h"

enum { MUTATIONS_A_SEED = 60 };

typedef struct {
    const FuzzTarget *target;
    Random random;
    int passed_count, failed_count;
} Run;

static size_t draw(Run *run, size_t bound) { return random_next(&run->random) % bound; }

// `bytes` has room for twice the seed.
static size_t mutate(Run *run, Text seed, char *bytes) {
    size_t at = draw(run, seed.size), from = draw(run, seed.size), length = draw(run, 12);
    length = MIN(length, seed.size - MAX(at, from));
    memcpy(bytes, seed.data, seed.size);
    switch (draw(run, 4)) {
    case 0: return at;
    case 1:
        bytes[at] = (char)(draw(run, 2) ? draw(run, 256) : (uint8_t)seed.data[from]);
        return seed.size;
    case 2:
        memcpy(bytes + at, seed.data + at + length, seed.size - at - length);
        return seed.size - length;
    default:
        memcpy(bytes + at, seed.data + from, length);
        memcpy(bytes + at + length, seed.data + at, seed.size - at);
        return seed.size + length;
    }
}

static void try_seed(void *user, Text seed) {
    Run *run = user;
    bool is_taken = run->target->run(seed);
    if (!is_taken) printf("%s does not take its seed \"%.60s\"\n", run->target->name, seed.data);
    ++*(is_taken ? &run->passed_count : &run->failed_count);
    char *bytes = malloc(2 * seed.size);
    fuzz_require(bytes != NULL, "memory");
    for (int i = 0; i < MUTATIONS_A_SEED; i++)
        run->target->run((Text){bytes, mutate(run, seed, bytes)});
    free(bytes);
}

int main(void) {
    Run run = {.random = {1}};
    fuzz_enter_scratch();
    for (const FuzzTarget *const *target = fuzz_targets; *target; target++) {
        run.target = *target;
        run.target->make_seeds(try_seed, &run);
    }
    printf("%d passed, %d failed\n", run.passed_count, run.failed_count);
    return run.failed_count > 0;
}
