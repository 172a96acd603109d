/* bytes.h for AVX2, AVX-512 and VNNI. */
#pragma once

#if defined(ISA_AVX512)
#define MM(name, ...) _mm512_##name(__VA_ARGS__)
typedef __m512i vbits;
#else
#define MM(name, ...) _mm256_##name(__VA_ARGS__)
typedef __m256i vbits;
#endif

typedef uint8_t byte;
typedef byte vbytes __attribute__((vector_size(BYTES)));
typedef int32_t vsum __attribute__((vector_size(BYTES)));
typedef vbits vdot;

INLINE vbytes vbytes_min(vbytes a, vbytes b) { return (vbytes)MM(min_epu8, (vbits)a, (vbits)b); }
INLINE vbytes vbytes_max(vbytes a, vbytes b) { return (vbytes)MM(max_epu8, (vbits)a, (vbits)b); }
INLINE vf32 vsum_to_f32(vsum x) { return MM(cvtepi32_ps, (vbits)x); }
INLINE vsum vsum_round(vf32 x) { return (vsum)MM(cvtps_epi32, x); }
INLINE vsum vsum_round_large(vf32 x) { return vsum_round(vf32_min(x, vf32_splat(0x1p30f))); }
INLINE vsum vsum_round_any(vf32 x) { return vsum_round_large(x) & (x == x); }

/* Each pair of bytes, then each pair of 16-bit numbers, from a and b in turn. */
INLINE void zip_bytes(vbits a, vbits b, vbits out[2]) {
    out[0] = MM(unpacklo_epi8, a, b);
    out[1] = MM(unpackhi_epi8, a, b);
}

INLINE void zip_pairs(const vbits a[2], const vbits b[2], vbits out[4]) {
    UNROLLED_FOR(half, 2) {
        out[2 * half] = MM(unpacklo_epi16, a[half], b[half]);
        out[2 * half + 1] = MM(unpackhi_epi16, a[half], b[half]);
    }
}

INLINE void vbytes_widen(vbytes x, vsum wide[4]) {
    const vbits zeros[2] = {0};
    vbits pairs[2], quads[4];
    zip_bytes((vbits)x, zeros[0], pairs);
    zip_pairs(pairs, zeros, quads);
    UNROLLED_FOR(j, 4) wide[j] = (vsum)quads[j];
}

INLINE vbytes vbytes_narrow(const vsum wide[4], int32_t zero_point) {
    const vbits zero = MM(set1_epi16, (int16_t)zero_point);
    const vbits first = MM(adds_epi16, MM(packs_epi32, (vbits)wide[0], (vbits)wide[1]), zero);
    const vbits second = MM(adds_epi16, MM(packs_epi32, (vbits)wide[2], (vbits)wide[3]), zero);
    return (vbytes)MM(packus_epi16, first, second);
}

#if defined(ISA_AVX512)
INLINE vbytes vbytes_gather(vbytes x) {
    const vsum order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vbytes)_mm512_permutexvar_epi32((vbits)order, (vbits)x);
}
INLINE vbytes vbytes_spread(vbytes x) { return vbytes_gather(x); }

INLINE __mmask64 first_bytes(size_t count) { return _bzhi_u64(~0ull, (unsigned)min_size(count, BYTES)); }
INLINE vbytes vbytes_load_up_to(const void *from, size_t count) {
    return (vbytes)_mm512_maskz_loadu_epi8(first_bytes(count), from);
}
INLINE void vbytes_store_up_to(void *to, vbytes x, size_t count) {
    _mm512_mask_storeu_epi8(to, first_bytes(count), (vbits)x);
}
INLINE vbits splat_16_bytes(const void *from) { return _mm512_broadcast_i32x4(_mm_loadu_si128(from)); }
#else
INLINE vbytes vbytes_gather(vbytes x) {
    return (vbytes)_mm256_permutevar8x32_epi32((vbits)x, (vbits)(vsum){0, 4, 1, 5, 2, 6, 3, 7});
}
INLINE vbytes vbytes_spread(vbytes x) {
    return (vbytes)_mm256_permutevar8x32_epi32((vbits)x, (vbits)(vsum){0, 2, 4, 6, 1, 3, 5, 7});
}
INLINE vbytes vbytes_load_halves(const void *low, const void *high) {
    return (vbytes)_mm256_loadu2_m128i(high, low);
}
INLINE void vbytes_store_halves(void *low, void *high, vbytes x) {
    _mm256_storeu2_m128i(high, low, (vbits)x);
}
INLINE vbits splat_16_bytes(const void *from) { return _mm256_broadcastsi128_si256(_mm_loadu_si128(from)); }
#endif

/* A shuffle gives zero where its index has the top bit, which picks out each sixteenth of the table. */
INLINE vbytes vbytes_lookup(vbytes index, const uint8_t table[256]) {
    vbits found = {0};
    UNROLLED_FOR(part, 16) {
        const vbits within = MM(adds_epu8, (vbits)index, MM(set1_epi8, 0x70));
        found |= MM(shuffle_epi8, splat_16_bytes(table + 16 * part), within);
        index -= 16;
    }
    return (vbytes)found;
}

#if defined(HAS_AVX512VNNI) || defined(HAS_AVXVNNI) || defined(HAS_AVXVNNI_IN_C)
#define DOT 4
typedef uint8_t factor;
typedef int8_t weight;

/* With the intrinsic, GCC 12 copies each sum to another register and back. */
INLINE vsum vsum_dot(vsum sum, vdot factors, vdot weights) {
#if defined(HAS_AVX512VNNI)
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
    vbits first[2], second[2];
    zip_bytes((vbits)a, (vbits)b, first);
    zip_bytes((vbits)c, (vbits)c, second);
    zip_pairs(first, second, out[0]);
}
#else
#define DOT 2
typedef int16_t factor;
typedef int16_t weight;

INLINE vsum vsum_dot(vsum sum, vdot factors, vdot weights) {
    sum += (vsum)MM(madd_epi16, factors, weights);
    __asm__("" : "+v"(sum)); /* Without this, GCC multiplies a whole tile before it adds, and spills. */
    return sum;
}

INLINE void vdot_zip(vbytes a, vbytes b, vbytes c, vdot out[2][4]) {
    vbits pairs[3][2];
    zip_bytes((vbits)a, (vbits){0}, pairs[0]);
    zip_bytes((vbits)b, (vbits){0}, pairs[1]);
    zip_bytes((vbits)c, (vbits){0}, pairs[2]);
    zip_pairs(pairs[0], pairs[1], out[0]);
    zip_pairs(pairs[2], pairs[2], out[1]);
}
#endif

INLINE vdot vdot_load(const weight *from) {
    vdot x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* The same DOT factors in every lane. */
INLINE vdot vdot_splat(const factor *from) {
    int32_t lane;
    memcpy(&lane, from, sizeof lane);
    return MM(set1_epi32, lane);
}
