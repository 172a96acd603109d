/* Bilinear interpolation between the four taps of each of a block's positions. */
#pragma once
#include "kernels/vision/sampler.h"
#include "vec/shuffles.h"

enum { BYTE_ONE = 1 << BYTE_FRACTION_BITS };

/* The weights of a left and a right tap, as a pair of 16-bit numbers. */
INLINE vu32 weight_pairs(vu32 fraction) { return fraction << 16 | (BYTE_ONE - fraction); }

/* `upper` and `lower` are pairs of a left and a right tap. The top byte of each lane is the result. */
INLINE vu32 blend_pairs(vu8 upper, vu8 lower, const positions *at, size_t i) {
    const vi16 across = (vi16)weight_pairs((vu32)vu8_load(at->fraction[0] + i));
    const vu32 top = (vu32)vi32_pair_sums((vi16)upper, across),
               bottom = (vu32)vi32_pair_sums((vi16)lower, across);
    return (top << BYTE_FRACTION_BITS) + (bottom - top) * (vu32)vu8_load(at->fraction[1] + i) +
           BYTE_ONE * BYTE_ONE / 2;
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
            levels.quarter[q] =
                (vi32)(blend_pairs(vu8_shuffle(four, pairs[0]), vu8_shuffle(four, pairs[1]), at, i) >> 24);
        }
        vu8_store(out + x, vu8_from_quarters(levels));
    }
}

/* Gives each channel's pairs of a left and a right tap, for PIXELS / 4 positions. `even` and `odd` have 8
 * bytes for every other position, which start with those two pixels. */
INLINE void split_channels(const uint8_t *even, const uint8_t *odd, size_t channels, vu8 pairs[4]) {
    static const uint8_t by_channel[2][16] = {{0, 3, 8, 11, 1, 4, 9, 12, 2, 5, 10, 13, Z, Z, Z, Z},
                                              {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
    const vu8 a = vu8_shuffle(vu8_load(even), by_channel[channels - 3]);
    const vu8 b = vu8_shuffle(vu8_load(odd), by_channel[channels - 3]);
    UNROLLED_FOR(c, channels) pairs[c] = vu8_zip(vu8_zip(a, b, 2, c / 2), vu8_splat(0), 1, c % 2);
}

/* The `parts` have the upper taps of the even and the odd positions, and then the lower ones. */
INLINE void blend_color_bytes(const uint8_t *const parts[4], const positions *at, uint8_t *out,
                              size_t channels) {
    /* From place 3 - c on, each is the shuffle that makes the top bytes of four lanes channel c of four
     * pixels. */
    static const uint8_t spread[2][19] = {{Z, Z, Z, 3, Z, Z, 7, Z, Z, 11, Z, Z, 15, Z, Z, Z, Z, Z, Z},
                                          {Z, Z, Z, 3, Z, Z, Z, 7, Z, Z, Z, 11, Z, Z, Z, 15, Z, Z, Z}};
    for (size_t i = 0; i < BLOCK; i += PIXELS / 4) {
        vu8 upper[4], lower[4], pixels = {0};
        split_channels(parts[0] + 4 * i, parts[1] + 4 * i, channels, upper);
        split_channels(parts[2] + 4 * i, parts[3] + 4 * i, channels, lower);
        UNROLLED_FOR(c, channels)
            pixels |= vu8_shuffle((vu8)blend_pairs(upper[c], lower[c], at, i), spread[channels - 3] + 3 - c);
        if (channels == 3)
            vu8_store_blocks(out + 3 * i, 12, pixels);
        else
            vu8_store(out + 4 * i, pixels);
    }
}

#undef Z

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
