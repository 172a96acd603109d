/* How each architecture reports its features, for table.c, and how its threads wait. */
#pragma once
#include "kernel.h"

#if defined(__x86_64__)
#include <cpuid.h>
#define ON_X86(test) (test)
#define SUPPORTS __builtin_cpu_supports /* It also asks whether the system saves the wide registers. */

typedef struct {
    unsigned eax, ebx, ecx, edx;
} cpuid_leaf;

INLINE cpuid_leaf cpuid(unsigned leaf, unsigned subleaf) {
    cpuid_leaf found = {0};
    __get_cpuid_count(leaf, subleaf, &found.eax, &found.ebx, &found.ecx, &found.edx);
    return found;
}
#else
#define ON_X86(test) false
#endif

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define ON_ARM(test) (test)

/* Bits of the Linux ABI, which old C libraries do not name. It reports what every core has. */
enum { CAP_ATOMICS = 1 << 8, CAP_FP16 = 3 << 9, CAP_RDM = 1 << 12, CAP_DOT = 1 << 20, CAP2_I8MM = 1 << 13 };

INLINE bool has_caps(unsigned long entry, unsigned long bits) { return (getauxval(entry) & bits) == bits; }
#else
#define ON_ARM(test) false
#endif

/* One turn of a loop that waits for another thread. */
INLINE void cpu_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}
