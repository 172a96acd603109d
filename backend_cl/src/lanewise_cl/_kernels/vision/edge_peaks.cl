/* Canny's peaks. The operator defines the sectors, and which neighbours a peak may equal. */
#include "vision/stencil.h"

typedef struct {
    int low, high, is_l2, max_gradient, tan_22_5, weak, strong;
} Peaks;

INLINE int4 absolute(short4 gradient, const Peaks p) {
    const int4 wide = convert_int4(gradient);
    return min(max(wide, -wide), (int4)p.max_gradient);
}

kernel void edge_peaks(INPUT(X, gx), TENSOR(Y, y), const Stencil s, INPUT(X, gy), const Peaks p) {
    if (step_x() >= s.row_elements) return;
    gx += gx_first, gy += gy_first;
    int4 around[3][3];
#pragma unroll
    for (int at = 0; at < 9; at++) {
        const int4 a = absolute(taps(gx, s, at / 3, at % 3), p), b = absolute(taps(gy, s, at / 3, at % 3), p);
        around[at / 3][at % 3] = p.is_l2 ? a * a + b * b : a + b;
    }
    const short4 dx = taps(gx, s, 1, 1), dy = taps(gy, s, 1, 1);
    const int4 run = absolute(dx, p), rise = absolute(dy, p), centre = around[1][1];
    const int4 is_level = rise * 32768 < run * p.tan_22_5, is_steep = (rise - 2 * run) * 32768 > run * p.tan_22_5;
    const int4 goes_up = convert_int4(dx ^ dy) < 0;

    int4 is_peak = centre > select(max(around[0][0], around[2][2]), max(around[0][2], around[2][0]), goes_up);
    is_peak = select(is_peak, (centre > around[0][1]) & (centre >= around[2][1]), is_steep);
    is_peak = select(is_peak, (centre > around[1][0]) & (centre >= around[1][2]), is_level);
    const int4 mark = select((int4)p.weak, (int4)p.strong, centre > p.high);
    store_step(y + y_first, s, convert_uchar4(mark & is_peak & (centre > p.low)));
}
