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
INLINE void vf32_accumulate(vf32 *sum, vf32 a, vf32 b) {
    vf32 x = *sum;
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(x) : "v"(a), "v"(b));
    *sum = x;
}
/* The same on the first half of the lanes. The others become zero. */
INLINE void vf32_accumulate_half(vf32 *sum, vf32 a, vf32 b) {
    vf32 x = *sum;
    __asm__ volatile("vfmadd231ps %t2, %t1, %t0" : "+v"(x) : "v"(a), "v"(b));
    *sum = x;
}
INLINE vf32 vf32_min(vf32 a, vf32 b) { return _mm512_min_ps(a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return _mm512_max_ps(a, b); }
INLINE vf32 vf32_min_nan(vf32 a, vf32 b) {
    return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}
INLINE vf32 vf32_max_nan(vf32 a, vf32 b) {
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}
INLINE float vf32_sum(vf32 x) { return _mm512_reduce_add_ps(x); }
INLINE float vf32_largest(vf32 x) { return _mm512_reduce_max_ps(x); }

typedef __mmask16 vmask;
INLINE vmask vf32_less(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
INLINE vmask vf32_equal(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
INLINE vf32 vf32_select(vmask which, vf32 yes, vf32 no) { return _mm512_mask_blend_ps(which, no, yes); }

INLINE vf32 vf32_sqrt(vf32 x) { return _mm512_sqrt_ps(x); }
INLINE vf32 vf32_round(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE vf32 vf32_floor(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF); }

INLINE vf32 vf32_zip_low(vf32 a, vf32 b) {
    const __m512i from = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_ps(a, from, b);
}
INLINE vf32 vf32_zip_high(vf32 a, vf32 b) {
    const __m512i from = _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    return _mm512_permutex2var_ps(a, from, b);
}
