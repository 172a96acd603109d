/* bytes.h for AVX2, AVX-512 and VNNI. */
#pragma once
#include "vec/x86.h"

typedef uint8_t byte;
typedef byte vbytes __attribute__((vector_size(BYTES)));
typedef int32_t vsum __attribute__((vector_size(BYTES)));
typedef raw vdot;

INLINE vbytes vbytes_min(vbytes a, vbytes b) { return (vbytes)X86(min_epu8)((raw)a, (raw)b); }
INLINE vbytes vbytes_max(vbytes a, vbytes b) { return (vbytes)X86(max_epu8)((raw)a, (raw)b); }
INLINE vf32 vsum_to_f32(vsum x) { return X86(cvtepi32_ps)((raw)x); }
INLINE vsum vsum_round(vf32 x) { return (vsum)X86(cvtps_epi32)(x); }
INLINE vsum vsum_round_large(vf32 x) { return vsum_round(vf32_min(x, vf32_splat(0x1p30f))); }
INLINE vsum vsum_round_any(vf32 x) { return vsum_round_large(x) & (x == x); }

/* Each pair of bytes, then each pair of 16-bit numbers, from a and b in turn. */
INLINE void zip_bytes(raw a, raw b, raw out[2]) {
    out[0] = X86(unpacklo_epi8)(a, b);
    out[1] = X86(unpackhi_epi8)(a, b);
}

INLINE void zip_pairs(const raw a[2], const raw b[2], raw out[4]) {
    UNROLLED_FOR(half, 2) {
        out[2 * half] = X86(unpacklo_epi16)(a[half], b[half]);
        out[2 * half + 1] = X86(unpackhi_epi16)(a[half], b[half]);
    }
}

INLINE void vbytes_widen(vbytes x, vsum wide[4]) {
    const raw zeros[2] = {0};
    raw pairs[2], quads[4];
    zip_bytes((raw)x, zeros[0], pairs);
    zip_pairs(pairs, zeros, quads);
    UNROLLED_FOR(j, 4) wide[j] = (vsum)quads[j];
}

INLINE vbytes vbytes_narrow(const vsum wide[4], int32_t zero_point) {
    const raw zero = X86(set1_epi16)((int16_t)zero_point);
    const raw first = X86(adds_epi16)(X86(packs_epi32)((raw)wide[0], (raw)wide[1]), zero);
    const raw second = X86(adds_epi16)(X86(packs_epi32)((raw)wide[2], (raw)wide[3]), zero);
    return (vbytes)X86(packus_epi16)(first, second);
}

INLINE vbytes vbytes_gather(vbytes x) { return (vbytes)order_quarters((raw)x); }

#if defined(ISA_AVX512)
INLINE vbytes vbytes_spread(vbytes x) { return vbytes_gather(x); }

INLINE __mmask64 first_bytes(size_t count) { return _bzhi_u64(~0ull, (unsigned)min_size(count, BYTES)); }
INLINE vbytes vbytes_load_up_to(const void *from, size_t count) {
    return (vbytes)_mm512_maskz_loadu_epi8(first_bytes(count), from);
}
INLINE void vbytes_store_up_to(void *to, vbytes x, size_t count) {
    _mm512_mask_storeu_epi8(to, first_bytes(count), (raw)x);
}
#else
INLINE vbytes vbytes_spread(vbytes x) {
    return (vbytes)_mm256_permutevar8x32_epi32((raw)x, (raw)(vsum){0, 2, 4, 6, 1, 3, 5, 7});
}
INLINE vbytes vbytes_load_halves(const void *low, const void *high) {
    return (vbytes)_mm256_loadu2_m128i(high, low);
}
INLINE void vbytes_store_halves(void *low, void *high, vbytes x) { _mm256_storeu2_m128i(high, low, (raw)x); }
#endif

#if defined(HAS_AVX512VNNI) || defined(HAS_AVXVNNI) || defined(HAS_AVXVNNI_IN_C) || defined(ACC16)
#define DOT 4
typedef uint8_t factor;
typedef int8_t weight;

/* With the intrinsic, GCC 12 copies each sum to another register and back. Clang, given the choice between a
 * register and memory, stores the weights first. */
INLINE vsum vsum_dot(vsum sum, vdot factors, vdot weights) {
#if defined(__clang__) && defined(HAS_AVX512VNNI)
    sum = (vsum)_mm512_dpbusd_epi32((raw)sum, factors, weights);
#elif defined(__clang__) && defined(HAS_AVXVNNI)
    sum = (vsum)_mm256_dpbusd_avx_epi32((raw)sum, factors, weights);
#elif defined(HAS_AVX512VNNI)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(factors), "vm"(weights));
#elif defined(HAS_AVXVNNI)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(factors), "xm"(weights));
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += ((vsum)factors >> shift & 0xff) * ((((vsum)weights >> shift & 0xff) ^ 0x80) - 0x80);
#endif
    return sum;
}

/* The same byte of three vectors side by side in each lane, in the order of vbytes_widen. */
INLINE void vdot_zip(vbytes a, vbytes b, vbytes c, vdot out[1][4]) {
    raw first[2], second[2];
    zip_bytes((raw)a, (raw)b, first);
    zip_bytes((raw)c, (raw)c, second);
    zip_pairs(first, second, out[0]);
}
#else
#define DOT 2
typedef int16_t factor;
#if defined(NARROW_WEIGHTS) /* See micro/generic/narrow.h. */
typedef int8_t weight;
#else
typedef int16_t weight;
#endif

INLINE vsum vsum_dot(vsum sum, vdot factors, vdot weights) {
    sum += (vsum)X86(madd_epi16)(factors, weights);
    __asm__("" : "+v"(sum)); /* Without this, GCC multiplies a whole tile before it adds, and spills. */
    return sum;
}

INLINE void vdot_zip(vbytes a, vbytes b, vbytes c, vdot out[2][4]) {
    raw pairs[3][2];
    zip_bytes((raw)a, (raw){0}, pairs[0]);
    zip_bytes((raw)b, (raw){0}, pairs[1]);
    zip_bytes((raw)c, (raw){0}, pairs[2]);
    zip_pairs(pairs[0], pairs[1], out[0]);
    zip_pairs(pairs[2], pairs[2], out[1]);
}
#endif

INLINE vdot vdot_load(const weight *from) {
#if defined(NARROW_WEIGHTS) && defined(ISA_AVX512)
    return _mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)from));
#elif defined(NARROW_WEIGHTS)
    return _mm256_cvtepi8_epi16(load_block(from));
#else
    vdot x;
    memcpy(&x, from, sizeof x);
    return x;
#endif
}

/* The same DOT factors in every lane. */
INLINE vdot vdot_splat(const factor *from) {
    int32_t lane;
    memcpy(&lane, from, sizeof lane);
    return X86(set1_epi32)(lane);
}
