/* Depthwise convolution. `w` is (taps, channels), and output channel c reads input channel c / multiplier.
 * A work-item computes LANES channels of PIXELS neighbours in a row; four lanes need a multiplier of one.
 * TAPS_Y, TAPS_X, STRIDE_X and DILATION_X are numbers where that lets neighbours share loads, else fields of `s`.
 * Grid: items. */
#include "common.h"
#include "sliding.h"
#include "gemm/sums.h"
#include "epilogue.h"

#if LANES == 4
typedef sum4_t lanes_t;
#define factors factor4
#else
typedef sum_t lanes_t;
#define factors factor
#endif

kernel void depthwise(INPUT(X, x), INPUT(W, w), const Sliding s, uint items, uint channels, uint multiplier,
                      int x_zero, int w_zero, FINISH_PARAMETERS) {
    const uint item = get_global_id(0), groups = channels / LANES, runs = (s.output.x + PIXELS - 1) / PIXELS;
    if (item >= items) return;
    const uint run = item / groups, line = run / runs, image = line / s.output.y;
    const int channel = (item - run * groups) * LANES, out_x = (run - line * runs) * PIXELS;
    const int top = (line - image * s.output.y) * s.stride.y - s.pad.y, left = out_x * STRIDE_X - s.pad.x;
    const int x_channels = LANES == 1 ? channels / multiplier : channels;
    x += x_first + image * s.input.y * s.input.x * x_channels + (LANES == 1 ? channel / multiplier : channel);
    w += w_first + channel;

    lanes_t sums[PIXELS];
    UNROLLED_FOR(i, PIXELS) sums[i] = 0;
    UNROLLED_FOR(tap_y, TAPS_Y) UNROLLED_FOR(tap_x, TAPS_X) {
        const lanes_t weight = factors(W, w + (tap_y * TAPS_X + tap_x) * channels, w_zero);
        UNROLLED_FOR(i, PIXELS) {
            const int y = top + tap_y * s.dilation.y, x_at = left + (i * STRIDE_X + tap_x * DILATION_X);
            /* A load that does not depend on the test can be shared with the neighbour that needs it too. */
            const int pixel = clamp(y, 0, s.input.y - 1) * s.input.x + clamp(x_at, 0, s.input.x - 1);
            const lanes_t value = factors(X, x + pixel * x_channels, x_zero);
            sums[i] += weight * (is_inside(s.input, y, x_at) ? value : (lanes_t)0);
        }
    }
    UNROLLED_FOR(i, PIXELS) {
        if (out_x + i < s.output.x) FINISH((const sum_t *)&sums[i], line * s.output.x + out_x + i, channel);
    }
}
