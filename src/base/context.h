// base/context.h: what one thread needs while it works for a statement.
// Each thread has its own Context and Error. All else that a Context points to is shared.
#pragma once

#include <stdatomic.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"

// How other threads stop a statement, and watch it.
typedef struct Interrupt {
    atomic_bool is_canceled;
    int64_t deadline_microseconds; // On the monotonic clock. Zero for none.
    _Atomic uint64_t work_done, work_total;
} Interrupt;

typedef struct Context {
    Memory *memory;
    Error *error;
    Interrupt *interrupt;    // May be NULL.
    struct ThreadPool *pool; // May be NULL.
    uint32_t thread_count;   // How many threads the statement may use, this one included.
    CpuLevel cpu_level;
    const struct FileSystem *files; // For files that SQL names; it applies the access policy.
    struct Session *session;        // See data/session.h.
} Context;

// Every long loop calls this about once a batch. Fails with 57014.
Status context_check_interrupt(const Context *context);

// Every function that recurses on its input calls this. Fails with 54001 near the stack's end.
Status context_check_stack(const Context *context);

int64_t clock_monotonic_microseconds(void);
int64_t clock_monotonic_nanoseconds(void);
int64_t clock_unix_microseconds(void);

// Zeroed heap memory for `count` items, to be released with memory_free.
#define HEAP_NEW(context, target, count)                                                           \
    (((target) =                                                                                   \
          memory_allocate_zeroed((context)->memory, (count) * sizeof *(target), (context)->error)) \
         ? STATUS_OK                                                                               \
         : STATUS_FAILED)
