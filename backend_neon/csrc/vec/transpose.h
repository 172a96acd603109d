/* Transposes of 32-bit items. They only shuffle, so any bits come through unchanged. */
#pragma once
#include "vec/vec.h"

/* A LANES x LANES tile in registers. Each round of zips moves one bit of the row index into the lane's. */
INLINE void vf32_transpose(vf32 rows[LANES]) {
#if LANES > 1
    UNROLLED_FOR(round, __builtin_ctz(LANES)) {
        vf32 zipped[LANES];
        UNROLLED_FOR(i, LANES / 2) {
            zipped[2 * i] = vf32_zip_low(rows[i], rows[i + LANES / 2]);
            zipped[2 * i + 1] = vf32_zip_high(rows[i], rows[i + LANES / 2]);
        }
        UNROLLED_FOR(i, LANES) rows[i] = zipped[i];
    }
#else
    (void)rows;
#endif
}

#define transpose_f32 ISA(transpose_f32)
/* y[col * y_stride + row] = x[row * x_stride + col]. Touches nothing outside those extents. */
void transpose_f32(const float *x, ptrdiff_t x_stride, float *y, ptrdiff_t y_stride, size_t rows,
                   size_t cols);
