/* How each architecture reports its features, for table.c, and how its threads wait. */
#pragma once
#include "kernel.h"

#if defined(__x86_64__)
#include <cpuid.h>
#define ON_X86(test) (test)

typedef struct {
    unsigned eax, ebx, ecx, edx;
} cpuid_leaf;

INLINE cpuid_leaf cpuid(unsigned leaf, unsigned subleaf) {
    cpuid_leaf found = {0};
    __get_cpuid_count(leaf, subleaf, &found.eax, &found.ebx, &found.ecx, &found.edx);
    return found;
}

INLINE bool has_bits(unsigned long found, unsigned long bits) { return (found & bits) == bits; }

/* Whether the system saves these registers when it changes threads. __builtin_cpu_supports would ask that
 * too, but with some linkers it is always false. */
enum { YMM_REGISTERS = 0x06, ZMM_REGISTERS = 0xe6 };

INLINE bool system_saves(unsigned registers) {
    if (!has_bits(cpuid(1, 0).ecx, bit_OSXSAVE)) return false;
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return has_bits(low, registers);
}

INLINE bool has_avx2(void) {
    return system_saves(YMM_REGISTERS) && has_bits(cpuid(1, 0).ecx, bit_AVX | bit_FMA | bit_F16C) &&
           has_bits(cpuid(7, 0).ebx, bit_AVX2 | bit_BMI2);
}

INLINE bool has_avx512(void) {
    return system_saves(ZMM_REGISTERS) &&
           has_bits(cpuid(7, 0).ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
}
#else
#define ON_X86(test) false
#endif

#if defined(__aarch64__)
#define ON_ARM(test) (test)
#else
#define ON_ARM(test) false
#endif

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

/* Bits of the Linux ABI, which old C libraries do not name. It reports what every core has. */
enum { CAP_ATOMICS = 1 << 8, CAP_FP16 = 3 << 9, CAP_RDM = 1 << 12, CAP_DOT = 1 << 20, CAP2_I8MM = 1 << 13 };

INLINE bool has_caps(unsigned long entry, unsigned long bits) { return (getauxval(entry) & bits) == bits; }
INLINE bool has_dot(void) { return has_caps(AT_HWCAP, CAP_ATOMICS | CAP_RDM | CAP_DOT); }
INLINE bool has_i8mm(void) { return has_caps(AT_HWCAP2, CAP2_I8MM); }
INLINE bool has_fp16(void) { return has_caps(AT_HWCAP, CAP_FP16); }
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>

INLINE bool system_says(const char *name) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 && value;
}
INLINE bool has_dot(void) { return system_says("hw.optional.arm.FEAT_DotProd"); }
INLINE bool has_i8mm(void) { return system_says("hw.optional.arm.FEAT_I8MM"); }
INLINE bool has_fp16(void) { return system_says("hw.optional.arm.FEAT_FP16"); }
#elif defined(__aarch64__)
INLINE bool has_dot(void) { return false; }
INLINE bool has_i8mm(void) { return false; }
INLINE bool has_fp16(void) { return false; }
#endif

/* One turn of a loop that waits for another thread. */
INLINE void cpu_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}
