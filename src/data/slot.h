// data/slot.h: copies one value of a vector, with no call for its width.
#pragma once

#include "base/common.h"

static ALWAYS_INLINE void copy_slot(void *target, const void *source, uint32_t width) {
    switch (width) {
    case 1: memcpy(target, source, 1); break;
    case 2: memcpy(target, source, 2); break;
    case 4: memcpy(target, source, 4); break;
    case 8: memcpy(target, source, 8); break;
    default: memcpy(target, source, 16); break;
    }
}
