/* The tile of a float depthwise convolution: one vector of channels, of a few pixels of one or two lines.
 * Each input is loaded once for all the sums that it lies in. A sum takes its taps in the same order in every
 * tile, so the result does not depend on how lines are paired. */
#pragma once
#include "kernels/conv/depthwise_params.h"
#include "kernels/window.h"
#include "vec/strided.h"

enum { MAX_PIXELS = 8, MAX_KERNEL = 7, MAX_COLS = 2 * MAX_PIXELS + MAX_KERNEL };

/* A line of output, or a pair of them. The lower line reads the upper's rows of input, one tap later. */
typedef struct {
    const float *x,
        *weights; /* At the first row that is inside the image, and the upper line's taps for it. */
    size_t upper_rows, shared_rows, lower_rows; /* Inside the image, by which lines read them. */
    bool is_pair;
    const float *bias;
    float *y;
} line_view;

/* These are constants where a tile is inlined. */
typedef struct {
    size_t kernel, stride; /* Across. */
    size_t lines, pixels;
    size_t
        lead; /* If not 0, `add_inside_rows` does the rows. It loads so many columns before it multiplies. */
} tile_shape;

typedef struct {
    vf32 sum[2][MAX_PIXELS];
    const float *x, *weights; /* At the next row. */
    size_t x_down, channels;
    strides pixel_strides, tap_strides;
    span cols; /* Those that are not padding. */
} tile;

INLINE size_t cols_of(tile_shape shape) { return (shape.pixels - 1) * shape.stride + shape.kernel; }

/* At most kernel / 2 columns at either end are, so the test vanishes for the others. */
INLINE bool is_padding(const tile *t, tile_shape shape, size_t col) {
    const size_t half = shape.kernel / 2;
    return __builtin_expect(
        (col < half && col < t->cols.first) || (col + half >= cols_of(shape) && col >= t->cols.end), false);
}

/* The columns that are loaded together: equal parts of a row, which fit beside the sums and the weights. */
INLINE size_t batch_of(tile_shape shape) {
    if (!LOADS_AHEAD) return 1;
    const size_t spare = REGISTERS - shape.lines * (shape.pixels + shape.kernel);
    return ceil_div(cols_of(shape), ceil_div(cols_of(shape), spare));
}

/* Adds the next row of input to the lines from `top` to `bottom`. */
INLINE void add_row(tile *t, tile_shape shape, size_t top, size_t bottom) {
    const size_t batch = batch_of(shape), cols = cols_of(shape), row_floats = shape.kernel * t->channels;
    walk pixels = walk_from(t->x, &t->pixel_strides);
    vf32 weight[2][MAX_KERNEL], value[MAX_COLS];
    UNROLLED_FOR(n, bottom - top + 1) {
        walk taps = walk_from(t->weights - (top + n) * row_floats, &t->tap_strides);
        UNROLLED_FOR(tap, shape.kernel)
            weight[top + n][tap] = vf32_load(walk_next(&taps, &t->tap_strides, tap));
    }
    UNROLLED_FOR(part, ceil_div(cols, batch)) {
        const size_t first = part * batch, end = min_size(first + batch, cols);
        UNROLLED_FOR(n, end - first) {
            const float *x = walk_next(&pixels, &t->pixel_strides, first + n);
            value[first + n] = is_padding(t, shape, first + n) ? vf32_zero() : vf32_load(x);
        }
        if (batch == 1 && is_padding(t, shape, first)) continue;
        UNROLLED_FOR(n, shape.kernel)
            UNROLLED_FOR(i, shape.pixels) {
                /* A lone column goes first to the sum that is furthest on, which Zen 5 runs faster. */
                const size_t tap = batch == 1 ? shape.kernel - 1 - n : n, col = i * shape.stride + tap;
                if (col < first || col >= end) continue;
                if (top == 0) vf32_accumulate(&t->sum[0][i], value[col], weight[0][tap]);
                if (bottom == 1) vf32_accumulate(&t->sum[1][i], value[col], weight[1][tap]);
            }
    }
    t->x = (const float *)opaque((uintptr_t)(t->x + t->x_down));
    t->weights = (const float *)opaque((uintptr_t)(t->weights + row_floats));
}

INLINE void load_column(const tile *t, tile_shape shape, walk *pixels, size_t n, vf32 *value) {
    const size_t col =
        n < 2 * shape.pixels ? n % shape.pixels * 2 + n / shape.pixels : n; /* As they are used. */
    if (col < cols_of(shape)) value[col] = vf32_load_ahead(walk_next(pixels, &t->pixel_strides, col));
}

/* `add_row`, repeated, for one line at stride 2 where no column is padding. It needs LOADS_AHEAD. */
INLINE void add_inside_rows(tile *t, tile_shape shape, size_t rows) {
    walk pixels = walk_from(t->x, &t->pixel_strides);
    move_walk(&pixels, -t->x_down * sizeof(float));
    for (const float *weights = t->weights; rows;) {
        walk taps = walk_from(weights, &t->tap_strides);
        vf32 weight[MAX_KERNEL], value[MAX_COLS];
        UNROLLED_FOR(tap, shape.kernel) {
            weight[tap] = vf32_load_ahead(walk_next(&taps, &t->tap_strides, tap));
            /* An in-order core counts beside a load for free, but waits to do so after a multiplication. */
            if (tap == 0) move_walk(&pixels, t->x_down * sizeof(float));
            if (tap == 1) rows = opaque_here(rows - 1);
        }
        weights = (const float *)opaque((uintptr_t)(weights + shape.kernel * t->channels));
        UNROLLED_FOR(n, shape.lead) load_column(t, shape, &pixels, n, value);
        UNROLLED_FOR(tap, shape.kernel)
            UNROLLED_FOR(i, shape.pixels) {
                load_column(t, shape, &pixels, shape.lead + tap * shape.pixels + i, value);
                vf32_accumulate(&t->sum[0][i], value[2 * i + tap], weight[tap]);
            }
    }
}

INLINE void store_line(const depthwise_params *p, vf32 *sum, size_t pixels, float *y) {
    if (p->after.clamps) {
        const vf32 low = vf32_splat(p->after.low), high = vf32_splat(p->after.high);
        UNROLLED_FOR(i, pixels) sum[i] = vf32_max(low, sum[i]);
        UNROLLED_FOR(i, pixels) sum[i] = vf32_min(high, sum[i]);
    }
    UNROLLED_FOR(i, pixels) vf32_store_and_step(&y, sum[i], p->window.y_stride);
}

/* All channels of the pixels from `first` on. There are at least LANES channels, so the last vector may
 * overlap the one before it. */
INLINE void filter_pixels(const depthwise_params *p, const line_view *line, size_t first, tile_shape shape) {
    const sliding *w = &p->window;
    const ptrdiff_t left = origin_of(&w->across, first);
    tile t;
    t.pixel_strides = strides_of(w->x_stride * sizeof(float));
    t.tap_strides = strides_of(w->channels * sizeof(float));
    t.x_down = w->down.dilation * w->across.input * w->x_stride;
    t.channels = w->channels, t.cols = inside(left, cols_of(shape), 1, w->across.input);
    const size_t rows = line->upper_rows + line->shared_rows + line->lower_rows;
    const size_t ahead_floats = shape.pixels * shape.stride * LANES;
    const float *ahead =
        line->x + rows * t.x_down + first * shape.stride * w->x_stride; /* For the next lines. */
    for (size_t next = 0; next < t.channels; next += LANES, ahead += ahead_floats) {
        const size_t c = min_size(next, t.channels - LANES);
        UNROLLED_FOR(row, shape.lines * shape.stride) prefetch_floats(ahead + row * t.x_down, ahead_floats);
        const vf32 bias = line->bias ? vf32_load(line->bias + c) : vf32_zero();
        UNROLLED_FOR(down, shape.lines)
            UNROLLED_FOR(i, shape.pixels) t.sum[down][i] = bias;
        t.weights = line->weights + c, t.x = line->x + left * (ptrdiff_t)w->x_stride + c;
        if (shape.lead)
            add_inside_rows(&t, shape, line->upper_rows);
        else
            for (size_t count = line->upper_rows; count; count--) add_row(&t, shape, 0, 0);
        if (shape.lines == 2) {
            for (size_t count = line->shared_rows; count; count--) add_row(&t, shape, 0, 1);
            if (line->lower_rows) add_row(&t, shape, 1, 1);
        }
        float *y = line->y + first * w->y_stride + c;
        store_line(p, t.sum[0], shape.pixels, y);
        if (shape.lines == 2 && line->is_pair)
            store_line(p, t.sum[1], shape.pixels, y + w->across.output * w->y_stride);
    }
}
