/* What every kernel includes. Sources in kernels/ are compiled for each instruction set. */
#pragma once
#include <stdatomic.h>
#include <string.h>

#include "runtime/api_params.h"

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

/* A loop of constant length whose arrays are to stay in registers. */
#define UNROLLED_FOR(i, count) UNROLL_FULLY for (size_t i = 0; i < (size_t)(count); i++)

/* Given a count, clang unrolls before it inlines, while the length is unknown, and never tries again. The
 * arrays then stay in memory, which makes a tile about three times slower. */
#if defined(__clang__)
#define UNROLL_FULLY _Pragma("clang loop unroll(full)")
#define INDEPENDENT_TURNS _Pragma("clang loop vectorize(assume_safety)")
#else
#define UNROLL_FULLY _Pragma("GCC unroll 32")
#define INDEPENDENT_TURNS _Pragma("GCC ivdep")
#endif

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)

/* Each instruction set has its own copy of a shared function, so its header adds a suffix to its name.
 * ISA adds the name of this row of micro/table.c, and BASE_ISA that of the row's `vec`. */
#define ISA(name) JOIN(name, ISA_SUFFIX)
#define BASE_ISA(name) JOIN(name, BASE_SUFFIX)

/* Opens a function of (run, p, begin, end) that Python names in a `Step`. `p` points to a `params_type`. */
#define KERNEL(name, params_type)                                                                            \
    INLINE void name##_body(const context *run, const params_type *p, size_t begin, size_t end);             \
    EXPORT void ISA(lw_##name)(const context *run, const void *params, size_t begin, size_t end) {           \
        name##_body(run, params, begin, end);                                                                \
    }                                                                                                        \
    INLINE void name##_body(const context *run, const params_type *p, size_t begin, size_t end)

/* Opens a function of `p` that gives a size, for Python to ask as `device.size("name", **fields)`. It reads
 * no operand. One called KERNEL_scratch_bytes gives the size of that kernel's `run->scratch`. */
#define EXPORT_SIZE(name, params_type)                                                                       \
    EXPORT const char ISA(lw_##name##_takes)[] = #params_type " *";                                          \
    EXPORT size_t ISA(lw_##name)(const params_type *p)

/* Lets Python read a number, such as a block size, as `device.constant("name")`. */
#define EXPORT_CONSTANT(name, value) EXPORT const int64_t ISA(lw_##name) = (value)

/* One thread's view of a running step. */
struct context {
    void *const *bases;
    size_t slot_count;
    void *scratch; /* This thread's own, aligned to 64 bytes. */
    size_t *memo;  /* 0 as a thread starts a step; a kernel may note here what its scratch holds. */
    atomic_bool *failed;
    fault *found;
};

INLINE void *address_of(const context *run, operand tensor) {
    return (void *)((uintptr_t)run->bases[tensor.slot] + tensor.offset_bytes);
}

/* Ends the run after this step, with an `InputError`. The kernel must not use the index. */
INLINE void report_bad_index(const context *run, int64_t index, int64_t limit) {
    if (atomic_exchange(run->failed, true)) return;
    run->found->index = index;
    run->found->limit = limit;
}

INLINE size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
INLINE size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
INLINE size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }
INLINE size_t round_up(size_t a, size_t b) { return ceil_div(a, b) * b; }

enum { LINE_FLOATS = 16 }; /* In a line of the cache. */

/* Into the level 2 cache. The addresses need not be valid. */
INLINE void prefetch_floats(const float *from, size_t count) {
    for (size_t i = 0; i < count; i += LINE_FLOATS) __builtin_prefetch(from + i, 0, 2);
}

/* The sanitisers add checks to every copy of an unrolled loop, and the largest tiles then take minutes to
 * compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#undef UNROLL_FULLY
#define UNROLL_FULLY
#endif
