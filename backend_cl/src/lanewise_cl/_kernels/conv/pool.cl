/* The maximum or the mean of each window of x - zero_point, for LANES channels of one pixel.
 * A mean divides by the number of taps from `counted_begin` up to `counted_end`. Grid: items. */
#include "common.h"
#include "sliding.h"
#include "epilogue.h"
#include "lanes.h"

kernel void pool(INPUT(X, x), float zero_point, const Sliding s, const Pair counted_begin,
                 const Pair counted_end, uint items, uint channels, uint x_stride, FINISH_PARAMETERS) {
    const uint item = get_global_id(0), groups = channels / LANES;
    if (item >= items) return;
    const uint pixel = item / groups, line = pixel / s.output.x, image = line / s.output.y;
    const int channel = (item - pixel * groups) * LANES;
    const int top = (line - image * s.output.y) * s.stride.y - s.pad.y;
    const int left = (pixel - line * s.output.x) * s.stride.x - s.pad.x;
    x += x_first + image * s.input.y * s.input.x * x_stride + channel;

    lanes_t result = IS_MAXIMUM ? -INFINITY : 0;
    int count = 0;
    for (int tap_y = 0; tap_y < s.taps.y; tap_y++) {
        for (int tap_x = 0; tap_x < s.taps.x; tap_x++) {
            const int y = top + tap_y * s.dilation.y, x_at = left + tap_x * s.dilation.x;
            count += y >= counted_begin.y && y < counted_end.y && x_at >= counted_begin.x && x_at < counted_end.x;
            if (!is_inside(s.input, y, x_at)) continue;
            const lanes_t value = load_lanes(X, x + (y * s.input.x + x_at) * x_stride) - zero_point;
            result = IS_MAXIMUM ? maximum(result, value) : result + value;
        }
    }
    if (!IS_MAXIMUM) result /= (float)max(count, 1);
    FINISH((const float *)&result, pixel, channel);
}
