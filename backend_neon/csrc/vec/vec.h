/* One vector of LANES floats, the same on every instruction set. REGISTERS is how many there are.
 *
 * Loads and stores need no alignment. The `_first` forms take 0 < count < LANES, and the `_up_to` forms any
 * count above 0: they touch no memory beyond it, and load zeros there.
 * vf32_fma(a, b, c) is a * b + c. vf32_min and vf32_max give NaN if their second operand is NaN, and either
 * operand if only the first is; the `_nan` forms give NaN for both. vf32_largest may miss a NaN.
 * Comparisons with NaN are false. vf32_round takes halves to even. The zips interleave half of each operand.
 * vf32_accumulate(&sum, a, b) is an FMA that stays where it is written and keeps its register. A tile that
 * fills the register file needs it: otherwise GCC moves sums about and spills them. */
#pragma once
#include "kernel.h"

#if defined(ISA_AVX512)
#include "vec/avx512.h"
#elif defined(ISA_AVX2)
#include "vec/avx2.h"
#elif defined(ISA_NEON)
#include "vec/neon.h"
#else
#include "vec/scalar.h"
#endif

INLINE vf32 vf32_zero(void) { return vf32_splat(0.0f); }
INLINE vf32 vf32_clamp(vf32 x, vf32 low, vf32 high) { return vf32_min(high, vf32_max(low, x)); }

INLINE vf32 vf32_load_up_to(const float *from, size_t count) {
    return count >= LANES ? vf32_load(from) : vf32_load_first(from, count);
}

INLINE void vf32_store_up_to(float *to, vf32 x, size_t count) {
    if (count >= LANES)
        vf32_store(to, x);
    else
        vf32_store_first(to, x, count);
}

/* Walk through memory with one pointer. Otherwise GCC keeps one for each step, and spills them. */
INLINE vf32 vf32_load_and_step(const float **from, size_t stride) {
    const float *at = *from;
    const vf32 x = vf32_load(at);
    at += stride;
    __asm__("" : "+r"(at));
    *from = at;
    return x;
}

INLINE void vf32_store_and_step(float **to, vf32 x, size_t stride) {
    float *at = *to;
    vf32_store(at, x);
    at += stride;
    __asm__("" : "+r"(at));
    *to = at;
}
