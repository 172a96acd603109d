/* vec.h for AVX-512 F, BW, DQ and VL. */
#pragma once
#include <immintrin.h>

#define LANES 16
#define REGISTERS 32
typedef __m512 vf32;

INLINE __mmask16 first_lanes(size_t count) { return (__mmask16)_bzhi_u32(0xffff, (unsigned)count); }

INLINE vf32 vf32_splat(float x) { return _mm512_set1_ps(x); }
INLINE vf32 vf32_load(const float *from) { return _mm512_loadu_ps(from); }
INLINE void vf32_store(float *to, vf32 x) { _mm512_storeu_ps(to, x); }
INLINE vf32 vf32_load_first(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
INLINE void vf32_store_first(float *to, vf32 x, size_t count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), x);
}

INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf32 vf32_min(vf32 a, vf32 b) { return _mm512_min_ps(a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return _mm512_max_ps(a, b); }
INLINE vf32 vf32_min_nan(vf32 a, vf32 b) {
    return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}
INLINE vf32 vf32_max_nan(vf32 a, vf32 b) {
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}
INLINE float vf32_sum(vf32 x) { return _mm512_reduce_add_ps(x); }
