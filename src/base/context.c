#include "base/context.h"

#include <pthread.h>
#include <time.h>

// Room for the deepest chain of calls between two checks, the C library's included.
enum { STACK_RESERVE = 128 * 1024 };

static int64_t read_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t clock_monotonic_nanoseconds(void) { return read_nanoseconds(CLOCK_MONOTONIC); }
int64_t clock_monotonic_microseconds(void) { return clock_monotonic_nanoseconds() / 1000; }
int64_t clock_unix_microseconds(void) { return read_nanoseconds(CLOCK_REALTIME) / 1000; }

Status context_check_interrupt(const Context *context) {
    const Interrupt *interrupt = context->interrupt;
    if (!interrupt) return STATUS_OK;
    if (atomic_load_explicit(&interrupt->is_canceled, memory_order_relaxed)) {
        return error_set(context->error, SQLSTATE_QUERY_CANCELED,
                         "canceling statement due to user request");
    }
    int64_t deadline = interrupt->deadline_microseconds;
    // The coarse clock is a few milliseconds behind at most, and much quicker to read.
    if (deadline != 0 && read_nanoseconds(CLOCK_MONOTONIC_COARSE) / 1000 > deadline) {
        return error_set(context->error, SQLSTATE_QUERY_CANCELED,
                         "canceling statement due to statement timeout");
    }
    return STATUS_OK;
}

static uintptr_t find_stack_end(void) {
    pthread_attr_t attributes;
    void *end = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 1;
    pthread_attr_getstack(&attributes, &end, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)end;
}

Status context_check_stack(const Context *context) {
    // A fact about the thread that never changes, and is slow to look up.
    static _Thread_local uintptr_t stack_end;
    if (UNLIKELY(stack_end == 0)) stack_end = find_stack_end();
    if (LIKELY((uintptr_t)__builtin_frame_address(0) - stack_end > STACK_RESERVE)) return STATUS_OK;
    return error_set(context->error, SQLSTATE_STATEMENT_TOO_COMPLEX,
                     "statement is nested too deeply for this thread's stack");
}
