/* pixels.h for images of 16-bit integers and of floats. Lanes are always in the order of the elements.
 *
 *   vi32_load_words(from, is_signed)   PIXELS / 4 integers of 16 bits, widened
 *   vi16_narrow(a, b), vu16_narrow     a's lanes and then b's, saturating
 *   vu16_max                           lane by lane
 *   floats_fma(a, b, c)                a * b + c, rounded once or twice
 *   floats_min_nan, floats_max_nan     lane by lane, and NaN if either operand is */
#pragma once
#include "vec/pixels.h"
#include "vec/vec.h"

/* As wide as the other vectors of pixels. `vf32` is too, except in plain C, where it is one float. */
typedef float floats __attribute__((vector_size(PIXELS)));

INLINE floats floats_splat(float x) { return x - (floats){0}; }

#if defined(ISA_AVX512) || defined(ISA_AVX2)
INLINE vi32 vi32_load_words(const void *from, bool is_signed) {
#if defined(ISA_AVX512)
    const __m256i words = _mm256_loadu_si256(from);
#else
    const __m128i words = load_block(from);
#endif
    return (vi32)(is_signed ? X86(cvtepi16_epi32)(words) : X86(cvtepu16_epi32)(words));
}

/* Packing two vectors into one interleaves their blocks. This puts them one after the other. */
INLINE raw order_halves(raw x) {
#if defined(ISA_AVX512)
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), x);
#else
    return _mm256_permute4x64_epi64(x, 0xd8);
#endif
}

INLINE vi16 vi16_narrow(vi32 a, vi32 b) { return (vi16)order_halves(X86(packs_epi32)((raw)a, (raw)b)); }
INLINE vu16 vu16_narrow(vi32 a, vi32 b) { return (vu16)order_halves(X86(packus_epi32)((raw)a, (raw)b)); }
INLINE vu16 vu16_max(vu16 a, vu16 b) { return (vu16)X86(max_epu16)((raw)a, (raw)b); }
#elif defined(ISA_NEON)
INLINE vi32 vi32_load_words(const void *from, bool is_signed) {
    return is_signed ? (vi32)vmovl_s16(vld1_s16(from)) : (vi32)vmovl_u16(vld1_u16(from));
}
INLINE vi16 vi16_narrow(vi32 a, vi32 b) { return vi16_pack_blocks(a, b); }
INLINE vu16 vu16_narrow(vi32 a, vi32 b) { return vqmovun_high_s32(vqmovun_s32(a), b); }
INLINE vu16 vu16_max(vu16 a, vu16 b) { return vmaxq_u16(a, b); }
#else
INLINE vi32 vi32_load_words(const void *from, bool is_signed) {
    uint16_t words[4];
    memcpy(words, from, sizeof words);
    return EACH_LANE(vi32, is_signed ? (int16_t)words[i] : words[i]);
}
INLINE vi16 vi16_narrow(vi32 a, vi32 b) { return vi16_pack_blocks(a, b); }
INLINE vu16 vu16_narrow(vi32 a, vi32 b) {
    return EACH_LANE(vu16, clamp_lane(i < 4 ? a[i % 4] : b[i % 4], 0, UINT16_MAX));
}
INLINE vu16 vu16_max(vu16 a, vu16 b) { return a ^ ((a ^ b) & (vu16)(b > a)); }
#endif

/* For a vector that is used twice. GCC would load it twice, and a load that crosses a cache line is costly.
 */
INLINE vu8 vu8_load_once(const void *from) {
    vu8 x = vu8_load(from);
#if defined(ISA_AVX512) || defined(ISA_AVX2)
    __asm__("" : "+v"(x));
#endif
    return x;
}

#if LANES > 1
INLINE floats floats_fma(floats a, floats b, floats c) { return (floats)vf32_fma((vf32)a, (vf32)b, (vf32)c); }
INLINE floats floats_min_nan(floats a, floats b) { return (floats)vf32_min_nan((vf32)a, (vf32)b); }
INLINE floats floats_max_nan(floats a, floats b) { return (floats)vf32_max_nan((vf32)a, (vf32)b); }
#else
INLINE floats floats_fma(floats a, floats b, floats c) { return a * b + c; }
INLINE floats floats_min_nan(floats a, floats b) { return EACH_LANE(floats, vf32_min_nan(a[i], b[i])); }
INLINE floats floats_max_nan(floats a, floats b) { return EACH_LANE(floats, vf32_max_nan(a[i], b[i])); }
#endif
