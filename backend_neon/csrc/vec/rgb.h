/* The first three channels of PIXELS pixels, in whichever form the instruction set weighs fastest.
 *
 *   rgb_load(from, channels)         of 1, 3 or 4 interleaved channels; a single one counts three times
 *   rgb_of_pairs(x, adds)            the first of each two neighbours, or their sum. Only `half[0]` of its
 *                                    narrowed sums is then meant, with a lane for each pair, in order
 *   rgb_weighted(x, weights, bias)   bias + the weighted channels */
#pragma once
#include "vec/pixels.h"

INLINE int32_t weight_pair(int16_t first, int16_t second) {
    return (int32_t)((uint16_t)first | (uint32_t)(uint16_t)second << 16);
}

#if defined(ISA_AVX512) || defined(ISA_AVX2)
/* Each 32-bit lane is two 16-bit levels, as `vi32_pair_sums` takes them. The third's partner is 0. */
typedef struct {
    vi16 first_two[4], third[4];
} rgb_levels;

INLINE rgb_levels rgb_load(const uint8_t *from, size_t channels) {
    rgb_levels x;
    UNROLLED_FOR(q, 4) {
        const size_t start = min_size(4 * q * channels, 16 * (channels - 1)), next = channels > 1;
        uint32_t first_two[4], third[4];
        UNROLLED_FOR(i, 4) {
            const uint32_t at = (uint32_t)((4 * q + i) * channels - start), zeroed = ZEROED;
            first_two[i] = at | zeroed << 8 | (uint32_t)(at + next) << 16 | zeroed << 24;
            third[i] = (uint32_t)(at + 2 * next) | zeroed * 0x01010100;
        }
        const vu8 bytes = channels == 1 ? vu8_load(from) : (vu8)load_blocks(from + start, 16 * channels);
        x.first_two[q] = (vi16)vu8_shuffle(bytes, (const uint8_t *)first_two);
        x.third[q] = (vi16)vu8_shuffle(bytes, (const uint8_t *)third);
    }
    return x;
}

INLINE vi16 lanes_of_pairs(vi16 a, vi16 b, bool adds) {
    typedef float floats __attribute__((vector_size(PIXELS)));
    const vi16 even = (vi16)X86(shuffle_ps)((floats)a, (floats)b, 0x88);
    return adds ? even + (vi16)X86(shuffle_ps)((floats)a, (floats)b, 0xdd) : even;
}

INLINE rgb_levels rgb_of_pairs(rgb_levels x, bool adds) {
    UNROLLED_FOR(q, 2) {
        x.first_two[q] = lanes_of_pairs(x.first_two[2 * q], x.first_two[2 * q + 1], adds);
        x.third[q] = lanes_of_pairs(x.third[2 * q], x.third[2 * q + 1], adds);
    }
    return x;
}

INLINE sum32 rgb_weighted(rgb_levels x, const int16_t weights[3], int32_t bias) {
    sum32 sum;
    UNROLLED_FOR(q, 4)
        sum.quarter[q] =
            vi32_pair_sums(x.first_two[q], (vi16)vi32_splat(weight_pair(weights[0], weights[1]))) +
            vi32_pair_sums(x.third[q], vi16_splat(weights[2])) + bias;
    return sum;
}

#else
typedef struct {
    vu8 bytes[4];
    sum16 levels[3];
} rgb_levels;

INLINE rgb_levels rgb_load(const uint8_t *from, size_t channels) {
    rgb_levels x = {0};
    if (channels == 1)
        x.bytes[0] = x.bytes[1] = x.bytes[2] = vu8_load(from);
    else
        vu8_load_channels(from, channels, x.bytes);
    UNROLLED_FOR(c, 3) x.levels[c] = sum16_widen(x.bytes[c]);
    return x;
}

INLINE rgb_levels rgb_of_pairs(rgb_levels x, bool adds) {
    UNROLLED_FOR(c, 3) {
        const vu16 pair = (vu16)x.bytes[c];
        x.levels[c] = (sum16){{(vi16)(adds ? (pair & 255) + (pair >> 8) : pair & 255)}};
    }
    return x;
}

INLINE sum32 rgb_weighted(rgb_levels x, const int16_t weights[3], int32_t bias) {
    const sum32 sum =
        sum32_add_pair(sum32_splat(bias), x.levels[0], x.levels[1], weight_pair(weights[0], weights[1]));
    return sum32_add_pair(sum, x.levels[2], sum16_splat(0), weight_pair(weights[2], 0));
}
#endif
