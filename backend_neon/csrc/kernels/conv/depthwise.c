/* Depthwise convolution. Vectors run across the channels. */
#include "kernels/conv/depthwise_params.h"
#include "kernels/conv/taps.h"
#include "kernels/elementwise/chain.h"

enum { MAX_PIXELS = 8, MIN_PIXELS = 4, MAX_KERNEL = 7 };

/* One line of output. */
typedef struct {
    const float *x, *weights; /* At the first row of taps that is inside the image. */
    size_t rows;              /* How many are. */
    const float *bias;
    float *y;
} line_view;

/* `pixels` outputs from `first` on, which share their loads. At most kernel / 2 columns at either end are
 * padding. There are at least LANES channels, so the last vector may overlap the one before it. */
INLINE void filter_pixels(const depthwise_params *p, const line_view *line, size_t first, size_t kernel,
                          size_t stride, size_t pixels) {
    const sliding *w = &p->window;
    const size_t channels = w->channels, x_stride = w->x_stride, y_stride = w->y_stride;
    const size_t x_down = w->down.dilation * w->across.input * x_stride,
                 width = (pixels - 1) * stride + kernel;
    const ptrdiff_t left = origin_of(&w->across, first);
    const span cols = inside(left, width, 1, w->across.input);
    const float *ahead = line->x + line->rows * x_down + first * stride * x_stride; /* For the next line. */
    const bool clamps = p->after.clamps;
    for (size_t next = 0; next < channels; next += LANES) {
        const size_t c = min_size(next, channels - LANES);
        UNROLLED_FOR(row, stride) prefetch_floats(ahead + row * x_down, pixels * stride * LANES);
        ahead += pixels * stride * LANES;
        vf32 sum[MAX_PIXELS];
        const vf32 bias = line->bias ? vf32_load(line->bias + c) : vf32_zero();
        UNROLLED_FOR(i, pixels) sum[i] = bias;
        const float *weights = line->weights + c, *row = line->x + left * (ptrdiff_t)x_stride + c;
        for (size_t rows = line->rows; rows; rows--, row += x_down) {
            vf32 weight[MAX_KERNEL];
            UNROLLED_FOR(tap, kernel) weight[tap] = vf32_load_and_step(&weights, channels);
            const float *x = row;
            UNROLLED_FOR(col, width) {
                if ((col < kernel / 2 && col < cols.first) ||
                    (col >= width - kernel / 2 && col >= cols.end)) {
                    x += x_stride;
                    continue;
                }
                const vf32 value = vf32_load_and_step(&x, x_stride);
                UNROLLED_FOR(i, pixels)
                    if (col - i * stride < kernel) vf32_accumulate(&sum[i], value, weight[col - i * stride]);
            }
        }
        if (clamps)
            UNROLLED_FOR(i, pixels)
                sum[i] = vf32_clamp(sum[i], vf32_splat(p->after.low), vf32_splat(p->after.high));
        float *y = line->y + first * y_stride + c;
        UNROLLED_FOR(i, pixels) vf32_store_and_step(&y, sum[i], y_stride);
    }
}

/* The last block overlaps the one before it, so the size of block is the one that wastes least. */
INLINE void filter_line(const depthwise_params *p, const line_view *line, size_t kernel, size_t stride) {
    const size_t width = p->window.across.output;
    const size_t pixels = width < 7 ? MIN_PIXELS : round_up(width, 7) < round_up(width, 8) ? 7 : 8;
    for (size_t x = 0; x < width; x += pixels) {
        if (width - x <= MIN_PIXELS || pixels == MIN_PIXELS)
            filter_pixels(p, line, min_size(x, width - MIN_PIXELS), kernel, stride, MIN_PIXELS);
        else if (pixels == 7)
            filter_pixels(p, line, min_size(x, width - 7), kernel, stride, 7);
        else
            filter_pixels(p, line, min_size(x, width - 8), kernel, stride, 8);
    }
}

typedef void (*line_filter)(const depthwise_params *p, const line_view *line);

#define DEFINE(kernel, stride)                                                                               \
    static void depthwise_##kernel##_by_##stride(const depthwise_params *restrict p,                         \
                                                 const line_view *restrict line) {                           \
        filter_line(p, line, kernel, stride);                                                                \
    }
DEFINE(3, 1)
DEFINE(3, 2)
DEFINE(5, 1)
DEFINE(5, 2)
DEFINE(7, 1)

static line_filter choose_filter(const sliding *w) {
    static const line_filter FILTERS[MAX_KERNEL + 1][3] = {
        [3] = {NULL, depthwise_3_by_1, depthwise_3_by_2},
        [5] = {NULL, depthwise_5_by_1, depthwise_5_by_2},
        [7] = {NULL, depthwise_7_by_1},
    };
    const window_axis *a = &w->across;
    const ptrdiff_t half = a->kernel / 2;
    const bool fits = LANES > 1 && w->channels >= LANES && a->output >= MIN_PIXELS && a->dilation == 1 &&
                      a->before <= half && a->after <= half && a->kernel <= MAX_KERNEL && a->stride <= 2;
    return fits ? FILTERS[a->kernel][a->stride] : NULL;
}

/* A few vectors of channels go along the whole line, so that their weights stay in the level 1 cache. */
INLINE void filter_any_line(const depthwise_params *p, const context *run, size_t image, size_t row,
                            const float *weights, const float *bias, float *y, size_t c, size_t count,
                            size_t width) {
    const sliding *w = &p->window;
    const vf32 low = vf32_splat(p->after.low), high = vf32_splat(p->after.high);
    for (size_t x = 0; x < w->across.output; x++, y += w->y_stride) {
        const taps t = taps_of(w, run, image, row, x, weights);
        vf32 sum[WIDE];
        UNROLLED_FOR(j, count) sum[j] = bias ? vf32_load_up_to(bias + c + j * LANES, width) : vf32_zero();
        add_taps(sum, &t, c, count, width);
        UNROLLED_FOR(j, count) {
            if (p->after.clamps) sum[j] = vf32_clamp(sum[j], low, high);
            vf32_store_up_to(y + c + j * LANES, sum[j], width);
        }
    }
}

KERNEL(depthwise, depthwise_params) {
    const sliding *w = &p->window;
    const float *weights = address_of(run, p->weights), *bias = address_of(run, p->after.bias);
    const line_filter filter = choose_filter(w);
    for (size_t line = begin; line < end; line++) {
        const size_t image = line / w->down.output, row = line % w->down.output;
        float *y = output_line(w, run, line);
        if (filter) {
            const span rows = taps_inside(&w->down, row);
            const float *x =
                input_pixel(w, run, image, origin_of(&w->down, row) + rows.first * w->down.dilation, 0);
            filter(p, &(line_view){x, weights + rows.first * w->across.kernel * w->channels,
                                   rows.end - rows.first, bias, y});
        } else {
            OVER_CHANNELS(w->channels, filter_any_line, p, run, image, row, weights, bias, y);
        }
        if (p->after.chain.count)
            apply_chain(&p->after.chain, run, y, w->y_stride, line * w->across.output, 0, w->across.output,
                        w->channels);
    }
}
