/* MaxPool of so few channels that they would leave most of a vector empty, as a heat map's one does.
 * Vectors run along the line instead: first the window's rows become one, and then its columns. */
#pragma once
#include <math.h>

#include "kernels/window.h"
#include "vec/vec.h"

/* The floats of scratch for one padded line, or 0 if the window does not suit. */
INLINE size_t narrow_line_floats(const sliding *w) {
    const size_t padded = inputs_for(&w->across, w->across.output);
    const bool suits = 2 * w->channels <= LANES && w->across.input >= LANES && padded <= 3 * w->across.input;
    return suits && w->across.before >= 0
               ? max_size(padded, w->across.before + w->across.input) * w->channels + LANES
               : 0;
}

/* y[i] is the largest of x[i + k * stride] for k below `taps`. Reads no more, and y may be x. */
INLINE void largest_of_taps(const float *x, size_t stride, size_t taps, float *y, size_t count) {
    enum { TOGETHER = 4 };
    size_t at = 0;
    for (; at + TOGETHER * LANES <= count; at += TOGETHER * LANES) {
        vf32 largest[TOGETHER];
        UNROLLED_FOR(j, TOGETHER) largest[j] = vf32_splat(-INFINITY);
        for (size_t k = 0; k < taps; k++)
            UNROLLED_FOR(j, TOGETHER)
                largest[j] = vf32_max_nan(largest[j], vf32_load(x + k * stride + at + j * LANES));
        UNROLLED_FOR(j, TOGETHER) vf32_store(y + at + j * LANES, largest[j]);
    }
    for (; at < count; at += LANES) {
        vf32 largest = vf32_splat(-INFINITY);
        for (size_t k = 0; k < taps; k++)
            largest = vf32_max_nan(largest, vf32_load_up_to(x + k * stride + at, count - at));
        vf32_store_up_to(y + at, largest, count - at);
    }
}

/* The pixels of x have no gaps between them. */
INLINE void max_pool_narrow_line(const sliding *w, const context *run, size_t image, size_t row, float *y) {
    const size_t channels = w->channels, width = w->across.input * channels;
    const size_t before = w->across.before * channels, padded = narrow_line_floats(w);
    const span rows = taps_inside(&w->down, row);
    const float *x = input_pixel(w, run, image, origin_of(&w->down, row) + rows.first * w->down.dilation, 0);
    float *line = run->scratch;
    for (size_t i = 0; i < before; i++) line[i] = -INFINITY;
    for (size_t i = before + width; i < padded; i++) line[i] = -INFINITY;
    largest_of_taps(x, w->down.dilation * width, rows.end - rows.first, line + before, width);

    /* With a stride, every position is pooled, and then some are picked. */
    const size_t step = w->across.stride * channels, count = (w->across.output - 1) * step + channels;
    const bool is_direct = w->across.stride == 1 && w->y_stride == channels;
    largest_of_taps(line, w->across.dilation * channels, w->across.kernel, is_direct ? y : line, count);
    if (is_direct) return;
    for (size_t c = 0; c < channels; c++)
        for (size_t col = 0; col < w->across.output; col++) y[col * w->y_stride + c] = line[col * step + c];
}
