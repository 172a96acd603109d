/* pixels.h for AVX2 and AVX-512. Sums keep the order that unpacking within 16-byte blocks leaves. */
#pragma once
#include "vec/x86.h"

#define PIXEL_BIAS 0

#if defined(ISA_AVX512)
INLINE vi16 vi16_load_bytes(const uint8_t *from) {
    return (vi16)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)from));
}
INLINE void vi16_store_bytes(uint8_t *to, vi16 x) {
    _mm256_storeu_si256((void *)to, _mm512_cvtepi16_epi8((raw)x));
}

INLINE raw load_blocks(const uint8_t *from, size_t stride) {
    raw x = _mm512_inserti32x4(_mm512_castsi128_si512(load_block(from)), load_block(from + stride), 1);
    return _mm512_inserti32x4(_mm512_inserti32x4(x, load_block(from + 2 * stride), 2),
                              load_block(from + 3 * stride), 3);
}

/* The blocks of a and b alternately: their lower halves, or their upper ones. */
INLINE raw zip_blocks(raw a, raw b, int upper) {
    return _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11) + 4 * upper, b);
}

INLINE void store_three_zipped(uint8_t *to, raw a, raw b, raw c) {
    const raw from_ab[3] = {_mm512_setr_epi64(0, 1, 8, 9, 0, 1, 2, 3),
                            _mm512_setr_epi64(10, 11, 2, 3, 4, 5, 12, 13),
                            _mm512_setr_epi64(4, 5, 6, 7, 14, 15, 6, 7)};
    const __mmask8 from_c[3] = {0x30, 0x0c, 0xc3};
    UNROLLED_FOR(i, 3) {
        const raw ab = _mm512_permutex2var_epi64(a, from_ab[i], b);
        vu8_store(to + i * PIXELS, (vu8)_mm512_mask_permutexvar_epi64(ab, from_c[i], from_ab[i], c));
    }
}
#else
/* AMD's cores do two of these shuffles in the time of one `vpmovzxbw`. */
INLINE vi16 vi16_load_bytes(const uint8_t *from) {
    const vu16 order = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (vi16)_mm256_shuffle_epi8(repeat_block(from), (raw)(order | 0x8000));
}

INLINE void vi16_store_bytes(uint8_t *to, vi16 x) {
    _mm_storeu_si128((void *)to,
                     _mm_packus_epi16(_mm256_castsi256_si128((raw)x), _mm256_extracti128_si256((raw)x, 1)));
}

INLINE raw load_blocks(const uint8_t *from, size_t stride) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_block(from)), load_block(from + stride), 1);
}

INLINE raw zip_blocks(raw a, raw b, int upper) {
    return upper ? _mm256_permute2x128_si256(a, b, 0x31) : _mm256_permute2x128_si256(a, b, 0x20);
}

INLINE void store_three_zipped(uint8_t *to, raw a, raw b, raw c) {
    vu8_store(to, (vu8)zip_blocks(a, b, 0));
    vu8_store(to + PIXELS, (vu8)_mm256_blend_epi32(c, a, 0xf0));
    vu8_store(to + 2 * PIXELS, (vu8)zip_blocks(b, c, 1));
}
#endif

INLINE void store_two_zipped(uint8_t *to, raw a, raw b) {
    UNROLLED_FOR(i, 2) vu8_store(to + i * PIXELS, (vu8)zip_blocks(a, b, i));
}

INLINE void store_four_zipped(uint8_t *to, raw a, raw b, raw c, raw d) {
    UNROLLED_FOR(i, 2) store_two_zipped(to + i * 2 * PIXELS, zip_blocks(a, c, i), zip_blocks(b, d, i));
}

INLINE vu8 vu8_min(vu8 a, vu8 b) { return (vu8)X86(min_epu8)((raw)a, (raw)b); }
INLINE vu8 vu8_max(vu8 a, vu8 b) { return (vu8)X86(max_epu8)((raw)a, (raw)b); }
INLINE vu8 vu8_sub_sat(vu8 a, vu8 b) { return (vu8)X86(subs_epu8)((raw)a, (raw)b); }
INLINE vi16 vi16_max(vi16 a, vi16 b) { return (vi16)X86(max_epi16)((raw)a, (raw)b); }
INLINE vu16 vu16_min(vu16 a, vu16 b) { return (vu16)X86(min_epu16)((raw)a, (raw)b); }
INLINE vi16 vi16_add_sat(vi16 a, vi16 b) { return (vi16)X86(adds_epi16)((raw)a, (raw)b); }
INLINE vi16 vi16_mul_round(vi16 a, vi16 b) { return (vi16)X86(mulhrs_epi16)((raw)a, (raw)b); }
INLINE vu16 vu16_mul_high(vu16 a, vu16 b) { return (vu16)X86(mulhi_epu16)((raw)a, (raw)b); }
INLINE vi32 vi32_pair_sums(vi16 a, vi16 b) { return (vi32)X86(madd_epi16)((raw)a, (raw)b); }
INLINE vi16 vi16_pack_blocks(vi32 a, vi32 b) { return (vi16)X86(packs_epi32)((raw)a, (raw)b); }

INLINE vu32 vu32_mul_high(vu32 a, vu32 b) {
    const raw even = X86(mul_epu32)((raw)a, (raw)b);
    const raw odd = X86(mul_epu32)(X86(srli_epi64)((raw)a, 32), X86(srli_epi64)((raw)b, 32));
    return (vu32)(X86(srli_epi64)(even, 32) | (odd & -(1ll << 32)));
}

INLINE vu8 vu8_shuffle(vu8 x, const uint8_t pattern[16]) {
    return (vu8)X86(shuffle_epi8)((raw)x, repeat_block(pattern));
}

INLINE void shuffle_16(uint8_t *to, const uint8_t *from, const uint8_t pattern[16]) {
    _mm_storeu_si128((void *)to, _mm_shuffle_epi8(load_block(from), load_block(pattern)));
}

INLINE sum16 zip_bytes(vu8 a, vu8 b) {
    __asm__("" : "+v"(b)); /* Or GCC loads b twice, and a load that crosses a cache line is costly. */
    return (sum16){{(vi16)X86(unpacklo_epi8)((raw)a, (raw)b), (vi16)X86(unpackhi_epi8)((raw)a, (raw)b)}};
}

INLINE sum16 zip_words(vi16 a, vi16 b) {
    return (sum16){{(vi16)X86(unpacklo_epi16)((raw)a, (raw)b), (vi16)X86(unpackhi_epi16)((raw)a, (raw)b)}};
}

INLINE sum16 sum16_widen(vu8 x) { return zip_bytes(x, vu8_splat(0)); }
INLINE sum16 sum16_doubled(vi16 x) { return zip_words(x, x); }
INLINE vu8 sum16_narrow(sum16 s) { return (vu8)X86(packus_epi16)((raw)s.half[0], (raw)s.half[1]); }
INLINE void sum16_store(void *to, sum16 s) { store_two_zipped(to, (raw)s.half[0], (raw)s.half[1]); }

INLINE void sum32_store(void *to, sum32 s) {
    store_four_zipped(to, (raw)s.quarter[0], (raw)s.quarter[1], (raw)s.quarter[2], (raw)s.quarter[3]);
}

INLINE vu8 vu8_from_quarters(sum32 s) { return (vu8)order_quarters((raw)sum16_narrow(sum32_narrow(s))); }

INLINE sum16 sum16_add_pair(sum16 s, vu8 a, vu8 b, int32_t weights) {
    const sum16 pairs = zip_bytes(a, b);
    UNROLLED_FOR(i, 2)
        s.half[i] = (vi16)X86(add_epi16)((raw)s.half[i],
                                         X86(maddubs_epi16)((raw)pairs.half[i], (raw)vi32_splat(weights)));
    return s;
}

INLINE sum32 sum32_add_pair(sum32 s, sum16 a, sum16 b, int32_t weights) {
    UNROLLED_FOR(i, 4)
        s.quarter[i] +=
            vi32_pair_sums(zip_words(a.half[i / 2], b.half[i / 2]).half[i % 2], (vi16)vi32_splat(weights));
    return s;
}

/* Three channels fill three blocks, and a given place in a block holds another channel in each of them. So
 * one shuffle per channel puts its bytes in their places, and masks choose between the three. */
static const uint8_t EVERY_THIRD[18] = {255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0};

INLINE vu8 merge_thirds(vu8 at_0, vu8 at_1, vu8 at_2) {
    const vu8 is_0 = (vu8)repeat_block(EVERY_THIRD), is_1 = (vu8)repeat_block(EVERY_THIRD + 2);
    const vu8 rest = (at_1 & is_1) | (at_2 & ~is_1);
    return (at_0 & is_0) | (rest & ~is_0);
}

INLINE void vu8_load_channels(const uint8_t *from, size_t channels, vu8 *x) {
    vu8 blocks[4];
    UNROLLED_FOR(i, channels) blocks[i] = (vu8)load_blocks(from + 16 * i, 16 * channels);
    if (channels == 2) {
        x[0] = sum16_narrow((sum16){{(vi16)blocks[0] & 255, (vi16)blocks[1] & 255}});
        x[1] = sum16_narrow((sum16){{(vi16)((vu16)blocks[0] >> 8), (vi16)((vu16)blocks[1] >> 8)}});
    } else if (channels == 3) {
        static const uint8_t places[] = {0,  3,  6, 9, 12, 15, 2,  5,  8, 11, 14, 1,  4, 7,
                                         10, 13, 0, 3, 6,  9,  12, 15, 2, 5,  8,  11, 14};
        x[0] = vu8_shuffle(merge_thirds(blocks[0], blocks[2], blocks[1]), places);
        x[1] = vu8_shuffle(merge_thirds(blocks[1], blocks[0], blocks[2]), places + 11);
        x[2] = vu8_shuffle(merge_thirds(blocks[2], blocks[1], blocks[0]), places + 6);
    } else {
        UNROLLED_FOR(c, 4) {
            sum32 lanes;
            UNROLLED_FOR(i, 4) lanes.quarter[i] = ((vi32)blocks[i] >> (8 * c)) & 255;
            x[c] = sum16_narrow(sum32_narrow(lanes));
        }
    }
}

INLINE void vu8_store_channels(uint8_t *to, size_t channels, const vu8 *x) {
    if (channels == 3) {
        static const uint8_t pixels[18] = {10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5};
        const vu8 a = vu8_shuffle(x[0], pixels + 2), b = vu8_shuffle(x[1], pixels + 1),
                  c = vu8_shuffle(x[2], pixels);
        store_three_zipped(to, (raw)merge_thirds(a, b, c), (raw)merge_thirds(b, c, a),
                           (raw)merge_thirds(c, a, b));
    } else {
        const sum16 ab = zip_bytes(x[0], x[1]), cd = zip_bytes(x[2], x[3]);
        const sum16 low = zip_words(ab.half[0], cd.half[0]), high = zip_words(ab.half[1], cd.half[1]);
        store_four_zipped(to, (raw)low.half[0], (raw)low.half[1], (raw)high.half[0], (raw)high.half[1]);
    }
}
