// base/error.h: whoever finds a failure describes it, once; callers only pass it up.
// The text is inline because reporting "out of memory" must not need memory.
#pragma once

#include "base/common.h"
#include "base/sqlstate.h"

typedef enum { STATUS_OK, STATUS_FAILED } Status;

// One more than a byte offset into the statement's text, so that zero means "nowhere".
typedef uint32_t Position;

typedef struct Error {
    char state[6];
    Position position;
    char message[512];
    char detail[256];
    char hint[256];
} Error;

#define TRY(call)                                                \
    do {                                                         \
        if (UNLIKELY((call) != STATUS_OK)) return STATUS_FAILED; \
    } while (0)

void error_describe(Error *error, Position position, const char *state, const char *format, ...)
    PRINTF_LIKE(4, 5) __attribute__((cold));
void error_format_field(char *field, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void error_prepend(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

// Each of these yields STATUS_FAILED where the compiler can see it: `return error_set(...)`.
// Text that does not fit is cut at a character boundary.
static inline Status status_failed(void) { return STATUS_FAILED; }
#define error_at(error, position, ...) \
    (error_describe(error, position, __VA_ARGS__), status_failed())
#define error_set(error, ...) error_at(error, 0, __VA_ARGS__)
#define error_detail(error, ...) \
    (error_format_field((error)->detail, sizeof(error)->detail, __VA_ARGS__), status_failed())
#define error_hint(error, ...) \
    (error_format_field((error)->hint, sizeof(error)->hint, __VA_ARGS__), status_failed())
#define error_prefix(error, ...) (error_prepend(error, __VA_ARGS__), status_failed())

// `prefix` is a whole SQLSTATE, or its class.
static inline bool error_is(const Error *error, const char *prefix) {
    return strncmp(error->state, prefix, strlen(prefix)) == 0;
}
