/* One vector of DOUBLES doubles, for sums of integers that must be exact. C's operators work on it.
 *
 *   doubles_load_words(from)      DOUBLES uint16s, converted
 *   doubles_fma(a, b, c)          a * b + c, rounded once or twice
 *   vi32_from_doubles(a, b)       a's lanes and then b's, truncated and saturated */
#pragma once
#include "vec/pixels.h"

enum { DOUBLES = PIXELS / sizeof(double) };
typedef double doubles __attribute__((vector_size(PIXELS)));

INLINE doubles doubles_splat(double x) { return x - (doubles){0}; }

#if defined(ISA_AVX512) || defined(ISA_AVX2)
INLINE doubles doubles_fma(doubles a, doubles b, doubles c) { return X86(fmadd_pd)(a, b, c); }

/* x86 converts all that is out of range to INT32_MIN, so only the upper limit needs applying. */
INLINE doubles at_most_int32(doubles x) { return X86(min_pd)(x, doubles_splat(INT32_MAX)); }
#endif

#if defined(ISA_AVX512)
INLINE doubles doubles_load_words(const uint16_t *from) {
    return _mm512_cvtepu64_pd(_mm512_cvtepu16_epi64(load_block(from)));
}
INLINE vi32 vi32_from_doubles(doubles a, doubles b) {
    const __m512i low = _mm512_castsi256_si512(_mm512_cvttpd_epi32(at_most_int32(a)));
    return (vi32)_mm512_inserti64x4(low, _mm512_cvttpd_epi32(at_most_int32(b)), 1);
}
#elif defined(ISA_AVX2)
INLINE doubles doubles_load_words(const uint16_t *from) {
    return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadl_epi64((const void *)from)));
}
INLINE vi32 vi32_from_doubles(doubles a, doubles b) {
    return (vi32)_mm256_setr_m128i(_mm256_cvttpd_epi32(at_most_int32(a)),
                                   _mm256_cvttpd_epi32(at_most_int32(b)));
}
#elif defined(ISA_NEON)
INLINE doubles doubles_fma(doubles a, doubles b, doubles c) { return vfmaq_f64(c, a, b); }
INLINE doubles doubles_load_words(const uint16_t *from) {
    uint32_t both;
    memcpy(&both, from, sizeof both);
    const uint16x4_t words = vreinterpret_u16_u32(vdup_n_u32(both));
    return vcvtq_f64_u64(vmovl_u32(vget_low_u32(vmovl_u16(words))));
}
INLINE vi32 vi32_from_doubles(doubles a, doubles b) {
    return vqmovn_high_s64(vqmovn_s64(vcvtq_s64_f64(a)), vcvtq_s64_f64(b));
}
#else
INLINE doubles doubles_fma(doubles a, doubles b, doubles c) { return a * b + c; }
INLINE doubles doubles_load_words(const uint16_t *from) { return (doubles){from[0], from[1]}; }
INLINE int32_t saturated_int32(double x) {
    return x <= INT32_MIN ? INT32_MIN : x >= INT32_MAX ? INT32_MAX : (int32_t)x;
}
INLINE vi32 vi32_from_doubles(doubles a, doubles b) {
    return EACH_LANE(vi32, saturated_int32(i < 2 ? a[i % 2] : b[i % 2]));
}
#endif
