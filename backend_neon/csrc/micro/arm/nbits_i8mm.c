/* The nbits tile for Armv8.6, where one instruction multiplies two rows by two columns, eight deep.
 * A single row takes the dot product instead. */
#include "micro/arm/nbits_neon.h"

/* Turns two rows of four totals into two blocks of two by two, and back. */
INLINE void swap_layout(tile *t, size_t rows, size_t vectors) {
    UNROLLED_FOR(pair, rows / 2)
        UNROLLED_FOR(j, vectors) {
            const int64x2_t upper = (int64x2_t)t->total[2 * pair][j],
                            lower = (int64x2_t)t->total[2 * pair + 1][j];
            t->total[2 * pair][j] = (vf32)vzip1q_s64(upper, lower);
            t->total[2 * pair + 1][j] = (vf32)vzip2q_s64(upper, lower);
        }
}

/* The even or the odd quads of a unit, for the first or the second `side` of a vector's four columns. */
INLINE int8x16_t column_pair(const vf32 words[], size_t odd, size_t side, size_t bits) {
    const uint32x4_t first = (uint32x4_t)words[odd * bits / 8],
                     second = (uint32x4_t)words[(odd + 2) * bits / 8];
    return signed_codes((uint8x16_t)(side ? vzip2q_u32(first, second) : vzip1q_u32(first, second)), odd,
                        bits);
}

/* The same quads of two rows of the input. */
INLINE int8x16_t row_pair(const tile *t, size_t unit, size_t pair, size_t odd) {
    const int32x4_t upper = (int32x4_t)vld1q_s8(t->input[2 * pair]->steps + unit * UNIT);
    const int32x4_t lower = (int32x4_t)vld1q_s8(t->input[2 * pair + 1]->steps + unit * UNIT);
    return (int8x16_t)(odd ? vuzp2q_s32(upper, lower) : vuzp1q_s32(upper, lower));
}

INLINE void add_group_by_pairs(tile *t, size_t rows, size_t vectors, size_t bits) {
    vsum sums[GEMM_MR][MAX_VECTORS];
    UNROLLED_FOR(pair, rows / 2) {
        const vsum start = vcombine_s32(vget_low_s32(start_of(t->input[2 * pair], bits)),
                                        vget_low_s32(start_of(t->input[2 * pair + 1], bits)));
        UNROLLED_FOR(j, vectors) sums[2 * pair][j] = sums[2 * pair + 1][j] = start;
    }
    UNROLLED_FOR(unit, GROUP / UNIT) {
        if (unit && t->units == 1) break;
        vf32 words[MAX_VECTORS][MAX_WORDS];
        load_unit(t, unit, vectors, bits, words);
        UNROLLED_FOR(j, vectors)
            UNROLLED_FOR(side, 2)
                UNROLLED_FOR(odd, 2)
                    UNROLLED_FOR(pair, rows / 2)
                        sums[2 * pair + side][j] =
                            vmmlaq_s32(sums[2 * pair + side][j], row_pair(t, unit, pair, odd),
                                       column_pair(words[j], odd, side, bits));
    }
    vf32 scales[MAX_VECTORS];
    load_floats(t, t->scales, vectors, scales);
    UNROLLED_FOR(i, rows) {
        const size_t upper = i - i % 2, side = i % 2;
        const vf32 scale =
            vcombine_f32(vdup_n_f32(t->input[upper]->scale), vdup_n_f32(t->input[upper + 1]->scale));
        UNROLLED_FOR(j, vectors) {
            const vf32 twice = (vf32)vdupq_n_s64(((int64x2_t)scales[j])[side]);
            t->total[i][j] = vf32_fma(vsum_to_f32(sums[i][j]), twice * scale, t->total[i][j]);
        }
    }
}

INLINE void add_group(tile *t, size_t rows, size_t vectors, size_t bits) {
    if (rows == 1)
        add_group_by_quads(t, rows, vectors, bits);
    else
        add_group_by_pairs(t, rows, vectors, bits);
}
