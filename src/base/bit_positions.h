// base/bit_positions.h: turns a mask into row numbers, in AVX2 kernels.
#pragma once

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

// The positions of a byte's set bits, one to a lane. PEXT could compute them, but takes hundreds
// of cycles on some processors.
static ALWAYS_INLINE TARGET_AVX2 __m256i positions_of(uint8_t byte) {
    static const uint32_t of_nibble[16] = {0,      0,        0x01,     0x0100,    0x02,   0x0200,
                                           0x0201, 0x020100, 0x03,     0x0300,    0x0301, 0x030100,
                                           0x0302, 0x030200, 0x030201, 0x03020100};
    uint64_t upper = of_nibble[byte >> 4] + 0x04040404;
    uint64_t positions = of_nibble[byte & 15] | upper << (8 * __builtin_popcount(byte & 15));
    return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)positions));
}
#endif
