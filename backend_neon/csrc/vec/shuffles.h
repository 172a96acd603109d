/* Moves between lanes, for kernels that resample or turn an image.
 *
 *   vf32_pick(from, places)       from[places[i]], with places below 2 * LANES. It may read all of those.
 *   vf32_pick_near(from, places)  the same with places below LANES
 *   vu8_reverse_blocks(x)         its blocks of 16 bytes, last first
 *   vu8_zip(a, b, bytes, upper)   in each 16 bytes, items of 1, 2 or 4 `bytes` from a and b in turn: those
 *                                 of their lower halves, or of their upper ones
 *   vu8_load_blocks(from, stride) 16 bytes from each multiple of `stride`
 *   vu8_store_blocks(to, stride, x)   the reverse, in order, so that a block may overwrite the one before */
#pragma once
#include "vec/pixels.h"
#include "vec/vec.h"

/* For lanes that hold whole numbers, such as places. */
INLINE void vf32_store_ints(int32_t *to, vf32 x) {
#if LANES > 1
    vu8_store(to, (vu8) __builtin_convertvector(x, vi32));
#else
    *to = (int32_t)x;
#endif
}

INLINE vu8 vu8_reverse_blocks(vu8 x) {
#if defined(ISA_AVX512)
    x = (vu8)_mm512_shuffle_i64x2((raw)x, (raw)x, 0x1b);
#elif defined(ISA_AVX2)
    x = (vu8)_mm256_permute4x64_epi64((raw)x, 0x4e);
#endif
    return x;
}

#if defined(ISA_AVX512) || defined(ISA_AVX2)
INLINE vu8 vu8_zip(vu8 a, vu8 b, size_t bytes, bool upper) {
    if (bytes == 1)
        return (vu8)(upper ? X86(unpackhi_epi8)((raw)a, (raw)b) : X86(unpacklo_epi8)((raw)a, (raw)b));
    if (bytes == 2) return (vu8)zip_words((vi16)a, (vi16)b).half[upper];
    return (vu8)(upper ? X86(unpackhi_epi32)((raw)a, (raw)b) : X86(unpacklo_epi32)((raw)a, (raw)b));
}

INLINE vu8 vu8_load_blocks(const uint8_t *from, ptrdiff_t stride) {
    __m128i blocks[PIXELS / 16];
    UNROLLED_FOR(i, PIXELS / 16) blocks[i] = load_block(from + (ptrdiff_t)i * stride);
    const __m256i low = _mm256_set_m128i(blocks[1], blocks[0]);
#if defined(ISA_AVX512)
    return (vu8)_mm512_inserti64x4(_mm512_castsi256_si512(low), _mm256_set_m128i(blocks[3], blocks[2]), 1);
#else
    return (vu8)low;
#endif
}

INLINE void vu8_store_blocks(uint8_t *to, size_t stride, vu8 x) {
#if defined(ISA_AVX512)
    const __m128i blocks[] = {_mm512_castsi512_si128((raw)x), _mm512_extracti32x4_epi32((raw)x, 1),
                              _mm512_extracti32x4_epi32((raw)x, 2), _mm512_extracti32x4_epi32((raw)x, 3)};
#else
    const __m128i blocks[] = {_mm256_castsi256_si128((raw)x), _mm256_extracti128_si256((raw)x, 1)};
#endif
    UNROLLED_FOR(i, PIXELS / 16) _mm_storeu_si128((void *)(to + i * stride), blocks[i]);
}
#else
INLINE vu8 vu8_load_blocks(const uint8_t *from, UNUSED ptrdiff_t stride) { return vu8_load(from); }
INLINE void vu8_store_blocks(uint8_t *to, UNUSED size_t stride, vu8 x) { vu8_store(to, x); }
#endif

#if defined(ISA_AVX512)
INLINE vf32 vf32_pick(const float *from, const int32_t *places) {
    return _mm512_permutex2var_ps(vf32_load(from), _mm512_loadu_si512(places), vf32_load(from + LANES));
}

INLINE vf32 vf32_pick_near(const float *from, const int32_t *places) {
    return _mm512_permutexvar_ps(_mm512_loadu_si512(places), vf32_load(from));
}

#elif defined(ISA_AVX2)
INLINE vf32 vf32_pick(const float *from, const int32_t *places) {
    const __m256i at = _mm256_loadu_si256((const void *)places);
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(vf32_load(from), at),
                            _mm256_permutevar8x32_ps(vf32_load(from + LANES), at),
                            (vf32)_mm256_slli_epi32(at, 28));
}

INLINE vf32 vf32_pick_near(const float *from, const int32_t *places) {
    return _mm256_permutevar8x32_ps(vf32_load(from), _mm256_loadu_si256((const void *)places));
}

#elif defined(ISA_NEON)
INLINE vf32 vf32_pick(const float *from, const int32_t *places) {
    const vu32 bytes = (vu32)vu8_load(places) * 0x04040404 + 0x03020100;
    return (vf32)vqtbl2q_u8(((uint8x16x2_t){{vu8_load(from), vu8_load(from + LANES)}}), (vu8)bytes);
}

INLINE vf32 vf32_pick_near(const float *from, const int32_t *places) {
    return (vf32)vqtbl1q_u8(vu8_load(from), (vu8)((vu32)vu8_load(places) * 0x04040404 + 0x03020100));
}

INLINE vu8 vu8_zip(vu8 a, vu8 b, size_t bytes, bool upper) {
    if (bytes == 1) return upper ? vzip2q_u8(a, b) : vzip1q_u8(a, b);
    if (bytes == 2) return (vu8)(upper ? vzip2q_u16((vu16)a, (vu16)b) : vzip1q_u16((vu16)a, (vu16)b));
    return (vu8)(upper ? vzip2q_u32((vu32)a, (vu32)b) : vzip1q_u32((vu32)a, (vu32)b));
}

#else
INLINE vf32 vf32_pick(const float *from, const int32_t *places) { return from[*places]; }
INLINE vf32 vf32_pick_near(const float *from, const int32_t *places) { return from[*places]; }

INLINE vu8 vu8_zip(vu8 a, vu8 b, size_t bytes, bool upper) {
    return EACH_LANE(vu8, (i / bytes % 2 ? b : a)[8 * upper + i / (2 * bytes) * bytes + i % bytes]);
}
#endif
