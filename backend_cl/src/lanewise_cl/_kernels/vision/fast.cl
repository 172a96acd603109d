/* The stencils of the FAST detector. */
#include "vision/stencil.h"

constant int RING_ROWS[16] = {0, 0, 1, 2, 3, 4, 5, 6, 6, 6, 5, 4, 3, 2, 1, 0};
constant int RING_COLUMNS[16] = {3, 4, 5, 6, 6, 6, 5, 4, 3, 2, 1, 0, 0, 0, 1, 2};

/* The darkest pixel of the brightest arc of nine. Each arc is eight from an even place, and one at an end. */
INLINE uchar4 brightest_arc(const uchar4 *ring) {
    uchar4 twos[8], best = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) twos[i] = min(ring[2 * i], ring[2 * i + 1]);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const uchar4 eight = min(min(twos[i], twos[(i + 1) % 8]), min(twos[(i + 2) % 8], twos[(i + 3) % 8]));
        best = max(best, min(eight, max(ring[(2 * i + 15) % 16], ring[(2 * i + 8) % 16])));
    }
    return best;
}

kernel void ring_contrast(INPUT(X, x), TENSOR(Y, y), const Stencil s, int threshold) {
    if (step_x() >= s.row_elements) return;
    uchar4 ring[16], negative[16];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        ring[i] = taps(x + x_first, s, RING_ROWS[i], RING_COLUMNS[i]);
        negative[i] = ~ring[i];
    }
    const uchar4 centre = taps(x + x_first, s, 3, 3);
    const uchar4 contrast = max(sub_sat(brightest_arc(ring), centre), sub_sat(brightest_arc(negative), ~centre));
    store_step(y + y_first, s, select((uchar4)0, contrast, contrast > (uchar4)threshold));
}

kernel void strict_maxima(INPUT(X, x), TENSOR(Y, y), const Stencil s) {
    if (step_x() >= s.row_elements) return;
    uchar4 around = 0;
    for (int at = 0; at < 9; at++)
        if (at != 4) around = max(around, taps(x + x_first, s, at / 3, at % 3));
    const uchar4 centre = taps(x + x_first, s, 1, 1);
    store_step(y + y_first, s, select((uchar4)0, centre, centre > around));
}
