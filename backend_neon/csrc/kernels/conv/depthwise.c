/* Depthwise convolution. Vectors run across the channels. */
#include "kernels/conv/depthwise_tile.h"
#include "kernels/conv/taps.h"
#include "kernels/elementwise/chain.h"

enum { MIN_PIXELS = 4 };

/* At stride 2, two lines would share too few rows to repay their registers. */
INLINE size_t tile_lines(size_t kernel, size_t stride) {
    return stride == 1 && 2 * (MAX_PIXELS + kernel) + 4 < REGISTERS ? 2 : 1;
}

/* Tiles that meet no padding at their sides, which have loops of their own. */
typedef void inside_filter(const depthwise_params *p, const line_view *line, size_t first, size_t pixels);

#define DEFINE_INSIDE(name, kernel, lead)                                                                    \
    NOINLINE void name(const depthwise_params *restrict p, const line_view *restrict line, size_t first,     \
                       size_t pixels) {                                                                      \
        if (!LOADS_AHEAD) return;                                                                            \
        if (pixels == 7) filter_pixels(p, line, first, (tile_shape){kernel, 2, 1, 7, lead});                 \
        if (pixels == 8) filter_pixels(p, line, first, (tile_shape){kernel, 2, 1, 8, lead});                 \
    }
DEFINE_INSIDE(inside_3_by_2, 3, MAX_COLS)
DEFINE_INSIDE(inside_5_by_2, 5, MAX_COLS)
/* A Cortex-A55 can issue a load together with a multiplication, whereas an A53 waits at each change. */
DEFINE_INSIDE(mixed_3_by_2, 3, 3)
DEFINE_INSIDE(mixed_5_by_2, 5, 3)

/* NULL unless the tests for padding would show, as they do on an in-order core at stride 2. */
INLINE inside_filter *choose_inside(const depthwise_params *p, size_t kernel, size_t stride) {
    if (!LOADS_AHEAD || stride != 2) return NULL;
    if (p->mixes_loads) return kernel == 3 ? mixed_3_by_2 : mixed_5_by_2;
    return kernel == 3 ? inside_3_by_2 : inside_5_by_2;
}

INLINE bool is_inside(const window_axis *across, size_t first, size_t pixels) {
    const ptrdiff_t left = origin_of(across, first);
    return left >= 0 && left + inputs_for(across, pixels) <= across->input;
}

/* The last tile overlaps the one before it, so the size of tile is the one that wastes least. */
INLINE void filter_line(const depthwise_params *p, const line_view *line, size_t kernel, size_t stride) {
    const size_t width = p->window.across.output, lines = tile_lines(kernel, stride);
    const size_t pixels = width < 7 ? MIN_PIXELS : round_up(width, 7) < round_up(width, 8) ? 7 : 8;
    inside_filter *filter_inside = choose_inside(p, kernel, stride);
    for (size_t x = 0; x < width; x += pixels) {
        const size_t first = min_size(x, width - pixels);
        if (width - x <= MIN_PIXELS || pixels == MIN_PIXELS)
            filter_pixels(p, line, min_size(x, width - MIN_PIXELS),
                          (tile_shape){kernel, stride, lines, .pixels = MIN_PIXELS});
        else if (filter_inside && is_inside(&p->window.across, first, pixels))
            filter_inside(p, line, first, pixels);
        else if (pixels == 7)
            filter_pixels(p, line, first, (tile_shape){kernel, stride, lines, .pixels = 7});
        else
            filter_pixels(p, line, first, (tile_shape){kernel, stride, lines, .pixels = 8});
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

/* For the output line `row` of an image, and the next one too if `is_pair`. */
INLINE line_view view_lines(const depthwise_params *p, const context *run, size_t image, size_t row,
                            bool is_pair) {
    const sliding *w = &p->window;
    const ptrdiff_t top = origin_of(&w->down, row);
    const span rows = inside(top, w->down.kernel + is_pair, w->down.dilation, w->down.input);
    const size_t count = rows.end - rows.first;
    const size_t upper = is_pair ? count && rows.first == 0 : count,
                 lower = count && rows.end > w->down.kernel;
    return (line_view){
        .x = input_pixel(w, run, image, top + rows.first * w->down.dilation, 0),
        .weights = (const float *)address_of(run, p->weights) + rows.first * w->across.kernel * w->channels,
        .upper_rows = upper,
        .shared_rows = count - upper - lower,
        .lower_rows = lower,
        .is_pair = is_pair,
        .bias = address_of(run, p->after.bias),
        .y = output_line(w, run, image * w->down.output + row),
    };
}

KERNEL(depthwise, depthwise_params) {
    const sliding *w = &p->window;
    const float *weights = address_of(run, p->weights), *bias = address_of(run, p->after.bias);
    const line_filter filter = choose_filter(w);
    const bool pairs =
        filter && tile_lines(w->across.kernel, w->across.stride) == 2 && w->down.stride == w->down.dilation;
    for (size_t line = begin, count; line < end; line += count) {
        const size_t image = line / w->down.output, row = line % w->down.output;
        float *y = output_line(w, run, line);
        count = pairs && line + 1 < end && row + 1 < w->down.output ? 2 : 1;
        if (filter) {
            const line_view view = view_lines(p, run, image, row, count == 2);
            filter(p, &view);
        } else {
            OVER_CHANNELS(w->channels, filter_any_line, p, run, image, row, weights, bias, y);
        }
        if (p->after.chain.count)
            apply_chain(&p->after.chain, run, y, w->y_stride, line * w->across.output, 0,
                        count * w->across.output, w->channels);
    }
}
