/* Max and average pooling of floats.
 *
 * Where that saves work, the window's rows first become one line in scratch, and then its columns are pooled.
 * Vectors run along a line wherever its floats are neighbours, so that few channels still fill them. */
#include <math.h>

#include "kernels/conv/pool_params.h"
#include "kernels/elementwise/chain.h"
#include "kernels/window.h"
#include "vec/vec.h"

enum { TOGETHER = 4 }; /* Vectors that share one walk over the taps. */

/* The taps that are pooled into one float: `rows` of `cols`, which lie `down` and `across` floats apart. */
typedef struct {
    size_t rows, cols, down, across;
    bool is_max;
    float divisor;
} box;

/* `count` vectors of `width` floats, which are `x_step` apart in x and `y_step` in y. */
INLINE void pool_vectors(box taps, const float *x, size_t x_step, float *y, size_t y_step, size_t count,
                         size_t width) {
    vf32 pooled[TOGETHER];
    UNROLLED_FOR(j, count) pooled[j] = vf32_splat(taps.is_max ? -INFINITY : 0.0f);
    for (size_t row = 0; row < taps.rows; row++, x += taps.down) {
#pragma GCC unroll 1
        for (size_t col = 0; col < taps.cols; col++)
            UNROLLED_FOR(j, count) {
                const vf32 tap = vf32_load_up_to(x + col * taps.across + j * x_step, width);
                if (taps.is_max)
                    pooled[j] = vf32_max_nan(pooled[j], tap);
                else
                    pooled[j] += tap;
            }
    }
    if (!taps.is_max && taps.divisor > 1) /* A window that lies wholly in the padding gives 0. */
        UNROLLED_FOR(j, count) pooled[j] /= vf32_splat(taps.divisor);
    UNROLLED_FOR(j, count) vf32_store_up_to(y + j * y_step, pooled[j], width);
}

/* `count` neighbouring floats. y may be x. */
INLINE void pool_floats(box taps, const float *x, float *y, size_t count) {
    size_t at = 0;
    for (; at + TOGETHER * LANES <= count; at += TOGETHER * LANES)
        pool_vectors(taps, x + at, LANES, y + at, LANES, TOGETHER, LANES);
    for (; at < count; at += LANES) pool_vectors(taps, x + at, 0, y + at, 0, 1, count - at);
}

/* `count` pixels, which are `x_step` apart in x and `y_step` in y. */
INLINE void pool_pixels(box taps, const float *x, size_t x_step, float *y, size_t y_step, size_t count,
                        size_t channels) {
    if (x_step == channels && y_step == channels) channels *= count, count = 1;
    for (; count >= TOGETHER; count -= TOGETHER, x += TOGETHER * x_step, y += TOGETHER * y_step) {
        size_t c = 0;
        for (; c + LANES <= channels; c += LANES)
            pool_vectors(taps, x + c, x_step, y + c, y_step, TOGETHER, LANES);
        if (c < channels) pool_vectors(taps, x + c, x_step, y + c, y_step, TOGETHER, channels % LANES);
    }
    for (; count; count--, x += x_step, y += y_step) pool_floats(taps, x, y, channels);
}

/* Whether pixels are so narrow that it pays to pool every position of a strided window, and then pick some.
 */
INLINE bool picks_outputs(const sliding *w) {
    return w->across.stride > 1 && w->channels <= 2 && 2 * w->channels * w->across.stride <= LANES;
}

INLINE bool pools_rows_first(const sliding *w) {
    const size_t rows = w->down.kernel, cols = w->across.kernel;
    return picks_outputs(w) ||
           (rows > 1 && (2 * w->channels <= LANES || rows * cols > rows * w->across.stride + cols + 2));
}

EXPORT_SIZE(max_pool_scratch_bytes, pool_params) {
    return pools_rows_first(&p->window) ? p->window.across.input * p->window.channels * sizeof(float) : 0;
}

EXPORT_SIZE(average_pool_scratch_bytes, pool_params) { return ISA(lw_max_pool_scratch_bytes)(p); }

/* The outputs whose taps all lie inside the image. */
INLINE span inner_outputs(const window_axis *axis) {
    if (axis->input < extent_of(axis)) return (span){0, 0};
    return inside(-axis->before, axis->output, axis->stride, axis->input - extent_of(axis) + 1);
}

INLINE void pool_line(const pool_params *p, const context *run, size_t image, size_t row, float *y,
                      bool is_max) {
    const sliding *w = &p->window;
    const size_t channels = w->channels, stride = w->across.stride;
    const span rows = taps_inside(&w->down, row), inner = inner_outputs(&w->across);
    const size_t counted_rows = p->counts_padding ? padded_taps(&w->down, row) : rows.end - rows.first;
    const float *x = input_pixel(w, run, image, origin_of(&w->down, row) + rows.first * w->down.dilation, 0);
    size_t pixel = w->x_stride;
    box taps = {rows.end - rows.first, 1, w->down.dilation * w->across.input * pixel, 0, is_max, 1};
    if (pools_rows_first(w)) {
        pool_pixels(taps, x, pixel, run->scratch, channels, w->across.input, channels);
        x = run->scratch, pixel = channels, taps.rows = 1;
    }
    taps.across = w->across.dilation * pixel;

    for (size_t col = 0; col < w->across.output; col++) {
        if (col == inner.first && (col = inner.end) == w->across.output) break;
        const span cols = taps_inside(&w->across, col);
        const ptrdiff_t left = origin_of(&w->across, col) + cols.first * w->across.dilation;
        taps.cols = cols.end - cols.first;
        taps.divisor = (float)(counted_rows * (p->counts_padding ? padded_taps(&w->across, col) : taps.cols));
        pool_floats(taps, taps.cols ? x + left * pixel : x, y + col * w->y_stride, channels);
    }

    const size_t count = inner.end - inner.first;
    if (!count) return;
    x += origin_of(&w->across, inner.first) * pixel, y += inner.first * w->y_stride;
    taps.cols = w->across.kernel, taps.divisor = (float)(counted_rows * taps.cols);
    if (!picks_outputs(w)) {
        pool_pixels(taps, x, stride * pixel, y, w->y_stride, count, channels);
        return;
    }
    float *every = run->scratch;
    pool_floats(taps, x, every, ((count - 1) * stride + 1) * channels);
    for (size_t c = 0; c < channels; c++)
        for (size_t col = 0; col < count; col++)
            y[col * w->y_stride + c] = every[col * stride * channels + c];
}

INLINE void pool_lines(const pool_params *given, const context *run, size_t begin, size_t end, bool is_max) {
    const pool_params p = *given; /* A copy, which the compiler need not read again after each store. */
    const sliding *w = &p.window;
    for (size_t line = begin; line < end; line++) {
        float *y = output_line(w, run, line);
        pool_line(&p, run, line / w->down.output, line % w->down.output, y, is_max);
        if (p.chain.count)
            apply_chain(&given->chain, run, y, w->y_stride, line * w->across.output, 0, w->across.output,
                        w->channels);
    }
}

KERNEL(max_pool, pool_params) { pool_lines(p, run, begin, end, true); }

KERNEL(average_pool, pool_params) { pool_lines(p, run, begin, end, false); }
