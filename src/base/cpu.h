// base/cpu.h: which vector instructions a kernel may use.
// A kernel's portable form is always there. It picks a wider one by `Context.cpu_level`, which
// tests lower to run every form. The wider forms stand inside `#if CPU_X86`.
#pragma once

#include "base/common.h"

typedef enum { CPU_PORTABLE, CPU_AVX2, CPU_AVX512 } CpuLevel;

#if defined(__x86_64__)
#define CPU_X86 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt,pclmul")))
#define TARGET_AVX512                                                           \
    __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt,pclmul,avx512f,avx512vl," \
                          "avx512bw,avx512dq,avx512vbmi,avx512vbmi2")))
#else
#define CPU_X86 0
#define TARGET_AVX2
#define TARGET_AVX512
#endif

CpuLevel cpu_detect_level(void);
uint32_t cpu_count(void); // The processors that this process may run on.
