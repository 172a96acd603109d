/* The int8 tile for Armv8.6, where one instruction multiplies two rows by two columns, eight deep. */
#include "micro/generic/tile_i8.h"

/* Turns two rows of four sums into two blocks of two by two, and back. A lone row pairs with itself. */
INLINE void swap_layout(tile *t, size_t rows, size_t vectors) {
    UNROLLED_FOR(pair, (rows + 1) / 2)
        UNROLLED_FOR(j, vectors) {
            const int64x2_t upper = (int64x2_t)t->sum[2 * pair][j],
                            lower = (int64x2_t)t->sum[2 * pair + 1][j];
            t->sum[2 * pair][j] = (vsum)vzip1q_s64(upper, lower);
            t->sum[2 * pair + 1][j] = (vsum)vzip2q_s64(upper, lower);
        }
}

INLINE void add_blocks(tile *t, size_t rows, size_t vectors, const int8x16_t pairs[]) {
    UNROLLED_FOR(j, vectors)
        UNROLLED_FOR(half, 2) {
            const int8x16_t weights = vld1q_s8(t->weights + (2 * j + half) * 16);
            UNROLLED_FOR(pair, (rows + 1) / 2)
                t->sum[2 * pair + half][j] = vmmlaq_s32(t->sum[2 * pair + half][j], pairs[pair], weights);
        }
    t->weights += vectors * LANES * GEMM_KR;
}

INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
    int8x16_t first[MAX_ROWS / 2], second[MAX_ROWS / 2];
    for (const size_t whole = end - (end - k) % 16; k != whole; k += 16) {
        UNROLLED_FOR(pair, (rows + 1) / 2) {
            const int64x2_t upper = (int64x2_t)vld1q_s8(t->row[2 * pair] + k);
            const int64x2_t lower = (int64x2_t)vld1q_s8(t->row[min_size(2 * pair + 1, rows - 1)] + k);
            first[pair] = (int8x16_t)vzip1q_s64(upper, lower);
            second[pair] = (int8x16_t)vzip2q_s64(upper, lower);
        }
        add_blocks(t, rows, vectors, first);
        add_blocks(t, rows, vectors, second);
    }
    if (k == end) return;
    UNROLLED_FOR(pair, (rows + 1) / 2) {
        const factor *lower = t->row[min_size(2 * pair + 1, rows - 1)];
        first[pair] = vcombine_s8(vld1_s8(t->row[2 * pair] + k), vld1_s8(lower + k));
    }
    add_blocks(t, rows, vectors, first);
}

EXPORT void ISA(lw_tile_i8)(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    multiply_panel(job, row_offsets, rows, out);
}
