/* Floats that are stored in 16 bits, where that loses nothing. They are widened as they are loaded.
 *
 * A store need not round correctly. It is only for numbers that a load gives back unchanged, except on NEON,
 * where the fp16 format rounds its weights with it. */
#pragma once
#include "kernels/gemm/halves_params.h"
#include "vec/vec.h"

typedef uint32_t vwords __attribute__((vector_size(4 * LANES)));

INLINE vwords vwords_load(const void *from) {
    vwords x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE vf32 vf32_of_bits(vwords bits) {
    vf32 x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

#if defined(ISA_AVX512)
INLINE vf32 load_float16(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE void store_float16(void *to, vf32 x) { _mm256_storeu_si256(to, _mm512_cvtps_ph(x, 0)); }
INLINE vf32 load_bfloat16(const void *from) {
    return vf32_of_bits((vwords)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)) << 16);
}
#elif defined(ISA_AVX2)
INLINE vf32 load_float16(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE void store_float16(void *to, vf32 x) { _mm_storeu_si128(to, _mm256_cvtps_ph(x, 0)); }
INLINE vf32 load_bfloat16(const void *from) {
    return vf32_of_bits((vwords)_mm256_cvtepu16_epi32(_mm_loadu_si128(from)) << 16);
}
#elif defined(ISA_NEON)
INLINE vf32 load_float16(const void *from) { return vcvt_f32_f16(vld1_f16(from)); }
INLINE void store_float16(void *to, vf32 x) { vst1_f16(to, vcvt_f16_f32(x)); }
INLINE vf32 load_bfloat16(const void *from) { return (vf32)vshll_n_u16(vld1_u16(from), 16); }
#else
INLINE vf32 load_bfloat16(const uint16_t *from) { return vf32_of_bits((vwords){*from} << 16); }

/* The exponents of the two types have biases that differ by 112. Infinity does not come back unchanged. */
INLINE vf32 load_float16(const uint16_t *from) {
    const vwords bits = {*from};
    return vf32_of_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112f;
}

INLINE void store_float16(void *to, vf32 x) {
    const vf32 rebiased = x * 0x1p-112f;
    const uint32_t bits = vwords_load(&rebiased)[0];
    *(uint16_t *)to = (uint16_t)((bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff));
}
#endif

INLINE size_t float_bytes(float_type type) { return type == AS_FLOAT32 ? 4 : 2; }

/* Vector number `index` of an array of `type`. */
INLINE vf32 vf32_load_as(float_type type, const void *array, size_t index) {
    if (type == AS_FLOAT32) return vf32_load((const float *)array + index * LANES);
    const uint16_t *from = (const uint16_t *)array + index * LANES;
    return type == AS_FLOAT16 ? load_float16(from) : load_bfloat16(from);
}

INLINE void vf32_store_as(float_type type, void *array, size_t index, vf32 x) {
    typedef uint16_t vhalves __attribute__((vector_size(2 * LANES)));
    const vhalves upper = __builtin_convertvector(vwords_load(&x) >> 16, vhalves);
    if (type == AS_FLOAT32) vf32_store((float *)array + index * LANES, x);
    if (type == AS_FLOAT16) store_float16((uint16_t *)array + index * LANES, x);
    if (type == AS_BFLOAT16) memcpy((uint16_t *)array + index * LANES, &upper, sizeof upper);
}

/* Small whole numbers as floats. */
INLINE vf32 vwords_to_f32(vwords x) {
    typedef int32_t signed_words __attribute__((vector_size(4 * LANES)));
    typedef float floats __attribute__((vector_size(4 * LANES)));
    return vf32_of_bits((vwords) __builtin_convertvector((signed_words)x, floats));
}
