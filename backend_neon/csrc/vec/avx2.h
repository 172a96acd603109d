/* vec.h for AVX2 with FMA. */
#pragma once
#include <immintrin.h>

#define LANES 8
#define REGISTERS 16
typedef __m256 vf32;

INLINE __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vf32 vf32_splat(float x) { return _mm256_set1_ps(x); }
INLINE vf32 vf32_load(const float *from) { return _mm256_loadu_ps(from); }
INLINE void vf32_store(float *to, vf32 x) { _mm256_storeu_ps(to, x); }
INLINE vf32 vf32_load_first(const float *from, size_t count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

/* In pieces, because AMD's masked store is microcoded. */
INLINE void vf32_store_first(float *to, vf32 x, size_t count) {
    __m128 part = _mm256_castps256_ps128(x);
    if (count & 4) {
        _mm_storeu_ps(to, part);
        part = _mm256_extractf128_ps(x, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(part));
        part = _mm_movehl_ps(part, part);
    }
    if (count & 1) _mm_store_ss(to + (count & 6), part);
}

INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
INLINE void vf32_accumulate(vf32 *sum, vf32 a, vf32 b) {
    vf32 x = *sum;
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(x) : "x"(a), "x"(b));
    *sum = x;
}
INLINE vf32 vf32_min(vf32 a, vf32 b) { return _mm256_min_ps(a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return _mm256_max_ps(a, b); }
INLINE vf32 vf32_min_nan(vf32 a, vf32 b) {
    return _mm256_or_ps(vf32_min(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}
INLINE vf32 vf32_max_nan(vf32 a, vf32 b) {
    return _mm256_or_ps(vf32_max(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}
INLINE float vf32_sum(vf32 x) {
    const __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}
INLINE float vf32_largest(vf32 x) {
    const __m128 four = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    const __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return two[0] > two[1] ? two[0] : two[1];
}

typedef __m256 vmask;
INLINE vmask vf32_less(vf32 a, vf32 b) { return _mm256_cmp_ps(a, b, _CMP_LT_OQ); }
INLINE vmask vf32_equal(vf32 a, vf32 b) { return _mm256_cmp_ps(a, b, _CMP_EQ_OQ); }
INLINE vf32 vf32_select(vmask which, vf32 yes, vf32 no) { return _mm256_blendv_ps(no, yes, which); }

INLINE vf32 vf32_sqrt(vf32 x) { return _mm256_sqrt_ps(x); }
INLINE vf32 vf32_round(vf32 x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE vf32 vf32_floor(vf32 x) { return _mm256_floor_ps(x); }

INLINE vf32 vf32_zip_low(vf32 a, vf32 b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}
INLINE vf32 vf32_zip_high(vf32 a, vf32 b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}
