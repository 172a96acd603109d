/* Every CPU feature and every microkernel. The dispatch, the tests and the benchmarks read this table at run
 * time. CMake reads its text, and compiles each row's source with the flags of the features that it needs. */
#include "micro/cpu.h"
#include "micro/table_params.h"

/* Flags that start with + extend the -march before them. Sources see a feature as the macro HAS_NAME. */
#define FEATURE(architecture, feature, flags, test)                                                          \
    if (!strcmp(name, feature)) return ON_##architecture(test)

/* clang-format off */
bool lw_has_feature(const char *name) {
    FEATURE(X86, "avx2", "-mavx2 -mfma -mf16c -mbmi2", has_avx2());
    FEATURE(X86, "avx512", "-mavx512f -mavx512bw -mavx512dq -mavx512vl", has_avx512());
    FEATURE(X86, "avx512vnni", "-mavx512vnni", cpuid(7, 0).ecx & 1 << 11);
    FEATURE(X86, "avxvnni", "-mavxvnni", cpuid(7, 1).eax & 1 << 4);
    FEATURE(X86, "avxvnni_in_c", "", true);
    FEATURE(ARM, "neon", "-march=armv8-a", true);
    FEATURE(ARM, "dot", "-march=armv8.2-a+dotprod", has_dot());
    FEATURE(ARM, "i8mm", "+i8mm", has_i8mm());
    FEATURE(ARM, "fp16", "+fp16", has_fp16());
    /* These only reorder instructions, so any core can run them. _topology.py says which cores want them. */
    FEATURE(ARM, "a53", "", true);
    FEATURE(ARM, "a55", "", true);
    return false;
}

/* Best first: a GEMM takes the first row of its format that suits the CPU and its own height.
 *
 * The names of the i8 rows are the values of LANEWISE_ISA, and each stands for the features that it needs.
 * A row called NAME-in-c is a stand-in, which lets any machine test the row NAME: the one instruction that
 * the machine may lack is written in C. It runs only if LANEWISE_ISA names it. */
const microkernel lw_microkernels[] = {
    /* format, name,            vec,      needs,                    tile,    max_rows, source */
    {"f32",    "avx512-row",    "avx512", "avx2 avx512",            1, 4, 1, 1, "generic/f32.c"},
    {"f32",    "avx512",        "avx512", "avx2 avx512",            6, 4, 1, 0, "generic/f32.c"},
    {"f32",    "avx2-row",      "avx2",   "avx2",                   1, 2, 1, 1, "generic/f32.c"},
    {"f32",    "avx2",          "avx2",   "avx2",                   6, 2, 1, 0, "generic/f32.c"},
    {"f32",    "neon-a53-row",  "neon",   "neon a53",               1, 4, 1, 1, "arm/f32_neon.c"},
    {"f32",    "neon-a53",      "neon",   "neon a53",               5, 4, 1, 0, "arm/f32_neon.c"},
    {"f32",    "neon-a55-row",  "neon",   "neon a55",               1, 4, 1, 1, "arm/f32_neon.c"},
    {"f32",    "neon-row",      "neon",   "neon",                   1, 4, 1, 1, "arm/f32_neon.c"},
    {"f32",    "neon",          "neon",   "neon",                   5, 4, 1, 0, "arm/f32_neon.c"},
    {"f32",    "scalar",        "scalar", "",                       6, 2, 1, 0, "generic/f32.c"},
    {"fp16",   "neon-fp16",     "neon",   "neon dot fp16",          8, 4, 1, 0, "arm/fp16.c"},
    {"nbits",  "avx512-vnni",   "avx512", "avx2 avx512 avx512vnni", 6, 2, 4, 0, "x86/nbits.c"},
    {"nbits",  "avx512",        "avx512", "avx2 avx512",            6, 2, 4, 0, "x86/nbits.c"},
    {"nbits",  "avx-vnni",      "avx2",   "avx2 avxvnni",           4, 2, 4, 0, "x86/nbits.c"},
    {"nbits",  "avx-vnni-in-c", "avx2",   "avx2 avxvnni_in_c",      4, 2, 4, 0, "x86/nbits.c"},
    {"nbits",  "avx2",          "avx2",   "avx2",                   4, 2, 4, 0, "x86/nbits.c"},
    {"nbits",  "neon-i8mm",     "neon",   "neon dot i8mm",          4, 2, 8, 0, "arm/nbits_i8mm.c"},
    {"nbits",  "neon-dot",      "neon",   "neon dot",               4, 2, 4, 0, "arm/nbits_neon.c"},
    {"nbits",  "neon",          "neon",   "neon",                   3, 2, 4, 0, "arm/nbits_neon.c"},
    {"nbits",  "scalar",        "scalar", "",                       2, 1, 4, 0, "generic/nbits.c"},
    {"i8",     "avx512-vnni",   "avx512", "avx2 avx512 avx512vnni", 6, 4, 4, 0, "x86/i8_avx.c"},
    {"i8",     "avx512",        "avx512", "avx2 avx512",            6, 4, 2, 0, "x86/i8_avx.c"},
    {"i8",     "avx-vnni",      "avx2",   "avx2 avxvnni",           6, 2, 4, 0, "x86/i8_avx.c"},
    {"i8",     "avx-vnni-in-c", "avx2",   "avx2 avxvnni_in_c",      6, 2, 4, 0, "x86/i8_avx.c"},
    {"i8",     "avx2",          "avx2",   "avx2",                   6, 2, 2, 0, "x86/i8_avx.c"},
    {"i8",     "neon-i8mm",     "neon",   "neon dot i8mm",          4, 4, 8, 0, "arm/i8_i8mm.c"},
    {"i8",     "neon-dot",      "neon",   "neon dot",               4, 4, 4, 0, "arm/i8_neon.c"},
    {"i8",     "neon",          "neon",   "neon",                   4, 4, 1, 0, "arm/i8_neon.c"},
    {"i8",     "scalar",        "scalar", "",                       2, 4, 1, 0, "generic/i8.c"},
    {"narrow", "avx512",        "avx512", "avx2 avx512",            6, 4, 2, 0, "x86/narrow.c"},
    {"narrow", "avx2",          "avx2",   "avx2",                   6, 2, 2, 0, "x86/narrow.c"},
    {"narrow", "neon",          "neon",   "neon",                   4, 4, 1, 0, "arm/narrow_neon.c"},
    {"acc16",  "avx512",        "avx512", "avx2 avx512",            4, 4, 8, 0, "x86/acc16.c"},
    {"acc16",  "avx2",          "avx2",   "avx2",                   4, 2, 8, 0, "x86/acc16.c"},
};
/* clang-format on */

const size_t lw_microkernel_count = sizeof lw_microkernels / sizeof *lw_microkernels;
