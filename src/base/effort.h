// base/effort.h: lets a loop whose rounds vary in cost look for an interrupt often enough.
// Small work never looks, so it cannot fail outside a statement.
#pragma once

#include "base/context.h"

// `(Effort){context}` has spent nothing.
typedef struct {
    const Context *context;
    size_t spent;
} Effort;

// In bytes looked at, or the like.
enum { EFFORT_BETWEEN_CHECKS = 1 << 20 };

static inline Status effort_spend(Effort *effort, size_t amount) {
    if (LIKELY((effort->spent += amount) < EFFORT_BETWEEN_CHECKS)) return STATUS_OK;
    effort->spent = 0;
    return context_check_interrupt(effort->context);
}
