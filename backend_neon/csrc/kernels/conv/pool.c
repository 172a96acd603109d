/* Max and average pooling. Vectors run across the channels. */
#include "kernels/conv/pool_params.h"
#include "kernels/conv/taps.h"
#include "kernels/elementwise/chain.h"

INLINE void pool_channels(float *y, const taps *t, folding how, float divisor, size_t c, size_t count,
                          size_t width) {
    vf32 result[WIDE];
    UNROLLED_FOR(j, count) result[j] = vf32_splat(how == LARGEST ? -INFINITY : 0.0f);
    fold_taps(result, t, how, c, count, width);
    if (how == SUM)
        UNROLLED_FOR(j, count) result[j] /= vf32_splat(divisor);
    UNROLLED_FOR(j, count) vf32_store_up_to(y + c + j * LANES, result[j], width);
}

/* How many of an output's taps lie in the image or its declared padding. */
INLINE size_t padded_taps(const window_axis *axis, size_t output) {
    return inside(output * axis->stride, axis->kernel, axis->dilation,
                  axis->before + axis->input + axis->after)
        .end;
}

INLINE void pool_lines(const pool_params *p, const context *run, size_t begin, size_t end, folding how) {
    const sliding window = p->window, *w = &window;
    for (size_t line = begin; line < end; line++) {
        const size_t image = line / w->down.output, row = line % w->down.output;
        float *y = output_line(w, run, line);
        for (size_t x = 0; x < w->across.output; x++) {
            const taps t = taps_of(w, run, image, row, x, NULL);
            const size_t counted =
                p->counts_padding ? padded_taps(&w->down, row) * padded_taps(&w->across, x) : t.rows * t.cols;
            OVER_CHANNELS(w->channels, pool_channels, y + x * w->y_stride, &t, how, (float)counted);
        }
        if (p->chain.count)
            apply_chain(&p->chain, run, y, w->y_stride, line * w->across.output, 0, w->across.output,
                        w->channels);
    }
}

KERNEL(max_pool, pool_params) { pool_lines(p, run, begin, end, LARGEST); }

KERNEL(average_pool, pool_params) { pool_lines(p, run, begin, end, SUM); }
