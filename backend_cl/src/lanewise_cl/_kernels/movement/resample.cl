/* Resamples the middle two axes of x - zero_point, which is (outer, height, width, inner).
 * Along each, an output is a weighted sum of inputs: the tables are (outputs, taps). Grid: count / LANES. */
#include "common.h"
#include "sliding.h"
#include "epilogue.h"
#include "lanes.h"

kernel void resample(INPUT(X, x), float zero_point,
                     global const int *restrict y_indices, global const float *restrict y_weights,
                     global const int *restrict x_indices, global const float *restrict x_weights,
                     const Pair input, const Pair output, const Pair taps, uint count, uint inner, uint cols,
                     FINISH_PARAMETERS) {
    const uint at = get_global_id(0) * LANES, pixel = at / inner, line = pixel / output.x, outer = line / output.y;
    if (at >= count) return;
    const int y_taps = (line - outer * output.y) * taps.y, x_taps = (pixel - line * output.x) * taps.x;
    x += x_first + outer * input.y * input.x * inner + (at - pixel * inner);

    lanes_t result = 0;
    for (int i = y_taps; i < y_taps + taps.y; i++) {
        for (int j = x_taps; j < x_taps + taps.x; j++) {
            const lanes_t value = load_lanes(X, x + (y_indices[i] * input.x + x_indices[j]) * inner);
            result += (value - zero_point) * (y_weights[i] * x_weights[j]);
        }
    }
    FINISH((const float *)&result, at / cols, at % cols);
}
