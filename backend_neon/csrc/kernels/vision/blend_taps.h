/* Bilinear interpolation between the four taps of each of a block's positions. */
#pragma once
#include "kernels/vision/sampler.h"

enum { BYTE_ONE = 1 << BYTE_FRACTION_BITS };

/* The weights of a left and a right tap, as a pair of 16-bit numbers. */
INLINE vu32 weight_pairs(vu32 fraction) { return fraction << 16 | (BYTE_ONE - fraction); }

INLINE vi32 blend_down(vi32 top, vi32 bottom, vu32 down) {
    const vu32 sum = ((vu32)top << BYTE_FRACTION_BITS) + (vu32)(bottom - top) * down;
    return (vi32)((sum + BYTE_ONE * BYTE_ONE / 2) >> (2 * BYTE_FRACTION_BITS));
}

#define Z ZEROED

/* `taps` has four bytes for each position: the upper left and right, and then the lower. */
INLINE void blend_gray_bytes(const uint8_t *taps, const positions *at, uint8_t *out) {
    static const uint8_t pairs[2][16] = {{0, Z, 1, Z, 4, Z, 5, Z, 8, Z, 9, Z, 12, Z, 13, Z},
                                         {2, Z, 3, Z, 6, Z, 7, Z, 10, Z, 11, Z, 14, Z, 15, Z}};
    for (size_t x = 0; x < BLOCK; x += PIXELS) {
        sum32 levels;
        UNROLLED_FOR(q, 4) {
            const size_t i = x + q * PIXELS / 4;
            const vu8 four = vu8_load(taps + 4 * i);
            const vi16 across = (vi16)weight_pairs((vu32)vu8_load(at->fraction[0] + i));
            levels.quarter[q] = blend_down(vi32_pair_sums((vi16)vu8_shuffle(four, pairs[0]), across),
                                           vi32_pair_sums((vi16)vu8_shuffle(four, pairs[1]), across),
                                           (vu32)vu8_load(at->fraction[1] + i));
        }
        vu8_store(out + x, vu8_from_quarters(levels));
    }
}

/* Each 16 bytes of `taps` hold a left and a right tap for two positions. This blends the `nth` of those two,
 * four channels wide. */
INLINE vi32 blend_color_across(vu8 taps, size_t nth, vu8 weights, size_t channels) {
    static const uint8_t pairs[2][2][16] = {{{0, Z, 3, Z, 1, Z, 4, Z, 2, Z, 5, Z, Z, Z, Z, Z},
                                             {8, Z, 11, Z, 9, Z, 12, Z, 10, Z, 13, Z, Z, Z, Z, Z}},
                                            {{0, Z, 4, Z, 1, Z, 5, Z, 2, Z, 6, Z, 3, Z, 7, Z},
                                             {8, Z, 12, Z, 9, Z, 13, Z, 10, Z, 14, Z, 11, Z, 15, Z}}};
    return vi32_pair_sums((vi16)vu8_shuffle(taps, pairs[channels - 3][nth]), (vi16)weights);
}

/* In each 16 bytes, four copies of one of its 32-bit words. */
INLINE vu8 repeat_word(vu8 x, size_t word) {
    static const uint32_t words[4][4] = {{0x03020100, 0x03020100, 0x03020100, 0x03020100},
                                         {0x07060504, 0x07060504, 0x07060504, 0x07060504},
                                         {0x0b0a0908, 0x0b0a0908, 0x0b0a0908, 0x0b0a0908},
                                         {0x0f0e0d0c, 0x0f0e0d0c, 0x0f0e0d0c, 0x0f0e0d0c}};
    return vu8_shuffle(x, (const uint8_t *)words[word]);
}

/* From BLOCK pixels of four bytes to as many of three. It changes `wide`. */
INLINE void drop_fourth_channel(uint8_t *wide, uint8_t *out) {
    static const uint8_t first_three[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, Z, Z, Z, Z};
    for (size_t i = 0; i < BLOCK / 4 - 1; i++) shuffle_16(out + 12 * i, wide + 16 * i, first_three);
    shuffle_16(wide, wide + 4 * BLOCK - 16, first_three);
    memcpy(out + 3 * BLOCK - 12, wide, 12);
}

#undef Z

/* `upper` and `lower` have 8 bytes for each position, which start with its left and right taps. */
INLINE void blend_color_bytes(const uint8_t *upper, const uint8_t *lower, const positions *at, uint8_t *out,
                              size_t channels) {
    _Alignas(64) uint32_t weights[BLOCK][2]; /* Across, and down. */
    _Alignas(64) uint8_t wide[4 * BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
        weights[i][0] = at->fraction[0][i] << 16 | (BYTE_ONE - at->fraction[0][i]);
        weights[i][1] = at->fraction[1][i];
    }
    for (size_t i = 0; i < BLOCK; i += PIXELS / 8) {
        const vu8 top = vu8_load(upper + 8 * i), bottom = vu8_load(lower + 8 * i),
                  both = vu8_load(weights + i);
        vi32 levels[2];
        UNROLLED_FOR(nth, 2) {
            const vu8 across = repeat_word(both, 2 * nth), down = repeat_word(both, 2 * nth + 1);
            levels[nth] = blend_down(blend_color_across(top, nth, across, channels),
                                     blend_color_across(bottom, nth, across, channels), (vu32)down);
        }
        vi16_store_bytes((channels == 4 ? out : wide) + 4 * i, vi16_pack_blocks(levels[0], levels[1]));
    }
    if (channels == 3) drop_fourth_channel(wide, out);
}

/* The wider types are blended in floats: uint16 if `item_bytes` is 2, or else float32. */
INLINE float lerp(float a, float b, float weight, size_t item_bytes) {
    const float between = a + (b - a) * weight;
    if (item_bytes == 2) return between;
    /* Equal taps give `a`, so that an infinite border stays so. GCC would not vectorise a `?:` here. */
    const union {
        float number;
        uint32_t bits;
    } first = {a}, blended = {between},
      chosen = {.bits = blended.bits ^ ((first.bits ^ blended.bits) & -(uint32_t)(a == b))};
    return chosen.number;
}

INLINE float float_weight(int32_t fraction) { return (float)fraction * (1.0f / (1 << FLOAT_FRACTION_BITS)); }

INLINE float wide_tap(const uint8_t *pairs, size_t i, size_t right, size_t item_bytes) {
    if (item_bytes == 4) return ((const float *)pairs)[2 * i + right];
    return (float)(int32_t)(((const uint32_t *)pairs)[i] >> (16 * right) & 0xffff);
}

/* Stores element `i`, from the upper left and right `taps` and then the lower ones. */
INLINE void store_blend(uint8_t *out, size_t i, const float taps[4], float across, float down,
                        size_t item_bytes) {
    const float top = lerp(taps[0], taps[1], across, item_bytes),
                bottom = lerp(taps[2], taps[3], across, item_bytes);
    const float level = lerp(top, bottom, down, item_bytes);
    if (item_bytes == 4)
        ((float *)out)[i] = level;
    else
        ((uint16_t *)out)[i] = (uint16_t)(int32_t)(level + 0.5f);
}

/* `upper` and `lower` have a left and a right tap for each position. The compiler vectorises this. */
INLINE void blend_gray_floats(const uint8_t *upper, const uint8_t *lower, const positions *at,
                              uint8_t *restrict out, size_t item_bytes) {
    for (size_t i = 0; i < BLOCK; i++) {
        float taps[4];
        UNROLLED_FOR(k, 4) taps[k] = wide_tap(k / 2 ? lower : upper, i, k % 2, item_bytes);
        store_blend(out, i, taps, float_weight(at->fraction[0][i]), float_weight(at->fraction[1][i]),
                    item_bytes);
    }
}

/* Each of the four `parts` has one tap of four channels for each position. `out` gets four channels too. */
INLINE void blend_color_floats(const uint8_t *const parts[4], const positions *at, uint8_t *restrict out,
                               size_t item_bytes) {
    _Alignas(64) float weights[2][4 * BLOCK];
    UNROLLED_FOR(axis, 2)
        for (size_t i = 0; i < BLOCK; i++)
            UNROLLED_FOR(c, 4) weights[axis][4 * i + c] = float_weight(at->fraction[axis][i]);
    for (size_t i = 0; i < 4 * BLOCK; i++) {
        float taps[4];
        UNROLLED_FOR(k, 4)
            taps[k] = item_bytes == 4 ? ((const float *)parts[k])[i] : ((const uint16_t *)parts[k])[i];
        store_blend(out, i, taps, weights[0][i], weights[1][i], item_bytes);
    }
}
