/* Convolution in groups of GROUP_INPUTS input channels: one, if it is depthwise, or else a small multiple of four.
 * `w` is (taps, GROUP_INPUTS, channels), and output channel c belongs to group c / group_outputs.
 * A work-item computes LANES channels of PIXELS neighbours in a row. Four lanes are four groups of one input and one
 * output, or else all in one group.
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

enum { TERMS = GROUP_INPUTS > 1 ? 4 : 1 }; /* How many of a group's inputs are loaded at once. */

INLINE lanes_t multiply_add(const lanes_t weights[TERMS], lanes_t x, lanes_t sums) {
#if GROUP_INPUTS > 1
    return sums + weights[0] * x.x + weights[1] * x.y + weights[2] * x.z + weights[3] * x.w;
#else
    return sums + weights[0] * x;
#endif
}

kernel void depthwise(INPUT(X, x), INPUT(W, w), const Sliding s, uint items, uint channels, uint group_outputs,
                      int x_stride, int x_zero, int w_zero, FINISH_PARAMETERS) {
    const uint item = get_global_id(0), vectors = channels / LANES, runs = (s.output.x + PIXELS - 1) / PIXELS;
    if (item >= items) return;
    const uint run = item / vectors, line = run / runs, image = line / s.output.y;
    const int channel = (item - run * vectors) * LANES, out_x = (run - line * runs) * PIXELS;
    const int top = (line - image * s.output.y) * s.stride.y - s.pad.y, left = out_x * STRIDE_X - s.pad.x;
    const int group = LANES > TERMS ? channel : channel / group_outputs;
    x += x_first + image * s.input.y * s.input.x * x_stride + group * GROUP_INPUTS;
    w += w_first + channel;

    lanes_t sums[PIXELS];
    UNROLLED_FOR(i, PIXELS) sums[i] = 0;
#pragma unroll UNROLLED_ROWS
    for (int tap_y = 0; tap_y < TAPS_Y; tap_y++) {
        for (int input = 0; input < GROUP_INPUTS; input += TERMS) UNROLLED_FOR(tap_x, TAPS_X) {
            const int first_weight = (tap_y * TAPS_X + tap_x) * GROUP_INPUTS + input;
            lanes_t weights[TERMS];
            UNROLLED_FOR(t, TERMS) weights[t] = factors(W, w + (first_weight + t) * channels, w_zero);
            UNROLLED_FOR(i, PIXELS) {
                const int y = top + tap_y * s.dilation.y, x_at = left + (i * STRIDE_X + tap_x * DILATION_X);
                /* A load that does not depend on the test can be shared with the neighbour that needs it too. */
                const int pixel = clamp(y, 0, s.input.y - 1) * s.input.x + clamp(x_at, 0, s.input.x - 1);
                const lanes_t value = factors(X, x + (pixel * x_stride + input), x_zero);
                sums[i] = multiply_add(weights, is_inside(s.input, y, x_at) ? value : (lanes_t)0, sums[i]);
            }
        }
    }
    UNROLLED_FOR(i, PIXELS) {
        if (out_x + i < s.output.x) FINISH((const sum_t *)&sums[i], line * s.output.x + out_x + i, channel);
    }
}
