// The target that FUZZ_TARGET names, for libFuzzer. Its seeds go in the directory FUZZ_SEEDS.
// Paths must be absolute, because the targets work in a scratch directory.
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const FuzzTarget *target;

static void save_seed(void *count, Text seed) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/seed-%d", getenv("FUZZ_SEEDS"), ++*(int *)count);
    fuzz_write_file(path, seed);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    const char *name = getenv("FUZZ_TARGET");
    for (const FuzzTarget *const *each = fuzz_targets; name && *each; each++)
        if (name_equal((*each)->name, name)) target = *each;
    fuzz_require(target != NULL, "FUZZ_TARGET names a target");
    fuzz_enter_scratch();
    if (getenv("FUZZ_SEEDS")) target->make_seeds(save_seed, &(int){0});
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target->run((Text){(const char *)data, size});
    return 0;
}
