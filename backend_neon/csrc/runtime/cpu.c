/* What the CPU can do, and where the kernels for it are. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#include "kernel.h"

#if defined(HAS_X86_KERNELS)
#include <cpuid.h>

static bool has_f16c(void) {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

/* The compiler's test also asks XGETBV whether the system saves the wide registers. */
static bool has_vector_set(const char *name) {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi2") && has_f16c();
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (!strcmp(name, "avx2")) return avx2;
    if (!strcmp(name, "avx512")) return avx512;
    return !strcmp(name, "avx512-vnni") && avx512 && __builtin_cpu_supports("avx512vnni");
}

#elif defined(HAS_ARM_KERNELS)
#include <sys/auxv.h>

/* Bits of the Linux ABI, which old C libraries do not name. It reports what every core has. */
enum { CAP_ATOMICS = 1 << 8, CAP_HALF = 3 << 9, CAP_RDM = 1 << 12, CAP_DOT = 1 << 20, CAP2_I8MM = 1 << 13 };

static bool has_all(unsigned long entry, unsigned long bits) { return (getauxval(entry) & bits) == bits; }

static bool has_vector_set(const char *name) {
    const bool dot = has_all(AT_HWCAP, CAP_ATOMICS | CAP_RDM | CAP_DOT);
    if (!strcmp(name, "neon-dot")) return dot;
    if (!strcmp(name, "neon-i8mm")) return dot && has_all(AT_HWCAP2, CAP2_I8MM);
    if (!strcmp(name, "neon-fp16")) return has_all(AT_HWCAP, CAP_ATOMICS | CAP_RDM | CAP_HALF);
    return !strcmp(name, "neon");
}

#else
static bool has_vector_set(UNUSED const char *name) { return false; }
#endif

bool lw_has_instruction_set(const char *name) { return !strcmp(name, "scalar") || has_vector_set(name); }

size_t lw_level2_bytes(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    const long size = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (size > 0) return (size_t)size;
#endif
    return 0;
}

/* This library's table of exported symbols is the registry of kernels, so no list of them is kept. */
void *lw_symbol(const char *name) {
    Dl_info self;
    if (!dladdr((void *)lw_symbol, &self)) return NULL;
    void *library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return NULL;
    void *symbol = dlsym(library, name);
    dlclose(library);
    return symbol;
}
