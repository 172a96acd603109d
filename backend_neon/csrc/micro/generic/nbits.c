/* The nbits tile in plain C. */
#include "micro/generic/tile_nbits.h"

INLINE vsum sum_of_products(const tile *t, const byte_group *input, size_t j, size_t bits) {
    vsum sum = input->start;
    for (size_t unit = 0; unit < t->units; unit++) {
        const uint8_t *codes = (const uint8_t *)t->codes + unit * t->unit_bytes + j * UNIT * bits / 8;
        const int8_t *x = input->steps + unit * UNIT;
        for (size_t k = 0; k < UNIT; k++)
            sum += x[k] * (bits == 8 ? codes[k] : codes[k / 8 * 4 + k % 4] >> (k & 4) & 15);
    }
    return sum;
}

INLINE void add_group(tile *t, size_t rows, size_t vectors, size_t bits) {
    vsum sums[GEMM_MR][MAX_VECTORS];
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors) sums[i][j] = sum_of_products(t, t->input[i], j, bits);
    add_scaled(t, rows, vectors, sums);
}
