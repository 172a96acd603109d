/* Functions that go across the lanes of pixels.h's vectors.
 *
 *   vu8_top_bits(x)              bit i is the top bit of lane i
 *   vu8_from_bits(bits)          lane i is 255 where bit i is set, and otherwise 0
 *   vi32_add_products(s, a, b)   adds two of the products a[i] * b[i] to each lane, in no promised order
 *   vi32_total(x)                the exact sum of the lanes */
#pragma once
#include "vec/pixels.h"

#if defined(ISA_AVX512)
INLINE uint64_t vu8_top_bits(vu8 x) { return _mm512_movepi8_mask((raw)x); }
INLINE vu8 vu8_from_bits(uint64_t bits) { return (vu8)_mm512_movm_epi8(bits); }
INLINE vi32 vi32_add_products(vi32 s, vi16 a, vi16 b) { return s + vi32_pair_sums(a, b); }

INLINE int64_t vi32_total(vi32 x) {
    return _mm512_reduce_add_epi64(_mm512_cvtepi32_epi64(_mm512_castsi512_si256((raw)x)) +
                                   _mm512_cvtepi32_epi64(_mm512_extracti64x4_epi64((raw)x, 1)));
}

#elif defined(ISA_AVX2)
INLINE uint64_t vu8_top_bits(vu8 x) { return (uint32_t)_mm256_movemask_epi8((raw)x); }

INLINE vu8 vu8_from_bits(uint64_t bits) {
    const int64_t ones = 0x0101010101010101;
    const raw byte_of_lane = _mm256_setr_epi64x(0, ones, 2 * ones, 3 * ones);
    const vu8 bit_of_lane = (vu8)_mm256_set1_epi64x((int64_t)0x8040201008040201);
    const vu8 bytes = (vu8)_mm256_shuffle_epi8(_mm256_set1_epi32((int32_t)bits), byte_of_lane);
    return (vu8)((bytes & bit_of_lane) == bit_of_lane);
}

INLINE vi32 vi32_add_products(vi32 s, vi16 a, vi16 b) { return s + vi32_pair_sums(a, b); }

INLINE int64_t vi32_total(vi32 x) {
    const raw four = _mm256_cvtepi32_epi64(_mm256_castsi256_si128((raw)x)) +
                     _mm256_cvtepi32_epi64(_mm256_extracti128_si256((raw)x, 1));
    const __m128i two = _mm256_castsi256_si128(four) + _mm256_extracti128_si256(four, 1);
    return two[0] + two[1];
}

#elif defined(ISA_NEON)
INLINE vu8 bit_of_lane(void) { return (vu8)vdupq_n_u64(0x8040201008040201); }

INLINE uint64_t vu8_top_bits(vu8 x) {
    uint8x16_t bits = vandq_u8(vcltzq_s8((int8x16_t)x), bit_of_lane());
    UNROLLED_FOR(i, 3) bits = vpaddq_u8(bits, bits);
    return vgetq_lane_u16((uint16x8_t)bits, 0);
}

INLINE vu8 vu8_from_bits(uint64_t bits) {
    return vtstq_u8(vcombine_u8(vdup_n_u8((uint8_t)bits), vdup_n_u8((uint8_t)(bits >> 8))), bit_of_lane());
}

INLINE vi32 vi32_add_products(vi32 s, vi16 a, vi16 b) {
    return vmlal_high_s16(vmlal_s16(s, vget_low_s16(a), vget_low_s16(b)), a, b);
}

INLINE int64_t vi32_total(vi32 x) { return vaddlvq_s32(x); }

#else
INLINE uint64_t vu8_top_bits(vu8 x) {
    uint32_t bits = 0;
    for (size_t i = 0; i < PIXELS; i++) bits |= (uint32_t)(x[i] >> 7) << i;
    return bits;
}

INLINE vu8 vu8_from_bits(uint64_t bits) { return EACH_LANE(vu8, (uint32_t)bits >> i & 1 ? 255 : 0); }
INLINE vi32 vi32_add_products(vi32 s, vi16 a, vi16 b) { return s + vi32_pair_sums(a, b); }
INLINE int64_t vi32_total(vi32 x) { return (int64_t)x[0] + x[1] + x[2] + x[3]; }
#endif

INLINE bool vu8_any(vu8 x) {
#if defined(ISA_NEON)
    return vmaxvq_u32((uint32x4_t)x);
#else
    return vu8_top_bits((vu8)(x != 0));
#endif
}
