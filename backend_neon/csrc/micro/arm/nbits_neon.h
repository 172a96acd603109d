/* The nbits tile's products on Armv8.0, and with the dot product of Armv8.2. Both factors are signed. */
#pragma once
#include "micro/generic/tile_nbits.h"

/* Codes of 8 bits become signed by losing the middle code, so their sums need no `start`. */
INLINE int8x16_t signed_codes(uint8x16_t bytes, size_t half, size_t bits) {
    return (int8x16_t)(bits == 8 ? bytes ^ 0x80 : half ? bytes >> 4 : bytes & 15);
}

INLINE vsum start_of(const byte_group *input, size_t bits) {
    return vdupq_n_s32(bits == 8 ? 0 : input->start);
}

enum { MAX_WORDS = UNIT / 4 };

/* All of a unit is loaded ahead of its use, because in-order cores would wait for each load. */
INLINE void load_unit(const tile *t, size_t unit, size_t vectors, size_t bits, vf32 words[][MAX_WORDS]) {
    const vf32 *from = (const vf32 *)(t->codes + unit * t->unit_bytes);
    UNROLLED_FOR(j, vectors)
        UNROLLED_FOR(pair, words_in_unit(bits) / 2)
            vf32_load_pair_here(from + j * words_in_unit(bits) + 2 * pair, words[j] + 2 * pair);
}

#if defined(HAS_DOT)
typedef vsum partial;

INLINE partial open_partial(vsum start) { return start; }
INLINE vsum close_partial(partial sum, UNUSED vsum start, UNUSED size_t bits) { return sum; }

/* Multiplies by four of a unit's steps. A lane's number must be a literal. */
INLINE partial add_quad(partial sum, int8x16_t codes, int8x16_t steps, size_t quad, UNUSED size_t bits) {
    if (quad == 0) return VSUM_DOT_LANE(sum, steps, 0, codes);
    if (quad == 1) return VSUM_DOT_LANE(sum, steps, 1, codes);
    if (quad == 2) return VSUM_DOT_LANE(sum, steps, 2, codes);
    return VSUM_DOT_LANE(sum, steps, 3, codes);
}
#else
/* Sums for two columns each. They have 16 bits, which hold a group's products, for codes of 4. */
typedef struct {
    vsum low, high;
} partial;

INLINE partial open_partial(UNUSED vsum start) { return (partial){vdupq_n_s32(0), vdupq_n_s32(0)}; }

INLINE vsum close_partial(partial sum, vsum start, size_t bits) {
    if (bits == 8) return vpaddq_s32(sum.low, sum.high);
    return vpadalq_s16(start, vpaddq_s16((int16x8_t)sum.low, (int16x8_t)sum.high));
}

INLINE partial add_quad(partial sum, int8x16_t codes, int8x16_t steps, size_t quad, size_t bits) {
    const int8x16_t x = (int8x16_t)vdupq_n_s32(((int32x4_t)steps)[quad]);
    if (bits == 8)
        return (partial){vpadalq_s16(sum.low, vmull_s8(vget_low_s8(codes), vget_low_s8(x))),
                         vpadalq_s16(sum.high, vmull_high_s8(codes, x))};
    return (partial){(vsum)vmlal_s8((int16x8_t)sum.low, vget_low_s8(codes), vget_low_s8(x)),
                     (vsum)vmlal_high_s8((int16x8_t)sum.high, codes, x)};
}
#endif

/* `add_group`, four steps of depth at a time. */
INLINE void add_group_by_quads(tile *t, size_t rows, size_t vectors, size_t bits) {
    partial partials[GEMM_MR][MAX_VECTORS];
    vsum sums[GEMM_MR][MAX_VECTORS];
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors) partials[i][j] = open_partial(start_of(t->input[i], bits));
    UNROLLED_FOR(unit, GROUP / UNIT) {
        if (unit && t->units == 1) break;
        int8x16_t steps[GEMM_MR], codes[MAX_VECTORS];
        UNROLLED_FOR(i, rows) steps[i] = vld1q_s8(t->input[i]->steps + unit * UNIT);
        vf32 words[MAX_VECTORS][MAX_WORDS];
        if (rows == 1) prefetch_stream(t->codes + unit * t->unit_bytes, vectors * LANES * UNIT * bits / 8);
        load_unit(t, unit, vectors, bits, words);
        UNROLLED_FOR(quad, UNIT / 4) {
            UNROLLED_FOR(j, vectors) {
                int8x16_t unpacked = signed_codes((uint8x16_t)words[j][quad * bits / 8], quad % 2, bits);
                __asm__ volatile("" : "+w"(unpacked)); /* Likewise ahead of its use. */
                codes[j] = unpacked;
            }
            UNROLLED_FOR(j, vectors)
                UNROLLED_FOR(i, rows)
                    partials[i][j] = add_quad(partials[i][j], codes[j], steps[i], quad, bits);
        }
    }
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors)
            sums[i][j] = close_partial(partials[i][j], start_of(t->input[i], bits), bits);
    add_scaled(t, rows, vectors, sums);
}
